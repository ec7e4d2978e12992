"""Refuses a comparison whose answer would change if prices were shifted or scaled.

A screenshot's prices are pixel heights, so such a rule would silently mean one thing there and another in a price file.
"""

from __future__ import annotations

import math

from toolkit.patterns.rules.expressions import LEVELS, Expression
from toolkit.patterns.rules.mistakes import Mistake, quoted

_ON_THE_LEVEL = (
    "it depends on the level of prices, which a screenshot does not show; "
    "compare prices with prices and lengths with lengths, as in `b.close >= a.close + 0.5 * R`"
)


def check_units(comparison: Expression) -> None:
    if not comparison.names:
        raise Mistake("it compares only numbers; use a term such as `a.body`")
    _drift(comparison)


def _drift(expression: Expression) -> float:
    """How far a value moves when every price rises by 1: 1 for a level, and 0 for a length or a ratio."""
    op, args = expression.op, expression.args
    if not args:
        return float(op in LEVELS)
    drifts = [_drift(arg) for arg in args]
    if op == "neg":
        return -drifts[0]
    if op in ("*", "/", "abs"):
        if op != "abs" and args[1].op == "number":
            return drifts[0] * args[1].number if op == "*" else drifts[0] / args[1].number
        if op == "*" and args[0].op == "number":
            return args[0].number * drifts[1]
        _check_equal([0.0, *drifts])
        return 0.0
    if op in ("+", "-"):
        _check_powers(expression)
        return drifts[0] + drifts[1] if op == "+" else drifts[0] - drifts[1]
    if op not in ("min", "max"):
        _check_equal(drifts)  # first, since `a.close > 100` is not mended by `100 * R`
    _check_powers(expression)
    _check_equal(drifts)
    return drifts[0]


def _check_equal(drifts: list[float]) -> None:
    if not all(math.isclose(drift, drifts[0], abs_tol=1e-12) for drift in drifts):
        raise Mistake(_ON_THE_LEVEL)


def _check_powers(expression: Expression) -> None:
    for arg in expression.args:
        if arg.power == expression.power or arg.text == "0":
            continue
        if arg.op == "number" and expression.power == 1:
            raise Mistake(f"{arg.text} has no unit; did you mean `{arg.text} * R`, which is in mean ranges?")
        if arg.op == "trend":
            raise Mistake("`trend` is in mean ranges already; compare it with a plain number, as in `trend <= -1`")
        raise Mistake(f"{quoted(expression.text)} mixes a length with a ratio; multiply the ratio by `R` or a length")
