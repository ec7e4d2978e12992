"""Scores a detector on a YOLO dataset, and shows where it goes wrong."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from detect.boxes import Boxes
from detect.detector import Detection, Detector
from detect.images import load_image
from detect.metrics import FAINTEST, MATCH_IOU, MIN_BOXES, Scores, class_key
from detect.reports.pages import Card, Section, write_page, zoomed_crop
from detect.yolo.dataset import Dataset
from render.picture import annotate, save_image
from toolkit.console import log, progress
from toolkit.display import cell
from toolkit.errors import InputError
from toolkit.files import write_text
from toolkit.patterns.rules import LENGTHS, NAMES
from toolkit.patterns.spans import DEFAULT_CONFIDENCE

REPORT_FILES = (
    "report.html",
    "scores.json",
    "pr_curves.png",
    "confusion_matrix.png",
    "errors/false_alarm_*.jpg",
    "errors/miss_*.jpg",
)
_WORST = 60  # misses shown, and false alarms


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
            return f"{title}: none, because no class has {summary['min_boxes']} true boxes in {summary['images']} images; lower --min-boxes"
        low, high = summary["interval_95"]
        return f"{title}: {summary['map']:.3f} (95% interval {low:.3f} to {high:.3f}) on {summary['images']} {summary['split']} images"

    def table(self) -> tuple[list[str], list[list[object]]]:
        rows = [
            [
                name,
                cell(c["ap"]) + ("" if c["in_mean"] else " (not in the mean)"),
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
        misses = np.argsort(scores.found_with, kind="stable")[: (scores.found_with < DEFAULT_CONFIDENCE).sum()]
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
        from detect.reports.plots import plot_confusion, plot_precision_recall

        write_text(folder / "scores.json", json.dumps(self.summary, indent=1, ensure_ascii=False) + "\n")
        plot_precision_recall(self.scores, folder / "pr_curves.png")
        plot_confusion(self.scores, folder / "confusion_matrix.png")
        sections = [
            *(before or ()),
            Section("Scores", "", *self.table(), pictures=["pr_curves.png", "confusion_matrix.png"]),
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
) -> Evaluation:
    """An image that cannot be read is reported, and its true boxes count as missed."""
    split = split or dataset.scored_split()
    images, detector = dataset.images(split), Detector(replace(detection, min_confidence=FAINTEST))
    if not images:
        raise InputError(f"{dataset.index} has no {split} images")
    if not set(map(class_key, dataset.names)) & set(map(class_key, detector.names)):
        raise InputError(f"the model and the dataset share no class name: it knows {', '.join(detector.names[:14])}")
    detections, truths, failed = [], [], 0
    for path, result in zip(images, progress(detector.map(images, jobs), "Scoring", len(images)), strict=True):
        if result.image is None:
            log.error("error: %s: %s", path, result.message)
            failed += 1
        detections.append(result.boxes)
        truths.append(dataset.truth(path, *((1, 1) if result.image is None else result.image.shape[1::-1])))
    scores = Scores.of(detections, truths, match_iou)
    summary = scores.summary(min_boxes) | {
        "match_iou": match_iou,
        "min_boxes": min_boxes,
        "split": split,
        "unreadable": failed,
    }
    return Evaluation(images, detections, truths, scores, summary)
