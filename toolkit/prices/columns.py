"""Where a table's header ends, and which column is which."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import pandas as pd

from toolkit.core.arguments import option
from toolkit.core.candles import FIELDS
from toolkit.core.errors import UsageError
from toolkit.prices.cells import TEXT, numbers
from toolkit.prices.headers import VOCABULARY, Columns, best_columns, has_prices, names_prices, role_of
from toolkit.prices.tables import DATE, FIGURE, NotPrices, Table, filled, filled_width, is_data, plain
from toolkit.prices.times import CLOCK
from toolkit.prices.wide import one_row_sets, under_tickers, unmerged

_DATE_DIGITS = 8  # as in 20240112; a shorter number in the first column counts rows
_MOSTLY = 0.9  # of rows in which a column lies between low and high, for it to be a price
_MAX_UNNAMED = 3  # columns that a header may leave out before its prices


@dataclass(frozen=True)
class Layout:
    header: list[str]  # a name for each column; "" where it has none
    first_row: int
    titles: int  # rows above the first that are neither blank nor header
    series: dict[str, Columns]  # by ticker, where each has columns of its own; else under ""
    spare: dict[str, Columns] = field(default_factory=dict)  # further sets of prices, read only when asked for
    told: frozenset[str] = frozenset()  # the roles that the user named
    by_position: bool = False

    @property
    def taken(self) -> set[int]:
        """The columns that have a role in some set of prices."""
        return {n for columns in (*self.series.values(), *self.spare.values()) for n in columns.values()}


def _naming_hint() -> str:
    by_place, by_header = option("columns", "time,open,high,low,close"), option("columns", "open=Start,close=End")
    return f"name them, as in {by_place} or {by_header}"


def _is_numbering(row: list[str]) -> bool:
    """The names that programs give to columns without any: 0,1,2 in pandas, V1,V2,V3 in R."""
    cells = [cell.strip() for cell in row if cell.strip() not in ("", "Unnamed: 0")]
    found = [re.fullmatch(r"[A-Za-z_ ]*(\d{1,3})(\.0)?", cell) for cell in cells]
    counted = [int(match[1]) for match in found if match]
    return len(cells) >= 4 and counted in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def _roles(row: list[str]) -> Columns:
    return best_columns(dict(enumerate(row)))


def _header_row(table: Table) -> tuple[int | None, int]:
    """The row that names the fields, if any does, and the row after which the data starts."""
    head = table.head[: table.header_rows]
    wordy = [n for n, row in enumerate(head) if sum(bool(FIGURE.fullmatch(cell)) for cell in row) * 2 < filled(row)]
    if named := [n for n in wordy if names_prices(head[n])]:
        # O, H, L and C are tickers too, but a row of fields has more prices in it than a row of tickers.
        at = max(named, key=lambda n: (sum(role_of(cell) in FIELDS for cell in head[n]), len(_roles(head[n]))))
        return at, at
    if table.header_rows:
        return 0, 0
    widest = max(map(filled, head))
    usual = Counter(filled(row) for row in head if is_data(row)).most_common(1)
    full = [n for n, row in enumerate(head) if filled(row) > (usual[0][0] if usual else widest) / 2]
    data = next((n for n in full if is_data(head[n]) and not _is_numbering(head[n])), len(head))
    if above := [n for n in full if n < data]:
        at = max(reversed(above), key=lambda n: len(_roles(head[n])))
        return at, at
    return None, data - 1


def _by_position(row: list[str], header: list[str]) -> Columns:
    """Without names: a row counter and a ticker perhaps, the time in one column or two, then the usual order."""
    cells = [cell.strip() for cell in row[: filled_width(row)]]
    unnumbered = bool(header) and header[0].strip() in ("", "Unnamed: 0")
    counts_rows = (
        cells[0].isdigit() and len(cells[0]) < _DATE_DIGITS and (unnumbered or DATE.match("".join(cells[1:2])))
    )
    names = ["-"] if counts_rows and len(cells) > 5 else []
    if re.fullmatch(r"[A-Za-z^][\w.=^/-]*", cells[len(names)]):
        names.append("symbol")
    two_columns = len(cells) > len(names) + 1 and re.fullmatch(CLOCK, cells[len(names) + 1])
    names += ["date", "time"] if two_columns else ["time"]
    return {role: n for n, role in enumerate([*names, *FIELDS, "volume"][: len(cells)]) if role != "-"}


def _past_average(columns: Columns, body: list[list[str]]) -> Columns:
    """Kraken puts the average price between the close and the volume."""
    if "volume" not in columns:
        return columns
    wider = [row for row in body if filled_width(row) > columns["volume"] + 1]
    low, high, sixth = (
        numbers(pd.Series([row[columns[role]] for row in wider], dtype=TEXT)) for role in ("low", "high", "volume")
    )
    is_price = ((low <= sixth) & (sixth <= high)).sum() > _MOSTLY * len(body)
    return columns | {"volume": columns["volume"] + 1} if is_price else columns


def _as_told(columns: str, header: list[str]) -> Columns:
    entries = [entry.strip() for entry in columns.split(",")]
    if "=" not in columns:
        told = {role.lower(): n for n, role in enumerate(entries) if role not in ("", "-", "_")}
    else:
        told, names = {}, [plain(name) for name in header]
        for role, _, name in (entry.partition("=") for entry in entries):
            if not name or plain(name) not in names:
                raise NotPrices(
                    f"{option('columns')} asks for {name or role!r}, but the columns are {', '.join(header)}"
                )
            told[role.lower()] = header.index(name) if name in header else names.index(plain(name))
    if unknown := told.keys() - VOCABULARY.keys():
        raise UsageError(f"{option('columns')} takes {', '.join(VOCABULARY)} or - to skip one, not {min(unknown)!r}")
    if max(told.values(), default=0) >= len(header):
        raise NotPrices(f"{option('columns')} names {len(entries)} columns, but there are only {len(header)}")
    return told


def _fits(header: list[str], rows: list[list[str]]) -> int:
    """How many rows make a candle under this header."""
    columns, count = _roles(header), 0
    for row in rows:
        cells = [re.sub(r"[$\s]", "", row[columns[name]]).replace(",", ".") for name in FIELDS]
        if all(re.fullmatch(r"-?\d+\.?\d*([eE][-+]?\d+)?", cell) for cell in cells):
            prices = [float(cell) for cell in cells]
            count += prices[1] == max(prices) and prices[2] == min(prices)
    return count


def _widened(header: list[str], body: list[list[str]]) -> list[str]:
    """A header with fewer names than the rows have cells gets blanks where they make the rows candles.

    The time of day often goes unnamed after the date, and R leaves out the name of the first column.
    """
    usual = Counter(filled_width(row) for row in body if is_data(row)).most_common(1)
    names = header[: filled_width(header)]
    if not usual or usual[0][0] <= len(names) or not has_prices(_roles(names)):
        return header
    width = usual[0][0]
    rows = [row for row in body if filled_width(row) == width]
    first_price = min(_roles(names)[name] for name in FIELDS)
    choices = [names]
    for count in range(1, min(width - len(names), _MAX_UNNAMED) + 1):
        choices += [names[:at] + [""] * count + names[at:] for at in range(first_price, -1, -1)]

    def merit(choice: list[str]) -> tuple[int, int]:
        columns = _roles(choice)
        dated = sum(bool(DATE.match(row[columns["date"]].strip())) for row in rows) if "date" in columns else 0
        return _fits(choice, rows), dated

    best = max(choices, key=merit)
    return best + [""] * (width - len(best))


def _check(layout: Layout) -> None:
    columns = max(layout.series.values(), key=has_prices)
    missing = [name for name in FIELDS if name not in columns]
    if missing == ["open", "high", "low"] or (layout.by_position and missing):
        raise NotPrices(
            f"it has closing prices only, and candles need open, high, low and close; if they are there, {_naming_hint()}"
        )
    if missing:
        raise NotPrices(
            f"no {', '.join(missing)} among its columns ({', '.join(layout.header)[:200]}); {_naming_hint()}"
        )


def _named_layout(table: Table, at: int) -> Layout:
    head, typed = table.head, table.header_rows is not None
    series: dict[str, Columns] = {}
    spare: dict[str, Columns] = {}
    header, header_rows = head[at], {at}
    for other in (n for n in (at + 1, at - 1) if 0 <= n < (table.header_rows or len(head))):
        if series := under_tickers(header, head[other], typed):
            header_rows.add(other)
            break
    # pandas names the index in a row of its own, under the others.
    below = max(header_rows) + 1
    if series and not typed and below < len(head) and not any(head[below][2:]) and not is_data(head[below]):
        header_rows.add(below)
    header_rows = set(range(table.header_rows)) if table.header_rows else header_rows
    first_row = max(header_rows) + 1
    if series:
        shared = ((n, cell) for row in header_rows for n, cell in enumerate(head[row]))
        times = {n: cell for n, cell in shared if role_of(cell) in ("date", "time")}
        prices = {n for columns in series.values() for n in columns.values()}
        width = max(len(head[row]) for row in header_rows)
        header = [times.get(n, name if n in prices else "") for n, name in enumerate(unmerged(header, width))]
    else:
        if at and not typed:  # a header that is merged over two rows keeps its text in the upper one
            above = head[at - 1] + [""] * len(header)
            merged = [name if name.strip() or not role_of(above[n]) else above[n] for n, name in enumerate(header)]
            header, header_rows = merged, header_rows | ({at - 1} if merged != header else set())
        header = header if typed else _widened(header, head[first_row:])
        series, spare = one_row_sets(header)
    titles = sum(bool(filled(head[n])) for n in range(first_row) if n not in header_rows)
    return Layout(header, first_row, titles, series, spare)


def find_layout(table: Table, columns: str | None = None) -> Layout:
    """Find the header, if there is one, under any titles, and say where each role's cells are."""
    at, last = _header_row(table)
    if at is None or _is_numbering(table.head[at]):
        body = [row for row in table.head[last + 1 :] if filled(row)]
        if not body:
            raise NotPrices("it holds no table of prices")
        numbering = [] if at is None else table.head[at]
        usual = Counter(map(filled, body)).most_common(1)[0][0]
        typical = max(body, key=lambda row: (is_data(row), filled(row) == usual))
        titles = sum(bool(filled(row)) for row in table.head[: last + 1]) - (at is not None)
        header = numbering + [""] * (filled_width(typical) - len(numbering))
        layout = Layout(
            header, last + 1, titles, {"": _past_average(_by_position(typical, numbering), body)}, by_position=True
        )
    else:
        layout = _named_layout(table, at)
    if columns:
        told = _as_told(columns, layout.header)
        # Names add to what the headers say; positions replace it.
        keeps = "=" in columns and not layout.by_position
        series = layout.series if keeps and not told.keys() & set(FIELDS) else {"": layout.series.get("", {})}
        for ticker, found in series.items():
            series[ticker] = {role: n for role, n in found.items() if keeps and n not in told.values()} | told
        layout = replace(layout, series=series, spare={}, told=frozenset(told), by_position=not keeps and at is None)
    _check(layout)
    return layout
