"""Trains the candle finder on an endless stream of random screenshots. Needs the train extra."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detect.finder.sampling import CANDLE, COLUMNS
from detect.training.finder.examples import UNSURE, StripExample, reader_examples, spotter_example
from detect.training.finder.networks import Reader, Spotter
from render.draw.rng import Rng
from toolkit.core.arrays import FloatArray, ImageArray
from toolkit.core.candles import Candles
from toolkit.learning.loop import Schedule, optimise, seeded, to_onnx
from toolkit.support.onnx_file import save_onnx

_RATES = {"spotter": 0.004, "reader": 0.003}
_bce = functional.binary_cross_entropy_with_logits
_SPOTTER_BATCH, _NEW_A_STEP, _SPOTTER_POOL = 16, 4, 3000  # pictures
_STRIPS_A_GROUP, _GROUPS_A_BATCH, _READER_POOL = 7, 20, 1500  # a group's strips come from one chart


class SpotterLoss:
    """Drawing costs more than learning, so each picture is used about four times, recoloured or mirrored."""

    def __init__(self, network: Spotter, series: Sequence[Candles], rng: Rng) -> None:
        self.network, self.series, self.rng = network, series, rng
        self.pool: list[tuple[ImageArray, FloatArray]] = []

    def _augment(self, image: ImageArray, target: FloatArray) -> tuple[ImageArray, FloatArray]:
        rng = self.rng
        if rng.chance(0.4):
            image = image[..., rng.sample(range(3), 3)]
        if rng.chance(0.25):
            image = 255 - image
        if rng.chance(0.1):  # dimmed behind a dialog
            image = (image * rng.uniform(0.4, 0.9)).astype(np.uint8)
        return (image[:, ::-1], target[..., ::-1]) if rng.chance(0.5) else (image, target)

    def __call__(self) -> Tensor:
        self.pool += [spotter_example(self.series, self.rng) for _ in range(_NEW_A_STEP)]
        del self.pool[:-_SPOTTER_POOL]
        batch = [self._augment(*example) for example in self.rng.choices(self.pool, k=_SPOTTER_BATCH)]
        images, targets = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
        answer = self.network(images)
        lines = answer[:, :2].permute(0, 2, 3, 1).flatten(2)  # (n, rows, columns)
        among, log_pitch = answer[:, 2], answer[:, 3]  # (n, rows, columns / 2)
        true_lines, true_log_pitch = targets[:, 0], targets[:, 2, :, ::2]
        true_among = targets[:, 1].unflatten(2, (-1, 2)).mean(3)
        pitch_error = (log_pitch - true_log_pitch).abs() * true_among
        return (
            8 * _bce(lines, true_lines, 1 + true_lines)
            + 2 * _bce(among, true_among)
            + 0.5 * pitch_error.sum() / true_among.sum().clamp(min=1)
        )


class ReaderLoss:
    """A batch mixes many charts, with several strips of each, so that their paints can be compared."""

    def __init__(self, network: Reader, series: Sequence[Candles], rng: Rng) -> None:
        self.network, self.series, self.rng = network, series, rng
        self.pool: list[list[StripExample]] = []
        self.filled = 32

    def _batch(self) -> list[tuple[int, StripExample]]:
        self.filled = min(self.filled + 8, _READER_POOL)  # it grows, so that training starts at once
        while len(self.pool) < self.filled:
            strips = reader_examples(self.series, self.rng)
            self.rng.shuffle(strips)
            self.pool += [strips[start : start + _STRIPS_A_GROUP] for start in range(0, len(strips), _STRIPS_A_GROUP)]
        groups = [self.pool.pop(self.rng.randrange(len(self.pool))) for _ in range(_GROUPS_A_BATCH)]
        batch = [(chart, strip) for chart, group in enumerate(groups) for strip in group]
        return sorted(batch, key=lambda item: len(item[1].pixels))

    def _edge_loss(self, strips: list[StripExample]) -> tuple[Tensor, Tensor]:
        edges, log_error, summary, logits = self.network(torch.from_numpy(np.stack([s.pixels for s in strips])))
        truth = torch.from_numpy(np.stack([s.edges for s in strips])).float()
        known = ~truth.isnan()
        truth = truth.nan_to_num().clamp(0.5, logits.shape[2] - 0.5)
        # Shared between the two nearest rows, the target's mean is the edge itself.
        target = (1 - (torch.arange(logits.shape[2]) + 0.5 - truth[..., None]).abs()).clamp(min=0)
        position_loss = -(target * logits.log_softmax(2)).sum(2)
        error_loss = (edges - truth).abs().clamp(max=8) / log_error.exp() + log_error
        return ((position_loss + 0.1 * error_loss) * known).sum() / 4, summary

    def __call__(self) -> Tensor:
        charts, strips = zip(*self._batch(), strict=True)
        parts = [self._edge_loss(list(same)) for _, same in groupby(strips, lambda s: len(s.pixels))]
        summary = torch.cat([part[1] for part in parts])
        kind = torch.tensor([s.kind for s in strips])
        shape = torch.tensor([(s.offset, s.half_width) for s in strips]).float()
        direction, chart = torch.tensor([s.direction for s in strips]), torch.tensor(charts)

        kind_logits, centre_and_width, up, paint = summary[:, :3], summary[:, 3:5], summary[:, 5], summary[:, 6:]
        # Two strips of one chart should have near paints if they go the same way (1), and far ones if not (-1).
        alike = 4 - (paint[:, None] - paint).square().sum(2).add(1e-4).sqrt() * 2
        pairs = (chart[:, None] == chart) * (direction[:, None] * direction) * (1 - torch.eye(len(chart)))
        total = (
            sum(part[0] for part in parts)
            + 0.6 * functional.cross_entropy(kind_logits, kind, ignore_index=UNSURE, reduction="sum")
            + 1.5 * ((centre_and_width - shape).abs() * (kind == CANDLE)[:, None]).sum()
            + 0.15 * (functional.softplus(-up * direction) * direction.abs()).sum()
            + 0.1 * (functional.softplus(-alike * pairs) * pairs.abs()).sum()
        )
        return total / len(strips)


def train_finder(
    part: str, series: Sequence[Candles], steps: int, checkpoint: Path | None = None, seed: int = 0
) -> nn.Module:
    """Train the "spotter" or the "reader"."""
    rng = Rng(seed)
    with seeded(seed):
        loss = SpotterLoss(Spotter(), series, rng) if part == "spotter" else ReaderLoss(Reader(), series, rng)
        network = loss.network.to(memory_format=torch.channels_last)
        optimise(network, loss, Schedule(steps, _RATES[part], checkpoint), f"Training the {part}")
    return network


class _WithoutLogits(nn.Module):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, strips: Tensor) -> tuple[Tensor, ...]:
        return self.reader(strips)[:3]


def export(network: nn.Module, path: Path) -> None:
    if isinstance(network, Reader):
        kind, shape, free, network = "reader", (2, 40, len(COLUMNS), 3), [0, 1], _WithoutLogits(network)
    else:
        kind, shape, free = "spotter", (1, 48, 64, 3), [1, 2]
    save_onnx(to_onnx(network, (torch.zeros(shape, dtype=torch.uint8),), {"pixels": free}), path, {"kind": kind})
