"""The journal's own records: one dataclass a JSON file, with the format's version."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from toolkit.core.errors import InputError

FORMAT_VERSION = 2
Note = TypeVar("Note")


def dump_note(note: Any) -> str:
    return json.dumps({"version": FORMAT_VERSION} | msgspec.to_builtins(note)) + "\n"


def load_note(path: Path, kind: type[Note]) -> Note:
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("version") > FORMAT_VERSION:
            raise NewerFormat(f"{path} is in a newer results format; upgrade Candlesight to use it")
        return msgspec.convert(fields, kind)
    except (ValueError, TypeError, KeyError, AttributeError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is damaged; restore it, or remove it") from error


class NewerFormat(InputError):
    pass
