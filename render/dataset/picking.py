"""Chooses the bars that each picture shows, and labels them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from toolkit.core.arrays import Array
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.core.spans import DEFAULT_CONFIDENCE, Spans
from toolkit.patterns.examples import find_examples
from toolkit.patterns.spans import PatternModel
from toolkit.prices.simulation import BarSource, jittered, planted, with_gaps

if TYPE_CHECKING:
    from toolkit.learning.marks import Marked

UNSURE = (0.15, 0.85)  # a picture with a confidence in this range is passed over
_ON_LAST_CANDLE = 0.45
_ATTEMPTS = 12
_AS_IT_COMES, _NEAR_MISS, _NOTHING = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Shot:
    """The bars of one picture, and every pattern that they show with its context."""

    ohlc: Array
    spans: Spans
    origin: int = -1  # of real bars: where the first lies among all those of its split


def _label(model: PatternModel, stretches: Sequence[Array]) -> tuple[list[Spans], Array]:
    """Each stretch's patterns, and whether the model is sure of all its answers there."""
    starts = np.cumsum([0, *(ohlc.shape[1] for ohlc in stretches)])
    breaks = np.zeros(starts[-1], bool)
    breaks[starts[:-1]] = True
    spans = model.scan(Candles(np.hstack(stretches), breaks))
    doubts = spans.last[(spans.confidence > UNSURE[0]) & (spans.confidence < UNSURE[1])]
    spans = spans.above(DEFAULT_CONFIDENCE)
    rows = np.searchsorted(spans.last, starts)
    local = spans.shifted(-np.repeat(starts[:-1], np.diff(rows)))
    return [local[a:b] for a, b in zip(rows, rows[1:], strict=False)], np.diff(np.searchsorted(doubts, starts)) == 0


def _places(bars: Array, reach: int, rng: np.random.Generator) -> Array:
    """The bar on which each picture's chosen pattern ends."""
    return np.where(rng.random(len(bars)) < _ON_LAST_CANDLE, bars - 1, rng.integers(reach - 1, bars))


