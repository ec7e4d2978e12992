import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import files_of, frame, sample

import detect
from detect import Detection, Detector
from detect.datasets.dataset import Dataset
from detect.finder.sampling import COLUMNS
from detect.scoring.evaluation import score_split
from detect.training.finder.quantising import quantise
from detect.training.finder.training import export, train_finder
from detect.training.pipeline import train_on_dataset
from detect.training.yolo.adapter import build_network
from detect.training.yolo.layers import Exported
from detect.training.yolo.session import start_from
from detect.training.yolo.settings import Training
from render.dataset.settings import Rendering
from render.dataset.writing import draw_dataset
from toolkit import InputError
from toolkit.learning.tracker import Tracker
from toolkit.patterns.classic import Rules
from toolkit.prices.splits import split_by_time
from toolkit.support.onnx_file import OnnxFile, shipped

pytestmark = pytest.mark.usefixtures("in_process")


def drawn(folder, count):
    draw_dataset(split_by_time([sample()]), Rules(), folder, Rendering(count, candle_truth=True), jobs=1)
    return folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return drawn(tmp_path_factory.mktemp("small"), 160)


def test_it_learns_from_random_weights(tmp_path):
    result = train_on_dataset(drawn(tmp_path / "set", 3000), tmp_path / "run", Training(epochs=2, batch=32))
    assert result.scores.mean_ap(min_boxes=3) > 0.4
    assert {"model.onnx", "report.html", "training_curves.png", "confusion_matrix.png", "pr_curves.png"} <= files_of(
        tmp_path / "run"
    ).keys()


def test_the_shipped_weights_score_well_and_carry_over(small, tmp_path):
    assert (
        score_split(Dataset.open(small), Detection("lite", direct=True), split="train", min_boxes=5).summary.map > 0.9
    )
    network = build_network("lite", 2)
    start_from(network, ("mine", "Hammer"), shipped("lite"))
    fresh = build_network("lite", 2).state_dict()
    again = build_network("lite", 2)
    start_from(again, ("Hammer", "mine"), shipped("lite"))
    for key, value in network.state_dict().items():
        assert np.array_equal(
            *((value[1], again.state_dict()[key][0]) if ".classes." in key else (value, again.state_dict()[key]))
        ), key
        assert not np.array_equal(value, fresh[key]), key


@pytest.mark.parametrize(
    "training",
    [Training("published", "paper", 1), Training("fine", epochs=1), Training("yolo26n", epochs=1)],
    ids=lambda t: t.arch,
)
def test_other_architectures_end_in_a_model_and_leave_the_dataset_alone(small, tmp_path, training):
    before = files_of(small)
    train_on_dataset(small, tmp_path, training)
    detector = Detector(Detection(tmp_path / "model.onnx"))
    assert detector.names == Rules.names and not detector.settings.direct
    assert files_of(small) == before
    # The file holds the network that was trained.
    network = build_network(training.arch, len(Rules.names))
    network.load_state_dict(torch.load(tmp_path / "checkpoint.pt", weights_only=True)["network"])
    pictures = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    expected = Exported(network.eval())(pictures).detach().numpy()
    (answer,) = OnnxFile.open(tmp_path / "model.onnx").run(pictures.numpy())
    assert np.allclose(answer[:, :4], expected[:, :4], atol=1e-2)


def test_a_killed_run_carries_on(small, tmp_path, monkeypatch):
    save = Tracker.save_if_due

    def killed(tracker, network, now):
        save(tracker, network, now)
        if now and tracker.done >= 0.5:
            raise KeyboardInterrupt

    training = Training(epochs=5)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Tracker, "save_if_due", killed)
        train_on_dataset(small, tmp_path, training)
    assert not (tmp_path / "model.onnx").exists()
    with pytest.raises(InputError, match="other inputs or settings"):
        train_on_dataset(small, tmp_path, replace(training, seed=1))
    shares = []
    monkeypatch.setattr(Tracker, "save_if_due", lambda t, network, now: shares.append(t.done) or save(t, network, now))
    train_on_dataset(small, tmp_path, training)
    assert 0.5 < shares[0] < shares[-1] == 1
    steps_an_epoch = -(-json.loads((small / "manifest.json").read_text())["splits"]["train"]["images"] // 64)
    assert OnnxFile.open(tmp_path / "model.onnx").info["images_seen"] == 5 * steps_an_epoch * 64


@pytest.mark.parametrize(
    ("part", "shape", "answer"),
    [("spotter", (1, 32, 80, 3), (1, 4, 16, 40)), ("reader", (3, 64, len(COLUMNS), 3), (3, 4))],
)
def test_the_finder_can_be_rebuilt(tmp_path, part, shape, answer):
    pixels, path = np.random.default_rng(0).integers(0, 256, shape, np.uint8), tmp_path / "part.onnx"
    export(train_finder(part, [sample()], 2), path)
    exact, size = OnnxFile.open(path).run(pixels)[0], path.stat().st_size
    quantise(part, path, [sample()], scenes=2)
    rounded = OnnxFile.open(path).run(pixels)[0]
    assert exact.shape == answer and path.stat().st_size < 0.6 * size
    assert np.abs(rounded - exact).mean() < 0.2 * exact.std()


def test_a_detector_of_a_users_rule_keeps_its_names_and_directions(tmp_path, in_process):
    rule = '[stab]\ndirection = "bullish"\ntwin = "poke"\ncandles = 1\nwhen = ["a.lower >= 0.6 * R"]'
    (tmp_path / "mine.toml").write_text(rule)
    trained = detect.train(
        frame(1500), tmp_path / "run", patterns=tmp_path / "mine.toml", count=200, epochs=3, batch=16, jobs=1
    )
    chart = detect.read_charts(detect.find_images()[0])[0]
    found = detect.find_patterns(chart, trained.model, min_confidence=0)
    assert {(p.name, p.direction) for p in found} == {("stab", "bullish"), ("poke", "bearish")}
