"""Rules, figures and structure together, as one pattern model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.names import name_key
from toolkit.core.spans import Condition, Spans
from toolkit.patterns.descriptions import PatternInfo, Verdict
from toolkit.patterns.figures import Figures
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.spans import Explainer, PatternModel


class Part(PatternModel, Explainer, Protocol):
    @property
    def infos(self) -> tuple[PatternInfo, ...]: ...

    def verdicts(self, candles: Candles, bar: int, names: Iterable[str] | None = None) -> list[Verdict]: ...


class PatternSet:
    """Its names are those of its parts, one part after another. `select_patterns` makes one."""

    def __init__(self, parts: Sequence[Part], title: str = "rules") -> None:
        self.parts, self.title = tuple(parts), title
        self.names = tuple(name for part in parts for name in part.names)
        self.infos = tuple(info for part in parts for info in part.infos)
        self.reach = max(part.reach for part in parts)
        self.context = min(part.context for part in parts)
        self.min_quality = next((part.min_quality for part in parts if isinstance(part, Figures)), None)
        rule_sets = [part for part in parts if isinstance(part, RuleSet)]
        self.rules = tuple(rule for part in rule_sets for rule in part.rules)
        # With fewer earlier candles than this, some of its rules cannot be judged.
        self.rules_context = max(
            (rule.context for part in rule_sets if not part.shapes for rule in part.rules), default=0
        )
        specificity = {rule.name: rule.specificity for rule in self.rules}
        self._specificity = np.array([specificity.get(name, 0) for name in self.names])

    def joined(self, found: Sequence[Spans]) -> Spans:
        """What each part found, under the set's labels. Of those that end on one bar, the most specific come first."""
        starts = np.cumsum([0, *(len(part.names) for part in self.parts)])
        relabelled = [
            replace(spans, names=self.names, label=spans.label + start)
            for spans, start in zip(found, starts, strict=False)
        ]
        return Spans.join(relabelled, ties=-self._specificity)

    def scan(self, candles: Candles) -> Spans:
        return self.joined([part.scan(candles) for part in self.parts])

    def _by_part(self, spans: Spans) -> Iterator[tuple[Part, IntArray]]:
        keys = [name_key(name) for name in spans.names]
        for part in self.parts:
            own = set(part.names)
            if len(rows := np.flatnonzero(np.array([key in own for key in keys], bool)[spans.label])):
                yield part, rows

    def margins(self, candles: Candles, spans: Spans) -> FloatArray:
        margins = np.full(len(spans), np.nan)
        for part, rows in self._by_part(spans):
            margins[rows] = part.margins(candles, spans[rows])
        return margins

    def explain(self, candles: Candles, spans: Spans) -> list[list[Condition]]:
        explained: list[list[Condition]] = [[] for _ in range(len(spans))]
        for part, rows in self._by_part(spans):
            for row, conditions in zip(rows.tolist(), part.explain(candles, spans[rows]), strict=True):
                explained[row] = conditions
        return explained

    def verdicts(self, candles: Candles, bar: int) -> list[Verdict]:
        """Whether each pattern ends on a bar: those that do, and then the nearest misses."""
        verdicts = [verdict for part in self.parts for verdict in part.verdicts(candles, bar)]
        return sorted(verdicts, key=lambda verdict: (not verdict.found, verdict.shortfall))


class Subset:
    """Only some of a learnt model's patterns."""

    def __init__(self, model: PatternModel, names: Sequence[str]) -> None:
        self.model, self.names = model, tuple(names)
        self.title, self.reach, self.context = model.title, model.reach, model.context

    def scan(self, candles: Candles) -> Spans:
        return self.model.scan(candles).only(self.names)
