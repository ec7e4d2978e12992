"""Results as tables. Users' names stay text: none of it is read as markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from toolkit.support.terminal import printable

_FORMULA_STARTS = tuple("=+-@\t\r")


def as_cell_text(value: object) -> object:
    """For a CSV file: a spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (
        Column(printable(name), justify="right" if n else "left", overflow="fold") for n, name in enumerate(header)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(cell, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
