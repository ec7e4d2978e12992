"""Finds each split's images on this machine, though the paths may have been written on another.

A path that exists is taken as written. Any other is looked for under the dataset's folder, by its longest tail that
exists there: /content/set/images/val and C:\\set\\images\\val both become images/val.
"""

from __future__ import annotations

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from detect.datasets.index import Index, split_name
from detect.images import SUFFIXES, UNOPENABLE
from render.dataset.settings import SPLITS
from toolkit.core.errors import InputError
from toolkit.support.console import log
from toolkit.support.files import read_text, walk

Parts = tuple[str, ...]


@dataclass
class Split:
    images: list[Path] = field(default_factory=list)
    lists: list[Path] = field(default_factory=list)  # the list files that were read
    missing: list[str] = field(default_factory=list)  # what it names but cannot give, one message each


@dataclass(frozen=True)
class _Found:
    image: Path
    written: str  # the image's path by the dataset's own words
    by_tail: bool


def _folded(name: str) -> str:
    """Windows and macOS ignore case, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


class Listings:
    """Looks files up by name, reading each folder once: a dataset may have 100,000 files in one."""

    def __init__(self) -> None:
        self._folders: dict[str, tuple[set[str], dict[str, str | None]]] = {}

    def name_in(self, folder: str, name: str) -> str | None:
        """`name` as it is spelt in `folder`. None if nothing there has that name, or several nearly do."""
        if folder not in self._folders:
            try:
                names = set(os.listdir(folder))
            except OSError:
                names = set()
            spellings: dict[str, str | None] = {}
            for each in names:
                key = _folded(each)
                spellings[key] = None if key in spellings else each
            self._folders[folder] = names, spellings
        names, spellings = self._folders[folder]
        return name if name in names else spellings.get(_folded(name))

    def under(self, folder: str, parts: Sequence[str]) -> str | None:
        """What `parts` lead to from `folder`, if it exists."""
        for part in parts:
            name = part if part == ".." else self.name_in(folder, part)
            if name is None:
                return None
            folder = os.path.join(folder, name)
        return os.path.normpath(folder)


def _parts(path: str) -> Parts:
    return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))


def _is_absolute(path: str) -> bool:
    """On any system."""
    return path.startswith(("/", "\\", "~/")) or path[1:3] in (":/", ":\\")


def _is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES


class _Locator:
    def __init__(self, index: Index) -> None:
        self.root, self.base, self.listings = str(index.root), index.base, Listings()

    def _existing(self, folder: str, path: str) -> str | None:
        if not _is_absolute(path):
            return self.listings.under(folder, _parts(path))
        if path.startswith(("\\\\", "//")) and not self.root.startswith("\\\\"):
            return None  # merely looking at a Windows share would contact its server
        path = os.path.expanduser(path.replace("\\", "/"))
        return os.path.normpath(path) if os.path.isabs(path) and os.path.exists(path) else None

    def _as_written(self, path: str) -> list[str]:
        """The places that `path` names, best first."""
        base = self._existing(self.root, self.base)
        from_base = base and self._existing(base, path)
        # Roboflow writes ../valid/images for what lies beside its YAML.
        local = self._existing(self.root, path.replace("\\", "/").removeprefix("../"))
        # A `path` that leads elsewhere is most often where the dataset was copied from.
        base_is_inside = base is not None and Path(base).is_relative_to(self.root) and base != self.root
        order = (from_base, local) if base_is_inside else (local, from_base)
        return list(dict.fromkeys(place for place in (*order, self._existing(self.root, path)) if place))

    def _by_tail(self, parts: Parts) -> Iterator[str]:
        """The places under the root that `parts` end with, longest first."""
        for start in range(len(parts) + 1):
            tail, dropped = parts[start:], split_name(parts[start - 1]) if start else ""
            # What is left of val/images is not the val split, unless the dataset's own folder is that val.
            loses_split = dropped in SPLITS and not any(split_name(Path(part).stem) in SPLITS for part in tail)
            if loses_split and dropped != split_name(os.path.basename(self.root)):
                return
            if ".." not in tail and (place := self.listings.under(self.root, tail)):
                yield place

    def _with_base(self, path: str) -> Parts:
        return _parts(path) if _is_absolute(path) else _parts(self.base) + _parts(path)

    def entry(self, entry: str, split: Split) -> list[_Found]:
        """The images of one folder or list file that the index names."""
        places, written = self._as_written(entry), self._with_base(entry)
        if len(places) > 1 and _parts(self.base) and not os.path.samefile(*places[:2]):
            log.warning("%s could be %s or %s; the first is used", entry, *places[:2])
        by_tail = not places
        if by_tail:  # the root is the tail of any path, so it counts only if it is named
            named = bool(written) and written[-1] == os.path.basename(self.root)
            places = [place for place in self._by_tail(written) if place != self.root or named]
        if not places:
            split.missing.append(f"{entry} does not exist, here or under {self.root}")
            return []
        place = Path(places[0])
        if not place.is_dir():
            split.lists.append(place)
            return self._listed(place, split)
        found, prefix, depth = [], "/".join(written), len(str(place))
        for file in walk(place):
            if _is_image(file.name):
                found.append(_Found(file, prefix + str(file)[depth:].replace(os.sep, "/"), by_tail))
            elif file.suffix.lower() in UNOPENABLE:
                split.missing.append(f"{file} is of a kind that cannot be opened; save it as PNG")
        return found

    def _listed(self, list_file: Path, split: Split) -> list[_Found]:
        try:
            lines = [line.strip().strip("\"'") for line in read_text(list_file).splitlines()]
        except InputError as error:
            raise InputError(f"{list_file}: {error}") from error
        by_folder: dict[str, list[str]] = {}
        for line in lines:
            if line and (_is_image(line) or not line.startswith("#")):
                folder, slash, name = line.replace("\\", "/").rpartition("/")
                by_folder.setdefault(folder + slash, []).append(name)
        found = []
        for folder, names in by_folder.items():
            # The images of one folder stay together, so that a missing one is never replaced by a namesake.
            place, by_tail = self._folder_of(folder, names, list_file)
            if place is None:
                others = f" and {len(names) - 1} more in that folder" if len(names) > 1 else ""
                split.missing.append(f"{list_file} lists {folder}{names[0]}{others}, not found under {self.root}")
                continue
            parent, prefix = Path(place), "/".join(self._with_base(folder))
            for name in names:
                spelt = self.listings.name_in(place, name)
                if spelt and _is_image(spelt):
                    found.append(_Found(parent / spelt, f"{prefix}/{name}", by_tail))
                else:
                    cause = "is no image that can be opened" if spelt else "does not exist"
                    split.missing.append(f"{list_file} lists {folder}{name}, which {cause}")
        return found

    def _folder_of(self, folder: str, names: list[str], list_file: Path) -> tuple[str | None, bool]:
        """The first place for `folder` that holds any of `names`, and whether it was found by its tail."""
        beside = self._existing(str(list_file.parent), folder)
        candidates = [(place, False) for place in (beside, *self._as_written(folder)) if place]
        candidates += [(place, True) for place in self._by_tail(self._with_base(folder))]
        for place, by_tail in candidates:
            if any(_is_image(name) and self.listings.name_in(place, name) for name in names):
                return place, by_tail
        return None, False


def locate_splits(index: Index, wanted: Sequence[str]) -> dict[str, Split]:
    """The `wanted` splits. They are found together, so that none is given another's images."""
    locator = _Locator(index)
    splits = {name: Split() for name in wanted}
    found = {
        name: [each for entry in index.splits.get(name) or () for each in locator.entry(entry, split)]
        for name, split in splits.items()
    }
    # Two different paths that end at one image cannot both be right, and nothing says which tail is.
    ways = {(str(each.image), each.written) for images in found.values() for each in images}
    ways_to = Counter(image for image, _ in ways)
    for name, split in splits.items():
        unclear = [each for each in found[name] if each.by_tail and ways_to[str(each.image)] > 1]
        if unclear:
            split.missing.append(
                f"{len(unclear)} images such as {unclear[0].written} are not here, and {unclear[0].image} "
                "is listed under another path too, so it may be another image; correct the paths"
            )
        clear = (each.image for each in found[name] if not each.by_tail or ways_to[str(each.image)] == 1)
        split.images = list({str(image): image for image in clear}.values())
    return splits
