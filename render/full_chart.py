"""A stretch of real prices as a full-size mplfinance chart, with its patterns marked."""

from __future__ import annotations

import datetime
import numbers
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from render.dataset.settings import Size, parse_size
from toolkit.api.inputs import given_prices
from toolkit.core.arguments import check_number, check_path, check_switches, option, wrong_type
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError, UsageError
from toolkit.core.spans import DEFAULT_CONFIDENCE, Spans
from toolkit.models import ModelSource, open_labeller
from toolkit.patterns.selection import Choice, Patterns
from toolkit.prices.loading import Sources, load_prices, only, price_files
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.support.files import PathLike
from toolkit.support.output_file import OutputFile
from toolkit.support.plots import literal

Bound = int | str | datetime.date | np.datetime64  # a bar number or a time
_DEFAULT_BARS, _MOST_BARS = 120, 1000
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_DPI = 100


@dataclass(frozen=True)
class ChartFile:
    path: Path
    bars: int
    names: tuple[str, ...]  # of the patterns that it marks, in the order of their last bars


def _parse_bound(name: str, bound: Bound | None) -> int | pd.Period | None:
    if bound is None or (isinstance(bound, str) and not bound):
        return None
    if isinstance(bound, numbers.Integral):
        check_number(name, bound, 0, whole=True)
        return int(bound)
    if not isinstance(bound, str | datetime.date | np.datetime64):
        raise wrong_type(name, "a bar number or a time", bound)
    try:
        return int(str(bound)) if str(bound).isdecimal() else pd.Period(str(bound))
    except ValueError as error:
        raise UsageError(f"{option(name, bound)} is neither a bar number nor a time such as 2018-06-01") from error


def _bar(candles: Candles, bound: int | pd.Period, is_end: bool) -> int:
    """Where a bar number, or a period such as 2018-06, starts; or the bar after its end."""
    if isinstance(bound, int):
        return int(np.searchsorted(candles.rows, bound + is_end))
    if candles.time is None:
        raise InputError(f"these prices have no times; give {option('start')} and {option('end')} as bar numbers")
    return int(np.searchsorted(candles.time, (bound + int(is_end)).start_time.to_datetime64()))


def _stretch(candles: Candles, start: int | pd.Period | None, end: int | pd.Period | None) -> tuple[int, int]:
    """The first bar to show, and the one after the last."""
    stop = len(candles) if end is None else _bar(candles, end, is_end=True)
    first = max(0, stop - _DEFAULT_BARS) if start is None else _bar(candles, start, is_end=False)
    if end is None:
        stop = min(stop, first + _DEFAULT_BARS)
    if not 1 < stop - first <= _MOST_BARS:
        raise InputError(f"that stretch holds {max(0, stop - first)} bars; a chart takes 2 to {_MOST_BARS}")
    return first, stop


def _draw(shown: Candles, spans: Spans, size: tuple[int, int], style: str, path: Path) -> None:
    import mplfinance
    from matplotlib import pyplot, rc_context

    from render.axes_marks import mark_patterns

    table = shown.to_pandas().rename(columns=str.title)
    table.index = pd.to_datetime(shown.rows if shown.time is None else table.index)
    with rc_context():  # mplfinance's styles change global settings
        figure = mplfinance.figure(style=style, figsize=np.divide(size, _DPI), dpi=_DPI, layout="constrained")
        try:
            axes = figure.add_subplot()
            title = literal(shown.symbol)
            mplfinance.plot(
                table, ax=axes, type="candle", xrotation=0, axtitle=title, warn_too_much_data=_MOST_BARS + 1
            )
            if shown.time is None:
                axes.xaxis.set_major_formatter(lambda x, _: f"{shown.rows[0] + x:.0f}")
            axes.margins(y=0.12)  # room for labels
            mark_patterns(figure, axes, shown, spans)
            figure.savefig(path, dpi=_DPI)
        finally:
            pyplot.close(figure)


def _mplfinance_style(style: str) -> str:
    import mplfinance

    if not isinstance(style, str):
        raise wrong_type("style", "a name such as 'yahoo'", style)
    name = style.strip().lower().removeprefix("mpf-")
    if name not in mplfinance.available_styles():
        choices = ", ".join(mplfinance.available_styles())
        raise UsageError(f"{option('style')} of a full-size chart is one of {choices}")
    return name


def write_chart(
    prices: Sources | None,
    out: PathLike,
    *,
    start: Bound | None = None,
    end: Bound | None = None,
    size: Size = (1400, 800),
    style: str = "yahoo",
    labeller: ModelSource | None = None,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    overwrite: bool = False,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> ChartFile:
    """Draw a stretch of one series with axes, and mark its patterns. Their context may lie before the stretch.

    Args:
        prices: A path, several, a DataFrame, or a dict of DataFrames by symbol. None is the bundled sample.
        out: A .png, .jpg, .svg or .pdf file.
        start, end: Times or bar numbers, both included. Without one of them the chart shows 120 bars.
        size: Pixels: (width, height).
        style: One of mplfinance's.
        labeller: "gaf", "rules", "talib", a file from `toolkit.fit`, or a model of your own.
            None is "gaf", or "rules" if patterns are chosen.
        patterns, shapes, min_quality: Which patterns to box; see `toolkit.scan`. Default: the classic 14.
        overwrite: Replace an earlier chart. A file of your own is never replaced.
        reading, **options: How to read the prices, such as `symbol="AAPL"`; see `toolkit.Reading`.
        failures: Given a list, files that cannot be read are noted there, and the rest go on.

    Returns:
        The file's path, and the names of the patterns in it.

    >>> import render
    >>> render.write_chart(None, "june.png", start="2018-06", end="2018-06").bars
    21
    """
    prices, reading = given_prices(prices), reading.with_options(options)
    check_path("out", out)
    check_switches(overwrite=overwrite)
    path, pixels, style = Path(out), parse_size(size), _mplfinance_style(style)
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"{option('out')} of a chart is a .png, .jpg, .svg or .pdf file")
    bounds = _parse_bound("start", start), _parse_bound("end", end)
    model, model_files = open_labeller(labeller, Choice(patterns, shapes, min_quality))
    output = OutputFile(path, _SUFFIXES, [*price_files(prices), *model_files])
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or add {option('overwrite', True)}")

    candles = only(load_prices(prices, reading, failures))
    first, stop = _stretch(candles, *bounds)
    lead = min(first, model.reach)
    spans = model.scan(candles[first - lead : stop]).above(DEFAULT_CONFIDENCE).shifted(-lead)
    spans = spans[spans.first >= 0]
    with output.writing() as aside:
        _draw(candles[first:stop], spans, pixels, style, aside)
    return ChartFile(path, stop - first, tuple(spans.names[label] for label in spans.label))
