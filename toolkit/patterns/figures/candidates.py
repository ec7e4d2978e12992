"""Stretches of bars that may be figures, and what every family of figures measures about them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from toolkit.core.arrays import Array, BoolArray, FloatArray, IntArray
from toolkit.patterns.figures.clarity import Flaw
from toolkit.patterns.limits import TOLERANCE, Limit, all_hold
from toolkit.patterns.swings import TINY, Bars, Swings, first_where, ranges

Result = TypeVar("Result")

# The three scales. A long figure is judged as the short one that it would be on a higher timeframe.
ORDERS = (2, 5, 15)  # of the swings that it is made of
STEPS = np.array([1, 3, 8])  # how many bars stand for one bar of that timeframe
WAITS = np.array([5, 5, 15])  # bars from its last one until it is known; never less than the order
SHORTEST = np.array([4, 49, 131])  # bars
LONGEST = np.array([48, 130, 400])
_SCALE_OF_LENGTH = LONGEST.searchsorted(np.arange(LONGEST[-1] + 1))

LOOK_BACKS = np.array([[3], [6], [12], [24], [48]])  # steps; its surroundings are measured over each of these
MIN_CONTEXT = 3  # bars that must come before it
SHARE: dict[str, Any] = {"style": ".0%", "unit": "height"}  # for a limit on a share of the height


class measurement(Generic[Result]):  # noqa: N801
    """As `functools.cached_property`, without the lock that makes it slow before Python 3.12."""

    def __init__(self, measure: Callable[[Any], Result]) -> None:
        self._measure, self._name, self.__doc__ = measure, measure.__name__, measure.__doc__

    def __get__(self, candidates: Any, owner: type | None = None) -> Result:
        if candidates is None:
            return self  # type: ignore[return-value]
        value = candidates.__dict__[self._name] = self._measure(candidates)
        return value


@dataclass(frozen=True)
class Shape:
    """The geometry of a figure, which serves its mirror image too."""

    name: str
    twin: str | None  # the name of its mirror image, which may be the same; None if that is not looked for
    limits: tuple[Limit, ...]
    flaws: tuple[Flaw, ...] = ()  # what sets one apart from the textbook's, beside the flaws of its whole family
    long_bonus: float = 0.0  # log odds, past the finest scale: the marks hold few long ones, but traders look for them


@dataclass(frozen=True, eq=False)
class Drawing:
    """Bars and prices in the candidates' own image. NaN pads them."""

    points: FloatArray  # (bar and price, points, n): its turns, oldest first
    lines: FloatArray  # (bar and price, lines, 2 ends, n): what a trader would draw
    bounds: FloatArray  # (above and below, 2 ends, n): the prices that it breaks out of, at its first and last bars


