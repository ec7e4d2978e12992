"""Pattern models by name, by file, or as a user's own object."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from toolkit.core.arguments import wrong_type
from toolkit.core.errors import InputError, UsageError
from toolkit.learning.gaf.labeller import KIND, Labeller
from toolkit.patterns.classic import Rules
from toolkit.patterns.own_model import OwnModel
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.spans import Explainer, PatternModel
from toolkit.patterns.talib import TaLib
from toolkit.support.files import PathLike
from toolkit.support.onnx_file import OnnxFile, shipped

ModelSource = PathLike | PatternModel | Any  # a name, a file, or an object with `names` and `scan`
_WITHOUT_A_FILE = ("rules", "talib")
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


def model_file(source: ModelSource | None) -> Path | None:
    """The file that a model is read from, if it has one."""
    return model_path(source) if isinstance(source, str | os.PathLike) and source not in _WITHOUT_A_FILE else None


def open_model(source: ModelSource, argument: str = "model") -> PatternModel | OnnxFile:
    """A series model, or else the opened file, which may hold a box detector. Errors name the `argument`."""
    if isinstance(source, RuleSet | TaLib | Labeller | OwnModel):
        return source
    if hasattr(source, "scan") and not isinstance(source, type):
        return OwnModel(source)
    if not isinstance(source, str | os.PathLike):
        raise wrong_type(argument, "a model's name, a path, or an object with `names` and `scan`", source)
    if source in _WITHOUT_A_FILE:
        return Rules() if source == "rules" else TaLib()
    file = OnnxFile.open(model_path(source))
    return Labeller(file) if file.info.get("kind") == KIND else file


def series_model(source: ModelSource, argument: str = "model") -> PatternModel:
    model = open_model(source, argument)
    if isinstance(model, OnnxFile):
        raise InputError(f"{source} does not read prices; use rules, gaf, talib or a file from toolkit fit")
    return model


def explainer_for(model: object) -> Explainer:
    """A learnt model cannot say why, but the shipped rule of the same name can."""
    return model if isinstance(model, Explainer) else Rules()
