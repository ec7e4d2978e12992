"""The folder of `detect --out`. Each run adds to it, and reads only the images that are new to it."""

from __future__ import annotations

import json
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from detect.detector import Detection, Detector
from detect.images import SUFFIXES, load_image
from detect.journal import derived
from detect.journal.corrections import LABELS
from detect.journal.dataset import JournalDataset
from detect.journal.entries import Entry, load_entries, source_of, unused_name
from detect.journal.index import INDEX, LISTS
from detect.journal.migration import migrate
from detect.journal.notes import dump_note
from detect.journal.report import REPORT, TABLE, write_report
from detect.results import CandleRow, ImageRecord
from detect.sources import JOURNAL_COMMAND, Scan, images_to_read
from toolkit.core.arguments import check_jobs, check_path, check_switches
from toolkit.core.errors import InputError
from toolkit.models import model_file
from toolkit.support.console import log
from toolkit.support.files import PathLike
from toolkit.support.ledger import digest, file_digest, owner
from toolkit.support.onnx_file import shipped
from toolkit.support.output_folder import OutputFolder
from toolkit.support.parallel import in_parallel

_PUBLISH_SECONDS = 5  # the most work that a kill loses
_NAMED_PARTS = ("images", "unread", "labels", "annotated", "candles", LABELS)


def update_journal(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    settings: Detection = Detection(),
    *,
    overwrite: bool = False,
    jobs: int = -1,
) -> list[ImageRecord]:
    """Add screenshots to a results folder, as `detect --out` does.

    Args:
        paths: Images, folders or wildcards.
        out: The results folder. Only the images that are new to it, or that it read with other settings, are read.
        overwrite: Write beside other files in a folder that is not yet a results folder.
        jobs: How many cores to use; -1 means all.

    Returns:
        What was found in each of those images, in order.

    >>> import detect
    >>> [record.status for record in detect.update_journal(detect.find_images(), "results")]
    ['ok', 'ok', 'ok']
    """
    check_path("out", out)
    check_switches(overwrite=overwrite)
    check_jobs(jobs)
    detector = Detector(settings)
    return list(add_to_journal(Path(out), detector, images_to_read(paths, Path(out)), overwrite, jobs))


def add_to_journal(
    folder: Path, detector: Detector, scan: Scan, overwrite: bool = False, jobs: int = -1
) -> Iterator[ImageRecord]:
    """Each scanned image's record, in order. The dataset and the report are written after the last."""
    inputs = [*scan.images, model_file(detector.settings.model), *detector.settings.choice.files()]
    with OutputFolder(folder, JOURNAL_COMMAND, inputs, overwrite) as output:
        if owner(folder) is None:
            output.require_free([INDEX, *LISTS.values(), REPORT, TABLE])
        migrate(output)
        yield from _Journal(output, detector, jobs).update(scan)


def _digest_if_readable(path: Path) -> str | None:
    try:
        return file_digest(path) if path.is_file() else None
    except OSError:
        return None


def _settings(detector: Detector) -> str:
    """Changes with anything that could change what is found, but not with where the model file lies."""
    source = detector.settings.model
    if file := model_file(source):
        model = file_digest(file)
    else:  # nothing tells whether a user's own object has changed, so its images are always read again
        model = source if isinstance(source, str) else uuid.uuid4().hex
    options = asdict(replace(detector.settings, model=model, patterns=None))
    rules = [rule.to_toml() for rule in getattr(detector.model, "rules", ())]
    finder = [file_digest(shipped(name)) for name in ("spotter", "reader")]
    return digest(json.dumps([options, detector.names, rules, finder, version("candlesight")]).encode())


