"""The 14 patterns: seven bullish rules, whose bearish twins are the same rules on negated prices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np

from toolkit.core.arrays import Array, FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.names import name_key
from toolkit.core.spans import BEARISH, BULLISH, Condition, Spans

NAMES = (
    "morning_star", "evening_star", "bullish_engulfing", "bearish_engulfing",
    "hammer", "shooting_star", "bullish_harami", "bearish_harami",
    "inverted_hammer", "hanging_man", "piercing", "dark_cloud_cover",
    "bullish_abandoned_baby", "bearish_abandoned_baby",
)  # fmt: skip
DIRECTIONS = np.tile([BULLISH, BEARISH], len(NAMES) // 2)
CONTEXT = 7  # bars before a pattern that give it a trend and a scale
COMMON = 12  # the abandoned babies, which come last, are too rare to score
WINDOW = CONTEXT + 3
TOLERANCE = 1e-9
_CHUNK = 65_536  # bars whose temporaries fit in cache
_LEAST_FIRST_BODY = {2: 0.15, 3: 0.6}  # by a pattern's length


class _Bar:
    """One candle of many candidates, in units of R, turned so that the trend points down."""

    def __init__(self, ohlc: Array, at: Array, scale: Array, shadows: bool = True) -> None:
        def price(row: int) -> Array:
            values = ohlc[row].take(at, mode="clip")
            return np.multiply(values, scale, out=values)

        self.open, self.close = price(0), price(3)
        self.rise = self.close - self.open
        self.fall = -self.rise
        if shadows:
            one_end, other_end = price(1), price(2)
            self.high, self.low = np.maximum(one_end, other_end), np.minimum(one_end, other_end)

    @property
    def mid(self) -> Array:
        return (self.open + self.close) * 0.5

    @property
    def top(self) -> Array:
        return np.maximum(self.open, self.close)


# What must hold, and by how much it does. "With" and "against" refer to the trend before.
Conditions = Iterator[tuple[str, Array]]


def _frame(a: _Bar, c: _Bar) -> Conditions:
    yield "first body is long, with the trend", a.fall - _LEAST_FIRST_BODY[3]
    yield "third body is long, against the trend", c.rise - 0.5
    yield "third close passes the middle of the first body", c.close - a.mid


def _star(a: _Bar, b: _Bar, c: _Bar) -> Conditions:
    yield from _frame(a, c)
    yield "second body is small", 0.25 - np.abs(b.rise)
    yield "second body stays near or beyond the first close", a.close + 0.25 - b.top


def _abandoned_baby(a: _Bar, b: _Bar, c: _Bar) -> Conditions:
    yield from _frame(a, c)
    yield "second body is tiny", 0.15 - np.abs(b.rise)
    yield "gaps set the second candle apart", np.minimum(a.low, c.low) - 0.05 - b.high


def _engulfing(a: _Bar, b: _Bar) -> Conditions:
    yield "first body goes with the trend", a.fall - _LEAST_FIRST_BODY[2]
    yield "second body is long, against the trend", b.rise - 0.5
    yield "second open is near or beyond the first close", a.close + 0.1 - b.open
    yield "second close passes the first open", b.close - a.open - 0.1


def _harami(a: _Bar, b: _Bar) -> Conditions:
    yield "first body is long, with the trend", a.fall - 0.6
    yield "second body goes against the trend", b.rise - 0.15
    yield "second body is at most half the first", 0.5 * a.fall - b.rise
    yield "second open is within the first body", b.open - a.close + 0.1
    yield "second close is within the first body", a.open - b.close


def _piercing(a: _Bar, b: _Bar) -> Conditions:
    yield "first body is long, with the trend", a.fall - 0.6
    yield "second open is near or beyond the first close", a.close + 0.1 - b.open
    yield "second close passes the middle of the first body", b.close - a.mid
    yield "second close stops at the first open", a.open + 0.1 - b.close


def _pin(a: _Bar, along_trend: bool) -> Conditions:
    span = a.high - a.low
    upper, lower = a.high - a.top, np.minimum(a.open, a.close) - a.low
    long, short = (lower, upper) if along_trend else (upper, lower)
    yield "candle is tall", span - 0.75
    yield "one shadow is at least 60% of it", long - 0.6 * span
    yield "the other shadow is at most 15% of it", 0.15 * span - short


@dataclass(frozen=True)
class _Rule:
    label: int  # of the bullish form; its twin is label + 1
    length: int
    conditions: Callable[..., Conditions]


_RULES = (  # in order of precedence
    _Rule(12, 3, _abandoned_baby),
    _Rule(0, 3, _star),
    _Rule(2, 2, _engulfing),
    _Rule(10, 2, _piercing),
    _Rule(6, 2, _harami),
    _Rule(4, 1, lambda a: _pin(a, along_trend=True)),
    _Rule(8, 1, lambda a: _pin(a, along_trend=False)),
)
_RULE_OF = {rule.label + twin: rule for rule in _RULES for twin in (0, 1)}
LENGTHS = np.array([_RULE_OF[label].length for label in range(len(NAMES))])


def _context(ohlc: Array) -> tuple[Array, Array, Array]:
    """For a pattern starting on each bar from CONTEXT on: R, the context's fall, and the fall to its open."""
    opens, high, low, close = ohlc
    starts = len(opens) - CONTEXT
    span = high - low
    mean_range = span[:starts] + span[1 : starts + 1]
    for back in range(2, CONTEXT):
        mean_range += span[back : back + starts]
    mean_range /= CONTEXT
    return mean_range, opens[:starts] - close[CONTEXT - 1 : -1], opens[:starts] - opens[CONTEXT:]


def _trend(fall: Array, fall_to_open: Array) -> Conditions:
    yield "the 7 bars before it trend", fall - 1
    yield "no gap has undone the trend", fall_to_open


