"""A pattern in an image."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from detect.chart import Chart
from render.annotation import Annotation, Lines, Outline, pixel_shapes
from render.geometry import Rect
from toolkit.core.spans import DIRECTION_NAMES, DIRECTION_SIGNS, Direction, Spans
from toolkit.patterns.confirmation import confirmation
from toolkit.patterns.spans import Explainer

PATTERN_COLUMNS = (
    "name", "confidence", "left", "top", "right", "bottom", "chart", "first", "last", "confirmed", "provisional",
    "direction", "known_at", "quality",
)  # fmt: skip
_SURE = 0.9  # a label shows only a lower confidence, to stay short


@dataclass(frozen=True)
class Pattern:
    """One pattern. Candles count from 0: through a `Result`'s charts, or in the chart given to `find_patterns`.

    They are None for a detector that was given the image itself.
    """

    name: str
    confidence: float  # that the pixels were read well enough for it to be there
    box: tuple[float, ...]  # left, top, right, bottom, in pixels
    provisional: bool  # it is still forming, or rests on the newest candle, which may be
    chart: int | None = None
    first: int | None = None
    last: int | None = None
    confirmed: bool | None = None  # whether the next candle closes its way
    why: dict[str, float] = field(default_factory=dict, repr=False)  # the room left in each condition, in mean ranges
    direction: Direction = "neutral"
    context: int | None = None  # how many candles before `first` it rests on
    known_at: int | None = None  # the candle at whose close it was first certain; None while it is forming
    quality: float | None = None  # how good an example a figure is, from 0 to 1
    points: tuple[int, ...] | None = None  # the candles of a figure's swings
    breakout: int | None = None  # the candle that closed beyond a figure's lines
    outline: Outline = field(default=(), repr=False)  # its points, in pixels
    lines: Lines = field(default=(), repr=False)  # its neckline or sides, in pixels
    explanation: tuple[str, ...] = field(default=(), repr=False)  # a sentence for each condition

    @property
    def caption(self) -> str:
        doubt = f" {self.confidence:.2f}" if self.confidence < _SURE else ""
        return self.name.replace("_", " ") + doubt + " (provisional)" * self.provisional

    def annotation(self) -> Annotation:
        return Annotation(self.caption, DIRECTION_SIGNS[self.direction], Rect(*self.box), self.outline, self.lines)

    def row(self) -> list[Any]:
        """The cells under PATTERN_COLUMNS."""
        cells = vars(self) | dict(zip(("left", "top", "right", "bottom"), self.box, strict=True))
        return [cells[column] for column in PATTERN_COLUMNS]

    def in_chart(self, chart: int, candles_before: int) -> Pattern:
        """Numbered as in a result, where so many candles of other charts come first."""
        if not chart:
            return self
        bars = {name: getattr(self, name) for name in ("first", "last", "known_at", "breakout")}
        moved = {name: bar + candles_before for name, bar in bars.items() if bar is not None}
        points = self.points and tuple(bar + candles_before for bar in self.points)
        return replace(self, chart=chart, points=points, **moved)


def placed_patterns(chart: Chart, spans: Spans, explainer: Explainer) -> list[Pattern]:
    """The spans that a model found in `chart.as_candles()`, with their pixels and their reasons."""
    candles, newest = chart.as_candles(), len(chart) - 1
    boxes = chart.candles.boxes(spans.first, spans.last, *chart.image_size).round(2).tolist()
    settled, confirmed = confirmation(candles, spans)
    settled &= spans.known_at + 1 < newest  # the newest candle may still be forming, so it confirms nothing
    shapes = pixel_shapes(spans, chart.candles, candles.ohlc)
    patterns = []
    for n, conditions in enumerate(explainer.explain(candles, spans)):
        pattern = Pattern(
            name=spans.names[spans.label[n]],
            confidence=float(spans.confidence[n].round(4)),
            box=tuple(boxes[n]),
            provisional=bool(spans.forming[n] or spans.known_at[n] == newest),
            chart=0,
            first=int(spans.first[n]),
            last=int(spans.last[n]),
            confirmed=bool(confirmed[n]) if settled[n] else None,
            why={condition.name: round(condition.margin, 3) for condition in conditions},
            direction=DIRECTION_NAMES[spans.direction[n]],
            context=int(spans.context[n]),
            known_at=None if spans.forming[n] else int(spans.known_at[n]),
            quality=None if np.isnan(spans.quality[n]) else round(float(spans.quality[n]), 4),
            points=tuple(int(bar) for bar in spans.points[n, :, 0] if not np.isnan(bar)) or None,
            breakout=None if np.isnan(spans.breakout[n]) else int(spans.breakout[n]),
            outline=shapes[n][0],
            lines=shapes[n][1],
            explanation=tuple(condition.text for condition in conditions),
        )
        patterns.append(pattern)
    return patterns
