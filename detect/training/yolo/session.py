"""Our side of a detector's training: its batches, budget, validation and checkpoints. Needs the train extra."""

from __future__ import annotations

import math
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import onnx
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler

from detect.datasets.dataset import Dataset
from detect.scoring.metrics import Scores
from detect.training.child import report_progress
from detect.training.yolo.batches import Pictures
from detect.training.yolo.job import Job
from detect.training.yolo.layers import Exported
from detect.training.yolo.settings import DEFAULT_MINUTES, PAPER_FINAL_RATE
from detect.yolo.metadata import DetectorMetadata
from detect.yolo.model import decode
from toolkit.core.names import name_key
from toolkit.learning.tracker import Tracker, warm_up_and_decay
from toolkit.support.onnx_file import OnnxFile

_VALIDATIONS = 10  # in a training
_VALIDATED_PICTURES = 1000  # enough for a curve; the final score takes a whole split


def start_from(network: nn.Module, names: tuple[str, ...], weights: Path) -> None:
    """Copy what fits from an ONNX file. Classes carry over by name."""
    stored = {
        tensor.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(weights.read_bytes()).graph.initializer
    }
    theirs = [name_key(name) for name in OnnxFile.open(weights).metadata(DetectorMetadata).names]
    for key, value in network.state_dict().items():
        if ".classes." in key:
            for row, name in enumerate(map(name_key, names)):
                if name in theirs:
                    value[row] = stored[key][theirs.index(name)]
        elif key in stored and stored[key].shape == value.shape:
            value.copy_(stored[key])


def _linear_decay(done: float) -> float:
    return 1 - done * (1 - PAPER_FINAL_RATE)


def _on_several_gpus() -> bool:
    return distributed.is_available() and distributed.is_initialized()


class Session:
    def __init__(self, job: Job) -> None:
        self.job, self.dataset = job, Dataset.open(job.dataset)
        self.tracker = Tracker(job.checkpoint, warm_up_and_decay if job.training.preset == "fast" else _linear_decay)
        self._losses: list[float] = []  # since the last validation
        self._label = "Training the detector"

    def load_weights(self, network: nn.Module) -> None:
        if not self.tracker.resume(network) and self.job.weights:
            start_from(network, self.dataset.names, Path(self.job.weights))

    def loader(self, split: str, batch: int) -> DataLoader[Any]:
        paths = self.dataset.images(split)
        if split == "val":
            paths = paths[:: math.ceil(len(paths) / _VALIDATED_PICTURES) or 1]
        pictures = Pictures(self.dataset, paths, self.job.size, Path(self.job.folder))
        if split == "val":
            self._val_truths, self._val_batches = pictures.truths, DataLoader(pictures, batch, collate_fn=dict)
            return self._val_batches
        sampler: Any = DistributedSampler(pictures) if _on_several_gpus() else RandomSampler(pictures)
        return DataLoader(pictures, batch, sampler=sampler, collate_fn=dict)

    @staticmethod
    def on_device(batch: dict[str, Tensor], device: torch.device) -> dict[str, Tensor]:
        batch = {key: value.to(device, non_blocking=device.type == "cuda") for key, value in batch.items()}
        return batch | {"img": batch["img"] / 255}

    def start(self, steps_an_epoch: int) -> None:
        training = self.job.training
        seconds_left = 60 * (training.minutes or DEFAULT_MINUTES) * (1 - self.tracker.done)
        steps = training.epochs and training.epochs * steps_an_epoch
        self.tracker.start(steps, self.job.started + seconds_left - time.time())

    def after_step(self, averaged: nn.Module, loss: float, images: int) -> None:
        """`averaged` holds the moving average of the weights, which is what is validated and kept."""
        tracker, before = self.tracker, self.tracker.done
        tracker.advance(images)
        if _on_several_gpus():  # their clocks differ, and they must stop together
            done = [tracker.done]
            distributed.broadcast_object_list(done)
            tracker.done = done[0]
            if distributed.get_rank() > 0:
                return
        self._losses.append(loss)
        validating = tracker.finished or int(tracker.done * _VALIDATIONS) > int(before * _VALIDATIONS)
        if validating:
            tracker.add_milestone(fmean(self._losses), self._val_map(averaged))
            self._losses, self._label = [], f"Training the detector (val mAP {tracker.history[-1].val_map:.3f})"
        tracker.save_if_due(averaged, now=validating)
        report_progress(self._label, tracker.done)

    @torch.no_grad()
    def _val_map(self, network: nn.Module) -> float:
        exported, device = Exported(network), next(network.parameters()).device
        answers = (exported(self.on_device(batch, device)["img"]).cpu().numpy() for batch in self._val_batches)
        found = [decode(answer, self.dataset.names) for batch in answers for answer in batch]
        if not found:
            return 0.0
        scores = Scores.of(found, self._val_truths)
        return scores.mean_ap() or scores.mean_ap(min_boxes=1) or 0.0
