"""A comparison and its real numbers, in a trader's words.

Lengths are given as ratios or in mean ranges, and never as prices: those of a screenshot are pixel heights.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from toolkit.patterns.rules.expressions import BEFORE, CONTEXT, FLIPPED, LETTERS, LEVELS, MOVES, SIZES, Expression
from toolkit.patterns.rules.terms import TOLERANCE, Terms, cross_multiplied

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_NOUNS = {
    "upper": "upper shadow", "lower": "lower shadow", "top": "body's top", "bottom": "body's bottom",
    "mid": "body's middle",
}  # fmt: skip
_EARLIER = {
    "open": f"open {CONTEXT} candles earlier", "close": "close just before the pattern",
    "high": f"high of the {CONTEXT} candles before", "low": f"low of the {CONTEXT} candles before",
}  # fmt: skip
_NEEDS = {">=": "", ">": "more than ", "<=": "at most ", "<": "under ", "==": "exactly ", "!=": "anything but "}
_ALLOWS = {
    ">=": "{} is enough", ">": "more than {} is enough", "<=": "up to {} is allowed", "<": "under {} is allowed",
    "==": "{} is asked for", "!=": "anything but {} is allowed",
}  # fmt: skip
_MAX_REMEMBERED = 2048


class Reading(NamedTuple):
    """One candidate among some terms."""

    terms: Terms
    row: int
    length: int

    def holds(self, test: Expression) -> bool:
        return bool(self.terms.value(test).item(self.row))

    def amount(self, value: Expression) -> float:
        """In mean ranges, if it is a length."""
        if value.op == "number":
            return value.number
        amount, unit = self.terms.value(value).item(self.row), self.terms.unit.item(self.row)
        if value.power == 1:
            return float(amount / unit) if unit else 0.0
        return float(amount / self.terms.unit[self.row] ** value.power if value.power else amount)


_Phrase = Callable[[Reading, bool], str]  # says how one comparison fares, given whether it is met
_phrases: dict[tuple[str, bool], _Phrase] = {}


def _candle_name(letter: str) -> str:
    index = LETTERS.index(letter)
    return f"{_ORDINALS[index]} candle" if index < len(_ORDINALS) else f"candle {letter}"


def shifted_name(name: str, candles: int) -> str:
    """A condition's name, said of later candles."""
    later = dict(zip(_ORDINALS, _ORDINALS[candles:], strict=False))
    words = name.split(" ")
    if not any(word in _ORDINALS for word in words):
        return f"{_candle_name(LETTERS[candles])}: {name}"
    return " ".join(later.get(word, word) for word in words)


def lack_of_context(reading: Reading) -> str:
    earlier = CONTEXT if reading.terms.earlier is None else reading.terms.earlier.item(reading.row)
    if earlier == CONTEXT:
        return f"the {CONTEXT} candles before it are flat, so they give no scale"
    count = {0: "no candle comes", 1: "only 1 candle comes"}.get(earlier, f"only {earlier} candles come")
    return f"{count} before it; needs {CONTEXT} earlier candles"


def sentence(reading: Reading, test: Expression) -> str:
    """Of comparisons joined by "and" or "or", it tells of those that decide."""
    met = reading.holds(test)
    if test.op not in FLIPPED:
        deciding = [sentence(reading, each) for each in test.args if reading.holds(each) == met]
        return ("; or else " if test.op == "or" and not met else "; and ").join(dict.fromkeys(deciding))
    key = test.text, reading.length == 1
    phrase = _phrases.get(key)
    if phrase is None:
        if len(_phrases) > _MAX_REMEMBERED:
            _phrases.clear()
        phrase = _phrases[key] = _phrase(cross_multiplied(test), alone=reading.length == 1)
    return phrase(reading, met)


def _phrase(comparison: Expression, alone: bool) -> _Phrase:
    """Choose the form of sentence that suits a comparison. `alone` says that the pattern has one candle."""
    op, (left, right) = comparison.op, comparison.args
    if _limit_rank(left) > _limit_rank(right):
        op, left, right = FLIPPED[op], right, left
    subject = _noun(left, alone)
    factor, base = _factored(right)
    if left.op == "trend" and right.op == "number":
        return partial(_move, f"the {CONTEXT} candles before it", ("rose", "fell"), 1, left, op, right)
    if left.op in MOVES and (base.op == "R" or right.text == "0"):
        candle = "the candle" if alone else _candle_name(left.candle)
        return partial(_move, candle, ("rises", "falls"), 1 if left.op == "rise" else -1, left, op, right)
    level = right.args[0] if right.op in ("+", "-") else right
    if _is_level(left) and _is_level(level) and (level is right or not _is_level(right.args[1])):
        return partial(_position, subject, "the " + _noun(level, alone), left, op, level, right)
    if left.power == 1 and base.op in SIZES + MOVES and factor > 0:
        whole = "its " + _noun(base, True) if base.candle == left.candle and not alone else "the " + _noun(base, alone)
        return partial(_ratio, subject, whole, left, op, factor, base)
    if _is_level(left) or _is_level(right):
        return partial(_position, subject, "the " + _noun(right, alone), left, op, right, right)
    return partial(_size, subject, left, op, right)


def _limit_rank(side: Expression) -> int:
    """How much a side looks like the limit, and not like the thing that is measured."""
    if side.names <= {"R"}:
        return 2
    return int(side.op == "*" or (side.op in ("+", "-") and side.args[1].names <= {"R"}))


def _factored(value: Expression) -> tuple[float, Expression]:
    if value.op in ("*", "/") and value.args[1].op == "number":
        factor = value.args[1].number
        return factor if value.op == "*" else 1 / factor, value.args[0]
    if value.op == "*" and value.args[0].op == "number":
        return value.args[0].number, value.args[1]
    return 1.0, value


