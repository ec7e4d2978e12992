"""The modules that the YOLO-LITE definitions name. Needs the train extra."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_RARE = -5.0  # the starting logit of every class in every cell
FINE_COLUMNS = 16  # from this many columns on, neighbouring cells see the same pattern
USUAL_CANDLE = 1 / 16  # of the picture's width: the unit in which boxes are placed
_FIRST_GUESS_CANDLES = 2  # the width of an untrained cell's box

# Rows of a column's edges.
_HIGH, _BODY_TOP, _BODY_BOTTOM, _LOW = (slice(row, row + 1) for row in range(4))
_BODY = slice(1, 3)
# Rows of what a cell sees of each candle: high, open, close and low; three lengths and the rise; two learnt traits.
_LEVELS, _LENGTHS, _TRAITS, _SEEN_ROWS = slice(0, 4), slice(4, 8), slice(8, 10), 10
_SCALE_CANDLES = slice(2, 9)  # counting back from a cell's own: the candles whose mean range is its unit of height
_FOCUS = 9  # how sharply attention falls off, by the squared distance in candles
_MAX_INPUT = 9  # mean ranges; further levels are clipped


class Cells(NamedTuple):
    logits: Tensor  # (n, rows, columns, classes)
    boxes: Tensor  # (n, rows, columns, 4): xyxy, as fractions of the image
    edge_logits: Tensor | None = None  # (n, columns, 4, height): high, body top, body bottom, low
    rising: Tensor | None = None  # (n, columns), a logit
    density: Tensor | None = None  # (n, columns), candles per column


class LiteConv(nn.Module):
    """Convolution and leaky ReLU. YOLO-LITE has no batch norm."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.first = inputs == 3
        self.conv = nn.Conv2d(inputs, outputs, size, stride, dilation * (size - 1) // 2, dilation)
        nn.init.kaiming_uniform_(self.conv.weight, a=0.1)

    def forward(self, x: Tensor) -> Tensor:
        if self.first:  # so that padding looks like background, in any theme
            x = (x - x.mean((2, 3), keepdim=True)) * 4
        return functional.leaky_relu(self.conv(x), 0.1, inplace=True)


def _centres(count: int, like: Tensor) -> Tensor:
    return (torch.arange(count, device=like.device) + 0.5) / count


def _boxes(raw: Tensor, middle: Tensor, height: Tensor | float) -> Tensor:
    """A cell owns the box whose right end lies in it, because a pattern is complete on its last candle."""
    columns = raw.shape[2]  # raw is (n, rows, columns, 4)
    right_shift, extra_width, top_shift, bottom_shift = (raw[..., part] for part in range(4))
    right = _centres(columns, raw) + right_shift / min(columns, FINE_COLUMNS) + USUAL_CANDLE / 2
    left = right - (extra_width + _FIRST_GUESS_CANDLES) * USUAL_CANDLE
    top, bottom = middle + (top_shift - 0.5) * height, middle + (bottom_shift + 0.5) * height
    return torch.stack([left, top, right, bottom], -1)


class GridHead(nn.Module):
    """The published 1×1 head."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.classes, self.place = nn.Conv2d(inputs, classes, 1), nn.Conv2d(inputs, 4, 1)
        self.classes.bias = nn.Parameter(torch.full((classes,), _RARE))

    def forward(self, x: Tensor) -> Cells:
        middle = _centres(x.shape[2], x)[:, None]
        return Cells(self.classes(x).permute(0, 2, 3, 1), _boxes(self.place(x).permute(0, 2, 3, 1), middle, 0.25))


def _pointwise(inputs: int, outputs: int) -> nn.Conv1d:
    return nn.Conv1d(inputs, outputs, 1)


class _Gated(nn.Module):
    """Mixes each column with its neighbours and with the whole picture, which shows what "up" looks like."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.near = nn.Conv1d(width, 2 * width, 3, padding=dilation, dilation=dilation)
        self.whole = _pointwise(width, 2 * width)

    def forward(self, x: Tensor) -> Tensor:
        return x + functional.glu(self.near(x) + self.whole(x.mean(2, keepdim=True)), 1)


class ColumnHead(nn.Module):
    """Sums each column up as heights, then shows each cell the candles before it, counted rather than measured.

    Counting makes "seven candles back" the same thing at any pitch, and across empty weekends.
    """

    def __init__(self, inputs: int, classes: int, reach: int, width: int = 48, hidden: int = 144) -> None:
        super().__init__()
        # Model files store their weights under these attributes' names, so the names must stay.
        self.reach = reach
        self.edges = nn.Conv2d(inputs, 8, (3, 1), padding=(1, 0))
        self.enter = _pointwise(2 * inputs + 12, width)
        self.context = nn.Sequential(*(_Gated(width, dilation) for dilation in (1, 2, 2)))
        self.traits = _pointwise(width, 4)
        self.look_back, self.here = _pointwise((_SEEN_ROWS + 1) * reach, hidden), _pointwise(width, hidden)
        self.think = nn.ModuleList(
            nn.Sequential(nn.SiLU(), _pointwise(hidden, hidden), nn.SiLU(), _pointwise(hidden, hidden))
            for _ in range(2)
        )
        self.classes, self.place = _pointwise(hidden, classes), _pointwise(hidden, 4)
        self.classes.bias = nn.Parameter(torch.full((classes,), _RARE / 2))

    def _columns(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Edge logits, (n, columns, 4, height); the edges, (n, 4, columns); and each column's features."""
        n, _, rows, columns = x.shape
        halves = self.edges(x).reshape(n, 4, 2, rows, columns)  # two logits a row, which restores the full height
        logits = halves.permute(0, 4, 1, 3, 2).reshape(n, columns, 4, 2 * rows) * 2
        chance = logits.softmax(3)
        edges = (chance @ _centres(2 * rows, x)).transpose(1, 2)
        body_ends = (chance[:, :, 1] + chance[:, :, 2]).detach().reshape(n, columns, 1, rows, 2).sum(4) / 2
        paint = (body_ends @ x.permute(0, 3, 2, 1))[:, :, 0].transpose(1, 2)  # (n, inputs, columns)
        before = torch.cat([edges[:, :, :2], edges[:, :, :-2]], 2)  # two columns to the left: about one candle
        steps = [
            edges[:, 1:] - edges[:, :-1],  # the upper wick, the body, the lower wick
            edges[:, _BODY] - before[:, _BODY_TOP],
            edges[:, _BODY] - before[:, _BODY_BOTTOM],
            edges[:, _HIGH] - before[:, _HIGH],
        ]
        nonzero_steps = (torch.cat(steps, 1).detach().abs() * 20).tanh()  # (n, 8, columns)
        sharpness = chance.detach().square().sum(3).transpose(1, 2)  # (n, 4, columns)
        features = torch.cat([paint, x.mean(2), nonzero_steps, sharpness], 1)
        return logits, edges, self.context(self.enter(features))

    def _look_back(self, candles: Tensor, density: Tensor) -> tuple[Tensor, Tensor]:
        """Gather (n, rows, columns) `candles` for each cell, counting back from its own.

        Gives (n, rows, reach, columns); and (n, 1, reach, columns), which is above 0 where there is such a candle.
        """
        n, columns = density.shape
        count = density.cumsum(1) - density / 2  # (n, columns): candles to the left
        wanted = count[:, None] - torch.arange(self.reach, device=density.device)[:, None]  # (n, reach, columns)
        wanted = wanted.reshape(n, 1, -1).detach()
        distance = count.detach()[..., None] - wanted  # (n, columns, reach * columns)
        attention = (-_FOCUS * distance.square() + 2 * (density.detach()[..., None] + 1e-3).log()).softmax(1)
        seen = (candles @ attention).reshape(n, _SEEN_ROWS, self.reach, columns)
        return seen, (wanted * 5).tanh().reshape(n, 1, self.reach, columns)

    def forward(self, x: Tensor) -> Cells:
        logits, edges, features = self._columns(x)
        n, _, columns = edges.shape
        traits = self.traits(features)  # (n, 4, columns): these two, and two that mean what the network likes
        rising, density = traits[:, 0] * 2, traits[:, 1].sigmoid()
        half_rise = (edges[:, _BODY_BOTTOM] - edges[:, _BODY_TOP]) * (rising[:, None] / 2).tanh() / 2
        middle = (edges[:, _BODY_TOP] + edges[:, _BODY_BOTTOM]) / 2  # (n, 1, columns)
        levels = [edges[:, _HIGH], middle + half_rise, middle - half_rise, edges[:, _LOW]]
        lengths = [edges[:, 1:] - edges[:, :-1], 2 * half_rise]
        seen, present = self._look_back(torch.cat([*levels, *lengths, traits[:, 2:]], 1), density)

        ranges = (seen[:, _LOW, _SCALE_CANDLES] - seen[:, _HIGH, _SCALE_CANDLES]).abs()
        unit = (ranges.mean(2, keepdim=True) + 0.01).detach()  # (n, 1, 1, columns)
        scaled = [(seen[:, _LEVELS] - middle[:, :, None]) / unit, seen[:, _LENGTHS] * (3 / unit)]
        inputs = torch.cat([*scaled, seen[:, _TRAITS], present], 1).clamp(-_MAX_INPUT, _MAX_INPUT)
        hidden = self.look_back(inputs.reshape(n, -1, columns)) + self.here(features)  # (n, hidden, columns)
        for block in self.think:
            hidden = hidden + block(hidden)
        hidden = functional.silu(hidden)
        boxes = _boxes(self.place(hidden).transpose(1, 2)[:, None], middle, unit[:, 0])
        return Cells(self.classes(hidden).transpose(1, 2)[:, None] * 2, boxes, logits, rising, density)


class Exported(nn.Module):
    """Gives what Ultralytics' own exports give: (n, 4 + classes, cells), centre and size in pixels, then scores."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        answer = self.network(images)
        if not isinstance(answer, Cells):
            return answer[0]
        scores = answer.logits.sigmoid().permute(0, 3, 1, 2)
        if answer.logits.shape[2] >= FINE_COLUMNS:  # keep the best of each neighbourhood
            scores = scores * (scores >= functional.max_pool2d(scores, 3, 1, 1))
        corners = answer.boxes.flatten(1, 2) * images.new_tensor([images.shape[3], images.shape[2]] * 2)
        boxes = torch.cat([(corners[..., :2] + corners[..., 2:]) / 2, corners[..., 2:] - corners[..., :2]], 2)
        return torch.cat([boxes.transpose(1, 2), scores.flatten(2)], 1)
