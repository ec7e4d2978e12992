"""manifest.json: how a dataset was drawn, and what it holds. Each field is a key of the file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import UNSET, UnsetType

from render.dataset.settings import Rendering
from toolkit.core.errors import InputError
from toolkit.core.spans import Direction
from toolkit.support.files import read_text
from toolkit.support.json_records import parse

MANIFEST = "manifest.json"
FORMAT, FORMAT_VERSION = "candlesight-dataset", 1


@dataclass(frozen=True, kw_only=True)
class DrawnWith(Rendering):
    """The settings, with what was left open filled in."""

    candles: tuple[int, int] = field()
    labeller: str
    reach: int  # the labeller's, as in PatternModel
    context: int

    def __post_init__(self) -> None:
        if self.candles is None:
            raise ValueError("`candles` is missing")
        super().__post_init__()


@dataclass(frozen=True)
class SourceNote:
    symbol: str
    bars: int
    first: str | int  # a time, or a bar number where the prices have none
    last: str | int


@dataclass(frozen=True)
class SplitNote:
    bars: str  # "simulated" or "real"
    images: int
    without_pattern: int
    pattern_on_last_candle: int
    boxes: dict[str, int]  # by name
    distinct_patterns: dict[str, int] | UnsetType = UNSET  # of real bars, where pictures may share a pattern


@dataclass(frozen=True)
class _Header:
    format: str
    version: int


@dataclass(frozen=True)
class Manifest(_Header):
    seed: int
    settings: DrawnWith
    names: tuple[str, ...]
    sources: dict[str, list[SourceNote]]  # by split
    splits: dict[str, SplitNote]
    directions: dict[str, Direction] | UnsetType = UNSET  # those that a name does not tell
    min_quality: float | UnsetType = UNSET  # of its figures, if it has any

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header and rows: each split's pictures, and its boxes of each name."""
        rows: list[list[object]] = [["pictures", *(split.images for split in self.splits.values())]]
        rows += [[name, *(split.boxes.get(name, 0) for split in self.splits.values())] for name in self.names]
        return ["", *self.splits], rows


def read_manifest(path: Path) -> Manifest | None:
    """None if there is none, or it is some other program's."""
    if not path.is_file() or FORMAT.encode() not in path.read_bytes():
        return None
    data = read_text(path).encode()
    if parse(data, _Header, path).version > FORMAT_VERSION:
        raise InputError(f"{path}: it is in a newer dataset format; upgrade Candlesight to use it")
    return parse(data, Manifest, path)
