"""What fitting and attacking a labeller report. Each field is a key of the JSON that the commands write."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field, fields
from typing import TYPE_CHECKING, Any

from toolkit.support.json_records import to_builtins

if TYPE_CHECKING:
    import pandas as pd

Table = tuple[list[str], list[list[object]]]  # a header and rows


def _frame(table: Table) -> pd.DataFrame:
    import pandas as pd

    header, rows = table
    return pd.DataFrame(rows, columns=header).set_index(header[0]).apply(pd.to_numeric)


@dataclass(frozen=True)
class LabellerScores:
    windows: int
    accuracy: float | None = None  # with every class and "none" weighted alike. None if no class occurs.
    auc: float | None = None
    macro_f1: float | None = None
    f1: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class LearntClass:
    marks: int
    window: int


@dataclass(frozen=True)
class LikelyMatch:
    """A row for the marks file, if the user agrees."""

    start: str
    end: str
    symbol: str
    name: str
    confidence: float


@dataclass(frozen=True)
class LabellerReport:
    """Scores on later bars for a labeller fitted to the rules, and k-fold scores for one fitted to marks."""

    labels: str  # "rules" or "marks". All the fields but this and `cnn` are for marks.
    classes: dict[str, LearntClass] = field(default_factory=dict)
    too_few_marks: dict[str, int] = field(default_factory=dict)
    bars_searched: int = 0
    folds: int = 0
    cnn: LabellerScores | None = None
    random_forest: LabellerScores | None = None
    likely_unmarked: list[LikelyMatch] = field(default_factory=list)

    def __repr__(self) -> str:
        scores = f", accuracy={self.cnn.accuracy}, macro_f1={self.cnn.macro_f1}" if self.cnn else ""
        return f"LabellerReport(labels={self.labels!r}{scores})"

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = to_builtins(self)
        return record if self.labels == "marks" else {key: record[key] for key in ("labels", "cnn")}

    def table(self) -> Table:
        models = {title: each for title, each in (("CNN", self.cnn), ("random forest", self.random_forest)) if each}
        scores = models.values()
        rows: list[list[object]] = [
            ["balanced accuracy", *(each.accuracy for each in scores)],
            ["AUC", *(each.auc for each in scores)],
            ["macro-F1", *(each.macro_f1 for each in scores)],
        ]
        rows += [[f"F1 {name}", *(each.f1.get(name) for each in scores)] for name in (self.cnn.f1 if self.cnn else ())]
        return [f"{self.folds}-fold scores" if self.folds else "on later bars", *models], rows

    def unmarked_table(self) -> Table:
        rows: list[list[object]] = [[m.name, m.start, m.end, m.confidence] for m in self.likely_unmarked]
        return ["name", "start", "end", "confidence"], rows

    def to_pandas(self) -> pd.DataFrame:
        """A row for each score, and a column for each model."""
        return _frame(self.table())


@dataclass(frozen=True)
class AttackRates:
    attacked: int  # windows
    success_rate: float
    true_errors: float | None  # the rules still give the old label. None for names that the rules cannot judge.
    pattern_changed: float | None  # the other successes


@dataclass(frozen=True)
class Reliance:
    """The success of a short attack on one region, or one bar, alone."""

    trend_bars: float
    pattern_bars: float
    each_bar: list[float]

    def table(self) -> Table:
        rows: list[list[object]] = [["trend bars", self.trend_bars], ["last three bars", self.pattern_bars]]
        return ["attacking only", "success rate"], rows + [[f"bar {n}", r] for n, r in enumerate(self.each_bar, 1)]


@dataclass(frozen=True)
class AttackReport(AttackRates):
    """The rates over all windows, then those of each class."""

    classes: dict[str, AttackRates]
    reliance: Reliance

    def __repr__(self) -> str:
        return f"AttackReport(attacked={self.attacked}, success_rate={self.success_rate})"

    def to_dict(self) -> dict[str, Any]:
        return dict(to_builtins(self))

    def table(self) -> Table:
        columns = [column.name for column in fields(AttackRates)]
        rows: list[list[object]] = [[name, *astuple(rates)] for name, rates in self.classes.items()]
        rows.append(["all", *(getattr(self, column) for column in columns)])
        return ["pattern", *(column.replace("_", " ") for column in columns)], rows

    def to_pandas(self) -> pd.DataFrame:
        """A row for each pattern, and one for all."""
        return _frame(self.table()).rename(columns=lambda title: title.replace(" ", "_"))
