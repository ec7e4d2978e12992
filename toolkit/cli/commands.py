"""The `toolkit` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from toolkit.cli import catalogue, learn, options, score
from toolkit.core.errors import UsageError
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.prices.settings import Reading
from toolkit.support.console import new_app, run

app = new_app()
app.info.help = """Work with price series: read, scan, explain, extend, and train or attack the labeller.

\b
Examples:
  toolkit scan prices.csv
  toolkit fit prices.csv --marks marks.csv --out mine.onnx
"""


@app.command()
@options.with_reading_options
def convert(prices: options.Prices = None, reading: Reading = Reading()) -> None:
    """Print a price file as time,open,high,low,close[,volume], oldest first.

    \b
    Examples:
      toolkit convert export.csv > clean.csv
      toolkit convert minutes.csv --timeframe 15m
    """
    from toolkit.prices.loading import only, read_prices, write_csv

    failures: list[str] = []
    write_csv(only(read_prices(prices or (), reading, failures)), sys.stdout)
    raise Exit(bool(failures))


@app.command()
@options.with_reading_options
def scan(
    prices: options.Prices = None,
    model: Annotated[str, Option(help="rules, gaf, talib or a file from toolkit fit.")] = "rules",
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
    json_file: options.Json = None,
    csv_file: Annotated[
        Path | None,
        Option("--csv", metavar="FILE", help="Write the signals table here, a column a pattern; - means stdout."),
    ] = None,
    confirmed: Annotated[
        bool, Option("--confirmed", help="With --csv: only patterns whose next bar closes their way, on that bar.")
    ] = False,
    min_confidence: options.MinConfidence = DEFAULT_CONFIDENCE,
    reading: Reading = Reading(),
) -> None:
    """Print a JSON line for each pattern. Bars are numbered as `convert` prints them, from 0.

    \b
    Examples:
      toolkit scan prices.csv
      toolkit scan prices/ --model gaf --json patterns.jsonl
      toolkit scan prices.csv --patterns figures,doji,mine.toml
      toolkit scan prices.csv --csv signals.csv
    """
    from toolkit.api.scanning import json_lines
    from toolkit.api.signalling import Signaller
    from toolkit.models import context_needed, model_file, series_model
    from toolkit.patterns.selection import Choice
    from toolkit.prices.loading import load_with_every_bar, price_files

    if confirmed and not csv_file:
        raise UsageError("--confirmed goes with --csv")
    if json_file and csv_file and json_file.resolve() == csv_file.resolve():
        raise UsageError("--json and --csv need a place each")
    inputs = [*price_files(prices or ()), model_file(model)] if json_file or csv_file else []
    json_output, csv_output = options.JsonOutput(json_file, inputs), options.TextOutput(csv_file, (".csv",), inputs)
    scanner, failures = series_model(model, Choice(patterns, shapes, min_quality), "default"), list[str]()
    series = load_with_every_bar(prices or (), reading, failures, *context_needed(scanner))
    if csv_output.wanted:
        with csv_output.stream() as stream:
            Signaller(scanner, min_confidence, confirmed).write_csv(series, stream)
    if json_output.wanted or not csv_output.wanted:
        json_output.write_lines(line for _, candles in series for line in json_lines(scanner, candles, min_confidence))
    raise Exit(bool(failures))


@app.command()
@options.with_reading_options
def extrapolate(
    bars: Annotated[int, Option(min=1, max=50_000_000, help="How many new bars.")],
    prices: options.Prices = None,
    seed: options.Seed = 0,
    reading: Reading = Reading(),
) -> None:
    """Print simulated bars that carry on from the last one. They are training data, not a forecast.

    \b
    Example:
      toolkit extrapolate prices.csv --bars 100000 > simulated.csv
    """
    from toolkit.prices import arima
    from toolkit.prices.loading import load_prices, only, write_csv

    failures: list[str] = []
    write_csv(arima.extrapolate(only(load_prices(prices or (), reading, failures)), bars, seed), sys.stdout)
    raise Exit(bool(failures))


app.command()(catalogue.patterns)
app.command()(catalogue.explain)
app.command()(learn.fit)
app.command()(learn.attack)
app.command()(score.score)


def main() -> None:
    run(app)
