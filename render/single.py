"""One chart with its boxes, for notebooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from render.dataset.settings import Rendering
from render.draw.rng import Rng
from render.picture import Picture, draw_picture
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.models import series_model
from toolkit.support.files import PathLike

if TYPE_CHECKING:
    from toolkit.prices.loading import Sources


def chart(
    prices: Sources | Candles,
    size: tuple[int, int] = (640, 400),
    style: str = "yahoo",
    labeller: PathLike = "rules",
    clutter: bool = False,
    seed: int = 0,
) -> Picture:
    """Draw every bar of a DataFrame or file, and box the patterns whose context is in the picture."""
    from toolkit.prices.loading import load_prices, only

    (look,) = Rendering(size=size, styles=(style,)).looks()
    candles = prices if isinstance(prices, Candles) else only(load_prices(prices))
    if 2 * len(candles) > size[0]:
        raise InputError(f"{len(candles)} bars do not fit in {size[0]} pixels; pass fewer, or a wider size")
    spans = series_model(labeller).scan(candles).above(DEFAULT_CONFIDENCE)
    return draw_picture(candles.ohlc, spans, size, look, clutter, Rng(seed))
