"""Chooses the bars that each picture shows, and labels them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from render.dataset.settings import bars_in_view
from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.core.spans import DEFAULT_CONFIDENCE, Spans
from toolkit.patterns.examples import find_examples, within
from toolkit.patterns.spans import PatternModel
from toolkit.prices.simulation import BarSource, jittered, planted, with_gaps

if TYPE_CHECKING:
    from toolkit.learning.marks import Marked

UNSURE = (0.15, 0.85)  # a picture with a confidence in this range is passed over
_ON_LAST_CANDLE = 0.45  # the share of chosen patterns that end there, as those do that a trader is looking at

# A train picture's goal is a class to plant, or one of these.
_AS_IT_COMES, _NEAR_MISS, _NOTHING = -1, -2, -3
_UNPLANTED_SHARES = np.array([0.3, 0.45, 0.25])  # of _NOTHING, _NEAR_MISS and _AS_IT_COMES
_ATTEMPTS = 12  # at a picture's goal; after that it takes bars as they come
_NEAR_MISS_JITTER, _EXAMPLE_JITTER = 0.22, 0.07  # in mean ranges: enough to break most examples, and few


@dataclass(frozen=True, eq=False)
class Window:
    """The bars of one picture, and every pattern that they show with its context."""

    ohlc: FloatArray  # (4, bars)
    spans: Spans
    origin: int = -1  # of real bars: where the first lies among all those of its split


def _label(model: PatternModel, stretches: Sequence[FloatArray]) -> tuple[list[Spans], BoolArray]:
    """Each (4, bars) stretch's patterns, and whether the model is sure of all its answers there."""
    starts = np.cumsum([0, *(ohlc.shape[1] for ohlc in stretches)])
    breaks = np.zeros(starts[-1], bool)
    breaks[starts[:-1]] = True
    spans = model.scan(Candles(np.hstack(stretches), breaks))
    doubts = spans.last[(spans.confidence > UNSURE[0]) & (spans.confidence < UNSURE[1])]
    spans = spans.above(DEFAULT_CONFIDENCE)
    rows = np.searchsorted(spans.last, starts)
    local = spans.shifted(-np.repeat(starts[:-1], np.diff(rows)))
    return [local[a:b] for a, b in zip(rows, rows[1:], strict=False)], np.diff(np.searchsorted(doubts, starts)) == 0


def _places(bars: IntArray, reach: int, rng: np.random.Generator) -> IntArray:
    """The bar on which each picture's chosen pattern ends."""
    return np.where(rng.random(len(bars)) < _ON_LAST_CANDLE, bars - 1, rng.integers(reach - 1, bars))


