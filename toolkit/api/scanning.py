"""What can be said about a pattern once it is found."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from toolkit.core.arrays import Array
from toolkit.core.candles import Candles
from toolkit.core.spans import DEFAULT_CONFIDENCE, Spans
from toolkit.models import series_model
from toolkit.patterns import classic
from toolkit.patterns.spans import PatternModel
from toolkit.prices.settings import Reading
from toolkit.support.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

    from toolkit.prices.loading import Sources


def confirmed(candles: Candles, spans: Spans) -> list[bool | None]:
    """Whether the next bar closes the pattern's way. None with no next bar, or no known direction."""
    ways = np.array([1 - 2 * (classic.NAMES.index(name) % 2) if name in classic.NAMES else 0 for name in spans.names])
    follows = np.r_[~candles.breaks[1:], False][spans.last] & (ways[spans.label] != 0)
    moves = np.r_[np.diff(candles.close), 0][spans.last] * ways[spans.label]
    return [move > 0 if known else None for move, known in zip(moves.tolist(), follows.tolist(), strict=True)]


def slacks(candles: Candles, spans: Spans) -> list[dict[str, float]]:
    """For each pattern that has a rule, its conditions and the room left in each, in mean ranges."""
    found: list[dict[str, float]] = [{} for _ in range(len(spans))]
    for rows, conditions in _conditions(candles, spans):
        for row, values in zip(rows, np.round(list(conditions.values()), 3).T.tolist(), strict=True):
            found[row] = dict(zip(conditions, values, strict=True))
    return found


def _conditions(candles: Candles, spans: Spans) -> list[tuple[Array, dict[str, Array]]]:
    labels = np.array([classic.NAMES.index(name) if name in classic.NAMES else -1 for name in spans.names])[spans.label]
    known = np.flatnonzero(labels >= 0)
    if not len(known):
        return []
    groups = classic.conditions(candles.windows(spans.last[known], classic.WINDOW), labels[known])
    return [(known[rows], conditions) for rows, conditions in groups]


def pattern_table(candles: Candles, spans: Spans) -> pd.DataFrame:
    import pandas as pd

    from toolkit.prices.loading import times_of

    margin = np.full(len(spans), np.nan)
    for rows, conditions in _conditions(candles, spans):
        margin[rows] = np.min(list(conditions.values()), axis=0)
    return pd.DataFrame(
        {
            "name": np.array(spans.names)[spans.label],
            "first": candles.rows[spans.first],
            "last": candles.rows[spans.last],
            "time": None if candles.time is None else times_of(candles[spans.last]),
            "confidence": spans.confidence.round(4),
            "confirmed": pd.array(confirmed(candles, spans), dtype="boolean"),
            "margin": margin.round(4) + 0.0,
            "symbol": candles.symbol,
        }
    )


def scan(
    prices: Sources,
    model: PathLike | PatternModel = "rules",
    min_confidence: float = DEFAULT_CONFIDENCE,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
) -> pd.DataFrame:
    """The patterns in a DataFrame or in price files, one a row. Bars are numbered oldest first."""
    import pandas as pd

    from toolkit.prices.loading import load_prices

    scanner = series_model(model)
    series = load_prices(prices, reading, failures, scanner.context + 1)
    tables = [pattern_table(candles, scanner.scan(candles).above(min_confidence)) for candles in series]
    return pd.concat(tables, ignore_index=True)
