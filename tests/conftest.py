import pytest

from tests.support.jobs import Jobs
from tests.support.postgres import run_postgres


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    with run_postgres() as server:
        yield server
