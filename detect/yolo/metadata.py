"""What a box detector's file says about itself. Each field is a key of its metadata."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from toolkit.core.spans import Direction

KIND = "yolo"


@dataclass(frozen=True)
class ChartStyle:
    """The drawn charts that a detector learnt from, so that a screenshot's candles can be redrawn like them."""

    style: str
    candles: int  # in a picture
    reach: int  # the most bars, context included, that one of its labels depended on
    context: int  # the fewest bars that came before a pattern
    directions: dict[str, Direction] = field(default_factory=dict)  # where a name does not tell

    def __post_init__(self) -> None:
        if min(self.candles, self.reach) < 1 or self.context < 0:
            raise ValueError("its counts of candles are too small")


@dataclass(frozen=True)
class DetectorMetadata:
    kind: str
    names: tuple[str, ...]
    arch: str | None = None
    charts: ChartStyle | None = None  # None for one that learnt from screenshots
    training: dict[str, Any] | None = None  # its settings, for people to read
    images_seen: int | None = None
