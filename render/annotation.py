"""Paints patterns on a picture of their chart: boxes for candlesticks, lines for figures, and labels beside them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from render.draw.rng import Colour
from render.geometry import PixelCandles, Rect
from render.label_layout import Wanted, place_labels
from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.spans import BEARISH, BULLISH, NEUTRAL, Spans

Point = tuple[float, float]  # x and y, in pixels
Outline = tuple[Point, ...]
Lines = tuple[tuple[Point, Point], ...]
# Few candles wear these, and white text reads on each.
COLOURS: dict[int, Colour] = {BULLISH: (33, 110, 230), BEARISH: (170, 50, 210), NEUTRAL: (176, 112, 0)}
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_NAMES = 3  # in one label; the rest are counted
_BOX_AIR = 2  # pixels between a box and its candles' tips
_TEXT_AIR = 3  # pixels around a label's text


@dataclass(frozen=True)
class Annotation:
    """One pattern to paint, in pixels."""

    caption: str
    direction: int
    box: Rect
    outline: Outline = ()  # a figure's swings
    lines: Lines = ()  # its neckline or sides

    @property
    def is_figure(self) -> bool:
        return bool(self.lines) or len(self.outline) > 1

    def moved(self, origin: ArrayLike, scale: ArrayLike) -> Annotation:
        """In a copy of the picture that starts at `origin` and is enlarged by `scale`, each (x, y) or one number."""

        def move(points: ArrayLike) -> list[Any]:
            return list((np.subtract(np.reshape(points, (-1, 2)), origin) * scale).tolist())

        top_left, bottom_right = move(self.box)
        lines = tuple((start, end) for start, end in map(move, self.lines))
        return replace(self, box=Rect(*top_left, *bottom_right), outline=tuple(move(self.outline)), lines=lines)


def pixel_shapes(spans: Spans, candles: PixelCandles, ohlc: FloatArray) -> list[tuple[Outline, Lines]]:
    """Each pattern's points and lines, in the pixels of the `candles` that show the (4, bars) prices `ohlc`."""
    if not spans.points.size and not spans.lines.size:
        return [((), ())] * len(spans)
    pixels_a_price = np.ptp(candles.y) / (np.ptp(ohlc) or 1)

    def in_pixels(points: FloatArray) -> list[Any]:
        x = np.interp(points[..., 0], np.arange(len(candles)), candles.x)
        y = candles.y.min() + (ohlc.max() - points[..., 1]) * pixels_a_price
        return list(np.stack([x, y], axis=-1).round(2).tolist())

    shapes = []
    for points, lines in zip(in_pixels(spans.points), in_pixels(spans.lines), strict=True):
        outline = tuple((x, y) for x, y in points if not math.isnan(y))
        shapes.append((outline, tuple(((x0, y0), (x1, y1)) for (x0, y0), (x1, y1) in lines if not math.isnan(y0))))
    return shapes


def annotations_of(spans: Spans, candles: PixelCandles, ohlc: FloatArray, size: tuple[int, int]) -> list[Annotation]:
    """For a drawn chart of `size` (width, height)."""
    boxes, shapes = candles.boxes(spans.first, spans.last, *size).tolist(), pixel_shapes(spans, candles, ohlc)
    rows = zip(spans.label.tolist(), spans.direction.tolist(), boxes, shapes, strict=True)
    return [
        Annotation(spans.names[label].replace("_", " "), sign, Rect(*box), *shape) for label, sign, box, shape in rows
    ]


def sharing_labels(annotations: Sequence[Annotation]) -> list[list[Annotation]]:
    """Those on the same candles, in the order given. The smallest patterns come first, to get the nearest places."""
    groups: dict[Rect, list[Annotation]] = {}
    for annotation in annotations:
        groups.setdefault(annotation.box, []).append(annotation)
    return sorted(groups.values(), key=lambda group: round(group[0].box.width))


def label_text(group: Sequence[Annotation]) -> list[str]:
    captions = [annotation.caption for annotation in group]
    if len(captions) <= _MAX_NAMES:
        return captions
    return [*captions[: _MAX_NAMES - 1], f"and {len(captions) - _MAX_NAMES + 1} more"]


def label_target(annotation: Annotation) -> Rect:
    """What a label points at: a pattern's box, or a figure's furthest swing on the label's side."""
    if not annotation.is_figure:
        return annotation.box
    if len(annotation.outline) < 3:
        (x0, y0), (x1, y1) = annotation.lines[0] if annotation.lines else annotation.outline
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
    else:
        x, y = (max if annotation.direction == BULLISH else min)(annotation.outline, key=lambda point: point[1])
    return Rect(x, y, x, y)


def leader(target: Rect, place: Rect) -> tuple[Point, Point]:
    """The line from what a label points at to the label."""
    x, y = (target.left + target.right) / 2, float(np.clip(place.top, target.top, target.bottom))
    return (x, y), (float(np.clip(x, place.left, place.right)), float(np.clip(y, place.top, place.bottom)))


