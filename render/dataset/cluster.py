"""Runs joblib's tasks on a Ray cluster. Needs the ray extra."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import joblib

from toolkit.core.errors import InputError
from toolkit.support.environment import environment


@contextmanager
def ray_backend(address: str) -> Iterator[None]:
    """The address "local" starts a private instance on loopback; "auto" or host:port joins a running cluster."""
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local":  # or Ray would listen on the machine's outward address
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with environment(**variables), _connected(address):
        yield


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray
    from ray.util.joblib import register_ray

    # Even with its dashboard and usage reports off, Ray's API server asks cloud metadata services
    # where it runs. No option stops that, and nothing here needs the server, so it is never started.
    with mock.patch("ray._private.node.Node.start_api_server"):
        try:
            ray.init(address, logging_level="error", include_dashboard=False)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"no Ray cluster answers at {address}") from error
    register_ray()
    try:
        with joblib.parallel_config(backend="ray"):
            yield
    finally:
        ray.shutdown()
