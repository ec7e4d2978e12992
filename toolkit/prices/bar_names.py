"""Which bar a user means by a time or a number."""

from __future__ import annotations

import numpy as np
import pandas as pd

from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.prices.times import parse_times


def bars_named(cells: pd.Series, candles: Candles, date_order: str | None) -> IntArray:
    """The bar that each cell names, by number or by time; -1 for none."""
    is_number = cells.str.fullmatch(r"\d{1,7}(\.0+)?").to_numpy(bool)
    is_number = is_number & ~cells.str.fullmatch(r"\d+\.\d*[1-9]\d*").any()  # a spreadsheet's day numbers
    bars = np.full(len(cells), -1)
    bars[is_number] = pd.Index(candles.rows).get_indexer(pd.Index(cells[is_number].astype(float).astype(int)))
    if candles.time is not None and not is_number.all():
        times = parse_times(cells[~is_number], date_order)
        time, own = times.clock, candles.time
        if times.utc_offset is not None and candles.utc_offset is not None:
            time, own = times.instants, own - candles.utc_offset
        unique, first = np.unique(own, return_index=True)
        bars[~is_number] = np.r_[first, -1][pd.Index(unique).get_indexer(pd.Index(time))]
    return bars
