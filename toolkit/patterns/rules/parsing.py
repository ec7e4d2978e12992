"""From a condition's text to its tree. Python's parser finds the structure; only what is listed here is let through."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from toolkit.patterns.rules import expressions as tree
from toolkit.patterns.rules.expressions import BEFORE, LETTERS, LEVELS, MOVES, PRICES, SIZES, Expression
from toolkit.patterns.rules.mistakes import Mistake, closest, quoted, suggestion
from toolkit.patterns.rules.units import check_units

MAX_CHARACTERS = 400
MAX_DEPTH = 30  # operations within operations
MAX_NUMBER = 1e6

_PARTS = (*LEVELS, *SIZES, *MOVES)
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}
_FUNCTIONS = ("abs", "min", "max")
_ON_NUMBERS: dict[str, Callable[..., float]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "abs": abs, "min": min, "max": max,
}  # fmt: skip
_AS_TYPED = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "−": "-", "–": "-"})  # as pasted from a page
_OTHER_WORDS = {  # what traders and other programs call things
    "o": "open", "h": "high", "l": "low", "c": "close", "size": "range", "span": "range", "height": "range",
    "middle": "mid", "midpoint": "mid", "real_body": "body", "tail": "lower", "atr": "R", "r": "R",
}  # fmt: skip
_SLIPS = [  # what to say of text that cannot be a condition
    (r"=<", "did you mean `<=`?"),
    (r"=>", "did you mean `>=`?"),
    (r"(?<![<>=!])=(?!=)", "`=` does not compare; did you mean `<=`, `>=` or `==`?"),
    (r"&|\bAND\b", "did you mean `and`?"),
    (r"\||\bOR\b", "did you mean `or`, or `abs(...)`?"),
    (r"!(?!=)|\bNOT\b", "did you mean `not`?"),
    (r"%", "write a share as a product, such as `0.6 * a.range` for 60% of the range"),
    (r"\[", "candles are named by letters, oldest first, such as `a.close` and `b.close`"),
    (r"\*\*|\^|//", "the only arithmetic is + - * /"),
    (r"[^A-Za-z0-9_ .,()<>=!+*/-]", "it may hold only terms, numbers, + - * /, comparisons and brackets"),
    (
        r"\b\d[\d.]*(?![eE][-+]?\d)(?:[A-Za-z_]| R\b| [a-z]\.)|\d[eE][-+]?\d+[A-Za-z_]",
        "put `*` between a number and a term, as in `2 * R`",
    ),
]
_ANY_SLIP = re.compile("|".join(pattern for pattern, _ in _SLIPS))


@lru_cache(maxsize=1024)
def parse_condition(text: str) -> Expression:
    """A tree of comparisons, joined by "and" and "or"."""
    if len(text) > MAX_CHARACTERS:
        raise Mistake(f"it is over the limit of {MAX_CHARACTERS} characters; split it")
    text = " ".join(text.translate(_AS_TYPED).split())
    if _ANY_SLIP.search(text):
        raise Mistake(next(advice for pattern, advice in _SLIPS if re.search(pattern, text)))
    try:
        node = ast.parse(text, mode="eval").body
    except (SyntaxError, MemoryError, RecursionError):  # the last two are how the parser refuses deep brackets
        problem = "its brackets do not pair up" if text.count("(") != text.count(")") else "it cannot be read"
        raise Mistake(f"{problem}; a condition looks like `a.lower >= 2 * a.body`") from None
    return _test(node, wanted=True, depth=0)


def _test(node: ast.expr, wanted: bool, depth: int) -> Expression:
    """Each `not` is pushed down into the comparisons, so that all of them have a margin."""
    _check_depth(depth)
    match node:
        case ast.UnaryOp(op=ast.Not()):
            return _test(node.operand, not wanted, depth + 1)
        case ast.BoolOp():
            op = "and" if isinstance(node.op, ast.And) else "or"
            tests = [_test(each, wanted, depth + 1) for each in node.values]
        case ast.Compare() if all(type(each) in _COMPARISONS for each in node.ops):
            op, tests = "and", []
            sides = [_value(side, depth + 1) for side in (node.left, *node.comparators)]
            for each, (left, right) in zip(node.ops, pairwise(sides), strict=True):
                sign = _COMPARISONS[type(each)]
                if len(sides) > 2 and not tests:  # a chain is about what stands in its middle
                    sign, left, right = tree.FLIPPED[sign], right, left
                tests.append(tree.combined(sign if wanted else _OPPOSITE[sign], left, right))
                check_units(tests[-1])
        case ast.Tuple():
            raise Mistake("a comma cannot stand here; write decimals as `0.5`, and join conditions with `and`")
        case _:
            value = _value(node, depth)
            raise Mistake(f"{quoted(value.text)} is not a comparison; compare it with something by `<=` or `>=`")
    return tree.joined(op if wanted else _OPPOSITE[op], tests)


def _value(node: ast.expr, depth: int) -> Expression:
    _check_depth(depth)
    match node:
        case ast.Attribute(value=ast.Name(id=candle)):
            return _part(candle, node.attr)
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return _number(value)
        case ast.Name():
            return _name(node.id)
        case ast.BinOp() if type(node.op) in _ARITHMETIC:
            return _operation(_ARITHMETIC[type(node.op)], _value(node.left, depth + 1), _value(node.right, depth + 1))
        case ast.UnaryOp(op=ast.USub()):
            return tree.negative(_value(node.operand, depth + 1))
        case ast.UnaryOp(op=ast.UAdd()):
            return _value(node.operand, depth + 1)
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            if name not in _FUNCTIONS:
                raise Mistake(f"there is no function {quoted(name)}; {suggestion(name, _FUNCTIONS)}")
            if not node.args or (name == "abs") != (len(node.args) == 1):
                raise Mistake("`abs` takes one value, and `min` and `max` take two or more")
            return _operation(name, *[_value(arg, depth + 1) for arg in node.args])
    raise Mistake("it may hold only terms such as `a.close`, numbers, + - * /, abs, min and max between comparisons")


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Mistake(f"it is nested more than {MAX_DEPTH} deep; simplify it")


def _number(value: float) -> Expression:
    if abs(value) > MAX_NUMBER:
        raise Mistake(f"a number is over the limit of {MAX_NUMBER:,.0f}; use a smaller one")
    return tree.number(float(value))


def _operation(op: str, *args: Expression) -> Expression:
    if op == "/" and args[1].text == "0":
        raise Mistake("it divides by zero; divide by something else")
    if any(arg.names for arg in args):
        return tree.combined(op, *args)
    return _number(_ON_NUMBERS[op](*[arg.number for arg in args]))


def _name(name: str) -> Expression:
    if name in ("R", "trend"):
        return tree.R if name == "R" else tree.TREND
    meant = _OTHER_WORDS.get(name.lower()) or closest(name, (*_PARTS, "trend"))
    if meant is None:
        raise Mistake(f"{quoted(name)} is not a term; use R, trend, or part of a candle such as `a.close`")
    raise Mistake(f"{quoted(name)} is not a term; did you mean `{'a.' * (meant in _PARTS)}{meant}`?")


def _part(candle: str, name: str) -> Expression:
    if candle != BEFORE and (len(candle) != 1 or candle not in LETTERS):
        advice = suggestion(candle, (*LETTERS, BEFORE), "they are named a, b, c and so on, oldest first")
        raise Mistake(f"there is no candle {quoted(candle)}; {advice}")
    parts = PRICES if candle == BEFORE else _PARTS
    if name in parts:
        return tree.part(candle, name)
    word = name.lower()
    meant = next((each for each in ("upper", "lower") if each in word), _OTHER_WORDS.get(word)) or closest(word, parts)
    if word in ("wick", "shadow"):
        advice = f"did you mean `{candle}.upper` or `{candle}.lower`?"
    else:
        advice = f"did you mean `{candle}.{meant}`?" if meant in parts else f"choose from {', '.join(parts)}"
    raise Mistake(f"`{candle}` has no {quoted(name)}; {advice}")
