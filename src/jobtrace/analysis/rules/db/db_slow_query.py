"""A few statements that each take long."""

import re
from collections import defaultdict

from jobtrace.analysis.graph.calls import outlasts_connecting
from jobtrace.analysis.graph.relations import busy_seconds, is_fold
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import REPORTED_SECONDS, Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.cpu.call_advice import librarys_advice
from jobtrace.analysis.rules.db import cursor_loops, queries, statement_advice
from jobtrace.analysis.rules.io import attempts
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

part_of = queries.statement
# A search that takes this long, and this many trips, goes through far more rows than an index would lead it to.
_SCAN_S, _SCAN_IN_PROCESS_S, _SCAN_TRIPS = 0.005, 0.0015, 10
_REPEATED, _IDLE_SHARE = 8, 0.02
_LOCKS_ROWS = re.compile(r"^\s*(?:UPDATE|DELETE)\b|\b(?:FOR|DO|KEY) UPDATE\b", re.IGNORECASE)
_RIVALS, _JUST_BEFORE_NS = 3, 100_000_000
# A job that works in its database has several statements that take a while. One that is slow passes either of these.
_STANDS_OUT_S, _STANDS_OUT_SHARE = 2.0, 0.45
# No other way to insert a row is much quicker than this.
_QUICK_ROW_S = 3e-6


def find(run: AnalysedRun) -> Finding | None:
    entries = _slow_calls(run)
    statement, searching = max(cursor_loops.searching(run), key=lambda loop: total(loop[1]), default=(None, []))
    if statement is not None and total(searching) >= REPORTED_SECONDS:
        others = [entry for entry in entries if queries.text_of(entry.span) != queries.text_of(statement)]
        if total(searching) >= max(total(others), total(run.entries(names.DB)) / 3):
            return _of_a_loop(run, statement, searching, others)
    return _of_calls(run, entries) if entries else None


def _of_a_loop(run: AnalysedRun, statement: Span, searching: list[Entry], others: list[Entry]) -> Finding:
    text = queries.text_of(statement)
    calls = run.entries(names.DB, where=lambda entry: queries.text_of(entry.span) == text)
    seconds, runs = total(searching + calls), queries.runs(spans_of(calls)) or 1
    evidence = (
        f"{fmt.count(runs, 'call')} to {queries.server(statement)} held the run up for {fmt.duration(seconds)}."
        f" For {fmt.duration(total(searching))} of that it searched while the loop at"
        f" {places.with_function(searching[0].span)} read its rows."
    )
    evidence += f" Other slow statements: {fmt.ranking(ranked(others, queries.statement))}." if others else ""
    remedies = statement_advice.with_rewrites([Remedy("index", queries.ADD_AN_INDEX, seconds)], text)
    subject = queries.statement(Entry(statement, names.DB, seconds, statement))
    return run.finding("db_slow_query", calls + searching + others, subject, evidence, remedies)


def _slow_calls(run: AnalysedRun) -> list[Entry]:
    if not run.entries(names.DB, where=lambda entry: queries.mean_seconds(entry.span) >= _SCAN_IN_PROCESS_S):
        return []
    everything = queries.statements(run.trace)
    round_trip_s, calls = queries.round_trip_seconds(everything), queries.calls(everything)
    connects = queries.connect_seconds(run.trace)
    # Many commits are one habit, however long the disk takes over each.
    commits_often = queries.calls(filter(queries.is_commit, everything)) >= queries.FEW
    entries = [
        entry
        for entry in run.entries(names.DB, where=lambda entry: queries.may_be_long(entry.span))
        if queries.is_long(
            _own_seconds(run, entry.span), round_trip_s, calls, connects.get(queries.server(entry.span), 0)
        )
        and not (commits_often and queries.is_commit(entry.span) and queries.mean_seconds(entry.span) < 1)
    ]
    return list(dict.fromkeys(entries + _repeated_scans(run, connects)))


