"""Mistakes in a rule file: where they are, and what was probably meant."""

from __future__ import annotations

import re
from collections.abc import Iterable

_LONGEST_QUOTE = 60
_CURLY_QUOTES = "“”„‘’«»"


class Mistake(Exception):
    """`near` is text that the faulty line holds, most telling last, by which the line is found."""

    def __init__(self, message: str, *near: str) -> None:
        super().__init__(message)
        self.near = near


def quoted(value: object) -> str:
    """Part of a user's file, short and on one line."""
    text = "".join(character if character.isprintable() else " " for character in str(value)[: _LONGEST_QUOTE + 1])
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 3]}...`"


def closest(word: str, choices: Iterable[str]) -> str | None:
    import difflib

    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The choice that is spelt most like the word; or else some advice, or all the choices."""
    choices = list(choices)
    meant = closest(word, choices)
    return f"did you mean `{meant}`?" if meant else otherwise or f"choose from {', '.join(choices)}"


def line_of(text: str, table: str | None, near: Iterable[str]) -> int:
    """The number of the line that holds some texts, each at or after the last. TOML's parser keeps no places."""
    lines = ["" if line.lstrip().startswith("#") else line for line in text.split("\n")]
    # A piece is a whole key or a whole text in quotes, so that `a.body` is not found in "a.body >= R".
    patterns = [rf"""(?:^\s*|["'.{{]){re.escape(piece)}(?:["']|\s*[=.])""" for piece in near if piece]
    if table is not None:
        patterns.insert(0, rf"""^\s*\[*\s*(shared\.)?["']?{re.escape(table)}["']?\s*[\].=]""")
    at = 0
    for pattern in patterns:
        at = next((index for index in range(at, len(lines)) if re.search(pattern, lines[index])), at)
    return at + 1


def toml_mistake(text: str, error: Exception) -> tuple[int, str]:
    """The line of an error in the TOML itself, and what to do about it."""
    lines = text.rstrip().split("\n")
    place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", str(error))
    if place is None:
        return 1, "this is not a rule file: it has a number too long or brackets too deep to read"
    number = min(int(place[1] or len(lines)), len(lines))
    line, problem = lines[number - 1].strip(), str(error)[: place.start()]
    if line.startswith("```"):
        return number, "remove the lines of backticks that were pasted with the rules"
    if any(quote in line for quote in _CURLY_QUOTES):
        return number, 'it has curly quotes, as word processors write; use straight ones (")'
    if heading := re.fullmatch(r"\[\s*(\w+(?: +\w+)+)\s*\]", line):
        return number, f"a name has no spaces; did you mean {quoted('[' + '_'.join(heading[1].split()) + ']')}?"
    if problem.startswith(("Cannot declare", "Cannot overwrite", "Cannot mutate", "Cannot redefine")):
        return number, f"{quoted(line.partition('=')[0].strip())} is given twice; remove or rename one"
    if named := re.fullmatch(r"when\.(\w+(?: +\w+)+)\s*=.*", line):
        return number, f"""put a name with spaces in quotes: {quoted(f'when."{named[1]}"')}"""
    if bare := re.fullmatch(r"""([\w." ]+?)\s*[=:]\s*([A-Za-z][^"'#]*?)\s*(#.*)?""", line):
        return number, f"""text needs quotes; did you mean {quoted(f'{bare[1]} = "{bare[2]}"')}?"""
    if problem == "Unclosed array":
        return number, "a list needs a comma after each item and a ] at its end; look here and on the line above"
    if line.count('"') % 2:
        return number, 'a quote is not closed; add the missing "'
    return number, f"{quoted(line)} is not TOML; a line is `[name]` or `key = value`, with text in quotes"
