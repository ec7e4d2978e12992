"""Resampling to a coarser timeframe, with bins where charting software puts them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from toolkit.core.arguments import option
from toolkit.core.arrays import BoolArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError, UsageError
from toolkit.prices.cleaning import fillers
from toolkit.prices.notes import Notes
from toolkit.prices.outliers import splits, wild_bars
from toolkit.prices.sessions import sessions
from toolkit.prices.settings import Reading
from toolkit.prices.spacing import CLOSURE, FIRST_MONDAY, bar_steps, commonest, holes, milliseconds, runs
from toolkit.prices.timeframes import DAY, HOUR, MINUTE, MONTH, WEEK, parse_timeframe, spell_timeframe
from toolkit.prices.times import parse_times

_PADDING = HOUR  # without volume, a shorter run at one price is taken for real trades
_NOON = 12 * HOUR
_CLOSED_SATURDAYS = 0.02  # the share of bars on a Saturday; a market that is always open has 0.14
_OFF_GRID = 0.6  # the share of pauses that are no whole number of steps, beyond which rows are ticks
_SAME_TIMEFRAME = 1.2  # a bin under this many steps long holds one bar, so there is nothing to merge
_STUB = 3  # a stub covers less than one part in this many of the usual bin


@dataclass(frozen=True, eq=False)
class _Bins:
    """For each finer bar, in milliseconds on a clock on which the market always opens at the same time."""

    clock: IntArray  # its start
    step: IntArray  # its length
    begin: IntArray  # its bin's
    end: IntArray
    shift: IntArray  # what to add for the file's clock


def _length(timeframe: str) -> int:
    """Of a timeframe that bins can be made for."""
    length = parse_timeframe(timeframe)
    if not length or (length > DAY and length not in (WEEK, MONTH)):
        raise UsageError(f"{option('timeframe', timeframe)} is not one such as 5m, 15m, 1h, 4h, 1d, 1w or 1mo")
    return length


def _told_start(told: str) -> int:
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", told)
    if not match:
        raise UsageError(f"{option('session_start')} is a time of day such as 09:30, not {told!r}")
    return int(match[1]) * HOUR + int(match[2]) * MINUTE


def _in_zone(candles: Candles, zone: str) -> Candles:
    try:
        times = parse_times(pd.Series(candles.instants).dt.tz_localize("UTC").dt.tz_convert(zone))
    except (KeyError, ValueError) as error:
        raise UsageError(f"{option('timezone', zone)} is not a name such as America/New_York") from error
    return replace(candles, time=times.clock, utc_offset=times.utc_offset)


def _edges(clock: IntArray, length: int, start: int) -> tuple[IntArray, IntArray]:
    """The start and end of each bar's bin."""
    day = (clock - start) // DAY * DAY
    if length <= DAY:
        begin = day + start + (clock - start - day) // length * length
        return begin, np.minimum(begin + length, day + start + DAY)
    if start > _NOON:  # an evening open belongs to the next day
        day += DAY
    if length == MONTH:
        month = day.astype("datetime64[ms]").astype("datetime64[M]")
        return milliseconds(month), milliseconds(month + 1)
    on_saturday = (day - FIRST_MONDAY) % WEEK == 5 * DAY
    if on_saturday.mean() < _CLOSED_SATURDAYS:  # then Sunday evening opens the coming week
        day += DAY
    begin = (day - FIRST_MONDAY) // WEEK * WEEK + FIRST_MONDAY
    return begin, begin + WEEK


