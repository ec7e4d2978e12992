"""Studies drawn from the prices: averages, bands, volume and oscillators."""

from __future__ import annotations

import numpy as np

from render.draw.rng import Colour, mix
from render.draw.stage import Stage
from render.geometry import Rect
from toolkit.core.arrays import BoolArray, FloatArray


def _average(values: FloatArray, bars: int) -> FloatArray:
    return np.convolve(np.r_[np.full(bars - 1, values[0]), values], np.full(bars, 1 / bars), "valid")


def stairs(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The points of a line that holds each `y` until the next `x`."""
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]


def averages(stage: Stage) -> None:
    rng, close = stage.rng, stage.candles.y[3]
    stroke, smooth = stage.stroke(), rng.chance(0.85)
    for _ in range(rng.choice([1, 1, 2, 2, 3, 4, 6])):
        x, y = stage.candles.x, _average(close, round(rng.log_uniform(3, 40)))
        y = y + rng.gauss(0, 5)
        if rng.chance(0.08):  # a trailing stop moves in steps
            x, y = stairs(x, np.repeat(y[::3], 3)[: len(x)])
        with stage.canvas.translucent(rng.uniform(0.3, 0.8) if rng.chance(0.15) else 1):
            stage.canvas.line(x, y, stage.colour(), stroke, smooth)


def bands(stage: Stage) -> None:
    rng, x, close = stage.rng, stage.candles.x, stage.candles.y[3]
    bars, colour, stroke = rng.randint(6, 20), stage.colour(), stage.stroke()
    middle = _average(close, bars)
    spread = rng.uniform(0.5, 2) * np.sqrt(_average((close - middle) ** 2, bars)) + rng.uniform(1, 15)
    if rng.chance(0.55):
        outline = np.r_[middle - spread, (middle + spread)[::-1]]
        stage.canvas.polygon(np.r_[x, x[::-1]], outline, colour, rng.uniform(0.05, 0.35))
    for side in rng.choice([(-1, 1), (-1, 0, 1)]):
        stage.canvas.line(x, middle + side * spread, colour, stroke)


def _bar_colours(stage: Stage, rising: BoolArray) -> list[Colour]:
    style, rng = stage.style, stage.rng
    own = (style.down.edge, style.up.edge)
    pair = rng.choices([own, (stage.colour(),) * 2, (rng.colour(0), rng.colour(140))], [7, 2, 1])[0]
    return [pair[up] for up in rising.tolist()]


def _bars(stage: Stage, base: float, ends: FloatArray, rising: BoolArray, half_width: float, opacity: float) -> None:
    hollow = stage.rng.chance(0.12)
    rim = mix(stage.style.background, stage.rng.choice([stage.style.ink, stage.colour()]), stage.rng.random())
    rimmed = stage.rng.chance(0.2)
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
    return stage.rng.choices([stage.candles.half_width[0], (stage.pitch - 1) / 2, 0.5], [5, 3, 1.5])[0]


def volume(stage: Stage, area: Rect, opacity: float = 1.0) -> None:
    candles, rng = stage.candles, stage.rng
    size = (candles.y[2] - candles.y[1] + 1) * rng.numpy.lognormal(0, rng.choice([0.3, 0.4, 0.5, 1.2]), len(candles))
    tops = area.bottom - size / size.max() * area.height * rng.choice([1, 0.9, 0.7, rng.uniform(0.1, 0.7)])
    _bars(stage, area.bottom, tops, candles.rising, _bar_width(stage), opacity)
    if rng.chance(0.25):
        stage.canvas.line(candles.x, _average(tops, 5), stage.colour(), stage.stroke())


def oscillator(stage: Stage, area: Rect) -> None:
    """MACD or a line study, filling `area`."""
    rng, close = stage.rng, stage.candles.y[3]
    middle = area.top + area.height * rng.uniform(0.4, 0.6)

    def fitted(values: FloatArray) -> FloatArray:
        return middle + values / (np.abs(values).max() + 1e-9) * area.height * 0.4

    fast = _average(close, rng.randint(1, 8)) - _average(close, rng.randint(9, 26))
    slow = _average(fast, rng.randint(3, 9))
    if rng.chance(0.7):
        _bars(stage, middle, fitted(fast - slow), fast < slow, _bar_width(stage), rng.choice([1, 1, 0.6]))
    else:
        stage.canvas.rect(*area, mix(stage.style.background, stage.colour(), 0.1))
    for values in (fast, slow)[: rng.randint(0, 2)]:
        stage.canvas.line(stage.candles.x, fitted(values), stage.colour(), stage.stroke())
