"""The patterns in prices, as the table that backtests want: a row for each bar, and a column for each pattern."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TextIO, Unpack

import numpy as np
import pandas as pd

from toolkit.core.arguments import check_number, check_switches
from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.core.spans import BEARISH, DEFAULT_CONFIDENCE
from toolkit.models import ModelSource, series_model
from toolkit.patterns.confirmation import confirmation
from toolkit.patterns.selection import Choice, Patterns
from toolkit.patterns.spans import PatternModel
from toolkit.prices.labels import last_rows, time_index
from toolkit.prices.loading import (
    ROWS_AT_ONCE,
    Sources,
    csv_rows,
    frames_of,
    load_prices,
    load_with_every_bar,
    times_of,
)
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.support.tables import as_cell_text


@dataclass(frozen=True)
class Signaller:
    model: PatternModel
    min_confidence: float = DEFAULT_CONFIDENCE
    confirmed: bool = False

    def table(self, series: Sequence[Candles], rows: int) -> IntArray:
        """(rows, names) of -1, 0 and 1, for series that lie on different rows of one DataFrame or file."""
        table = np.zeros((len(self.model.names), rows), np.int8).T  # pandas and Arrow keep each column together
        for candles in series:
            spans = self.model.scan(candles).above(self.min_confidence)
            spans = spans[confirmation(candles, spans)[1] if self.confirmed else ~spans.forming]
            bars = spans.known_at + 1 if self.confirmed else spans.known_at
            table[last_rows(candles)[bars], spans.label] = np.where(spans.direction == BEARISH, -1, 1)
        return table

    def frame(self, series: Sequence[Candles], index: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(self.table(series, len(index)), index, list(self.model.names), copy=False)

    def write_csv(self, series: Sequence[tuple[Candles, Candles]], stream: TextIO) -> None:
        """`series` come from `load_with_every_bar`. Several get a symbol column."""
        several = len(series) > 1
        stream.write(_csv_line(["symbol"] * several + ["time", *self.model.names]) + "\n")
        for every_bar, cleaned in series:
            table, times = self.table([cleaned], len(every_bar)), times_of(every_bar)
            symbol = _csv_line([every_bar.symbol]) + "," if several else ""
            for start in range(0, len(times), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                lines = csv_rows([times[rows], *table[rows].T])
                stream.write("".join(symbol + line for line in lines.splitlines(keepends=True)) if several else lines)


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(as_cell_text, cells))
    return line.getvalue().removesuffix("\r\n")


def signals(
    prices: Sources = (),
    model: ModelSource = "rules",
    min_confidence: float = DEFAULT_CONFIDENCE,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    confirmed: bool = False,
    **options: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Each pattern, on the bar at whose close it became known. No pattern rests on a later bar.

    Args:
        confirmed: Keep only the patterns whose next bar closes their way, and put them on that bar.
        The others are those of `scan`.

    Returns:
        Your DataFrame's index, with an int8 column for each pattern: -1 where a bearish one became known, +1 for
        any other, and 0 elsewhere. A dict or several files add a first index level, `symbol`. A DataFrame with its
        symbols side by side gets that level in the columns.

    >>> import toolkit
    >>> frame = toolkit.convert()
    >>> table = toolkit.signals(frame, confirmed=True)
    >>> table.index.equals(frame.index), table["bearish_engulfing"].min().item()
    (True, -1)
    """
    check_number("min_confidence", min_confidence, 0, 1)
    check_switches(confirmed=confirmed)
    scanner = series_model(model, Choice(patterns, shapes, min_quality), "default")
    signaller, reading = Signaller(scanner, min_confidence, confirmed), reading.with_options(options)
    frames = frames_of(prices)
    if frames is None:
        pairs = load_with_every_bar(prices, reading, failures)
        tables = {whole.symbol: signaller.frame([cleaned], time_index(whole)) for whole, cleaned in pairs}
        return pd.concat(tables, names=["symbol"]) if len(tables) > 1 else tables[pairs[0][0].symbol]
    series = load_prices(prices, reading, failures)
    if not isinstance(prices, pd.DataFrame):
        keys: dict[str, Any] = dict(zip(frames, prices, strict=True))  # type: ignore[arg-type]  # as the caller gave them
        tables = {keys[one.symbol]: signaller.frame([one], frames[one.symbol].index) for one in series}
        return pd.concat(tables, names=["symbol"])
    if _share_rows(series):
        return pd.concat({one.symbol: signaller.frame([one], prices.index) for one in series}, axis=1, names=["symbol"])
    return signaller.frame(series, prices.index)


def _share_rows(series: Sequence[Candles]) -> bool:
    return len(series) > 1 and bool(np.bincount(np.concatenate([last_rows(one) for one in series])).max() > 1)
