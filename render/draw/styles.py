"""How a chart looks: the named styles, and random ones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property

from render.draw.rng import Colour, Rng, distance, mix
from toolkit.core.errors import UsageError

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
_MID_GREY = 380  # the sum of its three channels
# As `distance` measures them. Any fainter, a random style would not be one that a person could read.
_MIN_LINE_CONTRAST, _MIN_UP_DOWN_CONTRAST = 38, 45


def _ink_on(background: Colour) -> Colour:
    return BLACK if sum(background) > _MID_GREY else WHITE


@dataclass(frozen=True)
class Paint:
    """One direction's candles."""

    body: Colour
    edge: Colour
    wick: Colour
    opacity: float = 1.0  # of the body; 0 is hollow

    @cached_property
    def contrast(self) -> float:
        return distance(self.body, self.edge)

    @classmethod
    def solid(cls, colour: Colour) -> Paint:
        return cls(colour, colour, colour)


@dataclass(frozen=True)
class Style:
    background: Colour
    grid: Colour
    up: Paint
    down: Paint
    body_share: float = 0.7  # of the pitch
    stroke: float = 1.0  # width of outlines, in pixels
    wick_width: float = 1.0
    body_reach: float = 0.5  # how far ink passes the price, in pixels
    wick_reach: float = 0.0
    wick_through_body: bool = False
    whisker: float = 0.0  # caps on the wicks, as a share of the body's width
    snap_x: bool = True  # wicks and bodies sit on whole pixels
    zoom: int = 1  # see Canvas
    vertical_grid: bool = True
    grid_dash: tuple[float, float] | None = None

    @property
    def ink(self) -> Colour:
        """A colour for text."""
        return _ink_on(self.background)


def _hex(code: str) -> Colour:
    r, g, b = bytes.fromhex(code)
    return r, g, b


def _solid(background: str, grid: str, up: str, down: str) -> Style:
    paints = Paint.solid(_hex(up)), Paint.solid(_hex(down))
    return Style(_hex(background), _hex(grid), *paints, body_share=0.75, wick_reach=0.5)


_LIME = _hex("00ff00")
_BROKERS = {
    "tradingview": _solid("ffffff", "f0f3fa", "089981", "f23645"),
    "tradingview-dark": _solid("131722", "232632", "089981", "f23645"),
    "binance": _solid("181a20", "2b3139", "0ecb81", "f6465d"),
    "metatrader": Style(
        BLACK, _hex("778899"), Paint(BLACK, _LIME, _LIME), Paint(WHITE, _LIME, _LIME),
        wick_reach=0.5, grid_dash=(3, 3),
    ),
}  # fmt: skip


@cache
def named_style(name: str) -> Style:
    """A broker's style, or one of mplfinance's; "mpf-" picks the latter where both have the name."""
    if name in _BROKERS:
        return _BROKERS[name]
    import mplfinance
    from matplotlib.colors import to_hex

    if name.removeprefix("mpf-") not in mplfinance.available_styles():
        theirs = (f"mpf-{n}" if n in _BROKERS else n for n in mplfinance.available_styles())
        raise UsageError(f"no style is called {name!r}; choose from random, {', '.join([*_BROKERS, *theirs])}")
    source = mplfinance.make_mpf_style(base_mpf_style=name.removeprefix("mpf-"))
    market, settings = source["marketcolors"], dict(source["rc"] or {})

    def colour(value: str) -> Colour:
        return _hex(to_hex(value)[1:])

    def paint(side: str) -> Paint:
        body, edge, wick = (colour(market[part][side]) for part in ("candle", "edge", "wick"))
        return Paint(mix(background, body, market["alpha"]), edge, wick)

    background = colour(source["facecolor"] or "white")
    return Style(
        background, colour(source["gridcolor"] or "#dddddd"), paint("up"), paint("down"),
        body_share=0.6, snap_x=False, zoom=4, vertical_grid=settings.get("axes.grid.axis") != "y",
    )  # fmt: skip


def _background(rng: Rng) -> Colour:
    if rng.chance(0.05):
        return mix(rng.colour(), (128, 128, 128), rng.uniform(0.3, 1))
    base = rng.choice([WHITE, BLACK])
    tint = rng.colour() if rng.chance(0.6) else (128, 128, 128)
    return base if rng.chance(0.35) else mix(base, tint, rng.uniform(0.02, 0.32 if base == BLACK else 0.2))


