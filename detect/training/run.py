"""The folder of a training run. Run again, it skips the stages that finished."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from detect.datasets.dataset import Dataset
from detect.detector import Detection
from detect.page.pages import Section
from detect.scoring.evaluation import Evaluation, score_split
from detect.scoring.metrics import MIN_BOXES
from detect.scoring.report import REPORT_FILES, write_report
from detect.training.notes import NOTES, FromDataset, FromPrices, RunNotes, read_notes
from detect.training.yolo.checks import check_training
from detect.training.yolo.settings import CHECKPOINT, MODEL, Training
from detect.training.yolo.training import train_detector
from toolkit.core.arguments import audience, option
from toolkit.core.errors import InputError, UsageError
from toolkit.learning.threads import limited_threads
from toolkit.models import model_file
from toolkit.support.console import log
from toolkit.support.files import write_text
from toolkit.support.ledger import digest, file_digest
from toolkit.support.onnx_file import shipped
from toolkit.support.output_folder import OutputFolder
from toolkit.support.ownership import Standing

COMMAND = "detect-train"
_TRAINING_FILES = (NOTES, MODEL, CHECKPOINT, "training_curves.png", *REPORT_FILES)
_COPYING_SECONDS = 1  # copying a folder can leave its files' times this far out of order


@dataclass(frozen=True)
class Request:
    """What a run is asked to do."""

    source: (
        FromDataset | FromPrices
    )  # with `training` and the contents of `learnt_from`, what makes it this run and no other
    training: Training
    learnt_from: Sequence[Path]  # a dataset's files, or a labeller's
    other_inputs: Sequence[Path | None] = ()
    writes: Sequence[str] = ()  # wildcards for what its stages write before the training
    overwrite: bool = False
    resume: bool = False  # insist on carrying on


@contextmanager
def open_run(folder: Path, request: Request, started: float) -> Iterator[Run]:
    """Everything that can be wrong with the options is found before the folder is touched."""
    check_training(request.training)
    weights = model_file(request.training.weights)
    request = replace(request, learnt_from=[*request.learnt_from, *filter(None, [weights])])
    inputs = [*request.learnt_from, *request.other_inputs]
    with (
        OutputFolder(folder, COMMAND, inputs, request.overwrite, resumable=True) as output,
        limited_threads(request.training.threads),
    ):
        try:
            yield Run(output, request, started)
        finally:
            if [path.name for path in output.stage.iterdir()] == [NOTES]:  # there is nothing to carry on from
                output.clear_stage()


class Run:
    """Stages are built aside. They appear as they finish, unless they replace a finished model: then all at the end."""

    def __init__(self, output: OutputFolder, request: Request, started: float) -> None:
        self.folder, self._output, self._request, self._started = output.folder, output, request, started
        training = replace(request.training, minutes=None, device=None, threads=None)
        # An upgrade replaces the shipped models, which makes no run another one.
        ours = {shipped("gaf"), shipped("lite")}
        self._users_files = [file for file in request.learnt_from if file not in ours]
        contents = digest("".join(map(file_digest, self._users_files)).encode())
        notes = RunNotes(request.source, training, contents)

        staged = output.stage / NOTES
        latest = staged if staged.exists() or NOTES not in output.written else self.folder / NOTES
        # Until a new run's notes are published, nothing in the folder counts as one of its stages.
        self._afresh = staged.exists()
        if request.resume and not latest.exists():
            raise UsageError(f"{self.folder} holds no run to resume")
        if not request.overwrite and self._is_same_run(latest, notes):
            self._refuse_corrected_dataset()
            return
        if not request.overwrite and self._has_trained():
            raise InputError(
                f"{self.folder} holds a run with other inputs or settings; choose another folder, or add {option('overwrite', True)}"
            )
        output.require_free([*_TRAINING_FILES, *request.writes])
        output.clear_stage()
        write_text(output.stage / NOTES, notes.to_json())
        self._afresh = True

    def _has_trained(self) -> bool:
        published = [name for name in self._output.existing((MODEL, CHECKPOINT)) if name in self._output.written]
        return bool(published) or (self._output.stage / CHECKPOINT).exists()

    def _is_same_run(self, path: Path, wanted: RunNotes) -> bool:
        notes = read_notes(path, self.folder)
        if notes and notes.contents is None:  # 0.1.0 kept no digest, so the files' times must tell
            return notes == replace(wanted, contents=None) and not self._newer_than_the_training(self._users_files)
        return notes == wanted

    def _newer_than_the_training(self, files: Sequence[Path]) -> bool:
        trained = [(self.folder / name).stat().st_mtime for name in self._output.existing((MODEL, CHECKPOINT))]
        return bool(trained) and any(file.stat().st_mtime > max(trained) + _COPYING_SECONDS for file in files)

    def _refuse_corrected_dataset(self) -> None:
        """What was learnt from the run's own dataset no longer holds once the user has changed that."""
        drawn = self.folder / "dataset"
        if self._afresh or not (self._request.writes and self._has_trained() and (drawn / "data.yaml").exists()):
            return
        learnt_from = ("dataset/data.yaml", "dataset/images/", "dataset/labels/")
        standings = {name: self._output.standing(name) for name in self._output.written if name.startswith(learnt_from)}
        unverified = [self.folder / name for name, standing in standings.items() if standing is Standing.UNVERIFIED]
        if {Standing.EDITED, Standing.ABSENT} & set(standings.values()) or self._newer_than_the_training(unverified):
            command = f"detect-train {drawn} --out {self.folder} --overwrite"
            call = f"detect.train({str(drawn)!r}, {str(self.folder)!r}, overwrite=True)"
            raise InputError(
                f"{drawn} has been changed since the model learnt from it; "
                f"to train on it as it is now, run: {command if audience.reads_flags else call}"
            )

    @property
    def stage(self) -> Path:
        """Where a stage writes its files."""
        return self._output.stage

    def path(self, name: str) -> Path:
        """Where a finished stage's file is now."""
        return self.stage / name if self._afresh or (self.stage / name).exists() else self.folder / name

    def pending(self, name: str, stage: str) -> bool:
        done = self.path(name).exists()
        log.info("%s%s", stage, f": already done ({option('overwrite', True)} does it again)" if done else "")
        return not done

    def finish_stage(self) -> None:
        if not (self.folder / MODEL).exists():
            self._publish()

    def _publish(self) -> None:
        output = self._output
        if self._afresh:
            retire = list(output.written)
            drawn = [name for name in retire if name.startswith("dataset/")]
            if not (self.stage / "dataset").exists() and any(output.standing(name).protected for name in drawn):
                # A dataset that the user corrected, or trains on, stays whole, and so does its labeller.
                retire = [name for name in retire if not name.startswith(("dataset/", "labeller."))]
        else:
            retire = output.existing(["errors/*.jpg"]) if (self.stage / "report.html").exists() else []
        output.publish(retire, whole=self._afresh or (self.stage / "dataset").exists())
        self._afresh = False

    def train(self, dataset: Dataset, training: Training, sections: Sequence[Section] = ()) -> Evaluation:
        """Train on a dataset that has been checked or just drawn, then score on the test split and write the report."""
        if self.pending(MODEL, "Training the detector"):
            checkpoint = self.path(CHECKPOINT)
            if checkpoint.parent == self.folder and checkpoint.exists():  # training carries on in the stage
                shutil.copyfile(checkpoint, self.stage / CHECKPOINT)
            train_detector(dataset, self.stage, training, self._started)
        split = next(split for split in ("test", "val", "train") if dataset.images(split))
        if dataset.images(split) == dataset.images("train"):
            log.warning("The dataset has no images apart from its training ones, so this score is too kind")
        detection = Detection(self.path(MODEL), direct=True)
        evaluation = score_split(dataset, detection, split=split, jobs=training.threads or -1)
        summary = replace(evaluation.summary, skipped=dataset.skipped)
        if summary.map is None:  # a short file leaves few patterns to score
            summary = replace(summary, **vars(evaluation.scores.summary(min_boxes=1)), min_boxes=1)
            log.warning("No class has %d boxes in the %s split, so the score is rough", MIN_BOXES, split)
        evaluation = replace(evaluation, summary=summary)
        settings = Section(
            "Training",
            header=("setting", "value"),
            rows=list(asdict(training).items()),
            pictures=["training_curves.png"],
        )
        write_report(evaluation, dataset, self.stage, "Training run", [*sections, settings])
        self._publish()
        return evaluation
