"""Ultralytics runs our models and trains on our datasets, and we run its exports as it does."""

import shutil

import cv2
import matplotlib
import numpy as np
import onnx
import pytest
import torch
import yaml
from support import sample, walk

from detect import Detection, Detector
from detect.datasets.dataset import Dataset
from detect.training.yolo.adapter import build_network, import_ultralytics
from detect.training.yolo.export import save_detector
from detect.training.yolo.layers import Exported
from detect.training.yolo.session import start_from
from detect.training.yolo.settings import MODEL, Training
from detect.training.yolo.training import train_detector
from detect.yolo.metadata import DetectorMetadata
from render.dataset.extras import NO_AUGMENTATION
from render.dataset.settings import Rendering
from render.dataset.writing import draw_dataset
from render.draw.plain import draw_plain
from render.draw.styles import named_style
from render.geometry import box_iou
from toolkit import InputError
from toolkit.learning.loop import to_onnx
from toolkit.patterns.classic import Rules
from toolkit.prices.splits import split_by_time
from toolkit.support.onnx_file import OnnxFile, save_onnx, shipped

ultralytics = import_ultralytics()  # which keeps it offline
pytestmark = pytest.mark.filterwarnings("ignore")  # the exporter has dozens

RNG = np.random.default_rng(0)
# Wide, tall and square, so that padding falls on every side. Blotches give random weights something to react to.
IMAGES = [cv2.resize(RNG.integers(0, 256, (9, 9, 3), np.uint8), size) for size in ((256, 108), (90, 192), (96, 96))]
BACKBONE = [[-1, 1, "Conv", [channels, 3, 2]] for channels in (8, 16, 32, 32, 32)]
DETECT = {"reg_max": 2, "backbone": BACKBONE, "head": [[[3, 4], 1, "Detect", ["nc"]]]}
END_TO_END = DETECT | {"end2end": True}
RT_DETR = {"backbone": BACKBONE, "head": [[[2, 3, 4], 1, "RTDETRDecoder", ["nc", 32, 30, 4, 2, 1, 32]]]}


@pytest.fixture(scope="module", autouse=True)
def font():
    """Ultralytics would download one."""
    ours = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
    shutil.copy(ours, ultralytics.utils.USER_CONFIG_DIR / "Arial.ttf")


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("here")
    draw_dataset(split_by_time([sample()]), Rules(), folder / "set", Rendering(100), jobs=1)
    return (folder / "set").rename(folder / "moved")


def export(folder, definition, **options):
    """A small network with random weights, tuned so that its boxes depend on the picture."""
    (folder / "net.yaml").write_text(yaml.safe_dump({"nc": 2, **definition}))  # 4 + 2 rows look like a listed box
    torch.manual_seed(0)
    model = (ultralytics.RTDETR if definition is RT_DETR else ultralytics.YOLO)(str(folder / "net.yaml"))
    for name, module in model.model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_var.fill_(0.1)  # or the signal fades, layer by layer
        elif "cv3" in name and isinstance(module, torch.nn.Conv2d) and module.bias is not None:
            module.bias.data.fill_(-1)  # class scores start near 0
        elif "dec_score_head" in name and isinstance(module, torch.nn.Linear):
            module.bias.data.fill_(-1)
    model.model.pt_path = str(folder / "net.pt")
    return model.export(format="onnx", simplify=False, device="cpu", **{"imgsz": 96, **options})


def predictions(model, images, **options):
    """Ultralytics' own, best first: rows of xyxy, confidence and class, clipped to the image."""
    results = model.predict([image[..., ::-1] for image in images], device="cpu", verbose=False, **options)
    found = [result.boxes.data.numpy().copy() for result in results]
    for rows, image in zip(found, images, strict=True):
        rows[:, :4] = rows[:, :4].clip(0, image.shape[1::-1] * 2)
    return [rows[np.argsort(-rows[:, 4])] for rows in found]


def assert_among(theirs, ours, pixels, confidence):
    assert len(theirs)
    for *box, score, label in theirs:
        same = (np.abs(ours.xyxy - box).max(1) < pixels) & (np.abs(ours.confidence - score) < confidence)
        assert (same & (ours.label == label)).any(), (box, score, label)


def assert_same_boxes(path, reference=None, imgsz=96, tolerance=0.001):
    stock, detector = ultralytics.YOLO(reference or path, task="detect"), Detector(Detection(path, min_confidence=0.01))
    for image in IMAGES:
        (theirs,) = predictions(stock, [image], conf=0.05, iou=0.6, imgsz=imgsz)
        assert_among(theirs[:10], detector(image).boxes, 1.5, tolerance)


