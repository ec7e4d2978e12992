"""Measures a chain's candles, and looks into its gaps for those that were missed or are hidden."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect.finder.sampling import CANDLE, EMPTY, MAX_ROWS, Strips
from detect.finder.spotting import Spots
from toolkit.core.arrays import Array, BoolArray, FloatArray, Selection
from toolkit.support.onnx_file import OnnxFile

_ROWS = np.array([32, 48, 64, 80, 96, 128, 160, 208, 272, 384, 544, 768, 1088, 1536, MAX_ROWS])
_MARGIN = 7
_ROWS_AT_ONCE = 2048  # fits in cache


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

    @cached_property
    def usual_range(self) -> float:
        """The mean height, and a pixel so that it is never 0: the yardstick for distances in y."""
        return float(np.mean(self.height)) + 1


def _spaced(candles: Slots, pitch: float) -> Slots:
    """Left to right, and one to a slot."""
    order = np.argsort(candles.x)
    return candles[order[np.diff(candles.x[order], prepend=-np.inf) > 0.5 * pitch]]


class ChartReader:
    """Reads strips of one image at one pitch."""

    def __init__(self, reader: OnnxFile, image: Array, pitch: float) -> None:
        self._reader, self._strips = reader, Strips(image, pitch)
        self.image, self.pitch, (self._height, self._width) = image, pitch, image.shape[:2]

    def _once(self, x: Array, top: Array, bottom: Array) -> Slots:
        top, bottom = top.clip(0, self._height), bottom.clip(0, self._height)
        rows = _ROWS[np.searchsorted(_ROWS, bottom - top + 2 * _MARGIN).clip(max=len(_ROWS) - 1)]
        start = ((top + bottom - rows) / 2).round()
        edges, error, summary = np.empty((len(x), 4)), np.empty((len(x), 4)), np.empty((len(x), 10))
        for size in np.unique(rows).tolist():
            alike, step = np.flatnonzero(rows == size), max(1, _ROWS_AT_ONCE // size)
            for part in (alike[at : at + step] for at in range(0, len(alike), step)):
                edges[part], error[part], summary[part] = self._reader.run(self._strips.cut(x[part], start[part], size))
        clipped = ((edges.min(1) < 3) & (start > 0)) | ((edges.max(1) > rows - 3) & (start + rows < self._height))
        kind = np.exp(summary[:, :3] - summary[:, :3].max(1, keepdims=True))
        kind /= kind.sum(1, keepdims=True)
        return Slots(
            x + summary[:, 3] * self.pitch, summary[:, 4].clip(0.1, 0.5) * self.pitch, np.sort(edges, 1).T + start,
            np.exp(error).T, kind[:, CANDLE], kind[:, EMPTY], summary[:, 5], summary[:, 6:].T, clipped,
        )  # fmt: skip

    def read(self, x: Array, top: Array, bottom: Array, retries: int = 2) -> Slots:
        """Where a strip turns out badly aimed or too short, it is cut again."""
        slots = self._once(x, top, bottom)
        astray = np.abs(slots.x - x) > 0.3 + 0.06 * self.pitch
        again = np.flatnonzero((slots.clipped | astray) & (slots.candle_chance > 0.1))
        if len(again) and retries:
            high, low = slots.high[again], slots.low[again]
            more = np.where(slots.clipped[again], (low - high) / 2 + 20, 4)
            better = self.read(slots.x[again], high - more, low + more, retries - 1)
            for column, values in zip(slots.columns(), better.columns(), strict=True):
                column[..., again] = values
        return slots

    def _around(self, x: Array, near: Array, usual_range: float) -> Slots:
        """Read slots whose candles, if any, would lie near the (k, n) edges of their neighbours."""
        return self.read(x, near.min(0) - usual_range / 2, near.max(0) + usual_range / 2)

    def _between(self, candles: Slots, before: Array) -> Slots:
        """Read the slots in the gap after each of the candles `before`."""
        counts = (np.diff(candles.x)[before] / self.pitch).round().astype(int)
        x = [
            np.linspace(candles.x[n], candles.x[n + 1], count + 1)[1:-1]
            for n, count in zip(before, counts, strict=True)
        ]
        owner = np.repeat(before, [len(part) for part in x])
        near = np.vstack([candles.edges[:, owner], candles.edges[:, owner + 1]])
        return self._around(np.concatenate([[], *x]), near, candles.usual_range)

    def filled(self, candles: Slots) -> tuple[Slots, Slots]:
        """With the candles that the spotter missed in the gaps; and the slots there that hold none."""
        gaps = np.flatnonzero(np.diff(candles.x) > 1.5 * self.pitch)
        if not len(gaps):
            return _spaced(candles, self.pitch), candles[:0]
        extra = self._between(candles, gaps)
        # In a chart that leaves no slots empty, a slot that is not empty is most likely a candle.
        seamless = np.sum(extra.empty_chance > 0.5) <= len(candles) // 25
        likely = extra.candle_chance > np.where(seamless & (extra.empty_chance < 0.3), 0.1, 0.7)
        likely &= ~self.on_a_line(extra)
        return _spaced(Slots.join([candles, extra[likely]]), self.pitch), extra[~likely]

    def _next(self, end: Slots, side: int, limits: tuple[float, float], usual_range: float, weekends: bool) -> Slots:
        """The candle beyond `end`, in the next slot or else across a weekend. Empty if there is none."""
        for slots, needed in (([1], 0.9), ([2, 3, 4], 0.985))[: 1 + weekends]:
            x = end.x + side * self.pitch * np.array(slots)
            x = x[(x > limits[0]) & (x < limits[1])]
            seen = self._around(x, end.edges.repeat(len(x), 1), usual_range)
            real = (seen.candle_chance > needed) & (np.abs(seen.x - x) < 0.3 * self.pitch) & ~self.on_a_line(seen)
            real &= (len(slots) == 1) | (seen.has_wick & (seen.error.max(0) < 1))
            if real.any():
                break
        return seen[real][:1]

    def extended(self, candles: Slots, left: float, right: float) -> Slots:
        """Follow the candles outwards from both ends, as far as they go between `left` and `right`."""
        parts = [candles]
        weekends = len(candles) < 10 or 14 * int(np.sum(np.diff(candles.x) > 2.5 * self.pitch)) > len(candles)
        for end, side in ((candles[:1], -1), (candles[-1:], 1)):
            while len(end := self._next(end, side, (left, min(right, self._width)), candles.usual_range, weekends)):
                parts.append(end)
        return _spaced(Slots.join(parts), self.pitch)

    def across_gaps(self, candles: Slots, spots: Spots) -> Slots:
        """With the candles that carry on from either end after the price leapt, and are too few to form a chain."""
        parts = [candles]
        for end, side in ((candles[:1], -1), (candles[-1:], 1)):
            while len(end):
                x = end.x[0] + side * self.pitch
                ahead = spots[np.abs(spots.x - x) < 0.45 * self.pitch]
                if not len(ahead):
                    break
                seen = self.read(np.full(len(ahead), x), ahead.top, ahead.bottom)
                alike = np.linalg.norm(seen.paint[:, :, None] - candles.paint[:, None], axis=0).min(1) < 0.35
                alike &= np.abs(seen.half_width - np.median(candles.half_width)) < 0.1 * self.pitch
                sure = (seen.candle_chance > 0.7) & (seen.error.max(0) < 0.6)
                in_step = np.abs(seen.x - x) < 0.3 * self.pitch
                parts.append(end := seen[alike & sure & in_step & seen.has_wick][:1])
        return _spaced(Slots.join(parts), self.pitch)

    def on_a_line(self, slots: Slots) -> Array:
        """Flat "candles" that lie on a horizontal line: a dashed one is a row of dojis."""
        flat = slots.height < 2.5
        for n in np.flatnonzero(flat):
            y = int(slots.edges[:, n].mean())
            above, *on, below = self.image[np.clip([y - 4, y - 1, y, y + 1, y + 4], 0, self._height - 1)].astype(
                np.int16
            )
            flat[n] = np.mean(np.minimum(np.abs(on - above), np.abs(on - below)).max((0, 2)) > 30) > 0.25
        return flat

    def covered(self, vacant: Slots, candles: Slots) -> Array:
        """Which vacant slots have another colour than the chart's background."""

        if not len(vacant):
            return np.zeros(0, bool)

        def colours(x: Array, y: Array) -> Array:
            return self.image[y.astype(int).clip(0, self._height - 1), x.astype(int).clip(0, self._width - 1)]

        background = np.median(colours(candles.x + self.pitch / 2, candles.high - 4), axis=0)
        near = candles[np.searchsorted(candles.x, vacant.x).clip(max=len(candles) - 1)]
        rows = np.linspace(near.high - 8, near.low + 8, 15)
        across = vacant.x + self.pitch * np.array([-0.45, -0.3, 0, 0.3, 0.45])[:, None, None]  # a grid line is no cover
        return np.abs(np.median(np.concatenate(colours(across, rows)), axis=0) - background).max(1) > 20
