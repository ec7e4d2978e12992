"""Reads a chart's price axis, which turns its candles back into prices. Needs the ocr extra."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from detect.text.scale import Label, Scale, scales
from render.geometry import PixelCandles
from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.errors import require_extra

_OCR = {
    "Global.log_level": "critical", "Global.use_cls": False, "Global.max_side_len": 4000, "Det.limit_type": "max",
    "Det.limit_side_len": 4000, "Det.unclip_ratio": 1.8, "Rec.rec_img_shape": [3, 48, 96],
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
}  # fmt: skip
_INSIDE = 70  # pixels; some apps write the labels over the candles


def _ink(grey: ImageArray, box: FloatArray) -> tuple[float, float] | None:
    """The middle and height of the digits in a box. Commas and tick marks hold too little ink to count."""
    (left, top), (right, bottom) = box.min(0).astype(int).clip(0), np.ceil(box.max(0)).astype(int)
    patch = grey[top:bottom, left:right].astype(float)
    if min(patch.shape) < 4:
        return None
    strokes = np.abs(np.diff(patch, axis=1)).sum(1)
    share = ((strokes - strokes.min()) / (0.6 * np.quantile(strokes - strokes.min(), 0.75) + 1e-9)).clip(0, 1)
    share[share < 0.3] = 0
    return (
        (top + float(np.average(np.arange(len(share)) + 0.5, weights=share)), float(share.sum()))
        if share.any()
        else None
    )


def _grid_shift(grey: ImageArray, candles: PixelCandles, scale: Scale) -> float:
    """How far the grid lines lie from the labels' middles: some apps write each label above its line."""
    rows = grey[:, int(candles.x[0]) : int(candles.x[-1]) + 1][:, :: max(1, len(candles) // 40) * 3].astype(np.int16)
    reach = round(1.4 * np.median([label.height for label in scale.labels]))
    around = (np.array([label.y for label in scale.labels]).astype(int)[:, None] + np.arange(-reach, reach + 1)).clip(
        0, len(rows) - 1
    )
    # A line stands out from the rows on both sides of it; a shaded band does not. (labels, rows, columns)
    above, below = (rows[around] - rows[(around + step).clip(0, len(rows) - 1)] for step in (-3, 3))
    strength = np.quantile(np.minimum(np.abs(above), np.abs(below)) * (np.sign(above) == np.sign(below)), 0.7, axis=2)
    common = np.median(strength, axis=0) + 0.1 * np.minimum(strength, 10).mean(0)
    if common.max() < 3:
        return 0.0
    weight = strength * (np.abs(np.arange(2 * reach + 1) - common.argmax()) <= 2)
    seen = weight.sum(1) > 2
    lines = (weight * (around + 0.5)).sum(1)[seen] / weight.sum(1)[seen]
    return float(np.median(lines - np.array([label.y for label in scale.labels])[seen]))


class AxisReader:
    def __init__(self) -> None:
        require_extra("ocr")
        self._own = threading.local()  # the engine keeps state between its steps

    def _engine(self) -> Any:
        if not hasattr(self._own, "engine"):
            from rapidocr import RapidOCR

            self._own.engine = RapidOCR(params=_OCR)
        return self._own.engine

    def _labels(self, image: ImageArray, grey: ImageArray, left: int, top: int, right: int, bottom: int) -> list[Label]:
        zoom, pad = 1.6 if bottom - top < 700 else 1.0, 16
        strip = cv2.resize(image[top:bottom, left:right, ::-1], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        found = self._engine()(cv2.copyMakeBorder(strip, pad, pad, pad, pad, cv2.BORDER_REPLICATE))
        labels = []
        for corners, text in zip(found.boxes, found.txts, strict=True) if getattr(found, "txts", None) else ():
            box = (corners - pad) / zoom + (left, top)
            ink = _ink(grey, box)
            # A label that the strip or the image cuts may have lost digits.
            rows = slice(max(0, int(box[:, 1].min())), int(box[:, 1].max()))
            cut = any(
                np.ptp(grey[rows, x]) > 60
                for x in (left, right - 1)
                if box[:, 0].min() <= x + 1 and x <= box[:, 0].max() and ink
            )
            if ink and not cut:
                labels.append(Label(text, float(box[:, 0].min()), float(box[:, 0].max()), *ink))
        return labels

    def prices(
        self, image: ImageArray, candles: PixelCandles, others: Sequence[PixelCandles] = ()
    ) -> tuple[FloatArray, str | None]:
        """(4, candles) prices; or NaN, and the reason. `others` are the image's other charts."""
        height, width = image.shape[:2]
        grey, high, low = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), float(candles.y.min()), float(candles.y.max())
        margin = max(0.35 * (low - high), 0.15 * height, 60)
        top, bottom = max(0, int(high - margin)), min(height, int(low + margin))
        beside = [other for other in others if other.y.min() < low and other.y.max() > high]
        start = int(max([0, *(other.x[-1] for other in beside if other.x[-1] < candles.x[0])]))
        stop = int(min([width, *(other.x[0] for other in beside if other.x[0] > candles.x[-1])]))

        def sides(inside: int) -> list[list[Scale]]:
            strips = ((max(start, int(candles.x[-1]) - inside), stop), (start, min(stop, int(candles.x[0]) + inside)))
            return [
                scales(self._labels(image, grey, a, top, z, bottom), high, low) if z - a > 20 else [] for a, z in strips
            ]

        right, left = sides(0)
        if not right and not left:
            right, left = sides(round(_INSIDE * max(1, width / 1200)))
        nearest = [
            min(side, key=lambda s: min(abs(s.labels[0].left - x) for x in candles.x[[0, -1]]))
            for side in (right, left)
            if side
        ]
        readings = [scale.prices(candles.y - _grid_shift(grey, candles, scale)) for scale in nearest]
        # An axis between two charts could belong to either.
        own = (right and stop == width) or (left and start == 0)
        if own and np.abs(readings[0] - readings[-1]).max() < 0.02 * np.ptp(readings[0]):
            return readings[0], None
        reason = (
            "more than one axis could be this chart's" if readings else "no price axis could be read beside the candles"
        )
        return np.full(candles.y.shape, np.nan), reason
