"""Which rows make one series: a symbol's files are joined, and instruments under one symbol are parted."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from toolkit.core.arrays import Array, IntArray
from toolkit.core.candles import Candles
from toolkit.prices.headers import INSTRUMENT_WORDS
from toolkit.prices.names import Origin, answers_to
from toolkit.prices.notes import Notes
from toolkit.prices.rows import Rows, Source
from toolkit.prices.series import differ
from toolkit.prices.spacing import bar_steps, commonest, milliseconds
from toolkit.prices.timeframes import DAY, MINUTE, spell_timeframe

_REVISED = 0.1  # the share of common bars that a vendor may have corrected between two downloads
_UNFINISHED = 0.25  # the share of all rows that unfinished last bars may be, or the files are too short to tell
_REGULAR = 0.25  # the share of pauses that are one step long; with less, rows under a minute apart are ticks
_TICKS = 1  # their step, in milliseconds


@dataclass(frozen=True, eq=False)
class Instrument:
    """The rows of one series."""

    name: str
    rows: Candles
    origins: tuple[Origin, ...]
    ticker: str  # as its files name it, if they do
    step: int | None  # its files' timeframe, where several files were compared
    whole_file: bool  # it is all that its one table holds

    @property
    def label(self) -> str:
        """For messages."""
        if self.whole_file:
            return self.origins[0].label
        return f"{self.origins[0].label}, {self.name}" if len(self.origins) == 1 else self.name


def _grouped(keys: Array) -> Iterator[IntArray]:
    """The positions of each distinct key, in the order of their first appearance."""
    codes = pd.factorize(keys)[0]
    yield from np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _clashes(rows: Rows, *keys: IntArray) -> int:
    """How many rows have the time and the keys of another row, but not its prices."""
    clock = milliseconds(np.asarray(rows.candles.instants))
    order = np.lexsort((clock, *keys))
    same = np.logical_and.reduce([np.diff(key[order]) == 0 for key in (clock, *keys)])
    same &= ~np.isnat(np.asarray(rows.candles.time)[order][1:])
    return int((same & differ(rows.candles.ohlc[:, order])).sum()) if same.any() else 0


def _instruments(rows: Rows) -> Iterator[tuple[str, Rows]]:
    """Where rows of one table share a time, another column may say that one is a share and the other a bond."""
    clashes = _clashes(rows, rows.source) if rows.labels and rows.candles.time is not None else 0
    keys: list[IntArray] = []
    words: list[Array] = []
    known = [header for header in INSTRUMENT_WORDS if header in rows.labels]
    for header in known + [header for header in rows.labels if header not in known]:
        if not clashes:
            break
        codes, distinct = pd.factorize(rows.labels[header])
        remark = header not in known and (len(distinct) * 2 > len(rows) or "" in distinct)
        if not remark and (left := _clashes(rows, rows.source, codes, *keys)) < clashes:
            clashes = left
            keys.append(codes)
            words.append(rows.labels[header])
    if not words:
        yield "", rows
        return
    names = np.array([":".join(filter(None, row)) for row in zip(*words, strict=True)], object)
    for own in _grouped(names):
        yield names[own[0]], rows[own]


def _agree(rows: Rows) -> bool:
    """Whether files can be parts of one series: at the times that they share, they hold the same prices."""
    instants = np.asarray(rows.candles.instants)
    order = np.argsort(instants, kind="stable")
    shared = (instants[order][1:] == instants[order][:-1]) & (np.diff(rows.source[order]) != 0)
    if not shared.any():
        return True
    clashes = (shared & differ(rows.candles.ohlc[:, order])).sum()
    seams = len(np.unique(rows.source)) - 1  # each download may have ended on an unfinished bar
    return bool(clashes <= _REVISED * shared.sum() or (clashes <= seams and clashes < _UNFINISHED * len(rows)))


def _step(source: Source) -> int:
    """A table's timeframe; 0 if it has too few times to show one."""
    instants = np.asarray(source.rows.candles.instants)
    times = np.unique(instants[~np.isnat(instants)])
    if len(times) <= 2:
        return 0
    step = commonest(bar_steps(times))
    ticks = step < MINUTE and (np.diff(milliseconds(times)) == step).mean() < _REGULAR
    return _TICKS if ticks else step


