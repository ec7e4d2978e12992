"""What a shipped or user-written pattern says about itself, and about some candles."""

from __future__ import annotations

from dataclasses import dataclass

from toolkit.core.spans import Condition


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
