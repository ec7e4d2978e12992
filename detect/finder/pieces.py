"""From chains of spots to stretches of real candles: what to believe, what belongs together, and where they break."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from detect.finder.chains import MIN_CANDLES, chain_spots, regular_pitch
from detect.finder.slots import ChartReader, Slots
from detect.finder.spotting import THINNEST, Spots
from toolkit.core.arrays import Array
from toolkit.support.onnx_file import OnnxFile

_WIDEST_BRIDGE = 120  # slots that a dialog or a closed market may take up within one chart
_PROBED = 10  # spots that are read before a doubtful chain is


@dataclass(frozen=True, eq=False)
class Piece:
    candles: Slots
    vacant: Slots  # the slots among them that hold no candle
    reader: ChartReader

    def covers(self, spots: Spots) -> Array:
        own = self.candles
        nearest = np.searchsorted((own.x[1:] + own.x[:-1]) / 2, spots.x)
        apart = np.maximum(spots.top - own.low[nearest], own.high[nearest] - spots.bottom)
        return (apart < own.usual_range / 2) & (np.abs(spots.x - own.x[nearest]) < 0.7 * self.reader.pitch)


def _joins(candles: Slots) -> Array:
    """How near each body's ends come to those of the body before, in pixels."""
    body = candles.body
    return np.r_[0, np.abs(body[:, None, 1:] - body[None, :, :-1]).min((0, 1))]


def _is_price_series(candles: Slots, pitch: float, alone: bool) -> bool:
    """Bricks, columns, dots and text can pass for candles one by one, but not as a series."""
    wicks = candles.has_wick.mean()
    if alone:
        return bool(wicks > 0.3)
    # Volume and MACD bars, dashes and letters all stand on one line.
    body_level, level = (
        np.mean((np.abs(ends - np.bincount(ends.clip(0).astype(int).ravel()).argmax()) <= 1).any(0))
        for ends in (candles.body.round(), candles.edges[::3].round())
    )
    slots = np.diff(candles.x) / pitch
    regular = np.median(np.abs(slots - slots.round())) * pitch < 0.55 + 0.05 * pitch
    return bool(
        wicks > 0.3
        and body_level < 0.75
        and level < (0.5 if candles.usual_range > 12 and len(candles) > 8 else 0.7)
        and regular
        and np.median(_joins(candles)) < 0.7 * candles.usual_range
    )


def _without_strays(candles: Slots) -> Slots:
    """A chain can jump to the volume bars or the time axis. Across a true price gap, candles still have wicks."""
    if len(candles) < 2:
        return candles
    high, low = candles.high, candles.low
    run = np.r_[0, np.cumsum(np.maximum(high[1:] - low[:-1], high[:-1] - low[1:]) > 2 * candles.usual_range)]
    convincing = np.bincount(run, candles.has_wick & (candles.candle_chance > 0.9)) >= 0.5 * np.bincount(run)
    return candles[convincing[run] | (np.bincount(run)[run] >= min(15, np.bincount(run).max()))]


def _without_dashes(candles: Slots, reader: ChartReader) -> Slots:
    """In a quiet market a row of small candles looks like a dashed line, but its dojis touch candles on both sides."""
    dash = reader.on_a_line(candles)
    if dash.any() and not dash.all():
        x = candles.x[~dash]
        after = np.searchsorted(x, candles.x)
        gap = np.r_[x, np.inf][after] - np.r_[-np.inf, x][after]
        dash &= (gap > 2.5 * reader.pitch) | (_joins(candles) > 2 + 0.3 * candles.usual_range)
    return candles[~dash]


def _is_crop(reader: ChartReader, x: Array) -> bool:
    """A crop shows nothing but its chart, so there is less in it to be mistaken for one."""
    width = reader.image.shape[1]
    return bool(width < 28 * reader.pitch and np.ptp(x) > 0.4 * width)


