"""run.json: what makes a run this run and no other."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from detect.training.yolo.settings import Training
from render.dataset.manifest import Manifest
from toolkit.core.errors import InputError
from toolkit.support.json_records import parse, to_builtins, to_json

NOTES = "run.json"
FORMAT_VERSION = 2  # version 1 kept no `contents`


@dataclass(frozen=True)
class FromDataset:
    names: tuple[str, ...]
    train_images: int
    manifest: Manifest | None


@dataclass(frozen=True)
class FromPrices:
    prices: str  # a digest of the bars and the marks
    marks: tuple[str, ...] | None  # their names
    labeller: str | None
    count: int | None


@dataclass(frozen=True)
class RunNotes:
    source: FromDataset | FromPrices  # in the file, its fields stand beside the others
    training: Training  # without the time budget and the hardware, which may change when a run carries on
    contents: str | None  # a digest of the user's files that it learns from

    def to_json(self) -> str:
        source = to_builtins(self.source)
        keys = {"version": FORMAT_VERSION, **source, "training": self.training, "contents": self.contents}
        return to_json(keys).rstrip()


def read_notes(path: Path, folder: Path) -> RunNotes | None:
    """None if they are absent or damaged, and so match no run. Errors name the run's `folder`."""
    try:
        keys = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    if keys.get("version", FORMAT_VERSION) not in (1, FORMAT_VERSION):
        raise InputError(f"{folder} is in a newer run format; upgrade Candlesight to use it")
    try:
        source = parse(keys, FromPrices, path) if "prices" in keys else parse(keys, FromDataset, path)
        contents = None if keys["version"] == 1 else keys["contents"]
        return RunNotes(source, parse(keys["training"], Training, path), contents)
    except (InputError, KeyError):
        return None
