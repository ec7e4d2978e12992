"""Brings a results folder of format 1, which knew images by their full paths, to the present format."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec

from detect.journal.corrections import keep_users_version
from detect.journal.dataset import read_index
from detect.journal.entries import Entry, source_of
from detect.journal.index import INDEX, LISTS
from detect.journal.notes import dump_note
from detect.pattern import Pattern
from detect.results import CandleRow, ImageRecord
from toolkit.core.spans import DIRECTION_NAMES
from toolkit.patterns.directions import direction_of
from toolkit.support.console import log
from toolkit.support.ledger import UNVERIFIED, file_digest
from toolkit.support.output_folder import OutputFolder

_NOTES = ".done/*.json"
_NOT_READ_WHOLE = ("was passed over", "none are reported", "there are too few")  # its only record of that


def _with_direction(pattern: Pattern) -> Pattern:
    """Format 1 left it to the name, and knew every pattern on its last candle."""
    return replace(pattern, direction=DIRECTION_NAMES[direction_of(pattern.name)], known_at=pattern.last)


def _entry(note_file: Path, copies: dict[str, str], journal: Path) -> tuple[Entry, str, tuple[CandleRow, ...]]:
    """Also the digest of the label that we wrote for it, and its candles."""
    note = json.loads(note_file.read_bytes())
    record, name = msgspec.convert(note["record"], ImageRecord), note_file.stem
    record = replace(record, patterns=tuple(map(_with_direction, record.patterns)))
    suffix = Path(copies.get(name, note["source"])).suffix.lower()
    model = Path(json.loads(note["state"][1])[0]["model"]).name
    entry = Entry(name, note["state"][0][:32], suffix, model=model)
    entry.set_record(record)
    source = Path(note["source"])
    entry.file = record.file if record.file and not os.path.isabs(record.file) else source.name
    if source.parent.is_dir():  # or else the project has moved, and the next scan will find the image by its content
        entry.set_sources([source_of(source, journal)], journal)
    doubted = any(words in warning for warning in record.warnings for words in _NOT_READ_WHOLE)
    if record.status == "ok" and not doubted:
        entry.boxes = [(pattern.name, list(pattern.box)) for pattern in record.patterns]
    return entry, (note["label"] or "")[:32], record.candles


def migrate(output: OutputFolder) -> None:
    note_files = output.existing([_NOTES])
    if not any(name in output.written for name in note_files):
        return
    folder, journal = output.folder, output.folder.resolve()
    if index := read_index(folder):
        for split, place in LISTS.items():
            if index.places(split) == ["images"]:  # val was train
                index = index.with_value(split, place)
        keep_users_version(output, INDEX)
        output.write(INDEX, index.text)

    copies = {Path(name).stem: name for name in output.existing(["images/*"])}
    alike: dict[str, list[Entry]] = defaultdict(list)
    candles, unchanged = {}, set()
    for note_file in note_files:
        try:
            entry, label, candles[Path(note_file).stem] = _entry(folder / note_file, copies, journal)
        except (ValueError, KeyError, TypeError, IndexError, msgspec.ValidationError):
            log.warning("%s is damaged; its image is read again when it is next scanned", folder / note_file)
            continue
        alike[entry.digest].append(entry)
        for name, written in ((entry.label_file, label), (entry.copy_file(in_dataset=True), entry.digest)):
            if (folder / name).is_file() and file_digest(folder / name) == written:
                unchanged.add(name)
    unverified = [name for name, content in output.written.items() if content == UNVERIFIED]
    users = {name for name in unverified if name.startswith(("labels/", "images/"))} - unchanged
    output.amend_ledger(ours=[*unchanged, *note_files], theirs=users)

    retire = []
    for entries in alike.values():
        # A moved folder's images were entered twice. Each one that the user corrected stays; or else the first.
        entries.sort(key=lambda entry: len(entry.name))
        corrected = [e for e in entries if e.label_file not in unchanged and (folder / e.label_file).exists()]
        kept = corrected or entries[:1]
        kept[0].set_sources([source for entry in entries for source in entry.sources], journal)
        for entry in kept:
            output.write(entry.note_file, dump_note(entry))
            output.write(entry.candles_file, json.dumps(candles[entry.name]))
        retire += [name for entry in entries if entry not in kept for name in entry.all_files]
    output.publish(retire=[*retire, *note_files])
    log.info("%s now has the present format", folder)
