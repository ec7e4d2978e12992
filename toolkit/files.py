"""Finding users' files, and writing ours so that nothing partial ever looks complete."""

from __future__ import annotations

import glob
import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from toolkit.errors import InputError

PathLike = str | os.PathLike[str]
MARKER = ".candlesight"  # names the command that wrote a folder
_MAX_MEGABYTES = 2048
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1250", "cp1251", "gb18030"]


def expand(patterns: Iterable[PathLike]) -> list[Path]:
    """Expand wildcards, which Windows shells leave to us. What matches nothing stays as typed."""
    paths: list[Path] = []
    for pattern in map(os.path.expanduser, patterns):
        matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        paths += map(Path, matches or [pattern])
    return paths


def owner(folder: Path) -> str | None:
    """The command that wrote `folder`, if one of ours did."""
    marker = folder / MARKER
    return marker.read_text(encoding="utf-8").strip() if marker.is_file() else None


def written_by(path: Path, command: str | None) -> bool:
    """Whether `path` lies in an output folder of `command`."""
    path = path.absolute()
    return command is not None and any(owner(folder) == command for folder in (path, *path.parents))


def walk(folder: Path, skip_output_of: str | None = None) -> Iterator[Path]:
    """The visible files under `folder`, in a stable order."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and (skip_output_of is None or owner(Path(parent, name)) != skip_output_of)
        )
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))


def claim(folder: Path, command: str, overwrite: bool = False) -> None:
    """Make `folder` the output of `command`, unless it holds somebody else's files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the output needs a folder")
    if folder.exists() and owner(folder) != command and not overwrite and any(walk(folder)):
        raise InputError(f"{folder} already holds other files; choose a new or empty folder, or add --overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / MARKER, command)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".partial-{path.name}")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
        data = b"".join(islice(iter(lambda: stream.read(1 << 16), b""), 16 * _MAX_MEGABYTES + 1))
    if len(data) > _MAX_MEGABYTES << 20:
        raise InputError("it holds more than the limit of 2 GB of text; split it")
    if data.isascii() and b"\0" not in data:  # a dataset has a label file for every picture, so this must be quick
        return data.decode()
    import charset_normalizer

    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.9)
    text = min(
        readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset or "\0" in str(reading), default=None
    )
    if text is None:
        raise InputError("it is not a text file")
    return str(text)


def write_text(path: Path, text: str) -> None:
    with writing(path) as aside:
        aside.write_text(text, encoding="utf-8", newline="\n")
