"""Patterns that were found in a series, as parallel arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray, Selection

BULLISH, NEUTRAL, BEARISH = 1, 0, -1
Direction = Literal["bullish", "bearish", "neutral"]
DIRECTION_NAMES: dict[int, Direction] = {BULLISH: "bullish", NEUTRAL: "neutral", BEARISH: "bearish"}
DIRECTION_SIGNS = {name: sign for sign, name in DIRECTION_NAMES.items()}
DEFAULT_CONFIDENCE = 0.5
_NOT_GIVEN: Any = None  # __post_init__ puts an array in its place
_BAR_COLUMNS = ("first", "last", "known_at", "breakout")


@dataclass(frozen=True)
class Condition:
    """One thing that a rule asks of some candles, and how they fare."""

    name: str  # "long lower shadow"
    margin: float  # the room left, in mean ranges; negative where it fails
    met: bool
    text: str  # a sentence with the real numbers


@dataclass(frozen=True, eq=False)
class Spans:
    """One row a pattern, in the order of their last bars. Bars count from 0, and `last` is inclusive.

    Any number of patterns may share a bar. Only the first four columns are required, and a column may be given
    as one value for all rows.

    >>> spans = Spans(("gap_up",), label=0, first=[3, 8], last=[4, 9], direction=1)
    >>> len(spans), spans.known_at.tolist()
    (2, [4, 9])
    """

    names: tuple[str, ...]
    label: IntArray  # index into names
    first: IntArray
    last: IntArray
    confidence: FloatArray = field(default=_NOT_GIVEN)  # that it is there at all, from 0 to 1; 1 by default
    direction: IntArray = field(default=_NOT_GIVEN)  # BULLISH, BEARISH, or NEUTRAL by default
    context: IntArray = field(default=_NOT_GIVEN)  # how many bars before `first` it rests on
    known_at: IntArray = field(default=_NOT_GIVEN)  # the bar at whose close it was first certain; `last` by default
    forming: BoolArray = field(default=_NOT_GIVEN)  # the bars ran out before it was certain; `known_at` means nothing
    quality: FloatArray = field(default=_NOT_GIVEN)  # how good an example it is, from 0 to 1; NaN for a rule
    breakout: FloatArray = field(default=_NOT_GIVEN)  # the bar that closed beyond a figure's lines, or NaN
    points: FloatArray = field(default=_NOT_GIVEN)  # (patterns, points, 2): bar and price, padded with NaN
    lines: FloatArray = field(default=_NOT_GIVEN)  # (patterns, lines, 2 ends, 2): likewise

    def __post_init__(self) -> None:
        count = len(self.last)
        defaults = {
            "label": (0, int), "first": (0, int), "last": (0, int), "confidence": (1.0, float),
            "direction": (NEUTRAL, np.int8), "context": (0, np.int32), "known_at": (self.last, int),
            "forming": (False, bool), "quality": (np.nan, float), "breakout": (np.nan, float),
            "points": (np.empty((count, 0, 2)), float), "lines": (np.empty((count, 0, 2, 2)), float),
        }  # fmt: skip
        for name, (default, dtype) in defaults.items():
            given = getattr(self, name)
            column: Any = np.asarray(default if given is None else given, dtype)
            if column.ndim == 0:
                column = np.full(count, column)
            elif len(column) != count:
                raise ValueError(f"{name} has {len(column)} values, but last has {count}")
            object.__setattr__(self, name, column)

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def _with_columns(self, columns: dict[str, Any]) -> Spans:
        """Skips the checks: `render` slices spans once a picture."""
        spans = object.__new__(Spans)
        vars(spans).update(columns, names=self.names)
        return spans

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: Selection) -> Spans:
        return self._with_columns({name: getattr(self, name)[rows] for name in _COLUMNS})

    @classmethod
    def empty(cls, names: tuple[str, ...]) -> Spans:
        nothing = np.zeros(0, int)
        return cls(names, nothing, nothing, nothing)

    @classmethod
    def join(cls, parts: Sequence[Spans], ties: IntArray | None = None) -> Spans:
        """All the patterns of some parts that share their names. `ties` ranks the labels that end on one bar."""
        columns = {name: [getattr(part, name) for part in parts] for name in _COLUMNS}
        for name in ("points", "lines"):
            columns[name] = _equally_padded(columns[name])
        joined = parts[0]._with_columns({name: np.concatenate(column) for name, column in columns.items()})
        if ties is None:
            return joined[np.argsort(joined.last, kind="stable")]
        places = np.argsort(np.argsort(ties, kind="stable"))
        return joined[np.argsort(joined.last * len(places) + places[joined.label], kind="stable")]

    def only(self, names: tuple[str, ...]) -> Spans:
        """The patterns of some of its names, labelled by their place among those."""
        labels = np.array([names.index(name) if name in names else -1 for name in self.names], int)[self.label]
        return replace(self[labels >= 0], names=names, label=labels[labels >= 0])

    def above(self, confidence: float) -> Spans:
        """Those that are at least this confident."""
        keep = self.confidence >= confidence
        return self if keep.all() else self[keep]

    def shifted(self, bars: int | IntArray) -> Spans:
        """With every bar number raised by `bars`: one number, or one for each pattern."""
        columns = self._columns()
        for name in _BAR_COLUMNS:
            columns[name] = columns[name] + bars
        step = np.multiply.outer(bars, [1, 0]).reshape(-1, 1, 2)  # bars move, and prices stay
        columns["points"], columns["lines"] = self.points + step, self.lines + step[:, None]
        return self._with_columns(columns)

    def counts(self) -> IntArray:
        """How many there are of each name."""
        return np.bincount(self.label, minlength=len(self.names))


_COLUMNS = tuple(column.name for column in fields(Spans) if column.name != "names")


def _equally_padded(arrays: list[FloatArray]) -> list[FloatArray]:
    """Pad the second axis with NaN, to the longest."""
    longest = max(array.shape[1] for array in arrays)
    padded = [np.full((len(array), longest, *array.shape[2:]), np.nan) for array in arrays]
    for wide, array in zip(padded, arrays, strict=True):
        wide[:, : array.shape[1]] = array
    return padded


def span_iou(first: IntArray, last: IntArray, other_first: IntArray, other_last: IntArray) -> FloatArray:
    """Intersection over union, in bars. The arguments broadcast."""
    common = np.minimum(last, other_last) - np.maximum(first, other_first) + 1
    return common.clip(0) / (np.maximum(last, other_last) - np.minimum(first, other_first) + 1)
