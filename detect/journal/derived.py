"""The pictures and tables of one entry, made from its image and its record alone."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from detect.journal.entries import Entry
from detect.page.pages import zoomed_crop
from detect.results import CandleRow, annotated
from render.picture import encoded
from toolkit.core.arrays import ImageArray
from toolkit.support.tables import as_cell_text


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Excel needs the byte-order mark."""
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(header)
    for row in rows:
        writer.writerow(map(as_cell_text, row))
    return text.getvalue().encode("utf-8-sig", errors="replace")


def pictures(entry: Entry, image: ImageArray, rows: Sequence[CandleRow]) -> dict[str, bytes]:
    patterns = entry.record.patterns
    files = {entry.annotated_file: encoded(annotated(image, patterns, rows))}
    for file, pattern in zip(entry.crop_files, patterns, strict=True):
        candles = 2 if pattern.first is None or pattern.last is None else pattern.last - pattern.first + 1
        files[file] = encoded(zoomed_crop(image, pattern.annotation(), candles), ".jpg")
    return files


def candle_tables(entry: Entry, candles: Sequence[CandleRow]) -> dict[str, bytes]:
    files = {}
    for file, chart in zip(entry.table_files, entry.charts, strict=True):
        rows = [[n, *candle.values()] for n, candle in enumerate(candles) if candle["chart"] == chart]
        if rows:
            files[file] = csv_bytes(["candle", *candles[0]], rows)
    return files
