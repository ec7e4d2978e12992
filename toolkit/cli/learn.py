"""The `toolkit fit` and `toolkit attack` commands."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from toolkit.cli import options
from toolkit.core.errors import UsageError
from toolkit.prices.settings import Reading
from toolkit.support.console import log
from toolkit.support.tables import print_table


@options.with_reading_options
def fit(
    out: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    prices: options.Prices = None,
    marks: options.Marks = None,
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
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
    from toolkit.api import fitting

    if json_file and json_file.resolve() == out.resolve():
        raise UsageError("--out and --json name the same file")
    json_output, failures = _json_output(json_file, prices, marks), list[str]()
    report = fitting.fit(
        prices or None, out, marks=marks, encoding=encoding, network=network, window=window, folds=folds, steps=steps,
        adversarial=adversarial, robust=robust, seed=seed, jobs=jobs, reading=reading, failures=failures,
        patterns=patterns, shapes=shapes, min_quality=min_quality,
    )  # fmt: skip
    json_output.write_report(report.to_dict())
    if not json_output.takes_stdout:
        print_table(*report.table())
        if report.likely_unmarked:
            print("\nLikely matches left unmarked:")
            print_table(*report.unmarked_table())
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
    from toolkit.api import fitting
    from toolkit.models import model_file

    json_output, failures = _json_output(json_file, prices, model_file(model)), list[str]()
    report = fitting.attack(
        prices or None, model, samples=samples, rounds=rounds, trend_scale=trend_scale, pattern_scale=pattern_scale,
        out=out, seed=seed, reading=reading, failures=failures,
    )  # fmt: skip
    json_output.write_report(report.to_dict())
    if not json_output.takes_stdout:
        print_table(*report.table())
        print()
        print_table(*report.reliance.table())
    raise Exit(bool(failures))


def _json_output(target: Path | None, prices: list[Path] | None, other_input: Path | None) -> options.JsonOutput:
    from toolkit.prices.loading import price_files

    return options.JsonOutput(target, [*price_files(prices or ()), other_input] if target else [])
