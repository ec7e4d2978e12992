"""Flags and pennants: a short pause after a steep move, the pole. The pole is context, outside the figure's span."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.patterns.figures.candidates import SHARE, Drawing, Shape, pairs
from toolkit.patterns.figures.sides import Sided, ends_of_sides, fills_sides, sides_are, slopes
from toolkit.patterns.limits import Limit
from toolkit.patterns.swings import Bars, Swings

POLE_BARS = 6  # the pole starts at the lowest close of this many bars before the figure; a lone shadow is no pole
LONGEST_FLAG = 15  # bars; a longer pause is a channel or a triangle
_HOLDS = Limit(
    "{lower_side} holds", "lower_fall", "the {lower_side} {way}s by {} of its width", at_most=0.1, way="fall", **SHARE
)


class Flags(Sided):
    """The shapes are written for a rising pole. Each starts at the pole's tip."""

    NAME = "flags"
    HAS_MARKS = False
    GATES = (
        Limit("small beside its pole", "retreat", "it is {} as tall as its pole", at_most=0.6, style=".0%"),
        Limit("steep pole", "pole", f"the {{rise}} into it is {{}} mean ranges in {POLE_BARS} candles", at_least=3.0),
        Limit("pauses", "overshoot", "it reaches {} of its height {above} the tip of the pole", at_most=0.15, **SHARE),
    )
    COMMON = (slopes("upper", "fall", 0), fills_sides(0.5))
    SHAPES = (
        Shape("flag", "flag", (sides_are("parallel", 0.65, 1.4),)),
        Shape("pennant", "pennant", (_HOLDS, sides_are("converging", at_most=0.65))),
    )

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        ends = ends_of_sides(bars, swings)
        finest = ends.bar[ends.scale == 0]
        in_both_images = Swings(np.zeros(2 * len(finest), int), np.concatenate([finest, finest + bars.count]))
        return cls(bars, swings, *pairs(bars, swings, in_both_images, shortest=5, longest=LONGEST_FLAG))

    def _before_tip(self) -> IntArray:
        """The bars on which the pole may start, (pole bars, n)."""
        return self.bars.back(self.first, np.arange(1, POLE_BARS + 1)[:, None])

    @cached_property
    def pole_price(self) -> FloatArray:
        return self.bars.high[self.first] - self.bars.close.take(self._before_tip()).min(0)

    @property
    def pole(self) -> FloatArray:
        return self.pole_price / self.mean_range

    @property
    def retreat(self) -> FloatArray:
        return self.price_height / np.maximum(self.pole_price, self.price_height / 100)

    @property
    def overshoot(self) -> FloatArray:
        return (self.extremes[0] - self.bars.high[self.first]) / self.price_height

    @property
    def lower_fall(self) -> FloatArray:
        return -self.lower_rise

    def features(self) -> FloatArray:
        """A steep pole and a tight, tidy pause of some length, which price leaves the way it came."""
        resumes = self.beyond_sides(self.after, 1)[0]
        return np.array([self.pole, -self.retreat, self.filling, -self.gaps.max((0, 1)), self.length, resumes], float)

    def drawing(self, shape: IntArray) -> Drawing:
        """The pole is a third line."""
        sides = super().drawing(shape)
        before = self._before_tip()
        foot = before[self.bars.close[before].argmin(0), np.arange(len(self))]
        pole = np.array([[foot, self.first], [self.bars.close[foot], self.bars.high[self.first]]])
        return replace(sides, lines=np.concatenate([sides.lines, pole[:, None]], axis=1))
