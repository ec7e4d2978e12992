"""From a YOLO dataset to an ONNX detector. Needs the train extra."""

from __future__ import annotations

import math
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from detect.datasets.dataset import Dataset
from detect.images import load_image
from detect.training.child import run_in_child
from detect.training.yolo.job import HISTORY, Job
from detect.training.yolo.settings import STRIDE, Training
from detect.yolo.metadata import ChartStyle
from render.dataset.settings import RANDOM, SPLITS
from toolkit.core.errors import InputError
from toolkit.learning.history import Milestone
from toolkit.models import model_path
from toolkit.support.console import log, progress
from toolkit.support.json_records import parse

_CROP_SIZE, _SCREENSHOT_SIZE = 64, 640  # pixels
_CROP_BOX_WIDTH = 0.06  # of the picture; wider boxes mean that it shows few candles
_BOXES_MEASURED = 1000  # enough for their median width


def _charts(dataset: Dataset) -> ChartStyle | None:
    """How `detect` should redraw a screenshot's candles for a detector that learnt from this dataset."""
    if dataset.manifest is None:
        return None
    settings = dataset.manifest.settings
    style = next((style for style in settings.styles if style != RANDOM), "yahoo")
    return ChartStyle(
        style, sum(settings.candles) // 2, settings.reach, settings.context, dataset.manifest.directions or {}
    )


def _size_for(dataset: Dataset) -> int:
    """Crops, whose boxes are a fair share of the picture, are as legible at 64 pixels as drawn charts."""
    widths: list[float] = []
    for image in dataset.images("train"):
        with suppress(InputError):
            widths += dataset.labels(image).rows[:, 3].tolist()
        if len(widths) >= _BOXES_MEASURED:
            break
    return _CROP_SIZE if np.median(widths) > _CROP_BOX_WIDTH else _SCREENSHOT_SIZE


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
) -> list[Milestone]:
    """Write folder/model.onnx and its training curves. A time budget counts from `started`.

    Damaged images and bad boxes are left out; `check_dataset` names them.
    """
    from detect.scoring.plots import plot_training

    started = started or time.time()
    drawn = dataset.manifest.settings.size if dataset.manifest else (_size_for(dataset),) * 2
    width, height = (training.size or max(_CROP_SIZE, STRIDE * math.ceil(side / STRIDE)) for side in drawn)
    weights = training.weights and str(model_path(training.weights).absolute())
    job = Job(str(dataset.index), str(folder.absolute()), weights, training, (width, height), _charts(dataset), started)
    with tempfile.TemporaryDirectory(prefix="candlesight-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).absolute()
        job.write(scratch)
        run_in_child("detect.training.yolo.worker:train_and_export", scratch)
        history = parse((scratch / HISTORY).read_bytes(), list[Milestone], HISTORY)
    plot_training(history, folder / "training_curves.png")
    return history
