"""Tells candles from what looks like them: volume bars, Renko bricks, dashed lines, drawings and text."""

from __future__ import annotations

import numpy as np

from detect.finder.measures import vertical_gap
from detect.finder.reader import ChartReader
from detect.finder.slots import Slots, body_distance
from toolkit.core.arrays import BoolArray, FloatArray

# A crop is at most this wide, and its candles fill at least this share of it.
_CROP_PITCHES, _CROP_SHARE = 28, 0.4

# OHLC bars and rows of icons leave the reader in doubt, of their kind or of their edges.
_READER_SURE = 0.94  # median chance of a candle
_SPOTTER_SURE = 0.7  # median score
_BOTH_ON_A_CROP = 0.4  # the spotter's median score times the reader's mean chance
_SHARP_PIXELS, _SHARP_PITCHES = 0.45, 0.006  # together, a median error that convinces by itself
_FAIR_PIXELS, _FAIR_RANGES = 0.6, 0.01  # together, one that will do with other evidence

_MIN_WICK_SHARE = 0.3  # of candles; bricks and columns have none
# Volume and MACD bars, dashes and letters all stand on one line. The share of candles that may end on one row:
_MAX_LEVEL_BODIES = 0.75
_MAX_LEVEL_TIPS, _MAX_LEVEL_TIPS_IF_SMALL = 0.5, 0.7  # of highs and lows; small or few candles meet by chance
_SMALL_RANGE, _FEW_CANDLES = 12, 8  # pixels; candles
_JITTER_PIXELS, _JITTER_PITCHES = 0.55, 0.05  # together, the median miss of the grid; rounding to pixels adds 0.5
_MAX_OPENING_GAP = 0.7  # ranges, at the median: a bar opens near the last close

_LEAP = 2  # ranges of room between neighbours: a gap in price, or a hop to another pane
_CLEAR_CANDLE = 0.9  # chance of a candle
_LONG_RUN = 15  # candles, which are kept whatever they look like

_LONE_DOJI = 2.5  # pitches between the other candles on its two sides, at most: they are its direct neighbours
_DOJI_GAP_PIXELS, _DOJI_GAP_RANGES = 2, 0.3  # together, how far a real doji opens from the body before it

_HUGE_BODY = 5  # times the median candle
_LOOSE_END = 0.5  # of that body's height: how far one of its ends lies from all its neighbours' edges
_UNMOVED = 0.2  # of that body's height: how near its two neighbours are to each other


def is_crop(reader: ChartReader, x: FloatArray) -> bool:
    """A crop shows nothing but its chart, so there is less in it to be mistaken for one."""
    return bool(reader.width < _CROP_PITCHES * reader.pitch and np.ptp(x) > _CROP_SHARE * reader.width)


def networks_are_sure(spotter_score: float, seen: Slots, pitch: float, crop: bool) -> bool:
    """Whether most of a chain's slots look like candles, one by one."""
    error = np.median(seen.error)
    sharp = error < _SHARP_PIXELS + _SHARP_PITCHES * pitch
    fair = error < _FAIR_PIXELS + _FAIR_RANGES * seen.usual_range
    if np.median(seen.candle_chance) > _READER_SURE:
        return bool(sharp or (fair and spotter_score > _SPOTTER_SURE))
    return bool(crop and fair and spotter_score * seen.candle_chance.mean() > _BOTH_ON_A_CROP)


def _level_share(ends: FloatArray) -> float:
    """The share of candles with one of their (2, n) ends within a pixel of the commonest row."""
    rows = ends.round()
    commonest = np.bincount(rows.clip(0).astype(int).ravel()).argmax()
    return float((np.abs(rows - commonest) <= 1).any(0).mean())


def is_price_series(candles: Slots, pitch: float, crop: bool) -> bool:
    """Bricks, columns, dots and text can pass for candles one by one, but not as a series."""
    has_wicks = bool(candles.has_wick.mean() > _MIN_WICK_SHARE)
    if crop or not has_wicks:
        return has_wicks
    small = candles.usual_range <= _SMALL_RANGE or len(candles) <= _FEW_CANDLES
    tips = np.array([candles.high, candles.low])
    steps = np.diff(candles.x) / pitch
    jitter = np.median(np.abs(steps - steps.round())) * pitch
    return bool(
        _level_share(candles.body) < _MAX_LEVEL_BODIES
        and _level_share(tips) < (_MAX_LEVEL_TIPS_IF_SMALL if small else _MAX_LEVEL_TIPS)
        and jitter < _JITTER_PIXELS + _JITTER_PITCHES * pitch
        and np.median(candles.opening_gaps) < _MAX_OPENING_GAP * candles.usual_range
    )


def without_strays(candles: Slots) -> Slots:
    """A chain can jump to the volume bars or the time axis. Across a true price gap, candles still have wicks."""
    if len(candles) < 2:
        return candles
    high, low = candles.high, candles.low
    leaps = vertical_gap(high[1:], low[1:], high[:-1], low[:-1]) > _LEAP * candles.usual_range
    run = np.r_[0, np.cumsum(leaps)]  # each candle's stretch between leaps
    sizes = np.bincount(run)
    clear = candles.has_wick & (candles.candle_chance > _CLEAR_CANDLE)
    mostly_clear = np.bincount(run, clear) >= sizes / 2
    long = sizes >= min(_LONG_RUN, sizes.max())
    return candles[(mostly_clear | long)[run]]


def without_dashes(candles: Slots, reader: ChartReader) -> Slots:
    """In a quiet market a row of small candles looks like a dashed line, but its dojis touch candles on both sides."""
    dash = reader.on_a_line(candles)
    if dash.any() and not dash.all():
        others = np.r_[-np.inf, candles.x[~dash], np.inf]
        after = np.searchsorted(others, candles.x)
        between_others = others[after] - others[after - 1] <= _LONE_DOJI * reader.pitch
        joins_on = candles.opening_gaps <= _DOJI_GAP_PIXELS + _DOJI_GAP_RANGES * candles.usual_range
        dash &= ~(between_others & joins_on)
    return candles[~dash]


def drawings(candles: Slots) -> BoolArray:
    """A drawn line or a volume bar can pass for a huge body. After a real one, the price does not leap straight back."""
    before, inner, after = candles[:-2], candles[1:-1], candles[2:]
    height = inner.body_bottom - inner.body_top
    huge = height > _HUGE_BODY * (float(np.median(candles.height)) + 1)
    neighbours = np.vstack([before.edges, after.edges])  # (8, n - 2)
    to_neighbours = np.abs(inner.body[:, None] - neighbours).min(1)  # (2, n - 2): from each end of the body
    loose = to_neighbours.max(0) > _LOOSE_END * height
    unmoved = body_distance(before.body, after.body) < _UNMOVED * height
    return np.r_[False, huge & loose & unmoved, False]
