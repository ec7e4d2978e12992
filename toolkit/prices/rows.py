"""A table's rows as numbers, times and tickers, before any is judged."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from toolkit.core.arguments import option
from toolkit.core.arrays import Array, BoolArray, FloatArray, IntArray, Selection, TimeArray
from toolkit.core.candles import FIELDS, Candles
from toolkit.core.errors import InputError
from toolkit.prices.cells import as_text, decimal_mark, matches, numbers, sample
from toolkit.prices.columns import Layout
from toolkit.prices.headers import INSTRUMENT_WORDS, Columns
from toolkit.prices.names import Origin, answers_to, day_in_name
from toolkit.prices.notes import Notes, listed
from toolkit.prices.settings import Reading
from toolkit.prices.tables import Table, plain
from toolkit.prices.time_columns import Choice, check_untimed, choose_times, on_dates, time_of_day
from toolkit.prices.times import Times


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows in their files' order. A price that could not be read is NaN, and such a time is NaT."""

    candles: Candles
    source: IntArray  # which `Source` each came from, once several are pooled
    ticker: Array  # "" where the file names none
    labels: dict[str, Array]  # the other columns of words, by header, which may tell instruments apart

    def __len__(self) -> int:
        return len(self.candles)

    def __getitem__(self, rows: Selection) -> Rows:
        labels = {name: column[rows] for name, column in self.labels.items()}
        return Rows(self.candles[rows], self.source[rows], self.ticker[rows], labels)

    @classmethod
    def pooled(cls, parts: Sequence[Rows]) -> Rows:
        """All the rows, each knowing its part's number. Either all parts have times, or offsets, or none."""
        if len(parts) == 1:
            return parts[0]

        def joined(columns: list[Array | None], blank: object = None) -> Array | None:
            if all(column is None for column in columns):
                return None
            filled = zip(parts, columns, strict=True)
            return np.concatenate([np.full(len(part), blank) if column is None else column for part, column in filled])

        candles = Candles(
            np.concatenate([part.candles.ohlc for part in parts], axis=1),
            time=joined([part.candles.time for part in parts]),
            utc_offset=joined([part.candles.utc_offset for part in parts]),
            volume=joined([part.candles.volume for part in parts], np.nan),
            opened_on=joined([part.candles.opened_on for part in parts]),
            closed_on=joined([part.candles.closed_on for part in parts]),
        )
        headers = dict.fromkeys(name for part in parts for name in part.labels)
        labels = {name: np.asarray(joined([part.labels.get(name) for part in parts], "")) for name in headers}
        source = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(candles, source, np.concatenate([part.ticker for part in parts]), labels)


@dataclass(frozen=True, eq=False)
class Source:
    """The rows of one table, or of one ticker's columns in it."""

    origin: Origin
    rows: Rows
    alone: bool  # the table holds no other ticker
    ticker_column: bool  # its tickers come from a column; a word in a header may be none, such as USD or Bid
    date_order: str | None = None  # where its dates showed it


def _words(column: pd.Series) -> Array:
    codes, distinct = pd.factorize(as_text(column))
    words = [unicodedata.normalize("NFKC", word).strip("\0 ") for word in distinct.tolist()]
    return np.array(words, object)[codes]  # each word is held once


def _one_spelling(tickers: Array, time: TimeArray | None) -> Array:
    """aapl is AAPL, unless both have a row at one time: BCpC and BCPC are two securities."""
    spellings = defaultdict(list)
    for ticker in pd.unique(tickers):
        spellings[ticker.casefold()].append(ticker)
    for alike in (alike for alike in spellings.values() if len(alike) > 1):
        own = np.isin(tickers, alike)
        if time is not None and not pd.Series(time[own]).dropna().duplicated().any():
            tickers = np.where(own, max(alike, key=lambda ticker: (tickers == ticker).sum()), tickers)
    return tickers


