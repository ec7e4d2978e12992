"""The `detect-eval` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detect.cli import Direct, Model, Up
from toolkit import options
from toolkit.console import log, new_app, run
from toolkit.display import print_table
from toolkit.files import claim, write_text

app = new_app()


@app.command(no_args_is_help=True)
def evaluate(
    dataset: Annotated[Path, Argument(help="A YOLO dataset: its folder, data.yaml, obj.data or classes.txt.")],
    model: Model = "rules",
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
    from detect import evaluation
    from detect.class_names import read_name_map
    from detect.detector import Detection
    from detect.yolo.dataset import Dataset

    name_map = read_name_map(names) if names else None
    opened = Dataset.open(dataset)
    options.check_target(json_file, options.JSON_SUFFIXES, [opened.index.with_name("manifest.json")])
    if out:
        claim(out, "detect-eval", overwrite)
    result = evaluation.evaluate(opened, Detection(model, direct, up=up), match_iou, min_boxes, split, jobs, name_map)
    if out:
        result.write_report(out)
        write_text(out / "scores.json", json.dumps(result.summary, indent=1, ensure_ascii=False) + "\n")
        log.info("Open %s", out / "report.html")
    if options.write_json(json_file, result.summary):
        print_table(*result.table())
        print(result.headline)
    raise Exit(1 if result.summary["skipped"] else 0)


def main() -> None:
    run(app)
