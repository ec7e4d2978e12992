"""The second paper's Modified Local Search: random changes to the diagonals of CULR fields.

A diagonal determines its series, so every change maps back to valid bars, which any model can judge.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.learning.gaf.encoding import diagonal, from_culr, from_diagonal, to_culr, unit_scaled

Classifier = Callable[[FloatArray], IntArray]  # (n, 4, size) windows to labels
PATTERN_BARS = 3  # the rest of a window is its trend


@dataclass(frozen=True)
class Search:
    """Each round multiplies the diagonals by U(1 - scale, 1 + scale)."""

    trend_scale: float = 0.2
    pattern_scale: float = 0.2
    rounds: int = 150
    reset_every: int = 10
    moves_close: bool = False
    only_bar: int | None = None  # leave every other bar alone

    def scales(self, size: int) -> FloatArray:
        """(4, size), for the CULR channels."""
        by_bar = np.where(np.arange(size) < size - PATTERN_BARS, self.trend_scale, self.pattern_scale)
        if self.only_bar is not None:
            by_bar = by_bar * (np.arange(size) == self.only_bar)
        return np.array([self.moves_close, 1, 1, 1])[:, None] * by_bar


SAMPLER = Search(0.01, 0.01, rounds=3, reset_every=3, moves_close=True)


class _Walk:
    """Many windows, each taking its own random steps."""

    def __init__(self, windows: FloatArray, search: Search) -> None:
        culr = to_culr(windows)
        self._low, self._extent = culr.min(2, keepdims=True), np.ptp(culr, axis=2, keepdims=True)
        self._start = diagonal(unit_scaled(culr))
        self._scales = search.scales(windows.shape[2])
        self.reset()

    def reset(self) -> None:
        self._now = self._start.copy()

    def step(self, rows: IntArray, rng: np.random.Generator) -> None:
        now = self._now[rows]
        moved = now * (1 + self._scales * rng.uniform(-1, 1, now.shape))
        self._now[rows] = np.where(np.abs(moved) < 1, moved, now)

    def windows(self, rows: IntArray) -> FloatArray:
        return from_culr(from_diagonal(self._now[rows]) * self._extent[rows] + self._low[rows])


def perturbed(windows: FloatArray, search: Search, rng: np.random.Generator) -> FloatArray:
    """Each window as it would stand at a random moment of the search."""
    walk, steps = _Walk(windows, search), rng.integers(1, search.reset_every + 1, len(windows))
    for step in range(search.reset_every):
        walk.step(np.flatnonzero(steps > step), rng)
    return walk.windows(np.arange(len(windows)))


def harmless_variants(
    classify: Classifier, windows: FloatArray, labels: IntArray, rng: np.random.Generator
) -> FloatArray:
    """The paper's sampler: a slightly changed copy of each window, where that is still classified correctly."""
    variants = perturbed(windows, SAMPLER, rng)
    return np.where((classify(variants) == labels)[:, None, None], variants, windows)


@dataclass(frozen=True, eq=False)
class Outcome:
    fooled: BoolArray  # whether the search found a misclassification
    windows: FloatArray  # (n, 4, size): the first one found, or the original
    answers: IntArray  # the model's label for those


def attack(
    classify: Classifier, windows: FloatArray, labels: IntArray, search: Search, rng: np.random.Generator
) -> Outcome:
    walk, found, answers = _Walk(windows, search), windows.copy(), labels.copy()
    standing = np.arange(len(windows))
    for round_ in range(search.rounds):
        if not len(standing):
            break
        if round_ % search.reset_every == 0:
            walk.reset()
        walk.step(standing, rng)
        tried = walk.windows(standing)
        answer = classify(tried)
        wrong = answer != labels[standing]
        found[standing[wrong]], answers[standing[wrong]] = tried[wrong], answer[wrong]
        standing = standing[~wrong]
    return Outcome(answers != labels, found, answers)
