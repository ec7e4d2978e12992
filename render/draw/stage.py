"""What every painter of a screenshot needs to know."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from render.draw.canvas import Canvas
from render.draw.rng import Colour, Rng, mix
from render.draw.styles import Style
from render.geometry import PixelCandles, Rect
from toolkit.core.arrays import FloatArray

# The last few are made of upright strokes, like candles.
_WORDS = (
    "EURUSD", "BTC/USDT", "SPY", "AAPL", "XAU", "1m", "15m", "1H", "4H", "1D", "Vol", "MA(20)", "EMA",
    "RSI", "MACD", "BOLL", "Buy", "Sell", "Long", "Short", "Limit", "TP", "SL", "High", "Low",
    "Indicators", "Positions", "Orders", "Jan", "Jul", "Fill", "III", "T+1", "Ill", "111", "|", "+", "ILLIQUID",
)  # fmt: skip


@dataclass
class Stage:
    canvas: Canvas
    style: Style
    rng: Rng
    candles: PixelCandles
    pane: Rect  # the price pane
    pitch: float
    font_size: float
    decoys: list[FloatArray] = field(default_factory=list)

    def add_decoys(self, x: FloatArray, one_end: FloatArray, other_end: FloatArray, blank: bool = False) -> None:
        """Note what could be taken for candles, as rows of x, top, bottom and `blank`.

        Blank ones, mere lines, may cross an empty slot.
        """
        top, bottom = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
        self.decoys.append(np.array([x, top, bottom, np.full(len(x), blank)]).T)

    def colour(self) -> Colour:
        """For an overlay. The candles' own colours are the hardest to tell from them."""
        grey = mix(self.style.background, self.style.ink, self.rng.uniform(0.3, 1))
        options = [self.rng.colour(), self.style.up.edge, self.style.down.edge, grey]
        return self.rng.choices(options, [6, 1.3, 1.3, 1.5])[0]

    def stroke(self) -> float:
        return self.rng.choice([1, 1, 1, 1, 1, 1.5, 1.5, 2, 2, 3, self.style.stroke])

    def dash(self) -> tuple[float, float] | None:
        if self.rng.chance(0.15):  # dashes in step with the candles look like dojis
            return 0.65 * self.pitch, self.rng.uniform(0.25, 0.45) * self.pitch
        return (self.rng.randint(1, 12), self.rng.randint(1, 8)) if self.rng.chance(0.55) else None

    def point(self) -> tuple[float, float]:
        """Somewhere in the pane, mostly among the candles, where clutter does its harm."""
        if self.rng.chance(0.25):
            return self.rng.uniform(0, self.canvas.width), self.rng.uniform(0, self.canvas.height)
        bar = self.rng.randrange(len(self.candles))
        x, y = self.candles.x[bar], self.candles.y[self.rng.randrange(4), bar]
        return float(x), float(y + self.rng.gauss(0, 10))

    def words(self, count: int = 1) -> str:
        return " ".join(self._word() for _ in range(count))

    def _word(self) -> str:
        if self.rng.chance(0.35):
            return self.rng.choice(_WORDS)
        if self.rng.chance(0.3):
            return self._date()
        price, decimals = self.rng.log_uniform(0.5, 9e4), self.rng.randrange(5)
        return f"{price:.{decimals}f}"

    def _date(self) -> str:
        day, month, year = (self.rng.randint(*ends) for ends in ((1, 23), (1, 12), (2000, 2030)))
        return self.rng.choice([f"{year}-{month:02}-{day:02}", f"{month}/{day}", f"{day:02}:{month * 5 % 60:02}"])

    def text(self, words: str, x: float, baseline: float, colour: Colour | None = None) -> None:
        colour = colour or mix(self.style.background, self.style.ink, 0.7)
        self.canvas.text(words, x, baseline, self.font_size, colour, self.rng.choice([0, 0, 0, 2]))
        letter = np.array([x + self.rng.random() * 0.5 * self.font_size * len(words)])
        self.add_decoys(letter, np.array([baseline - self.font_size]), np.array([baseline + 2]))

    def tag(self, x: float, y: float, colour: Colour) -> None:
        """A label on a coloured plate."""
        words, size = self.words(), self.font_size
        self.canvas.rect(x, y - 0.7 * size, x + 0.6 * size * len(words) + 6, y + 0.7 * size, colour)
        self.text(words, x + 3, y + 0.35 * size, self.style.background)
