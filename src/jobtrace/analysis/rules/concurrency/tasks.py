"""What the rules about the shape of parallel work share: which tasks are alike, and the seconds that are theirs."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import accumulate

from jobtrace.analysis.graph.pools import usable_cores
from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

PLAIN = (names.COMPUTE, names.BLOCKED, names.UNEXPLAINED)
# Causes that take the same categories, and say more.
MORE_SPECIFIC = ("gc_pauses", "gpu_idle", "input_starved", "memory_pressure", "retries", "upstream_wait")
_NUMBERS = re.compile(r"\d+")
_CLASS_NAME = re.compile(r"_?(?:[A-Z][a-z]+){2,}")
_KINDS = re.compile(r"^(?:task|step|node|thread|process) ")
# Threads that kept more CPUs than this busy don't take turns at the GIL.
_PAST_THE_GIL = 1.05
_WORTH_SAYING_SHARE = 0.25


def label(run: AnalysedRun, task: Span) -> str:
    """What the job's author called it. A launcher's wrapper object gives way to the function that was seen in it."""
    name = _KINDS.sub("", task.name)
    seen = places.seen_in(run, task) if task.role == names.TASK and _CLASS_NAME.fullmatch(name) else []
    return (places.outermost_function(seen[0][0]) if seen else "") or name


def likeness(task: Span) -> Hashable:
    """Tasks are alike if their names differ only in numbers, as ranks and mapped tasks do."""
    return task.role, _NUMBERS.sub("#", task.name), task.text(names.POOL), task.text(names.SYSTEM)


def grouped(tasks: Iterable[Span], key: Callable[[Span], Hashable]) -> list[list[Span]]:
    groups: dict[Hashable, list[Span]] = defaultdict(list)
    for task in tasks:
        groups[key(task)].append(task)
    return list(groups.values())


def number_of(tasks: Iterable[Span]) -> float:
    return sum(max(1.0, task.number(names.COUNT, 1)) for task in tasks)


def extent(tasks: list[Span]) -> tuple[int, int]:
    return min(task.start for task in tasks), max(task.end for task in tasks)


def cpu_wait_seconds(task: Span) -> float:
    seconds = busy_seconds(task)
    return min(seconds, max(0.0, task.number(names.CPU_WAIT_S, seconds * task.number(names.CPU_WAIT_SHARE))))


def work(task: Span) -> float:
    return busy_seconds(task) - cpu_wait_seconds(task)


def own_work(run: AnalysedRun, task: Span) -> float:
    """Less its waits to begin, and what its launcher did around the job's function."""
    children = [child for child in run.trace.children(task) if child.role != names.SAMPLE]
    if task.category == names.ORCHESTRATOR:
        return sum(work(child) for child in children if not own_category(child))
    launchers = [child for child in children if child.category in (names.QUEUE, names.ORCHESTRATOR)]
    return max(0.0, work(task) - sum(map(work, launchers)))


def is_for_a_worker(entry: Entry) -> bool:
    """A batch scheduler's phases, and waits for other steps, aren't the launcher's doing."""
    return entry.category == names.QUEUE and entry.span.role != names.PHASE and not entry.span.flag(names.YIELDS)


def most_at_once(run: AnalysedRun, tasks: list[Span]) -> int:
    changes = []
    for task in tasks:
        waits = [child.end for child in run.trace.children(task) if child.category == names.QUEUE]
        changes += [(max([task.start, *waits]), 1), (task.end, -1)]
    return max(1, *accumulate(change for _, change in sorted(changes)))


def own_work_of(run: AnalysedRun, tasks: list[Span]) -> float:
    return sum(own_work(run, task) for task in tasks)


def cpu_seconds(run: AnalysedRun, task: Span) -> float:
    """With that of the processes that it started. What wasn't measured is taken to be busy, which promises least."""
    seconds = busy_seconds(task)
    spawns = [child for child in run.trace.children(task) if child.role == names.SPAWN]
    if not spawns and names.CPU_S not in task.attributes and names.CPU_SHARE not in task.attributes:
        return seconds
    own = task.number(names.CPU_S, seconds * task.number(names.CPU_SHARE))
    own = max(own, task.number(names.PROCESS_CPU_S) if task.role == names.PROCESS else 0.0)
    return max(0.0, own + sum(spawn.number(names.CHILD_CPU_S, spawn.seconds) for spawn in spawns))


