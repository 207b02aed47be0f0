import pytest

from tests.support.slurm import run_slurm


@pytest.fixture(scope="session")
def slurm_daemons():
    with run_slurm() as daemons:
        yield daemons


@pytest.fixture
def slurm(slurm_daemons):
    yield slurm_daemons
    slurm_daemons.ask("scancel", "--me")
    slurm_daemons.drain()
