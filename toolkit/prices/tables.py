"""From a file as people save it to a grid of cells, and from cells to numbers."""

from __future__ import annotations

import csv
import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit.candles import Array
from toolkit.errors import InputError
from toolkit.files import read_text

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx")
_HEAD_ROWS = 60


@dataclass(frozen=True)
class Table:
    head: list[list[str]]  # the first rows, titles and header included
    rows_from: Callable[[int], pd.DataFrame]  # the rows from one on; columns and rows count from 0


def plain(name: object) -> str:
    """A header without its case, accents, spaces and punctuation."""
    return "".join(c for c in unicodedata.normalize("NFKD", str(name).casefold()) if c.isalnum())


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return [next(csv.reader([line.strip(" \r\n")], delimiter=separator, skipinitialspace=True)) for line in lines]


def _separator(lines: list[str]) -> str:
    """The first that splits most lines. Commas and spaces come last: they occur inside cells too."""
    filled = [line for line in lines if line.strip()]
    for least in (3, 2):
        for separator in "\t;|, ":
            widths = Counter(len(row) for row in _split(filled, separator))
            if sum(count for width, count in widths.items() if width >= least) * 2 >= len(filled):
                return separator
    return ","


def _text_table(text: str) -> Table:
    lines = list(islice(io.StringIO(text[:2_000_000], newline=""), _HEAD_ROWS))
    separator = _separator(lines)
    head = _split(lines, separator)

    def rows_from(start: int) -> pd.DataFrame:
        body = text[sum(map(len, lines[:start])) :].encode()
        width = max(map(len, head))
        # Numbers stay text until a whole column has shown how they are written.
        rows = pd.read_csv(
            io.BytesIO(separator.join("_" * width).encode() + b"\n" + body), sep=separator, dtype=str,
            skipinitialspace=True, skip_blank_lines=False, index_col=False,
        )  # fmt: skip
        return rows.set_axis(range(width), axis=1).set_axis(range(start, start + len(rows)))

    return Table(head, rows_from)


def _grid_table(cells: pd.DataFrame) -> Table:
    head = cells.head(_HEAD_ROWS).astype(object).fillna("").astype(str).to_numpy().tolist()
    return Table(head, lambda start: cells.iloc[start:].infer_objects())


def frame_table(frame: pd.DataFrame) -> Table:
    """A DataFrame's column names become header rows, and a meaningful index becomes columns."""
    if not pd.api.types.is_integer_dtype(frame.index) or frame.index.name:
        frame = frame.reset_index(allow_duplicates=True)
    head = [[str(name) for name in frame.columns.get_level_values(n)] for n in range(frame.columns.nlevels)]
    if len(head) > 1:  # as yfinance saves them, with each level's name in front
        head = [[str(level or "Ticker"), *row[1:]] for level, row in zip(frame.columns.names, head, strict=True)]
    body = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(len(head), len(head) + len(frame)))
    return Table(head + _grid_table(body).head, lambda start: body.loc[start:])


def read_table(path: Path) -> Table:
    try:
        match path.suffix.lower():
            case ".parquet":
                table = frame_table(pd.read_parquet(path))
            case ".xlsx":
                sheets = pd.read_excel(path, sheet_name=None, header=None, engine="openpyxl")
                table = _grid_table(max(sheets.values(), key=len))
            case _:
                table = _text_table(read_text(path))
    except (ValueError, KeyError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"it is damaged, or not a {path.suffix or 'text'} file ({error})") from error
    if not any(cell.strip() for row in table.head for cell in row):
        raise InputError("it is empty")
    return table


_DRESSING = re.compile(r"[\s'’$€£¥₹]|^R\$|^[A-Z]{3}|[A-Z]{3}$")
_UNITS = {"K": 1e3, "M": 1e6, "B": 1e9}
_GROUPED = r"-?[1-9]\d{0,2}(?:%s\d{2,3})*%s\d{3}"


def decimal_mark(cells: pd.DataFrame) -> str:
    """ "." or ",", from the numbers that can be read only one way."""
    sample = cells.iloc[:: max(1, len(cells) // 2000)].select_dtypes(exclude="number")
    text = pd.Series(sample.to_numpy().ravel()).dropna().astype(str).str.replace(_DRESSING, "", regex=True)
    votes = {}
    for mark, sign in ((".", r"\."), (",", ",")):
        votes[mark] = (text.str.fullmatch(rf"-?[\d.,]*{sign}\d+") & ~text.str.fullmatch(_GROUPED % (sign, sign))).sum()
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    # Every mark has three digits after it. Beside whole numbers in the hundreds, it groups thousands.
    hundreds = text.str.fullmatch(r"\d{3}").any()
    if text.str.contains(",").any():
        if not hundreds:
            example = text[text.str.contains(",")].iloc[0]
            raise InputError(f"the comma in {example} may mark thousands or decimals; say which with --decimal")
        return "."
    return "," if hundreds and text.str.fullmatch(r"\d{1,3}|\d\.\d{3}").all() else "."


def numbers(column: pd.Series, decimal: str) -> Array:
    """NaN where a cell holds no number. Currency signs, thousands marks and K, M or B are understood."""
    if decimal == "." or pd.api.types.is_numeric_dtype(column):
        try:
            return column.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        except (ValueError, TypeError):
            pass  # some cell is more than a bare number
    text = column.astype(str).str.normalize("NFKC").str.replace(_DRESSING, "", regex=True).str.replace("−", "-")
    text = text.str.replace("," if decimal == "." else ".", "").str.replace(",", ".")
    unit = text.str[-1].str.upper().map(_UNITS).fillna(1.0).to_numpy(float)
    text = text.str.rstrip("KMBkmb")
    return text.where(text.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")).astype(float).to_numpy() * unit
