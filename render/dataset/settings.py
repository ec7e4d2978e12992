"""What a dataset should hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from render.draw.styles import Style, named_style
from toolkit.core.arguments import check_number, check_switches, option, wrong_type
from toolkit.core.errors import UsageError
from toolkit.patterns.spans import PatternModel

COMMAND = "render"
SPLITS = ("train", "val", "test")
MIN_SIDE, MAX_SIDE = 32, 5120  # pixels
MAX_COUNT = 9_999_999  # files are numbered with seven digits
MIN_CANDLES = 8
RANDOM = "random"
_LONGEST_REACH = 80  # bars; a labeller that looks further finds figures of any length, which no picture has room for
_FIGURE_BARS = 60  # most figures fit in these, with the move that led to them
_SHARD_PIXELS = 2000 * 64 * 64  # about a second of drawing

Size = int | tuple[int, int] | str  # 64, (1280, 720) or "1280x720"


def _pair(name: str, given: object, separator: str, forms: str) -> tuple[int, int]:
    """Two whole numbers, from one that stands for both, from a pair, or from either as text."""
    if isinstance(given, str):
        words = given.lower().replace("×", "x").split(separator)
        parts = [int(word) for word in words] if all(word.strip().isdecimal() for word in words) else []
    else:
        parts = list(given) if isinstance(given, tuple | list) else [given]  # type: ignore[list-item]
    if len(parts) not in (1, 2):
        raise UsageError(f"{option(name)} is {forms}")
    for part in parts:
        check_number(name, part, 0, whole=True)
    return int(parts[0]), int(parts[-1])


def parse_size(size: Size) -> tuple[int, int]:
    """(width, height)."""
    pixels = _pair("size", size, "x", "a number of pixels, such as 64, or a width and a height, such as 1280x720")
    if min(pixels) < MIN_SIDE or max(pixels) > MAX_SIDE:
        raise UsageError(f"{option('size')} must be between {MIN_SIDE} and {MAX_SIDE} pixels a side")
    return pixels


def parse_candles(candles: int | tuple[int, int] | str | None) -> tuple[int, int] | None:
    """(fewest, most)."""
    return None if candles is None else _pair("candles", candles, "-", "a number, or a range such as 12-16")


def parse_styles(style: str | Sequence[str]) -> tuple[str, ...]:
    names = style.split(",") if isinstance(style, str) else style
    if not (isinstance(names, tuple | list) and names and all(isinstance(name, str) for name in names)):
        raise wrong_type("style", "a name such as 'yahoo', or a list of names", style)
    return tuple(name.strip().lower() for name in names)


def bars_in_view(labeller: PatternModel) -> int:
    """How many bars a picture must show for the labeller's patterns to fit in it."""
    return labeller.reach if labeller.reach <= _LONGEST_REACH else _FIGURE_BARS


@dataclass(frozen=True)
class Rendering:
    count: int = 3500
    size: tuple[int, int] = (64, 64)  # width, height
    styles: tuple[str, ...] = ("yahoo",)  # each picture takes one at random
    clutter: bool = False  # for named styles; the random style always has it
    candles: tuple[int, int] | None = None  # fewest and most in a picture; None suits the size
    val_share: float = 0.1
    test_share: float = 0.1
    coco: bool = False
    candle_truth: bool = False
    seed: int = 0
    lookalikes: float = 0.0  # the share of train pictures that show another kind of plot, and so no boxes

    def __post_init__(self) -> None:
        check_number("count", self.count, 1, MAX_COUNT, whole=True)
        check_number("seed", self.seed, 0, whole=True)
        for share in ("val_share", "test_share", "lookalikes"):
            check_number(share, getattr(self, share), 0, 1)
        if self.val_share + self.test_share > 1:
            raise UsageError(f"{option('val_share')} and {option('test_share')} must add up to at most 1")
        check_switches(clutter=self.clutter, coco=self.coco, candle_truth=self.candle_truth)
        width, _ = parse_size(self.size)
        if self.candles and not MIN_CANDLES <= self.candles[0] <= self.candles[1] <= width // 2:
            raise UsageError(f"{option('candles')} must lie between {MIN_CANDLES} and {width // 2} at this size")

    def candle_range(self, reach: int) -> tuple[int, int]:
        """Pictures always have room for the `reach` bars that the labeller looks at."""
        width = self.size[0]
        # By default, 12 to 16 candles in a small picture, and one every 8 to 24 pixels in a wide one.
        fewest, most = self.candles or (max(12, width // 24), max(16, width // 8) if width > 128 else 16)
        return max(fewest, reach), max(most, reach + 4 * (not self.candles))

    @property
    def shard_size(self) -> int:
        return max(50, _SHARD_PIXELS // (self.size[0] * self.size[1]))

    def looks(self) -> tuple[Style | None, ...]:
        return tuple(None if name == RANDOM else named_style(name) for name in self.styles)
