"""The candle finder: from a screenshot to its charts' candles, in pixels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from detect.finder.breaks import breaks_of
from detect.finder.charts import read_chains
from detect.finder.direction import check_up, is_heikin_ashi, rising_logits
from detect.finder.pieces import Piece
from detect.finder.spotting import spot
from render.geometry import PixelCandles
from toolkit.core.arrays import Array, sigmoid
from toolkit.core.candles import Candles
from toolkit.support.onnx_file import OnnxFile, shipped

NO_CANDLES = "no candles found"
TOO_THIN = "candles too thin to read; zoom in"


@cache
def _noise() -> tuple[Array, Array]:
    """Fixed draws, so an image always gives the same result: errors in units of their mean, and U(0, 1)."""
    rng = np.random.default_rng(0)
    return rng.laplace(0, 0.7, (4, 1 << 14)) * rng.lognormal(0, 0.5, 1 << 14), rng.random(1 << 14)


@dataclass(frozen=True, eq=False)
class FoundChart:
    candles: PixelCandles
    breaks: Array  # before each candle: one that is there but could not be read
    error: Array  # (4, candles): the expected error of high, body top, body bottom and low
    rising: Array  # each candle's chance
    inverted: float  # the chance that up and down are swapped throughout
    heikin_ashi: bool
    coloured_by_direction: bool

    @property
    def clarity(self) -> float:
        """Grows with the number of candles, and with how plainly they and their directions show."""
        return float((np.abs(2 * self.rising - 1) / (1 + self.error.max(0))).sum()) * (
            1 if self.coloured_by_direction else 0.7
        )

    def as_prices(self) -> Candles:
        return self.candles.as_prices(self.breaks)

    def readings(self, count: int) -> Candles:
        """`count` ways in which the chart could truly be, given each edge's error, end to end."""
        size = len(self.candles)
        errors, uniform = (np.take(draws, np.arange(count * size), -1, mode="wrap") for draws in _noise())
        high, top, bottom, low = self.candles.edges()[:, None] + errors.reshape(4, count, size) * self.error[:, None]
        top, bottom = np.minimum(top, bottom), np.maximum(top, bottom)
        rising = (uniform.reshape(count, size) < self.rising) ^ (np.arange(count) + 0.5 < self.inverted * count)[
            :, None
        ]
        y = [
            np.where(rising, bottom, top),
            np.minimum(high, top),
            np.maximum(low, bottom),
            np.where(rising, top, bottom),
        ]
        return Candles(-np.reshape(y, (4, -1)), np.tile(self.breaks | (np.arange(size) == 0), count))


def _chart(piece: Piece, image: Array, up: str | None) -> FoundChart:
    candles, height = piece.candles, image.shape[0]
    breaks, heikin_ashi = breaks_of(piece), is_heikin_ashi(candles)
    logits, inverted, coloured = rising_logits(candles, breaks, heikin_ashi, image, up)
    high, top, bottom, low = edges = candles.edges.clip(0, height)
    y = np.array([np.where(logits > 0, bottom, top), high, low, np.where(logits > 0, top, bottom)])
    error = np.where(edges == candles.edges, candles.error, np.minimum(candles.error, 1) + 0.05 * candles.usual_range)
    pixels = PixelCandles(candles.x, np.full(len(candles), np.median(candles.half_width)), y)
    return FoundChart(pixels, breaks, error, sigmoid(logits), inverted, heikin_ashi, coloured)


class CandleFinder:
    def __init__(self, up: str | None = None) -> None:
        check_up(up)
        self.up = up
        self._spotter, self._reader = (OnnxFile.open(shipped(name)) for name in ("spotter", "reader"))

    def find(self, image: Array) -> tuple[list[FoundChart], str | None]:
        """The charts in an RGB image, in reading order, and why there are none or some were passed over."""
        spots, thin_width = spot(self._spotter, image)
        real = read_chains(self._reader, image, spots)
        real.sort(key=lambda piece: (int(3 * piece.candles.edges.mean() / image.shape[0] - 0.5), piece.candles.x[0]))
        charts = [_chart(piece, image, self.up) for piece in real]
        read_width = sum(np.ptp(chart.candles.x) for chart in charts)
        too_thin = thin_width > (
            max(0.5 * image.shape[1], 1.5 * read_width) if charts else min(150, 0.5 * image.shape[1])
        )
        return charts, TOO_THIN if too_thin else None if charts else NO_CANDLES
