"""What a file's name says: whose prices it holds, and of which day."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from toolkit.prices.timeframes import TIMEFRAME
from toolkit.prices.times import UnclearDateOrder, date_order_hint

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_NO_UNIT = r"(?![mhdw](?![a-z])|min)"  # the 15 of 15m is no day
_MM, _DD = rf"(?:0[1-9]|1[0-2]){_NO_UNIT}", rf"[0-3]\d{_NO_UNIT}"
_DATES = (
    rf"{_YEAR}[-_.]?{_MM}(?:[-_.]?{_DD}(?:\d{{4}}|\d{{6}})?)?",  # 2023-01, 20230131, 202301312359
    rf"{_YEAR}[-_.][1-9](?![a-z])",  # 2023_1
    rf"{_YEAR}[-_ ]?(?:{_MONTH}|q[1-4])(?![a-z])",  # 2023 Jan, 2023Q1
    rf"{_DD}-?{_MONTH}-?(?:{_YEAR}|\d\d)",  # 31JAN2023
    rf"{_DD}{_DD}{_YEAR}|{_DD}[-_.]{_DD}[-_.]{_YEAR}",  # 31012023, 01-31-2023
    rf"(?<![a-z])(?:{_MONTH}|q[1-4]|{_MM})[-_ .]?{_YEAR}",  # Jan 2023, 01-2023
    rf"(?<![a-z]){_YEAR}-{_YEAR}(?![-_.]?\d)",  # 2020-2023
)
_DATE = re.compile(rf"(?<!\d)(?:{'|'.join(_DATES)})(?!\d)", re.IGNORECASE)
# The last year in a name. ESH2024 is a contract, and ESH2025 another.
_LONE_YEAR = re.compile(rf"(?<!\d)(?<!\b[a-z]{{2}}[fghjkmnquvxz]){_YEAR}(?!\d|.*(?<!\d){_YEAR})", re.IGNORECASE)
_PART = re.compile(rf"(?<![a-z])(?:part|page|chunk)[-_ ]?\d+|\(\d+\)|(?<=[a-z][-_ ]){_MONTH}$", re.IGNORECASE)
_DAY = re.compile(r"(?<!\d)(\d{4}[-_.]?\d\d[-_.]?\d\d|\d\d[-_.]?(?:\d\d|[A-Za-z]{3})[-_.]?(?:\d{4}|\d\d))(?!\d)")
_DAY_LAYOUTS = {"%Y%m%d": None, "%d%b%Y": None, "%d%b%y": None, "%d%m%Y": "dmy", "%m%d%Y": "mdy", "%d%m%y": "dmy", "%m%d%y": "mdy"}  # fmt: skip


def without_period(name: str) -> str:
    """What EURUSD_2023-01 and EURUSD_2023-02 have in common."""
    name = _PART.sub("", name)
    period = _DATE if _DATE.search(name) else _LONE_YEAR  # beside a date, the 2000 of US2000 is part of the symbol
    pieces = (piece.strip("-_. ") for piece in period.split(name))
    return "_".join(piece for piece in pieces if piece and piece.lower() != "to")


@dataclass(frozen=True)
class Origin:
    """Where a table came from."""

    label: str  # for messages: its path, and its place in the file
    name: str  # the file's name without suffixes, or the sheet's
    folders: tuple[str, ...] = ()  # those around it, an archive or a workbook included
    inside: str = ""  # the sheet or the JSON key of a file's only table
    is_frame: bool = False  # a caller's DataFrame, whose rows' positions are kept

    @cached_property
    def family(self) -> tuple[str, ...]:
        """Its place without any dates: the same for all the files of one series."""
        return tuple(filter(None, map(without_period, (*self.folders, self.name)))) or (self.name,)


def day_in_name(name: str, date_order: str | None) -> tuple[datetime.date, str | None] | None:
    """The day that a file is named after, if it is named after exactly one, and the order that this shows."""
    spelled = _DAY.findall(name)
    if len(spelled) != 1:
        return None
    text = re.sub(r"[-_.]", "", spelled[0])
    days: dict[datetime.date, str | None] = {}
    for layout, order in _DAY_LAYOUTS.items():
        with suppress(ValueError):
            day = datetime.datetime.strptime(text, layout).date()
            exact = day.strftime(layout).lower() == text.lower()  # strptime takes 1 for 01
            if exact and 1900 < day.year < 2100 and (order is None or date_order in (None, order)):
                days[day] = None if day in days else order
    if len(days) > 1:
        raise UnclearDateOrder(
            f"the date in its name, {spelled[0]}, may be day first or month first; {date_order_hint()}"
        )
    return days.popitem() if days else None


def answers_to(name: str, wanted: str | None) -> bool:
    """Whether `wanted` picks this name. EURUSD picks EURUSD_1h and EURUSD-1h, and SBIN picks SBIN:EQ."""
    if not wanted:
        return True
    name, wanted = name.casefold(), wanted.casefold()
    return name.startswith(wanted) and bool(
        re.match(rf"$|[_:]|[- ](?:{TIMEFRAME}|{_YEAR})(?![a-z\d])", name[len(wanted) :])
    )
