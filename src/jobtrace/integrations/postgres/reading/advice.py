"""Puts findings in the terms of PostgreSQL and its drivers."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest
from jobtrace.analysis.results import Finding
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules.db.queries import in_terms_of
from jobtrace.core import names

_POOLS_RESET = "SELECT pg_advisory_unlock_all();"
_TEXTS = {
    "fewer_calls": "Do the work in fewer calls (a join, many rows in one statement, COPY)",
    "bulk_load": "Load the rows with COPY, which spares the server the work of each statement",
    "find_lock_holder": (
        "It was probably waiting for a lock, unless the slow call's values match far more rows. Find the transaction"
        " that holds the lock (log_lock_waits, pg_blocking_pids), and make it commit sooner or run at another time"
    ),
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    in_terms_of("postgresql", _TEXTS)(run, finding)
    entries = run.taken[finding.cause]
    if finding.cause == "db_round_trips" and costliest(entries).span.text(names.DB_SYSTEM) in ("", "postgresql"):
        finding.reword(
            "row_by_row", "psycopg2's executemany makes a call for each row. Use extras.execute_values or COPY"
        )
    if finding.cause == "db_round_trips" and finding.subject.startswith(_POOLS_RESET):
        finding.reword("fewer_calls", "asyncpg's pool runs that each time a connection returns. Keep one for the loop")


RULE = Rule("postgres", advise=advise)
