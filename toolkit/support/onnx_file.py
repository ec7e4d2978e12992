"""Model files: ONNX, with what inference needs in the metadata, so a model loads by path alone."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from toolkit.core.arrays import Array
from toolkit.core.errors import InputError
from toolkit.support.environment import environment
from toolkit.support.files import writing
from toolkit.support.json_records import parse, to_builtins

FORMAT_VERSION = 1
ANY_SIZE_VERSION = 2  # box detectors whose graph takes pictures of any size
_KEY = "candlesight"

T = TypeVar("T")


@cache
def import_onnxruntime() -> Any:
    """With its telemetry off, which it decides as it starts."""
    with environment(ORT_DISABLE_TELEMETRY="1"):
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    return onnxruntime


def shipped(name: str) -> Path:
    return Path(str(files("candlesight_weights") / f"{name}.onnx"))


@dataclass(frozen=True)
class OnnxFile:
    path: Path
    session: Any
    info: dict[str, Any]  # as stored, to be read through `metadata`; empty for a file that other software wrote

    @classmethod
    def open(cls, path: Path) -> OnnxFile:
        onnxruntime = import_onnxruntime()
        if path.suffix.lower() in (".pt", ".pth", ".pkl"):
            raise InputError(f"{path} is a pickle, which can run code when opened; export it to ONNX first")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers run one image or shard on each core
        options.log_severity_level = 4
        data = path.read_bytes()
        try:
            session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
            info = dict(json.loads(session.get_modelmeta().custom_metadata_map.get(_KEY, "{}")))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path} is damaged, or not an ONNX model that this ONNX Runtime can run") from error
        if info.get("version", FORMAT_VERSION) not in (FORMAT_VERSION, ANY_SIZE_VERSION):
            raise InputError(f"{path} is in model format {info['version']}; upgrade Candlesight to use it")
        return cls(path, session, info)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxFile.open, (self.path.resolve(),)  # worker processes open their own session

    def metadata(self, kind: type[T]) -> T:
        """What the file says about itself, as that dataclass."""
        return parse(self.info, kind, f"the metadata of {self.path}")

    def run(self, *inputs: Array) -> list[Array]:
        names = (node.name for node in self.session.get_inputs())
        outputs: list[Array] = self.session.run(None, dict(zip(names, inputs, strict=True)))
        return outputs


def save_onnx(
    graph: bytes, path: Path, metadata: object, extra: Mapping[str, str] | None = None, version: int = FORMAT_VERSION
) -> None:
    """`metadata` is a dataclass with a `kind`. `extra` holds the keys that other software reads."""
    import onnx

    model = onnx.load_from_string(graph)
    ours = json.dumps({"version": version, **to_builtins(metadata)})
    onnx.helper.set_model_props(model, {_KEY: ours, **(extra or {})})
    with writing(path) as aside:
        aside.write_bytes(model.SerializeToString())
