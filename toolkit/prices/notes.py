"""What was dropped, mended or refused while reading, told on stderr in few lines."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import SupportsInt

from toolkit.core.errors import InputError, cause_of
from toolkit.support.console import log

_MAX_LINES = 20  # of one kind; more than a screenful become one line
_MAX_NAMES = 40


def listed(names: Sequence[str], most: int = _MAX_NAMES) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


class Notes:
    """Collects notes by kind, and logs them when its `with` block ends.

    A count that starts with "rows dropped" or "rows merged" stands for rows that are no bar of their own, so
    those counts and the bars add up to the rows. Without a list of `failures`, the first failure is raised.
    """

    def __init__(self, failures: list[str] | None = None) -> None:
        self._failures = failures
        self._notes: dict[str, Counter[str]] = defaultdict(Counter)
        self._failed: dict[str, list[str]] = defaultdict(list)

    def __enter__(self) -> Notes:
        return self

    def __exit__(self, *_: object) -> None:
        for what, counts in self._notes.items():
            lines = counts if len(counts) <= _MAX_LINES else {listed(list(counts), 5): counts.total()}
            for name, count in lines.items():
                log.warning("%s: %s", name, f"{count} {what}" if count else what)
        for line in self._errors():
            log.error("error: %s", line)

    def say(self, name: str, what: str) -> None:
        self._notes[what][name or "prices"] += 0

    def count(self, name: str, count: SupportsInt, what: str) -> None:
        if int(count):
            self._notes[what][name or "prices"] += int(count)

    def fail(self, name: str, error: Exception) -> None:
        """A file or a series cannot be used."""
        name, cause = name or "prices", cause_of(error)
        if self._failures is None:
            raise InputError(f"{name}: {cause}") from error
        self._failures.append(f"{name}: {cause}")
        self._failed[cause].append(name)

    def nothing_left(self, cause: str) -> InputError:
        """The error to end with. A lone failure speaks for itself."""
        lines = self._errors()
        if len(lines) != 1:
            return InputError(cause)
        self._failed.clear()
        return InputError(lines[0])

    def _errors(self) -> list[str]:
        lines = []
        for cause, names in self._failed.items():
            lines += [f"{name}: {cause}" for name in ([listed(names)] if len(names) > _MAX_LINES else names)]
        return lines
