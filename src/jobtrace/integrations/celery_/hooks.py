"""Patches Celery, and not through its signals: they can't enclose a call, and uninstall() couldn't take them back."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from jobtrace.core import names
from jobtrace.instrument import Arguments, Hook, Keywords, argument, current_span, inside, wrap_when_imported
from jobtrace.instrument.cluster_tasks import handling_arguments
from jobtrace.instrument.queued_steps import OwnCall
from jobtrace.integrations.celery_ import tasks
from jobtrace.integrations.celery_.names import CELERY, WAIT_FOR_RESULT

# It yields, so that the critical path goes to the task. What is left is a wait for work that isn't traced.
_WAITING: dict[str, object] = {names.CATEGORY: names.BLOCKED, names.YIELDS: True}


def attach(module: ModuleType) -> None:
    wait, store = _own_call(WAIT_FOR_RESULT, _WAITING), _own_call("store result")
    wrap_when_imported("celery.app.base", {"Celery.send_task": _send_task})
    wrap_when_imported("kombu.messaging", {"Producer._publish": inside(tasks.note_size)})
    wrap_when_imported("celery.app.trace", {"build_tracer": tasks.build_tracer})
    wrap_when_imported(
        "celery.result",
        dict.fromkeys(("AsyncResult.get", "AsyncResult.wait", "ResultSet.join", "ResultSet.join_native"), wait),
    )
    wrap_when_imported(
        "celery.backends.base",
        {
            "Backend.get_task_meta": _own_call("check result"),
            **{f"Backend.{name}": store for name in ("mark_as_done", "mark_as_failure", "store_result")},
        },
    )
    subscribe = _own_call("result subscription")
    wrap_when_imported(
        "celery.backends.redis",
        {
            "ResultConsumer.consume_from": subscribe,
            "ResultConsumer.cancel_for": subscribe,
            "RedisBackend.set_chord_size": store,
        },
    )


def _own_call(name: str, attributes: dict[str, object] | None = None) -> Hook:
    return inside(lambda *call: None if isinstance(current_span(), OwnCall) else OwnCall(name, CELERY, attributes))


def _send_task(wrapped: Callable[..., Any], app: Any, args: Arguments, kwargs: Keywords) -> Any:
    header = tasks.header_for(argument(args, kwargs, 5, "task_id"))
    headers = kwargs.get("headers") or {}
    if header is None or not isinstance(headers, dict):
        return wrapped(*args, **kwargs)
    with OwnCall(f"publish {argument(args, kwargs, 0, 'name')}", CELERY, handling_arguments(CELERY)):
        return wrapped(*args, **{**kwargs, "headers": {**headers, tasks.HEADER: header}})
