"""The two straight sides that hold a stretch of candles, and how closely the candles keep to them."""

from __future__ import annotations

from typing import Self

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.patterns.figures.candidates import SHARE, Candidates, Drawing, measurement, worked_out_once
from toolkit.patterns.limits import TOLERANCE, Limit
from toolkit.patterns.swings import Bars, Swings

SLICES = 12  # the sides are fitted to the extremes of this many parts, so a long figure costs no more than a short one
_HALF = SLICES // 2
OUTWARDS = np.array([[1], [-1]])  # turns the lower side over, so that both are seen from the inside
NO_TOUCH = 0.6  # in heights: the gap that is counted where a side has no further turn
TOUCH = 0.1  # in heights: a turn this close to a side touches it
_LEAST = 1e-30  # a height in price that 32 bits can still divide by
MAX_POINTS = 9  # the closest touches are a figure's points
SIDED_AFTERMATH = np.array([2, 5, 15])  # leaves three bars in which a later end of the same figure may prove better


def slopes(side: str, way: str, at_least: float) -> Limit:
    """That the upper or lower side should rise or fall."""
    says = f"the {{{side}_side}} {{way}}s by {{}} of its width"
    return Limit(f"{{{side}_side}} {{{way}}}s", f"{side}_{way}", says, at_least, way=way, **SHARE)


def is_flat(side: str, at_most: float) -> Limit:
    says = f"the {{{side}_side}} tilts by {{}} of its width"
    return Limit(f"flat {{{side}_side}}", f"{side}_tilt", says, at_most=at_most, **SHARE)


def sides_are(name: str, at_least: float = -np.inf, at_most: float = np.inf) -> Limit:
    """That they should converge, diverge or be parallel."""
    return Limit(f"{name} sides", "narrowing", "it ends {} as wide as it starts", at_least, at_most, style=".0%")


def fills_sides(at_least: float) -> Limit:
    return Limit("fills its sides", "filling", "the candles fill {} of the room between its sides", at_least, **SHARE)


@worked_out_once
def ends_of_sides(bars: Bars, swings: Swings) -> Swings:
    """Where a figure with sides may end: on a swing, or just before a close outside the last three candles."""
    bar = np.arange(bars.count)
    highest, lowest = bars.extremes(bars.back(bar, 2), bar)
    following = bars.close[bars.ahead(bar, 1)]
    return swings.turns(bars, also=(following > highest) | (following < lowest))


class TwoLines(Candidates):
    """What follows from two sides, however they are fitted.

    Arrays that start with 2 hold the upper side and then the lower.
    Distances are in heights of the figure, outwards from its middle. Times run from 0 at its first bar to 1 at its last.
    """

    AFTERMATH = SIDED_AFTERMATH

    @measurement
    def centre(self) -> FloatArray:
        return (self.extremes[0] + self.extremes[1]) / 2

    def outwards(self, prices: FloatArray) -> FloatArray:
        """(2, n) prices, of which the first row is seen against the upper side, as distances."""
        return (prices - self.centre) * OUTWARDS / self.price_height

    @measurement
    def slopes(self) -> FloatArray:
        """How far each side moves outwards, from the first bar to the last."""
        raise NotImplementedError

    @measurement
    def starts(self) -> FloatArray:
        """Where the sides are at the first bar."""
        raise NotImplementedError

    @measurement
    def widths(self) -> FloatArray:
        """From side to side, at the first bar and at the last."""
        start = self.starts.sum(0)
        return np.maximum(np.array([start, start + self.slopes.sum(0)]), 0.01)

    @measurement
    def upper_rise(self) -> FloatArray:
        return self.slopes[0] / self.widths.max(0)

    @measurement
    def lower_rise(self) -> FloatArray:
        return -self.slopes[1] / self.widths.max(0)

    @property
    def upper_fall(self) -> FloatArray:
        return -self.upper_rise

    @property
    def upper_tilt(self) -> FloatArray:
        return abs(self.upper_rise)

    @property
    def lower_tilt(self) -> FloatArray:
        return abs(self.lower_rise)

    @measurement
    def narrowing(self) -> FloatArray:
        return self.widths[1] / self.widths[0]

    def drifting_up(self) -> Self:
        """Each in the image where its second half lies higher than its first."""
        earlier, later = self.bars.extremes(*self.slices(2)).sum(0)
        sinks = later - earlier < -TOLERANCE * self.price_height
        first = np.where(sinks, self.bars.flipped(self.first), self.first)
        turned = type(self)(self.bars, self.swings, first, first + self.length - 1)
        turned.extremes = np.where(sinks, -self.extremes[::-1], self.extremes)  # to save looking them up again
        turned.price_height = self.price_height
        return turned

    def with_sides(self, points: FloatArray) -> Drawing:
        """The upper side comes first."""
        ends = np.array([self.first, self.last])
        reach = np.stack([self.starts, self.starts + self.slopes], axis=1)  # (2 sides, 2 ends, n)
        bounds = self.centre + reach * OUTWARDS[:, None] * self.price_height
        return Drawing(points, np.array([[ends, ends], bounds]), bounds)


