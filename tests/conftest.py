import pytest
from hypothesis import settings

from detect import Detector

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def detector():
    return Detector()
