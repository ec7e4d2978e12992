"""One report for each figure, chosen without looking ahead.

A figure is proposed many times over, with slightly different ends. Those that have been judged by the time that one
of them is known are its rivals: only the best is kept, and the close ones add to its score.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.spans import span_iou
from toolkit.patterns.swings import ranges, sort_keys

RIVAL_IOU = 0.4  # candidates of one name that overlap this much are one figure
CLOSE_IOU = 0.6  # and from here on they support each other


@dataclass(frozen=True, eq=False)
class Entries:
    """Candidates under one name each, sorted by label and then by last bar. Bars are those of the series itself."""

    label: IntArray
    first: IntArray
    last: IntArray
    judged_at: IntArray  # the last bar that its score rests on, had the series gone on for ever
    known_at: IntArray  # likewise: the bar on which it is reported
    score: FloatArray  # log odds
    candidate: IntArray  # where it is among its form's candidates
    shape: IntArray  # index into the family's shapes
    form: IntArray  # which of the family's forms found it

    @classmethod
    def join(cls, parts: Sequence[Entries]) -> Entries:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: IntArray) -> Entries:
        return Entries(*(column[rows] for column in vars(self).values()))

    def rivals(self, rows: IntArray) -> tuple[IntArray, IntArray, FloatArray]:
        """Each of `rows` paired with each of its rivals and with itself: its place in `rows`, the rival, their IoU."""
        keys, label = sort_keys(self.label, self.last), self.label[rows]
        # One that ends any sooner cannot overlap enough.
        reach = (RIVAL_IOU * (self.last[rows] - self.first[rows])).astype(int) - 1
        earliest = keys.searchsorted(sort_keys(label, self.first[rows] + np.maximum(reach, 0)))
        place, rival = ranges(earliest, keys.searchsorted(sort_keys(label, self.known_at[rows]), "right") - 1)
        own = rows[place]
        iou = span_iou(self.first[own], self.last[own], self.first[rival], self.last[rival])
        kept = ((iou >= RIVAL_IOU) & (self.judged_at[rival] <= self.known_at[own])).nonzero()[0]
        return place[kept], rival[kept], iou[kept]


def best_of_rivals(entries: Entries) -> tuple[Entries, FloatArray]:
    """Of entries in any order, those that no rival beats, and their scores with support."""
    entries = entries[np.lexsort((entries.first, -entries.score, entries.last, entries.label))]
    keys = sort_keys(entries.label, entries.last)
    rows = (keys != np.append(-1, keys)[:-1]).nonzero()[0]  # the best that ends on each bar
    place, rival, iou = entries.rivals(rows)
    own = rows[place]
    lead = entries.score[rival] - entries.score[own]
    wins = np.bincount(place, (lead > 0) | ((lead == 0) & (rival < own)), len(rows)) == 0
    support = np.bincount(place, (iou >= CLOSE_IOU) * np.exp(np.minimum(lead, 0)), len(rows))
    return entries[rows[wins]], (entries.score[rows] + np.log(support))[wins]


def best_other_name(winners: Entries, standing: FloatArray) -> FloatArray:
    """The best standing that each one's candles have under another name, by the time that it is known. Or -inf."""
    best = np.full(len(standing), -np.inf)
    if winners.label[0] == winners.label[-1]:
        return best
    order = winners.last.argsort(kind="stable")
    nameless = replace(winners[order], label=np.zeros(len(order), int))
    place, rival, iou = nameless.rivals(np.arange(len(order)))
    own, rival = order[place], order[rival]
    is_other = (winners.label[rival] != winners.label[own]) & (winners.known_at[rival] <= winners.known_at[own])
    counts = is_other & (iou >= CLOSE_IOU)
    np.maximum.at(best, own[counts], standing[rival[counts]])
    return best


def repeats(winners: Entries, is_good: BoolArray) -> BoolArray:
    """Those that overlap a good one that was reported earlier. A report cannot be taken back, so these give way."""
    place, rival, _ = winners.rivals(np.arange(len(is_good)))
    return np.bincount(place, is_good[rival] & (winners.known_at[rival] < winners.known_at[place]), len(is_good)) > 0
