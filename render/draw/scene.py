"""A screenshot-like picture: candles among indicators, drawings and app chrome."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from render.draw import clutter, indicators
from render.draw.canvas import Canvas
from render.draw.damage import augment, rescaled
from render.draw.plain import Drawing, paint_candles, snapped
from render.draw.rng import Rng, mix
from render.draw.stage import Stage
from render.draw.styles import Paint, Style, random_style
from render.geometry import Rect, lay_out
from toolkit.core.arrays import FloatArray, IntArray

Painter = Callable[[Stage], None]
Part = tuple[Callable[[Stage, Rect], None], Rect]  # of the chrome: what paints it, and where

_ROOM_FOR_GAPS = 3.2  # pixels of pitch that must be left, for closures to be drawn as empty slots
_THIN_PITCH = 3  # pixels; closer candles are always anti-aliased
_UNCHANGED = 0.3  # pixels from open to close
_CROP_SIDE = 128  # pixels; a picture no larger is drawn as a crop, and squeezed

# Each overlay, how often it appears in a busy chart, and how often it then lies over the candles.
_OVERLAYS: tuple[tuple[Painter, float, float], ...] = (
    (clutter.watermark, 0.2, 0.0),
    (clutter.zone, 0.25, 0.4),
    (clutter.zone, 0.1, 0.4),
    (indicators.bands, 0.25, 0.6),
    (indicators.averages, 0.7, 0.8),
    (clutter.level, 0.55, 0.8),
    (clutter.level, 0.2, 0.7),
    (clutter.trend_line, 0.25, 0.8),
    (clutter.crosshair, 0.3, 0.8),
    (clutter.markers, 0.25, 1.0),
    (clutter.note, 0.3, 0.8),
    (clutter.note, 0.15, 0.8),
)


@dataclass(frozen=True)
class Scene:
    size: tuple[int, int]  # width, height
    style: Style | None = None  # None draws a random one
    chrome: bool = True  # panes, axes and panels may surround the candles
    bar_height: float | None = None  # mean pixels from high to low; None fits the prices to the pane
    dialogs: bool = False  # something may hide candles
    lookalike: Painter | None = None  # drawn in place of the candles


def _slots(bars: int, rng: Rng) -> IntArray:
    """Some charts leave the market's closures empty."""
    steps = np.ones(bars, int)
    if rng.chance(0.17):
        steps[rng.randrange(5) :: 5] += rng.choice([2, 2, 2, 1])
        steps[rng.randrange(bars)] += rng.chance(0.4)
    return np.cumsum(steps) - steps[0]


def _clear_pane(stage: Stage, area: Rect) -> None:
    stage.canvas.rect(*area, stage.style.background)
    if stage.rng.chance(0.7):
        stage.canvas.rect(area.left, area.top, area.right, area.top + 1, stage.style.grid)


def _oscillator_pane(stage: Stage, area: Rect) -> None:
    _clear_pane(stage, area)
    indicators.oscillator(stage, area)


def _volume_pane(stage: Stage, area: Rect) -> None:
    _clear_pane(stage, area)
    indicators.volume(stage, area)


def _surroundings(scene: Scene, rng: Rng, font_size: float) -> tuple[Rect, list[Part]]:
    """Carve chrome off the picture's sides; what is left is the price pane."""
    left, top = 0.0, 0.0
    right, bottom = map(float, scene.size)
    parts: list[Part] = []
    if not scene.chrome:
        return Rect(left, top, right, bottom), parts
    if rng.chance(0.2):
        top = min(0.2 * bottom, font_size * rng.uniform(2, 5))
        parts.append((clutter.panel, Rect(0, 0, right, top)))
    if rng.chance(0.15):
        left = right * rng.uniform(0.05, 0.25)
        parts.append((clutter.panel, Rect(0, top, left, bottom)))
    for paint, share, width in ((clutter.panel, 0.15, 0.22 * right), (clutter.price_axis, 0.35, 5 * font_size)):
        if rng.chance(share):
            edge = right - min(width, 0.25 * right)
            parts.append((paint, Rect(edge, top, right, bottom)))
            right = edge
    if rng.chance(0.3):
        edge = bottom - min(2 * font_size, 0.2 * bottom)
        parts.append((clutter.time_axis, Rect(left, edge, right, bottom)))
        bottom = edge
    for study, share in ((_oscillator_pane, 0.2), (_volume_pane, 0.3)):
        if rng.chance(share):
            edge = bottom - (bottom - top) * rng.uniform(0.15, 0.3)
            parts.append((study, Rect(left, edge, right, bottom)))
            bottom = edge
    return Rect(left, top, right, bottom), parts


