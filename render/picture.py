"""One drawn chart with its boxes, and pictures as files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from render.annotation import annotate, annotations_of
from render.draw.plain import draw_plain
from render.draw.rng import Rng
from render.draw.scene import Scene, draw_scene
from render.draw.styles import Style
from render.geometry import PixelCandles
from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.spans import Spans

# Charts are flat colour, which packs smaller and sooner unfiltered. OpenCV 4.10 has no such option, and there
# its defaults are the quickest. The pixels are the same either way.
_QUICK_PNG = (
    (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)
    if hasattr(cv2, "IMWRITE_PNG_FILTER")
    else ()
)


@dataclass(frozen=True, eq=False)
class Picture:
    image: ImageArray  # (height, width, 3), RGB
    candles: PixelCandles
    spans: Spans
    boxes: FloatArray  # xyxy, one for each span
    ohlc: FloatArray  # (4, candles): the prices that were drawn

    @property
    def names(self) -> list[str]:
        return [self.spans.names[label] for label in self.spans.label]

    def annotated(self, least_side: int = 480) -> ImageArray:
        """A copy with its patterns painted on, enlarged to at least so many pixels."""
        height, width = self.image.shape[:2]
        annotations = annotations_of(self.spans, self.candles, self.ohlc, (width, height))
        return annotate(self.image, annotations, self.candles, least_side)


def draw_picture(
    ohlc: FloatArray, spans: Spans, size: tuple[int, int], style: Style | None, clutter: bool, rng: Rng
) -> Picture:
    """`style` None draws a random, cluttered one."""
    plain = style and not clutter
    chart = draw_plain(ohlc, size, style, rng) if style and plain else draw_scene(ohlc, Scene(size, style), rng)
    return Picture(chart.image, chart.candles, spans, chart.candles.boxes(spans.first, spans.last, *size), ohlc)


def contact_sheet(pictures: Sequence[ImageArray], cell: int = 256, columns: int = 6) -> ImageArray:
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


def encoded(image: ImageArray, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), _QUICK_PNG if suffix == ".png" else ())[
        1
    ].tobytes()


def save_image(path: Path, image: ImageArray) -> None:
    path.write_bytes(encoded(image, path.suffix))  # cv2.imwrite fails on non-ASCII Windows paths
