"""How far apart bars lie: their timeframe, stretches of another one, holes, and a live quote's row."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from toolkit.core.arrays import BoolArray, IntArray, TimeArray
from toolkit.core.candles import Candles
from toolkit.prices.notes import Notes
from toolkit.prices.timeframes import DAY, HOUR, MINUTE, MONTH, WEEK

FIRST_MONDAY = 4 * DAY  # of 1970; all arithmetic is in milliseconds since then
CLOSURE = 4 * HOUR  # a longer pause is a night, not a lunch break
_CHANCE = 1e-6  # that thin trading alone spaces a run of bars like a coarser timeframe
_RARE = 0.05  # the share of bars under which a time of day is no usual stamp
_ON_A_GRID = 0.75  # the share of bars with a usual stamp; with less, they are ticks, or stamped with their first trade
_DAYS_IN_A_WEEK, _DAYS_IN_A_MONTH = (
    (6, 8),
    (27, 34),
)  # from one stamp to the next, which a holiday or a weekend can move
_MAX_TIMEFRAMES = 8  # the commonest longer pauses, which are tried as another timeframe
_MIN_RUN = 3  # pauses of that timeframe in a row, however unlikely fewer would be
_HOLE = 4  # times the closure that recurs about every second week
_WEEKS_TO_RECUR = 4  # a shorter series does not show its nights and weekends recurring
_LONG_WEEKEND = 4 * DAY
_NEARLY_A_STEP = 0.85  # of the timeframe; a month of 28 days is 0.9 of MONTH
_MIN_BARS = 5  # that show a timeframe, apart from a live quote


def milliseconds(times: TimeArray) -> IntArray:
    return times.astype("datetime64[ms]", copy=False).view(np.int64)


def runs(mask: BoolArray) -> tuple[IntArray, IntArray]:
    """Where each run of True starts, and where it stops."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _pauses(instants: TimeArray) -> IntArray:
    """From each bar to the next, evened out: days differ by daylight saving, and weeks and months by holidays."""
    pauses = np.diff(milliseconds(instants))
    long = np.flatnonzero(pauses >= DAY - HOUR)
    days = (pauses[long] + HOUR) // DAY
    even = np.where(np.abs(pauses[long] - days * DAY) <= HOUR, days * DAY, pauses[long])
    whole_days = even % DAY == 0
    for length, (fewest, most) in ((WEEK, _DAYS_IN_A_WEEK), (MONTH, _DAYS_IN_A_MONTH)):
        even[whole_days & (days >= fewest) & (days <= most)] = length
    pauses[long] = even
    return pauses


def _step(pauses: IntArray) -> int:
    """Nights and gaps only lengthen pauses, so the timeframe is among the short ones."""
    quartile = (len(pauses) - 1) // 4
    step = int(np.partition(pauses, quartile)[quartile])
    return DAY if DAY < step < WEEK else step


def bar_steps(instants: TimeArray) -> IntArray:
    """Each bar's timeframe. It varies where daily history has been joined to hourly bars, say."""
    pauses = _pauses(instants)
    repeated = pauses[1:][pauses[1:] == pauses[:-1]]
    finest = min(_step(pauses), repeated.min(initial=MONTH))
    steps = np.full(len(instants), finest)
    longer = pauses > finest
    in_long_runs = pauses[1:-1][longer[:-2] & longer[1:-1] & longer[2:]]
    values, counts = np.unique(in_long_runs, return_counts=True)
    for step in np.sort(values[np.argsort(-counts)[:_MAX_TIMEFRAMES]]):
        if DAY % step and step not in (WEEK, MONTH):
            continue
        whole = (pauses % step == 0) | ((pauses > step) & (step >= WEEK))
        overnight = (pauses > max(step, CLOSURE)) & (step < DAY)
        starts, stops = runs(whole | overnight)  # stretches that could be of this timeframe
        exact = np.r_[0, np.cumsum(pauses == step)]  # pauses of just one step, so far
        # Thin trading puts one bar in every step / steps on this step's grid.
        needed = np.maximum(_MIN_RUN, np.log(_CHANCE) / np.log(np.minimum(steps[starts] / step, 0.5)))
        found = exact[stops] - exact[starts] >= needed
        for start, stop in zip(starts[found], stops[found], strict=True):
            last_is_whole = stop == len(pauses) or pauses[stop] >= step
            steps[start + whole[start:stop].argmax() : stop + last_is_whole] = step
    return steps