@dataclass(frozen=True, eq=False)
class Simulation:
    """Makes training pictures: simulated bars, most with an example planted and confirmed by the labeller."""

    model: PatternModel
    source: BarSource
    examples: list[Array]
    weights: Array  # how often each class is planted

    @classmethod
    def prepare(
        cls, model: PatternModel, source: BarSource, real: Sequence[Candles], count: int, seed: int
    ) -> Simulation:
        rng = np.random.default_rng(seed)
        simulated = Candles.from_windows(source.windows(int(np.clip(count // 500, 30, 300)), 1000, rng))
        recent = [candles[-(30_000 + count) // len(real) :] for candles in real]
        examples = find_examples(model, [simulated, *recent], model.reach, rng)
        counts = np.array([len(found) for found in examples], float)
        if not counts.any():
            raise InputError("the labeller finds no pattern in these prices")
        # Classes that seldom come by themselves are planted up to twice as often.
        return cls(model, source, examples, (counts > 0) * (2 - counts / counts.max()))

    def part(self, count: int, total: int, rng: np.random.Generator) -> Simulation:
        """With only as many examples and series as `count` of `total` pictures can use, since it is sent to a worker."""
        each = 20 + count // int(np.count_nonzero(self.weights))
        examples = [found[rng.permutation(len(found))[:each]] for found in self.examples]
        source = self.source.sample(4 + 10 * len(self.source.simulators) * count // total, rng)
        return replace(self, examples=examples, source=source)

    def _wishes(self, count: int, rng: np.random.Generator) -> Array:
        """A class for each picture, or another kind of wish; evenly spread, however few the pictures."""
        planting = min(0.75, 0.25 + 0.05 * int(np.count_nonzero(self.weights)))  # one class must not be everywhere
        shares = np.r_[np.array([0.3, 0.45, 0.25]) * (1 - planting), planting * self.weights / self.weights.sum()]
        evenly = (np.arange(count) + rng.random()) / count
        return rng.permutation(np.searchsorted(shares.cumsum()[:-1], evenly) + _NOTHING)

    def shots(self, count: int, candles: tuple[int, int], rng: np.random.Generator) -> list[Shot]:
        wishes = self._wishes(count, rng)
        shots: dict[int, Shot] = {}
        for attempt in range(10 * _ATTEMPTS):
            pending = np.array([n for n in range(count) if n not in shots], int)
            if not len(pending):
                return [shots[n] for n in range(count)]
            wish = wishes[pending] if attempt < _ATTEMPTS else np.full(len(pending), _AS_IT_COMES)
            bars = rng.integers(candles[0], candles[1] + 1, len(pending))
            windows = self.source.windows(len(pending), candles[1], rng)
            plant = np.where(wish == _NEAR_MISS, rng.choice(np.flatnonzero(self.weights), len(wish)), wish)
            if len(rows := np.flatnonzero(plant >= 0)):
                picks = rng.integers(np.array([len(found) for found in self.examples])[plant[rows]])
                chosen = np.array([self.examples[label][pick] for label, pick in zip(plant[rows], picks, strict=True)])
                amount = np.where(wish[rows] == _NEAR_MISS, 0.22, 0.07 / (1 + attempt))[:, None, None]
                windows[rows] = planted(
                    windows[rows], jittered(chosen, amount, rng), _places(bars[rows], self.model.reach, rng)
                )
            windows = with_gaps(windows, rng)
            stretches = [window[:, :n] for window, n in zip(windows, bars, strict=True)]
            for n, wanted, ohlc, spans, sure in zip(
                pending.tolist(), wish.tolist(), stretches, *_label(self.model, stretches), strict=True
            ):
                if sure and (wanted in spans.label.tolist() if wanted >= 0 else wanted != _NOTHING or not len(spans)):
                    shots[n] = Shot(ohlc, spans)
        raise InputError("the labeller is unsure of nearly every chart; mark more examples, or show fewer candles")


def _by_marks(shot: Shot, marks: Spans, searched: Array, context: int) -> Shot:
    """The user's marks take the place of the labeller's word, wherever the user looked."""
    own = marks[(marks.first - context >= shot.origin) & (marks.last < shot.origin + shot.ohlc.shape[1])].shifted(
        -shot.origin
    )
    guessed = shot.spans[~searched[shot.origin + shot.spans.last, shot.spans.label]]
    return Shot(shot.ohlc, Spans.join([own, guessed]), shot.origin)


def marked_shots(
    model: PatternModel, marked: Sequence[Marked], count: int, candles: tuple[int, int], rng: np.random.Generator
) -> list[Shot]:
    """As `real_shots`, from the stretches that the user went through."""
    joined = Candles.join([part.candles for part in marked])
    starts = np.cumsum([0, *(len(part.candles) for part in marked)])
    marks = Spans.join([part.spans.shifted(start) for part, start in zip(marked, starts, strict=False)])
    known = np.array([marks.names.index(name) for name in model.names])  # the labeller lacks names with too few marks
    searched = np.concatenate([part.searched for part in marked])[:, known]
    marks = marks[np.isin(marks.label, known)]
    marks = replace(marks, names=model.names, label=np.searchsorted(known, marks.label))
    joined = replace(joined, breaks=joined.breaks | ~searched.any(1))
    shots = [shot for shot, _ in _windows(model, joined, marks, count, candles, rng)][:count]
    return [_by_marks(shot, marks, searched, model.context) for shot in shots]


def real_shots(
    model: PatternModel, series: Sequence[Candles], count: int, candles: tuple[int, int], rng: np.random.Generator
) -> list[Shot]:
    """Up to `count` different windows: one for each pattern, taking the classes in turn, and some taken blindly."""
    if not series or not count:
        return []
    joined = Candles.join([part[-max(2000, 100 * count // len(series)) :] for part in series])
    spans = model.scan(joined).above(DEFAULT_CONFIDENCE)
    return [shot for shot, sure in _windows(model, joined, spans, count, candles, rng) if sure][:count]


def _windows(
    model: PatternModel, joined: Candles, spans: Spans, count: int, candles: tuple[int, int], rng: np.random.Generator
) -> list[tuple[Shot, bool]]:
    history = joined.history()
    by_class = [rng.permutation(spans.last[spans.label == label]) for label in range(len(model.names))]
    blind = rng.permutation(np.arange(candles[1] - 1, len(joined), candles[1]))
    queues = [*by_class, *np.array_split(blind[: max(len(spans), count) // 4 + 1], max(1, len(by_class) // 5))]
    anchors = np.array([bar for turn in zip_longest(*queues) for bar in turn if bar is not None], int)[: 2 * count + 20]
    bars = rng.integers(candles[0], candles[1] + 1, len(anchors))
    last = np.minimum(anchors + bars - 1 - _places(bars, model.reach, rng), len(joined) - 1)
    fits = np.flatnonzero(history[last] >= bars)
    fits = fits[np.sort(np.unique(last[fits], return_index=True)[1])]
    if not len(fits):
        return []
    firsts = (last - bars + 1)[fits]
    stretches = [joined.ohlc[:, first : first + n] for first, n in zip(firsts, bars[fits], strict=True)]
    labelled = zip(stretches, *_label(model, stretches), firsts.tolist(), strict=True)
    return [(Shot(ohlc, found, first), sure) for ohlc, found, sure, first in labelled]
