"""Candles on a grid, and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from render.draw.canvas import Canvas
from render.draw.dice import Dice
from render.draw.styles import Paint, Style
from render.geometry import PixelCandles, Rect, lay_out
from toolkit.candles import Array


@dataclass(frozen=True, eq=False)
class Chart:
    """A picture, and the truth about it."""

    image: Array  # (height, width, 3), RGB
    candles: PixelCandles
    covers: list[Rect] = field(default_factory=list)  # dialogs that hide what lies under them
    decoys: Array = field(default_factory=lambda: np.zeros((0, 3)))  # x, top, bottom of look-alikes

    def scaled(self, image: Array) -> Chart:
        """The truth for a resized copy of the picture."""
        down, across = np.divide(image.shape[:2], self.image.shape[:2])
        covers = [Rect(*np.multiply(cover, (across, down, across, down))) for cover in self.covers]
        return Chart(image, self.candles.scaled(across, down), covers, self.decoys * (across, down, down))


def snapped(candles: PixelCandles, style: Style) -> PixelCandles:
    """Where the style really puts the candles: bitmap engines keep bodies symmetric about the wick."""
    if not style.snap_x:
        return candles
    centre = round(style.wick_width) % 2 / 2
    half_width = np.maximum(np.floor(candles.half_width - centre + 0.3), 1) + centre
    return PixelCandles(np.round(candles.x - centre) + centre, half_width, candles.y)


def paint_candles(
    canvas: Canvas, candles: PixelCandles, style: Style, paints: Sequence[Paint] | None = None
) -> None:
    paints = paints or [style.up if rising else style.down for rising in candles.rising.tolist()]
    rows = np.vstack([candles.x, candles.half_width, candles.edges()]).T.tolist()
    half_wick = style.wick_width / 2
    for (x, half, high, top, bottom, low), paint in zip(rows, paints, strict=True):
        reach = max(style.body_reach, (1 - bottom + top) / 2)  # a doji is still a pixel tall
        body = Rect(x - half, top - reach, x + half, bottom + reach)
        high, low = high - style.wick_reach, low + style.wick_reach
        if paint.opacity == 1 or style.wick_through_body:
            wicks = [(high, low)]
        else:
            wicks = [(high, body.top), (body.bottom, low)]
        for start, end in wicks:
            if end > start:
                canvas.rect(x - half_wick, start, x + half_wick, end, paint.wick)
        for y in (high, low) if style.whisker else ():
            canvas.rect(x - half * style.whisker, y - 0.5, x + half * style.whisker, y + 0.5, paint.wick)
        stroke = style.stroke
        if paint.opacity < 1:
            canvas.rect(*body, paint.body, paint.opacity)
            canvas.frame(body, stroke, paint.edge)
            continue
        canvas.rect(*body, paint.edge)
        if paint.body != paint.edge and half > stroke and body.height > 2 * stroke:
            canvas.rect(x - half + stroke, body.top + stroke, x + half - stroke, body.bottom - stroke, paint.body)


def draw_plain(ohlc: Array, size: tuple[int, int], style: Style, dice: Dice | None = None) -> Chart:
    """Draw (4, bars) prices. With `dice`, margins and grid vary from chart to chart."""
    width, height = size
    top, bottom, left, right, step, offset = (
        (0.04, 0.04, 0.0, 0.0, 0.25, 0.5)
        if dice is None
        else (*(dice.uniform(0.02, 0.08) for _ in "tb"), *(max(0, dice.uniform(-0.04, 0.04)) for _ in "lr"),
              dice.uniform(0.17, 0.35), dice.random())
    )  # fmt: skip
    area = Rect(width * left, height * top, width * (1 - right), height * (1 - bottom))
    if area.width / ohlc.shape[1] < 8:
        style = replace(style, zoom=4, snap_x=False)  # whole pixels are too coarse for such candles
    elif min(size) >= 256:
        style = replace(style, zoom=1, snap_x=True)
    canvas = Canvas(width, height, style.background, style.zoom)
    half_line = 0.25 if style.zoom > 1 else 0.5
    for line in range(int(1 / step) + 1):
        x, y = width * step * (line + offset), height * step * (line + offset)
        canvas.rule(Rect(0, y - half_line, width, y + half_line), style.grid, style.grid_dash)
        if style.vertical_grid:
            canvas.rule(Rect(x - half_line, 0, x + half_line, height), style.grid, style.grid_dash)
    candles = snapped(lay_out(ohlc, area, style.body_share), style)
    paint_candles(canvas, candles, style)
    return Chart(canvas.finish(), candles)
