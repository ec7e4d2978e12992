"""From candles to figures: geometry, then a score, then one report for each."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, sigmoid
from toolkit.core.spans import BEARISH, BULLISH, Spans
from toolkit.patterns.figures.candidates import LOOK_BACKS, WAITS, Candidates
from toolkit.patterns.figures.catalogue import FAMILIES, FIGURE_INFOS, FIGURE_NAMES
from toolkit.patterns.figures.duplicates import Entries, best_of_rivals, best_other_name, repeats
from toolkit.patterns.figures.flags import Flags
from toolkit.patterns.figures.quality import Curves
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
    family: type[Candidates], bars: Bars, swings: Swings, judge: Callable[[FloatArray], FloatArray]
) -> tuple[Candidates, BoolArray, FloatArray] | None:
    """The candidates that fit some shape, which shapes those are, and what `judge` makes of their features."""
    proposed, columns = family.propose(bars, swings), []
    for start in range(0, len(proposed), _BLOCK):
        block = slice(start, start + _BLOCK)
        found, fits = family(bars, swings, proposed.first[block], proposed.last[block]).fitting()
        if not len(found):
            continue
        if len(proposed) <= _BLOCK:
            return found, fits, judge(found.features())  # what has been measured can serve again, for drawing
        columns.append((found.first, found.last, fits, judge(found.features())))
    if not columns:
        return None
    first, last, fits, judged = (np.concatenate(column, axis=-1) for column in zip(*columns, strict=True))
    return family(bars, swings, first, last), fits, judged


def entries_of(candidates: Candidates, fits: BoolArray, scores: FloatArray) -> Entries:
    """One for each shape that a candidate fits. `fits` and `scores` are (shapes, n)."""
    shape, row = fits.nonzero()
    image, scale = candidates.is_mirrored[row].astype(int), candidates.scale[row]
    first, last = (bar[row] - image * candidates.bars.count for bar in (candidates.first, candidates.last))
    judged_at, known_at = last + candidates.AFTERMATH[scale], last + WAITS[scale]
    bonus = np.array([each.long_bonus for each in candidates.SHAPES])[shape] * _BONUS_SHARES[scale]
    label = _LABELS[candidates.NAME][shape, image]
    return Entries(label, first, last, judged_at, known_at, scores[shape, row] + bonus, row, shape)


def find_figures(
    family: type[Candidates], bars: Bars, swings: Swings, curves: Curves, least_quality: FloatArray
) -> Spans | None:
    """Labelled by FIGURE_NAMES, for each of which `least_quality` has a value. None if there are none."""
    if not (surveyed := survey(family, bars, swings, curves.scores)):
        return None
    winners, scores = best_of_rivals(entries_of(*surveyed))
    standing = curves.standing(scores, winners.shape)
    if (_quality(standing) < least_quality[winners.label]).all():
        return None  # the next steps can only lower it
    other = best_other_name(winners, standing)
    quality = _quality(standing - _COMPETITION * np.logaddexp(0, other - standing))
    is_good = quality >= GOOD_QUALITY
    # The same candles are a good figure under one name only. Under another they rank first among the rest.
    second_best = (GOOD_QUALITY - _DEMOTION * (1.01 - quality)).round(_DIGITS)
    quality = np.where(is_good & (other > standing), second_best, quality)
    rows = ((quality >= least_quality[winners.label]) & ~repeats(winners, is_good)).nonzero()[0]
    return _described(surveyed[0][winners.candidate[rows]], winners[rows], quality[rows]) if len(rows) else None


def _quality(standing: FloatArray) -> FloatArray:
    return sigmoid(standing).round(_DIGITS)


def _described(figures: Candidates, entries: Entries, quality: FloatArray) -> Spans:
    bars, is_mirrored = figures.bars, figures.is_mirrored
    drawing = figures.drawing(entries.shape)
    run_last = bars.run_last[entries.last]
    direction = np.where(is_mirrored, BEARISH, BULLISH) if isinstance(figures, Flags) else _DIRECTIONS[entries.label]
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
