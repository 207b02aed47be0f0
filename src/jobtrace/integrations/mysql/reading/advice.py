"""Puts findings in the terms of MySQL and its drivers."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Rule, names
from jobtrace.analysis.ledger.analysed_run import costliest
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db.queries import in_terms_of

_TEXTS = {
    "fewer_calls": "Do the work in fewer calls (a join, executemany for an INSERT, LOAD DATA)",
    "row_by_row": (
        "executemany joins rows only for INSERT or REPLACE ... VALUES with only placeholders, and otherwise makes"
        " a call for each. Pass NOW() and constants as values. For updates, use INSERT ... ON DUPLICATE KEY UPDATE, or"
        " insert into a temporary table and join it"
    ),
    "bulk_load": "Load the rows with executemany or LOAD DATA, which spare the server the work of each statement",
    "move_less_data": (
        "Fetch or send fewer rows or columns, or use a quicker driver: mysqlclient parses in C, and PyMySQL in Python"
    ),
    "find_lock_holder": (
        "It was probably waiting for a lock, unless the slow call's values match far more rows. Find the transaction"
        " that holds the lock (sys.innodb_lock_waits), and make it commit sooner or run at another time"
    ),
}
_NEXT_ROW = "Look at the query's plan (EXPLAIN) for what makes its rows slow to come, and fetch fewer rows or columns"


def advise(run: AnalysedRun, finding: Finding) -> None:
    in_terms_of("mysql", _TEXTS)(run, finding)
    entries = run.taken[finding.cause] if finding.cause == "blocked_call" else []
    if own := [entry for entry in entries if places.line_of(entry) == finding.subject]:
        # Reading one row gets no span, since that would slow every row. Only an unbuffered cursor waits there.
        call = costliest(own).span.text(names.CODE_CALL)
        if call.startswith(("pymysql.", "MySQLdb.")) and call.endswith((".__next__", ".fetchone")):
            finding.evidence += " That is an unbuffered MySQL cursor, whose query runs while its rows are read."
            finding.reword(names.STALL_SOCKET, _NEXT_ROW)


RULE = Rule("mysql", advise=advise)
