"""Where candles may be. A cheap pass over a shrunken image shows where a closer look is worth it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from detect.finder.sampling import SPOTTER_ROW, shrunk
from toolkit.core.arrays import Array, sigmoid
from toolkit.support.onnx_file import OnnxFile

THINNEST = 2.6  # a pitch below which bodies cannot be told from wicks
_COMFORTABLE = (3.6, 40.0)  # pitches that the spotter reads well, in its own input's pixels
_SMALL_IMAGE = 160_000  # pixels; not worth a coarse pass


@dataclass(frozen=True, eq=False)
class Spots:
    """Possible candles, in image pixels."""

    x: Array
    top: Array
    bottom: Array
    pitch: Array
    score: Array

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | Array) -> Spots:
        return Spots(*(column[rows] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: list[Spots]) -> Spots:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class _Look:
    spots: Spots
    thin: Array  # xyxy of regions whose candles are too close for this look
    thin_pitch: Array


def _look(spotter: OnnxFile, view: Array, across: float, down: int, origin: tuple[int, int] = (0, 0)) -> _Look:
    """`view` is the image from `origin` on, already shrunk by `across` and `down`."""
    height, width = view.shape[:2]
    backdrop = np.sort(samples := view[:: height // 12 + 1, :: width // 12 + 1].reshape(-1, 3), 0)[
        len(samples) // 2
    ].tolist()
    padded = cv2.copyMakeBorder(view, 0, -height % 16, 0, -width % 16, cv2.BORDER_CONSTANT, value=backdrop)
    left, right, among, log_pitch = spotter.run(padded[None])[0][0, :, : -(-height // SPOTTER_ROW)]
    lines = np.stack([left, right], 2).reshape(len(left), -1)[:, :width]
    ridge = (lines > -1.0) & (lines > cv2.dilate(lines, np.ones((1, 3), np.uint8)) - 0.7)
    count, blob, stats, _ = cv2.connectedComponentsWithStats(ridge.view(np.uint8), connectivity=8)
    row, column = np.divmod(np.flatnonzero(ridge), width)
    blob = blob[row, column] - 1
    before, weight, after = (sigmoid(lines[row, (column + step).clip(0, width - 1)]) for step in (-1, 0, 1))

    def mean(values: Array) -> Array:
        return np.bincount(blob, values * weight**2, count - 1) / np.bincount(blob, weight**2, count - 1)

    scale = np.array([across, down * SPOTTER_ROW])
    top = stats[1:, cv2.CC_STAT_TOP] * float(scale[1]) + origin[1]
    spots = Spots(
        mean(column + 0.5 + (after - before) / (before + weight + after)) * across + origin[0],
        top, top + stats[1:, cv2.CC_STAT_HEIGHT] * scale[1],
        np.exp(mean(log_pitch[row, column // 2])) * across, mean(weight),
    )  # fmt: skip

    dense = (among > -0.5) & (log_pitch < np.log(_COMFORTABLE[0]))
    _, region, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(dense.view(np.uint8), np.ones((5, 15), np.uint8)))
    cells = np.bincount(region[dense], minlength=len(stats))
    large = np.flatnonzero(cells >= 16)
    corners = np.hstack([stats[large, :2], stats[large, :2] + stats[large, 2:4]]) * np.tile(scale * (2, 1), 2)
    pitch = np.exp(np.bincount(region[dense], log_pitch[dense], len(stats))[large] / cells[large]) * across
    return _Look(spots, (corners + origin * 2).astype(int), pitch)


def _merged(regions: Array, margin: int) -> list[list[int]]:
    """Grow xyxy regions, and join those that then share columns and rows."""
    merged: list[list[int]] = []
    for box in sorted((regions + np.array([-margin, -margin, margin, margin])).clip(0).tolist()):
        other = next((m for m in merged if box[0] < m[2] and box[1] < m[3] and m[1] < box[3]), None)
        if other is None:
            merged.append(box)
        else:
            other[1:] = min(other[1], box[1]), max(other[2], box[2]), max(other[3], box[3])
    return merged


def _closer(spotter: OnnxFile, image: Array, look: _Look, across: float) -> tuple[Spots, int]:
    """Wherever `look` found candles too close together, its spots give way to those of a look twice as wide."""
    if across < 1:
        return look.spots, 0
    widths = (look.thin[:, 2] - look.thin[:, 0])[look.thin_pitch < 3]
    parts, too_thin, kept = [], int(widths.sum()) * (across == 1), np.ones(len(look.spots), bool)
    for left, top, right, bottom in _merged(look.thin, round(16 * across)):
        region, spots = image[top:bottom, left:right], look.spots
        if not region.size:
            continue
        down = 4 if len(region) > 200 else 2
        view = shrunk(region, 1, down)
        view = view if across > 1 else cv2.resize(view, None, fx=2, fy=1)
        found, thin = _closer(spotter, image, _look(spotter, view, across / 2, down, (left, top)), across / 2)
        parts.append(found[found.pitch < 6.5 * across])
        too_thin += thin
        inside = (spots.x > left + 4 * (left > 0)) & (spots.x < right - 4) & (spots.bottom > top) & (spots.top < bottom)
        kept &= ~(inside & (spots.pitch < 4.5 * across))
    return Spots.join([look.spots[kept], *parts]), too_thin


def spot(spotter: OnnxFile, image: Array) -> tuple[Spots, int]:
    """Possible candles at every pitch, and how many pixels across are candles too thin to read."""
    height, width = image.shape[:2]
    across, down = (1, 2 if height <= 200 else 4) if height * width <= _SMALL_IMAGE else (2, 8 if height > 560 else 4)
    view = shrunk(image, across, down)
    spots, too_thin = _closer(spotter, image, _look(spotter, view, across, down), across)
    if width > 6 * _COMFORTABLE[1] * across:
        wide = _look(spotter, shrunk(view, 4, 2), 4 * across, 2 * down).spots
        spots = Spots.join([spots, wide[wide.pitch > 0.7 * _COMFORTABLE[1] * across]])
    return spots, too_thin
