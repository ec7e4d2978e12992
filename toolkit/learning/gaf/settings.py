"""How to fit a labeller. Kept apart from the training code, so that commands start without torch."""

from __future__ import annotations

import math
from dataclasses import dataclass

from toolkit.core.arguments import check_number, check_switches, check_text, option
from toolkit.core.errors import UsageError
from toolkit.learning.gaf.encoding import ENCODINGS

MAX_SEED = 4_000_000_000  # scikit-learn and Ultralytics take 32 bits, and each fold or GPU adds its number


@dataclass(frozen=True)
class Fitting:
    encoding: str = "relative"
    network: str | None = None  # None: "sparse" for marks, "columns" for the rules
    window: int | None = None  # for marks; None picks the smallest that holds the pattern and its context
    folds: int = 5  # for marks
    steps: int | None = None  # for each CNN; None picks by the kind of labels
    adversarial: bool = False  # the second paper's merged training
    robust: bool = False  # training against the attack itself
    seed: int = 0

    def __post_init__(self) -> None:
        check_text("encoding", self.encoding, "relative")
        if self.encoding not in ENCODINGS:
            raise UsageError(f"no encoding is called {self.encoding!r}; choose from {', '.join(ENCODINGS)}")
        if self.network not in (None, "columns", "sparse", "paper"):
            raise UsageError(f"{option('network')} is columns, sparse or paper")
        if self.window is not None:
            check_number("window", self.window, -math.inf, whole=True)
        if self.window not in (None, 5, 10, 20):
            raise UsageError(f"{option('window')} is 5, 10 or 20")
        check_number("folds", self.folds, 2, whole=True)
        if self.steps is not None:
            check_number("steps", self.steps, 1, whole=True)
        check_number("seed", self.seed, 0, MAX_SEED, whole=True)
        check_switches(adversarial=self.adversarial, robust=self.robust)
        if self.adversarial and self.robust:
            raise UsageError(f"choose {option('adversarial')} or {option('robust')}, not both")
