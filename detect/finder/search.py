"""Looks for the candles that the spotter missed: in a chart's gaps, and beyond its ends."""

from __future__ import annotations

import numpy as np

from detect.finder.measures import CANDLES_PER_WEEKEND, NEXT_SLOT
from detect.finder.reader import ChartReader
from detect.finder.slots import Slots
from detect.finder.spotting import Spots
from toolkit.core.arrays import FloatArray, IntArray

_LEFT, _RIGHT = -1, 1
_SAME_SLOT = 0.5  # pitches; candles nearer than this are one candle, read twice
_IN_STEP = 0.3  # pitches that a new candle may stand from where the others lead one to expect it

# In a gap. A chart is seamless if it leaves no slots empty: there, a slot that is not empty is most likely a candle.
_SEAMLESS = 25  # candles for each empty slot, at least
_NOT_EMPTY = 0.3  # chance of an empty slot
_CHANCE_IN_GAP, _CHANCE_IF_SEAMLESS = 0.7, 0.1  # of a candle

# Beyond an end, where no candle on the far side vouches for it. Further out, it needs still more proof.
_CHANCE_NEXT, _CHANCE_AFTER_WEEKEND = 0.9, 0.985  # of a candle
_AFTER_WEEKEND = np.array([2, 3, 4])  # slots from the last candle
_ERROR_AFTER_WEEKEND = 1  # pixels, of its worst edge
_WEEKEND = 2.5  # pitches; a longer step crosses two empty slots
_TOO_SHORT_TO_TELL = 10  # candles; fewer need not show a weekend

# After a leap in price, a candle could be anything else in that column, so it must look like the chart's own.
_SPOT_REACH = 0.45  # pitches from the slot's centre
_CHANCE_AFTER_LEAP = 0.7  # of a candle
_ERROR_AFTER_LEAP = 0.6  # pixels, of its worst edge
_SAME_PAINT = 0.35  # distance from some candle's embedding; training puts different paints over 2 apart
_SAME_WIDTH = 0.1  # pitches


def _one_per_slot(candles: Slots, pitch: float) -> Slots:
    """Left to right, without repeats."""
    order = np.argsort(candles.x)
    steps = np.diff(candles.x[order], prepend=-np.inf)
    return candles[order[steps > _SAME_SLOT * pitch]]


def _read_beside(reader: ChartReader, x: FloatArray, neighbours: FloatArray, usual_range: float) -> Slots:
    """Read n slots whose candles, if any, would lie near the (k, n) edges of their neighbours."""
    return reader.read(x, neighbours.min(0) - usual_range / 2, neighbours.max(0) + usual_range / 2)


def _read_gaps(reader: ChartReader, candles: Slots, before: IntArray) -> Slots:
    """Read the slots in the gap after each of the candles `before`."""
    steps = (np.diff(candles.x)[before] / reader.pitch).round().astype(int)
    x = [np.linspace(candles.x[n], candles.x[n + 1], count + 1)[1:-1] for n, count in zip(before, steps, strict=True)]
    left = np.repeat(before, steps - 1)  # for each slot, the candle before its gap
    neighbours = np.vstack([candles.edges[:, left], candles.edges[:, left + 1]])
    return _read_beside(reader, np.concatenate(x), neighbours, candles.usual_range)


def fill_gaps(reader: ChartReader, candles: Slots) -> tuple[Slots, Slots]:
    """The candles with those that were missed among them; and the slots there that hold none."""
    gaps = np.flatnonzero(np.diff(candles.x) > NEXT_SLOT * reader.pitch)
    if not len(gaps):
        return _one_per_slot(candles, reader.pitch), candles[:0]
    seen = _read_gaps(reader, candles, gaps)
    seamless = np.sum(seen.empty_chance > 0.5) <= len(candles) // _SEAMLESS
    needed = np.where(seamless & (seen.empty_chance < _NOT_EMPTY), _CHANCE_IF_SEAMLESS, _CHANCE_IN_GAP)
    real = (seen.candle_chance > needed) & ~reader.on_a_line(seen)
    return _one_per_slot(Slots.join([candles, seen[real]]), reader.pitch), seen[~real]


def extend_ends(reader: ChartReader, candles: Slots, left: float, right: float) -> Slots:
    """Follow the candles outwards from both ends, as far as they go between x = `left` and `right`."""
    weekends = int(np.sum(np.diff(candles.x) > _WEEKEND * reader.pitch))
    skips_weekends = len(candles) < _TOO_SHORT_TO_TELL or weekends * CANDLES_PER_WEEKEND > len(candles)

    def candles_at(end: Slots, steps: IntArray, min_chance: float) -> Slots:
        x = end.x + reader.pitch * steps
        x = x[(x > left) & (x < min(right, reader.width))]
        seen = _read_beside(reader, x, end.edges.repeat(len(x), axis=1), candles.usual_range)
        in_step = np.abs(seen.x - x) < _IN_STEP * reader.pitch
        return seen[(seen.candle_chance > min_chance) & in_step & ~reader.on_a_line(seen)]

    parts = [candles]
    for end, side in ((candles[:1], _LEFT), (candles[-1:], _RIGHT)):
        while len(end):
            found = candles_at(end, np.array([side]), _CHANCE_NEXT)
            if not len(found) and skips_weekends:
                found = candles_at(end, side * _AFTER_WEEKEND, _CHANCE_AFTER_WEEKEND)
                found = found[found.has_wick & (found.error.max(0) < _ERROR_AFTER_WEEKEND)]
            end = found[:1]
            parts.append(end)
    return _one_per_slot(Slots.join(parts), reader.pitch)


def extend_over_leaps(reader: ChartReader, candles: Slots, spots: Spots) -> Slots:
    """With the candles that carry on from either end after the price leapt, and are too few to form a chain."""
    parts, pitch = [candles], reader.pitch
    for end, side in ((candles[:1], _LEFT), (candles[-1:], _RIGHT)):
        while len(end):
            x = end.x[0] + side * pitch
            ahead = spots[np.abs(spots.x - x) < _SPOT_REACH * pitch]
            if not len(ahead):
                break
            seen = reader.read(np.full(len(ahead), x), ahead.top, ahead.bottom)
            paint_distance = np.linalg.norm(seen.paint[:, :, None] - candles.paint[:, None], axis=0)  # (seen, candles)
            same_paint = paint_distance.min(1) < _SAME_PAINT
            same_width = np.abs(seen.half_width - np.median(candles.half_width)) < _SAME_WIDTH * pitch
            sure = (seen.candle_chance > _CHANCE_AFTER_LEAP) & (seen.error.max(0) < _ERROR_AFTER_LEAP)
            in_step = np.abs(seen.x - x) < _IN_STEP * pitch
            end = seen[same_paint & same_width & sure & in_step & seen.has_wick][:1]
            parts.append(end)
    return _one_per_slot(Slots.join(parts), pitch)
