"""A shard is a run of pictures that depends only on the seed and its place, wherever it is drawn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from render.dataset.candle_truth import CandleTruth
from render.dataset.picking import Simulation, Window
from render.dataset.settings import SPLITS, Rendering, bars_in_view
from render.draw.lookalikes import LOOKALIKES
from render.draw.rng import Rng
from render.draw.scene import Scene, draw_scene
from render.draw.styles import Style
from render.geometry import yolo_lines
from render.picture import Picture, draw_picture, encoded
from toolkit.core.arrays import ImageArray, IntArray
from toolkit.learning.threads import limited_threads
from toolkit.support.ledger import digest, format_lines

SHEET_PICTURES = 24
# Pictures are drawn, encoded and written a batch at a time: one kind of work keeps its code in the processor's caches.
BATCH_PIXELS = 250 * 64 * 64


@dataclass(frozen=True, eq=False)
class Shard:
    split: str
    start: int
    count: int
    bars: Simulation | list[Window]
    rendering: Rendering
    looks: tuple[Style | None, ...]

    def pictures(self) -> Iterator[tuple[Window, Picture]]:
        rendering = self.rendering
        numpy_rng = np.random.default_rng([rendering.seed, SPLITS.index(self.split), self.start])
        rng, windows = Rng(int(numpy_rng.integers(1 << 62))), self.bars
        if isinstance(windows, Simulation):
            windows = windows.windows(self.count, rendering.candle_range(bars_in_view(windows.model)), numpy_rng)
        for window in windows:
            if rendering.lookalikes and self.split == "train" and rng.chance(rendering.lookalikes):
                yield self._lookalike(window, rng)
            else:
                look = rng.choice(self.looks)
                yield window, draw_picture(window.ohlc, window.spans, rendering.size, look, rendering.clutter, rng)

    def _lookalike(self, window: Window, rng: Rng) -> tuple[Window, Picture]:
        """The same prices as another kind of plot, which has no candles and no patterns."""
        scene = Scene(self.rendering.size, rng.choice(self.looks), lookalike=rng.choice(LOOKALIKES))
        drawing, no_spans = draw_scene(window.ohlc, scene, rng), window.spans[:0]
        picture = Picture(drawing.image, drawing.candles, no_spans, np.zeros((0, 4)), np.zeros((4, 0)))
        return Window(window.ohlc[:, :0], no_spans), picture


@dataclass(frozen=True, eq=False)
class Tally:
    split: str
    labels: IntArray  # of every box
    empty: int  # pictures without a pattern
    on_last_candle: int  # pictures with one there
    samples: list[ImageArray]  # annotated, for the contact sheet


def write_shard(shard: Shard, folder: Path) -> tuple[Tally, dict[str, bytearray]]:
    """Also returns, for each folder that it wrote in, the ledger's lines for those files."""
    written: dict[str, bytearray] = defaultdict(bytearray)

    def write(part: str, suffix: str, numbers: range, contents: list[bytes]) -> None:
        place = f"{part}/{shard.split}"
        files = [f"{place}/{shard.split}_{number:07}{suffix}" for number in numbers]
        for file, data in zip(files, contents, strict=True):
            # Without a Path, and with a stated buffer, opening takes fewer calls to the system.
            with open(f"{folder}/{file}", "wb", buffering=2048) as stream:
                stream.write(data)
        written[place] += format_lines(zip(files, map(digest, contents), strict=True))

    width, height = shard.rendering.size
    drawn = shard.pictures()
    labels: list[IntArray] = []  # of each picture
    samples: list[ImageArray] = []
    on_last_candle = 0
    with limited_threads(1):  # sums must not depend on how many threads share them
        while batch := list(islice(drawn, 1 + BATCH_PIXELS // (width * height))):
            first = shard.start + len(labels)
            numbers = range(first, first + len(batch))
            pictures = [picture for _, picture in batch]
            write("images", ".png", numbers, [encoded(picture.image) for picture in pictures])
            lines = [yolo_lines(picture.spans.label, picture.boxes, width, height) for picture in pictures]
            write("labels", ".txt", numbers, [text.encode() for text in lines])
            if shard.rendering.candle_truth:
                truths = [CandleTruth.of(picture, window.ohlc) for window, picture in batch]
                write("candles", ".json", numbers, [truth.to_json().encode() for truth in truths])
            for number, picture in zip(numbers, pictures, strict=True):
                labels.append(picture.spans.label)
                on_last_candle += len(picture.candles) - 1 in picture.spans.last.tolist()
                if number < SHEET_PICTURES:
                    samples.append(annotate_small(picture))
    empty = sum(not len(each) for each in labels)
    return Tally(shard.split, np.concatenate(labels), empty, on_last_candle, samples), written


def annotate_small(picture: Picture) -> ImageArray:
    image = picture.annotated(least_side=256)
    shrink = min(1.0, 640 / image.shape[1])
    return cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
