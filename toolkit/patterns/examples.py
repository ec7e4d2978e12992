"""Examples of a model's patterns, to learn from or to plant in simulated bars."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toolkit.core.arrays import Array
from toolkit.core.candles import Candles, mirrored
from toolkit.patterns.classic import NAMES
from toolkit.patterns.spans import PatternModel
from toolkit.prices.simulation import mean_range

_EXAMPLES_PER_CLASS = 4000


def _abandon(stars: Array, rng: np.random.Generator) -> Array:
    """Turn morning stars into abandoned babies: shrink the middle candle and drop it clear of its neighbours."""
    babies = stars.copy()
    middle = (stars[:, :, -2] - stars[:, 1:2, -2]) * rng.uniform(0.3, 1, (len(stars), 1))
    gap = rng.gamma(2, 0.13, len(stars)) * mean_range(stars)[:, 0, 0]
    babies[:, :, -2] = middle + (np.minimum(stars[:, 2, -3], stars[:, 2, -1]) - gap)[:, None]
    return babies


def find_examples(model: PatternModel, series: Sequence[Candles], size: int, rng: np.random.Generator) -> list[Array]:
    """For each class, (n, 4, size) windows that end in it, by the model's word."""
    candles = Candles.join(series)
    spans = model.scan(candles).above(0.5)
    examples = [
        candles.windows(rng.permutation(spans.last[spans.label == label])[:_EXAMPLES_PER_CLASS], size)
        for label in range(len(model.names))
    ]
    if model.names == NAMES:  # real abandoned babies are too few to vary
        stars = np.concatenate([examples[0], mirrored(examples[1])])
        examples[12] = np.concatenate([examples[12], _abandon(stars, rng)])
        examples[13] = np.concatenate([examples[13], mirrored(_abandon(stars, rng))])
    return examples
