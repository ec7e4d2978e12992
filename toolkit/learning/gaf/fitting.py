"""From prices, and perhaps marks, to a labeller file and its scores. Needs the train extra."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from toolkit.core.arguments import option
from toolkit.core.arrays import FloatArray, IntArray, sigmoid
from toolkit.core.errors import InputError
from toolkit.core.spans import Direction
from toolkit.learning.gaf.examples import Examples, class_sample, mirroring, rule_sampler, set_sampler
from toolkit.learning.gaf.labeller import Labeller, PatternClass
from toolkit.learning.gaf.reports import LabellerReport, LearntClass, LikelyMatch
from toolkit.learning.gaf.scores import against_rules, f_scores, random_forest, score
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.gaf.training import RULE_CLASSES, Task, train_classifier
from toolkit.learning.marks import Marked, window_for
from toolkit.learning.plots import Panel, draw_windows
from toolkit.prices.loading import times_of
from toolkit.prices.simulation import BarSource
from toolkit.prices.splits import Splits
from toolkit.support.console import log
from toolkit.support.onnx_file import OnnxFile

RULE_STEPS, MARK_STEPS = 4000, 1500
FEWEST_MARKS, FEW_MARKS = 10, 50
_MOST_UNMARKED = 60_000  # windows; more add time and little else
_LIKELY, _MOST_LIKELY_LISTED = 0.85, 20  # an unmarked window this confident is pointed out, up to so many a class
_DRAWN = 480  # marks in the picture
CHECK_THE_MARKS = "The marks are drawn in %s; check that the shaded candles are what you meant"


def fit_to_rules(
    splits: Splits, path: Path, fitting: Fitting = Fitting(), source: BarSource | None = None
) -> LabellerReport:
    """Learn the rules from the train split, and score on the later bars."""
    rng = np.random.default_rng(fitting.seed)
    if fitting.robust:  # among varied examples, the CNN could not tell attacked bars from true near misses
        labels = range(len(RULE_CLASSES))
        sampler = mirroring(set_sampler(class_sample(splits.train, labels, 5000, 30_000, rng), none_share=0.3), labels)
    else:
        sampler = rule_sampler(splits.train, source or BarSource.fit(splits.train), rng)
    network = train_classifier(Task(RULE_CLASSES, sampler, with_margins=True), fitting, fitting.steps or RULE_STEPS)
    network.save(path, True, "rules", fitting)
    later = splits.val + splits.test
    return LabellerReport("rules", cnn=against_rules(Labeller(OnnxFile.open(path)), later) if later else None)


def _classes(
    marked: Sequence[Marked], window: int | None
) -> tuple[list[int], tuple[PatternClass, ...], dict[str, int]]:
    """The names with enough marks to learn, as labels and as classes; and those with few."""
    label = np.concatenate([part.spans.label for part in marked])
    length = np.concatenate([part.spans.last - part.spans.first + 1 for part in marked])
    kept, classes, scarce = [], [], {}
    for n, name in enumerate(marked[0].spans.names):
        count, lengths = int((label == n).sum()), tuple(np.unique(length[label == n]).tolist())
        if count < FEW_MARKS:
            scarce[name] = count
        if count >= FEWEST_MARKS:
            if window and lengths[-1] > window:
                raise InputError(f"{name} has marks of {lengths[-1]} bars, too long for {option('window', window)}")
            usual = int(np.bincount(length[label == n]).argmax())
            classes.append(PatternClass(name, window or window_for(lengths[-1]), lengths, usual))
            kept.append(n)
    if not classes:
        counts = ", ".join(f"{name} has {count}" for name, count in scarce.items())
        raise InputError(
            f"too few marks to train on: {counts}; a pattern needs {FEWEST_MARKS}, and about 200 to work well"
        )
    for name, count in scarce.items():
        log.warning(
            "%s has too few marks (%d): %s",
            name,
            count,
            "left out" if count < FEWEST_MARKS else "expect errors; about 200 work well",
        )
    return kept, tuple(classes), scarce


def _examples(
    marked: Sequence[Marked], kept: list[int], size: int, exclusive: bool, seed: int
) -> tuple[Examples, IntArray]:
    """The windows that the user went through, in time order; and each one's series and bar, (n, 2)."""
    parts = []
    searched = sum(part.searched.any(1).sum() for part in marked)
    for n, part in enumerate(marked):
        spans = part.spans
        answers = np.where(part.searched, 0, np.nan).astype(np.float32)
        if exclusive:
            answers[spans.last] = 0
        answers[spans.last, spans.label] = 1
        lengths = np.zeros(answers.shape, np.int16)
        lengths[spans.last, spans.label] = spans.last - spans.first + 1
        answers, lengths = answers[:, kept], lengths[:, kept]  # (bars, classes)
        sampled = np.random.default_rng(seed).random(len(answers)) * searched < _MOST_UNMARKED
        bars = np.flatnonzero(lengths.any(1) | (sampled & (answers == 0).any(1) & (part.candles.history() >= size)))
        parts.append(
            (part.candles.windows(bars, size), answers[bars], lengths[bars], np.c_[np.full(len(bars), n), bars])
        )
    *columns, places = map(np.concatenate, zip(*parts, strict=True))
    examples = Examples(*columns)
    if (examples.labels < 0).sum() < FEWEST_MARKS:
        raise InputError("nearly every bar between the marks is marked, so nothing shows what is not a pattern")
    return examples, places


