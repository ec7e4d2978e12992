"""Measured candles, and the places where one was looked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toolkit.core.arrays import Array, BoolArray, FloatArray, Selection


@dataclass(frozen=True, eq=False)
class Slots:
    """What the reader saw at each of n places where a candle might stand. In pixels, so y grows downwards."""

    x: FloatArray  # (n,): the centre line
    half_width: FloatArray  # (n,): of the body
    edges: FloatArray  # (4, n): y of the high, body top, body bottom and low
    error: FloatArray  # (4, n): each edge's expected error
    candle_chance: FloatArray  # (n,)
    empty_chance: FloatArray  # (n,): what these two chances leave is that of something else, such as text
    up: FloatArray  # (n,): the logit that a candle so coloured is rising, on most charts
    paint: FloatArray  # (4, n): an embedding, in which candles painted alike lie near each other
    clipped: BoolArray  # (n,): whether the candle may run on past its strip

    def __len__(self) -> int:
        return len(self.x)

    def columns(self) -> list[Array]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    def __getitem__(self, slots: Selection) -> Slots:
        return Slots(*(column[..., slots] for column in self.columns()))

    @classmethod
    def join(cls, parts: list[Slots]) -> Slots:
        by_field = zip(*(part.columns() for part in parts), strict=True)
        return cls(*(np.concatenate(columns, axis=-1) for columns in by_field))

    @property
    def high(self) -> FloatArray:
        return self.edges[0]

    @property
    def body_top(self) -> FloatArray:
        return self.edges[1]

    @property
    def body_bottom(self) -> FloatArray:
        return self.edges[2]

    @property
    def low(self) -> FloatArray:
        return self.edges[3]

    @property
    def body(self) -> FloatArray:
        """(2, n): its top and bottom."""
        return self.edges[1:3]

    @property
    def height(self) -> FloatArray:
        """From high to low."""
        return self.low - self.high

    @property
    def has_wick(self) -> BoolArray:
        """A wick of over a pixel, or over a tenth of a smaller candle."""
        longer = np.maximum(self.body_top - self.high, self.low - self.body_bottom)
        return longer > np.minimum(1.0, 0.1 * self.height)

    @property
    def opening_gaps(self) -> FloatArray:
        """How near each body's ends come to those of the body before; 0 for the first. Small in real prices."""
        return np.r_[0, body_distance(self.body[:, :-1], self.body[:, 1:])]

    @cached_property
    def usual_range(self) -> float:
        """The mean height, and a pixel so that it is never 0: the yardstick for distances in y."""
        return float(np.mean(self.height)) + 1


def body_distance(these: FloatArray, those: FloatArray) -> FloatArray:
    """Between the nearest ends of each pair of (2, n) bodies, since it is not yet known which end is the close."""
    return np.abs(these[:, None] - those[None]).min(axis=(0, 1))
