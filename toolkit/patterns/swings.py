"""Swing highs and lows at several scales: what chart figures and market structure are built from.

A swing high tops the `order` bars on either side of it, so it is known `order` bars later and never changes after that.
Swing lows have no code of their own: they are the swing highs of the mirror image.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray, Selection
from toolkit.core.candles import Candles, mirrored
from toolkit.core.spans import Spans

LONGEST_STRETCH = 511  # bars; the most that `Bars.highest` and `Bars.lowest` can look over
CHUNK = 20_000  # bars scanned at a time, so that memory stays flat
TINY = 1e-150  # in place of a length of 0, where prices stand still
_GROUP = np.int64(2**40)  # more than any bar
_LEVELS = np.log2(np.arange(LONGEST_STRETCH + 1).clip(1)).astype(int)  # of the longest block that fits each length


def ranges(first: IntArray, last: IntArray) -> tuple[IntArray, IntArray]:
    """Every whole number from each `first` to its `last`, in one array: the row that each comes from, and the number."""
    counts = np.maximum(last - first + 1, 0)
    rows = np.arange(len(first)).repeat(counts)
    return rows, np.arange(len(rows)) + (first - counts.cumsum() + counts)[rows]


def first_where(holds: BoolArray, rows: IntArray, values: IntArray, count: int) -> IntArray:
    """For each of `count` rows from `ranges`, its first value for which something holds; -1 for none."""
    rows, values = rows[holds], values[holds]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = rows[1:] != rows[:-1]
    found = np.full(count, -1)
    found[rows[is_first]] = values[is_first]
    return found


class Bars:
    """A series followed by its mirror image, so that what is written for tops finds bottoms in the same pass.

    Bar `count + i` is bar `i` upside down. Stretches include both ends, and their arguments broadcast.
    """

    def __init__(self, candles: Candles) -> None:
        self.count = count = len(candles)
        self.open, self.high, self.low, self.close = np.concatenate([candles.ohlc, mirrored(candles.ohlc)], axis=1)
        edges = np.concatenate([candles.breaks, candles.breaks, [True]])
        edges[0] = edges[count] = True
        starts = edges.nonzero()[0]
        lengths = starts[1:] - starts[:-1]
        # The ends of the unbroken run that holds each bar.
        self.run_first, self.run_last = starts[:-1].repeat(lengths), (starts[1:] - 1).repeat(lengths)

        # Each run is totalled in its own unit, or rounding would drown a cheap series that follows a dear one.
        spans = self.high - self.low
        self._unit = np.maximum(np.maximum.reduceat(spans, starts[:-1]), TINY).repeat(lengths)
        self._range_totals = np.concatenate([[0], (spans / self._unit).cumsum()])

        self.is_peak = np.zeros(2 * count, bool)  # above the bar before it, and not below the next
        self.is_peak[1:-1] = (self.high[1:-1] > self.high[:-2]) & (self.high[1:-1] >= self.high[2:])
        self._turn_totals = np.tile(self.is_peak.reshape(2, count).sum(0).cumsum(), 2)

        # A sparse table: row k holds the best rank among the 2**k bars from each bar on. Two blocks cover any stretch.
        # The series comes once more at the end, so that a bar's mirror image is always `count` further on.
        self._by_rank = np.argsort(-self.high, kind="stable")
        self._high_by_rank = self.high[self._by_rank]
        ranks = np.empty((_LEVELS[min(lengths.max(initial=1), LONGEST_STRETCH)] + 1, 3 * count), np.int32)
        ranks[0, self._by_rank] = np.arange(2 * count)
        ranks[:, 2 * count :] = ranks[0, :count]
        for level in range(1, len(ranks)):
            half = 2 ** (level - 1)
            np.minimum(ranks[level - 1, :-half], ranks[level - 1, half:], out=ranks[level, :-half])
        self._ranks = ranks.ravel(), ranks.ravel()[count:]  # for each image
        self._left_block = _LEVELS * 3 * count  # by a stretch's length; add its first bar
        self._right_block = self._left_block + 1 - 2**_LEVELS  # add its last bar

    def _best_ranks(self, first: IntArray, last: IntArray, images: tuple[int, ...]) -> IntArray:
        """Along a new first axis: 0 asks for the highest high, and 1 for that of the mirror image."""
        length = last - first + 1
        left, right = self._left_block.take(length) + first, self._right_block.take(length) + last
        best = np.empty((len(images), *left.shape), np.intp)
        for row, image in enumerate(images):
            ranks = self._ranks[image]
            np.minimum(ranks.take(left), ranks.take(right), out=best[row])
        return best

    def highest(self, first: IntArray, last: IntArray) -> FloatArray:
        return self._high_by_rank.take(self._best_ranks(first, last, (0,))[0])

    def lowest(self, first: IntArray, last: IntArray) -> FloatArray:
        return -self._high_by_rank.take(self._best_ranks(first, last, (1,))[0])

    def extremes(self, first: IntArray, last: IntArray) -> FloatArray:
        """The highest high and the lowest low, along a new first axis."""
        both = self._high_by_rank.take(self._best_ranks(first, last, (0, 1)))
        both[1] *= -1
        return both

    def highest_bar(self, first: IntArray, last: IntArray) -> IntArray:
        """The earliest, where several tie."""
        return self._by_rank.take(self._best_ranks(first, last, (0,))[0])

    def lowest_bar(self, first: IntArray, last: IntArray) -> IntArray:
        return self.flipped(self._by_rank.take(self._best_ranks(first, last, (1,))[0]))

    def extreme_bars(self, first: IntArray, last: IntArray) -> IntArray:
        """The highest bar of each stretch and the highest of its mirror image, along a new first axis."""
        return self._by_rank.take(self._best_ranks(first, last, (0, 1)))

    def mean_range(self, first: IntArray, last: IntArray) -> FloatArray:
        total = (self._range_totals.take(last + 1) - self._range_totals.take(first)) * self._unit.take(last)
        return np.maximum(total / (last - first + 1), TINY)

    def turns_inside(self, first: IntArray, last: IntArray) -> IntArray:
        """How many highs between the two bars top both their neighbours, and how many lows undercut them."""
        return self._turn_totals.take(last - 1) - self._turn_totals.take(first)

    def back(self, bars: IntArray, count: IntArray | int) -> IntArray:
        """The bar `count` before each, or else the first of its run."""
        return np.maximum(bars - count, self.run_first[bars])

    def ahead(self, bars: IntArray, count: IntArray | int) -> IntArray:
        """The bar `count` after each, or else the last of its run."""
        return np.minimum(bars + count, self.run_last[bars])

    def flipped(self, bars: IntArray) -> IntArray:
        """The same bars in the other image."""
        return np.where(bars < self.count, bars + self.count, bars - self.count)

    def placed(self, points: FloatArray, is_mirrored: BoolArray) -> FloatArray:
        """Points of either image, (bar and price, ..., n), as (n, ..., bar and price) in the series itself."""
        bars, prices = points
        return np.array([bars - is_mirrored * self.count, np.where(is_mirrored, -prices, prices)]).swapaxes(0, -1)


@dataclass(frozen=True, eq=False)
class Swings:
    """Swing highs of both images, sorted by scale and then by bar. A swing of one scale is one of each finer scale too."""

    scale: IntArray  # index into the orders
    bar: IntArray

    @classmethod
    def find(cls, bars: Bars, orders: Sequence[int]) -> Swings:
        """`orders` rise. Of equal highs the first counts.

        Within `order` bars of the end of a run, a swing is one so far. Whatever rests on it is not yet known.
        """
        found = []
        peaks = bars.is_peak.nonzero()[0]
        peaks = peaks[peaks < bars.run_last[peaks]]
        for order in orders:
            peaks = peaks[peaks - order >= bars.run_first[peaks]]
            tops_before = bars.high[peaks] > bars.highest(peaks - order, peaks - 1)
            peaks = peaks[tops_before & (bars.high[peaks] >= bars.highest(peaks, bars.ahead(peaks, order)))]
            found.append(peaks)
        return cls(np.arange(len(orders)).repeat([len(peaks) for peaks in found]), np.concatenate(found))

    def __getitem__(self, rows: Selection) -> Swings:
        return Swings(self.scale[rows], self.bar[rows])

    def turns(self, bars: Bars, also: BoolArray | None = None) -> Swings:
        """The highs and the lows together, as bars of the series itself. The bars in `also` join the finest scale."""
        marked = np.zeros((self.scale.max(initial=0) + 1, bars.count), bool)
        marked[self.scale, self.bar % bars.count] = True
        if also is not None:
            marked[0] |= also
        return Swings(*marked.nonzero())

    @cached_property
    def _keys(self) -> IntArray:
        return sort_keys(self.scale, self.bar)

    def between(self, scale: IntArray, first: IntArray, last: IntArray) -> tuple[IntArray, IntArray]:
        """For each stretch, the index of its first swing of that scale and of its last. With none, the last is lower."""
        keys = self._keys
        return keys.searchsorted(sort_keys(scale, first)), keys.searchsorted(sort_keys(scale, last), "right") - 1


def sort_keys(group: IntArray, bar: IntArray) -> IntArray:
    """One number that sorts by group and then by bar."""
    return group * _GROUP + bar


def scan_in_chunks(scan: Callable[[Candles], Spans], candles: Candles, before: int, after: int) -> Spans:
    """The same as `scan(candles)`, if a pattern rests on at most so many bars `before` and `after` its last one."""
    if len(candles) <= CHUNK:
        return scan(candles)
    parts = []
    for start in range(0, len(candles), CHUNK):
        offset = max(start - before, 0)
        spans = scan(candles[offset : start + CHUNK + after]).shifted(offset)
        parts.append(spans[(spans.last >= start) & (spans.last < start + CHUNK)])
    return Spans.join(parts)


def neighbourhoods(
    candles: Candles, last: IntArray, wanted: BoolArray, before: int, after: int
) -> Iterator[tuple[IntArray, int, Bars]]:
    """The `wanted` patterns of each chunk, by their `last` bars: their rows, and the bars around them from some offset."""
    rows = wanted.nonzero()[0]
    rows = rows[last[rows].argsort(kind="stable")]
    for group in np.split(rows, np.diff(last[rows] // CHUNK).nonzero()[0] + 1) if len(rows) else ():
        offset = max(int(last[group[0]]) - before, 0)
        yield group, offset, Bars(candles[offset : last[group[-1]] + after + 1])
