"""Marks patterns on a Matplotlib chart, laid out as `annotation` does it on a picture."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from render.annotation import COLOURS, annotations_of, label_target, label_text, leader, obstacles_of, sharing_labels
from render.geometry import PixelCandles
from render.label_layout import Wanted, place_labels
from toolkit.core.candles import Candles
from toolkit.core.spans import BULLISH, Spans
from toolkit.support.plots import literal

_FONT_SIZE = 8  # points
_BEHIND_CANDLES = 0.9  # Matplotlib's z-order for them is 1 and more


def mark_patterns(figure: Figure, axes: Axes, shown: Candles, spans: Spans) -> None:
    """The chart must be complete, as its layout is fixed here. Bar n lies at x = n."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    axes.autoscale(False)
    frame = axes.get_window_extent()
    size = int(frame.width), int(frame.height)
    # From prices to pixels that count from the axes' top left corner; and back, so that any resolution will do.
    to_pixels = Affine2D(axes.transData.get_matrix()).translate(-frame.x0, -frame.y1).scale(1, -1)
    pixels = to_pixels.inverted() + axes.transData
    bars = np.arange(len(shown))
    x = to_pixels.transform(np.c_[bars, shown.close])[:, 0]
    y = np.array([to_pixels.transform(np.c_[bars, prices])[:, 1] for prices in shown.ohlc])
    candles = PixelCandles(x, np.full(len(x), (x[1] - x[0]) / 2), y)

    groups = sharing_labels(annotations_of(spans, candles, shown.ohlc, size))
    texts, wanted = [], []
    for group in groups:
        colour = np.divide(COLOURS[group[0].direction], 255).tolist()
        style = {"color": colour, "transform": pixels, "zorder": _BEHIND_CANDLES}
        for each in group:
            if not each.is_figure:
                axes.add_patch(Rectangle(each.box[:2], each.box.width, each.box.height, fill=False, **style))
                continue
            for line in each.lines:
                axes.plot(*np.transpose(line), linewidth=1.8, **style)
            axes.plot(*np.reshape(each.outline, (-1, 2)).T, linewidth=1, marker=".", **style)
        words = literal("\n".join(label_text(group)))
        texts.append(axes.text(0, 0, words, size=_FONT_SIZE, color=colour, va="top", transform=pixels))
        extent = texts[-1].get_window_extent()
        wanted.append(Wanted(extent.width, extent.height, label_target(group[0]), group[0].direction == BULLISH))
    for text, label, place in zip(
        texts, wanted, place_labels(wanted, obstacles_of(groups, candles), size), strict=True
    ):
        text.set_position(place[:2])
        ends = np.transpose(leader(label.box, place))
        axes.plot(*ends, color=text.get_color(), linewidth=0.6, transform=pixels, zorder=_BEHIND_CANDLES)
