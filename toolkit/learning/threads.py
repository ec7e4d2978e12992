"""Holds training to the cores that --jobs allows. Needs the train extra."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import joblib
import scipy.linalg  # noqa: F401  # it brings a thread pool of its own, which can be limited only once loaded
import torch
from threadpoolctl import threadpool_limits


@contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    """None means every core. That too must be set, because importing Ultralytics leaves only one."""
    count = count or joblib.cpu_count()
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(count)
    cv2.setNumThreads(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)
