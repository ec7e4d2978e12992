"""Studies drawn from the prices: averages, bands, volume and oscillators."""

from __future__ import annotations

import numpy as np

from render.draw.dice import Colour, mix
from render.draw.stage import Stage
from render.geometry import Rect
from toolkit.candles import Array


def _average(values: Array, bars: int) -> Array:
    return np.convolve(np.r_[np.full(bars - 1, values[0]), values], np.full(bars, 1 / bars), "valid")


def averages(stage: Stage) -> None:
    dice, close = stage.dice, stage.candles.y[3]
    stroke, smooth = stage.stroke(), dice.chance(0.85)
    for _ in range(dice.choice([1, 1, 2, 2, 3, 4, 6])):
        x, y = stage.candles.x, _average(close, round(dice.log_uniform(3, 40)))
        y = y + dice.gauss(0, 5)
        if dice.chance(0.08):  # a trailing stop moves in steps
            x, y = np.repeat(x, 2)[1:], np.repeat(np.repeat(y[::3], 3)[: len(x)], 2)[:-1]
        with stage.canvas.translucent(dice.uniform(0.3, 0.8) if dice.chance(0.15) else 1):
            stage.canvas.line(x, y, stage.colour(), stroke, smooth)


def bands(stage: Stage) -> None:
    dice, x, close = stage.dice, stage.candles.x, stage.candles.y[3]
    bars, colour, stroke = dice.randint(6, 20), stage.colour(), stage.stroke()
    middle = _average(close, bars)
    spread = dice.uniform(0.5, 2) * np.sqrt(_average((close - middle) ** 2, bars)) + dice.uniform(1, 15)
    if dice.chance(0.55):
        outline = np.r_[middle - spread, (middle + spread)[::-1]]
        stage.canvas.polygon(np.r_[x, x[::-1]], outline, colour, dice.uniform(0.05, 0.35))
    for side in dice.choice([(-1, 1), (-1, 0, 1)]):
        stage.canvas.line(x, middle + side * spread, colour, stroke)


def _bar_colours(stage: Stage, rising: Array) -> list[Colour]:
    style, dice = stage.style, stage.dice
    own = (style.down.edge, style.up.edge)
    pair = dice.choices([own, (stage.colour(),) * 2, (dice.colour(0), dice.colour(140))], [7, 2, 1])[0]
    return [pair[up] for up in rising.tolist()]


def _bars(stage: Stage, base: float, ends: Array, rising: Array, half_width: float, opacity: float) -> None:
    hollow = stage.dice.chance(0.12)
    rim = mix(stage.style.background, stage.dice.choice([stage.style.ink, stage.colour()]), stage.dice.random())
    rimmed = stage.dice.chance(0.2)
    colours = _bar_colours(stage, rising)
    with stage.canvas.translucent(opacity):
        for x, end, colour, up in zip(stage.candles.x.tolist(), ends.tolist(), colours, rising, strict=True):
            bar = Rect(x - half_width, min(base, end), x + half_width, max(base, end))
            if hollow and up:
                stage.canvas.frame(bar, 1, colour)
            else:
                stage.canvas.rect(*bar, colour)
            if rimmed:
                stage.canvas.frame(bar, 0.5, rim)
    stage.add_decoys(stage.candles.x, np.full(len(ends), base), ends)


def _bar_width(stage: Stage) -> float:
    return stage.dice.choices([stage.candles.half_width[0], (stage.pitch - 1) / 2, 0.5], [5, 3, 1.5])[0]


def volume(stage: Stage, area: Rect, opacity: float = 1.0) -> None:
    candles, dice = stage.candles, stage.dice
    size = (candles.y[2] - candles.y[1] + 1) * dice.numpy.lognormal(0, dice.choice([0.3, 0.4, 0.5, 1.2]), len(candles))
    tops = area.bottom - size / size.max() * area.height * dice.choice([1, 0.9, 0.7, dice.uniform(0.1, 0.7)])
    _bars(stage, area.bottom, tops, candles.rising, _bar_width(stage), opacity)
    if dice.chance(0.25):
        stage.canvas.line(candles.x, _average(tops, 5), stage.colour(), stage.stroke())


def oscillator(stage: Stage, area: Rect) -> None:
    """MACD or a line study, filling `area`."""
    dice, close = stage.dice, stage.candles.y[3]
    middle = area.top + area.height * dice.uniform(0.4, 0.6)

    def fitted(values: Array) -> Array:
        return middle + values / (np.abs(values).max() + 1e-9) * area.height * 0.4

    fast = _average(close, dice.randint(1, 8)) - _average(close, dice.randint(9, 26))
    slow = _average(fast, dice.randint(3, 9))
    if dice.chance(0.7):
        _bars(stage, middle, fitted(fast - slow), fast < slow, _bar_width(stage), dice.choice([1, 1, 0.6]))
    else:
        stage.canvas.rect(*area, mix(stage.style.background, stage.colour(), 0.1))
    for values in (fast, slow)[: dice.randint(0, 2)]:
        stage.canvas.line(stage.candles.x, fitted(values), stage.colour(), stage.stroke())
