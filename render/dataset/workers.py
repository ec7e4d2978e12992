"""Runs shards on this machine's cores, or on a Ray cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib

from render.dataset.settings import Rendering
from render.dataset.shards import Shard, Tally, write_shard
from toolkit.core.errors import require_extra


def _workers(rendering: Rendering, jobs: int) -> int:
    """Two shards are drawn sooner than workers start."""
    return 1 if rendering.count <= 2 * rendering.shard_size else int(joblib.effective_n_jobs(jobs))


def _warm_up() -> None:
    import toolkit.prices.arima  # noqa: F401


@contextmanager
def workers_starting(rendering: Rendering, jobs: int) -> Iterator[None]:
    """Workers import their libraries while the block runs, which saves about a second; joblib keeps them for the drawing."""
    count = _workers(rendering, jobs)
    starting = joblib.Parallel(count, return_as="generator")([joblib.delayed(_warm_up)()] * count) if count > 1 else ()
    try:
        yield
    finally:
        list(starting)


def draw_shards(
    shards: Iterable[Shard], rendering: Rendering, folder: Path, jobs: int, ray: str | None
) -> Iterator[tuple[Tally, dict[str, bytearray]]]:
    tasks = (joblib.delayed(write_shard)(shard, folder.resolve()) for shard in shards)
    if ray is None:
        yield from joblib.Parallel(_workers(rendering, jobs), return_as="generator")(tasks)
        return
    require_extra("ray")
    from render.dataset.cluster import ray_backend

    with ray_backend(ray):
        yield from joblib.Parallel(jobs)(tasks)
