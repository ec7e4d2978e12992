"""Text and DataFrames as grids of cells."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from toolkit.core.errors import InputError
from toolkit.prices.cells import TEXT

HEAD_ROWS = 200  # in which the header is looked for
_HEAD_CHARACTERS = 8_000_000  # at most, so that a large file is not copied whole for its first rows
_BAR_CELLS = 5  # a time and four prices
FIGURE = re.compile(r"\W*\d[\d\W_TAPMZ]*([eE][-+]?\d+)?")  # a number, a date or a time
DATE = re.compile(r"\d+[-./]\w+[-./]\d+|\d{8}")
_SEPARATORS = "\t;|,"  # commas come last, because they occur inside cells too
_SPARE_COLUMNS = 100  # by which one row may be wider than all the others
_LEAST_TIME = 10**7  # a larger number in an index may be 20240112 or a Unix time; a smaller one counts rows


class NotPrices(InputError):
    """The file holds something else, rather than prices with a fault."""


@dataclass(frozen=True)
class Table:
    head: list[list[str]]  # the first rows as text, titles and header included
    rows_from: Callable[[int], pd.DataFrame]  # the rows from one of `head` on; columns and rows count from 0
    header_rows: int | None = None  # where the format itself tells the header from the data


def plain(name: object) -> str:
    """A header without its case, accents, spaces and punctuation."""
    return "".join(c for c in unicodedata.normalize("NFKD", str(name).casefold()) if c.isalnum())


def filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def filled_width(row: list[str]) -> int:
    return max((n + 1 for n, cell in enumerate(row) if cell.strip()), default=0)


def is_data(row: list[str]) -> bool:
    return sum(bool(FIGURE.fullmatch(cell)) for cell in row) >= 2 or bool(row and DATE.match(row[0].strip()))


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return [next(csv.reader([line.strip(" \r\n")], delimiter=separator, skipinitialspace=True)) for line in lines]


def _separator(lines: list[str]) -> str:
    """The first that splits most lines; or else, under a long preamble, the last line."""
    lines = [line for line in lines if line.strip()]
    widths = {separator: [len(row) for row in _split(lines, separator)] for separator in _SEPARATORS + " "}

    def splits_most(separator: str, cells: int) -> bool:
        return sum(width >= cells for width in widths[separator]) * 2 >= len(lines)

    choices = [separator for separator in _SEPARATORS if splits_most(separator, 3)]
    choices += [separator for separator in _SEPARATORS if lines and widths[separator][-1] >= _BAR_CELLS]
    choices += [" "] if splits_most(" ", 3) else []  # titles have spaces too, so they come late
    choices += [separator for separator in widths if splits_most(separator, 2)]
    return choices[0] if choices else ","


def _parse(body: str, separator: str, width: int) -> pd.DataFrame:
    """Every cell stays text, NA included, until a whole column has shown how it is written."""
    rows = pd.read_csv(
        io.BytesIO((separator.join("_" * width) + "\n").encode() + body.encode()), sep=separator, dtype=TEXT,
        usecols=range(width), na_filter=False, skipinitialspace=True, skip_blank_lines=False, index_col=False,
    )  # fmt: skip
    return rows.set_axis(range(width), axis=1)


def _parse_quoted(body: str, separator: str, width: int) -> pd.DataFrame:
    """A quote that is never closed would swallow the rows after it, so such a line loses its quotes."""
    try:
        rows = _parse(body, separator, width)
        if len(rows) >= max(body.count("\n"), body.count("\r")):
            return rows
        row_in_cell = rf"[\r\n](?:[^\r\n]*\d[^\r\n]*[{separator}]){{2}}"
        if not any(rows[column].str.contains(row_in_cell).any() for column in rows):
            return rows  # a remark of several lines
    except pd.errors.ParserError:
        pass
    lines = [line.replace('"', "") if line.count('"') % 2 else line for line in re.split(r"\r\n?|\n", body)]
    return _parse("\n".join(lines), separator, width)


def text_table(text: str) -> Table:
    lines = list(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), HEAD_ROWS))
    separator = _separator(lines)
    head = _split(lines, separator)
    # Every row is padded to the widest, so one far-off cell must not set the width.
    widths = sorted(map(len, head))
    head = [row[: _SPARE_COLUMNS + widths[-2 if len(head) > 2 else -1]] for row in head]

    def rows_from(start: int) -> pd.DataFrame:
        body = text[sum(map(len, lines[:start])) :]
        width = max(map(len, head)) + 1  # the spare column shows which later rows are too long
        try:
            rows = (_parse_quoted if '"' in body else _parse)(body, separator, width)
        except pd.errors.ParserError as error:
            raise InputError(f"its rows do not all fit the header ({error})") from error
        return rows.set_axis(range(start, start + len(rows)))

    return Table(head, rows_from)


def _head(cells: pd.DataFrame) -> list[list[str]]:
    first = cells.head(HEAD_ROWS)
    values, missing = first.to_numpy(object), first.isna().to_numpy()
    return [
        ["" if gone else str(cell) for cell, gone in zip(*row, strict=True)]
        for row in zip(values, missing, strict=True)
    ]


def grid_table(cells: pd.DataFrame) -> Table:
    """Typed cells with the header somewhere among them, as on a sheet."""
    return Table(_head(cells), lambda start: cells.iloc[start:].infer_objects())


def frame_table(frame: pd.DataFrame) -> Table:
    """A DataFrame's column names become header rows, and a meaningful index becomes columns."""
    index = frame.index
    counts_rows = pd.api.types.is_integer_dtype(index) and not index.name and not (index > _LEAST_TIME).any()
    levels = range(frame.columns.nlevels)
    head = [[str(name) for name in frame.columns.get_level_values(level)] for level in levels]
    body = frame.set_axis(range(frame.shape[1]), axis=1)
    if not counts_rows:
        names = ["" if name is None else str(name) for name in index.names]
        head = [(names if level == 0 else [""] * len(names)) + head[level] for level in levels]
        body = body.reset_index(names=[f"index {n}" for n in range(len(names))])
    body = body.set_axis(range(body.shape[1]), axis=1).set_axis(range(len(head), len(head) + len(body)))
    return Table(head + _head(body), lambda start: body.loc[start:], header_rows=len(head))
