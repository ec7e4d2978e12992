"""Keeps patterns, windows and ARIMA residuals off bad data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from toolkit.candles import Array, Candles
from toolkit.console import log
from toolkit.errors import InputError
from toolkit.patterns.spans import CONTEXT

MIN_TICKS = 3  # a context whose bars average fewer is rounding, not shape
_DAY = np.timedelta64(1, "D")
_BLOCK = 500  # bars over which tick size and volatility count as steady


def report(candles: Candles, count: int, what: str) -> None:
    if count:
        log.warning("%s: %d %s", candles.symbol or "prices", count, what)


def fillers(candles: Candles) -> Array:
    """Flat bars that pad a closed market: a run at one price, or a single one without volume."""
    flat = candles.high == candles.low
    repeats = flat[1:] & flat[:-1] & (candles.close[1:] == candles.close[:-1])
    padding = np.r_[repeats, False] | np.r_[False, repeats]
    if candles.volume is not None and (candles.volume[~flat] > 0).any():
        padding |= flat & (candles.volume == 0)
    return padding


def _holes(instants: Array) -> Array:
    """Pauses over four times as long as the closure that recurs about every second week."""
    pauses = np.diff(instants)
    weeks = 1 + int(np.count_nonzero(np.diff(instants.astype("datetime64[W]"))))
    usual = np.sort(pauses)[-min(len(pauses), max(2, weeks // 2))]
    holes = pauses > 4 * usual
    if weeks < 4:  # too short to show its nights and weekends recurring
        holes &= (pauses > 4 * _DAY) | (np.diff(instants.astype("datetime64[D]")) < _DAY)
    return np.r_[False, holes]


def _jumps_and_coarse(ohlc: Array) -> tuple[Array, Array]:
    span = ohlc[1] - ohlc[2]
    tick, typical = np.zeros(len(span)), np.zeros(len(span))
    for start in range(0, len(span), _BLOCK):
        bars = slice(max(0, min(start, len(span) - _BLOCK)), start + _BLOCK)
        steps = np.diff(np.sort(ohlc[:, bars], axis=None))
        steps = steps[steps > 1e-7 * abs(ohlc[3, start])]
        tick[bars] = np.partition(steps, len(steps) // 10)[len(steps) // 10] if len(steps) else np.inf
        typical[bars] = np.mean(span[bars] / np.maximum(np.abs(ohlc[3, bars]), 1e-300))
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = np.abs(np.log(ohlc[0, 1:] / ohlc[3, :-1]))
    jumps = np.r_[False, (gap > np.log(1.3)) & (gap > 4 * typical[1:])] & (ohlc.min() > 0)
    context = np.convolve(span, np.full(CONTEXT, 1 / CONTEXT), "valid")[:-1]
    return jumps, np.r_[np.zeros(CONTEXT, bool), context < (MIN_TICKS - 0.01) * tick[CONTEXT:]]


def clean(candles: Candles) -> Candles:
    """Drop filler bars, and break the series wherever one bar says nothing about the next."""
    name = candles.symbol or "prices"
    if len(candles) > CONTEXT and (candles.high == candles.low).all():
        cause = (
            "prices are constant" if np.ptp(candles.close) == 0 else "every bar is one price, as in a close-only file"
        )
        raise InputError(f"{name}: {cause}, so there are no candles")
    padding = fillers(candles)
    report(candles, padding.sum(), "flat filler bars dropped")
    candles = replace(candles, row=candles.rows).kept(~padding)
    if len(candles) <= CONTEXT:
        raise InputError(f"{name}: too few bars ({len(candles)}); a pattern needs at least {CONTEXT + 1}")
    instants = candles.instants
    holes = np.zeros(len(candles), bool) if instants is None else _holes(instants)
    jumps, coarse = _jumps_and_coarse(candles.ohlc)
    report(candles, holes.sum(), "breaks at holes far longer than the usual closures")
    report(candles, jumps.sum(), "breaks at split-sized jumps")
    report(candles, coarse.sum(), f"bars in stretches under {MIN_TICKS} ticks tall yield no patterns")
    return replace(candles, breaks=candles.breaks | holes | jumps | coarse)
