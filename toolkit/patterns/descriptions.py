"""What a shipped or user-written pattern says about itself, and about some candles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from toolkit.core.arguments import wrong_type
from toolkit.core.names import name_key
from toolkit.core.spans import DIRECTION_NAMES, Condition


@dataclass(frozen=True)
class PatternInfo:
    name: str
    direction: int  # BULLISH, BEARISH or NEUTRAL
    description: str  # one sentence
    aliases: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()  # those that hold it: classic, candles, figures, structure, default


@dataclass(frozen=True)
class Verdict:
    """Whether a pattern ends on some candle, and why or why not."""

    name: str
    direction: int
    first: int  # the bars that were judged
    last: int
    found: bool
    conditions: tuple[Condition, ...]  # those that fail come first
    shortfall: float  # how far it is from being found, in mean ranges: 0 if it is, and infinite if that cannot be told
    note: str | None = None  # a reason that is no condition: too few earlier candles, or another name that comes first


def infos_named(name: str, infos: Sequence[PatternInfo]) -> list[PatternInfo]:
    """Those that a name or an alias means, in any spelling: two where it fits both twins, and none if it is unknown."""
    if not isinstance(name, str):
        raise wrong_type("name", "text such as 'hammer'", name)
    wanted = _letters(name)
    exact = [info for info in infos if info.name == name_key(name)]
    own = exact or [info for info in infos if _letters(info.name) == wanted]
    return own or [info for info in infos if wanted in _spellings(info)]


def _letters(name: str) -> str:
    return name_key(name).replace("&", "and").replace("_", "")


def _spellings(info: PatternInfo) -> set[str]:
    """Its name and aliases, each with and without its direction: "kicker", "bullish kicker", "kicker bullish"."""
    direction = DIRECTION_NAMES[info.direction]
    stems = [_letters(name).removeprefix(direction) for name in (info.name, *info.aliases)]
    return {spelling for stem in stems for spelling in (stem, direction + stem, stem + direction)}
