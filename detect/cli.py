"""The `detect` command."""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from toolkit import options
from toolkit.console import log, new_app, output, progress, run
from toolkit.errors import InputError
from toolkit.patterns.spans import DEFAULT_CONFIDENCE

app = new_app()

Model = Annotated[str, Option(metavar="M", help="rules, gaf, talib, lite, or your own ONNX file.")]
Direct = Annotated[
    bool,
    Option(
        "--direct", help="Skip the candle finder: give a box detector the image itself. For crops of 12 to 16 candles."
    ),
]
Up = Annotated[
    str | None,
    Option(help="What rising candles look like: a colour (red, #26a69a), hollow or filled. Default: work it out."),
]


def _print(record: dict[str, Any]) -> None:
    found = f"{len(record['patterns'])} patterns" + (
        f" in {len(record['candles'])} candles" if record["candles"] else ""
    )
    print(f"{record['file']}: {found if record['status'] == 'ok' else 'no chart: ' + record['message']}")
    for warning in record["warnings"]:
        print(f"  warning: {warning}")
    for pattern in record["patterns"]:
        where = (
            f"x {pattern['box'][0]:.0f}-{pattern['box'][2]:.0f}"
            if pattern["first"] is None
            else f"candles {pattern['first']}-{pattern['last']}"
        )
        print(f"  {pattern['name']:<23} {pattern['confidence']:.2f}  {where}{'  provisional' * pattern['provisional']}")


@app.command()
def detect(
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="PATH...", help="Images, folders or wildcards. Default: the bundled samples.", show_default=False
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html, annotated images, CSV files and YOLO labels here.")
    ] = None,
    json_file: options.Json = None,
    model: Model = "rules",
    direct: Direct = False,
    min_confidence: options.MinConfidence = DEFAULT_CONFIDENCE,
    last: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep the patterns that end in the newest N candles.")
    ] = None,
    prices: Annotated[
        bool, Option("--prices", help="Read the price axis, and give each candle its prices. Needs the ocr extra.")
    ] = False,
    up: Up = None,
    heikin_ashi: Annotated[bool, Option("--heikin-ashi", help="Report patterns in Heikin-Ashi charts too.")] = False,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = -1,
) -> None:
    """Find candlestick patterns in chart screenshots.

    \b
    Examples:
      detect screenshots/ --out results
      detect "shots/*.png" --last 3 --json -
      detect crops/ --model lite --direct
    """
    from detect.detector import Detection, Detector
    from detect.images import find_images

    detector = Detector(Detection(model, direct, min_confidence, last, up, heikin_ashi, prices))
    paths = paths or [Path(str(files("candlesight_datasets") / "screenshots"))]
    images = find_images(paths, skip_output_of="detect")
    if not images:
        raise InputError(f"no images in {', '.join(map(str, paths))} (earlier results of detect do not count)")
    options.check_target(json_file, options.JSON_SUFFIXES, [*paths])
    records: Iterable[dict[str, Any]] = (result.to_dict() for result in detector.map(images, jobs))
    if out:
        from detect.reports.journal import Journal

        if any(image.absolute().is_relative_to(out.absolute()) for image in images):
            raise InputError(f"{out} holds input images; choose another folder for the results")
        records = Journal(out, detector, overwrite).update(images, jobs)
    if json_file and str(json_file) != "-":
        records = progress(records, "Detecting", len(images))
    failed = False
    with output(json_file) if json_file else nullcontext() as stream:
        for record in records:
            if record["status"] == "error":
                log.error("error: %s: %s", record["file"], record["message"])
                failed = True
            if stream:
                stream.write(json.dumps(record) + "\n")
            elif record["status"] != "error":
                _print(record)
    raise Exit(failed)


def main() -> None:
    run(app)
