"""Random screenshots of real prices, and what each network should answer for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detect.finder.sampling import CANDLE, EMPTY, OTHER, SPOTTER_ROW, Strips, shrunk
from render.draw.lookalikes import LOOKALIKES, renko
from render.draw.plain import Drawing
from render.draw.rng import Rng
from render.draw.scene import Scene, draw_scene
from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.candles import Candles, heikin_ashi, mirrored

SPOTTER_SIZE = (224, 48)  # width and height of its training input
UNSURE = -1  # a kind that the loss passes over
_SQUEEZES = {(1, 2): 17, (1, 4): 36, (2, 4): 20, (2, 8): 23, (4, 8): 4}  # (across, down): its share in percent
_STRIP_ROWS = (40, 72, 128, 224, 400)  # a few heights, so that strips can be batched


def _prices(series: Sequence[Candles], bars: int, rng: Rng) -> FloatArray:
    """(4, bars) real prices, few of whose bars are flat; now and then mirrored, rounded to ticks or Heikin-Ashi."""
    while True:
        source = rng.choices(series, [len(s) ** 0.3 for s in series])[0]
        start = rng.randrange(max(1, len(source) - bars))
        ohlc = source.ohlc[:, start : start + bars]
        if (ohlc[1] > ohlc[2]).mean() > 0.85:
            ohlc = mirrored(ohlc) if rng.chance(0.5) else ohlc
            if rng.chance(0.06):  # a market whose bars are a tick or two tall
                tick = (ohlc[1] - ohlc[2]).mean() / rng.uniform(1.3, 4)
                return (ohlc / tick).round() * tick
            return heikin_ashi(ohlc) if rng.chance(0.03) else ohlc


def _hidden_share(chart: Drawing) -> FloatArray:
    """How much of each candle's centre line something covers."""
    x, high, low = chart.candles.x, chart.candles.y[1] - 0.5, chart.candles.y[2] + 0.5
    share = np.zeros(len(x))
    for cover in chart.covers:
        overlap = (np.minimum(low, cover.bottom) - np.maximum(high, cover.top)).clip(0)
        share += overlap / (low - high) * ((x > cover.left - 1) & (x < cover.right + 1))
    return share


