"""Price files, folders of them and DataFrames, as series of candles."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TextIO, TypeAlias

import numpy as np
import pandas as pd

from toolkit.candles import FIELDS, Array, Candles, repaired
from toolkit.console import log
from toolkit.errors import InputError, UsageError
from toolkit.files import PathLike, expand, walk
from toolkit.prices.cleaning import clean, report
from toolkit.prices.columns import find_layout
from toolkit.prices.settings import Reading
from toolkit.prices.tables import SUFFIXES, Table, decimal_mark, frame_table, numbers, read_table
from toolkit.prices.timeframe import resample
from toolkit.prices.times import CLOCK, Times, iso, parse_times

Sources: TypeAlias = PathLike | pd.DataFrame | Iterable[PathLike]


def sample_prices() -> Path:
    return Path(str(files("candlesight_datasets") / "sp500_daily.csv.gz"))


def _times(rows: pd.DataFrame, roles: dict[str, int], date_order: str | None) -> Times | None:
    if "date" in roles and "time" in roles:
        date, clock = (rows[roles[role]].astype(str).str.strip() for role in ("date", "time"))
        if clock.head(50).str.fullmatch(r"\d{1,6}").all():  # 93000 for 09:30:00
            clock = clock.str.zfill(6 if clock.str.len().max() > 4 else 4).str.replace(
                r"(\d\d)(?=\d)", r"\1:", regex=True
            )
        if clock.head(50).str.match(CLOCK).any():
            return parse_times(date.str.removesuffix(" 00:00:00") + " " + clock, date_order)
    named = [roles[role] for role in ("date", "time") if role in roles]
    unnamed = [n for n in rows.columns[:3] if n not in roles.values()]
    found = []
    for column in named or unnamed:
        # A price or a counter under an unknown header is no spreadsheet day number.
        if named or not rows[column].astype(str).head(50).str.fullmatch(r"\d{1,7}(\.\d*)?").any():
            found.append(parse_times(rows[column], date_order))
    best = (
        max(found, key=lambda times: pd.Index(times[0]).nunique(), default=None)
        if len(found) > 1
        else next(iter(found), None)
    )
    if best and np.isnat(best[0]).mean() < 0.5:
        return best
    if named and not rows[named[0]].astype(str).head(50).str.fullmatch(r"\d{1,4}").all():
        raise InputError(f"{str(rows[named[0]].iloc[0])!r} in row {rows.index[0] + 1} is no date that can be read")
    return None


def _in_time_order(candles: Candles, instants: Array) -> Candles:
    order = np.argsort(instants, kind="stable")
    candles, repeated = candles[order], np.r_[np.diff(instants[order]) == np.timedelta64(0), False]
    conflicts = repeated[:-1] & (np.diff(candles.ohlc) != 0).any(0)
    if conflicts.sum() > max(3, len(candles) / 4):
        raise InputError(
            "many rows share a time but not their prices; if a column holds the ticker or the time of day, "
            "name it with --columns symbol=NAME or time=NAME"
        )
    report(candles, repeated.sum(), "rows dropped: a later row has the same time")
    return candles[~repeated]


def _series(rows: pd.DataFrame, roles: dict[str, int], name: str, reading: Reading) -> Candles:
    """One rule for bad rows: what lacks a price or a time is dropped, and the rest is made consistent."""
    cells = rows[[roles[field] for field in FIELDS]]
    decimal = reading.decimal or decimal_mark(cells)
    ohlc = np.array([numbers(cells.iloc[:, n], decimal) for n in range(4)])
    ohlc[np.isinf(ohlc) | ((ohlc == 0) & ~(ohlc < 0).any())] = np.nan  # vendors write 0 for "no quote"
    priced = ~np.isnan(ohlc)
    if not priced.all(0).any():
        raise InputError(
            "it has closing prices only" if priced[3].any() and not priced[:3].any() else "no row holds four prices"
        )
    time, offset = _times(rows, roles, reading.date_order) or (None, None)
    volume = numbers(rows[roles["volume"]], decimal) if "volume" in roles else None
    candles = Candles(ohlc, time=time, utc_offset=offset, volume=volume, symbol=name)

    if time is not None:
        undated = np.isnat(time)
        candles = replace(candles, breaks=np.convolve(undated & priced.any(0), [1, 1, 1])[1:-1] > 0)
        report(candles, (undated & priced.any(0)).sum(), "rows dropped: no readable time")
        candles = candles[~undated]
    missing = np.isnan(candles.ohlc)
    report(candles, missing.any(0).sum(), "rows dropped: missing prices")
    candles = candles[np.flatnonzero(~missing.all(0))]  # a holiday's row: no bar is lost
    if (instants := candles.instants) is not None:
        candles = _in_time_order(candles, instants)
    partial = np.isnan(candles.ohlc.sum(0))
    candles = replace(candles, breaks=candles.breaks | partial).kept(~partial)

    valid = repaired(candles.ohlc)
    wrong = (valid != candles.ohlc).any(0)
    if wrong.sum() > max(3, len(candles) / 2):
        raise InputError("most rows have prices outside high-low; give the columns' order with --columns")
    report(candles, wrong.sum(), "bars had an open or close outside high-low, which was widened")
    return replace(candles, ohlc=valid)


def _tickers(table: Table, name: str, reading: Reading) -> list[Candles]:
    layout = find_layout(table.head, reading.columns)
    try:
        rows = table.rows_from(layout.first_row).dropna(how="all")
    except pd.errors.ParserError as error:
        raise InputError(f"its rows do not all fit the header ({error})") from error
    if rows.empty:
        raise InputError("it has a header but no rows")
    parts: dict[str, tuple[pd.DataFrame, dict[str, int]]] = {}
    for ticker, roles in layout.series.items():
        if "symbol" not in roles:
            parts[ticker] = rows, roles
            continue
        priced = rows[rows[roles["close"]].astype(str).str.contains(r"\d")]  # not footers or repeated headers
        for symbol, own in priced.groupby(
            priced[roles["symbol"]].astype(str).str.strip().ffill().fillna(""), sort=False
        ):
            parts[str(symbol)] = own, roles
    if not parts:
        raise InputError("no row holds four prices")
    wanted = (reading.symbol or "").casefold()
    if len(parts) == 1:  # the file's name says more: it may hold the timeframe
        ((ticker, part),) = parts.items()
        parts = {ticker if ticker and wanted and wanted != name.casefold() else name or ticker: part}
    chosen = {t: part for t, part in parts.items() if wanted in ("", t.casefold(), t.casefold().split("_")[0])}
    if not chosen:
        raise _OtherSymbols(list(parts))
    return [_series(*part, ticker, reading) for ticker, part in chosen.items()]


class _OtherSymbols(Exception):
    """A file holds only tickers that were not asked for."""


def price_files(sources: Sources) -> list[Path]:
    """The files that reading `sources` opens: none for a DataFrame, and the bundled sample for no sources."""
    if isinstance(sources, pd.DataFrame):
        return []
    paths = []
    for path in expand([sources] if isinstance(sources, str | os.PathLike) else sources) or [sample_prices()]:
        inside = [p for p in walk(path) if p.suffix.lower() in SUFFIXES] if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no price files ({', '.join(SUFFIXES)})")
        paths += inside
    return list(dict.fromkeys(paths))


def read_prices(
    sources: Sources = (), reading: Reading = Reading(), failures: list[str] | None = None
) -> list[Candles]:
    """Every bar of every series, oldest first. With no sources, the bundled sample.

    Given a list of `failures`, files that cannot be read are noted there and the rest go on.
    """
    series: list[Candles] = []
    others: list[str] = []
    inputs: list[Path] | list[pd.DataFrame] = [sources] if isinstance(sources, pd.DataFrame) else price_files(sources)
    for source in inputs:
        try:
            if isinstance(source, Path):
                name = Path(source.name.removesuffix(".gz").removesuffix(".GZ")).stem
                found = _tickers(read_table(source), name, reading)
            else:
                found = _tickers(frame_table(source), "", reading)
            series += [resample(candles, reading) for candles in found] if reading.timeframe else found
        except _OtherSymbols as skipped:
            others += skipped.args[0]
        except UsageError:
            raise
        except (InputError, OSError) as error:
            message = (
                f"{source if isinstance(source, Path) else 'the table'}: {getattr(error, 'strerror', None) or error}"
            )
            if failures is None or len(inputs) == 1:
                raise InputError(message) from error
            failures.append(message)
            log.error("error: %s", message)
    if not series:
        raise InputError(
            f"no ticker is called {reading.symbol}; choose from {', '.join(others[:40])}"
            if others
            else "no file could be read"
        )
    return series


def load_prices(
    sources: Sources = (), reading: Reading = Reading(), failures: list[str] | None = None
) -> list[Candles]:
    """As `read_prices`, and cleaned: fit to look for patterns in."""
    series, usable = read_prices(sources, reading, failures), []
    for candles in series:
        try:
            usable.append(clean(candles))
        except InputError as error:
            if failures is None or (not usable and candles is series[-1]):
                raise
            failures.append(str(error))
            log.error("error: %s", error)
    return usable


def only(series: list[Candles]) -> Candles:
    if len(series) > 1:
        names = ", ".join(candles.symbol for candles in series[:40])
        raise UsageError(f"there are {len(series)} series; choose one with --symbol: {names}")
    return series[0]


def times_of(candles: Candles) -> Array:
    """Each bar's time as text; its number where the prices came without times."""
    return candles.rows.astype(str) if candles.time is None else iso(candles.time, candles.utc_offset)


def write_csv(candles: Candles, stream: TextIO) -> None:
    """Arrow formats numbers five times as fast as pandas."""
    import pyarrow.csv

    candles = replace(candles, row=candles.rows)
    stream.write(",".join(["time", *FIELDS, "volume"][: 5 + (candles.volume is not None)]) + "\n")
    for start in range(0, len(candles), 200_000):
        part, buffer = candles[start : start + 200_000], io.BytesIO()
        columns = [times_of(part), *part.ohlc, *([] if part.volume is None else [part.volume])]
        table = pyarrow.table({str(n): pyarrow.array(column, from_pandas=True) for n, column in enumerate(columns)})
        pyarrow.csv.write_csv(table, buffer, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
        stream.write(buffer.getvalue().decode())
