"""Some rules as a pattern model that can say why."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from toolkit.core.arguments import check_number, check_switches, option, wrong_type
from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.errors import UsageError
from toolkit.core.names import name_key
from toolkit.core.spans import Condition, Spans
from toolkit.patterns.catalogue import rules_named, shipped_rules
from toolkit.patterns.descriptions import Verdict
from toolkit.patterns.rules.judging import Judge
from toolkit.patterns.rules.mistakes import suggestion
from toolkit.patterns.rules.precedence import contest
from toolkit.patterns.rules.rule import Rule
from toolkit.patterns.rules.search import Chunk, Query, chunks
from toolkit.patterns.rules.terms import TOLERANCE


class RuleSet:
    """Finds and explains the patterns of some `rules`, whose order gives their labels.

    With `shapes`, conditions on what came before are dropped, and any number of earlier candles will do.
    `title` is what reports call it. A rule gives way to those that outrank it, whether or not they are among `rules`.

    >>> doji = RuleSet(rules_named("doji"), shapes=True)
    >>> candles = Candles(np.array([[10, 12, 9, 11], [11, 13, 9, 11]]).T)
    >>> doji.scan(candles).last.tolist()
    [1]
    >>> doji.verdicts(candles, 0)[0].conditions[0].text
    'body is 33% of the range; needs at most 5%'
    """

    noisy_readings = 100  # of a screenshot; the share of them in which a rule holds is its confidence

    def __init__(self, rules: Iterable[Rule], shapes: bool = False, title: str = "rules") -> None:
        check_switches(shapes=shapes)
        self.rules, self.shapes, self.title = _checked(rules), shapes, title
        self.names = tuple(rule.name for rule in self.rules)
        self.infos = tuple(rule.info for rule in self.rules)
        self._judged = {rule.name: rule.shape() if shapes else rule for rule in self.rules}

        # A rule is looked for either alone, or in a contest with its rivals.
        self._alone = {
            label: Query.of(rule, shapes) for label, rule in enumerate(self._judged.values()) if not rule.precedence
        }
        orders = dict.fromkeys(rule.precedence for rule in self.rules if rule.precedence)
        self._contests = {order: contest(self._ranked(order), shapes) for order in orders}
        self._prizes = {order: self._labels_in(order) for order in orders}

        queries = [*self._alone.values(), *(query for each in self._contests.values() for query in each)]
        self.reach = max(query.reach for query in queries)
        self.context = 0 if shapes else min(rule.context for rule in self.rules)
        self._lengths = np.array([rule.length for rule in self.rules])
        self._directions = np.array([rule.info.direction for rule in self.rules], np.int8)
        self._contexts = np.array([rule.context for rule in self._judged.values()], np.int32)

    def _ranked(self, order: tuple[str, ...]) -> list[Rule]:
        known = {rule.name: rule for rule in self.rules}
        if not known.keys() >= set(order):
            rivals = {rival.name: rival for rule in self.rules if rule.precedence == order for rival in rule.rivals}
            known = {rule.name: rule for rule in shipped_rules()} | rivals | known
        return [known[name] for name in order]

    def _labels_in(self, order: tuple[str, ...]) -> IntArray:
        """The label that goes with each place in a contest, or -1. A last -1 serves the bars that nothing wins."""
        labels = {rule.name: label for label, rule in enumerate(self.rules) if rule.precedence == order}
        return np.array([*(labels.get(query.name, -1) for query in self._contests[order]), -1])

    def scan(self, candles: Candles) -> Spans:
        with np.errstate(all="ignore"):
            parts = [self._found_in(chunk) for chunk in chunks(candles, self.reach)]
        if not parts:
            return Spans.empty(self.names)
        label, last, context = map(np.concatenate, zip(*parts, strict=True))
        first = last - (self._lengths - 1).take(label)
        return Spans(self.names, label, first, last, direction=self._directions.take(label), context=context)

    def _found_in(self, chunk: Chunk) -> tuple[IntArray, IntArray, IntArray]:
        """Each pattern's label, last bar and bars of context."""
        labels: list[IntArray] = []
        ends: list[IntArray] = []
        for order, queries in self._contests.items():
            winners = chunk.winners(queries)
            won = np.flatnonzero(winners >= 0)
            prizes = self._prizes[order].take(winners.take(won))
            labels.append(prizes[prizes >= 0])
            ends.append(won[prizes >= 0])
        for own_label, query in self._alone.items():
            ends.append(chunk.ends(query))
            labels.append(np.full(len(ends[-1]), own_label))
        last = np.concatenate(ends)
        by_bar = np.argsort(last.astype(np.min_scalar_type(chunk.count)), kind="stable")  # short keys sort by radix
        label, last = np.concatenate(labels).take(by_bar), last.take(by_bar)
        context = self._contexts.take(label)
        if self.shapes:
            context = np.minimum(context, chunk.history(last) - self._lengths.take(label))
        return label, last + chunk.start, context

    def margins(self, candles: Candles, spans: Spans) -> FloatArray:
        """The room left in each pattern's tightest condition, in mean ranges. NaN for a name that it lacks."""
        margins = np.full(len(spans), np.nan)
        for label in np.flatnonzero(spans.counts()).tolist():
            if rule := self._judged.get(name_key(spans.names[label])):
                rows = np.flatnonzero(spans.label == label)
                with np.errstate(all="ignore"):
                    judge = Judge.at(candles, spans.last[rows], rule.context + rule.length)
                    margins[rows] = judge.margins(rule, np.arange(len(rows)))
        return margins

    def explain(self, candles: Candles, spans: Spans) -> list[list[Condition]]:
        """Each pattern's conditions, in the rule's order. None at all for a name that it lacks."""
        labels = spans.label.tolist()
        rules = {label: self._judged.get(name_key(spans.names[label])) for label in set(labels)}
        found: list[list[Condition]] = [[] for _ in labels]
        with np.errstate(all="ignore"):
            judge = Judge.at(candles, spans.last, self.reach)
            for row, conditions, _ in judge.conditions([rules[label] for label in labels]):
                found[row] = conditions
        return found

    def verdicts(self, candles: Candles, bar: int, names: Iterable[str] | None = None) -> list[Verdict]:
        """Whether each rule, or each of those `names` and aliases, ends on a `bar`. The nearest come first."""
        check_number("bar", bar, 0, len(candles) - 1, whole=True)
        rules = [self._judged[name] for name in self._chosen(names)]
        with np.errstate(all="ignore"):
            chunk = Chunk(candles, bar, bar + 1, self.reach)
            found = {self.names[label] for label in self._found_in(chunk)[0].tolist()}
            judge = Judge.at(candles, np.full(len(rules), bar), self.reach)
            judged = {row: (conditions, lack) for row, conditions, lack in judge.conditions(rules)}
            verdicts = [
                self._verdict(rule, chunk, rule.name in found, *judged[row])
                if row in judged
                else _too_short(rule, bar, int(judge.history[row]))
                for row, rule in enumerate(rules)
            ]
        specificity = {rule.name: rule.specificity for rule in self.rules}
        return sorted(verdicts, key=lambda verdict: (verdict.shortfall, -specificity[verdict.name]))

    def _chosen(self, names: Iterable[str] | None) -> Iterable[str]:
        if names is None:
            return self.names
        chosen: list[str] = []
        for name in [names] if isinstance(names, str) else names:
            if not (rules := rules_named(name, self.rules)):
                advice = suggestion(name, self.names, f"choose others with {option('patterns')}")
                raise UsageError(f"none of these rules is called {name!r}; {advice}")
            chosen += [rule.name for rule in rules]
        return dict.fromkeys(chosen)

    def _verdict(self, rule: Rule, chunk: Chunk, found: bool, conditions: list[Condition], lack: str | None) -> Verdict:
        note = None
        if lack and not self.shapes:
            note = f"{lack}; {option('shapes', True)} judges the shape alone"
        elif not found and all(condition.met for condition in conditions):
            rivals = self._contests.get(rule.precedence, ())
            place = int(chunk.winners(rivals)[0])
            taken = f"this candle is named {rivals[place].name}, which takes precedence" if place >= 0 else None
            note = taken or "the candles are flat, so they give no scale"
        # Without a context, its shape alone says how near a pattern is.
        pairs = zip(conditions, rule.clauses, strict=True)
        missing = sum(-each.margin for each, clause in pairs if not each.met and not (lack and clause.test.looks_back))
        ordered = tuple(sorted(conditions, key=lambda condition: condition.met))
        first, shortfall = chunk.start - rule.length + 1, 0.0 if found else max(missing, TOLERANCE)
        return Verdict(rule.name, rule.info.direction, first, chunk.start, found, ordered, shortfall, note)


def _too_short(rule: Rule, bar: int, history: int) -> Verdict:
    note = f"it takes {rule.length} candles, and the series has only {history} in a row here"
    return Verdict(rule.name, rule.info.direction, bar - history + 1, bar, False, (), math.inf, note)


def _checked(given: Iterable[Rule]) -> tuple[Rule, ...]:
    rules = tuple(given) if isinstance(given, Iterable) else (given,)
    for rule in rules:
        if not isinstance(rule, Rule):
            raise wrong_type("rules", "a list of rules, as `read_rule_file` gives", rule)
    if not rules:
        raise UsageError("there are no rules to look for")
    name, count = Counter(rule.name for rule in rules).most_common(1)[0]
    if count > 1:
        raise UsageError(f"there are two rules called {name}; rename one")
    return rules
