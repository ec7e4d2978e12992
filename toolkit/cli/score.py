"""The `toolkit score` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from toolkit.cli import options
from toolkit.learning.span_scores import MIN_MARKS
from toolkit.prices.settings import Reading
from toolkit.support.console import log
from toolkit.support.tables import print_table


@options.with_reading_options
def score(
    marks: Annotated[Path, Option(metavar="FILE", help="The truth: a CSV file with the header start,end,name.")],
    prices: options.Prices = None,
    model: Annotated[str, Option(help="rules, gaf, talib or a file from toolkit fit.")] = "rules",
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
    min_marks: Annotated[int, Option(min=1, help="A name with fewer marks stays out of the means.")] = MIN_MARKS,
    json_file: options.Json = None,
    reading: Reading = Reading(),
) -> None:
    """Measure a model against marks: average precision and recall at 5x, by name.

    \b
    Examples:
      toolkit score prices.csv --marks marks.csv
      toolkit score later.csv --marks later-marks.csv --model mine.onnx
    """
    from toolkit.api import scoring
    from toolkit.models import model_file
    from toolkit.prices.loading import price_files

    inputs = [*price_files(prices or ()), marks, model_file(model)] if json_file else []
    json_output, failures = options.JsonOutput(json_file, inputs), list[str]()
    scores = scoring.score(
        prices or None,
        marks,
        model,
        patterns=patterns,
        shapes=shapes,
        min_quality=min_quality,
        min_marks=min_marks,
        reading=reading,
        failures=failures,
    )
    json_output.write_report(scores.to_dict())
    if not json_output.takes_stdout:
        print_table(*scores.table())
    if not all(name.in_mean for name in scores.names):
        log.info("The means leave out names that the model lacks (-), and those with under %d marks.", min_marks)
    raise Exit(bool(failures))
