"""Market structure: what price does at its last swing. Each bearish form is the bullish one in the mirror."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from toolkit.core.arguments import check_number
from toolkit.core.arrays import BoolArray, IntArray
from toolkit.core.candles import Candles
from toolkit.core.names import name_key
from toolkit.core.spans import BEARISH, BULLISH, Spans
from toolkit.patterns.descriptions import PatternInfo, Verdict
from toolkit.patterns.limits import (
    NEAR,
    TOLERANCE,
    Limit,
    MeasuredExplainer,
    all_hold,
    chosen_infos,
    conditions_of,
    shortfalls,
    verdict,
    worded,
)
from toolkit.patterns.swings import Bars, Swings, neighbourhoods, scan_in_chunks

ORDER = 3  # a swing tops this many bars on either side
MEMORY = 150  # bars; an older swing no longer counts
_REACH = MEMORY + ORDER + 1


class Probes:
    """Bars, each held against the last swing high that was known before it. Heights are in mean ranges.

    By default they are the bars that reach above that swing, as only they can break or sweep it.
    """

    def __init__(self, bars: Bars, swings: Swings, bar: IntArray | None = None) -> None:
        peaks = np.r_[-_REACH, -_REACH, swings.bar]  # two too old to count, so that every bar has two before it
        latest = peaks.searchsorted(np.arange(2 * bars.count) - ORDER) - 1
        level = bars.high[peaks[latest].clip(0)]
        closes_above, highs_above = (np.r_[0, (price > level).cumsum()] for price in (bars.close, bars.high))
        if bar is None:
            bar = (bars.high > level).nonzero()[0]

        oldest = bars.back(bar, MEMORY)
        swing, earlier_high = peaks[latest[bar]], peaks[latest[bar] - 1]
        # The last swing low before the swing high. It is known by now, as the swing high is.
        earlier_low = peaks[peaks.searchsorted(bars.flipped(np.maximum(swing, oldest))) - 1] - bars.flipped(bar) + bar
        self.has_swing = swing >= oldest
        self.has_run = self.has_swing & (earlier_high >= oldest) & (earlier_low >= oldest)
        swing, earlier_high, earlier_low = (np.maximum(found, oldest) for found in (swing, earlier_high, earlier_low))

        self.bar, self.swing, self.is_mirrored = bar, swing, bar >= bars.count
        self.earliest = np.minimum(earlier_high, earlier_low)
        self.level, mean_range = bars.high[swing], bars.mean_range(swing, bar)
        self.pullback = bars.lowest_bar(np.minimum(swing + 1, bar), np.maximum(bar - 1, np.minimum(swing + 1, bar)))
        known = np.minimum(swing + ORDER + 1, bar)
        self.earlier_closes = closes_above[bar] - closes_above[known]
        self.earlier_highs = highs_above[bar] - highs_above[known]
        self.close_above = (bars.close[bar] - self.level) / mean_range
        self.high_above = (bars.high[bar] - self.level) / mean_range
        self.high_rise = (self.level - bars.high[earlier_high]) / mean_range
        self.low_rise = (bars.low[self.pullback] - bars.low[earlier_low]) / mean_range
        self.close_below, self.high_fall, self.low_fall = -self.close_above, -self.high_rise, -self.low_rise
        self.run = np.maximum(np.minimum(self.high_rise, self.low_rise), np.minimum(self.high_fall, self.low_fall))


def _positive(name: str, measure: str, way: str, says: str) -> Limit:
    return Limit(name, measure, says, at_least=2 * TOLERANCE, needs="to be", way=way)


def _is_first(measure: str, verb: str) -> Limit:
    """The limit lies halfway from 0 to 1, so that a count of 0 does not pass for a near miss."""
    says = f"{{}} earlier candles {verb} {{above}} that swing"
    return Limit("first to do so", measure, says, at_most=0.5, style=".0f", needs="none")


_CLOSES = "it closes {} mean ranges {way} the last swing {high}"
_SWING_STEPS = "that swing is {} mean ranges {way} the swing {high} before it"
_PULLBACK_ENDS = "the pullback ends {} mean ranges {way} the last swing {low}"
_BREAK = (_positive("closes {above} the swing", "close_above", "above", _CLOSES), _is_first("earlier_closes", "closed"))
_WITH_THE_TREND = (
    _positive("{higher} {high}", "high_rise", "above", _SWING_STEPS),
    _positive("{higher} {low}", "low_rise", "above", _PULLBACK_ENDS),
)
_AGAINST_THE_TREND = (
    _positive("{lower} {high}", "high_fall", "below", _SWING_STEPS),
    _positive("{lower} {low}", "low_fall", "below", _PULLBACK_ENDS),
)
_EITHER_TREND = Limit(
    "in a run of swings", "run", "highs and lows step the same way by {} mean ranges", 2 * TOLERANCE, needs="over 0"
)
_SWEEP = (
    _positive("pierces the swing", "high_above", "above", "it reaches {} mean ranges {way} the last swing {high}"),
    _positive("closes back", "close_below", "below", _CLOSES),
    _is_first("earlier_highs", "reached"),
)


@dataclass(frozen=True)
class _Form:
    """One name."""

    info: PatternInfo
    image: int  # 0 if it happens at a swing high, and 1 at a swing low
    limits: tuple[Limit, ...]

    @property
    def is_block(self) -> bool:
        return self.info.name.endswith("order_block")

    def applies(self, probes: Probes) -> BoolArray:
        """Whether the swings that it speaks of are there."""
        return (probes.is_mirrored == self.image) & (probes.has_swing if self.limits is _SWEEP else probes.has_run)


def _twins(name: str, aliases: tuple[str, ...], limits: tuple[Limit, ...], at_high: int, sentence: str) -> list[_Form]:
    """`at_high` is the direction of the form that happens at a swing high, which `sentence` describes."""
    forms = []
    for direction, word in ((BULLISH, "bullish"), (BEARISH, "bearish")):
        image = int(direction != at_high)
        own_aliases = tuple(f"{word}_{alias}" for alias in aliases)
        info = PatternInfo(f"{word}_{name}", direction, worded(sentence, image), own_aliases, ("structure",))
        forms.append(_Form(info, image, limits))
    return forms


_TWINS = (
    _twins("break_of_structure", ("bos",), _BREAK + _WITH_THE_TREND, BULLISH,
           "In a run of {higher} swings, a close {above} the last swing {high}."),
    _twins("change_of_character", ("choch", "market_structure_shift"), _BREAK + _AGAINST_THE_TREND, BULLISH,
           "In a run of {lower} swings, a close {above} the last swing {high}."),
    _twins("liquidity_sweep", ("liquidity_grab", "swing_failure"), _SWEEP, BEARISH,
           "A {high} {above} the last swing {high}, with a close back {below} it."),
    _twins("order_block", ("ob",), (*_BREAK, _EITHER_TREND), BULLISH,
           "The {lowest} candle between a swing {high} and the close that breaks it."),
)  # fmt: skip
_FORMS = {form.info.name: form for twins in _TWINS for form in twins}
STRUCTURE_INFOS = tuple(form.info for form in _FORMS.values())
STRUCTURE_NAMES = tuple(_FORMS)


class Structure(MeasuredExplainer):
    """Finds breaks of structure, changes of character, liquidity sweeps and order blocks, without looking ahead.

    A span runs from the swing to the candle that breaks or sweeps it, and its line is the swing's level. An order block
    is one candle, known only at the break; its two lines are its high and its low until then.

    Args:
        names: Those to find, by name or alias. Default: all of `STRUCTURE_NAMES`.

    >>> from toolkit.prices.loading import load_prices
    >>> blocks = Structure(["bullish_order_block"]).scan(load_prices()[0])
    >>> bool((blocks.known_at > blocks.last).all())
    True
    """

    title = "structure"
    context = ORDER
    reach = _REACH

    def __init__(self, names: Iterable[str] | None = None) -> None:
        self.infos = chosen_infos(STRUCTURE_INFOS, names, "pattern of structure")
        self.names = tuple(info.name for info in self.infos)

    def scan(self, candles: Candles) -> Spans:
        return scan_in_chunks(self._scan, candles, _REACH, MEMORY)

    def _scan(self, candles: Candles) -> Spans:
        if not len(candles) or not self.names:
            return Spans.empty(self.names)
        bars = Bars(candles)
        probes = Probes(bars, Swings.find(bars, [ORDER]))
        return Spans.join([self._spans(label, bars, probes) for label in range(len(self.names))])

    def _spans(self, label: int, bars: Bars, probes: Probes) -> Spans:
        form = _FORMS[self.names[label]]
        rows = (form.applies(probes) & all_hold(form.limits, probes)).nonzero()[0]
        if form.is_block:
            rows = rows[np.diff(probes.pullback[rows], prepend=-1) != 0]  # two breaks can come from one candle
        first, last, known_at, prices = probes.swing[rows], probes.bar[rows], probes.bar[rows], probes.level[None, rows]
        if form.is_block:
            first = last = probes.pullback[rows]
            prices = np.array([bars.high[first], bars.low[first]])
        ends = np.broadcast_arrays(np.array([first, known_at]), prices[:, None])  # (lines, 2 ends, n) each
        shift = form.image * bars.count
        return Spans(
            self.names,
            np.full(len(rows), label),
            first - shift,
            last - shift,
            direction=np.full(len(rows), form.info.direction),
            context=first + ORDER - (first if form.limits is _SWEEP else probes.earliest[rows]),
            known_at=known_at - shift,
            lines=bars.placed(np.array(ends), probes.is_mirrored[rows]),
        )

    def _measured(self, candles: Candles, spans: Spans) -> Iterator[tuple[IntArray, tuple[Limit, ...], Probes]]:
        forms = {label: _FORMS[key] for label, name in enumerate(spans.names) if (key := name_key(name)) in _FORMS}
        for rows, offset, bars in neighbourhoods(candles, spans.known_at, np.isin(spans.label, list(forms)), _REACH, 0):
            swings = Swings.find(bars, [ORDER])
            for label in np.unique(spans.label[rows]):
                own, form = rows[spans.label[rows] == label], forms[label]
                yield own, form.limits, Probes(bars, swings, spans.known_at[own] - offset + form.image * bars.count)

    def verdicts(self, candles: Candles, bar: int, names: Iterable[str] | None = None) -> list[Verdict]:
        """For each name, the pattern that ends within two bars of `bar`, or else the nearest miss."""
        check_number("bar", bar, 0, len(candles) - 1, whole=True)
        infos = self.infos if names is None else chosen_infos(STRUCTURE_INFOS, names, "pattern of structure")
        offset = max(bar - NEAR - _REACH, 0)
        bars = Bars(candles[offset : bar + NEAR + MEMORY + 1])
        probes = Probes(bars, Swings.find(bars, [ORDER]), np.arange(2 * bars.count))
        judged = [_nearest(_FORMS[info.name], bars, probes, bar - offset) for info in infos]
        return [replace(one, first=one.first + offset, last=one.last + offset) for one in judged]


def _nearest(form: _Form, bars: Bars, probes: Probes, bar: int) -> Verdict:
    first, last = np.array([probes.pullback] * 2 if form.is_block else [probes.swing, probes.bar]) % bars.count
    distance = abs(last - bar)
    rows = (form.applies(probes) & (distance <= NEAR)).nonzero()[0]
    if not len(rows):
        note = "no pullback from a swing ends here" if form.is_block else "too few swings come before this candle"
        return verdict(form.info, bar, bar, [], False, note)
    row = rows[np.lexsort((distance[rows], shortfalls(form.limits, probes)[rows]))[0]]
    conditions = conditions_of(form.limits, probes)[row]
    return verdict(form.info, first[row], last[row], conditions, all(condition.met for condition in conditions))
