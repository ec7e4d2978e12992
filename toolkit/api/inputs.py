"""The prices that a call learns from or draws, whose files it must also keep from being overwritten."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toolkit.core.arguments import option
from toolkit.core.errors import UsageError

if TYPE_CHECKING:
    from toolkit.prices.loading import Sources


def given_prices(prices: Sources | None) -> Sources:
    """In a form that can be gone through twice, which the result of `Path.glob` cannot. None is the bundled sample."""
    if prices is None:
        return ()
    listed = list(prices) if isinstance(prices, Iterator) else prices
    if isinstance(listed, list) and not listed:
        raise UsageError(f"{option('prices')} lists no files")
    return listed
