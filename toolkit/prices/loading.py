"""Price files, folders of them and DataFrames, as series of candles."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, TextIO, TypeAlias, TypeVar

import pandas as pd

from toolkit.core.arguments import option, wrong_type
from toolkit.core.arrays import Array
from toolkit.core.candles import FIELDS, Candles
from toolkit.core.errors import InputError, UsageError
from toolkit.prices.cleaning import clean
from toolkit.prices.containers import SUFFIXES, is_general
from toolkit.prices.joining import Instrument, chosen, instruments
from toolkit.prices.notes import Notes, listed
from toolkit.prices.resampling import resample
from toolkit.prices.series import to_series
from toolkit.prices.settings import Reading
from toolkit.prices.sources import Loader, holds_prices
from toolkit.prices.times import iso
from toolkit.support.files import PathLike, expand, walk

Sources: TypeAlias = PathLike | Iterable[PathLike] | pd.DataFrame | Mapping[Any, pd.DataFrame]
T = TypeVar("T")
ROWS_AT_ONCE = 200_000  # of a CSV file that we write, so that its text is never in memory whole


def sample_prices() -> Path:
    return Path(str(files("candlesight_datasets") / "sp500_daily.csv.gz"))


def _paths(sources: PathLike | Iterable[PathLike]) -> list[PathLike]:
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    if isinstance(paths, Iterable) and not isinstance(paths, pd.Series | bytes):
        paths = list(paths)
        if all(isinstance(path, str | os.PathLike) for path in paths):
            return paths
    raise wrong_type("prices", "a path, a list of paths, a DataFrame, or a dict of DataFrames by symbol", sources)


def frames_of(sources: Sources) -> dict[str, pd.DataFrame] | None:
    """The caller's DataFrames by name, where a lone one is called "". None for files."""
    if isinstance(sources, pd.DataFrame):
        return {"": sources}
    if not isinstance(sources, Mapping):
        return None
    for frame in sources.values():
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"a dict of prices must hold a DataFrame for each symbol, not {type(frame).__name__}")
    if not sources:
        raise UsageError("the dict of prices is empty")
    return {str(symbol): frame for symbol, frame in sources.items()}


def _candidates(sources: PathLike | Iterable[PathLike]) -> dict[Path, bool]:
    """Each file, and whether it may hold something else: a folder's JSON and zip files often do."""
    optional: dict[Path, bool] = {}
    for path in expand(_paths(sources)) or [sample_prices()]:
        if not path.is_dir():
            optional[path] = False
            continue
        inside = [file for file in walk(path) if file.suffix.lower() in SUFFIXES]
        if not inside:
            raise InputError(f"{path} holds no price files ({', '.join(SUFFIXES)})")
        for file in inside:
            optional.setdefault(file, is_general(file))
    return optional


def price_files(sources: Sources) -> list[Path]:
    """The files that prices are read from: none for a DataFrame, and the bundled sample for no sources.

    A folder's JSON, zip and feather files are listed only if they hold prices, so an earlier result is not.
    """
    if frames_of(sources):
        return []
    return [path for path, optional in _candidates(sources).items() if not optional or holds_prices(path)]


def _in_frame(frame: pd.DataFrame, name: str, reading: Reading, notes: Notes) -> list[Instrument]:
    """Each DataFrame stands alone: unlike files, they are never joined."""
    loader = Loader(reading, notes)
    loader.add_frame(frame, name)
    found = instruments(loader.finish(), notes)
    if name and len(found) > 1:
        notes.fail(name, InputError(f"it holds {len(found)} series; a dict of prices takes one for each symbol"))
        return []
    return [replace(one, name=name or one.name) for one in found]


