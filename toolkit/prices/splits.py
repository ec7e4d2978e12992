"""Train, val and test by time, with the same cut dates for every file of a symbol."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray
from toolkit.core.candles import Candles
from toolkit.core.errors import UsageError
from toolkit.prices.timeframes import is_timeframe

_BEFORE_NEXT = 0.999  # of a step: a bar ends just before the next one starts


@dataclass(frozen=True)
class Splits:
    train: list[Candles]
    val: list[Candles]
    test: list[Candles]


def market(symbol: str) -> str:
    """What EURUSD_1h, eurusd-daily and EURUSD60 have in common."""
    words = [word for word in re.split(r"[\W_]+", symbol.lower()) if word and not is_timeframe(word)]
    return re.sub(r"(?<=[a-z]{3})(\d+|daily|weekly)$", "", words[0]) if words else symbol


def _spans(candles: Candles) -> tuple[FloatArray, FloatArray]:
    """When each bar starts and ends; for prices without times, as a share of the file."""
    instants = candles.instants
    start = np.linspace(0, 1, len(candles)) if instants is None else instants.astype(float)
    return start, start + (np.diff(start).min() if len(start) > 1 else 0) * _BEFORE_NEXT


def split_by_time(
    series: Sequence[Candles],
    val_share: float = 0.1,
    test_share: float = 0.1,
    counted: Sequence[BoolArray] | None = None,
) -> Splits:
    """The shares are of each symbol's bars, or of those in the masks `counted`."""
    if min(val_share, test_share) < 0 or val_share + test_share > 1:
        raise UsageError("the val and test shares must add up to between 0 and 1")
    keys = [(market(candles.symbol), candles.time is None) for candles in series]
    starts = defaultdict(list)
    for n, candles in enumerate(series):
        start, _ = _spans(candles)
        starts[keys[n]].append(start[counted[n]] if counted else start)
    splits = Splits([], [], [])
    for key, candles in zip(keys, series, strict=True):
        pooled = np.r_[np.sort(np.concatenate(starts[key])), np.inf]  # with nothing counted, all is train
        val_from = pooled[round((1 - val_share - test_share) * (len(pooled) - 1))]
        test_from = pooled[round((1 - test_share) * (len(pooled) - 1))]
        start, end = _spans(candles)
        parts = (splits.train, -np.inf, val_from), (splits.val, val_from, test_from), (splits.test, test_from, np.inf)
        for part, low, high in parts:
            inside = (start >= low) & (end < high)  # a bar across a cut belongs to neither side
            if inside.any():
                part.append(candles[inside])
    return splits
