"""Pickling tasks' arguments and results, and sending them between processes."""

import re
from collections import defaultdict

from jobtrace.analysis.graph.relations import is_fold
from jobtrace.analysis.graph.samples import LaneSamples, calls_a_manager, lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.concurrency import large_arguments
from jobtrace.analysis.rules.concurrency import tasks as shapes
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# With less than this, it is the number of tasks that costs, and not their size.
_LEAST_BYTES_PER_TASK = 16 << 10
# Samples miss the moments in which each end waits for the other to wake.
_SAMPLE_STRETCH = 1.5
_BUSY_SHARE = 0.1
_CLAIMS = (names.BLOCKED, names.COMPUTE, names.UNEXPLAINED, names.QUEUE)
_PLUMBING = re.compile(r"/(multiprocessing/(connection|queues|reduction|pool)|concurrent/futures/process)\.py$")
_SENDING = (".put", ".get", ".send", ".recv", "._callmethod")


def _is_plumbing(span: Span) -> bool:
    return _PLUMBING.search(span.text(names.CODE_FILE)) is not None


def _is_held_up(run: AnalysedRun, entry: Entry) -> bool:
    span = entry.span
    if entry.category == names.COMPUTE:
        # A pool's worker is on the path until its first task has arrived, and unpickles the others between tasks.
        is_worker = (run.trace.parent(entry.within) or span).flag(names.BACKGROUND)
        return (entry.within.role == names.PROCESS and is_worker) or _is_plumbing(span)
    if entry.category == names.BLOCKED:
        # Some launchers poll for their results.
        return span.flag(names.YIELDS) or span.text(names.STALL) == names.STALL_GIL
    return entry.category == names.UNEXPLAINED or span.role == names.POOL_QUEUE


def _between_tasks(run: AnalysedRun) -> list[Entry]:
    """A worker's samples span the gaps between its tasks. In a task of the job's, its own line would be the place."""
    in_tasks = [
        entry
        for entry in places.computing(run, names.STALL_COMPUTE)
        if entry.within.role == names.TASK and entry.within.text(names.POOL) != "threads"
    ]
    jobs_own = {entry.within.name for entry in in_tasks if not _is_installed(entry.span)}
    return [entry for entry in in_tasks if entry.within.name in jobs_own and _is_installed(entry.span)]


def _is_installed(span: Span) -> bool:
    return bool(fmt.installed_package(span)) or "/lib/python3" in span.text(names.CODE_FILE)


def _sends(entry: Entry) -> bool:
    call = entry.span.text(names.CODE_CALL)
    return call.startswith("multiprocessing.") and call.endswith(_SENDING)


def _waits_for_a_manager(run: AnalysedRun, sending: list[Entry]) -> list[Entry]:
    """Where its calls cost much CPU time they are many and brief. Otherwise it holds a queue that is being awaited."""
    waits = run.entries(names.BLOCKED, where=lambda entry: calls_a_manager(entry.span))
    computed = dict(ranked(sending, places.line_of))
    lines = {line for line, seconds in ranked(waits, places.line_of) if computed.get(line, 0) > _BUSY_SHARE * seconds}
    return [entry for entry in waits if places.line_of(entry) in lines]


def _moving_share(run: AnalysedRun, moving: LaneSamples, entry: Entry) -> float:
    """The share of an entry's time in which some thread or other was moving data."""
    span = entry.span
    stretches = [(span.start, span.end)] if span.role == names.SAMPLE else run.ledger.path.get(span.span_id, [])
    periods = [period for stretch in stretches for period in moving.periods(*stretch)]
    busy = sum((end - start) * sum(share for _, share in holding) for start, end, holding in periods) / 1e9
    return min(1.0, _SAMPLE_STRETCH * busy / max(entry.seconds, 1e-9))


def _share_until(task: Span, moment: int) -> float:
    return min(1.0, max(0.0, (moment - task.start) / max(1, task.end - task.start if is_fold(task) else 1)))