class Sided(TwoLines):
    """Its sides are lines that no candle crosses."""

    def outer_bars(self) -> IntArray:
        """The highest bar of each slice, and the highest of its mirror image, (2, slices, n)."""
        return self.bars.extreme_bars(*self.slices(SLICES))

    @measurement
    def _outer_points(self) -> FloatArray:
        """32 bits are enough for shares of its height and length, and twice as quick."""
        bars, points = self.outer_bars(), np.empty((2, 2, SLICES, len(self)), np.float32)
        points[0] = bars - np.array([self.first, self.bars.flipped(self.first)])[:, None]
        points[1] = self.bars.high.take(bars) - (self.centre * OUTWARDS)[:, None]
        points /= np.array([self.length - 1, np.maximum(self.price_height, _LEAST)], np.float32)[:, None, None]
        return points

    @property
    def times(self) -> FloatArray:
        """When the outer bars come."""
        return self._outer_points[0]

    @property
    def outline(self) -> FloatArray:
        """How far they reach."""
        return self._outer_points[1]

    @measurement
    def slopes(self) -> FloatArray:
        """Each side is the edge of the convex hull that spans the middle: the closest line that no candle crosses."""
        rise = self.outline[:, None, _HALF:] - self.outline[:, :_HALF, None]  # from each slice to each later one
        run = self.times[:, None, _HALF:] - self.times[:, :_HALF, None]
        rise /= np.maximum(run, TOLERANCE, out=run)
        return rise.max(2).min(1)

    @property
    def levelled(self) -> FloatArray:
        """The outline, less the slopes of the sides."""
        return self.outline - self.slopes[:, None] * self.times

    @measurement
    def starts(self) -> FloatArray:
        return self.levelled.max(1)

    @measurement
    def gaps(self) -> FloatArray:
        """By how much each slice falls short of each side, (2, slices, n)."""
        return self.starts[:, None] - self.levelled

    @measurement
    def filling(self) -> FloatArray:
        return 1 - self.gaps.sum((0, 1)) / (_HALF * self.widths.sum(0))

    @measurement
    def end_gaps(self) -> FloatArray:
        """From the first candle to the nearer side, and from the last."""
        first = self.starts - self.outwards(np.array([self.bars.high[self.first], self.bars.low[self.first]]))
        last = self.starts - self.outwards(np.array([self.bars.high[self.last], self.bars.low[self.last]]))
        return np.array([first.min(0), (last + self.slopes).min(0)])

    @property
    def end_gap(self) -> FloatArray:
        return self.end_gaps.max(0)

    def turn_gaps(self) -> FloatArray:
        """The gaps of the slices that come closer than their neighbours; NO_TOUCH for the rest."""
        closer = self.gaps[:, 1:] < self.gaps[:, :-1] - TOLERANCE
        is_turn = np.ones(self.gaps.shape, bool)
        is_turn[:, 1:] = closer
        is_turn[:, :-1] &= ~closer
        return np.maximum(self.gaps, ~is_turn * np.float32(NO_TOUCH))

    @measurement
    def touches(self) -> FloatArray:
        """The gaps of the second to fifth closest turns, (2, 4, n). The closest always lies on its side."""
        return np.sort(self.turn_gaps(), axis=1)[:, 1:5]

    @property
    def fifth_touch(self) -> FloatArray:
        return np.maximum(self.touches[:, 1].min(0), self.touches[:, 0].max(0))

    def beyond_sides(self, prices: FloatArray, time: FloatArray | float) -> FloatArray:
        """How far (2, n) prices lie outside the sides at some time, in mean ranges."""
        return (self.outwards(prices) - self.starts - self.slopes * time) * self.height

    def drawing(self, shape: IntArray) -> Drawing:
        gaps = self.turn_gaps().reshape(2 * SLICES, -1)
        highest, lowest = self.outer_bars()
        bars = np.concatenate([highest, self.bars.flipped(lowest)])
        prices = np.concatenate([self.bars.high[bars[:SLICES]], self.bars.low[bars[SLICES:]]])
        is_point = gaps <= np.minimum(np.sort(gaps, axis=0)[MAX_POINTS - 1], TOUCH) + TOLERANCE
        points = np.where(is_point, np.array([bars, prices]), np.nan)
        oldest_first = points[0].argsort(axis=0, kind="stable")[:MAX_POINTS]
        return self.with_sides(points[:, oldest_first, np.arange(len(self))])
