"""Extends a series with the paper's four ARIMA models: the low, and open, high and close above it.

A point forecast is flat, so the models are simulated. They work on logs divided by the local
volatility, the low counts from the last close, and their residuals are drawn together in blocks:
that keeps bars possible and pattern rates near the real ones.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from toolkit.core.arrays import Array
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError

MIN_BARS = 60
_BLOCK = 10
_SAMPLE = 1000  # bars that choose and fit the models; residuals come from the whole series
_KEPT = 100_000  # the newest bars, whose residuals are kept
_ORDERS = ((1, 0, 0), (1, 0, 1))


@dataclass(frozen=True, eq=False)
class Arma:
    mean: float
    ar: Array  # lag polynomials, starting with 1
    ma: Array
    residuals: Array

    @classmethod
    def fit(cls, values: Array, search: bool) -> Arma:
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
                    for order in _ORDERS[: None if search else 1]
                ]
            fitted = min(models, key=lambda model: model.bic()).arima_res_
            ar, ma = fitted.polynomial_reduced_ar, fitted.polynomial_reduced_ma
        return cls(mean, ar, ma, lfilter(ar, ma, values - mean))

    def simulate(self, draws: Array) -> Array:
        values = lfilter(self.ma, self.ar, self.residuals.take(draws))
        values += self.mean
        return values


@dataclass(frozen=True, eq=False)
class Extrapolator:
    models: tuple[Arma, ...]  # low, then open, high and close minus low
    volatility: Array
    block_starts: Array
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
        parts = np.array([low[1:] - close[:-1], *((price - low)[1:] for price in (opens, high, close))])[:, usable]
        volatility = uniform_filter1d(parts[2], 40, mode="reflect").clip(parts[2].mean() / 20)
        models = tuple(Arma.fit(part / volatility, search) for part in parts)
        block_starts = block_ends[block_ends >= _BLOCK - 1] - _BLOCK + 1
        return cls(models, volatility, block_starts, float(candles.close[-1]), float(shift))

    def simulate(self, bars: int, rng: np.random.Generator) -> Candles:
        starts = rng.choice(self.block_starts, -(-bars // _BLOCK))
        draws = (starts[:, None] + np.arange(_BLOCK)).ravel()[:bars]
        # Volatility retraces its real path, backwards from the newest bar and forwards again.
        scale = np.resize(np.r_[self.volatility[::-1], self.volatility], bars)
        low, opens, high, close = parts = [model.simulate(draws) for model in self.models]
        for part in parts:
            part *= scale  # in place, here and below: fresh arrays cost as much as the arithmetic
        change = low + close
        # A slow pull towards the last real price keeps a million bars within a sane range.
        memory = np.clip(0.2 / max(change[:_KEPT].var(), 1e-12), 30, 3000)
        change -= (self.models[0].mean + self.models[3].mean) * scale  # no drift
        level = lfilter([1.0], [1.0, 1 / memory - 1], change)
        ohlc = np.empty((4, bars))
        low[1:] += level[:-1]
        opens += low
        high += low
        ohlc[0], ohlc[3] = opens, level
        # A few bars come out with their open or close beyond the high or the low. `repaired` would copy them all.
        np.maximum(np.maximum(opens, level, out=close), high, out=ohlc[1])
        np.minimum(np.minimum(opens, level, out=close), low, out=ohlc[2])
        np.exp(ohlc, out=ohlc)
        ohlc *= self.last_close + self.shift
        return Candles(ohlc - self.shift if self.shift else ohlc)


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
