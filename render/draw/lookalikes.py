"""Plots of prices that are not candlesticks."""

from __future__ import annotations

import numpy as np

from render.draw import clutter, indicators
from render.draw.plain import paint_candles
from render.draw.stage import Stage
from render.geometry import PixelCandles


def line(stage: Stage) -> None:
    rng, canvas, candles = stage.rng, stage.canvas, stage.candles
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        x = np.linspace(candles.x[0], candles.x[-1], len(candles) * rng.choice([1, 1, 2, 4]))
        y = np.interp(x, candles.x, candles.y[3]) + rng.numpy.laplace(0, rng.log_uniform(0.3, 14), len(x))
        colour = stage.colour()
        if rng.chance(0.15):
            x, y = indicators.stairs(x, y)
        if rng.chance(0.35):
            floor = stage.pane.bottom
            canvas.polygon(np.r_[x[0], x, x[-1]], np.r_[floor, y, floor], colour, rng.uniform(0.1, 1))
        canvas.line(x, y, colour, stage.stroke(), rng.chance(0.8))
    if rng.chance(0.25):
        for point in zip(candles.x, candles.y[3], strict=True):
            canvas.disc(*point, rng.uniform(1.5, 5), stage.colour())


def ohlc_bars(stage: Stage) -> None:
    """A stem, with the open ticked on its left and the close on its right."""
    style, candles = stage.style, stage.candles
    half, one_colour = style.wick_width / 2, stage.rng.chance(0.25)
    tick, with_open = max(half + 1, candles.half_width[0]), stage.rng.chance(0.9)
    for x, (opened, high, low, closed) in zip(candles.x.tolist(), candles.y.T.tolist(), strict=True):
        colour = style.up.edge if one_colour or closed < opened else style.down.edge
        stage.canvas.rect(x - half, high - 0.5, x + half, low + 0.5, colour)
        stage.canvas.rect(x, closed - half, x + tick, closed + half, colour)
        if with_open:
            stage.canvas.rect(x - tick, opened - half, x, opened + half, colour)
    stage.add_decoys(candles.x, candles.y[1], candles.y[2])


def renko(stage: Stage) -> None:
    rng, candles = stage.rng, stage.candles
    brick = stage.pitch * rng.log_uniform(0.6, 3)
    turns = np.cumsum(rng.numpy.random(len(candles)) < 0.22)  # so far
    direction = np.where(turns % 2, 1, -1)  # in y
    middle = np.cumsum(direction) * brick
    middle += (stage.pane.top + stage.pane.bottom) / 2 - middle.mean()
    y = middle + brick / 2 * np.array([-direction, -np.abs(direction), np.abs(direction), direction])
    paint_candles(stage.canvas, PixelCandles(candles.x, candles.half_width, y), stage.style)
    stage.add_decoys(candles.x, y[1], y[2])


def columns(stage: Stage) -> None:
    stage.rng.choice([indicators.volume, indicators.oscillator])(stage, stage.pane)


def dashboard(stage: Stage) -> None:
    clutter.panel(stage, stage.pane)


LOOKALIKES = (line, line, ohlc_bars, ohlc_bars, ohlc_bars, renko, columns, dashboard)
