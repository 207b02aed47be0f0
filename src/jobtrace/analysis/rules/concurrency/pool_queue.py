"""Tasks that waited for a free worker, when more workers would have helped."""

import heapq
from collections import defaultdict

from jobtrace.analysis.graph.pools import by_pool
from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.concurrency import lent_items
from jobtrace.analysis.rules.db import connection_pools, queries
from jobtrace.analysis.rules.io import client_limits, remote_calls
from jobtrace.analysis.rules.time_spent import ranked_places, time_spent
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_TASKS_LOOKED_AT = 20
_SKEWED = 3
_OFTEN, _MOSTLY = 0.1, 0.8
_EXTRA_BY_DEFAULT, _MOST_BY_DEFAULT = 4, 32


def _what_tasks_did(run: AnalysedRun, tasks: list[Span]) -> str:
    seen = [entry for task in tasks for entry in time_spent(run, task)]
    place, seconds = next(iter(ranked_places(seen)), ("", 0.0))
    if seconds <= sum(map(busy_seconds, tasks)) / 2:
        return ""
    own = [entry for entry in seen if entry.span.name == place and entry.span.role != names.SAMPLE]
    return f" They spent most of their time in {place}.{places.made_from(own)}"


def _skew(run: AnalysedRun, queued: Span, number: float) -> str:
    """A sentence, if the pool is one of several that like tasks made at the same time, and got most of their work."""
    maker = run.trace.parent(queued)
    if maker is None or maker.role != names.TASK:
        return ""
    peers = [
        task
        for task in run.with_role(names.TASK)
        if (task.name, task.parent_id) == (maker.name, maker.parent_id) and task.start < maker.end and task is not maker
    ]
    others = sum(
        inner.number(names.COUNT, 1) for peer in peers for inner in run.trace.children(peer) if inner.role == names.TASK
    )
    if number <= _SKEWED * others / (len(peers) or 1) or not others:
        return ""
    name = maker.name.removeprefix("task ")
    return f" Of {len(peers) + 1} tasks of {name} with such a pool, the others had only {others:,.0f} between them."


def _by_pool(run: AnalysedRun, entries: list[Entry]) -> tuple[list[Entry], list[tuple[str, float]]]:
    """The waits at the costliest pool, and the seconds at each other one. A pool may run several functions."""
    functions = ranked(entries, _function)
    lanes = defaultdict(set)
    for task in run.with_role(names.TASK) if len(functions) > 1 else ():
        lanes[task.name.removeprefix("task ")].add(lane_of(task))
    first = lanes[functions[0][0]]
    others = [(name, seconds) for name, seconds in functions[1:] if lanes[name] and lanes[name].isdisjoint(first)]
    apart = {name for name, _ in others}
    return [entry for entry in entries if _function(entry) not in apart], others


def _function(entry: Entry) -> str:
    return entry.span.name.removeprefix("queued ")


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.QUEUE, where=lambda entry: entry.span.role == names.POOL_QUEUE)
    for_connections = connection_pools.waits(run)
    if total(held_back := client_limits.waits(run)) > total(entries + for_connections):
        return client_limits.finding(run, held_back)
    if total(for_items := lent_items.waits(run)) > total(entries + for_connections):
        return lent_items.finding(run, for_items, entries)
    if total(for_connections) > total(entries):
        return connection_pools.finding(run, for_connections, entries)
    if not entries:
        return None
    here, elsewhere = _by_pool(run, entries)
    queued = costliest(here).span
    function, kind = queued.name.removeprefix("queued "), queued.text(names.POOL) or "workers"
    workers = queued.number(names.POOL_WORKERS)
    tasks = [task for task in run.with_role(names.TASK) if task.parent_id == queued.parent_id]
    own = [pool for pool in by_pool(tasks) if any(task.name == f"task {function}" for task in pool)]
    tasks = [task for pool in own for task in pool] or tasks
    # Others may have given the same workers the same function.
    same = {(lane_of(task), task.name) for task in tasks}
    tasks = [task for task in run.with_role(names.TASK) if (lane_of(task), task.name) in same]
    number = sum(task.number(names.COUNT, 1) for task in tasks)
    seconds = fmt.duration(total(here))
    evidence = f"Work waited {seconds} for a free worker"
    evidence += f", and {fmt.duration(total(for_connections))} for a connection." if for_connections else "."
    if number > 0 and workers:
        mean = sum(map(busy_seconds, tasks)) / number
        evidence += (
            f" {fmt.count(number, 'task')} of {fmt.duration(mean)} on average shared a pool of {workers:.0f}"
            f" ({kind}), and left CPU to spare."
        )
    evidence += _what_tasks_did(run, heapq.nlargest(_TASKS_LOOKED_AT, tasks, key=busy_seconds))
    advice = "Give the pool more workers: that saves {saving}, if what the tasks wait for can take the load."
    remedies = [Remedy("more_workers", advice, total(here))]
    calls = [span for span in run.trace.breadth_first(tasks) if own_category(span) in names.CALLS]
    if (failed := queries.calls(call for call in calls if call.error is not None)) > max(2, _OFTEN * number):
        evidence += f" {failed:,.0f} of their calls failed."
        remedies.insert(
            0, Remedy("mend_failure", "Find out why those calls fail, since a task that retries keeps its worker.")
        )
    if skew := _skew(run, queued, number):
        evidence += skew
        remedies.append(Remedy("even_out", "Or deal the work out evenly among those pools."))
    if elsewhere:
        evidence += f" Other pools: {fmt.ranking(elsewhere)}."
    details = {"workers": workers}
    if len(remedies) == 1 and not (elsewhere or for_connections) and _only_make_calls(run, tasks, calls, total(here)):
        details["is_routine"] = True
    return run.finding("pool_queue", entries + for_connections, function, evidence, remedies, **details)


def _only_make_calls(run: AnalysedRun, tasks: list[Span], calls: list[Span], seconds: float) -> bool:
    """Whether the pool is the job's chosen limit on calls in flight. Python's default size is nobody's choice."""
    made = [call for call in calls if own_category(call) == names.NETWORK]
    if not made or sum(map(busy_seconds, made)) < _MOSTLY * sum(map(busy_seconds, tasks)):
        return False
    workers = tasks[0].number(names.POOL_WORKERS)
    # Before 3.13 it goes by the machine's CPUs, and since then by the process's.
    process = run.process_of(tasks[0]) or tasks[0]
    counts = process.number(names.CPU_COUNT), process.number(names.HOST_CPUS)
    is_default = workers in [min(_MOST_BY_DEFAULT, count + _EXTRA_BY_DEFAULT) for count in counts]
    return not is_default and remote_calls.are_well_arranged(made, workers, seconds)


RULE = Rule(
    "pool_queue",
    find,
    claims=(names.QUEUE, names.NETWORK, names.BLOCKED),
    after=("retries", "lock_wait"),
    before=("batch_queue", "remote_round_trips"),
    part_of=_function,
)
