"""When two spellings are one pattern's name."""

import re
import unicodedata


def name_key(name: str) -> str:
    """The same for "Morning Star", "morning-star" and "morning_star"."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())
