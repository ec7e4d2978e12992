"""The rasteriser: shapes at fractional pixel positions, drawn large and averaged down."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import floor

import cv2
import numpy as np

from render.draw.rng import Colour
from render.geometry import Rect
from toolkit.core.arrays import FloatArray, ImageArray, IntArray

_SHIFT = 4  # OpenCV takes fractional points as fixed-point integers
_FURTHEST = 2e4  # pixels; points are clipped to it, to keep those integers in range
_FONT_SIZE = 27  # pixels, of OpenCV's text at scale 1


@lru_cache(256)
def packed(colour: Colour) -> IntArray:
    """A pixel's four bytes as one word."""
    return np.array(colour[0] | colour[1] << 8 | colour[2] << 16 | 255 << 24, "<u4")


class Canvas:
    """An RGB image. With `zoom` 1 rectangles snap to whole pixels; 2 and 4 anti-alias them."""

    def __init__(self, width: int, height: int, background: Colour, zoom: int = 1) -> None:
        self.width, self.height, self.zoom = width, height, zoom
        # With a fourth, idle byte a pixel is one word: fills are plain stores, and halving is vectorised.
        self._words = np.full((height * zoom, width * zoom), packed(background), "<u4")
        self.pixels = self._words.view(np.uint8).reshape(*self._words.shape, 4)

    def rect(
        self, left: float, top: float, right: float, bottom: float, colour: Colour, opacity: float = 1.0
    ) -> IntArray:
        """Paints at least one cell each way, and returns their words. All in one, as it is the hot spot."""
        zoom = self.zoom
        x0, y0 = floor(left * zoom + 0.5), floor(top * zoom + 0.5)
        x1, y1 = floor(right * zoom + 0.5), floor(bottom * zoom + 0.5)
        x1, y1 = x1 if x1 > x0 else x0 + 1, y1 if y1 > y0 else y0 + 1
        if x0 < 0 or y0 < 0:
            x0, y0, x1, y1 = max(x0, 0), max(y0, 0), max(x1, 0), max(y1, 0)
        words = self._words[y0:y1, x0:x1]
        if opacity == 1:
            words[...] = packed(colour)
        elif opacity and words.size:
            patch = words[..., None].view(np.uint8)
            blend = np.c_[np.eye(4) * (1 - opacity), np.multiply((*colour, 255), opacity)]  # (4, 5): scale, then add
            patch[:] = cv2.transform(patch, blend)
        return words

    def frame(self, area: Rect, stroke: float, colour: Colour) -> None:
        """An outline just inside `area`."""
        left, top, right, bottom = area
        self.rect(left, top, right, min(top + stroke, bottom), colour)
        self.rect(left, max(bottom - stroke, top), right, bottom, colour)
        self.rect(left, top, min(left + stroke, right), bottom, colour)
        self.rect(max(right - stroke, left), top, right, bottom, colour)

    def rule(self, area: Rect, colour: Colour, dash: tuple[float, float] | None = None) -> None:
        """A thin rectangle, solid or dashed (on, off) along its longer side."""
        if dash is None:
            self.rect(*area, colour)
            return
        patch = self.rect(*area, colour, opacity=0)  # its words, not yet painted
        along = patch if area.height > area.width else patch.swapaxes(0, 1)
        on = np.arange(len(along)) / self.zoom % sum(dash) < dash[0]
        along[on] = packed(colour)

    def _points(self, x: FloatArray, y: FloatArray) -> IntArray:
        points = (np.c_[x, y] * self.zoom - 0.5).clip(-_FURTHEST, _FURTHEST)
        return (points * (1 << _SHIFT)).round().astype(np.int32)

    def line(self, x: FloatArray, y: FloatArray, colour: Colour, stroke: float = 1.0, smooth: bool = True) -> None:
        # OpenCV's thick smooth lines come out about a pixel wider than asked.
        thickness = max(1, round(stroke * self.zoom - 0.8 * smooth))
        kind = cv2.LINE_AA if smooth else cv2.LINE_8
        cv2.polylines(self.pixels, [self._points(x, y)], False, (*colour, 255), thickness, kind, _SHIFT)

    def polygon(self, x: FloatArray, y: FloatArray, colour: Colour, opacity: float = 1.0) -> None:
        with self.translucent(opacity):
            cv2.fillPoly(self.pixels, [self._points(x, y)], (*colour, 255), cv2.LINE_AA, _SHIFT)

    def disc(self, x: float, y: float, radius: float, colour: Colour, filled: bool = True) -> None:
        centre = (round(x * self.zoom), round(y * self.zoom))
        thickness = -1 if filled else self.zoom
        cv2.circle(self.pixels, centre, round(radius * self.zoom), (*colour, 255), thickness, cv2.LINE_AA)

    def text(self, words: str, x: float, baseline: float, size: float, colour: Colour, font: int = 0) -> None:
        origin = (round(x * self.zoom), round(baseline * self.zoom))
        scale = round(size * self.zoom) / _FONT_SIZE
        cv2.putText(self.pixels, words, origin, font, scale, (*colour, 255), max(1, round(scale * 1.5)), cv2.LINE_AA)

    @contextmanager
    def translucent(self, opacity: float) -> Iterator[None]:
        """Whatever the block draws lets the picture under it show through."""
        under = self.pixels.copy() if opacity < 1 else None
        yield
        if under is not None:
            cv2.addWeighted(self.pixels, opacity, under, 1 - opacity, 0, dst=self.pixels)

    def finish(self) -> ImageArray:
        pixels = self.pixels
        while len(pixels) > self.height:
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