@dataclass(frozen=True, eq=False)
class Simulation:
    """Makes training pictures: simulated bars, most with an example planted and confirmed by the labeller."""

    model: PatternModel
    source: BarSource
    examples: list[FloatArray]  # of each class, (n, 4, reach)
    weights: FloatArray  # how often each class is planted

    @classmethod
    def prepare(
        cls, model: PatternModel, source: BarSource, real: Sequence[Candles], count: int, seed: int
    ) -> Simulation:
        rng = np.random.default_rng(seed)
        simulated = Candles.from_windows(source.windows(int(np.clip(count // 500, 30, 300)), 1000, rng))
        recent = [candles[-(30_000 + count) // len(real) :] for candles in real]
        examples = find_examples(model, [simulated, *recent], bars_in_view(model), rng)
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

    def _goals(self, count: int, rng: np.random.Generator) -> IntArray:
        """One for each picture; evenly spread, however few the pictures."""
        planting = min(0.75, 0.25 + 0.05 * int(np.count_nonzero(self.weights)))  # one class must not be everywhere
        shares = np.r_[_UNPLANTED_SHARES * (1 - planting), planting * self.weights / self.weights.sum()]
        evenly = (np.arange(count) + rng.random()) / count
        return rng.permutation(np.searchsorted(shares.cumsum()[:-1], evenly) + _NOTHING)

    def _attempt(
        self, goals: IntArray, candles: tuple[int, int], jitter: float, rng: np.random.Generator
    ) -> list[FloatArray]:
        """For each goal, (4, bars) prices that may meet it."""
        bars = rng.integers(candles[0], candles[1] + 1, len(goals))
        ohlc = self.source.windows(len(goals), candles[1], rng)  # (goals, 4, most candles)
        labels = np.where(goals == _NEAR_MISS, rng.choice(np.flatnonzero(self.weights), len(goals)), goals)
        rows = np.flatnonzero(labels >= 0)
        if len(rows):
            picks = rng.integers(np.array([len(found) for found in self.examples])[labels[rows]])
            chosen = np.array([self.examples[label][pick] for label, pick in zip(labels[rows], picks, strict=True)])
            amount = np.where(goals[rows] == _NEAR_MISS, _NEAR_MISS_JITTER, jitter)[:, None, None]
            varied = jittered(chosen, amount, rng)
            ohlc[rows] = planted(ohlc[rows], varied, _places(bars[rows], bars_in_view(self.model), rng))
        return [prices[:, :count] for prices, count in zip(with_gaps(ohlc, rng), bars, strict=True)]

    def windows(self, count: int, candles: tuple[int, int], rng: np.random.Generator) -> list[Window]:
        all_goals = self._goals(count, rng)
        done: dict[int, Window] = {}
        for attempt in range(10 * _ATTEMPTS):
            pending = [n for n in range(count) if n not in done]
            if not pending:
                return [done[n] for n in range(count)]
            goals = all_goals[pending] if attempt < _ATTEMPTS else np.full(len(pending), _AS_IT_COMES)
            stretches = self._attempt(goals, candles, _EXAMPLE_JITTER / (1 + attempt), rng)
            found, certain = _label(self.model, stretches)
            for n, goal, ohlc, spans, sure in zip(pending, goals.tolist(), stretches, found, certain, strict=True):
                if sure and _meets(goal, spans):
                    done[n] = Window(ohlc, spans)
        raise InputError("the labeller is unsure of nearly every chart; mark more examples, or show fewer candles")


def _meets(goal: int, spans: Spans) -> bool:
    if goal == _NOTHING:
        return not len(spans)
    return goal < 0 or goal in spans.label.tolist()


def _by_marks(window: Window, marks: Spans, searched: BoolArray, context: int) -> Window:
    """The user's marks take the place of the labeller's word, wherever the user looked: `searched`, (bars, names)."""
    start, stop = window.origin, window.origin + window.ohlc.shape[1]
    in_view = (marks.first - np.maximum(marks.context, context) >= start) & (marks.last < stop)
    guessed = window.spans[~searched[start + window.spans.last, window.spans.label]]
    return Window(window.ohlc, Spans.join([marks[in_view].shifted(-start), guessed]), start)


def marked_windows(
    model: PatternModel, marked: Sequence[Marked], count: int, candles: tuple[int, int], rng: np.random.Generator
) -> list[Window]:
    """As `real_windows`, from the stretches that the user went through."""
    joined = Candles.join([part.candles for part in marked])
    starts = np.cumsum([0, *(len(part.candles) for part in marked)])
    marks = Spans.join([part.spans.shifted(start) for part, start in zip(marked, starts, strict=False)])
    known = np.array([marks.names.index(name) for name in model.names])  # the labeller lacks names with too few marks
    searched = np.concatenate([part.searched for part in marked])[:, known]
    marks = marks[np.isin(marks.label, known)]
    marks = replace(marks, names=model.names, label=np.searchsorted(known, marks.label))
    joined = replace(joined, breaks=joined.breaks | ~searched.any(1))
    windows = [window for window, _ in _windows_around(model, joined, marks, count, candles, rng)][:count]
    return [_by_marks(window, marks, searched, model.context) for window in windows]


def real_windows(
    model: PatternModel, series: Sequence[Candles], count: int, candles: tuple[int, int], rng: np.random.Generator
) -> list[Window]:
    """Up to `count` different windows: one for each pattern, taking the classes in turn, and some taken blindly."""
    if not series or not count:
        return []
    joined = Candles.join([part[-max(2000, 100 * count // len(series)) :] for part in series])
    spans = model.scan(joined).above(DEFAULT_CONFIDENCE)
    return [window for window, sure in _windows_around(model, joined, spans, count, candles, rng) if sure][:count]


def _windows_around(
    model: PatternModel, joined: Candles, spans: Spans, count: int, candles: tuple[int, int], rng: np.random.Generator
) -> list[tuple[Window, bool]]:
    """Windows that show the `spans`, each with whether the model is sure of all its answers there."""
    history = joined.history()
    spans = within(spans, bars_in_view(model))
    by_class = [rng.permutation(spans.known_at[spans.label == label]) for label in range(len(model.names))]
    blind = rng.permutation(np.arange(candles[1] - 1, len(joined), candles[1]))
    queues = [*by_class, *np.array_split(blind[: max(len(spans), count) // 4 + 1], max(1, len(by_class) // 5))]
    anchors = np.array([bar for turn in zip_longest(*queues) for bar in turn if bar is not None], int)[: 2 * count + 20]
    bars = rng.integers(candles[0], candles[1] + 1, len(anchors))
    last = np.minimum(anchors + bars - 1 - _places(bars, bars_in_view(model), rng), len(joined) - 1)
    fits = np.flatnonzero(history[last] >= bars)
    fits = fits[np.sort(np.unique(last[fits], return_index=True)[1])]
    if not len(fits):
        return []
    firsts = (last - bars + 1)[fits]
    stretches = [joined.ohlc[:, first : first + n] for first, n in zip(firsts, bars[fits], strict=True)]
    labelled = zip(stretches, *_label(model, stretches), firsts.tolist(), strict=True)
    return [(Window(ohlc, found, first), sure) for ohlc, found, sure, first in labelled]