def _of_calls(run: AnalysedRun, entries: list[Entry]) -> Finding:
    everything = queries.statements(run.trace)
    statements = ranked(entries, queries.statement)
    text, seconds = statements[0]
    same = [entry for entry in entries if queries.statement(entry) == text]
    spans = spans_of(same)
    longest = max(spans, key=lambda span: (_own_seconds(run, span), span.span_id))
    evidence = (
        f"{fmt.count(queries.runs(spans), 'call')} to {queries.server(longest)} held the run up"
        f" for {fmt.duration(seconds)}"
    )
    evidence += _the_longest(run, spans, longest)
    if in_client := queries.clients_work(run, same):
        evidence += f" {in_client[0]}"
    evidence += _rows(spans, longest) + attempts.how_it_ended(longest)
    evidence += places.made_from(same)
    advice = (
        "Look at its plan (EXPLAIN) for a scan that an index would spare, and check whether it waits for a lock."
        " Mending it saves {saving}."
    )
    remedy = Remedy("quicken_statement", statement_advice.for_bulk_work(queries.text_of(longest)) or advice, seconds)
    if in_client:
        remedy = in_client[1]
    elif queries.is_commit(longest):
        advice = "A commit waits for the disk, for replicas, for deferred checks or for a lock: look at those"
        remedy = Remedy("quicken_commit", advice, seconds)
    elif _stood_idle(longest):
        evidence += " It runs in the job's own process, and used next to no CPU time."
        advice = (
            "It was probably waiting for another connection's lock, or else for a slow disk. Make that transaction"
            " shorter, or run it at another time"
        )
        remedy = Remedy("find_lock_holder", advice, seconds, mends_other_work=True)
    elif rivals := _queued_beside(longest, everything):
        evidence += f" {len(rivals)} of the job's own threads or processes ran it at once, and got through in turn."
        advice = (
            "They probably queue for the same rows' lock. Commit straight after this statement, with the slow work"
            " before it, or give each its own rows"
        )
        remedy = Remedy("shorten_transaction", advice, seconds, mends_other_work=True)
    elif quick := _usual_calls(longest, everything):
        usual_s = sum(map(busy_seconds, quick)) / queries.calls(quick)
        evidence += f" The same statement took {fmt.duration(usual_s)} in {queries.calls(quick):,.0f} other calls."
        advice = (
            "It was probably waiting for a lock, unless the slow call's values match far more rows. Find the"
            " transaction that holds the lock, and make it commit sooner or run at another time"
        )
        remedy = Remedy("find_lock_holder", advice, seconds, mends_other_work=True)
    remedies = [remedy]
    if remedy.id == "quicken_statement" and not queries.may_be_long(longest):
        # Many calls that are each a little slow wait for no lock.
        index = Remedy("index", queries.ADD_AN_INDEX, seconds)
        less_often = Remedy("run_less_often", "Run it less often, or keep its result.")
        fewer = Remedy("fewer_calls", queries.FEWER_CALLS, seconds)
        remedies = [index, fewer] if queries.searches(longest) else [remedy, less_often]
    if remedy.id == "quicken_statement":
        remedies = statement_advice.with_rewrites(remedies, queries.text_of(longest))
    elif in_client:
        remedies += statement_advice.for_long_lists(queries.text_of(longest))
    if in_client and (text_for_call := librarys_advice(longest.text(names.CODE_CALL))):
        remedies.insert(0, Remedy("other_call", text_for_call))
    if len(statements) > 1:
        evidence += f" Other slow statements: {fmt.ranking(statements[1:])}."
    evidence += queries.owner_note(entries)
    may_be_needed = remedy.id in ("quicken_statement", "move_less_data")
    stands_out = seconds >= min(_STANDS_OUT_S, _STANDS_OUT_SHARE * total(entries))
    if may_be_needed and not stands_out:
        evidence = f"The costliest statements: {fmt.ranking(statements)}."
    is_routine = may_be_needed and not (stands_out and seconds >= REPORTED_SECONDS)
    is_routine |= may_be_needed and _is_a_quick_load(spans) and total(entries) - seconds < REPORTED_SECONDS
    return run.finding("db_slow_query", entries, text, evidence, remedies, is_routine=is_routine)


def _is_a_quick_load(spans: list[Span]) -> bool:
    rows = sum(span.number(names.DB_ROWS) for span in spans)
    is_an_insert = statement_advice.only_adds_rows(queries.text_of(spans[0]))
    return is_an_insert and sum(map(busy_seconds, spans)) < rows * _QUICK_ROW_S


def _the_longest(run: AnalysedRun, spans: list[Span], longest: Span) -> str:
    """The end of a sentence. A fetch isn't tied to one run of its statement, so the longest of both is unknown."""
    if len(spans) < 2:
        return "."
    if 0 < sum(map(queries.is_fetch, spans)) < len(spans):
        runs = queries.runs(spans)
        each = f"at {fmt.duration(sum(map(busy_seconds, spans)) / runs)} each " * (runs > 1)
        return f", {each}with its rows."
    seconds = max(_own_seconds(run, longest), *(span.number(names.MAX_S) for span in spans))
    return f"; the longest took {fmt.duration(seconds)}."


def _rows(spans: list[Span], longest: Span) -> str:
    """A sentence, or nothing. A driver may split one call of the job's into several, and a fold has no count."""
    subject, counted = "It", [longest]
    if len(spans) > 1:
        is_known = all(names.DB_ROWS in span.attributes for span in spans)
        subject, counted = ("They", spans) if is_known else ("The longest", counted)
    rows = sum(span.number(names.DB_ROWS) for span in counted)
    return f" {subject} returned or changed {fmt.count(rows, 'row')}." if rows else ""


