"""Screenshots in, patterns out."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from detect.finder.finder import CandleFinder, FoundChart
from detect.images import ImageSource, renditions
from detect.recognise import redraw_chart, scan_chart
from detect.results import Pattern, Result
from detect.yolo.model import BoxDetector
from render.geometry import PixelCandles
from toolkit.api.scanning import confirmed, slacks
from toolkit.core.arguments import option
from toolkit.core.arrays import Array
from toolkit.core.errors import InputError, UsageError
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.models import open_model
from toolkit.patterns.classic import CONTEXT
from toolkit.support.files import PathLike
from toolkit.support.onnx_file import OnnxFile

if TYPE_CHECKING:
    from detect.text.axis import AxisReader

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Iterable[T], jobs: int = -1) -> Iterator[R]:
    """In order, a few items ahead, so memory stays flat. Decoding and inference release the GIL."""
    jobs = jobs if jobs > 0 else min(8, os.cpu_count() or 1)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(jobs) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@dataclass(frozen=True)
class Detection:
    """How to detect; the options of `detect`."""

    model: PathLike = "rules"
    direct: bool = False  # skip the candle finder, and give a box detector the image itself
    min_confidence: float = DEFAULT_CONFIDENCE
    last: int | None = None  # keep patterns that end in the newest so many candles
    up: str | None = None  # what rising candles look like: a colour, "hollow" or "filled"
    heikin_ashi: bool = False  # report patterns in Heikin-Ashi charts too
    prices: bool = False  # read the price axis


class Detector:
    """`Detector()("shot.png")` takes a path, a PIL image or an RGB array."""

    def __init__(self, settings: Detection = Detection()) -> None:
        model = open_model(settings.model)
        self.model = BoxDetector(model) if isinstance(model, OnnxFile) else model
        if isinstance(self.model, BoxDetector):
            settings = replace(settings, direct=settings.direct or self.model.charts is None)
        elif settings.direct:
            raise UsageError(
                f"{option('direct', True)} needs a box detector: add {option('model', 'lite')}, or a YOLO file"
            )
        if settings.direct and (settings.last or settings.prices or settings.up):
            raise UsageError(
                f"{option('last')}, {option('prices')} and {option('up')} need the candle finder, which this model or {option('direct', True)} skips"
            )
        self.settings, self.names = settings, self.model.names
        self._finder = None if settings.direct else CandleFinder(settings.up)
        self._axis: AxisReader | None = None
        if settings.prices:
            from detect.text.axis import AxisReader

            self._axis = AxisReader()

    def __call__(self, source: ImageSource) -> Result:
        """Raises InputError for an image that cannot be read."""
        file = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        images = renditions(source)
        if self._finder is None:
            return self._direct(file, images)
        # A see-through chart is read on the backdrop that shows it best.
        image, (charts, reason) = max(
            ((image, self._finder.find(image)) for image in images),
            key=lambda reading: sum(chart.clarity for chart in reading[1][0]),
        )
        if not charts:
            return Result(file, "no_chart", self.names, reason, image=image)
        return self._from_charts(
            file, image, charts, [f"part of the image was passed over: {reason}"] if reason else []
        )

    def attempt(self, source: ImageSource) -> Result:
        """As calling it, but an image that cannot be read gives an `error` result."""
        try:
            return self(source)
        except InputError as error:
            return Result(
                os.fspath(source) if isinstance(source, str | os.PathLike) else None, "error", self.names, str(error)
            )

    def map(self, sources: Iterable[ImageSource], jobs: int = -1) -> Iterator[Result]:
        """Many images, on every core, in order."""
        return in_parallel(self.attempt, sources, jobs)

    def _direct(self, file: str | None, images: list[Array]) -> Result:
        assert isinstance(self.model, BoxDetector)
        image, boxes = max(
            zip(images, self.model.detect(images), strict=True), key=lambda found: found[1].confidence.sum()
        )
        boxes = boxes[boxes.confidence >= self.settings.min_confidence]
        boxes = boxes[np.argsort(boxes.xyxy[:, 2], kind="stable")]
        patterns = tuple(
            Pattern(name, round(confidence, 4), tuple(box), provisional=box[2] > 0.95 * image.shape[1])
            for name, confidence, box in zip(
                boxes.names, boxes.confidence.tolist(), boxes.xyxy.round(2).tolist(), strict=True
            )
        )
        return Result(file, "ok", self.names, patterns=patterns, image=image, read_whole=True)

    def _patterns(self, chart: FoundChart, number: int, offset: int, image: Array) -> list[Pattern]:
        spans = (
            redraw_chart(self.model, chart) if isinstance(self.model, BoxDetector) else scan_chart(self.model, chart)
        )
        newest, prices = len(chart.candles) - 1, chart.as_prices()
        spans = spans.above(self.settings.min_confidence)
        boxes = chart.candles.boxes(spans.first, spans.last, image.shape[1], image.shape[0]).round(2).tolist()
        columns = (column.tolist() for column in (spans.label, spans.confidence.round(4), spans.first, spans.last))
        return [
            # The newest candle may still be forming, so it confirms nothing.
            Pattern(
                self.names[label],
                confidence,
                tuple(box),
                last == newest,
                number,
                offset + first,
                offset + last,
                borne_out if last < newest - 1 else None,
                why,
            )
            for label, confidence, first, last, box, borne_out, why in zip(
                *columns, boxes, confirmed(prices, spans), slacks(prices, spans), strict=True
            )
        ]

    def _from_charts(self, file: str | None, image: Array, charts: list[FoundChart], warnings: list[str]) -> Result:
        patterns: list[Pattern] = []
        earlier: list[Pattern] = []
        prices, offset = [], 0
        read_whole = not warnings and any(len(chart.candles) > CONTEXT for chart in charts)
        for number, chart in enumerate(charts):
            notes = _doubts(chart, self.settings.heikin_ashi)
            if self.settings.heikin_ashi or not chart.heikin_ashi:
                oldest_wanted = offset + len(chart.candles) - (self.settings.last or len(chart.candles))
                for pattern in self._patterns(chart, number, offset, image):
                    (patterns if (pattern.last or 0) >= oldest_wanted else earlier).append(pattern)
            else:
                read_whole = False
            if self._axis:
                values, reason = self._axis.prices(
                    image, chart.candles, [other.candles for other in charts if other is not chart]
                )
                prices.append(values)
                notes += [f"no prices: {reason}"] if reason else []
            warnings += [f"chart {number}: {note}" if len(charts) > 1 else note for note in notes]
            offset += len(chart.candles)
        candles = PixelCandles(
            *(np.concatenate([getattr(c.candles, part) for c in charts], -1) for part in ("x", "half_width", "y"))
        )
        numbers = np.repeat(np.arange(len(charts)), [len(chart.candles) for chart in charts])
        return Result(
            file,
            "ok",
            self.names,
            None,
            tuple(warnings),
            tuple(patterns),
            candles,
            numbers,
            np.hstack(prices) if prices else None,
            image,
            tuple(earlier),
            read_whole,
        )


def _doubts(chart: FoundChart, heikin_ashi_wanted: bool) -> list[str]:
    advice = "" if heikin_ashi_wanted else f"; none are reported without {option('heikin_ashi', True)}"
    doubts = {
        f"these are Heikin-Ashi candles, and most of their patterns are not in the real bars{advice}": chart.heikin_ashi,
        "colour does not show direction here, so it was inferred from where each candle opens": not chart.coloured_by_direction,
        f"it is unclear which candles rise; say with {option('up')}": chart.inverted > 0.2,
        "some candles are hidden or cut off, and no pattern spans them": chart.breaks.any(),
        f"a pattern needs {CONTEXT} candles before it, and there are too few": len(chart.candles) <= CONTEXT,
    }
    return [doubt for doubt, applies in doubts.items() if applies]
