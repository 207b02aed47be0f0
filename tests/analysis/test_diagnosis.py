"""A few of the diagnosis suite's programs, end to end. benchmarks/diagnosis scores them all, seconds included."""

import pytest

from benchmarks.diagnosis import staging
from benchmarks.diagnosis.cases import CASES

SUBJECTS = {
    "cpu compress": "limit 0.25 CPU",
    "cpu retry_with_smaller_batches": "cpu.py",
    "processes settings_fetched_on_import": "remote_settings",
    "processes flush_at_exit": "processes.py",
    "waiting producer_and_consumer": "sleep",
    "waiting uploads_in_processes": "download",
    "database row_by_row": "SELECT unindexed FROM orders WHERE id = %s",
    "database slow_procedure": "CALL settle(%s)",
}


@pytest.fixture(scope="module")
def database(postgres):
    database = postgres.new_database()
    database.sql(staging.SCHEMA)
    return database


@pytest.mark.parametrize("program", SUBJECTS)
def test_the_planted_cause_is_found_and_named(program, database):
    case = next(case for case in CASES if case.program == program)
    explanation = staging.run(case, case.causes, database)
    # Whether the machine is busy isn't the test's to choose.
    first = next(finding for finding in explanation.findings if finding.cause != "cpu_contention")
    assert (first.cause, first.subject) == (case.causes[0], SUBJECTS[program])
    assert explanation.ledger["unexplained"] < 0.1 * explanation.wall_s
