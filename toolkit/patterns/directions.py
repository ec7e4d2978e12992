"""The direction of a pattern that is known only by its name, as those of a learnt model are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toolkit.core.arrays import IntArray
from toolkit.core.names import name_key
from toolkit.core.spans import BEARISH, BULLISH, NEUTRAL
from toolkit.patterns.catalogue import shipped_rules


def direction_of(name: str) -> int:
    """That of the shipped pattern of this name; or else what the name itself says, as bullish_flag does."""
    key = name_key(name)
    for rule in shipped_rules():
        if rule.name == key:
            return rule.info.direction
    words = key.split("_")
    return BULLISH if "bullish" in words else BEARISH if "bearish" in words else NEUTRAL


def directions_of(names: Sequence[str]) -> IntArray:
    return np.array([direction_of(name) for name in names], int)