def obstacles_of(groups: Sequence[Sequence[Annotation]], candles: PixelCandles | None) -> FloatArray:
    """What no label may cover, (n, 4) xyxy: the candles from high to low, and the boxes around them."""
    boxes = np.reshape([group[0].box for group in groups if not group[0].is_figure], (-1, 4))
    if candles is not None:
        left, right = candles.x - candles.half_width, candles.x + candles.half_width
        boxes = np.r_[boxes, np.c_[left, candles.y[1], right, candles.y[2]]]
    return boxes + np.array([-1, -_BOX_AIR, 1, _BOX_AIR])


def _pixel(point: Sequence[float]) -> tuple[int, int]:
    return int(point[0]), int(point[1])


def paint_shape(canvas: ImageArray, annotation: Annotation, stroke: int) -> None:
    colour, box = COLOURS[annotation.direction], annotation.box
    if not annotation.is_figure:
        corners = _pixel((box.left, box.top - _BOX_AIR)), _pixel((box.right, box.bottom + _BOX_AIR))
        cv2.rectangle(canvas, *corners, colour, stroke)
        return
    for start, end in zip(annotation.outline, annotation.outline[1:], strict=False):
        cv2.line(canvas, _pixel(start), _pixel(end), colour, stroke, cv2.LINE_AA)
    for start, end in annotation.lines:
        cv2.line(canvas, _pixel(start), _pixel(end), colour, stroke + 1, cv2.LINE_AA)
    for point in annotation.outline:
        cv2.circle(canvas, _pixel(point), stroke + 2, colour, -1, cv2.LINE_AA)


def _repaint_candles(canvas: ImageArray, clean: ImageArray, candles: PixelCandles) -> None:
    """So that lines pass behind them."""
    high, top, bottom, low = candles.edges()
    bodies = np.c_[candles.x - candles.half_width, top, candles.x + candles.half_width, bottom + 1]
    wicks = np.c_[np.floor(candles.x - 0.5), high, np.ceil(candles.x + 0.5), low]
    for left, upper, right, lower in np.r_[bodies, wicks].round().clip(0).astype(int).tolist():
        part = slice(upper, min(lower, clean.shape[0])), slice(left, min(right, clean.shape[1]))
        canvas[part] = clean[part]


def annotate(
    image: ImageArray, annotations: Sequence[Annotation], candles: PixelCandles | None = None, least_side: int = 480
) -> ImageArray:
    """A copy with the patterns painted on, enlarged until it can be read, and extended if the labels need room.

    Nothing is painted over the `candles`. Without them, labels keep clear of the patterns only.
    """
    zoom = max(1, -(-least_side // max(image.shape[:2])))
    clean = image if zoom == 1 else cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    candles = None if candles is None else candles.scaled(zoom, zoom)
    height, width = clean.shape[:2]
    font_scale = float(np.clip(max(width, height) / 2800, 0.38, 1.4))  # as large as a chart's own axis labels
    stroke = max(1, round(font_scale * 2.2))
    (_, ascent), descent = cv2.getTextSize("g", _FONT, font_scale, 1)
    line_height = ascent + descent + 2

    groups = sharing_labels([annotation.moved(0, zoom) for annotation in annotations])
    texts, wanted = [label_text(group) for group in groups], []
    for group, lines in zip(groups, texts, strict=True):
        text_width = max(cv2.getTextSize(line, _FONT, font_scale, 1)[0][0] for line in lines)
        size = text_width + 2 * _TEXT_AIR, len(lines) * line_height + _TEXT_AIR
        wanted.append(Wanted(*size, label_target(group[0]), below=group[0].direction == BULLISH))
    places = place_labels(wanted, obstacles_of(groups, candles), (width, height))

    right, bottom = np.max([(width, height), *(place[2:] for place in places)], axis=0).astype(int).tolist()
    canvas = cv2.copyMakeBorder(clean, 0, bottom - height, 0, right - width, cv2.BORDER_CONSTANT, value=(96, 96, 96))
    for group, label, place in zip(groups, wanted, places, strict=True):
        for annotation in reversed(group):
            paint_shape(canvas, annotation, stroke)
        cv2.line(canvas, *map(_pixel, leader(label.box, place)), COLOURS[group[0].direction], 1, cv2.LINE_AA)
    if candles is not None:
        _repaint_candles(canvas, clean, candles)
    for group, lines, place in zip(groups, texts, places, strict=True):
        for n, (line, annotation) in enumerate(zip(lines, group, strict=False)):
            top = int(place.top) + n * line_height
            plate = canvas[top : int(place.bottom), int(place.left) : int(place.right)]
            plate[:] = COLOURS[annotation.direction]
            origin = int(place.left) + _TEXT_AIR, top + ascent + _TEXT_AIR // 2 + 1
            cv2.putText(canvas, line, origin, _FONT, font_scale, (255, 255, 255), 1, cv2.LINE_AA)
    return canvas
