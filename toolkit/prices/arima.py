"""Extends a series with the paper's four ARIMA models: the low, and open, high and close above it.

A point forecast is flat, so the models are simulated. They work on logs divided by the local
volatility, the low counts from the last close, and their residuals are drawn together in blocks:
that keeps bars possible and pattern rates near the real ones.
"""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError

MIN_BARS = 60
_BLOCK = 10  # bars whose residuals are drawn together
_SAMPLE = 1000  # bars that choose and fit the models; residuals come from the whole series
_KEPT = 100_000  # the newest bars, whose residuals are kept
_ORDERS = ((1, 0, 0), (1, 0, 1))
_VOLATILITY_BARS = 40  # over which ranges are averaged
_QUIETEST = 20  # local volatility is at least the mean one over this, since it is divided by
_WANDER = 0.2  # twice the variance of the log price in the long run: prices stay within about a factor of 2
_MEMORY = (30, 3000)  # bars over which the price is pulled back, at least and at most


@dataclass(frozen=True, eq=False)
class Arma:
    mean: float
    ar: FloatArray  # lag polynomials, starting with 1
    ma: FloatArray
    residuals: FloatArray

    @classmethod
    def fit(cls, values: FloatArray, search: bool) -> Arma:
        """Fit by maximum likelihood; with `search`, keep the order with the best BIC."""
        from pmdarima import ARIMA

        mean = float(values.mean())
        ar, ma, sample = np.ones(1), np.ones(1), values[-_SAMPLE:] - mean
        if sample.std() > 0:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                models = [
                    ARIMA(order, with_intercept=False, maxiter=25, concentrate_scale=True).fit(
                        sample / sample.std(), cov_type="none"
                    )
                    for order in (_ORDERS if search else _ORDERS[:1])
                ]
            fitted = min(models, key=lambda model: model.bic()).arima_res_
            ar, ma = fitted.polynomial_reduced_ar, fitted.polynomial_reduced_ma
        return cls(mean, ar, ma, lfilter(ar, ma, values - mean))

    def simulate(self, draws: IntArray) -> FloatArray:
        """The series that the residuals at these positions drive."""
        return lfilter(self.ma, self.ar, self.residuals.take(draws)) + self.mean


@dataclass(frozen=True, eq=False)
class Extrapolator:
    models: tuple[Arma, ...]  # low, then open, high and close minus low
    volatility: FloatArray
    block_starts: IntArray
    last_close: float
    shift: float  # lifts a series with negative prices above zero

    @classmethod
    def fit(cls, candles: Candles, search: bool = True) -> Extrapolator:
        candles = candles[-_KEPT:]
        history = candles.history()[1:]
        usable = history > 1
        block_ends = np.flatnonzero(history[usable] > _BLOCK)
        if len(block_ends) < MIN_BARS - _BLOCK - 1:
            raise InputError(f"{candles.symbol or 'prices'}: too few unbroken bars to extend; ARIMA needs {MIN_BARS}")
        shift = 0.0 if candles.low.min() > 0 else np.ptp(candles.ohlc) - candles.low.min()
        opens, high, low, close = np.log(candles.ohlc + shift)
        to_low, from_low = low[1:] - close[:-1], (np.array([opens, high, close]) - low)[:, 1:]
        parts = np.vstack([to_low, from_low])[:, usable]  # (4, bars), in the order of `models`
        ranges = parts[2]
        volatility = uniform_filter1d(ranges, _VOLATILITY_BARS, mode="reflect").clip(ranges.mean() / _QUIETEST)
        models = tuple(Arma.fit(part / volatility, search) for part in parts)
        block_starts = block_ends[block_ends >= _BLOCK - 1] - _BLOCK + 1
        return cls(models, volatility, block_starts, float(candles.close[-1]), float(shift))

    def simulate(self, bars: int, rng: np.random.Generator) -> Candles:
        starts = rng.choice(self.block_starts, math.ceil(bars / _BLOCK))
        draws = (starts[:, None] + np.arange(_BLOCK)).ravel()[:bars]
        # Volatility retraces its real path, backwards from the newest bar and forwards again.
        scale = np.resize(np.r_[self.volatility[::-1], self.volatility], bars)
        # In logs. The low counts from the last close, and the others from the low.
        to_low, to_open, to_high, to_close = (model.simulate(draws) * scale for model in self.models)
        change = to_low + to_close
        drift = (self.models[0].mean + self.models[3].mean) * scale
        # A slow pull towards the last real price keeps a million bars within a sane range.
        memory = np.clip(_WANDER / max(change[:_KEPT].var(), 1e-12), *_MEMORY)
        close = lfilter([1.0], [1.0, 1 / memory - 1], change - drift)
        low = to_low + np.r_[0, close[:-1]]
        opens, high = low + to_open, low + to_high
        # A few bars come out with their open or close beyond the high or the low.
        high = np.maximum(high, np.maximum(opens, close))
        low = np.minimum(low, np.minimum(opens, close))
        return Candles(np.exp([opens, high, low, close]) * (self.last_close + self.shift) - self.shift)


def extrapolate(candles: Candles, bars: int, seed: int = 0) -> Candles:
    """New bars that carry on from the last one, at the series' usual step."""
    new = Extrapolator.fit(candles).simulate(bars, np.random.default_rng(seed))
    if candles.time is None:
        return Candles(new.ohlc, row=candles.rows[-1] + 1 + np.arange(bars), symbol=candles.symbol)
    step = np.sort(np.diff(candles.time))[len(candles) // 2 - 1]
    offset = None if candles.utc_offset is None else np.repeat(candles.utc_offset[-1:], bars)
    return Candles(
        new.ohlc, time=candles.time[-1] + step * np.arange(1, bars + 1), utc_offset=offset, symbol=candles.symbol
    )
