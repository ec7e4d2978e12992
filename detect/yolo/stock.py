"""Detectors that Ultralytics exported to ONNX: how each wants its pictures, and how it lists its boxes."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.errors import InputError
from toolkit.support.onnx_file import OnnxFile

PADDING_GREY = 114  # what Ultralytics letterboxes with
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_ROW = 6  # a box's four numbers, its score and its class


class Layout(Enum):
    CELLS = auto()  # (4 + classes, cells): centre and size in pixels, then scores
    CORNER_ROWS = auto()  # (boxes, _ROW), with xyxy in pixels: end-to-end models, and exports with nms=True
    FRACTION_ROWS = auto()  # (boxes, _ROW), with centre and size as fractions of the picture: RT-DETR


@dataclass(frozen=True, eq=False)
class Fitted:
    """A network's input, and the way from its pixels back to the image's: (point - shift) * scale."""

    pixels: ImageArray
    shift: FloatArray  # (x, y)
    scale: FloatArray  # (x, y)


@dataclass(frozen=True)
class StockExport:
    file: OnnxFile
    names: tuple[str, ...]
    size: tuple[int, int]  # width, height
    layout: Layout
    batch: int  # pictures that each run must be given
    stride: int | None  # where the graph takes any size: the multiple that each side is padded to

    @classmethod
    def open(cls, file: OnnxFile) -> StockExport:
        """Reads the metadata, then runs the model once, so that what cannot work is refused before any image."""
        metadata = file.session.get_modelmeta().custom_metadata_map
        if metadata.get("task", "detect") != "detect":
            raise InputError(f"{file.path} is a YOLO model for the task {metadata['task']}; export one for detect")
        try:
            (images,) = file.session.get_inputs()
            batch, channels, *sides = images.shape
            height, width = ast.literal_eval(metadata["imgsz"])
            names = tuple(str(name) for _, name in sorted(ast.literal_eval(metadata["names"]).items()))
            embedded_nms = ast.literal_eval(metadata.get("args", "{}")).get("nms")
            if not isinstance(batch, int):  # embedded NMS is written out once for each picture of the batch
                batch = int(metadata["batch"]) if embedded_nms else 1
            stride = None if all(isinstance(side, int) for side in sides) else int(metadata["stride"])
            size = int(width), int(height)
        except (KeyError, ValueError, TypeError, SyntaxError, AttributeError) as error:
            raise InputError(f"{file.path} is neither a pattern model nor a YOLO detector") from error
        if channels != 3 or images.type not in _INPUT_TYPES:
            raise InputError(f"{file.path} takes {channels} channels of {images.type}, not RGB in float32 or float16")

        export = cls(file, names, size, Layout.CELLS, batch, stride)
        try:
            answer = export.run(np.full((size[1], size[0], 3), PADDING_GREY, np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{file.path} fails on a picture of its own size; export it again") from error
        says_rows = bool(embedded_nms) or metadata.get("end2end") == "True"
        layout = _layout_of(answer, len(names), metadata.get("head"), says_rows)
        if layout is None:
            raise InputError(f"{file.path} lists its boxes in an unknown way; export it with a current Ultralytics")
        return replace(export, layout=layout)

    def fit(self, image: ImageArray) -> Fitted:
        """As Ultralytics does it: stretched for RT-DETR, and otherwise letterboxed."""
        shape, size = np.array(image.shape[1::-1]), np.array(self.size)
        inner = size
        if self.layout is not Layout.FRACTION_ROWS:
            inner = np.maximum(1, (shape * min(size / shape)).round().astype(int))
        padding = (size - inner) % self.stride if self.stride else size - inner
        (left, top), (right, bottom) = padding // 2, (padding + 1) // 2
        resized = cv2.resize(image, inner.tolist())
        pixels = np.pad(resized, ((top, bottom), (left, right), (0, 0)), constant_values=PADDING_GREY)
        return Fitted(pixels, np.array([left, top]), shape / inner)

    def run(self, pixels: ImageArray) -> FloatArray:
        """The answer for one picture. A fixed batch is filled with copies of it."""
        planes = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255
        kind = _INPUT_TYPES[self.file.session.get_inputs()[0].type]
        answers = self.file.run(planes.repeat(self.batch, 0).astype(kind))[0]
        return answers[0].astype(np.float32)


def _layout_of(answer: FloatArray, classes: int, head: str | None, says_rows: bool) -> Layout | None:
    """Older exports say less about themselves, so the metadata's word is checked against a real answer."""
    if answer.ndim != 2:
        return None
    rows = answer.shape[1] == _ROW and np.isin(answer[:, 5], range(classes)).all()
    if head == "RTDETRDecoder":
        return Layout.FRACTION_ROWS if rows else None
    if says_rows:
        return Layout.CORNER_ROWS if rows else None
    if len(answer) == 4 + classes:
        return Layout.CELLS
    in_pixels = answer[:, :4].max(initial=0) > 1
    return Layout.CORNER_ROWS if rows and in_pixels else None
