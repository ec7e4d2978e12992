"""The journal's data.yaml. Users add to it, so it is edited in place and never written anew."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import yaml

from detect.datasets.index import checked_names, split_name, yaml_settings
from render.dataset.data_yaml import data_yaml

INDEX = "data.yaml"
LISTS = {"train": "train.txt", "val": "val.txt"}


class Index:
    def __init__(self, text: str) -> None:
        """Raises InputError for text that is damaged, or lists no classes."""
        self.text, self._settings = text, yaml_settings(text)
        self.names = checked_names(self._settings.get("names"))

    @classmethod
    def new(cls, names: Sequence[str]) -> Index:
        return cls(data_yaml(names, LISTS, "Model-labelled: correct labels/ before training."))

    def places(self, split: str) -> list[str]:
        """The folders and list files that make up a split."""
        places = []
        for key, value in self._settings.items():
            if split_name(key) == split:
                places += value if isinstance(value, list) else [value]
        return [str(place).replace("\\", "/").removeprefix("./").rstrip("/") for place in places if place]

    def _node(self, key: str) -> Any:
        root: Any = yaml.compose(self.text, yaml.BaseLoader)
        return next((value for name, value in root.value if name.value == key), None)

    def with_value(self, key: str, value: object) -> Index:
        """Unchanged if it lacks the key."""
        node = self._node(key)
        if node is None:
            return self
        return Index(f"{self.text[: node.start_mark.index]}{value}{self.text[node.end_mark.index :]}")

    def with_classes(self, added: Sequence[str]) -> Index:
        """New classes come after the others, written as those are, so no id changes its meaning."""
        if not added:
            return self
        node = self._node("names")
        numbered = isinstance(node, yaml.MappingNode)
        end = (node.value[-1][1] if numbered else node.value[-1]).end_mark.index
        items = [
            f"{number}: {_quoted(name)}" if numbered else _quoted(name)
            for number, name in enumerate(added, len(self.names))
        ]
        if node.flow_style:
            insertion = "".join(f", {item}" for item in items)
        else:
            end += len(self.text[end:].partition("\n")[0].removesuffix("\r"))  # past any comment on that line
            newline = "\r\n" if "\r\n" in self.text else "\n"
            start = newline + " " * node.start_mark.column + ("" if numbered else "- ")
            insertion = "".join(start + item for item in items)
        return Index(self.text[:end] + insertion + self.text[end:]).with_value("nc", len(self.names) + len(added))


def _quoted(name: str) -> str:
    """YAML reads some plain words, such as no and null, as other things."""
    return name if name.isidentifier() and yaml.safe_load(name) == name else json.dumps(name, ensure_ascii=False)
