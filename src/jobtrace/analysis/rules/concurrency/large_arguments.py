"""The part of `serialization` that a launcher's hooks measure: tasks whose arguments are large."""

from typing import NamedTuple

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rules.concurrency import tasks as shapes
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_LARGE_BYTES = 64 << 10
# Even a list of small objects moves quicker than this, so a longer wait isn't for the arguments.
_SLOWEST_BYTES_PER_S = 4 << 20
# Arguments that are handled in the job's own process have no size. They are large if that takes this much computing.
_LARGE_CPU_S = 0.1


def find(run: AnalysedRun) -> Finding | None:
    large = _large_arguments(run)
    return large and _of_large_arguments(run, large)


class _Arguments(NamedTuple):
    tasks: list[Span]
    entries: list[Entry]


def _large_arguments(run: AnalysedRun) -> _Arguments | None:
    """A launcher's handling of them, and the queue that forms while they are on their way."""
    units = [*run.with_role(names.TASK), *run.with_role(names.STEP)]
    handling = run.entries(names.ORCHESTRATOR, where=lambda entry: entry.span.text(names.STAGE) == names.ARGUMENTS)
    large = [task for task in units if task.number(names.ARGUMENT_BYTES) >= _LARGE_BYTES * shapes.number_of([task])]
    if not large:
        return _unmeasured_arguments(run, handling)
    system, queues = large[0].text(names.SYSTEM), {task.name.removeprefix("task ") for task in large}
    peers = [task for task in units if task.text(names.SYSTEM) == system]
    handling = [entry for entry in handling if entry.span.text(names.SYSTEM) == system]
    queued = run.entries(
        names.QUEUE, where=lambda entry: shapes.is_for_a_worker(entry) and _queued_task(entry) in queues
    )
    idle = max(0.0, total(queued) - shapes.own_work_of(run, peers) / shapes.most_at_once(run, peers))
    entries = handling + shapes.take(run, queued, idle)
    most = sum(task.number(names.ARGUMENT_BYTES) for task in large) / _SLOWEST_BYTES_PER_S
    return (
        _Arguments(large, entries if total(entries) <= most else shapes.take(run, entries, most)) if entries else None
    )


def _queued_task(entry: Entry) -> str:
    return entry.span.name.removeprefix("queued ").removeprefix("task ")


def _unmeasured_arguments(run: AnalysedRun, handling: list[Entry]) -> _Arguments | None:
    slow = [entry for entry in handling if entry.span.number(names.CPU_S) >= _LARGE_CPU_S]
    around = {entry: run.trace.parent(entry.span) for entry in slow}
    steps = {entry: step for entry, step in around.items() if step is not None and step.role == names.STEP}
    steps = {entry: step for entry, step in steps.items() if names.ARGUMENT_BYTES not in step.attributes}
    return _Arguments(list({step.span_id: step for step in steps.values()}.values()), list(steps)) if steps else None


def _of_large_arguments(run: AnalysedRun, large: _Arguments) -> Finding:
    kinds = shapes.grouped(large.tasks, shapes.likeness)
    tasks = max(kinds, key=lambda kind: sum(task.number(names.ARGUMENT_BYTES) or task.seconds for task in kind))
    name, number, seconds = shapes.label(run, tasks[0]), shapes.number_of(tasks), total(large.entries)
    moved = sum(task.number(names.ARGUMENT_BYTES) for task in tasks)
    evidence = f"Handing tasks their arguments took {fmt.duration(seconds)}, for {fmt.count(number, 'task')} of {name}"
    evidence += f" with about {fmt.size(moved / number)} each." if moved else "."
    remedy = Remedy("send_less", "Give each task a path or a key, and have it load the data itself", seconds)
    details = {"bytes": moved, "bytes_per_task": moved / number or None, "system": tasks[0].text(names.SYSTEM)}
    return run.finding("serialization", large.entries, name, evidence, [remedy], **details)
