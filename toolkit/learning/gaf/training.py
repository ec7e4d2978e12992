"""Trains GAF CNNs and saves them as one labeller file. Needs the train extra."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from toolkit.core.arrays import FloatArray, IntArray, sigmoid
from toolkit.core.spans import Direction
from toolkit.learning.gaf.attack import PATTERN_BARS, Search, harmless_variants, perturbed
from toolkit.learning.gaf.encoding import encode
from toolkit.learning.gaf.examples import Examples, Sampler
from toolkit.learning.gaf.labeller import (
    KIND,
    LabellerMetadata,
    PatternClass,
    all_lengths,
    all_views,
    encode_views,
    likeliest,
)
from toolkit.learning.gaf.networks import NETWORKS, SparseNetwork
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.loop import Schedule, optimise, seeded, to_onnx
from toolkit.patterns import classic
from toolkit.support.onnx_file import save_onnx

_BATCH = 256
_BATCHES_AT_ONCE = 32
_SPARSE_RATE, _DENSE_RATE = 0.04, 0.005
_SPARSITY, _AMPLE_MARKS = 2.7e-4, 200  # the penalty's weight, at that many marks a class
_LENIENCY = 3.0  # added to a robust CNN's logits: most attacks turn a pattern into "none"


class Classifier(nn.Module):
    """One CNN for each view. The answers of several members are averaged."""

    def __init__(self, classes: tuple[PatternClass, ...], encoding: str, network: str) -> None:
        super().__init__()
        self.classes, self.encoding = classes, encoding
        self.views, self.lengths = all_views(classes), all_lengths(classes)
        channels = encode(np.zeros((1, 4, 5)), encoding).shape[1]
        # For each of its classes a CNN gives a logit, then a margin, then a logit for every length.
        owned = [[n for n, pattern in enumerate(classes) if pattern.view == view] for view in self.views]
        self.order = torch.tensor([n for own in owned for n in own]).argsort()
        cnns = (
            NETWORKS[network](channels, size, len(own), len(own) * (1 + len(self.lengths)))
            for (size, _), own in zip(self.views, owned, strict=True)
        )
        self.members: Any = nn.ModuleList([nn.ModuleList(cnns)])
        self.offset = 0.0

    def everything(self, fields: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Logits and margins, (n, classes), and length logits, (n, classes, lengths)."""
        answers = [
            torch.cat(
                [cnn(f).reshape(f.shape[0], 2 + len(self.lengths), -1) for cnn, f in zip(member, fields, strict=True)],
                2,
            )
            for member in self.members
        ]
        mean = (torch.stack(answers).mean(0) if len(answers) > 1 else answers[0])[:, :, self.order]
        return mean[:, 0] + self.offset, mean[:, 1], mean[:, 2:].transpose(1, 2)

    def forward(self, *fields: Tensor) -> tuple[Tensor, Tensor]:
        return self.everything(fields)[::2]

    def fields(self, windows: FloatArray) -> tuple[Tensor, ...]:
        return tuple(map(torch.from_numpy, encode_views(windows, self.views, self.encoding)))

    @torch.no_grad()
    def logits(self, windows: FloatArray) -> FloatArray:
        parts = np.split(windows, range(2048, len(windows), 2048))
        return np.concatenate([self(*self.fields(part))[0].numpy() for part in parts])

    def label_windows(self, windows: FloatArray) -> IntArray:
        return likeliest(sigmoid(self.logits(windows)))

    def save(
        self, path: Path, exclusive: bool, labels: str, fitting: Fitting, directions: dict[str, Direction] | None = None
    ) -> None:
        example = self.fields(np.zeros((2, 4, self.views[-1][0])))
        graph = to_onnx(self, example, {f"fields_{size}_{anchor}": [0] for size, anchor in self.views})
        metadata = LabellerMetadata(
            KIND, self.encoding, exclusive, self.classes, labels, asdict(fitting), directions or {}
        )
        save_onnx(graph, path, metadata)


@dataclass(frozen=True)
class Task:
    classes: tuple[PatternClass, ...]
    sample: Sampler
    with_margins: bool = False  # also regress the rules' margins, which say how near a miss is
    marks_per_class: float | None = None  # None: labels never run out
    perturb: Callable[[Examples, np.random.Generator], FloatArray] | None = None  # new windows for the same answers
    attacked_every: int = 4  # patterns, in robust training; a smaller number trades accuracy for sturdiness


