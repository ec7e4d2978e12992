"""When a market opens, on the clock of its file."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from toolkit.core.arrays import IntArray
from toolkit.prices.spacing import CLOSURE, commonest
from toolkit.prices.timeframes import DAY, HOUR

_SEASON = 3  # sessions in a row that open an hour off; fewer are late starts, unless they also close an hour off
_OVERNIGHT = 0.65  # opens for each date with bars; under 1, because a session may run past midnight
_USUAL_OPEN = 3  # more than one session in this many must open at the usual time
_PAST_MIDNIGHT = 0.1  # of sessions; fewer are stray late trades


@dataclass(frozen=True, eq=False)
class Sessions:
    """A market that closes every night."""

    open: int  # the usual time of day, in milliseconds
    shift: IntArray  # for each bar, how much later than usual daylight saving makes its session
    past_midnight: bool


def _from_usual(times: IntArray, usual: int) -> IntArray:
    """How much later than `usual` each time of day is, between -12 and 12 hours."""
    return (times - usual + DAY // 2) % DAY - DAY // 2


def _seasons(late_open: IntArray, late_close: IntArray) -> IntArray:
    """Each session's shift: 0, or an hour either way where the market's clock has changed and the file's has not."""
    on_the_hour = np.isin(late_open, (-HOUR, 0, HOUR))
    run = np.cumsum(np.r_[True, np.diff(late_open) != 0])
    sure = np.flatnonzero(on_the_hour & ((np.bincount(run)[run] >= _SEASON) | (late_close == late_open)))
    if not len(sure):
        return np.zeros(len(late_open), np.int64)
    # A half day or a late start takes the season of the session before, unless it opens like the one after.
    position = np.searchsorted(sure, np.arange(len(late_open)), "right")
    before = late_open[sure[np.maximum(position - 1, 0)]]
    after = late_open[sure[np.minimum(position, len(sure) - 1)]]
    return np.where(late_open == after, after, before)


def sessions(clock: IntArray) -> Sessions | None:
    """From bars' times in milliseconds. None for a market that never closes, or has no usual open."""
    first = np.flatnonzero(np.r_[True, np.diff(clock) > CLOSURE])
    last = np.r_[first[1:], len(clock)] - 1
    if len(first) < max(2, _OVERNIGHT * len(np.unique(clock // DAY))):
        return None
    opens, closes = clock[first] % DAY, clock[last] % DAY
    usual = commonest(opens)
    shift = _seasons(_from_usual(opens, usual), _from_usual(closes, commonest(closes[opens == usual])))
    if (_from_usual(opens, usual) == shift).sum() * _USUAL_OPEN <= len(opens):
        return None
    past_midnight = (clock[first] // DAY != clock[last] // DAY).mean() > _PAST_MIDNIGHT
    return Sessions(usual, np.repeat(shift, last - first + 1), bool(past_midnight))
