"""`toolkit.score`: how well a model's spans agree with marks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from toolkit.api.inputs import given_prices
from toolkit.core.arguments import check_number, check_path
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.learning.marks import read_marks
from toolkit.learning.span_scores import MIN_MARKS, SpanScores, end_to_end, score_spans
from toolkit.models import ModelSource, series_model
from toolkit.patterns.figures import FIGURE_NAMES, Figures
from toolkit.patterns.spans import PatternModel
from toolkit.patterns.structure import Structure
from toolkit.prices.loading import Sources, load_prices
from toolkit.prices.notes import listed
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.support.files import PathLike


def score(
    prices: Sources | None,
    marks: PathLike,
    model: ModelSource | None = None,
    *,
    min_marks: int = MIN_MARKS,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> SpanScores:
    """Measure a model's spans against marks: average precision and recall at 5x, by name.

    A hit overlaps a mark of its name by IoU 0.5, in bars, and is known within 5 bars of its own end. Recall at 5x is
    the share of the marks that are hit when the model names its best, five times as many as there are marks.

    Args:
        prices: A path, several, a DataFrame, or a dict of DataFrames by symbol. None is the bundled sample.
        marks: A CSV file with the header start,end,name, and symbol too if there are several series.
        model: As for `toolkit.scan`. None takes the shipped patterns that the marks name, figures included.
        min_marks: A name with fewer marks is scored, but stays out of the means. So does one that the model lacks.
        reading, **options: How to read the prices, such as `timeframe="15m"`; see `toolkit.Reading`.
        failures: Given a list, files that cannot be read are noted there, and the rest go on.

    Returns:
        The means, and each name's scores.

    >>> import toolkit
    >>> found = toolkit.scan().query("name == 'hammer'")
    >>> found[["first", "last", "name"]].to_csv("marks.csv", index=False)
    >>> toolkit.score(None, "marks.csv")["hammer"].recall_at_5x
    1.0
    """
    check_path("marks", marks)
    check_number("min_marks", min_marks, 1, whole=True)
    prices, reading = given_prices(prices), reading.with_options(options)
    given = None if model is None else series_model(model)
    series = load_prices(prices, reading, failures)
    marked = read_marks(Path(marks), series, reading.date_order, longest=math.inf)
    names = marked[0].spans.names
    keys = set(map(name_key, names))
    models = [one for one in ([given] if given else _shipped(names)) if keys & set(map(name_key, one.names))]
    if not models:
        owner = f"the model {given.title}" if given else "Candlesight"
        raise InputError(f"{marks}: {owner} has none of the patterns that it names: {listed(list(names))}")
    lengths = [len(candles) for candles in series]
    found = [end_to_end([one.scan(candles) for candles in series], lengths) for one in models]
    return score_spans(found, end_to_end([one.spans for one in marked], lengths), int(min_marks))


def _shipped(names: Sequence[str]) -> list[PatternModel]:
    figures = [name for name in names if name_key(name) in FIGURE_NAMES]
    return [series_model("rules"), Figures(figures, min_quality=0), Structure()]
