"""How to train a box detector. Kept apart from the trainer, so that commands start without torch."""

from __future__ import annotations

import math
from dataclasses import dataclass

from toolkit.core.arguments import option
from toolkit.core.errors import UsageError

OWN_ARCHITECTURES = ("lite", "fine", "published")
DEFAULT_MINUTES = 8.0
CHECKPOINT = "checkpoint.pt"

PRESETS: dict[str, dict[str, float | str]] = {
    "fast": {"lr0": 0.005, "warmup_epochs": 0},  # Muon, on the schedule in toolkit.learning.loop
    "paper": {
        "optimizer": "SGD", "lr0": 0.01, "lrf": 0.01, "momentum": 0.937, "weight_decay": 0.0005,
        "warmup_epochs": 3.0, "warmup_momentum": 0.8, "warmup_bias_lr": 0.1,
    },
}  # fmt: skip


@dataclass(frozen=True)
class Training:
    arch: str = "lite"  # one of ours, or an Ultralytics name such as yolo26n
    preset: str = "fast"
    epochs: int | None = None
    minutes: float | None = None
    size: int | None = None  # None: as drawn, or 640 for screenshots
    batch: int | None = None
    weights: str | None = None  # a YOLO-LITE to start from: "lite", or a file
    device: str | None = None  # None: a GPU if there is one
    threads: int | None = None  # None: every core
    seed: int = 0

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise UsageError(f"{option('preset')} is {' or '.join(PRESETS)}")
        if self.epochs is not None and self.minutes is not None:
            raise UsageError(f"give {option('epochs')} or {option('minutes')}, not both")
        if any(value is not None and not 0 < value < math.inf for value in (self.epochs, self.minutes, self.batch)):
            raise UsageError(f"{option('epochs')}, {option('minutes')} and {option('batch')} must be above 0")
        if self.size is not None and (self.size < 64 or self.size % 32):
            raise UsageError(f"{option('size')} must be a multiple of 32, from 64")
        if self.weights and self.arch not in OWN_ARCHITECTURES:
            raise UsageError(f"{option('weights')} goes with the YOLO-LITE architectures")
