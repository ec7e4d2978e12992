"""What a YOLO dataset says about itself: its class names, and where its splits are.

That is a YAML file (Ultralytics, Roboflow), obj.data (Darknet, CVAT's "YOLO 1.1"), or only a list of names
beside the images (Label Studio, labelImg).
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from render.dataset.settings import SPLITS
from toolkit.core.errors import InputError
from toolkit.support.files import read_text

_SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_YAML_SUFFIXES = (".yaml", ".yml")
_NAME_FILES = ("classes.txt", "_darknet.labels")
_MAX_CLASSES = 10_000  # a larger class number is a typing error, and would fill memory with unnamed classes
_MAX_SNIFFED_BYTES = 1 << 20  # a larger file that is not called data.yaml is something else
_NULLS = ("", "~", "null", "None")


def split_name(word: str) -> str:
    """Our name for a split: "Validation" and "valid" are "val"."""
    word = word.strip().casefold()
    return _SPLIT_WORDS.get(word, word)


@dataclass(frozen=True)
class Index:
    file: Path
    root: Path  # the dataset's folder
    names: tuple[str, ...]
    splits: dict[str, list[str]]  # each one's folders and list files, as written
    base: str = ""  # the YAML's `path`
    keypoints: bool = False  # its label lines go on with keypoints, not with a polygon
    other_files: tuple[Path, ...] = ()  # that were read to learn this


def is_index(file: Path) -> bool:
    """By its name alone."""
    name = file.name.casefold()
    return name.endswith((*_YAML_SUFFIXES, ".names")) or name in (*_NAME_FILES, "obj.data", "notes.json")


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))


def _mentions_names(file: Path) -> bool:
    """Tells a dataset's index from the other settings files that lie about."""
    if file.stat().st_size > _MAX_SNIFFED_BYTES:
        return False
    try:
        return bool(re.search(r"""\bnames["']?\s*[:=]""", read_text(file), re.IGNORECASE))
    except InputError:
        return False


def _holds_part_of_a_dataset(folder: Path) -> bool:
    return folder.name.casefold() in ("images", "labels") or split_name(folder.name) in SPLITS


def _name_lists(folder: Path) -> list[Path]:
    """Files of class names in `folder`, or else in its images, labels or splits."""
    children = _visible(folder)
    found = [path for path in children if path.name.casefold() in _NAME_FILES or path.suffix == ".names"]
    if found:
        return found
    inside = [path for path in children if path.is_dir() and _holds_part_of_a_dataset(path)]
    return [part / name for part in inside for name in _NAME_FILES if (part / name).is_file()]


def find_indexes(folder: Path) -> list[Path]:
    """The files in `folder` that could be its index, of the most telling kind that it has."""
    files = [path for path in _visible(folder) if path.suffix.lower() in (*_YAML_SUFFIXES, ".data") and path.is_file()]
    usual = [path for path in files if path.name.casefold() == "data.yaml"]
    if usual:
        return usual
    naming = [path for path in files if _mentions_names(path)]
    if naming:
        return [path for path in naming if path.suffix.lower() in _YAML_SUFFIXES] or naming
    lists = _name_lists(folder)
    if lists:  # one in each split is usual, and no choice where they agree
        return lists[:1] if len({path.read_bytes() for path in lists}) == 1 else lists
    notes = folder / "notes.json"
    return [notes] if notes.is_file() and (folder / "labels").is_dir() else []


def read_index(file: Path, folder: Path | None = None) -> Index:
    """`folder` is the dataset's, if the file was found by searching it. Raises InputError, naming the file."""
    try:
        if file.suffix.lower() == ".zip":
            raise InputError("unzip it, and give the folder")
        if file.suffix.lower() == ".data":
            return _from_settings(file, _darknet_settings(read_text(file)))
        if is_index(file) and file.suffix.lower() not in _YAML_SUFFIXES:
            root = folder or (file.parents[1] if file.parent.name == "labels" else file.parent)
            return Index(file, root, _names_in(file), _splits_in(root))
        return _from_settings(file, yaml_settings(read_text(file)))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def yaml_settings(text: str) -> dict[str, Any]:
    try:
        # BaseLoader builds nothing but text, lists and maps, so a class called "no" or "007" keeps its name.
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        advice = "; put Windows paths in single quotes" if re.search(r'"[^"\n]*\\', text) else ""
        raise InputError(f"its YAML is damaged{where}{advice}") from error
    if not isinstance(settings, dict):
        raise InputError("it lists no class names; give a dataset's folder or its data.yaml")
    return settings


