"""The candle finder: from a screenshot to its charts' candles, in pixels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from detect.finder.chains import MIN_CANDLES, chain_spots, regular_pitch
from detect.finder.direction import check_up, is_heikin_ashi, rising_logits
from detect.finder.reading import ChartReader, Slots
from detect.finder.sampling import CANDLE, EMPTY
from detect.finder.spotting import THINNEST, spot
from render.geometry import PixelCandles
from toolkit.candles import Array, Candles
from toolkit.gaf.labeller import sigmoid
from toolkit.onnx_file import OnnxFile, shipped

NO_CANDLES = "no candles found"
TOO_THIN = "candles too thin to read; zoom in"
_WIDEST_BRIDGE = 120  # slots that a dialog or a closed market may take up within one chart


@cache
def _noise() -> tuple[Array, Array]:
    """Fixed draws, so an image always gives the same result: errors in units of their mean, and U(0, 1)."""
    rng = np.random.default_rng(0)
    return rng.laplace(0, 0.8, (4, 1 << 14)) * rng.lognormal(0, 0.5, 1 << 14), rng.random(1 << 14)


@dataclass(frozen=True, eq=False)
class FoundChart:
    candles: PixelCandles
    breaks: Array  # before each candle: one that is there but could not be read
    error: Array  # (4, candles): the expected error of high, body top, body bottom and low
    rising: Array  # each candle's chance
    inverted: float  # the chance that up and down are swapped throughout
    heikin_ashi: bool
    coloured_by_direction: bool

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


@dataclass(frozen=True, eq=False)
class _Piece:
    candles: Slots
    vacant: Slots
    reader: ChartReader


def _is_candlestick_chart(candles: Slots, pitch: float, image_width: int) -> bool:
    """Renko bricks, columns and rows of icons can pass for candles one by one, but not as a series."""
    # A few candles make a chart only where they fill the picture.
    if len(candles) < (MIN_CANDLES if len(candles) * pitch > 0.25 * image_width else 10):
        return False
    high, top, bottom, low = candles.edges.T
    wicks = np.mean(np.maximum(top - high, low - bottom) > min(1.0, 0.1 * candles.usual_range))
    # Volume and MACD bars all start from one line.
    ends = np.round(candles.edges[:, 1:3])
    level = np.mean((np.abs(ends - np.bincount(ends.clip(0).astype(int).ravel()).argmax()) <= 1).any(1))
    level *= candles.usual_range > 8 and len(candles) >= 20
    return bool(candles.kind[:, CANDLE].mean() > 0.8 and wicks > 0.3 and level < 0.7)


def _overlap(a: Slots, b: Slots, pitch: float) -> bool:
    """Whether most of `b` lies on `a`."""
    nearest = np.searchsorted((a.x[1:] + a.x[:-1]) / 2, b.x)
    touching = (b.edges[:, 0] < a.edges[nearest, 3] + a.usual_range) & (
        b.edges[:, 3] > a.edges[nearest, 0] - a.usual_range
    )
    return bool(np.mean(touching & (np.abs(b.x - a.x[nearest]) < pitch)) > 0.5)


def _continues(left: _Piece, right: _Piece) -> bool:
    """Whether two pieces are one chart, parted by a dialog, a closed market or a huge gap in price."""
    a, b = left.candles, right.candles
    pitch = regular_pitch(np.r_[a.x, b.x], left.reader.pitch)
    slots = (b.x[0] - a.x[-1]) / pitch
    if (
        abs(left.reader.pitch - right.reader.pitch) > 0.015 * pitch + 1.5 / min(len(a), len(b))
        or not 0.6 < slots < _WIDEST_BRIDGE
    ):
        return False
    in_step = abs(slots - round(slots)) < 0.15 + (0.6 + 0.7 * slots / (len(a) + len(b))) / pitch
    apart = abs(a.edges[-1].mean() - b.edges[0].mean()) / max(a.usual_range, b.usual_range)
    return bool(in_step and apart < (25 if slots < 1.5 else 2.5 + 1.2 * slots**0.5))


def _joined(pieces: list[_Piece]) -> list[_Piece]:
    charts: list[_Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.candles.x[0]):
        at = next((n for n, chart in enumerate(charts) if _continues(chart, piece)), None)
        if at is None:
            charts.append(piece)
            continue
        left = charts[at]
        candles = Slots.join([left.candles, piece.candles])
        gap = left.reader.between(candles, np.array([len(left.candles) - 1]))
        charts[at] = _Piece(candles, Slots.join([left.vacant, gap, piece.vacant]), left.reader)
    return charts


def _breaks(piece: _Piece, height: int) -> Array:
    """A gap is skipped only if it looks empty and is what this chart does, or the price carries straight on."""
    candles, vacant = piece.candles, piece.vacant
    slots = np.r_[1, (np.diff(candles.x) / piece.reader.pitch).round()]
    blocked = np.isin(np.arange(len(candles)), np.searchsorted(candles.x, vacant.x[vacant.kind[:, EMPTY] < 0.25]))
    gaps = (slots > 1) & ~blocked
    body = candles.edges[:, 1:3]
    joins = np.r_[0, np.abs(body[1:, :, None] - body[:-1, None]).min((1, 2))]
    habitual = gaps.sum() >= 2 and gaps.sum() * 40 > len(candles) or (np.sum(slots[gaps] == slots[:, None], 1) >= 3)
    carries_on = (
        (slots > 2) & (joins < 1 + 0.2 * candles.usual_range) & (slots[:, None] == slots[gaps]).any(1) & (slots < 4.5)
    )
    # With part of its body beyond the border, a candle's open or close is unknown.
    cut = (body[:, 0] < -1) | (body[:, 1] > height + 1)
    return blocked | (gaps & ~habitual & ~carries_on) | cut | np.r_[False, cut[:-1]]


def _chart(piece: _Piece, image: Array, up: str | None) -> FoundChart:
    candles, height = piece.candles, image.shape[0]
    breaks, heikin_ashi = _breaks(piece, height), is_heikin_ashi(candles)
    logits, inverted, coloured = rising_logits(candles, breaks, heikin_ashi, image, up)
    high, top, bottom, low = edges = candles.edges.T.clip(0, height)
    y = np.array([np.where(logits > 0, bottom, top), high, low, np.where(logits > 0, top, bottom)])
    error = np.where(
        edges == candles.edges.T, candles.error.T, np.minimum(candles.error.T, 1) + 0.05 * candles.usual_range
    )
    pixels = PixelCandles(candles.x, np.full(len(candles), np.median(candles.half_width)), y)
    return FoundChart(pixels, breaks, error, sigmoid(logits), inverted, heikin_ashi, coloured)


class CandleFinder:
    def __init__(self, up: str | None = None) -> None:
        check_up(up)
        self.up = up
        self._spotter, self._reader = (OnnxFile.open(shipped(name)) for name in ("spotter", "reader"))

    def find(self, image: Array) -> tuple[list[FoundChart], str | None]:
        """The charts in an RGB image, in reading order, and why there are none or some were passed over."""
        spots, too_thin = spot(self._spotter, image)
        pieces: list[_Piece] = []
        for chain, pitch in chain_spots(spots):
            if pitch < THINNEST and image.shape[1] > 128:
                too_thin |= len(chain) > 30
                continue
            reader = ChartReader(self._reader, image, pitch)
            candles, vacant = reader.follow(chain)
            if len(candles) >= 3 and not any(_overlap(piece.candles, candles, piece.reader.pitch) for piece in pieces):
                pieces.append(_Piece(candles, vacant, reader))
        real = [p for p in _joined(pieces) if _is_candlestick_chart(p.candles, p.reader.pitch, image.shape[1])]
        real.sort(key=lambda piece: (int(3 * piece.candles.edges.mean() / image.shape[0] - 0.5), piece.candles.x[0]))
        charts = [_chart(piece, image, self.up) for piece in real]
        return charts, TOO_THIN if too_thin else None if charts else NO_CANDLES
