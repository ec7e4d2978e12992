"""Reads any YOLO dataset, Roboflow's exports included, and never writes to it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from detect.boxes import Boxes
from detect.images import SUFFIXES
from render.dataset.settings import COMMAND, FORMAT_VERSION
from render.geometry import yolo_to_xyxy
from toolkit.errors import InputError
from toolkit.files import read_text, walk
from toolkit.support.ledger import owner


def _beside(image: Path, folder: str, suffix: str) -> Path:
    """An image's file under labels/ or candles/; next to it where there is no images/ folder."""
    before, found, after = image.as_posix().rpartition("/images/")
    return Path(f"{before}/{folder}/{after}" if found else after).with_suffix(suffix)


@dataclass(frozen=True)
class Dataset:
    index: Path  # its data.yaml
    names: tuple[str, ...]
    entries: dict[str, Any]
    manifest: dict[str, Any] | None  # for datasets that `render` drew

    @classmethod
    def open(cls, path: Path) -> Dataset:
        index = path
        if path.is_dir():
            found = [p for p in (path / "data.yaml", *sorted(path.glob("*.y*ml"))) if p.is_file()]
            if not found:
                unfinished = "; its render did not finish, so run that again" if owner(path) == COMMAND else ""
                raise InputError(f"{path} is not a YOLO dataset: it has no data.yaml{unfinished}")
            index = found[0]
        try:
            entries = yaml.safe_load(read_text(index))
            names = entries["names"]
            if isinstance(names, dict):
                numbered = {int(number): name for number, name in names.items()}
                names = [numbered.get(number, number) for number in range(min(max(numbered), 9999) + 1)]
            notes = index.with_name("manifest.json")
            manifest = json.loads(read_text(notes)) if notes.exists() else {}
            ours = manifest.get("format") == "candlesight-dataset"
            if ours and manifest["version"] > FORMAT_VERSION:
                raise InputError("it is in a newer dataset format; upgrade Candlesight to use it")
            if not (isinstance(names, list) and names):
                raise InputError("it lists no class names")
        except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{index} (or the manifest beside it) is damaged, or lists no class names") from error
        except InputError as error:
            raise InputError(f"{index}: {error}") from error
        return cls(index.resolve(), tuple(map(str, names)), entries, manifest if ours else None)

    def _locate(self, entry: str) -> Path | None:
        """Exports point at ../train/images, or at a root on the machine that made them."""
        here, entry = self.index.parent, entry.replace("\\", "/")
        places = (here / entry.removeprefix("../"), here / str(self.entries.get("path") or "") / entry, here / entry)
        return next((place for place in places if place.exists()), None)

    def images(self, split: str) -> list[Path]:
        entries = self.entries.get(split) or (self.entries.get("valid") if split == "val" else None) or []
        found: list[Path] = []
        for place in filter(None, map(self._locate, map(str, entries if isinstance(entries, list) else [entries]))):
            listed = (
                walk(place)
                if place.is_dir()
                else (place.parent / line.strip() for line in read_text(place).splitlines())
            )
            found += [image for image in listed if image.suffix.lower() in SUFFIXES]
        return found

    def scored_split(self) -> str:
        """Test, or else val."""
        for split in ("test", "val"):
            if self.images(split):
                return split
        raise InputError(f"{self.index} lists no test or val images that exist")

    def truth(self, image: Path, width: int, height: int) -> Boxes:
        """An image without a label file shows no pattern."""
        path = _beside(image, "labels", ".txt")
        rows = []
        try:
            for line in read_text(path).splitlines():
                if values := [float(value) for value in line.split()]:
                    rows.append(self._box(values))
        except FileNotFoundError:
            pass
        except (ValueError, InputError) as error:
            raise InputError(
                f"{path}, box {len(rows) + 1}: expected a class under {len(self.names)}, then x, y, width and height from 0 to 1"
            ) from error
        table = np.array(rows).reshape(-1, 5)
        return Boxes(
            self.names, table[:, 0].astype(int), yolo_to_xyxy(table[:, 1:], width, height), np.ones(len(table))
        )

    def _box(self, values: list[float]) -> list[float]:
        label, *place = values
        if len(place) > 5 and len(place) % 2 == 0:  # a polygon
            low, high = np.reshape(place, (-1, 2)).min(0), np.reshape(place, (-1, 2)).max(0)
            place = [*(low + high) / 2, *high - low]
        if (
            label not in range(len(self.names))
            or len(place) not in (4, 5)
            or not all(-0.01 <= v <= 1.01 for v in place)
        ):
            raise ValueError
        return [label, *place[:4]]

    def candle_truth(self, image: Path) -> dict[str, Any] | None:
        if not (self.manifest and self.manifest["settings"]["candle_truth"]):
            return None
        path = _beside(image, "candles", ".json")
        return dict(json.loads(path.read_bytes())) if path.exists() else None
