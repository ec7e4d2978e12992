"""A training run: from prices or a dataset to a scored model. Run again, it skips the stages that finished."""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from detect.detector import Detection
from detect.evaluation import Evaluation, evaluate
from detect.metrics import MIN_BOXES
from detect.reports.pages import Section
from detect.yolo.dataset import Dataset
from detect.yolo.settings import DEFAULT_MINUTES, Training
from detect.yolo.training import MODEL, train_detector
from render.dataset.settings import Rendering
from render.dataset.writing import write_dataset
from toolkit.candles import Candles
from toolkit.console import log
from toolkit.display import labeller_table
from toolkit.errors import InputError, require_extra
from toolkit.files import claim, owner, write_text
from toolkit.gaf.settings import Fitting
from toolkit.patterns.marks import Marked, read_marks
from toolkit.patterns.models import series_model
from toolkit.prices.reading import Sources, load_prices
from toolkit.prices.settings import Reading
from toolkit.prices.splits import split_by_time
from toolkit.synthetic.source import BarSource

if TYPE_CHECKING:
    from toolkit.files import PathLike

COMMAND = "detect-train"
FORMAT_VERSION = 1
_PICTURES_A_MINUTE = 5000
_FILES = (
    "run.json",
    MODEL,
    "checkpoint.pt",
    "labeller.onnx",
    "labeller.json",
    "labeller.marks.png",
    "scores.json",
    "report.html",
)


class Run:
    """The folder of one run. `identity` is whatever makes it this run and no other."""

    def __init__(self, folder: Path, identity: dict[str, Any], overwrite: bool = False) -> None:
        require_extra("train")
        self.folder, self.started = folder, time.time()
        ours, notes = owner(folder) == COMMAND, folder / "run.json"
        text = json.dumps({"version": FORMAT_VERSION, **identity}, indent=1, ensure_ascii=False)
        same = ours and notes.exists() and notes.read_text(encoding="utf-8") == text
        if ours and not same and not overwrite and any((folder / name).exists() for name in (MODEL, "checkpoint.pt")):
            raise InputError(
                f"{folder} holds a run with other inputs or settings; choose another folder, or add --overwrite"
            )
        claim(folder, COMMAND, overwrite)
        if overwrite or not same:
            for name in _FILES:
                (folder / name).unlink(missing_ok=True)
            if ours and owner(folder / "dataset"):
                shutil.rmtree(folder / "dataset")
        write_text(notes, text)

    def pending(self, name: str, stage: str) -> bool:
        done = (self.folder / name).exists()
        log.info("%s%s", stage, ": already done (--overwrite does it again)" if done else "")
        return not done

    def train(self, dataset: Dataset, training: Training, sections: Sequence[Section] = ()) -> Evaluation:
        """Train, then score on the test split and write the report."""
        if self.pending(MODEL, "Training the detector"):
            train_detector(dataset, self.folder, training, self.started)
        split = next(split for split in ("test", "val", "train") if dataset.images(split))
        if dataset.images(split) == dataset.images("train"):
            log.warning("The dataset has no images apart from its training ones, so this score is too kind")
        evaluation = evaluate(dataset, Detection(self.folder / MODEL, direct=True), split=split)
        if evaluation.summary["map"] is None:  # a short file leaves few patterns to score
            summary = evaluation.summary | evaluation.scores.summary(1) | {"min_boxes": 1}
            log.warning("No class has %d boxes in the %s split, so the score is rough", MIN_BOXES, split)
            evaluation = replace(evaluation, summary=summary)
        settings = Section(
            "Training",
            header=("setting", "value"),
            rows=list(asdict(training).items()),
            pictures=["training_curves.png"],
        )
        evaluation.write_report(self.folder, "Training run", [*sections, settings])
        write_text(self.folder / "scores.json", json.dumps(evaluation.summary, indent=1, ensure_ascii=False) + "\n")
        return evaluation


def _identity(training: Training) -> dict[str, Any]:
    """A run may carry on with another budget or on other hardware."""
    return asdict(replace(training, minutes=None, device=None, threads=None))


def train_on_dataset(path: Path, out: Path, training: Training = Training(), overwrite: bool = False) -> Evaluation:
    dataset = Dataset.open(path)
    identity = {
        "names": dataset.names,
        "train_images": len(dataset.images("train")),
        "manifest": dataset.manifest,
        "training": _identity(training),
    }
    return Run(out, identity, overwrite).train(dataset, training)


def _fingerprint(series: Sequence[Candles], marked: Sequence[Marked]) -> str:
    parts = [candles.ohlc for candles in series] + [np.c_[m.spans.first, m.spans.last, m.spans.label] for m in marked]
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


