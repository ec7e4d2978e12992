"""Measures a chain's candles, and looks into its gaps for those that were missed or are hidden."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from detect.finder.sampling import CANDLE, EMPTY, MAX_ROWS, Strips
from toolkit.candles import Array
from toolkit.onnx_file import OnnxFile

_ROWS = np.array([32, 48, 64, 80, 96, 128, 160, 208, 272, 384, 544, 768, 1088, 1536, MAX_ROWS])
_MARGIN = 7
_ROWS_AT_ONCE = 2048  # fits in cache


@dataclass(frozen=True, eq=False)
class Slots:
    """What the reader saw at each place where a candle might stand."""

    x: Array
    half_width: Array
    edges: Array  # (n, 4): high, body top, body bottom, low
    error: Array  # (n, 4): each edge's expected error, in pixels
    kind: Array  # (n, 3): the chances of a candle, an empty slot and something else
    up: Array  # the logit that a candle so coloured is rising, on most charts
    paint: Array  # (n, 4): near each other for candles painted alike
    clipped: Array  # whether the candle may run on past its strip

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | Array) -> Slots:
        return Slots(*(column[rows] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: list[Slots]) -> Slots:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def usual_range(self) -> float:
        return float(np.mean(self.edges[:, 3] - self.edges[:, 0])) + 1


class ChartReader:
    """Reads strips of one image at one pitch."""

    def __init__(self, reader: OnnxFile, image: Array, pitch: float) -> None:
        self._reader, self._strips = reader, Strips(image, pitch)
        self.pitch, (self._height, self._width) = pitch, image.shape[:2]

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
        return Slots(
            x + summary[:, 3] * self.pitch, summary[:, 4].clip(0.1, 0.5) * self.pitch, np.sort(edges, 1) + start[:, None],
            np.exp(error), kind / kind.sum(1, keepdims=True), summary[:, 5], summary[:, 6:], clipped,
        )  # fmt: skip

    def read(self, x: Array, top: Array, bottom: Array, retries: int = 2) -> Slots:
        """Where a strip turns out badly aimed or too short, it is cut again."""
        slots = self._once(x, top, bottom)
        astray = np.abs(slots.x - x) > 0.3 + 0.06 * self.pitch
        again = np.flatnonzero((slots.clipped | astray) & (slots.kind[:, CANDLE] > 0.1))
        if len(again) and retries:
            high, low = slots.edges[again, 0], slots.edges[again, 3]
            more = np.where(slots.clipped[again], (low - high) / 2 + 20, 4)
            better = self.read(slots.x[again], high - more, low + more, retries - 1)
            for column, values in zip(vars(slots).values(), vars(better).values(), strict=True):
                column[again] = values
        return slots

    def _around(self, x: Array, near: Array, usual_range: float) -> Slots:
        """Read slots whose candles, if any, would lie near the (n, k) edges of their neighbours."""
        return self.read(x, near.min(1) - usual_range / 2, near.max(1) + usual_range / 2)

    def between(self, candles: Slots, before: Array) -> Slots:
        """Read the slots in the gap after each of the candles `before`."""
        counts = (np.diff(candles.x)[before] / self.pitch).round().astype(int)
        x = [np.linspace(*candles.x[n : n + 2], count + 1)[1:-1] for n, count in zip(before, counts, strict=True)]
        owner = np.repeat(before, [len(part) for part in x])
        near = np.hstack([candles.edges[owner], candles.edges[owner + 1]])
        return self._around(np.concatenate([[], *x]), near, candles.usual_range)

    def filled(self, candles: Slots) -> tuple[Slots, Slots]:
        """With the candles that the spotter missed in the gaps; and the slots there that hold none."""
        gaps = np.flatnonzero(np.diff(candles.x) > 1.5 * self.pitch)
        extra = self.between(candles, gaps)
        # In a chart that leaves no slots empty, a slot that is not empty is most likely a candle.
        seamless = np.sum(extra.kind[:, EMPTY] > 0.5) <= len(candles) // 25
        likely = extra.kind[:, CANDLE] > np.where(seamless & (extra.kind[:, EMPTY] < 0.3), 0.1, 0.7)
        candles = Slots.join([candles, extra[likely]])
        candles = candles[np.argsort(candles.x)]
        return candles[np.r_[True, np.diff(candles.x) > 0.5 * self.pitch]], extra[~likely]

    def extended(self, candles: Slots, left: float, right: float) -> Slots:
        """Follow the candles outwards from both ends, as far as they go between `left` and `right`."""
        parts, ends, sides = [candles], candles[np.array([0, -1])], np.array([-1, 1])
        usual_range, flat = candles.usual_range, np.zeros(2)
        while (open_ := ((x := ends.x + sides * self.pitch) > max(left, 0)) & (x < min(right, self._width))).any():
            ends = self._around(x[open_], ends.edges[open_], usual_range)
            # A dashed line is a row of dojis, so a flat candle has to be very convincing, and few may follow.
            flat = (flat[open_] + 1) * (np.ptp(ends.edges, axis=1) < 2)
            real = (
                (ends.kind[:, CANDLE] > np.where(flat, 0.99, 0.9))
                & (flat < 3)
                & (np.abs(ends.x - x[open_]) < 0.3 * self.pitch)
            )
            ends, sides, flat = ends[real], sides[open_][real], flat[real]
            parts.append(ends)
        candles = Slots.join(parts)
        return candles[np.argsort(candles.x)]
