"""From one instrument's rows to its series. Every row that does not become a bar is counted."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from toolkit.core.arguments import option
from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.candles import Candles, repaired
from toolkit.core.errors import InputError
from toolkit.prices.notes import Notes
from toolkit.prices.outliers import around_zero
from toolkit.prices.spacing import without_live_rows

_ANOTHER_INSTRUMENT = 1.3  # a revision does not move a whole bar by such a factor


def differ(ohlc: FloatArray) -> BoolArray:
    """Whether each bar's prices differ from the next one's by more than a format's rounding."""
    return np.logical_or.reduce(np.abs(np.diff(ohlc)) > 1e-6 * np.abs(ohlc[:, 1:]))


def _dated(candles: Candles, notes: Notes) -> Candles:
    """Without the rows that lack a time, oldest first. The series breaks between such a row's neighbours."""
    instants = candles.instants
    if instants is None:
        return candles
    undated = np.isnat(instants)
    if undated.any():
        notes.count(candles.symbol, undated.sum(), "rows dropped: no readable time")
        dated = np.flatnonzero(~undated)
        gaps = np.flatnonzero(np.diff(dated) > 1)
        above, below = dated[gaps], dated[gaps + 1]
        later = np.where(instants[below] > instants[above], below, above)
        candles, instants = candles.broken_at(np.isin(np.arange(len(candles)), later))[dated], instants[dated]
    return candles if (instants[1:] >= instants[:-1]).all() else candles[np.argsort(instants, kind="stable")]


def _priced(candles: Candles, notes: Notes) -> Candles:
    """With NaN for every missing price, and without the rows that have none, such as a holiday's."""
    missing = ~np.isfinite(candles.ohlc)
    zero = candles.ohlc == 0  # vendors write 0 for "no quote"
    if zero.any():
        missing |= zero & ~around_zero(np.where(missing, np.nan, candles.ohlc))[1]
    if not missing.any() and len(candles):
        return candles
    if missing.any(0).all():
        closes_only = missing[:3].all() and not missing[3].all()
        raise InputError("it has closing prices only" if closes_only else "no row holds four prices")
    notes.count(candles.symbol, missing.all(0).sum(), "rows dropped: missing prices")
    return replace(candles, ohlc=np.where(missing, np.nan, candles.ohlc))[np.flatnonzero(~missing.all(0))]


def _strangers(candles: Candles, group: IntArray) -> BoolArray:
    """Rows that share their time with a row at quite another price, and are the further from the series."""
    first = np.flatnonzero(np.diff(group, prepend=-1))
    apart = np.fmax.reduceat(candles.low, first) > _ANOTHER_INSTRUMENT * np.fmin.reduceat(candles.high, first)
    apart &= np.fmin.reduceat(candles.low, first) > 0
    disputed, known = apart[group], np.flatnonzero(~apart[group] & (candles.close > 0))
    if not disputed.any():
        return disputed
    if not len(known):
        return np.zeros(len(candles), bool)
    level = np.interp(np.arange(len(candles)), known, np.log(candles.close[known]))
    distance = np.abs(np.log(np.where(disputed, candles.close, 1)) - level)
    return disputed & (distance > np.fmin.reduceat(distance, first)[group] + np.log(_ANOTHER_INSTRUMENT) / 2)


def _one_per_time(candles: Candles, notes: Notes) -> Candles:
    instants = candles.instants
    if instants is None or not (repeated := instants[1:] == instants[:-1]).any():
        return candles
    if (repeated & differ(candles.ohlc)).sum() > max(3, len(candles) / 4):
        raise InputError(
            "many rows share a time but not their prices; if a column holds the ticker or the time of day, "
            f"name it with {option('columns', 'symbol=NAME')} or time=NAME"
        )
    group = np.r_[0, np.cumsum(~repeated)]
    strangers = _strangers(candles, group)
    notes.count(candles.symbol, strangers.sum(), "rows dropped: another instrument's prices, at a time that has a bar")
    candles, group = candles.kept(~strangers), group[~strangers]
    last = np.r_[np.diff(group) > 0, True]
    notes.count(candles.symbol, (~last).sum(), "rows dropped: a later row has the same time")
    return candles.kept(last)


def to_series(rows: Candles, notes: Notes) -> Candles:
    """One rule for bad rows: what lacks a price or a time is dropped, and the rest is made consistent."""
    candles = _one_per_time(_priced(_dated(rows, notes), notes), notes)
    partial = np.isnan(candles.ohlc.sum(0))
    notes.count(candles.symbol, partial.sum(), "rows dropped: missing prices")
    candles = candles.broken_at(partial).kept(~partial)
    if not len(candles):
        raise InputError("no row holds four prices")

    valid = repaired(candles.ohlc)
    wrong = (valid != candles.ohlc).any(0)
    if wrong.sum() > max(3, len(candles) / 2):
        raise InputError(f"most rows have prices outside high-low; give the columns' order with {option('columns')}")
    notes.count(candles.symbol, wrong.sum(), "bars had an open or close outside high-low, which was widened")
    return without_live_rows(replace(candles, ohlc=valid), notes)