def spotter_example(series: Sequence[Candles], rng: Rng) -> tuple[ImageArray, FloatArray]:
    """An input, and (3, rows, columns) targets: centre lines, "among candles", and the log pitch."""
    across, down = rng.choices(list(_SQUEEZES), list(_SQUEEZES.values()))[0]
    width, height = SPOTTER_SIZE
    # Squeezed, Renko bricks look like a trend of candles; the reader tells them apart.
    lookalike = rng.choice([other for other in LOOKALIKES if other is not renko]) if rng.chance(0.17) else None
    pitch = rng.log_uniform(2.8, 15) if rng.chance(0.75) else rng.log_uniform(14, 48)
    if lookalike is None and rng.chance(0.08):
        pitch = rng.uniform(1.1, 2.8)
    bar_height = min(down * 22, rng.log_uniform(1.0, 9) * (pitch * across) ** 0.8 * 1.5)
    scene = Scene((width * across, height * down), bar_height=bar_height, dialogs=True, lookalike=lookalike)
    chart = draw_scene(_prices(series, max(5, round(0.9 * width / pitch)), rng), scene, rng)

    rows = height // SPOTTER_ROW
    target = np.zeros((3, rows, width), np.float32)
    if len(chart.candles):
        candles = chart.candles.scaled(1 / across, 1 / down / SPOTTER_ROW)
        pitch = float(np.mean(np.sort(np.diff(candles.x))[: len(candles) * 3 // 4]))
        row = np.arange(rows)[:, None]
        upright = ((row + 1 > candles.y[1]) & (row < candles.y[2])).astype(np.float32)  # (rows, n)
        away = np.abs(np.arange(width) + 0.5 - candles.x[:, None])  # (n, columns)
        bell = np.exp(-0.5 * (away / max(0.6, 0.11 * pitch)) ** 2) * (pitch > 2.3)
        target[0] = np.minimum(1, upright @ bell)
        target[1] = upright @ (away < max(1, 0.6 * pitch)) > 0
        target[2] = np.log(pitch)
        for cover in chart.covers:
            left, top, right, bottom = np.divide(cover, (across, down * SPOTTER_ROW) * 2).round().clip(0).astype(int)
            target[:2, top:bottom, left:right] = 0
    return shrunk(chart.image, across, down), target


@dataclass(frozen=True, eq=False)
class StripExample:
    pixels: ImageArray  # (rows, columns, 3)
    kind: int
    edges: FloatArray  # in rows; NaN where there is nothing to learn
    offset: float  # of the centre line, in pitches
    half_width: float  # in pitches
    direction: int  # 1 up, -1 down, 0 too small to tell


def _reader_chart(series: Sequence[Candles], rng: Rng) -> tuple[Drawing, float]:
    lookalike = rng.choice(LOOKALIKES) if rng.chance(0.13) else None
    if rng.chance(0.2):
        bars, side = rng.randint(11, 19), rng.choice([64, 64, 64, 80, 96])
        scene = Scene((side, side), lookalike=lookalike)
    else:
        thin, usual, wide = rng.log_uniform(3, 6), rng.log_uniform(5.5, 20), rng.log_uniform(20, 150)
        (pitch,) = rng.choices([thin, usual, wide], [22, 68, 10])
        bars = max(7, min(30, round(420 / pitch)))
        bar_height = min(170, rng.log_uniform(1.5, 13) * pitch**0.7)
        size = (max(130, round(bars * pitch * 1.08)), round(np.clip(bar_height * 5.5, 70, 440)))
        scene = Scene(size, None, rng.chance(0.3), bar_height, dialogs=True, lookalike=lookalike)
    chart = draw_scene(_prices(series, bars, rng), scene, rng)
    return chart, chart.candles.pitch if len(chart.candles) else 0.95 * scene.size[0] / bars


class _Aim(NamedTuple):
    """Where to cut a strip, in pixels, and what is there."""

    x: float
    top: float
    bottom: float
    kind: int
    candle: int = -1


def _aims(chart: Drawing, pitch: float, rng: Rng) -> list[_Aim]:
    height, width = chart.image.shape[:2]
    candles, edges, hidden = chart.candles, chart.candles.edges(), _hidden_share(chart)
    aims: list[_Aim] = []
    for bar, (x, (high, _, _, low)) in enumerate(zip(candles.x.tolist(), edges.T.tolist(), strict=True)):
        if low > 2 and high < height - 2 and 0 < x < width:
            kind = CANDLE if hidden[bar] == 0 else OTHER if hidden[bar] > 0.3 else UNSURE
            aims.append(_Aim(x, max(high, 0), min(low, height), kind, bar))
        for slot in (x - pitch, x + pitch):
            if 0 < slot < width and np.abs(candles.x - slot).min() > 0.7 * pitch and rng.chance(0.6):
                covered = any(
                    c.left - pitch < slot < c.right + pitch and c.top < low + 50 and c.bottom > high - 50
                    for c in chart.covers
                )
                if not covered:
                    top, bottom = max(0, high - rng.uniform(5, 45)), min(height, low + rng.uniform(5, 45))
                    aims.append(_Aim(slot, top, bottom, EMPTY))
    for x, top, bottom, blank in rng.sample(chart.decoys.tolist(), min(len(chart.decoys), 5 if len(candles) else 20)):
        beside = (np.abs(candles.x - x) < pitch) & (edges[0] < bottom + 32) & (edges[3] > top - 32)
        if not beside.any() and bottom > 0 and top < height and 0 < x < width:
            aims.append(_Aim(x, max(top, 0), min(bottom, height), EMPTY if blank else OTHER))
    return aims


def reader_examples(series: Sequence[Candles], rng: Rng) -> list[StripExample]:
    """Strips of one chart: its candles, its empty slots and its look-alikes, aimed as roughly as in use."""
    chart, pitch = _reader_chart(series, rng)
    aims, candles, edges, height = _aims(chart, pitch, rng), chart.candles, chart.candles.edges(), len(chart.image)
    strips = Strips(chart.image, pitch * rng.gauss(1, 0.03))
    examples = []
    for x, top, bottom, kind, bar in aims:
        needed = bottom - top + rng.uniform(8, 26)
        rows = next((rows for rows in _STRIP_ROWS if rows >= needed), _STRIP_ROWS[-1])
        start = round(top - (rows - bottom + top) * rng.uniform(0.1, 0.9))
        if bottom - top > 24 and rng.chance(0.05):  # the spotter missed one end
            start = round(top + rng.uniform(0, 10) if rng.chance(0.5) else bottom - rows - rng.uniform(0, 10))
        miss = rng.gauss(0, 0.15 + 0.025 * pitch) * (2.5 if rng.chance(0.1) else 1)
        pixels = strips.cut(np.array([x - miss]), np.array([start]), rows)[0]
        if kind != CANDLE:
            examples.append(StripExample(pixels, kind, np.full(4, np.nan), 0, 0, 0))
            continue
        # What the border cuts runs on, repeated, to the end of the strip.
        truth = np.where(edges[:, bar] < 0, 0, np.where(edges[:, bar] > height, rows, edges[:, bar] - start))
        rise = candles.y[0, bar] - candles.y[3, bar]
        direction = int(np.sign(rise)) if abs(rise) > 0.7 else 0
        examples.append(StripExample(pixels, kind, truth, miss / pitch, candles.half_width[bar] / pitch, direction))
    return examples
