"""Measures candles in the full-size image: with the reader network, and by their colours."""

from __future__ import annotations

import numpy as np

from detect.finder.sampling import CANDLE, CLEAR, EMPTY, MAX_ROWS, Strips, colours_at
from detect.finder.slots import Slots
from toolkit.core.arrays import BoolArray, FloatArray, ImageArray
from toolkit.support.onnx_file import OnnxFile

# Strips come in a few heights, so that they can be read in batches.
_STRIP_ROWS = np.array([32, 48, 64, 80, 96, 128, 160, 208, 272, 384, 544, 768, 1088, 1536, MAX_ROWS])
_MARGIN = 7  # rows of background that a strip shows above and below its candle, at least
_ROWS_AT_ONCE = 2048  # fits in cache
# The columns of the network's summary of a strip.
_KIND, _OFFSET, _HALF_WIDTH, _UP, _PAINT, _SUMMARY_SIZE = slice(0, 3), 3, 4, 5, slice(6, 10), 10
_HALF_WIDTHS = (0.1, 0.5)  # pitches; a wider body would overlap its neighbours

_NEAR_STRIP_END = 3  # rows; a candle that comes this near may run on past its strip
_AIM_PIXELS, _AIM_PITCHES = 0.3, 0.06  # together, how far off centre a strip may be: about twice the usual in training
_WORTH_RETRYING = 0.1  # chance of a candle
_RETRY_MARGIN, _CLIPPED_MARGIN = 4, 20  # rows added at each end; a clipped candle gets half its height as well

_FLAT = 2.5  # pixels; a candle no taller could be one dash of a line
_LINE_CONTRAST = 30  # colour levels by which a line differs from the rows above and below it
_LINE_SHARE = 0.25  # of the image's width that a dashed line inks, at least
_COVER_CONTRAST = 20  # colour levels by which a dialog differs from the chart's background
_COVER_COLUMNS = np.array([-0.45, -0.3, 0, 0.3, 0.45])  # pitches; several, since a grid line is no cover
_COVER_ROWS, _COVER_MARGIN = 15, 8  # how many rows are sampled, and how far beyond the next candle's ends


class ChartReader:
    """Reads strips of one image at one pitch. `pitch` may be refined later; strips keep their first width."""

    def __init__(self, network: OnnxFile, image: ImageArray, pitch: float) -> None:
        self.image, self.pitch = image, pitch
        self.height, self.width = image.shape[:2]
        self._network, self._strips = network, Strips(image, pitch)

    def _read_once(self, x: FloatArray, top: FloatArray, bottom: FloatArray) -> Slots:
        top, bottom = top.clip(0, self.height), bottom.clip(0, self.height)
        fitting = np.searchsorted(_STRIP_ROWS, bottom - top + 2 * _MARGIN)
        rows = _STRIP_ROWS[fitting.clip(max=len(_STRIP_ROWS) - 1)]
        start = ((top + bottom - rows) / 2).round()

        # The network answers with a row for each strip.
        edges, log_error, summary = np.empty((len(x), 4)), np.empty((len(x), 4)), np.empty((len(x), _SUMMARY_SIZE))
        for size in np.unique(rows).tolist():
            alike, batch_size = np.flatnonzero(rows == size), max(1, _ROWS_AT_ONCE // size)
            for first in range(0, len(alike), batch_size):
                batch = alike[first : first + batch_size]
                strips = self._strips.cut(x[batch], start[batch], size)
                edges[batch], log_error[batch], summary[batch] = self._network.run(strips)

        edges = np.sort(edges, axis=1).T  # (4, n), in the strips' rows
        clipped_above = (edges[0] < _NEAR_STRIP_END) & (start > 0)
        clipped_below = (edges[3] > rows - _NEAR_STRIP_END) & (start + rows < self.height)
        logits = summary[:, _KIND]
        chances = np.exp(logits - logits.max(1, keepdims=True))
        chances /= chances.sum(1, keepdims=True)
        return Slots(
            x=x + summary[:, _OFFSET] * self.pitch,
            half_width=summary[:, _HALF_WIDTH].clip(*_HALF_WIDTHS) * self.pitch,
            edges=edges + start,
            error=np.exp(log_error).T,
            candle_chance=chances[:, CANDLE],
            empty_chance=chances[:, EMPTY],
            up=summary[:, _UP],
            paint=summary[:, _PAINT].T,
            clipped=clipped_above | clipped_below,
        )

    def read(self, x: FloatArray, top: FloatArray, bottom: FloatArray, retries: int = 2) -> Slots:
        """The slots at `x`, between `top` and `bottom`. A strip that proves badly aimed or too short is cut again."""
        slots = self._read_once(x, top, bottom)
        off_centre = np.abs(slots.x - x) > _AIM_PIXELS + _AIM_PITCHES * self.pitch
        again = np.flatnonzero((slots.clipped | off_centre) & (slots.candle_chance > _WORTH_RETRYING))
        if len(again) and retries:
            poor = slots[again]
            margin = np.where(poor.clipped, poor.height / 2 + _CLIPPED_MARGIN, _RETRY_MARGIN)
            better = self.read(poor.x, poor.high - margin, poor.low + margin, retries - 1)
            for column, values in zip(slots.columns(), better.columns(), strict=True):
                column[..., again] = values
        return slots

    def on_a_line(self, slots: Slots) -> BoolArray:
        """Flat "candles" that lie on a horizontal line: a dashed one is a row of dojis."""
        found = np.zeros(len(slots), bool)
        for n in np.flatnonzero(slots.height < _FLAT):
            y = int(slots.edges[:, n].mean())
            rows = np.clip([y - CLEAR, y - 1, y, y + 1, y + CLEAR], 0, self.height - 1)
            pixels = self.image[rows].astype(np.int16)
            above, line, below = pixels[0], pixels[1:-1], pixels[-1]
            contrast = np.minimum(np.abs(line - above), np.abs(line - below))  # (3 rows, width, 3 channels)
            inked = contrast.max(axis=(0, 2)) > _LINE_CONTRAST
            found[n] = inked.mean() > _LINE_SHARE
        return found

    def covered(self, vacant: Slots, candles: Slots) -> BoolArray:
        """Which vacant slots have another colour than the chart's background."""
        if not len(vacant):
            return np.zeros(0, bool)
        background = np.median(colours_at(self.image, candles.x + self.pitch / 2, candles.high - CLEAR), axis=0)
        following = candles[np.searchsorted(candles.x, vacant.x).clip(max=len(candles) - 1)]
        y = np.linspace(following.high - _COVER_MARGIN, following.low + _COVER_MARGIN, _COVER_ROWS)  # (rows, n)
        x = vacant.x + self.pitch * _COVER_COLUMNS[:, None, None]  # (columns, 1, n)
        colour = np.median(colours_at(self.image, x, y).reshape(-1, len(vacant), 3), axis=0)  # (n, 3)
        return np.abs(colour - background).max(1) > _COVER_CONTRAST
