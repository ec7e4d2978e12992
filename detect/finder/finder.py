"""The candle finder: from a screenshot to its charts."""

from __future__ import annotations

import numpy as np

from detect.chart import Chart
from detect.finder.breaks import breaks_of
from detect.finder.charts import read_chains
from detect.finder.direction import check_up, is_heikin_ashi, rising_logits
from detect.finder.pieces import Piece
from detect.finder.spotting import spot
from render.geometry import PixelCandles, Rect
from toolkit.core.arrays import ImageArray, sigmoid
from toolkit.support.onnx_file import OnnxFile, shipped

NO_CANDLES = "no candles found"
TOO_THIN = "candles too thin to read; zoom in"
_CLIPPED_ERROR = 0.05  # mean ranges, added to the error of an edge beyond the border, whose true place is unseen
_ROWS = 3  # charts are put in reading order by bands of this share of the image's height
# Thin candles are worth a message where they would have been the image's main chart:
_THIN_SHARE = 0.5  # of the image's width,
_THIN_TO_READ = 1.5  # and this many times as wide as what was read;
_THIN_PIXELS = 150  # or, where nothing was read, this wide


def _chart(piece: Piece, image: ImageArray, up: str | None) -> Chart:
    slots, (height, width) = piece.candles, image.shape[:2]
    breaks, heikin_ashi = breaks_of(piece), is_heikin_ashi(slots)
    logits, flipped_chance, coloured = rising_logits(slots, breaks, heikin_ashi, image, up)
    high, top, bottom, low = edges = slots.edges.clip(0, height)
    y = np.array([np.where(logits > 0, bottom, top), high, low, np.where(logits > 0, top, bottom)])
    clipped_error = np.minimum(slots.error, 1) + _CLIPPED_ERROR * slots.usual_range
    candles = PixelCandles(slots.x, np.full(len(slots), np.median(slots.half_width)), y)
    steps = (np.diff(slots.x) / piece.reader.pitch).round().clip(1)
    box = candles.boxes(np.array([0]), np.array([len(slots) - 1]), width, height)[0]
    return Chart(
        candles,
        edge_error=np.where(edges == slots.edges, slots.error, clipped_error),
        rising_chance=sigmoid(logits),
        slots=np.r_[0, steps.cumsum()].astype(int),
        breaks=breaks,
        box=Rect(*box.round(2).tolist()),
        image_size=(width, height),
        kind="heikin_ashi" if heikin_ashi else "candles",
        flipped_chance=flipped_chance,
        coloured_by_direction=coloured,
    )


def _reading_order(piece: Piece, height: int) -> tuple[int, float]:
    return int(_ROWS * piece.candles.edges.mean() / height - 0.5), piece.candles.x[0]


class CandleFinder:
    def __init__(self, up: str | None = None) -> None:
        check_up(up)
        self.up = up
        self._spotter, self._reader = (OnnxFile.open(shipped(name)) for name in ("spotter", "reader"))

    def find(self, image: ImageArray) -> tuple[list[Chart], str | None]:
        """The charts in an image, in reading order, and why there are none or some were passed over."""
        height, width = image.shape[:2]
        spots, thin_width = spot(self._spotter, image)
        pieces = sorted(read_chains(self._reader, image, spots), key=lambda piece: _reading_order(piece, height))
        charts = [_chart(piece, image, self.up) for piece in pieces]
        if not charts:
            return [], TOO_THIN if thin_width > min(_THIN_PIXELS, _THIN_SHARE * width) else NO_CANDLES
        read_width = sum(np.ptp(chart.candles.x) for chart in charts)
        return charts, TOO_THIN if thin_width > max(_THIN_SHARE * width, _THIN_TO_READ * read_width) else None
