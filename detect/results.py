"""What `detect` found in one image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PIL import Image

from detect.boxes import Boxes
from render.geometry import PixelCandles
from render.picture import annotate
from toolkit.core.arrays import Array
from toolkit.core.candles import FIELDS
from toolkit.core.errors import InputError, require_extra

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
PATTERN_COLUMNS = (
    "name",
    "confidence",
    "left",
    "top",
    "right",
    "bottom",
    "chart",
    "first",
    "last",
    "confirmed",
    "provisional",
)


@dataclass(frozen=True)
class Pattern:
    name: str
    confidence: float
    box: tuple[float, ...]  # left, top, right, bottom, in pixels
    provisional: bool  # it ends on the newest candle, which may still be forming
    chart: int | None = None
    first: int | None = None  # indexes the result's candles; None where no candles were read
    last: int | None = None
    confirmed: bool | None = None
    why: dict[str, float] = field(default_factory=dict)  # each condition of its rule, and the room left in it

    @property
    def caption(self) -> str:
        return f"{self.name.replace('_', ' ')} {self.confidence:.2f}" + " (provisional)" * self.provisional


def _no_candles() -> PixelCandles:
    return PixelCandles(np.zeros(0), np.zeros(0), np.zeros((4, 0)))


@dataclass(frozen=True, eq=False)
class Result:
    file: str | None
    status: Literal["ok", "no_chart", "error"]
    classes: tuple[str, ...]
    message: str | None = None
    warnings: tuple[str, ...] = ()
    patterns: tuple[Pattern, ...] = ()
    candles: PixelCandles = field(default_factory=_no_candles, repr=False)
    chart: Array = field(default_factory=lambda: np.zeros(0, int), repr=False)  # of each candle
    prices: Array | None = field(default=None, repr=False)  # (4, candles), if asked for; NaN where unread
    image: Array | None = field(default=None, repr=False)  # RGB
    earlier: tuple[Pattern, ...] = field(default=(), repr=False)  # those that `Detection.last` left out
    read_whole: bool = False  # no part was passed over, so where there is no pattern the image shows none

    @property
    def boxes(self) -> Boxes:
        return Boxes(
            self.classes,
            np.array([self.classes.index(pattern.name) for pattern in self.patterns], int),
            np.array([pattern.box for pattern in self.patterns]).reshape(-1, 4),
            np.array([pattern.confidence for pattern in self.patterns]),
        )

    def candle_records(self) -> list[dict[str, Any]]:
        records = [
            {"chart": chart} | pixels for chart, pixels in zip(self.chart.tolist(), self.candles.records(), strict=True)
        ]
        if self.prices is not None:
            for record, bar in zip(records, self.prices.T.tolist(), strict=True):
                record |= {
                    name: None if np.isnan(price) else float(f"{price:.7g}")
                    for name, price in zip(FIELDS, bar, strict=True)
                }
        return records

    def to_dict(self) -> dict[str, Any]:
        """The line that `detect --json` writes."""
        height, width = (None, None) if self.image is None else self.image.shape[:2]
        return {
            "version": FORMAT_VERSION, "file": self.file, "width": width, "height": height, "status": self.status,
            "message": self.message, "warnings": list(self.warnings), "candles": self.candle_records(),
            "patterns": [vars(pattern) | {"box": list(pattern.box)} for pattern in self.patterns],
        }  # fmt: skip

    def to_pandas(self) -> pd.DataFrame:
        """One row a pattern."""
        import pandas as pd

        return pd.DataFrame([pattern_row(vars(pattern)) for pattern in self.patterns], columns=list(PATTERN_COLUMNS))

    def candles_to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.candle_records())

    def to_supervision(self) -> Any:
        """As a supervision.Detections."""
        require_extra("supervision")
        import supervision

        boxes = self.boxes
        data = {
            "class_name": np.array(boxes.names, str),
            "provisional": np.array([p.provisional for p in self.patterns], bool),
        }
        return supervision.Detections(boxes.xyxy, confidence=boxes.confidence, class_id=boxes.label, data=data)

    def picture(self) -> Image.Image:
        """The image with its patterns boxed and named."""
        if self.image is None:
            raise InputError(f"{self.file}: {self.message}")
        return Image.fromarray(annotated(self.image, self.patterns))


def annotated(image: Array, patterns: Sequence[Pattern]) -> Array:
    boxes = np.array([pattern.box for pattern in patterns]).reshape(-1, 4)
    return annotate(image, boxes, [pattern.name for pattern in patterns], [pattern.caption for pattern in patterns])


def pattern_row(pattern: dict[str, Any]) -> list[Any]:
    """A pattern's JSON as the cells under PATTERN_COLUMNS."""
    cells = pattern | dict(zip(PATTERN_COLUMNS[2:6], pattern["box"], strict=True))
    return [cells[column] for column in PATTERN_COLUMNS]
