"""Double tops, triple tops and head and shoulders: figures that run from one peak to another."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.patterns.figures.candidates import LOOK_BACKS, SHARE, Candidates, Drawing, Shape, measurement, pairs
from toolkit.patterns.figures.clarity import (
    FEW_TURNS,
    HOPELESS,
    STRAYING,
    UNEVENNESS,
    Flaw,
    clarity_of,
    straying,
    unevenness,
)
from toolkit.patterns.limits import Limit
from toolkit.patterns.swings import Bars, Swings, first_where, ranges

APPROACH = 5  # steps before the first peak that it must top
DOUBLE, HEAD_AND_SHOULDERS = 0, 2  # places in SHAPES

# fmt: off
_ANY_TOP = (
    Limit("outer {peak}s are alike", "tilt",
          "the first and last {peak}s differ by {} of its height", at_most=0.45, **SHARE),
    Limit("first {peak} stands out", "earlier_overshoot",
          "the {highest} price just before it is {} of its height {way} the first {peak}", at_most=0.25, way="above", **SHARE),
    Limit("turns at the last {peak}", "later_overshoot",
          "the {highest} price just after it is {} of its height {way} the last {peak}", at_most=0.25, way="above", **SHARE),
    Limit("follows a {rise}", "approach", "the {rise} into it is {} of its height", at_least=0.6, **SHARE),
)
_CLEAR_VALLEYS = Limit("two clear {valley}s", "shallower_valley",
                       "the smaller {valley} is {} mean ranges from the {peak}s beside it", at_least=0.7)
_EVEN = Limit("even spacing", "lopsidedness", "one side takes {} times as long as the other", at_most=2.5, style=".1f")
_DOUBLE = (
    Limit("level {peak}s", "peak_gap", "the {peak}s are {} mean ranges apart in price", at_most=1.0,
          otherwise=Limit("level {peak}s", "tilt", "the {peak}s differ by {} of its height", at_most=0.1, **SHARE)),
    Limit("nothing {higher} between", "middle_over_lower",
          "the {highest} turn between them is {} of its height {way} the {lower} {peak}",
          at_most=0.05, way="above", **SHARE),
    Limit("a clear {valley}", "height", "it is {} mean ranges tall", at_least=1.2),
)
_TRIPLE = (
    Limit("level {peak}s", "peak_spread", "the three {peak}s lie within {} of its height", at_most=0.35, **SHARE),
    _CLEAR_VALLEYS,
    replace(_EVEN, at_most=4),
)
_HEAD_AND_SHOULDERS = (
    Limit("head stands out", "head_rise",
          "the head is {} of its height {way} the {higher} shoulder", 0.08, 0.8, way="above", **SHARE),
    _CLEAR_VALLEYS,
    _EVEN,
    Limit("gentle neckline", "neckline_tilt", "the two {valley}s differ by {} of its height", at_most=0.5, **SHARE),
)
# fmt: on
_FLAWS = (Flaw("approach", 1.5, 0.8), Flaw("earlier_excess", 0, 0.6), Flaw("noise", 0.12, 0.32))
_TURN_COSTS = FEW_TURNS.cost(np.array([[3], [5], [5]]))  # of each shape
# Two legs are easily drawn by chance, so a double top must be taller against its candles.
_DOUBLE_FLAWS = (Flaw("tilt", 0.02, 0.2), Flaw("noise", 0.06, 0.22))
_TRIPLE_FLAWS = (Flaw("peak_spread", 0.04, 0.25), Flaw("neckline_tilt", 0.08, 0.4))
_HEAD_FLAWS = (
    Flaw("tilt", 0.05, 0.3),
    Flaw("neckline_tilt", 0.05, 0.35),
    Flaw("head_rise", 0.28, 0.1),
    Flaw("head_rise", 0.55, 0.75),
)


class Peaks(Candidates):
    """The shapes are written for tops."""

    NAME = "peaks"
    BREAKS_OUT = (False, True)
    GATES = _ANY_TOP
    SHAPES = (
        Shape("double_top", "double_bottom", _DOUBLE, _DOUBLE_FLAWS, long_bonus=2.5),
        Shape("triple_top", "triple_bottom", _TRIPLE, _TRIPLE_FLAWS, long_bonus=1.0),
        Shape("head_and_shoulders", "inverse_head_and_shoulders", _HEAD_AND_SHOULDERS, _HEAD_FLAWS, long_bonus=0.5),
    )

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        return cls(bars, swings, *pairs(bars, swings, swings, shortest=5))

    @measurement
    def ends(self) -> FloatArray:
        """The prices of the first and last peaks, (2, n)."""
        return self.bars.high[np.array([self.first, self.last])]

    @measurement
    def lower_end(self) -> FloatArray:
        return self.ends.min(0)

    @property
    def earlier_overshoot(self) -> FloatArray:
        earlier = self.bars.highest(self.bars.back(self.first, APPROACH * self.step), self.bars.back(self.first, 1))
        return (earlier - self.ends[0]) / self.price_height

    @property
    def later_overshoot(self) -> FloatArray:
        return (self.after[0] - self.ends[1]) / self.price_height

    @measurement
    def tilt(self) -> FloatArray:
        return abs(self.ends[1] - self.ends[0]) / self.price_height

    @measurement
    def approach(self) -> FloatArray:
        """From the lowest low of the longest look-back, up to its top."""
        start = self.bars.lowest(self.bars.back(self.first, LOOK_BACKS[-1] * self.step), self.first)
        return (self.extremes[0] - start) / self.price_height

    @measurement
    def middle(self) -> IntArray:
        """The highest swing between the ends; with none, the lowest bar."""
        rows, inside = ranges(*self.swings.between(self.scale, self.first + 2, self.last - 2))
        peaks = self.swings.bar[inside]
        prices, highest = self.bars.high[peaks], np.full(len(self), -np.inf)
        np.maximum.at(highest, rows, prices)
        middle = first_where(prices == highest[rows], rows, peaks, len(self))
        lacking = (middle < 0).nonzero()[0]
        middle[lacking] = self.bars.lowest_bar(self.first[lacking], self.last[lacking])
        return middle

    @measurement
    def has_middle(self) -> BoolArray:
        first, last = self.swings.between(self.scale, self.first + 2, self.last - 2)
        return last >= first

    @measurement
    def middle_price(self) -> FloatArray:
        return np.where(self.has_middle, self.bars.high[self.middle], self.extremes[1])

    @measurement
    def sides(self) -> IntArray:
        """The first and last bars of the stretches between the peaks, (2 ends, 2 sides, n)."""
        first = np.array([self.first + 1, self.middle + self.has_middle])
        last = np.array([self.middle - self.has_middle, self.last - 1])
        return np.array([np.minimum(first, self.last), np.maximum(np.minimum(first, self.last), last)])

    @measurement
    def valleys(self) -> FloatArray:
        """The lowest prices before and after the middle, (2, n)."""
        return self.bars.lowest(*self.sides)

    @measurement
    def valley_bars(self) -> IntArray:
        return self.bars.lowest_bar(*self.sides)

    @property
    def peak_gap(self) -> FloatArray:
        return self.tilt * self.height

    @measurement
    def middle_over_lower(self) -> FloatArray:
        return (self.middle_price - self.lower_end) / self.price_height

    @measurement
    def head_rise(self) -> FloatArray:
        return (self.middle_price - self.ends.max(0)) / self.price_height

    @measurement
    def peak_spread(self) -> FloatArray:
        return (self.extremes[0] - np.minimum(self.lower_end, self.middle_price)) / self.price_height

    @measurement
    def shallower_valley(self) -> FloatArray:
        """Each is measured from the lower of the peaks beside it."""
        return (np.minimum(self.ends, self.middle_price) - self.valleys).min(0) / self.mean_range

    @measurement
    def lopsidedness(self) -> FloatArray:
        left, right = self.middle - self.first, self.last - self.middle
        return np.maximum(left, right) / np.maximum(np.minimum(left, right), 1)

    @measurement
    def neckline_tilt(self) -> FloatArray:
        return abs(self.valleys[1] - self.valleys[0]) / self.price_height

    def features(self) -> FloatArray:
        bars, (top, bottom), (first_peak, last_peak) = self.bars, self.extremes, self.ends
        highs_before, lows_before = self.before()
        close = bars.close[self.judged_at]
        soon = np.minimum(self.last + 3 * self.step, self.judged_at)
        # Halfway between its peaks a clean figure is far down in a valley.
        quarter = (self.sides[1] - self.sides[0]) // 4
        halfway = bars.highest(self.sides[0] + quarter, self.sides[1] - quarter)
        peaks = [abs(last_peak - first_peak), last_peak - first_peak, *(self.middle_price - self.ends)]
        valleys = [*(self.ends - self.valleys), self.valleys[1] - self.valleys[0], *(halfway - self.ends)]
        surroundings = [*(highs_before - first_peak), *(bottom - lows_before)]
        aftermath = [
            *(last_peak - self.after), bottom - self.after[1], bottom - close, last_peak - close, self.valleys[1] - close,
            last_peak - bars.close[soon], last_peak - bars.highest(soon, self.judged_at), self.neckline(self.judged_at) - close,
        ]  # fmt: skip
        outline = top - np.concatenate([*bars.extremes(*self.slices(6)), lows_before[1:4], [close]])
        earliest, latest = self.swings.between(self.scale, self.first, self.last)
        proportions = [
            self.tilt, self.head_rise, self.peak_spread, self.peak_spread * self.height, self.middle_over_lower * self.height,
            self.shallower_valley, self.shallower_valley / self.height, self.neckline_tilt, self.lopsidedness,
            np.minimum(self.middle - self.first, self.last - self.middle) / self.step, latest - earliest,
            bars.mean_range(bars.back(self.first, 10 * self.step), self.first) / bars.mean_range(self.first, self.last),
        ]  # fmt: skip
        in_ranges = np.array(peaks + valleys + surroundings + aftermath) / self.mean_range
        return np.concatenate([self.size_features(), proportions, in_ranges, outline / self.price_height])

    @property
    def earlier_excess(self) -> FloatArray:
        """How far price was above the first peak, within its own length before it."""
        reach = np.minimum(self.length, LOOK_BACKS[-1] * self.step)
        return (self.bars.highest(self.bars.back(self.first, reach), self.first) - self.ends[0]) / self.price_height

    def clarity(self, fits: BoolArray) -> FloatArray:
        clarity = np.where(fits, clarity_of(self, _FLAWS, [shape.flaws for shape in self.SHAPES]), -np.inf)
        clarity -= _TURN_COSTS
        shape, row = (clarity > HOPELESS).nonzero()  # few are left, so only their paths are followed
        if len(row):
            first, last, middle = self.first[row], self.last[row], self.middle[row]
            left, right = self.valley_bars[:, row]
            valley = np.where(self.valleys[0, row] <= self.valleys[1, row], left, right)
            turns = np.where(shape == DOUBLE, [first, valley, last, last, last], [first, left, middle, right, last])
            clarity[shape, row] -= STRAYING.cost(straying(self.bars, turns)) + UNEVENNESS.cost(unevenness(turns))
        return clarity

    def neckline(self, bar: IntArray) -> FloatArray:
        """The price there of the line through both valleys."""
        left, right = self.valley_bars
        return self.valleys[0] + (self.valleys[1] - self.valleys[0]) * (bar - left) / np.maximum(right - left, 1)

    def drawing(self, shape: IntArray) -> Drawing:
        """The neckline comes first. It is level with the lowest valley, except in a head and shoulders."""
        ends, top, bottom = np.array([self.first, self.last]), self.extremes[0], self.valleys.min(0)
        left, right = self.valley_bars
        first_peak, last_peak, nothing = (
            [self.first, self.ends[0]],
            [self.last, self.ends[1]],
            np.full((2, len(self)), np.nan),
        )
        three = [
            first_peak,
            [left, self.valleys[0]],
            [self.middle, self.middle_price],
            [right, self.valleys[1]],
            last_peak,
        ]
        two = [first_peak, [np.where(self.valleys[0] == bottom, left, right), bottom], last_peak, nothing, nothing]
        points = np.where(shape == DOUBLE, np.array(two), np.array(three)).swapaxes(0, 1)
        has_head = shape == HEAD_AND_SHOULDERS
        neckline = np.where(has_head, self.neckline(ends), bottom)
        across_peaks = np.where(has_head, np.nan, np.array([ends, self.ends]))
        return Drawing(points, np.stack([[ends, neckline], across_peaks], axis=1), np.array([[top, top], neckline]))
