"""Pattern models by name or file."""

from __future__ import annotations

from pathlib import Path

from toolkit.errors import InputError, UsageError
from toolkit.files import PathLike
from toolkit.gaf.labeller import KIND, Labeller
from toolkit.onnx_file import OnnxFile, shipped
from toolkit.patterns.rules import Rules
from toolkit.patterns.spans import PatternModel
from toolkit.patterns.talib import TaLib

_SHIPPED = ("gaf", "lite")


def model_path(name: PathLike) -> Path:
    """A shipped model's name, a file, or the folder of a training run."""
    path = shipped(str(name)) if name in _SHIPPED else Path(name)
    if path.is_dir():
        path /= "model.onnx"
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: no such model file")
    raise UsageError(f"no model is called {str(name)!r}; choose rules, gaf, talib, lite (for detect) or a file")


def model_file(name: PathLike | None) -> Path | None:
    """The file that a model is read from, if it has one."""
    return None if name is None or name in ("rules", "talib") else model_path(name)


def open_model(name: PathLike) -> PatternModel | OnnxFile:
    """A series model, or else the opened file, which may hold a box detector."""
    if name in ("rules", "talib"):
        return Rules() if name == "rules" else TaLib()
    file = OnnxFile.open(model_path(name))
    return Labeller(file) if file.info.get("kind") == KIND else file


def series_model(name: PathLike | PatternModel) -> PatternModel:
    model = name if hasattr(name, "scan") else open_model(name)
    if isinstance(model, OnnxFile):
        raise InputError(f"{name} does not read prices; use rules, gaf, talib or a file from toolkit fit")
    return model  # type: ignore[return-value]
