"""How well found spans agree with marks: average precision, and recall at five times the number of marks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.names import name_key
from toolkit.core.spans import Spans, span_iou
from toolkit.patterns.swings import ranges
from toolkit.support.json_records import to_builtins

if TYPE_CHECKING:
    import pandas as pd

HIT_IOU = 0.5  # in bars
MAX_DELAY = 5  # bars from a hit's last bar until it is known
BUDGET = 5  # people mark only some of what there is, so a model may name this many times as many
MIN_MARKS = 15  # a score that rests on fewer is mostly luck, and stays out of the means


@dataclass(frozen=True)
class NameScore:
    name: str  # as the marks spell it
    marks: int
    found: int | None  # None, like the scores, if the model lacks the name
    ap: float | None  # a lower bound, as it takes whatever is unmarked for wrong
    recall_at_5x: float | None
    in_mean: bool


@dataclass(frozen=True)
class SpanScores:
    """A score for each marked name, and their means. The means are None if no name counts towards them."""

    names: tuple[NameScore, ...]
    mean_ap: float | None
    mean_recall_at_5x: float | None

    def __getitem__(self, name: str) -> NameScore:
        return {name_key(score.name): score for score in self.names}[name_key(name)]

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = to_builtins(self)
        return {"version": 1, **record, "names": list(record["names"])}

    def to_pandas(self) -> pd.DataFrame:
        """A row for each name."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["names"]).set_index("name")

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header and rows: the names in the means, the means, and then the others."""
        rows = [[*astuple(score)[:-1], "yes" if score.in_mean else "no"] for score in self.names]
        counted, others = ([row for row in rows if row[-1] == answer] for answer in ("yes", "no"))
        marks = sum(score.marks for score in self.names if score.in_mean)
        mean = [
            f"mean of {len(counted)}",
            marks,
            None,
            self.mean_ap,
            self.mean_recall_at_5x,
            "",
        ]
        return ["name", "marks", "found", "AP", "recall at 5x", "in mean"], [*counted, mean, *others]


def overlaps(first: IntArray, last: IntArray, marks: Spans) -> tuple[IntArray, IntArray, FloatArray]:
    """Every pair of a span and a mark that overlap by HIT_IOU or more: the span, the mark and their IoU."""
    order = last.argsort(kind="stable")
    latest = marks.last + (
        marks.last - marks.first + 1
    )  # a span that ends later is over twice as long as their overlap
    mark, place = ranges(last[order].searchsorted(marks.first), last[order].searchsorted(latest, "right") - 1)
    span = order[place]
    iou = span_iou(first[span], last[span], marks.first[mark], marks.last[mark])
    close = iou >= HIT_IOU
    return span[close], mark[close], iou[close]


def ranked_hits(found: Spans, marks: Spans) -> BoolArray:
    """For spans and marks of one name: whether each span is a hit, best first. Each takes the closest free mark."""
    merit = np.where(np.isnan(found.quality), found.confidence, found.quality)
    luck = np.random.default_rng(0).random(len(found))  # ties must not favour the first symbol, or the earliest years
    found = found[np.lexsort((luck, -merit))]
    in_time = ~found.forming & (found.known_at - found.last <= MAX_DELAY)
    span, mark, iou = overlaps(found.first, found.last, marks)
    hits, taken = np.zeros(len(found), bool), np.zeros(len(marks), bool)
    for pair in np.lexsort((-iou, span)):
        if in_time[span[pair]] and not hits[span[pair]] and not taken[mark[pair]]:
            hits[span[pair]] = taken[mark[pair]] = True
    return hits


def _average_precision(hits: BoolArray, marks: int) -> float:
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[hits].sum() / marks)


def end_to_end(parts: Sequence[Spans], lengths: Sequence[int]) -> Spans:
    """The spans of several series, numbered as `Candles.join` numbers their bars."""
    offsets = np.cumsum([0, *lengths[:-1]]).tolist()
    return Spans.join([part.shifted(offset) for part, offset in zip(parts, offsets, strict=True)])


def score_spans(found: Spans, marks: Spans, min_marks: int = MIN_MARKS) -> SpanScores:
    """Spans rank by their quality if they have one, else by confidence."""
    by_name = {name_key(name): label for label, name in enumerate(found.names)}
    scores = []
    for label, name in enumerate(marks.names):
        own = marks[marks.label == label]
        if name_key(name) not in by_name or not len(own):
            scores.append(NameScore(name, len(own), None, None, None, False))
            continue
        hits = ranked_hits(found[found.label == by_name[name_key(name)]], own)
        ap, recall = _average_precision(hits, len(own)), float(hits[: BUDGET * len(own)].sum() / len(own))
        scores.append(NameScore(name, len(own), len(hits), ap, recall, len(own) >= min_marks))
    counted = [(score.ap, score.recall_at_5x) for score in scores if score.in_mean]
    mean_ap, mean_recall = np.array(counted).mean(0).tolist() if counted else (None, None)
    return SpanScores(tuple(scores), mean_ap, mean_recall)
