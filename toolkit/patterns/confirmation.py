"""Whether the price went a pattern's way on the next bar."""

from __future__ import annotations

import numpy as np

from toolkit.core.arrays import BoolArray
from toolkit.core.candles import Candles
from toolkit.core.spans import NEUTRAL, Spans


def confirmation(candles: Candles, spans: Spans) -> tuple[BoolArray, BoolArray]:
    """For each pattern: whether the bar after `known_at` settles it, and whether that bar closes its way.

    Nothing settles a neutral pattern, one that is still forming, or one with no next bar.
    """
    known_at = np.where(spans.forming, spans.last, spans.known_at)
    following = np.minimum(known_at + 1, len(candles) - 1)
    settled = (following > known_at) & ~candles.breaks[following] & ~spans.forming & (spans.direction != NEUTRAL)
    move = candles.close[following] - candles.close[known_at]
    return settled, settled & (move * spans.direction > 0)
