"""Why patterns end on a candle, or why not, as text and as a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from toolkit.core.arguments import check_text
from toolkit.core.arrays import IntArray
from toolkit.core.candles import Candles
from toolkit.core.spans import DIRECTION_NAMES
from toolkit.patterns.descriptions import Verdict
from toolkit.patterns.selection import Choice, select_patterns

if TYPE_CHECKING:
    import pandas as pd

_NEAREST_MISSES = 5  # shown where no name is asked for
_COLUMNS = ["name", "direction", "first", "last", "found", "condition", "met", "margin", "text", "note"]


@dataclass(frozen=True, repr=False)
class Explanation:
    """A `Verdict` for each pattern: those that were found, and then the nearest misses. Print it to read it."""

    verdicts: tuple[Verdict, ...]

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.verdicts)

    def __len__(self) -> int:
        return len(self.verdicts)

    def __getitem__(self, index: int) -> Verdict:
        return self.verdicts[index]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Iterator[str]:
        for verdict in self.verdicts:
            bars = f"bar {verdict.last}" if verdict.first == verdict.last else f"bars {verdict.first} to {verdict.last}"
            outcome = "found" if verdict.found else "not found"
            yield f"{verdict.name} ({DIRECTION_NAMES[verdict.direction]}): {outcome}, on {bars}"
            if verdict.note:
                yield f"  note:    {verdict.note}"
            for condition in verdict.conditions:
                yield f"  {'met:    ' if condition.met else 'not met:'} {condition.text}"

    def to_pandas(self) -> pd.DataFrame:
        """A row for each condition. `margin` is the room left in it, and is negative where it fails."""
        import pandas as pd

        rows = []
        for verdict in self.verdicts:
            pattern = [verdict.name, DIRECTION_NAMES[verdict.direction], verdict.first, verdict.last, verdict.found]
            conditions = [[each.name, each.met, each.margin, each.text] for each in verdict.conditions]
            rows += [[*pattern, *condition, verdict.note] for condition in conditions or [[None] * 4]]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def renumbered(self, first_rows: IntArray, last_rows: IntArray) -> Explanation:
        """With each bar called by the row on which it begins or ends."""
        return Explanation(
            tuple(replace(v, first=int(first_rows[v.first]), last=int(last_rows[v.last])) for v in self.verdicts)
        )


def explain_bar(candles: Candles, bar: int, name: str | None, choice: Choice) -> Explanation:
    check_text("name", name, "hammer")
    verdicts = select_patterns(choice, default="all", only=name).verdicts(candles, bar)
    shown = len(verdicts) if name else sum(verdict.found for verdict in verdicts) + _NEAREST_MISSES
    return Explanation(tuple(verdicts[:shown]))
