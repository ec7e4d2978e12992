"""A shard is a run of pictures that depends only on the seed and its place, wherever it is drawn."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from render.dataset.picking import Shot, Simulation
from render.dataset.settings import Rendering
from render.draw.dice import Dice
from render.draw.lookalikes import LOOKALIKES
from render.draw.scene import Scene, draw_scene
from render.draw.styles import Style
from render.geometry import yolo_lines
from render.picture import Picture, annotate, draw_picture, encoded
from toolkit.candles import FIELDS, Array

SPLITS = ("train", "val", "test")
SHEET_PICTURES = 24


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
        rng = np.random.default_rng([rendering.seed, SPLITS.index(self.split), self.start])
        dice, shots = Dice(int(rng.integers(1 << 62))), self.bars
        if isinstance(shots, Simulation):
            shots = shots.shots(self.count, rendering.candle_range(shots.model.reach), rng)
        for shot in shots:
            if rendering.lookalikes and self.split == "train" and dice.chance(rendering.lookalikes):
                chart = draw_scene(
                    shot.ohlc, Scene(rendering.size, dice.choice(self.looks), lookalike=dice.choice(LOOKALIKES)), dice
                )
                yield (
                    Shot(shot.ohlc[:, :0], shot.spans[:0]),
                    Picture(chart.image, chart.candles, shot.spans[:0], np.zeros((0, 4))),
                )
                continue
            yield (
                shot,
                draw_picture(shot.ohlc, shot.spans, rendering.size, dice.choice(self.looks), rendering.clutter, dice),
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


def _write(path: str, data: bytes) -> None:
    with open(path, "wb") as stream:  # building a Path for each file would cost a tenth of the chart
        stream.write(data)


def write_shard(shard: Shard, folder: Path) -> Tally:
    cv2.setNumThreads(1)
    images, labels, truths = (folder / part / shard.split for part in ("images", "labels", "candles"))
    found, samples, on_last = [], [], 0
    with threadpool_limits(1):  # sums must not depend on how many threads share them
        for number, (shot, picture) in enumerate(shard.pictures(), shard.start):
            stem = f"{shard.split}_{number:07}"
            _write(f"{images}/{stem}.png", encoded(picture.image))
            _write(f"{labels}/{stem}.txt", yolo_lines(shot.spans.label, picture.boxes, *shard.rendering.size).encode())
            if shard.rendering.candle_truth:
                _write(f"{truths}/{stem}.json", candle_truth(picture, shot.ohlc).encode())
            found.append(shot.spans.label)
            on_last += shot.ohlc.shape[1] - 1 in shot.spans.last.tolist()
            if number < SHEET_PICTURES:
                samples.append(annotate_small(picture))
    return Tally(shard.split, np.concatenate(found), sum(not len(f) for f in found), on_last, samples)


def annotate_small(picture: Picture) -> Array:
    image = annotate(picture.image, picture.boxes, picture.names, least_side=256)
    shrink = min(1.0, 640 / image.shape[1])
    return cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
