"""Distances between upright things that stand in a row."""

from __future__ import annotations

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray

SHORTEST_STEP = 0.6  # pitches; two things any nearer are in one slot
NEXT_SLOT = 1.5  # pitches; a shorter step leads to the very next slot, and a longer one leaves a gap
LONG_WEEKEND = 5.5  # pitches; a shorter step may cross a weekend and two holidays
CANDLES_PER_WEEKEND = 14  # at most, where weekends are left empty: a week has 5, and not every gap is seen
_STEP_TOLERANCE = 0.35  # of the usual step; one that differs more is no measure of the pitch


def vertical_gap(top: FloatArray, bottom: FloatArray, other_top: FloatArray, other_bottom: FloatArray) -> FloatArray:
    """The room between two stretches of y. Negative where they overlap."""
    return np.maximum(top - other_bottom, other_top - bottom)


def nearest_index(sorted_x: FloatArray, x: FloatArray) -> IntArray:
    """For each of `x`, which of `sorted_x` is nearest."""
    midpoints = (sorted_x[1:] + sorted_x[:-1]) / 2
    return np.searchsorted(midpoints, x)


def regular_pitch(x: FloatArray, guess: float) -> float:
    """The mean distance between neighbours, leaving out empty slots."""
    steps = np.diff(x)
    single = steps[steps < NEXT_SLOT * guess]
    usual = np.median(single) if len(single) else guess
    regular = steps[np.abs(steps - usual) < _STEP_TOLERANCE * usual]
    return float(regular.mean() if len(regular) else usual)
