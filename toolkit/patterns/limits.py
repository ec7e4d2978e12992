"""Named limits on measurements. One line decides whether a pattern holds, and says why in a trader's words."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.errors import UsageError
from toolkit.core.spans import Condition, Spans
from toolkit.patterns.descriptions import PatternInfo, Verdict, infos_named

TOLERANCE = 1e-5  # so that rounding, even to 32 bits, cannot decide a tie
NEAR = 2  # bars; a verdict is on a pattern that ends this close to the bar that is asked about
_OPPOSITES = (
    ("peak", "valley"), ("high", "low"), ("higher", "lower"), ("highest", "lowest"), ("above", "below"), ("rise", "fall"),
)  # fmt: skip
_WORDS = {word: word for pair in _OPPOSITES for word in pair} | {"upper_side": "upper side", "lower_side": "lower side"}
_MIRRORED_WORDS = {word: opposite for pair in _OPPOSITES for word, opposite in (pair[::-1], pair)}
_MIRRORED_WORDS |= {"upper_side": "lower side", "lower_side": "upper side"}


@dataclass(frozen=True)
class Limit:
    """Words in braces, such as {peak}, turn into their opposites for the mirror image.

    What is measured has an array for each measure, and `is_mirrored`.
    """

    name: str
    measure: str  # the attribute that holds the values
    says: str  # with {} where the value goes
    at_least: float = -math.inf
    at_most: float = math.inf
    style: str = ".2f"  # how its numbers are written
    unit: str | None = None  # the attribute that turns it into mean ranges, if it is a share of some height
    needs: str | None = None  # in place of its numbers
    way: str | None = None  # the word for {way}, such as above or rise; a negative value takes its opposite
    otherwise: Limit | None = None  # another way to meet it

    def holds(self, measured: Any) -> BoolArray:
        holds = self._is_within(measured)
        return holds if self.otherwise is None else holds | self.otherwise.holds(measured)

    def _is_within(self, measured: Any) -> BoolArray:
        values = getattr(measured, self.measure)
        if self.at_most == math.inf:
            return values >= self.at_least - TOLERANCE
        if self.at_least == -math.inf:
            return values <= self.at_most + TOLERANCE
        return (values >= self.at_least - TOLERANCE) & (values <= self.at_most + TOLERANCE)

    def margins(self, measured: Any) -> FloatArray:
        values = getattr(measured, self.measure)
        room = np.minimum(values - self.at_least, self.at_most - values)
        room = np.where(self._is_within(measured), np.maximum(room, 0), room)  # what the tolerance forgives is no fault
        room = room * getattr(measured, self.unit) if self.unit else room
        return np.maximum(room, self.otherwise.margins(measured)) if self.otherwise else room

    def conditions(self, measured: Any) -> list[Condition]:
        """How each of the measured fares."""
        columns = getattr(measured, self.measure), self.margins(measured), self.holds(measured), measured.is_mirrored
        found = []
        for value, margin, met, is_mirrored in zip(*(column.tolist() for column in columns), strict=True):
            says, is_negative = self.says, self.way is not None and value < 0
            if self.way:
                says = says.replace("{way}", worded(f"{{{self.way}}}", is_mirrored != is_negative))
            text = worded(
                f"{says}; {self._needs()}",
                is_mirrored,
                format(-value if is_negative else value, "z" + self.style),
            )
            found.append(Condition(worded(self.name, is_mirrored), margin, met, text))
        if self.otherwise:
            others, is_within = self.otherwise.conditions(measured), self._is_within(measured)
            for row in (self.otherwise.holds(measured) & ~is_within).nonzero()[0]:
                found[row] = others[row]
        return found

    def _needs(self) -> str:
        low, high = format(self.at_least, self.style), format(self.at_most, self.style)
        needs, is_slope = f"{low} to {high}", self.way in ("rise", "fall")
        if self.needs or math.inf in (-self.at_least, self.at_most):
            needs = self.needs or (f"at least {low}" if self.at_most == math.inf else f"at most {high}")
        if self.way and self.at_least == -math.inf and not self.needs:
            return f"may {{{self.way}}} by up to {high}" if is_slope else f"may be up to {high} {{{self.way}}}"
        if is_slope:
            return f"needs a {{{self.way}}} of {needs}" if self.at_least else f"needs to {{{self.way}}}"
        return f"needs {needs} {{{self.way}}}" if self.way else f"needs {needs}"


def worded(template: str, is_mirrored: int, value: str = "") -> str:
    return template.format(value, **(_MIRRORED_WORDS if is_mirrored else _WORDS))


def all_hold(limits: Sequence[Limit], measured: Any) -> BoolArray:
    holds = limits[0].holds(measured)
    for limit in limits[1:]:
        holds &= limit.holds(measured)
    return holds


def conditions_of(limits: Sequence[Limit], measured: Any) -> list[list[Condition]]:
    """A list for each of the measured."""
    return [list(row) for row in zip(*(limit.conditions(measured) for limit in limits), strict=True)]


def shortfalls(limits: Sequence[Limit], measured: Any) -> FloatArray:
    """By how much each of the measured misses, over all the limits."""
    return np.sum([np.maximum(-limit.margins(measured), 0) for limit in limits], axis=0)


class MeasuredExplainer:
    """An `Explainer` for a model whose patterns are defined by limits."""

    def _measured(self, candles: Candles, spans: Spans) -> Iterator[tuple[IntArray, Sequence[Limit], Any]]:
        """Some rows of one name at a time, with that name's limits and those rows' measurements."""
        raise NotImplementedError

    def margins(self, candles: Candles, spans: Spans) -> FloatArray:
        """The room left in each pattern's tightest condition. NaN for a name that it lacks."""
        margins = np.full(len(spans), np.nan)
        for rows, limits, measured in self._measured(candles, spans):
            margins[rows] = np.min([limit.margins(measured) for limit in limits], axis=0)
        return margins

    def explain(self, candles: Candles, spans: Spans) -> list[list[Condition]]:
        """Each pattern's conditions. None at all for a name that it lacks."""
        explained: list[list[Condition]] = [[] for _ in range(len(spans))]
        for rows, limits, measured in self._measured(candles, spans):
            for row, conditions in zip(rows, conditions_of(limits, measured), strict=True):
                explained[row] = conditions
        return explained


def verdict(
    info: PatternInfo, first: int, last: int, conditions: Sequence[Condition], found: bool, note: str | None = None
) -> Verdict:
    """With the conditions that fail first, the worst of them at the front."""
    ordered = tuple(sorted(conditions, key=lambda condition: 0 if condition.met else condition.margin))
    shortfall = -sum(condition.margin for condition in conditions if not condition.met) if conditions else math.inf
    return Verdict(info.name, info.direction, int(first), int(last), found, ordered, float(shortfall), note)


def chosen_infos(infos: Sequence[PatternInfo], names: Iterable[str] | None, kind: str) -> tuple[PatternInfo, ...]:
    """Those with these names or aliases, once each and in the order given. All of them for None."""
    if names is None:
        return tuple(infos)
    chosen = []
    for name in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        if not (meant := infos_named(name, infos)):
            raise UsageError(f"no {kind} is called {name!r}; choose from {', '.join(info.name for info in infos)}")
        chosen += meant
    return tuple(dict.fromkeys(chosen))
