"""Chart figures: double tops, head and shoulders, triangles and their kin."""

from toolkit.patterns.figures.catalogue import FIGURE_INFOS, FIGURE_NAMES
from toolkit.patterns.figures.model import Figures
from toolkit.patterns.figures.search import GOOD_QUALITY

__all__ = ["FIGURE_INFOS", "FIGURE_NAMES", "GOOD_QUALITY", "Figures"]
