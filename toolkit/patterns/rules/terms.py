"""The values of expressions, for many candidate patterns at once. Each is worked out once, whichever rules ask."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from functools import reduce
from typing import Any

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.patterns.rules.expressions import BEFORE, CONTEXT, FLIPPED, LETTERS, PRICES, Expression, combined, part

TOLERANCE = 1e-9  # mean ranges: values this close are equal
MAX_MARGIN = 1000.0  # so that a ratio to nothing still has a margin that JSON can hold
_LEAST_UNIT = 1e-100  # flat candles have no range to measure by

_OPERATIONS: dict[str, Any] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "min": np.minimum, "max": np.maximum,
    "and": np.logical_and, "or": np.logical_or,
}  # fmt: skip
_ORDERS: dict[str, tuple[Any, float]] = {
    "<": (np.less, -TOLERANCE), "<=": (np.less_equal, TOLERANCE),
    ">": (np.greater, TOLERANCE), ">=": (np.greater_equal, -TOLERANCE),
}  # fmt: skip
_PARTS: dict[str, Callable[[Bars], FloatArray]] = {
    "top": lambda bars: np.maximum(bars["open"], bars["close"]),
    "bottom": lambda bars: np.minimum(bars["open"], bars["close"]),
    "mid": lambda bars: (bars["open"] + bars["close"]) * 0.5,
    "rise": lambda bars: bars["close"] - bars["open"],
    "fall": lambda bars: bars["open"] - bars["close"],
    "body": lambda bars: np.abs(bars["rise"]),
    "range": lambda bars: bars["high"] - bars["low"],
    "upper": lambda bars: bars["high"] - bars["top"],
    "lower": lambda bars: bars["bottom"] - bars["low"],
}


class Unit(Enum):
    """Whose mean range lengths are measured in."""

    CONTEXT = 1  # that of the bars before the pattern: R
    AVAILABLE = 2  # likewise; but where those are too few or flat, that of them and the pattern together
    OWN = 3  # that of the pattern's candles, for a rule that needs no context


class Bars(dict[str, FloatArray]):
    """Each part of every candle, by name, worked out when first asked for.

    There is NaN for CONTEXT bars before the first and some after the last, so that any bar can start a candidate.
    """

    def __init__(self, ohlc: FloatArray) -> None:
        self.count = ohlc.shape[1]
        padded = np.empty((4, CONTEXT + self.count + len(LETTERS)))
        padded[:, :CONTEXT] = padded[:, CONTEXT + self.count :] = np.nan
        padded[:, CONTEXT : CONTEXT + self.count] = ohlc
        super().__init__(zip(PRICES, padded, strict=True))

    def __missing__(self, name: str) -> FloatArray:
        self[name] = _PARTS[name](self)
        return self[name]


class Terms:
    """Candidates that start on the bars `first`, or on every bar. Use it under `np.errstate(all="ignore")`.

    `earlier` counts the bars of context that each has, up to CONTEXT. Without it, all are taken to have enough.
    """

    unit: FloatArray  # each candidate's mean range

    def __init__(self, bars: Bars, first: IntArray | None = None, earlier: IntArray | None = None) -> None:
        self.bars, self.first, self.earlier = bars, first, earlier
        self.count = bars.count if first is None else len(first)
        self._values: dict[str, Any] = {}
        self._margins: dict[str, FloatArray] = {}
        self._tolerances: dict[int, Any] = {0: TOLERANCE}

    def measured(self, unit: Unit, length: int) -> Terms:
        """Give it its unit, for patterns of this length."""
        if unit is Unit.OWN:
            self.unit = np.maximum(self._total_range(0, length) / length, _LEAST_UNIT)
            return self
        self.unit = self._total_range(-CONTEXT, 0) / CONTEXT
        if unit is Unit.AVAILABLE and self.earlier is not None:
            self.lacking: BoolArray = (self.earlier < CONTEXT) | ~(self.unit > 0)
            if len(rows := np.flatnonzero(self.lacking)):
                offsets = np.arange(-CONTEXT, length)
                ranges = self.bars["range"][CONTEXT + self.starts(rows)[:, None] + offsets]  # (rows, offsets)
                self.unit[rows] = np.mean(ranges, axis=1, where=offsets >= -self.earlier[rows, None])
        return self

    def starts(self, rows: IntArray) -> IntArray:
        return rows if self.first is None else self.first.take(rows)

    def narrowed(self, rows: IntArray) -> Terms:
        narrow = Terms(self.bars, self.starts(rows), None if self.earlier is None else self.earlier.take(rows))
        narrow.unit = self.unit.take(rows)
        return narrow

    def value(self, expression: Expression) -> Any:
        """A number for each candidate, or one for all; of a test, whether it holds."""
        value = self._values.get(expression.text)
        if value is None:
            value = self._values[expression.text] = self._work_out(expression)
        return value

    def margin(self, test: Expression) -> FloatArray:
        """The room that a test has left, in mean ranges. Negative where it fails."""
        margin = self._margins.get(test.text)
        if margin is None:
            if test.op in FLIPPED:
                margin = self._comparison_margin(cross_multiplied(test))
            else:
                margin = reduce(np.minimum if test.op == "and" else np.maximum, map(self.margin, test.args))
            self._margins[test.text] = margin
        return margin

    def _comparison_margin(self, comparison: Expression) -> FloatArray:
        left, right = map(self.value, comparison.args)
        room = right - left if comparison.op[0] == "<" else left - right
        if comparison.op in ("==", "!="):
            room = np.abs(room) if comparison.op == "!=" else -np.abs(room)
        if comparison.power:
            room /= self.unit if comparison.power == 1 else self.unit**comparison.power
        return np.minimum(np.fmax(room, -MAX_MARGIN), MAX_MARGIN)  # fmax makes 0 / 0 a failure

    def _work_out(self, expression: Expression) -> Any:
        op, args = expression.op, expression.args
        if expression.candle == BEFORE:
            return self._before(op)
        if expression.candle:
            return self._part(op, LETTERS.index(expression.candle))
        if op in FLIPPED:
            return self._compared(expression)
        if op in _OPERATIONS:
            return reduce(_OPERATIONS[op], map(self.value, args))
        if op == "trend":
            return (self.value(part(BEFORE, "close")) - self.value(part(BEFORE, "open"))) / self.unit
        if args:
            return np.abs(self.value(args[0])) if op == "abs" else -self.value(args[0])
        return self.unit if op == "R" else expression.number

    def _compared(self, comparison: Expression) -> BoolArray:
        op, power, (left, right) = comparison.op, comparison.power, comparison.args
        if op in _ORDERS and right.op == "*" and right.args[0].op == "number" and right.args[1].op == "R":
            compare, nudge = _ORDERS[op]  # the commonest form: its limit can carry the tolerance, which saves a pass
            return compare(self.value(left), (right.args[0].number + nudge) * self.unit)
        if power not in self._tolerances:
            self._tolerances[power] = TOLERANCE * (self.unit if power == 1 else self.unit**power)
        if op in (">=", "<"):
            left, right = right, left
        excess, tolerance = self.value(left) - self.value(right), self._tolerances[power]
        if op in ("==", "!="):
            excess = np.abs(excess)
        return excess > tolerance if op in ("<", ">", "!=") else excess <= tolerance

    def _part(self, name: str, offset: int) -> FloatArray:
        """That part of the candle `offset` bars after each candidate's first."""
        series = self.bars[name][CONTEXT + offset :]
        return series[: self.count] if self.first is None else series.take(self.first)

    def _total_range(self, start: int, stop: int) -> FloatArray:
        total = self._part("range", start).copy()
        for offset in range(start + 1, stop):
            total += self._part("range", offset)
        return total

    def _before(self, name: str) -> FloatArray:
        """A price of the context, taken as one candle. With no earlier bar, all four are the pattern's first open."""
        offsets = {"open": [-CONTEXT], "close": [-1]}.get(name, range(-CONTEXT, 0))
        extreme = np.minimum if name == "low" else np.maximum
        if self.earlier is None:
            return reduce(extreme, [self._part(name, offset) for offset in offsets])
        starts = CONTEXT + self.starts(np.arange(self.count))
        prices = [self.bars[name].take(starts + np.maximum(offset, -self.earlier)) for offset in offsets]
        return np.where(self.earlier > 0, reduce(extreme, prices), self._part("open", 0))


def cross_multiplied(comparison: Expression) -> Expression:
    """`a.lower / a.body >= 2` as `a.lower >= 2 * a.body`, whose two sides are lengths."""
    for op, (ratio, limit) in ((comparison.op, comparison.args), (FLIPPED[comparison.op], comparison.args[::-1])):
        if ratio.op == "/" and limit.op == "number" and ratio.args[1].op in ("R", "body", "range", "upper", "lower"):
            return combined(op, ratio.args[0], combined("*", limit, ratio.args[1]))
    return comparison
