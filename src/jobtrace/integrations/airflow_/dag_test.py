"""`airflow dags test` and `dag.test()`, where one process is the scheduler and runs the tasks too."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from jobtrace.instrument import Arguments, Keywords, OpenSpan, enclosing, guarded, now, run_for
from jobtrace.instrument.internals import add_alias, runtime
from jobtrace.integrations.airflow_ import names, places, timeline


class _Try(OpenSpan):
    state = ""
    ended = 0
    mapped_group = ""
    map_index = -1


class TestRun(OpenSpan):
    def __init__(self, dag_id: str) -> None:
        version = {names.AIRFLOW_VERSION: sys.modules["airflow"].__version__}
        super().__init__(timeline.run_name(dag_id), {**timeline.describe_run(dag_id), **version})
        self._dag_id = dag_id
        # The latest try of each task and map index, and of them all.
        self._tries: dict[str, dict[int, _Try]] = {}
        self._latest: _Try | None = None

    @property
    def ran_tasks_itself(self) -> bool:
        return self._latest is not None

    def note_outcome(self, run_id: str, state: str) -> None:
        add_alias(self, run_id)
        self.journal.mark_alias(places.full_run_id(self._dag_id, run_id))
        self.error = "the DAG run failed" if state == "failed" else None
        top = self.parent
        if top is not None and names.ROOT in top.attributes and names.RUN_ID not in top.attributes:
            top.note({names.RUN_ID: run_id})

    @guarded
    def begin_try(self, ti: Any, task: Any) -> _Try:
        label, same_task = timeline.task_label(ti.task_id, ti.map_index), self._tries.setdefault(ti.task_id, {})
        attributes = {names.ROLE: names.STEP, names.CATEGORY: names.ORCHESTRATOR}
        span = _Try(f"task {label}", {**attributes, **timeline.describe_try(ti.task_id, ti.map_index, ti.try_number)})
        earlier = same_task.get(ti.map_index)
        if earlier is not None and earlier is self._latest and earlier.state in timeline.PAUSES:
            # With nothing else to run, the loop has slept since.
            kind, name = timeline.PAUSES[earlier.state]
            span.begin(self, earlier.ended)
            OpenSpan(name, timeline.describe_wait(kind, names.BLOCKED)).begin(span, earlier.ended).end()
        else:
            span.begin(self)
        span.mapped_group, span.map_index = timeline.mapped_group(task), ti.map_index
        upstream = [other for name in task.upstream_task_ids for other in self._tries.get(name, {}).values()]
        if group := span.mapped_group:
            upstream = [other for other in upstream if other.mapped_group != group or other.map_index == ti.map_index]
        for other in [earlier] if earlier else sorted(upstream, key=lambda other: other.ended)[-timeline.MAX_LINKS :]:
            span.link(self.journal.trace_id, other.written_id(), {names.LINK_TYPE: names.DEPENDS_ON})
        same_task[ti.map_index] = self._latest = span
        return span


def command(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except SystemExit as request:
        # A failed run leaves by `raise`, and the recorder learns an exit code only from sys.exit().
        with suppress(SystemExit):
            sys.exit(request.code)
        raise


def test(dag: Any, args: Arguments, kwargs: Keywords) -> AbstractContextManager[None]:
    process = runtime.base
    if process is not None and process.name == "airflow dags test" and names.ROOT in process.attributes:
        process.note({names.RUN_NAME: dag.dag_id})
    return _within(run_for(dag.dag_id), TestRun(dag.dag_id))


@contextmanager
def _within(trace: AbstractContextManager[object], run: TestRun) -> Iterator[None]:
    with trace, run:
        yield


def run_task(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
    run = enclosing(TestRun)
    span = run.begin_try(kwargs.get("ti"), kwargs.get("task")) if run else None
    if span is None:
        return wrapped(*args, **kwargs)
    with span:
        result = wrapped(*args, **kwargs)
        span.state, span.ended = timeline.state_name(getattr(result, "state", "failed")), now()
        span.set(names.TASK_STATE, span.state)
        span.error = "the task failed" if span.state in timeline.FAILED_STATES else None
        return result


def run_trigger(_: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    kind, name = timeline.PAUSES["deferred"]
    return OpenSpan(name, timeline.describe_wait(kind, names.BLOCKED))
