"""From one chain of spots to a stretch of measured candles, if that is what it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.finder import checks
from detect.finder.chains import MIN_CHAIN
from detect.finder.measures import nearest_index, regular_pitch, vertical_gap
from detect.finder.reader import ChartReader
from detect.finder.search import extend_ends, fill_gaps
from detect.finder.slots import Slots
from detect.finder.spotting import Spots
from toolkit.core.arrays import BoolArray, ImageArray
from toolkit.support.onnx_file import OnnxFile

_OWN_COLUMN = 0.7  # pitches from a candle, within which a spot is that candle's
_DOUBTFUL = 0.75  # the spotter's median score, under which a long chain is sampled first: reading it all is slow
_SAMPLE = 10  # spots
# The higher the spotter's score, the lower the chance of a candle that the reader must give. Linear in between.
_SPOTTER_SCORES, _NEEDED_CHANCES = (0.45, 0.85), (0.6, 0.05)


@dataclass(frozen=True, eq=False)
class Piece:
    """A chart, or a stretch of one."""

    candles: Slots
    vacant: Slots  # the slots among them that hold no candle
    reader: ChartReader

    def covers(self, spots: Spots) -> BoolArray:
        """Which spots lie on its candles."""
        nearest = self.candles[nearest_index(self.candles.x, spots.x)]
        level = vertical_gap(spots.top, spots.bottom, nearest.high, nearest.low) < self.candles.usual_range / 2
        return level & (np.abs(spots.x - nearest.x) < _OWN_COLUMN * self.reader.pitch)


def _room(candles: Slots, pitch: float, others: Sequence[Piece]) -> tuple[float, float]:
    """The x to which these candles may extend on each side, before they meet a piece at the same height."""
    left, right = 0.0, np.inf
    for other in (piece.candles for piece in others):
        if other.high.min() < candles.low.max() and other.low.max() > candles.high.min():
            if other.x[-1] < candles.x[0]:
                left = max(left, other.x[-1] + pitch / 2)
            if other.x[0] > candles.x[-1]:
                right = min(right, other.x[0] - pitch / 2)
    return left, right


def read_piece(
    network: OnnxFile, image: ImageArray, chain: Spots, pitch: float, others: Sequence[Piece]
) -> Piece | None:
    """None if the chain is not of candles. `others` are the pieces that have been read so far."""
    reader = ChartReader(network, image, pitch)
    spotter_score, crop = float(np.median(chain.score)), checks.is_crop(reader, chain.x)
    if spotter_score < _DOUBTFUL and len(chain) > 2 * _SAMPLE:
        sample = chain[:: len(chain) // _SAMPLE]
        if reader.read(sample.x, sample.top, sample.bottom, retries=0).candle_chance.mean() < 0.5:
            return None

    seen = reader.read(chain.x, chain.top, chain.bottom)
    candles = seen[seen.candle_chance > np.interp(chain.score, _SPOTTER_SCORES, _NEEDED_CHANCES)]
    candles = checks.without_strays(checks.without_dashes(candles, reader))
    if len(candles) < MIN_CHAIN or not checks.networks_are_sure(spotter_score, seen, pitch, crop):
        return None
    reader.pitch = regular_pitch(candles.x, pitch)
    if not checks.is_price_series(candles, reader.pitch, crop):
        return None

    candles = extend_ends(reader, candles, *_room(candles, pitch, others))
    candles, vacant = fill_gaps(reader, candles)
    return Piece(candles, vacant, reader)
