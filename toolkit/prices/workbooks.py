"""The sheets of an xlsx workbook."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from toolkit.core.errors import InputError
from toolkit.prices.tables import Table, grid_table

_MAX_ROWS = 1_048_576
_MAX_CELLS = 50_000_000  # a full sheet of 47 columns


def _filled(rows: Iterable[tuple[object, ...]]) -> pd.DataFrame:
    """Only the rows and columns that hold something: one far-off cell makes a sheet 17 billion cells large."""
    kept: dict[int, dict[int, object]] = {}
    columns: set[int] = set()
    seen = 0
    for number, row in enumerate(rows):
        if cells := {column: cell for column, cell in enumerate(row) if cell is not None}:
            kept[number] = cells
            columns.update(cells)
        seen += len(row)
        if number >= _MAX_ROWS:
            raise InputError("it is damaged: a sheet has more rows than a workbook can")
        if max(seen, len(kept) * len(columns)) > _MAX_CELLS:
            raise InputError("a sheet spans more than the limit of 50 million cells; save it as CSV")
    order = sorted(columns)
    return pd.DataFrame([[cells.get(column) for column in order] for cells in kept.values()], list(kept), dtype=object)


def sheets(path: Path) -> dict[str, Table]:
    """Each sheet that holds anything, by name, the longest first."""
    import openpyxl

    grids = {}
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no prices
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # or every row is padded to the size that the sheet claims
            grids[sheet.title] = _filled(sheet.iter_rows(values_only=True))
    longest_first = sorted(grids, key=lambda name: -len(grids[name]))
    return {name: grid_table(grids[name]) for name in longest_first if len(grids[name])}
