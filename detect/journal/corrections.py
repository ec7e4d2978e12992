"""What the user changed, kept in corrections/ by class name and apart from all that we compute."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from detect.journal.notes import dump_note, load_note
from toolkit.core.names import name_key
from toolkit.support.console import log
from toolkit.support.ledger import digest
from toolkit.support.output_folder import OutputFolder
from toolkit.support.ownership import Standing

LABELS = "corrections/labels"
_CHOICES = "corrections/dataset.json"
_CLASS_ID = re.compile(r"^([\ufeff \t]*)(\d{1,4})(?=[ \t])", re.MULTILINE)


@dataclass
class LabelCorrection:
    """A label file as the user saved it, with what its class ids meant then."""

    text: str
    names: dict[str, str]

    @classmethod
    def of(cls, text: str, names: Sequence[str]) -> LabelCorrection:
        return cls(text, {str(number): names[number] for number in _class_ids(text) if number < len(names)})

    @property
    def unnamed_ids(self) -> list[int]:
        """Ids that the user has used, but not yet added to data.yaml."""
        return [number for number in _class_ids(self.text) if str(number) not in self.names]

    def renumbered(self, class_id: Callable[[str], int]) -> str:
        def present_id(match: re.Match[str]) -> str:
            name = self.names.get(match[2])
            return match[0] if name is None else f"{match[1]}{class_id(name)}"

        return _CLASS_ID.sub(present_id, self.text)


def _class_ids(text: str) -> list[int]:
    return sorted({int(number) for _, number in _CLASS_ID.findall(text)})


@dataclass
class Choices:
    """The user's classes and splits."""

    index: str = ""  # data.yaml as it was last seen
    renamed: dict[str, str] = field(default_factory=dict)  # the user's name for a class, by the key of its former one
    placed: dict[str, str | None] = field(default_factory=dict)  # the user's split for an image; None leaves it out
    listed: dict[str, str | None] = field(default_factory=dict)  # every image's split as it was last seen
    own_val: bool = False  # the user has chosen the val images, so we add none

    @classmethod
    def load(cls, output: OutputFolder) -> Choices:
        path = output.folder / _CHOICES
        return load_note(path, cls) if path.exists() else cls()

    def save(self, output: OutputFolder) -> None:
        output.write_if_changed(_CHOICES, dump_note(self))

    def note_renames(self, before: Sequence[str], now: Sequence[str]) -> None:
        """A new name in the place of a vanished one is that class renamed, unless the list was cut short."""
        old_keys, new_keys = set(map(name_key, before)), set(map(name_key, now))
        for old, new in zip(before, now if len(now) >= len(before) else (), strict=False):
            removed = not new or new.isdecimal()  # an id without a name goes by its number
            if name_key(old) not in new_keys and name_key(new) not in old_keys and not removed:
                log.info("The class %s has been renamed, so it is labelled %s from now on", old, new)
                self.renamed = {key: new if name == old else name for key, name in self.renamed.items()}
                self.renamed[name_key(old)] = new
        self.renamed = {key: name for key, name in self.renamed.items() if key not in new_keys}


def load_label_corrections(output: OutputFolder) -> dict[str, LabelCorrection]:
    return {path.stem: load_note(path, LabelCorrection) for path in (output.folder / LABELS).glob("[!.]*.json")}


def keep_users_version(output: OutputFolder, name: str) -> None:
    """Before we add to a file that the user has edited, copy it to corrections/earlier/."""
    if output.standing(name) in (Standing.EDITED, Standing.FOREIGN, Standing.UNVERIFIED):
        content = (output.folder / name).read_bytes()
        stem, _, suffix = name.rpartition(".")
        output.write_if_changed(f"corrections/earlier/{stem}-{digest(content)[:8]}.{suffix}", content)
        output.publish()
        output.amend_ledger(ours=[name])
