"""All that we use of Ultralytics: its model builder, and its trainer, which can spread a training over GPUs.

Importing this module does not import Ultralytics. Calling it does, which changes the process for good, so only the
training's child process calls it.
"""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import joblib
import torch
from PIL import Image

from detect.training.yolo import layers
from detect.training.yolo.job import Job
from detect.training.yolo.loss import lite_loss
from detect.training.yolo.session import Session
from detect.training.yolo.settings import MIN_REACH, OWN_ARCHITECTURES, PRESETS
from toolkit.learning.loop import Muon

# By default Ultralytics sends analytics, runs pip and unpickles anything.
_OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "ULTRALYTICS_SAFE_LOAD": "1", "YOLO_VERBOSE": "false"}
# The session brings the model and the data, and says when to stop.
_FIXED_SETTINGS = {
    "model": "unused.yaml", "data": "unused.yaml", "exist_ok": True, "epochs": 10**9, "patience": 0,
    "deterministic": False, "amp": False, "plots": False, "close_mosaic": 0,
}  # fmt: skip


@cache
def import_ultralytics() -> Any:
    """Offline, apart from the user's own settings of it, and knowing our layers."""
    config, open_image = tempfile.mkdtemp(prefix="candlesight-"), Image.open
    atexit.register(shutil.rmtree, config, ignore_errors=True)
    os.environ.update(_OFFLINE, YOLO_CONFIG_DIR=config)
    import ultralytics.engine.trainer
    import ultralytics.nn.tasks
    import ultralytics.utils.metrics

    Image.open = open_image  # its replacement tries to install a HEIC plugin for any file that fails
    for layer in (layers.LiteConv, layers.GridHead, layers.ColumnHead):
        setattr(ultralytics.nn.tasks, layer.__name__, layer)  # definitions find their modules there
    ultralytics.utils.callbacks.add_integration_callbacks = lambda _: None  # no experiment trackers
    return ultralytics


def build_network(arch: str, classes: int, reach: int = MIN_REACH) -> Any:
    """With random weights."""
    tasks = import_ultralytics().nn.tasks
    if arch not in OWN_ARCHITECTURES:
        definition = tasks.yaml_model_load(f"{arch.removesuffix('.yaml')}.yaml") | {"end2end": False}
        return tasks.DetectionModel(definition, nc=classes, verbose=False)
    definition = tasks.yaml_model_load(str(files("detect.training.yolo") / "architectures" / f"{arch}.yaml"))
    if arch == "lite":
        *_, head_arguments = definition["head"][0]
        head_arguments[-1] = reach
    network = tasks.DetectionModel(definition, nc=classes, verbose=False)
    network.init_criterion = lambda: lite_loss
    return network


class _Hooks:
    """Overrides of Ultralytics' BaseTrainer. With several GPUs, each one's process builds a trainer of its own."""

    def get_dataset(self: Any) -> dict[str, Any]:
        import_ultralytics()
        self.session = Session(Job.read(self.save_dir.parent))
        names = self.session.dataset.names
        return {"train": "train", "val": "val", "nc": len(names), "names": names}

    def setup_model(self: Any) -> None:
        job = self.session.job
        torch.set_num_threads(job.training.threads or joblib.cpu_count())  # choosing a device has just reset it
        self.model = build_network(job.training.arch, self.data["nc"], job.reach)
        self.model.args = self.args
        self.session.load_weights(self.model)

    def get_dataloader(self: Any, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train") -> Any:
        return self.session.loader(mode, batch_size)

    def preprocess_batch(self: Any, batch: dict[str, torch.Tensor]) -> Any:
        return self.session.on_device(batch, self.device)

    def build_optimizer(self: Any, model: Any, **settings: Any) -> Any:
        if self.session.job.training.preset == "fast":
            return Muon(model, self.args.lr0)
        return super().build_optimizer(model, **settings)  # type: ignore[misc]

    def _setup_scheduler(self: Any) -> None:
        """Called once the batches and the optimiser are ready."""
        tracker = self.session.tracker
        self.session.start(len(self.train_loader))
        self.lf = lambda epoch: tracker.rate_share(tracker.done)
        self.scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimizer, self.lf)

    def optimizer_step(self: Any) -> None:
        super().optimizer_step()  # type: ignore[misc]
        averaged = self.ema and import_ultralytics().utils.torch_utils.unwrap_model(self.ema.ema)
        self.session.after_step(averaged, float(sum(self.loss_items.values())), self.batch_size)
        self.session.tracker.set_rates(self.optimizer)
        self.stop = self.session.tracker.finished

    # The session validates and saves, at shares of the budget rather than once an epoch.

    def get_validator(self) -> Any:
        return type("Unused", (), {"metrics": import_ultralytics().utils.metrics.DetMetrics()})

    def validate(self: Any) -> tuple[dict[str, float], float]:
        return {}, self.session.tracker.done

    def save_model(self) -> bool:
        return False

    def save_metrics(self, metrics: dict[str, float]) -> None:
        pass

    def final_eval(self) -> None:
        pass


@cache
def trainer_class() -> Any:
    return type("Trainer", (_Hooks, import_ultralytics().engine.trainer.BaseTrainer), {})


def run_trainer(job: Job, scratch: Path) -> None:
    """Train until the budget is spent. The result is the job's checkpoint."""
    training, device = job.training, job.training.device
    if device is None and not torch.cuda.is_available() and torch.backends.mps.is_available():
        device = "mps"  # Ultralytics picks CUDA by itself, but Apple's GPU only when told
    settings = {
        "batch": job.batch, "nbs": job.batch, "imgsz": max(job.size), "device": device, "seed": training.seed,
        "save_dir": str(scratch / "ultralytics"),  # with several GPUs it deletes this folder before it starts
    }  # fmt: skip
    trainer_class()(overrides=PRESETS[training.preset] | _FIXED_SETTINGS | settings).train()
