"""Strings possible candles into chains: left to right, at a regular pitch.

A chain earns the score of each spot in it, and pays for each link that is unlike the step from one candle to the next.
The best chains are found by dynamic programming.
"""

from __future__ import annotations

import math

import numpy as np

from detect.finder.measures import LONG_WEEKEND, SHORTEST_STEP, nearest_index, regular_pitch, vertical_gap
from detect.finder.spotting import Spots
from toolkit.core.arrays import FloatArray, IntArray

MIN_CANDLES = 5  # of a chart
MIN_CHAIN = MIN_CANDLES - 1  # spots; the reader may yet find one more
_MIN_TOTAL = 0.4 * MIN_CANDLES  # a chain's scores, less its costs

_LOOK_BACK = 192  # earlier spots that are tried as each one's predecessor; this bounds the time on busy images
_LINKS = 5  # of those, how many are kept
# What a link costs, in units of score: a sure spot earns 1.
_OFF_GRID_COST, _MAX_OFF_GRID_COST = 5, 0.9  # for the squared miss of a whole number of slots
_EMPTY_SLOT_COST = 0.12  # for each slot that it skips
_LEAP_COST = 0.55  # for the log of the room between the two, in their own heights
_PITCH_COST, _PITCH_TOLERANCE = 3, 0.2  # for the log of the ratio of their pitches, beyond the tolerance
_MAX_COST = 2.2

_LEAP = 1.5  # median heights of room between neighbours, where a path is cut
_MIN_PART = 8  # spots on each side of a cut

_MOSTLY_FREE = 0.8  # of a path's spots; with fewer, it shows the candles of an earlier chain, from another look
_FRAGMENT, _BESIDE = 0.25, 0.75  # pitches from a chain's spot: within them another is part of it; or is used up
_FRAGMENT_GAP = 16  # pixels above or below it: one row of the spotter's coarsest usual output


def _link_costs(before: Spots, after: Spots) -> FloatArray:
    """Infinite where the two cannot be neighbours. Wider gaps are bridged once the candles have been read."""
    pitch = np.sqrt(before.pitch * after.pitch)
    slots = (after.x - before.x) / pitch
    whole = slots.round().clip(1)
    mean_height = (before.bottom - before.top + after.bottom - after.top) / 2
    leap = vertical_gap(before.top, before.bottom, after.top, after.bottom).clip(0) / (mean_height + pitch)
    pitch_change = np.abs(np.log(before.pitch / after.pitch))
    cost = (
        np.minimum(_OFF_GRID_COST * (slots - whole) ** 2 / whole, _MAX_OFF_GRID_COST)
        + _EMPTY_SLOT_COST * (whole - 1)
        + _LEAP_COST * np.log1p(leap)
        + _PITCH_COST * (pitch_change - _PITCH_TOLERANCE).clip(0)
    )
    cost[(slots < SHORTEST_STEP) | (slots > LONG_WEEKEND) | (cost > _MAX_COST)] = np.inf
    return cost


def _links(spots: Spots) -> tuple[IntArray, FloatArray]:
    """For each spot (in order of x), its likeliest predecessors and what each link costs: both (spots, links)."""
    index = np.arange(len(spots))
    first_in_reach = np.searchsorted(spots.x, spots.x - LONG_WEEKEND * spots.pitch)
    look_back = np.clip((index - first_in_reach).max(), 1, _LOOK_BACK)
    earlier = index[:, None] - np.arange(1, look_back + 1)  # (spots, look_back)
    cost = _link_costs(spots[earlier.clip(0)], spots[index[:, None]])
    cost[earlier < 0] = np.inf
    best = np.argsort(cost, axis=1)[:, :_LINKS]
    return np.take_along_axis(earlier, best, 1).clip(0), np.take_along_axis(cost, best, 1)


def _best_totals(spots: Spots) -> tuple[list[float], list[int]]:
    """The total of the best chain that ends on each spot, and the spot before it there, or -1."""
    totals: list[float] = []
    parents: list[int] = []
    predecessors, link_costs = _links(spots)
    for score, options, costs in zip(spots.score.tolist(), predecessors.tolist(), link_costs.tolist(), strict=True):
        best, parent = 0.0, -1
        for option, cost in zip(options, costs, strict=True):
            if cost < math.inf and totals[option] - cost > best:
                best, parent = totals[option] - cost, option
        totals.append(best + score)
        parents.append(parent)
    return totals, parents


def _cut_at_leaps(spots: Spots, path: IntArray) -> list[IntArray]:
    """A leap is a price gap, or a hop to another pane. Only reading both sides can tell."""
    top, bottom = spots.top[path], spots.bottom[path]
    leaps = vertical_gap(top[1:], bottom[1:], top[:-1], bottom[:-1]) > _LEAP * np.median(bottom - top)
    cuts = [0]
    for cut in (np.flatnonzero(leaps) + 1).tolist():
        if min(cut - cuts[-1], len(path) - cut) >= _MIN_PART:
            cuts.append(cut)
    return np.split(path, cuts[1:])


def _best_paths(spots: Spots) -> list[IntArray]:
    """The best chain, and with it any others that it does not touch, as indices into `spots`."""
    totals, parents = _best_totals(spots)
    paths, used = [], [False] * len(spots)
    for end in np.argsort(totals)[::-1].tolist():
        if totals[end] < _MIN_TOTAL:
            break
        path, at = [], end
        while at >= 0 and not used[at]:
            path.append(at)
            used[at] = True
            at = parents[at]
        reached_its_start = at < 0
        if reached_its_start and len(path) >= MIN_CHAIN:
            paths += _cut_at_leaps(spots, np.array(path[::-1]))
    return paths


def chain_spots(spots: Spots) -> list[tuple[Spots, float]]:
    """Each chain with its pitch, the highest total score first."""
    spots, chains = spots[np.argsort(spots.x, kind="stable")], []
    while len(spots) >= MIN_CHAIN and (paths := _best_paths(spots)):
        free = np.ones(len(spots), bool)
        for path in paths:
            if free[path].mean() < _MOSTLY_FREE:
                continue
            chain = spots[path]
            pitch = regular_pitch(chain.x, float(np.median(chain.pitch)))
            nearest = nearest_index(chain.x, spots.x)
            across = np.abs(spots.x - chain.x[nearest]) / pitch
            level = vertical_gap(spots.top, spots.bottom, chain.top[nearest], chain.bottom[nearest]) <= _FRAGMENT_GAP
            # A candle can come in fragments, where a line crosses it; they lend it their extent.
            fragment = free & level & (across < _FRAGMENT)
            np.minimum.at(chain.top, nearest[fragment], spots.top[fragment])
            np.maximum.at(chain.bottom, nearest[fragment], spots.bottom[fragment])
            free &= ~(level & (across < _BESIDE))
            chains.append((chain, pitch))
        spots = spots[free]
        if np.sum(spots.score > 0.5) < MIN_CHAIN:
            break
    return sorted(chains, key=lambda chain: -chain[0].score.sum())
