"""A span for each attempt at a step, written by the process that runs the executor.

For a step that runs elsewhere it lasts from when the step's inputs were ready until its worker has gone.
"""

import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

from jobtrace.instrument import (
    Arguments,
    Current,
    Keywords,
    OpenSpan,
    Step,
    argument,
    enclosing,
    guarded,
    iterate_in,
    now,
    wrap,
)
from jobtrace.instrument.internals import runtime, system
from jobtrace.integrations.dagster_ import names, timeline
from jobtrace.integrations.dagster_.spans import (
    ORCHESTRATOR,
    STARTUP,
    SUPERVISING,
    WORTH_A_SPAN_NS,
    Events,
    Observed,
    UsersCode,
    around_events,
    name_child_of,
    observing,
    within,
)

_RETRY_DELAY: dict[str, object] = {names.CATEGORY: names.BLOCKED, names.DAGSTER_WAIT: timeline.FOR_RETRY}
_SLOT: dict[str, object] = {names.CATEGORY: names.QUEUE, names.DAGSTER_WAIT: timeline.FOR_SLOT}


class Worker(OpenSpan):
    """A step's own process, from when it has its orders."""


class Attempt(Step):
    number = 1
    # When the executor learnt the outcome.
    decided = 0
    # Whether the outcome ends the span, there being no process to wait for.
    ends_when_decided = False

    def fail(self, error: BaseException) -> None:
        """Dagster's event has named what the user's code raised."""
        if self.error is None:
            super().fail(error)


class _Elsewhere(Attempt, Observed):
    pass


class _InWorker(UsersCode, Step):
    pass


class Execution(OpenSpan):
    """Lasts while the executor runs, and keeps track of the steps."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._latest: dict[str, Attempt] = {}
        # For each step that had to wait for a slot, since when.
        self.ready: dict[str, int] = {}
        # For each step whose outcome was read from the event log, when it had been written there.
        self.logged: dict[str, int] = {}

    @guarded
    def begin_step(self, step: Any, is_elsewhere: bool) -> Attempt:
        earlier, moment = self._latest.get(step.key), now()
        number = earlier.number + 1 if earlier else 1
        assets = [output.properties.asset_key for output in step.step_outputs]
        attributes = timeline.describe_step(step.key, number, assets)
        ready = self.ready.pop(step.key, moment)
        if is_elsewhere:
            start = min(ready, earlier.decided or ready) if earlier else ready
            attempt: Attempt = _Elsewhere(timeline.step_name(step.key), {**attributes, **SUPERVISING})
            attempt.begin(self, start)
            # The executor looks this often, so a shorter wait is its own.
            if ready - start > 20 * WORTH_A_SPAN_NS:
                Observed(names.RETRY_DELAY, _RETRY_DELAY).begin(attempt, start).end(ready)
            if moment - ready > WORTH_A_SPAN_NS:
                slot = {**_SLOT, names.DAGSTER_POOL: step.pool} if getattr(step, "pool", None) else _SLOT
                Observed(timeline.SLOT_WAIT, slot).begin(attempt, ready).end(moment)
        else:
            attempt = Attempt(timeline.step_name(step.key), attributes).begin(self)
        attempt.number = number
        needed = [earlier] if earlier else []
        needed += [self._latest[key] for key in step.get_execution_dependency_keys() if key in self._latest]
        # The last to finish are those that can be on the critical path.
        for other in sorted(needed, key=lambda other: other.decided)[-timeline.MAX_LINKS :]:
            attempt.link(self.journal.trace_id, other.written_id(), {names.LINK_TYPE: names.DEPENDS_ON})
        self._latest[step.key] = attempt
        return attempt

    def see(self, event: Any) -> None:
        attempt = self._latest.get(event.step_key)
        if attempt is not None and attempt.recording and event.event_type_value in timeline.STEP_OUTCOMES:
            attempt.decided = now()
            _note_outcome(attempt, event)
            if attempt.ends_when_decided:
                # The stamp is from another machine's clock.
                since = max(self.logged.pop(event.step_key, attempt.decided), attempt.start)
                if attempt.decided - since > WORTH_A_SPAN_NS:
                    Observed("until the executor looked", ORCHESTRATOR).begin(attempt, since).end(attempt.decided)
                attempt.end()

    def end(self, at: int = 0) -> None:
        for attempt in self._latest.values():
            if attempt.recording and not attempt.decided:
                attempt.error = timeline.CUT_SHORT
            attempt.end()
        self._latest.clear()
        super().end(at)


def _note_outcome(span: OpenSpan, event: Any) -> None:
    outcome = timeline.STEP_OUTCOMES.get(event.event_type_value)
    if outcome is not None:
        span.set(names.DAGSTER_OUTCOME, outcome)
        if (error := timeline.error_type(event)) and span.error is None:
            span.error = error
            span.set(names.ERROR_TYPE, error)


def note_ready_steps(wrapped: Callable[..., Any], active: Any, args: Arguments, kwargs: Keywords) -> Any:
    """What the executor leaves among the executable steps has found no slot."""
    chosen = wrapped(*args, **kwargs)
    waiting = getattr(active, "_executable", None)
    if waiting and (execution := enclosing(Execution)) is not None:
        moment = now()
        for key in waiting:
            execution.ready.setdefault(key, moment)
    return chosen


def read_event_log(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    """An executor whose steps run on other machines polls for their outcomes."""
    page = wrapped(*args, **kwargs)
    _note_outcomes_logged(page)
    return page


@guarded
def _note_outcomes_logged(page: Any) -> None:
    execution = enclosing(Execution, Attempt)
    if not isinstance(execution, Execution):
        return
    for record in page.records:
        event = record.event_log_entry.dagster_event
        if event is not None and event.event_type_value in timeline.STEP_OUTCOMES:
            execution.logged[event.step_key] = int(record.event_log_entry.timestamp * 1e9)


def sleep_until_ready(wrapped: Callable[..., Any], active: Any, args: Arguments, kwargs: Keywords) -> Any:
    is_retry = bool(getattr(active, "_waiting_to_retry", None))
    name = names.RETRY_DELAY if is_retry else timeline.SLOT_WAIT
    span = OpenSpan(name, _RETRY_DELAY if is_retry else _SLOT, key=name)
    span.written_after_ns = WORTH_A_SPAN_NS
    with span:
        return wrapped(*args, **kwargs)


@around_events
def in_subprocess(events: Events, _: Any, args: Arguments, kwargs: Keywords) -> Events | None:
    execution = enclosing(Execution)
    return None if execution is None else _supervise(execution, argument(args, kwargs, 3, "step"), events)


def _supervise(execution: Execution, step: Any, events: Events) -> Events:
    attempt = Attempt("")
    try:
        # Between announcing a step and starting it, the executor may wait for the previous step's process to exit.
        yield from islice(events, 1)
        attempt = execution.begin_step(step, is_elsewhere=True) or attempt
        server = _fork_server()
        with Current(attempt):
            first = list(islice(events, 1))
        spawn = name_child_of(attempt, "step worker")
        if spawn is not None and _fork_server() != server:
            _record_preloading(spawn)
        yield from first
        yield from events
    except BaseException as error:
        attempt.fail(error)
        raise
    finally:
        events.close()
        attempt.end()


def _fork_server() -> int | None:
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    return getattr(server, "_forkserver_pid", None)


@guarded
def _record_preloading(spawn: OpenSpan) -> None:
    """The first step has waited for the fork server's imports. The server itself belongs to no run."""
    span = Observed("fork server start-up", STARTUP).begin(spawn, spawn.start)
    times = system.scheduler_times(str(_fork_server()))
    if times is not None:
        span.set(names.CPU_S, times[0] / 1e9)
        span.set(names.CPU_WAIT_S, times[1] / 1e9)
    span.end()


