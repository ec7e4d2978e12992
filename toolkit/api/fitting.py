"""`toolkit.fit` and `toolkit.attack`: what the commands of those names do."""

from __future__ import annotations

from pathlib import Path
from typing import Unpack

import numpy as np

from toolkit.api.inputs import given_prices
from toolkit.core.arguments import check_jobs, check_number, check_path, option
from toolkit.core.errors import InputError, UsageError, require_extra
from toolkit.learning.gaf import attack as local_search
from toolkit.learning.gaf import robustness
from toolkit.learning.gaf.labeller import Labeller
from toolkit.learning.gaf.reports import AttackReport, LabellerReport
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.marks import marked_by, read_marks
from toolkit.models import ModelSource, model_file, series_model
from toolkit.patterns.classic import Rules
from toolkit.patterns.directions import stated_directions
from toolkit.patterns.selection import Choice, Patterns, select_patterns
from toolkit.prices.loading import Sources, load_prices, price_files
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.prices.splits import split_by_time
from toolkit.support.console import log
from toolkit.support.files import PathLike
from toolkit.support.json_records import with_declared_types
from toolkit.support.output_file import OutputFile


def fit(
    prices: Sources | None,
    out: PathLike,
    *,
    marks: PathLike | None = None,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    encoding: str = "relative",
    network: str | None = None,
    window: int | None = None,
    folds: int = 5,
    steps: int | None = None,
    adversarial: bool = False,
    robust: bool = False,
    seed: int = 0,
    jobs: int = -1,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> LabellerReport:
    """Train the GAF CNN on your marks, or on the rules' labels. Needs the train extra.

    Args:
        prices: A path, several, a DataFrame, or a dict of DataFrames by symbol. None is the bundled sample.
        out: The ONNX file to write. Any call that takes a model takes this path.
        marks: A CSV file with the header start,end,name. The marks are drawn beside `out`, in NAME.marks.png.
        patterns, shapes, min_quality: Learn these patterns in place of the classic 14; see `scan`.
        encoding: "relative", "rgb", "culr" or "gasf".
        network: "columns", "sparse" or "paper". None is "sparse" for marks, else "columns".
        window: 5, 10 or 20 bars, for marks. None suits each pattern's length.
        folds: For the k-fold scores of marks.
        steps: For each CNN. None is 4000, or 1500 for marks.
        adversarial: Merge slightly perturbed examples into the training, half and half.
        robust: Train against the attack itself.
        seed: The same seed gives the same model.
        jobs: Cores to use; -1 means all.
        reading, **options: How to read the prices, such as `timeframe="15m"`; see `toolkit.Reading`.
        failures: Given a list, files that cannot be read are noted there, and the rest go on.

    Returns:
        Its scores on bars that it did not learn from.

    >>> import toolkit
    >>> report = toolkit.fit(None, "quick.onnx", steps=5)
    >>> report.to_pandas().index[:3].tolist()
    ['balanced accuracy', 'AUC', 'macro-F1']
    """
    prices, reading = given_prices(prices), reading.with_options(options)
    check_path("out", out)
    if marks is not None:
        check_path("marks", marks)
    check_jobs(jobs)
    settings = with_declared_types(Fitting(encoding, network, window, folds, steps, adversarial, robust, seed))
    choice = Choice(patterns, shapes, min_quality)
    if marks is not None and not choice.asks_nothing:
        raise UsageError(f"give {option('marks')} or {option('patterns')}, not both")
    teacher = None if choice in (Choice(), Choice("classic")) else select_patterns(choice, default="classic")
    require_extra("train")
    marks_file = None if marks is None else Path(marks)
    inputs = [*price_files(prices), marks_file]
    model = OutputFile(Path(out), (".onnx",), inputs)
    picture = (marks_file or teacher) and OutputFile(model.path.with_suffix(".marks.png"), (".png",), inputs)
    series = load_prices(prices, reading, failures)
    marked = (
        marked_by(teacher, series) if teacher else marks_file and read_marks(marks_file, series, reading.date_order)
    )

    from toolkit.learning.gaf.fitting import CHECK_THE_MARKS, fit_to_marks, fit_to_rules
    from toolkit.learning.threads import limited_torch_threads

    with limited_torch_threads(None if jobs < 0 else int(jobs)), model.writing() as model_aside:
        if not (marked and picture):
            return fit_to_rules(split_by_time(series), model_aside, settings)
        with picture.writing() as picture_aside:
            report = fit_to_marks(marked, model_aside, settings, picture_aside, stated_directions(teacher))
    log.info(CHECK_THE_MARKS, picture.path)
    return report


def attack(
    prices: Sources | None = None,
    model: ModelSource = "gaf",
    *,
    samples: int = 100,
    rounds: int = 150,
    trend_scale: float = 0.2,
    pattern_scale: float = 0.2,
    out: PathLike | None = None,
    seed: int = 0,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> AttackReport:
    """Attack a labeller with the Modified Local Search, and measure which bars it relies on.

    Args:
        prices: A path, several, a DataFrame, or a dict of DataFrames by symbol. None is the bundled sample.
        model: "gaf", "rules", or a file from `toolkit.fit`.
        samples: The most windows to attack in each class.
        rounds: Before a window counts as safe.
        trend_scale, pattern_scale: From 0 to 1: how far a round moves the trend's bars, and the last three.
        out: A PNG file in which to draw perturbed candles.
        seed: The same seed gives the same result.
        reading, **options: How to read the prices, such as `timeframe="15m"`; see `toolkit.Reading`.
        failures: Given a list, files that cannot be read are noted there, and the rest go on.

    Returns:
        The success rates, over all windows and by class.

    >>> import toolkit
    >>> report = toolkit.attack(model="rules", samples=2, rounds=5)
    >>> report.true_errors  # an attack that changes the rules' answer has changed the pattern
    0.0
    """
    prices, reading = given_prices(prices), reading.with_options(options)
    check_number("samples", samples, 1, whole=True)
    check_number("rounds", rounds, 1, whole=True)
    check_number("trend_scale", trend_scale, 0, 1)
    check_number("pattern_scale", pattern_scale, 0, 1)
    check_number("seed", seed, 0, whole=True)
    picture = None
    if out is not None:
        check_path("out", out)
        if Path(out).suffix.lower() != ".png":
            raise InputError(f"{out}: {option('out')} is a .png file")
        picture = OutputFile(Path(out), (".png",), [*price_files(prices), model_file(model)])
    target = series_model(model)
    if not isinstance(target, Labeller | Rules):
        raise InputError(f"{target.title} cannot be attacked; use gaf, rules or a file from toolkit fit")

    rng, search = np.random.default_rng(seed), local_search.Search(trend_scale, pattern_scale, rounds)
    windows, labels = robustness.targets(target, load_prices(prices, reading, failures), samples, rng)
    outcome = local_search.attack(target.label_windows, windows, labels, search, rng)
    reliance = robustness.reliance(target.label_windows, windows, labels, search, rng)
    if picture:
        with picture.writing() as aside:
            robustness.draw_attacks(outcome, windows, labels, target.names, aside)
    return robustness.attack_report(outcome, labels, target.names, reliance)