def _darknet_settings(text: str) -> dict[str, Any]:
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip(): value.strip() for key, equals, value in pairs if equals}


def _from_settings(file: Path, settings: dict[str, Any]) -> Index:
    root = file.parent
    by_key = {key.strip().casefold(): value for key, value in settings.items() if value not in _NULLS}
    written, name_list = by_key.get("names"), None
    if isinstance(written, str):  # a file, wherever it was on the machine that wrote this
        candidates = (root / written.replace("\\", "/"), root / re.split(r"[\\/]", written)[-1])
        name_list = next((path for path in candidates if path.is_file()), None)
        if name_list is None:
            raise InputError(f"its names, {written}, are neither a list in brackets nor a file that exists")
    elif written is None:
        name_list = next(iter(_name_lists(root)), None)
    names = _names_in(name_list) if name_list else checked_names(written)

    splits: dict[str, list[str]] = {}
    for key, value in settings.items():
        entries = value if isinstance(value, list) else [value]
        texts = [entry.strip() for entry in entries if isinstance(entry, str) and entry not in _NULLS]
        if texts and key.strip().casefold() not in ("names", "path", "download"):
            splits.setdefault(split_name(key), []).extend(texts)
    if not splits.keys() & set(SPLITS):
        # CVAT calls its subsets whatever their maker did, each with a list file of that name.
        subsets = [text for key, texts in splits.items() for text in texts if text.casefold().endswith(f"{key}.txt")]
        splits |= {"train": subsets} if subsets else _splits_in(root)
    base = by_key.get("path")
    others = (name_list,) if name_list else ()
    return Index(file, root, names, splits, base if isinstance(base, str) else "", "kpt_shape" in by_key, others)


def _names_in(file: Path) -> tuple[str, ...]:
    """One name a line, or Label Studio's notes.json."""
    text = read_text(file)
    if file.suffix.lower() != ".json":
        return checked_names([line for line in text.splitlines() if line.strip()])
    try:
        return checked_names({str(each["id"]): each["name"] for each in json.loads(text)["categories"]})
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("it lists no class names") from error


def checked_names(names: object) -> tuple[str, ...]:
    """From a list, or from a map of class numbers. A class that the map leaves out is called by its number."""
    if isinstance(names, dict) and names:
        if not all(key.isdecimal() and len(key) < 10 and int(key) < _MAX_CLASSES for key in names):
            raise InputError("its names must be a list, or a map from class numbers to names")
        numbered = {int(key): name for key, name in names.items()}
        names = [numbered.get(number, str(number)) for number in range(max(numbered) + 1)]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise InputError("it lists no class names")
    return tuple(name.strip() for name in names)


def _splits_in(root: Path) -> dict[str, list[str]]:
    """Where nothing says: train.txt and the like, else train/ or images/train/, else every image is train."""
    children, images = _visible(root), root / "images"
    lists = [path for path in children if path.suffix.lower() == ".txt"]
    folders = [path for path in children if path.is_dir()]
    inner = [path for path in _visible(images) if split_name(path.name) in SPLITS] if images.is_dir() else []
    for candidates in (lists, folders, inner):
        splits: dict[str, list[str]] = {}
        for path in candidates:
            if split_name(path.stem) in SPLITS:
                splits.setdefault(split_name(path.stem), []).append(path.relative_to(root).as_posix())
        if splits:
            return splits
    return {"train": ["images" if images.is_dir() else "."]}
