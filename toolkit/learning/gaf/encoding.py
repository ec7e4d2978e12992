"""Gramian angular fields: windows of bars as small images."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from toolkit.core.arrays import FloatArray
from toolkit.core.errors import UsageError
from toolkit.patterns.classic import CONTEXT

COSINE_SUM, SINE_DIFFERENCE, SINE_SUM = range(3)


def unit_scaled(values: FloatArray, axes: int = 1) -> FloatArray:
    """Min-max scaling over the last `axes` axes."""
    rows = values.reshape(-1, math.prod(values.shape[-axes:]))
    columns = np.ascontiguousarray(rows.T)  # NumPy is slow along short rows
    columns = columns - columns.min(0)
    extent = columns.max(0)
    return (columns / np.where(extent > 0, extent, 1)).T.reshape(values.shape)


@cache
def _pairing(size: int, sign: int) -> FloatArray:
    """Multiplying angles by this gives every pair's sum, or difference."""
    one = np.eye(size, dtype=np.float32)
    return (one[:, :, None] + sign * one[:, None]).reshape(size, -1)


def _of_angles(angles: FloatArray, kind: int) -> FloatArray:
    size = angles.shape[-1]
    pairs = angles.reshape(-1, size).astype(np.float32) @ _pairing(size, -1 if kind == SINE_DIFFERENCE else 1)
    return (np.cos if kind == COSINE_SUM else np.sin)(pairs, out=pairs).reshape(*angles.shape, size)


def field(unit: FloatArray, kind: int = COSINE_SUM) -> FloatArray:
    """From (..., size) values in [0, 1], read as cosines, to (..., size, size)."""
    return _of_angles(np.arccos(unit), kind)


def diagonal(unit: FloatArray) -> FloatArray:
    """The diagonal of the cosine-sum field, which determines the rest."""
    return 2 * unit**2 - 1


def from_diagonal(values: FloatArray) -> FloatArray:
    """The inverse: values in [0, 1] from the diagonal of their cosine-sum field."""
    return np.sqrt((values.clip(-1, 1) + 1) / 2)


def to_culr(windows: FloatArray) -> FloatArray:
    """Close, upper shadow, lower shadow and real body (close - open), (n, 4, size)."""
    opens, high, low, close = windows.swapaxes(0, 1)
    return np.stack([close, high - np.maximum(opens, close), np.minimum(opens, close) - low, close - opens], 1)


def from_culr(culr: FloatArray) -> FloatArray:
    close, upper, lower, body = culr.swapaxes(0, 1)
    opens = close - body
    return np.stack([opens, np.maximum(opens, close) + upper, np.minimum(opens, close) - lower, close], 1)


def _gasf(windows: FloatArray, _length: int) -> FloatArray:
    return field(unit_scaled(windows, 2))


def _rgb(windows: FloatArray, _length: int) -> FloatArray:
    unit = unit_scaled(windows, 2)
    return np.concatenate([field(unit, kind) for kind in (COSINE_SUM, SINE_DIFFERENCE, SINE_SUM)], 1)


def _culr(windows: FloatArray, _length: int) -> FloatArray:
    return field(unit_scaled(to_culr(windows)))


def _relative(windows: FloatArray, length: int) -> FloatArray:
    """Sizes in mean ranges of the context, as traders judge them. Min-max scaling throws that unit away."""
    size = windows.shape[2]
    span = windows[:, 1] - windows[:, 2]
    start = max(1, size - length)
    context = span[:, start - CONTEXT : start] if start >= CONTEXT else span
    unit = context.mean(1) + 1e-4 * np.abs(windows[:, 3] - windows[:, 0, :1]).sum(1) + 1e-4 * span.sum(1)
    ohlc = ((windows - windows[:, 3, start - 1, None, None]) / np.maximum(unit, 1e-300)[:, None, None]).astype(
        np.float32
    )
    close, upper, lower, body = to_culr(ohlc).swapaxes(0, 1)
    span = ohlc[:, 1] - ohlc[:, 2]
    gap = ohlc[:, 0] - np.concatenate([ohlc[:, 0, :1], close[:, :-1]], 1)
    shares = (shadow / (span + 0.02) * 2 - 0.6 for shadow in (upper, lower))
    higher_high, higher_low = np.diff(ohlc[:, 1:3], axis=2, prepend=ohlc[:, 1:3, :1]).swapaxes(0, 1)
    series = np.stack([close / 3, ohlc[:, 0] / 3, body, gap * 2, span - 1, *shares, higher_high, higher_low], 1)
    # This squash makes each field nearly linear in sums and differences of small values.
    angles = np.float32(np.pi / 4) - np.arctan(series) / 2
    return np.concatenate([_of_angles(angles, COSINE_SUM), _of_angles(angles[:, :2], SINE_DIFFERENCE)], 1)


ENCODINGS: dict[str, Callable[[FloatArray, int], FloatArray]] = {
    "relative": _relative,
    "rgb": _rgb,
    "gasf": _gasf,
    "culr": _culr,
}


def encode(windows: FloatArray, encoding: str = "relative", length: int = 3) -> FloatArray:
    """From (n, 4, size) prices, which may end in a pattern of `length` bars, to (n, channels, size, size) fields."""
    if encoding not in ENCODINGS:
        raise UsageError(f"no encoding is called {encoding!r}; choose from {', '.join(ENCODINGS)}")
    return ENCODINGS[encoding](windows, length)
