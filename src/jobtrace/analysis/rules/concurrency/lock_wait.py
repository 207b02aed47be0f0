"""Threads or tasks that queue for a lock."""

import re

from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules.concurrency import queuing_tasks
from jobtrace.analysis.rules.places import callers, chain_of_callers, label_of
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# A library's lock on a file, or in a server, is tried again and again until it is free.
_POLLS_A_LOCK = re.compile(r"Lock\w*\.(?:acquire|__enter__)$")


def part_of(entry: Entry) -> str:
    return fmt.place(entry.span)


def _is_for_a_lock(entry: Entry) -> bool:
    kind, call = entry.span.text(names.STALL), entry.span.text(names.CODE_CALL)
    return kind == names.STALL_LOCK or (kind == names.STALL_SLEEP and _POLLS_A_LOCK.search(call) is not None)


def _rest_of_function(run: AnalysedRun, stall: Span) -> str:
    """Processes that queue for one lock mostly run the same code, so this is what they do while they hold it."""
    # A context manager takes the lock for its caller.
    prefix = tuple(label.rpartition(":")[0] for label in (label_of(stall), *chain_of_callers(stall)[:1]))
    prefix = tuple(label for label in prefix if not label.startswith("<module>")) or prefix
    found = [
        entry
        for entry in run.ledger.entries
        if entry.category in (names.BLOCKED, *names.CALLS) and not _is_for_a_lock(entry)
        if any(label.startswith(prefix) for label in (label_of(entry.span), *chain_of_callers(entry.span)))
    ]
    return ranked(found, part_of)[0][0] if found else ""


def _calls_made_in(run: AnalysedRun, line: str, stall: Span) -> str:
    """A sentence, or nothing. Only some of a statement's or a route's calls have their line, so there is no count."""
    during = (span for span in run.trace.spans if span.start < stall.end and span.end > stall.start)
    calls = [span for span in during if own_category(span) in names.CALLS and chain_of_callers(span)[:1] == [line]]
    return f" {line} was calling {max(calls, key=busy_seconds).name}." if calls else ""


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.BLOCKED, where=_is_for_a_lock)
    advice = "Move the slow work out from under the lock, or split the lock"
    if (behind := queuing_tasks.behind_a_lock(run, total(entries))) is not None:
        remedies = [Remedy("shorten_lock", advice, total(behind[0]), mends_other_work=True)]
        evidence = queuing_tasks.evidence_of(*behind)
        return run.finding("lock_wait", behind[0] + entries, fmt.place(behind[1]), evidence, remedies, other_threads=[])
    if not entries:
        return None
    places = ranked(entries, part_of)
    place, seconds = places[0]
    stall = costliest(entry for entry in entries if part_of(entry) == place).span
    what = "a lock"
    if "Semaphore" in stall.text(names.CODE_CALL):
        what, advice = "a semaphore", "Raise its count, if what it guards can take the load, or hold it for less long"
    if file := stall.text(names.STALL_TARGET):
        what = f"a lock on {fmt.shorten(file)}"
        advice += ". If another program holds it, which `lslocks` shows, run the two apart or give each its own file"
    evidence = f"{stall.text(names.CODE_FUNCTION) or 'The run'} waited {fmt.duration(seconds)} for {what} at {place}."
    evidence += callers(stall)
    if others := fmt.texts(stall, names.STALL_OTHERS):
        evidence += f" Meanwhile other threads were in: {'; '.join(others)}."
        evidence += _calls_made_in(run, others[0], stall)
    elif beside := _rest_of_function(run, stall):
        evidence += f" Apart from that, it mostly waited at {beside}."
    if len(places) > 1:
        evidence += f" Other locks: {fmt.ranking(places[1:])}."
    remedy = Remedy("shorten_lock", advice, seconds, mends_other_work=True)
    return run.finding("lock_wait", entries, place, evidence, [remedy], other_threads=others)


RULE = Rule(
    "lock_wait",
    find,
    claims=(names.BLOCKED, *names.CALLS),
    after=("retries", "slow_disk", "slow_filesystem"),
    before=("remote_round_trips", "db_slow_query", "db_connection_churn"),
    part_of=part_of,
)
