"""Results as tables on a terminal. Users' names stay text: none of it is read as markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from toolkit.support.terminal import printable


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


def labeller_table(report: dict[str, Any]) -> tuple[list[str], list[list[object]]]:
    models = {
        title: report[key] for key, title in (("cnn", "CNN"), ("random_forest", "random forest")) if report.get(key)
    }
    rows: list[list[object]] = [
        [title, *(m[key] for m in models.values())]
        for key, title in (("accuracy", "balanced accuracy"), ("auc", "AUC"), ("macro_f1", "macro-F1"))
    ]
    rows += [
        [f"F1 {name}", *(m["f1"].get(name) for m in models.values())] for name in (report["cnn"] or {"f1": ()})["f1"]
    ]
    return [f"{report['folds']}-fold scores" if "folds" in report else "on later bars", *models], rows


def print_labeller_report(report: dict[str, Any]) -> None:
    print_table(*labeller_table(report))
    if unmarked := report.get("likely_unmarked"):
        print("\nLikely matches left unmarked:")
        header = ["name", "start", "end", "confidence"]
        print_table(header, ([row[key] for key in header] for row in unmarked))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
