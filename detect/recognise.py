"""Patterns in a chart, by any pattern model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from detect.chart import Chart
from detect.yolo.model import BoxDetector
from render.draw.plain import draw_plain
from render.draw.styles import named_style
from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.core.spans import Spans, span_iou
from toolkit.learning.gaf.labeller import Labeller
from toolkit.patterns.figures import Figures
from toolkit.patterns.own_model import OwnModel
from toolkit.patterns.pattern_set import PatternSet, Subset
from toolkit.patterns.spans import PatternModel
from toolkit.patterns.structure import Structure

_READINGS = 100  # a rule says only yes or no, so its confidence comes in steps of one reading
_FEW_READINGS = 12  # for a CNN, whose own confidence is graded already, and for users' models, which may be slow
_SWING_READINGS = 4  # noisy ones beside the best, for what is built on swings: each costs a whole scan
_SAME_IOU = 0.4  # in bars; a tie between two highs moves such a pattern's end, but does not make it another
_READINGS_TO_REDRAW = 8
_STRIDE = 2  # candles from one redrawn window to the next
_MAX_CONFIDENCE = 0.995  # no reading of pixels is certain


def _averaged(opinions: Spans, looks: IntArray) -> Spans:
    """Each different pattern once, with its mean confidence. `looks` counts, for each bar, the scans that judged it."""
    shape = (len(looks), len(looks), len(opinions.names))
    keys = np.ravel_multi_index((opinions.last, opinions.first, opinions.label), shape)
    _, examples, pattern_of = np.unique(keys, return_index=True, return_inverse=True)
    distinct = opinions[examples]
    total = np.bincount(pattern_of, opinions.confidence, len(distinct))
    return replace(distinct, confidence=np.minimum(total / looks[distinct.last], _MAX_CONFIDENCE))


def _scan_swings(model: Figures | Structure, chart: Chart) -> Spans:
    """Each pattern as the best reading shows it, or else as the first noisy one that has it."""
    size, count = len(chart), _SWING_READINGS + 1
    opinions = model.scan(Candles.join([chart.as_candles(), chart.noisy_readings(_SWING_READINGS)]))
    reading = opinions.last // size
    opinions = opinions.shifted(-reading * size)
    first, last, label = opinions.first, opinions.last, opinions.label
    agree = (label[:, None] == label) & (span_iou(first[:, None], last[:, None], first, last) >= _SAME_IOU)
    seen_in = agree @ (reading[:, None] == np.arange(count))  # (opinions, readings)
    is_new = seen_in.argmax(1) == reading
    found = replace(opinions, confidence=np.minimum(seen_in.mean(1), _MAX_CONFIDENCE))[is_new]
    return found[found.last.argsort(kind="stable")]


def scan_chart(model: PatternModel, chart: Chart) -> Spans:
    """A pattern's confidence is how often it survives the errors that the finder expects of itself."""
    if isinstance(model, PatternSet):
        return model.joined([scan_chart(part, chart) for part in model.parts])
    if isinstance(model, Subset):
        return scan_chart(model.model, chart).only(model.names)
    if isinstance(model, Figures | Structure):
        return _scan_swings(model, chart)
    count, size = _FEW_READINGS if isinstance(model, Labeller | OwnModel) else _READINGS, len(chart)
    readings = chart.noisy_readings(count)
    if isinstance(model, OwnModel):  # it may judge a candle by the whole series, so it gets one reading at a time
        opinions = Spans.join([model.scan(readings[start : start + size]) for start in range(0, count * size, size)])
    else:
        opinions = model.scan(readings)
        opinions = opinions.shifted(-(opinions.last // size) * size)
    return _averaged(opinions, np.full(size, count))


def redraw_chart(detector: BoxDetector, chart: Chart) -> Spans:
    """The paper's clean-up, by machine: redraw the candles in the style that the detector learnt, a window at a time."""
    drawing = detector.charts
    assert drawing is not None
    style, size = named_style(drawing.style), len(chart)
    shown, reach, context = drawing.candles, drawing.reach, drawing.context
    history = chart.as_candles().history()
    ends_a_run = np.r_[chart.breaks[1:], True]
    ends = np.flatnonzero((history > context) & (ends_a_run | ((history >= reach) & (history % _STRIDE == 0))))
    if not len(ends):
        return Spans.empty(detector.names)
    # Each window draws another likely reading, so that doubt about the pixels lowers the confidence.
    reading = np.arange(len(ends)) % _READINGS_TO_REDRAW
    windows = chart.noisy_readings(_READINGS_TO_REDRAW).windows(ends + size * reading, shown)
    found = detector.detect([draw_plain(ohlc, detector.size, style).image for ohlc in windows])
    looks, opinions = np.zeros(size, int), []
    for end, boxes in zip(ends.tolist(), found, strict=True):
        start, run_start = end - shown + 1, end - history[end] + 1
        judged = run_start if start <= run_start else start + reach - 1  # earlier bars lack their context here
        looks[judged : end + 1] += 1
        left_and_right = boxes.xyxy[:, ::2] * shown / detector.size[0]  # in candles
        first, stop = (left_and_right.round().astype(int) + start).T
        first = np.minimum(first, stop - 1)
        keep = (stop > judged) & (first >= run_start + context)
        opinions.append((boxes.label[keep], first[keep], stop[keep] - 1, boxes.confidence[keep]))
    label, first, last, confidence = map(np.concatenate, zip(*opinions, strict=True))
    direction = detector.directions()[label]
    return _averaged(
        Spans(detector.names, label, first, last, confidence, direction, np.full(len(last), context)), looks
    )
