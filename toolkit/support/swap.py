"""Moves a finished result into its folder. Every step can be repeated, so the next run ends a swap that was killed."""

from __future__ import annotations

import errno
import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from toolkit.core.errors import InputError
from toolkit.support.console import log
from toolkit.support.ledger import DIGESTS, HEADER, LEDGER, MARKER, SET_ASIDE, format_lines
from toolkit.support.ownership import Standing, in_use, replace

# What a stage holds, beside DIGESTS:
FILES = "files"  # the result, laid out as it will be
PLAN = "plan.json"  # appears once the result is whole; from then on the swap will happen


@dataclass(frozen=True)
class Plan:
    command: str
    retire: list[str]  # our earlier files that the result has no successors for
    last: str | None  # the file that makes the result look complete: it goes first, and comes last
    whole: bool  # the result takes the place of an earlier one, rather than adding to it


def moves(source: Path, target: Path, prefix: str = "") -> Iterator[str]:
    """The names to move from `source`. A folder that `target` lacks goes whole, in one step."""
    for entry in sorted(os.scandir(source / prefix), key=lambda entry: entry.name):
        name = prefix + entry.name
        if entry.is_dir() and (target / name).is_dir():
            yield from moves(source, target, f"{name}/")
        else:
            yield name


class Swap:
    def __init__(self, stage: Path, folder: Path, ledger: dict[str, str], standing: Callable[[str], Standing]) -> None:
        self._stage, self._folder, self._ledger, self._standing = stage, folder, dict(ledger), standing
        self._plan = Plan(**json.loads((stage / PLAN).read_bytes()))
        self._not_moved: list[str] = []  # because a file of the user's has that name
        self._set_aside = 0

    def run(self) -> int:
        """Returns how many files were set aside."""
        files, last = self._stage / FILES, self._plan.last
        if not (self._folder / LEDGER).exists():  # before the marker, which alone would mean a folder of 0.1.0
            self._write_ledger(with_result=False)
        if not (self._folder / MARKER).exists():
            (self._stage / MARKER).write_text(self._plan.command, encoding="utf-8")
            replace(self._stage / MARKER, self._folder / MARKER)
        if last and (files / last).exists():
            self._clear(last, successor=files / last)
        cleared = [name for name in self._plan.retire if name in self._ledger and self._clear(name)]
        if self._plan.whole:  # emptied folders can then be moved in one step, which is many times quicker
            inner = (name for name in moves(files, self._folder) if "/" in name and name in self._ledger)
            cleared += [name for name in inner if self._clear(name, successor=f"{files}/{name}")]
        for emptied in {os.path.dirname(name) for name in cleared}:
            with suppress(OSError):  # it holds other files
                os.removedirs(self._folder / emptied)

        failures = []
        for name in sorted(moves(files, self._folder), key=lambda name: name == last):
            try:
                self._move(name)
            except InputError as error:  # one file that is open elsewhere need not hold up the rest
                failures.append(error)
        if failures:
            raise failures[0]
        self._write_ledger(with_result=True)
        (self._stage / PLAN).unlink()
        shutil.rmtree(self._stage)
        return self._set_aside

    def _clear(self, name: str, successor: str | Path | None = None) -> bool:
        """Take one of our files away. False if it is the user's."""
        path, standing = f"{self._folder}/{name}", self._standing(name)
        if standing.protected:
            return False
        if standing is not Standing.ABSENT:
            if standing is Standing.UNVERIFIED and not (successor and filecmp.cmp(successor, path, shallow=False)):
                self._keep(name)
            else:
                try:
                    os.unlink(path)
                except PermissionError as error:
                    raise in_use(path) from error
        self._ledger.pop(name, None)
        return True

    def _keep(self, name: str) -> None:
        kept = self._folder / SET_ASIDE / name
        while os.path.lexists(kept):
            kept = kept.with_name(f"_{kept.name}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        _rename(self._folder / name, kept)
        self._set_aside += 1

    def _move(self, name: str) -> None:
        source, standing = self._stage / FILES / name, self._standing(name)
        if standing.protected:
            self._not_moved.append(name)
            log.warning("%s %s, so it is kept as it is", self._folder / name, standing.value)
            return
        if standing is Standing.UNVERIFIED:
            self._clear(name, successor=source)
        _rename(source, self._folder / name)
        self._ledger.pop(name, None)

    def _write_ledger(self, with_result: bool) -> None:
        not_moved = {os.fsencode(name) for name in self._not_moved}
        with (self._stage / LEDGER).open("wb") as ledger:
            ledger.write(HEADER + format_lines(self._ledger.items()))
            if with_result:
                with (self._stage / DIGESTS).open("rb") as lines:  # one by one: a dataset may have millions
                    ledger.writelines(line for line in lines if line[:-1].partition(b" ")[2] not in not_moved)
        replace(self._stage / LEDGER, self._folder / LEDGER)


def _rename(source: Path, target: Path) -> None:
    try:
        replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)  # a link leads to another disk
