"""Where a chart's series is interrupted. A closed market leaves a gap but no break; a hidden candle leaves both."""

from __future__ import annotations

import numpy as np

from detect.finder.measures import CANDLES_PER_WEEKEND, LONG_WEEKEND
from detect.finder.pieces import Piece
from toolkit.core.arrays import BoolArray, FloatArray

_LOOKS_EMPTY = 0.4  # chance of an empty slot
_WEEKEND_STEPS = (3, 4)  # slots from Friday's candle to the next, without and with a holiday
_RECURRING = 3  # gaps of one width, which then are the market's habit
_CARRY_ON_PIXELS, _CARRY_ON_RANGES = 1, 0.1  # together, an opening gap that leaves no room for hidden bars
_PAST_BORDER = 1  # pixels


def _closures(piece: Piece, steps: FloatArray) -> BoolArray:
    """Gaps that look empty, and either recur in this chart or have the price carry straight on."""
    candles, vacant = piece.candles, piece.vacant
    following = np.searchsorted(candles.x, vacant.x)  # the candle after each vacant slot

    def gaps_with(slots: BoolArray) -> BoolArray:
        return np.isin(np.arange(len(candles)), following[slots])

    not_empty = vacant.empty_chance < _LOOKS_EMPTY
    doubtful = gaps_with(not_empty)
    covered = gaps_with(not_empty & piece.reader.covered(vacant, candles))
    open_gaps = steps[(steps > 1) & ~covered]  # their widths
    weekend = min(_WEEKEND_STEPS)

    # Where weekends are left empty throughout, a short gap needs no more proof.
    frequent = len(open_gaps) >= 2 and len(open_gaps) * CANDLES_PER_WEEKEND > len(candles)
    weekly = (frequent and (open_gaps >= weekend).any()) & (steps < LONG_WEEKEND)
    recurring = (open_gaps == steps[:, None]).sum(1) >= _RECURRING
    carries_on = candles.opening_gaps < _CARRY_ON_PIXELS + _CARRY_ON_RANGES * candles.usual_range
    plausible = recurring | (np.isin(steps, _WEEKEND_STEPS) & carries_on)
    return ~covered & (weekly | (recurring & (steps >= weekend)) | (plausible & ~doubtful))


def breaks_of(piece: Piece) -> BoolArray:
    """For each candle, whether it cannot be taken to follow the one before."""
    candles = piece.candles
    steps = np.r_[1, (np.diff(candles.x) / piece.reader.pitch).round()]  # slots from the candle before
    hidden = (steps > 1) & ~_closures(piece, steps)
    # With part of its body beyond the border, a candle's open or close is unknown.
    cut = (candles.body_top < -_PAST_BORDER) | (candles.body_bottom > piece.reader.height + _PAST_BORDER)
    return hidden | cut | np.r_[False, cut[:-1]]
