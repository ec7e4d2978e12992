"""Names for the kinds of NumPy array. Each use gives its shape in a comment or a docstring."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ImageArray = NDArray[np.uint8]  # (height, width, 3), RGB, unless a comment says otherwise
TimeArray = NDArray[Any]  # datetime64[ms] or timedelta64[ms]
Array = NDArray[Any]  # text, or of a kind that depends on the caller
Selection = slice | IntArray | BoolArray  # picks some rows of a table


def sigmoid(logits: FloatArray) -> FloatArray:
    return 0.5 + 0.5 * np.tanh(logits / 2)  # this form never overflows
