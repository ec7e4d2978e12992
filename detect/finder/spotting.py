"""Where candles may be. A cheap pass over a shrunken image shows where a closer look is worth it.

A *view* is what the spotter network is given: part of the image, shrunk by `across` in x and by `down` in y.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from detect.finder.sampling import SPOTTER_ROW, shrunk
from toolkit.core.arrays import FloatArray, ImageArray, IntArray, Selection, sigmoid
from toolkit.support.onnx_file import OnnxFile

_MIN_PITCH, _MAX_PITCH = 3.6, 40.0  # those that the spotter reads well, in its view's pixels
_STRIDE = 16  # a view's sides must be multiples of it
_CELL = 2  # a view's columns for each column of the spotter's output
_BACKDROP_SAMPLES = 12  # along each side; their median colour pads a view

_MIN_LINE_LOGIT = -1.0  # low, since the reader will throw out what is no candle
_RIDGE_LOGITS = 0.7  # how far under the best of its two neighbours a pixel may be, and still be on a centre line
_MIN_AMONG_LOGIT = -0.5  # that a cell lies among candles
_CROWD_REACH = np.ones((5, 15), np.uint8)  # rows and columns over which crowded cells make one region
_MIN_CROWD = 16  # cells

_SMALL_IMAGE = 160_000  # pixels; not worth a coarse pass
_SHORT, _TALL = 200, 560  # rows; the taller an image, the more its height is shrunk
_TOO_THIN = 3  # pixels of pitch, under which a crowded region counts towards the advice to zoom in
_REGION_MARGIN = 16  # view pixels around a crowded region
_REGION_BORDER = 4  # pixels; spots this near to its sides may be cut in the closer look, so the first ones stay
# Two looks share out the pitches with an overlap, so that no chart falls between them. In the first view's pixels:
_FIRST_LOOK_FROM, _CLOSER_LOOK_UP_TO, _WIDE_LOOK_FROM = 4.5, 6.5, 0.7 * _MAX_PITCH
_WIDE_CANDLES = 6  # that must fit across an image at the widest pitch, for a wide look to be worth it


@dataclass(frozen=True, eq=False)
class Spots:
    """Possible candles, in image pixels. Each array is (n,)."""

    x: FloatArray
    top: FloatArray
    bottom: FloatArray
    pitch: FloatArray  # as the spotter guesses it from the neighbours
    score: FloatArray  # from 0 to 1

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Selection) -> Spots:
        return Spots(*(column[rows] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: list[Spots]) -> Spots:
        by_field = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, by_field))


@dataclass(frozen=True, eq=False)
class _View:
    pixels: ImageArray
    across: float
    down: int
    left: int = 0  # where it starts in the image
    top: int = 0


@dataclass(frozen=True, eq=False)
class _Look:
    spots: Spots
    crowded: IntArray  # (n, 4): xyxy in the image, of regions whose candles are too close together for this view
    crowded_pitch: FloatArray  # (n,), in image pixels


def _spots(view: _View, lines: FloatArray, log_pitch: FloatArray) -> Spots:
    """Each connected ridge in the (rows, view's width) logits of a centre line is one spot."""
    width = lines.shape[1]
    best_nearby = cv2.dilate(lines, np.ones((1, 3), np.uint8))
    ridge = (lines > _MIN_LINE_LOGIT) & (lines > best_nearby - _RIDGE_LOGITS)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ridge.view(np.uint8), connectivity=8)
    stats = stats[1:]  # label 0 is the background
    row, column = np.divmod(np.flatnonzero(ridge), width)  # of each pixel on a ridge
    owner = labels[row, column] - 1
    before, chance, after = (sigmoid(lines[row, (column + step).clip(0, width - 1)]) for step in (-1, 0, 1))

    def mean(values: FloatArray) -> FloatArray:
        """Over each spot's pixels, the surest counting most."""
        return np.bincount(owner, values * chance**2, len(stats)) / np.bincount(owner, chance**2, len(stats))

    centre = column + 0.5 + (after - before) / (before + chance + after)  # to a fraction of a pixel
    row_height = float(view.down * SPOTTER_ROW)
    top = stats[:, cv2.CC_STAT_TOP] * row_height + view.top
    return Spots(
        x=mean(centre) * view.across + view.left,
        top=top,
        bottom=top + stats[:, cv2.CC_STAT_HEIGHT] * row_height,
        pitch=np.exp(mean(log_pitch[row, column // _CELL])) * view.across,
        score=mean(chance),
    )


def _crowded(view: _View, among: FloatArray, log_pitch: FloatArray) -> tuple[IntArray, FloatArray]:
    """The box and the mean pitch of each region of candles that are too close together."""
    crowded = (among > _MIN_AMONG_LOGIT) & (log_pitch < np.log(_MIN_PITCH))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(crowded.view(np.uint8), _CROWD_REACH))
    cells = np.bincount(labels[crowded], minlength=len(stats))
    summed_log_pitch = np.bincount(labels[crowded], log_pitch[crowded], len(stats))
    large = cells >= _MIN_CROWD
    corner, size = stats[large, :2], stats[large, 2:4]  # (n, 2) each: x and y, in cells
    cell, origin = (view.across * _CELL, view.down * SPOTTER_ROW), (view.left, view.top)
    boxes = np.hstack([corner * cell + origin, (corner + size) * cell + origin])
    return boxes.astype(int), np.exp(summed_log_pitch[large] / cells[large]) * view.across


def _look(spotter: OnnxFile, view: _View) -> _Look:
    height, width = view.pixels.shape[:2]
    samples = view.pixels[:: height // _BACKDROP_SAMPLES + 1, :: width // _BACKDROP_SAMPLES + 1].reshape(-1, 3)
    backdrop = np.sort(samples, axis=0)[len(samples) // 2].tolist()
    below, beside = -height % _STRIDE, -width % _STRIDE
    padded = cv2.copyMakeBorder(view.pixels, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=backdrop)

    rows = math.ceil(height / SPOTTER_ROW)
    answer = spotter.run(padded[None])[0][0]  # (4, padded rows, cells)
    even_columns, odd_columns, among, log_pitch = answer[:, :rows]
    lines = np.stack([even_columns, odd_columns], axis=2).reshape(rows, -1)[:, :width]
    return _Look(_spots(view, lines, log_pitch), *_crowded(view, among, log_pitch))


def _merged(boxes: IntArray, margin: int) -> list[list[int]]:
    """Grow xyxy boxes, and join those that then overlap."""
    merged: list[list[int]] = []
    grown = (boxes + np.array([-margin, -margin, margin, margin])).clip(0)
    for left, top, right, bottom in sorted(grown.tolist()):
        for n, (other_left, other_top, other_right, other_bottom) in enumerate(merged):
            if left < other_right and top < other_bottom and other_top < bottom:
                merged[n] = [other_left, min(top, other_top), max(right, other_right), max(bottom, other_bottom)]
                break
        else:
            merged.append([left, top, right, bottom])
    return merged


def _spot_closely(spotter: OnnxFile, image: ImageArray, view: _View) -> tuple[Spots, int]:
    """As `spot`. Wherever candles are too close together, this view's spots give way to those of one twice as wide."""
    look, across = _look(spotter, view), view.across
    if across < 1:  # stretched already: there is no more detail to be had
        return look.spots, 0
    too_thin = 0
    if across == 1:
        left, _, right, _ = look.crowded[look.crowded_pitch < _TOO_THIN].T
        too_thin = int((right - left).sum())

    spots, closer_spots = look.spots, []
    for left, top, right, bottom in _merged(look.crowded, round(_REGION_MARGIN * across)):
        region = image[top:bottom, left:right]
        if not region.size:
            continue
        down = 4 if len(region) > _SHORT else 2
        pixels = shrunk(region, 1, down)
        if across == 1:
            pixels = cv2.resize(pixels, None, fx=2, fy=1)
        found, thin = _spot_closely(spotter, image, _View(pixels, across / 2, down, left, top))
        closer_spots.append(found[found.pitch < _CLOSER_LOOK_UP_TO * across])
        too_thin += thin
        within_sides = (spots.x > (left + _REGION_BORDER if left else 0)) & (spots.x < right - _REGION_BORDER)
        inside = within_sides & (spots.bottom > top) & (spots.top < bottom)
        spots = spots[~(inside & (spots.pitch < _FIRST_LOOK_FROM * across))]
    return Spots.join([spots, *closer_spots]), too_thin


def spot(spotter: OnnxFile, image: ImageArray) -> tuple[Spots, int]:
    """Possible candles at every pitch, and how many pixels across are candles too thin to read."""
    height, width = image.shape[:2]
    if height * width <= _SMALL_IMAGE:
        across, down = 1, (4 if height > _SHORT else 2)
    else:
        across, down = 2, (8 if height > _TALL else 4)
    pixels = shrunk(image, across, down)
    spots, too_thin = _spot_closely(spotter, image, _View(pixels, across, down))
    if width > _WIDE_CANDLES * _MAX_PITCH * across:
        wide = _look(spotter, _View(shrunk(pixels, 4, 2), 4 * across, 2 * down)).spots
        spots = Spots.join([spots, wide[wide.pitch > _WIDE_LOOK_FROM * across]])
    return spots, too_thin