class Candidates:
    """Parallel arrays, with the candidates along the last axis. Each measurement is taken when it is first asked for.

    Heights are in mean ranges unless they are called prices. `first` and `last` may lie in either image of `bars`.
    """

    NAME: ClassVar[str]  # of the family, in the model file
    GATES: ClassVar[tuple[Limit, ...]]  # limits that are quick to check, so each thins the crowd for the next
    COMMON: ClassVar[tuple[Limit, ...]] = ()  # the other limits that all its shapes share
    SHAPES: ClassVar[tuple[Shape, ...]]
    IS_LEARNT: ClassVar[bool] = True  # if not, it has no features, and is judged on its clarity alone
    HAS_MARKS: ClassVar[bool] = True  # enough to learn from. If not, each feature must be the higher the better.
    AFTERMATH: ClassVar[IntArray] = WAITS  # bars after its last that it is judged on; never less than the order
    BREAKS_OUT: ClassVar[tuple[bool, bool]] = (True, True)  # whether leaving upwards counts, and downwards

    def __init__(self, bars: Bars, swings: Swings, first: IntArray, last: IntArray) -> None:
        self.bars, self.swings, self.first, self.last = bars, swings, first, last
        self.length = last - first + 1
        self.scale = _SCALE_OF_LENGTH.take(self.length)

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        """Every stretch that is worth measuring."""
        raise NotImplementedError

    def features(self) -> FloatArray:
        """What its quality is judged on, (features, n)."""
        raise NotImplementedError

    def clarity(self, fits: BoolArray) -> FloatArray | None:
        """How close each is to the textbook, (shapes, n), for the shapes that it `fits`. None if that is not judged."""
        return None

    def drawing(self, shape: IntArray) -> Drawing:
        """`shape` gives each one's index in SHAPES."""
        raise NotImplementedError

    def oriented(self) -> Self:
        """Each in the image for which the shapes are written, where `propose` does not settle that."""
        return self

    def fitting(self) -> tuple[Self, BoolArray] | None:
        """Those that have the geometry of some shape, and which shapes each one fits, (shapes, n). Or None."""
        found = self
        for gate in self.GATES:
            rows = gate.holds(found).nonzero()[0]
            if not len(rows):
                return None
            found = found if len(rows) == len(found) else found[rows]
        found = found.oriented()
        fits = np.array([all_hold(shape.limits, found) for shape in self.SHAPES])
        rows = np.flatnonzero(fits.any(0))
        if not len(rows):
            return None
        found, fits = found[rows], fits[:, rows]
        if not self.COMMON:
            return found, fits
        rows = all_hold(self.COMMON, found).nonzero()[0]
        return (found[rows], fits[:, rows]) if len(rows) else None

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: IntArray) -> Self:
        """Some of them, with all that has been measured so far."""
        chosen = object.__new__(type(self))
        chosen.__dict__ = {
            name: value.take(rows, -1) if type(value) is np.ndarray else value for name, value in vars(self).items()
        }
        return chosen

    @measurement
    def is_mirrored(self) -> BoolArray:
        return self.first >= self.bars.count

    @measurement
    def step(self) -> IntArray:
        return STEPS[self.scale]

    @measurement
    def judged_at(self) -> IntArray:
        """The last bar that any measurement may look at."""
        return self.bars.ahead(self.last, self.AFTERMATH[self.scale])

    @measurement
    def mean_range(self) -> FloatArray:
        """In price, of the bars of its timeframe. Ranges grow with the square root of time."""
        return self.bars.mean_range(self.first, self.last) * np.sqrt(self.step)

    @measurement
    def extremes(self) -> FloatArray:
        """Its highest and lowest prices, (2, n)."""
        return self.bars.extremes(self.first, self.last)

    @measurement
    def price_height(self) -> FloatArray:
        return np.maximum(self.extremes[0] - self.extremes[1], TINY)

    @measurement
    def height(self) -> FloatArray:
        return self.price_height / self.mean_range

    def slices(self, count: int) -> tuple[IntArray, IntArray]:
        """The first and last bars of `count` equal parts, each (count, n). Where bars are too few, parts share them."""
        first, last = _slice_offsets(count).take(self.length, axis=-1) + self.first
        return first, last

    def before(self) -> FloatArray:
        """The highest and lowest prices over each look-back, (2, look-backs, n)."""
        return self.bars.extremes(self.bars.back(self.first, LOOK_BACKS * self.step), self.bars.back(self.first, 1))

    @measurement
    def after(self) -> FloatArray:
        """The highest and lowest prices from its end until it is judged, (2, n)."""
        return self.bars.extremes(self.bars.ahead(self.last, 1), self.judged_at)

    @measurement
    def sprawl(self) -> FloatArray:
        """Its height beside that of a random walk of its length, which is about 1."""
        return self.height / np.sqrt(self.length / self.step)

    @property
    def noise(self) -> FloatArray:
        """The mean range of its own candles, as a share of its height."""
        return 1 / (self.height * np.sqrt(self.step))

    def size_features(self) -> list[Array]:
        return [self.length / self.step, self.scale > 0, self.height, self.sprawl]

    def breakouts(self, bounds: FloatArray) -> FloatArray:
        """The first later bar that closes out of bounds, within its own length of being judged. NaN for none."""
        rows, later = ranges(self.last + 1, self.bars.ahead(self.judged_at, self.length))
        start, end = bounds[:, 0, rows], bounds[:, 1, rows]
        upper, lower = start + (end - start) * (later - self.first[rows]) / (self.length[rows] - 1)
        close, slack = self.bars.close[later], TOLERANCE * self.price_height[rows]
        upwards, downwards = close > upper + slack, close < lower - slack
        left_at = first_where(upwards | downwards, rows, later, len(self))
        counts = (upwards & self.BREAKS_OUT[0]) | (downwards & self.BREAKS_OUT[1])
        return np.where((left_at >= 0) & (left_at == first_where(counts, rows, later, len(self))), left_at, np.nan)


def worked_out_once(work: Callable[[Bars, Swings], Result]) -> Callable[[Bars, Swings], Result]:
    """For what several families need. The result is kept for as long as the swings are."""
    results: WeakKeyDictionary[Swings, Result] = WeakKeyDictionary()

    def once(bars: Bars, swings: Swings) -> Result:
        if swings not in results:
            results[swings] = work(bars, swings)
        return results[swings]

    return once


def pairs(
    bars: Bars, starts: Swings, ends: Swings, shortest: int, longest: int = LONGEST[-1]
) -> tuple[IntArray, IntArray]:
    """The first and last bars of each stretch from one swing to another whose length suits their scale."""
    earliest = np.maximum(
        ends.bar + 1 - np.minimum(LONGEST, longest)[ends.scale], bars.run_first[ends.bar] + MIN_CONTEXT
    )
    latest = ends.bar + 1 - np.maximum(SHORTEST, shortest)[ends.scale]
    rows, chosen = ranges(*starts.between(ends.scale, earliest, latest))
    return starts.bar[chosen], ends.bar[rows]


@cache
def _slice_offsets(count: int) -> IntArray:
    """For each length, where each part begins and ends: (2, count, lengths)."""
    lengths = np.arange(LONGEST[-1] + 1)
    edges = (np.arange(count + 1)[:, None] * lengths + (count - 1) // 2) // count
    first = np.minimum(edges[:-1], lengths - 1)
    return np.array([first, np.maximum(edges[1:] - 1, first)])
