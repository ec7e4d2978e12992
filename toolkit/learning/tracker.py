"""How far a training has come: its budget, its learning rate and its checkpoint. Needs the train extra.

Progress is a share of the budget, in steps or in seconds, so a resumed training carries on its schedule.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import nn

from toolkit.core.errors import InputError
from toolkit.learning.history import Milestone
from toolkit.support.files import writing

CHECKPOINT_SECONDS = 30  # the most work that a kill can cost
_WARM_UP, _COOL_DOWN, _LOWEST_RATE = 0.01, 0.7, 0.01  # shares of the budget; and of the full rate


def warm_up_and_decay(done: float) -> float:
    """The share of the full learning rate: a short warm-up, a plateau, then a straight line to nearly nothing."""
    return max(_LOWEST_RATE, min(done / _WARM_UP, 1.0, (1 - done) / _COOL_DOWN))


@dataclass(frozen=True)
class _Checkpoint:
    """Each field is a key of the file."""

    network: dict[str, Any]
    done: float = 0.0
    history: list[Milestone] = field(default_factory=list)
    seen: int = 0
    step: int = 0  # the finder's checkpoints of 0.1.0 have this in place of `done`


class Tracker:
    """Call `resume`, then `start`; and after each of the optimiser's steps, `advance` and `save_if_due`."""

    def __init__(self, checkpoint: Path | None, rate_share: Callable[[float], float] = warm_up_and_decay) -> None:
        self.checkpoint, self.rate_share = checkpoint, rate_share
        self.done = 0.0  # the share of the budget that is spent
        self.seen = 0  # examples
        self.history: list[Milestone] = []
        self._step = 0

    @property
    def finished(self) -> bool:
        return self.done >= 1

    def resume(self, network: nn.Module) -> bool:
        """Load the checkpoint into `network` and carry on from there, if there is one."""
        if not (self.checkpoint and self.checkpoint.exists()):
            return False
        try:
            saved = msgspec.convert(torch.load(self.checkpoint, "cpu", weights_only=True), _Checkpoint)
            network.load_state_dict(saved.network)
        except Exception as error:  # torch raises half a dozen kinds
            raise InputError(f"{self.checkpoint} is damaged; delete it to start again") from error
        self.done, self.history, self.seen, self._step = saved.done, saved.history, saved.seen, saved.step
        return True

    def start(self, steps: int | None, seconds: float = 0.0) -> None:
        """The budget is so many `steps` in all; or if that is None, so many `seconds` for what is left."""
        if steps:
            self._step = round(self.done * steps) if self.done else self._step
            self.done = self._step / steps
        self._steps, self._seconds, self._done_at_start = steps, max(seconds, 1.0), self.done
        self._earlier_seconds = self.history[-1].seconds if self.history else 0.0
        self._started_at = self._saved_at = time.monotonic()

    def advance(self, examples: int = 0) -> None:
        self._step += 1
        self.seen += examples
        if self._steps:
            self.done = min(1.0, self._step / self._steps)
        else:
            spent = (time.monotonic() - self._started_at) / self._seconds
            self.done = min(1.0, self._done_at_start + (1 - self._done_at_start) * spent)

    def set_rates(self, optimiser: torch.optim.Optimizer) -> None:
        for group in optimiser.param_groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * self.rate_share(self.done)

    def add_milestone(self, loss: float, val_map: float) -> None:
        seconds = self._earlier_seconds + time.monotonic() - self._started_at
        self.history.append(Milestone(self.done, seconds, self.seen, loss, val_map))

    def save_if_due(self, network: nn.Module, now: bool = False) -> None:
        due = now or self.finished or time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        if not (self.checkpoint and due):
            return
        history = [asdict(milestone) for milestone in self.history]  # torch loads no objects of ours
        with writing(self.checkpoint) as aside:
            torch.save(
                {"network": network.state_dict(), "done": self.done, "history": history, "seen": self.seen}, aside
            )
        self._saved_at = time.monotonic()
