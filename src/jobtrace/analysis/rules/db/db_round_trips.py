"""Many quick statements, each paying for the trip to the server."""

from jobtrace.analysis.graph.intervals import length_of, merged
from jobtrace.analysis.graph.relations import busy_seconds
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db import queries, statement_advice
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

part_of = queries.statement
# A trip within one data centre is quicker than this.
_FAR_S = 0.002
# Beyond its trips, a statement that finds its rows by an index takes less than this, on a server or in the process.
_WORK_S, _WORK_IN_PROCESS_S = 0.001, 0.0003
# A driver may open a transaction and prepare the statement before it runs it.
_TRIPS_PER_CALL, _MANY_TRIPS = 3, 10
_BATCH_ROWS, _SEVERAL_AT_ONCE = 1000, 1.5
_LARGER_FETCHES = "Fetch thousands of rows at a time, with fetchmany or a larger itersize, arraysize or prefetch"


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.DB)
    if not entries:
        return None
    seconds, calls = total(entries), queries.calls(spans_of(entries))
    same = queries.of_costliest_statement(entries)
    worst, subject = costliest(same).span, queries.statement(same[0])
    if _is_bulk_load(entries, same):
        return None
    there = [entry for entry in entries if queries.server(entry.span) == queries.server(worst)]
    calls_there, there_s = queries.calls(spans_of(there)), total(there)
    evidence = (
        f"{fmt.count(calls_there, 'call')} to {queries.server(worst)} took {fmt.time_each(there_s / calls_there)} each."
        f" This statement made {queries.calls(spans_of(same)):,.0f} of them, in {fmt.duration(total(same))}."
    )
    each_s = total(same) / queries.calls(spans_of(same))
    if side_by_side := _side_by_side(run, there, same):
        evidence, each_s = side_by_side
    around = places.computing_for(run, entries)
    evidence += places.made_from(same) + places.around_calls(around)
    if elsewhere := calls - calls_there:
        evidence += f" {fmt.count(elsewhere, 'call')} to other databases took {fmt.duration(seconds - there_s)}."
    trip_s = queries.longest_possible_trip(run.trace, worst)
    size = queries.batch_size(spans_of(same))
    is_paging = queries.is_fetch(worst) and not _is_fetched_at_once(same)
    are_enough = calls < _BATCH_ROWS or (is_paging and not trip_s)
    if size and are_enough and total(same) > seconds / 3 and not _is_mostly_the_trip(each_s, trip_s):
        evidence += f" Each moved about {size:,.0f} rows or commands."
        remedies = [Remedy("move_less_data", "The calls are already large, so only moving less would save much.")]
        return run.finding(
            "db_round_trips", entries + around, subject, evidence, remedies, calls=calls, is_routine=True
        )
    remedies = []
    work = _servers_work(same, trip_s)
    in_client = queries.clients_work(run, same) if work or each_s > _FAR_S else None
    for look in (in_client or work, _commit_per_row(run, entries, worst)):
        if look is not None:
            evidence += f" {look[0]}"
            remedies.append(look[1])
    if work and work[1].id == "index":
        remedies = statement_advice.with_rewrites(remedies, queries.text_of(worst))
    if queries.is_commit(worst) and (writes := [entry for entry in entries if queries.is_write(entry.span)]):
        subject = f"COMMIT after {ranked(writes, queries.statement)[0][0]}"
    fewer = "row_by_row" if names.DB_ROUND_TRIPS in worst.attributes else "fewer_calls"
    if fewer == "row_by_row" and names.DB_BATCH_SIZE in worst.attributes:
        # The driver is a wrapped one, and each system words that remedy for the drivers that it knows.
        evidence += " The driver's executemany makes a call for each row."
        fewer = "fewer_calls"
    remedy_id, text = ("larger_fetches", _LARGER_FETCHES) if is_paging else (fewer, queries.FEWER_CALLS)
    # Fetches that the driver takes far longer to decode than to ask for are large enough.
    if not (is_paging and in_client and each_s > _MANY_TRIPS * trip_s):
        remedies.append(Remedy(remedy_id, text, seconds + total(around)))
    if min(trip_s, each_s) > _FAR_S and each_s <= _TRIPS_PER_CALL * trip_s and not in_client:
        closer = f"Even the quickest call takes {fmt.duration(min(trip_s, each_s))}"
        remedies.append(Remedy("closer", f"{closer}, so running closer to the database would help too."))
    return run.finding(
        "db_round_trips", entries + around, subject, evidence + queries.owner_note(entries), remedies, calls=calls
    )