class _Journal:
    def __init__(self, output: OutputFolder, detector: Detector, jobs: int) -> None:
        self._output, self._detector, self._jobs = output, detector, jobs
        self._root, self._settings = output.folder.resolve(), _settings(detector)
        self._entries = {entry.name: entry for entry in load_entries(output.folder)}
        self._dataset = self._open_dataset()
        self._retire: list[str] = []
        self._published_at = time.monotonic()

    def _open_dataset(self) -> JournalDataset:
        return JournalDataset(self._output, list(self._entries.values()), self._detector.names)

    def update(self, scan: Scan) -> Iterator[ImageRecord]:
        digests = list(in_parallel(_digest_if_readable, scan.images, self._jobs))
        seen: dict[str, list[Path]] = defaultdict(list)
        for path, content in zip(scan.images, digests, strict=True):
            if content:
                seen[content].append(path)
        self._follow_sources(seen, scan)

        known = {entry.digest: entry for entry in reversed(self._entries.values())}
        known |= self._new_entries({content: paths for content, paths in seen.items() if content not in known})
        stale = {content: known[content] for content in seen if self._is_stale(known[content])}
        readings = in_parallel(lambda entry: self._read(entry, seen[entry.digest][0]), stale.values(), self._jobs)
        waiting = set(stale)
        for path, content in zip(scan.images, digests, strict=True):
            if content is None:
                yield self._detector.attempt(path).record()
                continue
            if content in waiting:
                waiting.remove(content)
                entry, files = next(readings)
                self._enter(entry, files)
                known[content] = entry
            yield replace(known[content].record, file=str(path), candles=self._candles(known[content]))

        self._publish()
        self._dataset = self._open_dataset()  # the user may have gone on correcting meanwhile
        self._restore_missing_files()
        entries = list(self._entries.values())
        self._dataset.write(entries)
        report = write_report(self._output, entries, self._dataset.corrections)
        log.info("%d images were new or changed; the results hold %d. Open %s", len(stale), len(entries), report)

    def _follow_sources(self, seen: dict[str, list[Path]], scan: Scan) -> None:
        """Note where each image now is. One that has gone from a scanned folder leaves, unless the user worked on it."""
        now = {content: [source_of(path, self._root) for path in paths] for content, paths in seen.items()}
        holds = {source: content for content, sources in now.items() for source in sources}
        scanned = [folder.resolve() for folder in scan.folders]

        def is_gone(source: str, entry: Entry) -> bool:
            if source in holds:
                return holds[source] != entry.digest
            path = Path(os.path.normpath(self._root / source))
            # Elsewhere, a missing file may only be on a disk that is not plugged in.
            would_be_seen = entry.digest in seen or any(map(path.is_relative_to, scanned))
            return would_be_seen and not os.path.lexists(path)

        left = []
        for entry in list(self._entries.values()):
            found = [s for s in now.get(entry.digest, ()) if not (s in entry.copy_files and s in self._output.written)]
            sources = [source for source in entry.sources if not is_gone(source, entry)] + found
            if entry.sources and not sources and entry.digest not in seen and not self._dataset.holds_users_work(entry):
                self._retire += entry.all_files
                left.append(self._entries.pop(entry.name))
            elif sources or entry.digest in seen:
                entry.set_sources(sources, self._root)
                self._output.write_if_changed(entry.note_file, dump_note(entry))
        self._dataset.forget(left)
        self._publish()
        if left:
            log.info("%d images left the results, because they are no longer where they were scanned", len(left))

    def _new_entries(self, seen: dict[str, list[Path]]) -> dict[str, Entry]:
        if not seen:
            return {}
        files = [Path(name) for name in self._output.existing(f"{part}/*" for part in _NAMED_PARTS)]
        taken = {name.casefold() for name in (*self._entries, *(file.stem for file in files))}
        # An image that already lies in images/, perhaps with a label, keeps its name there.
        strays = [file for file in files if file.parent.name == "images" and file.stem not in self._entries]
        present = {_digest_if_readable(self._root / file): file for file in strays}
        entries = {}
        for content, paths in seen.items():
            if file := present.get(content):
                entry = Entry(file.stem, content, file.suffix)
            else:
                suffix = paths[0].suffix.lower()  # YOLO tools go by the suffix, though they decode by content
                entry = Entry(unused_name(paths[0].stem, taken), content, suffix if suffix in SUFFIXES else ".png")
            entry.set_sources([source_of(path, self._root) for path in paths], self._root)
            entries[content] = entry
        return entries

    def _is_stale(self, entry: Entry) -> bool:
        return entry.settings != self._settings or not entry.readable or not (self._root / entry.candles_file).exists()

    def _read(self, entry: Entry, path: Path) -> tuple[Entry, dict[str, bytes]]:
        """The entry as it now reads, and its files. This runs in a worker; only the main thread writes."""
        result = self._detector.attempt(path)
        record = result.record()
        entry = replace(entry, settings=self._settings, model=self._detector.model_name, boxes=None)
        entry.set_record(record)
        files = {entry.candles_file: json.dumps(record.candles).encode()}
        if result.image is not None:
            if result.read_whole:
                entry.boxes = [(pattern.name, list(pattern.box)) for pattern in (*result.earlier, *result.patterns)]
            files |= derived.pictures(entry, result.image, record.candles) | derived.candle_tables(
                entry, record.candles
            )
            if not self._dataset.was_moved(entry):
                files |= self._copy(entry, path)
        return entry, files

    def _copy(self, entry: Entry, source: Path) -> dict[str, bytes]:
        name = entry.copy_file(self._dataset.holds(entry))
        return {} if (self._root / name).exists() else {name: source.read_bytes()}

    def _enter(self, entry: Entry, files: dict[str, bytes]) -> None:
        if earlier := self._entries.get(entry.name):
            self._retire += set(earlier.derived_files) - set(entry.derived_files)
        self._entries[entry.name] = entry
        self._write(files | {entry.note_file: dump_note(entry).encode()})

    def _write(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            self._output.write_if_changed(name, content)
        if time.monotonic() - self._published_at > _PUBLISH_SECONDS:
            self._publish()

    def _publish(self) -> None:
        self._output.publish(self._retire)
        self._retire, self._published_at = [], time.monotonic()

    def _candles(self, entry: Entry) -> tuple[CandleRow, ...]:
        for folder in (self._output.stage, self._root):
            if (folder / entry.candles_file).exists():
                return tuple(json.loads((folder / entry.candles_file).read_bytes()))
        return ()

    def _restore_missing_files(self) -> None:
        present = set(
            self._output.existing(f"{part}/*" for part in ("images", "unread", "annotated", "crops", "candles"))
        )
        jobs = []
        for entry in (entry for entry in self._entries.values() if entry.readable):
            in_dataset = self._dataset.holds(entry)
            wanted = entry.derived_files + ([] if self._dataset.was_moved(entry) else [entry.copy_file(in_dataset)])
            missing = [name for name in wanted if name not in present]
            if missing or entry.copy_file(not in_dataset) in present:
                jobs.append((entry, missing, self._candles(entry)))
        for (entry, missing, _), files in zip(
            jobs, in_parallel(lambda job: self._remade(*job), jobs, self._jobs), strict=True
        ):
            if files is None:
                log.warning(
                    "%s: neither the screenshot nor its copy is left, so %s cannot be made", entry.file, missing[0]
                )
            else:
                self._retire.append(entry.copy_file(not self._dataset.holds(entry)))
                self._write(files)
        self._publish()

    def _remade(self, entry: Entry, missing: Sequence[str], candles: Sequence[CandleRow]) -> dict[str, bytes] | None:
        """None if the image itself is lost."""
        files = derived.candle_tables(entry, candles)
        if set(missing) - set(entry.table_files):
            places = (*entry.copy_files, *entry.sources)
            image = next((self._root / p for p in places if _digest_if_readable(self._root / p) == entry.digest), None)
            if image is None:
                return None
            try:
                files |= derived.pictures(entry, load_image(image), candles) | self._copy(entry, image)
            except InputError:
                return None
        return {name: content for name, content in files.items() if name in missing}
