import pkgutil

import pytest
from hypothesis import settings
from support import need

from detect import Detection, Detector

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

IMPORT_TORCH = ("test_run.py", "test_training.py", "test_stock_ultralytics.py")


class TorchModule(pytest.Module):
    """A file of tests that cannot even be imported without the train extra."""

    def collect(self):
        need("train")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return TorchModule.from_parent(parent, path=module_path) if module_path.name in IMPORT_TORCH else None


@pytest.fixture(scope="session")
def detector():
    return Detector(Detection(patterns="classic"))


@pytest.fixture
def in_process(monkeypatch):
    """Trains without a child process, which takes seconds to start and is out of a test's reach."""
    monkeypatch.setattr(
        "detect.training.yolo.training.run_in_child", lambda function, scratch: pkgutil.resolve_name(function)(scratch)
    )
