"""Average precision at one IoU, as COCO defines it, with classes matched by name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.boxes import Boxes
from render.geometry import box_iou
from toolkit.core.arrays import BoolArray, FloatArray, IntArray
from toolkit.core.names import name_key
from toolkit.core.spans import DEFAULT_CONFIDENCE

MATCH_IOU = 0.4
MIN_BOXES = 10
RECALLS = np.linspace(0, 1, 101)


def match(iou: FloatArray, confidence: FloatArray, least: float) -> IntArray:
    """Each detection, best first, takes the free true box that it overlaps most. -1 for none.

    `iou` is (detections, true boxes).
    """
    taken, iou = np.full(len(iou), -1), iou.copy()
    for row in np.argsort(-confidence, kind="stable") if iou.size else ():
        if iou[row, best := iou[row].argmax()] >= least:
            taken[row], iou[:, best] = best, -1
    return taken


def _precisions(right: BoolArray, weight: FloatArray, truths: float) -> FloatArray:
    """The best precision at each of RECALLS or more, for detections ranked best first."""
    hits, seen = np.cumsum(right * weight), np.cumsum(weight)
    best = np.maximum.accumulate((hits / np.maximum(seen, 1e-12))[::-1])[::-1]
    return np.r_[best, 0.0][np.searchsorted(hits / truths, RECALLS)]


@dataclass(frozen=True)
class ClassScore:
    ap: float | None  # None without true boxes, or if the model lacks the class
    boxes: int  # true ones
    precision: float | None  # at the default confidence, like `recall`
    recall: float | None
    in_mean: bool


@dataclass(frozen=True)
class MeanAp:
    map: float | None  # None if no class is in the mean
    interval_95: tuple[float, float] | None
    images: int
    classes: dict[str, ClassScore]
    unknown_classes: list[str]  # those with true boxes that the model lacks


@dataclass(frozen=True, eq=False)
class Scores:
    """Every detection and true box of a dataset, with what became of it."""

    names: tuple[str, ...]
    image: IntArray  # for each detection; its label is -1 if the dataset lacks the class
    label: IntArray
    confidence: FloatArray
    right: BoolArray
    true_image: IntArray  # for each true box
    true_label: IntArray
    found_with: FloatArray  # the confidence of the detection that matched it, or 0
    confusion: IntArray  # (true, detected) at the default confidence; the last row and column are background
    images: int
    known: BoolArray  # for each class, whether the model has it; the others have no AP

    @classmethod
    def of(
        cls,
        detections: Sequence[Boxes],
        truths: Sequence[Boxes],
        iou: float = MATCH_IOU,
        confident: float = DEFAULT_CONFIDENCE,
    ) -> Scores:
        names = truths[0].classes
        keys = {name_key(name): n for n, name in enumerate(names)}
        ours = np.array([keys.get(name_key(name), -1) for name in detections[0].classes])
        confusion = np.zeros((len(names) + 1,) * 2, int)
        found_rows, true_rows = [], []
        for image, (found, truth) in enumerate(zip(detections, truths, strict=True)):
            label, overlap = ours[found.label], box_iou(found.xyxy, truth.xyxy)
            same = label[:, None] == truth.label
            taken = match(overlap * same, found.confidence, iou)
            found_with = np.zeros(len(truth))
            found_with[taken[taken >= 0]] = found.confidence[taken >= 0]
            found_rows.append((np.full(len(found), image), label, found.confidence, taken >= 0))
            true_rows.append((np.full(len(truth), image), truth.label, found_with))

            sure = (found.confidence >= confident) & (label >= 0)
            # Right answers pair off first; what is left pairs by overlap alone.
            pairs = match((overlap + same * (overlap >= iou))[sure], (found.confidence + (taken >= 0))[sure], iou)
            np.add.at(confusion, (np.r_[truth.label, -1][pairs], label[sure]), 1)
            np.add.at(confusion[:, -1], np.delete(truth.label, pairs[pairs >= 0]), 1)
        columns = [np.concatenate(column) for rows in (found_rows, true_rows) for column in zip(*rows, strict=True)]
        known = np.isin(np.arange(len(names)), ours)
        return cls(names, *columns, confusion, len(truths), known)  # type: ignore[call-arg, arg-type]

    def boxes(self) -> IntArray:
        return np.bincount(self.true_label, minlength=len(self.names))

    def curves(self, weight: FloatArray | None = None) -> FloatArray:
        """Precision at RECALLS, (classes, 101), counting each image `weight` times.

        NaN for a class without true boxes, or that the model lacks.
        """
        weight = np.ones(self.images) if weight is None else weight
        truths = np.bincount(self.true_label, weight[self.true_image], len(self.names))
        ranked = np.argsort(-self.confidence, kind="stable")
        curves = np.full((len(self.names), len(RECALLS)), np.nan)
        for label in np.flatnonzero(truths * self.known):
            rows = ranked[self.label[ranked] == label]
            curves[label] = _precisions(self.right[rows], weight[self.image[rows]], truths[label])
        return curves

    def unknown_names(self) -> list[str]:
        """The classes that have true boxes, but that the model lacks."""
        return [self.names[n] for n in np.flatnonzero(self.boxes() * ~self.known)]

    def mean_ap(self, min_boxes: int = MIN_BOXES, weight: FloatArray | None = None) -> float | None:
        each = self.curves(weight).mean(1)[self.boxes() >= max(1, min_boxes)]
        return float(np.nanmean(each)) if np.isfinite(each).any() else None

    def summary(self, min_boxes: int = MIN_BOXES, resamples: int = 200) -> MeanAp:
        """The interval comes from resampling images."""
        rng = np.random.default_rng(0)
        weights = (
            np.bincount(rng.integers(self.images, size=self.images), minlength=self.images).astype(float)
            for _ in range(resamples)
        )
        means = [mean for weight in weights if (mean := self.mean_ap(min_boxes, weight)) is not None]
        hits, detected, boxes = np.diag(self.confusion), self.confusion.sum(0), self.boxes()
        scored = (boxes > 0) & self.known
        classes = {
            name: ClassScore(
                ap=round(float(ap), 5) if scored[n] else None,
                boxes=int(boxes[n]),
                precision=round(float(hits[n] / detected[n]), 4) if detected[n] else None,
                recall=round(float(hits[n] / boxes[n]), 4) if scored[n] else None,
                in_mean=bool(scored[n] and boxes[n] >= min_boxes),
            )
            for n, (name, ap) in enumerate(zip(self.names, self.curves().mean(1), strict=True))
        }
        mean = self.mean_ap(min_boxes)
        interval = tuple(np.quantile(means, [0.025, 0.975]).round(4).tolist()) if means else None
        return MeanAp(mean and round(mean, 5), interval, self.images, classes, self.unknown_names())
