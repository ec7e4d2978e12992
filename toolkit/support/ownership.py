"""The one decision behind every output: whose is this file, and may it be replaced?"""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterable
from enum import Enum
from functools import cached_property
from pathlib import Path

from toolkit.core.errors import InputError
from toolkit.support.ledger import UNVERIFIED, file_digest


class Standing(Enum):
    """Each value ends the sentence "This file ..."."""

    ABSENT = "does not exist"
    OURS = "is as Candlesight wrote it"
    UNVERIFIED = "was written by Candlesight 0.1.0"
    INPUT = "is one of the inputs"
    EDITED = "has been changed since Candlesight wrote it"
    FOREIGN = "is not a file that Candlesight is known to have written"

    @property
    def protected(self) -> bool:
        return self in (Standing.INPUT, Standing.EDITED, Standing.FOREIGN)


def _identity(path: str | Path, status: os.stat_result) -> object:
    """The same for every path and link to one file. Some network drives do not number their files."""
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(os.path.realpath(path))


class Inputs:
    """The files that a run reads."""

    def __init__(self, paths: Iterable[Path | None] = ()) -> None:
        self._paths = paths

    @cached_property
    def _identities(self) -> set[object]:
        return {_identity(path, os.stat(path)) for path in self._paths if path and os.path.exists(path)}

    def standing(self, path: str | Path, written: Collection[str]) -> Standing:
        """`written` holds the digests of what we wrote at `path`."""
        try:
            status = os.lstat(path)
        except FileNotFoundError:
            return Standing.ABSENT
        except NotADirectoryError:  # a file stands where we need a folder
            return Standing.FOREIGN
        is_plain_file = stat.S_ISREG(status.st_mode)
        if not is_plain_file and os.path.exists(path):
            status = os.stat(path)  # of what a link leads to
        if _identity(path, status) in self._identities:
            return Standing.INPUT
        if not (is_plain_file and written):  # we make no links
            return Standing.FOREIGN
        if UNVERIFIED in written:
            return Standing.UNVERIFIED
        return Standing.OURS if file_digest(path) in written else Standing.EDITED


def replace(source: str | Path, target: str | Path) -> None:
    """Rename in one step. Windows refuses while a program holds the target open."""
    try:
        os.replace(source, target)
    except PermissionError as error:
        raise in_use(target) from error


def in_use(path: str | Path) -> InputError:
    return InputError(f"{path} is open in another program, such as Excel, or is read-only; close it and run this again")
