"""From a YOLO dataset to an ONNX detector. Needs the train extra."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from detect.datasets.dataset import Dataset
from detect.images import load_image
from detect.training.yolo.settings import Training
from detect.yolo.metadata import KIND, ChartStyle, DetectorMetadata
from render.dataset.settings import RANDOM, SPLITS
from toolkit.core.errors import InputError
from toolkit.support.console import log, progress

MODEL = "model.onnx"
_SCREENSHOT_SIZE = 640
_BOXES_MEASURED = 1000  # enough for their median width


def _charts(dataset: Dataset) -> ChartStyle | None:
    """How `detect` should redraw a screenshot's candles for a detector that learnt from this dataset."""
    if dataset.manifest is None:
        return None
    settings = dataset.manifest.settings
    style = next((style for style in settings.styles if style != RANDOM), "yahoo")
    return ChartStyle(style, sum(settings.candles) // 2, settings.reach, settings.context)


def _size_for(dataset: Dataset) -> int:
    """Crops, whose boxes are a fair share of the picture, are as legible at 64 pixels as drawn charts."""
    widths: list[float] = []
    for image in dataset.images("train"):
        with suppress(InputError):
            widths += dataset.labels(image).rows[:, 3].tolist()
        if len(widths) >= _BOXES_MEASURED:
            break
    return 64 if np.median(widths) > 0.06 else _SCREENSHOT_SIZE


def _check_split(dataset: Dataset, split: str) -> None:
    labelled, readable, boxes = dataset.read_split(split), 0, 0
    for path, labels in progress(labelled.labels.items(), f"Checking the {split} images", len(labelled.labels)):
        try:
            load_image(path)
            dataset.candle_truth(path)
        except InputError as error:
            dataset.skip(f"{path}: {error}")
            continue
        readable, boxes = readable + 1, boxes + len(labels.rows)
    if not readable:
        raise InputError(f"none of the {split} images of {dataset.index} can be read")
    if split == "train" and not boxes:
        raise InputError(f"{dataset.index}: its train images have no boxes in their labels")


def check_dataset(dataset: Dataset) -> None:
    """Reads every image and label. Bad ones go to `dataset.skipped`; InputError means that it cannot be trained on."""
    for split in SPLITS:
        found = dataset.split(split)
        if found.images or split == "train":
            _check_split(dataset, split)
        elif found.missing:  # Roboflow names all three, whichever it has
            log.warning("There are no %s images: %s", split, found.missing[0])


def train_detector(
    dataset: Dataset,
    folder: Path,
    training: Training = Training(),
    started: float | None = None,
) -> list[dict[str, float]]:
    """Write folder/model.onnx and its training curves. A time budget counts from `started`.

    Damaged images and bad boxes are left out; `check_dataset` names them.
    """
    started = started or time.time()
    import torch

    from detect.scoring.plots import plot_training
    from detect.training.yolo.export import save_detector
    from detect.training.yolo.layers import Exported
    from detect.training.yolo.ultralytics_trainer import fit
    from toolkit.learning.loop import to_onnx

    charts = _charts(dataset)
    drawn = dataset.manifest.settings.size if dataset.manifest else (_size_for(dataset),) * 2
    width, height = (training.size or max(64, -(-side // 32) * 32) for side in drawn)
    network, history = fit(dataset, folder, training, (width, height), max(10, charts.reach if charts else 0), started)
    plot_training(history, folder / "training_curves.png")
    graph = to_onnx(Exported(network), (torch.zeros(2, 3, height, width),), {"images": [0]})
    settings = asdict(training) | {"weights": training.weights and Path(training.weights).name}
    info = DetectorMetadata(KIND, dataset.names, training.arch, charts, settings, int(history[-1]["images"]))
    save_detector(graph, (width, height), folder / MODEL, info)
    return history
