"""How to read price files. Kept apart from the reader, so that commands start without pandas."""

from __future__ import annotations

from dataclasses import dataclass

from toolkit.core.arguments import option
from toolkit.core.errors import UsageError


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
            raise UsageError(f"{option('date_order')} is dmy or mdy")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"{option('decimal')} is . or ,")
        if not self.timeframe and (self.session_start or self.timezone or self.close_stamped):
            raise UsageError(
                f"{option('session_start')}, {option('timezone')} and {option('close_stamped')} go with {option('timeframe')}"
            )
