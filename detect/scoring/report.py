"""An evaluation's report: its scores, curves and worst errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from detect.boxes import Boxes
from detect.datasets.dataset import Dataset
from detect.images import load_image
from detect.page.pages import Card, Section, write_page, zoomed_crop
from detect.scoring.evaluation import Evaluation
from render.annotation import Annotation, annotate
from render.geometry import Rect
from render.picture import save_image
from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.patterns.catalogue import rules_named
from toolkit.patterns.directions import direction_of
from toolkit.support.files import write_text
from toolkit.support.json_records import to_json

REPORT_FILES = (
    "report.html",
    "scores.json",
    "pr_curves.png",
    "confusion_matrix.png",
    "errors/false_alarm_*.jpg",
    "errors/miss_*.jpg",
)
_WORST = 60  # misses shown, and false alarms
_GUESSED_CANDLES = 2  # in a box, where nothing tells; too few only widens its crop


@dataclass(frozen=True, eq=False)
class _Error:
    kind: str  # "miss" or "false alarm"
    rank: int
    image: Path
    box: Boxes  # just one
    confidence: float


def _worst(evaluation: Evaluation) -> Iterator[_Error]:
    """The most confident false alarms, then the misses with the least confidence."""

    def errors(kind: str, rows: IntArray, owners: IntArray, boxes: list[Boxes], chance: FloatArray) -> Iterator[_Error]:
        """`rows` count the boxes of all the images together, and `owners` gives each row's image."""
        for rank, row in enumerate(rows[:_WORST].tolist()):
            image = owners[row]
            box = boxes[image][np.array([row - np.searchsorted(owners, image)])]
            yield _Error(kind, rank, evaluation.images[image], box, float(chance[row]))

    scores = evaluation.scores
    alarming = scores.confidence * (~scores.right & (scores.label >= 0))
    alarms = np.argsort(-alarming, kind="stable")[: (alarming >= DEFAULT_CONFIDENCE).sum()]
    yield from errors("false alarm", alarms, scores.image, evaluation.detections, scores.confidence)
    missed = np.flatnonzero((scores.found_with < DEFAULT_CONFIDENCE) & scores.known[scores.true_label])
    misses = missed[np.argsort(scores.found_with[missed], kind="stable")]
    yield from errors("miss", misses, scores.true_image, evaluation.truths, scores.found_with)


def _candles_in(box: Boxes, dataset: Dataset) -> int:
    """A YOLO label does not say, but a shipped rule's name does, and so does a drawn dataset's usual pitch."""
    if rules := rules_named(box.names[0]):
        return rules[0].length
    if dataset.manifest is None:
        return _GUESSED_CANDLES
    settings, (left, _, right, _) = dataset.manifest.settings, box.xyxy[0].tolist()
    return max(1, round((right - left) * fmean(settings.candles) / settings.size[0]))


def _card(error: _Error, dataset: Dataset, folder: Path) -> Card:
    image, box, name = load_image(error.image), error.box, error.box.names[0]
    marked = Annotation(f"{error.kind}: {name}", direction_of(name), Rect(*box.xyxy[0].tolist()))
    stem = f"errors/{error.kind.replace(' ', '_')}_{error.rank}"
    save_image(folder / f"{stem}.jpg", zoomed_crop(image, marked, _candles_in(box, dataset)))
    save_image(folder / f"{stem}_whole.jpg", annotate(image, [marked]))
    return Card(name, error.confidence, error.image.name, f"{stem}.jpg", f"{stem}_whole.jpg", [error.kind])


def write_report(
    evaluation: Evaluation, dataset: Dataset, folder: Path, title: str = "Evaluation", before: Sequence[Section] = ()
) -> None:
    from detect.scoring.plots import plot_confusion, plot_precision_recall

    write_text(folder / "scores.json", to_json(evaluation.summary))
    plot_precision_recall(evaluation.scores, folder / "pr_curves.png")
    plot_confusion(evaluation.scores, folder / "confusion_matrix.png")
    (folder / "errors").mkdir(exist_ok=True)
    cards = [_card(error, dataset, folder) for error in _worst(evaluation)]
    skipped = evaluation.summary.skipped
    sections = [
        *before,
        Section("Scores", "", *evaluation.table(), pictures=["pr_curves.png", "confusion_matrix.png"]),
        *([Section("Skipped", "", ["cause"], [[cause] for cause in skipped])] if skipped else []),
        Section("The worst errors", "The most confident false alarms, then the misses with the least confidence."),
    ]
    filters = {"miss": "Misses", "false alarm": "False alarms"}
    write_page(folder / "report.html", title, evaluation.headline, sections, cards, filters)
