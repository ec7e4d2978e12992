"""Columns of times, however they are spelled."""

from __future__ import annotations

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from toolkit.candles import Array
from toolkit.errors import InputError

Times = tuple[Array, Array | None]  # clock times, NaT where unreadable; the clock's offset from UTC
CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?(\s?[AaPp][Mm])?"
_ZONE = r"\s?(?:Z|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?|UTC|GMT)$"
_UNIT = "datetime64[ms]"


def _from_numbers(values: pd.Series) -> Times:
    typical = values.median()
    for digits, layout in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 1800 <= typical / 10 ** (digits - 4) < 2200:
            text = values.round().astype("Int64").astype(str)
            return pd.to_datetime(text, format=layout, errors="coerce").to_numpy(_UNIT), None
    if 10_000 < typical < 80_000:  # a spreadsheet's day numbers
        return pd.to_datetime(values, unit="D", origin="1899-12-30", errors="coerce").dt.round("s").to_numpy(
            _UNIT
        ), None
    # Unix times. Exchanges have changed their unit in mid-file, so each value shows its own.
    per_second = 1000.0 ** np.digitize(values.abs(), [2e10, 2e13, 2e16])
    milliseconds = (values / per_second * 1000).round().where((typical > 1e8) & (values.abs() < 1e19))
    return pd.to_datetime(milliseconds, unit="ms", errors="coerce").to_numpy(_UNIT), np.zeros(
        len(values), "timedelta64[m]"
    )


def _split_zone(text: pd.Series) -> tuple[pd.Series, Array | None]:
    zoned = rf"(:\d\d(?:\.\d+)?(?: ?[AP]M)?){_ZONE}"
    if not any(re.search(zoned, cell) for cell in pd.concat([text.head(50), text.tail(50)]).dropna()):
        return text, None
    parts = text.str.extract(r":\d\d.*?([+-])(\d\d):?(\d\d)?$")
    minutes = (parts[1].astype(float) * 60 + parts[2].astype(float).fillna(0)) * np.where(parts[0] == "-", -1, 1)
    return text.str.replace(zoned, r"\1", regex=True), minutes.fillna(0).to_numpy().astype("timedelta64[m]")


def _in_order(text: pd.Series, day_first: bool) -> pd.Series:
    """Read by the layouts that the cells show; spreadsheets leave the time off at midnight, say."""
    times = pd.Series(pd.NaT, index=text.index, dtype=_UNIT)
    rest = text.dropna()
    for _ in range(8):
        if rest.empty:
            break
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            layout = guess_datetime_format(rest.iloc[0], dayfirst=day_first)
        numeric = re.match(r"%[dm](\W)%[dm]", layout or "")
        if layout and numeric:  # pandas swaps the two wherever one cell needs it
            layout = numeric[1].join(("%d", "%m") if day_first else ("%m", "%d")) + layout[5:]
        elif layout:
            layout = re.sub(r"^%Y(\W?)%d\W?%m", r"%Y\1%m\1%d", layout)
        read = pd.to_datetime(rest if layout else rest.head(1), format=layout or "ISO8601", errors="coerce").dropna()
        times[read.index] = read.astype(_UNIT)
        rest = rest.drop(read.index.union(rest.index[:1]))
    return times


def _reversals(times: pd.Series) -> int:
    steps = times.dropna().diff()
    return int(min((steps > pd.Timedelta(0)).sum(), (steps < pd.Timedelta(0)).sum()))


def _full_year(match: re.Match[str]) -> str:
    century = 2000 if 2000 + int(match[2]) <= pd.Timestamp.now().year + 1 else 1900
    return f"{match[1]}{century + int(match[2])}"


def _twenty_four_hours(match: re.Match[str]) -> str:
    return f" {int(match[1]) % 12 + 12 * (match[3].upper() == 'P'):02}{match[2] or ':00'}"


def _from_text(text: pd.Series, date_order: str | None) -> Array:
    if text.dropna().head(50).str.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?").mean() > 0.9:
        return pd.to_datetime(text, format="ISO8601", errors="coerce").to_numpy(_UNIT)
    text = text.str.replace(r"\s+", " ", regex=True).str.replace(r"[年月]", "-", regex=True).str.replace("日", "")
    text = text.str.replace(r"^(\d{1,2}[-./ ](?:\d{1,2}|[A-Za-z]{3})[-./ ])(\d\d)\b(?!:)", _full_year, regex=True)
    text = text.str.replace(r" (\d{1,2})((?::\d\d){0,2})[ -]?([AaPp])[Mm]$", _twenty_four_hours, regex=True)
    if date_order or not text.str.match(r"\d{1,2}[-./ ]\d{1,2}[-./ ]").any():
        return _in_order(text, date_order == "dmy").to_numpy(_UNIT)
    readings = [_in_order(text, day_first) for day_first in (True, False)]
    faults = [(times.isna().sum(), _reversals(times)) for times in readings]
    if faults[0] == faults[1] and not readings[0].equals(readings[1]):
        example = text[readings[0].notna() & (readings[0] != readings[1])].iloc[0]
        raise InputError(
            f"dates such as {example} may be day first or month first; say which with --date-order dmy or mdy"
        )
    return readings[faults.index(min(faults))].to_numpy(_UNIT)


def parse_times(column: pd.Series, date_order: str | None = None) -> Times:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        clock = column.dt.tz_localize(None).to_numpy(_UNIT)
        return clock, (clock - column.dt.tz_convert(None).to_numpy(_UNIT)).astype("timedelta64[m]")
    if pd.api.types.is_datetime64_dtype(column):
        return column.to_numpy(_UNIT), None
    text = column.astype(str).str.strip().replace("", None)
    if text.dropna().head(200).str.fullmatch(r"-?\d+(\.\d+)?").mean() > 0.5:
        return _from_numbers(pd.to_numeric(text, errors="coerce").astype(float))
    text, offset = _split_zone(text)
    return _from_text(text, date_order), offset


def iso(time: Array, utc_offset: Array | None) -> Array:
    """As `toolkit convert` prints times."""
    whole_seconds = (time == time.astype("datetime64[s]")).all()
    text = np.datetime_as_string(time, "s" if whole_seconds else "ms")
    if utc_offset is None:
        return text
    minutes, which = np.unique(utc_offset // np.timedelta64(1, "m"), return_inverse=True)
    zones = np.array([f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes], str)
    return np.char.add(text, zones[which])
