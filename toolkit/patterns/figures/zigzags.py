"""The shapes of `Channels`, where price runs cleanly from side to side.

`Channels` asks that the candles fill the room between the sides, which those of a long, clear figure do not. Here the
turns alone decide: the sides run through them, so that noise or a stray shadow may cross a side.
"""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.patterns.figures.candidates import LONGEST, SHARE, Drawing, Shape, measurement
from toolkit.patterns.figures.channels import Channels
from toolkit.patterns.figures.clarity import FEW_TURNS, STRAYING, UNEVENNESS, Flaw, clarity_of, straying, unevenness
from toolkit.patterns.figures.sides import OUTWARDS, TwoLines
from toolkit.patterns.figures.turns import MIN_TURNS, PLACES, turns_of
from toolkit.patterns.limits import TOLERANCE, Limit
from toolkit.patterns.swings import TINY, Bars, Swings

LONGEST_SHADOW = 0.75  # in mean ranges; what a shadow has beyond this is stray
_THIRDS = np.arange(4)[:, None]
# `miss` and `noise` keep out what is only roughly a figure, or small beside its own candles.
ZIGZAG_FLAWS = (STRAYING, UNEVENNESS, Flaw("miss", 0.03, 0.15), Flaw("noise", 0.2, 0.6))


class Zigzags(TwoLines):
    """Its turns are all the swings of one scale, which need not be the scale of its length."""

    NAME = Channels.NAME
    IS_LEARNT = False
    FLAWS: ClassVar[tuple[Flaw, ...]] = (*ZIGZAG_FLAWS, FEW_TURNS, Flaw("length", 20, 10), Flaw("entry", 0.3, 0.12))
    SHAPES: ClassVar[tuple[Shape, ...]] = Channels.SHAPES
    GATES: ClassVar[tuple[Limit, ...]] = (
        Limit("even swings", "unevenness", "its longest swing takes {} times as long as its shortest", at_most=3.5, style=".1f"),
        Limit("straight sides", "miss", "its turns lie within {} of its width from the sides", at_most=0.16, **SHARE),
    )  # fmt: skip
    COMMON: ClassVar[tuple[Limit, ...]] = (
        Limit("five touches", "turn_count", "price turns {} times, from side to side", MIN_TURNS, style=".0f"),
        Limit("clean swings", "straying", "between turns, price strays by {} of a swing", at_most=0.13, **SHARE),
    )

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        return cls(bars, swings, *turns_of(bars, swings).stretches).drifting_up()

    @measurement
    def _path(self) -> IntArray:
        """Its turns, and then a row that says whether the first is a low."""
        shift = self.is_mirrored * self.bars.count
        path, starts_low = turns_of(self.bars, self.swings).paths(self.first - shift, self.last - shift, self.scale)
        return np.concatenate([path + shift, [starts_low != self.is_mirrored]])

    @property
    def turns(self) -> IntArray:
        """Bars, (turns, n), padded by repeating the last."""
        return self._path[:-1]

    @measurement
    def turn_count(self) -> IntArray:
        return (self.turns < self.last).sum(0) + 1

    @measurement
    def unevenness(self) -> FloatArray:
        return unevenness(self.turns)

    @measurement
    def straying(self) -> FloatArray:
        return straying(self.bars, self.turns)

    @measurement
    def is_low(self) -> BoolArray:
        return (PLACES + self._path[-1]) % 2 == 1

    @measurement
    def prices(self) -> FloatArray:
        """Of its turns, without what is stray of their shadows."""
        bars, at = self.bars, np.where(self.is_low, self.bars.flipped(self.turns), self.turns)
        longest = LONGEST_SHADOW * bars.mean_range(self.first, self.last)
        tips = np.minimum(bars.high.take(at), np.maximum(bars.open.take(at), bars.close.take(at)) + longest)
        return np.where(self.is_low, -tips, tips)

    @measurement
    def _fit(self) -> FloatArray:
        """By least squares, each side's start and slope, and the distance to its furthest turn: (3, 2 sides, n)."""
        own = np.array([~self.is_low, self.is_low]) & (self.turn_count > PLACES)  # (2, turns, n)
        weights = own / np.maximum(own.sum(1, keepdims=True), 1)
        times, places = (self.turns - self.first) / (self.length - 1), (self.prices - self.centre) / self.price_height
        mean_time, mean_place = ((weights * values).sum(1, keepdims=True) for values in (times, places))
        times, places = own * (times - mean_time), own * (places - mean_place)
        slope = (times * places).sum(1) / np.maximum((times * times).sum(1), TOLERANCE)
        start = mean_place[:, 0] - slope * mean_time[:, 0]
        return np.array([start * OUTWARDS, slope * OUTWARDS, abs(places - slope[:, None] * times).max(1)])

    @measurement
    def starts(self) -> FloatArray:
        return self._fit[0]

    @measurement
    def slopes(self) -> FloatArray:
        return self._fit[1]

    @property
    def miss(self) -> FloatArray:
        return self._fit[2].max(0) / self.widths.mean(0)

    @property
    def entry(self) -> FloatArray:
        """The move into its first turn, as a share of the move out. Where a trend sets off from a lull, nothing turns."""
        first, second = self.turns[:2]
        closes = self.bars.close.take(self.bars.back(first, np.minimum(second - first, LONGEST[0]) * _THIRDS // 3))
        return np.ptp(closes, axis=0) / np.maximum(abs(self.prices[1] - self.prices[0]), TINY)

    def clarity(self, fits: BoolArray) -> FloatArray:
        return clarity_of(self, self.FLAWS, [shape.flaws for shape in self.SHAPES])

    def drawing(self, shape: IntArray) -> Drawing:
        return self.with_sides(np.where(self.turn_count > PLACES, np.array([self.turns, self.prices]), np.nan))
