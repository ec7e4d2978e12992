"""Scores a detector on a YOLO dataset."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect.boxes import MIN_CONFIDENCE, Boxes
from detect.datasets.dataset import Dataset
from detect.detector import Detection, Detector
from detect.scoring.class_names import pair_classes
from detect.scoring.metrics import MATCH_IOU, MIN_BOXES, MeanAp, Scores
from toolkit.core.arguments import option
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.models import is_rules
from toolkit.patterns.selection import shipped_names
from toolkit.support.console import log, progress
from toolkit.support.json_records import to_builtins
from toolkit.support.tables import cell

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 15  # of a model's classes, in a message


@dataclass(frozen=True)
class Summary(MeanAp):
    """Each field is a key of scores.json."""

    match_iou: float
    min_boxes: int
    split: str
    unreadable: int  # images
    skipped: list[str]  # a message for each image or label file that was left out, whole or in part

    def to_dict(self) -> dict[str, Any]:
        return dict(to_builtins(self))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's scores on one split of a dataset. `summary.map` is its mean average precision."""

    images: list[Path]
    detections: list[Boxes]  # for each image
    truths: list[Boxes]
    scores: Scores
    summary: Summary

    def __repr__(self) -> str:
        return f"<Evaluation {self.headline}>"

    @property
    def headline(self) -> str:
        summary = self.summary
        title, images = f"mAP@{summary.match_iou:g}", f"{summary.images} {summary.split} images"
        if summary.map is not None and summary.interval_95:
            low, high = summary.interval_95
            return f"{title}: {summary.map:.3f} (95% interval {low:.3f} to {high:.3f}) on {images}"
        if not (self.scores.boxes() * self.scores.known).any():
            return f"{title}: none, because the {images} have no true box of a class that the model knows"
        advice = f"lower {option('min_boxes')}"
        return f"{title}: none, because no class has {summary.min_boxes} true boxes in {images}; {advice}"

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header and rows, for people to read: the classes that have true boxes."""
        rows: list[list[object]] = []
        for name, score in self.summary.classes.items():
            ap = cell(score.ap) + ("" if score.in_mean else " (not in the mean)")
            if name in self.summary.unknown_classes:
                ap = "not in the model"
            if score.boxes:
                rows.append([name, ap, score.boxes, score.precision, score.recall])
        return ["class", "AP", "boxes", "precision at 0.5", "recall at 0.5"], rows

    def to_pandas(self) -> pd.DataFrame:
        """A row for each class: ap, boxes, precision, recall and in_mean."""
        import pandas as pd

        classes = self.summary.classes
        table = pd.DataFrame(list(map(asdict, classes.values())), pd.Index(list(classes), name="name"))
        return table.astype(dict.fromkeys(("ap", "precision", "recall"), float))


def _pairing_advice(name: str) -> str:
    return f'pair them with {option("names")}, as in "{name}=NAME,..."'


def _suited(detection: Detection, dataset: Dataset, names: Mapping[str, str]) -> Detection:
    """Unless told otherwise, the rules look for the dataset's classes, and for figures as good as those it boxes."""
    if not is_rules(detection.model):
        return detection
    if detection.min_quality is None and dataset.manifest and isinstance(dataset.manifest.min_quality, float):
        detection = replace(detection, min_quality=dataset.manifest.min_quality)
    named = shipped_names([*dataset.names, *names, *names.values()])
    return detection if detection.patterns else replace(detection, patterns=["classic", *named])


def score_split(
    dataset: Dataset,
    detection: Detection = Detection(),
    match_iou: float = MATCH_IOU,
    min_boxes: int = MIN_BOXES,
    split: str | None = None,
    jobs: int = -1,
    names: Mapping[str, str] | None = None,
) -> Evaluation:
    """Score a model on one split: by default test, or else val, or else train if the dataset has nothing else.

    Classes pair up by name, and by `names`, such as {"Piercing Line": "piercing"}. Those that the model lacks stay
    out of the mean. A bad box or a damaged image is named, left out, and listed in `summary.skipped`.
    """
    split = split or dataset.scored_split()
    detector = Detector(replace(_suited(detection, dataset, names or {}), min_confidence=MIN_CONFIDENCE))
    rename_truth, rename_found = pair_classes(dataset.names, detector.names, names or {})
    known = ", ".join(detector.names[:_NAMES_SHOWN]) + (" and others" if len(detector.names) > _NAMES_SHOWN else "")
    if not set(map(name_key, rename_truth.names)) & set(map(name_key, rename_found.names)):
        raise InputError(
            f"the model and the dataset share no class name: it knows {known}; {_pairing_advice(dataset.names[0])}"
        )
    labelled = dataset.read_split(split)
    skipped = list(labelled.problems)

    images, detections, truths = [], [], []
    results = progress(detector.map(labelled.labels, jobs), "Scoring", len(labelled.labels))
    for (path, labels), result in zip(labelled.labels.items(), results, strict=True):
        if result.image is None:
            skipped.append(f"{path}: {result.message}")
            dataset.skip(skipped[-1])
            continue
        height, width = result.image.shape[:2]
        images.append(path)
        detections.append(rename_found(result.boxes))
        truths.append(rename_truth(dataset.boxes(labels, width, height)))
    if not images:
        raise InputError(f"none of the {split} images of {dataset.index} can be read")

    scores = Scores.of(detections, truths, match_iou)
    if unknown := scores.unknown_names():
        log.warning(
            "The model lacks these classes, so they stay out of the mean: %s. It knows %s; %s",
            ", ".join(unknown),
            known,
            _pairing_advice(unknown[0]),
        )
    summary = Summary(
        **vars(scores.summary(min_boxes)),
        match_iou=match_iou,
        min_boxes=min_boxes,
        split=split,
        unreadable=len(dataset.images(split)) - len(images),
        skipped=skipped,
    )
    return Evaluation(images, detections, truths, scores, summary)
