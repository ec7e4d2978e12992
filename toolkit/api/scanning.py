"""The patterns in prices, as a table with a row for each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from toolkit.core.arguments import check_number
from toolkit.core.arrays import Array, FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.spans import DEFAULT_CONFIDENCE, DIRECTION_NAMES, Spans
from toolkit.models import ModelSource, context_needed, explainer_for, series_model
from toolkit.patterns.confirmation import confirmation
from toolkit.patterns.selection import Choice, Patterns
from toolkit.patterns.spans import PatternModel
from toolkit.prices.labels import first_rows, last_rows, time_labels
from toolkit.prices.loading import Sources, frames_of, load_prices, times_of
from toolkit.prices.settings import Reading, ReadingOptions


def scan(
    prices: Sources = (),
    model: ModelSource = "rules",
    min_confidence: float = DEFAULT_CONFIDENCE,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    **options: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Find the patterns in prices.

    Args:
        prices: A DataFrame, a dict of them by symbol, or paths of files and folders. Default: the bundled sample.
        model: "rules", "gaf", "talib", a file from `toolkit.fit`, or your own `PatternModel`.
        min_confidence: Leave out patterns that the model is less sure of.
        patterns: Sets, names and rule files, as a list or with commas: "classic,doji,mine.toml". Default: "default".
        shapes: Drop the rules' conditions on what came before.
        min_quality: Leave out poorer figures. Default: 0.05, and 0.45 for those of the default set.
        reading, **options: How to read the prices, such as `timeframe="4h"`; see `Reading`.
        failures: A list that collects the files and symbols that cannot be read. Without it, the first is raised.

    Returns:
        A row for each pattern, oldest first. `first`, `last`, `known_at`, `breakout` and `points` are positions in
        your DataFrame, for `iloc`, and `time` is its own label for the last bar. For files they are the bar numbers
        of `toolkit.convert`, and Timestamps. `confirmed` looks at a later bar: for a backtest, use `signals`.

    >>> import pandas as pd, toolkit
    >>> frame = toolkit.convert()
    >>> found = toolkit.scan(frame)
    >>> counts = frame.join(pd.crosstab(found["time"], found["name"]))
    >>> bool(counts["hammer"].sum() == (found["name"] == "hammer").sum())
    True
    """
    check_number("min_confidence", min_confidence, 0, 1)
    scanner, reading = (
        series_model(model, Choice(patterns, shapes, min_quality), "default"),
        reading.with_options(options),
    )
    series = load_prices(prices, reading, failures, *context_needed(scanner))
    frames = frames_of(prices) or {}
    tables = []
    for candles in series:
        spans = scanner.scan(candles).above(min_confidence)
        frame = prices if isinstance(prices, pd.DataFrame) else frames.get(candles.symbol)
        times = time_labels(replace(candles, row=candles.rows)[spans.last], frame)
        tables.append(pattern_table(scanner, candles, spans, times))
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def json_lines(model: PatternModel, candles: Candles, min_confidence: float) -> Iterator[str]:
    """The rows of `scan` as `toolkit scan` prints them, with times as `toolkit convert` does."""
    spans = model.scan(candles).above(min_confidence)
    table = pattern_table(model, candles, spans, None if candles.time is None else times_of(candles[spans.last]))
    yield from filter(None, table.to_json(orient="records", lines=True, force_ascii=False).split("\n"))


def pattern_table(model: PatternModel, candles: Candles, spans: Spans, times: pd.Index | Array | None) -> pd.DataFrame:
    rows = last_rows(candles)
    settled, confirmed = confirmation(candles, spans)
    directions = np.array([DIRECTION_NAMES[direction] for direction in (0, 1, -1)], object)  # -1 is the last
    return pd.DataFrame(
        {
            "name": np.array(spans.names, object)[spans.label],
            "first": first_rows(candles)[spans.first],
            "last": rows[spans.last],
            "time": times,
            "confidence": spans.confidence.round(4),
            "confirmed": pd.arrays.BooleanArray(confirmed, ~settled),
            "margin": explainer_for(model).margins(candles, spans).round(4) + 0.0,  # adding 0 turns -0.0 into 0.0
            "symbol": candles.symbol,
            "direction": directions[spans.direction],
            "context": spans.context,
            "known_at": _rows_or_missing(rows, np.where(spans.forming, np.nan, spans.known_at)),
            "quality": spans.quality.round(4),
            "points": _points(rows, spans),
            "breakout": _rows_or_missing(rows, spans.breakout),
        }
    )


def _rows_or_missing(rows: IntArray, bars: FloatArray) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(rows[np.nan_to_num(bars).astype(int)].astype(np.int64), np.isnan(bars))


def _points(rows: IntArray, spans: Spans) -> Array:
    """A list of rows for each pattern that has key points, and None for the rest."""
    points = np.full(len(spans), None, object)
    bars = spans.points[:, :, 0]  # (patterns, points)
    for pattern in np.flatnonzero(~np.isnan(bars).all(1)):
        points[pattern] = rows[bars[pattern][~np.isnan(bars[pattern])].astype(int)].tolist()
    return points
