"""`detect.evaluate`: what the `detect-eval` command does."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from detect.datasets.dataset import Dataset
from detect.detector import Detection
from detect.scoring.class_names import read_name_map
from detect.scoring.evaluation import Evaluation, score_split
from detect.scoring.metrics import MATCH_IOU, MIN_BOXES
from detect.scoring.report import REPORT_FILES, write_report
from toolkit.core.arguments import check_jobs, check_number, check_path, check_switches, check_text, wrong_type
from toolkit.models import ModelSource, model_file
from toolkit.patterns.selection import Patterns
from toolkit.support.console import log
from toolkit.support.files import PathLike
from toolkit.support.output_folder import OutputFolder

NameMap = Mapping[str, str] | PathLike


def _name_map(names: NameMap | None) -> Mapping[str, str]:
    if isinstance(names, str | os.PathLike):
        return read_name_map(os.fspath(names)) if names else {}
    if names is None:
        return {}
    if not (isinstance(names, Mapping) and all(isinstance(name, str) for name in (*names, *names.values()))):
        raise wrong_type("names", "a dict of names, such as {'Piercing Line': 'piercing'}, or a path", names)
    return names


def input_files(dataset: Dataset, model: ModelSource, names: NameMap | None) -> list[Path | None]:
    """What no output of a scoring may replace."""
    return [*dataset.files(), model_file(model), Path(names) if isinstance(names, str | os.PathLike) else None]


def evaluate(
    dataset: PathLike | Dataset,
    model: ModelSource = "rules",
    *,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    direct: bool = False,
    match_iou: float = MATCH_IOU,
    min_boxes: int = MIN_BOXES,
    split: str | None = None,
    names: NameMap | None = None,
    up: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    jobs: int = -1,
) -> Evaluation:
    """Score a model on a YOLO dataset, by mean average precision. Classes are matched by name.

    Args:
        dataset: Its folder, data.yaml, obj.data or classes.txt.
        model: "rules", "gaf", "talib", "lite", an ONNX file, or a model of your own.
        patterns, shapes, min_quality: See `toolkit.scan`. By default the rules look for the dataset's classes.
        direct: Skip the candle finder, and give a box detector the image itself.
        match_iou: The overlap at which a box counts as found.
        min_boxes: Classes with fewer true boxes stay out of the mean.
        split: None is test, or else val, or else train.
        names: Pairs classes whose names differ: {"Piercing Line": "piercing"}, or a file of pairs.
        up: What rising candles look like: a colour, "hollow" or "filled". None works it out.
        out: A folder for report.html, with curves and the worst errors.
        overwrite: Write beside other files in `out`. Files of your own are never replaced.
        jobs: Cores to use; -1 means all.

    Returns:
        The scores. Bad boxes and damaged images are left out, and listed in `summary.skipped`.

    >>> import detect, render
    >>> dataset = render.write_dataset(None, "charts", count=60, labeller="rules")
    >>> scores = detect.evaluate(dataset, model="lite", direct=True, min_boxes=1)
    >>> scores.summary.images, list(scores.to_pandas().columns)
    (6, ['ap', 'boxes', 'precision', 'recall', 'in_mean'])
    """
    if not isinstance(dataset, Dataset):
        check_path("dataset", dataset)
    if out is not None:
        check_path("out", out)
    check_number("match_iou", match_iou, 0.01, 1)
    check_number("min_boxes", min_boxes, 0, whole=True)
    check_text("split", split, "val")
    check_text("up", up, "green")
    check_switches(direct=direct, overwrite=overwrite)
    check_jobs(jobs)
    name_map, detection = (
        _name_map(names),
        Detection(model, direct, up=up, patterns=patterns, shapes=shapes, min_quality=min_quality),
    )
    opened = dataset if isinstance(dataset, Dataset) else Dataset.open(dataset)
    with (
        OutputFolder(Path(out), "detect-eval", input_files(opened, model, names), overwrite) if out else nullcontext()
    ) as output:
        if output:
            output.require_free(REPORT_FILES)
        evaluation = score_split(opened, detection, float(match_iou), int(min_boxes), split, jobs, name_map)
        if output:
            write_report(evaluation, opened, output.stage)
            output.publish(retire=output.written, whole=True)
            log.info("Open %s", output.folder / "report.html")
    return evaluation
