"""Precision-recall curves, the confusion matrix and training curves."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from detect.scoring.metrics import RECALLS, Scores
from toolkit.learning.history import Milestone
from toolkit.support.plots import literal, save_figure


def plot_precision_recall(scores: Scores, path: Path) -> None:
    figure = Figure((8, 5.5), layout="constrained")
    axes = figure.subplots()
    for n, (name, curve) in enumerate(zip(scores.names, scores.curves(), strict=True)):
        if not np.isnan(curve[0]):
            axes.plot(RECALLS, curve, color=colormaps["tab20"](n % 20), label=f" {literal(name)} {curve.mean():.3f}")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    if 0 < len(axes.lines) <= 24:
        figure.legend(loc="outside right upper", title="AP", fontsize=8)
    save_figure(figure, path)


def plot_confusion(scores: Scores, path: Path) -> None:
    used = np.flatnonzero(
        scores.confusion.sum(0) + scores.confusion.sum(1) + (np.arange(len(scores.confusion)) == len(scores.names))
    )
    counts, names = scores.confusion[np.ix_(used, used)], [literal((*scores.names, "background")[n]) for n in used]
    figure = Figure((max(5, 2.2 + 0.32 * len(used)),) * 2, layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        if count:
            axes.text(
                column,
                row,
                str(count),
                ha="center",
                va="center",
                size=7,
                color="white" if shares[row, column] > 0.5 else "black",
            )
    axes.set_xticks(range(len(used)), names, rotation=60, ha="right", size=8)
    axes.set_yticks(range(len(used)), names, size=8)
    axes.set(xlabel="detected, at confidence 0.5", ylabel="true")
    save_figure(figure, path)


def plot_training(history: Sequence[Milestone], path: Path) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    curves = {"training loss": [each.loss for each in history], "val mAP@0.4": [each.val_map for each in history]}
    for axes, (title, values) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        axes.plot([each.seconds / 60 for each in history], values, marker=".")
        axes.set(xlabel="minutes", title=title)
    save_figure(figure, path)