def _bytes_moved(run: AnalysedRun, samples: list[Span], tasks: list[Span]) -> float:
    """By the process that moved most, which is the one that all the others talk to."""
    # A worker's bytes include what its tasks read and wrote.
    workers = set(map(lane_of, run.with_role(names.TASK)))
    samples = [sample for sample in samples if lane_of(sample) not in workers]
    moved: dict[object, float] = defaultdict(float)
    for sample in samples:
        moved[(lane_of(sample) or ())[:2]] += sample.number(names.IO_READ_BYTES) + sample.number(names.IO_WRITTEN_BYTES)
    # What moved after the sampler's last look isn't counted, so the tasks until then stand for all.
    until = max((sample.end for sample in samples), default=0)
    seen = sum(shapes.number_of([task]) * _share_until(task, until) for task in tasks)
    return max(moved.values(), default=0.0) * max(1.0, shapes.number_of(tasks)) / max(1.0, seen)


def find(run: AnalysedRun) -> Finding | None:
    if (large := large_arguments.find(run)) is not None:
        return large
    samples = [sample for sample in run.with_role(names.SAMPLE) if sample.text(names.STALL) == names.STALL_POOL]
    tasks = [task for task in run.with_role(names.TASK) if task.text(names.POOL) != "threads"]
    moved, number = _bytes_moved(run, samples, tasks), shapes.number_of(tasks)
    if tasks and all(names.SYSTEM in task.attributes for task in tasks):
        # A cluster's data goes by sockets or shared memory, which aren't counted. Its threads' bytes are imports.
        moved = 0.0
    entries = list(filter(_sends, places.computing(run, names.STALL_COMPUTE)))
    entries += _waits_for_a_manager(run, entries)
    has_peers = bool(tasks) or len(run.with_role(names.PROCESS)) > 1
    if has_peers and moved > _LEAST_BYTES_PER_TASK * max(1.0, number):
        moving = LaneSamples(samples)
        taken = dict.fromkeys([*entries, *_between_tasks(run)])
        entries = list(taken)
        held_up = run.entries(*_CLAIMS, where=lambda entry: _is_held_up(run, entry) and entry not in taken)
        shares = [(entry, _moving_share(run, moving, entry)) for entry in held_up]
        entries += [run.split(entry, entry.seconds * share) for entry, share in shares if share > 0]
    if not entries:
        return None
    placed = [entry for entry in entries if entry.span.text(names.CODE_FILE) and not _is_plumbing(entry.span)]
    # A worker's share of the unpickling is taken from whichever lines it was seen computing at.
    waits = [entry for entry in placed if entry.category != names.COMPUTE and not _is_installed(entry.span)]
    placed = list(filter(_sends, placed)) or waits
    span = places.worst_line(placed)[0] if placed else None
    subject = fmt.place(span) if span else "sending between processes"
    evidence = f"Pickling and sending data between processes took {fmt.duration(total(entries))}"
    evidence += f", at {places.describe(span)}." if span else "."
    if tasks and moved:
        commonest = max(shapes.grouped(tasks, shapes.likeness), key=shapes.number_of)
        subject = shapes.label(run, max(commonest, key=lambda task: task.seconds))
        evidence += f" Each of {fmt.count(number, 'task')} of {subject} moved about {fmt.size(moved / number)}."
    text = (
        "Send what the tasks share once, through the pool's initializer, a global that fork copies or shared memory."
        " Give each task only its own part, and return only what is needed"
    )
    if not tasks:
        text = "Send less, in fewer and larger messages, or share the data through a file or shared memory"
    if span is not None and calls_a_manager(span):
        subject = fmt.place(span)
        evidence += " Each use of a Manager's object is a round trip to its process."
        text = "Work on a plain dict or list in each process, and merge them once at the end, not through a Manager"
    details = {"bytes": moved, "bytes_per_task": moved / number if number else None}
    return run.finding(
        "serialization", entries, subject, evidence, [Remedy("send_less", text, total(entries))], **details
    )


RULE = Rule(
    "serialization",
    find,
    claims=(*_CLAIMS, names.ORCHESTRATOR),
    after=("memory_pressure",),
    before=("gil_contention", "pool_queue", "batch_queue"),
    costs_cpu=True,
)