def _filled_down(cells: Array, blank: BoolArray) -> Array:
    return cells[np.maximum.accumulate(np.arange(len(cells)) * ~blank)]


def _is_blank(rows: pd.DataFrame) -> BoolArray:
    blank = np.arange(len(rows))
    for column in rows:
        if len(blank):
            blank = blank[(as_text(rows[column].iloc[blank]) == "").to_numpy(bool)]
    return np.isin(np.arange(len(rows)), blank)


def _overlong(rows: pd.DataFrame, layout: Layout) -> BoolArray:
    """The few rows that have numbers beyond the last column: a stray separator has shifted their cells."""
    beyond = np.zeros(len(rows), bool)
    for column in rows.columns[len(layout.header) :]:
        filled = (as_text(rows[column]) != "").to_numpy(bool)
        beyond[filled] |= ~np.isnan(numbers(rows[column][filled]))
    return beyond & (beyond.mean() < 0.2)


def _tickers(column: pd.Series, priced: BoolArray) -> Array:
    """A ticker written once, on the first of its rows as merged cells are, holds for those under it."""
    tickers = _words(column)
    blank = tickers == ""
    written = tickers[~blank & priced]
    once_each = (blank & priced).sum() > len(written) and len(set(written)) == len(written)
    return _filled_down(tickers, blank) if once_each else tickers


def _dates_filled_down(times: Times, column: pd.Series, priced: BoolArray) -> Times:
    """Likewise a date that is written once for all its tickers."""
    missing = np.isnat(times.clock)
    if not missing.any():
        return times
    blank = (as_text(column) == "").to_numpy(bool)
    written = times.clock[~missing]
    if (blank & priced).sum() * 3 < priced.sum() or len(np.unique(written)) < len(written):
        return times
    offsets = None if times.utc_offset is None else _filled_down(times.utc_offset, blank)
    return replace(times, clock=_filled_down(times.clock, blank), utc_offset=offsets)


def _labels(rows: pd.DataFrame, layout: Layout, used: set[int]) -> dict[str, Array]:
    labels = {}
    for n, header in enumerate(layout.header):
        if n not in used and n in rows:
            some = as_text(sample(rows[n], 200))
            wordy = not pd.api.types.is_numeric_dtype(rows[n]) and matches(some, r"\W*[A-Za-z].*").any()
            if plain(header) in INSTRUMENT_WORDS or (wordy and np.isnan(numbers(some)).all()):
                labels[plain(header) or f"column {n + 1}"] = _words(rows[n])
    return labels


def _times_by_name(
    rows: pd.DataFrame, choice: Choice, origin: Origin, tickers: Array | None, order: str | None
) -> Times | None:
    """A file of one day may leave its date to its name: it has one row a ticker, or times of day only."""
    clock = time_of_day(rows[choice.columns[0]], named=False) if choice.columns else None
    snapshot = not choice.columns and tickers is not None and len(set(tickers)) * 2 > len(tickers)
    day = day_in_name(origin.name, order) if snapshot or clock is not None else None
    if day is None:
        return None
    dates = Times(np.full(len(rows), day[0], "datetime64[ms]"), date_order=day[1])
    return dates if clock is None else on_dates(dates, clock)