def _plot_area(ohlc: FloatArray, pane: Rect, scene: Scene, rng: Rng) -> Rect:
    left = pane.left + pane.width * max(0, rng.uniform(-0.08, 0.04))
    right = pane.right - pane.width * max(0, rng.uniform(-0.12, 0.1 if scene.chrome else 0.04))
    if scene.bar_height is None:
        top, bottom = (1 + pane.height * rng.uniform(0.01, 0.12) for _ in range(2))
        return Rect(left, pane.top + top, right, pane.bottom - bottom)
    height = float(scene.bar_height * np.ptp(ohlc) / max((ohlc[1] - ohlc[2]).mean(), 1e-12))
    height = min(height, pane.height * (rng.uniform(1, 1.6) if rng.chance(0.15) else rng.uniform(0.85, 0.99)))
    top = pane.top + rng.random() * (pane.height - height)
    if rng.chance(0.3):  # the picture's sides cut through candles
        left, right = left - rng.uniform(0, 8), right + rng.uniform(0, 8) * (pane.right == scene.size[0])
    return Rect(max(left, pane.left) if pane.left else left, top, right, top + height)


def _paint_prices(stage: Stage) -> None:
    style, candles, rng = stage.style, stage.candles, stage.rng
    paints = [style.up if rising else style.down for rising in candles.rising.tolist()]
    if rng.chance(0.1):  # some apps give unchanged bars a third colour
        plain = Paint.solid(mix(style.background, style.ink, rng.uniform(0.5, 1)))
        flat = np.abs(candles.y[0] - candles.y[3]) < _UNCHANGED
        paints = [plain if is_flat else paint for paint, is_flat in zip(paints, flat, strict=True)]
    paint_candles(stage.canvas, candles, style, paints)


def _dialog(stage: Stage) -> Rect:
    (x, y), rng = stage.point(), stage.rng
    across, down = rng.uniform(1.2, 8) * max(stage.pitch, 8), rng.uniform(40, 200)
    cover = Rect(x - across / 2, y - down / 2, x + across / 2, y + down / 2)
    if rng.chance(0.3):
        stage.canvas.rect(*cover, mix(stage.style.background, stage.colour(), rng.uniform(0.3, 1)))
    else:
        clutter.panel(stage, cover)
    return cover


def draw_clean_scene(ohlc: FloatArray, scene: Scene, rng: Rng) -> Drawing:
    """The scene as it is on screen, before any damage."""
    font_size = rng.choice([9, 10, 11, 12, 12, 14, 16, 18, 24])
    pane, parts = _surroundings(scene, rng, font_size)
    slots, area = _slots(ohlc.shape[1], rng), _plot_area(ohlc, pane, scene, rng)
    if area.width / (slots[-1] + 1) < _ROOM_FOR_GAPS:
        slots = np.arange(len(slots))
    pitch = area.width / (slots[-1] + 1)
    style = scene.style or random_style(rng, pitch)
    style = replace(style, zoom=min(style.zoom, 2)) if pitch >= _THIN_PITCH else replace(style, zoom=2, snap_x=False)
    candles = snapped(lay_out(ohlc, area, style.body_share, slots), style)
    stage = Stage(Canvas(*scene.size, style.background, style.zoom), style, rng, candles, pane, pitch, font_size)

    busy = rng.choice([0.15, 0.6, 1.0, 1.3])
    overlays = [(paint, rng.chance(over)) for paint, share, over in _OVERLAYS if rng.chance(share * busy)]
    if rng.chance(0.85):
        clutter.grid(stage)
    if rng.chance(0.27):
        under = pane._replace(top=pane.bottom - pane.height * rng.uniform(0.12, 0.4))
        indicators.volume(stage, under, rng.uniform(0.2, 0.65))
    behind = [paint for paint, over in overlays if not over]
    in_front = [paint for paint, over in overlays if over]
    for paint in (*behind, scene.lookalike or _paint_prices, *in_front):
        paint(stage)
    for paint_part, part_area in reversed(parts):
        paint_part(stage, part_area)
    covers = [area for _, area in parts]
    if scene.dialogs and rng.chance(0.15):
        covers.append(_dialog(stage))
    decoys = np.vstack([np.zeros((0, 4)), *stage.decoys])
    return Drawing(stage.canvas.finish(), candles[:0] if scene.lookalike else candles, covers, decoys)


def draw_scene(ohlc: FloatArray, scene: Scene, rng: Rng) -> Drawing:
    """Draw (4, bars) prices as a screenshot. A small one is a larger crop, squeezed."""
    width, height = scene.size
    bars = ohlc.shape[1]
    if max(scene.size) <= _CROP_SIDE:
        width = max(width, round(bars * rng.log_uniform(5, 15)))
        height = max(height // 2, round(rng.log_uniform(60, 260)))
        drawn = replace(scene, size=(width, height), chrome=False)
    else:
        zoom = rng.log_uniform(0.7, 1.7) if rng.chance(0.25) else 1.0
        bar_height = scene.bar_height and scene.bar_height * zoom
        drawn = replace(scene, size=(round(width * zoom), round(height * zoom)), bar_height=bar_height)
    chart = draw_clean_scene(ohlc, drawn, rng)
    if drawn.size != scene.size and rng.chance(0.5):
        return chart.scaled(rescaled(augment(chart.image, rng), scene.size, rng))
    return chart.scaled(augment(rescaled(chart.image, scene.size, rng), rng))
