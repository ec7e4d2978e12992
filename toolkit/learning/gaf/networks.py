"""The CNNs that classify fields. Each gives a logit per class, then `extras` more numbers. Needs the train extra."""

from __future__ import annotations

import torch
from torch import Tensor, nn


def _diagonals(fields: Tensor) -> Tensor:
    """Each bar's own values, with the encoding's squash undone, (n, channels * size)."""
    values = fields.flatten(2)[:, :, :: fields.shape[3] + 1].flatten(1)
    return (values / (1.000001 - values * values).sqrt()).clamp(-4, 4)


class PaperNetwork(nn.Sequential):
    """The second paper's: two unpadded 4×4 convolutions and a dense layer."""

    def __init__(self, channels: int, size: int, classes: int, extras: int) -> None:
        padding = 0 if size > 6 else 1
        side = size - 6 + 4 * padding
        super().__init__(
            nn.Conv2d(channels, 20, 4, padding=padding), nn.ReLU(), nn.Dropout(0.25),
            nn.Conv2d(20, 20, 4, padding=padding), nn.ReLU(), nn.Dropout(0.25),
            nn.Flatten(), nn.Linear(20 * side**2, 64), nn.ReLU(), nn.Dropout(0.25), nn.Linear(64, classes + extras),
        )  # fmt: skip


class ColumnNetwork(nn.Module):
    """For plentiful labels. Its filters are as tall as the field, so each sees one bar against all the others."""

    def __init__(self, channels: int, size: int, classes: int, extras: int, filters: int = 8, width: int = 144) -> None:
        super().__init__()
        self.columns = nn.Conv2d(channels, filters, (size, 1), bias=False)
        self.bias = nn.Parameter(torch.zeros(filters))
        self.dense = nn.Linear((filters + channels) * size, width)
        self.deeper = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(width, classes + extras))

    def forward(self, fields: Tensor) -> Tensor:
        # The convolution as one matrix product, which trains several times faster on a CPU.
        columns = self.columns.weight.flatten(1) @ fields.flatten(1, 2) + self.bias[:, None]
        x = self.dense(torch.cat([columns.relu().flatten(1), _diagonals(fields)], 1) * 3)
        return self.head(x + self.deeper(x)) * 3


class SparseNetwork(nn.Module):
    """For a few hundred marks: one layer of filters along the diagonals, min-pooled, then max-pooled.

    That reads "all of these conditions, or all of those", which is how people define patterns, and a
    penalty keeps each condition to a few bars. Deeper networks memorise the bars that do not matter.
    """

    def __init__(self, channels: int, size: int, classes: int, extras: int, conditions: int = 12) -> None:
        super().__init__()
        self.shape = (classes, 2, conditions)
        self.outputs = classes * 2 * conditions + extras
        # Stored flat, so that the optimiser steps each weight on its own.
        self.filters = nn.Parameter(torch.randn(channels * size * self.outputs) * 0.03)
        self.bias = nn.Parameter(torch.ones(self.outputs))
        self.extras = extras

    def forward(self, fields: Tensor) -> Tensor:
        slack = torch.addmm(self.bias, _diagonals(fields), self.filters.view(-1, self.outputs)) * 6
        slack, extras = slack.split([self.outputs - self.extras, self.extras], 1)
        weakest = -torch.logsumexp(-slack.reshape(-1, *self.shape), 3)
        return torch.cat([torch.logsumexp(weakest, 2), extras], 1)

    def penalty(self) -> Tensor:
        return torch.log1p(self.filters.abs() * 10).sum()


NETWORKS = {"columns": ColumnNetwork, "sparse": SparseNetwork, "paper": PaperNetwork}
