"""The kinds of file that hold tables."""

from __future__ import annotations

import csv
import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import pandas as pd
import pyarrow as pa

from toolkit.core.errors import InputError
from toolkit.prices.json_tables import json_tables
from toolkit.prices.tables import NotPrices, Table, frame_table, text_table
from toolkit.prices.workbooks import sheets
from toolkit.support.files import read_text

_JSON = (".json", ".jsonl", ".ndjson")
_FEATHER = (".feather", ".arrow")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx", ".zip", *_FEATHER, *_JSON)
_MAX_BYTES = 2 << 30  # once unpacked
_DAMAGE = (
    ValueError, LookupError, TypeError, AttributeError, OverflowError, EOFError, SyntaxError, RuntimeError, csv.Error,
    gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException,
)  # fmt: skip


def unzipped(path: Path | PurePosixPath) -> PurePosixPath:
    """The file's name without its .gz."""
    return PurePosixPath(re.sub(r"(?i)\.gz$", "", path.name))


def is_general(path: Path) -> bool:
    """Whether files of this kind hold so many other things that one without prices is no fault in a folder."""
    return unzipped(path).suffix.lower() in (".zip", *_FEATHER, *_JSON)


@contextmanager
def _naming_damage(suffix: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise InputError("it is damaged, or too large for this computer's memory") from error
    except _DAMAGE as error:
        raise InputError(f"it is damaged, or not a {suffix or 'text'} file ({error})") from error


def _check_size(members: list[zipfile.ZipInfo]) -> None:
    """An archive states its members' sizes, and `zipfile` never unpacks more than that."""
    if sum(member.file_size for member in members) > _MAX_BYTES:
        raise InputError("it unpacks to more than the limit of 2 GB; split it")


def read_tables(path: Path, any_records: bool = True) -> list[tuple[str, Table]]:
    """A file's tables, each with its name inside the file if it has one: a sheet's, or a JSON key.

    With `any_records`, JSON that names no prices gives its list of records, whatever their keys.
    """
    suffix = path.suffix.lower()
    with _naming_damage(path.suffix):
        if suffix == ".parquet":
            tables = [("", frame_table(pd.read_parquet(path)))]
        elif suffix in _FEATHER:
            tables = [("", frame_table(pd.read_feather(path)))]
        elif suffix == ".xlsx":
            with zipfile.ZipFile(path) as archive:
                _check_size(archive.infolist())
            tables = list(sheets(path).items())
        else:
            text = read_text(path)
            is_json = unzipped(path).suffix.lower() in _JSON or re.match(r'\s*(\[\s*[\[{]|\{\s*")', text)
            tables = json_tables(text, any_records) if is_json else [("", text_table(text))]
    tables = [(name, table) for name, table in tables if any(cell.strip() for row in table.head for cell in row)]
    if not tables:
        raise NotPrices("it is empty")
    return tables


def zip_members(path: Path) -> Iterator[tuple[PurePosixPath, Path]]:
    """Each member that may hold prices: its name, and a copy that lasts until the next one is asked for."""
    with _naming_damage(".zip"), zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        members = []
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = PurePosixPath(member.filename)
            hidden = name.name.startswith((".", "~$"))
            if name.suffix.lower() in SUFFIXES and name.suffix.lower() != ".zip" and not (hidden or member.is_dir()):
                members.append(member)
        _check_size(members)
        for member in members:
            if member.flag_bits & 1:
                raise NotPrices("it needs a password; unpack it first")
            name = PurePosixPath(member.filename)
            # The name in the archive never becomes a path: it could point anywhere.
            inner = unzipped(name).suffix.lower()
            copy = Path(
                folder, "member" + (inner if inner in SUFFIXES else "") + ".gz" * (name.suffix.lower() == ".gz")
            )
            with archive.open(member) as packed, copy.open("wb") as target:
                shutil.copyfileobj(packed, target)
            yield name, copy
