"""The views of a screenshot that the two networks take, in training and in use alike."""

from __future__ import annotations

import cv2
import numpy as np

from toolkit.core.arrays import FloatArray, ImageArray

# Where a strip samples, in pitches from the centre line: densely over the wick, and out to the neighbours.
_HALF = np.array([0.08, 0.16, 0.26, 0.36, 0.46, 0.7, 1.0], np.float32)
COLUMNS = np.r_[-_HALF[::-1], np.float32(0), _HALF]
_WIDEST_PITCH = 14  # pixels; up to here the samples over the wick lie about a pixel apart
MAX_ROWS = 2048  # of a strip
CANDLE, EMPTY, OTHER = range(3)  # what the reader can see in a strip
SPOTTER_ROW = 2  # input rows per row of the spotter's output
CLEAR = 4  # pixels from an edge or a thin line, at which the background shows


def colours_at(image: ImageArray, x: FloatArray, y: FloatArray) -> ImageArray:
    """(..., 3): the pixel at each point, or the nearest one inside the image."""
    height, width = image.shape[:2]
    return image[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)]


def shrunk(image: ImageArray, across: int, down: int) -> ImageArray:
    """Average down by powers of two, dropping odd last rows and columns. Halving is OpenCV's fast path."""
    while across > 1 or down > 1:
        step_x, step_y = min(across, 2), min(down, 2)
        width, height = max(1, image.shape[1] // step_x), max(1, image.shape[0] // step_y)
        image = cv2.resize(image[: height * step_y, : width * step_x], (width, height))
        across, down = across // step_x, down // step_y
    return image


class Strips:
    """Cuts upright strips around centre lines: pixel-exact in height, a fixed number of columns across."""

    def __init__(self, image: ImageArray, pitch: float) -> None:
        self.pitch = pitch
        # Narrow the image until samples lie about a pixel apart, or a thin wick could slip between them.
        self._shrink = 2 ** max(0, int(np.ceil(np.log2(pitch / _WIDEST_PITCH))))
        self._image = shrunk(image, self._shrink, 1)

    def cut(self, x: FloatArray, top: FloatArray, rows: int) -> ImageArray:
        """(strips, rows, columns, 3). Past the image's border its last pixels repeat."""
        across = ((x[:, None] + COLUMNS * self.pitch) / self._shrink - 0.5).astype(np.float32)  # (strips, columns)
        down = (top[:, None] + np.arange(rows)).astype(np.float32)  # (strips, rows)
        # One call cuts them all: each strip is laid out as one row of OpenCV's result.
        strips = cv2.remap(
            self._image, np.tile(across, rows), np.repeat(down, len(COLUMNS), axis=1),
            cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        return strips.reshape(len(x), rows, len(COLUMNS), 3)