RULE_CLASSES = tuple(
    PatternClass(name, classic.WINDOW, (int(length),), PATTERN_BARS)
    for name, length in zip(classic.NAMES, classic.LENGTHS, strict=True)
)


def _batches(task: Task, rng: np.random.Generator) -> Iterator[tuple[Examples, FloatArray | None]]:
    ruled = [classic.NAMES.index(pattern.name) for pattern in task.classes if task.with_margins]
    while True:
        examples = task.sample(_BATCH * _BATCHES_AT_ONCE, rng)
        margins = np.tanh(classic.margins(examples.windows)[:, ruled] * 2) if task.with_margins else None
        if task.perturb:
            examples = replace(examples, windows=task.perturb(examples, rng))
        for start in range(0, len(examples), _BATCH):
            rows = slice(start, start + _BATCH)
            yield examples[rows], None if margins is None else margins[rows]


def _sparsity(marks_per_class: float | None, done: float) -> float:
    """The weight of a sparse CNN's penalty: more for fewer marks, and phased in over the first third of the training."""
    scarcity = min(2.5, _AMPLE_MARKS / (marks_per_class or 10 * _AMPLE_MARKS))
    return float(_SPARSITY * scarcity**0.7 * min(1, 3 * done))


def _train(task: Task, fitting: Fitting, steps: int, label: str) -> Classifier:
    with seeded(fitting.seed):
        return _train_seeded(task, fitting, steps, label)


def _train_seeded(task: Task, fitting: Fitting, steps: int, label: str) -> Classifier:
    kind = fitting.network or ("sparse" if task.marks_per_class else "columns")
    network = Classifier(task.classes, fitting.encoding, kind)
    sparse = [module for module in network.modules() if isinstance(module, SparseNetwork)]
    # Batches share their marks among the classes; this gives each class the same pull, however many there are.
    emphasis = torch.tensor(len(task.classes) / 12 if sparse else 1.0)
    sparsity = (_sparsity(task.marks_per_class, step / steps) for step in range(steps))
    batches = _batches(task, np.random.default_rng(fitting.seed))
    varied = any(len(pattern.lengths) > 1 for pattern in task.classes)

    def loss() -> Tensor:
        batch, true_margins = next(batches)
        logits, margins, lengths = network.everything(network.fields(batch.windows))
        answers = torch.from_numpy(batch.answers).float()
        total = functional.binary_cross_entropy_with_logits(
            logits, answers.nan_to_num(), ~answers.isnan(), reduction="sum", pos_weight=emphasis
        )
        if true_margins is not None:
            total = total + 2 * functional.smooth_l1_loss(
                margins / 3, torch.from_numpy(true_margins).float(), reduction="sum", beta=0.05
            )
        if varied:
            rows, classes = np.nonzero(batch.answers == 1)
            truth = torch.from_numpy(np.searchsorted(network.lengths, batch.lengths[rows, classes]))
            total = total + functional.cross_entropy(lengths[rows, classes], truth, reduction="sum")
        return total / len(batch) + next(sparsity) * sum(cnn.penalty() for cnn in sparse)

    optimise(network, loss, Schedule(steps, _SPARSE_RATE if sparse else _DENSE_RATE), label)
    return network


def train_classifier(
    task: Task, fitting: Fitting, steps: int, label: str = "Training the CNN", clean: Classifier | None = None
) -> Classifier:
    """`fitting.adversarial` perturbs half of the examples slightly; `fitting.robust` a few patterns, as the attack does.

    The paper's sampler asks a `clean` model, which is trained first if none is given.
    """
    if not (fitting.adversarial or fitting.robust):
        return _train(task, fitting, steps, label)
    clean = None if fitting.robust else clean or _train(task, fitting, steps, f"{label} (clean)")

    def perturb(examples: Examples, rng: np.random.Generator) -> FloatArray:
        rows = np.arange(0, len(examples), 2) if clean else np.flatnonzero(examples.labels >= 0)[:: task.attacked_every]
        windows, some = examples.windows.copy(), examples[rows]
        if clean is None:
            windows[rows] = perturbed(some.windows, Search(), rng)
        else:
            windows[rows] = harmless_variants(clean.label_windows, some.windows, some.labels, rng)
        return windows

    network = _train(replace(task, perturb=perturb), fitting, steps, label)
    network.offset = _LENIENCY * fitting.robust
    return network
