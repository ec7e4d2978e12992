"""A user's own object as a pattern model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from toolkit.core.arrays import FloatArray
from toolkit.core.candles import Candles
from toolkit.core.spans import NEUTRAL, Condition, Spans
from toolkit.patterns.directions import directions_of

_USUAL_REACH = 12  # bars, for a model that states none: as many as the smallest drawn chart shows


class OwnModel:
    """Fills in what the object leaves out, and checks its answers here, where a mistake can still be named."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self.title: str = getattr(model, "title", type(model).__name__)
        self.reach: int = getattr(model, "reach", _USUAL_REACH)
        self.context: int = getattr(model, "context", 0)
        names = getattr(model, "names", None)
        if not isinstance(names, tuple | list) or not all(isinstance(name, str) for name in names):
            raise TypeError(f"{self.title}.names must be a tuple of its patterns' names")
        self.names = tuple(names)

    def _check(self, spans: object, bars: int) -> None:
        if not isinstance(spans, Spans):
            raise TypeError(f"{self.title}.scan must return toolkit.Spans, not {type(spans).__name__}")
        if tuple(spans.names) != self.names or ((spans.label < 0) | (spans.label >= len(self.names))).any():
            raise ValueError(f"{self.title}.scan must label its spans by their place in {self.title}.names")
        known_at = np.where(spans.forming, spans.last, spans.known_at)
        if ((spans.first < 0) | (spans.first > spans.last) | (known_at < spans.last) | (known_at >= bars)).any():
            raise ValueError(f"{self.title}.scan must keep 0 <= first <= last <= known_at < len(candles)")
        if (np.abs(spans.direction) > 1).any():
            raise ValueError(f"{self.title}.scan must give directions of 1, 0 or -1")

    def scan(self, candles: Candles) -> Spans:
        spans = self._model.scan(candles)
        self._check(spans, len(candles))
        by_name = directions_of(self.names)[spans.label]
        spans = replace(
            spans,
            names=self.names,
            direction=np.where(spans.direction == NEUTRAL, by_name, spans.direction),
            context=np.minimum(np.maximum(spans.context, self.context), spans.first),
        )
        unbroken = candles.history()[spans.last] > spans.last - spans.first + spans.context
        spans = spans[unbroken]
        return spans[np.argsort(spans.last, kind="stable")]

    def explain(self, candles: Candles, spans: Spans) -> list[list[Condition]]:
        if not hasattr(self._model, "explain"):
            return [[] for _ in range(len(spans))]
        return list(self._model.explain(candles, spans))

    def margins(self, candles: Candles, spans: Spans) -> FloatArray:
        explained = self.explain(candles, spans)
        return np.array([min((each.margin for each in conditions), default=np.nan) for conditions in explained])
