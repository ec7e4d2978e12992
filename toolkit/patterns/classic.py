"""The classic 14 by class id, as datasets and the GAF CNN use them. catalogue/classic.toml holds their rules."""

from __future__ import annotations

from functools import cache

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.patterns.catalogue import classic_rules
from toolkit.patterns.rules import expressions
from toolkit.patterns.rules.judging import Judge
from toolkit.patterns.rules.ruleset import RuleSet

NAMES = tuple(rule.name for rule in classic_rules())
LENGTHS = np.array([rule.length for rule in classic_rules()])
CONTEXT = expressions.CONTEXT
WINDOW = CONTEXT + int(LENGTHS.max())
COMMON = 12  # the abandoned babies, which come last, are too rare to score
_BATCH = 4096  # windows whose terms fit in cache


def label_bars(candles: Candles) -> IntArray:
    """The pattern that ends on each bar, or -1."""
    spans = _rules().scan(candles)
    labels = np.full(len(candles), -1, np.int8)
    labels[spans.last] = spans.label
    return labels


def label_windows(windows: FloatArray) -> IntArray:
    """The pattern that ends on the last bar of each (n, 4, size) window, or -1."""
    size = windows.shape[2]
    return label_bars(Candles.from_windows(windows))[size - 1 :: size]


def margins(windows: FloatArray) -> FloatArray:
    """The slack of every pattern's tightest condition in (n, 4, WINDOW) windows, (n, 14). Negative where it fails."""
    found = np.empty((len(windows), len(NAMES)))
    for start in range(0, len(windows), _BATCH):
        batch = windows[start : start + _BATCH]
        judge, rows = Judge(batch, np.full(len(batch), batch.shape[2])), np.arange(len(batch))
        with np.errstate(all="ignore"):
            found[start : start + _BATCH] = np.transpose([judge.margins(rule, rows) for rule in classic_rules()])
    return found


class Rules(RuleSet):
    """The classic 14, as a pattern model."""

    names = NAMES
    label_windows = staticmethod(label_windows)

    def __init__(self) -> None:
        super().__init__(classic_rules())


_rules = cache(Rules)
