"""What `detect` found in one image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PIL import Image

from detect.boxes import Boxes
from detect.chart import Chart
from detect.pattern import PATTERN_COLUMNS, Pattern
from render.annotation import annotate
from render.geometry import PixelCandles
from toolkit.core.arrays import ImageArray
from toolkit.core.errors import InputError, require_extra

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
Status = Literal["ok", "no_chart", "error"]
CandleRow = dict[str, Any]  # a row of a table of candles, which only JSON and CSV files take


@dataclass(frozen=True)
class ChartRecord:
    kind: str
    box: tuple[float, ...]
    symbol: str | None = None
    timeframe: str | None = None


@dataclass(frozen=True)
class ImageRecord:
    """A result without its pixels: a line of `detect --json`, and what a results folder keeps."""

    version: int = FORMAT_VERSION
    file: str | None = None
    width: int | None = None
    height: int | None = None
    status: Status = "error"
    message: str | None = None
    warnings: tuple[str, ...] = ()
    candles: tuple[CandleRow, ...] = field(default=(), repr=False)
    patterns: tuple[Pattern, ...] = field(default=(), repr=False)
    charts: tuple[ChartRecord, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As JSON's own types."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: object) -> Any:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Pattern | ChartRecord):
        return {name: _plain(each) for name, each in vars(value).items()}
    return value


@dataclass(frozen=True, eq=False)
class Result:
    """One image's charts and patterns.

    >>> import detect
    >>> result = detect.Detector()(detect.find_images()[0])
    >>> result.status, len(result.charts), len(result.to_pandas()) == len(result.patterns)
    ('ok', 1, True)
    """

    file: str | None
    status: Status
    classes: tuple[str, ...] = field(repr=False)  # every name that the model knows
    message: str | None = None  # why the status is not "ok"
    warnings: tuple[str, ...] = ()
    patterns: tuple[Pattern, ...] = ()
    charts: tuple[Chart, ...] = ()
    image: ImageArray | None = field(default=None, repr=False)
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

    def _candle_rows(self) -> list[CandleRow]:
        return [{"chart": number} | row for number, chart in enumerate(self.charts) for row in chart.candle_rows()]

    def record(self) -> ImageRecord:
        height, width = (None, None) if self.image is None else self.image.shape[:2]
        charts = tuple(ChartRecord(c.kind, tuple(c.box), c.symbol, c.timeframe) for c in self.charts)
        return ImageRecord(
            FORMAT_VERSION, self.file, width, height, self.status, self.message, self.warnings,
            tuple(self._candle_rows()), self.patterns, charts,
        )  # fmt: skip

    def to_dict(self) -> dict[str, Any]:
        """The line that `detect --json` writes."""
        return self.record().to_dict()

    def to_pandas(self) -> pd.DataFrame:
        """A row for each pattern."""
        import pandas as pd

        return pd.DataFrame([pattern.row() for pattern in self.patterns], columns=list(PATTERN_COLUMNS))

    def candles_to_pandas(self) -> pd.DataFrame:
        """A row for each candle of every chart. A pattern's `first` and `last` are rows of this table."""
        import pandas as pd

        return pd.DataFrame(self._candle_rows())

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
        """The image with its patterns painted on and named. It is taller if the labels need the room."""
        if self.image is None:
            raise InputError(f"{self.file}: {self.message}")
        return Image.fromarray(annotated(self.image, self.patterns, self._candle_rows()))


def annotated(image: ImageArray, patterns: Sequence[Pattern], rows: Sequence[CandleRow]) -> ImageArray:
    """The image with the patterns painted around the candles in `rows`."""
    keys = ("x", "half_width", "open_y", "high_y", "low_y", "close_y")
    x, half_width, *y = np.reshape([[row[key] for key in keys] for row in rows], (-1, len(keys))).T
    return annotate(image, [pattern.annotation() for pattern in patterns], PixelCandles(x, half_width, np.array(y)))
