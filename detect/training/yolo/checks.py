"""Refuses what a training would fail on, before its folder is touched and without importing Ultralytics."""

from __future__ import annotations

import re
from importlib.util import find_spec
from pathlib import Path

from detect.training.yolo.settings import OWN_ARCHITECTURES, Training
from detect.yolo.metadata import KIND, DetectorMetadata
from toolkit.core.arguments import option
from toolkit.core.errors import InputError, UsageError
from toolkit.models import model_path
from toolkit.support.onnx_file import OnnxFile


def _is_ultralytics_own(arch: str) -> bool:
    """One file, such as yolo26.yaml, defines all the scales, such as yolo26n. Names with a hyphen are other tasks."""
    spec = find_spec("ultralytics")
    assert spec and spec.origin
    defined = {path.stem for path in (Path(spec.origin).parent / "cfg" / "models").rglob("yolo*.yaml")}
    name = arch.removesuffix(".yaml")
    return name.isalnum() and bool({name, re.sub(r"(?<=\d)[nslmx]$", "", name)} & defined)


def _is_available(device: str) -> bool:
    """In Ultralytics' spellings: cpu, mps, cuda, cuda:0, 0,1, xpu:0, or -1 for an idle GPU."""
    device = device.lower().replace(" ", "")
    if device == "cpu":
        return True
    import torch

    if device in ("mps", "mps:0"):
        return torch.backends.mps.is_available()
    backend = torch.xpu if device.startswith("xpu") else torch.cuda
    numbers = "0" if device in ("cuda", "xpu") else re.sub("cuda:|xpu:", "", device)
    present = [str(number) for number in range(backend.device_count())] if backend.is_available() else []
    return bool(present) and set(numbers.split(",")) <= {*present, "-1"}


def check_training(training: Training) -> None:
    if training.arch not in OWN_ARCHITECTURES and not _is_ultralytics_own(training.arch):
        raise UsageError(
            f"no architecture is called {training.arch!r}; "
            f"choose {', '.join(OWN_ARCHITECTURES)} or an Ultralytics name such as yolo26n"
        )
    if training.weights:
        file = OnnxFile.open(model_path(training.weights))
        if file.info.get("kind") != KIND or file.metadata(DetectorMetadata).arch != training.arch:
            raise InputError(f"{training.weights} is not a YOLO-LITE of the architecture {training.arch}")
    if training.device is not None and not _is_available(training.device):
        raise UsageError(f"{option('device', training.device)} is not available")
