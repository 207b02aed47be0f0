"""The spans that Airflow's own stamps make, for the scheduler and the importer alike."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from jobtrace.core import ids
from jobtrace.core.model import Link, Span
from jobtrace.integrations.airflow_ import names
from jobtrace.integrations.airflow_.places import RunPlace

# Airflow's own time, unless other work was under way.
SUPERVISING: dict[str, object] = {names.CATEGORY: names.ORCHESTRATOR, names.YIELDS: True, names.SYSTEM: names.AIRFLOW}
FAILED_STATES = ("failed", "up_for_retry")
# The last to finish are those that can be on the critical path.
MAX_LINKS = 32
# For each state in which a worker can leave a task unfinished, the wait that follows and its name.
PAUSES = {
    "up_for_retry": (names.FOR_RETRY, "retry delay"),
    "up_for_reschedule": (names.FOR_SENSOR, "until the next poke"),
    "deferred": (names.FOR_TRIGGER, "deferred"),
    "awaiting_input": (names.FOR_INPUT, "awaiting input"),
}
# A scheduler with nothing in its way queues a task sooner than this.
_PROMPT_NS = 500_000_000
# An operator that does nothing is finished by the scheduler, which stamps its start and end together.
_INSTANT_NS = 1_000_000


@dataclass
class Try:
    """Times are nanoseconds since the epoch, or 0. A task that resumes keeps only its last `scheduled` and `queued`."""

    task_id: str
    map_index: int
    number: int
    state: str
    scheduled: int
    queued: int
    started: int
    ended: int
    pool: str = ""
    queue: str = ""
    operator: str = ""


@dataclass
class DagRun:
    run_id: str
    state: str
    queued: int
    started: int
    ended: int

    def __post_init__(self) -> None:
        # To clear a task of a running run queues the run again, with a new trace id and its old start.
        if 0 < self.started < self.queued <= self.ended:
            self.started = self.queued


@dataclass
class Task:
    """What the DAG says of a task."""

    upstream: set[str] = field(default_factory=set)
    mapped_group: str = ""
    attributes: dict[str, object] = field(default_factory=dict)


def mapped_group(operator: Any) -> str:
    """Within one, a task instance needs only the upstream instances with its own map index."""
    group = operator.get_closest_mapped_task_group()
    return str(group.group_id) if group is not None else ""


def nanoseconds(moment: datetime | None) -> int:
    return round(moment.timestamp() * 1e6) * 1000 if moment else 0


def state_name(state: Any) -> str:
    return str(getattr(state, "value", state) or "")


def run_name(dag_id: str) -> str:
    return f"dag run {dag_id}"


def task_label(task_id: str, map_index: int | None) -> str:
    return task_id if map_index is None or map_index < 0 else f"{task_id}[{map_index}]"


def describe_run(dag_id: str) -> dict[str, object]:
    return {**SUPERVISING, names.RUN_NAME: dag_id, names.DAG_ID: dag_id}


def describe_try(task_id: str, map_index: int | None, number: int) -> dict[str, object]:
    mapped = {} if map_index is None or map_index < 0 else {names.MAP_INDEX: map_index}
    return {names.SYSTEM: names.AIRFLOW, names.TASK_ID: task_id, names.TRY_NUMBER: number, **mapped}


def describe_wait(kind: str, category: str) -> dict[str, object]:
    return {names.SYSTEM: names.AIRFLOW, names.AIRFLOW_WAIT: kind, names.CATEGORY: category}


def phase(place: RunPlace, parent_id: str, name: str, start: int, end: int, attributes: Mapping[str, object]) -> Span:
    span_id = ids.derived_span_id(place.trace_id, parent_id, name, start)
    described = {names.ROLE: names.PHASE, names.SYSTEM: names.AIRFLOW, **attributes}
    return _span(place, span_id, parent_id, name, min(start, end), end, described)


def scheduled(place: RunPlace, try_id: str, start: int, end: int, obstacle: Mapping[str, object]) -> Span:
    category = names.QUEUE if obstacle or end - start > _PROMPT_NS else names.ORCHESTRATOR
    return phase(place, try_id, "scheduled", start, end, {**describe_wait(names.FOR_SCHEDULER, category), **obstacle})


def queued(place: RunPlace, try_id: str, start: int, end: int) -> Span:
    return phase(place, try_id, "queued", start, end, describe_wait(names.FOR_WORKER, names.QUEUE))


def root(place: RunPlace, run: DagRun, attributes: Mapping[str, object], parent_id: str = "") -> list[Span]:
    described = {names.ROLE: names.RUN, names.ROOT: True, names.RUN_ID: run.run_id, **describe_run(place.dag_id)}
    started = min(run.started or run.ended, run.ended)
    start = min(run.queued or started, started)
    span = _span(place, place.span_id, parent_id, run_name(place.dag_id), start, run.ended, {**described, **attributes})
    span.error = "the DAG run failed" if run.state == "failed" else None
    return [span, phase(place, place.span_id, "run queued", start, started, describe_wait(names.FOR_RUN, names.QUEUE))]


def _first_stamp(each: Try) -> int:
    return min(stamp for stamp in (each.scheduled, each.queued, each.started, each.ended) if stamp)


def _since_start(run: DagRun, tries: Iterable[Try]) -> dict[tuple[str, int, int], Try]:
    """What came before a run was cleared is in its earlier trace, and so are the tries that the clearing stopped."""
    by_key = {(each.task_id, each.map_index, each.number): each for each in tries if each.started or each.scheduled}
    kept = {}
    for key, each in by_key.items():
        each.ended = each.ended if each.ended >= each.started and each.ended else run.ended
        was_stopped = _first_stamp(each) < run.started and (*key[:2], each.number + 1) in by_key
        if each.ended >= run.started and not was_stopped:
            stamps = each.scheduled, each.queued, each.started
            each.scheduled, each.queued, each.started = (stamp and max(stamp, run.started) for stamp in stamps)
            kept[key] = each
    return kept


def steps(place: RunPlace, run: DagRun, tries: Iterable[Try], tasks: Mapping[str, Task]) -> Iterator[Span]:
    """A span for each try, from when it could have been scheduled."""
    by_key, unknown = _since_start(run, tries), Task()
    # In the order of their ends: by task and map index, and under None those of every index.
    last_tries: dict[tuple[str, int | None], list[Try]] = defaultdict(list)
    for each in sorted(by_key.values(), key=lambda each: each.ended):
        if (each.task_id, each.map_index, each.number + 1) not in by_key:
            last_tries[each.task_id, each.map_index].append(each)
            last_tries[each.task_id, None].append(each)
    for each in by_key.values():
        task, first_stamp = tasks.get(each.task_id, unknown), _first_stamp(each)
        earlier = by_key.get((each.task_id, each.map_index, each.number - 1))
        needed = [earlier] if earlier else []
        for task_id in () if earlier else sorted(task.upstream):
            is_paired = task.mapped_group and task.mapped_group == tasks.get(task_id, unknown).mapped_group
            upstream = last_tries[task_id, each.map_index if is_paired else None]
            # A trigger rule lets a task start before all of its upstream has ended.
            count = bisect_right(upstream, first_stamp, key=lambda other: other.ended)
            needed += upstream[max(0, count - MAX_LINKS) : count]
        needed = sorted(needed, key=lambda other: other.ended)[-MAX_LINKS:]
        ready = min(first_stamp, needed[-1].ended if needed else run.started or first_stamp)
        if each.state == "skipped" and not (needed or each.scheduled):
            # A branch skips its other tasks before it has ended itself.
            ready = first_stamp
        step = _step(place, each, ready, needed)
        step.attributes |= task.attributes
        yield step


def _step(place: RunPlace, each: Try, ready: int, needed: list[Try]) -> Span:
    attributes = {names.ROLE: names.STEP, **SUPERVISING, **describe_try(each.task_id, each.map_index, each.number)}
    texts = {names.AIRFLOW_POOL: each.pool, names.AIRFLOW_QUEUE: each.queue, names.AIRFLOW_OPERATOR: each.operator}
    attributes |= {key: text for key, text in {**texts, names.TASK_STATE: each.state}.items() if text}
    stamps = {names.SCHEDULED_AFTER_S: each.scheduled, names.QUEUED_AFTER_S: each.queued}
    stamps[names.RUNNING_AFTER_S] = each.started if each.ended - each.started > _INSTANT_NS else 0
    attributes |= {key: (stamp - ready) / 1e9 for key, stamp in stamps.items() if stamp}
    span_id, name = place.try_id(each.task_id, each.map_index, each.number), task_label(each.task_id, each.map_index)
    span = _span(place, span_id, place.span_id, f"task {name}", ready, each.ended, attributes)
    span.error = "the task failed" if each.state in FAILED_STATES else None
    targets = (place.try_id(other.task_id, other.map_index, other.number) for other in needed)
    span.links = tuple(Link(place.trace_id, target, {names.LINK_TYPE: names.DEPENDS_ON}) for target in targets)
    return span


def _span(
    place: RunPlace, span_id: str, parent_id: str, name: str, start: int, end: int, attributes: dict[str, object]
) -> Span:
    resource = {names.SERVICE_NAME: place.dag_id}
    return Span(place.trace_id, span_id, parent_id, name, start, end, attributes=attributes, resource=resource)
