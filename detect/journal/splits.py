"""Which images are in train and val. The user's placing wins, and no image is in both."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from detect.images import SUFFIXES
from detect.journal.corrections import Choices
from detect.journal.index import LISTS, Index
from render.dataset.settings import SPLITS
from toolkit.support.files import read_text, walk
from toolkit.support.ledger import digest, file_digest
from toolkit.support.output_folder import OutputFolder

_ONE_VAL_IN = 5  # journals are small, so the usual tenth would leave too few to score on


class Splits:
    """Reads the splits as they stand, and notes in `choices` what the user has changed."""

    def __init__(self, output: OutputFolder, index: Index, choices: Choices, names: Mapping[str, str]) -> None:
        """`names` gives each entry's name by its image's digest."""
        self._folder, self._choices, self._names = Path(os.path.abspath(output.folder)), choices, names
        self._lists = {split: name for split, name in LISTS.items() if name in index.places(split)}
        self.elsewhere: set[str] = set()  # entries that the user's splits hold outside images/
        edited = {split for split, name in self._lists.items() if output.standing(name).protected}
        missing = {split for split, name in self._lists.items() if not (self._folder / name).exists()}
        choices.own_val |= "val" in edited

        present: dict[str, str] = {}
        for split in SPLITS:  # a later one wins
            for place in index.places(split):
                found = dict.fromkeys(self._names_in(place), split)
                present |= found
                is_ours = place == self._lists.get(split) and not (split == "val" and split in edited)
                if not is_ours and place != "images":
                    choices.placed |= found
        for name, before in choices.listed.items():
            now = present.get(name)
            if now == before or (now is None and before in missing):
                continue
            if now is None and "train" not in edited:  # the user has chosen other val or test images
                choices.placed.pop(name, None)
                choices.listed[name] = "train"
            else:
                choices.placed[name] = choices.listed[name] = now

    def _lines(self, place: str) -> list[str]:
        path = self._folder / place
        return read_text(path).splitlines(keepends=True) if path.is_file() else []

    def _name_of(self, line: str | Path, start: Path) -> str | None:
        """What the journal calls the image at a path, wherever the user has put it."""
        image = Path(os.path.normpath(start / str(line).strip().replace("\\", "/")))
        if image.suffix.lower() not in SUFFIXES:
            return None
        if image.parent == self._folder / "images":
            return image.stem
        if not os.path.isfile(image):  # a path from before the journal moved
            return image.stem if image.parent.name == "images" else None
        if name := self._names.get(file_digest(image)):
            self.elsewhere.add(name)
        return name

    def _names_in(self, place: str) -> list[str]:
        path = self._folder / place
        images = walk(path) if path.is_dir() else self._lines(place)
        return [name for image in images if (name := self._name_of(image, path.parent))]

    def _assign(self, members: Mapping[str, str]) -> dict[str, str | None]:
        choices, assigned = self._choices, {}
        val_is_open = "val" in self._lists and not choices.own_val
        for name in members:
            by_lot = "val" if val_is_open and int(digest(name.encode()), 16) % _ONE_VAL_IN == 0 else "train"
            assigned[name] = choices.placed.get(name, choices.listed.get(name) or by_lot)
        free = [name for name in members if name not in choices.placed]
        free.sort(key=lambda name: name not in choices.listed)  # the newest move first
        for split in ("train", "val"):
            others = [name for name in free if assigned[name] != split]
            can_spare = len(others) > (split == "val")  # a lone image is for training
            if val_is_open and can_spare and split not in assigned.values():
                assigned[others[-1]] = split
        return assigned

    def list_files(self, members: Mapping[str, str]) -> dict[str, str]:
        """The text of our list files, for `members`: each image's file by its name. Other lines stay."""
        assigned = self._assign(members)
        known = self._choices.listed.keys() | assigned.keys()
        self._choices.listed = assigned
        texts = {}
        for split, place in self._lists.items():
            lines, present = [], set()
            for line in self._lines(place):
                name = self._name_of(line, self._folder)
                if name not in known or assigned.get(name or "") == split:
                    lines.append(line)
                    present.add(name)
            added = [f"./{members[name]}\n" for name in members if assigned[name] == split and name not in present]
            if added and lines and not lines[-1].endswith("\n"):
                lines.append("\n")
            texts[place] = "".join(lines + added)
        return texts
