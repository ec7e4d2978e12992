"""How good an example a figure is: a sum of one learnt curve for each measurement, kept in a NumPy archive."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.core.errors import InputError
from toolkit.support.files import writing
from toolkit.support.onnx_file import shipped

FORMAT_VERSION = 1  # it changes with the features, too
_SCORE_DIGITS = 7  # a matrix product's last bits depend on how many rows it has, and must not decide between rivals
_CLARITY_DIGITS = 5  # likewise, where shifting the prices moves the last bits


@dataclass(frozen=True, eq=False)
class Curves:
    """The score of one family's shapes. Each curve is straight between its knots, and level beyond them."""

    knots: FloatArray  # (pieces + 1, features)
    slopes: FloatArray  # (pieces, shapes, features)
    typical: FloatArray  # for each shape, the median score of the marked figures
    spread: FloatArray  # and the scale of a logistic distribution with the same quartiles

    def scores(self, features: FloatArray) -> FloatArray:
        """Log odds of being marked, but for a constant: (features, n) to (shapes, n)."""
        total, within = np.zeros((len(self.typical), features.shape[1])), np.empty_like(features)
        for start, end, slopes in zip(self.knots[:-1, :, None], self.knots[1:, :, None], self.slopes, strict=True):
            total += slopes @ np.minimum(np.maximum(features, start, out=within), end, out=within)  # quicker than clip
        return total.round(_SCORE_DIGITS)

    def scores_at(self, standing: FloatArray) -> FloatArray:
        """The scores that have these standings, (shapes, n)."""
        return (self.typical[:, None] + self.spread[:, None] * standing).round(_CLARITY_DIGITS)

    def standing(self, scores: FloatArray, shape: IntArray) -> FloatArray:
        """The log odds that a marked figure of its shape scores lower, which means the same for every name."""
        return (scores - self.typical[shape]) / self.spread[shape]


def save_curves(families: Mapping[str, Curves], path: Path) -> None:
    arrays = {f"{name}.{key}": array for name, curves in families.items() for key, array in vars(curves).items()}
    with writing(path) as aside, aside.open("wb") as file:
        np.savez_compressed(file, version=FORMAT_VERSION, **arrays)


def load_curves(path: Path) -> dict[str, Curves]:
    """By the family's name."""
    try:
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file["version"])) != FORMAT_VERSION:
                raise InputError(
                    f"{path} is in figure model format {version}, but this Candlesight reads {FORMAT_VERSION}"
                )
            names = {key.partition(".")[0] for key in file if "." in key}
            return {name: Curves(*(file[f"{name}.{field.name}"] for field in fields(Curves))) for name in names}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing, damaged, or not a model of figures") from error


@cache
def shipped_curves() -> dict[str, Curves]:
    return load_curves(shipped("figures").with_suffix(".npz"))
