"""A box detector in an ONNX file: ours, or any that Ultralytics exported."""

from __future__ import annotations

import ast
from collections.abc import Sequence

import cv2
import numpy as np

from detect.boxes import Boxes
from detect.metrics import FAINTEST
from render.geometry import yolo_to_xyxy
from toolkit.candles import Array
from toolkit.errors import InputError
from toolkit.onnx_file import OnnxFile

KIND = "yolo"


def squeezed(image: Array, size: tuple[int, int]) -> Array:
    """Resized to (width, height), whatever its shape was."""
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def decode(answer: Array, names: tuple[str, ...]) -> Boxes:
    """One image's (4 + classes, cells) answer, in the pixels of the network's input."""
    label, cell = np.nonzero(answer[4:] >= FAINTEST)
    boxes = yolo_to_xyxy(answer[:4, cell].T, 1, 1)
    return Boxes(names, label, boxes, answer[4 + label, cell].astype(float)).without_duplicates()


class BoxDetector:
    def __init__(self, file: OnnxFile) -> None:
        self.file, self._ours = file, bool(file.info)
        try:
            batch, _, height, width = file.session.get_inputs()[0].shape
            if self._ours:
                self.names = tuple(file.info["names"])
            else:
                theirs = file.session.get_modelmeta().custom_metadata_map
                self.names = tuple(ast.literal_eval(theirs["names"]).values())
                height, width = ast.literal_eval(theirs["imgsz"])
                if theirs["task"] != "detect":
                    raise ValueError
            self.size = int(width), int(height)
        except (KeyError, ValueError, TypeError, SyntaxError, AttributeError) as error:
            raise InputError(f"{file.path} is neither a pattern model nor a YOLO detector") from error
        self._batch = 1 if batch == 1 else max(1, 2**17 // (width * height))
        # One that learnt from drawn charts says how to draw them; one that learnt from screenshots takes those.
        self.charts: dict[str, object] | None = file.info.get("charts") if self._ours else None

    def _fitted(self, image: Array) -> tuple[Array, Array, Array]:
        """The network's input, and the shift and scale from its pixels back to the image's."""
        shape = np.array(image.shape[1::-1])
        if self._ours:
            return squeezed(image, self.size), np.zeros(2), shape / self.size
        inner = np.maximum(1, (shape * min(self.size / shape)).round().astype(int))  # Ultralytics letterboxes
        (left, top), (right, bottom) = (self.size - inner) // 2, (self.size - inner + 1) // 2
        padded = np.pad(cv2.resize(image, tuple(inner)), ((top, bottom), (left, right), (0, 0)), constant_values=114)
        return padded, np.array([left, top]), shape / inner

    def _decoded(self, answer: Array) -> Boxes:
        if len(answer) == 4 + len(self.names):
            return decode(answer, self.names)
        rows = answer[answer[:, 4] >= FAINTEST]  # end-to-end models list xyxy, score and class
        return Boxes(self.names, rows[:, 5].astype(int), rows[:, :4].astype(float), rows[:, 4].astype(float))

    def detect(self, images: Sequence[Array]) -> list[Boxes]:
        found = []
        for start in range(0, len(images), self._batch):
            part = images[start : start + self._batch]
            inputs, shifts, scales = zip(*map(self._fitted, part), strict=True)
            answers = self.file.run(np.stack(inputs).transpose(0, 3, 1, 2).astype(np.float32, order="C") / 255)[0]
            for image, answer, shift, scale in zip(part, answers, shifts, scales, strict=True):
                boxes = self._decoded(answer)
                corners = ((boxes.xyxy.reshape(-1, 2, 2) - shift) * scale).clip(0, image.shape[1::-1])
                found.append(Boxes(self.names, boxes.label, corners.reshape(-1, 4), boxes.confidence))
        return found
