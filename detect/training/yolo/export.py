"""Writes a box detector as an ONNX file that Ultralytics' own tools run too. Needs the train extra.

Our networks learn from pictures squeezed to one size. Ultralytics instead keeps a picture's shape and pads it with
grey (letterboxing), which halves their mAP. So the file takes pictures of any size, and itself cuts the padding
off, squeezes what is left, and moves the boxes back.
"""

from __future__ import annotations

from pathlib import Path

import onnx
from onnx import parser

from detect.yolo.metadata import DetectorMetadata
from detect.yolo.stock import PADDING_GREY
from toolkit.support.onnx_file import ANY_SIZE_VERSION, save_onnx

_STOCK_SIZE = 640  # pixels; Ultralytics gives this to a file with a free batch axis, and `imgsz` to any other

# Gives the network its `pictures`, and says where in `images` each came from: `origin` and `extent`, as (x, y).
# Letterboxing always pads the last pixel, so pictures of the right size with no grey there go straight through.
_BEFORE = """
before (float[{batch}, 3, height, width] images) => (float[{batch}, 3, {height}, {width}] pictures)
<
    float grey = {{{grey}}}, float half_step = {{0.002}}, float[1, 2] own_extent = {{{width}, {height}}},
    float[1, 2] zeros = {{0, 0}}, int64[2] last = {{-1, -1}}, int64[2] end = {{1000000, 1000000}},
    int64[2] plane = {{2, 3}}, int64[2] width_height = {{3, 2}}, int64 nought = {{0}}, int64 one = {{1}}
>
{{
    shape = Shape(images)
    sides = Gather(shape, width_height)
    given_extent = Cast<to = 1>(sides)
    excess = Sub(given_extent, own_extent)
    mismatch = ReduceL1<keepdims = 0>(excess)
    resized = Greater(mismatch, half_step)

    last_pixels = Slice(images, last, end, plane)
    tints = Sub(last_pixels, grey)
    tint = ReduceL1<axes = [1]>(tints)
    least_tint = ReduceMin<keepdims = 0>(tint)
    padded = Less(least_tint, half_step)

    needs_fitting = Or(resized, padded)
    pictures, origin, extent = If(needs_fitting) <
        then_branch = fit () => (float[{batch}, 3, {height}, {width}] fitted, float[?, 2] start, float[?, 2] span)
        {{
            difference = Sub(images, grey)
            distance = Abs(difference)
            is_painted = Greater(distance, half_step)
            painted = Cast<to = 1>(is_painted)
            columns = ReduceMax<axes = [1, 2], keepdims = 0>(painted)
            rows = ReduceMax<axes = [1, 3], keepdims = 0>(painted)
            left = ArgMax<axis = 1>(columns)
            top = ArgMax<axis = 1>(rows)
            right = ArgMax<axis = 1, select_last_index = 1>(columns)
            bottom = ArgMax<axis = 1, select_last_index = 1>(rows)
            first_pixel = Concat<axis = 1>(left, top)
            last_pixel = Concat<axis = 1>(right, bottom)
            past_last_pixel = Add(last_pixel, one)
            start = Cast<to = 1>(first_pixel)
            stop = Cast<to = 1>(past_last_pixel)
            span = Sub(stop, start)

            regions = Concat<axis = 1>(start, stop)
            count = Gather(shape, nought)
            numbers = Range(nought, count, one)
            fitted = RoiAlign<output_height = {height}, output_width = {width}>(images, regions, numbers)
        }},
        else_branch = keep () => (float[{batch}, 3, {height}, {width}] same, float[?, 2] no_start, float[?, 2] whole)
        {{
            same = Identity(images)
            no_start = Identity(zeros)
            whole = Identity(own_extent)
        }}
    >
}}
"""

# Moves the boxes of the network's `answer` from the pixels of `pictures` to those of `images`.
_AFTER = """
after (float[?, ?, ?] answer) => (float[{batch}, {rows}, cells] output0)
<int64[3] parts = {{2, 2, {classes}}}, int64[1] cell_axis = {{2}}>
{{
    centres, sizes, scores = Split<axis = 1>(answer, parts)
    zoom = Div(extent, own_extent)
    scale = Unsqueeze(zoom, cell_axis)
    shift = Unsqueeze(origin, cell_axis)
    scaled_centres = Mul(centres, scale)
    moved_centres = Add(scaled_centres, shift)
    scaled_sizes = Mul(sizes, scale)
    output0 = Concat<axis = 1>(moved_centres, scaled_sizes, scores)
}}
"""


def _taking_any_size(network: onnx.ModelProto, classes: int, size: tuple[int, int]) -> onnx.ModelProto:
    """The network between _BEFORE and _AFTER. Its weights keep their names, by which training starts from them."""
    width, height = size
    batch = "batch" if max(size) <= _STOCK_SIZE else "1"
    before = parser.parse_graph(_BEFORE.format(batch=batch, width=width, height=height, grey=PADDING_GREY / 255))
    after = parser.parse_graph(_AFTER.format(batch=batch, rows=4 + classes, classes=classes))
    inner = network.graph
    renamed = {inner.input[0].name: "pictures", inner.output[0].name: "answer"}
    for node in inner.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
    graph = onnx.helper.make_graph(
        [*before.node, *inner.node, *after.node],
        "detector",
        before.input,
        after.output,
        [*before.initializer, *inner.initializer, *after.initializer],
    )
    return onnx.helper.make_model(graph, ir_version=network.ir_version, opset_imports=network.opset_import)


def save_detector(network: bytes, size: tuple[int, int], path: Path, metadata: DetectorMetadata) -> None:
    """`network` is an ONNX graph from pictures of `size` (width, height) to (n, 4 + classes, cells)."""
    names = metadata.names
    model = _taking_any_size(onnx.load_from_string(network), len(names), size)
    # These keys are Ultralytics' own.
    theirs = {
        "task": "detect",
        "names": str(dict(enumerate(names))),
        "imgsz": str([size[1], size[0]]),
        "stride": "32",
        "batch": "1",
    }
    save_onnx(model.SerializeToString(), path, metadata, theirs, ANY_SIZE_VERSION)
