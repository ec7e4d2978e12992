"""Writes a YOLO dataset."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import UNSET
from numpy.typing import ArrayLike

from render.dataset.data_yaml import data_yaml
from render.dataset.extras import card, write_coco
from render.dataset.manifest import FORMAT, FORMAT_VERSION, MANIFEST, DrawnWith, Manifest, SourceNote, SplitNote
from render.dataset.picking import Simulation, Window, marked_windows, real_windows
from render.dataset.settings import COMMAND, SPLITS, Rendering, bars_in_view
from render.dataset.shards import Shard, Tally
from render.dataset.workers import draw_shards, workers_starting
from render.picture import contact_sheet, save_image
from toolkit.core.arguments import option
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError
from toolkit.learning.marks import Marked
from toolkit.patterns.directions import stated_directions
from toolkit.patterns.spans import PatternModel
from toolkit.prices.simulation import BarSource
from toolkit.prices.splits import Splits
from toolkit.prices.times import iso
from toolkit.support.console import log, progress
from toolkit.support.json_records import to_json
from toolkit.support.output_folder import OutputFolder

_NUMBER = "[0-9]" * 7


def dataset_files(coco: bool, candle_truth: bool) -> list[str]:
    """Wildcards for the files that make up a dataset. It is whole without its card and its contact sheet."""
    parts = {"images": ".png", "labels": ".txt"} | ({"candles": ".json"} if candle_truth else {})
    pictures = [f"{part}/{split}/{split}_{_NUMBER}{suffix}" for part, suffix in parts.items() for split in SPLITS]
    return ["data.yaml", MANIFEST, *pictures, *(f"annotations/{split}.json" for split in SPLITS if coco)]


def _source_note(candles: Candles) -> SourceNote:
    ends = candles[np.array([0, -1])]
    first, last = (ends.rows if ends.time is None else iso(ends.time, ends.utc_offset)).tolist()
    return SourceNote(candles.symbol, len(candles), first, last)


def _split_note(names: tuple[str, ...], images: int, tallies: list[Tally], real: list[Window] | None) -> SplitNote:
    def by_name(labels: ArrayLike) -> dict[str, int]:
        return dict(zip(names, np.bincount(np.asarray(labels, int), minlength=len(names)).tolist(), strict=True))

    distinct = {
        (label, window.origin + last)
        for window in real or ()
        for label, last in zip(window.spans.label, window.spans.last, strict=True)
    }
    return SplitNote(
        bars="simulated" if real is None else "real",
        images=images,
        without_pattern=sum(tally.empty for tally in tallies),
        pattern_on_last_candle=sum(tally.on_last_candle for tally in tallies),
        boxes=by_name(np.concatenate([[], *(tally.labels for tally in tallies)])),
        distinct_patterns=UNSET if real is None else by_name([label for label, _ in distinct]),
    )


def draw_dataset(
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
    inputs: Iterable[Path | None] = (),
) -> Manifest:
    """Draw train from simulated bars, and val and test from real ones."""
    with OutputFolder(folder, COMMAND, inputs, overwrite) as output:
        if output.existing([MANIFEST]) and MANIFEST in output.written and not overwrite:
            raise InputError(
                f"{folder} already holds a dataset; choose another folder, or add {option('overwrite', True)}"
            )
        output.require_free(dataset_files(rendering.coco, rendering.candle_truth))
        manifest = _draw(splits, labeller, output, rendering, source, marks, jobs, ray)
        _describe(manifest, output)
        output.publish(retire=output.written, last="data.yaml", whole=True)
    return manifest


def _draw(
    splits: Splits,
    labeller: PatternModel,
    output: OutputFolder,
    rendering: Rendering,
    source: BarSource | None,
    marks: Mapping[str, Sequence[Marked]] | None,
    jobs: int,
    ray: str | None,
) -> Manifest:
    """Stage the pictures and their labels."""
    looks, candles = rendering.looks(), rendering.candle_range(bars_in_view(labeller))
    if candles[1] > rendering.size[0] // 2:
        raise InputError(
            f"the labeller needs {candles[1]} candles a picture; use {option('size', 4 * candles[1])} or wider"
        )
    rng = np.random.default_rng(rendering.seed)
    real = {}
    for split, series, share in (("val", splits.val, rendering.val_share), ("test", splits.test, rendering.test_share)):
        quota = int(np.ceil(share * rendering.count - 0.5))
        marked = (marks or {}).get(split)
        real[split] = (
            marked_windows(labeller, marked, quota, candles, rng)
            if marked
            else real_windows(labeller, series, quota, candles, rng)
        )
    counts = {split: len(windows) for split, windows in real.items()}
    counts = {"train": rendering.count - sum(counts.values()) if splits.train else 0, **counts}
    if not any(counts.values()):
        raise InputError(f"too few bars: a picture needs {candles[0]} in a row")
    if counts["train"]:
        with workers_starting(rendering, 1 if ray else jobs):
            source = source or BarSource.fit(splits.train)
            simulation = Simulation.prepare(labeller, source, splits.train, rendering.count, rendering.seed)
    for split, windows in real.items():
        if not windows and getattr(rendering, f"{split}_share") * rendering.count >= 1:
            log.warning("%s is empty: too few real bars were left for it", split)

    def shard(split: str, at: int) -> Shard:
        count = min(rendering.shard_size, counts[split] - at)
        bars = simulation.part(count, counts[split], rng) if split == "train" else real[split][at : at + count]
        return Shard(split, at, count, bars, rendering, looks)

    starts = [(split, at) for split in SPLITS for at in range(0, counts[split], rendering.shard_size)]
    for split in SPLITS:
        for part in ("images", "labels", "candles") if rendering.candle_truth else ("images", "labels"):
            (output.stage / part / split).mkdir(parents=True)
    shards = starmap(shard, starts)  # made as needed, so memory stays flat
    tallies = []
    for tally, written in progress(
        draw_shards(shards, rendering, output.stage, jobs, ray), "Drawing charts", len(starts)
    ):
        tallies.append(tally)
        for name, lines in written.items():
            output.record(name, bytes(lines))

    names, samples = labeller.names, tallies[0].samples
    wide = samples[0].shape[1] > 400
    sheet = contact_sheet(samples, samples[0].shape[1], 4 if wide else 6)
    save_image(output.stage / output.free_name("contact_sheet.png"), sheet)
    if rendering.coco:
        write_coco(output.stage, names, rendering.size)
    settings: dict[str, Any] = asdict(rendering) | {"candles": candles}
    min_quality = getattr(labeller, "min_quality", None)
    return Manifest(
        FORMAT,
        FORMAT_VERSION,
        rendering.seed,
        DrawnWith(**settings, labeller=labeller.title, reach=bars_in_view(labeller), context=labeller.context),
        names,
        {split: [_source_note(part) for part in getattr(splits, split)] for split in SPLITS},
        {s: _split_note(names, counts[s], [t for t in tallies if t.split == s], real.get(s)) for s in SPLITS},
        stated_directions(labeller) or UNSET,
        UNSET if min_quality is None else float(min_quality),
    )


def _describe(manifest: Manifest, output: OutputFolder) -> None:
    output.write(output.free_name("README.md"), card(manifest))
    output.write(MANIFEST, to_json(manifest))
    filled = {name: f"images/{name}" for name, split in manifest.splits.items() if split.images}
    first = next(iter(filled.values()))  # Ultralytics insists on train and val
    output.write("data.yaml", data_yaml(manifest.names, {"train": first, "val": first} | filled))
