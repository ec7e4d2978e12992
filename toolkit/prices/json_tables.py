"""The tables of prices in a JSON document, wherever an API or pandas has put them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from toolkit.core.errors import InputError
from toolkit.prices.headers import names_prices, role_of
from toolkit.prices.tables import HEAD_ROWS, NotPrices, Table, frame_table, grid_table

_MAX_DEPTH = 6  # of wrapping around a table
_LOOK = 20  # entries of a list that show what it holds
_COLUMN_KEYS = ("columns", "column_names", "fields", "headers")
_LIKE_PRICES = re.compile(r'\[\s*\[\s*"?\d{4}|"(open|o)"\s*:', re.IGNORECASE)


def _load(text: str) -> Any:
    """One document, or the list of those on its lines."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        lines = [line.strip().removesuffix(",") for line in re.split(r"[\r\n]", text) if line.strip()]
        if error.msg != "Extra data" or len(lines) < 2:
            raise
    entries = [json.loads(lines[0])]
    for line in lines[1:]:
        try:
            entries.append(json.loads(line))
        except json.JSONDecodeError:  # a logger was stopped in mid-line; it is counted as a bad row
            entries.append(None)
    return entries


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"mid": {"o": 1}} as {"mid.o": 1}. Lists are no cells."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            cells[prefix + key] = value
    return cells


def _records(entries: list[Any], index: list[str] | None = None) -> Table | None:
    keys = {key for entry in entries[:_LOOK] + entries[-1:] if isinstance(entry, dict) for key in _flat(entry)}
    if not names_prices(keys) or "open_y" in keys:  # the candles in `detect --json` are readings of a picture
        return None
    first = min(keys)
    # A row needs some cell to be counted: an empty one would pass for a blank line.
    rows = [(isinstance(entry, dict) and _flat(entry)) or {first: "?"} for entry in entries]
    return frame_table(pd.DataFrame(rows, index))


def _grid(rows: list[list[Any]]) -> Table:
    width = max(map(len, rows[:HEAD_ROWS])) + 1  # the spare column shows which later rows are too long
    return grid_table(pd.DataFrame([row[:width] + [None] * (width - len(row)) for row in rows], dtype=object))


def _arrays(entries: list[Any], columns: list[Any] | None = None, index: list[Any] | None = None) -> Table | None:
    first = [entry for entry in entries[:_LOOK] if isinstance(entry, list)]
    if not first or max(map(len, first)) < 4 or any(isinstance(cell, list | dict) for row in first for cell in row):
        return None
    rows = [entry if isinstance(entry, list) and entry else ["?"] for entry in entries]
    if columns is None:
        return _grid(rows)
    header = [column.get("name", "") if isinstance(column, dict) else column for column in columns]
    if index is not None and len(index) == len(rows):
        keys = [key if isinstance(key, list) else [key] for key in index]
        header, rows = [""] * len(keys[0]) + header, [key + row for key, row in zip(keys, rows, strict=True)]
    return _grid([[str(name) for name in header], *rows])


def _lists(node: Any, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """The lists of single values under a node, by key. Yahoo keeps its times and its prices at different depths."""
    if isinstance(node, list) and len(node) == 1:
        node = node[0]
    if isinstance(node, dict) and depth < _MAX_DEPTH:
        for key, value in node.items():
            if isinstance(value, list) and value and not isinstance(value[0], list | dict):
                yield key, value
            else:
                yield from _lists(value, depth + 1)


def _by_column(node: dict[str, Any]) -> Table | None:
    lists = list(_lists(node))
    closes = [values for key, values in lists if role_of(key) == "close"]
    columns = {key: values for key, values in lists if closes and len(values) == len(closes[0])}
    one_table = len({key for key, _ in lists}) == len(lists) and any(node.get(key) is columns[key] for key in columns)
    if one_table and names_prices(columns):
        return frame_table(pd.DataFrame(columns))
    by_label = {key: cells for key, cells in node.items() if isinstance(cells, dict)}
    return frame_table(pd.DataFrame(by_label)) if names_prices(by_label) else None


def _table(node: Any) -> Table | None:
    if isinstance(node, list):
        return _records(node) or _arrays(node)
    columns = next((node[key] for key in _COLUMN_KEYS if isinstance(node.get(key), list)), None)
    if columns:
        bodies = (
            value for key, value in node.items() if isinstance(value, list) and key not in (*_COLUMN_KEYS, "index")
        )
        index = node["index"] if isinstance(node.get("index"), list) else None
        if table := next(filter(None, (_arrays(body, columns, index) for body in bodies)), None):
            return table
    by_row = all(isinstance(value, dict) for value in node.values()) and all(re.search(r"\d", key) for key in node)
    return (_records(list(node.values()), list(node)) if by_row else None) or _by_column(node)


def _search(node: Any, name: str, depth: int) -> Iterator[tuple[str, Table]]:
    if not isinstance(node, list | dict) or not node or depth > _MAX_DEPTH:
        return
    if table := _table(node):
        yield name, table
    elif isinstance(node, dict):
        # As in {"symbol": "X", "candles": [...]}.
        tickers = [value for key, value in node.items() if isinstance(value, str) and role_of(key) == "symbol"]
        for key, value in node.items():
            yield from _search(value, tickers[0] if tickers else key, depth + 1)
    else:
        found = False
        for n, value in enumerate(node):
            if n == _LOOK and not found:
                break
            for entry in _search(value, name, depth + 1):
                found = True
                yield entry


def _any_records(document: Any) -> list[tuple[str, Table]]:
    """The longest list of records at the top or under a key, so that `columns` can name their keys."""
    lists = [
        value for value in (document.values() if isinstance(document, dict) else [document]) if isinstance(value, list)
    ]
    records = max(
        ([_flat(entry) for entry in entries if isinstance(entry, dict)] for entries in lists), key=len, default=[]
    )
    return [("", frame_table(pd.DataFrame(records)))] if any(records) and "open_y" not in records[0] else []


def json_tables(text: str, any_records: bool) -> list[tuple[str, Table]]:
    """Each table, with the ticker or the key that it stands under."""
    text = text.removeprefix("\ufeff")
    try:
        document = _load(text)
        tables = list(_search(document, "", 0)) or (_any_records(document) if any_records else [])
    except (json.JSONDecodeError, RecursionError) as error:
        kind = InputError if _LIKE_PRICES.search(text[:2000]) and '"open_y"' not in text[:2000] else NotPrices
        raise kind(f"it is damaged, or not a JSON file ({error})" if text.strip() else "it is empty") from error
    if not tables:
        raise NotPrices("it holds no records or arrays of open, high, low and close")
    return tables
