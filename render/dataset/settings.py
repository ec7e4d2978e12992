"""What a dataset should hold."""

from __future__ import annotations

from dataclasses import dataclass

from render.draw.styles import Style, named_style
from toolkit.core.arguments import option
from toolkit.core.errors import UsageError

FORMAT_VERSION = 1
COMMAND = "render"
SPLITS = ("train", "val", "test")
MAX_SIDE = 5120
RANDOM = "random"


def parse_size(text: str) -> tuple[int, int]:
    """From 64 or 1280x720."""
    sides = text.lower().replace("×", "x").split("x")
    if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
        raise UsageError(f"{option('size')} is a number of pixels, such as 64, or width x height, such as 1280x720")
    return int(sides[0]), int(sides[-1])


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
        if self.count < 1 or self.seed < 0:
            raise UsageError(f"{option('count')} must be at least 1, and {option('seed')} at least 0")
        if not (min(self.size) >= 32 and max(self.size) <= MAX_SIDE):
            raise UsageError(f"{option('size')} must be between 32 and {MAX_SIDE} pixels a side")
        if self.candles and not 8 <= self.candles[0] <= self.candles[1] <= self.size[0] // 2:
            raise UsageError(f"{option('candles')} must lie between 8 and {self.size[0] // 2} at this size")

    def candle_range(self, reach: int) -> tuple[int, int]:
        """Pictures always have room for the `reach` bars that the labeller looks at."""
        width = self.size[0]
        fewest, most = self.candles or (max(12, width // 24), max(16, width // 8) if width > 128 else 16)
        return max(fewest, reach), max(most, reach + 4 * (not self.candles))

    @property
    def shard_size(self) -> int:
        return max(50, 2000 * 64 * 64 // (self.size[0] * self.size[1]))

    def looks(self) -> tuple[Style | None, ...]:
        return tuple(None if name == RANDOM else named_style(name) for name in self.styles)
