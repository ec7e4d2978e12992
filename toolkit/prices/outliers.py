"""Prices that the market never saw: wild ticks, and the jumps that splits leave."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.candles import Candles

BLOCK = 500  # bars over which tick size and volatility count as steady
_AROUND = 5  # bars on each side that show a bar's level and range; their median ignores two more wild ones
_NEAR_ZERO = 10  # usual ranges, within which a price can reach zero
_BELOW_ZERO = 5  # usual ranges, beyond which a lone negative price is wild
_SPLIT_FACTOR, _SPLIT_RANGES = 1.3, 4  # a 4-for-3 split is the smallest that stands out from news
_SURGE = 5  # times the usual volume: people did trade at that price


@dataclass(frozen=True)
class _Limit:
    """A price is wild this far from the bars on both sides, as a factor and in their usual ranges."""

    factor: float
    ranges: float
    unless_traded: bool


_LIMITS = (
    _Limit(5.0, 10, unless_traded=False),  # a misplaced decimal point, or pence for pounds
    _Limit(1.9, 10, unless_traded=True),  # double or half: a price from the other side of a split
    _Limit(1.1, 20, unless_traded=True),  # a wrong digit; a flash crash leaves wider bars behind it
)


def _spread(mask: BoolArray, bars: int) -> BoolArray:
    """The mask, widened by `bars` on each side."""
    return np.convolve(mask, np.ones(2 * bars + 1))[bars:-bars] > 0


def around_zero(ohlc: FloatArray) -> tuple[BoolArray, BoolArray]:
    """The bars that really trade below zero, as oil and spreads do, and those for which 0 is a likely price.

    A lone negative bar, or the same -1 again, is a vendor's placeholder or a lost digit, and changes nothing.
    """
    low = np.fmin.reduce(ohlc)
    below = low < 0
    if not below.any():
        return below, below
    pairs = below[1:] & below[:-1] & (low[1:] != low[:-1])
    fell_through = (ohlc[0] > 0) & (low < ohlc[3]) & (ohlc[3] < 0)
    below = np.r_[pairs, False] | np.r_[False, pairs] | fell_through
    size, span = np.fmax.reduce(np.abs(ohlc)), np.fmax.reduce(ohlc) - low
    if not below.any() or not (span > 0).any():
        return below, below
    small = (size > 0) & (size < _NEAR_ZERO * np.median(span[span > 0]))
    crossing = below & (ohlc >= 0).any(0)
    return below, _spread(small | crossing, 1)


def _has_ratios(ohlc: FloatArray) -> BoolArray:
    """Near or below zero, one price being twice another means nothing."""
    below, near = around_zero(ohlc)
    return ~_spread(below | near, _AROUND) if below.any() else ~below


def _suspects(ohlc: FloatArray) -> IntArray:
    """The bars that reach far from a neighbour at all."""
    high, low = ohlc[1], ohlc[2]
    far = np.maximum(high[1:], high[:-1]) > _LIMITS[-1].factor * np.minimum(low[1:], low[:-1])
    if not far.any():
        return np.zeros(0, int)
    return np.flatnonzero((np.r_[far, False] | np.r_[False, far]) & _has_ratios(ohlc))


def _surroundings(candles: Candles, bars: IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The usual close, true range and volume before and after each of `bars`, each of shape (2, bars)."""
    last, away = len(candles) - 1, np.arange(1, _AROUND + 1)
    before, after = bars[:, None] - away, bars[:, None] + away
    # (2, bars, _AROUND). Past an end of the series, the other side stands in.
    sides = np.clip([np.where(before < 0, after, before), np.where(after > last, before, after)], 0, last)
    previous = np.r_[candles.close[0], candles.close[:-1]]
    true_range = np.maximum(candles.high, previous) - np.minimum(candles.low, previous)
    moves = np.where(true_range > 0, true_range, np.inf)
    # Where most bars are flat, the smallest move stands for the range. The step back from the bar itself is no move.
    tick = np.where(sides - 1 == bars[:, None], np.inf, moves[sides]).min(axis=(0, 2))
    tick[np.isinf(tick)] = moves.min()
    volume = np.zeros(sides.shape) if candles.volume is None else candles.volume[sides]
    usual_range = np.maximum(np.median(true_range[sides], axis=2), tick)
    return np.median(candles.close[sides], axis=2), usual_range, np.median(volume, axis=2)


def _held_near_an_end(candles: Candles, bars: IntArray) -> BoolArray:
    """Near an end, few bars can confirm a real move, so it is enough that a neighbour trades at the same level."""
    last, factor = len(candles) - 1, _LIMITS[-1].factor
    before, after = np.where(bars > 0, bars - 1, 1), np.where(bars < last, bars + 1, last - 1)  # an end has only one
    neighbours = candles.close[np.array([before, after])]
    within = (candles.high[bars] < factor * neighbours.max(0)) & (candles.low[bars] * factor > neighbours.min(0))
    return within & ((bars < _AROUND) | (bars > last - _AROUND))


def wild_bars(candles: Candles) -> BoolArray:
    """Bars with a price far from those before and after, while the market around them took no notice."""
    wild = np.zeros(len(candles), bool)
    bars = _suspects(candles.ohlc)
    if not len(bars) or len(candles) <= _AROUND:
        return wild
    level, usual_range, usual_volume = _surroundings(candles, bars)
    high, low = candles.high[bars], candles.low[bars]
    with np.errstate(all="ignore"):  # both are logarithms of factors
        usual = np.log1p(usual_range / level).max(0)
        reach = np.fmax(np.log(high / level.max(0)), np.log(level.min(0) / low))
    traded = _held_near_an_end(candles, bars)
    if candles.volume is not None:
        traded |= (usual_volume[0] > 0) & (candles.volume[bars] > _SURGE * usual_volume[0])
    for limit in _LIMITS:
        beyond = (reach > np.log(limit.factor)) & (reach > limit.ranges * usual)
        wild[bars] |= beyond & ~(traded & limit.unless_traded)
    wild[bars] |= (low <= 0) & (level.min(0) > 0) & (level.min(0) - low > _BELOW_ZERO * usual_range.max(0))
    return wild


def _recent_sums(values: FloatArray | BoolArray) -> FloatArray:
    """Over the BLOCK bars that end on each one. Later bars have no say, so signals cannot look ahead."""
    totals = np.cumsum(values, dtype=float)
    return totals - np.r_[np.zeros(BLOCK), totals][: len(totals)]


def splits(ohlc: FloatArray) -> BoolArray:
    """Bars that open a split's distance from the last close."""
    opens, closes = ohlc[0, 1:], ohlc[3, :-1]
    jumps = np.r_[False, (opens > _SPLIT_FACTOR * closes) | (closes > _SPLIT_FACTOR * opens)]
    if not jumps.any():
        return jumps
    has_ratios = _has_ratios(ohlc)
    ranges = np.where(has_ratios, (ohlc[1] - ohlc[2]) / np.maximum(np.abs(ohlc[3]), 1e-300), 0)
    usual = _recent_sums(ranges) / np.maximum(_recent_sums(has_ratios), 1)
    with np.errstate(all="ignore"):
        gap = np.r_[0, np.abs(np.log(opens / closes))]
    return jumps & has_ratios & (gap > _SPLIT_RANGES * usual)
