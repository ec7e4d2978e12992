"""The interface of every pattern model: candles in, scored spans out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toolkit.candles import Array, Candles

CONTEXT = 7  # bars before a pattern that give it a trend and a scale
DEFAULT_CONFIDENCE = 0.5


@dataclass(frozen=True, eq=False)
class Spans:
    """Patterns as parallel arrays, in the order of their last bar. Bar numbers are inclusive."""

    names: tuple[str, ...]
    label: Array  # index into names
    first: Array
    last: Array
    confidence: Array

    def __post_init__(self) -> None:
        if not len(self.label) == len(self.first) == len(self.last) == len(self.confidence):
            raise ValueError("label, first, last and confidence must be equally long")

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: slice | Array) -> Spans:
        return Spans(self.names, self.label[rows], self.first[rows], self.last[rows], self.confidence[rows])

    @classmethod
    def empty(cls, names: tuple[str, ...]) -> Spans:
        return cls(names, np.zeros(0, int), np.zeros(0, int), np.zeros(0, int), np.zeros(0))

    @classmethod
    def join(cls, parts: Sequence[Spans]) -> Spans:
        columns = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("label", "first", "last", "confidence")
        )
        joined = cls(parts[0].names, *columns)
        return joined[np.argsort(joined.last, kind="stable")]

    def above(self, confidence: float) -> Spans:
        return self[self.confidence >= confidence]

    def shifted(self, bars: int | Array) -> Spans:
        return Spans(self.names, self.label, self.first + bars, self.last + bars, self.confidence)

    def counts(self) -> Array:
        return np.bincount(self.label, minlength=len(self.names))

    def per_bar(self, bars: int) -> Array:
        """The likeliest label that ends on each bar, or -1."""
        labels = np.full(bars, -1)
        order = np.argsort(self.confidence, kind="stable")
        labels[self.last[order]] = self.label[order]
        return labels


class PatternModel(Protocol):
    """Finds patterns in a series."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def title(self) -> str:
        """What manifests and reports call it."""

    @property
    def reach(self) -> int:
        """The most bars, context included, that one answer depends on."""

    @property
    def context(self) -> int:
        """The fewest bars that must come before a pattern."""

    def scan(self, candles: Candles) -> Spans:
        """Every candidate, faint ones too: callers choose a confidence with `Spans.above`."""
