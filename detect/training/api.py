"""`detect.train`: what the `detect-train` command does."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from detect.datasets.dataset import is_dataset
from detect.scoring.evaluation import Evaluation
from detect.training.pipeline import Pipeline, Recipe, every_stage, train_on_dataset
from detect.training.yolo.settings import MODEL, Training
from render.dataset.settings import MAX_COUNT
from toolkit.api.inputs import given_prices
from toolkit.core.arguments import check_jobs, check_number, check_path, check_switches, option, wrong_type
from toolkit.core.errors import UsageError
from toolkit.models import ModelSource
from toolkit.patterns.selection import Choice, Patterns
from toolkit.prices.loading import Sources
from toolkit.prices.settings import Reading, ReadingOptions
from toolkit.support.files import PathLike
from toolkit.support.json_records import with_declared_types

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TrainedDetector:
    model: Path  # pass it as `model` to `Detection` or `evaluate`
    report: Path  # a page with curves and the worst errors
    evaluation: Evaluation

    def __repr__(self) -> str:
        return f"TrainedDetector({str(self.model)!r}, map={self.evaluation.summary.map})"

    def to_pandas(self) -> pd.DataFrame:
        """Each class's scores."""
        return self.evaluation.to_pandas()


def _dataset_in(inputs: Sources) -> Path | None:
    given = inputs[0] if isinstance(inputs, list | tuple) and len(inputs) == 1 else inputs
    return Path(given) if isinstance(given, str | os.PathLike) and is_dataset(Path(given)) else None


def _start_from(weights: PathLike | None, arch: str) -> str | None:
    if weights is None:
        return "lite" if arch == "lite" else None
    check_path("weights", weights)
    return None if weights == "none" else os.fspath(weights)


def _device_text(device: str | int | Sequence[int] | None) -> str | None:
    if device is None or isinstance(device, str):
        return device
    numbers = device if isinstance(device, list | tuple) else [device]
    if not all(type(number) is int for number in numbers):
        raise wrong_type("device", "'cpu', 'mps', a GPU's number or a list of them", device)
    return ",".join(map(str, numbers))


def train(
    inputs: Sources | None,
    out: PathLike,
    *,
    minutes: float | None = None,
    epochs: int | None = None,
    marks: PathLike | None = None,
    labeller: ModelSource | None = None,
    patterns: Patterns = None,
    shapes: bool = False,
    min_quality: float | None = None,
    count: int | None = None,
    arch: str = "lite",
    preset: str = "fast",
    weights: PathLike | None = None,
    size: int | None = None,
    batch: int | None = None,
    device: str | int | Sequence[int] | None = None,
    jobs: int = -1,
    seed: int = 0,
    resume: bool = False,
    overwrite: bool = False,
    recipe: Recipe = every_stage,
    reading: Reading = Reading(),
    failures: list[str] | None = None,
    **options: Unpack[ReadingOptions],
) -> TrainedDetector:
    """Train a pattern detector, on a YOLO dataset or all the way from prices. Needs the train extra.

    Called again after an interruption, it carries on. Called again after it has finished, it only scores the model.

    Args:
        inputs: A YOLO dataset's path. Or prices: a path, several, a DataFrame, or a dict of DataFrames by symbol.
            None is the bundled sample.
        out: The run's folder.
        minutes: The time budget of the whole run; 8 by default.
        epochs: Passes over the pictures, in place of a time budget.
        marks: With prices: your own patterns, in a CSV file with the header start,end,name.
        labeller: With prices: "rules", "gaf", "talib", a file or a model of your own. None fits a CNN.
        patterns, shapes, min_quality: With prices: label them with these patterns; see `toolkit.scan`.
        count: With prices: pictures to draw. None is 5,000 for each minute.
        arch: "lite", "fine", "published", or an Ultralytics name such as "yolo26n".
        preset: Hyperparameters: "fast" or "paper".
        weights: Start from "lite" (the shipped weights), a file, or "none". None is "lite" for that architecture.
        size: The network's input, in pixels. None is as drawn; 64 for crops and 640 for screenshots.
        batch: None is 64, or 8 for large pictures.
        device: "cpu", "mps", 0 or [0, 1]. None is a GPU if there is one.
        jobs: Cores to use; -1 means all.
        seed: For every stage.
        resume: Insist on carrying on a run in `out`.
        overwrite: Replace a finished run. Files of your own are never replaced.
        recipe: With prices: a function of your own that calls the stages of a `Pipeline`.
        reading, **options: How to read the prices, such as `timeframe="15m"`; see `toolkit.Reading`.
        failures: Given a list, price files that cannot be read are noted there, and the rest go on.

    Returns:
        The paths of the model and its report, and its scores.

    >>> import detect
    >>> trained = detect.train(None, "run", labeller="rules", count=30, epochs=1)
    >>> trained.model.name, trained.evaluation.summary.split
    ('model.onnx', 'test')
    """
    inputs, reading = given_prices(inputs), reading.with_options(options)
    check_path("out", out)
    check_jobs(jobs)
    check_switches(resume=resume, overwrite=overwrite)
    if marks is not None:
        check_path("marks", marks)
    if count is not None:
        check_number("count", count, 1, MAX_COUNT, whole=True)
    start_from, threads = _start_from(weights, arch), None if jobs < 0 else jobs
    training = Training(arch, preset, epochs, minutes, size, batch, start_from, _device_text(device), threads, seed)
    training, folder, dataset = with_declared_types(training), Path(out), _dataset_in(inputs)

    choice = Choice(patterns, shapes, min_quality)
    for_prices = {"marks": marks, "labeller": labeller, "count": count, **vars(choice), **vars(reading)}
    misplaced = [name for name, value in for_prices.items() if value is not None and value is not False]
    if dataset and misplaced:
        raise UsageError(f"{option(misplaced[0])} goes with prices, not with a dataset")
    if marks is not None and labeller is not None:
        raise UsageError(f"give {option('marks')} or {option('labeller')}, not both")
    if marks is not None and not choice.asks_nothing:
        raise UsageError(f"give {option('marks')} or {option('patterns')}, not both")
    if resume and overwrite:
        raise UsageError(f"{option('resume', True)} and {option('overwrite', True)} contradict each other")
    if resume and not folder.is_dir():
        raise UsageError(f"{folder} holds no run to resume")

    if dataset:
        evaluation = train_on_dataset(dataset, folder, training, overwrite, resume)
    else:
        with Pipeline(
            inputs, folder, reading=reading, marks=None if marks is None else Path(marks), labeller=labeller,
            choice=choice, training=training, count=count and int(count), overwrite=overwrite, resume=resume,
            failures=failures,
        ) as pipeline:  # fmt: skip
            evaluation = recipe(pipeline)
    return TrainedDetector(folder / MODEL, folder / "report.html", evaluation)
