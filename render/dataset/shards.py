"""A shard is a run of pictures that depends only on the seed and its place, wherever it is drawn."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from render.dataset.picking import Shot, Simulation
from render.dataset.settings import SPLITS, Rendering
from render.draw.lookalikes import LOOKALIKES
from render.draw.rng import Rng
from render.draw.scene import Scene, draw_scene
from render.draw.styles import Style
from render.geometry import yolo_lines
from render.picture import Picture, annotate, draw_picture, encoded
from toolkit.core.arrays import Array
from toolkit.core.candles import FIELDS
from toolkit.support.ledger import digest, format_lines

SHEET_PICTURES = 24
_BATCH_PIXELS = 250 * 64 * 64


@dataclass(frozen=True, eq=False)
class Shard:
    split: str
    start: int
    count: int
    bars: Simulation | list[Shot]
    rendering: Rendering
    looks: tuple[Style | None, ...]

    def pictures(self) -> Iterator[tuple[Shot, Picture]]:
        rendering = self.rendering
        numpy_rng = np.random.default_rng([rendering.seed, SPLITS.index(self.split), self.start])
        rng, shots = Rng(int(numpy_rng.integers(1 << 62))), self.bars
        if isinstance(shots, Simulation):
            shots = shots.shots(self.count, rendering.candle_range(shots.model.reach), numpy_rng)
        for shot in shots:
            if rendering.lookalikes and self.split == "train" and rng.chance(rendering.lookalikes):
                chart = draw_scene(
                    shot.ohlc, Scene(rendering.size, rng.choice(self.looks), lookalike=rng.choice(LOOKALIKES)), rng
                )
                yield (
                    Shot(shot.ohlc[:, :0], shot.spans[:0]),
                    Picture(chart.image, chart.candles, shot.spans[:0], np.zeros((0, 4))),
                )
                continue
            yield (
                shot,
                draw_picture(shot.ohlc, shot.spans, rendering.size, rng.choice(self.looks), rendering.clutter, rng),
            )


@dataclass(frozen=True, eq=False)
class Tally:
    split: str
    labels: Array  # of every box
    empty: int  # pictures without a pattern
    on_last_candle: int  # pictures with one there
    samples: list[Array]  # annotated, for the contact sheet


def candle_truth(picture: Picture, ohlc: Array) -> str:
    """Every candle's prices, edges and box, as JSON."""
    height, width = picture.image.shape[:2]
    candles = []
    for pixels, prices in zip(picture.candles.records(), ohlc.T.tolist(), strict=True):
        left, right = (round(pixels["x"] + side * pixels["half_width"], 2) for side in (-1, 1))
        box = [left, pixels["high_y"], right, pixels["low_y"]]
        candles.append(pixels | dict(zip(FIELDS, prices, strict=True)) | {"box": box})
    return json.dumps(
        {"width": width, "height": height, "pitch_px": round(picture.candles.pitch, 2), "candles": candles}
    )


def write_shard(shard: Shard, folder: Path) -> tuple[Tally, dict[str, bytes]]:
    """Also returns, for each folder that it wrote in, the ledger's lines for those files."""
    written: dict[str, bytes] = defaultdict(bytes)

    def write(part: str, stems: list[str], suffix: str, contents: list[bytes]) -> None:
        names = [f"{part}/{shard.split}/{stem}{suffix}" for stem in stems]
        for name, data in zip(names, contents, strict=True):
            # Without a Path, and with a stated buffer, opening takes fewer calls to the system.
            with open(f"{folder}/{name}", "wb", buffering=2048) as stream:
                stream.write(data)
        written[f"{part}/{shard.split}"] += format_lines(zip(names, map(digest, contents), strict=True))

    cv2.setNumThreads(1)
    size, drawn = shard.rendering.size, enumerate(shard.pictures(), shard.start)
    found: list[Array] = []
    samples: list[Array] = []
    on_last = 0
    with threadpool_limits(1):  # sums must not depend on how many threads share them
        # One kind of work at a time keeps its code in the processor's caches.
        while batch := list(islice(drawn, 1 + _BATCH_PIXELS // (size[0] * size[1]))):
            numbers, pairs = zip(*batch, strict=True)
            stems, pictures = [f"{shard.split}_{number:07}" for number in numbers], [picture for _, picture in pairs]
            write("images", stems, ".png", [encoded(p.image) for p in pictures])
            write("labels", stems, ".txt", [yolo_lines(p.spans.label, p.boxes, *size).encode() for p in pictures])
            if shard.rendering.candle_truth:
                write("candles", stems, ".json", [candle_truth(p, shot.ohlc).encode() for shot, p in pairs])
            found += [p.spans.label for p in pictures]
            on_last += sum(len(p.candles) - 1 in p.spans.last.tolist() for p in pictures)
            samples += map(annotate_small, pictures[: max(0, SHEET_PICTURES - numbers[0])])
    return Tally(shard.split, np.concatenate(found), sum(not len(f) for f in found), on_last, samples), written


def annotate_small(picture: Picture) -> Array:
    image = annotate(picture.image, picture.boxes, picture.names, least_side=256)
    shrink = min(1.0, 640 / image.shape[1])
    return cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
