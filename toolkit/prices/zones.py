"""Time zones in text: offsets, abbreviations and names."""

from __future__ import annotations

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from toolkit.core.arrays import TimeArray
from toolkit.core.errors import InputError
from toolkit.prices.cells import either, matches

# Hours from UTC. Those that several zones share (CST, IST, BST, AST) are left out.
_ABBREVIATIONS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3,
    "SAST": 2, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
    "BRT": -3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_SETTLED_BY = {"CST": ("CDT", -6), "BST": ("GMT", 1)}  # the other season's name says which zone is meant
_US_ZONES = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_OFFSET = r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?"
_NAME = r"[A-Z][A-Za-z]+(?:/[\w+-]+)+|[A-Z]{2,4}"
_TIME = r".*?(?:\d:\d\d(?::\d\d)?|\d[T ]\d{6})(?:\.\d+)?(?: ?[AaPp][Mm])?"
_SECOND_NAME = r" ?[\[(].*[\])]| [A-Z]{2,5}"
# Each has three groups: the time, its zone, and the year that Java and `date` put last.
_ZONED = (
    rf"^({_TIME}) ?[\[(]?((?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|{_NAME}|Z)[\])]?(?:{_SECOND_NAME})?( \d{{4}})?$",
    rf"^([\d./-]{{8,10}}) ({_NAME})()$",
)
_OFFSET_LAST = r".*:\d\d(\.\d+)?[+-]\d\d:\d\d"


def split_zones(text: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    """The times without their zones, and each one's zone; None if no cell has one."""
    if len(text) and matches(text, _OFFSET_LAST).all():  # as pandas writes them; slicing is many times quicker
        return text.str.slice(0, -6), text.str.slice(-6)
    likely = matches(text, r".*([A-Z]{2}|[A-Z][a-z]+/|Z$|[: ].*\d ?[+-]\d).*") & ~matches(text, r".*\d[ -]?[AP]M")
    for pattern in _ZONED if likely.any() else ():
        if (zoned := likely & matches(text, pattern)).any():
            zones = either(zoned, text.str.replace(pattern, r"\2", regex=True), "")
            return either(zoned, text.str.replace(pattern, r"\1\3", regex=True), text), zones
    return text, None


def _fixed_minutes(zone: str, others: set[str]) -> int | None:
    if offset := re.fullmatch(_OFFSET, zone):
        return (int(offset[2]) * 60 + int(offset[3] or 0)) * (-1 if offset[1] == "-" else 1)
    if zone in _SETTLED_BY and _SETTLED_BY[zone][0] in others:
        return _SETTLED_BY[zone][1] * 60
    return _ABBREVIATIONS[zone] * 60 if zone in _ABBREVIATIONS else None


def _named_offsets(clock: TimeArray, name: str) -> TimeArray:
    try:
        zone = ZoneInfo(_US_ZONES.get(name, name))
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(f"its times are in {name}, which is not a time zone such as America/New_York") from error
    # When clocks go back, an hour comes twice, and only the order of the rows says which is which.
    order = slice(None, None, -1 if clock[0] > clock[-1] else 1)
    local = clock[order]
    first_pass = np.r_[True, local[1:] > np.maximum.accumulate(local)[:-1]]
    aware = pd.DatetimeIndex(local).tz_localize(zone, ambiguous=first_pass, nonexistent=pd.Timedelta(hours=1))
    return (local - aware.tz_convert(None).to_numpy(local.dtype)).astype("timedelta64[m]")[order]


def utc_offsets(clock: TimeArray, zones: pd.Series) -> TimeArray | None:
    """Each time's offset from UTC; None where an abbreviation leaves it open."""
    read = ~np.isnat(clock)
    codes, names = pd.factorize(zones)
    offsets = np.zeros(len(clock), "timedelta64[m]")
    for code, name in enumerate(names):
        own = read & (codes == code)
        if not name or not own.any():
            continue
        if "/" in name or name in _US_ZONES:
            offsets[own] = _named_offsets(clock[own], name)
        elif (minutes := _fixed_minutes(name, set(names))) is not None:
            offsets[own] = minutes
        else:
            return None
    # A cell without a zone is on the same clock as the one before it.
    stated = pd.Series(np.where((zones != "").to_numpy(bool), offsets.astype(int), np.nan))
    return stated.ffill().bfill().to_numpy(int).astype("timedelta64[m]")
