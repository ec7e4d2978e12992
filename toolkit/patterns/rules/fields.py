"""The values in one table of a rule file, each checked as it is taken."""

from __future__ import annotations

import re
from typing import Any

from toolkit.core.names import name_key
from toolkit.core.spans import DIRECTION_NAMES
from toolkit.patterns.rules.expressions import LETTERS
from toolkit.patterns.rules.mistakes import Mistake, quoted, suggestion
from toolkit.patterns.rules.parsing import parse_condition
from toolkit.patterns.rules.rule import Clause

SETS = ("classic", "candles", "structure", "default")
_KEYS = (
    "direction", "candles", "when", "use", "description", "aliases", "sets", "twin", "twin_aliases", "shared_aliases",
)  # fmt: skip
_OTHER_KEYS = {"conditions": "when", "if": "when", "rules": "when", "bars": "candles", "length": "candles"}
_DIRECTIONS: dict[str, int] = {name: direction for direction, name in DIRECTION_NAMES.items()}
_NAME = re.compile(r"\w{1,60}")  # it becomes a column, a class and part of a file's name


class Fields:
    def __init__(self, table: dict[str, Any]) -> None:
        self._table = table
        for key in table:
            if key in ("version", "precedence"):
                raise Mistake(f"`{key}` is for the whole file; move it above the first [name]", key)
            if key not in _KEYS:
                raise Mistake(f"a rule has no {quoted(key)}; {suggestion(_OTHER_KEYS.get(key, key), _KEYS)}", key)

    def direction(self) -> int:
        given = self.text("direction")
        if given.lower() not in _DIRECTIONS:
            problem = f"{quoted(given)} is not a direction" if given else "it has no `direction`"
            raise Mistake(f"{problem}; {suggestion(given, _DIRECTIONS)}", "direction" if given else "")
        return _DIRECTIONS[given.lower()]

    def length(self) -> int:
        given = self._table.get("candles")
        if given is None:
            raise Mistake("it does not say how many candles it has; add a line such as `candles = 2`")
        if type(given) is not int or not 1 <= given <= len(LETTERS):
            raise Mistake(f"`candles` must be a whole number from 1 to {len(LETTERS)}, without quotes", "candles")
        return given

    def text(self, key: str) -> str:
        given = self._table.get(key, "")
        if not isinstance(given, str):
            raise Mistake(f"`{key}` must be text in quotes", key)
        return _one_line(given)

    def texts(self, key: str) -> list[str]:
        return texts(key, self._table.get(key, []))

    def names(self, key: str) -> tuple[str, ...]:
        return tuple(checked_name(name, key) for name in self.texts(key))

    def sets(self) -> tuple[str, ...]:
        for name in self.texts("sets"):
            if name not in SETS:
                raise Mistake(f"there is no set {quoted(name)}; {suggestion(name, SETS)}", "sets")
        return tuple(self.texts("sets"))

    def clauses(self) -> list[Clause]:
        return clauses(self._table.get("when", []))


def _one_line(text: str) -> str:
    return " ".join((text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)).split())


def texts(key: str, given: object) -> list[str]:
    """A list of texts; a single one needs no brackets."""
    items: list[Any] = given if isinstance(given, list) else [given]
    if not all(isinstance(item, str) for item in items):
        raise Mistake(f'`{key}` must be a list of texts in quotes, such as ["one", "another"]', key)
    return items


def checked_name(name: str, near: str = "") -> str:
    key = name_key(name)
    if not _NAME.fullmatch(key):
        raise Mistake(f"{quoted(name)} cannot be a name; use up to 60 letters, digits and underscores", near)
    return key


def clauses(given: object) -> list[Clause]:
    """From a list of conditions, or a table of them by name."""
    named = given.items() if isinstance(given, dict) else [("", text) for text in texts("when", given)]
    found = []
    for name, text in named:
        if not isinstance(text, str):
            raise Mistake(f'{quoted(name)} must be one condition in quotes, such as "a.lower >= 2 * a.body"', name)
        try:
            test = parse_condition(text)
        except Mistake as mistake:
            raise Mistake(f"in {quoted(text)}: {mistake}", name, text) from None
        found.append(Clause(_one_line(name) or _one_line(text), _one_line(text), test))
    return found
