"""A result that is one file, such as that of --json."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from toolkit.core.errors import InputError
from toolkit.support.ledger import HEADER, file_digest, format_lines, read_lines
from toolkit.support.ownership import Inputs, Standing, replace

# Apart from an output folder's ledger, so that no single result can replace a part of that folder.
_LEDGER = ".candlesight-outputs"
_MOST_OUTDATED_LINES = 1000  # a job that runs every minute must not grow the ledger for ever


class OutputFile:
    """Refuses at once a path that holds an input, or anything but an unchanged earlier result of the same kind."""

    def __init__(self, path: Path, suffixes: Sequence[str], inputs: Iterable[Path | None] = ()) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device; the output needs the name of a file")
        self.path = path
        self._target = Path(os.path.realpath(path))
        self._ledger = self._target.with_name(_LEDGER)
        self._inputs = Inputs(inputs)
        self._check()
        if self._holds_something() and self._target.suffix.lower() not in suffixes:
            raise InputError(f"{path} exists and is not a {suffixes[0]} file; choose another name for the output")
        nearest = next(folder for folder in self._target.parents if folder.exists())
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{path} cannot be written: its folder is read-only")

    def _holds_something(self) -> bool:
        """Programs often make an empty temporary file, and ask for the result there."""
        return self._target.exists() and self._target.stat().st_size > 0

    def _lines(self) -> list[tuple[str, str]]:
        return read_lines(self._ledger) if self._ledger.is_file() else []

    def _check(self) -> None:
        written = {content for name, content in self._lines() if name == self._target.name}
        standing = self._inputs.standing(self._target, written)
        if standing is Standing.INPUT or (standing.protected and not self._target.exists()):
            raise InputError(f"{self.path} {standing.value}; choose another name for the output")
        if standing.protected and self._holds_something():
            raise InputError(f"{self.path} {standing.value}; choose another name for the output, or remove that file")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A path to write to, which takes the place of the file only once the block has finished."""
        self._target.parent.mkdir(parents=True, exist_ok=True)
        aside = self._target.with_name(f".partial-{secrets.token_hex(4)}{self.path.suffix[:10]}")
        try:
            yield aside
            self._check()  # the work may have taken long
            self._note(file_digest(aside))
            replace(aside, self._target)
        finally:
            aside.unlink(missing_ok=True)

    def _note(self, content: str) -> None:
        """Lines are appended, so runs that write side by side in one folder need no lock."""
        lines = self._lines()
        newest = dict(lines)
        if len(lines) > len(newest) + _MOST_OUTDATED_LINES:
            self._ledger.write_bytes(HEADER + format_lines(newest.items()))
        if newest.get(self._target.name) != content:
            with self._ledger.open("ab") as stream:
                stream.write((b"" if lines else HEADER) + format_lines([(self._target.name, content)]))