def _holds(conditions: Conditions) -> Array:
    return reduce(np.logical_and, (slack >= -TOLERANCE for _, slack in conditions))


def _label_starts(ohlc: Array, breaks: Array, labels: Array) -> None:
    """Label the patterns that start from bar CONTEXT on. `labels` has room for those that run past the end."""
    mean_range, fall, fall_to_open = _context(ohlc)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The trend leaves only one twin possible, so each rule runs once, on trending starts only.
        scale = np.copysign(1 / mean_range, fall)
        at = np.flatnonzero(_holds(_trend(fall * scale, fall_to_open * scale)) & (mean_range > 0))
    first, scale = at + CONTEXT, scale.take(at)
    runs = breaks.cumsum(dtype=np.int32) if breaks[1:].any() else None
    bars: list[_Bar] = []
    for length, rules in groupby(reversed(_RULES), lambda rule: rule.length):
        if length > 1:  # few first bodies are long enough for the longer rules, so the rest need no more work
            rows = np.flatnonzero(bars[0].fall >= _LEAST_FIRST_BODY[length] - TOLERANCE)
            first, scale = first.take(rows), scale.take(rows)
        # No two-candle rule looks at shadows.
        bars = [_Bar(ohlc, first + k, scale, shadows=length != 2) for k in range(length)]
        for rule in rules:
            hits = np.flatnonzero(_holds(rule.conditions(*bars)))
            if runs is not None:
                hits = hits[runs.take(first[hits] + length - 1, mode="clip") == runs.take(first[hits] - CONTEXT)]
            labels[first.take(hits) + (length - 1)] = rule.label + (scale.take(hits) < 0)


def label_bars(candles: Candles) -> Array:
    """The pattern that ends on each bar, or -1."""
    labels = np.full(len(candles), -1, np.int8)
    for start in range(CONTEXT, len(candles), _CHUNK):
        bars = slice(max(0, start - WINDOW + 1), min(start + _CHUNK, len(candles)))
        found = np.full(bars.stop - bars.start + 2, -1, np.int8)
        _label_starts(candles.ohlc[:, bars], candles.breaks[bars], found)
        labels[start : bars.stop] = found[start - bars.start : -2]
    return labels


def label_windows(windows: Array) -> Array:
    """The pattern that ends on the last bar of each (n, 4, size) window, or -1."""
    size = windows.shape[2]
    return label_bars(Candles.from_windows(windows))[size - 1 :: size]


def conditions(windows: Array, labels: Array) -> Iterator[tuple[Array, dict[str, Array]]]:
    """Each condition's slack, in units of R, for `labels` ending on the last bars of (n, 4, WINDOW) windows.

    It comes rule by rule, with the rows that it is for.
    """
    ohlc = Candles.from_windows(windows).ohlc
    first = np.arange(1, len(windows) + 1) * WINDOW - LENGTHS[labels]
    mean_range, fall, fall_to_open = (term[first - CONTEXT] for term in _context(ohlc))
    scale = np.divide(1 - 2 * (labels % 2), mean_range, out=np.zeros_like(mean_range), where=mean_range > 0)
    for rule in _RULES:
        if len(rows := np.flatnonzero(labels // 2 == rule.label // 2)):
            bars = [_Bar(ohlc, first[rows] + k, scale[rows]) for k in range(rule.length)]
            yield rows, dict([*_trend((fall * scale)[rows], (fall_to_open * scale)[rows]), *rule.conditions(*bars)])


def margins(windows: Array) -> Array:
    """The slack of every pattern's tightest condition, (n, 14). Negative means that it fails."""
    windows = np.ascontiguousarray(windows.swapaxes(0, 1)).swapaxes(0, 1)  # so that laying them end to end is free
    each = (next(conditions(windows, np.full(len(windows), label)))[1] for label in range(len(NAMES)))
    return np.stack([np.min(list(slack.values()), axis=0) for slack in each], axis=1)


class Rules:
    """The exact rules, as a pattern model."""

    names: tuple[str, ...] = NAMES
    title = "rules"
    reach, context = WINDOW, CONTEXT
    label_windows = staticmethod(label_windows)

    def scan(self, candles: Candles) -> Spans:
        labels = label_bars(candles)
        last = np.flatnonzero(labels >= 0)
        label = labels[last].astype(int)
        return Spans(
            NAMES,
            label,
            last - LENGTHS[label] + 1,
            last,
            np.ones(len(last)),
            DIRECTIONS[label],
            np.full(len(last), CONTEXT),
        )

    def _slacks(self, candles: Candles, spans: Spans) -> Iterator[tuple[IntArray, dict[str, FloatArray]]]:
        ours = [NAMES.index(key) if key in NAMES else -1 for key in map(name_key, spans.names)]
        labels = np.array(ours, int)[spans.label]
        if len(known := np.flatnonzero(labels >= 0)):
            for rows, slacks in conditions(candles.windows(spans.last[known], WINDOW), labels[known]):
                yield known[rows], slacks

    def margins(self, candles: Candles, spans: Spans) -> FloatArray:
        tightest = np.full(len(spans), np.nan)
        for rows, slacks in self._slacks(candles, spans):
            tightest[rows] = np.min(list(slacks.values()), axis=0)
        return tightest

    def explain(self, candles: Candles, spans: Spans) -> list[list[Condition]]:
        found: list[list[Condition]] = [[] for _ in range(len(spans))]
        for rows, slacks in self._slacks(candles, spans):
            for name, values in slacks.items():
                for row, slack in zip(rows.tolist(), values.tolist(), strict=True):
                    found[row].append(Condition(name, slack, slack >= -TOLERANCE, name))
        return found
