"""Measures a chain's candles, and looks into its gaps for those that were missed or are hidden."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from detect.finder.sampling import CANDLE, EMPTY, MAX_ROWS, Strips
from detect.finder.spotting import Spots
from toolkit.candles import Array
from toolkit.onnx_file import OnnxFile

_ROWS = np.array([32, 48, 64, 80, 96, 128, 160, 208, 272, 384, 544, 768, 1088, 1536, MAX_ROWS])
_MARGIN = 7
_ROWS_AT_ONCE = 2048  # fits in cache
_PAST_THE_ENDS = 12  # slots tried beyond each end of a chain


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

    def between(self, candles: Slots, before: Array, ends: bool = False) -> Slots:
        """Read the slots in the gap after each of the candles `before`, and with `ends` the one beyond each end."""
        aims = []
        for n in before.tolist():
            count = round((candles.x[n + 1] - candles.x[n]) / self.pitch)
            near = candles.edges[n : n + 2]
            aims += [(x, near.min(), near.max()) for x in np.linspace(candles.x[n], candles.x[n + 1], count + 1)[1:-1]]
        for n, side in ((0, -1), (-1, 1)) if ends else ():
            if 0 < (x := candles.x[n] + side * self.pitch) < self._width:
                aims.append((x, candles.edges[n, 0], candles.edges[n, 3]))
        x, top, bottom = np.reshape(aims, (-1, 3)).T
        return self.read(x, top - candles.usual_range / 2, bottom + candles.usual_range / 2)

    def follow(self, chain: Spots) -> tuple[Slots, Slots]:
        """A chain's candles, and the slots among them that hold none."""
        seen = self.read(chain.x, chain.top, chain.bottom)
        candles = seen[seen.kind[:, CANDLE] * 2 + chain.score > 1.35]
        if len(candles) < max(2, len(seen) / 2):
            return candles[:0], candles[:0]
        vacant = []
        gaps = np.flatnonzero(np.diff(candles.x) > 1.5 * self.pitch)
        seamless = len(gaps) <= max(1, len(candles) // 12)
        for _ in range(_PAST_THE_ENDS):
            extra = self.between(candles, gaps, ends=True)
            inside = (extra.x > candles.x[0]) & (extra.x < candles.x[-1])
            alone = np.abs(extra.x[:, None] - candles.x).min(1) > 0.6 * self.pitch
            # Within a chart that leaves no slots empty, a slot that is not empty is most likely a candle.
            needed = np.where(inside, np.where(seamless & (extra.kind[:, EMPTY] < 0.2), 0.2, 0.7), 0.95)
            real = alone & (extra.kind[:, CANDLE] > needed)
            vacant.append(extra[inside & ~real])
            candles, gaps = Slots.join([candles, extra[real]]), gaps[:0]
            candles = candles[np.argsort(candles.x)]
            if not (real & ~inside).any():
                break
        return candles[np.r_[True, np.diff(candles.x) > 0.5 * self.pitch]], Slots.join(vacant)
