"""Notes and progress on stderr, and the frame around every command."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from toolkit.core.arguments import audience
from toolkit.core.errors import InputError, UsageError, cause_of
from toolkit.support.terminal import printable

if TYPE_CHECKING:
    import typer
    from rich.progress import Progress

T = TypeVar("T")
log = logging.getLogger("candlesight")


def progress_bar() -> Progress:
    """A bar that shows only where commands' notes do."""
    from rich.console import Console
    from rich.progress import Progress

    hidden = not log.isEnabledFor(logging.INFO)
    return Progress(console=Console(stderr=True), disable=hidden, redirect_stdout=False, refresh_per_second=2)


def progress(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    if total < 2:
        yield from items
        return
    with progress_bar() as bar:
        yield from bar.track(items, total=total, description=label)


def new_app() -> typer.Typer:
    import typer

    return typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False,
        rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]},
    )  # fmt: skip


def say(*lines: str) -> None:
    """Print lines that may hold users' names."""
    for line in lines:
        print(printable(line))


class _PlainNotes(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def show_notes() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainNotes())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def run(app: typer.Typer) -> None:
    """Run a command. Exit 0: done. 1: some input failed. 2: wrong usage."""
    show_notes()
    audience.reads_flags = True
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about junk metadata, and sizes that our own limit covers
    # Large libraries load sooner with fewer collections, and need none on the way out.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would use its legacy code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        app()
    except (InputError, OSError) as error:
        log.error("error: %s", " ".join(_cause(error).split()))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{os.fsdecode(error.filename)}: {cause_of(error)}"
    return str(error)
