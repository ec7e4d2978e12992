"""A folder of results. It has one writer at a time, and what the user made or changed in it is never replaced."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Self

from toolkit.core.arguments import option
from toolkit.core.errors import InputError
from toolkit.support.console import log
from toolkit.support.files import write_text
from toolkit.support.ledger import (
    DIGESTS,
    HANDED_OVER,
    HEADER,
    LEDGER,
    LOCK,
    MARKER,
    SET_ASIDE,
    STAGE,
    UNVERIFIED,
    file_digest,
    format_lines,
    matching,
    owner,
    read_ledger,
)
from toolkit.support.ownership import Inputs, Standing, replace
from toolkit.support.swap import FILES, PLAN, Plan, Swap, moves


class OutputFolder:
    """Build the result under `stage`, then `publish` it. Until then, the folder's contents stay as they were.

        with OutputFolder(out, "detect-eval", inputs) as output:
            output.require_free(["scores.json"])
            output.write("scores.json", scores)
            output.publish()

    `overwrite` admits a folder that holds other files. A `resumable` stage outlives a failure or a kill.
    """

    def __init__(
        self,
        folder: Path,
        command: str,
        inputs: Iterable[Path | None] = (),
        overwrite: bool = False,
        resumable: bool = False,
    ) -> None:
        self.folder, self._command, self._inputs = folder, command, Inputs(inputs)
        self._overwrite, self._resumable = overwrite, resumable
        # Workers may outlive a killed run. With a name of its own, no later stage gets their files.
        self._work = folder / (STAGE if resumable else f"{STAGE}-{os.getpid()}")
        self._recorded: set[str] = set()
        self._set_aside = 0
        self._check_folder()

    def _check_folder(self) -> None:
        folder = self.folder
        if os.path.lexists(folder) and not folder.is_dir():
            raise InputError(f"{folder} is a file; the output needs a folder")
        if (writer := owner(folder)) not in (None, self._command):
            raise InputError(f"{folder} holds the output of {writer}; choose another folder")
        if writer is None and not self._overwrite and _holds_visible_files(folder):
            raise InputError(
                f"{folder} already holds other files; choose a new or empty folder, or add {option('overwrite', True)}"
            )

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        self._created = [folder for folder in (self.folder, *self.folder.parents) if not folder.exists()]
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.folder / LOCK)
        try:
            self._lock.acquire(timeout=0)
        except Timeout as error:
            raise InputError(f"another run is writing to {self.folder}; try again when it has finished") from error
        try:
            self._check_folder()
            for work in self.folder.glob(f"{STAGE}*"):
                if (work / PLAN).exists():
                    self._swap(work)
                elif not (self._resumable and work == self._work):
                    shutil.rmtree(work, ignore_errors=True)
            (self._work / DIGESTS).unlink(missing_ok=True)
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._set_aside:
            log.warning(
                "%d files of Candlesight 0.1.0 may hold your edits, so they were moved to %s, not deleted",
                self._set_aside, self.folder / SET_ASIDE,
            )  # fmt: skip
        unfinished = (self._work / PLAN).exists() or (self._resumable and _holds_visible_files(self._work / FILES))
        if not unfinished:
            shutil.rmtree(self._work, ignore_errors=True)
        self._lock.release()
        if not (unfinished or (self.folder / MARKER).exists()):  # a run that made nothing leaves no trace
            with suppress(OSError):
                (self.folder / LOCK).unlink(missing_ok=True)
                for folder in self._created:
                    folder.rmdir()

    @cached_property
    def written(self) -> dict[str, str]:
        """The digest of each file that we wrote here, by name."""
        return read_ledger(self.folder)

    def standing(self, name: str) -> Standing:
        written = [self.written[name]] if name in self.written else []
        return self._inputs.standing(f"{self.folder}/{name}", written)

    def existing(self, patterns: Iterable[str]) -> list[str]:
        return matching(self.folder, patterns)

    def require_free(self, patterns: Iterable[str]) -> None:
        """Refuse, before any work, if an input or a file of the user's is where the result must go."""
        self._refuse_protected(self.existing(patterns))

    def _refuse_protected(self, names: Iterable[str]) -> None:
        if protected := [name for name in names if self.standing(name).protected]:
            first = self.standing(protected[0])
            more = f" ({len(protected) - 1} more are in the way too)" if len(protected) > 1 else ""
            advice = "" if first is Standing.INPUT else ", or move it away"
            raise InputError(
                f"{self.folder / protected[0]} {first.value}, so it will not be replaced{more}; "
                f"choose another folder{advice}"
            )

    def free_name(self, name: str) -> str:
        """`name`; or, if the user has made that file their own, one beside it such as README.new.md."""
        while self.standing(name).protected:
            stem, _, suffix = name.rpartition(".")
            name = f"{stem}.new.{suffix}"
        return name

    def amend_ledger(self, ours: Iterable[str] = (), theirs: Iterable[str] = ()) -> None:
        """Count files as ours as they now stand, once their contents are safe elsewhere; or as the user's."""
        ledger = self.written | {name: file_digest(self.folder / name) for name in ours}
        ledger |= dict.fromkeys(theirs, HANDED_OVER)
        if ledger != self.written:
            aside = self.stage.with_name(LEDGER)
            aside.write_bytes(HEADER + format_lines(ledger.items()))
            replace(aside, self.folder / LEDGER)
            self.written = ledger

    @property
    def stage(self) -> Path:
        """Where the result is built."""
        (self._work / FILES).mkdir(parents=True, exist_ok=True)
        return self._work / FILES

    def clear_stage(self) -> None:
        shutil.rmtree(self.stage)

    def write(self, name: str, content: bytes | str) -> None:
        path = self.stage / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def write_if_changed(self, name: str, content: bytes | str) -> None:
        """A file that would come out the same is left alone, so it can stay open in another program."""
        data, path = content if isinstance(content, bytes) else content.encode(), self.folder / name
        if self.written.get(name) != UNVERIFIED and path.is_file() and path.read_bytes() == data:
            (self._work / FILES / name).unlink(missing_ok=True)
        else:
            self.write(name, data)

    def record(self, folder: str, lines: bytes) -> None:
        """Take the ledger's lines for a staged folder from its writer, which spares reading it all again."""
        self._recorded.add(folder)
        with self.stage.with_name(DIGESTS).open("ab") as digests:
            digests.write(lines)

    def _unrecorded(self, prefix: str = "") -> Iterator[tuple[str, str]]:
        for entry in sorted(os.scandir(self.stage / prefix), key=lambda entry: entry.name):
            name = prefix + entry.name
            if not entry.is_dir():
                yield name, file_digest(entry.path)
            elif name not in self._recorded:
                yield from self._unrecorded(f"{name}/")

    def publish(self, retire: Iterable[str] = (), last: str | None = None, whole: bool = False) -> None:
        """Move the staged files in, and remove our earlier ones in `retire`. The user's files stay, with a note.

        `last` is the file that makes the result look complete. If the result is right only as a `whole`,
        a file of the user's in its way stops it instead.
        """
        stage = self.stage
        retired = [name for name in retire if not os.path.lexists(f"{stage}/{name}")]
        if not (retired or any(stage.iterdir())) and (self.folder / MARKER).exists():
            return
        if whole:
            self._refuse_protected(moves(stage, self.folder))
        self.record("", format_lines(self._unrecorded()))
        write_text(self._work / PLAN, json.dumps(asdict(Plan(self._command, retired, last, whole))))
        self._recorded.clear()
        self._swap(self._work)

    def _swap(self, work: Path) -> None:
        self._set_aside += Swap(work, self.folder, self.written, self.standing).run()
        del self.written


def claim_scratch(folder: Path, command: str) -> None:
    """Make a new or empty folder a script's working space, where it writes and deletes as it likes."""
    with OutputFolder(folder, command) as output:
        output.publish()


def _holds_visible_files(folder: Path) -> bool:
    for _, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if any(not name.startswith(".") for name in names):
            return True
    return False
