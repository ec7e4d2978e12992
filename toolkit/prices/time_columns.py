"""Which of a table's columns hold its bars' times."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from toolkit.core.arguments import option
from toolkit.core.arrays import Array, BoolArray
from toolkit.core.errors import InputError
from toolkit.prices.cells import TEXT, as_text, either, matches, numbers, sample
from toolkit.prices.columns import Layout
from toolkit.prices.headers import Columns, meaning, role_of
from toolkit.prices.tables import Table, plain
from toolkit.prices.timeframes import DAY, SECOND
from toolkit.prices.times import CLOCK, Times, UnclearDateOrder, parse_times

_LOOK = 100  # cells that show what a column holds
_SECONDS_A_DAY = DAY // SECOND
_OUT_OF_ORDER = 0.05  # the share of steps in a column of times that may run the other way
_REPEATED = 0.25  # the share of rows with another's time, beyond which the time of day must be missing
_AS_FINE = 0.9  # of the most distinct times in any column; not 1, since a few cells may be unreadable
_TIME_OF_DAY = rf"(0 days |1899-12-3\d |1900-01-01 )?{CLOCK}.*"  # spreadsheets and pandas put a day in front
_SPELLED_DATE = r".*(\d[-./ ]?[^\d\s[:punct:]]{3}|\d[-/年]\d|\d\.\d+\.\d|\d\d, \d{4}|\d{8}[T ]\d).*"


@dataclass(frozen=True)
class Choice:
    times: Times | None
    columns: tuple[int, ...] = ()  # all that hold times, taken or not
    remark: str = ""  # on what was taken, where there was a choice


def _filled_sample(column: pd.Series) -> pd.Series:
    text = as_text(sample(column, _LOOK))
    return text[(text != "").to_numpy(bool)]


def _mostly(text: pd.Series, pattern: str) -> bool:
    """Footers and repeated headers have no say."""
    return bool(matches(text, pattern).sum() * 2 > matches(text, r".*\d.*").sum())


def time_of_day(column: pd.Series, named: bool = True) -> pd.Series | None:
    """The column as text such as 09:30:00, if it holds times of day. Bare numbers need a header that says so."""
    some = _filled_sample(column)
    if _mostly(some, _TIME_OF_DAY):
        return as_text(column).str.replace(r"^(0 days|1899-12-3\d|1900-01-01) ", "", regex=True)
    if named and _mostly(some, r"\d{1,6}"):  # 93000 or 930 for 09:30
        text = as_text(column)
        digits = text[matches(text, r"\d+")].str.len().max()
        text = text + "00" if digits <= 4 else text
        padded = ("000000" + text).str.replace(r"^0*(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True)
        return either(matches(as_text(column), r"\d+"), padded, "")
    if named and _mostly(some, r"0|0[.,]\d+"):  # a spreadsheet's share of a day
        seconds = (numbers(as_text(column).str.replace(",", ".")) * _SECONDS_A_DAY).round()
        clock = pd.to_datetime(pd.Series(np.where(seconds < _SECONDS_A_DAY, seconds, np.nan), column.index), unit="s")
        return as_text(clock.dt.strftime("%H:%M:%S"))
    return None


def on_dates(dates: Times, clock: pd.Series) -> Times:
    """Times of day joined to their dates."""
    codes, days = pd.factorize(dates.clock.astype("datetime64[D]").astype(np.int64))
    text = pd.Series(np.datetime_as_string(days.astype("datetime64[D]")), dtype=TEXT).take(codes)
    times = parse_times(text.set_axis(clock.index) + " " + clock)
    return Times(times.clock, times.utc_offset, dates.date_order)


def _is_readable(times: Times, column: pd.Series, priced: BoolArray) -> bool:
    """Whether most of the cells beside prices are times. Blank ones have no say: they may be merged."""
    unread = priced & np.isnat(times.clock)
    return bool((priced & ~unread).sum() > (as_text(column[unread]) != "").sum())


def _unnamed_times(column: pd.Series, priced: BoolArray, date_order: str | None) -> Times | None:
    """The times in a column whose header does not say that it holds any."""
    some = _filled_sample(column)
    if _mostly(some, r"\d{8,}(\.\d*)?"):
        # A turnover can be as large as a Unix time, but it does not keep one direction.
        times = parse_times(column, date_order)
        steps = np.diff(times.clock[~np.isnat(times.clock)].astype(np.int64))
        if not steps.any() or min((steps > 0).sum(), (steps < 0).sum()) > _OUT_OF_ORDER * len(steps):
            return None
    elif _mostly(some, _SPELLED_DATE):
        times = parse_times(column, date_order)
    else:
        return None
    return times if _is_readable(times, column, priced) else None


def _distinct(times: Times) -> int:
    return len(pd.unique(times.clock[~np.isnat(times.clock)].astype(np.int64)))


def _repeats(times: Times, tickers: Array | None) -> bool:
    """Whether the times are too coarse to tell a ticker's rows apart."""
    clock = times.clock.astype(np.int64)
    if (np.diff(clock) > 0).all():
        return False
    rows = pd.DataFrame({"clock": clock, "ticker": "" if tickers is None else tickers})
    return bool(rows[~np.isnat(times.clock)].duplicated().mean() > _REPEATED)


def _says_the_same(one: Times, other: Times) -> bool:
    both = ~np.isnat(one.clock) & ~np.isnat(other.clock)
    ours, theirs = one.clock[both], other.clock[both]
    same_instants = np.array_equal(one.instants[both], other.instants[both])
    return same_instants or np.array_equal(ours, theirs) or np.array_equal(ours.astype("datetime64[D]"), theirs)


