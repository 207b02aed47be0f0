"""A pool's task hangs under the span that submitted it, and shows how long it was queued."""

from _contextvars import Context
from functools import partial
from operator import getitem

from jobtrace.core import names
from jobtrace.record import patching, runs
from jobtrace.record.compat.real import os
from jobtrace.record.context import context_of
from jobtrace.record.process import sampler_thread
from jobtrace.record.runtime import guarded, now, runtime
from jobtrace.record.spans import OpenSpan, current_span
from jobtrace.record.stdlib.threads import function_name
from jobtrace.record.thread_state import per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import ModuleType
    from typing import Any

    from jobtrace.record.folds import Fold

_REMEMBERED_SUBMITTERS = 16
_WORTH_A_NEW_STAMP_NS = 1_000_000
# In a worker process: the submitting spans last served, kept so that their tasks fold.
_submitters: dict[str, runs.Joined] = {}


def attach(module: "ModuleType") -> None:
    if module.__name__ == "multiprocessing.pool":
        patching.wrap(module.Pool, "apply_async", _apply_async)
        patching.wrap(module.Pool, "_guarded_task_generation", _generate_tasks)
    elif module.__name__.endswith(".interpreter"):
        patching.wrap(module.WorkerContext, "run", _run_in_interpreter)
    else:
        trace_executor(module.ThreadPoolExecutor if module.__name__.endswith(".thread") else module.ProcessPoolExecutor)


def trace_executor(executor: type) -> None:
    """For a class with the `submit` method of concurrent.futures."""
    patching.wrap(executor, "submit", _submit)


class Task:
    """A submitted function, with what is needed to give its call a span."""

    def __init__(self, function: "Callable[..., Any]", pool: object, parent: OpenSpan) -> None:
        self.function = function
        kinds = [kind.__name__ for kind in type(pool).__mro__]
        in_threads = any(kind.startswith("ThreadPool") for kind in kinds)
        workers = "threads" if in_threads else "processes"
        self.attributes = {
            names.ROLE: names.TASK,
            names.POOL: "interpreters" if "InterpreterPoolExecutor" in kinds else workers,
            names.POOL_WORKERS: getattr(pool, "_max_workers", None) or getattr(pool, "_processes", 0),
        }
        # Written now, since it may have ended by the time that the task begins.
        parent.written_id()
        self.submitter: OpenSpan | dict[str, str] = parent if in_threads else context_of(parent)
        self.submitted = now()

    def __reduce_ex__(self, protocol: "Any") -> "Any":
        """A thread pool's subclass may send its tasks elsewhere, where they run as they were given."""
        if isinstance(self.submitter, OpenSpan):
            return getitem, ((self.function,), 0)
        return super().__reduce_ex__(protocol)

    def __getattr__(self, name: str) -> "Any":
        # Subclasses of the pools may look at the function that they were given.
        if (name.startswith("__") and name not in ("__name__", "__qualname__")) or "function" not in vars(self):
            raise AttributeError(name)
        return getattr(self.function, name)

    def __call__(self, /, *args: "Any", **kwargs: "Any") -> "Any":
        try:
            return self.run(self.function, args, kwargs)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise

    def run(self, call: "Callable[..., Any]", args: "tuple[Any, ...]", kwargs: "dict[str, Any]") -> "Any":
        span = self._begin(args)
        if span is None:
            return call(*args, **kwargs)
        try:
            with span:
                return call(*args, **kwargs)
        finally:
            if span.fold is not None:
                note_figures(span.fold, span.start - self.submitted)
            sampler_thread.write_early_looks()

    @guarded
    def _begin(self, args: "tuple[Any, ...]") -> OpenSpan | None:
        parent = self.submitter if isinstance(self.submitter, OpenSpan) else _joined(self.submitter)
        if parent is None:
            return None
        # Pool.map sends chunks, each as the function and its items.
        is_chunk = getattr(self.function, "__module__", "") == "multiprocessing.pool"
        is_in_context = args and _runs_in_a_context(self.function)
        name = "task " + function_name(args[0][0] if is_chunk else args[0] if is_in_context else self.function)
        span = OpenSpan(name, self.attributes, key=(name, per_thread.state.id)).begin(parent)
        queued_s = max(0, span.start - self.submitted) / 1e9
        if span.id:
            span.note({names.QUEUED_S: queued_s})
        else:
            span.set(names.QUEUED_S, queued_s)
        return span


