"""The training loop and optimiser that the small networks share. Needs the train extra."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from toolkit.learning.tracker import Tracker
from toolkit.support.console import progress_bar

_MOMENTUM = 0.92
_MAX_GRADIENT_NORM = 5.0


class Muon(torch.optim.AdamW):
    """AdamW for vectors; orthogonalised momentum (Jordan et al., 2024) for weight matrices.

    torch.optim.Muon takes no convolutions and works in bfloat16, which most laptop CPUs emulate.
    """

    def __init__(self, network: nn.Module, rate: float, decay: float = 0.02) -> None:
        weights = [p for p in network.parameters() if p.requires_grad]
        groups = [
            {"params": [p for p in weights if p.ndim < 2], "weight_decay": 0.0},
            {"params": [p for p in weights if p.ndim >= 2], "weight_decay": decay},
        ]
        super().__init__(groups, lr=rate, betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        matrices = self.param_groups[1]
        for weight in matrices["params"]:
            if weight.grad is None:
                continue
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            update = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
            # This size makes the update as large as Adam's, so one rate serves both groups.
            size = 0.2 * max(update.shape) ** 0.5
            weight.mul_(1 - matrices["lr"] * matrices["weight_decay"])
            weight.add_(update.reshape(weight.shape), alpha=-matrices["lr"] * size)
            weight.grad = None
        return super().step(closure)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1, by Newton-Schulz iteration with Jordan's coefficients."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Numbers that decay towards zero slow a CPU many times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's generator is global, so the user's state of it is put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    checkpoint: Path | None = None  # a run that finds it carries on from there


def optimise(network: nn.Module, loss: Callable[[], Tensor], schedule: Schedule, label: str) -> None:
    """Train `network` on the `loss` of one batch after another, with a progress bar."""
    optimiser, tracker = Muon(network, schedule.rate), Tracker(schedule.checkpoint)
    tracker.resume(network)
    tracker.start(schedule.steps)
    network.train()
    with progress_bar() as bar, flushing_denormals():
        task = bar.add_task(label, total=1, completed=0)
        while not tracker.finished:
            tracker.advance()
            tracker.set_rates(optimiser)
            optimiser.zero_grad()
            loss().backward()
            nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
            optimiser.step()
            tracker.save_if_due(network)
            bar.update(task, completed=tracker.done)
    network.eval()


def to_onnx(network: nn.Module, example: tuple[Tensor, ...], free_axes: Mapping[str, list[int]]) -> bytes:
    """Export with the named inputs, whose listed axes may take any size."""
    buffer = io.BytesIO()
    axes = {name: {axis: f"axis{axis}" for axis in free} for name, free in free_axes.items()}
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but ten times quicker, and stores no source paths.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(), example, buffer,  # type: ignore[arg-type]
            input_names=list(axes), dynamic_axes=axes, opset_version=17, dynamo=False,
        )  # fmt: skip
    return buffer.getvalue()
