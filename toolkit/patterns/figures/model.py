"""Chart figures as a pattern model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from toolkit.core.arguments import check_number, option
from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.core.names import name_key
from toolkit.core.spans import Spans
from toolkit.patterns.descriptions import PatternInfo, Verdict
from toolkit.patterns.figures.candidates import LONGEST, LOOK_BACKS, MIN_CONTEXT, ORDERS, STEPS, WAITS, Candidates
from toolkit.patterns.figures.catalogue import FAMILIES, FIGURE_INFOS, FIGURE_NAMES, FORMS, GEOMETRIES, Geometry
from toolkit.patterns.figures.duplicates import RIVAL_IOU
from toolkit.patterns.figures.quality import Curves, shipped_curves
from toolkit.patterns.figures.search import GOOD_QUALITY, find_figures
from toolkit.patterns.limits import (
    NEAR,
    Limit,
    MeasuredExplainer,
    all_hold,
    chosen_infos,
    conditions_of,
    shortfalls,
    verdict,
)
from toolkit.patterns.swings import Bars, Swings, neighbourhoods, scan_in_chunks

_LONGEST, _WAIT = int(LONGEST[-1]), int(WAITS[-1])
_OWN_REACH = _LONGEST + int(LOOK_BACKS.max() * STEPS[-1])  # the bars up to its last that a candidate's score rests on
# A figure gives way to an earlier one, which had to beat its own rivals. Each of those two may end this much sooner.
_BEFORE = _OWN_REACH + 2 * int((1 - RIVAL_IOU) * _LONGEST + 1)
_AFTER = _WAIT + _LONGEST  # for its breakout


class Figures(MeasuredExplainer):
    """Finds chart figures: double tops, head and shoulders, triangles and the rest of `FIGURE_NAMES`.

    Geometry decides what may bear a name, and `quality` ranks those that do. Nothing about a figure changes after
    `known_at`, except that `breakout` may be filled in.

    Args:
        names: The figures to find, by name or alias. Default: all 16.
        min_quality: Leave out poorer figures. 0 gives every one.
        curves: Another quality model than the shipped one, from `fit_quality` or `load_curves`.

    >>> from toolkit.prices.loading import load_prices
    >>> spans = Figures(["double top"]).scan(load_prices()[0])
    >>> spans.names, bool(spans.quality.min() >= GOOD_QUALITY)
    (('double_top',), True)
    """

    title = "figures"
    context = MIN_CONTEXT
    reach = _BEFORE + _WAIT

    def __init__(
        self,
        names: Iterable[str] | None = None,
        min_quality: float = GOOD_QUALITY,
        curves: Mapping[str, Curves] | None = None,
    ) -> None:
        check_number("min_quality", min_quality, 0, 1)
        self.infos = chosen_infos(FIGURE_INFOS, names, "figure")
        self.names = tuple(info.name for info in self.infos)
        self.min_quality, self._curves = min_quality, curves
        self._families = [
            family for family in FAMILIES if any(GEOMETRIES[name].family is family for name in self.names)
        ]
        self._own_labels = np.array([self.names.index(name) if name in self.names else -1 for name in FIGURE_NAMES])

    def scan(self, candles: Candles) -> Spans:
        return scan_in_chunks(self._scan, candles, _BEFORE, _AFTER)

    def _scan(self, candles: Candles) -> Spans:
        parts = []
        if len(candles) > MIN_CONTEXT:
            bars, curves = Bars(candles), self._curves or shipped_curves()
            swings = Swings.find(bars, ORDERS)
            least_quality = np.where(self._own_labels < 0, np.inf, self.min_quality)
            for family in self._families:
                parts += find_figures(family, bars, swings, curves[family.NAME], least_quality)
        if not parts:
            return Spans.empty(self.names)
        found = Spans.join(parts)
        return replace(found, names=self.names, label=self._own_labels[found.label])

    def _measured(self, candles: Candles, spans: Spans) -> Iterator[tuple[IntArray, tuple[Limit, ...], Candidates]]:
        """A span too short or too long to be a figure is left out."""
        known = {
            label: GEOMETRIES[key] for label, name in enumerate(spans.names) if (key := name_key(name)) in GEOMETRIES
        }
        length = spans.last - spans.first + 1
        usable = np.isin(spans.label, list(known)) & (length > 2) & (length <= _LONGEST)
        for rows, offset, bars in neighbourhoods(candles, spans.last, usable, _OWN_REACH, _WAIT):
            swings = Swings.find(bars, ORDERS)
            for label in np.unique(spans.label[rows]):
                own, geometry = rows[spans.label[rows] == label], known[label]
                first, last = spans.first[own] - offset, spans.last[own] - offset
                forms = [replace(geometry, family=form) for form in FORMS[geometry.family]]
                views = [_in_best_image(form, bars, swings, first, last) for form in forms]
                # Each is explained in the first form that it fits, or else in the main one.
                best = np.argmax([all_hold(form.limits, view) for form, view in zip(forms, views, strict=True)], axis=0)
                for place in np.unique(best):
                    chosen = (best == place).nonzero()[0]
                    yield own[chosen], forms[place].limits, views[place][chosen]

    def verdicts(self, candles: Candles, bar: int, names: Iterable[str] | None = None) -> list[Verdict]:
        """For each name, the figure that ends within two bars of `bar`, or else the nearest miss."""
        check_number("bar", bar, 0, len(candles) - 1, whole=True)
        infos = self.infos if names is None else chosen_infos(FIGURE_INFOS, names, "figure")
        offset = max(bar - NEAR - _BEFORE, 0)
        nearby, bar = candles[offset : bar + NEAR + _WAIT + 1], bar - offset
        spans = Figures([info.name for info in infos], 0, self._curves).scan(nearby)
        spans = spans[abs(spans.last - bar) <= NEAR]
        bars = Bars(nearby)
        swings = Swings.find(bars, ORDERS)
        verdicts = []
        for label, info in enumerate(infos):
            own = spans[spans.label == label]
            judged = self._best_found(info, nearby, own) if len(own) else _nearest_miss(info, bars, swings, bar)
            verdicts.append(replace(judged, first=judged.first + offset, last=judged.last + offset))
        return verdicts

    def _best_found(self, info: PatternInfo, candles: Candles, spans: Spans) -> Verdict:
        best = spans[spans.quality.argmax(0, keepdims=True)]
        quality, note = float(best.quality[0]), "it is still forming" if best.forming[0] else None
        if quality < self.min_quality:
            note = (
                f"it has the shape, but its quality of {quality:.2f} is under {option('min_quality', self.min_quality)}"
            )
        judged = verdict(
            info, best.first[0], best.last[0], self.explain(candles, best)[0], quality >= self.min_quality, note
        )
        return replace(judged, direction=int(best.direction[0]))


def _in_best_image(geometry: Geometry, bars: Bars, swings: Swings, first: IntArray, last: IntArray) -> Candidates:
    """Stretches of the series, each seen the way up in which it comes closest to the shape."""
    shifts = np.array(geometry.images) * bars.count
    best = np.zeros(len(first), int)
    if len(shifts) > 1:
        views = (geometry.family(bars, swings, first + shift, last + shift) for shift in shifts)
        best = np.argmin([shortfalls(geometry.limits, view).round(4) for view in views], axis=0)
    return geometry.family(bars, swings, first + shifts[best], last + shifts[best])


def _nearest_miss(info: PatternInfo, bars: Bars, swings: Swings, bar: int) -> Verdict:
    geometry = GEOMETRIES[info.name]
    proposed = geometry.family.propose(bars, swings)
    first, last = proposed.first % bars.count, proposed.last % bars.count
    near = abs(last - bar) <= NEAR
    if proposed.is_mirrored.any():  # the family tells tops from bottoms as it proposes them
        near &= np.isin(proposed.is_mirrored, geometry.images)
    if not near.any():
        return verdict(info, bar, bar, [], False, f"no run of swings that could make one ends within {NEAR} candles")
    measured = _in_best_image(geometry, bars, swings, first[near], last[near])
    nearest = shortfalls(geometry.limits, measured).argmin(0, keepdims=True)
    conditions = conditions_of(geometry.limits, measured[nearest])[0]
    is_whole = all(condition.met for condition in conditions)
    note = "it has the shape, but an overlapping figure is reported in its place" if is_whole else None
    return verdict(info, first[near][nearest[0]], last[near][nearest[0]], conditions, False, note)
