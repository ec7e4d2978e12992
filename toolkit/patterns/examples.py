"""Examples of a model's patterns, to learn from or to plant in simulated bars."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toolkit.core.arrays import FloatArray
from toolkit.core.candles import Candles, mirrored
from toolkit.core.spans import Spans
from toolkit.patterns.catalogue.textbook import textbook_example
from toolkit.patterns.classic import NAMES
from toolkit.patterns.pattern_set import PatternSet
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.spans import PatternModel
from toolkit.prices.simulation import jittered, mean_range

_EXAMPLES_PER_CLASS = 4000
_ENOUGH = 50  # a rule with fewer examples than this gets variants of its textbook one
_VARIANTS = 400
_JITTER = (0.02, 0.2)  # mean ranges: little enough that some variants of the strictest rules still hold


def _abandon(stars: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Turn morning stars into abandoned babies: shrink the middle candle and drop it clear of its neighbours."""
    babies = stars.copy()
    middle = (stars[:, :, -2] - stars[:, 1:2, -2]) * rng.uniform(0.3, 1, (len(stars), 1))
    gap = rng.gamma(2, 0.13, len(stars)) * mean_range(stars)[:, 0, 0]
    babies[:, :, -2] = middle + (np.minimum(stars[:, 2, -3], stars[:, 2, -1]) - gap)[:, None]
    return babies


def _textbook_variants(model: RuleSet | PatternSet, label: int, size: int, rng: np.random.Generator) -> FloatArray:
    """(n, 4, size) windows, in mean ranges. None for a rule that we do not ship."""
    rule = model.rules[label]
    example = textbook_example(rule.name, max(0, size - rule.length))
    if example is None or example.shape[1] != size:
        return np.zeros((0, 4, size))
    variants = jittered(np.tile(example, (_VARIANTS, 1, 1)), rng.uniform(*_JITTER, (_VARIANTS, 1, 1)), rng)
    spans = model.scan(Candles.from_windows(variants))
    return variants[spans.last[(spans.label == label) & (spans.last % size == size - 1)] // size]


def within(spans: Spans, size: int) -> Spans:
    """The finished patterns that `size` bars can show, up to the bar on which they are known."""
    return spans[~spans.forming & (spans.known_at - spans.first < size)]


def find_examples(
    model: PatternModel, series: Sequence[Candles], size: int, rng: np.random.Generator
) -> list[FloatArray]:
    """For each class, (n, 4, size) windows on whose last bar it becomes known, by the model's word."""
    candles = Candles.join(series)
    spans = within(model.scan(candles).above(0.5), size)
    spans = spans[candles.history()[spans.known_at] >= size]  # or the window would repeat its first bar
    examples = [
        candles.windows(rng.permutation(spans.known_at[spans.label == label])[:_EXAMPLES_PER_CLASS], size)
        for label in range(len(model.names))
    ]
    if model.names == NAMES:  # real abandoned babies are too few to vary
        stars = np.concatenate([examples[0], mirrored(examples[1])])
        examples[12] = np.concatenate([examples[12], _abandon(stars, rng)])
        examples[13] = np.concatenate([examples[13], mirrored(_abandon(stars, rng))])
    elif isinstance(model, RuleSet | PatternSet):
        for label, found in enumerate(examples[: len(model.rules)]):
            if len(found) < _ENOUGH:
                examples[label] = np.concatenate([found, _textbook_variants(model, label, size, rng)])
    return examples
