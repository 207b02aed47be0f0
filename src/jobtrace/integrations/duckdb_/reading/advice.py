"""Puts findings in DuckDB's terms. It runs inside the process, and scans columns where others use an index."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, names
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db import queries, statement_advice
from jobtrace.core import formatting as fmt

_READS_BATCHES = ("read_all", "read_next_batch", "read_pandas")
_PLAN = (
    "Run it under EXPLAIN ANALYZE to find the operator that takes the time, such as a join that multiplies rows, and"
    " check that the settings threads and memory_limit suit the job's CPUs and memory"
)
_SCANS_AGAIN = (
    "Each query goes through its source again, and parses it if that is a file. Ask once, with GROUP BY or a join, or"
    " load the file into a table"
)
_TEXTS = {
    "fewer_calls": (
        "DuckDB is slow at small statements, and executemany runs one for each row. Do the work in one: join, or"
        " INSERT ... SELECT from a data frame or a file"
    ),
    "quicken_statement": _PLAN,
    # Its transactions fail where others would wait for a lock.
    "find_lock_holder": _PLAN,
    "index": "",
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    texts, entries = _TEXTS, run.taken[finding.cause]
    if finding.cause == "db_slow_query" and entries:
        # The subject may have been cut short of its SELECT.
        statement = queries.text_of(queries.of_costliest_statement(entries)[0].span)
        if statement_advice.is_plain_insert(statement):
            texts = {**texts, **dict.fromkeys(("quicken_statement", "find_lock_holder"), texts["fewer_calls"])}
        elif not queries.is_write(queries.of_costliest_statement(entries)[0].span):
            texts = {**texts, "fewer_calls": _SCANS_AGAIN}
    queries.in_terms_of("duckdb", texts)(run, finding)
    if finding.cause == "hot_code" and finding.details.get("call", "").rpartition(".")[2] in _READS_BATCHES:
        _name_the_query(run, finding)


def _name_the_query(run: AnalysedRun, finding: Finding) -> None:
    """An Arrow reader is a C type that takes no hook, and a proxy wouldn't pass for one. So its source is a guess."""
    line = places.worst_line(run.taken[finding.cause])[0]
    before = [
        span
        for span in queries.statements(run.trace)
        if span.text(names.DB_SYSTEM) == "duckdb" and span.resource is line.resource and span.start < line.end
    ]
    if before:
        query = fmt.shorten(queries.text_of(max(before, key=lambda span: span.start)))
        finding.evidence += f" If that reader is DuckDB's, its query runs as it is read. The latest was: {query}."
        finding.remedies.insert(
            0, Remedy("quicken_statement", f"If it is DuckDB's query: {_PLAN[0].lower()}{_PLAN[1:]}")
        )


RULE = Rule("duckdb", advise=advise)
