"""A few statements that each take long."""

from jobtrace import conventions as names
from jobtrace.analysis import queries, words
from jobtrace.analysis.case import Case, ranked, spans_of
from jobtrace.analysis.results import Finding

ORDER = 50
part_of = queries.statement


def find(case: Case) -> Finding | None:
    if not case.entries(names.DB, where=lambda entry: queries.may_be_long(entry.span)):
        return None
    everything = queries.statements(case.trace)
    round_trip_s, calls = queries.round_trip_seconds(everything), queries.calls(everything)
    connects = queries.connect_seconds(case.trace)
    entries = [
        entry
        for entry in case.entries(names.DB, where=lambda entry: queries.may_be_long(entry.span))
        if queries.is_long(entry.span, round_trip_s, calls, connects.get(queries.server(entry.span), 0))
    ]
    if not entries:
        return None
    statements = ranked(entries, queries.statement)
    text, seconds = statements[0]
    spans = spans_of(entry for entry in entries if queries.statement(entry) == text)
    longest = max(spans, key=lambda span: (queries.mean_seconds(span), span.span_id))
    evidence = (
        f"{words.count(queries.calls(spans), 'call')} to {queries.server(longest)} held the run up"
        f" for {words.duration(seconds)}"
    )
    evidence += f"; the longest took {words.duration(queries.mean_seconds(longest))}." if len(spans) > 1 else "."
    if len(statements) > 1:
        evidence += f" Other slow statements: {words.ranking(statements[1:])}."
    advice = (
        "Look at its plan (EXPLAIN) for a scan that an index would spare, and check whether it waits for a lock."
        f" Up to {words.duration(seconds)} can be saved."
    )
    return case.finding("db_slow_query", entries, text, evidence + queries.owner_note(entries), advice)
