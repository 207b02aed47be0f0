"""The spans of flow runs and task runs. Parameters and results are never read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from inspect import isasyncgenfunction, isgeneratorfunction
from typing import Any

from jobtrace.core import ids, names
from jobtrace.instrument import (
    Arguments,
    Keywords,
    OpenSpan,
    argument,
    clean_text,
    current_span,
    enclosing,
    guarded,
    now,
    run_for,
)
from jobtrace.instrument.internals import add_alias
from jobtrace.instrument.queued_steps import FOR_UPSTREAM, FOR_WORKER, QueuedStep, without_task_span
from jobtrace.integrations.prefect_.names import PREFECT, RUN_ID, STATE, TAGS

# The runner gives each task a copy of the context.
_submission: "ContextVar[_Submission | None]" = ContextVar("jobtrace.prefect.submission", default=None)


class _Submission:
    def __init__(self, max_workers: int) -> None:
        self.began = now()
        self.limit = max_workers if max_workers < sys.maxsize else 0
        # Until submit() has returned, the time is Prefect's and not the queue's.
        self.ended = 0


class FlowRun(OpenSpan):
    def __init__(self, flow: Any, outer: "FlowRun | None") -> None:
        super().__init__(f"flow {clean_text(flow.name)}", _attributes(flow))
        # By task run id, for the tasks that ran in this process: when each ended, and its span's id.
        self.ended: dict[object, tuple[int, str]] = outer.ended if outer else {}


class TaskRun(QueuedStep):
    # When a thread took it, and when it had its inputs.
    taken = ready = 0
    submission: "_Submission | None" = None
    # When the server last refused any task a slot. One service asks for them all.
    last_refusal = 0


def is_generator(function: object) -> bool:
    return isgeneratorfunction(function) or isasyncgenfunction(function)


def _attributes(definition: Any) -> dict[str, object]:
    """What isn't the call of its function is Prefect's time. A generator's work comes after that call."""
    category = names.NO_CATEGORY if is_generator(definition.fn) else names.ORCHESTRATOR
    return {names.SYSTEM: PREFECT, names.CATEGORY: category}


@contextmanager
def flow(engine: Any, *call: object) -> Iterator[None]:
    outer = enclosing(FlowRun)
    span = guarded(lambda: FlowRun(engine.flow, outer))()
    with run_for(span.name) if span else nullcontext(), span or nullcontext():
        try:
            yield
        finally:
            if span is not None:
                _note_outcome(span, engine, is_top=outer is None)


@contextmanager
def task(engine: Any, args: Arguments, kwargs: Keywords) -> Iterator[None]:
    # A task worker is a service, where each task is a run.
    with nullcontext() if current_span() else guarded(lambda: run_for(_name(engine)))() or nullcontext():
        step = _begin_task(engine, argument(args, kwargs, 0, "task_run_id"))
        with step or nullcontext():
            try:
                yield
            finally:
                if step is not None:
                    _note_outcome(step, engine, is_top=False)


def _name(engine: Any) -> str:
    return f"task {clean_text(engine.task.name)}"


def _span_id(step: OpenSpan, task_run_id: object) -> str:
    """A submitted task's is worked out from its id, so that a task in another process can link to it."""
    return ids.derived_span_id(step.journal.trace_id, "", "task run", str(task_run_id))


@guarded
def _begin_task(engine: Any, task_run_id: object) -> TaskRun | None:
    parent = current_span()
    if parent is None:
        return None
    submission = _submission.get()
    _submission.set(None)
    submitted = submission.began if submission else 0
    limit = {names.POOL_WORKERS: submission.limit} if submission and submission.limit else {}
    step = TaskRun(_name(engine), PREFECT, {**_attributes(engine.task), **limit})
    step.taken, step.parent, step.submission = now(), parent, submission
    if parent.attributes.get(names.ROLE) == names.TASK and parent.name == "task _run_serialized_call":
        parent.written_id()
        parent.rename(step.name)
    if task_run_id is None:
        return step.begin(parent, submitted)
    return step.begin_as(parent.journal, _span_id(parent, task_run_id), parent.written_id(), submitted)


@guarded
def _note_outcome(span: OpenSpan, engine: Any, is_top: bool) -> None:
    run = engine.task_run if isinstance(span, TaskRun) else engine.flow_run
    if run is None or run.state is None or not span.recording:
        return
    span.set(RUN_ID, str(run.id))
    span.set(STATE, clean_text(str(run.state.name)))
    if run.run_count > 1:
        span.set(names.ATTEMPTS, run.run_count)
    if run.state.name == "Cached":
        span.set(names.CACHE_HIT, True)
    if run.state.is_failed() or run.state.is_crashed():
        span.error = run.state.type.name
        if isinstance(raised := getattr(engine, "_raised", None), BaseException):
            span.fail(raised)
    if is_top:
        add_alias(span, str(run.id))
    elif (outer := enclosing(FlowRun)) is not None:
        outer.ended[run.id] = now(), span.id


def submit(wrapped: Callable[..., Any], runner: Any, args: Arguments, kwargs: Keywords) -> Any:
    executor = getattr(runner, "_executor", None)
    if executor is None or current_span() is None:
        return wrapped(*args, **kwargs)
    executor.submit = without_task_span(executor.submit)
    submission = _Submission(getattr(executor, "_max_workers", 0))
    token = _submission.set(submission)
    try:
        return wrapped(*args, **kwargs)
    finally:
        submission.ended = now()
        _submission.reset(token)


@contextmanager
def task_is_ready(engine: Any, *call: object) -> Iterator[None]:
    """A task is given its thread first, and waits there for its inputs."""
    try:
        yield
    finally:
        _note_waits(engine)


def _upstream(engine: Any) -> set[object]:
    inputs = [given for name, found in engine.task_run.task_inputs.items() if name != "__parents__" for given in found]
    return {given.id for given in inputs if hasattr(given, "id")}


def has_its_inputs(engine: Any) -> bool:
    flow_run = enclosing(FlowRun)
    return all(flow_run is not None and run_id in flow_run.ended for run_id in _upstream(engine))


@guarded
def _note_waits(engine: Any) -> None:
    step, flow_run = enclosing(TaskRun), enclosing(FlowRun)
    if step is None:
        return
    step.ready, ended = now(), flow_run.ended if flow_run else {}
    needed = sorted(ended.get(run_id) or (0, _span_id(step, run_id)) for run_id in _upstream(engine))
    step.depends_on(span_id for _, span_id in needed)
    free = max(step.start, needed[-1][0] if needed else 0)
    step.waited("wait for upstream", FOR_UPSTREAM, step.start, free)
    if (submission := step.submission) and submission.limit and submission.ended:
        step.waited(f"queued {step.name}", FOR_WORKER, max(free, submission.ended), step.taken)


def task_has_its_slots(engine: Any, *call: object) -> None:
    if (step := enclosing(TaskRun)) is not None and 0 < step.ready < TaskRun.last_refusal and engine.task_run.tags:
        tags = clean_text(", ".join(sorted(engine.task_run.tags)))
        limit = {**FOR_WORKER, names.WAIT_REASON: "concurrency limit", TAGS: tags}
        step.waited(f"queued {step.name}", limit, step.ready, now(), current_span())