def _believed(spotted: float, seen: Slots, pitch: float, alone: bool) -> bool:
    """The reader must be sure of most candles; OHLC bars and rows of icons leave it in doubt."""
    chance, error = seen.candle_chance, np.median(seen.error)
    if np.median(chance) > 0.94:
        return bool(error < 0.45 + 0.006 * pitch or (spotted > 0.7 and error < 0.6 + 0.01 * seen.usual_range))
    return bool(alone and spotted * chance.mean() > 0.4 and error < 0.6 + 0.01 * seen.usual_range)


def _piece(reader_file: OnnxFile, image: Array, chain: Spots, pitch: float, others: list[Piece]) -> Piece | None:
    spotted, reader = float(np.median(chain.score)), ChartReader(reader_file, image, pitch)
    alone = _is_crop(reader, chain.x)
    if spotted < 0.75 and len(chain) > 2 * _PROBED:
        probe = chain[:: len(chain) // _PROBED]
        if reader.read(probe.x, probe.top, probe.bottom, retries=0).candle_chance.mean() < 0.5:
            return None
    seen = reader.read(chain.x, chain.top, chain.bottom)
    candles = seen[seen.candle_chance > np.interp(chain.score, (0.45, 0.85), (0.6, 0.05))]
    candles = _without_strays(_without_dashes(candles, reader))
    if len(candles) < MIN_CANDLES - 1 or not _believed(spotted, seen, pitch, alone):
        return None
    reader.pitch = regular_pitch(candles.x, pitch)
    if not _is_price_series(candles, reader.pitch, alone):
        return None
    level = [
        p.candles.x
        for p in others
        if p.candles.edges.min() < candles.edges.max() and p.candles.edges.max() > candles.edges.min()
    ]
    left = max([0, *(x[-1] + pitch / 2 for x in level if x[-1] < candles.x[0])])
    right = min([np.inf, *(x[0] - pitch / 2 for x in level if x[0] > candles.x[-1])])
    return Piece(*reader.filled(reader.extended(candles, left, right)), reader)


def _without_drawings(piece: Piece) -> Piece:
    """A drawn line or a volume bar can pass for a huge body. After a real one, the price does not leap straight back."""
    candles = piece.candles
    body, usual = candles.body, float(np.median(candles.height)) + 1
    neighbours = np.vstack([candles.edges[:, :-2], candles.edges[:, 2:]])
    loose = np.abs(body[:, None, 1:-1] - neighbours).min(1).max(0)
    height = np.ptp(body[:, 1:-1], axis=0)
    moved = np.abs(body[:, None, :-2] - body[:, 2:]).min((0, 1))
    drawn = np.r_[False, (height > 5 * usual) & (loose > 0.5 * height) & (moved < 0.2 * height), False]
    if not drawn.any():
        return piece
    hidden = replace(candles[drawn], candle_chance=np.zeros(drawn.sum()), empty_chance=np.zeros(drawn.sum()))
    return Piece(candles[~drawn], Slots.join([piece.vacant, hidden]), piece.reader)


def _trimmed(piece: Piece) -> Piece:
    """Text beside a chart can pass for a few more candles, and would take the place of its newest."""
    candles = piece.candles
    if _is_crop(piece.reader, candles.x):
        return piece
    run = np.cumsum(breaks_of(piece))
    sure = (candles.candle_chance > 0.98) & (candles.error.max(0) < 0.7) & (_joins(candles) < candles.usual_range)
    tall = candles.height > max(14, 0.4 * candles.usual_range)
    solid = np.flatnonzero(
        (np.bincount(run) >= min(6, np.bincount(run).max())) | (np.bincount(run, sure & tall) > 0.6 * np.bincount(run))
    )
    return Piece(candles[(run >= solid[0]) & (run <= solid[-1])], piece.vacant, piece.reader)


def _distance(left: Piece, right: Piece) -> float:
    """Under 1 if two pieces could be one chart, parted by a dialog, a closed market or a gap in price."""
    a, b = left.candles, right.candles
    pitch = regular_pitch(np.r_[a.x, b.x], left.reader.pitch)
    slots = (b.x[0] - a.x[-1]) / pitch
    same_pitch = abs(left.reader.pitch - right.reader.pitch) < 0.015 * pitch + 1.5 / min(len(a), len(b))
    in_step = abs(slots - round(slots)) < 0.15 + (0.6 + 0.7 * slots / (len(a) + len(b))) / pitch
    if not (same_pitch and in_step and 0.6 < slots < _WIDEST_BRIDGE):
        return np.inf
    apart = abs(a.edges[:, -1].mean() - b.edges[:, 0].mean()) / max(a.usual_range, b.usual_range)
    next_bar = slots < (5.5 if len(left.vacant) * 5 > len(a) else 1.5)
    gapped = next_bar and min(a.has_wick.mean(), b.has_wick.mean()) > 0.6
    return float(apart / (25 if gapped else 2.5 + 1.2 * slots**0.5))


def _joined(pieces: list[Piece]) -> list[Piece]:
    """The nearest pair first."""
    while links := [(d, a, b) for a, b in permutations(pieces, 2) if (d := _distance(a, b)) < 1]:
        _, a, b = min(
            links, key=lambda link: link[0] + (link[2].candles.x[0] - link[1].candles.x[-1]) / link[1].reader.pitch / 10
        )
        whole = Piece(*a.reader.filled(Slots.join([a.candles, b.candles])), a.reader)
        pieces = [whole, *(piece for piece in pieces if piece not in (a, b))]
    return pieces


def read_chains(reader: OnnxFile, image: Array, spots: Spots) -> list[Piece]:
    """One piece for each chart."""
    pieces: list[Piece] = []
    for chain, pitch in chain_spots(spots):
        for piece in pieces:
            chain = chain[~piece.covers(chain)]
        worth_reading = (
            len(chain) >= MIN_CANDLES - 1
            and np.median(chain.score) > 0.45
            and pitch >= THINNEST - 0.3 * (image.shape[1] < 100)
        )
        if worth_reading and (found := _piece(reader, image, chain, pitch, pieces)):
            pieces.append(found)
    # A few candles make a chart only where they fill much of the picture.
    charts = [
        p
        for p in map(_trimmed, map(_without_drawings, _joined(pieces)))
        if len(p.candles) >= (MIN_CANDLES if np.ptp(p.candles.x) > 0.25 * image.shape[1] else 12)
    ]
    for chart in charts:
        spots = spots[~chart.covers(spots)]
    return [replace(chart, candles=chart.reader.across_gaps(chart.candles, spots)) for chart in charts]


def breaks_of(piece: Piece) -> Array:
    """A gap is skipped only if it looks empty, and either recurs in this chart or the price carries straight on."""
    candles, vacant = piece.candles, piece.vacant
    slots = np.r_[1, (np.diff(candles.x) / piece.reader.pitch).round()]
    gaps = slots > 1
    after = np.searchsorted(candles.x, vacant.x)  # the candle that follows each vacant slot

    def any_slot(condition: Array) -> Array:
        return np.isin(np.arange(len(candles)), after[condition])

    doubtful = vacant.empty_chance < 0.4
    blocked = any_slot(doubtful & piece.reader.covered(vacant, candles))
    empty = slots[gaps & ~blocked]
    # Where weekends are left empty throughout, a short gap needs no more proof.
    weekly = len(empty) >= 2 and len(empty) * 14 > len(candles) and (empty > 2).any() and (slots < 5.5)
    recurring = (empty == slots[:, None]).sum(1) >= 3
    carries_on = (slots > 2) & (slots < 5) & (_joins(candles) < 1 + 0.1 * candles.usual_range)
    skipped = ~blocked & (weekly | (recurring & (slots > 2)) | ((recurring | carries_on) & ~any_slot(doubtful)))
    # With part of its body beyond the border, a candle's open or close is unknown.
    cut = (candles.body_top < -1) | (candles.body_bottom > len(piece.reader.image) + 1)
    return (gaps & ~skipped) | cut | np.r_[False, cut[:-1]]