def _in_files(paths: Any, reading: Reading, notes: Notes) -> tuple[list[Instrument], list[str]]:
    """Also the names of the tables that were not read, because another symbol is wanted."""
    loader = Loader(reading, notes)
    for path, optional in _candidates(paths).items():
        loader.add_file(path, optional)
    tables = loader.finish()
    # A file that is named in full as the symbol is taken without the others of its series.
    named = [table for table in tables if reading.symbol and table.origin.name.casefold() == reading.symbol.casefold()]
    alone = [table for table in named if table.alone and table.origin.name != table.origin.family[-1]]
    return instruments(alone or tables, notes), loader.unwanted


def _instruments(sources: Sources, reading: Reading, notes: Notes) -> list[Instrument]:
    if frames := frames_of(sources):
        found = [one for name, frame in frames.items() for one in _in_frame(frame, name, reading, notes)]
        unwanted: list[str] = []
    else:
        found, unwanted = _in_files(sources, reading, notes)
    picked = chosen(found, reading.symbol)
    if not picked and (others := [one.name for one in found] + unwanted):
        raise InputError(f"no ticker is called {reading.symbol}; choose from {listed(others)}")
    return picked


def _read(
    sources: Sources, reading: Reading, failures: list[str] | None, finish: Callable[[Candles, Notes], T]
) -> list[T]:
    series = []
    with Notes(failures) as notes:
        for one in _instruments(sources, reading, notes):
            if len(one.origins) > 1:
                notes.say(one.name, "joined from several files")
            try:
                candles = to_series(replace(one.rows, symbol=one.name), notes)
                series.append(finish(resample(candles, reading, notes) if reading.timeframe else candles, notes))
            except UsageError:
                raise
            except InputError as error:
                notes.fail(one.label, error)
        if not series:
            raise notes.nothing_left("no file could be read")
    return series


def read_prices(
    sources: Sources = (), reading: Reading = Reading(), failures: list[str] | None = None
) -> list[Candles]:
    """Every bar of every series, oldest first. With no sources, the bundled sample.

    Given a list of `failures`, the files and tickers that cannot be read are noted there and the rest go on.
    """
    return _read(sources, reading, failures, lambda candles, _: candles)


def load_prices(
    sources: Sources = (),
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    context: int = 0,
    advice: str = "",
) -> list[Candles]:
    """As `read_prices`, and cleaned: fit to look for patterns in. See `clean` for the last two arguments."""
    return _read(sources, reading, failures, lambda candles, notes: clean(candles, notes, context, advice))


def load_with_every_bar(
    sources: Sources, reading: Reading, failures: list[str] | None, context: int = 0, advice: str = ""
) -> list[tuple[Candles, Candles]]:
    """Each series as `read_prices` gives it, and as `load_prices` does."""
    return _read(sources, reading, failures, lambda candles, notes: (candles, clean(candles, notes, context, advice)))


def only(series: list[Candles]) -> Candles:
    if len(series) > 1:
        names = listed([candles.symbol for candles in series])
        raise UsageError(f"there are {len(series)} series; choose one with {option('symbol')}: {names}")
    return series[0]


def times_of(candles: Candles) -> Array:
    """Each bar's time as text; its number where the prices came without times."""
    return candles.rows.astype(str) if candles.time is None else iso(candles.time, candles.utc_offset)


def csv_rows(columns: Sequence[Array]) -> str:
    """Lines of numbers and times, which need no quotes. Arrow formats them five times as fast as pandas."""
    import pyarrow.csv

    table = pyarrow.table({str(n): pyarrow.array(column, from_pandas=True) for n, column in enumerate(columns)})
    buffer = io.BytesIO()
    pyarrow.csv.write_csv(table, buffer, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
    return buffer.getvalue().decode()


def write_csv(candles: Candles, stream: TextIO) -> None:
    candles = replace(candles, row=candles.rows)
    stream.write(",".join(["time", *FIELDS] + ["volume"] * (candles.volume is not None)) + "\n")
    for start in range(0, len(candles), ROWS_AT_ONCE):
        part = candles[start : start + ROWS_AT_ONCE]
        stream.write(csv_rows([times_of(part), *part.ohlc, *([] if part.volume is None else [part.volume])]))
