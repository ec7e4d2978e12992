"""A user's marks, such as "bars 5 to 9 are a morning star"."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit.core.arrays import BoolArray
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.core.spans import DEFAULT_CONFIDENCE, Spans
from toolkit.patterns.classic import CONTEXT
from toolkit.patterns.spans import PatternModel
from toolkit.prices.bar_names import bars_named
from toolkit.prices.cells import as_text
from toolkit.prices.containers import read_tables
from toolkit.prices.splits import market
from toolkit.prices.tables import plain

MAX_LENGTH = 73  # bars: the most that fit the GAF CNN's largest window, with their context
_HEADERS = {
    "start": ("start", "first", "from"), "end": ("end", "last", "to"),
    "name": ("name", "pattern", "label"), "symbol": ("symbol", "ticker"), "version": ("version",),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Marked:
    """One series and its marks."""

    candles: Candles
    spans: Spans
    searched: BoolArray  # (bars, names): only where the user looked for a name does no mark mean "none"

    def holds(self, part: Candles) -> bool:
        start = int(np.searchsorted(self.candles.rows, part.rows[0]))
        return part.symbol == self.candles.symbol and np.array_equal(
            self.candles.ohlc[:, start : start + len(part)], part.ohlc
        )

    def within(self, part: Candles) -> Marked:
        """The marks that lie in a stretch of this series."""
        start = int(np.searchsorted(self.candles.rows, part.rows[0]))
        spans = self.spans.shifted(-start)
        return Marked(
            part, spans[(spans.first >= 0) & (spans.last < len(part))], self.searched[start : start + len(part)]
        )


def _searched(bars: int, spans: Spans) -> BoolArray:
    """Where the user evidently looked for each name: between its marks, unless they lie far apart."""
    seen = np.zeros((bars, len(spans.names)), bool)
    for label in np.unique(spans.label):
        ends = np.unique(spans.last[spans.label == label])
        seen[ends, label] = True
        gaps = np.diff(ends)
        # Marks of one sitting lie roughly exponentially apart; a far longer gap was skipped.
        usual = np.sort(gaps)[: max(1, len(gaps) * 9 // 10)].mean() if len(gaps) else 0
        for end, gap in zip(ends, gaps, strict=False):
            seen[end : end + gap, label] |= gap <= max(12 * usual, 100)
    return seen


def _tidied(cells: pd.Series) -> pd.Series:
    """Text with single spaces; None for an empty cell. NA and None are names like any other."""
    words = (re.sub(r"[\s\x00-\x1f]+", " ", unicodedata.normalize("NFKC", cell)).strip() for cell in as_text(cells))
    return pd.Series([word or None for word in words], cells.index, object)


def _rows(path: Path) -> pd.DataFrame:
    for _, table in read_tables(path):
        for at, row in enumerate(table.head):
            cells = [plain(cell) for cell in row]
            found = {
                role: cells.index(word) for role, words in _HEADERS.items() for word in reversed(words) if word in cells
            }
            if found.keys() >= {"start", "end", "name"}:
                body = table.rows_from(at + 1)
                rows = pd.DataFrame({role: _tidied(body[n]) for role, n in found.items()}).dropna(how="all")
                return rows[rows["start"].map(plain) != cells[found["start"]]]  # files pasted together repeat it
    raise InputError("its header must be start,end,name")


def _spans(
    rows: pd.DataFrame, candles: Candles, names: tuple[str, ...], date_order: str | None, longest: float
) -> Spans:
    if rows.empty:
        return Spans.empty(names)
    cells = pd.Series(rows[["start", "end"]].to_numpy().ravel(), dtype=str)
    first, last = bars_named(cells, candles, date_order).reshape(-1, 2).T
    faults = {
        f"matches no bar of {candles.symbol or 'the prices'}": (first < 0) | (last < 0),
        "ends before it starts": last < first,
        f"is longer than the limit of {longest} bars": last - first >= longest,
    }
    for fault, wrong in faults.items():
        if wrong.any():
            row = rows[wrong].iloc[0]
            more = f" ({wrong.sum() - 1} more like it)" if wrong.sum() > 1 else ""
            raise InputError(
                f"the mark in row {rows.index[wrong][0] + 1}, {row['start']} to {row['end']}, {fault}{more}"
            )
    last, label, first = np.unique([last, rows["name"].map(names.index).to_numpy(int), first], axis=1)
    return Spans(names, label, first, last, np.ones(len(last)))


def _owner(symbol: str, series: Sequence[Candles]) -> int:
    for same in (str.casefold, market):
        matches = [n for n, candles in enumerate(series) if same(candles.symbol) == same(symbol)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"the symbol {symbol!r} is not one of {', '.join(c.symbol for c in series[:40])}")


def _read(path: Path, series: Sequence[Candles], date_order: str | None, longest: float) -> list[Marked]:
    rows = _rows(path)
    if "version" in rows and (rows.pop("version").dropna() != "1").any():
        raise InputError("it is in a newer marks format; upgrade Candlesight to use it")
    if rows.empty:
        raise InputError("it holds no marks")
    if (incomplete := rows[["start", "end", "name"]].isna().any(axis=1)).any():
        raise InputError(f"the mark in row {rows.index[incomplete][0] + 1} lacks its start, end or name")
    # "Morning Star" and "morning_star" are one class, spelled as it first appears.
    keys = rows["name"].map(name_key)
    rows["name"] = rows["name"].groupby(keys).transform("first")
    names = tuple(sorted(rows["name"].unique(), key=str.casefold))
    if len(series) > 1 and ("symbol" not in rows or rows["symbol"].isna().any()):
        raise InputError("there are several series, so every mark needs a symbol column")
    owners = np.zeros(len(rows), int)
    if "symbol" in rows and (len(series) > 1 or rows["symbol"].nunique() > 1):
        owners = rows["symbol"].map({s: _owner(s, series) for s in rows["symbol"].dropna().unique()}).to_numpy()
    found = [_spans(rows[owners == n], candles, names, date_order, longest) for n, candles in enumerate(series)]
    return [Marked(c, spans, _searched(len(c), spans)) for c, spans in zip(series, found, strict=True)]


def read_marks(
    path: Path, series: Sequence[Candles], date_order: str | None = None, longest: float = MAX_LENGTH
) -> list[Marked]:
    """The marks of each series. One of more than `longest` bars is refused: by default, what the GAF CNN cannot learn."""
    try:
        return _read(path, series, date_order, longest)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def marked_by(model: PatternModel, series: Sequence[Candles]) -> list[Marked]:
    """As if the model had gone through every bar, and marked all its finished patterns that a CNN has room for."""
    marked = []
    for candles in series:
        spans = model.scan(candles).above(DEFAULT_CONFIDENCE)
        spans = spans[~spans.forming & (spans.last - spans.first < MAX_LENGTH)]
        marked.append(Marked(candles, spans, np.ones((len(candles), len(spans.names)), bool)))
    return marked


def window_for(length: int) -> int:
    """The smallest window that holds a pattern and its context."""
    return next(size for size in (10, 20, 40, 80) if size >= length + CONTEXT)
