"""From paths and DataFrames to the rows of their tables. A file that cannot be read is named, and the rest go on."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from toolkit.core.errors import InputError, UsageError
from toolkit.prices.columns import Layout, find_layout
from toolkit.prices.containers import read_tables, unzipped, zip_members
from toolkit.prices.names import Origin, answers_to
from toolkit.prices.notes import Notes
from toolkit.prices.rows import Source, read_sources
from toolkit.prices.settings import Reading
from toolkit.prices.tables import NotPrices, Table, frame_table
from toolkit.prices.time_columns import starts_with_times
from toolkit.prices.times import UnclearDateOrder

_PATIENCE = 20  # members without prices, after which an archive is taken for something else


@dataclass(frozen=True)
class _Found:
    """A table of prices, or why there is none."""

    origin: Origin
    content: tuple[Table, Layout] | Exception


def _in_file(path: Path, origin: Origin, columns: str | None, general: bool) -> list[_Found]:
    """Sheets and JSON keys without prices are passed over if another one has them."""
    found, faults = [], []
    try:
        for name, table in read_tables(path, any_records=not general or "=" in (columns or "")):
            try:
                layout = find_layout(table, columns)
                if general and layout.by_position and not starts_with_times(table, layout):
                    raise NotPrices("it holds numbers, but no header and no times")
                found.append((name, table, layout))
            except NotPrices as error:
                faults.append(error)
    except UsageError:
        raise
    except (InputError, OSError) as error:
        return [_Found(origin, error)]
    if not found:
        return [_Found(origin, faults[0])]
    if len(found) == 1:
        return [_Found(replace(origin, inside=found[0][0]), found[0][1:])]
    folders = (*origin.folders, origin.name)
    return [
        _Found(Origin(f"{origin.label}, {name or n}", name or origin.name, folders), (table, layout))
        for n, (name, table, layout) in enumerate(found, 1)
    ]


def _members(path: Path, origin: Origin, columns: str | None) -> Iterator[tuple[_Found, bool]]:
    """What each member of an archive holds, and whether it is a CSV file."""
    for name, copy in zip_members(path):
        stem, is_csv = unzipped(name).stem, unzipped(name).suffix.lower() == ".csv"
        # An archive that is named after its member adds nothing, and nor do the dates in its name.
        archive = () if stem == origin.name else (re.sub(r"\d{6,}", "", origin.name),)
        inner = Origin(f"{path}, {name}", stem, (*origin.folders, *archive, *name.parent.parts))
        for found in _in_file(copy, inner, columns, general=not is_csv):
            yield found, is_csv


def _in_archive(path: Path, origin: Origin, columns: str | None) -> Iterator[_Found]:
    """Members without prices, such as a vendor's report, are passed over; but a CSV file beside prices is a fault."""
    faults: list[_Found] = []
    has_prices, others = False, 0
    try:
        for found, is_csv in _members(path, origin, columns):
            if not isinstance(found.content, Exception):
                has_prices = True
                yield found
                continue
            if is_csv or not isinstance(found.content, NotPrices):
                faults.append(found)
            others += 1
            if others >= _PATIENCE and not has_prices:
                break
    except UsageError:
        raise
    except (InputError, OSError) as error:
        yield _Found(origin, error)
        return
    if has_prices:
        yield from faults
    else:
        yield _Found(origin, NotPrices(faults[0].content if len(faults) == 1 else "it holds no price files"))


def _tables(path: Path, columns: str | None, general: bool) -> Iterator[_Found]:
    # The name becomes a symbol, which must be text even where the file's name is in some older encoding.
    spelled = Path(os.fsencode(os.path.abspath(path)).decode(errors="replace"))
    origin = Origin(str(path), unzipped(spelled).stem, spelled.parent.parts)
    if path.suffix.lower() == ".zip":
        yield from _in_archive(path, origin, columns)
    else:
        yield from _in_file(path, origin, columns, general)


def holds_prices(path: Path) -> bool:
    """Whether a file that may hold anything holds prices, whole or damaged."""
    return any(not isinstance(found.content, NotPrices) for found in _tables(path, None, general=True))


def _undigited(origin: Origin) -> str:
    """What the files of one vendor have in common, however they spell their dates."""
    return re.sub(r"\d{6}", "", "/".join(origin.family))


class Loader:
    """Gathers the rows of many tables."""

    def __init__(self, reading: Reading, notes: Notes) -> None:
        self.reading, self.notes = reading, notes
        self.unwanted: list[str] = []  # the tables that --symbol rules out by their name
        self._sources: list[Source] = []
        self._unclear: list[tuple[Table, Layout, Origin]] = []

    def _is_wanted(self, layout: Layout, origin: Origin) -> bool:
        wanted = self.reading.symbol
        has_tickers = layout.spare or any(name or "symbol" in columns for name, columns in layout.series.items())
        if not wanted or has_tickers:
            return True
        names = (origin.name, origin.inside, origin.family[-1], *origin.folders[-1:])
        return any(answers_to(name, wanted) or (name and answers_to(wanted, name)) for name in names)

    def _read(self, table: Table, layout: Layout, origin: Origin, reading: Reading, last_try: bool) -> None:
        try:
            self._sources += read_sources(table, layout, origin, reading, self.notes)
        except (InputError, OverflowError) as error:  # JSON's whole numbers have no limit
            if isinstance(error, UnclearDateOrder) and not last_try:
                self._unclear.append((table, layout, origin))
            else:
                self.notes.fail(origin.label, error)

    def add_frame(self, frame: pd.DataFrame, name: str) -> None:
        origin = Origin(name or "the DataFrame", name, is_frame=True)
        try:
            table = frame_table(frame)
            layout = find_layout(table, self.reading.columns)
        except NotPrices as error:
            self.notes.fail(origin.label, error)
        else:
            self._read(table, layout, origin, self.reading, last_try=True)

    def add_file(self, path: Path, optional: bool) -> None:
        """An `optional` file is one that was not asked for by name, and need not hold prices."""
        for found in _tables(path, self.reading.columns, general=optional):
            if optional and isinstance(found.content, NotPrices) and found.origin.label == str(path):
                self.notes.say(path.name, f"passed over: {found.content}")
            elif isinstance(found.content, Exception):
                self.notes.fail(found.origin.label, found.content)
            elif self._is_wanted(found.content[1], found.origin):
                self._read(*found.content, found.origin, self.reading, last_try=False)
            else:
                self.unwanted.append(found.origin.name)

    def finish(self) -> list[Source]:
        """The file of 2 January cannot show whether its day comes first, but that of 13 January does."""
        shown = defaultdict(set)
        for source in self._sources:
            shown[_undigited(source.origin)].add(source.date_order)
        for table, layout, origin in self._unclear:
            orders = shown[_undigited(origin)] - {None}
            reading = replace(self.reading, date_order=next(iter(orders))) if len(orders) == 1 else self.reading
            self._read(table, layout, origin, reading, last_try=True)
        return self._sources
