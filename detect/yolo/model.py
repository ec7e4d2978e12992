"""A box detector in an ONNX file: ours, or one that Ultralytics exported."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from detect.boxes import MIN_CONFIDENCE, Boxes
from detect.yolo.metadata import KIND, ChartStyle, DetectorMetadata
from detect.yolo.stock import Fitted, Layout, StockExport
from render.geometry import yolo_to_xyxy
from toolkit.core.arrays import FloatArray, ImageArray, IntArray
from toolkit.core.errors import InputError
from toolkit.patterns.directions import directions_of
from toolkit.support.json_records import parse
from toolkit.support.onnx_file import OnnxFile

_BATCH_PIXELS = 2**17  # small pictures run together, as many as stay in the processor's cache


def squeezed(image: ImageArray, size: tuple[int, int]) -> ImageArray:
    """Resized to (width, height), whatever its shape was."""
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def decode(answer: FloatArray, names: tuple[str, ...]) -> Boxes:
    """One image's (4 + classes, cells) answer, in the pixels of the network's input."""
    label, cell = np.nonzero(answer[4:] >= MIN_CONFIDENCE)
    boxes = yolo_to_xyxy(answer[:4, cell].T, 1, 1)
    return Boxes(names, label, boxes, answer[4 + label, cell].astype(float)).nms()


def _decode_stock(answer: FloatArray, export: StockExport) -> Boxes:
    if export.layout is Layout.CELLS:
        return decode(answer, export.names)
    rows = answer[answer[:, 4] >= MIN_CONFIDENCE].astype(float)
    corners = yolo_to_xyxy(rows[:, :4], *export.size) if export.layout is Layout.FRACTION_ROWS else rows[:, :4]
    return Boxes(export.names, rows[:, 5].astype(int), corners, rows[:, 4])


class BoxDetector:
    names: tuple[str, ...]  # those of its classes that it reports
    size: tuple[int, int]  # the network's input: width, height

    def __init__(self, file: OnnxFile) -> None:
        self.file = file
        # One that learnt from drawn charts says how to draw them; one that learnt from screenshots takes those.
        self.charts: ChartStyle | None = None
        self._stock = None if file.info else StockExport.open(file)
        if self._stock:
            self._classes = self._stock.names
            self.names, self.size = self._stock.names, self._stock.size
            return
        if file.info.get("kind") != KIND:
            raise InputError(f"{file.path} is neither a pattern model nor a YOLO detector")
        metadata = file.metadata(DetectorMetadata)
        self._classes = self.names = metadata.names
        self.charts = metadata.charts
        size = file.session.get_modelmeta().custom_metadata_map.get("imgsz", "null")
        height, width = parse(size.encode(), tuple[int, int], f"the imgsz of {file.path}")
        self.size = width, height

    def only(self, names: tuple[str, ...]) -> BoxDetector:
        """The same network, reporting only some of its classes."""
        narrowed = copy.copy(self)
        narrowed.names = names
        return narrowed

    def directions(self) -> IntArray:
        return directions_of(self.names, self.charts.directions if self.charts else None)

    def _run_ours(self, images: Sequence[ImageArray]) -> Iterator[tuple[Fitted, Boxes]]:
        one_at_a_time = self.file.session.get_inputs()[0].shape[0] == 1
        batch = 1 if one_at_a_time else max(1, _BATCH_PIXELS // (self.size[0] * self.size[1]))
        for start in range(0, len(images), batch):
            fitted = [
                Fitted(squeezed(image, self.size), np.zeros(2), np.divide(image.shape[1::-1], self.size))
                for image in images[start : start + batch]
            ]
            planes = np.stack([each.pixels for each in fitted]).transpose(0, 3, 1, 2)  # (n, 3, height, width)
            answers = self.file.run(planes.astype(np.float32, order="C") / 255)[0]
            for each, answer in zip(fitted, answers, strict=True):
                yield each, decode(answer, self._classes)

    def _run_stock(self, images: Sequence[ImageArray], export: StockExport) -> Iterator[tuple[Fitted, Boxes]]:
        for fitted in map(export.fit, images):
            yield fitted, _decode_stock(export.run(fitted.pixels), export)

    def detect(self, images: Sequence[ImageArray]) -> list[Boxes]:
        """The boxes in each RGB image, in its own pixels."""
        runs = self._run_stock(images, self._stock) if self._stock else self._run_ours(images)
        labels = np.array([self.names.index(name) if name in self.names else -1 for name in self._classes])
        found = []
        for image, (fitted, boxes) in zip(images, runs, strict=True):
            corners = ((boxes.xyxy.reshape(-1, 2, 2) - fitted.shift) * fitted.scale).clip(0, image.shape[1::-1])
            every = Boxes(self.names, labels[boxes.label], corners.reshape(-1, 4), boxes.confidence)
            found.append(every[every.label >= 0])
        return found