def commonest(values: IntArray) -> int:
    if (values == values[0]).all():
        return int(values[0])
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def holes(instants: TimeArray) -> BoolArray:
    """Bars after a pause far longer than the market's usual closures."""
    clock = milliseconds(instants)
    pauses = np.diff(clock)
    weeks = 1 + int(np.count_nonzero(np.diff(clock // WEEK)))
    rank = len(pauses) - min(len(pauses), max(2, weeks // 2))
    usual_closure = np.partition(pauses, rank)[rank]
    found = pauses > _HOLE * usual_closure
    if weeks < _WEEKS_TO_RECUR:
        within_a_day = np.diff(clock // DAY) == 0
        found &= (pauses > _LONG_WEEKEND) | within_a_day
    return np.r_[False, found]


def _off_grid(clock: IntArray, step: int, bars: IntArray) -> BoolArray:
    """Which of `bars` are stamped at a time that hardly any other bar is. Daylight saving moves stamps by an hour."""
    period = DAY if step >= DAY else HOUR if step > HOUR else step
    phases, counts = np.unique(clock % period, return_counts=True)
    usual = phases[counts > max(1, _RARE * len(clock))]
    if counts[np.isin(phases, usual)].sum() < _ON_A_GRID * len(clock):
        return np.zeros(len(bars), bool)
    return ~np.isin(clock[bars] % period, np.r_[usual, (usual + HOUR) % period, (usual - HOUR) % period])


def _extra_rows(clock: IntArray, pauses: IntArray, step: int) -> IntArray:
    """Lone rows that fall inside the bar before them."""
    rows = np.flatnonzero(pauses < step) + 1
    if not len(rows):
        return rows
    if step == MONTH:
        period = clock.view("datetime64[ms]").astype("datetime64[M]")
        inside = period[rows] == period[rows - 1]
    elif step == WEEK:  # a bar stamped on a Sunday opens the coming week
        inside = (clock[rows] - FIRST_MONDAY) // WEEK <= (clock[rows - 1] + DAY - FIRST_MONDAY) // WEEK
    else:
        inside = _off_grid(clock, step, rows) & ~_off_grid(clock, step, rows - 1)
        if step == DAY:
            inside &= clock[rows] // DAY == clock[rows - 1] // DAY
    rows = rows[inside]
    lone = ~np.isin(rows + 1, rows) & ~np.isin(rows - 1, rows)
    # A row that is followed too soon starts a stretch of finer bars.
    following = clock[np.minimum(rows + 1, len(clock) - 1)] - clock[rows - 1]
    return rows[lone & ((rows == len(clock) - 1) | (following >= _NEARLY_A_STEP * step))]


def without_live_rows(candles: Candles, notes: Notes) -> Candles:
    """Vendors append the current quote, stamped with the time of the download, to the bar that it belongs to."""
    if candles.time is None or candles.instants is None or len(candles) < _MIN_BARS:
        return candles
    clock, pauses = milliseconds(candles.time), _pauses(candles.instants)
    step = _step(pauses[:-1])
    if step < MINUTE:
        return candles
    extra, last = _extra_rows(clock, pauses, step), len(candles) - 1
    if len(extra):
        ohlc, breaks, bars = candles.ohlc.copy(), candles.breaks.copy(), extra - 1
        ohlc[1, bars] = np.maximum(ohlc[1, bars], ohlc[1, extra])
        ohlc[2, bars] = np.minimum(ohlc[2, bars], ohlc[2, extra])
        ohlc[3, bars] = ohlc[3, extra]
        volume = None if candles.volume is None else candles.volume.copy()
        if volume is not None:  # a quote's volume is the day's so far
            earlier, later = np.nan_to_num(volume[bars]), np.nan_to_num(volume[extra])
            volume[bars] = np.maximum(earlier, later) if step == DAY else earlier + later
        # Left by an earlier download, it is unknown whether the row or its bar is the newer.
        stale = extra[extra < last]
        breaks[stale - 1] = breaks[stale] = True
        notes.count(candles.symbol, len(extra), "rows merged into the bar before: a live quote")
        closed_on = None if candles.closed_on is None else candles.closed_on.copy()
        if closed_on is not None:
            closed_on[bars] = closed_on[extra]
        candles = replace(candles, ohlc=ohlc, breaks=breaks, volume=volume, closed_on=closed_on)
        candles = candles.kept(~np.isin(np.arange(len(candles)), extra))
    if last not in extra and pauses[-1] % min(step, DAY) and _off_grid(clock, step, np.array([last]))[0]:
        notes.count(candles.symbol, 1, "last bar yields no patterns: it is a live quote, stamped between two bars")
        return replace(candles, breaks=np.r_[candles.breaks[:-1], True])
    return candles
