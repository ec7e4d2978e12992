"""`toolkit.score`: how well a model's spans agree with marks."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from toolkit.api.inputs import given_prices
from toolkit.core.arguments import check_number, check_path
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.learning.marks import read_marks
from toolkit.learning.span_scores import MIN_MARKS, SpanScores, end_to_end, score_spans
from toolkit.models import ModelSource, is_rules, series_model
from toolkit.patterns.selection import Choice, Patterns, shipped_names
from toolkit.prices.loading import Sources, load_prices
from toolkit.prices.notes import listed
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.support.files import PathLike


def score(
    prices: Sources | None,
    marks: PathLike,
    model: ModelSource = "rules",
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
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
        model, patterns, shapes, min_quality: As for `scan`. By default the rules look for what the marks name.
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
    choice = Choice(patterns, shapes, 0 if min_quality is None else min_quality)  # the measures take a ranked list
    scanner = series_model(model, choice, default="all")
    series = load_prices(prices, reading, failures)
    marked = read_marks(Path(marks), series, reading.date_order, longest=math.inf)
    names = marked[0].spans.names
    if patterns is None and is_rules(model) and (named := shipped_names(names)):
        scanner = series_model(model, replace(choice, patterns=named))  # the rest would only cost time
    if not set(map(name_key, names)) & set(map(name_key, scanner.names)):
        raise InputError(f"{marks}: the model {scanner.title} has none of its patterns: {listed(list(names))}")
    lengths = [len(candles) for candles in series]
    found = end_to_end([scanner.scan(candles) for candles in series], lengths)
    return score_spans(found, end_to_end([one.spans for one in marked], lengths), int(min_marks))
