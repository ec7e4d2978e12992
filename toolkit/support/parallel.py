"""Work on many items at once, in threads."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_MAX_THREADS = 8  # by default; each holds an image, and Python's share of the work does not run in parallel


def in_parallel(work: Callable[[T], R], items: Iterable[T], jobs: int = -1) -> Iterator[R]:
    """In order, a few items ahead, so memory stays flat. Decoding and inference release the GIL."""
    jobs = jobs if jobs > 0 else min(_MAX_THREADS, os.cpu_count() or 1)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(jobs) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
