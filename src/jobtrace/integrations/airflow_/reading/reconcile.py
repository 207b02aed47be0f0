"""Adds what no single process of Airflow's saw, such as the pauses between a task's turns on a worker."""

from collections import defaultdict
from collections.abc import Iterator

from jobtrace.core import ids
from jobtrace.core.model import Span
from jobtrace.integrations.airflow_ import names, timeline
from jobtrace.integrations.airflow_.places import RunPlace

_SLOW_FIRST_CALL_S = 0.5
_ASLEEP_NS = 1_000_000_000
# A scheduler that is merely between two passes finds a task ready sooner than this.
_HELD_NS = 2_000_000_000
_HOLDS = {**dict(timeline.PAUSES.values()), names.FOR_PAST: "until the previous run's task"}
_STOPPED = "SERVER_TERMINATED"


def reconcile(by_id: dict[str, Span], parts: list[Span]) -> None:
    ours = [span for span in by_id.values() if span.attributes.get(names.SYSTEM) == names.AIRFLOW]
    if not ours:
        return
    children: dict[str, list[Span]] = defaultdict(list)
    for span in by_id.values():
        children[span.parent_id].append(span)
    _start_pods_until_their_processes(by_id, children)
    inside: dict[str, list[Span]] = defaultdict(list)
    added: list[Span] = []
    for span in ours:
        if span.role == names.RUN and span.parent_id not in by_id:
            # Airflow's own span for the run goes straight to its backend, so no journal has it.
            span.parent_id = ""
        elif names.TRY_SPAN in span.attributes:
            _end_with_task(span, children[span.span_id], by_id)
            added += _late_report(span, children[span.span_id])
        elif span.category in (names.ORCHESTRATOR, names.STARTUP) and not span.flag(names.YIELDS):
            _settle_threads(span, children, ours)
        if span.role == names.PHASE or names.TRY_SPAN in span.attributes:
            inside[span.text(names.TRY_SPAN) or span.parent_id].append(span)
    _start_server_in_first_call(ours)
    for try_id in inside.keys() - by_id.keys():
        if (step := _stand_in(try_id, inside[try_id])) is not None:
            by_id[try_id] = step
            ours.append(step)
    for span in ours:
        # The tries that `dags test` runs itself are on its thread, and are whole.
        if span.role == names.STEP and span.flag(names.YIELDS):
            added += missing_phases(span, inside[span.span_id])
            _add_cpu_share(span, inside[span.span_id], children)
        elif span.role == names.RUN:
            added += _after_the_run(span, ours)
    for span in added:
        by_id.setdefault(span.span_id, span)


def _place_of(span: Span) -> RunPlace:
    return RunPlace(span.trace_id, span.parent_id, span.text(names.SERVICE_NAME))


def _wait(within: Span, kind: str, name: str, start: int, end: int) -> Span:
    attributes = timeline.describe_wait(kind, names.BLOCKED)
    return timeline.phase(_place_of(within), within.span_id, name, start, end, attributes)


def _add_cpu_share(step: Span, inside: list[Span], children: dict[str, list[Span]]) -> None:
    """Without it a try is taken to keep a CPU busy, and no better sharing of the work would seem to help."""
    spawns = [child for span in inside for child in children.get(span.span_id, ()) if child.role == names.SPAWN]
    processes = [child for spawn in spawns for child in children.get(spawn.span_id, ()) if child.role == names.PROCESS]
    # A spawn's figure has the commands that the task ran too.
    measured = [[span.number(names.CHILD_CPU_S) for span in spawns]]
    measured.append([span.number(names.PROCESS_CPU_S) for span in processes])
    if (cpu_s := max(map(sum, measured))) and step.seconds > 0:
        step.attributes = {**step.attributes, names.CPU_SHARE: cpu_s / step.seconds}


