"""What the attack says about a labeller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.learning.gaf.attack import Classifier, Outcome, Search, attack
from toolkit.learning.gaf.examples import balanced
from toolkit.learning.gaf.labeller import Labeller
from toolkit.learning.gaf.reports import AttackRates, AttackReport, Reliance
from toolkit.patterns import classic

_PROBE_ROUNDS = 30


def targets(
    model: Labeller | classic.Rules, series: Sequence[Candles], most: int, rng: np.random.Generator
) -> tuple[FloatArray, IntArray]:
    """Up to `most` windows of each class that the model gets right: the rules judge that, where they can."""
    candles = Candles.join(series)
    judge = classic.Rules() if model.names == classic.NAMES else model
    spans = judge.scan(candles).above(DEFAULT_CONFIDENCE)
    spans = spans[np.argsort(spans.confidence, kind="stable")]
    labels = np.full(len(candles), -1)
    labels[spans.last] = spans.label  # the attack is on a classifier, which gives each bar its likeliest name
    labels[candles.history() < model.reach] = -1
    bars = balanced(labels, range(len(model.names)), most, rng)
    windows = candles.windows(bars, model.reach)
    if not len(bars) or not (right := model.label_windows(windows) == labels[bars]).any():
        raise InputError("the model finds no pattern in these prices, so there is nothing to attack")
    return windows[right], labels[bars][right]


def attack_report(outcome: Outcome, labels: IntArray, names: Sequence[str], leaning: Reliance) -> AttackReport:
    """Success rates. A true error is one where the rules still give the old label: the rest changed the pattern."""
    fooled = outcome.fooled
    intact = classic.label_windows(outcome.windows) == labels if tuple(names) == classic.NAMES else None

    def rates(rows: BoolArray) -> AttackRates:
        def share(flags: BoolArray) -> float:
            return round(float(flags[rows].mean()), 4)

        if intact is None:
            return AttackRates(int(rows.sum()), share(fooled), None, None)
        return AttackRates(int(rows.sum()), share(fooled), share(fooled & intact), share(fooled & ~intact))

    by_class = {names[label]: rates(labels == label) for label in np.unique(labels)}
    return AttackReport(**vars(rates(labels >= 0)), classes=by_class, reliance=leaning)


def reliance(
    classify: Classifier, windows: FloatArray, labels: IntArray, search: Search, rng: np.random.Generator
) -> Reliance:
    """Which bars the model leans on: the success of a short attack on one region, or one bar, alone."""
    short = replace(search, rounds=min(search.rounds, _PROBE_ROUNDS))

    def rate(**changes: Any) -> float:
        return round(float(attack(classify, windows, labels, replace(short, **changes), rng).fooled.mean()), 4)

    bars = [rate(only_bar=bar) for bar in range(windows.shape[2])]
    return Reliance(trend_bars=rate(pattern_scale=0), pattern_bars=rate(trend_scale=0), each_bar=bars)


def draw_attacks(outcome: Outcome, windows: FloatArray, labels: IntArray, names: Sequence[str], path: Path) -> None:
    from toolkit.learning.plots import COLUMNS, Panel, draw_windows

    fooled = np.flatnonzero(outcome.fooled)
    rows = fooled[np.unique(labels[fooled], return_index=True)[1]][:COLUMNS]
    named, unshaded = np.array([*names, "none"]), np.zeros(len(rows), int)
    before = Panel("Before the attack", windows[rows], named[labels[rows]].tolist(), unshaded)
    after = Panel(
        "After it, with the model's answer", outcome.windows[rows], named[outcome.answers[rows]].tolist(), unshaded
    )
    draw_windows([before, after], path)
