"""Prices as DataFrames: those that were read, and simulated ones."""

from __future__ import annotations

from typing import Unpack

import pandas as pd

from toolkit.core.arguments import check_number
from toolkit.core.candles import Candles
from toolkit.prices.labels import time_index
from toolkit.prices.loading import Sources, load_prices, only, read_prices
from toolkit.prices.settings import Reading, ReadingOptions

MAX_NEW_BARS = 50_000_000  # about 2 GB of prices


def _frame(candles: Candles) -> pd.DataFrame:
    return candles.to_pandas().set_axis(time_index(candles))


def convert(
    prices: Sources = (),
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Read one series, however its vendor laid it out. The arguments are those of `scan`.

    Returns:
        Open, high, low, close and any volume, oldest first, indexed by time: in UTC if the prices state an offset.

    >>> import toolkit
    >>> list(toolkit.convert(timeframe="1w").columns)
    ['open', 'high', 'low', 'close', 'volume']
    """
    return _frame(only(read_prices(prices, reading.with_options(options), failures)))


def extrapolate(
    prices: Sources = (),
    *,
    bars: int,
    seed: int = 0,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Simulate `bars` more bars of one series, with ARIMA. They are training data, not a forecast.

    Returns:
        Only the new bars, laid out as `convert` does it.

    >>> import toolkit
    >>> toolkit.extrapolate(bars=100).shape
    (100, 4)
    """
    check_number("bars", bars, 1, MAX_NEW_BARS, whole=True)
    check_number("seed", seed, 0, whole=True)
    candles = only(load_prices(prices, reading.with_options(options), failures))
    from toolkit.prices import arima  # SciPy takes half a second to import

    return _frame(arima.extrapolate(candles, bars, seed))
