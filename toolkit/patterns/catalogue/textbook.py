"""A plain example of each shipped pattern, for the gallery and for planting where prices hold too few."""

from __future__ import annotations

import tomllib
from functools import cache

import numpy as np

from toolkit.core.arrays import FloatArray
from toolkit.core.candles import mirrored
from toolkit.patterns.catalogue import FOLDER, shipped_rules
from toolkit.patterns.rules.expressions import CONTEXT

_BODIES = {  # of the candles that lead up to a pattern, in mean ranges
    "fall": (-0.5, -0.4, -0.6, 0.2, -0.6, -0.4, -0.5),
    "rise": (0.5, 0.4, 0.6, -0.2, 0.6, 0.4, 0.5),
    "level": (0.4, -0.5, 0.3, 0.4, -0.5, 0.4, -0.5),
}


def _lead_up(kind: str, count: int) -> FloatArray:
    """(4, count) candles, each 1 tall, whose last close is 0."""
    bodies = np.resize(_BODIES[kind][::-1], count)[::-1]
    close = bodies.cumsum() - bodies.sum()
    middle = close - bodies / 2
    return np.array([close - bodies, middle + 0.5, middle - 0.5, close])


@cache
def _examples() -> dict[str, tuple[str, FloatArray]]:
    tables = tomllib.loads((FOLDER / "textbook.toml").read_text(encoding="utf-8"))
    return {name: (kind, np.array(bars).T / 100) for kind, table in tables.items() for name, bars in table.items()}


def textbook_example(name: str, earlier: int = CONTEXT) -> FloatArray | None:
    """(4, bars) prices in mean ranges: some `earlier` candles, then the shipped pattern of this name, if there is one."""
    if name in _examples():
        kind, pattern = _examples()[name]
        return np.concatenate([_lead_up(kind, earlier), pattern], axis=1)
    twin = next((rule.twin for rule in shipped_rules() if rule.name == name), None)
    example = None if twin is None else textbook_example(twin, earlier)
    return None if example is None else mirrored(example)
