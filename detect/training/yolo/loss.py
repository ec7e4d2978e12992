"""YOLO-LITE's loss. Ultralytics' own needs ten cells for a box, and blurs boxes 4 pixels wide."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from detect.training.yolo.layers import FINE_COLUMNS, USUAL_CANDLE, Cells

_bce = functional.binary_cross_entropy_with_logits
_BOX_WEIGHT, _EDGE_WEIGHT, _DIRECTION_WEIGHT = 0.6, 0.25, 0.15  # against the classes' loss, and the density's
_SIZE_FLOOR = 0.05  # of the picture, added to a box's size, so that the errors of tiny boxes do not dominate


def _box_losses(cells: Cells, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    _, rows, columns, _ = cells.logits.shape
    image, label, (x, y, width, height) = batch["batch_idx"].long(), batch["cls"][:, 0].long(), batch["bboxes"].T
    truth = torch.stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 1)
    # The owner is the cell under the middle of the box's last candle.
    across = ((truth[:, 2] - (width / 2).clamp(max=USUAL_CANDLE / 2)) * columns).clamp(0, columns - 1e-3)
    row, column = (y * rows).long().clamp(0, rows - 1), across.long()
    # The next-nearest cell is as good an owner as the nearest, so it is neither rewarded nor punished.
    second = (column + torch.where(across - column > 0.5, 1, -1) * (columns >= FINE_COLUMNS)).clamp(0, columns - 1)
    target, weight = torch.zeros_like(cells.logits), torch.ones_like(cells.logits)
    weight[image, row, second, label] = 0
    target[image, row, column, label] = weight[image, row, column, label] = 1
    size = torch.stack([width, height] * 2, 1) + _SIZE_FLOOR
    misses = sum(((cells.boxes[image, row, at] - truth).abs() / size).sum() for at in (column, second))
    return _bce(cells.logits, target, weight, reduction="sum"), torch.as_tensor(misses) * _BOX_WEIGHT


def _candle_loss(cells: Cells, columns: Tensor) -> Tensor:
    """Where a dataset lists its candles, every column has something to teach, not just the few with a pattern."""
    assert cells.edge_logits is not None and cells.rising is not None and cells.density is not None
    height = cells.edge_logits.shape[3]
    edges, rise, density = columns[..., :4], columns[..., 4], columns[..., 5]  # as `column_targets` gives them
    known = ~density.isnan()
    at = (edges.nan_to_num() * height - 0.5).clamp(0, height - 1.001)
    pair = cells.edge_logits.log_softmax(3).gather(3, torch.stack([at.long(), at.long() + 1], 3))
    edge_loss = -torch.lerp(pair[..., 0], pair[..., 1], at.frac()).mean(2) * (density > 0)
    body_pixels = (rise.nan_to_num().abs() * height).clamp(max=1)  # a thinner body shows no direction
    direction_loss = _bce(cells.rising, (rise > 0).float(), reduction="none") * body_pixels
    density_loss = (cells.density - density.nan_to_num()).abs() * known
    return (_EDGE_WEIGHT * edge_loss + _DIRECTION_WEIGHT * direction_loss + density_loss).sum()


def lite_loss(cells: Cells, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """Summed over the batch, with each part's mean, as Ultralytics' trainer expects."""
    parts = dict(zip(("cls_loss", "box_loss"), _box_losses(cells, batch), strict=True))
    if cells.edge_logits is not None and "columns" in batch:
        parts["candle_loss"] = _candle_loss(cells, batch["columns"])
    return torch.stack(list(parts.values())), {name: part.detach() / len(cells.logits) for name, part in parts.items()}
