"""Pattern models by name, by file, or as a user's own object."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from toolkit.core.arguments import option, wrong_type
from toolkit.core.errors import InputError, UsageError
from toolkit.learning.gaf.labeller import KIND, Labeller
from toolkit.patterns.classic import Rules
from toolkit.patterns.figures import GOOD_QUALITY, Figures
from toolkit.patterns.own_model import OwnModel
from toolkit.patterns.pattern_set import PatternSet, Subset
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.selection import Choice, chosen_among, select_patterns
from toolkit.patterns.spans import Explainer, PatternModel
from toolkit.patterns.structure import Structure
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


def is_rules(source: ModelSource | None) -> bool:
    return isinstance(source, str) and source == "rules"


def _opened(source: ModelSource, argument: str) -> PatternModel | OnnxFile:
    if isinstance(source, PatternSet | RuleSet | Figures | Structure | TaLib | Labeller | Subset | OwnModel):
        return source
    if hasattr(source, "scan") and not isinstance(source, type):
        return OwnModel(source)
    if not isinstance(source, str | os.PathLike):
        raise wrong_type(argument, "a model's name, a path, or an object with `names` and `scan`", source)
    if source == "talib":
        return TaLib()
    if Path(source).suffix.lower() == ".toml":
        raise UsageError(f"{source} is a rule file, so it goes in {option('patterns')}")
    file = OnnxFile.open(model_path(source))
    return Labeller(file) if file.info.get("kind") == KIND else file


def open_model(
    source: ModelSource, choice: Choice = Choice(), default: str = "classic", argument: str = "model"
) -> PatternModel | OnnxFile:
    """A series model for the chosen patterns, or else the opened file, which may hold a box detector.

    `default` is the set that "rules" means if nothing is chosen. Errors name the `argument`.
    """
    if is_rules(source):
        return Rules() if default == "classic" and choice.asks_nothing else select_patterns(choice, default)
    model = _opened(source, argument)
    if isinstance(model, OnnxFile):
        return model
    names = chosen_among(choice, model.names, model.title, argument)
    return model if names == model.names else Subset(model, names)


def series_model(
    source: ModelSource, choice: Choice = Choice(), default: str = "classic", argument: str = "model"
) -> PatternModel:
    model = open_model(source, choice, default, argument)
    if isinstance(model, OnnxFile):
        raise InputError(f"{source} does not read prices; use rules, gaf, talib or a file from toolkit fit")
    return model


def open_labeller(source: ModelSource | None, choice: Choice) -> tuple[PatternModel, list[Path | None]]:
    """What labels drawn charts, and the files that it is read from. None is gaf, unless something is chosen.

    Only good figures are drawn by default: a detector would learn little from the rest.
    """
    if source is None:
        source = "gaf" if choice.asks_nothing else "rules"
    if is_rules(source) and choice.patterns and choice.min_quality is None:
        choice = replace(choice, min_quality=GOOD_QUALITY)
    return series_model(source, choice, argument="labeller"), [model_file(source), *choice.files()]


def explainer_for(model: object) -> Explainer:
    """A learnt model cannot say why, but the shipped pattern of the same name can."""
    model = model.model if isinstance(model, Subset) else model
    return model if isinstance(model, Explainer) else _every_pattern()


@cache
def _every_pattern() -> PatternSet:
    return select_patterns(Choice("all"))


def context_needed(model: PatternModel) -> tuple[int, str]:
    """How many bars must come before the model's usual patterns, and what to do where there are fewer."""
    if isinstance(model, PatternSet) and model.rules_context:
        return model.rules_context, f"; {option('shapes', True)} judges shapes alone"
    return model.context, ""
