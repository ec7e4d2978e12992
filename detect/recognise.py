"""Patterns in a chart that the finder has read, by any pattern model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from detect.finder.finder import FoundChart
from detect.yolo.model import BoxDetector
from render.draw.plain import draw_plain
from render.draw.styles import named_style
from toolkit.core.arrays import Array
from toolkit.core.spans import Spans
from toolkit.learning.gaf.labeller import Labeller
from toolkit.patterns.classic import CONTEXT
from toolkit.patterns.spans import PatternModel

_READINGS = 100
_READINGS_FOR_A_CNN = 12  # its own confidence is graded already
_STRIDE = 2  # candles from one redrawn window to the next


def _pooled(names: tuple[str, ...], columns: Sequence[Array], confidence: Array, looks: Array) -> Spans:
    """Average many opinions. `columns` are their label, first and last; `looks` counts the opinions on each bar."""
    label, first, last = columns
    shape = (len(looks), len(looks), len(names))
    keys, which = np.unique(np.ravel_multi_index((last, first, label), shape), return_inverse=True)
    last, first, label = np.unravel_index(keys, shape)
    return Spans(names, label, first, last, np.minimum(np.bincount(which, confidence, len(keys)) / looks[last], 0.995))


def scan_chart(model: PatternModel, chart: FoundChart) -> Spans:
    """A pattern's confidence is how often it survives the errors that the finder expects of itself."""
    count, size = _READINGS_FOR_A_CNN if isinstance(model, Labeller) else _READINGS, len(chart.candles)
    spans = model.scan(chart.readings(count))
    return _pooled(
        model.names, (spans.label, spans.first % size, spans.last % size), spans.confidence, np.full(size, count)
    )


def redraw_chart(detector: BoxDetector, chart: FoundChart) -> Spans:
    """The paper's clean-up, by machine: redraw the candles in the style that the detector learnt, a window at a time."""
    drawing = detector.charts
    assert drawing is not None
    style, size = named_style(drawing.style), len(chart.candles)
    shown, reach = drawing.candles, drawing.reach
    history = chart.as_prices().history()
    run_ends = np.r_[chart.breaks[1:], True]
    ends = np.flatnonzero((history > CONTEXT) & (run_ends | ((history >= reach) & (history % _STRIDE == 0))))
    if not len(ends):
        return Spans.empty(detector.names)
    # Each window draws another likely reading, so that doubt about the pixels lowers the confidence.
    windows = chart.readings(8).windows(ends + size * (np.arange(len(ends)) % 8), shown)
    found = detector.detect([draw_plain(ohlc, detector.size, style).image for ohlc in windows])
    looks, opinions = np.zeros(size), []
    for end, boxes in zip(ends.tolist(), found, strict=True):
        start, run_start = end - shown + 1, end - history[end] + 1
        judged = run_start if start <= run_start else start + reach - 1  # earlier bars lack their context here
        looks[judged : end + 1] += 1
        first, stop = ((boxes.xyxy[:, ::2] * shown / detector.size[0]).round().astype(int) + start).T
        first = np.minimum(first, stop - 1)
        keep = (stop > judged) & (first >= run_start + min(CONTEXT, drawing.context))
        opinions.append((boxes.label[keep], first[keep], stop[keep] - 1, boxes.confidence[keep]))
    *columns, confidence = map(np.concatenate, zip(*opinions, strict=True))
    return _pooled(detector.names, columns, confidence, looks)
