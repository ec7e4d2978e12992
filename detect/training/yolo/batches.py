"""A dataset's split, decoded once and served in batches. Needs the train extra."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from detect.boxes import Boxes
from detect.datasets.dataset import Dataset
from detect.images import load_image
from detect.training.child import with_progress
from detect.yolo.model import squeezed
from render.dataset.candle_truth import CandleTruth
from render.geometry import xyxy_to_yolo
from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.errors import InputError
from toolkit.support.console import log

_IN_MEMORY = 4 << 30  # bytes; a larger split is mapped from a temporary file


def column_targets(truth: CandleTruth, columns: int) -> FloatArray:
    """For each column: the four edges and the rise of the candle there, and candles per column. (columns, 6)."""
    x = np.array([candle.x for candle in truth.candles]) * columns / truth.width  # (candles,), in columns
    y = np.array([(c.open_y, c.high_y, c.low_y, c.close_y) for c in truth.candles]).T / truth.height  # (4, candles)
    steps = np.diff(x)
    pitch = steps[steps < 1.5 * truth.pitch_px * columns / truth.width].mean()  # longer steps cross empty slots
    distance = np.abs(np.arange(columns)[:, None] + 0.5 - x)  # (columns, candles)
    nearest, among_candles = distance.argmin(1), distance.min(1) < 0.75 * pitch
    edges, rise = np.sort(y, axis=0), y[0] - y[3]
    return np.array([*edges[:, nearest], rise[nearest], among_candles / pitch]).T


class Pictures(torch.utils.data.Dataset[Any]):
    """Leaves out damaged images and bad boxes, which `check_dataset` names."""

    def __init__(self, dataset: Dataset, paths: Sequence[Path], size: tuple[int, int], scratch: Path) -> None:
        shape = (len(paths), size[1], size[0], 3)
        self.size = size
        self.pixels: ImageArray = (
            np.empty(shape, np.uint8)
            if np.prod(shape) < _IN_MEMORY
            else np.memmap(tempfile.TemporaryFile(dir=scratch), np.uint8, shape=shape)  # noqa: SIM115
        )
        self.truths: list[Boxes] = []
        self.columns = np.full((len(paths), size[0] // 2, 6), np.nan, np.float32)
        for path in with_progress(paths, "Loading pictures"):
            try:
                image, labels, candles = load_image(path), dataset.labels(path), dataset.candle_truth(path)
            except InputError:
                continue
            row = len(self.truths)
            self.pixels[row] = squeezed(image, size)
            self.truths.append(dataset.boxes(labels, *size))
            if candles and candles.candles:
                self.columns[row] = column_targets(candles, size[0] // 2)
        if len(self.truths) < len(paths):
            log.warning("Going on without %d images that cannot be read", len(paths) - len(self.truths))

    def __len__(self) -> int:
        return len(self.truths)

    def __getitems__(self, rows: list[int]) -> dict[str, Tensor]:
        truths = [self.truths[row] for row in rows]
        batch = {
            "batch_idx": np.repeat(np.arange(len(rows)), [len(truth) for truth in truths]),
            "cls": np.concatenate([truth.label for truth in truths])[:, None],
            "bboxes": xyxy_to_yolo(np.concatenate([truth.xyxy for truth in truths]), *self.size),
        }
        if not np.isnan(self.columns[rows]).all():
            batch["columns"] = self.columns[rows]
        images = torch.from_numpy(self.pixels[rows]).permute(0, 3, 1, 2)
        return {"img": images} | {key: torch.from_numpy(value).float() for key, value in batch.items()}
