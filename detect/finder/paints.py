"""A chart's two paints: which candles wear each, and which one a user's `up` names."""

from __future__ import annotations

import numpy as np
from PIL import ImageColor

from detect.finder.sampling import CLEAR, colours_at
from detect.finder.slots import Slots
from toolkit.core.arrays import BoolArray, FloatArray, ImageArray

_SURE = 7.0  # the logit of a candle at the very centre of its paint, and the most that any gets
_BODY_HEIGHTS = (0.3, 3)  # pixels; a body shows its paint the better the taller it is, within these
_THIN_BODY_POWER = 0.15  # of its weight: how much less sure a thin body is
_MIN_SPREAD = 1.6  # between the embeddings of two paints; training puts different ones over 2 apart
_ROUNDS = 4  # of k-means

_RIM = 0.6  # pixels inside a body's side, where its outline is
_INSIDE = 0.3  # of the way from the centre line to the rim: clear of both wick and outline
_HOLLOW = 3  # a body is hollow if its rim differs this many times more from the background than its inside does


def paint_logits(candles: Slots) -> FloatArray:
    """That each candle wears the first of the two paints: k-means along the embeddings' principal component."""
    weight = (candles.body_bottom - candles.body_top).clip(*_BODY_HEIGHTS) ** 2
    centred = candles.paint.T - np.average(candles.paint, axis=1, weights=weight)  # (n, 4)
    _, components = np.linalg.eigh((centred.T * weight) @ centred)
    along = centred @ components[:, -1]

    def centre(members: BoolArray) -> float:
        return float((along * weight)[members].sum() / max(weight[members].sum(), 1e-9))

    middle, spread = 0.0, 0.0
    for _ in range(_ROUNDS):
        first, second = centre(along > middle), centre(along <= middle)
        middle, spread = (first + second) / 2, first - second
    if spread < _MIN_SPREAD:  # one paint only
        return np.full(len(along), _SURE / 2)
    trust = (weight / _BODY_HEIGHTS[1] ** 2) ** _THIN_BODY_POWER
    return ((along - middle) / spread * (2 * _SURE) * trust).clip(-_SURE, _SURE)


def names_first_paint(up: str, first_paint: BoolArray, candles: Slots, image: ImageArray) -> float:
    """Above 0 if `up` (hollow, filled or a colour) describes the first paint, below 0 for the other; 0 if neither."""
    if first_paint.all() or not first_paint.any():
        return 0.0
    y, to_rim = candles.body.mean(0), candles.half_width - _RIM
    inside = colours_at(image, candles.x + _INSIDE * to_rim, y).astype(float)  # (n, 3)
    rim = colours_at(image, candles.x + to_rim, y).astype(float)
    background = np.median(colours_at(image, candles.x, candles.high - CLEAR), axis=0)
    inside_contrast = np.linalg.norm(inside - background, axis=1)
    if up == "filled":
        likeness = inside_contrast
    elif up == "hollow":
        likeness = -inside_contrast
    else:
        filled = inside_contrast * _HOLLOW > np.linalg.norm(rim - background, axis=1)
        colour = np.where(filled[:, None], inside, rim)
        likeness = -np.linalg.norm(colour - ImageColor.getrgb(up)[:3], axis=1)
    return float(np.median(likeness[first_paint]) - np.median(likeness[~first_paint]))
