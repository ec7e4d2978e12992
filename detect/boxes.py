"""Labelled boxes in an image: what detectors find, and what datasets hold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from render.geometry import box_iou
from toolkit.core.arrays import FloatArray, IntArray, Selection

MIN_CONFIDENCE = 0.01  # detectors report, and are scored, down to this
_MAX_NMS_BOXES = 1000  # comparing every pair of more would be slow, and the rest are faint


@dataclass(frozen=True, eq=False)
class Boxes:
    classes: tuple[str, ...]
    label: IntArray  # index into classes
    xyxy: FloatArray  # (n, 4), pixels
    confidence: FloatArray

    def __post_init__(self) -> None:
        if not len(self.label) == len(self.xyxy) == len(self.confidence):
            raise ValueError("label, xyxy and confidence must be equally long")

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: Selection) -> Boxes:
        return Boxes(self.classes, self.label[rows], self.xyxy[rows], self.confidence[rows])

    @classmethod
    def empty(cls, classes: tuple[str, ...]) -> Boxes:
        return cls(classes, np.zeros(0, int), np.zeros((0, 4)), np.zeros(0))

    @property
    def names(self) -> list[str]:
        return [self.classes[label] for label in self.label]

    def nms(self, iou: float = 0.6) -> Boxes:
        """Non-maximum suppression, within each class: different patterns may overlap."""
        if len(self) < 2:
            return self
        ranked = self[np.argsort(-self.confidence, kind="stable")[:_MAX_NMS_BOXES]]
        clash = np.triu((box_iou(ranked.xyxy, ranked.xyxy) > iou) & (ranked.label[:, None] == ranked.label), 1)
        keep = np.ones(len(ranked), bool)
        for row in np.flatnonzero(clash.any(1)):
            keep &= ~(clash[row] & keep[row])
        return ranked[keep]
