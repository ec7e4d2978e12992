"""A labeller's scores as tables."""

from __future__ import annotations

from typing import Any

from toolkit.support.tables import print_table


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