def _among(found: dict[int, Times], header: list[str], ranked: bool) -> tuple[Times, str]:
    """The finest of several columns of times, and a remark if another one says something else."""
    names = {n: repr(header[n].strip()) if header[n].strip() else f"column {n + 1}" for n in found}
    if len(found) == 1:
        return next(iter(found.values())), ""
    distinct = {n: _distinct(times) for n, times in found.items()}
    finest = [n for n in found if distinct[n] >= _AS_FINE * max(distinct.values())]
    best = finest[0]
    if not ranked and len(finest) > 1:
        # A bar's start and its end keep the same order, and bars are stamped with their start.
        read = np.logical_and.reduce([~np.isnat(found[n].clock) for n in finest])
        orders = [np.sign(np.diff(found[n].instants[read].astype(np.int64))) for n in finest]
        if not read.any() or any((order != orders[0]).mean() > _OUT_OF_ORDER for order in orders if len(order)):
            raise InputError(
                f"{' and '.join(names[n] for n in finest)} all hold times; say which with {option('columns', 'time=NAME')}"
            )
        best = min(finest, key=lambda n: found[n].instants[read].min())
    others = [names[n] for n in found if not _says_the_same(found[best], found[n])]
    remark = (
        f"times are taken from {names[best]}, not {' or '.join(others)}; choose with {option('columns', 'time=NAME')}"
    )
    return found[best], remark if others else ""


def _named(layout: Layout, columns: Columns) -> list[int]:
    """The columns whose header, place or option says that they hold times, the likeliest first."""
    own = [columns[role] for role in ("date", "time") if role in columns]
    if layout.told & {"date", "time"}:
        return [columns[role] for role in ("date", "time") if role in layout.told]
    if layout.by_position or (layout.told and not own):
        return own
    taken = layout.taken
    known = [(found, n) for n, name in enumerate(layout.header) if (found := meaning(name)) and n not in taken]
    return own + [n for (role, _), n in sorted(known) if role in ("date", "time")]


def _in_parts(rows: pd.DataFrame, header: list[str]) -> Choice | None:
    """From columns of years, months and days, where no other is named for times."""
    names = [plain(name) for name in header]
    parts = {part: names.index(part) for part in ("year", "month", "day", "hour", "minute", "second") if part in names}
    others = [name for n, name in enumerate(header) if n not in parts.values() and role_of(name) in ("date", "time")]
    if others or not parts.keys() >= {"year", "month", "day"}:
        return None
    clock = pd.to_datetime(pd.DataFrame({part: numbers(rows[n]) for part, n in parts.items()}), errors="coerce")
    return Choice(parse_times(clock), tuple(parts.values())) if clock.notna().any() else None


def choose_times(
    rows: pd.DataFrame,
    layout: Layout,
    columns: Columns,
    priced: BoolArray,
    tickers: Array | None,
    date_order: str | None,
) -> Choice:
    """The times of the series in `columns`, from the columns named for them or else from any that hold times."""
    if not layout.told and (in_parts := _in_parts(rows, layout.header)):
        return in_parts
    named = _named(layout, columns)
    taken = layout.taken
    unnamed = [n for n in range(len(layout.header)) if n not in taken and n not in named]
    clocks = {}
    if len(named) > 1:
        is_time = {n: n == columns.get("time") for n in named}
        clocks = {n: clock for n in named if (clock := time_of_day(rows[n], is_time[n])) is not None}
    found, unclear = {}, None
    for n in (n for n in named if n not in clocks):
        try:
            if _is_readable(times := parse_times(rows[n], date_order), rows[n], priced):
                found[n] = times
        except UnclearDateOrder as error:  # another column may say it plainly
            unclear = error
    if unclear and not found:
        raise unclear
    ranked = bool(found)
    if not found and not layout.told & {"date", "time"}:
        found = {n: held for n in unnamed if (held := _unnamed_times(rows[n], priced, date_order))}
    if not found:
        return Choice(None, tuple(named))
    times, remark = _among(found, layout.header, ranked)

    spare = [n for n in dict.fromkeys([*named, columns.get("time"), columns.get("date"), *unnamed]) if n is not None]
    dates_only = not ((times.clock - times.clock.astype("datetime64[D]")) > np.timedelta64(0)).any()
    if dates_only and not clocks and _repeats(times, tickers):  # the time of day must be somewhere
        for n in (n for n in spare if n not in found):
            if (clock := time_of_day(rows[n], n in named or n == columns.get("time"))) is not None:
                clocks[n] = clock
            elif (finer := _unnamed_times(rows[n], priced, date_order)) and _says_the_same(finer, times):
                return Choice(finer, (*found, n), remark)
    if clocks and dates_only:
        first, *others = clocks
        times = on_dates(times, clocks[first])
        if others:
            remark = (
                f"times of day are taken from column {first + 1}, not {others[0] + 1}; choose with {option('columns')}"
            )
    return Choice(times, (*found, *clocks), remark)


def starts_with_times(table: Table, layout: Layout) -> bool:
    """Whether a table without a header has dates where prices would have them."""
    columns = layout.series[""]
    first = columns.get("date", columns.get("time"))
    cells = [row[first] for row in table.head[layout.first_row :] if first is not None and first < len(row)]
    text = as_text(pd.Series(cells, dtype=object))
    return _mostly(text, rf"\d{{8,}}(\.0*)?|{_SPELLED_DATE}")


def check_untimed(rows: pd.DataFrame, named: tuple[int, ...], priced: BoolArray) -> None:
    """A column named for times that holds none is a fault, unless it merely counts the rows."""
    if named and priced.any() and not _mostly(_filled_sample(rows[named[0]]), r"\d{1,4}"):
        cells = as_text(rows[named[0]][priced].head(1))
        raise InputError(f"{cells.iloc[0]!r} in row {cells.index[0] + 1} is no date that can be read")
