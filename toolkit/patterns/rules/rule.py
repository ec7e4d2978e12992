"""One pattern's rule: its twin, its bare shape, and its text."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from toolkit.core.spans import DIRECTION_NAMES
from toolkit.patterns.descriptions import PatternInfo
from toolkit.patterns.rules import expressions as tree
from toolkit.patterns.rules.expressions import CONTEXT, Expression

VERSION = 1  # of the language

_PAIRS = (
    "fall:rise falls:rises falling:rising fallen:risen fell:rose low:high lows:highs lower:higher lowest:highest "
    "below:above under:over down:up downtrend:uptrend downward:upward downside:upside bottom:top bottoms:tops "
    "bearish:bullish black:white red:green decline:advance support:resistance sellers:buyers morning:evening"
)
_OPPOSITES = {one: other for pair in _PAIRS.split() for one, other in (pair.split(":"), pair.split(":")[::-1])}
_OPPOSITES |= {"upper": "lower", "drop": "rise", "rally": "fall"}
_WORD = re.compile(r"([A-Za-z]+)(?=( (?:shadow|wick|tail|half|third|end))?)")


class Clause(NamedTuple):
    """One entry of a rule's `when`."""

    name: str  # its text, if the file gave it no name
    text: str
    test: Expression

    def rewritten(self, test: Expression, name: str) -> Clause:
        return Clause(test.text if self.name == self.text else name, test.text, test)


@dataclass(frozen=True)
class Rule:
    """A pattern of a fixed number of candles, which is there wherever all its clauses hold.

    >>> from toolkit.patterns.catalogue import rules_named
    >>> (hammer,) = rules_named("Hammer")
    >>> hammer.length, hammer.context, hammer.clauses[0].text
    (1, 7, 'trend <= -1')
    """

    info: PatternInfo
    length: int
    clauses: tuple[Clause, ...]
    precedence: tuple[str, ...] = ()  # names, with its own among them, of which only the first that holds gets a bar
    rivals: tuple[Rule, ...] = field(default=(), compare=False, repr=False)  # those of them that are not shipped
    twin: str | None = None

    @property
    def name(self) -> str:
        return self.info.name

    @cached_property
    def context(self) -> int:
        """How many bars must come before it."""
        return CONTEXT if any(clause.test.looks_back or "R" in clause.test.names for clause in self.clauses) else 0

    @cached_property
    def specificity(self) -> int:
        """How many comparisons it makes. A rule that builds on another has more, so list the highest first."""
        return sum(1 for clause in self.clauses for _ in tree.comparisons(clause.test))

    def shape(self) -> Rule:
        """Without its conditions on what came before."""
        clauses = []
        for clause in self.clauses:
            if (test := tree.without_context(clause.test)) is not None:
                clauses.append(clause if test is clause.test else clause.rewritten(test, clause.name))
        return replace(self, clauses=tuple(clauses))

    def to_toml(self) -> str:
        """A rule file that holds this rule, and any unshipped rivals, and finds exactly what it finds."""
        lines = [f"version = {VERSION}", ""]
        if self.precedence:
            lines += ["# Only the first of these that holds is named on a bar. A rule with a new name is free of it."]
            rows = (self.precedence[start : start + 4] for start in range(0, len(self.precedence), 4))
            lines += ["precedence = [", *(f"    {_toml(row)[1:-1]}," for row in rows), "]", ""]
        rivals = [rival for rival in self.rivals if rival.name != self.name]
        return "\n".join([*lines, *(rule._table() for rule in (self, *rivals))])

    def _table(self) -> str:
        info, lines = self.info, [f"[{_key(self.name)}]"]
        about = {"description": info.description, "aliases": info.aliases, "sets": info.sets}
        lines += [f"{key} = {_toml(value)}" for key, value in about.items() if value]
        lines.append(f'direction = "{DIRECTION_NAMES[info.direction]}"')
        if self.twin:
            lines.append(f"# twin = {_toml(self.twin)}  # remove the first # to have its mirror image too")
        lines.append(f"candles = {self.length}  # {', '.join(tree.LETTERS[: self.length])}")
        if all(clause.name == clause.text for clause in self.clauses):
            lines += ["when = [", *(f"    {_toml(clause.text)}," for clause in self.clauses), "]"]
        else:
            lines += [f"when.{_toml(clause.name)} = {_toml(clause.text)}" for clause in self.clauses]
        return "\n".join(lines) + "\n"


def _toml(value: str | Sequence[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # which is TOML too, for printable text and lists of it


def _key(name: str) -> str:
    return name if name.isascii() else _toml(name)


@lru_cache(maxsize=1024)  # many rules share a clause
def mirrored_clause(clause: Clause) -> Clause:
    return clause.rewritten(tree.mirrored(clause.test), mirrored_words(clause.name))


def mirrored_words(text: str) -> str:
    """What is true of the twin: "long lower shadow after a fall" becomes "long upper shadow after a rise"."""

    def opposite(match: re.Match[str]) -> str:
        word, before_a_part = match[1], match[2]
        other = "upper" if word.lower() == "lower" and before_a_part else _OPPOSITES.get(word.lower())
        return word if other is None else other.capitalize() if word[0].isupper() else other

    return _WORD.sub(opposite, text)
