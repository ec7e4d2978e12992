import numpy as np
import pandas as pd
import pytest
from support import frame, need, walk

from toolkit import InputError
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.marks import read_marks
from toolkit.models import series_model
from toolkit.prices.loading import load_prices


def marks(tmp_path, text, bars=1000):
    (tmp_path / "marks.csv").write_text(text, encoding="utf-8")
    return read_marks(tmp_path / "marks.csv", load_prices(frame(bars)))


@pytest.mark.parametrize(
    "text",
    [
        "start,end,name\n290,292,Dip\n340,341,dip\n",
        "start,end,name\n2024-01-13T02:00:00,2024-01-13T04:00:00,Dip\n340,341,Dip\n340,341,Dip\n",
        "My marks\n\nName;Start;End\nDip;13.01.2024 02:00;13.01.2024 04:00\n;;\nDip;15.01.2024 04:00;15.01.2024 05:00\n",
    ],
)
def test_spellings(tmp_path, text):
    spans = marks(tmp_path, text)[0].spans
    assert (spans.names, spans.first.tolist(), spans.last.tolist()) == (("Dip",), [290, 340], [292, 341])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("5,6,a\n5,1000,a", "row 3.*matches no bar"),
        ("2024-01-02T00:30,30,a", "matches no bar"),
        ("9,8,a", "ends before"),
        ("1,500,a", "limit"),
        ("1,2,", "lacks"),
        ("", "no marks"),
    ],
)
def test_bad_marks_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        marks(tmp_path, f"start,end,name\n{rows}\n")


def test_na_is_a_ticker_and_none_is_a_name(tmp_path):
    prices = pd.concat([frame(50).assign(symbol="X"), frame(50).assign(symbol="NA")])
    (tmp_path / "marks.csv").write_text("symbol,start,end,name\nNA,20,22,None\nsymbol,start,end,name\nX,9,9,None\n")
    marked = read_marks(tmp_path / "marks.csv", load_prices(prices))
    assert [(m.spans.names, m.spans.last.tolist()) for m in marked] == [(("None",), [9]), (("None",), [22])]


def test_only_stretches_that_were_gone_through_count(tmp_path):
    ends = [*range(100, 200, 10), *range(800, 900, 10)]
    (marked,) = marks(tmp_path, "start,end,name\n" + "".join(f"{n},{n},a\n" for n in ends) + "400,400,b\n420,420,b\n")
    assert np.flatnonzero(marked.searched[:, 0]).tolist() == [*range(100, 191), *range(800, 891)]
    assert np.flatnonzero(marked.searched[:, 1]).tolist() == [*range(400, 421)]


def two_long_rises(candles):
    mean_range = np.convolve(candles.high - candles.low, np.ones(7) / 7, "valid")[:-2]
    rise = candles.close - candles.open
    return 8 + np.flatnonzero((rise[7:-1] >= 0.5 * mean_range) & (rise[8:] >= 0.5 * mean_range))


def test_a_pattern_is_learnt_from_the_marked_part_of_a_file(tmp_path):
    need("train")
    from toolkit.learning.gaf.fitting import fit_to_marks

    ends = two_long_rises(walk(20_000))[:150]
    rows = "".join(f"{n - 1},{n},=two rises\n" for n in np.delete(ends, 70)) + "50,61,rare\n"
    report = fit_to_marks(
        marks(tmp_path, f"start,end,name\n{rows}", 20_000), tmp_path / "own.onnx", Fitting(folds=2, steps=700)
    )
    assert report.too_few_marks == {"rare": 1} and (tmp_path / "own.marks.png").exists()
    assert report.cnn.macro_f1 > max(0.8, report.random_forest.macro_f1)
    assert str(frame(20_000).index[ends[70]].isoformat()) in [row.end for row in report.likely_unmarked]
    unseen = walk(5000, seed=9)
    found = series_model(tmp_path / "own.onnx").scan(unseen).above(0.5)
    assert (found.last - found.first == 1).all()
    assert (
        np.isin(two_long_rises(unseen), found.last).mean() > 0.85
        and np.isin(found.last, two_long_rises(unseen)).mean() > 0.75
    )


def test_marks_that_end_on_one_bar_keep_their_own_lengths(tmp_path):
    need("train")
    from toolkit.learning.gaf.fitting import _examples

    rows = "".join(f"{n - 1},{n},short\n{n - 4},{n},long\n" for n in range(50, 500, 30))
    marked = marks(tmp_path, f"start,end,name\n{rows}", 600)
    examples, _ = _examples(marked, [0, 1], 20, exclusive=False, seed=0)
    lengths = examples.lengths[examples.labels >= 0].T
    assert dict(zip(marked[0].spans.names, map(set, lengths), strict=True)) == {"short": {2}, "long": {5}}
