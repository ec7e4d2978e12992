"""From an image to its charts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from detect.chart import Chart
from detect.finder.finder import CandleFinder
from detect.images import ImageSource, file_of, renditions
from toolkit.core.arguments import check_switches, check_text
from toolkit.core.arrays import ImageArray
from toolkit.core.errors import InputError
from toolkit.support.console import log

if TYPE_CHECKING:
    from detect.text.axis import AxisReader

_INFERRED_DIRECTIONS = 0.7  # what a reading is worth if the colours do not show which candles rise


@dataclass(frozen=True, eq=False)
class ReadImage:
    image: ImageArray
    charts: list[Chart]  # in reading order
    reason: str | None  # why there is no chart, or why a part of the image was passed over

    def clarity(self) -> float:
        """Grows with the number of candles, and with how plainly they and their directions show."""
        total = 0.0
        for chart in self.charts:
            each = np.abs(2 * chart.rising_chance - 1) / (1 + chart.edge_error.max(0))
            total += float(each.sum()) * (1 if chart.coloured_by_direction else _INFERRED_DIRECTIONS)
        return total


class ImageReader:
    """Holds the finder's networks, and the text reader if prices are wanted. Threads may share it."""

    def __init__(self, up: str | None = None, prices: bool = False) -> None:
        self._finder = CandleFinder(up)
        self._axis: AxisReader | None = None
        if prices:
            from detect.text.axis import AxisReader

            self._axis = AxisReader()

    def read(self, source: ImageSource) -> ReadImage:
        # A see-through image is read on the backdrop that shows it best.
        read = max((ReadImage(image, *self._finder.find(image)) for image in renditions(source)), key=ReadImage.clarity)
        if self._axis is None:
            return read
        charts = []
        for chart in read.charts:
            others = [other.candles for other in read.charts if other is not chart]
            prices, reason = self._axis.prices(read.image, chart.candles, others)
            charts.append(replace(chart, prices=prices, why_no_prices=reason))
        return replace(read, charts=charts)


_shared_reader = lru_cache(4)(ImageReader)


def read_charts(image: ImageSource, *, up: str | None = None, prices: bool = False) -> list[Chart]:
    """Read the candlestick charts in a screenshot.

    Args:
        image: A path, a file's bytes, a PIL image or an RGB array.
        up: What rising candles look like: a colour such as "red", "hollow" or "filled". Default: work it out.
        prices: Read the price axis too. That needs the ocr extra.

    Returns:
        The charts, in reading order. If there is none, or a part of the image was passed over, a warning says why.

    >>> import detect
    >>> [len(chart) for chart in detect.read_charts(detect.find_images()[0])]
    [53]
    """
    check_text("up", up, "red")
    check_switches(prices=prices)
    reader, name = _shared_reader(up, prices), file_of(image) or "the image"
    try:
        read = reader.read(image)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if read.reason:
        log.warning("%s: %s%s", name, "a part was passed over: " if read.charts else "", read.reason)
    return read.charts