class Pipeline:
    """The paper's flow, one method a stage: label, draw, train."""

    def __init__(
        self,
        prices: Sources,
        out: Path,
        *,
        reading: Reading = Reading(),
        marks: Path | None = None,
        labeller: PathLike | None = None,
        training: Training = Training(),
        count: int | None = None,
        overwrite: bool = False,
    ) -> None:
        """`labeller` names a ready model to label with; by default a CNN is fitted, to the marks or else the rules."""
        started = time.time()
        series = load_prices(prices, reading)
        self.marked = read_marks(marks, series, reading.date_order) if marks else []
        self.splits = split_by_time(series, counted=[np.asarray(part.searched.any(1)) for part in self.marked])
        self.ready_labeller = None if labeller is None else series_model(labeller)
        self.training = training if training.epochs or training.minutes else replace(training, minutes=DEFAULT_MINUTES)
        self.count = count or int(
            np.clip((self.training.minutes or DEFAULT_MINUTES) * _PICTURES_A_MINUTE, 1000, 300_000)
        )
        names = self.marked[0].spans.names if self.marked else None
        identity = {
            "prices": _fingerprint(series, self.marked),
            "marks": names,
            "labeller": labeller and str(labeller),
            "count": count,
        }
        self.run = Run(out, identity | {"training": _identity(training)}, overwrite)
        self.run.started = started

    @cached_property
    def _source(self) -> BarSource:
        return BarSource.fit(self.splits.train)

    def _marks_of(self, parts: Sequence[Candles]) -> list[Marked]:
        return [next(m for m in self.marked if m.holds(part)).within(part) for part in parts] if self.marked else []

    def fit_labeller(self) -> None:
        """The GAF CNN, which sees only the train split."""
        folder, minutes = self.run.folder, self.training.minutes or DEFAULT_MINUTES
        if self.ready_labeller or not self.run.pending("labeller.json", "Fitting the labeller"):
            return
        from toolkit.gaf import fitting

        usual = fitting.MARK_STEPS if self.marked else fitting.RULE_STEPS
        settings = Fitting(
            steps=round(usual * np.clip(minutes / DEFAULT_MINUTES, 0.4, 1 if self.marked else 3)),
            seed=self.training.seed,
        )
        if self.marked:
            report = fitting.fit_to_marks(self._marks_of(self.splits.train), folder / "labeller.onnx", settings)
        else:
            report = fitting.fit_to_rules(self.splits, folder / "labeller.onnx", settings, self._source)
        write_text(folder / "labeller.json", json.dumps(report, indent=1, ensure_ascii=False) + "\n")

    def draw_dataset(self) -> None:
        """Simulated bars for train, and real ones for val and test, which keep the user's own marks."""
        if not self.run.pending("dataset/data.yaml", "Drawing the dataset"):
            return
        labeller = self.ready_labeller or series_model(self.run.folder / "labeller.onnx")
        size = self.training.size or 64 * -(-(labeller.reach + 4) // 16)
        share = min(0.1, 1500 / self.count)
        rendering = Rendering(
            self.count,
            (size, self.training.size or 64),
            val_share=share,
            test_share=share,
            candle_truth=True,
            seed=self.training.seed,
        )
        marks = {split: self._marks_of(getattr(self.splits, split)) for split in ("val", "test")}
        write_dataset(self.splits, labeller, self.run.folder / "dataset", rendering, source=self._source, marks=marks)

    def train_detector(self) -> Evaluation:
        sections = []
        if not self.ready_labeller:
            report = json.loads((self.run.folder / "labeller.json").read_bytes())
            sections.append(
                Section("Labeller", f"A GAF CNN, fitted to the {report['labels']}.", *labeller_table(report))
            )
            if self.marked:
                header = ("name", "start", "end", "confidence")
                scarce = "".join(
                    f" Too few marks of {name}: {count}." for name, count in report["too_few_marks"].items()
                )
                sections.append(
                    Section(
                        "Your marks",
                        f"They cover {report['bars_searched']} training bars.{scarce}",
                        pictures=["labeller.marks.png"],
                        folded=not scarce,
                    )
                )
                sections.append(
                    Section(
                        "Likely matches left unmarked",
                        "" if report["likely_unmarked"] else "None.",
                        header,
                        [[row[key] for key in header] for row in report["likely_unmarked"]],
                    )
                )
        dataset = Dataset.open(self.run.folder / "dataset")
        splits = (dataset.manifest or {})["splits"]
        counts = [[name, *(split["boxes"][name] for split in splits.values())] for name in dataset.names]
        counts.insert(0, ["pictures", *(split["images"] for split in splits.values())])
        sections.append(Section("Dataset", "", ["", *splits], counts, ["dataset/contact_sheet.png"]))
        training = self.training
        if training.minutes:  # scoring and the report take the rest
            training = replace(training, minutes=training.minutes - min(0.4, training.minutes / 10))
        return self.run.train(dataset, training, sections)
