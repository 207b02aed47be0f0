import pytest

from tests.support.envs import jobtrace_alone
from tests.support.jobs import Jobs

VERSIONS = ("3.10", "3.11", "3.12", "3.13")


@pytest.fixture(scope="session", params=VERSIONS)
def each_python(request):
    return jobtrace_alone(request.param)


@pytest.fixture
def every(each_python, tmp_path):
    """As `jobs`, once for each supported Python."""
    return Jobs(tmp_path, each_python)
