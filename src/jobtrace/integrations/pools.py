"""A pool's task hangs under the span that submitted it, and shows how long it was queued."""

import os
from contextvars import Context
from functools import partial

from jobtrace import conventions as names
from jobtrace.integrations.threads import function_name
from jobtrace.record import patching, process, runs
from jobtrace.record.runtime import guarded, now, runtime
from jobtrace.record.spans import Span, current_span, per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from jobtrace.record.folds import Fold

_REMEMBERED_SUBMITTERS = 16
# In a worker process: the submitting spans last served, kept so that their tasks fold.
_submitters: dict[str, runs.Joined] = {}


def attach(module: "ModuleType") -> None:
    if module.__name__ == "multiprocessing.pool":
        patching.wrap(module.Pool, "apply_async", _apply_async)
        patching.wrap(module.Pool, "_guarded_task_generation", _generate_tasks)
    elif module.__name__.endswith(".thread"):
        patching.wrap(module.ThreadPoolExecutor, "submit", _submit)
    else:
        # joblib's executor is a copy of the standard one.
        patching.wrap(module.ProcessPoolExecutor, "submit", _submit)


class Task:
    """A submitted function, with what is needed to give its call a span."""

    def __init__(self, function: "Callable[..., Any]", pool: object, parent: Span) -> None:
        self.function = function
        in_threads = any(kind.__name__.startswith("ThreadPool") for kind in type(pool).__mro__)
        self.attributes = {
            names.ROLE: names.TASK,
            names.POOL: "threads" if in_threads else "processes",
            names.POOL_WORKERS: getattr(pool, "_max_workers", None) or getattr(pool, "_processes", 0),
        }
        # Written now, since it may have ended by the time that the task begins.
        parent.written_id()
        self.submitter: Span | dict[str, str] = parent if in_threads else runs.context_of(parent)
        self.submitted = now()

    def __getattr__(self, name: str) -> "Any":
        # Subclasses of the pools may look at the function that they were given.
        if (name.startswith("__") and name not in ("__name__", "__qualname__")) or "function" not in vars(self):
            raise AttributeError(name)
        return getattr(self.function, name)

    def __call__(self, /, *args: "Any", **kwargs: "Any") -> "Any":
        span = self._begin(args)
        if span is None:
            return self.function(*args, **kwargs)
        try:
            with span:
                return self.function(*args, **kwargs)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise
        finally:
            if span.fold is not None:
                _note_figures(span.fold, span.start - self.submitted)

    @guarded
    def _begin(self, args: "tuple[Any, ...]") -> Span | None:
        parent = self.submitter if isinstance(self.submitter, Span) else _joined(self.submitter)
        if parent is None:
            return None
        # Pool.map sends chunks, each as the function and its items.
        is_chunk = getattr(self.function, "__module__", "") == "multiprocessing.pool"
        name = "task " + function_name(args[0][0] if is_chunk else self.function)
        span = Span(name, self.attributes, key=(name, per_thread.state.id)).begin(parent)
        if parent.name == name and span.id:
            # The journal has the true parent. In memory, tasks that each submit the next would be a chain without end.
            span.parent = parent.parent
        queued_s = max(0, span.start - self.submitted) / 1e9
        if span.id:
            span.note({names.QUEUED_S: queued_s})
        else:
            span.set(names.QUEUED_S, queued_s)
        return span


def _note_figures(fold: "Fold", queued: int) -> None:
    """Folded tasks are too short to measure singly. Shares stay true if a terminated worker's last note is lost."""
    moment = now()
    if fold.total and not fold.closed and moment - fold.noted > max(20_000_000, (moment - fold.start) // 16):
        used: Any = per_thread.state.used_since(fold.counters, fold.total)
        figures = {names.QUEUED_S: queued / 1e9, names.CPU_SHARE: used[names.CPU_S] * 1e9 / fold.total}
        figures[names.CPU_WAIT_SHARE] = used.get(names.CPU_WAIT_S, 0) * 1e9 / fold.total
        fold.note(dict(figures))


def _joined(context: dict[str, str]) -> Span | None:
    if runtime.settings is None:
        return None
    key = f"{os.getpid()} {context['TRACEPARENT']}"
    if key not in _submitters:
        if _leave_runs not in process.before_finish:
            _submitters.clear()
            process.before_finish.append(_leave_runs)
        if len(_submitters) == _REMEMBERED_SUBMITTERS:
            _submitters.pop(next(iter(_submitters))).close()
        _submitters[key] = runs.Joined(context)
    return _submitters[key].parent


def _leave_runs(timeout: float) -> None:
    while _submitters:
        _submitters.popitem()[1].close()


def _as_task(function: "Any", pool: object) -> "Any":
    parent = current_span()
    if parent is None:
        return function
    if type(function) is partial and function.args and type(getattr(function.func, "__self__", None)) is Context:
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
    return original(pool, job, _as_task(function, pool), items)
