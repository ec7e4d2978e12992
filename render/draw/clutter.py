"""What people and apps put on and around a chart."""

from __future__ import annotations

import numpy as np

from render.draw.rng import mix
from render.draw.stage import Stage
from render.geometry import Rect


def grid(stage: Stage) -> None:
    canvas, style, rng = stage.canvas, stage.style, stage.rng
    half = rng.choice([1, 1, 1, style.stroke]) / 2
    step = rng.log_uniform(18, 110)
    for y in np.arange(rng.uniform(0, step), canvas.height, step).round() + 0.5:
        canvas.rule(Rect(0, y - half, canvas.width, y + half), style.grid, style.grid_dash)
    if not style.vertical_grid:
        return
    step = rng.log_uniform(25, 160)
    every = max(1, round(step / stage.pitch))
    on_wicks = stage.candles.x[rng.randrange(every) :: every]
    after_gaps = stage.candles.x[1:][np.diff(stage.candles.x) > 1.5 * stage.pitch]
    if len(after_gaps) and rng.chance(0.6):  # on Sundays
        on_wicks = after_gaps[:: rng.randint(1, 2)] - stage.pitch * rng.choice([1, 1, 2])
    for x in on_wicks if rng.chance(0.75) else np.arange(rng.uniform(0, step), canvas.width, step):
        canvas.rule(Rect(x - half, 0, x + half, canvas.height), style.grid, style.grid_dash)


def watermark(stage: Stage) -> None:
    x, y = stage.point()
    colour = mix(stage.style.background, stage.style.ink, stage.rng.uniform(0.05, 0.25))
    size = stage.rng.choice([32, 48, 72, 110])
    stage.canvas.text(stage.words(), x - size, y + size / 3, size, colour, 2)


def zone(stage: Stage) -> None:
    rng, (x, y), colour = stage.rng, stage.point(), stage.colour()
    across, down = rng.log_uniform(12, 400), rng.log_uniform(6, 300)
    area = Rect(x - across * rng.random(), y - down * rng.random(), x + across, y + down * rng.random())
    if rng.chance(0.8):
        stage.canvas.rect(*area, colour, rng.uniform(0.07, 0.45))
    if rng.chance(0.45):
        stage.canvas.frame(area, stage.stroke(), colour)


def level(stage: Stage) -> None:
    """A horizontal line; often the last price, which runs along a body's edge."""
    y = float(stage.candles.y[3, -1]) if stage.rng.chance(0.35) else stage.point()[1]
    half = stage.stroke() / 2
    stage.canvas.rule(Rect(0, y - half, stage.canvas.width, y + half), stage.colour(), stage.dash())
    x = stage.rng.numpy.uniform(0, stage.canvas.width, 4)
    stage.add_decoys(x, np.full(4, y - 4), np.full(4, y + 4), blank=True)


def crosshair(stage: Stage) -> None:
    (x, y), dash, half = stage.point(), stage.dash(), stage.rng.choice([1, stage.style.stroke]) / 2
    colour = mix(stage.style.background, stage.style.ink, stage.rng.uniform(0.25, 0.9))
    colour = stage.rng.colour() if stage.rng.chance(0.2) else colour
    stage.canvas.rule(Rect(x - half, 0, x + half, stage.canvas.height), colour, dash)
    stage.canvas.rule(Rect(0, y - half, stage.canvas.width, y + half), colour, dash)


def trend_line(stage: Stage) -> None:
    x, y = np.array(sorted(stage.point() for _ in range(stage.rng.randint(2, 5)))).T
    stage.canvas.line(x, y, stage.colour(), stage.stroke(), stage.rng.chance(0.8))


def markers(stage: Stage) -> None:
    """Arrows, dots and crosses beyond the wicks, in line with them."""
    rng, canvas, candles = stage.rng, stage.canvas, stage.candles
    kind, colour = rng.choice(["arrow", "triangle", "dot", "cross", "square"]), stage.colour()
    every_bar = kind in ("dot", "cross") and rng.chance(0.4)
    size, gap = rng.uniform(1, 2.5) if every_bar else rng.uniform(2.5, 8), rng.uniform(2, 14)
    side = rng.choice([-1, 1])
    for bar in range(len(candles)):
        if rng.chance(0.15):
            side = -side
        elif not every_bar:
            continue
        x, y = candles.x[bar], candles.y[2 if side > 0 else 1, bar] + side * (gap + size)
        if kind == "dot":
            canvas.disc(x, y, size, colour, size < 3 or rng.chance(0.7))
        elif kind == "square":
            canvas.rect(x - size, y - size, x + size, y + size, colour)
        elif kind == "cross":
            canvas.rect(x - size, y - 0.5, x + size, y + 0.5, colour)
            canvas.rect(x - 0.5, y - size, x + 0.5, y + size, colour)
        else:
            canvas.polygon(x + size * np.array([-1, 0, 1]), y + side * size * np.array([0.6, -1, 0.6]), colour)
            if kind == "arrow":
                canvas.line(np.array([x, x]), np.array([y, y + side * size * 2]), colour, size / 2.5)


