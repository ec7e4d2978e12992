"""How to read price files. Kept apart from the reader, so that commands start without pandas."""

from __future__ import annotations

from dataclasses import dataclass

from toolkit.errors import UsageError


@dataclass(frozen=True)
class Reading:
    symbol: str | None = None
    columns: str | None = None
    date_order: str | None = None  # "dmy" or "mdy"
    decimal: str | None = None  # "." or ","
    timeframe: str | None = None
    session_start: str | None = None  # "HH:MM"
    timezone: str | None = None
    close_stamped: bool = False

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise UsageError("--date-order is dmy or mdy")
        if self.decimal not in (None, ".", ","):
            raise UsageError("--decimal is . or ,")
        if not self.timeframe and (self.session_start or self.timezone or self.close_stamped):
            raise UsageError("--session-start, --timezone and --close-stamped go with --timeframe")
