"""Labelled windows for the CNN: endless ones from the rules, or a fixed set from a user's marks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray, Selection
from toolkit.core.candles import Candles, mirrored
from toolkit.patterns import classic
from toolkit.patterns.examples import find_examples
from toolkit.prices.simulation import BarSource, jittered, with_gaps


@dataclass(frozen=True, eq=False)
class Examples:
    windows: FloatArray  # (n, 4, size)
    answers: FloatArray  # (n, classes): 1 if the class ends there, 0 if not, NaN if nobody looked
    lengths: IntArray  # (n, classes): bars in the pattern that ends there, or 0

    def __len__(self) -> int:
        return len(self.windows)

    def __getitem__(self, rows: Selection) -> Examples:
        return Examples(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def labels(self) -> IntArray:
        """The first class of each window, or -1."""
        marked = self.answers == 1
        return np.where(marked.any(1), marked.argmax(1), -1)

    def of_classes(self, labels: Sequence[int]) -> Examples:
        return Examples(self.windows, self.answers[:, labels], self.lengths[:, labels])

    @classmethod
    def from_rules(cls, windows: FloatArray) -> Examples:
        labels = classic.label_windows(windows)
        answers = labels[:, None] == np.arange(len(classic.NAMES))
        return cls(windows, answers.astype(np.float32), answers * np.asarray(classic.LENGTHS, np.int8))


Sampler = Callable[[int, np.random.Generator], Examples]


def every_window(series: Sequence[Candles]) -> Examples:
    candles = Candles.join(series)
    return Examples.from_rules(candles.windows(np.flatnonzero(candles.history() >= classic.WINDOW), classic.WINDOW))


def balanced(labels: IntArray, classes: Sequence[int], most: int, rng: np.random.Generator) -> IntArray:
    """Rows that give each of `classes` (-1 is "none") up to `most` examples."""
    return np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:most] for label in classes])


def rule_sampler(series: Sequence[Candles], source: BarSource, rng: np.random.Generator) -> Sampler:
    """Real windows, and varied examples of every class. The rules relabel each, so many are near misses."""
    real = Candles.join(series)
    simulated = Candles.from_windows(source.windows(300, 1000, rng))
    found = [e for e in find_examples(classic.Rules(), [real, simulated], classic.WINDOW, rng) if len(e)]
    pool = np.concatenate([np.zeros((0, 4, classic.WINDOW)), *found])
    weights = np.concatenate([[], *(np.full(len(e), 1 / len(e) / len(found)) for e in found)])

    def sample(count: int, rng: np.random.Generator) -> Examples:
        chosen = pool[rng.choice(len(pool), count * 2 // 3, p=weights)] if found else pool
        plain = real.windows(rng.integers(len(real), size=count - len(chosen)), classic.WINDOW)
        windows = np.concatenate([chosen, plain])
        amount = rng.exponential(0.1, (count, 1, 1)) * (rng.random((count, 1, 1)) < 0.85)
        windows = with_gaps(jittered(windows, amount, rng), rng)
        windows[::2] = mirrored(windows[::2])
        # At the start of a series or a picture, the oldest bar stands in for those before it.
        windows[::12, :, 0] = windows[::12, :, 1]
        windows[::25, :, :2] = windows[::25, :, 2:3]
        return Examples.from_rules(windows[rng.permutation(count)])

    return sample


def set_sampler(examples: Examples, none_share: float = 2 / 3) -> Sampler:
    """Draws every class equally often, and "none" for a share of the batch."""
    labels = examples.labels
    counts = np.bincount(labels + 1)
    weights = (
        np.where(labels < 0, none_share, (1 - none_share) / max(1, int(np.count_nonzero(counts[1:]))))
        / counts[labels + 1]
    )

    def sample(count: int, rng: np.random.Generator) -> Examples:
        return examples[rng.choice(len(examples), count, p=weights / weights.sum())]

    return sample


def mirroring(sampler: Sampler, labels: Sequence[int]) -> Sampler:
    """For some of the rules' classes: turns every second window upside down, and labels it afresh."""

    def sample(count: int, rng: np.random.Generator) -> Examples:
        windows = sampler(count, rng).windows
        windows[::2] = mirrored(windows[::2])
        return Examples.from_rules(windows).of_classes(labels)

    return sample


def class_sample(
    series: Sequence[Candles], labels: Sequence[int], each: int, nones: int, rng: np.random.Generator
) -> Examples:
    """Up to `each` real examples of some of the rules' classes, and `nones` windows without any pattern."""
    windows = every_window(series)
    found = windows.labels
    chosen = windows[np.r_[balanced(found, labels, each, rng), balanced(found, [-1], nones, rng)]]
    return chosen.of_classes(labels)
