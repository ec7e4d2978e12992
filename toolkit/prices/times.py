"""Columns of times, however they are spelled."""

from __future__ import annotations

import datetime
import re
import warnings
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from toolkit.core.arguments import option
from toolkit.core.arrays import Array, FloatArray, TimeArray
from toolkit.core.errors import InputError
from toolkit.prices.cells import TEXT, as_text, is_instance, matches, numbers, sample
from toolkit.prices.timeframes import DAY, SECOND
from toolkit.prices.zones import split_zones, utc_offsets

CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?(\s?[AaPp][Mm])?"
_UNIT = "datetime64[ms]"
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+)?"
_MAX_LAYOUTS = 30  # tried on one column; each cell that fits none costs a try
_LEAST_UNIX = 1e8  # seconds, in 1973; smaller numbers count something else
_FURTHEST = 7e12  # milliseconds, about 220 years; what lies further from 1970 is no time
_LARGEST_UNIX = (2e10, 2e13, 2e16)  # in seconds, milliseconds and microseconds: the year 2603. Beyond, nanoseconds
_SPREADSHEET_DAYS = (10_000, 80_000)  # a spreadsheet counts days from 1900: these are 1927 and 2119
_SPREADSHEET_1970, _SPREADSHEET_1901 = 25_569, 366  # a smaller number than the latter is no date
_MONTHS = {
    "Jan": "january janv ene gen", "Feb": "february févr fév fev", "Mar": "march mär märz mrz mars",
    "Apr": "april avr abr", "May": "mai mag", "Jun": "june juin juni giu", "Jul": "july juil juli lug",
    "Aug": "august août ago", "Sep": "september sept set", "Oct": "october okt out ott", "Nov": "november",
    "Dec": "december déc dez dic",
}  # fmt: skip
_MONTH_OF = {word: month for month, words in _MONTHS.items() for word in (month.lower(), *words.split())}


class UnclearDateOrder(InputError):
    """The dates make equal sense day first and month first."""


def date_order_hint() -> str:
    return f"say which with {option('date_order', 'dmy')} or {option('date_order', 'mdy')}"


@dataclass(frozen=True, eq=False)
class Times:
    clock: TimeArray  # datetime64[ms]; NaT where unreadable
    utc_offset: TimeArray | None = None
    date_order: str | None = None  # "dmy" or "mdy", where the dates had to show it

    @property
    def instants(self) -> TimeArray:
        return self.clock if self.utc_offset is None else self.clock - self.utc_offset


def _from_milliseconds(values: FloatArray) -> TimeArray:
    """Since 1970."""
    known = np.abs(values) < _FURTHEST
    return np.where(known, np.where(known, values, 0).round().astype(np.int64).astype(_UNIT), np.datetime64("NaT"))


