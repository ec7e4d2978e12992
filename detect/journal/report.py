"""report.html and detections.csv, of every entry in the journal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from detect.journal.derived import csv_bytes
from detect.journal.entries import Entry
from detect.page.pages import Card, Section, write_page
from detect.pattern import PATTERN_COLUMNS
from toolkit.support.console import log
from toolkit.support.output_folder import OutputFolder

REPORT, TABLE = "report.html", "detections.csv"


def _cards(entry: Entry, corrected: bool) -> list[Card]:
    cards = []
    for pattern, crop in zip(entry.record.patterns, entry.crop_files, strict=True):
        flags = {"provisional": pattern.provisional, "confirmed": pattern.confirmed, "labels corrected": corrected}
        tags = [tag for tag, applies in flags.items() if applies]
        tags += [] if pattern.quality is None else [f"quality {pattern.quality:.2f}"]
        why = pattern.explanation or list(pattern.why)  # format 1 kept only the conditions' names
        cards.append(Card(pattern.name, pattern.confidence, entry.file, crop, entry.annotated_file, tags, why))
    return cards


def _notes(entry: Entry, corrected: bool) -> list[tuple[str, str, str]]:
    notes = [entry.record.message, *entry.record.warnings]
    if corrected:
        notes.append(f"the dataset has your {entry.label_file}; this page shows what the model found")
    elif entry.record.status == "ok" and entry.boxes is None:
        notes.append("not read whole, so it is left out of the dataset")
    return [(entry.file, entry.record.status, note) for note in notes if note]


def _summary(entries: Sequence[Entry], patterns: int) -> str:
    statuses = Counter(entry.record.status for entry in entries)
    tally = f"{statuses['ok']} read, {statuses['no_chart']} without a chart, {statuses['error']} unreadable"
    models = Counter(entry.model for entry in entries if entry.readable)
    mixed = ", ".join(f"{model} ({count})" for model, count in models.most_common())
    return f"{patterns} patterns in {len(entries)} images: {tally}." + (f" Models: {mixed}." * (len(models) > 1))


def write_report(output: OutputFolder, entries: Sequence[Entry], corrected: Collection[str]) -> Path:
    entries = sorted(entries, key=lambda entry: (entry.file, entry.name))
    report, table = output.free_name(REPORT), output.free_name(TABLE)
    for usual, name in ((REPORT, report), (TABLE, table)):
        if name != usual:
            log.warning("%s has been changed, so it is kept as it is; the new one is %s", output.folder / usual, name)
    rows = [[entry.file, *pattern.row()] for entry in entries for pattern in entry.record.patterns]
    output.write_if_changed(table, csv_bytes(["file", *PATTERN_COLUMNS], rows))
    cards = [card for entry in entries for card in _cards(entry, entry.name in corrected)]
    notes = [note for entry in entries for note in _notes(entry, entry.name in corrected)]
    section = Section(f"Notes on images ({len(notes)})", header=("file", "status", "note"), rows=notes, folded=True)
    summary, filters = _summary(entries, len(cards)), {"provisional": "On the newest candle"}
    write_page(output.stage / report, "Candlestick patterns", summary, [section] if notes else [], cards, filters)
    output.publish()
    return output.folder / report
