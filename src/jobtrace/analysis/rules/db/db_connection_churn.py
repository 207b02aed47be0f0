"""Time spent opening database connections."""

import re
from collections import defaultdict

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db import queries
from jobtrace.analysis.rules.io import attempts
from jobtrace.core import formatting as fmt
from jobtrace.core import names

# What drivers and toolkits send on a new connection: settings, and questions about the server itself.
_SETS_UP = re.compile(
    r"\s*(?:SET|SHOW|USE|PRAGMA)\s|endSessions$|\s*SELECT\s+(?:@@|(?:pg_catalog\.)?(?:version|current_schema|database)\(\))"
    r"|.*\bFROM\s+(?:pg_catalog\.)?pg_type\b",
    re.IGNORECASE | re.DOTALL,
)
_MOST_TO_CLOSE_S = 0.002


def _setting_up(run: AnalysedRun, connects: float) -> list[Entry]:
    """Such statements are the cost of connecting if they come once for each connection."""
    alike = defaultdict(list)
    for entry in run.entries(names.DB) if connects >= 3 else ():
        alike[queries.text_of(entry.span)].append(entry)
    return [
        entry
        for text, entries in alike.items()
        if _SETS_UP.match(text) and 0.8 * connects <= queries.calls(spans_of(entries)) <= 2 * connects
        for entry in entries
    ]


def _closes(entry: Entry) -> bool:
    return entry.span.text(names.CODE_CALL).endswith("Connection.close")


def _computing_to_close(run: AnalysedRun, connects: float) -> list[Entry]:
    """A native driver's call has only its bare name, so it counts in a function that also connects."""
    opening = spans_of(run.entries(names.DB_CONNECT))
    functions = {fmt.function_in(label) for span in opening for label in places.chain_of_callers(span)[:1]}
    found = [
        entry
        for entry in places.computing(run, names.STALL_COMPUTE)
        if places.called(entry.span) == "close" and entry.span.text(names.CODE_FUNCTION) in functions
    ]
    return found if total(found) < _MOST_TO_CLOSE_S * connects else []


def _finding_the_server(run: AnalysedRun, opening: list[Entry]) -> list[Entry]:
    """A new client may wait for a thread of its own to find the server, inside the call that then connects."""
    calls = {(places.calling_line(span), span.text(names.CODE_CALL)) for span in spans_of(opening)}
    waits = [each for each in places.stalls(run, names.STALL_WAIT) if each.span.text(names.AWAITED) == "event"]
    return [each for each in waits if (places.label_of(each.span), each.span.text(names.CODE_CALL)) in calls]


def _is_opened_by_a_pool(opening: list[Entry]) -> bool:
    """By one that exists, as it lends a connection, and not by a new one as it fills."""
    origin = places.costliest_origin(opening)
    return origin is not None and "pool" in origin.text(names.CODE_CALL).lower().replace("pool.__init__", "")


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.DB_CONNECT)
    if not entries:
        return None
    connects = queries.calls(spans_of(entries))
    set_up = _setting_up(run, connects)
    closing = run.entries(names.BLOCKED, where=_closes) if connects >= 3 else []
    closing += _computing_to_close(run, connects)
    entries += set_up + closing + (_finding_the_server(run, entries) if connects >= 3 else [])
    seconds = total(entries)
    server = ranked(run.entries(names.DB_CONNECT), lambda entry: queries.server(entry.span))[0][0]
    evidence = f"Opening {fmt.count(connects, 'connection')} took {fmt.duration(seconds / connects)} each."
    if set_up:
        evidence += f" That includes {fmt.duration(total(set_up) / connects)} of statements that set a session up."
    if closing:
        evidence += f" Closing each took {fmt.duration(total(closing) / connects)} of that."
    if connects >= 3:
        advice = "Keep a connection open, or make one pool or engine and reuse it"
    else:
        advice = "Connecting is itself slow: check name resolution, TLS, and the server's limit on connections."
    opening, is_needed = run.entries(names.DB_CONNECT), True
    if connects >= 3 and _is_opened_by_a_pool(opening):
        advice = "The pool keeps opening connections. Make it only once, and raise its least size, such as minconn"
    if connects < 3 and (ending := attempts.how_it_ended(costliest(opening).span)):
        evidence, advice, is_needed = evidence + ending, attempts.NOT_THERE, False
    evidence += places.made_from(opening) + queries.owner_note(entries)
    return run.finding(
        "db_connection_churn",
        entries,
        server,
        evidence,
        [Remedy("keep_connection", advice, seconds * (1 - is_needed / connects), False)],
        connections=connects,
    )


RULE = Rule(
    "db_connection_churn",
    find,
    claims=(names.DB_CONNECT, names.DB, names.BLOCKED, names.COMPUTE),
    before=("db_slow_query",),
    costs_cpu=True,
)
