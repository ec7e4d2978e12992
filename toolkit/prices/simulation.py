"""Endless bars like a user's own, with patterns planted where waiting for them would be slow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles, repaired
from toolkit.core.errors import InputError
from toolkit.support.console import log, progress

_SEARCHED_SERIES = 3  # with more, ARIMA orders are not searched: the fits would outlast the drawing


class Simulator(Protocol):
    def simulate(self, bars: int, rng: np.random.Generator) -> Candles: ...


def mean_range(windows: FloatArray) -> FloatArray:
    """Of (n, 4, size) windows, shaped to divide them."""
    return np.maximum((windows[:, 1] - windows[:, 2]).mean(1), 1e-12)[:, None, None]


def jittered(windows: FloatArray, amount: float | FloatArray, rng: np.random.Generator) -> FloatArray:
    """Vary bodies and shadows by about `amount` mean ranges. Each opening gap stays as it was."""
    noise = rng.standard_normal((len(windows), 3, windows.shape[2])) * mean_range(windows) * amount
    body_noise, upper_noise, lower_noise = noise.swapaxes(0, 1)  # (n, size) each
    opens, high, low, close = windows.swapaxes(0, 1)
    upper, lower = high - np.maximum(opens, close), np.minimum(opens, close) - low
    drift = body_noise.cumsum(1)
    opens, close = opens + drift - body_noise, close + drift
    high = np.maximum(opens, close) + np.abs(upper + upper_noise * 0.6)
    low = np.minimum(opens, close) - np.abs(lower + lower_noise * 0.6)
    return np.stack([opens, high, low, close], axis=1)


def with_gaps(windows: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Add opening gaps to about a third of the windows: a model trained on a market without any will meet charts with them."""
    count, _, size = windows.shape
    scale = mean_range(windows) * (rng.exponential(0.25, (count, 1, 1)) * (rng.random((count, 1, 1)) < 0.35))
    return windows + np.cumsum(rng.standard_normal((count, 1, size)) * scale, axis=2)


@dataclass(frozen=True, eq=False)
class BarSource:
    """Simulators of a user's series, in proportion to the root of their lengths."""

    simulators: list[Simulator]
    weights: FloatArray

    @classmethod
    def fit(cls, series: Sequence[Candles]) -> BarSource:
        from toolkit.prices.arima import Extrapolator

        simulators: list[Simulator] = []
        lengths, problems = [], []
        for candles in progress(series, "Fitting ARIMA", len(series)):
            try:
                simulators.append(Extrapolator.fit(candles, search=len(series) <= _SEARCHED_SERIES))
                lengths.append(len(candles) ** 0.5)
            except InputError as error:
                problems.append(str(error))
        if not simulators:
            raise InputError(problems[0] if problems else "no bars are left to train on")
        for problem in problems:
            log.warning("%s; left out of the training data", problem)
        return cls(simulators, np.divide(lengths, sum(lengths)))

    def sample(self, draws: int, rng: np.random.Generator) -> BarSource:
        """At most `draws` of the simulators. Over many samples, each keeps its share."""
        if draws >= len(self.simulators):
            return self
        counts = rng.multinomial(draws, self.weights)
        return BarSource([self.simulators[n] for n in np.flatnonzero(counts)], counts[counts > 0] / draws)

    def windows(self, count: int, size: int, rng: np.random.Generator) -> FloatArray:
        """(count, 4, size) stretches that share no bar."""
        shares = zip(self.simulators, rng.multinomial(count, self.weights), strict=True)
        ohlc = np.hstack([simulator.simulate(n * size, rng).ohlc for simulator, n in shares if n])
        return ohlc.reshape(4, count, size).swapaxes(0, 1)[rng.permutation(count)]


def _from_last_close(windows: FloatArray) -> FloatArray:
    """(n, 4, size) prices, each counted from the close before it; the first bar's from its own open."""
    first_open, closes = windows[:, :1, :1], windows[:, 3:, :-1]
    return windows - np.concatenate([first_open, closes], axis=2)


def planted(windows: FloatArray, examples: FloatArray, last: IntArray) -> FloatArray:
    """Splice each (4, length) example into its (4, size) window, to end on bar `last` with no jump at either seam."""
    size, length = windows.shape[2], examples.shape[2]
    examples = examples * (mean_range(windows) / mean_range(examples))
    source = np.arange(size) - last[:, None] + length - 1  # each bar's place in the example
    inside = ((source >= 0) & (source < length))[:, None]
    source = source.clip(0, length - 1)[:, None]

    moves = np.where(inside, np.take_along_axis(_from_last_close(examples), source, 2), _from_last_close(windows))
    first_open, close_moves = windows[:, :1, :1], moves[:, 3:]  # (n, 1, 1) and (n, 1, size)
    last_close = first_open + close_moves.cumsum(2) - close_moves
    return repaired(last_close + moves)
