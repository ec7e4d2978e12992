"""Fits the quality of chart figures to marks: logistic regression on a curve for each measurement.

Marks are few, so mirror images are pooled, and the shapes of a family share one set of curves beside their own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from toolkit.core.arrays import BoolArray, FloatArray, IntArray, sigmoid
from toolkit.core.candles import Candles, repaired
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.core.spans import Spans
from toolkit.learning.marks import Marked
from toolkit.learning.span_scores import end_to_end, overlaps
from toolkit.patterns.figures.candidates import ORDERS, Candidates
from toolkit.patterns.figures.catalogue import FAMILIES, FIGURE_NAMES
from toolkit.patterns.figures.duplicates import Entries, best_of_rivals
from toolkit.patterns.figures.quality import Curves
from toolkit.patterns.figures.search import entries_of, learnt_scores, survey
from toolkit.patterns.swings import Bars, Swings

# These were chosen by cross-validation between symbols.
PIECES = 4  # straight ones, in each curve
JITTERED_COPIES = 3  # of the prices, beside the true ones, so that no curve fits the accidents of a few marks
JITTER = 0.04  # of each candle's range
RIDGE = 50.0  # the penalty on squared weights, against a loss in which each copy of a mark counts once
NEGATIVE_WEIGHT = 30.0  # of all the unmarked candidates of a shape together, in units of its marks
MAX_NEGATIVES = 30_000  # of a shape
MIN_EXAMPLE_IOU = 0.65  # a candidate stands for a mark from here on
IOU_SHARPNESS = 10.0  # and its share of that mark falls by a factor of e for each tenth of IoU that it lacks
MIN_PIECE = 0.05  # in standard deviations; over a narrower one, a curve would magnify half a pixel
EQUAL_WEIGHT = 2.5  # the log odds that a feature without marks is worth, from its worst to its best
MIN_MARKS = 5  # of a shape, among its candidates
GOOD_EVERY = 1500  # bars; without marks, a shape is calibrated to be good this often, like the rarer marked ones


@dataclass(frozen=True, eq=False)
class _Examples:
    """Those of one shape."""

    candidate: IntArray
    is_marked: BoolArray
    weight: FloatArray


def _matches(entries: Entries, marks: Spans) -> tuple[IntArray, IntArray, FloatArray]:
    """The pairs of an entry and a mark of its name that would be hits, and their IoU."""
    labels = np.array(
        [FIGURE_NAMES.index(key) if (key := name_key(name)) in FIGURE_NAMES else -1 for name in marks.names]
    )
    entry, mark, iou = overlaps(entries.first, entries.last, marks)
    same = entries.label[entry] == labels[marks.label[mark]]
    return entry[same], mark[same], iou[same]


def _examples(entries: Entries, marks: Spans, name: str, rng: np.random.Generator) -> _Examples:
    entry, mark, iou = _matches(entries, marks)
    unmarked = np.setdiff1d(np.arange(len(entries.label)), entry)
    unmarked = rng.permutation(unmarked)[:MAX_NEGATIVES]
    close = iou >= MIN_EXAMPLE_IOU
    entry, mark, iou = entry[close], mark[close], iou[close]
    if len(set(mark)) < MIN_MARKS * (JITTERED_COPIES + 1) or not len(unmarked):
        raise InputError(f"{name} needs at least {MIN_MARKS} marks that have its shape, and some figures left unmarked")
    share = np.exp(IOU_SHARPNESS * iou)
    share /= np.bincount(mark, share)[mark]
    weight = np.r_[share, np.full(len(unmarked), NEGATIVE_WEIGHT * share.sum() / len(unmarked))]
    return _Examples(entries.candidate[np.r_[entry, unmarked]], np.arange(len(weight)) < len(entry), weight)


def _knots(features: FloatArray, examples: Sequence[_Examples]) -> FloatArray:
    """(pieces + 1, features): quantiles of as many marked examples as unmarked ones."""
    rows = np.concatenate([own.candidate[: 2 * own.is_marked.sum()] for own in examples])
    knots = np.quantile(features[:, rows], np.linspace(0.01, 0.99, PIECES + 1), axis=1)
    widths = np.maximum(np.diff(knots, axis=0), MIN_PIECE * features[:, rows].std(1) + 1e-6)
    return np.concatenate([knots[:1], knots[0] + widths.cumsum(0)])


def _slopes(features: FloatArray, knots: FloatArray, examples: Sequence[_Examples]) -> FloatArray:
    """(pieces, shapes, features)."""
    widths, shapes = np.diff(knots, axis=0), len(examples)
    inputs = []
    for own in examples:
        ramps = ((features.T[own.candidate, None] - knots[:-1]) / widths).clip(0, 1).reshape(len(own.weight), -1)
        inputs.append((ramps - ramps.mean(0)).astype(np.float32))

    def loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        biases, weights = parameters[:shapes], parameters[shapes:].reshape(shapes + 1, -1)  # the last row is shared
        loss, bias_gradient, gradient = RIDGE * (weights**2).sum() / 2, np.zeros(shapes), RIDGE * weights
        for shape, (ramps, own) in enumerate(zip(inputs, examples, strict=True)):
            logits = ramps @ (weights[shape] + weights[-1]).astype(np.float32) + biases[shape]
            loss += own.weight @ (np.logaddexp(0, logits) - own.is_marked * logits)
            errors = own.weight * (sigmoid(logits) - own.is_marked)
            bias_gradient[shape] = errors.sum()
            gradient[[shape, -1]] += errors.astype(np.float32) @ ramps
        return loss, np.r_[bias_gradient, gradient.ravel()]

    start = np.r_[np.full(shapes, -np.log(NEGATIVE_WEIGHT)), np.zeros((shapes + 1) * widths.size)]
    fitted = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x
    weights = fitted[shapes:].reshape(shapes + 1, *widths.shape)
    return ((weights[:-1] + weights[-1]) / widths).swapaxes(0, 1)


def _calibrated(curves: Curves, entries: Entries, marks: Spans) -> Curves:
    """With the distribution of the scores that marked figures get, for each shape."""
    winners, scores = best_of_rivals(entries)
    winner, mark, _ = _matches(winners, marks)
    best, shape_of = np.full(len(marks), -np.inf), np.full(len(marks), -1)
    np.maximum.at(best, mark, scores[winner])
    shape_of[mark] = winners.shape[winner]
    low, typical, high = np.array(
        [np.percentile(best[shape_of == shape], [25, 50, 75]) for shape in range(len(curves.typical))]
    ).T
    return replace(curves, typical=typical, spread=np.maximum(high - low, 0.1) / (2 * np.log(3)))


def _fit_family(
    candidates: Candidates, fits: BoolArray, features: FloatArray, marks: Spans, rng: np.random.Generator
) -> Curves:
    entries, shapes = entries_of(candidates, fits, np.zeros(fits.shape)), candidates.SHAPES
    examples = [
        _examples(entries[(entries.shape == n).nonzero()[0]], marks, shape.name, rng) for n, shape in enumerate(shapes)
    ]
    knots = _knots(features, examples)
    curves = Curves(knots, _slopes(features, knots, examples), np.zeros(len(shapes)), np.ones(len(shapes)))
    return _calibrated(curves, entries_of(candidates, fits, learnt_scores(curves, candidates, features)), marks)


def _weigh_equally(candidates: Candidates, fits: BoolArray, features: FloatArray) -> Curves:
    """For a family without marks: each feature counts alike, from its 5th percentile to its 95th."""
    shapes = len(candidates.SHAPES)
    knots = np.percentile(features, [5, 95], axis=1)
    slopes = np.tile(EQUAL_WEIGHT / np.diff(knots, axis=0), (1, shapes, 1))
    curves = Curves(knots, slopes, np.zeros(shapes), np.ones(shapes))
    winners, scores = best_of_rivals(entries_of(candidates, fits, learnt_scores(curves, candidates, features)))
    good = max(candidates.bars.count // GOOD_EVERY, 1)
    return replace(curves, typical=np.array([np.sort(scores[winners.shape == n])[-good:][0] for n in range(shapes)]))


def fit_quality(marked: Sequence[Marked], rng: np.random.Generator) -> dict[str, Curves]:
    """The curves of each family, for `Figures` or `save_curves`. The marks must cover every shape but flags and pennants."""
    candles = Candles.join([series.candles for series in marked])
    marks = end_to_end([series.spans for series in marked], [len(series.candles) for series in marked])
    noise = rng.normal(0, JITTER, (JITTERED_COPIES, *candles.ohlc.shape)) * (candles.high - candles.low)
    copies = [candles, *(Candles(ohlc, candles.breaks) for ohlc in repaired(candles.ohlc + noise))]
    bars, marks = Bars(Candles.join(copies)), end_to_end([marks] * len(copies), [len(candles)] * len(copies))
    swings = Swings.find(bars, ORDERS)
    fitted = {}
    for family in FAMILIES:
        if not (found := survey(family, bars, swings, lambda candidates, _: candidates.features().astype(np.float32))):
            raise InputError(f"the prices are too few to fit the {family.NAME} to")
        fitted[family.NAME] = _fit_family(*found, marks, rng) if family.HAS_MARKS else _weigh_equally(*found)
    return fitted
