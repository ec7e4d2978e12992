"""One chart, as it was read from an image. Everything after the pixels works on this."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from render.geometry import PixelCandles, Rect
from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.candles import FIELDS, Candles

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["candles", "heikin_ashi"]
_NOISE_DRAWS = 1 << 14  # enough for a hundred readings of a usual chart; a longer one uses them again
_PRICE_DIGITS = 7  # significant ones: more than any axis settles


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A chart's candles, oldest first, with what is uncertain about them. It never changes: corrections are copies.

    Pixel (0, 0) covers 0 to 1, and y grows downwards.

    >>> import detect
    >>> chart = detect.read_charts(detect.find_images()[0])[0]
    >>> chart
    Chart(kind='candles', 53 candles)
    >>> list(chart.to_pandas().columns[:6])
    ['x', 'half_width', 'open_y', 'high_y', 'low_y', 'close_y']
    >>> len(detect.Chart.from_json(chart.to_json()).without(0))
    52
    """

    candles: PixelCandles
    edge_error: FloatArray  # (4, candles): the expected error of high, body top, body bottom and low, in pixels
    rising_chance: FloatArray  # for each candle
    slots: IntArray  # each one's place along the time axis, from 0; an empty weekend takes up places too
    breaks: BoolArray  # before each one: a candle that is there but could not be read. No pattern spans a break.
    box: Rect  # the region of the image that the candles take up
    image_size: tuple[int, int]  # width, height
    kind: Kind = "candles"
    flipped_chance: float = 0.0  # that rising and falling are swapped throughout
    coloured_by_direction: bool = True  # or else each direction was inferred from where the candle opens
    prices: FloatArray | None = None  # (4, candles), if they were asked for; NaN where the axis could not be read
    why_no_prices: str | None = None
    times: tuple[str | None, ...] | None = None  # ISO 8601, for each candle, where they are known
    symbol: str | None = None
    timeframe: str | None = None

    def __post_init__(self) -> None:
        count = len(self.candles)
        columns = (self.rising_chance, self.slots, self.breaks, self.times)
        tables = (self.candles.y, self.edge_error, self.prices)
        if not count or any(column is not None and len(column) != count for column in columns):
            raise ValueError("a chart needs at least one candle, and one value a candle in each column")
        if any(table is not None and table.shape != (4, count) for table in tables):
            raise ValueError(f"heights, errors and prices must have the shape (4, {count})")

    def __len__(self) -> int:
        return len(self.candles)

    def __repr__(self) -> str:
        return f"Chart(kind={self.kind!r}, {len(self)} candles)"

    def as_candles(self) -> Candles:
        """The series that pattern models take. Heights serve as prices: patterns do not change with shift or scale."""
        return Candles(self.image_size[1] - self.candles.y, self.breaks)

    def noisy_readings(self, count: int) -> Candles:
        """`count` ways in which the chart could truly be, given its uncertainty: end to end, with a break before each."""
        size = len(self)
        unit_errors, uniform = (np.take(draws, np.arange(count * size), axis=-1, mode="wrap") for draws in _noise())
        errors = unit_errors.reshape(4, count, size) * self.edge_error[:, None]
        high, one_end, other_end, low = self.candles.edges()[:, None] + errors  # (count, size) each
        top, bottom = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
        flipped = np.arange(count) + 0.5 < self.flipped_chance * count
        rising = (uniform.reshape(count, size) < self.rising_chance) ^ flipped[:, None]
        opens, closes = np.where(rising, bottom, top), np.where(rising, top, bottom)
        y = np.reshape([opens, np.minimum(high, top), np.maximum(low, bottom), closes], (4, -1))
        return Candles(self.image_size[1] - y, np.tile(self.breaks | (np.arange(size) == 0), count))

    def corrected(self, candle: int, *, open_y: float, high_y: float, low_y: float, close_y: float) -> Chart:
        """A copy in which one candle has these heights, beyond doubt. Its prices follow the other candles' scale."""
        if not high_y <= min(open_y, close_y) <= max(open_y, close_y) <= low_y:
            raise ValueError("y grows downwards, so high_y must be the least of the four heights, and low_y the most")
        y, error, rising = self.candles.y.copy(), self.edge_error.copy(), self.rising_chance.copy()
        y[:, candle], error[:, candle], rising[candle] = (open_y, high_y, low_y, close_y), 0, close_y <= open_y
        prices = None if self.prices is None else self.prices.copy()
        if prices is not None:
            prices[:, candle] = _prices_at(y[:, candle], self.candles.y, prices)
        return replace(self, candles=replace(self.candles, y=y), edge_error=error, rising_chance=rising, prices=prices)

    def without(self, candle: int) -> Chart:
        """A copy without something that was taken for a candle. Its neighbours follow one another."""
        keep = np.arange(len(self)) != range(len(self))[candle]
        return replace(
            self,
            candles=self.candles[keep],
            edge_error=self.edge_error[:, keep],
            rising_chance=self.rising_chance[keep],
            slots=self.slots[keep],
            breaks=self.as_candles().kept(keep).breaks,
            prices=None if self.prices is None else self.prices[:, keep],
            times=self.times and tuple(time for time, kept in zip(self.times, keep, strict=True) if kept),
        )

    def flipped(self) -> Chart:
        """A copy in which the rising candles fall and the falling ones rise, for a chart whose colours were misread."""
        close_for_open = [3, 1, 2, 0]
        return replace(
            self,
            candles=replace(self.candles, y=self.candles.y[close_for_open]),
            rising_chance=1 - self.rising_chance,
            flipped_chance=0.0,
            prices=None if self.prices is None else self.prices[close_for_open],
        )

    def candle_rows(self) -> list[dict[str, Any]]:
        """The candles as `detect` prints them in JSON and CSV."""
        rows: list[dict[str, Any]] = list(self.candles.records())
        for row, bar in zip(rows, [] if self.prices is None else self.prices.T.tolist(), strict=False):
            for name, price in zip(FIELDS, bar, strict=True):
                row[name] = None if np.isnan(price) else float(f"{price:.{_PRICE_DIGITS}g}")
        for row, time in zip(rows, self.times or (), strict=False):
            row["time"] = time
        return rows

    def to_pandas(self) -> pd.DataFrame:
        """A row for each candle: its time and prices where they were read, its pixels, and its uncertainty."""
        import pandas as pd

        table = pd.DataFrame(self.candle_rows())
        leading = [name for name in ("time", *FIELDS) if name in table]
        table = table[leading + [name for name in table if name not in leading]]
        return table.assign(
            slot=self.slots, after_break=self.breaks, rising_chance=self.rising_chance, error=self.edge_error.max(0)
        )

    def to_json(self) -> str:
        """All of it, exactly: `from_json` gives a chart with the same patterns."""
        from detect.chart_json import chart_to_json

        return chart_to_json(self)

    @staticmethod
    def from_json(text: str | bytes) -> Chart:
        """Raises InputError for text that `to_json` did not write, or that has been damaged."""
        from detect.chart_json import chart_from_json

        return chart_from_json(text)


@cache
def _noise() -> tuple[FloatArray, FloatArray]:
    """Fixed draws, so a chart always gives the same result: (4, n) errors in units of their mean, and (n,) U(0, 1)."""
    rng = np.random.default_rng(0)
    shared_size = (1, _NOISE_DRAWS)  # a candle that is hard to read is so at all four edges
    return rng.laplace(0, 0.7, (4, _NOISE_DRAWS)) * rng.lognormal(0, 0.5, shared_size), rng.random(_NOISE_DRAWS)


def _prices_at(y: FloatArray, known_y: FloatArray, known_prices: FloatArray) -> FloatArray:
    """On the scale, linear or logarithmic, that fits the known points better. NaN without any."""
    known = np.isfinite(known_prices)
    heights, prices = known_y[known], known_prices[known]
    if len(np.unique(heights)) < 2:
        return np.full(len(y), np.nan)
    linear = np.polynomial.Polynomial.fit(heights, prices, 1)
    if (prices > 0).all():
        logarithmic = np.polynomial.Polynomial.fit(heights, np.log(prices), 1)
        if np.abs(np.exp(logarithmic(heights)) - prices).max() < np.abs(linear(heights) - prices).max():
            return np.exp(logarithmic(y))
    return np.asarray(linear(y))
