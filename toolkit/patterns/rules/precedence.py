"""Which name a bar gets, where only one of several may have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from toolkit.patterns.rules import expressions as tree
from toolkit.patterns.rules.expressions import Expression
from toolkit.patterns.rules.rule import Rule
from toolkit.patterns.rules.search import Query
from toolkit.patterns.rules.terms import Unit


def contest(ranked: Sequence[Rule], shapes: bool) -> tuple[Query, ...]:
    """What to look for, in order: a bar takes the name of the first that holds there.

    Bare shapes come after all the whole rules, so they only add to what is found. Where the trend alone tells two
    rules apart, as it does a hammer from a hanging man, the lower one is named if the candles before lean its way.
    """
    queries = [Query.of(rule) for rule in ranked]
    if not shapes:
        return tuple(queries)
    bare = [Query.of(rule.shape(), any_context=True) for rule in ranked]
    for place, shape in enumerate(bare):
        for rule, other in zip(ranked[place + 1 :], bare[place + 1 :], strict=True):
            if _look_alike(shape, other) and (leaning := _leaning(rule)):
                queries.append(replace(other, steps=other.steps + leaning, unit=Unit.AVAILABLE))
        queries.append(shape)
    return tuple(queries)


def _look_alike(one: Query, other: Query) -> bool:
    return one.length == other.length and {step.text for step in one.steps} == {step.text for step in other.steps}


def _leaning(rule: Rule) -> tuple[Expression, ...]:
    """Its conditions on the trend, with any move the right way being enough: `trend >= 1` becomes `trend > 0`."""
    steps = [step for step in Query.of(rule).steps if step.op[0] in "<>" and step.args[0].op == "trend"]
    return tuple(tree.combined(step.op[0], tree.TREND, tree.number(0)) for step in steps)
