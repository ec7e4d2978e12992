"""How to train a box detector. Kept apart from the trainer, so that commands start without torch."""

from __future__ import annotations

from dataclasses import dataclass

from toolkit.core.arguments import check_number, check_text, option, wrong_type
from toolkit.core.errors import UsageError
from toolkit.learning.gaf.settings import MAX_SEED

OWN_ARCHITECTURES = ("lite", "fine", "published")
DEFAULT_MINUTES = 8.0
CHECKPOINT, MODEL = "checkpoint.pt", "model.onnx"
MIN_REACH = 10  # candles that each cell of `lite` sees; more for a labeller that looks further back
STRIDE = 32  # pixels: the coarsest architecture halves a picture five times
PAPER_FINAL_RATE = 0.01  # as a share of its first

PRESETS: dict[str, dict[str, float | str]] = {
    "fast": {"lr0": 0.005, "warmup_epochs": 0},  # Muon, on the schedule in toolkit.learning.tracker
    "paper": {
        "optimizer": "SGD", "lr0": 0.01, "lrf": PAPER_FINAL_RATE, "momentum": 0.937, "weight_decay": 0.0005,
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
        if not isinstance(self.arch, str):
            raise wrong_type("arch", "a name such as 'lite'", self.arch)
        check_text("preset", self.preset, "fast")
        if self.preset not in PRESETS:
            raise UsageError(f"{option('preset')} is {' or '.join(PRESETS)}")
        if self.epochs is not None and self.minutes is not None:
            raise UsageError(f"give {option('epochs')} or {option('minutes')}, not both")
        for name, least in (("epochs", 1), ("batch", 1), ("size", 2 * STRIDE)):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least, whole=True)
        if self.minutes is not None:
            check_number("minutes", self.minutes, 0)
        if self.minutes == 0:
            raise UsageError(f"{option('minutes')} must be above 0")
        check_number("seed", self.seed, 0, MAX_SEED, whole=True)
        if self.size is not None and self.size % STRIDE:
            raise UsageError(f"{option('size')} must be a multiple of {STRIDE}")
        if self.weights and self.arch not in OWN_ARCHITECTURES:
            raise UsageError(f"{option('weights')} goes with the YOLO-LITE architectures")
