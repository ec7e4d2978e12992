"""Training runs: from a dataset, or all the way from prices, to a scored model."""

from __future__ import annotations

import hashlib
import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from detect.datasets.dataset import Dataset
from detect.page.pages import Section
from detect.scoring.evaluation import Evaluation
from detect.training.notes import FromDataset, FromPrices
from detect.training.run import Request, open_run
from detect.training.yolo.settings import DEFAULT_MINUTES, Training
from detect.training.yolo.training import check_dataset
from render.dataset.settings import Rendering, bars_in_view
from render.dataset.writing import dataset_files, draw_dataset
from toolkit.core.candles import Candles
from toolkit.core.errors import require_extra
from toolkit.learning.gaf.reports import LabellerReport
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.marks import Marked, read_marks
from toolkit.learning.threads import limited_torch_threads
from toolkit.models import ModelSource, open_labeller, series_model
from toolkit.patterns.selection import Choice
from toolkit.patterns.spans import PatternModel
from toolkit.prices.loading import Sources, load_prices, price_files
from toolkit.prices.settings import Reading
from toolkit.prices.simulation import BarSource
from toolkit.prices.splits import split_by_time
from toolkit.support.console import log
from toolkit.support.files import write_text
from toolkit.support.json_records import parse, to_json

_PICTURES_A_MINUTE, _FEWEST_PICTURES, _MOST_PICTURES = 5000, 1000, 300_000
_MOST_REAL_PICTURES = 1500  # in val, and in test: more would take the time that training needs
_BARS_COMPARED = 5000  # of each series, to tell one labeller of the user's from another
_LABELLER_FILES = ("labeller.onnx", "labeller.json", "labeller.marks.png")


def train_on_dataset(
    path: Path, out: Path, training: Training = Training(), overwrite: bool = False, resume: bool = False
) -> Evaluation:
    require_extra("train")
    started, dataset = time.time(), Dataset.open(path)
    check_dataset(dataset)
    source = FromDataset(dataset.names, len(dataset.images("train")), dataset.manifest)
    request = Request(source, training, dataset.files(), overwrite=overwrite, resume=resume)
    with open_run(out, request, started) as run:
        return run.train(dataset, training)


def _fingerprint(series: Sequence[Candles], marked: Sequence[Marked]) -> str:
    parts = [candles.ohlc for candles in series] + [np.c_[m.spans.first, m.spans.last, m.spans.label] for m in marked]
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


def _describe(given: ModelSource | None, choice: Choice, labeller: PatternModel, series: Sequence[Candles]) -> str:
    """Its name or path, if that says all. Otherwise, as for an object whose code may be edited, what it finds."""
    if isinstance(given, str | os.PathLike) and choice.asks_nothing:
        return os.fspath(given)
    found = [labeller.scan(candles[-_BARS_COMPARED:]) for candles in series]
    answers = b"".join(np.c_[spans.first, spans.last, spans.label].tobytes() for spans in found)
    return f"{labeller.title} {hashlib.sha256(repr(labeller.names).encode() + answers).hexdigest()}"


