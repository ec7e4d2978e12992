"""How good a labeller is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray
from toolkit.core.candles import Candles
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.learning.gaf.encoding import unit_scaled
from toolkit.learning.gaf.examples import balanced, every_window
from toolkit.learning.gaf.labeller import Labeller
from toolkit.learning.gaf.reports import LabellerScores
from toolkit.patterns.classic import COMMON, NAMES


def f_scores(answers: FloatArray, said: BoolArray, beta: float = 1.0) -> FloatArray:
    """For each class, over the windows where its answer is known. NaN where it never occurs."""
    hits, truths, claims = (said & (answers == 1)).sum(0), (answers == 1).sum(0), (said & ~np.isnan(answers)).sum(0)
    return np.where(truths > 0, (1 + beta**2) * hits / np.maximum(beta**2 * truths + claims, 1), np.nan)


def score(answers: FloatArray, chances: FloatArray, names: Sequence[str], exclusive: bool = True) -> LabellerScores:
    """Accuracy with every class and "none" weighted alike; the mean AUC; each class's F1 over all windows.

    `answers` and `chances` are (windows, classes).
    """
    from sklearn.metrics import roc_auc_score

    known, marked = ~np.isnan(answers), answers == 1
    chances = np.where(known, chances, 0)
    said = chances >= DEFAULT_CONFIDENCE
    if exclusive:
        said &= chances == chances.max(1, keepdims=True)
    present = [n for n in range(len(names)) if 0 < marked[:, n].sum() < known[:, n].sum()]
    if not present:
        return LabellerScores(len(answers))
    recalls = [said[marked[:, n], n].mean() for n in present] + [1 - said[~marked.any(1)].any(1).mean()]
    f1 = f_scores(answers, said)
    aucs = [roc_auc_score(marked[known[:, n], n], chances[known[:, n], n]) for n in present]
    return LabellerScores(
        windows=len(answers),
        accuracy=round(float(np.mean(recalls)), 4),
        auc=round(float(np.mean(aucs)), 4),
        macro_f1=round(float(f1[present].mean()), 4),
        f1={names[n]: round(float(f1[n]), 4) for n in present},
    )


def against_rules(labeller: Labeller, series: Sequence[Candles]) -> LabellerScores:
    """Over every window of `series`, for the 12 common patterns, which the labeller must know by name."""
    windows = every_window(series)
    windows = windows[windows.labels < COMMON]
    if not len(windows):
        return score(windows.answers, windows.answers, labeller.names)
    chances = labeller.chances(windows.windows)
    common = [labeller.names.index(name) for name in NAMES[:COMMON]]
    chances[~np.isin(chances.argmax(1), common)] = 0
    return score(windows.answers[:, :COMMON], chances[:, common], NAMES[:COMMON])


def random_forest(windows: FloatArray, answers: FloatArray, held_out: BoolArray, seed: int, jobs: int) -> FloatArray:
    """The first paper's baseline, on min-max scaled bars: its chances for the held-out windows."""
    from sklearn.ensemble import RandomForestClassifier

    rng = np.random.default_rng(seed)
    features = unit_scaled(windows, 2).reshape(len(windows), -1)
    labels = np.where((answers == 1).any(1), (answers == 1).argmax(1), -1)
    usable = np.where(held_out, -2, labels)
    marks = balanced(usable, range(answers.shape[1]), 500, rng)
    rows = np.r_[marks, balanced(usable, [-1], max(1000, len(marks)), rng)]
    forest = RandomForestClassifier(50, random_state=seed, n_jobs=jobs).fit(features[rows], labels[rows])
    chances = np.zeros((held_out.sum(), answers.shape[1] + 1))
    chances[:, forest.classes_] = forest.predict_proba(features[held_out])
    # A forest spreads its votes, so its answer is the likeliest class, not one above a half.
    return (chances / (chances + np.sort(chances, 1)[:, -2:].mean(1, keepdims=True) + 1e-9))[:, :-1]
