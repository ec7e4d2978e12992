"""Bars in a caller's own terms: the labels of a DataFrame, or pandas' times for a file."""

from __future__ import annotations

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_integer_dtype

from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.prices.headers import role_of


def time_index(candles: Candles) -> pd.Index:
    """Each bar's time, in UTC where the prices state an offset; its number where they have no times."""
    if candles.time is None:
        return pd.Index(candles.rows, name="time")
    return pd.DatetimeIndex(candles.instants, tz=None if candles.utc_offset is None else "UTC", name="time")


def _holds_times(column: pd.Index | pd.Series) -> bool:
    is_named_so = isinstance(column.name, str) and role_of(column.name) in ("date", "time")
    return is_named_so or is_datetime64_any_dtype(column.dtype) or isinstance(column.dtype, pd.PeriodDtype)


def _own_times(frame: pd.DataFrame) -> pd.Index | None:
    """What the frame calls the time of each row, exactly as it holds it: its index, or else its column of times.

    None if no single column says, as where the date and the time of day stand apart.
    """
    index = frame.index
    if index.nlevels == 1 and _holds_times(index):
        return index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    holders = [column for column in (*levels, *(column for _, column in frame.items())) if _holds_times(column)]
    if len(holders) == 1:
        return pd.Index(holders[0])
    return index if not holders and index.nlevels == 1 and not is_integer_dtype(index) else None


def time_labels(candles: Candles, frame: pd.DataFrame | None) -> pd.Index:
    """What the caller calls each bar's time. `frame` is the DataFrame that the bars came from, if one was."""
    own = None if frame is None else frame.index if candles.time is None else _own_times(frame)
    return time_index(candles) if own is None else own[last_rows(candles)].to_flat_index()


def first_rows(candles: Candles) -> IntArray:
    """Where each bar begins: its position in the caller's DataFrame, or its number in `toolkit convert`."""
    return candles.rows if candles.opened_on is None else candles.opened_on


def last_rows(candles: Candles) -> IntArray:
    """Where each bar ends. That is another row than its first if it was resampled."""
    return candles.rows if candles.closed_on is None else candles.closed_on