def cores_for(run: AnalysedRun, tasks: list[Span]) -> float:
    """How many CPUs these tasks could keep busy, were there workers enough."""
    hosts = {(lane_of(task) or ("",))[0]: task for task in tasks}
    cores = sum(map(usable_cores, hosts.values()))
    if tasks[0].role != names.THREAD and tasks[0].text(names.POOL) != "threads":
        return cores
    processes = len({(lane_of(task) or ())[:2] for task in tasks})
    start, end = extent(tasks)
    measured = sum(cpu_seconds(run, task) for task in tasks if {names.CPU_S, names.CPU_SHARE} & task.attributes.keys())
    return cores if measured > _PAST_THE_GIL * processes * (end - start) / 1e9 else min(cores, processes)


def is_plain(entry: Entry) -> bool:
    """The job's own computing, a sleep, or time of which nothing is known."""
    if entry.category == names.BLOCKED:
        return entry.span.text(names.STALL) == names.STALL_SLEEP
    return entry.category in PLAIN and entry.span.role != names.SPAWN


class Holdings:
    """The ledger's entries by the task that they lie in, at any depth."""

    def __init__(self, run: AnalysedRun) -> None:
        self._run = run
        self._by_span: dict[str, list[Entry]] = defaultdict(list)
        for entry in run.ledger.entries:
            self._by_span[entry.within.span_id].append(entry)
        self._open = set(run.entries(*names.CATEGORIES))

    def on_path(self, tasks: Iterable[Span]) -> list[Entry]:
        inside = {span.span_id: None for span in self._run.trace.breadth_first(tasks)}
        return [entry for span_id in inside for entry in self._by_span.get(span_id, ())]

    def own(self, span: Span) -> list[Entry]:
        return self._by_span.get(span.span_id, [])

    def free(self, entries: Iterable[Entry], where: Callable[[Entry], bool] = is_plain) -> list[Entry]:
        return [entry for entry in entries if entry in self._open and where(entry)]


def take(run: AnalysedRun, entries: list[Entry], seconds: float) -> list[Entry]:
    """The same share of each entry, to make up `seconds` if they have that many."""
    share = min(1.0, seconds / total(entries)) if total(entries) > 0 else 0.0
    return [run.split(entry, entry.seconds * share) for entry in entries] if share > 0 else []


def note_failed_tries(run: AnalysedRun, finding: Finding, system: str) -> None:
    """Whatever a try spent its time on, that was wasted if the launcher had to make it again."""
    failed = set(_failed_tries(run, system)) if system in run.systems else set()
    entries = run.taken[finding.cause] if failed else []
    found = {entry: run.enclosing(entry.within, lambda span: span.span_id in failed) for entry in entries}
    tries = {entry: span for entry, span in found.items() if span is not None}
    if total(tries) <= _WORTH_SAYING_SHARE * finding.seconds:
        return
    name, seconds = ranked(tries, lambda entry: tries[entry].name)[0]
    own = {span.span_id: span for span in tries.values() if span.name == name}
    errors = ", ".join(sorted({span.text(names.ERROR_TYPE) for span in own.values()} - {""}))
    name = label(run, next(iter(own.values()))).removeprefix("run ")
    finding.evidence += (
        f" {fmt.duration(seconds)} of it was in {fmt.count(len(own), 'attempt')} at {name} that"
        f" failed{errors and f' with {errors}'} and had to be made again."
    )
    finding.remedies.insert(0, Remedy("mend_failure", f"Mend what makes {name} fail", seconds))


def _failed_tries(run: AnalysedRun, system: str) -> Iterator[str]:
    """A try is a task of its own, which the next links to, or else one of several stages of its task."""
    for task in (*run.with_role(names.TASK), *run.with_role(names.STEP)):
        earlier: list[Span] = []
        if task.text(names.SYSTEM) != system:
            continue
        if task.number(names.JOB_ATTEMPT) > 1:
            earlier = [run.trace.by_id[link.span_id] for link in task.links if link.span_id in run.trace.by_id]
            earlier = [span for span in earlier if span.name == task.name]
        elif task.number(names.ATTEMPTS) > 1:
            earlier = [span for span in run.trace.children(task) if span.text(names.STAGE) == "run"][:-1]
        yield from (span.span_id for span in earlier if span.error is not None or span.flag(names.UNFINISHED))