def _from_numbers(values: FloatArray) -> Times:
    known = values[np.isfinite(values)]
    typical = float(np.median(known)) if len(known) else 0.0
    for digits, layout in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        year = typical / 10 ** (digits - 4)
        if 1800 <= year < 2200:
            whole = np.where((values >= 10 ** (digits - 1)) & (values < 10**digits), values, 0).round()
            clock = pd.to_datetime(whole.astype(np.int64).astype(str), format=layout, errors="coerce")
            if clock.notna().mean() > 0.5 or digits == 8:  # else milliseconds of the 1970s
                return Times(clock.to_numpy(_UNIT))
    if _SPREADSHEET_DAYS[0] < typical < _SPREADSHEET_DAYS[1]:
        days = np.where(values > _SPREADSHEET_1901, values - _SPREADSHEET_1970, np.nan)
        seconds = (days * (DAY // SECOND)).round()
        return Times(_from_milliseconds(seconds * SECOND))
    if abs(typical) < _LEAST_UNIX:
        return Times(np.full(len(values), "NaT", _UNIT))
    # Unix times. Exchanges have changed their unit in mid-file, so each value shows its own,
    # unless the times reach back past 1970, where values are small in any unit.
    if (known < -_LEAST_UNIX).any():
        size = np.full(len(values), np.abs(known).max())
    else:
        size, values = values, np.where(values >= _LEAST_UNIX, values, np.nan)
    per_second = 1000.0 ** np.digitize(size, _LARGEST_UNIX)
    return Times(_from_milliseconds(values / per_second * 1000), np.zeros(len(values), "timedelta64[m]"))


def _in_order(text: pd.Series, day_first: bool) -> TimeArray:
    """Read by the layouts that the cells show; spreadsheets leave the time off at midnight, say."""
    times = np.full(len(text), "NaT", _UNIT)
    rest = np.flatnonzero(matches(text, r".*\d\d.*"))
    tried = set()
    for _ in range(_MAX_LAYOUTS):
        if not len(rest):
            break
        middle = len(rest) // 2  # titles and footers lie at the ends
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            layout = guess_datetime_format(text.iloc[rest[middle]], dayfirst=day_first)
        if layout and "%d" in layout and "%Y" in layout and not re.search("%[zZ]", layout):
            if numeric := re.match(r"%[dm](\W)%[dm]", layout):  # pandas swaps the two wherever one cell needs it
                layout = numeric[1].join(("%d", "%m") if day_first else ("%m", "%d")) + layout[5:]
            layout = re.sub(r"^%Y(\W?)%d\W?%m", r"%Y\1%m\1%d", layout)
        elif not re.fullmatch(r"%Y\W%m|%m\W%Y", layout or ""):
            layout = None
        if layout and layout not in tried:
            tried.add(layout)
            times[rest] = pd.to_datetime(text.iloc[rest], format=layout, errors="coerce").to_numpy(_UNIT)
        rest = np.delete(rest, middle)
        rest = rest[np.isnat(times[rest])]
    return times


def _reversals(times: TimeArray) -> int:
    steps = np.diff(times[~np.isnat(times)].astype(np.int64))
    return int(min((steps > 0).sum(), (steps < 0).sum()))


def _full_year(match: re.Match[str]) -> str:
    century = 2000 if 2000 + int(match[2]) <= datetime.date.today().year + 1 else 1900
    return f"{match[1]}{century + int(match[2])}"


def _twenty_four_hours(match: re.Match[str]) -> str:
    return f" {int(match[1]) % 12 + 12 * (match[3].upper() == 'P'):02}{match[2] or ':00'}"


def _short_month(match: re.Match[str]) -> str:
    """Sept. and September as Sep. The dot stays where it separates, as in 12.Sep.2024."""
    return _MONTH_OF[match[1].lower()] if match[1].lower() in _MONTH_OF else match[0]


_RESPELLINGS = (
    (r"[^\d\s[:punct:]]{3}", r"([^\W\d_]{3,})(?:\.(?=[\s,-]))?", _short_month),
    (r"^[A-Za-z]{3}[ -]\d{4}$", r"^([A-Za-z]{3})[ -](\d{4})$", r"01 \1 \2"),  # a month stands for its first day
    (r"\d(st|nd|rd|th)", r"(?<=\d)(st|nd|rd|th)\b", ""),
    (r"^\d\d?[-./ ]\w{1,3}[-./ ]\d\d\b", r"^(\d{1,2}[-./ ](?:\d{1,2}|[A-Za-z]{3})[-./ ])(\d\d)\b(?!:)", _full_year),
    (r"[AaPp][Mm]$", r" (\d{1,2})((?::\d\d){0,2})[ -]?([AaPp])[Mm]$", _twenty_four_hours),
)  # a quick test for the cells that need it, what to replace, and with what


def _respelled(text: pd.Series) -> pd.Series:
    if not matches(text, r"[ -~]*").all():
        text = text.str.normalize("NFKC").astype(TEXT).str.replace("[年月]", "-", regex=True).str.replace("日", "")
    text = text.str.replace(r"\s+", " ", regex=True)
    for sign, pattern, replacement in _RESPELLINGS:
        if matches(text, f".*(?:{sign}).*").any():
            compiled = re.compile(pattern)
            text = pd.Series([compiled.sub(replacement, cell) for cell in text.tolist()], dtype=TEXT)
    return text


def _from_spelled(text: pd.Series, date_order: str | None) -> Times:
    codes, distinct = pd.factorize(text)  # a file of many tickers repeats each date
    text = _respelled(pd.Series(distinct, dtype=TEXT))
    if date_order or not matches(text, r"\d{1,2}[-./ ]\d{1,2}[-./ ].*").any():
        return Times(_in_order(text, date_order == "dmy")[codes])
    day_first, month_first = (_in_order(text, order) for order in (True, False))
    day_first_faults, month_first_faults = (
        (np.isnat(times).sum(), _reversals(times[codes])) for times in (day_first, month_first)
    )
    if day_first_faults < month_first_faults:
        return Times(day_first[codes], date_order="dmy")
    if month_first_faults < day_first_faults:
        return Times(month_first[codes], date_order="mdy")
    if (differs := ~np.isnat(day_first) & (day_first != month_first)).any():
        raise UnclearDateOrder(
            f"dates such as {text[differs].iloc[0]} may be day first or month first; {date_order_hint()}"
        )
    return Times(day_first[codes])


def _from_iso(text: pd.Series) -> TimeArray | None:
    """Arrow reads a whole column in ISO 8601 at once, or refuses it."""
    try:
        return np.array(pa.array(text).cast(pa.timestamp("ms")), _UNIT)
    except pa.ArrowInvalid:
        return None


def _from_text(text: pd.Series, date_order: str | None) -> Times:
    some = sample(text, 200)
    if matches(some, r"-?\d+([.,]\d+)?([eE]\+?\d+)?").sum() * 2 > matches(some, r".*\d.*").sum():
        return _from_numbers(numbers(text.str.replace(",", ".")))
    if matches(some, _ISO).all() and (clock := _from_iso(text)) is not None:
        return Times(clock)
    text, zones = split_zones(text)
    clock, iso_cells = np.full(len(text), "NaT", _UNIT), matches(text, _ISO)
    clock[iso_cells] = pd.to_datetime(text[iso_cells], format="ISO8601", errors="coerce").to_numpy(_UNIT)
    rest = _from_spelled(text[~iso_cells], date_order)
    clock[~iso_cells] = rest.clock
    return Times(clock, None if zones is None else utc_offsets(clock, zones), rest.date_order)


def _from_objects(column: pd.Series, date_order: str | None) -> Times:
    """Cells of mixed types, as under a title on a sheet."""
    dates, figures = is_instance(column, datetime.date), is_instance(column, Real) & column.notna().to_numpy()
    if figures.sum() * 2 > column.notna().sum():
        return _from_numbers(numbers(column))
    # A typed date becomes ISO 8601, which is read without any guess.
    cells = [cell.isoformat() if typed else cell for cell, typed in zip(column, dates, strict=True)]
    times = _from_text(as_text(pd.Series(cells, dtype=object)), date_order)
    if dates.any() and figures.any():  # cells that have lost their date format
        times.clock[figures] = _from_numbers(numbers(column[figures])).clock
    return times


def parse_times(column: pd.Series, date_order: str | None = None) -> Times:
    """Typed times and numbers are taken by their value, and only text by its spelling."""
    if isinstance(column.dtype, pd.ArrowDtype | pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        clock = column.dt.tz_localize(None).to_numpy(_UNIT)
        return Times(clock, (clock - column.dt.tz_convert(None).to_numpy(_UNIT)).astype("timedelta64[m]"))
    if pd.api.types.is_datetime64_dtype(column):
        return Times(column.to_numpy(_UNIT))
    if pd.api.types.is_numeric_dtype(column):
        return _from_numbers(numbers(column))
    return _from_objects(column, date_order) if column.dtype == object else _from_text(as_text(column), date_order)


def iso(time: TimeArray, utc_offset: TimeArray | None) -> Array:
    """As `toolkit convert` prints times."""
    whole_seconds = (time == time.astype("datetime64[s]")).all()
    text = np.datetime_as_string(time, "s" if whole_seconds else "ms")
    if utc_offset is None:
        return text
    minutes, which = np.unique(utc_offset // np.timedelta64(1, "m"), return_inverse=True)
    zones = np.array([f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes], str)
    return np.char.add(text, zones[which])
