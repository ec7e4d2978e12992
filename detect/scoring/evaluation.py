"""Scores a detector on a YOLO dataset, and shows where it goes wrong."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from detect.boxes import MIN_CONFIDENCE, Boxes
from detect.datasets.dataset import Dataset
from detect.detector import Detection, Detector
from detect.images import load_image
from detect.page.pages import Card, Section, write_page, zoomed_crop
from detect.scoring.class_names import pair_classes
from detect.scoring.metrics import MATCH_IOU, MIN_BOXES, Scores
from render.picture import annotate, save_image
from toolkit.core.arguments import option
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.patterns.classic import LENGTHS, NAMES
from toolkit.support.console import log, progress
from toolkit.support.files import write_text
from toolkit.support.tables import cell

REPORT_FILES = (
    "report.html",
    "scores.json",
    "pr_curves.png",
    "confusion_matrix.png",
    "errors/false_alarm_*.jpg",
    "errors/miss_*.jpg",
)
_WORST = 60  # misses shown, and false alarms
_NAMES_SHOWN = 14  # of a model's classes, in a message


@dataclass(frozen=True, eq=False)
class Evaluation:
    images: list[Path]
    detections: list[Boxes]
    truths: list[Boxes]
    scores: Scores
    summary: dict[str, Any]

    @property
    def headline(self) -> str:
        summary, title = self.summary, f"mAP@{self.summary['match_iou']:g}"
        if summary["map"] is None:
            images = f"{summary['images']} {summary['split']} images"
            if not (self.scores.boxes() * self.scores.known).any():
                return f"{title}: none, because the {images} have no true box of a class that the model knows"
            return f"{title}: none, because no class has {summary['min_boxes']} true boxes in {images}; lower {option('min_boxes')}"
        low, high = summary["interval_95"]
        return f"{title}: {summary['map']:.3f} (95% interval {low:.3f} to {high:.3f}) on {summary['images']} {summary['split']} images"

    def table(self) -> tuple[list[str], list[list[object]]]:
        unknown = self.scores.unknown_names()
        rows = [
            [
                name,
                "not in the model"
                if name in unknown
                else cell(c["ap"]) + ("" if c["in_mean"] else " (not in the mean)"),
                c["boxes"],
                c["precision"],
                c["recall"],
            ]
            for name, c in self.summary["classes"].items()
            if c["boxes"]
        ]
        return ["class", "AP", "boxes", "precision at 0.5", "recall at 0.5"], rows

    def _worst(self, folder: Path) -> list[Card]:
        scores, cards = self.scores, []
        missed = np.flatnonzero((scores.found_with < DEFAULT_CONFIDENCE) & scores.known[scores.true_label])
        misses = missed[np.argsort(scores.found_with[missed], kind="stable")]
        alarming = scores.confidence * (~scores.right & (scores.label >= 0))
        alarms = np.argsort(-alarming, kind="stable")[: (alarming >= DEFAULT_CONFIDENCE).sum()]
        (folder / "errors").mkdir(exist_ok=True)
        for tag, rows, owners, boxes, confidence in (
            ("false alarm", alarms, scores.image, self.detections, scores.confidence),
            ("miss", misses, scores.true_image, self.truths, scores.found_with),
        ):
            for rank, row in enumerate(rows[:_WORST].tolist()):
                number = owners[row]
                box = boxes[number][np.array([row - np.searchsorted(owners, number)])]
                image, name, stem = (
                    load_image(self.images[number]),
                    box.names[0],
                    f"errors/{tag.replace(' ', '_')}_{rank}",
                )
                candles = LENGTHS[NAMES.index(name)] if name in NAMES else 2
                save_image(folder / f"{stem}.jpg", zoomed_crop(image, box.xyxy[0].tolist(), name, candles))
                save_image(folder / f"{stem}_whole.jpg", annotate(image, box.xyxy, [name], [f"{tag}: {name}"]))
                cards.append(
                    Card(
                        name,
                        float(confidence[row]),
                        self.images[number].name,
                        f"{stem}.jpg",
                        f"{stem}_whole.jpg",
                        [tag],
                    )
                )
        return cards

    def write_report(self, folder: Path, title: str = "Evaluation", before: list[Section] | None = None) -> None:
        from detect.scoring.plots import plot_confusion, plot_precision_recall

        write_text(folder / "scores.json", json.dumps(self.summary, indent=1, ensure_ascii=False) + "\n")
        plot_precision_recall(self.scores, folder / "pr_curves.png")
        plot_confusion(self.scores, folder / "confusion_matrix.png")
        skipped = self.summary["skipped"]
        sections = [
            *(before or ()),
            Section("Scores", "", *self.table(), pictures=["pr_curves.png", "confusion_matrix.png"]),
            *([Section("Skipped", "", ["cause"], [[cause] for cause in skipped])] if skipped else []),
            Section("The worst errors", "The most confident false alarms, then the misses with the least confidence."),
        ]
        write_page(
            folder / "report.html",
            title,
            self.headline,
            sections,
            self._worst(folder),
            {"miss": "Misses", "false alarm": "False alarms"},
        )


def evaluate(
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
    out of the mean. A bad box or a damaged image is named, left out, and listed in `summary["skipped"]`.
    """
    split = split or dataset.scored_split()
    detector = Detector(replace(detection, min_confidence=MIN_CONFIDENCE))
    rename_truth, rename_found = pair_classes(dataset.names, detector.names, names or {})
    known = ", ".join(detector.names[:_NAMES_SHOWN]) + (" and others" if len(detector.names) > _NAMES_SHOWN else "")
    if not set(map(name_key, rename_truth.names)) & set(map(name_key, rename_found.names)):
        raise InputError(
            f"the model and the dataset share no class name: it knows {known}; "
            f'pair them with --names "{dataset.names[0]}=NAME,..."'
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
            'The model lacks these classes, so they stay out of the mean: %s. It knows %s; pair them with --names "%s=NAME,..."',
            ", ".join(unknown),
            known,
            unknown[0],
        )
    summary = scores.summary(min_boxes) | {
        "match_iou": match_iou,
        "min_boxes": min_boxes,
        "split": split,
        "unreadable": len(dataset.images(split)) - len(images),
        "skipped": skipped,
    }
    return Evaluation(images, detections, truths, scores, summary)
