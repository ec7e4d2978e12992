"""Candles on a grid, and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from render.draw.canvas import Canvas
from render.draw.rng import Rng
from render.draw.styles import Paint, Style
from render.geometry import PixelCandles, Rect, lay_out
from toolkit.core.arrays import FloatArray, ImageArray

_FINE_PITCH = 8  # pixels; whole pixels are too coarse for candles closer than this, so they are anti-aliased
_LARGE_PICTURE = 256  # pixels a side, from which wider candles are drawn on whole pixels
_VISIBLE_FILL = 10  # a fill's half width in pixels, times its contrast with the outline; any less would not show


@dataclass(frozen=True, eq=False)
class Drawing:
    """A picture, and the truth about it."""

    image: ImageArray
    candles: PixelCandles
    covers: list[Rect] = field(default_factory=list)  # dialogs that hide what lies under them
    decoys: FloatArray = field(default_factory=lambda: np.zeros((0, 4)))  # (n, 4): see Stage.add_decoys

    def scaled(self, image: ImageArray) -> Drawing:
        """The truth for a resized copy of the picture."""
        down, across = np.divide(image.shape[:2], self.image.shape[:2])
        covers = [Rect(*np.multiply(cover, (across, down, across, down))) for cover in self.covers]
        return Drawing(image, self.candles.scaled(across, down), covers, self.decoys * (across, down, down, 1))


def snapped(candles: PixelCandles, style: Style) -> PixelCandles:
    """Where the style really puts the candles: bitmap engines keep bodies symmetric about the wick."""
    if not style.snap_x:
        return candles
    centre = 0.5 if round(style.wick_width) % 2 else 0.0  # an odd wick is centred in a pixel, an even one between two
    half_width = np.maximum(np.floor(candles.half_width - centre + 0.3), 1) + centre
    return PixelCandles(np.round(candles.x - centre) + centre, half_width, candles.y)


def paint_candles(canvas: Canvas, candles: PixelCandles, style: Style, paints: Sequence[Paint] | None = None) -> None:
    paints = paints or [style.up if rising else style.down for rising in candles.rising.tolist()]
    rect, stroke, half_wick, whisker = canvas.rect, style.stroke, style.wick_width / 2, style.whisker
    body_reach, wick_reach = style.body_reach, style.wick_reach
    for x, half, opened, high, low, closed, paint in zip(
        candles.x.tolist(), candles.half_width.tolist(), *candles.y.tolist(), paints, strict=True
    ):
        top, bottom = (opened, closed) if opened < closed else (closed, opened)
        reach = body_reach if bottom - top + 2 * body_reach >= 1 else (1 - bottom + top) / 2  # a doji is a pixel tall
        top, bottom, high, low = top - reach, bottom + reach, high - wick_reach, low + wick_reach
        see_through = paint.opacity < 1
        if see_through and not style.wick_through_body:
            for start, end in (high, top), (bottom, low):
                if end > start:
                    rect(x - half_wick, start, x + half_wick, end, paint.wick)
        elif low > high:
            rect(x - half_wick, high, x + half_wick, low, paint.wick)
        if whisker:
            for y in high, low:
                rect(x - half * whisker, y - 0.5, x + half * whisker, y + 0.5, paint.wick)
        if see_through:
            rect(x - half, top, x + half, bottom, paint.body, paint.opacity)
            canvas.frame(Rect(x - half, top, x + half, bottom), stroke, paint.edge)
            continue
        rect(x - half, top, x + half, bottom, paint.edge)
        if (half - stroke) * paint.contrast > _VISIBLE_FILL and bottom - top > 2 * stroke:
            rect(x - half + stroke, top + stroke, x + half - stroke, bottom - stroke, paint.body)


@lru_cache(64)
def _rasterised(style: Style, zoom: int) -> Style:
    return replace(style, zoom=zoom, snap_x=zoom == 1)


def draw_plain(ohlc: FloatArray, size: tuple[int, int], style: Style, rng: Rng | None = None) -> Drawing:
    """Draw (4, bars) prices. With `rng`, margins and grid vary from chart to chart."""
    width, height = size
    if rng is None:
        top, bottom, left, right = 0.04, 0.04, 0.0, 0.0  # margins, as shares of the picture
        step, offset = 0.25, 0.5  # of the grid: as a share of the picture, and of a step
    else:
        top, bottom = rng.uniform(0.02, 0.08), rng.uniform(0.02, 0.08)
        left, right = max(0, rng.uniform(-0.04, 0.04)), max(0, rng.uniform(-0.04, 0.04))
        step, offset = rng.uniform(0.17, 0.35), rng.random()
    area = Rect(width * left, height * top, width * (1 - right), height * (1 - bottom))
    if area.width / ohlc.shape[1] < _FINE_PITCH:
        style = _rasterised(style, 4)
    elif min(size) >= _LARGE_PICTURE:
        style = _rasterised(style, 1)
    canvas = Canvas(width, height, style.background, style.zoom)
    half_line = 0.25 if style.zoom > 1 else 0.5
    for line in range(int(1 / step) + 1):
        x, y = width * step * (line + offset), height * step * (line + offset)
        canvas.rule(Rect(0, y - half_line, width, y + half_line), style.grid, style.grid_dash)
        if style.vertical_grid:
            canvas.rule(Rect(x - half_line, 0, x + half_line, height), style.grid, style.grid_dash)
    candles = snapped(lay_out(ohlc, area, style.body_share), style)
    paint_candles(canvas, candles, style)
    return Drawing(canvas.finish(), candles)
