"""How close a figure is to the one in a textbook, whatever its length.

The learnt quality knows the expert's figures, which are mostly short. Clarity needs no marks: a perfect figure starts
with a high standing, and each flaw takes some away. Every measure is a ratio within the figure, so none favours a size.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.patterns.swings import TINY, Bars

PERFECT = 4.0  # the standing of a figure without a flaw: a quality of 0.98
HOPELESS = -1.5  # from here down, clarity has no say
_STEEPER = 3  # below 0, so that the many figures which are nearly clear by chance stay behind the expert's
_ALONG = np.arange(1, 6)[:, None, None]  # each leg is looked at in these sixths


@dataclass(frozen=True)
class Flaw:
    """It costs nothing up to `harmless`, and then grows as a square. At `ruinous` it alone brings quality down to 0.5."""

    measure: str  # the attribute that holds the values
    harmless: float
    ruinous: float

    def cost(self, values: FloatArray) -> FloatArray:
        return _cost(values, self.harmless, self.ruinous)


def _cost(values: FloatArray, harmless: FloatArray | float, ruinous: FloatArray | float) -> FloatArray:
    return PERFECT * np.maximum((values - harmless) / (ruinous - harmless), 0) ** 2


STRAYING = Flaw("straying", 0.035, 0.125)
UNEVENNESS = Flaw("unevenness", 1.5, 3.4)
FEW_TURNS = Flaw("turn_count", 7, 0)  # the fewer, the more easily chance draws them


def clarity_of(measured: Any, common: Sequence[Flaw], of_shapes: Sequence[tuple[Flaw, ...]]) -> FloatArray:
    """What the flaws leave of a perfect figure, (shapes, n)."""

    measures, harmless, ruinous, counts = _table(tuple(common), tuple(of_shapes))
    values = np.array([getattr(measured, measure) for measure in measures])
    return PERFECT - counts @ _cost(values, harmless, ruinous)


@cache
def _table(
    common: tuple[Flaw, ...], of_shapes: tuple[tuple[Flaw, ...], ...]
) -> tuple[list[str], FloatArray, FloatArray, FloatArray]:
    """The fields of all the flaws, as columns, and which count for each shape: (shapes, flaws)."""
    flaws = list(dict.fromkeys(chain(common, *of_shapes)))
    harmless, ruinous = np.array([[flaw.harmless, flaw.ruinous] for flaw in flaws]).T[..., None]
    counts = np.array([[flaw in common + own for flaw in flaws] for own in of_shapes], float)
    return [flaw.measure for flaw in flaws], harmless, ruinous, counts


def straying(bars: Bars, turns: IntArray) -> FloatArray:
    """How far the bodies lie from the path through `turns`, on average and in heights of a leg.

    `turns` are bars, (turns, n), padded by repeating the last. The legs may all be straight, or all be waves.
    """
    legs = turns[1:] - turns[:-1]
    offsets = (_ALONG * legs + 3) // 6  # (samples, legs, n)
    ends, between = (bars.open.take(at) + bars.close.take(at) for at in (turns, turns[:-1] + offsets))
    moves, along = ends[1:] - ends[:-1], offsets / np.maximum(legs, 1)
    paths = np.array([along, along * along * (3 - 2 * along)])
    distance = abs(between - ends[:-1] - paths * moves).sum((1, 2)).min(0) / len(_ALONG)
    return distance / np.maximum(abs(moves).sum(0), np.maximum(distance, TINY))


def unevenness(turns: IntArray) -> FloatArray:
    """How many times as long the longest leg takes as the shortest."""
    legs = turns[1:] - turns[:-1]
    longest = np.maximum(legs.max(0), 1)
    return longest / np.where(legs > 0, legs, longest).min(0)


def as_standing(clarity: FloatArray) -> FloatArray:
    return np.where(clarity > HOPELESS, np.minimum(clarity, _STEEPER * clarity), -np.inf)
