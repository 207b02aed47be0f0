"""A worker's part in a try. Under every executor, a supervisor forks the task and speaks to the API server for it."""

import sys
from collections.abc import Callable
from typing import Any

from jobtrace.instrument import Arguments, Current, Joined, Keywords, OpenSpan, current_span, enclosing, guarded
from jobtrace.instrument.internals import Spawn, runtime, write_spans
from jobtrace.integrations.airflow_ import names, places, timeline


class Supervisor(OpenSpan):
    joined: Joined

    def end(self, at: int = 0) -> None:
        super().end(at)
        self.joined.close()


def supervise(_: Any, args: Arguments, kwargs: Keywords) -> Supervisor | None:
    ti = kwargs["ti"]
    carrier = ti.context_carrier or {}
    place = places.place_of_run(ti.dag_id, ti.run_id, carrier)
    if places.RUN_KEY in carrier:
        # The task can see its carrier, and Airflow logs it.
        ti.context_carrier = {key: carrier[key] for key in carrier if key not in (places.RUN_KEY, places.QUEUED_KEY)}
    try_id = place.try_id(ti.task_id, ti.map_index, ti.try_number)
    attributes = {**timeline.SUPERVISING, **timeline.describe_try(ti.task_id, ti.map_index, ti.try_number)}
    span = Supervisor("supervisor", {**attributes, names.TRY_SPAN: try_id, names.RUN_ID: ti.run_id})
    span.joined = Joined(place.context(try_id))
    if span.joined.parent is None:
        return None
    process = runtime.base if "--json-string" in sys.orig_argv else None
    if process is not None:
        process.rename(f"{names.TASK_CONTAINER} {timeline.task_label(ti.task_id, ti.map_index)}")
    span.begin(process or span.joined.parent)
    for alias in (ti.run_id, places.full_run_id(ti.dag_id, ti.run_id)):
        span.journal.mark_alias(alias)
    if (since := str(carrier.get(places.QUEUED_KEY))).isdecimal():
        wait = timeline.queued(place, try_id, int(since), (process or span).start)
        if process is not None:
            # A pod's own timeline says more.
            wait.attributes[names.YIELDS] = True
        write_spans([wait])
    return span


class _Forking(Current):
    """The child never leaves this block, and the parent leaves it long before the child has gone."""

    def __init__(self) -> None:
        self._spawn = Spawn(names.TASK_PROCESS, "fork").begin()
        super().__init__(self._spawn)

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        if not self._spawn.pid:
            self._spawn.end()


def fork(_: Any, args: Arguments, kwargs: Keywords) -> Current | None:
    return _Forking() if isinstance(current_span(), Supervisor) else None


def wait(wrapped: Callable[..., Any], child: Any, args: Arguments, kwargs: Keywords) -> Any:
    try:
        return wrapped(*args, **kwargs)
    finally:
        _note_state(child)


@guarded
def _note_state(child: Any) -> None:
    if (span := enclosing(Supervisor)) is not None:
        span.set(names.TASK_STATE, timeline.state_name(child.final_state))
