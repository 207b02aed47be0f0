import sys

import pytest

from tests.support.envs import find_python, python_with
from tests.support.jobs import REPOSITORY, Jobs

VERSIONS = ("3.10", "3.11", "3.12", "3.13")


@pytest.fixture(scope="session", params=VERSIONS)
def each_python(request):
    """An interpreter of each supported version, with jobtrace and nothing else."""
    version = request.param
    base = sys.executable if sys.version.startswith(f"{version}.") else find_python(version)
    return python_with(f"core-{version}", python=base, install=("--no-deps", "--editable", REPOSITORY))


@pytest.fixture
def every(each_python, tmp_path):
    """As `jobs`, once for each supported Python."""
    return Jobs(tmp_path, each_python)
