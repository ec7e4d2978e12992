"""What the training's child process does. Needs the train extra."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import torch

from detect.datasets.dataset import Dataset
from detect.training.yolo import adapter
from detect.training.yolo.export import save_detector
from detect.training.yolo.job import HISTORY, Job
from detect.training.yolo.layers import Exported
from detect.training.yolo.settings import MODEL
from detect.yolo.metadata import KIND, DetectorMetadata
from toolkit.learning.loop import flushing_denormals, to_onnx
from toolkit.learning.threads import limited_torch_threads
from toolkit.learning.tracker import Tracker
from toolkit.support.files import write_text
from toolkit.support.json_records import to_json


def train_and_export(scratch: Path) -> None:
    """Do the job in `scratch`, carrying on from any checkpoint."""
    job = Job.read(scratch)
    training, names, (width, height) = job.training, Dataset.open(job.dataset).names, job.size
    network, tracker = adapter.build_network(training.arch, len(names), job.reach), Tracker(job.checkpoint)
    with limited_torch_threads(training.threads):
        tracker.resume(network)
        if not tracker.finished:
            with flushing_denormals():
                adapter.run_trainer(job, scratch)
            tracker.resume(network)
        graph = to_onnx(Exported(network), (torch.zeros(2, 3, height, width),), {"images": [0]})
    settings = asdict(training) | {"weights": training.weights and Path(training.weights).name}
    metadata = DetectorMetadata(KIND, names, training.arch, job.charts, settings, tracker.seen)
    save_detector(graph, job.size, Path(job.folder, MODEL), metadata)
    write_text(scratch / HISTORY, to_json(tracker.history))
