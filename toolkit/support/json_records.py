"""Dataclasses to JSON and back. Files are parsed once, here at the border, and checked as they are."""

from __future__ import annotations

import json
from typing import Any, TypeVar

import msgspec

from toolkit.core.errors import InputError

T = TypeVar("T")


def to_builtins(record: object) -> Any:
    """As dicts, lists and Python's own numbers."""
    return msgspec.to_builtins(record, enc_hook=lambda scalar: scalar.item())


def to_json(record: object) -> str:
    """The text of a file that people may read."""
    return json.dumps(to_builtins(record), indent=1, ensure_ascii=False) + "\n"


def parse(data: object, kind: type[T], origin: object) -> T:
    """From decoded JSON, or from its bytes. `origin` names the file in the error."""
    try:
        return msgspec.convert(json.loads(data) if isinstance(data, bytes) else data, kind)
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(f"{origin} is damaged: {error}") from error


def with_declared_types(settings: T) -> T:
    """NumPy's numbers become Python's, and 0 becomes 0.0 in a float field, so equal settings give equal files."""
    return msgspec.convert(to_builtins(settings), type(settings))
