"""The calls that do what the render, fit, attack, detect-train and detect-eval commands do."""

import inspect
import json
import shutil

import numpy as np
import pytest
from support import CAPTURES, RELEASED, files_of, frame, need

import detect
import render
import toolkit
from detect.cli import evaluate as evaluate_command
from detect.cli.train import _app
from detect.datasets.dataset import Dataset
from render.cli import command as render_command
from render.label_layout import place_labels
from toolkit import InputError
from toolkit.cli import learn
from toolkit.support.json_records import to_json
from toolkit.support.onnx_file import OnnxFile, save_onnx, shipped

REAL_BARS = {"val_share": 0, "test_share": 1, "jobs": 1}


class GapUp:
    names = ("gap_up", "any_gap")  # both on one bar

    def scan(self, candles):
        last = (np.flatnonzero(candles.open[1:] > candles.close[:-1] + 0.15) + 1).repeat(2)
        return toolkit.Spans(self.names, label=np.arange(len(last)) % 2, first=last - 1, last=last, direction=1)


@pytest.mark.parametrize(
    ("call", "command", "only_in_the_command"),
    [
        (render.write_dataset, render_command.render, {"chart", "start", "end", "size"}),
        (toolkit.fit, learn.fit, {"json_file"}),
        (toolkit.attack, learn.attack, {"json_file"}),
        (detect.evaluate, evaluate_command.evaluate, {"json_file"}),
        (detect.train, _app(None).registered_commands[0].callback, set()),
    ],
)
def test_a_calls_keywords_and_defaults_are_its_commands(call, command, only_in_the_command):
    keywords = inspect.signature(call).parameters
    for name, option in inspect.signature(inspect.unwrap(command)).parameters.items():
        assert name in only_in_the_command or keywords[name].default in (option.default, inspect.Parameter.empty), name


@pytest.mark.parametrize(
    ("call", "options", "error", "cause"),
    [
        (render.write_dataset, {"count": 2.5}, TypeError, "`count` must be a whole number"),
        (render.write_dataset, {"size": (64, 64, 3)}, ValueError, "`size` is a number of pixels"),
        (render.write_dataset, {"val_share": 0.6, "test_share": 0.6}, ValueError, "`val_share` and `test_share`"),
        (render.write_dataset, {"timefram": "1h"}, TypeError, "did you mean 'timeframe'"),
        (render.write_dataset, {"labeller": 3}, TypeError, "`labeller` must be"),
        (render.write_chart, {}, ValueError, "`out` of a chart is a .png"),
        (toolkit.fit, {"folds": 1}, ValueError, "`folds` must be at least 2"),
        (toolkit.fit, {"marks": []}, TypeError, "`marks` must be a path"),
        (toolkit.attack, {"trend_scale": 2}, ValueError, "`trend_scale` must be from 0 to 1"),
        (detect.train, {"epochs": "3"}, TypeError, "`epochs` must be a whole number"),
        (detect.train, {"marks": "m.csv", "labeller": "rules"}, ValueError, "`marks` or `labeller`"),
        (detect.train, {"resume": True, "overwrite": True}, ValueError, "resume=True and overwrite=True"),
        (detect.evaluate, {"match_iou": 40}, ValueError, "`match_iou` must be from"),
        (detect.evaluate, {"names": ["a"]}, TypeError, "`names` must be a dict"),
    ],
)
def test_a_wrong_argument_is_named_before_any_file_is_read(tmp_path, call, options, error, cause):
    with pytest.raises(error, match=cause):
        call(tmp_path / "absent.csv", out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_options_for_prices_do_not_go_with_a_dataset(tmp_path):
    with pytest.raises(ValueError, match="`timeframe` goes with prices"):
        detect.train(CAPTURES, tmp_path / "run", timeframe="1h")


def test_a_glob_is_read_and_an_empty_one_is_not_taken_for_the_sample(tmp_path):
    with pytest.raises(ValueError, match="lists no files"):
        render.write_dataset(tmp_path.glob("*.csv"), tmp_path / "set")
    frame(600).to_csv(tmp_path / "mine.csv")
    dataset = render.write_dataset(tmp_path.glob("*.csv"), tmp_path / "set", count=4, labeller="rules", **REAL_BARS)
    assert [source.symbol for source in dataset.manifest.sources["test"]] == ["mine"]


def test_frames_and_a_model_object_give_a_dataset_whatever_kind_the_numbers_are(tmp_path):
    prices = {"AAA": frame(600), "BBB": frame(600, seed=1)}
    one = render.write_dataset(prices, tmp_path / "one", count=10, size=64, labeller=GapUp(), **REAL_BARS)
    numpy = {"count": np.int64(10), "size": (np.int32(64), 64), "val_share": np.float64(0), "test_share": 1.0}
    two = render.write_dataset(prices, str(tmp_path / "two"), labeller=GapUp(), jobs=1, **numpy)
    assert files_of(one.folder) == files_of(two.folder)
    boxes = one.to_pandas()["test"]
    assert boxes["gap_up"] == boxes["any_gap"] > 0


def test_a_full_charts_labels_go_by_direction(tmp_path, monkeypatch):
    placed = []

    def watched(labels, obstacles, size):
        placed.extend(zip(labels, place_labels(labels, obstacles, size), strict=True))
        return [place for _, place in placed]

    monkeypatch.setattr("render.axes_marks.place_labels", watched)
    chart = render.write_chart(frame(200), tmp_path / "chart.svg", labeller=GapUp(), size=(1400, 800), end=99)
    assert chart.bars == 100 and 2 * len(placed) == len(chart.names) > 0  # its two names share each label
    assert all(label.below for label, _ in placed)
    assert sum(place.top >= label.box.bottom for label, place in placed) > len(placed) / 2


def test_a_released_manifest_round_trips_and_a_damaged_one_is_named(tmp_path):
    folder = shutil.copytree(RELEASED / "dataset", tmp_path / "set")
    text = (folder / "manifest.json").read_text()
    assert to_json(Dataset.open(folder).manifest) == text
    (folder / "manifest.json").write_text(
        json.dumps(json.loads(text) | {"settings": {"labeller": "rules", "reach": 10, "context": 7}})
    )
    with pytest.raises(InputError, match="manifest.json is damaged: .*`candles`"):
        Dataset.open(folder)


@pytest.mark.parametrize(
    ("model", "damage"),
    [
        ("gaf", {"classes": []}),
        ("gaf", {"encoding": "x"}),
        ("lite", {"names": 3}),
        ("lite", {"charts": {"style": "a"}}),
    ],
)
def test_damaged_metadata_gets_one_line(tmp_path, model, damage):
    need("train")
    info = OnnxFile.open(shipped(model)).info | damage
    save_onnx(shipped(model).read_bytes(), tmp_path / "model.onnx", info, {"imgsz": "[64, 64]"})
    with pytest.raises(InputError, match="^the metadata of .*model.onnx is damaged: .*$"):
        detect.evaluate(CAPTURES, tmp_path / "model.onnx")
