"""The tree that a condition is parsed into, and the ways in which one is rewritten."""

from __future__ import annotations

from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

CONTEXT = 7  # bars before a pattern that give it a trend and a scale
LETTERS = ascii_lowercase  # a pattern's candles, oldest first
BEFORE = "before"  # the context, taken as one candle
PRICES = ("open", "high", "low", "close")
LEVELS = (*PRICES, "top", "bottom", "mid")  # places on the price axis
SIZES = ("body", "range", "upper", "lower")  # lengths, which are never negative
MOVES = ("rise", "fall")  # lengths with a sign

FLIPPED = {
    "<": ">",
    "<=": ">=",
    ">": "<",
    ">=": "<=",
    "==": "==",
    "!=": "!=",
}  # each comparison, with its sides swapped
_BINDING = {"or": 1, "and": 2, **dict.fromkeys(FLIPPED, 3), "+": 4, "-": 4, "*": 5, "/": 5, "neg": 6}
_TIGHTEST = 7
_UPSIDE_DOWN = {"high": "low", "top": "bottom", "upper": "lower", "rise": "fall", "min": "max"}
_UPSIDE_DOWN |= {other: one for one, other in _UPSIDE_DOWN.items()}


class Expression(NamedTuple):
    """A number, a term or an operation. Two with the same `text` are the same, so their values can be shared."""

    op: str  # "number", "R", "trend", a part of a candle, an operator or a function
    text: str  # as a rule file would have it
    args: tuple[Expression, ...] = ()
    power: int = 0  # of price: 0 for a plain number, 1 for a length or a level. A comparison has that of its sides.
    names: frozenset[str] = frozenset()  # the letters that it mentions, and "R", "trend" and "before"
    number: float = 0.0
    candle: str = ""  # whose part it is: a letter, or BEFORE

    @property
    def looks_back(self) -> bool:
        """Whether it asks what came before the pattern. R alone does not: that is only a scale."""
        return "trend" in self.names or BEFORE in self.names


R = Expression("R", "R", power=1, names=frozenset({"R"}))
TREND = Expression("trend", "trend", names=frozenset({"trend"}))


def number(value: float) -> Expression:
    return Expression("number", repr(value + 0.0).removesuffix(".0"), number=value + 0.0)


def part(candle: str, name: str) -> Expression:
    return Expression(name, f"{candle}.{name}", (), 1, frozenset((candle,)), 0.0, candle)


def combined(op: str, *args: Expression) -> Expression:
    first, last = args[0], args[-1]
    if op not in _BINDING:
        text = f"{op}({', '.join(arg.text for arg in args)})"
    elif op == "neg":
        text = "-" + _bracketed(first, _TIGHTEST)
    else:
        binding = _BINDING[op]
        text = f" {op} ".join([_bracketed(first, binding), *[_bracketed(arg, binding + 1) for arg in args[1:]]])
    if op in ("*", "/"):
        power = first.power + last.power if op == "*" else first.power - last.power
    else:
        power = next((arg.power for arg in args if arg.power), 0)  # a bare 0 goes with any power
    return Expression(op, text, args, power, first.names.union(*[arg.names for arg in args[1:]]))


def _bracketed(expression: Expression, binding: int) -> str:
    return expression.text if _BINDING.get(expression.op, _TIGHTEST) >= binding else f"({expression.text})"


def negative(expression: Expression) -> Expression:
    if expression.op == "number":
        return number(-expression.number)
    return expression.args[0] if expression.op == "neg" else combined("neg", expression)


def joined(op: str, tests: list[Expression]) -> Expression:
    """Tests joined by "and" or "or"."""
    flat = [each for test in tests for each in (test.args if test.op == op else (test,))]
    return flat[0] if len(flat) == 1 else combined(op, *flat)


def comparisons(test: Expression) -> Iterator[Expression]:
    if test.op in FLIPPED:
        yield test
    else:
        for arg in test.args:
            yield from comparisons(arg)


def shifted(expression: Expression, candles: int) -> Expression:
    """The same, said of later candles: by 1, `a` becomes `b`."""
    if expression.args:
        return combined(expression.op, *[shifted(arg, candles) for arg in expression.args])
    if expression.candle in ("", BEFORE):
        return expression
    return part(LETTERS[LETTERS.index(expression.candle) + candles], expression.op)


def without_context(test: Expression) -> Expression | None:
    """What is left to ask if all that it asks of earlier candles is granted."""
    if not test.looks_back:
        return test
    if test.op in FLIPPED:
        return None
    left = [rest for arg in test.args if (rest := without_context(arg)) is not None]
    granted = not left or (test.op == "or" and len(left) < len(test.args))
    return None if granted else joined(test.op, left)


def mirrored(test: Expression) -> Expression:
    """The test that holds wherever this one would on negated prices, written as a person would write it."""
    if test.op not in FLIPPED:
        return combined(test.op, *map(mirrored, test.args))
    (left, left_negated), (right, right_negated) = map(_mirrored_value, test.args)
    op = FLIPPED[test.op] if left_negated else test.op
    return combined(op, left, right if left_negated == right_negated else negative(right))


def _mirrored_value(value: Expression) -> tuple[Expression, bool]:
    """Its value on negated prices, as an expression of the real ones, and whether that is to be negated."""
    op = value.op
    if value.candle:
        return part(value.candle, _UPSIDE_DOWN.get(op, op)), op in LEVELS
    if not value.args:
        return value, op == "trend"
    args, negated = zip(*map(_mirrored_value, value.args), strict=True)
    if op == "neg":
        return args[0], not negated[0]
    if op == "abs":
        return combined(op, *args), False
    if op in ("*", "/"):
        return combined(op, *args), negated[0] != negated[1]
    if op in ("min", "max"):
        if all(negated):
            return combined(_UPSIDE_DOWN[op], *args), True
        return combined(op, *[negative(arg) if minus else arg for arg, minus in zip(args, negated, strict=True)]), False
    if op == "-" and all(negated):
        return combined("-", args[1], args[0]), False
    if negated[0] == negated[1]:
        return combined(op, *args), negated[0]
    return combined("-" if op == "+" else "+", *args), negated[0]
