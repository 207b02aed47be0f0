"""What a scheduler adds to a DAG run's trace. It remembers no run, so it may restart or be one of several."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from jobtrace.instrument import Arguments, Current, Joined, Keywords, argument, enclosing, guarded
from jobtrace.instrument.internals import parse_traceparent, time, write_spans
from jobtrace.integrations.airflow_ import names, places, timeline
from jobtrace.integrations.airflow_.dag_test import TestRun
from jobtrace.integrations.airflow_.timeline import nanoseconds, state_name

# A pool with more open slots than this is taken to have room for any task.
_LARGEST_TASK = 64


class _Obstacles:
    """When the scheduler last found no room, by pool and over all."""

    def __init__(self) -> None:
        self.parallelism = (0, 0)
        # For each pool and number of open slots: the last pass that left it so, and the pool's size then.
        self.pools: dict[str, dict[int, tuple[int, int]]] = {}
        # The figures of the current pass, from which the scheduler deducts the tasks that it queues.
        self.counted: dict[str, Any] = {}

    @guarded
    def note(self, scheduler: Any) -> None:
        moment, counted, self.counted = time.time_ns(), self.counted, {}
        if all(executor.slots_available <= 0 for executor in scheduler.executors):
            self.parallelism = moment, scheduler.executors[0].parallelism
        if not counted:
            # When a pass begins with every executor full, it doesn't look at the pools.
            return
        self.pools = {name: self.pools.get(name, {}) for name in counted}
        for name, slots in counted.items():
            if slots["open"] < _LARGEST_TASK:
                self.pools[name][max(0, int(slots["open"]))] = moment, int(slots["total"])

    def of(self, ti: Any, since: int) -> dict[str, object]:
        """What was last in the task's way, after it had been scheduled."""
        too_few = (seen for free, seen in self.pools.get(ti.pool, {}).items() if free < ti.pool_slots)
        obstacles = (max(too_few, default=(0, 0)), names.FOR_POOL), (self.parallelism, "")
        (moment, slots), kind = max(obstacles, key=lambda obstacle: obstacle[0][0])
        if moment < since:
            return {}
        reason = f"pool {ti.pool}" if kind else "parallelism"
        return {
            names.AIRFLOW_WAIT: kind or names.FOR_PARALLELISM,
            names.WAIT_REASON: reason,
            names.AIRFLOW_SLOTS: slots,
        }


_obstacles = _Obstacles()


def enqueue(wrapped: Callable[..., Any], scheduler: Any, args: Arguments, kwargs: Keywords) -> Any:
    _obstacles.counted = {}
    count = wrapped(*args, **kwargs)
    _obstacles.note(scheduler)
    return count