def _bins(candles: Candles, steps: IntArray, length: int, reading: Reading, notes: Notes) -> _Bins:
    """Markets that close every night count bins from their open, and the others from midnight."""
    clock = milliseconds(np.asarray(candles.time)) - steps * reading.close_stamped
    start, shift, early = 0, np.zeros(len(clock), np.int64), 0
    intraday = steps < DAY
    if reading.session_start:
        start = _told_start(reading.session_start)
    elif intraday.any() and (market := sessions(clock[intraday])) and (length < DAY or market.past_midnight):
        start, shift[intraday] = market.open, market.shift
        early = CLOSURE // 2 if length >= DAY else 0  # a trade just before the open is of the coming day
    clock = clock - shift
    # Daily rows are stamped at midnight, before the open, and would otherwise fall into the day before.
    binned_at = np.where(intraday, clock + early, clock + start) if early else clock
    begin, end = _edges(binned_at, length, start)

    starts = " or ".join(f"{at // HOUR:02}:{at % HOUR // MINUTE:02}" for at in (start + np.unique(shift)) % DAY)
    rule = {WEEK: "on Mondays", MONTH: "on the 1st"}.get(length, f"each day from {starts}")
    whose = reading.timezone or "the file's clock"
    notes.say(candles.symbol, f"{reading.timeframe} bins start {rule} ({whose}) and are stamped with their start")
    return _Bins(clock, steps, begin, end, shift * (length <= DAY))


def _fine_enough(candles: Candles, length: int, reading: Reading, notes: Notes) -> tuple[Candles, IntArray]:
    """The bars that fit into a bin, and each one's timeframe."""
    instants = np.asarray(candles.instants)
    steps = bar_steps(instants)
    ticks = (np.diff(milliseconds(instants)) % steps[:-1] != 0).mean() > _OFF_GRID
    fit = (steps <= length) & ((length % steps == 0) | (length >= DAY) | ticks)
    if not fit.any():
        raise InputError(f"bars {spell_timeframe(commonest(steps))} apart cannot be made into {reading.timeframe} bars")
    notes.count(candles.symbol, (~fit).sum(), f"rows dropped: of a timeframe that makes no {reading.timeframe} bars")
    return candles.broken_at(~fit).kept(fit), steps[fit]


def _padding(candles: Candles) -> BoolArray:
    padding = fillers(candles)
    if candles.volume is None or not (candles.volume > 0).any():
        instants = milliseconds(np.asarray(candles.instants))
        starts, stops = runs(padding)
        padding[padding] = np.repeat(instants[stops - 1] - instants[starts] >= _PADDING, stops - starts)
    return padding


def _breaks(candles: Candles, steps: IntArray, length: int, notes: Notes) -> BoolArray:
    """The finer bars' breaks. A bin would hide a split, and a hole of half its length or more."""
    jumps = splits(candles.ohlc)
    notes.count(candles.symbol, jumps.sum(), "breaks at split-sized jumps among the finer bars")
    instants, gaps = np.asarray(candles.instants), np.zeros(len(candles), bool)
    if len(candles) > 1 and (steps == steps[0]).all():
        gaps = holes(instants) & np.r_[False, np.diff(milliseconds(instants)) * 2 > length]
    notes.count(candles.symbol, gaps.sum(), "breaks at holes among the finer bars")
    return candles.breaks | jumps | gaps


def _merged(candles: Candles, bins: _Bins, first: IntArray, last: IntArray) -> Candles:
    ohlc = [
        candles.open[first],
        np.maximum.reduceat(candles.high, first),
        np.minimum.reduceat(candles.low, first),
        candles.close[last],
    ]
    return Candles(
        np.array(ohlc), time=(bins.begin + bins.shift)[first].astype("datetime64[ms]"), symbol=candles.symbol,
        utc_offset=None if candles.utc_offset is None else candles.utc_offset[first],
        volume=None if candles.volume is None else np.add.reduceat(np.nan_to_num(candles.volume), first),
        opened_on=None if candles.opened_on is None else candles.opened_on[first],
        closed_on=None if candles.closed_on is None else candles.closed_on[last],
    )  # fmt: skip


