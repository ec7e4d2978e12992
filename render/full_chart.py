"""A stretch of real prices as a full-size mplfinance chart, with its patterns marked."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from render.picture import colour_of
from toolkit.core.arguments import option
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError, UsageError
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.patterns.spans import PatternModel
from toolkit.support.output_file import OutputFile
from toolkit.support.plots import literal

_DEFAULT_BARS, _MOST_BARS = 120, 1000
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def _bar(candles: Candles, text: str, is_end: bool) -> int:
    """Where a bar number, or a time such as 2018-06 or 2018-06-01T10:00, starts or ends."""
    if text.isdecimal() or candles.time is None:
        if not text.isdecimal():
            raise InputError(f"these prices have no times; give {option('start')} and {option('end')} as bar numbers")
        return int(np.searchsorted(candles.rows, int(text) + is_end))
    try:
        period = pd.Period(text)
    except ValueError as error:
        raise UsageError(f"{text!r} is neither a bar number nor a time such as 2018-06-01") from error
    return int(np.searchsorted(candles.time, (period + int(is_end)).start_time.to_datetime64()))


def write_full_chart(
    candles: Candles,
    model: PatternModel,
    path: Path,
    start: str | None = None,
    end: str | None = None,
    size: tuple[int, int] = (1400, 800),
    style: str = "yahoo",
    overwrite: bool = False,
    inputs: Sequence[Path | None] = (),
) -> int:
    """Returns the number of patterns. Their context may lie before the stretch."""
    import mplfinance
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"with {option('chart')}, {option('out')} is a .png, .jpg, .svg or .pdf file")
    output = OutputFile(path, _SUFFIXES, inputs)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or add {option('overwrite', True)}")
    style = style.removeprefix("mpf-")
    if style not in mplfinance.available_styles():
        raise UsageError(
            f"with {option('chart')}, {option('style')} is one of {', '.join(mplfinance.available_styles())}"
        )
    first = _bar(candles, start, is_end=False) if start else None
    stop = (
        _bar(candles, end, is_end=True)
        if end
        else len(candles)
        if first is None
        else min(len(candles), first + _DEFAULT_BARS)
    )
    first = max(0, stop - _DEFAULT_BARS) if first is None else first
    if not 1 < stop - first <= _MOST_BARS:
        raise InputError(f"that stretch holds {max(0, stop - first)} bars; a chart takes 2 to {_MOST_BARS}")
    lead = min(first, model.reach)
    spans = model.scan(candles[first - lead : stop]).above(DEFAULT_CONFIDENCE).shifted(-lead)
    spans, shown = spans[spans.first >= 0], candles[first:stop]
    table = shown.to_pandas().rename(columns=str.title)
    table.index = pd.to_datetime(shown.rows if shown.time is None else table.index)

    from matplotlib import pyplot, rc_context

    with rc_context():  # mplfinance's styles change global settings
        figure: Figure = mplfinance.figure(style=style, figsize=np.divide(size, 100), layout="constrained")
        axes = figure.add_subplot()
        mplfinance.plot(
            table,
            ax=axes,
            type="candle",
            xrotation=0,
            axtitle=literal(candles.symbol),
            warn_too_much_data=_MOST_BARS + 1,
        )
        if shown.time is None:
            axes.xaxis.set_major_formatter(lambda x, _: f"{shown.rows[0] + x:.0f}")
        for n, (label, a, b) in enumerate(zip(spans.label, spans.first, spans.last, strict=True)):
            name, high, low = spans.names[label], shown.high[a : b + 1].max(), shown.low[a : b + 1].min()
            colour, below = np.divide(colour_of(name), 255).tolist(), label % 2 == 0
            axes.add_patch(
                Rectangle((a - 0.5, low), b - a + 1, high - low, fill=False, edgecolor=colour, linewidth=1.4)
            )
            step = (14 + 13 * (n % 3)) * (-1 if below else 1)
            axes.annotate(
                literal(name.replace("_", " ")), ((a + b) / 2, low if below else high), (0, step), textcoords="offset points",
                ha="center", va="center", size=9, color=colour, arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.6},
            )  # fmt: skip
        axes.margins(y=0.1)
        with output.writing() as aside:
            figure.savefig(aside, dpi=100)
        pyplot.close(figure)
    return len(spans)
