"""One chart with its boxes, for notebooks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from render.dataset.settings import Rendering, Size, parse_size, parse_styles
from render.draw.rng import Rng
from render.picture import Picture, draw_picture
from toolkit.core.arguments import option
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError, UsageError
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.models import ModelSource, open_labeller
from toolkit.patterns.selection import Choice, Patterns
from toolkit.prices.settings import Reading, ReadingOptions

if TYPE_CHECKING:
    from toolkit.prices.loading import Sources


def chart(
    prices: Sources | Candles,
    size: Size = (640, 400),
    style: str = "yahoo",
    labeller: ModelSource = "rules",
    clutter: bool = False,
    seed: int = 0,
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    reading: Reading = Reading(),
    **options: Unpack[ReadingOptions],
) -> Picture:
    """Draw every bar as a dataset's pictures are drawn, and box the patterns whose context is in view.

    Args:
        prices: A DataFrame, a path or `toolkit.Candles`, with at most one bar for every 2 pixels of width.
        size: Pixels: 64, or (width, height).
        style: A name such as "tradingview", or "random".
        labeller: "rules", "gaf", "talib", a file from `toolkit.fit`, or a model of your own.
        clutter: Add indicators, drawings, app chrome and damage.
        seed: The same seed gives the same picture.
        patterns, shapes, min_quality: Which patterns to box; see `toolkit.scan`. Default: the classic 14.
        reading, **options: How to read the prices, such as `timeframe="1w"`; see `toolkit.Reading`.

    Returns:
        The image, with each pattern's name and xyxy box.

    >>> import pandas as pd, render
    >>> bars = pd.DataFrame({"open": [1, 2], "high": [3, 4], "low": [0.5, 1], "close": [2, 3]})
    >>> render.chart(bars, size=(96, 64)).image.shape
    (64, 96, 3)
    """
    from toolkit.prices.loading import load_prices, only

    reading = reading.with_options(options)
    rendering = Rendering(size=parse_size(size), styles=parse_styles(style), clutter=clutter, seed=seed)
    look, *others = rendering.looks()
    if others:
        raise UsageError(f"one picture takes one {option('style')}")
    model, width = open_labeller(labeller, Choice(patterns, shapes, min_quality))[0], rendering.size[0]
    candles = prices if isinstance(prices, Candles) else only(load_prices(prices, reading))
    if 2 * len(candles) > width:
        raise InputError(f"{len(candles)} bars do not fit in {width} pixels; pass fewer, or a wider {option('size')}")
    spans = model.scan(candles).above(DEFAULT_CONFIDENCE)
    return draw_picture(candles.ohlc, spans, rendering.size, look, clutter, Rng(int(seed)))