def note(stage: Stage) -> None:
    x, y = stage.point()
    y += stage.rng.gauss(0, 20)
    stage.text(stage.words(stage.rng.randint(1, 8)), x - 40, y, stage.colour())


def _icons(stage: Stage, x: float, y: float, count: int) -> None:
    """Clusters of strokes, like toolbar icons and Chinese characters."""
    rng, size, colour = stage.rng, stage.font_size, stage.colour()
    step = size * rng.uniform(1.1, 2.2)
    for left in x + step * np.arange(count):
        for _ in range(rng.randint(2, 6)):
            at, start, end = (size * rng.uniform(*r) for r in ((0, 1), (0, 0.4), (0.6, 1)))
            if rng.chance(0.5):
                stage.canvas.rect(left + at, y + start, left + at + 1, y + end, colour)
            else:
                stage.canvas.rect(left + start, y + at, left + end, y + at + 1, colour)


def panel(stage: Stage, area: Rect) -> None:
    """App chrome: a toolbar, a table, an order book or a heat map."""
    rng, canvas, style, size = stage.rng, stage.canvas, stage.style, stage.font_size
    shade = rng.choice([style.background, mix(style.background, style.ink, rng.uniform(0, 0.3)), style.ink])
    canvas.rect(*area, shade)
    canvas.frame(area, 1, mix(shade, (128, 128, 128), rng.uniform(0.25, 1)))
    kind = rng.choice(["table", "table", "book", "icons", "buttons", "tiles"])
    step = size * rng.uniform(1.3, 2.4)
    for y in np.arange(area.top + 3, area.bottom - size, step)[:24].tolist():
        colour = rng.choice([style.up.edge, style.down.edge, mix(shade, (128, 128, 128), 1.0)])
        if kind == "icons":
            _icons(stage, area.left + 4, y, min(12, int(area.width / size / 2.2)))
            continue
        if kind == "book":
            canvas.rect(area.right - area.width * rng.random(), y, area.right, y + step - 1, colour, 0.4)
        for x in np.arange(area.left + 4, area.right - 4 * size, size * 5.5)[:10].tolist():
            if kind == "tiles":
                for left in np.arange(x, x + 4 * size, size).tolist():
                    tile = rng.choice([style.up.edge, style.down.edge])
                    canvas.rect(left, y, left + size * rng.uniform(0.4, 1), y + step * rng.uniform(0.4, 1), tile)
            elif kind == "buttons" and rng.chance(0.4):
                stage.tag(x, y + size / 2, stage.colour())
            else:
                stage.text(stage.words()[:7], x, y + size, colour)
    x = np.arange(area.left + 4, area.right, max(stage.pitch, area.width / 4))
    top = rng.numpy.uniform(area.top, area.bottom, len(x))
    stage.add_decoys(x, top, np.minimum(top + 2 * size, area.bottom))


def price_axis(stage: Stage, area: Rect) -> None:
    stage.canvas.rect(*area, stage.style.background)
    if stage.rng.chance(0.6):
        stage.canvas.rect(area.left, area.top, area.left + 1, area.bottom, stage.style.grid)
    label = stage.words()
    for y in np.arange(area.top + 12, area.bottom, stage.font_size * stage.rng.uniform(2, 5)).tolist():
        stage.text(label, area.left + 5, y)
    if stage.rng.chance(0.6):
        stage.tag(area.left, float(stage.candles.y[3, -1]), stage.colour())


def time_axis(stage: Stage, area: Rect) -> None:
    stage.canvas.rect(*area, stage.style.background)
    colour = mix(stage.style.background, stage.style.ink, stage.rng.uniform(0.1, 0.8))
    stage.canvas.rect(area.left, area.top, area.right, area.top + 1, colour)
    for x in stage.candles.x[:: stage.rng.choice([1, 4, 8])].tolist() if stage.rng.chance(0.4) else ():
        stage.canvas.rect(x - 0.5, area.top, x + 0.5, area.top + 4, colour)
    for x in np.arange(area.left, area.right, stage.font_size * stage.rng.uniform(5, 10)).tolist():
        stage.text(stage.words(), x, area.top + stage.font_size + 4)
