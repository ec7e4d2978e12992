"""Resampling to a coarser timeframe, with bins where charting software puts them."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from toolkit.candles import Array, Candles
from toolkit.console import log
from toolkit.errors import InputError, UsageError
from toolkit.prices.cleaning import fillers, report
from toolkit.prices.settings import Reading
from toolkit.prices.times import parse_times

_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000  # all arithmetic is in milliseconds
_WEEK, _MONTH = 7 * _DAY, 31 * _DAY
_UNITS = {
    "s": 1000,
    "m": _MINUTE,
    "min": _MINUTE,
    "h": _HOUR,
    "d": _DAY,
    "w": _WEEK,
    "wk": _WEEK,
    "mo": _MONTH,
    "mn": _MONTH,
}
_FIRST_MONDAY = 4 * _DAY


def _length(timeframe: str) -> int:
    """From 15m, 4h, 1d, 1w or 1mo; MetaTrader's M15 and H4 too."""
    text = re.sub(r"^([a-z]+)(\d+)$", r"\2\1", re.sub(r"^1M$", "1mo", timeframe.strip()).lower())
    match = re.fullmatch(r"([1-9]\d{0,4})([a-z]+)", text)
    length = int(match[1]) * _UNITS.get(match[2], 0) if match else 0
    if not length or (length > _DAY and length not in (_WEEK, _MONTH)):
        raise UsageError(f"--timeframe {timeframe} is not one such as 5m, 15m, 1h, 4h, 1d, 1w or 1mo")
    return length


def _session_start(clock: Array, length: int, told: str | None) -> int:
    """Markets that close every night count bins from their open; the others from midnight."""
    if told:
        match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", told)
        if not match:
            raise UsageError("--session-start is a time of day, such as 09:30")
        return int(match[1]) * _HOUR + int(match[2]) * _MINUTE
    opens = clock[np.r_[True, np.diff(clock) > 4 * _HOUR]]
    if length >= _DAY or len(opens) < max(2, 0.8 * len(np.unique(clock // _DAY))):
        return 0
    times, counts = np.unique(opens % _DAY, return_counts=True)
    return int(times[counts.argmax()]) if counts.max() * 3 > len(opens) else 0


def _bins(clock: Array, length: int, start: int) -> tuple[Array, Array]:
    """The start and end of each bar's bin."""
    day = (clock - start) // _DAY * _DAY
    if length <= _DAY:
        begin = day + start + (clock - start - day) // length * length
        return begin, np.minimum(begin + length, day + start + _DAY)
    day += _DAY * (start > 12 * _HOUR)  # an evening open belongs to the next day
    if length == _MONTH:
        month = day.astype("datetime64[ms]").astype("datetime64[M]")
        return month.astype("datetime64[ms]").astype(int), (month + 1).astype("datetime64[ms]").astype(int)
    # Where Saturdays are closed, Sunday evening opens the coming week.
    day += _DAY * (((day - _FIRST_MONDAY) % _WEEK == 5 * _DAY).mean() < 0.02)
    begin = (day - _FIRST_MONDAY) // _WEEK * _WEEK + _FIRST_MONDAY
    return begin, begin + _WEEK


def _in_zone(instants: Array, zone: str) -> tuple[Array, Array | None]:
    try:
        return parse_times(pd.Series(instants).dt.tz_localize("UTC").dt.tz_convert(zone))
    except (KeyError, ValueError) as error:
        raise UsageError(f"--timezone {zone} is not a name such as America/New_York") from error


def resample(candles: Candles, reading: Reading) -> Candles:
    length = _length(reading.timeframe or "")
    if candles.time is None or candles.instants is None or len(candles) < 2:
        raise InputError("--timeframe needs at least two bars, with times")
    time, offset = (
        _in_zone(candles.instants, reading.timezone) if reading.timezone else (candles.time, candles.utc_offset)
    )
    step = int(np.quantile(np.diff(candles.instants).astype(int), 0.25, method="lower"))
    clock = time.astype(int) - step * reading.close_stamped
    start = _session_start(clock, length, reading.session_start)
    if length < step or (length < _DAY and length % step):
        raise InputError(f"bars {pd.Timedelta(step, 'ms')} apart cannot be made into {reading.timeframe} bars")
    if length < 1.2 * step and not (reading.timezone or reading.close_stamped):
        return candles
    rule = {_WEEK: "on Mondays", _MONTH: "on the 1st"}.get(
        length, f"each day from {start // _HOUR:02}:{start % _HOUR // _MINUTE:02}"
    )
    log.warning(
        "%s: %s bins start %s (%s) and are stamped with their start",
        candles.symbol or "prices", reading.timeframe, rule, reading.timezone or "the file's clock",
    )  # fmt: skip

    real = ~fillers(candles)
    if not real.any():
        raise InputError("prices are constant, so there are no candles")
    candles, clock, offset = candles.kept(real), clock[real], None if offset is None else offset[real]
    begin, end = _bins(clock, length, start)
    new = np.diff(begin) != 0
    if offset is not None and length <= _HOUR:  # the hour that repeats when clocks go back
        new |= np.diff(offset) != np.timedelta64(0)
    first = np.flatnonzero(np.r_[True, new])
    last = np.r_[first[1:], len(clock)] - 1
    ohlc = [
        candles.open[first],
        np.maximum.reduceat(candles.high, first),
        np.minimum.reduceat(candles.low, first),
        candles.close[last],
    ]
    merged = Candles(
        np.array(ohlc), time=begin[first].astype("datetime64[ms]"), symbol=candles.symbol,
        utc_offset=None if offset is None else offset[first],
        volume=None if candles.volume is None else np.add.reduceat(np.nan_to_num(candles.volume), first),
    )  # fmt: skip

    # A stub is the scrap of a bin that a market's open or close leaves, such as Sunday evening.
    covered = clock[last] + step - clock[first]
    closed = np.r_[True, clock[first[1:]] - clock[last[:-1]] > max(length / 2, 4 * _HOUR), True]
    keep = (covered * 3 >= np.median(covered)) | ~(closed[:-1] | closed[1:])
    report(merged, (~keep).sum(), "stubs dropped: under a third of the usual bin")
    short = end[first] - clock[last] - step  # how much of each bin lies after its last bar
    peers = short[:-1][begin[first[:-1]] % _DAY == begin[-1] % _DAY]
    if keep[-1] and short[-1] > (max(0, np.median(peers)) if len(peers) else 0):
        keep[-1] = False
        report(merged, 1, "unfinished last bin dropped")
    if not keep.any():
        raise InputError(f"it does not hold one whole {reading.timeframe} bar")
    return merged[keep]
