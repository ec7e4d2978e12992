"""Small plots of windows of bars, for checking marks and attacks by eye."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from toolkit.core.arrays import Array
from toolkit.support.plots import literal, save_figure

_UP, _DOWN = "#00a060", "#e03032"


def draw_windows(groups: Mapping[str, tuple[Array, Sequence[str], Array]], path: Path, columns: int = 12) -> None:
    """Under each title: (n, 4, size) windows, a caption for each, and how many of its last bars to shade."""
    heights = [0.35 + -(-len(windows) // columns) for windows, _, _ in groups.values()]
    figure = Figure((columns * 1.3, sum(heights) * 1.1))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, columns), ylim=(sum(heights), 0))
    axes.set_axis_off()
    for top, (title, (windows, captions, shaded)) in zip(np.cumsum([0, *heights]), groups.items(), strict=False):
        axes.text(0.05, top + 0.25, literal(title), weight="bold")
        if not len(windows):
            continue
        row, column = np.divmod(np.arange(len(windows)), columns)
        row, size = row + top + 0.35, windows.shape[2]
        highest = windows.max((1, 2), keepdims=True)
        y = (
            row[:, None, None]
            + 0.2
            + 0.72 * (highest - windows) / np.maximum(np.ptp(windows, axis=(1, 2), keepdims=True), 1e-12)
        )
        x = (column[:, None] + 0.05 + 0.9 * (np.arange(size) + 0.5) / size).ravel()
        opens, high, low, close = y.swapaxes(0, 1).reshape(4, -1)
        colours = np.where(close <= opens, _UP, _DOWN).tolist()
        axes.vlines(x, high, low, colours, linewidth=0.7)
        axes.vlines(x, np.minimum(opens, close) - 0.004, np.maximum(opens, close) + 0.004, colours, linewidth=55 / size)
        axes.barh(row + 0.56, -0.9 * shaded / size, 0.8, column + 0.95, color="#dde8ff", zorder=0)
        for caption, left, line in zip(captions, column, row, strict=True):
            axes.text(left + 0.05, line + 0.13, literal(caption), size=6.5)
    save_figure(figure, path)