def _is_level(value: Expression) -> bool:
    return value.op in LEVELS or (value.op in ("min", "max") and all(map(_is_level, value.args)))


def _noun(value: Expression, alone: bool) -> str:
    op, args = value.op, value.args
    if value.candle == BEFORE:
        return _EARLIER[op]
    if value.candle:
        noun, candle = _NOUNS.get(op, op), _candle_name(value.candle)
        if alone:
            return noun
        return candle.replace("candle", noun) if op not in MOVES and candle.endswith("candle") else f"{candle}'s {noun}"
    if op == "abs" and args[0].op in MOVES:
        return _noun(args[0]._replace(op="body"), alone)
    if op == "abs" and args[0].op == "-":
        one, other = (_noun(arg, alone) for arg in args[0].args)
        return f"{'distance' if _is_level(args[0].args[0]) else 'difference'} between the {one} and the {other}"
    if op == "-" and all(map(_is_level, args)):
        return f"height of the {_noun(args[0], alone)} above the {_noun(args[1], alone)}"
    if op in ("min", "max") and all(arg.candle for arg in args):
        stem = {"min": ("small", "low"), "max": ("larg", "high")}[op][_is_level(value)]
        *others, last = (_noun(arg, alone) for arg in args)
        return f"{stem}{'er' if len(args) == 2 else 'est'} of the {', the '.join(others)} and the {last}"
    return f"value of `{value.text}`"


def _figure(amount: float, limit: float | None = None, digits: int = 2) -> str:
    """Short, but with enough digits to be told from its limit."""
    if not math.isfinite(amount):
        return "undefined" if math.isnan(amount) else "unlimited"
    if limit is not None:
        while digits < 6 and round(amount, digits) == round(limit, digits) and abs(amount - limit) > TOLERANCE:
            digits += 1
    return f"{round(amount, digits) + 0.0:.10g}"


def _mean_ranges(amount: float, limit: float) -> str:
    figure = _figure(amount, limit)
    return "1 mean range" if figure == "1" else f"{figure} mean ranges"


def _against(op: str, limit: str, met: bool) -> str:
    return f" ({_ALLOWS[op].format(limit)})" if met else f"; needs {_NEEDS[op]}{limit}"


def _size(subject: str, left: Expression, op: str, right: Expression, reading: Reading, met: bool) -> str:
    amount, limit = reading.amount(left), reading.amount(right)
    measured = _mean_ranges(amount, limit) if left.power == 1 else _figure(amount, limit)
    return f"{subject} is {measured}{_against(op, _figure(limit, amount), met)}"


def _ratio(
    subject: str, whole: str, left: Expression, op: str, factor: float, base: Expression, reading: Reading, met: bool
) -> str:
    amount, base_amount = reading.amount(left), reading.amount(base)
    if not base_amount > TOLERANCE:  # nothing to take a share of
        both = f"{subject} is {_mean_ranges(amount, 0)} and {whole} is {_figure(base_amount)}"
        return both if met else f"{both}; needs {_NEEDS[op]}{factor:.4g} times {whole}"
    ratio = amount / base_amount
    if factor < 1:
        share = _figure(100 * ratio, 100 * factor, digits=0)
        return f"{subject} is {share}% of {whole}{_against(op, f'{100 * factor:.4g}%', met)}"
    times = _figure(ratio, factor, digits=1 if ratio >= 1 else 2)
    return f"{subject} is {times} times {whole}{_against(op, f'{factor:.4g}', met)}"


def _move(
    subject: str, verbs: tuple[str, str], sign: int, left: Expression, op: str, right: Expression,
    reading: Reading, met: bool,
) -> str:  # fmt: skip
    """`sign` times the left side is a rise."""
    rise, limit, op = sign * reading.amount(left), sign * reading.amount(right), op if sign > 0 else FLIPPED[op]
    told = f"{subject} {verbs[rise < 0]} {_mean_ranges(abs(rise), abs(limit))}"
    if abs(rise) <= TOLERANCE:
        told = f"{subject} neither {verbs[0]} nor {verbs[1]}"
    downwards = limit < 0 or (limit == 0 and op[0] == "<")
    way, op = ("fall", FLIPPED[op]) if downwards else ("rise", op)
    if limit == 0 and op[0] == ">":
        return told if met else f"{told}; needs a {way}"
    if met and (rise < 0) == downwards:
        return told + _against(op, _figure(abs(limit)), met)
    wanted = f"a {way} of {_NEEDS[op]}{_figure(abs(limit))}"
    return f"{told} ({wanted} is allowed)" if met else f"{told}; needs {wanted}"


def _position(
    subject: str, mark: str, left: Expression, op: str, level: Expression, right: Expression,
    reading: Reading, met: bool,
) -> str:  # fmt: skip
    """The right side is `level`, or that with some slack added."""
    zero = reading.amount(level)
    height, limit = reading.amount(left) - zero, reading.amount(right) - zero
    if abs(height) <= TOLERANCE:
        told = f"{subject} is level with {mark}"
    else:
        told = f"{subject} is {_mean_ranges(abs(height), abs(limit))} {'above' if height > 0 else 'below'} {mark}"
    if abs(limit) <= TOLERANCE:
        places = {">=": "at or above", ">": "above", "<=": "at or below", "<": "below", "==": "at", "!=": "clear of"}
        return told if met else f"{told}; needs to be {places[op]} it"
    side, op = ("above", op) if limit > 0 else ("below", FLIPPED[op])
    if met:  # slack that was not used goes without saying
        return told + _against(op, _figure(abs(limit)), met) if height * limit > 0 else told
    return f"{told}; needs to be {_NEEDS[op]}{_figure(abs(limit))} {side} it"