def _repeated_scans(run: AnalysedRun, connects: dict[str, float]) -> list[Entry]:
    """Each is too quick to be slow by itself, but it is the statement and not the trip that costs."""
    alike = defaultdict(list)
    for entry in run.entries(names.DB):
        alike[queries.statement(entry)].append(entry)
    found = []
    for entries in alike.values():
        span, calls = entries[0].span, queries.runs(spans_of(entries))
        if _is_run_as_it_is_read(spans_of(entries)):
            found += entries
        elif calls >= _REPEATED and total(entries) / calls >= _SCAN_IN_PROCESS_S and _may_scan(spans_of(entries)):
            trip_s = queries.longest_possible_trip(run.trace, span)
            each_s, connect_s = total(entries) / calls, connects.get(queries.server(span), 0)
            is_the_work = each_s > _SCAN_TRIPS * trip_s or outlasts_connecting(each_s, connect_s)
            found += entries if not trip_s or (each_s > _SCAN_S and is_the_work) else []
    return found


def _is_run_as_it_is_read(same: list[Span]) -> bool:
    """A database in the job's own process makes no trips, so a long fetch is the search for its rows."""
    fetches = [span for span in same if queries.is_fetch(span) and not span.text(names.SERVER_ADDRESS)]
    are_long = sum(map(busy_seconds, fetches)) > _SCAN_IN_PROCESS_S * queries.calls(fetches)
    are_many = queries.calls(fetches) >= _REPEATED * queries.runs(same)
    return are_long and are_many and queries.searches(same[0]) and not queries.batch_size(same)


def _may_scan(same: list[Span]) -> bool:
    """A command that goes through all of a server's keys has no condition."""
    span = same[0]
    only_reads = not (queries.is_write(span) or queries.is_commit(span) or any(map(queries.is_fetch, same)))
    is_a_command = only_reads and bool(span.text(names.SERVER_ADDRESS)) and span.text(names.DB_QUERY_TEXT).isalpha()
    return (queries.searches(span) or is_a_command) and not queries.batch_size(same)


def _own_seconds(run: AnalysedRun, call: Span) -> float:
    """Some drivers wait for their pool, or connect, inside a call."""
    before = [
        child
        for child in run.trace.children(call)
        if child.category == names.DB_CONNECT or child.text(names.POOL) == names.CONNECTION_POOL
    ]
    return queries.mean_seconds(call) - sum(map(busy_seconds, before)) / queries.calls([call])


def _stood_idle(call: Span) -> bool:
    """Other databases in the process have threads of their own, whose CPU time isn't the call's."""
    is_measured = call.text(names.DB_SYSTEM) == "sqlite" and names.CPU_S in call.attributes and not is_fold(call)
    # Earlier releases gave a fetch no CPU time.
    is_measured &= not queries.is_fetch(call)
    return is_measured and call.number(names.CPU_S) + call.number(names.CPU_WAIT_S) < call.seconds * _IDLE_SHARE


def _queued_beside(slow: Span, everything: list[Span]) -> list[Span]:
    """The calls of a statement that locks rows, if they overlapped this one and the first got through at once."""
    text = queries.text_of(slow)
    same = [span for span in everything if queries.text_of(span) == text] if _LOCKS_ROWS.search(text) else []
    during = [span for span in same if span.start < slow.end and slow.start - _JUST_BEFORE_NS < span.end]
    during = [span for span in during if not is_fold(span)]
    lanes = {lane_of(span): span for span in during}
    one_was_free = min(map(queries.mean_seconds, same), default=0.0) < slow.seconds / 10
    are_slow = sum(span.seconds > slow.seconds / 10 for span in during) >= _RIVALS
    return list(lanes.values()) if len(lanes) >= _RIVALS and one_was_free and are_slow else []


def _usual_calls(slow: Span, everything: list[Span]) -> list[Span]:
    """The calls of the same statement that were far quicker, if that is the rule. Then its plan isn't at fault."""
    text, server = queries.text_of(slow), queries.server(slow)
    same = [span for span in everything if queries.text_of(span) == text and queries.server(span) == server]
    same = [span for span in same if not queries.is_fetch(span) and (span.error is None or span is slow)]
    quick = [span for span in same if queries.mean_seconds(span) < queries.mean_seconds(slow) / 10]
    is_the_rule = queries.calls(quick) >= max(4, 0.75 * queries.calls(same))
    return quick if is_the_rule and not queries.is_fetch(slow) else []


RULE = Rule("db_slow_query", find, claims=(names.DB, names.COMPUTE), part_of=part_of)
