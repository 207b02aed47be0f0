"""Many quick statements, each paying for the trip to the server."""

from jobtrace import conventions as names
from jobtrace.analysis import queries, words
from jobtrace.analysis.case import Case, costliest, ranked, spans_of, total
from jobtrace.analysis.results import Finding

ORDER = 52
# A trip within one data centre is quicker than this.
_FAR_S = 0.002


def find(case: Case) -> Finding | None:
    entries = case.entries(names.DB)
    if not entries:
        return None
    spans, seconds = spans_of(entries), total(entries)
    calls, round_trip_s = queries.calls(spans), queries.round_trip_seconds(spans)
    text, text_s = ranked(entries, queries.statement)[0]
    same = [entry for entry in entries if queries.statement(entry) == text]
    worst = costliest(same).span
    evidence = (
        f"{words.count(calls, 'call')} to {queries.server(worst)} took {words.duration(seconds / calls)} each."
        f" This statement made {queries.calls(spans_of(same)):,.0f} of them, in {words.duration(text_s)}."
    )
    advice = (
        "Do the work in fewer calls (a join, executemany, COPY, one commit):"
        f" that saves up to {words.duration(seconds)}."
    )
    if round_trip_s > _FAR_S and worst.text(names.SERVER_ADDRESS):
        advice += (
            f" Even the quick calls take {words.duration(round_trip_s)},"
            " so running closer to the database would help too."
        )
    return case.finding("db_round_trips", entries, text, evidence + queries.owner_note(entries), advice, calls=calls)
