"""Airflow's own traffic: to its metadata database, to its API server, and from a task to its supervisor."""

import sys
from collections.abc import Callable
from typing import Any

from jobtrace.instrument import Arguments, Keywords, OpenSpan, argument, current_span
from jobtrace.instrument.outgoing import OutgoingCall
from jobtrace.instrument.owner import claim, owned_by
from jobtrace.instrument.queued_steps import OwnCall
from jobtrace.integrations.airflow_ import names

_OWN: dict[str, object] = {names.CATEGORY: names.ORCHESTRATOR, names.SYSTEM: names.AIRFLOW}
_CALL = {**_OWN, names.AIRFLOW_WAIT: names.FOR_API}
_FIRST_TIME_NS = 200_000_000


def connect(wrapped: Callable[..., Any], engine: Any, args: Arguments, kwargs: Keywords) -> Any:
    if engine is not getattr(sys.modules.get("airflow.settings"), "engine", None):
        return wrapped(*args, **kwargs)
    with owned_by(names.AIRFLOW):
        connection = wrapped(*args, **kwargs)
    claim(getattr(connection, "dbapi_connection", None), names.AIRFLOW)
    return connection


class _ApiCall(OwnCall):
    def fail(self, error: BaseException) -> None:
        """It is routine to ask for an XCom or a variable that isn't there."""
        if getattr(getattr(error, "response", None), "status_code", None) != 404:
            super().fail(error)


def api_call(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan | None:
    if current_span() is None:
        return None
    # The rest of a path holds ids and the user's keys.
    resource, *rest = str(argument(args, kwargs, 1, "url")).lstrip("/").partition("?")[0].split("/")
    action = f"/{rest[1]}" if resource == "task-instances" and len(rest) == 2 else ""
    name = f"Airflow API {argument(args, kwargs, 0, 'method')} {resource}{action}"
    return _ApiCall(name, names.AIRFLOW, _CALL)


def message(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    name = f"Airflow {type(argument(args, kwargs, 0, 'msg')).__name__}"
    return OutgoingCall(name, _CALL, key=name)


def first_message(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    """The supervisor sends it once the API server has marked the task as running."""
    return OpenSpan("Airflow StartupDetails", _CALL)


def in_process_api(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    span = OpenSpan(names.START_SERVER, {**_OWN, names.CATEGORY: names.STARTUP})
    # It starts once, and is then only looked up.
    span.written_after_ns = _FIRST_TIME_NS
    return span
