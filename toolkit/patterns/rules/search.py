"""Finding where rules hold in a series."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from toolkit.core.arrays import BoolArray, IntArray
from toolkit.core.candles import Candles
from toolkit.patterns.rules.expressions import CONTEXT, Expression
from toolkit.patterns.rules.rule import Rule
from toolkit.patterns.rules.terms import Bars, Terms, Unit

CHUNK = 65_536  # bars: few enough for their terms to stay in cache, and enough for Python's own time not to count
_WORTH_NARROWING = 0.4  # gathering the survivors pays once they are under this share of the candidates,
_FEW = 400  # unless those are so few that a step costs the same anyway


@dataclass(frozen=True, eq=False)
class Query:
    """A rule, made ready to be looked for."""

    name: str
    length: int
    steps: tuple[Expression, ...]  # all must hold
    unit: Unit

    @classmethod
    def of(cls, rule: Rule, any_context: bool = False) -> Query:
        tests = [clause.test for clause in rule.clauses]
        steps = tuple(step for test in tests for step in (test.args if test.op == "and" else (test,)))
        unit = Unit.OWN if not rule.context else Unit.AVAILABLE if any_context else Unit.CONTEXT
        return cls(rule.name, rule.length, steps, unit)

    @property
    def reach(self) -> int:
        return self.length + (0 if self.unit is Unit.OWN else CONTEXT)


class _Survivors:
    """The candidates that have passed some tests. Rules that begin with the same tests share these."""

    def __init__(self, terms: Terms, alive: BoolArray | None = None) -> None:
        self._terms, self._alive = terms, alive
        self.count = terms.count if alive is None else np.count_nonzero(alive)
        self._next: dict[str, _Survivors] = {}

    def passing(self, test: Expression) -> _Survivors:
        if test.text not in self._next:
            if self._terms.count > _FEW and self.count < _WORTH_NARROWING * self._terms.count:
                self._terms, self._alive = self._terms.narrowed(self._rows()), None
            holds = self._terms.value(test)
            self._next[test.text] = _Survivors(self._terms, holds if self._alive is None else holds & self._alive)
        return self._next[test.text]

    def _rows(self) -> IntArray:
        return np.arange(self.count) if self._alive is None else self._alive.nonzero()[0]

    def starts(self) -> IntArray:
        return self._terms.starts(self._rows())


class Chunk:
    """The patterns that end on the bars from `start` to `stop`. Its answers count bars from `start`."""

    def __init__(self, candles: Candles, start: int, stop: int, reach: int) -> None:
        self.start, self.count, self._lead = start, stop - start, min(start, reach - 1)
        bars = slice(start - self._lead, stop)
        piece = Candles(candles.ohlc[:, bars], candles.breaks[bars])
        self._bars = Bars(piece.ohlc)
        self._history = piece.history() if piece.breaks[1:].any() else np.arange(1, len(piece) + 1, dtype=np.int32)
        self._roots: dict[tuple[Unit, int], _Survivors] = {}
        self._ends: dict[Query, IntArray] = {}

    def history(self, bars: IntArray) -> IntArray:
        """The length of the unbroken run that ends on each bar, as far back as any rule reaches."""
        return self._history.take(bars + self._lead)

    def ends(self, query: Query) -> IntArray:
        """The last bar of each place where it holds."""
        if query not in self._ends:
            survivors = self._root(query.unit, 0 if query.unit is Unit.CONTEXT else query.length)
            for step in query.steps:
                if survivors.count:
                    survivors = survivors.passing(step)
            last = survivors.starts() + (query.length - 1)
            last = last[last.searchsorted(self._lead) : last.searchsorted(self._bars.count)]
            needed = query.reach if query.unit is Unit.CONTEXT else query.length
            self._ends[query] = last[self._history.take(last) >= needed] - self._lead
        return self._ends[query]

    def winners(self, contest: tuple[Query, ...]) -> IntArray:
        """For each bar, the place of the first query that holds there, or -1."""
        winners = np.full(self.count, -1, np.int16)
        for place in reversed(range(len(contest))):
            winners[self.ends(contest[place])] = place
        return winners

    def _root(self, unit: Unit, length: int) -> _Survivors:
        if (unit, length) not in self._roots:
            earlier = np.minimum(self._history - 1, CONTEXT) if unit is Unit.AVAILABLE else None
            terms = Terms(self._bars, earlier=earlier).measured(unit, length)
            usable = terms.unit > 0
            if unit is Unit.CONTEXT:
                usable &= self._history > CONTEXT
            self._roots[unit, length] = _Survivors(terms, usable)
        return self._roots[unit, length]


def chunks(candles: Candles, reach: int) -> Iterator[Chunk]:
    for start in range(0, len(candles), CHUNK):
        yield Chunk(candles, start, min(start + CHUNK, len(candles)), reach)
