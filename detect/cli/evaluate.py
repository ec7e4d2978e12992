"""The `detect-eval` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detect.cli.detect import Direct, Model, Up
from toolkit.cli import options
from toolkit.support.console import new_app, run, say
from toolkit.support.tables import print_table

app = new_app()


@app.command(no_args_is_help=True)
def evaluate(
    dataset: Annotated[Path, Argument(help="A YOLO dataset: its folder, data.yaml, obj.data or classes.txt.")],
    model: Model = "rules",
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
    direct: Direct = False,
    match_iou: Annotated[float, Option(min=0.01, max=1, help="The overlap at which a box counts as found.")] = 0.4,
    min_boxes: Annotated[
        int, Option(min=0, metavar="N", help="Classes with fewer true boxes stay out of the mean.")
    ] = 10,
    split: Annotated[str | None, Option(help="Default: test, or else val, or else train.")] = None,
    names: Annotated[
        str | None,
        Option(
            metavar="MAP", help='Pair classes whose names differ: "Piercing Line=piercing,...", or a file of pairs.'
        ),
    ] = None,
    up: Up = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html, with curves and the worst errors, here.")
    ] = None,
    json_file: options.Json = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = -1,
) -> None:
    """Score a model by mean average precision. Classes are matched by name.

    \b
    Examples:
      detect-eval my-dataset --out scores
      detect-eval my-dataset --model run/model.onnx --direct --match-iou 0.5
      detect-eval their-dataset --names "Piercing Line=piercing,Dark Cloud=dark_cloud_cover"
    """
    from detect.datasets.dataset import Dataset
    from detect.scoring import api

    opened = Dataset.open(dataset)
    json_output = options.JsonOutput(json_file, api.input_files(opened, model, names) if json_file else [])
    result = api.evaluate(
        opened, model, direct=direct, match_iou=match_iou, min_boxes=min_boxes, split=split, names=names, up=up,
        out=out, overwrite=overwrite, jobs=jobs, patterns=patterns, shapes=shapes, min_quality=min_quality,
    )  # fmt: skip
    json_output.write_report(result.summary.to_dict())
    if not json_output.takes_stdout:
        print_table(*result.table())
        say(result.headline)
    raise Exit(bool(result.summary.skipped))


def main() -> None:
    run(app)
