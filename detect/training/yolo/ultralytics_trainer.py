"""The one module that imports Ultralytics: its model builder and trainer, on our batches and checkpoints."""

from __future__ import annotations

import json
import os
import tempfile
import time
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Any

# By default Ultralytics sends analytics, runs pip, unpickles anything and takes one thread.
_CONFIG = tempfile.TemporaryDirectory(prefix="candlesight-")
os.environ.update(
    YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", ULTRALYTICS_SAFE_LOAD="1", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=_CONFIG.name
)  # fmt: skip

import joblib
import onnx
import torch
import ultralytics
from torch import Tensor
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.nn import tasks
from ultralytics.utils import LOCAL_RANK, RANK, callbacks
from ultralytics.utils.metrics import DetMetrics
from ultralytics.utils.torch_utils import select_device, unwrap_model

from detect.datasets.dataset import Dataset
from detect.scoring.metrics import Scores
from detect.training.yolo import layers
from detect.training.yolo.batches import Pictures
from detect.training.yolo.loss import lite_loss
from detect.training.yolo.settings import CHECKPOINT, DEFAULT_MINUTES, OWN_ARCHITECTURES, PRESETS, Training
from detect.yolo.model import decode
from toolkit.core.arguments import option
from toolkit.core.errors import InputError, UsageError
from toolkit.core.names import name_key
from toolkit.learning.loop import Muon, flushing_denormals
from toolkit.learning.tracker import warm_up_and_decay as rate_factor
from toolkit.models import model_path
from toolkit.support.console import progress_bar
from toolkit.support.files import write_text, writing
from toolkit.support.onnx_file import OnnxFile

for _module in (layers.LiteConv, layers.GridHead, layers.ColumnHead):
    setattr(tasks, _module.__name__, _module)  # definitions find their modules there
callbacks.add_integration_callbacks = lambda _: None  # no experiment trackers, whatever is installed

_JOB = "job.json"  # each GPU's process builds its own trainer, from this file
_VALIDATIONS = 10
_VALIDATED_PICTURES = 1000


class _LiteModel(tasks.DetectionModel):
    def init_criterion(self) -> Any:
        return lite_loss


def build_network(arch: str, classes: int, reach: int = 10) -> Any:
    if arch in OWN_ARCHITECTURES:
        definition = tasks.yaml_model_load(str(files("detect.training.yolo") / "architectures" / f"{arch}.yaml"))
        if arch == "lite":
            definition["head"][0][3][2] = reach
        return _LiteModel(definition, nc=classes, verbose=False)
    stock = {path.stem for path in (Path(ultralytics.__file__).parent / "cfg" / "models").rglob("yolo*.yaml")}
    name = arch.removesuffix(".yaml")
    if not name.isalnum() or not {name, name[:-1]} & stock:
        raise UsageError(
            f"no architecture is called {arch!r}; choose {', '.join(OWN_ARCHITECTURES)} or an Ultralytics name such as yolo26n"
        )
    definition = tasks.yaml_model_load(f"{name}.yaml") | {"end2end": False}
    return tasks.DetectionModel(definition, nc=classes, verbose=False)


def _open_weights(weights: str, arch: str) -> OnnxFile:
    file = OnnxFile.open(model_path(weights))
    if file.info.get("arch") != arch:
        raise InputError(f"{weights} is not a YOLO-LITE of the architecture {arch}")
    return file


def _device(asked: str | None) -> str | None:
    """Ultralytics picks CUDA by itself, but Apple's GPU only when told."""
    if asked is None and not torch.cuda.is_available() and torch.backends.mps.is_available():
        return "mps"
    return asked


def check_training(training: Training) -> None:
    """Refuse an architecture, weights or a device that the training would fail on."""
    build_network(training.arch, classes=1)
    if training.weights:
        _open_weights(training.weights, training.arch)
    if training.device is not None:
        try:
            chosen = select_device(training.device, verbose=False)
        except ValueError as error:
            raise UsageError(f"{option('device', training.device)} is not available") from error
        if chosen.type == "cpu" and training.device.lower() != "cpu":  # it falls back without a word
            raise UsageError(f"{option('device', training.device)} is not available")


