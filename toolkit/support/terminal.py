"""Users' names stay text on a terminal."""

import re

# Control characters, which terminals obey, and the marks that reorder a line or end it.
_OBEYED = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """One line, with those characters spelled out as JSON spells them; so a line of JSON keeps its meaning."""
    return _OBEYED.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))
