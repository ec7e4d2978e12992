"""The `toolkit fit` and `toolkit attack` commands."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Exit, Option

from toolkit.cli import options
from toolkit.core.errors import InputError, UsageError, require_extra
from toolkit.learning.gaf.reports import print_labeller_report
from toolkit.learning.gaf.settings import Fitting
from toolkit.prices.settings import Reading
from toolkit.support.console import log
from toolkit.support.output_file import OutputFile
from toolkit.support.tables import print_table


@options.with_reading_options
def fit(
    out: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    prices: options.Prices = None,
    marks: options.Marks = None,
    encoding: Annotated[
        str, Option(help="relative, rgb (the first paper's), culr (the second's) or gasf.")
    ] = "relative",
    network: Annotated[
        str | None, Option(help="columns, sparse or paper. Default: sparse for marks, else columns.")
    ] = None,
    window: Annotated[
        int | None, Option(help="5, 10 or 20 bars, for marks. Default: each pattern's length and 7 more.")
    ] = None,
    folds: Annotated[int, Option(help="For the k-fold scores of marks.")] = 5,
    steps: Annotated[int | None, Option(help="Training steps for each CNN. Default: 4000, or 1500 for marks.")] = None,
    adversarial: Annotated[bool, Option("--adversarial", help="The second paper's 50/50 merged training.")] = False,
    robust: Annotated[bool, Option("--robust", help="Train against the attack itself.")] = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
    json_file: options.Json = None,
    reading: Reading = Reading(),
) -> None:
    """Train the GAF CNN on your marks, or on the rules' labels.

    \b
    Examples:
      toolkit fit prices.csv --out labeller.onnx
      toolkit fit prices.csv --marks marks.csv --out mine.onnx
    """
    settings = Fitting(encoding, network, window, folds, steps, adversarial, robust, seed)
    require_extra("train")
    from toolkit.learning.marks import read_marks
    from toolkit.prices.loading import load_prices, price_files
    from toolkit.prices.splits import split_by_time

    inputs = [*price_files(prices or ()), marks]
    if json_file and json_file.resolve() == out.resolve():
        raise UsageError("--out and --json name the same file")
    model_output, json_output = OutputFile(out, (".onnx",), inputs), options.JsonOutput(json_file, inputs)
    picture = marks and OutputFile(out.with_suffix(".marks.png"), (".png",), inputs)
    failures: list[str] = []
    series = load_prices(prices or (), reading, failures)
    marked = marks and read_marks(marks, series, reading.date_order)
    from toolkit.learning.gaf.fitting import CHECK_THE_MARKS, fit_to_marks, fit_to_rules
    from toolkit.learning.threads import limited_torch_threads

    with limited_torch_threads(None if jobs < 0 else jobs), model_output.writing() as model:
        if marked and picture:
            with picture.writing() as aside:
                report = fit_to_marks(marked, model, settings, aside)
            log.info(CHECK_THE_MARKS, picture.path)
        else:
            report = fit_to_rules(split_by_time(series), model, settings)
    json_output.write_report(report)
    if not json_output.takes_stdout:
        print_labeller_report(report)
    log.info("Wrote %s", out)
    raise Exit(bool(failures))


@options.with_reading_options
def attack(
    prices: options.Prices = None,
    model: Annotated[str, Option(help="gaf, rules or a file from toolkit fit.")] = "gaf",
    samples: Annotated[int, Option(min=1, help="The most windows to attack in each class.")] = 100,
    rounds: Annotated[int, Option(min=1, help="Rounds before a window counts as safe.")] = 150,
    trend_scale: Annotated[float, Option(min=0, max=1, help="How far a round moves the trend's bars.")] = 0.2,
    pattern_scale: Annotated[float, Option(min=0, max=1, help="How far a round moves the last three bars.")] = 0.2,
    out: Annotated[Path | None, Option(metavar="FILE", help="Draw perturbed candles in this PNG file.")] = None,
    seed: options.Seed = 0,
    json_file: options.Json = None,
    reading: Reading = Reading(),
) -> None:
    """Attack a labeller with the Modified Local Search, and show which bars it relies on.

    \b
    Examples:
      toolkit attack prices.csv --out perturbed.png
      toolkit attack prices.csv --model mine.onnx --pattern-scale 0.05
    """
    from toolkit.learning.gaf import attack as search
    from toolkit.learning.gaf import robustness
    from toolkit.learning.gaf.labeller import Labeller
    from toolkit.models import model_file, series_model
    from toolkit.patterns.classic import Rules
    from toolkit.prices.loading import load_prices, price_files

    if out and out.suffix.lower() != ".png":
        raise InputError(f"{out}: the picture is a .png file")
    inputs = [*price_files(prices or ()), model_file(model)]
    picture, json_output = out and OutputFile(out, (".png",), inputs), options.JsonOutput(json_file, inputs)
    target = series_model(model)
    if not isinstance(target, Labeller | Rules):
        raise InputError(f"{model} cannot be attacked; use gaf, rules or a file from toolkit fit")
    failures: list[str] = []
    rng, settings = np.random.default_rng(seed), search.Search(trend_scale, pattern_scale, rounds)
    windows, labels = robustness.targets(target, load_prices(prices or (), reading, failures), samples, rng)
    outcome = search.attack(target.label_windows, windows, labels, settings, rng)
    report = robustness.tally(outcome, labels, target.names)
    leaning = robustness.reliance(target.label_windows, windows, labels, settings, rng)
    if picture:
        with picture.writing() as aside:
            robustness.draw_attacks(outcome, windows, labels, target.names, aside)
    json_output.write_report(report | {"reliance": leaning})
    if not json_output.takes_stdout:
        keys = ("attacked", "success_rate", "true_errors", "pattern_changed")
        rows = [[name, *(rates[key] for key in keys)] for name, rates in (*report["classes"].items(), ("all", report))]
        print_table(["pattern", *(key.replace("_", " ") for key in keys)], rows)
        regions = [("trend bars", leaning["trend_bars"]), ("last three bars", leaning["pattern_bars"])]
        print()
        print_table(
            ["attacking only", "success rate"],
            regions + [(f"bar {n}", rate) for n, rate in enumerate(leaning["each_bar"], 1)],
        )
    raise Exit(bool(failures))
