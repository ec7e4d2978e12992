"""The `detect` command."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from toolkit.cli import options
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.support.console import log, new_app, progress, run, say

if TYPE_CHECKING:
    from detect.results import ImageRecord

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


def _print(record: "ImageRecord") -> None:
    found = f"{len(record.patterns)} patterns" + (f" in {len(record.candles)} candles" if record.candles else "")
    say(f"{record.file}: {found if record.status == 'ok' else f'no chart: {record.message}'}")
    for warning in record.warnings:
        say(f"  warning: {warning}")
    for pattern in record.patterns:
        left, _, right, _ = pattern.box
        where = f"x {left:.0f}-{right:.0f}" if pattern.first is None else f"candles {pattern.first}-{pattern.last}"
        quality = "" if pattern.quality is None else f"  quality {pattern.quality:.2f}"
        say(f"  {pattern.name:<27} {pattern.confidence:.2f}  {where}{quality}{'  provisional' * pattern.provisional}")


def _naming_failures(records: Iterable["ImageRecord"], failures: list[str | None]) -> Iterator["ImageRecord"]:
    for record in records:
        if record.status == "error":
            log.error("error: %s: %s", record.file, record.message)
            failures.append(record.file)
        yield record


@app.command()
def detect(
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="PATH...", help="Images, folders or wildcards. Default: the bundled samples.", show_default=False
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Add to this folder of results: report.html, annotated images, CSV files and YOLO labels.",
        ),
    ] = None,
    json_file: options.Json = None,
    model: Model = "rules",
    patterns: options.Patterns = None,
    shapes: options.Shapes = False,
    min_quality: options.MinQuality = None,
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
      detect shot.png --patterns default,structure,mine.toml
      detect crops/ --model lite --direct
    """
    from detect.detector import Detection, Detector
    from detect.sources import images_to_read
    from toolkit.models import model_file

    detector = Detector(
        Detection(model, direct, min_confidence, last, up, heikin_ashi, prices, patterns, shapes, min_quality)
    )
    scan = images_to_read(paths or (), out)
    json_output = options.JsonOutput(json_file, [*scan.images, model_file(model)])
    records: Iterable[ImageRecord] = (result.record() for result in detector.map(scan.images, jobs))
    if out:
        from detect.journal.journal import add_to_journal

        records = add_to_journal(out, detector, scan, overwrite, jobs)
    if json_output.wanted and not json_output.takes_stdout:
        records = progress(records, "Detecting", len(scan.images))
    failures: list[str | None] = []
    records = _naming_failures(records, failures)
    if json_output.wanted:
        json_output.write_lines(json.dumps(record.to_dict()) for record in records)
    else:
        for record in records:
            if record.status != "error":
                _print(record)
    raise Exit(bool(failures))


def main() -> None:
    run(app)
