"""Offline HTML pages, and the zoomed crops on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np

from render.picture import colour_of
from toolkit.core.arrays import Array
from toolkit.support.files import write_text

CROP = (300, 190)


@dataclass(frozen=True)
class Card:
    """One tile of a gallery. Its paths are relative to the page."""

    name: str
    confidence: float
    source: str
    crop: str
    link: str
    tags: Sequence[str] = ()
    why: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    pictures: Sequence[str] = ()
    folded: bool = False


def zoomed_crop(image: Array, box: Sequence[float], name: str, candles: int = 2) -> Array:
    """A pattern with the candles that lead up to it, at a fixed size."""
    left, top, right, bottom = box
    pitch = max(right - left, 2) / candles
    height = max((bottom - top) * 2.6, 9 * pitch)
    low = np.array([left - 8.5 * pitch, (top + bottom - height) / 2])
    size = np.minimum([right + 3 * pitch - low[0], height], image.shape[1::-1])
    x0, y0 = corner = np.clip(low, 0, image.shape[1::-1] - size).astype(int)
    part = image[y0 : y0 + int(np.ceil(size[1])), x0 : x0 + int(np.ceil(size[0]))]
    scale = np.divide(CROP, part.shape[1::-1])
    crop = cv2.resize(part, CROP, interpolation=cv2.INTER_AREA if scale.min() < 1 else cv2.INTER_NEAREST_EXACT)
    corners = ((np.reshape(box, (2, 2)) - corner) * scale + [[0, -3], [0, 3]]).round().astype(int).tolist()
    return cv2.rectangle(crop, *corners, colour_of(name), 2)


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

    conditions: dict[str, int] = {}  # each sentence is stored once
    rows: list[Any] = [
        [c.name, c.confidence, c.source, quote(c.crop), quote(c.link), c.tags,
         [[conditions.setdefault(text, len(conditions)), slack] for text, slack in c.why.items()]]
        for c in cards or ()
    ]  # fmt: skip
    environment = jinja2.Environment(loader=jinja2.PackageLoader("detect.page", "."), autoescape=True)
    environment.filters["cell"] = cell
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    gallery = None if cards is None else {"cards": rows, "conditions": list(conditions)}
    page = environment.get_template("page.html").render(
        title=title, summary=summary, sections=sections, gallery=gallery, filters=filters or {}
    )
    write_text(path, page)