def _side_by_side(run: AnalysedRun, there: list[Entry], same: list[Entry]) -> tuple[str, float] | None:
    """The evidence and the time of each call, if the critical path has only some of the calls, or a part of each."""
    address, texts = queries.server(same[0].span), {queries.text_of(entry.span) for entry in there}
    slow = {entry.span.span_id for entry in run.taken["db_slow_query"]}
    made = [
        span
        for span in queries.statements(run.trace)
        if queries.text_of(span) in texts and queries.server(span) == address and span.span_id not in slow
    ]
    busy_s, number = sum(map(busy_seconds, made)), queries.calls(made)
    at_once = busy_s / (length_of(merged((span.start, span.end) for span in made)) / 1e9 or 1)
    if at_once < _SEVERAL_AT_ONCE:
        return None
    own = [span for span in made if queries.text_of(span) == queries.text_of(same[0].span)] or made
    evidence = (
        f"{fmt.count(number, 'call')} to {address} took {fmt.time_each(busy_s / number)} each,"
        f" about {at_once:.0f} at a time. This statement made {queries.calls(own):,.0f} of them, which held the run up"
        f" for {fmt.duration(total(same))}."
    )
    return evidence, sum(map(busy_seconds, own)) / queries.calls(own)


def _is_fetched_at_once(same: list[Entry]) -> bool:
    runs = queries.calls(span for span in spans_of(same) if not queries.is_fetch(span))
    return queries.calls(spans_of(same)) <= 2 * runs


def _is_mostly_the_trip(each_s: float, trip_s: float) -> bool:
    """To a server this far away, batches ten times as large would still help."""
    return trip_s > 10 * _FAR_S and each_s < 2 * trip_s


def _is_bulk_load(entries: list[Entry], same: list[Entry]) -> bool:
    """Batches written to a database in the job's own process make no trips, so fewer calls would save nothing."""
    worst = costliest(same).span
    in_process = bool(worst.text(names.DB_SYSTEM)) and not worst.text(names.SERVER_ADDRESS)
    is_batch = max(span.number(names.DB_ROWS) for span in spans_of(same)) >= _BATCH_ROWS
    is_most = total(same) > total(entries) / 2 and queries.calls(spans_of(entries)) < _BATCH_ROWS
    return in_process and queries.is_write(worst) and is_batch and is_most and not queries.searches(worst)


def _servers_work(same: list[Entry], trip_s: float) -> tuple[str, Remedy] | None:
    """When each call takes far longer than the trip, the statement itself is slow."""
    span = costliest(same).span
    calls = (queries.runs if _is_fetched_at_once(same) else queries.calls)(spans_of(same))
    each_s = total(same) / calls
    if each_s <= _TRIPS_PER_CALL * trip_s + (_WORK_S if trip_s else _WORK_IN_PROCESS_S) or calls < 2:
        return None
    with_fetch = ", with its fetch," if calls < queries.calls(spans_of(same)) else ""
    evidence = f"Each{with_fetch} took {fmt.duration(each_s)}"
    if trip_s:
        evidence += f" and a trip to the server at most {fmt.duration(trip_s)}"
    evidence += ", so the time goes on the statement itself."
    if queries.searches(span):
        remedy_id, text = "index", queries.ADD_AN_INDEX
    elif trip_s and queries.is_write(span):
        remedy_id, text = "bulk_load", "Use the database's bulk load, which spares it the work of each statement"
    else:
        return None
    return evidence, Remedy(remedy_id, text, total(same) - calls * trip_s)


def _commit_per_row(run: AnalysedRun, entries: list[Entry], worst: Span) -> tuple[str, Remedy] | None:
    if not queries.is_write(worst) and not any(queries.is_commit(entry.span) for entry in entries):
        return None
    server = queries.server(worst)
    there = [span for span in queries.statements(run.trace) if queries.server(span) == server]
    commits, writes = (queries.calls(filter(kind, there)) for kind in (queries.is_commit, queries.is_write))
    if not commits and writes >= queries.FEW and queries.is_write(worst) and not worst.text(names.SERVER_ADDRESS):
        # With no trip to pay for, what a write costs is mostly its commit.
        evidence = "No commit was seen, so each write is probably a transaction of its own: a commit per row."
        return evidence, Remedy("one_transaction", "Make the writes in one transaction.")
    seconds = total(entry for entry in entries if queries.is_commit(entry.span))
    if commits < queries.FEW or not 0 < writes <= 3 * commits or seconds < total(entries) / 5:
        return None
    evidence = (
        f"There is a commit per row, or nearly: {fmt.count(commits, 'commit')} for {fmt.count(writes, 'write')}"
        f" took {fmt.duration(seconds)}."
    )
    return evidence, Remedy("commit_less", "Commit once, or once in thousands of rows", seconds)


RULE = Rule(
    "db_round_trips",
    find,
    claims=(names.DB, names.COMPUTE, names.BLOCKED),
    after=("db_slow_query",),
    before=("gil_contention",),
    part_of=part_of,
)
