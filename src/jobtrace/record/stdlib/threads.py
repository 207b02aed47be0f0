"""Threads continue the span that started them."""

import sys
from _contextvars import Context

from jobtrace.core import names, table
from jobtrace.record import patching
from jobtrace.record.process import lifecycle, onlookers, sampler_thread, switching
from jobtrace.record.runtime import guarded, now, runtime
from jobtrace.record.spans import OpenSpan, active_span, current_span
from jobtrace.record.thread_state import per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_WORTH_A_SPAN_NS = 5_000_000
_WORTH_NOTING_NS = 200_000_000
# Their threads only move other people's work about. Each task brings its own context.
_POOL_MODULES = ("concurrent.futures.", "multiprocessing.", "asyncio.unix_events", *table.PLUMBING)
_CLOSES_ASYNCIOS_POOL = "BaseEventLoop._do_shutdown"

# Each new thread's parent and name. Kept outside the Thread objects, which programs copy and inspect.
_starters: dict[int, tuple[OpenSpan, str]] = {}
_expect_threads = guarded(sampler_thread.expect_threads)


def attach(module: "ModuleType") -> None:
    patching.wrap(module.Thread, "start", _start)
    patching.wrap(module.Thread, "_bootstrap_inner", _run)
    patching.wrap(module, "_shutdown", _shutdown)
    patching.wrap(module, "_make_invoke_excepthook", _make_exception_reporter)
    onlookers.hide_from_dumps(module)


def work_of(runner: object) -> "Any":
    """What a thread or a process runs. A subclass may keep anything in `_target`, even what has no truth value."""
    target = vars(runner).get("_target")
    return target if callable(target) else type(runner)


@guarded
def _note_starter(thread: object, parent: OpenSpan) -> None:
    work = work_of(thread)
    name = function_name(work)
    if name != _CLOSES_ASYNCIOS_POOL and not str(getattr(work, "__module__", "")).startswith(_POOL_MODULES):
        parent.written_id()
        _starters[id(thread)] = parent, f"thread {name}"


def _start(original: "Callable[..., None]", thread: "Any", /, *args: "Any", **kwargs: "Any") -> None:
    if (parent := current_span()) is not None:
        _note_starter(thread, parent)
    if not (is_bystander := type(thread).__module__ in table.BYSTANDERS):
        _expect_threads()
    switching.before_thread(thread, is_bystander)
    try:
        original(thread, *args, **kwargs)
    except BaseException:
        _starters.pop(id(thread), None)
        switching.at_threads_end(thread)
        raise
    finally:
        switching.after_start(thread)


def _run(original: "Callable[..., None]", thread: "Any", /) -> None:
    parent, name = _starters.pop(id(thread), (None, ""))
    if parent is None:
        # So that the sampler sees what a pool's own threads spend on moving data.
        per_thread.state.refresh()
        original(thread)
        return switching.at_threads_end(thread)
    if parent.name == name and parent.parent is not None:
        # A timer starts the next one before it has ended itself.
        parent = parent.parent
    span = OpenSpan(name, {names.ROLE: names.THREAD, names.DAEMON: bool(thread.daemon)})
    span.written_after_ns = _WORTH_A_SPAN_NS
    life = lifecycle.life
    # From Python 3.14 a thread's function runs in a context that was made for it beforehand.
    context = vars(thread).get("_context")
    with span.begin(parent):
        if type(context) is Context:
            try:
                context.run(active_span.set, span)
            except RuntimeError:
                # It is in use, and the thread is about to say so itself.
                pass
        original(thread)
    if lifecycle.life is not life and not sys.modules["threading"].enumerate():
        # This thread forked, and is the child's last. Such a process ends without running its exit handlers.
        lifecycle.finish(0)
    return switching.at_threads_end(thread)


def _make_exception_reporter(original: "Callable[[], Any]", /) -> "Callable[[Any], None]":
    """What escapes a thread's function never reaches `_run`: threading catches it, and reports it through this."""
    report = original()

    def invoke_excepthook(thread: "Any") -> None:
        span, error = current_span(), sys.exc_info()[1]
        if span is not None and span.attributes.get(names.ROLE) == names.THREAD and isinstance(error, Exception):
            span.fail(error)
        if isinstance(error, SystemExit):
            # It ended this thread, not the process.
            lifecycle.life.requested_exits.pop(per_thread.state.ident, None)
        report(thread)

    return invoke_excepthook


def _shutdown(original: "Callable[..., None]", /) -> None:
    """The interpreter calls this when the main program returns, to wait for the other threads."""
    returned = now()
    try:
        original()
    finally:
        if now() - returned > _WORTH_NOTING_NS and runtime.base is not None:
            runtime.base.note({names.MAIN_RETURNED_S: (returned - runtime.base.start) / 1e9})
        lifecycle.begin_exit()


# By a library's class of callables: what gives the function that one of them stands for.
unwrappers: "dict[type, Callable[[Any], Any]]" = {}


def _wrapped_by(wrapper: object) -> object:
    """What functools.update_wrapper left on an object. None of the object's own code is run."""
    try:
        return object.__getattribute__(wrapper, "__dict__").get("__wrapped__")
    except (AttributeError, TypeError):
        return None


def function_name(function: "Any") -> str:
    """A name for a callable that says nothing of its arguments or state."""
    for _ in range(5):
        if (unwrap := unwrappers.get(type(function))) is not None:
            function = unwrap(function)
            continue
        if type(function).__name__ != "partial":
            if (wrapped := _wrapped_by(function)) is None:
                break
            function = wrapped
            continue
        first = function.args[0] if function.args else None
        # ProcessPoolExecutor.map and Context.run have the real function first among their arguments.
        is_runner = getattr(function.func, "__name__", "") in ("_process_chunk", "run") and callable(first)
        function = first if is_runner else function.func
    is_plain = isinstance(function, type) or type(function).__module__ == "builtins"
    name = getattr(function, "__qualname__", None) if is_plain else None
    return (name if isinstance(name, str) else type(function).__qualname__).rpartition("<locals>.")[2]
