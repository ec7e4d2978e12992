"""Turns the spotter's convolutions to 8-bit integers, which run about twice as fast. Needs the train extra.

The reader stays as it is: it gains little, and loses accuracy on small crops.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnxruntime import quantization

from detect.finder.examples import spotter_example
from render.draw.dice import Dice
from toolkit.candles import Array, Candles
from toolkit.files import writing


class _Scenes(quantization.CalibrationDataReader):
    def __init__(self, series: Sequence[Candles], count: int) -> None:
        dice = Dice(1)
        self._feeds = ({"pixels": spotter_example(series, dice)[0][None]} for _ in range(count))

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantise_spotter(path: Path, series: Sequence[Candles], scenes: int = 300) -> None:
    """Rewrite the spotter at `path`, taking each layer's range from random scenes."""
    nodes = onnx.load(path).graph.node
    convolutions = [n for n, node in enumerate(nodes) if node.op_type == "Conv"]
    # The last convolution, and the arithmetic on either side of the network, need every digit.
    trunk = nodes[convolutions[0] : convolutions[-1]]
    logging.disable(logging.WARNING)  # it advises pre-processing that these graphs do not need
    try:
        with writing(path) as aside:
            quantization.quantize_static(
                path,
                aside,
                _Scenes(series, scenes),
                nodes_to_quantize=[node.name for node in trunk if node.op_type in ("Conv", "Relu", "Add", "Resize")],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # or sums overflow on processors without VNNI
            )
    finally:
        logging.disable(logging.NOTSET)
