"""The direction of a pattern that is known only by its name, as those of a learnt model are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from toolkit.core.arrays import IntArray
from toolkit.core.names import name_key
from toolkit.core.spans import BEARISH, BULLISH, DIRECTION_NAMES, DIRECTION_SIGNS, NEUTRAL, Direction
from toolkit.patterns.descriptions import PatternInfo
from toolkit.patterns.selection import shipped_infos


@cache
def _shipped() -> dict[str, int]:
    return {info.name: info.direction for info in shipped_infos()}


def direction_of(name: str) -> int:
    """That of the shipped pattern of this name; or else what the name itself says, as bullish_flag does."""
    key = name_key(name)
    words = key.split("_")
    return _shipped().get(key, BULLISH if "bullish" in words else BEARISH if "bearish" in words else NEUTRAL)


def directions_of(names: Sequence[str], stated: Mapping[str, Direction] | None = None) -> IntArray:
    """`stated` holds those that a name does not tell."""
    signs = {name: DIRECTION_SIGNS[direction] for name, direction in (stated or {}).items()}
    return np.array([signs.get(name, direction_of(name)) for name in names], int)


def stated_directions(model: object) -> dict[str, Direction]:
    """What a dataset or a learnt model must keep of a model's directions, such as those of a user's rules."""
    infos: Sequence[PatternInfo] = getattr(model, "infos", ())
    stated = {info.name: DIRECTION_NAMES[info.direction] for info in infos if info.direction != direction_of(info.name)}
    return stated or dict(getattr(model, "directions", {}))
