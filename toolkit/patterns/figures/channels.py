"""Triangles, rectangles, wedges and broadening figures: price swings to and fro between two straight sides."""

from __future__ import annotations

from typing import Self

import numpy as np

from toolkit.core.arrays import Array, FloatArray
from toolkit.patterns.figures.candidates import SHARE, Shape, measurement, pairs
from toolkit.patterns.figures.clarity import Flaw
from toolkit.patterns.figures.sides import (
    OUTWARDS,
    TOUCH,
    Sided,
    ends_of_sides,
    fills_sides,
    is_flat,
    sides_are,
    slopes,
)
from toolkit.patterns.limits import Limit
from toolkit.patterns.swings import Bars, Swings

_NARROWEST = 0.1  # in heights; nearer the apex than this, a place between the sides means little
_LONGEST_RUN = 1.4  # of a figure, beside its mean run
_CONVERGES, _FLAT_TOP = Flaw("narrowing", 0.5, 0.8), Flaw("upper_tilt", 0.04, 0.2)
_ALSO_A_TRIPLE_TOP = Flaw("turn_count", 6, 4)  # a rectangle of five touches may be better known so


class Channels(Sided):
    """The shapes are written for figures that drift upwards."""

    NAME = "channels"
    GATES = (
        Limit("compact", "looseness", "it is {} times as tall as its candles and its length suggest", at_most=1.05),
        Limit(
            "swings to and fro",
            "overlap",
            "its first, middle and last thirds overlap by {} of its height",
            at_least=0.25,
            **SHARE,
        ),
    )
    COMMON = (
        fills_sides(0.34),
        Limit("starts and ends at a side", "end_gap",
              "its first and last candles are within {} of its height from a side", at_most=0.22, **SHARE),
        Limit("five touches", "fifth_touch",
              "three turns come within {} of its height from one side, and two from the other", at_most=TOUCH, **SHARE),
    )  # fmt: skip
    SHAPES = (
        Shape("symmetrical_triangle", "symmetrical_triangle",
              (slopes("upper", "fall", 0.06), slopes("lower", "rise", 0.06), sides_are("converging", at_most=0.65)),
              (Flaw("upper_fall", 0.2, 0.08), Flaw("lower_rise", 0.2, 0.08), _CONVERGES)),
        Shape("ascending_triangle", "descending_triangle",
              (is_flat("upper", 0.13), slopes("lower", "rise", 0.22), sides_are("converging", at_most=0.76)),
              (_FLAT_TOP, _CONVERGES)),
        Shape("rectangle", "rectangle", (is_flat("upper", 0.22), is_flat("lower", 0.22)),
              (_FLAT_TOP, Flaw("lower_tilt", 0.04, 0.2), _ALSO_A_TRIPLE_TOP)),
        Shape("broadening", "broadening", (sides_are("diverging", at_least=1.35),),
              (Flaw("narrowing", 1.9, 1.3), Flaw("lower_rise", -0.1, 0.1))),
        Shape("rising_wedge", "falling_wedge", (slopes("upper", "rise", 0.15), sides_are("converging", at_most=0.7)),
              (Flaw("upper_rise", 0.35, 0.12), Flaw("narrowing", 0.45, 0.7))),
    )  # fmt: skip

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        return cls(bars, swings, *pairs(bars, swings.turns(bars), ends_of_sides(bars, swings), shortest=9))

    def oriented(self) -> Self:
        return self.drifting_up()

    @property
    def run(self) -> FloatArray:
        """The mean number of bars from one turn to the next."""
        return self.length / (self.bars.turns_inside(self.first, self.last) + 1)

    @property
    def looseness(self) -> FloatArray:
        """As `sprawl`, but where price runs straight from turn to turn, it may be as tall as such a run can reach."""
        return self.sprawl / np.maximum(_LONGEST_RUN * self.run / np.sqrt(self.length), 1)

    @measurement
    def overlap(self) -> FloatArray:
        highs, lows = self.bars.extremes(*self.slices(3))
        return (highs.min(0) - lows.max(0)) / self.price_height

    def features(self) -> FloatArray:
        sides = [
            self.upper_rise, self.lower_rise, self.upper_tilt, self.lower_tilt, *abs(self.slopes * self.height),
            self.narrowing, self.widths[1] * self.height, self.widths.max(0),
        ]  # fmt: skip
        groups = self.size_features(), sides, self._fit(), self._crossings(), self._surroundings()
        return np.array([feature for group in groups for feature in group], float)

    def _fit(self) -> list[Array]:
        """How well the sides fit, all along it."""
        gaps, touches = self.gaps, self.touches * self.height
        thirds = gaps.reshape(2, 3, -1, len(self)).min(2) * self.height
        quarters = gaps.reshape(2, 4, -1, len(self)).min(2)
        reach = np.sort(self.outline, axis=1)
        short_of_extreme = (reach[:, -1:] - reach[:, [-2, -4, -6]]) * self.height  # little, if a side is flat
        return [
            self.filling, self.overlap, *gaps.mean(1), *gaps.max(1), *(self.end_gaps * self.height),
            *touches[0, 1:], *touches[1, 1:], *touches.min(0)[1:], *touches.max(0),
            *thirds[0], *thirds[1], *thirds.max(1), *quarters.mean(1), *short_of_extreme[0], *short_of_extreme[1],
        ]  # fmt: skip

    def _crossings(self) -> list[Array]:
        """How busily price crosses from side to side."""
        width = self.widths[0] + (self.widths[1] - self.widths[0]) * self.times
        room = self.gaps / np.maximum(width, _NARROWEST)
        place = room[1] - room[0]  # (slices, n): from -1 at the lower side to 1 at the upper
        widest_void = np.minimum(np.minimum(room[:, :-2], room[:, 1:-1]), room[:, 2:]).max(1)
        moves = abs(place[1:] - place[:-1]).mean(0), abs(place[2:] - place[:-2]).mean(0)
        return [
            self.run,
            self.length / self.run,
            *moves,
            place.std(0),
            abs(place.mean(0)),
            *widest_void,
            widest_void.max(0),
        ]

    def _surroundings(self) -> list[Array]:
        """Whether price comes from outside the sides, and leaves them."""
        bars, duration, before = self.bars, self.length - 1, self.before()
        later = (self.judged_at - self.first) / duration
        next_bar = np.minimum(self.last + self.step, self.judged_at)
        at_once = self.beyond_sides(np.array([bars.high[next_bar], bars.low[next_bar]]), 1)
        in_the_end = self.beyond_sides(self.after, later)
        closing = self.beyond_sides(bars.close[self.judged_at], later)
        entry = self.beyond_sides(before[:, 1], -4 * self.step / duration)
        earlier = (before - self.centre) * OUTWARDS[:, None] / self.price_height  # (2, look-backs, n)
        return [
            *at_once, at_once.max(0), in_the_end.max(0), in_the_end.min(0), closing.max(0), entry.max(0), entry.min(0),
            *earlier[0, ::2], *earlier[1, ::2], *earlier.max(0),
        ]  # fmt: skip
