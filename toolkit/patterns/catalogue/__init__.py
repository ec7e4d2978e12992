"""The shipped rules, which are the TOML files in this folder, and how names are matched with them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from toolkit.patterns.descriptions import infos_named
from toolkit.patterns.rules.files import Scope, parse_in_scope
from toolkit.patterns.rules.rule import Rule

FOLDER = Path(__file__).parent
FILES = ("classic", "one_candle", "two_candles", "three_candles", "longer", "structure")  # each may use those before


@cache
def _loaded(files: int) -> tuple[tuple[Rule, ...], Scope]:
    """The rules of the first few files, and what they let a later file use."""
    if not files:
        return (), Scope()
    earlier, scope = _loaded(files - 1)
    path, scope = FOLDER / f"{FILES[files - 1]}.toml", scope.copy()
    rules = parse_in_scope(path.read_text(encoding="utf-8"), path.name, scope)
    return (*earlier, *(replace(rule, rivals=()) if rule.rivals else rule for rule in rules)), scope


def classic_rules() -> tuple[Rule, ...]:
    """The classic 14, in the order of their class ids."""
    return _loaded(1)[0]


def shipped_rules() -> tuple[Rule, ...]:
    """Every shipped rule, in a fixed order that begins with the classic 14.

    >>> [rule.name for rule in shipped_rules() if "structure" in rule.info.sets]
    ['bullish_fair_value_gap', 'bearish_fair_value_gap']
    """
    return _loaded(len(FILES))[0]


def shipped_scope() -> Scope:
    return _loaded(len(FILES))[1]


def rules_named(name: str, among: Sequence[Rule] | None = None) -> list[Rule]:
    """The rules that a `name` or an alias means, in any spelling, `among` some rules or the shipped ones.

    There are two where it fits both twins, and none where it is unknown.

    >>> [rule.name for rule in rules_named("Piercing Line") + rules_named("CDLENGULFING")]
    ['piercing', 'bullish_engulfing', 'bearish_engulfing']
    """
    rules = shipped_rules() if among is None else among
    meant = infos_named(name, [rule.info for rule in rules])
    return [rule for rule in rules if rule.info in meant]


def with_replacements(ours: Iterable[Rule], theirs: Iterable[Rule]) -> list[Rule]:
    """`ours`, with each of `theirs` in the place of the rule of its name, or else at the end.

    A rule with a shipped name takes over that rule's precedence, sets and aliases, unless it has its own.

    >>> from toolkit.patterns.rules.files import parse_rules
    >>> mine = parse_rules('[hammer]\\ndirection = "bullish"\\ncandles = 1\\nwhen = ["a.lower >= 3 * a.body"]')
    >>> hammer = with_replacements(shipped_rules(), mine)[4]
    >>> hammer.clauses[0].text, "classic" in hammer.info.sets
    ('a.lower >= 3 * a.body', True)
    """
    shipped = {rule.name: rule for rule in shipped_rules()}
    rules, new = {rule.name: rule for rule in ours}, []
    for rule in theirs:
        if old := shipped.get(rule.name):
            info = replace(
                rule.info, aliases=rule.info.aliases or old.info.aliases, sets=rule.info.sets or old.info.sets
            )
            rule = replace(rule, info=info, precedence=rule.precedence or old.precedence)
        rules[rule.name] = rule
        new.append(rule)
    return [_with_rivals(rule, new) for rule in rules.values()]


def _with_rivals(rule: Rule, new: Sequence[Rule]) -> Rule:
    """So that it gives way to the new rules even if they are then left out."""
    rivals = {rival.name: rival for rival in (*rule.rivals, *new) if rival.name in rule.precedence}
    return replace(rule, rivals=tuple(rivals.values())) if rivals else rule