def _after_the_run(root: Span, ours: list[Span]) -> Iterator[Span]:
    """Callbacks run once their task has its state, and a task hears only at a heartbeat that its run timed out."""
    end = max((span.end for span in ours if names.TRY_SPAN in span.attributes), default=0)
    if end > root.end:
        attributes = {names.CATEGORY: names.ORCHESTRATOR}
        yield timeline.phase(_place_of(root), root.span_id, names.AFTER_THE_RUN, root.end, end, attributes)


def _start_pods_until_their_processes(by_id: dict[str, Span], children: dict[str, list[Span]]) -> None:
    """A pod's stamps are cut to the second, which is much of a short task. Its first process says when it began."""
    births: dict[str, int] = {}
    for span in by_id.values():
        if span.role == names.PROCESS and (pod := str(span.resource.get(names.POD_NAME, ""))):
            births[pod] = min(span.start, births.get(pod, span.start))
    for job in by_id.values() if births else ():
        birth = births.get(job.text(names.POD_NAME), 0) if job.role == names.JOB else 0
        for phase in children.get(job.span_id, ()) if birth else ():
            is_start = phase.role == names.PHASE and phase.category == names.STARTUP
            if is_start and 0 < birth - phase.end < phase.number(names.RESOLUTION_S) * 1e9:
                phase.end, job.end = birth, max(job.end, birth)


def _end_with_task(supervisor: Span, inside: list[Span], by_id: dict[str, Span]) -> None:
    """A supervisor that just misses its task's exit sleeps until its next heartbeat, and the run doesn't wait."""
    busy_until = max((span.end for span in inside if span.role != names.SAMPLE), default=0)
    has_finished = names.TASK_STATE in supervisor.attributes and busy_until
    if has_finished and supervisor.end - busy_until > _ASLEEP_NS:
        supervisor.end = busy_until
        for sample in inside:
            if sample.start >= busy_until:
                del by_id[sample.span_id]
            sample.end = min(sample.end, busy_until)


def _late_report(supervisor: Span, inside: list[Span]) -> Iterator[Span]:
    """The run does wait for that sleep if the task failed or was skipped, since the supervisor has yet to say so."""
    gone = max((span.end for span in inside if span.role == names.SPAWN), default=0)
    calls = (span.start for span in inside if span.text(names.AIRFLOW_WAIT) == names.FOR_API and span.end > gone)
    if gone and (reported := min(calls, default=0)) - gone > _ASLEEP_NS:
        yield _wait(supervisor, names.FOR_HEARTBEAT, "until the next heartbeat", gone, reported)


def _settle_threads(call: Span, children: dict[str, list[Span]], ours: list[Span]) -> None:
    """Those of the API server inside `dags test`. They outlive the call, and no task's own waits are for them.

    Those that a call too brief for a span started lie directly in the try. The task's own are in `execute`.
    Only while the server's first thread sets itself up is there anybody waiting for it.
    """
    for thread in (span for span in children.get(call.span_id, ()) if span.role == names.THREAD):
        thread.attributes = {**thread.attributes, names.CATEGORY: names.ORCHESTRATOR}
        if call.category == names.STARTUP:
            thread.name = "in-process API server"
            thread.end = min((span.start for span in ours if call.end < span.start < thread.end), default=thread.end)
        else:
            thread.attributes[names.BACKGROUND] = True


def _start_server_in_first_call(ours: list[Span]) -> None:
    """From Airflow 3.4, the server inside `dags test` builds most of itself when it is first asked."""
    for start in (span for span in ours if span.name == names.START_SERVER):
        calls = [span for span in ours if span.text(names.AIRFLOW_WAIT) == names.FOR_API and span.start >= start.end]
        first = min(calls, key=lambda span: span.start, default=None)
        if first is not None and first.parent_id == start.parent_id and first.seconds > _SLOW_FIRST_CALL_S:
            first.attributes = {**first.attributes, names.CATEGORY: names.STARTUP, names.AIRFLOW_WAIT: ""}


