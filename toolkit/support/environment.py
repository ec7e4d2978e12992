"""Some libraries take their settings only from environment variables, as they are imported or started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_LOCK = RLock()  # or one thread could take another's value for the user's


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set them for the block only, so that the user's process is left as it was."""
    with _LOCK:
        before = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
