"""Finding and reading users' files, and writing ours so that nothing partial ever looks complete."""

from __future__ import annotations

import glob
import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from toolkit.core.errors import InputError
from toolkit.support.ledger import MARKER, SET_ASIDE, digest, written_names

PathLike = str | os.PathLike[str]
_MAX_MEGABYTES = 2048
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1250", "cp1251", "gb18030"]


def expand(patterns: Iterable[PathLike]) -> list[Path]:
    """Expand wildcards, which Windows shells leave to us. What matches nothing stays as typed."""
    paths: list[Path] = []
    for pattern in map(os.path.expanduser, patterns):
        matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        paths += map(Path, matches or [pattern])
    return paths


def walk(folder: Path) -> Iterator[Path]:
    """The visible files under `folder`, in a stable order, less those that we wrote in output folders there.

    If `folder` is itself one of those, its images/ count: they are the charts that it was named for.
    """
    ours: set[str] = set()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if MARKER in names:
            named = parent == os.fspath(folder)
            written = [name for name in written_names(Path(parent)) if not (named and name.startswith("images/"))]
            ours.update(os.path.join(parent, name.replace("/", os.sep)) for name in written)
            folders[:] = [name for name in folders if name != SET_ASIDE]
        paths = (os.path.join(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from (Path(path) for path in paths if path not in ours)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A path that takes the place of `path` once the block has finished. For files that only we write to."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".partial-{digest(os.fsencode(path.name))[:8]}{path.suffix}")  # fits any name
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
