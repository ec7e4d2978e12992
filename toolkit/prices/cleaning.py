"""Keeps patterns, windows and ARIMA residuals off bad data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.prices.notes import Notes
from toolkit.prices.outliers import BLOCK, splits, wild_bars
from toolkit.prices.spacing import bar_steps, commonest, holes, runs
from toolkit.prices.timeframes import spell_timeframe

MIN_TICKS = 3  # bars that average fewer show rounding, not shape
_RECENT_BARS = 7  # over which that average is taken
_SAME_PRICE = 1e-7  # as a share of it: float32 tells no smaller steps apart
_USES_OF_A_PRICE = 3  # on average; with fewer, a few round prices may be chance
_COPIED_RUN = 8  # flat bars with one price and one volume; real trades do not repeat so exactly


def fillers(candles: Candles) -> BoolArray:
    """Flat bars that pad a closed market. Volume shows whether anything was traded; without it, a run does."""
    flat = candles.high == candles.low
    if not flat.any():
        return flat
    repeats = flat[1:] & flat[:-1] & (candles.close[1:] == candles.close[:-1])
    in_run = np.r_[repeats, False] | np.r_[False, repeats]
    volume, ticks = candles.volume, flat.all()
    if volume is None or not (volume > 0).any():
        return in_run & ~ticks
    padding = (flat & (volume == 0)) | (in_run & ~(volume > 0))
    if flat.mean() < 0.5:  # filling forward copies the volume too
        starts, stops = runs(repeats & (volume[1:] == volume[:-1]))
        long = stops - starts >= _COPIED_RUN - 1
        for start, stop in zip(starts[long], stops[long], strict=True):
            padding[start : stop + 1] = True
    return padding


def _tick(ohlc: FloatArray) -> float:
    """The step between the prices of some bars; 0 unless they keep returning to the same ones, as rounded prices do."""
    steps = np.diff(np.sort(ohlc, axis=None))
    steps = steps[steps > _SAME_PRICE * abs(ohlc[3, 0])]
    if not len(steps) or len(steps) * _USES_OF_A_PRICE > ohlc.size:
        return 0.0
    return float(np.partition(steps, len(steps) // 10)[len(steps) // 10])  # not the least: a few prices may be odd


def _coarse(ohlc: FloatArray) -> BoolArray:
    """The bars that follow a stretch only a few ticks tall. Later bars have no say, so signals cannot look ahead."""
    bars = ohlc.shape[1]
    coarse = np.zeros(bars, bool)
    if bars <= _RECENT_BARS:
        return coarse
    mean_range = np.convolve(ohlc[1] - ohlc[2], np.full(_RECENT_BARS, 1 / _RECENT_BARS), "valid")  # of bars i to i + 6
    start = _RECENT_BARS
    while start < bars:
        stop = min(start + min(start, BLOCK), bars)  # the first blocks double in length
        tick = _tick(ohlc[:, max(0, start - BLOCK) : start])
        coarse[start:stop] = mean_range[start - _RECENT_BARS : stop - _RECENT_BARS] < (MIN_TICKS - 0.01) * tick
        start = stop
    return coarse


def _spacing_breaks(candles: Candles, notes: Notes) -> BoolArray:
    """Breaks at holes, and around every bar that is not of the series' main timeframe."""
    breaks, instants = np.zeros(len(candles), bool), candles.instants
    if instants is None:
        return breaks
    steps = bar_steps(instants)
    main = commonest(steps)
    other = steps != main
    notes.count(
        candles.symbol, other.sum(), f"bars of another timeframe than {spell_timeframe(main)} yield no patterns"
    )
    if (~other).sum() > 1:
        breaks[~other] = holes(instants[~other])
    after_other = np.r_[False, other[:-1]]
    notes.count(candles.symbol, (breaks & ~after_other).sum(), "breaks at holes far longer than the usual closures")
    return breaks | other | after_other


def clean(candles: Candles, notes: Notes, context: int = 0, advice: str = "") -> Candles:
    """Drop filler bars and wild ticks, and break the series wherever one bar says nothing about the next.

    A series with no more bars than a pattern's `context` is refused, with the `advice`.
    """
    name = candles.symbol
    if len(candles) > _RECENT_BARS and (candles.high == candles.low).all():
        cause = (
            "prices are constant" if np.ptp(candles.close) == 0 else "every bar is one price, as in a close-only file"
        )
        raise InputError(f"{cause}, so there are no candles")
    padding = fillers(candles)
    notes.count(name, padding.sum(), "flat filler bars dropped")
    candles = replace(candles, row=candles.rows).kept(~padding)
    wild = wild_bars(candles)
    notes.count(name, wild.sum(), "bars dropped: a wild tick, far from the prices around it")
    candles = candles.broken_at(wild).kept(~wild)
    if len(candles) <= context:
        raise InputError(f"too few bars ({len(candles)}); a pattern needs at least {context + 1}{advice}")
    if len(candles) < 2:
        return candles
    spacing, jumps, coarse = _spacing_breaks(candles, notes), splits(candles.ohlc), _coarse(candles.ohlc)
    notes.count(name, jumps.sum(), "breaks at split-sized jumps")
    notes.count(name, coarse.sum(), f"bars in stretches under {MIN_TICKS} ticks tall yield no patterns")
    return candles.broken_at(spacing | jumps | coarse)