def delegate(wrapped: Callable[..., Any], executor: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Kubernetes, Docker and others each have a step handler of their own."""
    handler = getattr(executor, "_step_handler", None)
    if handler is not None:
        guarded(wrap)(type(handler), "launch_step", _launch_step)
    return wrapped(*args, **kwargs)


def _launch_step(wrapped: Callable[..., Any], handler: Any, args: Arguments, kwargs: Keywords) -> Any:
    attempt = None if enclosing(Attempt) else _begin_delegated(argument(args, kwargs, 0, "step_handler_context"))
    if attempt is None:
        return wrapped(*args, **kwargs)
    # Some handlers are generators, and some return a list. The executor makes a list of either at once.
    with Current(attempt):
        return iter(list(wrapped(*args, **kwargs)))


@guarded
def _begin_delegated(context: Any) -> Attempt | None:
    execution = enclosing(Execution)
    step = context.get_step_context(context.execute_step_args.step_keys_to_execute[0]).step
    attempt = execution.begin_step(step, is_elsewhere=True) if execution else None
    if attempt is not None:
        attempt.ends_when_decided = True
    return attempt


@around_events
def step_worker(events: Events, *_: Any) -> Events | None:
    if runtime.base is not None:
        runtime.base.rename("step worker")
    return within(Worker("work on the step", STARTUP), events)


@around_events
def execute_step(events: Events, _: Any, args: Arguments, kwargs: Keywords) -> Events | None:
    step = argument(args, kwargs, 0, "step_context").step
    around = enclosing(Execution, Worker, Attempt)
    if isinstance(around, Execution):
        attempt = around.begin_step(step, is_elsewhere=False)
        return iterate_in(attempt, events) if attempt else None
    span = _InWorker(f"execute {step.key}")
    span.attributes = {**span.attributes, names.DAGSTER_STEP: step.key}
    return within(span, observing(events, lambda event: _note_outcome(span, event)))
