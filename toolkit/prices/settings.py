"""How to read prices. Kept apart from the reader, so that commands start without pandas."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypedDict

from toolkit.core.arguments import check_switches, check_text, option
from toolkit.core.errors import UsageError

_EXAMPLES = {
    "symbol": "AAPL", "columns": "time,open,high,low,close", "date_order": "dmy", "decimal": ",",
    "timeframe": "15m", "session_start": "09:30", "timezone": "America/New_York",
}  # fmt: skip


@dataclass(frozen=True)
class Reading:
    """How to read prices. Every call that takes prices takes these fields as keywords too.

    >>> import toolkit
    >>> len(toolkit.convert(timeframe="1mo")) < len(toolkit.convert())
    True
    """

    symbol: str | None = None  # the ticker, file or sheet to take, where there are several
    columns: str | None = None  # for unknown headers: "time,open,high,low,close", or "open=Start,close=End"
    date_order: str | None = None  # "dmy" or "mdy"
    decimal: str | None = None  # "." or ","
    timeframe: str | None = None  # resample finer bars to "15m", "4h", "1d", "1w" and so on
    session_start: str | None = None  # "HH:MM", where each day's bins start
    timezone: str | None = None  # bin by this zone's clock
    close_stamped: bool = False  # each bar is stamped with its end, not its start

    def __post_init__(self) -> None:
        for name, example in _EXAMPLES.items():
            check_text(name, getattr(self, name), example)
        check_switches(close_stamped=self.close_stamped)
        if self.date_order not in (None, "dmy", "mdy"):
            raise UsageError(f"{option('date_order')} is dmy or mdy")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"{option('decimal')} is . or ,")
        for name in ("session_start", "timezone", "close_stamped"):
            if getattr(self, name) and not self.timeframe:
                raise UsageError(f"{option(name)} goes with {option('timeframe')}")

    def with_options(self, options: Mapping[str, Any]) -> Reading:
        """With the keywords that a call did not know as its own."""
        known = [field.name for field in fields(self)]
        for name in options.keys() - set(known):
            advice = "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"unexpected keyword argument {name!r}{advice}")
        return replace(self, **options)


class ReadingOptions(TypedDict, total=False):
    """The fields of `Reading`, as keywords."""

    symbol: str | None
    columns: str | None
    date_order: str | None
    decimal: str | None
    timeframe: str | None
    session_start: str | None
    timezone: str | None
    close_stamped: bool
