"""Strings possible candles into charts: left to right, at a regular pitch."""

from __future__ import annotations

import numpy as np

from detect.finder.spotting import Spots
from toolkit.core.arrays import Array

MIN_CANDLES = 5
_LOOK_BACK = 24  # earlier spots that may precede each one
_MOST_SLOTS = 5.5  # a long weekend; wider gaps are bridged once the candles have been read


def _links(spots: Spots) -> tuple[Array, Array]:
    """For each spot (in order of x), its few likeliest predecessors and what each link costs."""
    own = np.arange(len(spots))[:, None]
    reach = int((own[:, 0] - np.searchsorted(spots.x, spots.x - _MOST_SLOTS * spots.pitch)).max())
    earlier = own - np.arange(1, np.clip(reach, 1, 8 * _LOOK_BACK) + 1)
    a, b = spots[earlier.clip(0)], spots[own]
    pitch = np.sqrt(a.pitch * b.pitch)
    slots = (b.x - a.x) / pitch
    whole = slots.round().clip(1)
    apart = np.maximum(a.top - b.bottom, b.top - a.bottom).clip(0) / ((a.bottom - a.top + b.bottom - b.top) / 2 + pitch)
    cost = (
        np.minimum(5 * (slots - whole) ** 2 / whole, 0.9) + 0.12 * (whole - 1)
        + 0.55 * np.log1p(apart) + 3 * (np.abs(np.log(a.pitch / b.pitch)) - 0.2).clip(0)
    )  # fmt: skip
    cost[(earlier < 0) | (slots < 0.6) | (slots > _MOST_SLOTS) | (cost > 2.2)] = np.inf
    best = np.argsort(cost, axis=1)[:, :5]
    return np.take_along_axis(earlier, best, 1).clip(0), np.take_along_axis(cost, best, 1)


def _parted(spots: Spots, path: Array) -> list[Array]:
    """Cut a path where it leaps: that is a price gap, or a hop to another pane. Only reading both sides can tell."""
    top, bottom = spots.top[path], spots.bottom[path]
    leaps = np.maximum(top[1:] - bottom[:-1], top[:-1] - bottom[1:]) > 1.5 * np.median(bottom - top)
    cuts = [0]
    for cut in (np.flatnonzero(leaps) + 1).tolist():
        if min(cut - cuts[-1], len(path) - cut) >= 8:
            cuts.append(cut)
    return np.split(path, cuts[1:])


def _best_paths(spots: Spots) -> list[Array]:
    """The best chain, and with it any others that it does not touch."""
    totals: list[float] = []
    parents: list[int] = []
    earlier, costs = _links(spots)
    for score, options, prices in zip(spots.score.tolist(), earlier.tolist(), costs.tolist(), strict=True):
        best, parent = 0.0, -1
        for option, price in zip(options, prices, strict=True):
            if price < 9 and totals[option] - price > best:
                best, parent = totals[option] - price, option
        totals.append(best + score)
        parents.append(parent)
    paths, used = [], [False] * len(spots)
    for end in np.argsort(totals)[::-1].tolist():
        if totals[end] < 0.4 * MIN_CANDLES:
            break
        path = []
        while end >= 0 and not used[end]:
            path.append(end)
            used[end], end = True, parents[end]
        if end < 0 and len(path) >= MIN_CANDLES - 1:
            paths += _parted(spots, np.array(path[::-1]))
    return paths


def regular_pitch(x: Array, guess: float) -> float:
    """The mean distance between neighbours, leaving out empty slots."""
    steps = np.diff(x)
    usual = np.median(single) if len(single := steps[steps < 1.5 * guess]) else guess
    return float(near.mean() if len(near := steps[np.abs(steps - usual) < 0.35 * usual]) else usual)


def chain_spots(spots: Spots) -> list[tuple[Spots, float]]:
    """Each chain with its pitch, longest first."""
    spots, chains = spots[np.argsort(spots.x, kind="stable")], []
    while len(spots) >= MIN_CANDLES - 1 and (paths := _best_paths(spots)):
        free = np.ones(len(spots), bool)
        for path in paths:
            if free[path].mean() < 0.8:  # the same candles, from another look
                continue
            chain = spots[path]
            pitch = regular_pitch(chain.x, float(np.median(chain.pitch)))
            # A candle can come in pieces, where a line crosses it; they lend it their extent.
            nearest = np.searchsorted((chain.x[1:] + chain.x[:-1]) / 2, spots.x)
            across = np.abs(spots.x - chain.x[nearest]) / pitch
            apart = np.maximum(spots.top - chain.bottom[nearest], chain.top[nearest] - spots.bottom)
            piece = (across < 0.25) & (apart <= 16) & free
            np.minimum.at(chain.top, nearest[piece], spots.top[piece])
            np.maximum.at(chain.bottom, nearest[piece], spots.bottom[piece])
            free &= ~((across < 0.75) & (apart <= 16))
            chains.append((chain, pitch))
        spots = spots[free]
        if np.sum(spots.score > 0.5) < MIN_CANDLES - 1:
            break
    return sorted(chains, key=lambda chain: -chain[0].score.sum())
