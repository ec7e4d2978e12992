"""How given candles fare against a rule's clauses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.spans import Condition
from toolkit.patterns.rules.expressions import CONTEXT
from toolkit.patterns.rules.rule import Clause, Rule
from toolkit.patterns.rules.terms import MAX_MARGIN, Bars, Terms, Unit
from toolkit.patterns.rules.wording import Reading, lack_of_context, sentence

_NO_TREND = -1.0  # the margin of a clause on a context that is not there: that of `trend <= -1` on level prices


class Judge:
    """Judges patterns by the bars that they end on. Use it under `np.errstate(all="ignore")`.

    It takes the last `rule.length` candles, however long a model said that the pattern was.
    """

    def __init__(self, windows: FloatArray, history: IntArray) -> None:
        """`windows` is (patterns, 4, bars); `history` says how many of each one's last bars are real."""
        self._size, self.history = windows.shape[2], np.minimum(history, windows.shape[2])
        self._bars = Bars(windows.swapaxes(0, 1).reshape(4, -1))

    @classmethod
    def at(cls, candles: Candles, last: IntArray, reach: int) -> Judge:
        return cls(candles.windows(last, reach), candles.history()[last])

    def margins(self, rule: Rule, rows: IntArray) -> FloatArray:
        """The room left in the tightest clause. NaN where there are too few candles for the pattern itself."""
        margins, judged = np.full(len(rows), np.nan), self.history[rows] >= rule.length
        terms = self._terms(rule, rows[judged])
        each = [_margin(terms, clause) for clause in rule.clauses]
        margins[judged] = reduce(np.minimum, each, np.full(terms.count, MAX_MARGIN))
        return margins

    def conditions(self, rules: Sequence[Rule | None]) -> Iterator[tuple[int, list[Condition], str | None]]:
        """For each row that has a rule and enough candles: the row, its conditions, and what its context lacks."""
        groups: dict[tuple[int, int], list[tuple[int, Rule]]] = {}  # rules of one length and unit share their terms
        for row, (rule, history) in enumerate(zip(rules, self.history.tolist(), strict=True)):
            if rule is not None and history >= rule.length:
                groups.setdefault((rule.length, rule.context), []).append((row, rule))
        for group in groups.values():
            terms = self._terms(group[0][1], np.array([row for row, _ in group]))
            for index, (row, rule) in enumerate(group):
                reading = Reading(terms, index, rule.length)
                lack = lack_of_context(reading) if rule.context and terms.lacking[index] else None
                yield row, [_condition(reading, clause, lack) for clause in rule.clauses], lack

    def _terms(self, rule: Rule, rows: IntArray) -> Terms:
        earlier = np.minimum(self.history[rows] - rule.length, CONTEXT)
        terms = Terms(self._bars, (rows + 1) * self._size - rule.length, earlier)
        return terms.measured(Unit.AVAILABLE if rule.context else Unit.OWN, rule.length)


def _margin(terms: Terms, clause: Clause) -> FloatArray:
    margin = terms.margin(clause.test)
    margin = np.where(terms.value(clause.test), np.maximum(margin, 0), np.minimum(margin, 0))  # rounding may stray
    return np.where(terms.lacking, _NO_TREND, margin) if clause.test.looks_back else margin


def _condition(reading: Reading, clause: Clause, lack: str | None) -> Condition:
    if lack and clause.test.looks_back:
        return Condition(clause.name, _NO_TREND, False, lack)
    met, margin = reading.holds(clause.test), reading.terms.margin(clause.test).item(reading.row)
    return Condition(clause.name, max(0.0, margin) if met else min(0.0, margin), met, sentence(reading, clause.test))
