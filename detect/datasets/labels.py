"""YOLO label files: a line for each box, with its class number, centre and size as fractions of the image."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from toolkit.core.arrays import FloatArray
from toolkit.core.errors import InputError, cause_of
from toolkit.support.files import read_text

_SLACK = 0.01  # of the image; labelling tools round a box on the border a little past it
_BOX_WITH_EXTRA = 5  # numbers after the class: a box, then a confidence or a track's number


@dataclass(frozen=True, eq=False)
class Labels:
    rows: FloatArray  # (boxes, 5): class, x, y, width, height
    problem: str | None = None  # names the lines that were skipped


def _numbers(line: str) -> list[float]:
    """Parted by spaces or semicolons, where a comma is a decimal mark; or else parted by commas."""
    words = [word.rstrip(",") for word in re.split(r"[\s;]+", line) if word]
    if len(words) < 5:
        words = line.replace(",", " ").split()
    try:
        return [float(word.replace(",", ".")) for word in words]
    except ValueError:
        raise ValueError("expected a class number, then x, y, width and height") from None


def _box(line: str, classes: int, keypoints: bool) -> tuple[float, ...]:
    """Raises ValueError with the reason."""
    label, *place = _numbers(line)
    if len(place) == _BOX_WITH_EXTRA or keypoints:
        place = place[:4]
    if len(place) < 4 or len(place) % 2:
        raise ValueError("expected a class number, then x, y, width and height")
    if label not in range(classes):
        raise ValueError(f"there is no class {label:g}; they run from 0 to {classes - 1}")
    for value in place:
        if not -_SLACK <= value <= 1 + _SLACK:
            raise ValueError(f"{value:g} is not a fraction of the image, from 0 to 1")
    if len(place) > 4:  # a polygon's corners
        left, top, right, bottom = min(place[::2]), min(place[1::2]), max(place[::2]), max(place[1::2])
        place = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    if min(place[2:]) <= 0:
        raise ValueError("the box has no width or no height")
    return label, *place


def read_labels(path: Path | None, classes: int, keypoints: bool = False) -> Labels:
    """The good boxes, each once. No file means no boxes; one that cannot be read raises InputError."""
    try:
        lines = read_text(path).splitlines() if path else []
    except (OSError, InputError) as error:
        raise InputError(f"its label file {path} cannot be read: {cause_of(error)}") from error
    boxes, faults = [], []
    for number, line in enumerate(lines, 1):
        content = line.partition("#")[0]
        try:
            if content.strip(" \t,;\xa0"):
                boxes.append(_box(content, classes, keypoints))
        except ValueError as error:
            faults.append((number, error))
    problem = None
    if faults:
        others = f", as are {len(faults) - 1} more there" if len(faults) > 1 else ""
        problem = f"{path}, line {faults[0][0]}: {faults[0][1]}; the box is skipped{others}"
    return Labels(np.array(list(dict.fromkeys(boxes))).reshape(-1, 5), problem)
