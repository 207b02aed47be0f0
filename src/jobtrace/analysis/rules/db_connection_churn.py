"""Time spent opening database connections."""

from jobtrace import conventions as names
from jobtrace.analysis import queries, words
from jobtrace.analysis.case import Case, ranked, spans_of, total
from jobtrace.analysis.results import Finding

ORDER = 51


def find(case: Case) -> Finding | None:
    entries = case.entries(names.DB_CONNECT)
    if not entries:
        return None
    connects, seconds = queries.calls(spans_of(entries)), total(entries)
    server = ranked(entries, lambda entry: queries.server(entry.span))[0][0]
    evidence = f"Opening {words.count(connects, 'connection')} took {words.duration(seconds / connects)} each."
    if connects >= 3:
        advice = (
            f"Keep a connection open, or use a pool: that saves about {words.duration(seconds * (1 - 1 / connects))}."
        )
    else:
        advice = "Connecting is itself slow: check name resolution, TLS, and the server's limit on connections."
    evidence += queries.owner_note(entries)
    return case.finding("db_connection_churn", entries, server, evidence, advice, connections=connects)
