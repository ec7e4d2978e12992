"""Turns the finder's convolutions to 8-bit integers, which run about 1.6 times as fast. Needs the train extra."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx

from detect.training.finder.examples import reader_examples, spotter_example
from render.draw.rng import Rng
from toolkit.core.arrays import ImageArray
from toolkit.core.candles import Candles
from toolkit.support.files import writing
from toolkit.support.onnx_file import import_onnxruntime

# The reader's sums and resizes are quicker left as they are.
_OPERATIONS = {"spotter": ("Conv", "Relu", "Add", "Resize"), "reader": ("Conv", "Relu")}


def _inputs(part: str, series: Sequence[Candles], scenes: int) -> Iterator[ImageArray]:
    rng = Rng(1)
    for _ in range(scenes):
        if part == "spotter":
            yield spotter_example(series, rng)[0]
        else:
            yield from (strip.pixels for strip in reader_examples(series, rng)[::4])


class _Calibration:
    """What ONNX Runtime calls a CalibrationDataReader."""

    def __init__(self, inputs: Iterator[ImageArray]) -> None:
        self._feeds = ({"pixels": pixels[None]} for pixels in inputs)

    def get_next(self) -> dict[str, ImageArray] | None:
        return next(self._feeds, None)


@contextmanager
def _without_advice() -> Iterator[None]:
    """ONNX Runtime advises pre-processing that these graphs do not need, through the root logger."""

    def is_not_advice(record: logging.LogRecord) -> bool:
        return "pre-process" not in record.getMessage()

    root, handler = logging.getLogger(), logging.NullHandler()
    root.addFilter(is_not_advice)
    root.addHandler(handler)  # or `logging.warning` would add one for good
    try:
        yield
    finally:
        root.removeFilter(is_not_advice)
        root.removeHandler(handler)


def quantise(part: str, path: Path, series: Sequence[Candles], scenes: int = 300) -> None:
    """Rewrite the "spotter" or "reader" at `path`, taking each layer's range from random scenes."""
    import_onnxruntime()  # with its telemetry off
    from onnxruntime import quantization

    nodes = onnx.load(path).graph.node
    convolutions = [n for n, node in enumerate(nodes) if node.op_type == "Conv"]
    # The last convolution needs every digit. So do the spotter's first two, which gain no speed anyway.
    trunk = nodes[convolutions[2 if part == "spotter" else 0] : convolutions[-1]]
    with _without_advice(), writing(path) as aside:
        quantization.quantize_static(
            path,
            aside,
            _Calibration(_inputs(part, series, scenes)),
            nodes_to_quantize=[node.name for node in trunk if node.op_type in _OPERATIONS[part]],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or sums overflow on processors without VNNI
        )