def note_figures(fold: "Fold", queued: int) -> None:
    """Folded tasks are too short to measure singly. Shares stay true if a terminated worker's last note is lost."""
    moment = now()
    if fold.total and not fold.closed and moment - fold.noted > max(20_000_000, (moment - fold.start) // 16):
        used: Any = per_thread.state.used_since(fold.counters, fold.total)
        figures = {names.QUEUED_S: queued / 1e9, names.CPU_SHARE: used[names.CPU_S] * 1e9 / fold.total}
        figures[names.CPU_WAIT_SHARE] = used.get(names.CPU_WAIT_S, 0) * 1e9 / fold.total
        fold.note(dict(figures))


def _joined(context: dict[str, str]) -> OpenSpan | None:
    if runtime.settings is None:
        return None
    key = f"{os.getpid()} {context['TRACEPARENT']}"
    if key not in _submitters:
        if _leave_runs not in runtime.before_finish:
            _submitters.clear()
            runtime.before_finish.append(_leave_runs)
        if len(_submitters) == _REMEMBERED_SUBMITTERS:
            _submitters.pop(next(iter(_submitters))).close()
        _submitters[key] = runs.Joined(context)
    return _submitters[key].parent


def _leave_runs(timeout: float) -> None:
    while _submitters:
        _submitters.popitem()[1].close()


def _runs_in_a_context(function: object) -> bool:
    return type(getattr(function, "__self__", None)) is Context


def _as_task(function: "Any", pool: object) -> "Any":
    parent = current_span()
    if parent is None:
        return function
    if isinstance(function, str):
        # A pool of interpreters refuses a script in words of its own.
        return function
    if type(function) is partial and function.args and _runs_in_a_context(function.func):
        # asyncio.to_thread runs the function in a context of its own, where the task's span must be current.
        return partial(function.func, _as_task(function.args[0], pool), *function.args[1:], **function.keywords)
    task = guarded(Task)(function, pool, parent)
    return function if task is None else task


def _submit(original: "Callable[..., Any]", pool: object, /, *args: "Any", **kwargs: "Any") -> "Any":
    if args:
        args = (_as_task(args[0], pool), *args[1:])
    return original(pool, *args, **kwargs)


def _apply_async(original: "Callable[..., Any]", pool: object, /, *args: "Any", **kwargs: "Any") -> "Any":
    if "func" in kwargs:
        kwargs["func"] = _as_task(kwargs["func"], pool)
    return _submit(original, pool, *args, **kwargs)


def _generate_tasks(original: "Callable[..., Any]", pool: object, job: int, function: "Any", items: "Any") -> "Any":
    task = _as_task(function, pool)
    calls = original(pool, job, task, items)
    return _as_they_are_made(calls, task) if isinstance(task, Task) else calls


def _as_they_are_made(calls: "Iterator[tuple[Any, ...]]", given: Task) -> "Iterator[tuple[Any, ...]]":
    """imap's items may come from a slow generator. None is queued before it has been made."""
    task, making, began = given, 0, now()
    for call in calls:
        made = now()
        # One that was quick to make would have been ready long ago, had the pool's pipe had room.
        making = made - task.submitted if made - began > _WORTH_A_NEW_STAMP_NS else making + made - began
        if making > _WORTH_A_NEW_STAMP_NS:
            later = Task.__new__(Task)
            vars(later).update(vars(task), submitted=task.submitted + making)
            task, making = later, 0
        yield call if task is given or call[2] is not given else (*call[:2], task, *call[3:])
        began = now()


def _run_in_interpreter(original: "Callable[..., Any]", worker: object, task: "Any", /) -> "Any":
    """The span is that of the thread which hands the function to its interpreter."""
    if type(task) is not tuple or not isinstance(task[0], Task):
        return original(worker, task)
    return task[0].run(original, (worker, (task[0].function, *task[1:])), {})
