"""From a YOLO dataset to an ONNX detector. Needs the train extra."""

from __future__ import annotations

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from detect.yolo.dataset import Dataset
from detect.yolo.model import KIND
from detect.yolo.settings import Training
from render.dataset.settings import RANDOM
from toolkit.errors import InputError
from toolkit.onnx_file import save_onnx

MODEL = "model.onnx"
_SCREENSHOT_SIZE = 640


def _charts(dataset: Dataset) -> dict[str, Any] | None:
    """How `detect` should redraw a screenshot's candles for a detector that learnt from this dataset."""
    if dataset.manifest is None:
        return None
    settings = dataset.manifest["settings"]
    style = next((style for style in settings["styles"] if style != RANDOM), "yahoo")
    return {
        "style": style,
        "candles": sum(settings["candles"]) // 2,
        "reach": settings["reach"],
        "context": settings["context"],
    }


def _size_for(dataset: Dataset) -> int:
    """Crops, whose boxes are a fair share of the picture, are as legible at 64 pixels as drawn charts."""
    boxes = np.concatenate([dataset.truth(image, 1, 1).xyxy for image in dataset.images("train")[:500]])
    if not len(boxes):
        raise InputError(f"{dataset.index}: its train images have no labels")
    return 64 if np.median(boxes[:, 2] - boxes[:, 0]) > 0.06 else _SCREENSHOT_SIZE


def train_detector(
    dataset: Dataset, folder: Path, training: Training = Training(), started: float | None = None
) -> list[dict[str, float]]:
    """Write folder/model.onnx and its training curves. A time budget counts from `started`."""
    started = started or time.time()
    if not dataset.images("train"):
        raise InputError(f"{dataset.index} lists no train images that exist")
    import torch

    from detect.reports.plots import plot_training
    from detect.yolo.layers import Exported
    from detect.yolo.ultralytics_trainer import fit
    from toolkit.learning import to_onnx

    charts = _charts(dataset)
    drawn = dataset.manifest["settings"]["size"] if dataset.manifest else (_size_for(dataset),) * 2
    width, height = (training.size or max(64, -(-side // 32) * 32) for side in drawn)
    network, history = fit(
        dataset, folder, training, (width, height), max(10, charts["reach"] if charts else 0), started
    )
    plot_training(history, folder / "training_curves.png")
    graph = to_onnx(Exported(network), (torch.zeros(2, 3, height, width),), {"images": [0]})
    settings = asdict(training) | {"weights": training.weights and Path(training.weights).name}
    info = {
        "kind": KIND,
        "names": dataset.names,
        "arch": training.arch,
        "charts": charts,
        "training": settings,
        "images_seen": history[-1]["images"],
    }
    # These keys are Ultralytics' own, so that its tools open the file too.
    theirs = {
        "task": "detect",
        "names": str(dict(enumerate(dataset.names))),
        "imgsz": str([height, width]),
        "stride": "32",
        "batch": "1",
    }
    save_onnx(graph, folder / MODEL, info, theirs)
    return history
