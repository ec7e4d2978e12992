"""One chart with its boxes, and painting boxes on pictures."""

from __future__ import annotations

import colorsys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from render.draw.plain import draw_plain
from render.draw.rng import Colour, Rng
from render.draw.scene import Scene, draw_scene
from render.draw.styles import Style
from render.geometry import PixelCandles, box_iou
from toolkit.core.arrays import Array
from toolkit.core.spans import Spans
from toolkit.patterns.classic import NAMES

_FONT = cv2.FONT_HERSHEY_SIMPLEX
# Charts are flat colour, which packs smaller and sooner unfiltered. OpenCV 4.10 has no such option, and there
# its defaults are the quickest. The pixels are the same either way.
_QUICK_PNG = (
    (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)
    if hasattr(cv2, "IMWRITE_PNG_FILTER")
    else ()
)


@dataclass(frozen=True, eq=False)
class Picture:
    image: Array  # (height, width, 3), RGB
    candles: PixelCandles
    spans: Spans
    boxes: Array  # xyxy, one for each span

    @property
    def names(self) -> list[str]:
        return [self.spans.names[label] for label in self.spans.label]

    def annotated(self) -> Array:
        return annotate(self.image, self.boxes, self.names)


def draw_picture(
    ohlc: Array, spans: Spans, size: tuple[int, int], style: Style | None, clutter: bool, rng: Rng
) -> Picture:
    """`style` None draws a random, cluttered one."""
    plain = style and not clutter
    chart = draw_plain(ohlc, size, style, rng) if style and plain else draw_scene(ohlc, Scene(size, style), rng)
    return Picture(chart.image, chart.candles, spans, chart.candles.boxes(spans.first, spans.last, *size))


def colour_of(name: str) -> Colour:
    """Blues for bullish patterns and purples for bearish ones, which few candles wear."""
    if name in NAMES:
        hue = (0.58, 0.8)[NAMES.index(name) % 2] + NAMES.index(name) // 2 * 0.012
    else:
        hue = 0.55 + zlib.crc32(name.encode()) % 100 / 280
    r, g, b = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.8, 0.88))
    return r, g, b


def annotate(
    image: Array, boxes: Array, names: Sequence[str], captions: Sequence[str] | None = None, least_side: int = 480
) -> Array:
    """A copy with labelled boxes, enlarged until it can be read. Labels step aside for each other."""
    zoom = max(1, -(-least_side // max(image.shape[:2])))
    canvas = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    height, width = canvas.shape[:2]
    scale = float(np.clip(max(width, height) / 2100, 0.42, 1.6))
    stroke = max(1, round(scale * 2.5))
    boxes = (boxes * zoom).round().astype(int) + np.array([0, -2, 0, 2])
    taken, labels = boxes.astype(float), []
    for (left, top, right, bottom), name, caption in zip(boxes.tolist(), names, captions or names, strict=True):
        (across, down), _ = cv2.getTextSize(caption, _FONT, scale, 1)
        across, down = across + 6, down + 7
        x = int(np.clip((left + right - across) // 2, 0, max(0, width - across)))
        rows = np.array([y for n in range(8) for y in (top - 2 - down * (n + 1), bottom + 2 + down * n)]).clip(
            0, max(0, height - down)
        )
        plates = np.c_[np.full(16, x), rows, np.full(16, x + across), rows + down]
        plate = plates[box_iou(plates, taken).sum(1).argmin()]
        taken = np.vstack([taken, plate])
        colour, middle = colour_of(name), (left + right) // 2
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, stroke)
        cv2.line(canvas, (middle, int(np.clip(plate[1], top, bottom))), (middle, int(plate[1])), colour, 1)
        labels.append((caption, plate.tolist(), colour))
    for caption, (left, top, right, bottom), colour in labels:
        cv2.rectangle(canvas, (left, top), (right, bottom - 1), colour, -1)
        cv2.putText(canvas, caption, (left + 3, bottom - 5), _FONT, scale, (255, 255, 255), 1, cv2.LINE_AA)
    return canvas


def contact_sheet(pictures: Sequence[Array], cell: int = 256, columns: int = 6) -> Array:
    """Pictures side by side, each shrunk to `cell` pixels across."""
    height = max(1, round(cell * pictures[0].shape[0] / pictures[0].shape[1]))
    sheet = np.full(
        (-(-len(pictures) // columns) * (height + 4), min(columns, len(pictures)) * (cell + 4), 3), 96, np.uint8
    )
    for n, picture in enumerate(pictures):
        top, left = n // columns * (height + 4) + 2, n % columns * (cell + 4) + 2
        sheet[top : top + height, left : left + cell] = cv2.resize(
            picture, (cell, height), interpolation=cv2.INTER_AREA
        )
    return sheet


def encoded(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), _QUICK_PNG if suffix == ".png" else ())[
        1
    ].tobytes()


def save_image(path: Path, image: Array) -> None:
    path.write_bytes(encoded(image, path.suffix))  # cv2.imwrite fails on non-ASCII Windows paths
