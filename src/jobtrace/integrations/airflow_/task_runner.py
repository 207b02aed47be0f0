"""The phases of a task, in the process that runs it."""

import os
from collections.abc import Callable
from typing import Any

from jobtrace.instrument import (
    Arguments,
    Hook,
    Keywords,
    OpenSpan,
    Step,
    argument,
    clean_text,
    current_span,
    guarded,
    inside,
    wrap,
)
from jobtrace.instrument.internals import runtime
from jobtrace.integrations.airflow_ import names, places, timeline

STARTUP: dict[str, object] = {names.CATEGORY: names.STARTUP}
ORCHESTRATOR: dict[str, object] = {names.CATEGORY: names.ORCHESTRATOR}
EXIT: dict[str, object] = {names.CATEGORY: names.EXIT}
USERS_CODE: dict[str, object] = {names.CATEGORY: names.NO_CATEGORY}

_WORTH_A_SPAN_NS = 5_000_000
# What an operator raises to tell Airflow what to do next.
_SIGNALS = {
    "AirflowRescheduleException",
    "AirflowSkipException",
    "DagRunTriggerException",
    "DownstreamTasksSkipped",
    "TaskAwaitingInput",
    "TaskDeferred",
}


class _Execution(Step):
    def fail(self, error: BaseException) -> None:
        if _SIGNALS.isdisjoint(kind.__name__ for kind in type(error).__mro__):
            super().fail(error)


def phase(name: str, attributes: dict[str, object]) -> Hook:
    def describe(instance: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
        span = OpenSpan(name, attributes, key=name)
        span.written_after_ns = _WORTH_A_SPAN_NS
        return span

    return inside(describe)


def main(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    if runtime.base is not None:
        runtime.base.rename(names.TASK_PROCESS)
    return OpenSpan("task runner", STARTUP)


def name_process(_: Any, args: Arguments, kwargs: Keywords) -> None:
    """Processes of one name are taken to do like work, and the longest of them for a straggler."""
    process, ti = runtime.base, argument(args, kwargs, 0, "msg").ti
    if process is not None and process.name == names.TASK_PROCESS:
        process.rename(f"{names.TASK_PROCESS} {timeline.task_label(ti.task_id, ti.map_index)}")


def make_native_span(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    """Airflow's span for the worker becomes the current one, so beside the process it would take the task out of it."""
    message = _under_current_span(argument(args, kwargs, 0, "msg"))
    return wrapped(*args, **kwargs) if message is None else wrapped(message)


@guarded
def _under_current_span(message: Any) -> Any:
    span, carrier = current_span(), message.ti.context_carrier or {}
    fields = str(carrier.get("traceparent")).split("-")
    if span is None or len(fields) != 4 or fields[1] != span.journal.trace_id:
        return None
    carrier = {**carrier, "traceparent": "-".join([*fields[:2], span.hand_over(), fields[3]])}
    return message.model_copy(update={"ti": message.ti.model_copy(update={"context_carrier": carrier})})


def top_level(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    path = os.fspath(argument(args, kwargs, 0, "filepath"))
    span = OpenSpan(f"top level of {os.path.basename(path)}", {**USERS_CODE, names.DAG_FILE: path})
    span.written_after_ns = _WORTH_A_SPAN_NS
    return span


def execute(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    ti = argument(args, kwargs, 1, "ti")
    attributes = {**USERS_CODE, names.TASK_ID: ti.task_id, names.AIRFLOW_OPERATOR: type(ti.task).__name__}
    if _runs_the_sensor_loop(type(ti.task)):
        # Then all but the pokes is the sleep between them.
        attributes |= timeline.describe_wait(names.FOR_SENSOR, names.BLOCKED)
        attributes[names.POKE_INTERVAL_S] = float(ti.task.poke_interval)
        wrap(type(ti.task), "poke", _poke)
    return _Execution(f"execute {timeline.task_label(ti.task_id, ti.map_index)}", attributes)


def trigger_dag_run(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    request = argument(args, kwargs, 0, "drte")
    polls = request.wait_for_completion and not request.deferrable
    attributes = timeline.describe_wait(names.FOR_OTHER_DAG, names.BLOCKED) if polls else USERS_CODE
    run = clean_text(places.full_run_id(request.trigger_dag_id, request.dag_run_id))
    return OpenSpan("trigger DAG run", {**attributes, names.TRIGGERED_RUN: run})


def _runs_the_sensor_loop(kind: type[Any]) -> bool:
    """Many sensors have an execute() of their own, which defers or else calls the loop. A user's may do anything."""
    is_sensor = any(base.__name__ == "BaseSensorOperator" for base in kind.__mro__)
    return is_sensor and kind.execute.__module__.startswith("airflow.")


@inside
def _poke(sensor: Any, args: Arguments, kwargs: Keywords) -> OpenSpan | None:
    outer = current_span()
    return None if outer is None or outer.name == "poke" else _Execution("poke", USERS_CODE, key="poke")
