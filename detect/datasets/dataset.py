"""Reads a YOLO dataset, as Ultralytics, Roboflow, CVAT or Label Studio lay it out, and never writes to it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from detect.boxes import Boxes
from detect.datasets.index import Index, find_indexes, is_index, read_index, split_name
from detect.datasets.labels import Labels, read_labels
from detect.datasets.splits import Listings, Split, locate_splits
from render.dataset.candle_truth import CandleTruth
from render.dataset.manifest import MANIFEST, Manifest, read_manifest
from render.dataset.settings import COMMAND, SPLITS
from render.geometry import yolo_to_xyxy
from toolkit.core.arguments import option
from toolkit.core.errors import InputError
from toolkit.support.console import log
from toolkit.support.files import PathLike
from toolkit.support.ledger import owner

_IMAGE_FOLDERS = ("images", "jpegimages")


def is_dataset(path: Path) -> bool:
    """Whether `path` is meant as a YOLO dataset, even a faulty one, rather than as prices."""
    if not path.is_dir():
        return is_index(path)
    laid_out = any((path / part).is_dir() for part in ("labels", "images/train", "train/images"))
    return laid_out or owner(path) == COMMAND or bool(find_indexes(path))


def _only_index(folder: Path) -> Path:
    found = find_indexes(folder)
    if len(found) > 1:
        listed = ", ".join(str(file.relative_to(folder)) for file in found)
        raise InputError(f"{folder} holds several files that name classes ({listed}); give the one that you mean")
    if not found:
        unfinished = "; its render did not finish, so run that again" if owner(folder) == COMMAND else ""
        raise InputError(f"{folder} is not a YOLO dataset: it has no data.yaml, obj.data or classes.txt{unfinished}")
    return found[0]


@dataclass(frozen=True)
class LabelledSplit:
    labels: dict[Path, Labels]  # by image
    problems: list[str]  # a message for each image or box that is left out


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset as it was when opened; open it again to see files that were added since."""

    layout: Index
    manifest: Manifest | None  # for datasets that `render` drew
    # The images and boxes that scoring or training have passed over so far: each one's message, in order.
    _skipped: dict[str, None] = field(default_factory=dict, init=False, repr=False)
    _listings: Listings = field(default_factory=Listings, init=False, repr=False)
    _twins: dict[tuple[str, str], list[str]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def open(cls, path: PathLike) -> Dataset:
        """From its folder, or from its data.yaml, obj.data or classes.txt."""
        path = Path(path).resolve()
        layout = read_index(_only_index(path), path) if path.is_dir() else read_index(path)
        return cls(layout, read_manifest(layout.root / MANIFEST))

    @property
    def index(self) -> Path:
        """What opens this dataset again: its data.yaml or the like, or its folder where that holds no such file."""
        return self.layout.file if self.layout.file.parent == self.layout.root else self.layout.root

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @property
    def skipped(self) -> list[str]:
        """What scoring and training on this object have passed over. A command exits with 1 if there is any."""
        return list(self._skipped)

    def skip(self, message: str) -> None:
        """Note an image or box that is passed over, and name it on stderr the first time."""
        if message not in self._skipped:
            self._skipped[message] = None
            log.error("error: %s", message)

    @cached_property
    def _splits(self) -> dict[str, Split]:
        return locate_splits(self.layout, SPLITS)

    def split(self, name: str) -> Split:
        """Train, val, test, or any other key of the index."""
        name = split_name(name)
        if name not in self._splits:
            self._splits[name] = locate_splits(self.layout, (*SPLITS, name))[name]
        return self._splits[name]

    def images(self, split: str) -> list[Path]:
        """Those that exist."""
        return list(self.split(split).images)

    def scored_split(self) -> str:
        """Test, or else val, or else train if the dataset has nothing else."""
        for name in ("test", "val"):
            if self.split(name).images:
                if name == "val" and self.split("test").missing:
                    log.warning("Scoring val, as there are no test images: %s", self.split("test").missing[0])
                return name
        missing = self.split("val").missing + self.split("test").missing
        if missing:
            advice = f"; {option('split', 'train')} scores the training images" if self.split("train").images else ""
            raise InputError(f"{self.index} lists no test or val images that exist: {missing[0]}{advice}")
        empty = [name for name in ("test", "val") if name in self.layout.splits]
        if empty and not self.split("train").images:
            return empty[0]  # which `read_split` then says is empty
        if empty:
            log.warning("Scoring train, as %s is empty", empty[-1])
        return "train"

    def read_split(self, split: str) -> LabelledSplit:
        """A split's labels, to score or train on; bad ones go to `skip`. Raises InputError if none is usable."""
        found = self.split(split)
        if not found.images:
            cause = found.missing[0] if found.missing else "its folder or list is empty, or it names none"
            if not any(self.split(name).images for name in SPLITS):
                cause += ". If it came from a labelling tool, export it with its images"
            raise InputError(f"{self.index} has no {split} images: {cause}")
        unlabelled = sum(self.label_file(image) is None for image in found.images)
        if unlabelled == len(found.images):
            first = found.images[0]
            raise InputError(
                f"no label file was found under {self._twin_folders(str(first.parent), 'labels')[0]} for any of the "
                f"{unlabelled} {split} images; {first.name} needs {first.stem}.txt there"
            )
        labels, faults = {}, []
        for image in found.images:
            try:
                labels[image] = self.labels(image)
                fault = labels[image].problem
            except InputError as error:
                fault = f"{image}: {error}"
            faults += [fault] if fault else []
        if len(faults) > 1 and not any(len(each.rows) for each in labels.values()):
            raise InputError(f"none of the {split} labels is a YOLO box. The first fault: {faults[0]}")
        if unlabelled:
            log.warning("%d %s images have no label file, so they count as showing no pattern", unlabelled, split)
        problems = found.missing + faults
        for problem in problems:
            self.skip(problem)
        return LabelledSplit(labels, problems)

    def _twin_folders(self, folder: str, kind: str) -> list[str]:
        """Where the labels (or candles) of the images in `folder` may be, best first."""
        if (folder, kind) not in self._twins:
            parts, twins = Path(folder).parts, [folder]
            marks = [n for n, part in enumerate(parts) if part.casefold() in _IMAGE_FOLDERS]
            root = self.layout.root.parts
            if parts[: len(root)] == root:  # a folder called images that holds the whole dataset means nothing
                marks = [n for n in marks if n >= len(root) - 1]
            if marks:  # images/val has labels/val
                above, below = str(Path(*parts[: marks[-1]])), (kind, *parts[marks[-1] + 1 :])
                twins.insert(0, self._listings.under(above, below) or os.path.join(above, *below))
            self._twins[folder, kind] = [*twins, os.path.join(folder, kind)]
        return self._twins[folder, kind]

    def _twin(self, image: Path, kind: str, suffix: str) -> Path | None:
        folder, name = os.path.split(image)
        name = os.path.splitext(name)[0] + suffix
        for place in self._twin_folders(folder or ".", kind):
            if spelt := self._listings.name_in(place, name):
                return Path(os.path.join(place, spelt))
        return None

    def label_file(self, image: Path) -> Path | None:
        """Under labels/ where the image is under images/, or else beside it."""
        return self._twin(image, "labels", ".txt")

    def labels(self, image: Path) -> Labels:
        """Raises InputError if its label file cannot be read at all."""
        return read_labels(self.label_file(image), len(self.names), self.layout.keypoints)

    def boxes(self, labels: Labels, width: int, height: int) -> Boxes:
        rows = labels.rows
        return Boxes(self.names, rows[:, 0].astype(int), yolo_to_xyxy(rows[:, 1:], width, height), np.ones(len(rows)))

    def truth(self, image: Path, width: int, height: int) -> Boxes:
        """An image's boxes in pixels. One without a label file shows no pattern; bad boxes go to `skip`."""
        labels = self.labels(image)
        if labels.problem:
            self.skip(labels.problem)
        return self.boxes(labels, width, height)

    def _candle_file(self, image: Path) -> Path | None:
        return self._twin(image, "candles", ".json")

    def candle_truth(self, image: Path) -> CandleTruth | None:
        """Where `render --candle-truth` drew each candle."""
        path = self._candle_file(image) if self.manifest and self.manifest.settings.candle_truth else None
        try:
            return msgspec.json.decode(path.read_bytes(), type=CandleTruth) if path else None
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise InputError(f"its candle file {path} is damaged") from error

    def _files(self) -> Iterator[Path | None]:
        root = self.layout.root
        yield from (self.index, *self.layout.other_files)
        yield from (root / name for name in (MANIFEST, "notes.json", "classes.txt"))
        yield from sorted(root.glob("annotations/*.json"))
        for name in SPLITS:
            yield from self.split(name).lists
            for image in self.split(name).images:
                yield from (image, self.label_file(image), self._candle_file(image))

    def files(self) -> list[Path]:
        """Every file that the dataset consists of, each once: its index, lists, images, labels and candle truth."""
        distinct = {str(path): path for path in self._files() if path}
        return [path for name, path in distinct.items() if os.path.isfile(name)]