def _colours(rng: Rng, ink: Colour) -> tuple[Colour, Colour]:
    """Up and down, about as often as the world's charts use them."""
    green, red = rng.colour(rng.uniform(95, 178)), rng.colour(rng.uniform(-16, 12))
    blue, orange = rng.colour(rng.uniform(195, 230)), rng.colour(rng.uniform(15, 52))
    cyan, grey = rng.colour(rng.uniform(172, 190)), mix((128, 128, 128), ink, rng.uniform(-0.3, 0.6))
    pairs = {
        (green, red): 52, (red, green): 15, (red, cyan): 4, (red, blue): 3, (blue, red): 3,
        (blue, orange): 5, (green, orange): 4, (green, grey): 2, (blue, grey): 1, (green, ink): 1,
        (ink, red): 1, (rng.colour(), rng.colour()): 9,
    }  # fmt: skip
    return rng.choices(list(pairs), list(pairs.values()))[0]


def _paints(rng: Rng, background: Colour, ink: Colour) -> tuple[Paint, Paint]:
    up, down = map(Paint.solid, _colours(rng, ink))
    neutral = mix(ink, background, rng.uniform(0, 0.5))
    kind = rng.choices(["filled", "hollow", "mono", "outlined", "translucent"], [32, 26, 18, 12, 12])[0]
    if kind == "mono":
        line = rng.choice([ink, neutral, rng.colour(120), rng.colour()])
        up, down = Paint(background, line, line, rng.choice([0, 1])), Paint(rng.choice([line, ink]), line, line)
        return (down, up) if rng.chance(0.08) else (up, down)
    if kind == "hollow":
        faint = mix(up.edge, background, rng.uniform(0.2, 0.65) if rng.chance(0.2) else 0)
        up = Paint(background, faint, faint, rng.choice([0, 1]))
        down = replace(down, opacity=0) if rng.chance(0.08) else down
    elif kind == "outlined":
        shade, share = rng.choice([BLACK, ink, neutral]), rng.choice([0.3, 0.5, 1])
        up, down = (Paint(p.body, mix(p.body, shade, share), mix(p.body, shade, share)) for p in (up, down))
    elif kind == "translucent":
        opacity = rng.choice([0.5, rng.uniform(0.2, 0.85)])
        up, down = replace(up, opacity=opacity), replace(down, opacity=opacity)
    if rng.chance(0.17):
        wick = neutral if rng.chance(0.85) else rng.colour()
        up, down = replace(up, wick=wick), replace(down, wick=wick)
    return up, down


def _legible(up: Paint, down: Paint, background: Colour) -> bool:
    lines = min(distance(c, background) for c in (up.edge, up.wick, down.edge, down.wick))
    bodies = [mix(background, p.body, p.opacity) for p in (up, down)]
    return lines > _MIN_LINE_CONTRAST and max(distance(*bodies), distance(up.edge, down.edge)) > _MIN_UP_DOWN_CONTRAST


def random_style(rng: Rng, pitch: float) -> Style:
    """A look that some chart software might have, for candles `pitch` pixels apart."""
    while True:
        background = _background(rng)
        ink = _ink_on(background)
        up, down = _paints(rng, background, ink)
        if _legible(up, down, background):
            break
    smooth = rng.chance(0.5)
    stroke = rng.choice([1, 1, 1, 1.25, 1.5, 2, 2, 2.5, 3] if smooth else [1, 1, 1, 1, 2])
    stroke = max(1, min(stroke * (2 if pitch > 50 and rng.chance(0.5) else 1), pitch // 2.6))
    wick_width = max(1, round(pitch * rng.uniform(0.08, 0.22))) if rng.chance(0.08) else stroke
    # Vector engines centre a stroke on the price; bitmap engines fill the pixel that holds it.
    centred = smooth and rng.chance(0.85)
    body_reach = stroke / 2 if centred else rng.choice([0.5, 0.5, 0.5, 0.5, 0.0])
    grid = mix(background, ink, rng.uniform(0.2, 0.6) if rng.chance(0.2) else rng.uniform(0.03, 0.2))
    return Style(
        background, grid, up, down,
        body_share=rng.triangular(0.4, 1.0, 0.75), stroke=stroke, wick_width=wick_width,
        body_reach=body_reach, wick_reach=0.0 if centred else body_reach,
        wick_through_body=rng.chance(0.12), whisker=rng.uniform(0.3, 1) if rng.chance(0.02) else 0,
        snap_x=not smooth or rng.chance(0.45), zoom=2 if smooth else 1, vertical_grid=rng.chance(0.7),
        grid_dash=(rng.randint(1, 5), rng.randint(1, 5)) if rng.chance(0.3) else None,
    )  # fmt: skip