def count_slots(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    _obstacles.counted = pools = wrapped(*args, **kwargs)
    return pools


def make_workload(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    workload = wrapped(*args, **kwargs)
    _note_queued(argument(args, kwargs, 0, "ti"), workload)
    return workload


@guarded
def _note_queued(ti: Any, workload: Any) -> None:
    place, moment = _place_of(ti.dag_run), time.time_ns()
    ours = {places.RUN_KEY: place.context(place.span_id)["TRACEPARENT"], places.QUEUED_KEY: str(moment)}
    workload.ti.context_carrier = {**(workload.ti.context_carrier or {}), **ours}
    since, try_id = nanoseconds(ti.scheduled_dttm) or moment, place.try_id(ti.task_id, ti.map_index, ti.try_number)
    span = timeline.scheduled(place, try_id, since, moment, _obstacles.of(ti, since))
    span.attributes |= timeline.describe_try(ti.task_id, ti.map_index, ti.try_number)
    write_spans([span])


def _place_of(dag_run: Any) -> places.RunPlace:
    if (test := enclosing(TestRun)) is not None:
        return places.RunPlace(test.journal.trace_id, test.hand_over(), dag_run.dag_id)
    return places.place_of_run(dag_run.dag_id, dag_run.run_id, dag_run.context_carrier)


def launch_pod(_: Any, args: Arguments, kwargs: Keywords) -> AbstractContextManager[None]:
    """The Kubernetes integration then traces the pod, and puts its timeline in the try."""
    container = argument(args, kwargs, 0, "pod").spec.containers[0]
    return _in_run(Joined(places.context_in_command(container.args or [])))


@contextmanager
def _in_run(joined: Joined) -> Iterator[None]:
    with closing(joined), Current(joined.parent):
        yield


def change_state(wrapped: Callable[..., Any], dag_run: Any, args: Arguments, kwargs: Keywords) -> Any:
    _write_if_finished(dag_run)
    return wrapped(*args, **kwargs)


def mark_by_hand(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    """In the API server. The scheduler never looks at a run that a person has marked as failed or successful."""
    dag_run = kwargs.get("dag_run")
    had_ended = state_name(getattr(dag_run, "state", None)) not in ("queued", "running")
    result = wrapped(*args, **kwargs)
    if not had_ended:
        _write_if_finished(dag_run)
    return result


@guarded
def _write_if_finished(dag_run: Any) -> None:
    state, test = state_name(dag_run.state), enclosing(TestRun)
    if state not in ("success", "failed"):
        return
    if test is not None:
        test.note_outcome(dag_run.run_id, state)
        if test.ran_tasks_itself:
            return
    place = _place_of(dag_run)
    ended = nanoseconds(dag_run.end_date) or time.time_ns()
    run = timeline.DagRun(dag_run.run_id, state, nanoseconds(dag_run.queued_at), nanoseconds(dag_run.start_date), ended)
    dag = getattr(dag_run, "dag", None)
    tasks = {task.task_id: _describe_task(task) for task in dag.tasks} if dag else {}
    if test is not None:
        run.started = test.start
        write_spans(timeline.steps(place, run, _tries(dag_run), tasks))
        return
    spans = timeline.root(place, run, _describe(dag), _native_parent(dag_run.context_carrier))
    spans += timeline.steps(place, run, _tries(dag_run), tasks)
    with closing(Joined(place.context(place.span_id))) as joined:
        # A transaction that is rolled back is run again.
        if joined.parent is not None and joined.parent.journal.mark("root"):
            for alias in (run.run_id, places.full_run_id(place.dag_id, run.run_id)):
                joined.parent.journal.mark_alias(alias)
            write_spans(spans)


def _describe(dag: Any) -> dict[str, object]:
    from airflow.configuration import conf

    found = {
        names.AIRFLOW_VERSION: sys.modules["airflow"].__version__,
        names.AIRFLOW_EXECUTOR: conf.get("core", "executor"),
        names.MAX_ACTIVE_TASKS: getattr(dag, "max_active_tasks", None),
    }
    return {key: value for key, value in found.items() if value}


def _describe_task(operator: Any) -> timeline.Task:
    attributes: dict[str, object] = {}
    settings = "max_active_tis_per_dag", "max_active_tis_per_dagrun"
    if limits := [(limit, setting) for setting in settings if (limit := getattr(operator, setting, None))]:
        attributes[names.TASK_LIMIT], attributes[names.TASK_LIMIT_SETTING] = min(limits)
    if getattr(operator, "start_from_trigger", False):
        attributes[names.HELD_FOR] = names.FOR_TRIGGER
    elif getattr(operator, "depends_on_past", False):
        attributes[names.HELD_FOR] = names.FOR_PAST
    return timeline.Task(set(operator.upstream_task_ids), timeline.mapped_group(operator), attributes)


def _native_parent(carrier: Any) -> str:
    """Airflow sends a span of its own for a run that it has sampled. Beside that, ours would be a second root."""
    traceparent = str((carrier or {}).get("traceparent"))
    native = parse_traceparent(traceparent)
    return native[1] if native and int(traceparent.split("-")[3], 16) & 1 else ""


def _tries(dag_run: Any) -> Iterator[timeline.Try]:
    """Only columns are read, so the objects in the scheduler's session stay as they are."""
    from airflow.models.taskinstance import TaskInstance
    from airflow.models.taskinstancehistory import TaskInstanceHistory
    from sqlalchemy import select
    from sqlalchemy.orm import object_session

    session: Any = object_session(dag_run)
    columns = "task_id map_index try_number state scheduled_dttm queued_dttm start_date end_date pool queue operator"
    for table in (TaskInstance, TaskInstanceHistory) if session else ():
        query = select(*(getattr(table, column) for column in columns.split()))
        for row in session.execute(query.where(table.dag_id == dag_run.dag_id, table.run_id == dag_run.run_id)).all():
            scheduled, queued, started, ended = map(nanoseconds, row[4:8])
            yield timeline.Try(row[0], row[1], row[2], state_name(row[3]), scheduled, queued, started, ended, *row[8:])
