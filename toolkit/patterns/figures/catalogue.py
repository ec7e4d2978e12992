"""The figures' names, and the family and shape that each comes from."""

from __future__ import annotations

from dataclasses import dataclass

from toolkit.core.spans import BEARISH, BULLISH, NEUTRAL
from toolkit.patterns.descriptions import PatternInfo
from toolkit.patterns.figures.candidates import Candidates, Shape
from toolkit.patterns.figures.channels import Channels
from toolkit.patterns.figures.cups import Cups
from toolkit.patterns.figures.flags import Flags, ZigzagFlags
from toolkit.patterns.figures.peaks import Peaks
from toolkit.patterns.figures.zigzags import Zigzags
from toolkit.patterns.limits import Limit


def _info(name: str, direction: int, description: str, *aliases: str) -> PatternInfo:
    return PatternInfo(name, direction, description, aliases, ("figures", "default"))


FIGURE_INFOS = (
    _info("double_top", BEARISH, "After a rise, two peaks at about one price with a valley between.", "m_top"),
    _info("double_bottom", BULLISH, "After a fall, two valleys at about one price with a peak between.", "w_bottom"),
    _info("triple_top", BEARISH, "After a rise, three peaks at about one price."),
    _info("triple_bottom", BULLISH, "After a fall, three valleys at about one price."),
    _info("head_and_shoulders", BEARISH, "After a rise, a peak between two lower ones.", "head_and_shoulders_top"),
    _info(
        "inverse_head_and_shoulders",
        BULLISH,
        "After a fall, a valley between two shallower ones.",
        "head_and_shoulders_bottom",
        "inverted_head_and_shoulders",
    ),
    _info(
        "symmetrical_triangle",
        NEUTRAL,
        "Falling peaks and rising valleys close in on each other.",
        "symmetric_triangle",
    ),
    _info("ascending_triangle", BULLISH, "Rising valleys close in on level peaks."),
    _info("descending_triangle", BEARISH, "Falling peaks close in on level valleys."),
    _info("broadening", NEUTRAL, "Swings grow wider between two diverging sides.", "megaphone", "broadening_formation"),
    _info("rectangle", NEUTRAL, "Price swings between level peaks and level valleys.", "trading_range"),
    _info("rising_wedge", BEARISH, "Two rising sides close in on each other.", "ascending_wedge"),
    _info("falling_wedge", BULLISH, "Two falling sides close in on each other.", "descending_wedge"),
    _info("flag", NEUTRAL, "After a steep move, whose direction it takes, a short pause between parallel sides."),
    _info("pennant", NEUTRAL, "After a steep move, whose direction it takes, a short pause between converging sides."),
    _info("cup_with_handle", BULLISH, "A round dip between two level rims, and then a small one.", "cup_and_handle"),
)
FIGURE_NAMES = tuple(info.name for info in FIGURE_INFOS)
# The ways in which each family's shapes are looked for. The first is the one whose quality is learnt.
FORMS: dict[type[Candidates], tuple[type[Candidates], ...]] = {
    Peaks: (Peaks,),
    Channels: (Channels, Zigzags),
    Flags: (Flags, ZigzagFlags),
    Cups: (Cups,),
}
FAMILIES = tuple(FORMS)


@dataclass(frozen=True)
class Geometry:
    """Where a name is defined."""

    family: type[Candidates]
    shape: Shape
    images: tuple[int, ...]  # 0 for the series itself, and 1 for its mirror image

    @property
    def limits(self) -> tuple[Limit, ...]:
        return (*self.shape.limits, *self.family.COMMON, *self.family.GATES)


GEOMETRIES = {
    name: Geometry(family, shape, tuple(image for image in (0, 1) if (shape.name, shape.twin)[image] == name))
    for family in FAMILIES
    for shape in family.SHAPES
    for name in (shape.name, shape.twin)
    if name
}
