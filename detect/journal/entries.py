"""One entry for each different image: where it came from, and what was found in it."""

from __future__ import annotations

import os
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from detect.journal.notes import NewerFormat, load_note
from detect.results import ImageRecord
from toolkit.core.errors import InputError
from toolkit.support.console import log

ENTRIES = ".journal/entries"
_LONGEST_NAME = 120  # bytes; file systems allow 255, and we add numbers and suffixes
_BREAKS_A_LINE = ("Cc", "Cs", "Zl", "Zp")  # Unicode categories; list files hold one name a line


@dataclass
class Entry:
    name: str  # of its files in the journal; it never changes, so a correction stays with its image
    digest: str  # of the image's bytes, by which it is known
    suffix: str
    file: str = ""  # what the report calls it
    sources: list[str] = field(default_factory=list)  # the user's files, relative to the journal
    settings: str = ""  # a digest of the model and options that read it
    model: str = ""
    record: ImageRecord = ImageRecord()  # without its file and its candles
    charts: list[int] = field(default_factory=list)
    boxes: list[tuple[str, list[float]]] | None = None  # every pattern's name and xyxy; None unless all was read

    @property
    def readable(self) -> bool:
        return self.record.status != "error"

    @property
    def note_file(self) -> str:
        return f"{ENTRIES}/{self.name}.json"

    @property
    def candles_file(self) -> str:
        """Apart from the note, so that a large journal opens quickly."""
        return f".journal/candles/{self.name}.json"

    @property
    def label_file(self) -> str:
        return f"labels/{self.name}.txt"

    @property
    def annotated_file(self) -> str:
        return f"annotated/{self.name}.png"

    @property
    def crop_files(self) -> list[str]:
        return [f"crops/{self.name}.{n}.jpg" for n in range(len(self.record.patterns))]

    @property
    def table_files(self) -> list[str]:
        return [f"candles/{self.name}{f'.chart{chart}' if chart else ''}.csv" for chart in self.charts]

    def copy_file(self, in_dataset: bool) -> str:
        return f"{'images' if in_dataset else 'unread'}/{self.name}{self.suffix}"

    @property
    def copy_files(self) -> list[str]:
        """Both places where its copy may lie."""
        return [self.copy_file(in_dataset=True), self.copy_file(in_dataset=False)]

    @property
    def derived_files(self) -> list[str]:
        """Those that can be made again from the image and the record."""
        return [self.annotated_file, *self.crop_files, *self.table_files] if self.readable else []

    @property
    def all_files(self) -> list[str]:
        return [*self.derived_files, *self.copy_files, self.label_file, self.candles_file, self.note_file]

    def set_record(self, record: ImageRecord) -> None:
        self.record = replace(record, file=None, candles=())
        self.charts = sorted({candle["chart"] for candle in record.candles})

    def set_sources(self, sources: list[str], journal: Path) -> None:
        self.sources = list(dict.fromkeys(sources))
        if sources:
            self.file = relative(os.path.join(journal, sources[0]), journal.parent)


def relative(path: str | Path, start: Path) -> str:
    """With forward slashes, so that a journal can move between systems."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # Windows has no relative path to another drive
        return Path(path).as_posix()


def source_of(path: Path, journal: Path) -> str:
    """How a journal stores the place of a user's file. A link counts as a file of its own."""
    return relative(path.parent.resolve() / path.name, journal)


def load_entries(folder: Path) -> list[Entry]:
    entries = []
    for path in sorted((folder / ENTRIES).glob("[!.]*.json")):
        try:
            entries.append(load_note(path, Entry))
        except NewerFormat:
            raise
        except InputError as error:
            log.warning("%s. Its image is read again when it is next scanned.", error)
    return entries


def unused_name(stem: str, taken: set[str]) -> str:
    """The file's own stem if that is free, or else with a number. `taken` is casefolded, as some disks are."""
    plain = "".join("_" if unicodedata.category(c) in _BREAKS_A_LINE or c in "?\\" else c for c in stem)
    name = stem = plain.encode()[:_LONGEST_NAME].decode(errors="ignore").lstrip(".~$ ").rstrip() or "image"
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.casefold())
    return name
