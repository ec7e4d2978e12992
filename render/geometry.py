"""From bars to pixels and boxes. Pixel (0, 0) covers 0..1, and y grows downwards."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toolkit.core.arrays import Array
from toolkit.core.candles import Candles

_CORNERS_TO_CENTRE = np.array([[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]])
_CENTRE_TO_CORNERS = np.linalg.inv(_CORNERS_TO_CENTRE)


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

    x: Array  # centre lines
    half_width: Array  # of the bodies
    y: Array  # (4, candles): open, high, low, close

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | Array) -> PixelCandles:
        return PixelCandles(self.x[rows], self.half_width[rows], self.y[:, rows])

    @property
    def pitch(self) -> float:
        """The median distance between neighbours."""
        steps = (self.x[1:] - self.x[:-1]).tolist()
        return float(statistics.median(steps) if steps else 3 * self.half_width.sum())

    @property
    def rising(self) -> Array:
        return self.y[3] <= self.y[0]

    def edges(self) -> Array:
        """High, body top, body bottom and low, (4, candles)."""
        return np.sort(self.y, axis=0)

    def scaled(self, across: float, down: float) -> PixelCandles:
        return PixelCandles(self.x * across, self.half_width * across, self.y * down)

    def as_prices(self, breaks: Array) -> Candles:
        """Pixel heights serve as prices: patterns do not change with shift or scale."""
        return Candles(-self.y, breaks)

    def boxes(self, first: Array, last: Array, width: int, height: int) -> Array:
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


def lay_out(ohlc: Array, area: Rect, body_share: float, slots: Array | None = None) -> PixelCandles:
    """Spread (4, bars) prices over `area`. `slots` numbers their places where some stay empty."""
    slots = np.arange(float(ohlc.shape[1])) if slots is None else slots
    pitch, prices = area.width / (float(slots[-1]) + 1), ohlc.ravel().tolist()
    highest, lowest = max(prices), min(prices)
    y = area.top + (highest - ohlc) * (area.height / ((highest - lowest) or 1.0))
    return PixelCandles(slots * pitch + (area.left + pitch / 2), np.array([pitch * body_share / 2] * len(slots)), y)


def xyxy_to_yolo(boxes: Array, width: int, height: int) -> Array:
    """Centre and size, as fractions of the image."""
    return boxes @ _CORNERS_TO_CENTRE / (width, height, width, height)


def yolo_lines(labels: Array, boxes: Array, width: int, height: int) -> str:
    rows = zip(labels.tolist(), xyxy_to_yolo(boxes, width, height).tolist(), strict=True)
    return "".join(f"{label} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for label, (x, y, w, h) in rows)


def yolo_to_xyxy(boxes: Array, width: int, height: int) -> Array:
    return boxes @ _CENTRE_TO_CORNERS * (width, height, width, height)


def box_iou(these: Array, those: Array) -> Array:
    """Intersection over union of xyxy boxes, (these, those)."""
    a, b = these[:, None], those[None]
    common = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return common / np.maximum(areas - common, 1e-12)
