"""Failures that users can fix. Commands print them as one line, with no traceback."""

from importlib.util import find_spec

_EXTRA_MODULES = {
    "train": ("torch", "ultralytics", "onnx"),
    "ocr": ("rapidocr",),
    "talib": ("talib",),
    "ray": ("ray",),
    "capture": ("playwright",),
    "supervision": ("supervision",),
}


class InputError(Exception):
    """A file or value cannot be used; the message names the cause."""


class UsageError(InputError, ValueError):
    """The arguments ask for something impossible."""


def cause_of(error: Exception) -> str:
    """Why a file could not be used, without its name."""
    if isinstance(error, PermissionError):  # all that Windows says of a file that another program has locked
        return "permission denied; if it is open in another program, such as Excel, close it"
    return str(getattr(error, "strerror", None) or error)


def require_extra(extra: str) -> None:
    """Fail before any work is done if an optional dependency is absent."""
    if any(find_spec(module) is None for module in _EXTRA_MODULES[extra]):
        raise InputError(f'this needs the {extra} extra: run pip install ".[{extra}]" in the Candlesight folder')
