"""Pairs a dataset's classes with a model's: by name, and by a map where the names differ."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from detect.boxes import Boxes
from toolkit.core.arguments import option
from toolkit.core.errors import InputError, UsageError
from toolkit.core.names import name_key
from toolkit.support.files import read_text

_MAPPING_SUFFIXES = (".yaml", ".yml", ".json")  # JSON is YAML too


def _pairs(items: Iterable[str], separators: str) -> dict[str, str]:
    """Each item is two names, parted by the first of `separators` that it holds."""
    pairs: dict[str, str] = {}
    for item in items:
        if not item.strip(f" {separators}"):
            continue
        separator = next((each for each in separators if each in item), "=")
        sides = [side.strip().strip('"') for side in item.split(separator) if side.strip()]
        if len(sides) != 2:
            raise UsageError(f"{option('names')} takes pairs such as 'Piercing Line=piercing', not {item.strip()!r}")
        if pairs.setdefault(sides[0], sides[1]) != sides[1]:
            raise UsageError(f"{option('names')} maps {sides[0]!r} twice")
    return pairs


def read_name_map(given: str) -> dict[str, str]:
    """From "A=a,B=b", or from a file: a YAML or JSON map, or a pair on each line."""
    path = Path(given)
    if "=" in given and not re.search(r"\.(txt|csv|tsv|ya?ml|json)$", given, re.IGNORECASE):
        return _pairs(given.split(","), "=")
    if not path.is_file():
        raise UsageError(
            f"{option('names')} takes pairs such as 'Piercing Line=piercing', or a file; {given} is neither"
        )
    try:
        if path.suffix.lower() not in _MAPPING_SUFFIXES:
            return _pairs(read_text(path).splitlines(), "=\t;,:")
        pairs = yaml.load(read_text(path), yaml.BaseLoader)
    except (InputError, yaml.YAMLError) as error:
        raise UsageError(f"{path}: {error}") from error
    if not (isinstance(pairs, dict) and all(isinstance(name, str) for name in pairs.values())):
        raise UsageError(f"{path} must map names to names, as in 'Piercing Line: piercing'")
    return pairs


@dataclass(frozen=True)
class Renaming:
    """Gives classes new names. Those that end up with one name become one class."""

    names: tuple[str, ...]
    labels: tuple[int, ...]  # for each old class, its place in `names`

    @classmethod
    def of(cls, old_names: Sequence[str], new_by_key: Mapping[str, str]) -> Renaming:
        renamed = [new_by_key.get(name_key(name), name) for name in old_names]
        spellings: dict[str, str] = {}
        for name in renamed:
            spellings.setdefault(name_key(name), name)
        places = {key: place for place, key in enumerate(spellings)}
        return cls(tuple(spellings.values()), tuple(places[name_key(name)] for name in renamed))

    def __call__(self, boxes: Boxes) -> Boxes:
        return replace(boxes, classes=self.names, label=np.array(self.labels)[boxes.label])


def pair_classes(
    dataset_names: Sequence[str], model_names: Sequence[str], name_map: Mapping[str, str]
) -> tuple[Renaming, Renaming]:
    """How to rename the dataset's classes and the model's, so that those that mean the same share a name.

    A pair maps a class of the dataset to one of the model. The other way round joins several of the model's.
    """
    in_dataset, in_model = set(map(name_key, dataset_names)), set(map(name_key, model_names))
    for_dataset, for_model = {}, {}
    for old, new in name_map.items():
        old_key, new_key = name_key(old), name_key(new)
        if old_key in in_dataset and new_key in in_model:
            for_dataset[old_key] = new
        elif old_key in in_model and new_key in in_dataset:
            for_model[old_key] = new
        elif old_key in in_dataset:
            raise UsageError(f"in {option('names')}, the model has no class {new!r}; it has {', '.join(model_names)}")
        else:
            absent = new if old_key in in_model else old
            raise UsageError(
                f"in {option('names')}, the dataset has no class {absent!r}; it has {', '.join(dataset_names)}"
            )
    return Renaming.of(dataset_names, for_dataset), Renaming.of(model_names, for_model)