def _folds(labels: IntArray, count: int) -> IntArray:
    """Short runs of neighbouring windows, which overlap, stay in one fold; the runs take turns."""
    marks_before = np.cumsum(labels >= 0)
    return marks_before // max(1, marks_before[-1] // (8 * count)) % count


def _times(marked: Sequence[Marked], series: int, bar: int, length: int) -> tuple[str, str]:
    """The start and end of the `length` bars up to `bar`, as a marks file gives them."""
    candles = marked[series].candles
    start, end = times_of(replace(candles, row=candles.rows)[np.array([max(0, bar - length + 1), bar])]).tolist()
    return start, end


def _draw(
    marked: Sequence[Marked], examples: Examples, places: IntArray, classes: Sequence[PatternClass], path: Path
) -> None:
    panels = []
    for n, pattern in enumerate(classes):
        rows = np.flatnonzero(examples.answers[:, n] == 1)
        shown = rows[:: math.ceil(len(rows) * len(classes) / _DRAWN)]
        captions = [_times(marked, series, bar, 1)[1][:16] for series, bar in places[shown].tolist()]  # to the minute
        title = f"{pattern.name}: {len(shown)} of {len(rows)} marks"
        panels.append(Panel(title, examples.windows[shown], captions, examples.lengths[shown, n]))
    draw_windows(panels, path)


def _likely_unmarked(
    marked: Sequence[Marked], places: IntArray, pattern: PatternClass, chances: FloatArray
) -> list[LikelyMatch]:
    """`chances` is (windows,), and 0 wherever the user gave a mark or did not look."""
    matches = []
    for row in np.argsort(-chances)[: min(_MOST_LIKELY_LISTED, int((chances > _LIKELY).sum()))]:
        series, bar = places[row].tolist()
        start, end = _times(marked, series, bar, pattern.anchor)
        symbol = marked[series].candles.symbol
        matches.append(LikelyMatch(start, end, symbol, pattern.name, round(float(chances[row]), 3)))
    return matches


def fit_to_marks(
    marked: Sequence[Marked],
    path: Path,
    fitting: Fitting = Fitting(),
    picture: Path | None = None,
    directions: dict[str, Direction] | None = None,
) -> LabellerReport:
    """Each fold's CNN is scored on marks that it never saw, and the file averages them. `picture` shows the marks."""
    kept, classes, scarce = _classes(marked, fitting.window)
    names = [pattern.name for pattern in classes]
    exclusive = all(len(np.unique(part.spans.last)) == len(part.spans) for part in marked)
    examples, places = _examples(marked, kept, max(pattern.window for pattern in classes), exclusive, fitting.seed)
    _draw(marked, examples, places, classes, picture or path.with_suffix(".marks.png"))

    counts = (examples.answers == 1).sum(0)
    folds = _folds(examples.labels, min(fitting.folds, FEWEST_MARKS))
    logits, forest, members = np.zeros(examples.answers.shape), np.zeros(examples.answers.shape), torch.nn.ModuleList()
    for fold in np.unique(folds).tolist():
        held_out = folds == fold
        task = Task(
            classes, set_sampler(examples[~held_out]), marks_per_class=float(np.median(counts)) * (1 - held_out.mean())
        )
        network = train_classifier(
            task,
            replace(fitting, seed=fitting.seed + fold),
            fitting.steps or MARK_STEPS,
            f"Training the CNN, fold {fold + 1}",
        )
        logits[held_out] = network.logits(examples.windows[held_out])
        forest[held_out] = random_forest(
            examples.windows, examples.answers, held_out, fitting.seed, torch.get_num_threads()
        )
        members.extend(network.members)
    # Batches hold far more marks than charts do. Held-out windows set the threshold, leaning towards recall.
    offsets = np.arange(-5, 5, 0.25)
    offset = offsets[np.argmax([np.nanmean(f_scores(examples.answers, logits + o >= 0, 2)) for o in offsets])]
    network.offset += float(offset)
    network.members = members
    network.save(path, exclusive, "marks", fitting, directions)

    chances = sigmoid(logits + offset)
    unmarked = []
    for n, pattern in enumerate(classes):
        unmarked += _likely_unmarked(marked, places, pattern, np.where(examples.answers[:, n] == 0, chances[:, n], 0))
    return LabellerReport(
        labels="marks",
        classes={c.name: LearntClass(int(count), c.window) for c, count in zip(classes, counts, strict=True)},
        too_few_marks=scarce,
        bars_searched=int(sum(part.searched.any(1).sum() for part in marked)),
        folds=len(members),
        cnn=score(examples.answers, chances, names, exclusive),
        random_forest=score(examples.answers, forest, names, exclusive),
        likely_unmarked=unmarked,
    )
