"""Holds libraries to a number of cores for a while, then gives the user's process its own numbers back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import joblib
import scipy.linalg  # noqa: F401  # it brings a thread pool of its own, which can be limited only once loaded
from threadpoolctl import threadpool_limits


@contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    """OpenCV, NumPy and SciPy. None means every core."""
    count, before = count or joblib.cpu_count(), cv2.getNumThreads()
    cv2.setNumThreads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def limited_torch_threads(count: int | None) -> Iterator[None]:
    """Those, and torch. Needs the train extra."""
    import torch

    before = torch.get_num_threads()
    try:
        with limited_threads(count):
            torch.set_num_threads(count or joblib.cpu_count())
            yield
    finally:
        torch.set_num_threads(before)
