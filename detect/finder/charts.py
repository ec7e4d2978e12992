"""From spots to whole charts: reads each chain, joins the pieces that belong together, and trims their ends."""

from __future__ import annotations

from dataclasses import replace
from itertools import permutations

import numpy as np

from detect.finder import checks
from detect.finder.breaks import breaks_of
from detect.finder.chains import MIN_CANDLES, MIN_CHAIN, chain_spots
from detect.finder.measures import LONG_WEEKEND, NEXT_SLOT, SHORTEST_STEP, regular_pitch
from detect.finder.pieces import Piece, read_piece
from detect.finder.search import extend_over_leaps, fill_gaps
from detect.finder.slots import Slots
from detect.finder.spotting import Spots
from toolkit.core.arrays import ImageArray
from toolkit.support.onnx_file import OnnxFile

_MIN_SCORE = 0.45  # the spotter's median, for a chain to be read at all
_MIN_PITCH = 2.6  # pixels; below it, bodies cannot be told from wicks
_THUMBNAIL, _THUMBNAIL_ALLOWANCE = 100, 0.3  # pixels: in a narrower image, the pitch may be that much less
# A few candles make a chart only where they fill much of the picture.
_MUCH_OF_THE_WIDTH, _MIN_CANDLES_IF_NARROW = 0.25, 12

# Two pieces of one chart lie on one grid. A short piece gives a rough pitch, whose error adds up across a wide gap.
_WIDEST_BRIDGE = 120  # slots that a dialog or a closed market may take up within one chart
_PITCH_SHARE, _PITCH_PIXELS = 0.015, 1.5  # how far their pitches may differ; the pixels are spread over the candles
_GRID_SLOTS, _GRID_PIXELS, _DRIFT_PIXELS = 0.15, 0.6, 0.7  # how far off the grid; the drift is per slot and candle
# How far the price may move between them, in ranges. While hidden, it walks with the root of the time.
_MOVE, _MOVE_PER_ROOT_SLOT = 2.5, 1.2
_PRICE_GAP = 25  # from one bar to the very next, where both sides are plainly candles
_PLAINLY_CANDLES = 0.6  # the share that has a wick
_CANDLES_PER_VACANCY = 5  # with fewer, a chart leaves its weekends empty, and the next bar may stand beyond one
_SLOTS_PER_MISFIT = 10  # in choosing which pair to join first, a gap this wide counts as much as the worst misfit

# A stretch beyond a break is part of the chart if it is long, or if most of its candles are beyond doubt.
_LONG_STRETCH = 6  # candles
_SURE_SHARE, _SURE_CHANCE, _SURE_ERROR = 0.6, 0.98, 0.7  # of its candles; of a candle; pixels, of the worst edge
_TEXT_HEIGHT, _TALL_RANGES = 14, 0.4  # a candle beyond doubt is taller than both: pixels; ranges


def _misfit(left: Piece, right: Piece) -> float:
    """Under 1 if two pieces could be one chart, parted by a dialog, a closed market or a gap in price."""
    before, after = left.candles, right.candles
    pitch = regular_pitch(np.r_[before.x, after.x], left.reader.pitch)
    slots = (after.x[0] - before.x[-1]) / pitch
    pitch_tolerance = _PITCH_SHARE * pitch + _PITCH_PIXELS / min(len(before), len(after))
    drift = _DRIFT_PIXELS * slots / (len(before) + len(after))
    same_pitch = abs(left.reader.pitch - right.reader.pitch) < pitch_tolerance
    on_the_grid = abs(slots - round(slots)) < _GRID_SLOTS + (_GRID_PIXELS + drift) / pitch
    if not (same_pitch and on_the_grid and SHORTEST_STEP < slots < _WIDEST_BRIDGE):
        return np.inf

    move = abs(before.edges[:, -1].mean() - after.edges[:, 0].mean()) / max(before.usual_range, after.usual_range)
    skips_weekends = len(left.vacant) * _CANDLES_PER_VACANCY > len(before)
    next_bar = slots < (LONG_WEEKEND if skips_weekends else NEXT_SLOT)
    if next_bar and min(before.has_wick.mean(), after.has_wick.mean()) > _PLAINLY_CANDLES:
        return float(move / _PRICE_GAP)
    return float(move / (_MOVE + _MOVE_PER_ROOT_SLOT * slots**0.5))


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Join pieces until no two fit, the nearest pair first."""
    while True:
        costs = {}
        for left, right in permutations(pieces, 2):
            if (misfit := _misfit(left, right)) < 1:
                slots = (right.candles.x[0] - left.candles.x[-1]) / left.reader.pitch
                costs[left, right] = misfit + slots / _SLOTS_PER_MISFIT
        if not costs:
            return pieces
        left, right = min(costs, key=lambda pair: costs[pair])
        candles, vacant = fill_gaps(left.reader, Slots.join([left.candles, right.candles]))
        pieces = [Piece(candles, vacant, left.reader), *(piece for piece in pieces if piece not in (left, right))]


def _without_drawings(piece: Piece) -> Piece:
    """A drawing hides its slot, which then is neither a candle nor empty."""
    drawn = checks.drawings(piece.candles)
    if not drawn.any():
        return piece
    no_chance = np.zeros(drawn.sum())
    hidden = replace(piece.candles[drawn], candle_chance=no_chance, empty_chance=no_chance)
    return Piece(piece.candles[~drawn], Slots.join([piece.vacant, hidden]), piece.reader)


def _trimmed(piece: Piece) -> Piece:
    """Text beside a chart can pass for a few more candles, and would take the place of its newest."""
    candles = piece.candles
    if checks.is_crop(piece.reader, candles.x):
        return piece
    sure = (
        (candles.candle_chance > _SURE_CHANCE)
        & (candles.error.max(0) < _SURE_ERROR)
        & (candles.opening_gaps < candles.usual_range)
        & (candles.height > max(_TEXT_HEIGHT, _TALL_RANGES * candles.usual_range))
    )
    stretch = np.cumsum(breaks_of(piece))  # each candle's
    sizes = np.bincount(stretch)
    long = sizes >= min(_LONG_STRETCH, sizes.max())
    real = np.flatnonzero(long | (np.bincount(stretch, sure) > _SURE_SHARE * sizes))
    return replace(piece, candles=candles[(stretch >= real[0]) & (stretch <= real[-1])])


def _is_large_enough(piece: Piece) -> bool:
    wide = np.ptp(piece.candles.x) > _MUCH_OF_THE_WIDTH * piece.reader.width
    return len(piece.candles) >= (MIN_CANDLES if wide else _MIN_CANDLES_IF_NARROW)


def read_chains(network: OnnxFile, image: ImageArray, spots: Spots) -> list[Piece]:
    """One piece for each chart. `network` is the reader."""
    min_pitch = _MIN_PITCH - (_THUMBNAIL_ALLOWANCE if image.shape[1] < _THUMBNAIL else 0)
    pieces: list[Piece] = []
    for chain, pitch in chain_spots(spots):
        for piece in pieces:
            chain = chain[~piece.covers(chain)]
        worth_reading = len(chain) >= MIN_CHAIN and np.median(chain.score) > _MIN_SCORE and pitch >= min_pitch
        if worth_reading and (found := read_piece(network, image, chain, pitch, pieces)):
            pieces.append(found)

    trimmed = [_trimmed(_without_drawings(piece)) for piece in _joined(pieces)]
    charts = [piece for piece in trimmed if _is_large_enough(piece)]
    for chart in charts:
        spots = spots[~chart.covers(spots)]
    return [replace(chart, candles=extend_over_leaps(chart.reader, chart.candles, spots)) for chart in charts]
