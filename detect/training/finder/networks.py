"""The candle finder's two networks. The spotter says where candles are; the reader measures each."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from detect.finder.sampling import COLUMNS

_SUM_OF_RGB = torch.eye(len(COLUMNS)).repeat_interleave(3, 0)


def _block(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Spotter(nn.Module):
    """A small U-Net on a vertically squeezed screenshot, whose sides are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(_block(3, 16, 2, size=4), _block(16, 16)),
                nn.Sequential(_block(16, 32, 2), _block(32, 32)),
                nn.Sequential(_block(32, 48, 2), _block(48, 48)),
                nn.Sequential(_block(48, 64, 2), _block(64, 64), _block(64, 64)),
            ]
        )
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in ((64, 48), (48, 32), (32, 16)))
        self.up = nn.ModuleList(_block(width, width) for width in (48, 32, 16))
        self.head = nn.Conv2d(16, 4, 1)
        self.head.bias = nn.Parameter(torch.tensor([-3.0, -3.0, -2.0, 2.0]))

    def forward(self, image: Tensor) -> Tensor:
        """From (n, rows, columns, 3) bytes to (n, 4, rows / 2, columns / 2).

        The channels: a centre line's logit in the cell's left and right pixel, the logit of
        "among candles", and the log of their pitch.
        """
        x = image.permute(0, 3, 1, 2).float() / 64 - 2
        levels = []
        for stage in self.down:
            levels.append(x := stage(x))
        for narrow, stage, level in zip(self.narrow, self.up, levels[-2::-1], strict=True):
            x = stage(level + functional.interpolate(narrow(x), scale_factor=2.0))
        return self.head(x)


def _along(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """A convolution down the strip, which lies along the last axis."""
    padding = (0, dilation * (size - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, (1, size), (1, stride), padding, (1, dilation))
    nn.init.kaiming_uniform_(convolution.weight, a=0.6)
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


def _contrasts(strips: Tensor) -> Tensor:
    """Differences mean the same in any palette; squashing them lets faint lines count."""
    x = strips.flatten(2).float() / 255  # (n, rows, columns * 3): long rows are several times quicker
    ends = torch.cat([x[:, :2], x[:, -2:]], 1).mean(1)
    background = ends.reshape(-1, len(COLUMNS), 3).mean(1)[:, None]
    ink = x - background.repeat(1, 1, len(COLUMNS))
    size = ink.abs()
    sideways = (x[:, :, 3:] - x[:, :, :-3]).abs()
    downward = (x - torch.cat([x[:, :1], x[:, :-1]], 1)).abs()
    amounts = torch.cat(
        [
            part @ _SUM_OF_RGB[: 3 * n, :n]
            for part, n in ((size, len(COLUMNS)), (sideways, len(COLUMNS) - 1), (downward, len(COLUMNS)))
        ],
        2,
    )
    features = [
        ink / (size * 0.5 + 0.25),
        amounts / (amounts * 0.5 + 0.25),
        background.expand(-1, x.shape[1], -1) - 0.5,
    ]
    return torch.cat(features, 2)[:, None].permute(0, 3, 1, 2)  # (n, features, 1, rows)


class Reader(nn.Module):
    """A one-dimensional U-Net down one candle's strip, whose height is a multiple of 4."""

    def __init__(self, fine: int = 40, middle: int = 56, coarse: int = 72) -> None:
        super().__init__()
        self.fine = nn.Sequential(_along(6 * len(COLUMNS) + 2, 56, 1), _along(56, fine))
        self.middle = _along(fine, middle, 4, 2)
        self.coarse = _along(middle, coarse, 4, 2)
        self.deep = nn.ModuleList(_along(coarse, coarse, dilation=d) for d in (1, 3, 1))
        self.whole = nn.Linear(coarse, coarse)
        self.to_middle, self.to_fine = nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)
        self.middle_up, self.fine_up = _along(middle, middle), _along(fine, fine)
        self.edges = nn.Conv2d(fine, 8, 1)
        self.summary = nn.Sequential(nn.Linear(coarse + 2 * fine, 96), nn.ReLU(), nn.Linear(96, 10))

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From (n, rows, columns, 3) bytes to:

        - high, body top, body bottom and low, in rows, (n, 4), and the log of each one's mean error;
        - a summary, (n, 10): 3 logits for the kind, the centre's offset and the half width in
          pitches, the logit that such colours mean "up", and 4 numbers that tell a chart's two paints apart;
        - the edges' logits, (n, 4, rows), for training.
        """
        fine = self.fine(_contrasts(strips))
        middle = self.middle(fine)
        x = self.coarse(middle)
        x = x + self.deep[0](x)
        x = x + self.deep[1](x + self.whole(x.amax((2, 3)))[:, :, None, None])
        coarse = x + self.deep[2](x)
        x = self.middle_up(middle + functional.interpolate(self.to_middle(coarse), scale_factor=(1.0, 2.0)))
        x = self.fine_up(fine + functional.interpolate(self.to_fine(x), scale_factor=(1.0, 2.0)))
        logits, doubt = self.edges(x)[:, :, 0].split(4, 1)  # (n, 4, rows) each

        chance = logits.detach().softmax(2)
        row = torch.arange(logits.shape[2]).float() + 0.5
        near = chance * ((row - 0.5 - chance.argmax(2, keepdim=True)).abs() < 2.5)
        edges = (near * row).sum(2) / near.sum(2)
        stray = ((chance - near) * (row - edges[..., None]).abs().clamp(max=8)).sum(2)
        log_error = torch.log((chance * doubt).sum(2).clamp(-4, 3).exp() * 0.3 + 0.7 * stray)

        body = (chance[:, 1] - chance[:, 2]).cumsum(1).clamp(min=0) + chance[:, 1] + chance[:, 2]
        body = (body / body.sum(1, keepdim=True))[..., None]  # (n, rows, 1)
        pooled = [coarse.amax((2, 3)), *((level[:, :, 0] @ body)[..., 0] for level in (fine, x))]
        return edges, log_error, self.summary(torch.cat(pooled, 1)), logits
