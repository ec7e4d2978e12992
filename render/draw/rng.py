"""Seeded random choices, one at a time: NumPy's generator is ten times slower at that."""

from __future__ import annotations

import colorsys
import math
import random
from functools import cached_property

import numpy as np

Colour = tuple[int, int, int]  # RGB


class Rng(random.Random):
    """A random number generator, with the choices that drawing needs."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def colour(self, hue: float | None = None) -> Colour:
        """A clear colour; `hue` is in degrees."""
        turn = self.random() if hue is None else hue / 360 % 1
        r, g, b = colorsys.hsv_to_rgb(turn, min(1, self.uniform(0.35, 1.2)), min(1, self.uniform(0.5, 1.15)))
        return round(r * 255), round(g * 255), round(b * 255)

    @cached_property
    def numpy(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))


def mix(base: Colour, other: Colour, share: float) -> Colour:
    r, g, b = (round(x + (y - x) * share) for x, y in zip(base, other, strict=True))
    return r, g, b


def distance(a: Colour, b: Colour) -> float:
    """How different two colours look, from 0 to 255; brightness counts most."""
    r, g, blue = (x - y for x, y in zip(a, b, strict=True))
    return math.sqrt(0.35 * r * r + 0.5 * g * g + 0.15 * blue * blue)
