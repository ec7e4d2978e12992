"""Checks of arguments, and their names in messages: `date_order` in Python is --date-order in a command."""

from __future__ import annotations

import math
import numbers
import os
from dataclasses import dataclass

import numpy as np

from toolkit.core.errors import UsageError


@dataclass
class _Audience:
    reads_flags: bool = False


audience = _Audience()  # a command sets this once, as it starts


def option(name: str, value: object = None) -> str:
    """An argument, perhaps with a value, as its caller would write it."""
    if not audience.reads_flags:
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


def wrong_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{option(name)} must be {expected}, not {type(value).__name__}")


def check_text(name: str, value: object, example: str) -> None:
    """None passes too."""
    if not isinstance(value, str | None):
        raise wrong_type(name, f"text such as {example!r}", value)


def check_path(name: str, value: object) -> None:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, "a path", value)


def check_switches(**switches: object) -> None:
    for name, value in switches.items():
        if not isinstance(value, bool | np.bool_):
            raise wrong_type(name, "True or False", value)


def check_number(name: str, value: object, low: float, high: float = math.inf, whole: bool = False) -> None:
    """That it is a finite number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral if whole else numbers.Real):
        raise wrong_type(name, "a whole number" if whole else "a number", value)
    if not (math.isfinite(value) and low <= float(value) <= high):
        limits = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UsageError(f"{option(name)} must be {limits}, not {value}")


def check_jobs(jobs: int) -> None:
    """A number of cores; -1 means all."""
    if jobs != -1:
        check_number("jobs", jobs, 1, whole=True)
