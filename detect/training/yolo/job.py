"""What passes between a run and its training process, as files in a temporary folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from detect.training.yolo.settings import CHECKPOINT, MIN_REACH, Training
from detect.yolo.metadata import ChartStyle
from toolkit.support.json_records import parse, to_json

HISTORY = "history.json"  # the answer: a list of milestones
_JOB = "job.json"
_SMALL_SIDE, _SMALL_BATCH, _LARGE_BATCH = 128, 64, 8  # pixels; and a batch of pictures up to that size, or larger


@dataclass(frozen=True)
class Job:
    """Its paths are absolute."""

    dataset: str
    folder: str  # for the checkpoint and the model
    weights: str | None  # the file to start from
    training: Training
    size: tuple[int, int]  # the network's input: width, height
    charts: ChartStyle | None
    started: float  # when the time budget began, by time.time()

    @property
    def checkpoint(self) -> Path:
        return Path(self.folder, CHECKPOINT)

    @property
    def reach(self) -> int:
        return max(MIN_REACH, self.charts.reach) if self.charts else MIN_REACH

    @property
    def batch(self) -> int:
        return self.training.batch or (_SMALL_BATCH if max(self.size) <= _SMALL_SIDE else _LARGE_BATCH)

    def write(self, scratch: Path) -> None:
        # A file's name need not be valid UTF-8.
        (scratch / _JOB).write_text(to_json(self), encoding="utf-8", errors="backslashreplace")

    @classmethod
    def read(cls, scratch: Path) -> Job:
        return parse((scratch / _JOB).read_bytes(), cls, scratch / _JOB)
