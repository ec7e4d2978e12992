"""How to fit a labeller. Kept apart from the training code, so that commands start without torch."""

from __future__ import annotations

from dataclasses import dataclass

from toolkit.core.arguments import option
from toolkit.core.errors import UsageError
from toolkit.learning.gaf.encoding import ENCODINGS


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
        if self.encoding not in ENCODINGS:
            raise UsageError(f"no encoding is called {self.encoding!r}; choose from {', '.join(ENCODINGS)}")
        if self.network not in (None, "columns", "sparse", "paper"):
            raise UsageError(f"{option('network')} is columns, sparse or paper")
        if self.window not in (None, 5, 10, 20):
            raise UsageError(f"{option('window')} is 5, 10 or 20")
        if self.folds < 2 or (self.steps is not None and self.steps < 1) or self.seed < 0:
            raise UsageError(
                f"{option('folds')} must be at least 2, {option('steps')} at least 1 and {option('seed')} at least 0"
            )
        if self.adversarial and self.robust:
            raise UsageError(f"choose {option('adversarial')} or {option('robust')}, not both")
