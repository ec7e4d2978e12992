"""The journal as a YOLO dataset: the user's labels where there are any, and ours elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detect.images import SUFFIXES
from detect.journal.corrections import (
    LABELS,
    Choices,
    LabelCorrection,
    keep_users_version,
    load_label_corrections,
)
from detect.journal.entries import Entry
from detect.journal.index import INDEX, Index
from detect.journal.notes import dump_note
from detect.journal.splits import Splits
from render.geometry import yolo_lines
from toolkit.core.errors import InputError
from toolkit.core.names import name_key
from toolkit.support.files import read_text
from toolkit.support.output_folder import OutputFolder
from toolkit.support.ownership import Standing

_USERS = (Standing.EDITED, Standing.FOREIGN)


def read_index(folder: Path) -> Index | None:
    if not (folder / INDEX).exists():
        return None
    try:
        return Index(read_text(folder / INDEX))
    except InputError as error:
        raise InputError(f"{folder / INDEX}: {error}; mend it, or remove it to get the last good one back") from error


class JournalDataset:
    """Opening it takes note of whatever the user has changed in the dataset since the last run."""

    def __init__(self, output: OutputFolder, entries: Sequence[Entry], model_names: Sequence[str]) -> None:
        self._output, self._model_names = output, model_names
        self._choices = Choices.load(output)
        last_seen = Index(self._choices.index) if self._choices.index else None
        self._index = read_index(output.folder) or last_seen or Index.new(model_names)
        if last_seen:
            self._choices.note_renames(last_seen.names, self._index.names)
        self._choices.index = self._index.text
        self._splits = Splits(output, self._index, self._choices, {entry.digest: entry.name for entry in entries})
        self.corrections = load_label_corrections(output)
        edited = [entry for entry in entries if output.standing(entry.label_file) in _USERS]
        for entry in edited:
            self._note_correction(entry)
        self._choices.save(output)
        output.publish()
        output.amend_ledger(theirs=[entry.label_file for entry in edited])  # so that undoing an edit is an edit too

    def _label_text(self, entry: Entry) -> str:
        return (self._output.folder / entry.label_file).read_bytes().decode(errors="surrogateescape")

    def _note_correction(self, entry: Entry) -> None:
        text, known = self._label_text(entry), self.corrections.get(entry.name)
        if known is None or known.text != text:
            self.corrections[entry.name] = LabelCorrection.of(text, self._index.names)
            self._output.write(f"{LABELS}/{entry.name}.json", dump_note(self.corrections[entry.name]))

    def holds(self, entry: Entry) -> bool:
        """An unread chart has patterns that nobody has boxed, so as a negative it would teach a detector to miss them."""
        return entry.readable and (entry.boxes is not None or entry.name in self.corrections)

    def was_moved(self, entry: Entry) -> bool:
        """Whether the user has taken its picture to a folder of their own splits."""
        in_place = self._output.folder / entry.copy_file(in_dataset=True)
        return entry.name in self._splits.elsewhere and not in_place.exists()

    def holds_users_work(self, entry: Entry) -> bool:
        return (
            entry.name in self.corrections
            or self._choices.placed.get(entry.name) is not None
            or self._output.standing(entry.copy_file(in_dataset=True)) is Standing.EDITED
        )

    def forget(self, entries: Sequence[Entry]) -> None:
        """Their names may pass to other images."""
        for entry in entries:
            self._choices.placed.pop(entry.name, None)
        self._choices.save(self._output)

    def _class_name(self, name: str) -> str:
        return self._choices.renamed.get(name_key(name), name)

    def _with_every_class(self, entries: Sequence[Entry]) -> Index:
        names = [*self._model_names]
        names += [name for entry in entries for name, _ in entry.boxes or ()]
        names += [name for correction in self.corrections.values() for name in correction.names.values()]
        known = set(map(name_key, self._index.names))
        wanted = {name_key(name): name for name in map(self._class_name, dict.fromkeys(names))}
        added = [name for key, name in wanted.items() if key not in known]
        # An id that the user has used without naming it must not come to mean one of ours.
        unnamed = [number for correction in self.corrections.values() for number in correction.unnamed_ids]
        reserved = [f"class_{number}" for number in range(len(self._index.names), max(unnamed, default=-1) + 1)]
        return self._index.with_classes(reserved + added if added else [])

    def _members(self, entries: Sequence[Entry]) -> dict[str, str]:
        """Each image's file, by its name. Users may add labelled images of their own."""
        members = {entry.name: entry.copy_file(in_dataset=True) for entry in entries if self.holds(entry)}
        folder, known = self._output.folder, {entry.name for entry in entries}
        members = {
            name: file for name, file in members.items() if (folder / file).exists() or name in self._splits.elsewhere
        }
        for file in self._output.existing(["images/*"]):
            image = Path(file)
            labelled = image.stem not in known and (folder / "labels" / f"{image.stem}.txt").exists()
            if labelled and image.suffix.lower() in SUFFIXES:
                members[image.stem] = file
        return members

    def write(self, entries: Sequence[Entry]) -> None:
        output, index = self._output, self._with_every_class(entries)
        members = self._members(entries)
        texts = self._splits.list_files(members) | {INDEX: index.text}
        changed = {name: text for name, text in texts.items() if not _reads(output.folder / name, text)}
        for name in changed:
            keep_users_version(output, name)
        for name, text in changed.items():
            output.write(name, text)

        ids = {name_key(name): number for number, name in reversed(list(enumerate(index.names)))}
        labelled = [entry for entry in entries if entry.name in members and not self.was_moved(entry)]
        for entry in labelled:
            self._write_label(entry, ids)
        self._choices.index = index.text
        self._choices.save(output)
        output.publish(retire=[entry.label_file for entry in entries if entry.name not in members])

    def _write_label(self, entry: Entry, ids: dict[str, int]) -> None:
        def class_id(name: str) -> int:
            return ids[name_key(self._class_name(name))]

        output, correction = self._output, self.corrections.get(entry.name)
        if correction is None:
            labels = np.array([class_id(name) for name, _ in entry.boxes or ()], int)
            boxes = np.array([box for _, box in entry.boxes or ()]).reshape(-1, 4)
            text = yolo_lines(labels, boxes, entry.record.width or 0, entry.record.height or 0)
        else:
            text = correction.renumbered(class_id)
            reordered = text != correction.text  # the user has moved its classes since
            if reordered and output.standing(entry.label_file) in _USERS and self._label_text(entry) == correction.text:
                output.amend_ledger(ours=[entry.label_file])
        output.write_if_changed(entry.label_file, text.encode(errors="surrogateescape"))


def _reads(path: Path, text: str) -> bool:
    return path.is_file() and read_text(path) == text
