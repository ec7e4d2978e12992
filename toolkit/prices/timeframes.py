"""Timeframes in words, such as 15m, H4 or daily, and as lengths. All lengths are in milliseconds."""

from __future__ import annotations

import re

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
WEEK, MONTH = 7 * DAY, 31 * DAY  # every month counts as the longest

_AFTER_COUNT = {"s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "hr": HOUR, "d": DAY, "w": WEEK, "wk": WEEK, "mo": MONTH}  # fmt: skip
_BEFORE_COUNT = {"m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK, "mn": MONTH}  # MetaTrader's M15, H4 and MN1
_WORDS = {"d": DAY, "w": WEEK, "daily": DAY, "hourly": HOUR, "weekly": WEEK, "monthly": MONTH}
_SPELLINGS = {MONTH: "mo", WEEK: "w", DAY: "d", HOUR: "h", MINUTE: "m", SECOND: "s", 1: "ms"}

# Finds a timeframe among other words, in lower case. It takes each unit on its usual side only: S500 is a symbol.
TIMEFRAME = rf"\d+(?:{'|'.join(_AFTER_COUNT)})|(?:{'|'.join(_BEFORE_COUNT)})\d+|{'|'.join(_WORDS)}"
_COUNT = r"[1-9]\d{0,4}"


def is_timeframe(word: str) -> bool:
    """Whether a word of a file's name or a chart's title is one.

    >>> [word for word in "EURUSD H4 daily S500".split() if is_timeframe(word)]
    ['H4', 'daily']
    """
    return re.fullmatch(TIMEFRAME, word.lower()) is not None


def parse_timeframe(text: str) -> int | None:
    """Its length, or None if it is no timeframe. Case matters only in 1M, a month, and 1m, a minute.

    >>> parse_timeframe("15m"), parse_timeframe("M15"), parse_timeframe("soon")
    (900000, 900000, None)
    """
    if text.strip() == "1M":
        return MONTH
    text = text.strip().lower()
    if match := re.fullmatch(rf"({_COUNT})([a-z]+)", text):
        count, unit = match.groups()
    elif match := re.fullmatch(rf"([a-z]+)({_COUNT})", text):
        unit, count = match.groups()
    else:
        return _WORDS.get(text)
    units = _AFTER_COUNT | _BEFORE_COUNT
    return int(count) * units[unit] if unit in units else None


def spell_timeframe(length: int) -> str:
    """In the largest unit that divides it.

    >>> spell_timeframe(90 * MINUTE), spell_timeframe(240 * MINUTE)
    ('90m', '4h')
    """
    return next(f"{length // size}{unit}" for size, unit in _SPELLINGS.items() if length % size == 0)
