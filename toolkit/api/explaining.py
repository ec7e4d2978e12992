"""The patterns that there are, and why a bar has one or not."""

from __future__ import annotations

import datetime
import numbers
from typing import TypeAlias, Unpack

import numpy as np
import pandas as pd

from toolkit.core.arguments import option, wrong_type
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.core.spans import DIRECTION_NAMES
from toolkit.patterns.explanation import Explanation, explain_bar
from toolkit.patterns.selection import Choice, Patterns, select_patterns
from toolkit.prices.bar_names import bars_named
from toolkit.prices.labels import first_rows, last_rows, time_labels
from toolkit.prices.loading import Sources, frames_of, load_prices, only, times_of
from toolkit.prices.settings import Reading, ReadingOptions

Bar: TypeAlias = int | str | datetime.date | np.datetime64 | pd.Period


def _by_position(candles: Candles, position: int, rows: int) -> int:
    position += rows if position < 0 else 0
    ends = first_rows(candles), last_rows(candles)
    holding = np.flatnonzero((np.minimum(*ends) <= position) & (position <= np.maximum(*ends)))
    return int(holding[0]) if len(holding) else -1


def _bar_at(at: Bar, candles: Candles, frame: pd.DataFrame | None, date_order: str | None) -> int:
    if isinstance(at, numbers.Integral):
        bar = _by_position(candles, int(at), candles.rows[-1] + 1 if frame is None else len(frame))
    elif frame is not None and len(labelled := np.flatnonzero(time_labels(candles, frame).astype(object) == at)):
        bar = int(labelled[0])
    else:
        bar = int(bars_named(pd.Series([str(at).strip()], dtype=str), candles, date_order)[0])
    if bar < 0:
        oldest, newest = times_of(candles)[[0, -1]]
        raise InputError(
            f"{option('at', at)} is no bar of these prices, or was dropped as bad data; they run from {oldest} to {newest}"
        )
    return bar


def explain(
    prices: Sources = (),
    at: Bar = -1,
    name: str | None = None,
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> Explanation:
    """Say why patterns end on a bar of one series, or why not.

    Args:
        at: The pattern's last bar: its time, or its position as `scan` gives it. Default: the newest.
        name: A pattern, by name or alias. Default: all that were found, and the five nearest misses.
        patterns: Those to judge where no name is given, and rule files of your own. Default: "all".
        The others are those of `scan`.

    Returns:
        A verdict for each pattern, with its conditions. It prints as text, and has `to_pandas()`.

    >>> import toolkit
    >>> print(toolkit.explain(at="2018-12-24", name="hammer"))
    hammer (bullish): not found, on bar 5026
      not met: ...
    """
    if isinstance(at, bool) or not isinstance(at, Bar | numbers.Integral):
        raise wrong_type("at", "a time or a position", at)
    choice, reading = Choice(patterns, shapes, min_quality), reading.with_options(options)
    candles = only(load_prices(prices, reading, failures))
    frame = prices if isinstance(prices, pd.DataFrame) else (frames_of(prices) or {}).get(candles.symbol)
    bar = _bar_at(at, candles, frame, reading.date_order)
    return explain_bar(candles, bar, name, choice).renumbered(first_rows(candles), last_rows(candles))


def list_patterns(patterns: Patterns = "all") -> pd.DataFrame:
    """The patterns in some sets, names and rule files: a row for each, indexed by name.

    >>> import toolkit
    >>> toolkit.list_patterns("classic").loc["hammer", "direction"]
    'bullish'
    """
    infos = select_patterns(Choice(patterns), default="all").infos
    rows = [(info.name, DIRECTION_NAMES[info.direction], info.sets, info.aliases, info.description) for info in infos]
    return pd.DataFrame(rows, columns=["name", "direction", "sets", "aliases", "description"]).set_index("name")
