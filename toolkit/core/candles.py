"""The price series that every stage takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray, Selection, TimeArray

if TYPE_CHECKING:
    import pandas as pd

FIELDS = ("open", "high", "low", "close")


@dataclass(frozen=True, eq=False)
class Candles:
    """Bars, oldest first. Prices always have the shape (4, bars), so `open, high, low, close = candles.ohlc`.

    `breaks[i]` says that bar i does not follow bar i - 1: no pattern, window or residual spans it.

    >>> candles = Candles([[10, 11], [12, 13], [9, 10], [11, 12]])
    >>> len(candles), candles.close.tolist()
    (2, [11.0, 12.0])
    """

    ohlc: FloatArray  # (4, bars)
    breaks: BoolArray = field(default_factory=lambda: np.zeros(0, bool))
    time: TimeArray | None = None  # datetime64[ms], as the file's clock showed it
    utc_offset: TimeArray | None = None  # timedelta64 of that clock, where the file says
    volume: FloatArray | None = None
    row: IntArray | None = None  # each bar's number in `toolkit convert`, once some are dropped
    symbol: str = ""
    # The positions in a caller's DataFrame of the rows that opened and closed each bar: one row, unless resampled.
    opened_on: IntArray | None = None
    closed_on: IntArray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ohlc", np.asarray(self.ohlc, np.float64))
        if self.ohlc.ndim != 2 or len(self.ohlc) != 4:
            raise ValueError(f"ohlc must have shape (4, bars), not {self.ohlc.shape}")
        if not len(self.breaks):
            object.__setattr__(self, "breaks", np.zeros(len(self), bool))
        if any(len(column) != len(self) for column in self._columns().values()):
            raise ValueError("every column needs one value per bar")

    def _columns(self) -> dict[str, Any]:
        names = ("breaks", "time", "utc_offset", "volume", "row", "opened_on", "closed_on")
        return {name: column for name in names if (column := getattr(self, name)) is not None}

    def __len__(self) -> int:
        return int(self.ohlc.shape[1])

    def __getitem__(self, bars: Selection) -> Candles:
        columns = {name: column[bars] for name, column in self._columns().items()}
        return Candles(self.ohlc[:, bars], symbol=self.symbol, **columns)

    @property
    def open(self) -> FloatArray:
        return self.ohlc[0]

    @property
    def high(self) -> FloatArray:
        return self.ohlc[1]

    @property
    def low(self) -> FloatArray:
        return self.ohlc[2]

    @property
    def close(self) -> FloatArray:
        return self.ohlc[3]

    @property
    def rows(self) -> IntArray:
        return np.arange(len(self)) if self.row is None else self.row

    @property
    def instants(self) -> TimeArray | None:
        """Times that keep their order when clocks change."""
        return self.time if self.time is None or self.utc_offset is None else self.time - self.utc_offset

    def kept(self, keep: BoolArray) -> Candles:
        """Only the bars in the mask. A break on a dropped bar moves to the next one."""
        if keep.all():
            return self
        runs = np.cumsum(self.breaks)[keep]
        return replace(self[keep], breaks=np.diff(runs, prepend=runs[:1]) > 0)

    def broken_at(self, bars: BoolArray) -> Candles:
        """With a break before each bar in the mask, too."""
        return replace(self, breaks=self.breaks | bars) if bars.any() else self

    def history(self) -> IntArray:
        """For each bar, the length of the unbroken run that ends on it."""
        index = np.arange(len(self))
        return index - np.maximum.accumulate(index * self.breaks) + 1

    def windows(self, last: IntArray, size: int) -> FloatArray:
        """The `size` bars ending on each of `last`, (n, 4, size). A short run repeats its first bar."""
        starts = np.r_[0, np.flatnonzero(self.breaks)]
        earliest = starts[np.searchsorted(starts, last, "right") - 1]
        index = np.maximum(last[:, None] + np.arange(1 - size, 1), earliest[:, None])
        return self.ohlc[:, index].swapaxes(0, 1)

    @classmethod
    def from_windows(cls, windows: FloatArray) -> Candles:
        """Lay (n, 4, size) windows end to end, with a break before each."""
        count, _, size = windows.shape
        return cls(windows.swapaxes(0, 1).reshape(4, -1), np.arange(count * size) % size == 0)

    @classmethod
    def join(cls, parts: Sequence[Candles]) -> Candles:
        """Lay series end to end, with a break before each. Times are left behind."""
        breaks = [part.breaks | (np.arange(len(part)) == 0) for part in parts]
        return cls(np.concatenate([part.ohlc for part in parts], axis=1), np.concatenate(breaks))

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        table = pd.DataFrame(dict(zip(FIELDS, self.ohlc, strict=True)), index=self.time)
        if self.volume is not None:
            table["volume"] = self.volume
        return table.rename_axis("time")


def mirrored(ohlc: FloatArray) -> FloatArray:
    """Negate prices of shape (..., 4, bars): high and low swap, and bullish becomes bearish."""
    return -ohlc[..., [0, 2, 1, 3], :]


def repaired(ohlc: FloatArray) -> FloatArray:
    """Widen high and low, in prices of shape (..., 4, bars), until they hold the whole bar."""
    return np.stack([ohlc[..., 0, :], ohlc.max(-2), ohlc.min(-2), ohlc[..., 3, :]], axis=-2)


def heikin_ashi(ohlc: FloatArray) -> FloatArray:
    """The Heikin-Ashi candles of (4, bars) prices."""
    smooth = ohlc.copy()
    smooth[3] = ohlc.mean(0)
    for bar in range(1, ohlc.shape[1]):
        smooth[0, bar] = (smooth[0, bar - 1] + smooth[3, bar - 1]) / 2
    return repaired(smooth)