EXPORTS = {
    "plain": (DETECT, {}),
    "a fixed batch": (DETECT, {"batch": 3}),
    "not square": (DETECT, {"imgsz": [64, 128]}),
    "dynamic axes": (DETECT, {"dynamic": True}),
    "embedded NMS": (DETECT, {"nms": True, "dynamic": True, "batch": 2}),
    "end to end": (END_TO_END, {"nms": False, "max_det": 6}),  # as many rows as 4 + 2 classes
    "RT-DETR": (RT_DETR, {}),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_gives_ultralytics_own_boxes(tmp_path, kind):
    definition, options = EXPORTS[kind]
    assert_same_boxes(export(tmp_path, definition, **options), imgsz=options.get("imgsz", 96))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return export(tmp_path_factory.mktemp("plain"), DETECT)


def test_float16_input_gives_the_same_boxes(tmp_path, plain):
    """Only a GPU exports so, and ONNX Runtime's converter gives the like."""
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(plain), keep_io_types=False), tmp_path / "half.onnx")
    assert OnnxFile.open(tmp_path / "half.onnx").session.get_inputs()[0].type == "tensor(float16)"
    assert_same_boxes(tmp_path / "half.onnx", plain, tolerance=0.01)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        *(({"task": task}, f"task {task}") for task in ("segment", "pose", "obb", "classify")),
        ({"names": "{0: 'a', 1: 'b', 2: 'c'}"}, "unknown way"),
        ({"head": "RTDETRDecoder"}, "unknown way"),
        ({"imgsz": "[64, 64]"}, "fails on a picture"),
        ({"names": "__import__('os')"}, "neither"),
    ],
)
def test_what_cannot_run_rightly_is_refused(tmp_path, plain, changes, cause):
    model = onnx.load(plain)
    onnx.helper.set_model_props(model, {entry.key: entry.value for entry in model.metadata_props} | changes)
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(InputError, match=cause):
        Detector(Detection(tmp_path / "other.onnx"))


def test_an_rt_detr_export_that_does_not_say_so_is_refused(tmp_path):
    model = onnx.load(export(tmp_path, RT_DETR))
    onnx.helper.set_model_props(
        model, {e.key: e.value for e in model.metadata_props if e.key not in ("head", "end2end")}
    )
    onnx.save(model, tmp_path / "older.onnx")
    with pytest.raises(InputError, match="unknown way"):
        Detector(Detection(tmp_path / "older.onnx"))


def crops():
    """Charts of several shapes, each ending on a pattern."""
    bars = walk(700, seed=1)
    ends = Rules().scan(bars).last[3:15]
    sizes = [(64, 64), (360, 140), (150, 300)] * 4
    style = named_style("yahoo")
    return [draw_plain(bars[end - 13 : end + 1].ohlc, size, style).image for end, size in zip(ends, sizes, strict=True)]


def assert_stock_agrees(path, together):
    """Ultralytics letterboxes, and is told no size. Its resampling differs, so nine in ten boxes must agree."""
    stock, detector, images = ultralytics.YOLO(path), Detector(Detection(path, direct=True)), crops()
    batches = [images] if together else [[image] for image in images]
    theirs = [rows for batch in batches for rows in predictions(stock, batch)]
    agreed = []
    for rows, image in zip(theirs, images, strict=True):
        ours = detector(image).boxes
        ours = ours[ours.confidence > 0.7]
        agreed += ((box_iou(ours.xyxy, rows[:, :4]) > 0.8) & (ours.label[:, None] == rows[:, 5])).any(1).tolist()
    assert len(agreed) >= 8 and np.mean(agreed) >= 0.9


@pytest.mark.parametrize("together", [False, True], ids=["one by one", "in a batch"])
def test_ultralytics_runs_the_shipped_model(together):
    assert_stock_agrees(shipped("lite"), together)


def test_ultralytics_predicts_and_validates_with_a_trained_model(tmp_path, drawn, in_process):
    (tmp_path / "run").mkdir()
    train_detector(Dataset.open(drawn), tmp_path / "run", Training(epochs=1, weights="lite", threads=1))
    assert_stock_agrees(tmp_path / "run" / MODEL, together=False)
    scores = ultralytics.YOLO(tmp_path / "run" / MODEL).val(
        data=drawn / "data.yaml", device="cpu", plots=False, project=tmp_path
    )
    assert scores.box.map50 > 0.6


def test_ultralytics_gives_a_large_model_its_own_size(tmp_path):
    graph = to_onnx(Exported(build_network("published", 1)), (torch.zeros(2, 3, 64, 704),), {"images": [0]})
    save_detector(graph, (704, 64), tmp_path / "wide.onnx", DetectorMetadata("yolo", ("a",)))
    stock = ultralytics.YOLO(tmp_path / "wide.onnx")
    predictions(stock, IMAGES)
    assert list(stock.predictor.imgsz) == [64, 704]
    assert len(Detector(Detection(tmp_path / "wide.onnx")).model.detect(IMAGES)) == len(IMAGES)


def test_a_model_of_format_1_gives_the_same_boxes(tmp_path):
    """Such a file is the bare network, at one size."""
    info = OnnxFile.open(shipped("lite")).info | {"version": 1}
    network = build_network("lite", len(info["names"]))
    start_from(network, tuple(info["names"]), shipped("lite"))
    graph = to_onnx(Exported(network), (torch.zeros(2, 3, 64, 64),), {"images": [0]})
    save_onnx(graph, tmp_path / "old.onnx", info, {"imgsz": "[64, 64]"})
    old, new = (
        Detector(Detection(model, direct=True)).model.detect(crops()) for model in (tmp_path / "old.onnx", "lite")
    )
    for before, after in zip(old, new, strict=True):
        assert before.names == after.names != [] and np.allclose(before.xyxy, after.xyxy, atol=0.01)


def test_ultralytics_trains_on_a_moved_dataset_and_its_export_keeps_the_names(tmp_path, drawn):
    (tmp_path / "net.yaml").write_text(yaml.safe_dump({"nc": 2, **DETECT}))
    model = ultralytics.YOLO(str(tmp_path / "net.yaml"))
    model.train(
        data=drawn / "data.yaml", epochs=1, imgsz=64, device="cpu", plots=False, project=tmp_path, **NO_AUGMENTATION
    )
    assert len(model.trainer.train_loader.dataset) == len(Dataset.open(drawn).images("train"))
    detector = Detector(Detection(model.export(format="onnx", imgsz=64, simplify=False)))
    assert detector.names == Rules.names and detector.settings.direct
