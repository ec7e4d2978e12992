"""The folder of `detect --out`. Run again, it does only new and changed images."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from detect.detector import Detector, in_parallel
from detect.reports.pages import Card, Section, write_page, zoomed_crop
from detect.results import PATTERN_COLUMNS, Result, pattern_row
from render.geometry import yolo_lines
from render.picture import save_image
from toolkit.console import log
from toolkit.files import claim, write_text, writing
from toolkit.onnx_file import shipped

COMMAND = "detect"
Record = dict[str, Any]
_PARTS = ("annotated", "crops", "candles", "images", "labels", ".done")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Excel needs the byte-order mark, and would run text that starts like a formula."""
    with writing(path) as aside, aside.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        writer.writerows(
            [f"'{c}" if isinstance(c, str) and c.startswith(tuple("=+-@\t\r")) else c for c in row] for row in rows
        )


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def _table_name(name: str, chart: int) -> str:
    return f"{name}.chart{chart}.csv" if chart else f"{name}.csv"


class Journal:
    """Each image's note in .done/ is written last, so an image that a kill interrupted is done again."""

    def __init__(self, folder: Path, detector: Detector, overwrite: bool = False) -> None:
        claim(folder, COMMAND, overwrite)
        self.folder, self.detector = folder, detector
        for part in _PARTS:
            (folder / part).mkdir(exist_ok=True)
        files = [shipped("spotter"), shipped("reader"), getattr(getattr(detector.model, "file", None), "path", None)]
        self._settings = json.dumps([asdict(detector.settings), [_digest(file) for file in files if file]], default=str)
        self._names = {self._note(note.stem)["source"]: note.stem for note in (folder / ".done").glob("[!.]*.json")}
        self._taken = (
            {path.stem.casefold() for part in _PARTS for path in (folder / part).iterdir()} if overwrite else set()
        )
        self._taken |= {name.casefold() for name in self._names.values()}

    def _note(self, name: str) -> Record:
        try:
            return dict(json.loads((self.folder / ".done" / f"{name}.json").read_bytes()))
        except (OSError, ValueError):
            return {"source": None}

    def _name(self, path: Path) -> str:
        """Its own stem if that is free; equal names from other folders get a number."""
        source = os.path.abspath(path)
        if source not in self._names:
            name = stem = path.stem.lstrip(".")[:120].encode(errors="replace").decode().replace("?", "_") or "image"
            number = 1
            while name.casefold() in self._taken:
                name = f"{stem}-{(number := number + 1)}"
            self._names[source] = name
            self._taken.add(name.casefold())
        return self._names[source]

    def _write_files(
        self, path: Path, name: str, result: Result, image: np.ndarray, written_label: str | None
    ) -> str | None:
        save_image(self.folder / "annotated" / f"{name}.png", np.asarray(result.picture()))
        for n, pattern in enumerate(result.patterns):
            candles = 2 if pattern.first is None or pattern.last is None else pattern.last - pattern.first + 1
            save_image(
                self.folder / "crops" / f"{name}.{n}.jpg", zoomed_crop(image, pattern.box, pattern.name, candles)
            )
        records = result.candle_records()
        for chart in np.unique(result.chart).tolist():
            rows = [[n, *record.values()] for n, record in enumerate(records) if record["chart"] == chart]
            write_csv(
                self.folder / "candles" / _table_name(name, chart),
                ["candle", *records[0]],
                rows,
            )
        shutil.copyfile(path, self.folder / "images" / f"{name}{path.suffix.lower()}")
        label = self.folder / "labels" / f"{name}.txt"
        if written_label and label.exists() and _digest(label) != written_label:
            log.warning("%s has been edited, so it is kept as it is", label)
            return written_label
        write_text(label, yolo_lines(result.boxes.label, result.boxes.xyxy, image.shape[1], image.shape[0]))
        return _digest(label)

    def _visit(self, job: tuple[Path, str]) -> tuple[Record, bool]:
        path, name = job
        note, state = self._note(name), [_digest(path), self._settings]
        if note.get("state") == state and (self.folder / "annotated" / f"{name}.png").exists():
            return note["record"] | {"file": str(path)}, False
        result = self.detector.attempt(path)
        record = result.to_dict()
        if result.image is not None:
            for stale in note.get("files", ()):
                if str(Path(stale).parent) in _PARTS:
                    (self.folder / stale).unlink(missing_ok=True)
            label = self._write_files(path, name, result, result.image, note.get("label"))
            files = [f"crops/{name}.{n}.jpg" for n in range(len(result.patterns))]
            files += [f"candles/{_table_name(name, chart)}" for chart in np.unique(result.chart)]
            note = {"source": os.path.abspath(path), "state": state, "label": label, "files": files, "record": record}
            write_text(self.folder / ".done" / f"{name}.json", json.dumps(note))
        return record, True

    def update(self, paths: Sequence[Path], jobs: int = -1) -> Iterator[Record]:
        """Each image's record, in order. The report and the table are written after the last."""
        names = [self._name(path) for path in paths]
        cards: list[Card] = []
        rows, notes, statuses, fresh = [], [], Counter[str](), 0
        for name, (record, new) in zip(
            names, in_parallel(self._visit, zip(paths, names, strict=True), jobs), strict=True
        ):
            file, fresh = record["file"], fresh + new
            statuses[record["status"]] += 1
            notes += [(file, record["status"], note) for note in (record["message"], *record["warnings"]) if note]
            for n, pattern in enumerate(record["patterns"]):
                rows.append([file, *pattern_row(pattern)])
                tags = [tag for tag in ("provisional", "confirmed") if pattern[tag]]
                cards.append(
                    Card(
                        pattern["name"],
                        pattern["confidence"],
                        file,
                        f"crops/{name}.{n}.jpg",
                        f"annotated/{name}.png",
                        tags,
                        pattern["why"],
                    )
                )
            yield record
        write_csv(self.folder / "detections.csv", ["file", *PATTERN_COLUMNS], rows)
        index = {"train": "images", "val": "images", "names": dict(enumerate(self.detector.names))}
        write_text(
            self.folder / "data.yaml",
            "# Model-labelled: correct labels/ before training.\n"
            + yaml.safe_dump(index, allow_unicode=True, sort_keys=False),
        )
        tally = f"{statuses['ok']} read, {statuses['no_chart']} without a chart, {statuses['error']} unreadable"
        summary = f"{len(cards)} patterns in {len(paths)} images: {tally}."
        sections = (
            [Section(f"Notes on images ({len(notes)})", header=("file", "status", "note"), rows=notes, folded=True)]
            if notes
            else []
        )
        filters = {"provisional": "On the newest candle"}
        write_page(self.folder / "report.html", "Candlestick patterns", summary, sections, cards, filters)
        log.info(
            "%d images were new or changed, %d unchanged. Open %s",
            fresh,
            len(paths) - fresh,
            self.folder / "report.html",
        )
