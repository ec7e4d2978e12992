"""From the paths that a user gives to the images that they mean."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import takewhile
from pathlib import Path
from typing import Any

from detect.images import SUFFIXES, UNOPENABLE
from toolkit.core.arguments import check_path
from toolkit.core.errors import InputError
from toolkit.support.console import log
from toolkit.support.files import PathLike, expand, walk
from toolkit.support.ledger import SET_ASIDE, owner, written_names

JOURNAL_COMMAND = "detect"


@dataclass(frozen=True)
class Scan:
    images: list[Path]
    folders: list[Path]  # those that were searched


def _without_our_pictures(files: list[Path]) -> list[Path]:
    """A wildcard, the shell's too, catches the pictures in reports and a journal's copies; but not a dataset's charts."""

    @cache
    def output_above(folder: Path) -> tuple[Path, str, set[str]] | None:
        if command := owner(folder):
            return folder, command, written_names(folder)
        return None if folder == folder.parent else output_above(folder.parent)

    def is_ours(file: Path) -> bool:
        path = Path(os.path.realpath(file.parent), file.name)
        if not (output := output_above(path.parent)):
            return False
        folder, command, written = output
        name = path.relative_to(folder).as_posix()
        is_chart = name.startswith("images/") and command != JOURNAL_COMMAND
        return (name in written and not is_chart) or name.startswith(f"{SET_ASIDE}/")

    return [file for file in files if not is_ours(file)]


def scan_for_images(patterns: Iterable[PathLike]) -> Scan:
    """Files as given, and the images inside folders. What a wildcard matches is sifted like a folder."""
    found: list[Path] = []
    named: list[Path] = []
    folders: list[Path] = []
    unopenable = 0
    for pattern in (Path(os.path.expanduser(pattern)) for pattern in patterns):
        matches = expand([pattern])
        if matches == [pattern] and not pattern.is_dir():
            found.append(pattern)
            named.append(pattern)
            continue
        if matches == [pattern]:
            folders.append(pattern)
            inside = list(walk(pattern))
        else:
            folders.append(Path(*takewhile(lambda part: not glob.has_magic(part), pattern.parts)))
            inside = [file for match in matches for file in (walk(match) if match.is_dir() else [match])]
            inside = _without_our_pictures(inside) or inside
        found += [file for file in inside if file.suffix.lower() in SUFFIXES]
        unopenable += sum(file.suffix.lower() in UNOPENABLE for file in inside)
    ours = set(named) - set(_without_our_pictures(named))
    if ours and (others := [file for file in found if file not in ours]):
        log.warning("%d pictures that Candlesight wrote were passed over; name them alone to read them", len(ours))
        found = others
    if unopenable:
        log.warning(
            "%d images of a kind that cannot be opened (such as HEIC) were passed over; save them as PNG", unopenable
        )
    return Scan(list({os.path.abspath(path): path for path in found}.values()), folders)


def _listed(paths: PathLike | Iterable[PathLike]) -> list[Any]:
    """None at all means the bundled samples."""
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    for path in listed:
        check_path("paths", path)
    return listed or [resources.files("candlesight_datasets") / "screenshots"]


def images_to_read(paths: PathLike | Iterable[PathLike], journal: Path | None = None) -> Scan:
    """Finding none is an error, unless there is a `journal` to note that its images have gone."""
    listed = _listed(paths)
    scan = scan_for_images(listed)
    if not (scan.images or (journal and owner(journal) == JOURNAL_COMMAND)):
        places = ", ".join(map(str, listed))
        raise InputError(f"no images in {places}; a folder that Candlesight wrote counts only if you name it")
    return scan


def find_images(paths: PathLike | Iterable[PathLike] = ()) -> list[Path]:
    """The images that `detect` would read for some files, folders or wildcards. Default: the bundled samples.

    >>> import detect
    >>> len(detect.find_images())
    3
    """
    return images_to_read(paths).images
