"""What every painter of a screenshot needs to know."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from render.draw.canvas import Canvas
from render.draw.dice import Colour, Dice, mix
from render.draw.styles import Style
from render.geometry import PixelCandles, Rect
from toolkit.candles import Array

_WORDS = (
    "EURUSD BTC/USDT SPY AAPL XAU 1m 15m 1H 4H 1D Vol MA(20) EMA RSI MACD BOLL Buy Sell Long Short "
    "Limit TP SL High Low Indicators Positions Orders Jan Jul Fill III T+1 Ill 111 | + ILLIQUID"
).split()


@dataclass
class Stage:
    canvas: Canvas
    style: Style
    dice: Dice
    candles: PixelCandles
    pane: Rect  # the price pane
    pitch: float
    font_size: float
    decoys: list[Array] = field(default_factory=list)

    def add_decoys(self, x: Array, one_end: Array, other_end: Array) -> None:
        self.decoys.append(np.c_[x, np.minimum(one_end, other_end), np.maximum(one_end, other_end)])

    def colour(self) -> Colour:
        """For an overlay. The candles' own colours are the hardest to tell from them."""
        grey = mix(self.style.background, self.style.ink, self.dice.uniform(0.3, 1))
        options = [self.dice.colour(), self.style.up.edge, self.style.down.edge, grey]
        return self.dice.choices(options, [6, 1.3, 1.3, 1.5])[0]

    def stroke(self) -> float:
        return self.dice.choice([1, 1, 1, 1, 1, 1.5, 1.5, 2, 2, 3, self.style.stroke])

    def dash(self) -> tuple[float, float] | None:
        return (self.dice.randint(1, 8), self.dice.randint(1, 6)) if self.dice.chance(0.55) else None

    def point(self) -> tuple[float, float]:
        """Somewhere in the pane, mostly among the candles, where clutter does its harm."""
        if self.dice.chance(0.25):
            return self.dice.uniform(0, self.canvas.width), self.dice.uniform(0, self.canvas.height)
        bar = self.dice.randrange(len(self.candles))
        x, y = self.candles.x[bar], self.candles.y[self.dice.randrange(4), bar]
        return float(x), float(y + self.dice.gauss(0, 10))

    def words(self, count: int = 1) -> str:
        dice = self.dice
        return " ".join(
            dice.choice(_WORDS) if dice.chance(0.4) else f"{dice.log_uniform(0.5, 9e4):.{dice.randrange(5)}f}"
            for _ in range(count)
        )

    def text(self, words: str, x: float, baseline: float, colour: Colour | None = None) -> None:
        colour = colour or mix(self.style.background, self.style.ink, 0.7)
        self.canvas.text(words, x, baseline, self.font_size, colour, self.dice.choice([0, 0, 2]))

    def tag(self, x: float, y: float, colour: Colour) -> None:
        """A label on a coloured plate."""
        words, size = self.words(), self.font_size
        self.canvas.rect(x, y - 0.7 * size, x + 0.6 * size * len(words) + 6, y + 0.7 * size, colour)
        self.text(words, x + 3, y + 0.35 * size, self.style.background)
