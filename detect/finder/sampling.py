"""The views of a screenshot that the two networks take, in training and in use alike."""

from __future__ import annotations

import cv2
import numpy as np

from toolkit.core.arrays import Array

# Where a strip samples, in pitches from the centre line: densely over the wick, and out to the neighbours.
_HALF = np.array([0.08, 0.16, 0.26, 0.36, 0.46, 0.7, 1.0], np.float32)
COLUMNS = np.r_[-_HALF[::-1], np.float32(0), _HALF]
MAX_ROWS = 2048
CANDLE, EMPTY, OTHER = range(3)  # what the reader can see in a strip
SPOTTER_ROW = 2  # input rows per row of the spotter's output


def shrunk(image: Array, across: int, down: int) -> Array:
    """Average down by powers of two, dropping odd last rows and columns. Halving is OpenCV's fast path."""
    while across > 1 or down > 1:
        step_x, step_y = min(across, 2), min(down, 2)
        width, height = max(1, image.shape[1] // step_x), max(1, image.shape[0] // step_y)
        image = cv2.resize(image[: height * step_y, : width * step_x], (width, height))
        across, down = across // step_x, down // step_y
    return image


class Strips:
    """Cuts upright strips around centre lines: pixel-exact in height, a fixed number of columns across."""

    def __init__(self, image: Array, pitch: float) -> None:
        self.pitch = pitch
        # Narrow the image until samples lie about a pixel apart, or a thin wick could slip between them.
        self._shrink = 2 ** max(0, int(np.ceil(np.log2(pitch / 14))))
        self._image = shrunk(image, self._shrink, 1)

    def cut(self, x: Array, top: Array, rows: int) -> Array:
        """(strips, rows, columns, 3). Past the image's border its last pixels repeat."""
        across = ((x[:, None] + COLUMNS * self.pitch) / self._shrink - 0.5).astype(np.float32)
        down = (top[:, None] + np.arange(rows)).astype(np.float32)
        strips = cv2.remap(
            self._image, np.tile(across, rows), np.repeat(down, len(COLUMNS), axis=1),
            cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        return strips.reshape(len(x), rows, len(COLUMNS), 3)
