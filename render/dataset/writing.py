"""Writes a YOLO dataset. Its data.yaml comes last, so a partial dataset never looks complete."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from render.dataset.extras import card, write_coco
from render.dataset.picking import Shot, Simulation, marked_shots, real_shots
from render.dataset.settings import COMMAND, FORMAT_VERSION, Rendering
from render.dataset.shards import SPLITS, Shard, Tally
from render.dataset.workers import draw_shards, workers_starting
from render.picture import contact_sheet, save_image
from toolkit.candles import Candles
from toolkit.console import log, progress
from toolkit.errors import InputError
from toolkit.files import claim, write_text
from toolkit.patterns.marks import Marked
from toolkit.patterns.spans import PatternModel
from toolkit.prices.splits import Splits
from toolkit.prices.times import iso
from toolkit.synthetic.source import BarSource

_PARTS = ("images", "labels", "candles", "annotations")


def _clear(folder: Path, overwrite: bool) -> None:
    """An unfinished dataset is started afresh. A finished one may hold corrections, so that takes asking."""
    if (folder / "data.yaml").exists() and not overwrite and (folder / "manifest.json").exists():
        raise InputError(f"{folder} already holds a dataset; choose another folder, or add --overwrite")
    claim(folder, COMMAND, overwrite)
    for name in ("data.yaml", "manifest.json"):
        (folder / name).unlink(missing_ok=True)
    for split in SPLITS:
        for part in _PARTS[:3]:
            for ours in (folder / part / split).glob(f"{split}_{'[0-9]' * 7}.*"):
                ours.unlink()
        (folder / "annotations" / f"{split}.json").unlink(missing_ok=True)
        (folder / "labels" / f"{split}.cache").unlink(missing_ok=True)


def _source_note(candles: Candles) -> dict[str, Any]:
    ends = candles[np.array([0, -1])]
    first, last = (ends.rows if ends.time is None else iso(ends.time, ends.utc_offset)).tolist()
    return {"symbol": candles.symbol, "bars": len(candles), "first": first, "last": last}


def _split_note(names: tuple[str, ...], images: int, tallies: list[Tally], real: list[Shot] | None) -> dict[str, Any]:
    def by_name(labels: Any) -> dict[str, int]:
        return dict(zip(names, np.bincount(np.asarray(labels, int), minlength=len(names)).tolist(), strict=True))

    boxes = by_name(np.concatenate([[], *(tally.labels for tally in tallies)]))
    distinct = {
        (label, s.origin + last) for s in real or () for label, last in zip(s.spans.label, s.spans.last, strict=True)
    }
    return {
        "bars": "simulated" if real is None else "real",
        "images": images,
        "without_pattern": sum(tally.empty for tally in tallies),
        "pattern_on_last_candle": sum(tally.on_last_candle for tally in tallies),
        "boxes": boxes,
        **({} if real is None else {"distinct_patterns": by_name([label for label, _ in distinct])}),
    }


def write_dataset(
    splits: Splits,
    labeller: PatternModel,
    folder: Path,
    rendering: Rendering = Rendering(),
    *,
    source: BarSource | None = None,
    marks: Mapping[str, Sequence[Marked]] | None = None,
    jobs: int = -1,
    ray: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Draw train from simulated bars, and val and test from real ones. Returns the manifest."""
    looks, candles = rendering.looks(), rendering.candle_range(labeller.reach)
    if candles[1] > rendering.size[0] // 2:
        raise InputError(f"the labeller needs {candles[1]} candles a picture; use --size {4 * candles[1]} or more")
    _clear(folder, overwrite)
    rng = np.random.default_rng(rendering.seed)
    real = {}
    for split, series, share in (("val", splits.val, rendering.val_share), ("test", splits.test, rendering.test_share)):
        quota = int(np.ceil(share * rendering.count - 0.5))
        marked = (marks or {}).get(split)
        real[split] = (
            marked_shots(labeller, marked, quota, candles, rng)
            if marked
            else real_shots(labeller, series, quota, candles, rng)
        )
    counts = {split: len(shots) for split, shots in real.items()}
    counts = {"train": rendering.count - sum(counts.values()) if splits.train else 0, **counts}
    if not any(counts.values()):
        raise InputError(f"too few bars: a picture needs {candles[0]} in a row")
    if counts["train"]:
        with workers_starting(rendering, 1 if ray else jobs):
            source = source or BarSource.fit(splits.train)
            simulation = Simulation.prepare(labeller, source, splits.train, rendering.count, rendering.seed)
    for split, shots in real.items():
        if not shots and getattr(rendering, f"{split}_share") * rendering.count >= 1:
            log.warning("%s is empty: too few real bars were left for it", split)

    def shard(split: str, at: int) -> Shard:
        count = min(rendering.shard_size, counts[split] - at)
        bars = simulation.part(count, counts[split], rng) if split == "train" else real[split][at : at + count]
        return Shard(split, at, count, bars, rendering, looks)

    starts = [(split, at) for split in SPLITS for at in range(0, counts[split], rendering.shard_size)]
    for split in SPLITS:
        for part in _PARTS[: 3 if rendering.candle_truth else 2]:
            (folder / part / split).mkdir(parents=True, exist_ok=True)
    drawn = draw_shards(starmap(shard, starts), rendering, folder, jobs, ray)  # made as needed, so memory stays flat
    tallies = list(progress(drawn, "Drawing charts", len(starts)))

    names = labeller.names
    manifest = {
        "format": "candlesight-dataset",
        "version": FORMAT_VERSION,
        "seed": rendering.seed,
        "settings": asdict(rendering)
        | {"candles": candles, "labeller": labeller.title, "reach": labeller.reach, "context": labeller.context},
        "names": names,
        "sources": {split: [_source_note(c) for c in getattr(splits, split)] for split in SPLITS},
        "splits": {s: _split_note(names, counts[s], [t for t in tallies if t.split == s], real.get(s)) for s in SPLITS},
    }
    samples = next(tally.samples for tally in tallies)
    wide = samples[0].shape[1] > 400
    save_image(folder / "contact_sheet.png", contact_sheet(samples, samples[0].shape[1], 4 if wide else 6))
    if rendering.coco:
        write_coco(folder, names, rendering.size)
    write_text(folder / "README.md", card(manifest))
    write_text(folder / "manifest.json", json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")
    # With no "path" key, Ultralytics looks beside this file, wherever the folder is moved.
    filled = [split for split in SPLITS if counts[split]]
    index = {"train": f"images/{filled[0]}", "val": f"images/{filled[0]}"} | {
        split: f"images/{split}" for split in filled
    }
    write_text(
        folder / "data.yaml",
        yaml.safe_dump(index | {"names": dict(enumerate(names))}, allow_unicode=True, sort_keys=False),
    )
    return manifest
