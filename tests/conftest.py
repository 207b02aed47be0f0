import pytest

from tests.support.cluster import complete, run_api_server
from tests.support.jobs import Jobs
from tests.support.postgres import run_postgres


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    with run_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def api_server():
    """A real Kubernetes API server, for tests that run no pods. See tests/support/cluster.py."""
    with run_api_server() as server:
        yield server


@pytest.fixture(scope="session")
def cluster(api_server):
    """The same, with controllers, a scheduler and a node."""
    return complete(api_server)
