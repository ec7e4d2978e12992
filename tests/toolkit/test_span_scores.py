import json
from dataclasses import replace

import numpy as np
import pytest
from support import command, sample, walk

import toolkit
from toolkit.core.errors import InputError
from toolkit.core.spans import Spans
from toolkit.learning import figure_quality
from toolkit.learning.marks import Marked
from toolkit.learning.span_scores import score_spans
from toolkit.patterns.figures import Figures

MARKS = Spans(("Top", "other"), [0, 0, 1], [10, 50, 80], [19, 59, 85])


def scored(first, last, **columns):
    return score_spans(Spans(("top",), 0, first, last, **columns), MARKS, min_marks=2)


@pytest.mark.parametrize(
    ("first", "last", "columns", "ap", "recall"),
    [
        ([10], [14], {}, 0.5, 0.5),  # an IoU of exactly 0.5
        ([10], [29], {}, 0.5, 0.5),  # likewise, from outside
        ([10], [13], {}, 0, 0),
        ([10], [19], {"known_at": 24}, 0.5, 0.5),
        ([10], [19], {"known_at": 25}, 0, 0),  # known too late
        ([10], [19], {"forming": True}, 0, 0),
        ([10, 11, 50], [19, 19, 59], {"confidence": [0.9, 0.8, 0.7]}, (1 + 2 / 3) / 2, 1),  # a mark is hit once
        ([0, 50], [3, 59], {"confidence": [0.1, 0.9], "quality": [0.9, 0.1]}, 0.25, 0.5),  # quality ranks first
        ([0] * 10 + [50], [3] * 10 + [59], {"quality": [0.9] * 10 + [0.1]}, 1 / 22, 0),  # past the budget
    ],
)
def test_scores_of_small_cases(first, last, columns, ap, recall):
    scores = scored(first, last, **columns)
    assert (scores.mean_ap, scores.mean_recall_at_5x) == pytest.approx((ap, recall))


def test_rare_and_unknown_names_stay_out_of_the_means():
    assert scored([10], [19])["other"].ap is None
    both = score_spans(Spans(("other", "top"), [0], [80], [85]), MARKS, min_marks=2)
    assert (both["other"].ap, both["other"].in_mean, both.mean_ap) == (1, False, 0)
    assert score_spans(Spans.empty(("top",)), MARKS).mean_ap is None


def test_the_command_scores_the_shipped_patterns_that_are_marked(tmp_path):
    spans = Figures(["double_top"]).scan(sample())
    rows = zip(sample().rows[spans.first], sample().rows[spans.last], strict=True)
    lines = ["start,end,name", "100,400,my long one", "7,7,hammer", *(f"{a},{b},Double Top" for a, b in rows)]
    (tmp_path / "marks.csv").write_text("\n".join(lines))
    done = command("toolkit", "score", "--marks", "marks.csv", "--min-marks", 2, "--json", "out.json", cwd=tmp_path)
    report = json.loads((tmp_path / "out.json").read_text())
    assert {name["name"]: name["ap"] for name in report["names"]} == {"Double Top": 1, "hammer": 0, "my long one": None}
    assert report["mean_recall_at_5x"] == 1 and "mean of 1" in done.stdout


def test_a_model_with_none_of_the_names_is_refused(tmp_path):
    (tmp_path / "marks.csv").write_text("start,end,name\n10,20,double_top")
    with pytest.raises(InputError, match="has none of its patterns"):
        toolkit.score(None, tmp_path / "marks.csv", "gaf")


def test_quality_is_learnt_from_marks(monkeypatch):
    """These marks prefer long figures, as the shipped model's do not."""

    def long_figures(candles):
        spans = Figures(min_quality=0).scan(candles)
        return replace(spans[spans.last - spans.first >= np.where(spans.label == 15, 50, 30)], quality=np.nan)

    monkeypatch.setattr(figure_quality, "JITTERED_COPIES", 1)
    monkeypatch.setattr(figure_quality, "MAX_NEGATIVES", 500)
    learnt_from, other = walk(12_000, 1), walk(6000, 2)
    curves = figure_quality.fit_quality(
        [Marked(learnt_from, long_figures(learnt_from), None)], np.random.default_rng(0)
    )
    marks = long_figures(other)
    learnt, shipped = (score_spans(Figures(None, 0, each).scan(other), marks) for each in (curves, None))
    assert learnt["double_top"].ap > shipped["double_top"].ap + 0.3
