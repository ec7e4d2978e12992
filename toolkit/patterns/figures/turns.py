"""Swing highs and lows in the order that they come, and the stretches in which they alternate."""

from __future__ import annotations

import numpy as np

from toolkit.core.arrays import BoolArray, IntArray
from toolkit.patterns.figures.candidates import LONGEST, MIN_CONTEXT, ORDERS, SHORTEST, worked_out_once
from toolkit.patterns.figures.sides import MAX_POINTS, SIDED_AFTERMATH
from toolkit.patterns.swings import Bars, Swings, ranges, sort_keys

MIN_TURNS = 5
PLACES = np.arange(MAX_POINTS)[:, None]  # of the turns of a zigzag
_SHORTEST = np.maximum(SHORTEST, 11)  # bars; in fewer, any candles zigzag
_SCALES = np.arange(len(ORDERS))[:, None]
# A zigzag's last turn but one must be known when it is judged: (scales of its turns, scales of its length).
_LAST_LEG = np.maximum(np.array(ORDERS)[:, None] - SIDED_AFTERMATH, 1)


class Turns:
    """Parallel arrays, sorted by scale and then by the bars of the series itself.

    A zigzag's turns are all the swings of one scale, which need not be the scale of its length, and then its last bar.
    """

    def __init__(self, bars: Bars, swings: Swings) -> None:
        keys = sort_keys(swings.scale, swings.bar % bars.count)
        order = keys.argsort(kind="stable")
        self.keys, self.scale, self.high = keys[order], swings.scale[order], swings.bar[order]
        self.is_low, self.bar = self.high >= bars.count, self.high % bars.count

        differs = np.ones(len(keys) + 1, bool)
        differs[1:-1] = self.keys[1:] != self.keys[:-1]
        is_alone = differs[1:] & differs[:-1]  # a candle that is both a high and a low ends a zigzag
        alternates = np.zeros(len(keys), bool)
        alternates[1:] = (self.is_low[1:] != self.is_low[:-1]) & (self.scale[1:] == self.scale[:-1])
        alternates[1:] &= is_alone[1:] & is_alone[:-1]
        self.streak_start = np.maximum.accumulate(np.arange(len(keys)) * ~alternates)
        self.stretches = self._stretches(bars)

    def _before(self, last: IntArray, scale: IntArray) -> IntArray:
        """At each scale, the place of the latest turn that a zigzag to `last` may use, (scales, n). Or a finer one."""
        return self.keys.searchsorted(sort_keys(_SCALES, last - _LAST_LEG[:, scale]), "right") - 1

    def _stretches(self, bars: Bars) -> tuple[IntArray, IntArray]:
        """The first and last bars of every zigzag, in the image where it starts on a high."""
        before = self._before(self.bar, self.scale)
        leads_on = (before >= 0) & (self.scale[before] == _SCALES) & (self.is_low[before] != self.is_low)
        before, end = before[leads_on], leads_on.nonzero()[1]
        rows, start = ranges(np.maximum(self.streak_start[before], before + 2 - MAX_POINTS), before + 2 - MIN_TURNS)
        end = end[rows]
        first, last, scale = self.bar[start], self.bar[end], self.scale[end]
        length = last - first + 1
        suits = (
            (length >= _SHORTEST[scale]) & (length <= LONGEST[scale]) & (first >= bars.run_first[last] + MIN_CONTEXT)
        )
        stride = LONGEST[-1] + 1
        keys = np.sort((self.high[start] * stride + length)[suits])  # two scales may show the same one
        first, length = np.divmod(keys[keys != np.append(-1, keys)[:-1]], stride)
        return first, first + length - 1

    def paths(self, first: IntArray, last: IntArray, scale: IntArray) -> tuple[IntArray, BoolArray]:
        """The turns of each stretch, (turns, n), padded with `last`, and whether the first is a low.

        They are those of the coarsest scale at which it is a zigzag. If there is none, there is only the padding.
        """
        if not len(self.keys):
            return np.tile(last, (MAX_POINTS, 1)), np.zeros(len(last), bool)
        keys, before = sort_keys(_SCALES, first), self._before(last, scale)
        start = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        count = before - start + 1
        serves = (self.keys[start] == keys) & (self.streak_start[before] <= start)
        serves &= (count >= MIN_TURNS - 1) & (count < MAX_POINTS)
        coarsest = (serves * (_SCALES + 1)).argmax(0), np.arange(len(last))
        start, count = start[coarsest], (count * serves)[coarsest]
        return np.where(count > PLACES, self.bar.take(start + PLACES, mode="clip"), last), self.is_low[start]


turns_of = worked_out_once(Turns)