def _start_from(network: Any, names: tuple[str, ...], weights: str, arch: str) -> None:
    """Copy what fits from an ONNX file. Classes carry over by name."""
    file = _open_weights(weights, arch)
    stored = {
        t.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(t))
        for t in onnx.load_from_string(file.path.read_bytes()).graph.initializer
    }
    theirs = [name_key(name) for name in file.info["names"]]
    for key, value in network.state_dict().items():
        if ".classes." in key:
            for row, name in enumerate(map(name_key, names)):
                if name in theirs:
                    value[row] = stored[key][theirs.index(name)]
        elif key in stored and stored[key].shape == value.shape:
            value.copy_(stored[key])


class _Trainer(BaseTrainer):
    """Progress is a share of the budget, in steps or in seconds, so a resumed run carries on its schedule."""

    def get_dataset(self) -> dict[str, Any]:
        job = json.loads((self.save_dir.parent / _JOB).read_text(encoding="utf-8"))
        self.checkpoint = Path(job["checkpoint"])
        self.training, self.size, self.reach = Training(**job["training"]), tuple(job["size"]), job["reach"]
        self.dataset = Dataset.open(Path(job["dataset"]))
        self.deadline: float | None = job["deadline"]
        self.done = self.resumed_at = 0.0
        self.history: list[dict[str, float]] = []
        self.seen, self.recent_loss = 0, list[float]()
        self.bar = progress_bar()
        return {"train": "train", "val": "val", "nc": len(self.dataset.names), "names": self.dataset.names}

    def setup_model(self) -> None:
        torch.set_num_threads(self.training.threads or joblib.cpu_count())
        self.model = build_network(self.training.arch, self.data["nc"], self.reach)
        self.model.args = self.args
        if self.checkpoint.exists():
            saved = torch.load(self.checkpoint, "cpu", weights_only=True)
            self.model.load_state_dict(saved["network"])
            self.done = self.resumed_at = saved["done"]
            self.history, self.seen = saved["history"], saved["seen"]
        elif self.training.weights:
            _start_from(self.model, self.dataset.names, self.training.weights, self.training.arch)

    def get_dataloader(self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train") -> Any:
        paths = self.dataset.images(mode)
        if mode == "val":
            paths = paths[:: -(-len(paths) // _VALIDATED_PICTURES) or 1]
        pictures = Pictures(self.dataset, paths, self.size, self.checkpoint.parent)
        sampler: Any = None
        if mode == "train":
            sampler = (
                torch.utils.data.RandomSampler(pictures)
                if LOCAL_RANK < 0
                else torch.utils.data.DistributedSampler(pictures)
            )
        return torch.utils.data.DataLoader(pictures, batch_size, sampler=sampler, collate_fn=dict)

    def preprocess_batch(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = {key: value.to(self.device, non_blocking=self.device.type == "cuda") for key, value in batch.items()}
        return batch | {"img": batch["img"] / 255}

    def build_optimizer(self, model: Any, **settings: Any) -> Any:
        return (
            Muon(model, self.args.lr0, 0.02)
            if self.training.preset == "fast"
            else super().build_optimizer(model, **settings)
        )

    def get_validator(self) -> Any:
        return type("Unused", (), {"metrics": DetMetrics()})

    def validate(self) -> tuple[dict[str, float], float]:
        return {}, self.done  # ours runs at shares of the budget, not once an epoch

    def save_model(self) -> bool:
        return False

    def _elapsed_share(self) -> float:
        if self.deadline is None:
            return float(self.done + 1 / (len(self.train_loader) * (self.training.epochs or 1)))
        share = (time.time() - self.train_time_start) / max(self.deadline - self.train_time_start, 1.0)
        done = [self.resumed_at + (1 - self.resumed_at) * share]
        if RANK >= 0:
            torch.distributed.broadcast_object_list(done)
        return float(done[0])

    def _rate(self) -> float:
        if self.training.preset == "fast":
            return rate_factor(self.done)
        return float(1 - self.done * (1 - self.args.lrf))

    def _setup_scheduler(self) -> None:
        self.lf = lambda _: self._rate()
        self.scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimizer, self.lf)

    def optimizer_step(self) -> None:
        if not self.bar.tasks:
            self.bar.add_task("Training the detector", total=1)
            self.bar.start()
            self.saved_at = time.time()
        super().optimizer_step()
        before, self.done = self.done, min(1.0, self._elapsed_share() + 1e-12)
        self.seen += self.batch_size
        self.recent_loss.append(float(sum(self.loss_items.values())))
        for group in self.optimizer.param_groups:
            group["lr"] = group["initial_lr"] * self._rate()
        self.stop = self.done >= 1
        self.bar.update(self.bar.task_ids[0], completed=self.done)
        validating = int(self.done * _VALIDATIONS) > int(before * _VALIDATIONS)
        if RANK <= 0 and (validating or time.time() - self.saved_at > 30):
            self._record(validating)

    @torch.no_grad()
    def _val_map(self) -> float | None:
        network, pictures = layers.Exported(self.ema.ema), self.test_loader.dataset
        answers = (network(self.preprocess_batch(batch)["img"]).cpu().numpy() for batch in self.test_loader)
        found = [decode(answer, self.dataset.names) for batch in answers for answer in batch]
        scores = Scores.of(found, pictures.truths) if found else None
        return (scores.mean_ap() or scores.mean_ap(min_boxes=1)) if scores else None

    def _record(self, validating: bool) -> None:
        if validating:
            earlier = next((row["seconds"] for row in reversed(self.history) if row["done"] <= self.resumed_at), 0)
            row = {"done": self.done, "seconds": earlier + time.time() - self.train_time_start, "images": self.seen}
            self.history.append(
                row | {"loss": sum(self.recent_loss) / len(self.recent_loss), "val_map": self._val_map() or 0.0}
            )
            self.recent_loss = []
            self.bar.update(
                self.bar.task_ids[0], description=f"Training the detector (val mAP {self.history[-1]['val_map']:.3f})"
            )
        state = {
            "network": unwrap_model(self.ema.ema).state_dict(),
            "done": self.done,
            "history": self.history,
            "seen": self.seen,
        }
        with writing(self.checkpoint) as aside:
            torch.save(state, aside)
        self.saved_at = time.time()

    def save_metrics(self, metrics: dict[str, float]) -> None:
        """The checkpoint holds the history."""

    def final_eval(self) -> None:
        self.bar.stop()


def fit(
    dataset: Dataset, folder: Path, training: Training, size: tuple[int, int], reach: int, started: float
) -> tuple[Any, list[dict[str, float]]]:
    """Train until the budget is spent, carrying on from any checkpoint in `folder`. Returns the network and its history."""
    network = build_network(training.arch, len(dataset.names), reach)

    def saved() -> dict[str, Any]:
        try:
            return dict(torch.load(folder / CHECKPOINT, "cpu", weights_only=True))
        except Exception as error:  # torch raises half a dozen kinds
            raise InputError(f"{folder / CHECKPOINT} is damaged; delete it to start again") from error

    left = 1 - (saved()["done"] if (folder / CHECKPOINT).exists() else 0)
    if left > 0:
        deadline = None if training.epochs else started + 60 * (training.minutes or DEFAULT_MINUTES) * left
        job = {
            "training": asdict(training),
            "dataset": str(dataset.index),
            "size": size,
            "reach": reach,
            "deadline": deadline,
            "checkpoint": str(folder.resolve() / CHECKPOINT),
        }
        batch = training.batch or (64 if max(size) <= 128 else 8)
        overrides = PRESETS[training.preset] | {
            "model": "unused.yaml", "data": "unused.yaml", "exist_ok": True,
            "epochs": 10**9, "patience": 0, "batch": batch, "nbs": batch, "imgsz": max(size), "device": _device(training.device),
            "seed": training.seed, "deterministic": False, "amp": False, "plots": False, "close_mosaic": 0,
        }  # fmt: skip
        # With several GPUs, Ultralytics deletes its folder before it starts, so it gets an empty one of its own.
        with tempfile.TemporaryDirectory(prefix="candlesight-") as scratch, flushing_denormals():
            write_text(Path(scratch, _JOB), json.dumps(job))
            _Trainer(overrides=overrides | {"save_dir": str(Path(scratch, "ultralytics"))}).train()
    state = saved()
    network.load_state_dict(state["network"])
    return network.eval(), state["history"]
