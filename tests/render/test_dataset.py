import json

import numpy as np
import pytest
import yaml
from support import command, files_of, need, sample, walk, watched

import render
from detect.datasets.dataset import Dataset
from render.dataset import writing
from render.dataset.settings import Rendering
from render.dataset.writing import draw_dataset
from toolkit import Candles
from toolkit.core.candles import FIELDS
from toolkit.patterns.classic import Rules
from toolkit.patterns.examples import find_examples
from toolkit.patterns.figures import Figures
from toolkit.prices.splits import split_by_time


def write(folder, count=60, **options):
    return draw_dataset(split_by_time([sample()]), Rules(), folder, Rendering(count), **options)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("render") / "set"
    command("render", "--out", folder, "--count", 1500, "--coco", "--candle-truth")
    return folder


def test_it_is_a_movable_balanced_yolo_dataset(dataset):
    index, manifest = (
        yaml.safe_load((dataset / "data.yaml").read_text()),
        json.loads((dataset / "manifest.json").read_text()),
    )
    assert "path" not in index and len(index["names"]) == 14 and manifest["version"] == 1
    assert sum(len(list((dataset / index[split]).iterdir())) for split in ("train", "val", "test")) == 1500
    train = manifest["splits"]["train"]
    assert 5 * min(train["boxes"].values()) >= max(train["boxes"].values())
    assert 0.05 < train["without_pattern"] / train["images"] < 0.3 < train["pattern_on_last_candle"] / train["images"]
    assert (
        manifest["sources"]["train"][0]["last"]
        < manifest["sources"]["val"][0]["first"]
        < manifest["sources"]["test"][0]["first"]
    )
    assert "fliplr=0" in (dataset / "README.md").read_text() and (dataset / "contact_sheet.png").exists()


def prices_of(truth):
    return np.array([[getattr(candle, name) for candle in truth.candles] for name in FIELDS])


def test_the_cnns_boxes_agree_with_the_rules(dataset):
    opened, agreed, written, true = Dataset.open(dataset), 0, 0, 0
    for image in opened.images("train"):
        truth = opened.candle_truth(image)
        spans, boxes = Rules().scan(Candles(prices_of(truth))), opened.truth(image, 64, 64)
        ends = np.searchsorted([candle.x for candle in truth.candles], boxes.xyxy[:, 2]) - 1
        agreed += len(set(zip(boxes.label, ends, strict=True)) & set(zip(spans.label, spans.last, strict=True)))
        written, true = written + len(boxes), true + len(spans)
    assert agreed / written >= 0.97 and agreed / true >= 0.97


def test_val_and_test_show_different_real_later_windows(dataset):
    opened, splits = Dataset.open(dataset), split_by_time([sample()])
    for split in ("val", "test"):
        windows = [prices_of(opened.candle_truth(image)) for image in opened.images(split)]
        assert len({window.tobytes() for window in windows}) == len(windows) > 20
        assert all(np.isin(window, getattr(splits, split)[0].ohlc).all() for window in windows)


def test_coco_repeats_the_labels(dataset):
    from pycocotools.coco import COCO

    coco, opened = COCO(dataset / "annotations" / "val.json"), Dataset.open(dataset)
    corners = np.concatenate([opened.truth(image, 64, 64).xyxy for image in opened.images("val")])
    assert np.allclose(
        [a["bbox"] for a in coco.anns.values()], np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]], atol=0.01
    )


def test_the_same_seed_gives_the_same_bytes_on_any_workers_and_ray_stays_on_loopback(tmp_path):
    need("ray")
    for name, options in {"one": ("--jobs", 1), "two": ("--jobs", 2), "ray": ("--ray", "local")}.items():
        settings = ("--count", 220, "--size", "420x320", "--style", "yahoo,random", "--seed", 3)
        done = watched(tmp_path, "-m", "render", "--out", name, *settings, *options, loopback="allow")
        assert done.returncode == 0, done.stderr
    assert files_of(tmp_path / "one") == files_of(tmp_path / "two") == files_of(tmp_path / "ray")
    assert (tmp_path / "watch.log").read_text() == ""


def test_a_full_disk_leaves_nothing_that_looks_complete(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(OSError):
        patched.setattr(writing, "save_image", full)
        write(tmp_path)
    assert not files_of(tmp_path)
    write(tmp_path)
    assert Dataset.open(tmp_path).images("train")


def test_lookalikes_have_no_boxes_and_no_candles(tmp_path):
    draw_dataset(split_by_time([sample()]), Rules(), tmp_path, Rendering(30, lookalikes=1, candle_truth=True))
    opened = Dataset.open(tmp_path)
    assert {(len(opened.truth(p, 64, 64)), len(opened.candle_truth(p).candles)) for p in opened.images("train")} == {
        (0, 0)
    }


def test_a_dataset_of_figures_has_every_name_and_no_padded_bars(tmp_path):
    dataset = render.write_dataset(None, tmp_path / "set", patterns="figures", size=(320, 128), count=250, jobs=1)
    boxes = dataset.to_pandas()["train"]
    assert len(boxes) == 16 and boxes.min() * 8 > boxes.max()
    examples = find_examples(Figures(), [walk(90, seed) for seed in range(100)], 60, np.random.default_rng(0))
    windows = np.concatenate(examples)
    assert len(windows) > 20 and (windows[:, :, 0] != windows[:, :, 1]).any(1).all()
