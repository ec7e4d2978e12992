"""Small plots of windows of bars, for checking marks and attacks by eye."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.support.plots import literal, save_figure

COLUMNS = 12
_UP, _DOWN = "#00a060", "#e03032"
_TITLE_HEIGHT = 0.35  # in cells, like every length below: each window has a cell of 1 by 1


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    windows: FloatArray  # (n, 4, size)
    captions: Sequence[str]
    shaded: IntArray  # (n,): how many of each window's last bars


def _draw_panel(axes: Axes, panel: Panel, top: float) -> None:
    windows, size = panel.windows, panel.windows.shape[2]
    row, column = np.divmod(np.arange(len(windows)), COLUMNS)
    cell_top = row + top + _TITLE_HEIGHT
    below_highest = windows.max((1, 2), keepdims=True) - windows
    extent = np.maximum(np.ptp(windows, axis=(1, 2), keepdims=True), 1e-12)
    y = cell_top[:, None, None] + 0.2 + 0.72 * below_highest / extent  # under the caption, (n, 4, size)
    x = (column[:, None] + 0.05 + 0.9 * (np.arange(size) + 0.5) / size).ravel()
    opens, high, low, close = y.swapaxes(0, 1).reshape(4, -1)
    colours = np.where(close <= opens, _UP, _DOWN).tolist()
    axes.vlines(x, high, low, colours, linewidth=0.7)
    axes.vlines(x, np.minimum(opens, close) - 0.004, np.maximum(opens, close) + 0.004, colours, linewidth=55 / size)
    axes.barh(cell_top + 0.56, -0.9 * panel.shaded / size, 0.8, column + 0.95, color="#dde8ff", zorder=0)
    for caption, left, line in zip(panel.captions, column, cell_top, strict=True):
        axes.text(left + 0.05, line + 0.13, literal(caption), size=6.5)


def draw_windows(panels: Sequence[Panel], path: Path) -> None:
    heights = [_TITLE_HEIGHT + math.ceil(len(panel.windows) / COLUMNS) for panel in panels]
    figure = Figure((COLUMNS * 1.3, sum(heights) * 1.1))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, COLUMNS), ylim=(sum(heights), 0))
    axes.set_axis_off()
    for top, panel in zip(np.cumsum([0, *heights]), panels, strict=False):
        axes.text(0.05, top + 0.25, literal(panel.title), weight="bold")
        if len(panel.windows):
            _draw_panel(axes, panel, top)
    save_figure(figure, path)
