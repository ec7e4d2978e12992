"""Screenshots or charts in, patterns out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from detect.chart import Chart
from detect.chart_reading import ImageReader, ReadImage
from detect.images import ImageSource, file_of, renditions
from detect.pattern import Pattern, placed_patterns
from detect.recognise import redraw_chart, scan_chart
from detect.results import Result
from detect.yolo.model import BoxDetector
from toolkit.core.arguments import check_jobs, check_number, check_switches, check_text, option, wrong_type
from toolkit.core.errors import InputError, UsageError
from toolkit.core.spans import DEFAULT_CONFIDENCE, DIRECTION_NAMES
from toolkit.models import ModelSource, context_needed, explainer_for, open_model
from toolkit.patterns.explanation import Explanation, explain_bar
from toolkit.patterns.selection import Choice, Patterns, chosen_among
from toolkit.patterns.spans import PatternModel
from toolkit.support.console import log
from toolkit.support.onnx_file import OnnxFile
from toolkit.support.parallel import in_parallel

_NEWEST_SHARE = 0.05  # of a crop's width, at its right: about one candle
_DOUBTED_FLIP = 0.2  # the chance of up and down being swapped that is worth a warning


@dataclass(frozen=True)
class Detection:
    """How to detect: the options of the `detect` command."""

    model: ModelSource = "rules"  # "rules", "gaf", "talib", "lite", a file, or your own `toolkit.PatternModel`
    direct: bool = False  # skip the candle finder, and give a box detector the image itself
    min_confidence: float = DEFAULT_CONFIDENCE
    last: int | None = None  # keep patterns that end in the newest so many candles
    up: str | None = None  # what rising candles look like: a colour, "hollow" or "filled"
    heikin_ashi: bool = False  # report patterns in Heikin-Ashi charts too
    prices: bool = False  # read the price axis
    patterns: Patterns = None  # sets, names and rule files; None is the default set, or all that a learnt model knows
    shapes: bool = False  # drop the rules' conditions on what came before
    min_quality: float | None = None  # leave out poorer figures; None is 0.05, and 0.45 for the default set

    def __post_init__(self) -> None:
        check_switches(direct=self.direct, heikin_ashi=self.heikin_ashi, prices=self.prices)
        check_number("min_confidence", self.min_confidence, 0, 1)
        check_text("up", self.up, "red")
        if self.last is not None:
            check_number("last", self.last, 1, whole=True)
        object.__setattr__(self, "patterns", self.choice.patterns)

    @property
    def choice(self) -> Choice:
        return Choice(self.patterns, self.shapes, self.min_quality)


def _open(settings: Detection) -> PatternModel | BoxDetector:
    model = open_model(settings.model, settings.choice, "default")
    if not isinstance(model, OnnxFile):
        return model
    detector = BoxDetector(model)
    return detector.only(chosen_among(settings.choice, detector.names, model.path.stem))


def _context(model: PatternModel | BoxDetector) -> tuple[int, str]:
    if isinstance(model, BoxDetector):
        return model.charts.context if model.charts else 0, ""
    return context_needed(model)


def _patterns_in(chart: Chart, model: PatternModel | BoxDetector, settings: Detection) -> list[Pattern]:
    if chart.kind == "heikin_ashi" and not settings.heikin_ashi:
        return []
    spans = redraw_chart(model, chart) if isinstance(model, BoxDetector) else scan_chart(model, chart)
    return placed_patterns(chart, spans.above(settings.min_confidence), explainer_for(model))


def _doubts(chart: Chart, model: PatternModel | BoxDetector, settings: Detection) -> Iterator[str]:
    if chart.kind == "heikin_ashi":
        advice = "" if settings.heikin_ashi else f"; none are reported without {option('heikin_ashi', True)}"
        yield f"these are Heikin-Ashi candles, and most of their patterns are not in the real bars{advice}"
    if not chart.coloured_by_direction:
        yield "colour does not show direction here, so it was inferred from where each candle opens"
    if chart.flipped_chance > _DOUBTED_FLIP:
        yield f"it is unclear which candles rise; say with {option('up')}"
    if chart.breaks.any():
        yield "some candles are hidden or cut off, and no pattern spans them"
    context, advice = _context(model)
    if len(chart) <= context:
        yield f"a pattern needs {context} candles before it, and there are too few{advice}"
    if chart.why_no_prices:
        yield f"no prices: {chart.why_no_prices}"


def _check_chart(chart: object) -> None:
    if not isinstance(chart, Chart):
        raise wrong_type("chart", "one Chart, such as read_charts(image)[0]", chart)


def explain(
    chart: Chart,
    at: int = -1,
    name: str | None = None,
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
) -> Explanation:
    """Say why patterns end on candle `at` of a chart, or why not. The rest is as in `toolkit.explain`.

    It judges the likeliest reading, so a pattern within a pixel of a limit may be judged otherwise than it was found.

    >>> import detect
    >>> chart = detect.read_charts(detect.find_images()[0])[0]
    >>> detect.explain(chart, 31, "morning star")[0].found
    True
    """
    _check_chart(chart)
    check_number("at", at, -len(chart), len(chart) - 1, whole=True)
    return explain_bar(chart.as_candles(), at % len(chart), name, Choice(patterns, shapes, min_quality))


def find_patterns(
    chart: Chart,
    model: ModelSource = "rules",
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    min_confidence: float = DEFAULT_CONFIDENCE,
    heikin_ashi: bool = False,
) -> list[Pattern]:
    """Find the patterns in a chart. The other arguments are the fields of `Detection`.

    Returns:
        The patterns, by their last candle. Doubts about the chart are logged as warnings.

    >>> import detect
    >>> chart = detect.read_charts(detect.find_images()[0])[0]
    >>> [(p.first, p.last, p.direction) for p in detect.find_patterns(chart) if p.name == "morning_star"]
    [(29, 31, 'bullish')]
    """
    _check_chart(chart)
    settings = Detection(
        model,
        min_confidence=min_confidence,
        heikin_ashi=heikin_ashi,
        patterns=patterns,
        shapes=shapes,
        min_quality=min_quality,
    )
    opened = _open(settings)
    if isinstance(opened, BoxDetector) and opened.charts is None:
        raise UsageError(f"{model} reads pixels, not candles; give the image to Detector(Detection(model=...))")
    for doubt in _doubts(chart, opened, settings):
        log.warning(doubt)
    return _patterns_in(chart, opened, settings)


class Detector:
    """Reads an image's charts and finds their patterns. Make one, and call it on many images.

    >>> from detect import Detection, Detector, find_images
    >>> detector = Detector(Detection(min_confidence=0.8))
    >>> [result.status for result in detector.map(find_images())]
    ['ok', 'ok', 'ok']
    """

    def __init__(self, settings: Detection = Detection()) -> None:
        if not isinstance(settings, Detection):
            raise wrong_type("settings", "a Detection, such as Detection(model='gaf')", settings)
        self.model = _open(settings)
        if isinstance(self.model, BoxDetector):
            settings = replace(settings, direct=settings.direct or self.model.charts is None)
        elif settings.direct:
            advice = f"add {option('model', 'lite')}, or a YOLO file"
            raise UsageError(f"{option('direct', True)} needs a box detector: {advice}")
        for name in ("last", "prices", "up"):
            if settings.direct and getattr(settings, name):
                skipper = f"this model or {option('direct', True)}"
                raise UsageError(f"{option(name)} needs the candle finder, which {skipper} skips")
        self.settings, self.names = settings, self.model.names
        source = settings.model
        self.model_name = Path(source).name if isinstance(source, str | os.PathLike) else type(source).__name__
        self._reader = None if settings.direct else ImageReader(settings.up, settings.prices)

    def __call__(self, source: ImageSource) -> Result:
        """Takes a path, a file's bytes, a PIL image or an RGB array. Raises InputError if it cannot be read."""
        if self._reader is None:
            return self._direct(source)
        read = self._reader.read(source)
        if not read.charts:
            return Result(file_of(source), "no_chart", self.names, read.reason, image=read.image)
        return self._from_charts(file_of(source), read)

    def attempt(self, source: ImageSource) -> Result:
        """As calling it, but an image that cannot be read gives an `error` result."""
        try:
            return self(source)
        except InputError as error:
            return Result(file_of(source), "error", self.names, str(error))

    def map(self, sources: Iterable[ImageSource], jobs: int = -1) -> Iterator[Result]:
        """`attempt` many images, in order, on `jobs` cores; -1 means all."""
        if isinstance(sources, str | bytes | os.PathLike) or not isinstance(sources, Iterable):
            raise wrong_type("sources", "several images, such as find_images(folder)", sources)
        check_jobs(jobs)
        return in_parallel(self.attempt, sources, jobs)

    def _direct(self, source: ImageSource) -> Result:
        assert isinstance(self.model, BoxDetector)
        images = renditions(source)
        found = zip(images, self.model.detect(images), strict=True)
        image, boxes = max(found, key=lambda pair: pair[1].confidence.sum())
        boxes = boxes[boxes.confidence >= self.settings.min_confidence]
        boxes = boxes[np.argsort(boxes.xyxy[:, 2], kind="stable")]
        newest = (1 - _NEWEST_SHARE) * image.shape[1]
        signs = self.model.directions()[boxes.label].tolist()
        rows = zip(boxes.names, boxes.confidence.tolist(), boxes.xyxy.round(2).tolist(), signs, strict=True)
        patterns = tuple(
            Pattern(name, round(sure, 4), tuple(box), box[2] > newest, direction=DIRECTION_NAMES[sign])
            for name, sure, box, sign in rows
        )
        return Result(file_of(source), "ok", self.names, patterns=patterns, image=image, read_whole=True)

    def _from_charts(self, file: str | None, read: ReadImage) -> Result:
        settings, charts = self.settings, read.charts
        warnings = [f"part of the image was passed over: {read.reason}"] if read.reason else []
        patterns: list[Pattern] = []
        earlier: list[Pattern] = []
        candles_before = 0
        for number, chart in enumerate(charts):
            prefix = f"chart {number}: " if len(charts) > 1 else ""
            warnings += [prefix + doubt for doubt in _doubts(chart, self.model, settings)]
            oldest_wanted = len(chart) - (settings.last or len(chart))
            for pattern in _patterns_in(chart, self.model, settings):
                kept = patterns if (pattern.last or 0) >= oldest_wanted else earlier
                kept.append(pattern.in_chart(number, candles_before))
            candles_before += len(chart)
        all_scanned = settings.heikin_ashi or all(chart.kind != "heikin_ashi" for chart in charts)
        long_enough = any(len(chart) > _context(self.model)[0] for chart in charts)
        return Result(
            file, "ok", self.names, warnings=tuple(warnings), patterns=tuple(patterns), charts=tuple(charts),
            image=read.image, earlier=tuple(earlier), read_whole=not read.reason and all_scanned and long_enough,
        )  # fmt: skip
