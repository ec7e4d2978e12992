"""Where labels go, so that none covers a candle or another label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from render.geometry import Rect
from toolkit.core.arrays import FloatArray, ImageArray

_CELL = 4  # pixels: places are chosen on a grid, which also leaves a little air around everything
_WRONG_SIDE = 40  # pixels further that a label may go to stay on its own side of its pattern
_SIDEWAYS = 2  # a step sideways counts as this many up or down, since it could point at another candle
_NEARBY = 60  # cells around a pattern that are tried before the whole picture is


@dataclass(frozen=True)
class Wanted:
    """A label that needs a place."""

    width: float
    height: float
    box: Rect  # its pattern's
    below: bool  # the side that it prefers


def _cells(box: Rect) -> tuple[slice, slice]:
    left, top = (max(0, int(edge // _CELL)) for edge in box[:2])
    right, bottom = (max(0, int(edge // _CELL) + 1) for edge in box[2:])
    return slice(top, bottom), slice(left, right)


def _whole(taken: ImageArray) -> Rect:
    return Rect(0, 0, taken.shape[1] * _CELL, taken.shape[0] * _CELL)


def _nearest_free(taken: ImageArray, label: Wanted, within: Rect) -> Rect | None:
    """`taken` is the grid, (rows, columns), with 1 where a cell is in use."""
    rows, columns = _cells(within)
    across, down = int(label.width // _CELL) + 1, int(label.height // _CELL) + 1
    part = taken[rows, columns]
    if part.shape[0] < down or part.shape[1] < across:
        return None
    sums = cv2.integral(part)
    covered = sums[down:, across:] - sums[:-down, across:] - sums[down:, :-across] + sums[:-down, :-across]
    tops = (rows.start + np.arange(covered.shape[0])) * _CELL
    lefts = (columns.start + np.arange(covered.shape[1])) * _CELL
    box = label.box
    above, below = box.top - (tops + label.height), tops - box.bottom
    vertical = np.minimum(np.abs(above) + _WRONG_SIDE * label.below, np.abs(below) + _WRONG_SIDE * (not label.below))
    horizontal = np.abs(lefts + label.width / 2 - (box.left + box.right) / 2)
    # A label may slide along its pattern almost freely, as long as a part of it stays over the middle.
    horizontal = 0.2 * horizontal + _SIDEWAYS * np.maximum(horizontal - label.width / 2, 0)
    cost = np.where(covered > 0, np.inf, vertical[:, None] + horizontal)
    row, column = np.unravel_index(cost.argmin(), cost.shape)
    if covered[row, column]:
        return None
    left, top = int(lefts[column]), int(tops[row])
    return Rect(left, top, left + label.width, top + label.height)


def place_labels(labels: Sequence[Wanted], obstacles: FloatArray, size: tuple[int, int]) -> list[Rect]:
    """A place for each label, clear of the (n, 4) xyxy `obstacles`, in a picture of `size` (width, height).

    One that finds no room goes past the picture's bottom or right edge, which the caller must then extend.
    """
    width, height = size
    taken = np.zeros((height // _CELL, width // _CELL), np.uint8)
    for obstacle in obstacles.tolist():
        taken[_cells(Rect(*obstacle))] = 1
    places = []
    for label in labels:
        reach = _NEARBY * _CELL
        nearby = Rect(*np.add(label.box, (-reach, -reach, reach, reach)))
        place = _nearest_free(taken, label, nearby) or _nearest_free(taken, label, _whole(taken))
        if place is None:
            more_rows, more_columns = int(label.height // _CELL) + 1, int(label.width // _CELL) + 1 - taken.shape[1]
            taken = np.pad(taken, ((0, more_rows), (0, max(0, more_columns))))
            place = _nearest_free(taken, label, _whole(taken))
        assert place is not None
        places.append(place)
        taken[_cells(place)] = 1
    return places
