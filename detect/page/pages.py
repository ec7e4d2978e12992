"""Offline HTML pages, and the zoomed crops on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from render.annotation import Annotation, paint_shape
from toolkit.core.arrays import ImageArray
from toolkit.support.files import write_text

CROP = (300, 190)
_CANDLES_BEFORE, _CANDLES_AFTER = 8.5, 3  # in a crop, around its pattern


@dataclass(frozen=True)
class Card:
    """One tile of a gallery. Its paths are relative to the page."""

    name: str
    confidence: float
    source: str
    crop: str
    link: str
    tags: Sequence[str] = ()
    why: Sequence[str] = ()  # a sentence for each condition


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    pictures: Sequence[str] = ()
    folded: bool = False


def zoomed_crop(image: ImageArray, pattern: Annotation, candles: int) -> ImageArray:
    """A pattern of so many candles, with those that lead up to it, at a fixed size."""
    box, image_size = pattern.box, image.shape[1::-1]
    pitch = max(box.width, 2) / candles
    height = max(box.height * (1.6 if pattern.is_figure else 2.6), 9 * pitch)
    wanted_corner = np.array([box.left - _CANDLES_BEFORE * pitch, (box.top + box.bottom - height) / 2])
    size = np.minimum([box.right + _CANDLES_AFTER * pitch - wanted_corner[0], height], image_size)
    left, top = corner = np.clip(wanted_corner, 0, image_size - size).astype(int)
    part = image[top : top + int(np.ceil(size[1])), left : left + int(np.ceil(size[0]))]
    scale = np.divide(CROP, part.shape[1::-1])
    crop = cv2.resize(part, CROP, interpolation=cv2.INTER_AREA if scale.min() < 1 else cv2.INTER_NEAREST_EXACT)
    paint_shape(crop, pattern.moved(corner, scale), stroke=2)
    return crop


def write_page(
    path: Path,
    title: str,
    summary: str,
    sections: Sequence[Section] = (),
    cards: Sequence[Card] | None = None,
    filters: dict[str, str] | None = None,
) -> None:
    """`filters` offers a check box for each tag, under the given label."""
    import jinja2

    from toolkit.support.tables import cell

    rows = [[c.name, c.confidence, c.source, quote(c.crop), quote(c.link), c.tags, c.why] for c in cards or ()]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("detect.page", "."), autoescape=True)
    environment.filters["cell"] = cell
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    gallery = None if cards is None else {"cards": rows}
    page = environment.get_template("page.html").render(
        title=title, summary=summary, sections=sections, gallery=gallery, filters=filters or {}
    )
    write_text(path, page)