class Pipeline:
    """A run from prices, one method a stage: label, draw, train. A stage that has finished before is skipped.

    `detect.train` opens one and gives it to its `recipe`. `splits` holds the prices, split by time.

    >>> def recipe(pipeline):
    ...     print(len(pipeline.splits.train), "series")
    ...     pipeline.fit_labeller()
    ...     pipeline.draw_dataset()
    ...     return pipeline.train_detector()
    """

    def __init__(
        self,
        prices: Sources,
        out: Path,
        *,
        reading: Reading = Reading(),
        marks: Path | None = None,
        labeller: ModelSource | None = None,
        choice: Choice = Choice(),
        training: Training = Training(),
        count: int | None = None,
        overwrite: bool = False,
        resume: bool = False,
        failures: list[str] | None = None,
    ) -> None:
        """A `labeller`, or a `choice` of patterns, labels at once. Otherwise a CNN is fitted, to marks or the classic 14."""
        require_extra("train")
        started = time.time()
        series = load_prices(prices, reading, failures)
        self.marked = read_marks(marks, series, reading.date_order) if marks else []
        self.splits = split_by_time(series, counted=[np.asarray(part.searched.any(1)) for part in self.marked])
        is_ready = labeller is not None or not choice.asks_nothing
        self.ready_labeller: PatternModel | None
        self.ready_labeller, labeller_files = open_labeller(labeller, choice) if is_ready else (None, [])
        self.training = training if training.epochs or training.minutes else replace(training, minutes=DEFAULT_MINUTES)
        suited = (self.training.minutes or DEFAULT_MINUTES) * _PICTURES_A_MINUTE
        self.count = count or int(np.clip(suited, _FEWEST_PICTURES, _MOST_PICTURES))
        names = self.marked[0].spans.names if self.marked else None
        described = _describe(labeller, choice, self.ready_labeller, series) if self.ready_labeller else None
        source = FromPrices(_fingerprint(series, self.marked), names, described, count)
        writes = [f"dataset/{pattern}" for pattern in dataset_files(coco=False, candle_truth=True)]
        request = Request(
            source,
            training,
            learnt_from=list(filter(None, labeller_files)),
            other_inputs=[*price_files(prices), marks],
            writes=writes if self.ready_labeller else [*writes, *_LABELLER_FILES],
            overwrite=overwrite,
            resume=resume,
        )
        self._opening, self._closing = open_run(out, request, started), ExitStack()

    def __enter__(self) -> Self:
        self.run = self._closing.enter_context(self._opening)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @cached_property
    def _source(self) -> BarSource:
        return BarSource.fit(self.splits.train)

    def _marks_of(self, parts: Sequence[Candles]) -> list[Marked]:
        return [next(m for m in self.marked if m.holds(part)).within(part) for part in parts] if self.marked else []

    def fit_labeller(self) -> None:
        """The GAF CNN, which sees only the train split."""
        folder, minutes = self.run.stage, self.training.minutes or DEFAULT_MINUTES
        if self.ready_labeller or not self.run.pending("labeller.json", "Fitting the labeller"):
            return
        from toolkit.learning.gaf import fitting

        usual = fitting.MARK_STEPS if self.marked else fitting.RULE_STEPS
        settings = Fitting(
            steps=round(usual * np.clip(minutes / DEFAULT_MINUTES, 0.4, 1 if self.marked else 3)),
            seed=self.training.seed,
        )
        with limited_torch_threads(self.training.threads):
            if self.marked:
                report = fitting.fit_to_marks(self._marks_of(self.splits.train), folder / "labeller.onnx", settings)
            else:
                report = fitting.fit_to_rules(self.splits, folder / "labeller.onnx", settings, self._source)
        write_text(folder / "labeller.json", to_json(report.to_dict()))
        self.run.finish_stage()
        if self.marked:
            log.info(fitting.CHECK_THE_MARKS, self.run.path("labeller.marks.png"))

    def draw_dataset(self) -> None:
        """Simulated bars for train, and real ones for val and test, which keep the user's own marks."""
        if not self.run.pending("dataset/data.yaml", "Drawing the dataset"):
            return
        labeller = self.ready_labeller or series_model(self.run.path("labeller.onnx"))
        # 64 pixels for every 16 candles, with room for 4 more than the labeller looks at.
        width = self.training.size or 64 * math.ceil((bars_in_view(labeller) + 4) / 16)
        share = min(0.1, _MOST_REAL_PICTURES / self.count)
        rendering = Rendering(
            self.count,
            (width, self.training.size or 64),
            val_share=share,
            test_share=share,
            candle_truth=True,
            seed=self.training.seed,
        )
        marks = {split: self._marks_of(getattr(self.splits, split)) for split in ("val", "test")}
        folder, jobs = self.run.stage / "dataset", self.training.threads or -1
        draw_dataset(self.splits, labeller, folder, rendering, source=self._source, marks=marks, jobs=jobs)
        self.run.finish_stage()

    def _labeller_sections(self) -> list[Section]:
        path = self.run.path("labeller.json")
        report = parse(path.read_bytes(), LabellerReport, path)
        scores = Section("Labeller", f"A GAF CNN, fitted to the {report.labels}.", *report.table())
        if not self.marked:
            return [scores]
        scarce = "".join(f" Too few marks of {name}: {count}." for name, count in report.too_few_marks.items())
        coverage = f"They cover {report.bars_searched} training bars.{scarce}"
        return [
            scores,
            Section("Your marks", coverage, pictures=["labeller.marks.png"], folded=not scarce),
            Section(
                "Likely matches left unmarked", "" if report.likely_unmarked else "None.", *report.unmarked_table()
            ),
        ]

    def train_detector(self) -> Evaluation:
        """YOLO-LITE learns the pictures, and is scored on the real, later bars."""
        sections = [] if self.ready_labeller else self._labeller_sections()
        dataset = Dataset.open(self.run.path("dataset/data.yaml"))
        if dataset.manifest:
            sections.append(Section("Dataset", "", *dataset.manifest.table(), ["dataset/contact_sheet.png"]))
        training = self.training
        if training.minutes:  # scoring and the report take the rest
            training = replace(training, minutes=training.minutes - min(0.4, training.minutes / 10))
        return self.run.train(dataset, training, sections)


Recipe = Callable[[Pipeline], Evaluation]


def every_stage(pipeline: Pipeline) -> Evaluation:
    pipeline.fit_labeller()
    pipeline.draw_dataset()
    return pipeline.train_detector()
