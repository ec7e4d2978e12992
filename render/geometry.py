"""From bars to pixels and boxes. Pixel (0, 0) covers 0..1, and y grows downwards."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray, Selection


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


@dataclass(frozen=True, eq=False)
class PixelCandles:
    """Candles as they lie in an image."""

    x: FloatArray  # (candles,): centre lines
    half_width: FloatArray  # (candles,): of the bodies
    y: FloatArray  # (4, candles): open, high, low, close

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Selection) -> PixelCandles:
        return PixelCandles(self.x[rows], self.half_width[rows], self.y[:, rows])

    @property
    def pitch(self) -> float:
        """The median distance between neighbours."""
        steps = (self.x[1:] - self.x[:-1]).tolist()
        return float(statistics.median(steps) if steps else 3 * self.half_width.sum())

    @property
    def rising(self) -> BoolArray:
        return self.y[3] <= self.y[0]

    def edges(self) -> FloatArray:
        """High, body top, body bottom and low, (4, candles)."""
        return np.sort(self.y, axis=0)

    def scaled(self, across: float, down: float) -> PixelCandles:
        return PixelCandles(self.x * across, self.half_width * across, self.y * down)

    def boxes(self, first: IntArray, last: IntArray, width: int, height: int) -> FloatArray:
        """The xyxy box of each span of candles, clipped to the image."""
        # Plain floats: a chart has few spans, and NumPy's overhead would outweigh the drawing.
        half_pitch, x, (_, highs, lows, _) = self.pitch / 2, self.x.tolist(), self.y.tolist()
        boxes = [
            (
                max(0, x[a] - half_pitch),
                max(0, min(highs[a : b + 1])),
                min(width, x[b] + half_pitch),
                min(height, max(lows[a : b + 1])),
            )
            for a, b in zip(first.tolist(), last.tolist(), strict=True)
        ]
        return np.array(boxes, float).reshape(-1, 4)

    def records(self) -> list[dict[str, float]]:
        keys = ("x", "half_width", "open_y", "high_y", "low_y", "close_y")
        rows = np.vstack([self.x, self.half_width, self.y]).T.round(2).tolist()
        return [dict(zip(keys, row, strict=True)) for row in rows]


def lay_out(ohlc: FloatArray, area: Rect, body_share: float, slots: IntArray | None = None) -> PixelCandles:
    """Spread (4, bars) prices over `area`. `slots` numbers their places where some stay empty."""
    slots = np.arange(ohlc.shape[1]) if slots is None else slots
    pitch = area.width / (float(slots[-1]) + 1)
    highest, lowest = float(ohlc.max()), float(ohlc.min())
    y = area.top + (highest - ohlc) * (area.height / ((highest - lowest) or 1.0))
    return PixelCandles(slots * pitch + (area.left + pitch / 2), np.full(len(slots), pitch * body_share / 2), y)


def xyxy_to_yolo(boxes: FloatArray, width: int, height: int) -> FloatArray:
    """From (n, 4) corners in pixels to centre and size, as fractions of the image."""
    top_left, bottom_right = boxes[:, :2].astype(float), boxes[:, 2:].astype(float)
    centre, size = (top_left + bottom_right) / 2, bottom_right - top_left
    return np.concatenate([centre, size], axis=1) / (width, height, width, height)


def yolo_lines(labels: IntArray, boxes: FloatArray, width: int, height: int) -> str:
    rows = zip(labels.tolist(), xyxy_to_yolo(boxes, width, height).tolist(), strict=True)
    return "".join(f"{label} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for label, (x, y, w, h) in rows)


def yolo_to_xyxy(boxes: FloatArray, width: int, height: int) -> FloatArray:
    centre, half_size = boxes[:, :2].astype(float), boxes[:, 2:].astype(float) / 2
    return np.concatenate([centre - half_size, centre + half_size], axis=1) * (width, height, width, height)


def _areas(xyxy: FloatArray) -> FloatArray:
    return (xyxy[:, 2:] - xyxy[:, :2]).prod(-1)


def box_iou(these: FloatArray, those: FloatArray) -> FloatArray:
    """Intersection over union of xyxy boxes, (these, those)."""
    top_left = np.maximum(these[:, None, :2], those[None, :, :2])  # (these, those, 2)
    bottom_right = np.minimum(these[:, None, 2:], those[None, :, 2:])
    intersection = (bottom_right - top_left).clip(0).prod(-1)
    union = _areas(these)[:, None] + _areas(those) - intersection
    return intersection / np.maximum(union, 1e-12)
