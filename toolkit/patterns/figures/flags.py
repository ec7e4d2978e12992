"""Flags and pennants: a short pause after a steep move, the pole. The pole is context, outside the figure's span."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.patterns.figures.candidates import SHARE, Drawing, Shape, measurement, pairs
from toolkit.patterns.figures.clarity import Flaw
from toolkit.patterns.figures.sides import Sided, TwoLines, ends_of_sides, fills_sides, sides_are, slopes
from toolkit.patterns.figures.turns import turns_of
from toolkit.patterns.figures.zigzags import ZIGZAG_FLAWS, Zigzags
from toolkit.patterns.limits import Limit
from toolkit.patterns.swings import Bars, Swings

POLE_BARS = 6  # the pole starts at the lowest close of this many bars before the figure; a lone shadow is no pole
LONGEST_FLAG = 15  # bars; a longer pause must show five clear touches
_HOLDS = Limit(
    "{lower_side} holds", "lower_fall", "the {lower_side} {way}s by {} of its width", at_most=0.1, way="fall", **SHARE
)


_SMALL = Limit("small beside its pole", "retreat", "it is {} as tall as its pole", at_most=0.6, style=".0%")
_PAUSES = Limit("pauses", "overshoot", "it reaches {} of its height {above} the tip of the pole", at_most=0.15, **SHARE)
_TOP_FALLS = slopes("upper", "fall", 0)


class OnPole(TwoLines):
    """The shapes are written for a rising pole. Each starts at the pole's tip."""

    @property
    def pole_bars(self) -> IntArray | int:
        return POLE_BARS

    def _before_tip(self) -> IntArray:
        """The bars on which the pole may start, (pole bars, n)."""
        return self.bars.back(self.first, np.arange(1, POLE_BARS + 1)[:, None] * self.pole_bars // POLE_BARS)

    @measurement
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

    def with_sides(self, points: FloatArray) -> Drawing:
        """The pole is a third line."""
        sides = super().with_sides(points)
        before = self._before_tip()
        foot = before[self.bars.close[before].argmin(0), np.arange(len(self))]
        pole = np.array([[foot, self.first], [self.bars.close[foot], self.bars.high[self.first]]])
        return replace(sides, lines=np.concatenate([sides.lines, pole[:, None]], axis=1))


class Flags(OnPole, Sided):
    """Short ones, of candles that fill the room between the sides."""

    NAME = "flags"
    HAS_MARKS = False
    GATES = (
        _SMALL,
        Limit("steep pole", "pole", f"the {{rise}} into it is {{}} mean ranges in {POLE_BARS} candles", at_least=3.0),
        _PAUSES,
    )
    COMMON = (_TOP_FALLS, fills_sides(0.5))
    SHAPES = (
        Shape("flag", "flag", (sides_are("parallel", 0.65, 1.4),), (Flaw("upper_fall", 0.2, -0.1),)),
        Shape(
            "pennant",
            "pennant",
            (_HOLDS, sides_are("converging", at_most=0.65)),
            (Flaw("narrowing", 0.5, 0.8), Flaw("upper_fall", 0.2, 0)),
        ),
    )

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        ends = ends_of_sides(bars, swings)
        finest = ends.bar[ends.scale == 0]
        in_both_images = Swings(np.zeros(2 * len(finest), int), np.concatenate([finest, finest + bars.count]))
        return cls(bars, swings, *pairs(bars, swings, in_both_images, shortest=5, longest=LONGEST_FLAG))

    def features(self) -> FloatArray:
        """A steep pole and a tight, tidy pause of some length, which price leaves the way it came."""
        resumes = self.beyond_sides(self.after, 1)[0]
        return np.array([self.pole, -self.retreat, self.filling, -self.gaps.max((0, 1)), self.length, resumes], float)


class ZigzagFlags(OnPole, Zigzags):
    """Those of any length, with five touches. The pole may take a third as long as the pause."""

    NAME = Flags.NAME
    SHAPES = Flags.SHAPES
    GATES = (_SMALL, _PAUSES, *Zigzags.GATES)
    COMMON = (_TOP_FALLS, *Zigzags.COMMON)
    FLAWS = (*ZIGZAG_FLAWS, Flaw("retreat", 0.4, 0.6))

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        return cls(bars, swings, *turns_of(bars, swings).stretches)

    @property
    def pole_bars(self) -> IntArray:
        return np.maximum(self.length // 3, POLE_BARS)
