"""Advice for the queries that the ORM makes by itself."""

from jobtrace.analysis.kit import AnalysedRun, Entry, Finding, Remedy, Rule, names, total
from jobtrace.analysis.rules.db import queries

_LOADS = (
    "Reading an attribute loads it for one object at a time. Load a relationship with selectinload or joinedload, and"
    " if a commit has expired the objects, open the Session with expire_on_commit=False"
)
_FLUSHES = Remedy(
    "no_autoflush",
    "A query first writes the Session's pending objects. Query before the loop, or within session.no_autoflush.",
)
_READING = ("sqlalchemy.Session.scalar", "sqlalchemy.Session.get", "sqlalchemy.Query.")
_WRITING = ("update", "delete")


def _is_a_flush(entry: Entry) -> bool:
    call = entry.span.text(names.CODE_CALL)
    return queries.is_write(entry.span) and call.startswith(_READING) and not call.endswith(_WRITING)


def advise(run: AnalysedRun, finding: Finding) -> None:
    if queries.made_through(run, finding, lambda call: call.startswith("sqlalchemy.") and call.endswith("__get__")):
        finding.reword("fewer_calls", _LOADS)
    calls = queries.calls_behind(run, finding)
    if finding.cause == "db_round_trips" and total(filter(_is_a_flush, calls)) > total(calls) / 4:
        finding.remedies.insert(0, _FLUSHES)


RULE = Rule("sqlalchemy", advise=advise)