def _stand_in(try_id: str, inside: list[Span]) -> Span | None:
    """The scheduler writes the tries when it ends the run, which it may be yet to do."""
    known = next((span for span in inside if names.TASK_ID in span.attributes), None)
    if known is None:
        return None
    task = known.text(names.TASK_ID), int(known.number(names.MAP_INDEX, -1))
    attributes = {names.ROLE: names.STEP, **timeline.SUPERVISING}
    attributes |= timeline.describe_try(*task, int(known.number(names.TRY_NUMBER)))
    start, end = min(span.start for span in inside), max(span.end for span in inside)
    name, root_id = f"task {timeline.task_label(*task)}", ids.implied_root_id(known.trace_id)
    resource = {names.SERVICE_NAME: known.text(names.SERVICE_NAME)}
    step = Span(known.trace_id, try_id, root_id, name, start, end, attributes=attributes, resource=resource)
    state = max(inside, key=lambda span: span.end).text(names.TASK_STATE)
    step.error = {"failed": "the task failed", _STOPPED: "Airflow stopped the task"}.get(state)
    return step


def missing_phases(step: Span, inside: list[Span]) -> Iterator[Span]:
    place = _place_of(step)
    supervisors = [span for span in inside if names.TRY_SPAN in span.attributes]
    if not supervisors:
        stamped = list(_from_stamps(place, step, inside))
        inside = [*inside, *stamped]
        yield from stamped
    is_retry = step.number(names.TRY_NUMBER) > 1 and len(step.links) == 1 and _follows_own_try(place, step)
    held_for = names.FOR_RETRY if is_retry else step.text(names.HELD_FOR)
    if not held_for and not supervisors and "Sensor" in step.text(names.AIRFLOW_OPERATOR):
        # A sensor that reschedules keeps only the stamps of its last poke.
        held_for = names.FOR_SENSOR
    first = min((span.start for span in inside), default=step.end)
    if held_for in _HOLDS and first - step.start > (0 if is_retry else _HELD_NS):
        yield _wait(step, held_for, _HOLDS[held_for], step.start, first)
    for supervisor in supervisors:
        since, state = supervisor.end, supervisor.text(names.TASK_STATE)
        # A trigger, a time-out or a person may end the task with no further turn on a worker.
        until = min((span.start for span in inside if span.end > since and span.start >= since), default=step.end)
        if state in timeline.PAUSES and state not in timeline.FAILED_STATES and until > since:
            yield _wait(step, *timeline.PAUSES[state], since, until)


def _follows_own_try(place: RunPlace, step: Span) -> bool:
    """A task that was cleared has a higher number too."""
    index, number = int(step.number(names.MAP_INDEX, -1)), int(step.number(names.TRY_NUMBER))
    return step.links[0].span_id == place.try_id(step.text(names.TASK_ID), index, number - 1)


def _from_stamps(place: RunPlace, step: Span, inside: list[Span]) -> Iterator[Span]:
    """For a try whose worker wasn't traced."""
    scheduled, queued, running = (
        step.start + round(step.number(key) * 1e9) if key in step.attributes else 0
        for key in (names.SCHEDULED_AFTER_S, names.QUEUED_AFTER_S, names.RUNNING_AFTER_S)
    )
    known = {span.name for span in inside}
    if not queued and step.text(names.HELD_FOR) == names.FOR_TRIGGER:
        # It began and ended in the triggerer.
        return
    # Stamps later than the start are those of a task that resumed.
    if scheduled and scheduled <= queued <= (running or step.end) and "scheduled" not in known:
        yield timeline.scheduled(place, step.span_id, scheduled, queued, {})
    if queued and queued <= (running or step.end) and "queued" not in known:
        yield timeline.queued(place, step.span_id, queued, running or step.end)
    if running and "running" not in known:
        yield timeline.phase(place, step.span_id, "running", running, step.end, {names.CATEGORY: names.NO_CATEGORY})
