"""Series to pixels: styles, the rasteriser, clutter and datasets."""

from render.picture import Picture
from render.single import chart

__all__ = ["Picture", "chart"]