def _whole(bins: _Bins, first: IntArray, last: IntArray, length: int, name: str, notes: Notes) -> BoolArray:
    """Which bins to keep. A stub is the scrap that a market's open or close leaves, such as Sunday evening."""
    rows, reached = last - first + 1, bins.clock[last] + bins.step[last]
    covered = reached - bins.clock[first]
    closed = np.r_[True, bins.clock[first[1:]] - bins.clock[last[:-1]] > max(length / 2, CLOSURE), True]
    usual = np.zeros(len(first))
    for step in np.unique(bins.step[first]):  # a daily row covers 24 hours, and a day of hourly rows 7
        alike = bins.step[first] == step
        usual[alike] = np.median(covered[alike])
    beside_a_closure = closed[:-1] | closed[1:]
    keep = (covered * _STUB >= usual) | ~beside_a_closure
    notes.count(name, rows[~keep].sum(), "rows dropped: stubs, under a third of the usual bin")

    short = bins.end[first] - reached  # how much of each bin lies after its last bar
    same_time_of_day = bins.begin[first[:-1]] % DAY == bins.begin[-1] % DAY
    peers = short[:-1][same_time_of_day & (bins.step[last[:-1]] == bins.step[-1])]  # earlier bins like the last one
    if keep[-1] and short[-1] > (max(0, np.median(peers)) if len(peers) else 0):
        keep[-1] = False
        notes.count(name, rows[-1], "rows dropped: the unfinished last bin")
    notes.count(name, (rows[keep] - 1).sum(), "rows merged into the bin of an earlier row")
    return keep


def resample(candles: Candles, reading: Reading, notes: Notes) -> Candles:
    """Coarser bars. One that hides a break of the finer bars gets a break on both sides, so no pattern uses it."""
    length, name = _length(reading.timeframe or ""), candles.symbol
    if candles.time is None or len(candles) < 2:
        raise InputError(f"{option('timeframe')} needs at least two bars, with times")
    if reading.session_start:
        _told_start(reading.session_start)
    if reading.timezone:
        candles = _in_zone(candles, reading.timezone)
    candles, steps = _fine_enough(candles, length, reading, notes)
    if length < _SAME_TIMEFRAME * steps.min() and not (reading.timezone or reading.close_stamped):
        return candles
    if np.ptp(candles.ohlc) == 0:
        raise InputError("prices are constant, so there are no candles")

    every_bin = _bins(candles, steps, length, reading, notes)
    real = ~_padding(candles)
    notes.count(name, (~real).sum(), "rows dropped: flat filler")
    wild = np.zeros(len(candles), bool)
    wild[real] = wild_bars(candles.kept(real))
    notes.count(name, wild.sum(), "rows dropped: a wild tick, far from the prices around it")
    used = real & ~wild
    if not used.any():
        raise InputError("every bar is filler, so there are no candles")
    candles = candles.kept(used)
    bins = _Bins(*(column[used] for column in vars(every_bin).values()))

    new = np.r_[True, np.diff(bins.begin) != 0]
    if candles.utc_offset is not None and length <= HOUR:  # the hour that repeats when clocks go back
        new[1:] |= candles.utc_offset[1:] != candles.utc_offset[:-1]
    first = np.flatnonzero(new)
    last = np.r_[first[1:], len(candles)] - 1
    breaks = _breaks(candles, bins.step, length, notes)
    spoilt = np.logical_or.reduceat(breaks & ~new, first) | np.isin(bins.begin[first], every_bin.begin[wild])
    emptied = np.r_[False, np.diff(np.cumsum(wild)[used][first]) > 0]  # a wild bar may have been a whole bin
    notes.count(name, spoilt.sum(), "bins hide a break or a wild tick, and yield no patterns")
    merged = _merged(candles, bins, first, last).broken_at(breaks[first] | spoilt | np.r_[False, spoilt[:-1]] | emptied)

    keep = _whole(bins, first, last, length, name, notes)
    if not keep.any():
        raise InputError(f"it does not hold one whole {reading.timeframe} bar")
    return merged.kept(keep)
