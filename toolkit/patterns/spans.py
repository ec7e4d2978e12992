"""The interface of every pattern model: candles in, scored spans out."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

from toolkit.core.arrays import FloatArray
from toolkit.core.candles import Candles
from toolkit.core.spans import Condition, Spans


class PatternModel(Protocol):
    """Finds patterns in a series. An object of your own needs only `names` and `scan`.

    >>> import numpy as np, toolkit
    >>> class GapUp:
    ...     names = ("gap_up",)
    ...     def scan(self, candles):
    ...         last = np.flatnonzero(candles.low[1:] > candles.high[:-1]) + 1
    ...         return toolkit.Spans(self.names, label=0, first=last - 1, last=last, direction=1)
    >>> set(toolkit.scan(model=GapUp())["direction"])
    {'bullish'}
    """

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def title(self) -> str:
        """What manifests and reports call it."""

    @property
    def reach(self) -> int:
        """The most bars, context included, that one answer depends on."""

    @property
    def context(self) -> int:
        """The fewest bars that must come before a pattern."""

    def scan(self, candles: Candles) -> Spans:
        """Every candidate, faint ones too: callers choose a confidence with `Spans.above`."""


@runtime_checkable
class Explainer(Protocol):
    """A model that can say why. It goes by each pattern's name, so it can explain what another model found."""

    def margins(self, candles: Candles, spans: Spans) -> FloatArray:
        """The room left in each pattern's tightest condition, in mean ranges. NaN for a name that it lacks."""

    def explain(self, candles: Candles, spans: Spans) -> list[list[Condition]]:
        """Each pattern's conditions. None at all for a name that it lacks."""
