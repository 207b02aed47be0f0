"""A step for each attempt at a task, in the run of whoever published it. Arguments and results are never read."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from typing import Any

from jobtrace.core import names
from jobtrace.instrument import (
    Arguments,
    Keywords,
    OpenSpan,
    Run,
    argument,
    clean_text,
    current_span,
    enclosing,
    guarded,
    now,
)
from jobtrace.instrument.cluster_tasks import note_argument_bytes
from jobtrace.instrument.internals import hide_own_frames, parse_traceparent, runtime
from jobtrace.instrument.joined_runs import header_of, joined, number_in, read_header, stamp_in
from jobtrace.instrument.queued_steps import FOR_DELAY, FOR_WORKER, OwnCall, QueuedStep
from jobtrace.integrations.celery_.names import CELERY, COUNTDOWN, QUEUE_NAME, RATE_LIMIT, STATE, TASK_ID

# The name of the message's header.
HEADER = "jobtrace"
_MACHINERY = ("celery.", "kombu.", "vine.", "jobtrace.", "contextlib")


class Attempt(QueuedStep):
    task_id = ""


@guarded
def header_for(task_id: object) -> dict[str, str] | None:
    """A retry, or the next task of a chain, goes beside the task that sends it. Others go under the current span."""
    parent, attempt = current_span(), enclosing(Attempt)
    header = {}
    if attempt is not None and (task_id == attempt.task_id or _is_sent_by_celery()):
        parent, header["after"] = attempt.parent, attempt.hand_over()
    while isinstance(parent, OwnCall):
        parent = parent.parent
    context = header_of(parent)
    return context and {**header, **context}


def note_size(producer: Any, args: Arguments, kwargs: Keywords) -> None:
    """The body has been encoded by now, and the headers have not."""
    header = (argument(args, kwargs, 4, "headers") or {}).get(HEADER)
    if isinstance(header, dict) and isinstance(current_span(), OwnCall):
        header["bytes"] = str(len(argument(args, kwargs, 0, "body")))


def _is_sent_by_celery() -> bool:
    """Whether no code of the task's own lies between here and the worker."""
    frame: Any = sys._getframe()
    while frame is not None and (module := str(frame.f_globals.get("__name__"))).startswith(_MACHINERY):
        if module == "celery.app.trace" and frame.f_code.co_name == "trace_task":
            return True
        frame = frame.f_back
    return False


def build_tracer(wrapped: Callable[..., Any], instance: None, args: Arguments, kwargs: Keywords) -> Any:
    """Celery builds a function for each task, through which every pool runs it."""
    tracer, task = wrapped(*args, **kwargs), argument(args, kwargs, 1, "task")
    # Airflow's integration gives the work inside such a task to its DAG run.
    if str(getattr(task, "__module__", "")).startswith("airflow."):
        return tracer

    def trace(task_id: Any, task_args: Any, task_kwargs: Any, request: Any = None) -> Any:
        try:
            with ExitStack() as stack:
                attempt = _begin(stack, task.name, str(task_id), request or {})
                if attempt is not None:
                    _note_rate_limit(attempt, task)
                outcome = tracer(task_id, task_args, task_kwargs, request)
                if attempt is not None:
                    _note_outcome(attempt, outcome)
                return outcome
        except BaseException as error:
            hide_own_frames(error)
            raise

    return trace


@guarded
def _begin(stack: ExitStack, name: str, task_id: str, request: dict[str, Any]) -> Attempt | None:
    if runtime.settings is None:
        return None
    # Taken away, or the task would find it among its own headers.
    header = read_header(request.pop(HEADER, None))
    parent: OpenSpan | None = current_span()
    if header:
        parent = stack.enter_context(joined(header))
    elif not request.get("is_eager"):
        parent = None if name.startswith("celery.") else stack.enter_context(Run(name, clean_text(task_id)))
    if parent is None:
        return None
    retries, queue = request.get("retries"), (request.get("delivery_info") or {}).get("routing_key")
    number = retries + 1 if isinstance(retries, int) else 1
    where: dict[str, object] = {QUEUE_NAME: clean_text(queue)} if isinstance(queue, str) else {}
    attempt = Attempt(f"task {name}", CELERY, {TASK_ID: clean_text(task_id), names.JOB_ATTEMPT: number, **where})
    attempt.task_id, attempt.kind = task_id, names.CONSUMER
    # Those two stamps are from the publisher's clock.
    moment = now()
    sent = stamp_in(header, "sent", moment)
    due = min(max(sent, _nanoseconds(request.get("eta"))), moment)
    stack.enter_context(attempt.begin(parent, sent))
    note_argument_bytes(attempt, number_in(header, "bytes"))
    attempt.waited(names.RETRY_DELAY if number > 1 else COUNTDOWN, FOR_DELAY, sent, due)
    attempt.waited(f"queued {attempt.name}", {**FOR_WORKER, **where}, due, moment)
    if parse_traceparent(f"00-{attempt.journal.trace_id}-{header.get('after')}-01"):
        attempt.depends_on([header["after"]])
    return attempt


@guarded
def _note_rate_limit(attempt: Attempt, task: Any) -> None:
    if task.rate_limit:
        attempt.set(RATE_LIMIT, float(sys.modules["celery.utils.time"].rate(task.rate_limit)))


def _nanoseconds(eta: Any) -> int:
    try:
        return int(datetime.fromisoformat(eta).timestamp() * 1e9) if eta else 0
    except (TypeError, ValueError, OverflowError):
        return 0


@guarded
def _note_outcome(attempt: Attempt, outcome: Any) -> None:
    """Celery catches a task's exception, and returns it."""
    info = outcome.info
    attempt.set(STATE, "SUCCESS" if info is None else str(info.state))
    if info is not None and info.state in ("FAILURE", "RETRY") and isinstance(info.retval, BaseException):
        cause = getattr(info.retval, "exc", None) if info.state == "RETRY" else None
        attempt.fail(cause if isinstance(cause, BaseException) else info.retval)
