"""From candles to figures: geometry, then a score, then one report for each."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, sigmoid
from toolkit.core.spans import BEARISH, BULLISH, Spans
from toolkit.patterns.figures.candidates import LOOK_BACKS, WAITS, Candidates
from toolkit.patterns.figures.catalogue import FAMILIES, FIGURE_INFOS, FIGURE_NAMES, FORMS
from toolkit.patterns.figures.clarity import as_standing
from toolkit.patterns.figures.duplicates import Entries, best_of_rivals, best_other_name, repeats
from toolkit.patterns.figures.flags import OnPole
from toolkit.patterns.figures.quality import Curves
from toolkit.patterns.figures.zigzags import Zigzags
from toolkit.patterns.swings import Bars, Swings

GOOD_QUALITY = 0.45  # nearly as good as the expert's typical figure of that name: one or two in 100 candles are
_DIGITS = 4  # of a quality
_COMPETITION = 0.4  # the share of another name's lead that a figure loses: the expert gives one place one name
_DEMOTION = 0.1  # the furthest under GOOD_QUALITY that a good figure's second name is put
_BLOCK = 12_000  # candidates measured at a time, so that the work stays in the processor's cache
_BONUS_SHARES = np.array([0, 1, 0.5])  # of a shape's `long_bonus`, at each scale
_DIRECTIONS = np.array([info.direction for info in FIGURE_INFOS])
_LABELS = {  # for each family, (shapes, 2 images): places in FIGURE_NAMES
    family.NAME: np.array(
        [[FIGURE_NAMES.index(name) for name in (one.name, one.twin or one.name)] for one in family.SHAPES]
    )
    for family in FAMILIES
}


def survey(
    family: type[Candidates], bars: Bars, swings: Swings, judge: Callable[[Candidates, BoolArray], FloatArray]
) -> tuple[Candidates, BoolArray, FloatArray] | None:
    """The candidates that fit some shape, which shapes those are, and what `judge` makes of them."""
    proposed, columns = family.propose(bars, swings), []
    for start in range(0, len(proposed), _BLOCK):
        block = slice(start, start + _BLOCK)
        if not (fitting := family(bars, swings, proposed.first[block], proposed.last[block]).fitting()):
            continue
        found, fits = fitting
        if len(proposed) <= _BLOCK:
            return found, fits, judge(found, fits)  # what has been measured can serve again, for drawing
        columns.append((found.first, found.last, fits, judge(found, fits)))
    if not columns:
        return None
    first, last, fits, judged = (np.concatenate(column, axis=-1) for column in zip(*columns, strict=True))
    return family(bars, swings, first, last), fits, judged


def entries_of(candidates: Candidates, fits: BoolArray, scores: FloatArray, form: int = 0) -> Entries:
    """One for each shape that a candidate fits and has a score for. `fits` and `scores` are (shapes, n)."""
    shape, row = (fits & (scores > -np.inf)).nonzero()
    image, scale = candidates.is_mirrored[row].astype(int), candidates.scale[row]
    first, last = (bar[row] - image * candidates.bars.count for bar in (candidates.first, candidates.last))
    judged_at, known_at = last + candidates.AFTERMATH[scale], last + WAITS[scale]
    label = _LABELS[candidates.NAME][shape, image]
    return Entries(label, first, last, judged_at, known_at, scores[shape, row], row, shape, np.full(len(row), form))


def find_figures(
    family: type[Candidates], bars: Bars, swings: Swings, curves: Curves, least_quality: FloatArray
) -> list[Spans]:
    """Labelled by FIGURE_NAMES, for each of which `least_quality` has a value. A part for each form that has some."""
    surveys = [found for form in FORMS[family] if (found := survey(form, bars, swings, partial(_judge, curves)))]
    if not surveys:
        return []
    forms = [candidates for candidates, _, _ in surveys]
    entries = Entries.join([entries_of(*found, form) for form, found in enumerate(surveys)])
    utmost = curves.standing(entries.score + np.log(np.bincount(entries.label)[entries.label]), entries.shape)
    if (_quality(utmost) < least_quality[entries.label]).all():
        return []  # even with the support of all the others of its name
    winners, scores = best_of_rivals(entries)
    standing = curves.standing(scores, winners.shape)
    if (_quality(standing) < least_quality[winners.label]).all():
        return []  # the next steps can only lower it
    other = best_other_name(winners, standing)
    quality = _quality(standing - _COMPETITION * np.logaddexp(0, other - standing))
    is_good = quality >= GOOD_QUALITY
    # The same candles are a good figure once only. Under another name they rank first among the rest, and so does a
    # zigzag that was reported at its fifth touch and has gone on to more.
    is_repeat = repeats(winners, is_good)
    has_grown = is_good & np.array([isinstance(form, Zigzags) for form in forms])[winners.form]
    second_best = (GOOD_QUALITY - _DEMOTION * (1.01 - quality)).round(_DIGITS)
    quality = np.where(is_good & ((other > standing) | is_repeat), second_best, quality)
    is_reported = (quality >= least_quality[winners.label]) & (~is_repeat | has_grown)
    return [
        _described(candidates[winners.candidate[rows]], winners[rows], quality[rows])
        for form, candidates in enumerate(forms)
        if len(rows := (is_reported & (winners.form == form)).nonzero()[0])
    ]


def learnt_scores(curves: Curves, candidates: Candidates, features: FloatArray) -> FloatArray:
    """(shapes, n), with the bonus for long figures."""
    bonus = np.array([[shape.long_bonus] for shape in candidates.SHAPES]) * _BONUS_SHARES[candidates.scale]
    return curves.scores(features) + bonus


def _judge(curves: Curves, candidates: Candidates, fits: BoolArray) -> FloatArray:
    """A figure is as good as it is like the expert's, or as it is clear, whichever is more."""
    clarity = candidates.clarity(fits)
    scores = [] if clarity is None else [curves.scores_at(as_standing(clarity))]
    if candidates.IS_LEARNT:
        scores.append(learnt_scores(curves, candidates, candidates.features()))
    return reduce(np.maximum, scores)


def _quality(standing: FloatArray) -> FloatArray:
    return sigmoid(standing).round(_DIGITS)


def _described(figures: Candidates, entries: Entries, quality: FloatArray) -> Spans:
    bars, is_mirrored = figures.bars, figures.is_mirrored
    drawing = figures.drawing(entries.shape)
    run_last = bars.run_last[entries.last]
    direction = np.where(is_mirrored, BEARISH, BULLISH) if isinstance(figures, OnPole) else _DIRECTIONS[entries.label]
    return Spans(
        FIGURE_NAMES,
        entries.label,
        entries.first,
        entries.last,
        direction=direction,
        context=entries.first - bars.back(entries.first, LOOK_BACKS[-1] * figures.step),
        known_at=np.minimum(entries.known_at, run_last),
        forming=entries.known_at > run_last,
        quality=quality,
        breakout=figures.breakouts(drawing.bounds) - is_mirrored * bars.count,
        points=bars.placed(drawing.points, is_mirrored),
        lines=bars.placed(drawing.lines, is_mirrored),
    )
