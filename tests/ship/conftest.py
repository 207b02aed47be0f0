import shutil

import pytest

from tests.support.otlp import Receiver


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


@pytest.fixture(autouse=True)
def no_shipper_left(jobs):
    """A shipper leaves when its outbox is deleted."""
    yield
    shutil.rmtree(jobs.journals.path / "outbox", ignore_errors=True)