class _Pool:
    """Tables that may continue one another."""

    def __init__(self, sources: Sequence[Source], notes: Notes) -> None:
        if len(sources) > 1:  # where two files hold a bar, the one that ends later has the finished one
            sources = sorted(sources, key=lambda source: milliseconds(np.asarray(source.rows.candles.instants)).max())
        self.sources, self.notes = sources, notes
        self.steps = np.array([_step(source) if len(sources) > 1 else 0 for source in sources])
        self.families = pd.factorize(np.array(["/".join(source.origin.family) for source in sources], object))[0]
        for family in np.unique(self.families[self.steps == 0]):
            own = self.families == family
            shown = self.steps[own & (self.steps > 0)]
            self.steps[own & (self.steps == 0)] = commonest(shown) if len(shown) else DAY

    def _parted(self, rows: Rows, keys: IntArray) -> list[Rows]:
        own = keys[rows.source]
        return [rows] if (own == own[0]).all() else [rows[part] for part in _grouped(own)]

    def _series(self, rows: Rows) -> Iterator[Rows]:
        """All of a timeframe if its files agree; else the files of each name; else each file."""
        for alike in self._parted(rows, self.steps):
            if len(self.sources) == 1 or _agree(alike):
                yield alike
                continue
            self.notes.say(
                alike.ticker[0] or self.sources[alike.source[0]].origin.family[-1],
                "files that differ in their prices at the same times are kept apart",
            )
            for family in self._parted(alike, self.families):
                yield from [family] if _agree(family) else self._parted(family, np.arange(len(self.sources)))

    def _instrument(self, rows: Rows, kind: str) -> Instrument:
        numbers = rows.source[:1] if len(self.sources) == 1 else np.unique(rows.source)
        first, ticker = self.sources[numbers[0]], rows.ticker[0]
        alone = len(numbers) == 1 and first.alone
        # The file's name says more than its one ticker: it may hold the timeframe.
        if alone:
            name = first.origin.name or ticker
        elif first.ticker_column or not first.alone:
            name = ticker
        else:
            name = first.origin.family[-1]
        if kind:
            name = ":".join(filter(None, (ticker or name, kind)))
        origins = tuple(self.sources[n].origin for n in numbers)
        step = int(self.steps[numbers[0]]) if len(self.sources) > 1 else None
        return Instrument(name, rows.candles, origins, ticker, step, alone and not kind)

    def instruments(self) -> Iterator[Instrument]:
        pooled = Rows.pooled([source.rows for source in self.sources])
        one_ticker = len(self.sources) == 1 and self.sources[0].alone
        for rows in [pooled] if one_ticker else (pooled[own] for own in _grouped(pooled.ticker)):
            for kind, own in _instruments(rows):
                yield from (self._instrument(series, kind) for series in self._series(own))


def _told_apart(found: list[Instrument]) -> list[Instrument]:
    """Series of one name get their timeframe, their file or their folder added, whichever differs first."""
    additions = (
        lambda one: f"_{spell_timeframe(one.step)}" if one.step else "",
        lambda one: f":{one.origins[0].family[-1]}",
        lambda one: f":{''.join(one.origins[0].folders[-1:])}",
        lambda one: f":{one.origins[0].label}",
    )
    for addition in additions:
        counts = Counter(one.name for one in found)
        added = defaultdict(set)
        for one in found:
            if counts[one.name] > 1:
                added[one.name].add(addition(one))
        found = [replace(one, name=one.name + addition(one)) if len(added[one.name]) > 1 else one for one in found]
    return found


def instruments(sources: Sequence[Source], notes: Notes) -> list[Instrument]:
    """Tables that name their tickers join by ticker, and the others by their files' names."""
    pools: dict[Hashable, list[Source]] = defaultdict(list)
    for n, source in enumerate(sources):
        candles = source.rows.candles
        if len(candles):
            whose = None if source.ticker_column else tuple(part.casefold() for part in source.origin.family)
            pools[n if candles.time is None else (whose, candles.utc_offset is None)].append(source)
    found = [one for pool in pools.values() for one in _Pool(pool, notes).instruments()]
    place = {source.origin: n for n, source in reversed(list(enumerate(sources)))}
    return _told_apart(sorted(found, key=lambda one: min(place[origin] for origin in one.origins)))


def chosen(found: list[Instrument], symbol: str | None) -> list[Instrument]:
    """Those that `symbol` picks, by their name, their ticker, or their sheet or JSON key."""
    picked = []
    for one in found:
        if answers_to(one.name, symbol):
            picked.append(one)
        elif aliases := [name for name in (one.ticker, one.origins[0].inside) if answers_to(name, symbol)]:
            picked.append(replace(one, name=aliases[0]) if aliases[0] == one.ticker or one.whole_file else one)
    exact = [one for one in picked if one.name == symbol]
    if exact:  # BCPC is not BCpC
        picked = [one for one in picked if one in exact or one.name.casefold() != exact[0].name.casefold()]
    return _told_apart(picked)