class _TableReader:
    """Reads each set of columns in one table."""

    def __init__(self, table: Table, layout: Layout, origin: Origin, reading: Reading, notes: Notes) -> None:
        self.layout, self.origin, self.reading, self.notes = layout, origin, reading, notes
        self.cells = table.rows_from(layout.first_row)
        self.blank = _is_blank(self.cells) & (table.header_rows is None)  # a typed table has no blank lines
        if self.blank.all():
            raise InputError("it has a header but no rows")
        self.overlong = _overlong(self.cells, layout)
        prices = {columns[name] for columns in layout.series.values() for name in FIELDS if name in columns}
        self.decimal = reading.decimal or decimal_mark(self.cells[sorted(prices)])
        self._choices: dict[tuple[int | None, ...], Choice] = {}

    def _numbers(self, columns: Columns, role: str) -> FloatArray:
        if role not in columns:
            return np.full(len(self.cells), np.nan)
        return numbers(self.cells[columns[role]], self.decimal)

    def _times(self, columns: Columns, priced: BoolArray, tickers: Array | None) -> Choice:
        key = (columns.get("date"), columns.get("time"))
        if key not in self._choices:  # the tickers of a wide table share their times
            order = self.reading.date_order
            choice = choose_times(self.cells, self.layout, columns, priced, tickers, order)
            times = choice.times or _times_by_name(self.cells, choice, self.origin, tickers, order)
            if times is None:
                check_untimed(self.cells, choice.columns, priced)
                self.notes.say(self.origin.name, "no column holds times, so rows are taken as oldest first")
            elif choice.times and tickers is not None:
                times = _dates_filled_down(times, self.cells[choice.columns[0]], priced)
            if choice.remark:
                self.notes.say(self.origin.name, choice.remark)
            self._choices[key] = replace(choice, times=times)
        return self._choices[key]

    def read(self, ticker: str, columns: Columns) -> Source:
        ohlc = np.array([self._numbers(columns, name) for name in FIELDS])
        priced = ~np.isnan(ohlc).all(0)
        ohlc[1:, self.overlong] = np.nan
        several = len(self.layout.series) > 1
        if not priced.any() and not several:
            raise InputError("no row holds four prices")
        named = _tickers(self.cells[columns["symbol"]], priced) if "symbol" in columns and not ticker else None
        choice = self._times(columns, ~self.blank if several else priced, named)
        time, offset = (choice.times.clock, choice.times.utc_offset) if choice.times else (None, None)
        volume = self._numbers(columns, "volume") if "volume" in columns else None

        named = None if named is None else _one_spelling(named, time)
        name = ticker if several else self.origin.name
        keep = priced if time is None else priced | ~np.isnat(time)
        other = self.layout.titles + (~keep & ~self.blank).sum()
        self.notes.count(name, other, "rows dropped: titles, footers or repeated headers")
        tickers = np.full(len(keep), ticker, object) if named is None else named
        distinct = {ticker} if named is None else set(named[keep]) - {""}
        if named is not None and distinct and (nameless := keep & (named == "")).any():
            if len(distinct) == 1 and (time is None or not np.isin(time[nameless], time[keep & ~nameless]).any()):
                tickers[nameless] = min(distinct)  # gaps in the only ticker's own rows
            else:
                self.notes.count(name, nameless.sum(), "rows dropped: no ticker")
                keep = keep & ~nameless
        labels = {} if several else _labels(self.cells, self.layout, {*columns.values(), *choice.columns})
        positions = np.arange(len(keep)) if self.origin.is_frame else None
        candles = Candles(ohlc, time=time, utc_offset=offset, volume=volume, opened_on=positions, closed_on=positions)
        rows = Rows(candles, np.zeros(len(keep), int), tickers, labels)
        alone = len(distinct) <= 1 and not several
        date_order = choice.times.date_order if choice.times else None
        ticker_column = named is not None and bool(distinct)
        return Source(self.origin, rows if keep.all() else rows[keep], alone, ticker_column, date_order)


def read_sources(table: Table, layout: Layout, origin: Origin, reading: Reading, notes: Notes) -> list[Source]:
    asked = {name: own for name, own in layout.spare.items() if reading.symbol and answers_to(name, reading.symbol)}
    if layout.spare and not asked:
        notes.say(
            origin.name, f"the columns of {listed(list(layout.spare))} are left out; {option('symbol')} picks them"
        )
    reader = _TableReader(table, layout, origin, reading, notes)
    shared = {role: n for role, n in layout.series.get("", {}).items() if role in ("date", "time")}
    return [reader.read(ticker, shared | columns) for ticker, columns in (asked or layout.series).items()]
