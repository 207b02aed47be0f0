"""The span of this process, from its creation to its exit. The one owner of fork and exit handling."""

import sys

from jobtrace.core import names
from jobtrace.record.compat import exit_frames
from jobtrace.record.compat.real import monotonic_ns, os, time
from jobtrace.record.context import context_of
from jobtrace.record.process import collecting, placement, sampler_thread, switching
from jobtrace.record.runtime import guarded, load, now, runtime
from jobtrace.record.spans import Current, OpenSpan, active_span, current_span
from jobtrace.record.thread_state import forget_threads, per_thread, state_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import FrameType

_LASTING_NS = 500_000_000


class Life:
    """What is known of this process between start() and finish()."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.exit: OpenSpan | None = None
        # The outermost frame of the main program, and the last code that each thread gave to sys.exit().
        self.main_frame: FrameType | None = None
        self.requested_exits: dict[int, int] = {}
        # The code that a sys.excepthook gave to it.
        self.hooks_code: int | None = None
        # What a child created by the coming fork should call itself, and whether it will exec at once.
        self.child_name = ""
        self.child_attributes: dict[str, object] = {}
        self.child_will_exec = False


life = Life()
# Run after the process's span has ended, if the interpreter is then to shut down.
before_shutdown: "list[Callable[[], object]]" = []


def start_sampler() -> None:
    sampler_thread.start()
    switching.keep_short(sampler_thread.is_running())


def stop_sampler() -> bool:
    was_running = sampler_thread.stop()
    switching.keep_short(False)
    # The thread may not have stopped in time.
    collecting.allow()
    return was_running


def take_over() -> None:
    """Make a `OpenSpan` of the process's span, which `placement` has begun."""
    note_main_frame()
    switching.keep_short(sampler_thread.is_running())
    opened = runtime.process
    if opened is not None and opened.pid == os.getpid():
        span = runtime.base = OpenSpan(opened.name, opened.attributes)
        span.journal, span.id, span.start, span.counters = opened.journal, opened.id, opened.start, opened.counters
        span.recording = True
        span.thread = state_of(placement.host().thread, opened.ident)
        span.thread.span = span


def begin(name: str, attributes: dict[str, object], context: "Mapping[str, str]", run_id: str) -> None:
    """Begin the span of a process that was forked, and so had no start-up of its own."""
    runtime.process = placement.OpenProcess(name, attributes, context, run_id, from_birth=True)
    take_over()
    start_sampler()


def _outermost_frame() -> "FrameType":
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    return frame


def note_main_frame() -> None:
    frame = _outermost_frame()
    if frame.f_globals.get("__name__") in ("__main__", "runpy"):
        life.main_frame = frame


def before_new_run() -> None:
    if not runtime.journals:
        # A service may live through clock corrections and suspends. Between runs is the time to catch up.
        runtime.epoch = time.time_ns() - monotonic_ns()
    start_sampler()


def _end_measured(span: OpenSpan) -> None:
    """End a span with its CPU figures, however short it was."""
    if span.thread is per_thread.state:
        for key, value in span.thread.used_since(span.counters, now() - span.start).items():
            span.set(key, value)
    span.end()


@guarded
def begin_exit() -> None:
    """The main program has returned and its threads have ended. What follows is the cost of leaving."""
    if runtime.base is not None and life.exit is None:
        life.exit = OpenSpan("exit", {names.CATEGORY: names.EXIT}).begin(runtime.base)
        Current(life.exit).__enter__()


def at_exit() -> None:
    timed = _announce_teardown()
    _finish_at_exit()
    while before_shutdown:
        before_shutdown.pop()()
    if timed and timed.journal.path and (teardown := load("jobtrace.record.process.teardown")):
        teardown.time_it(timed.journal.path, timed.id, runtime.epoch)


@guarded
def _announce_teardown() -> OpenSpan | None:
    """The process span, if its teardown is to be timed. The shipper then waits for the process to go."""
    base = runtime.base
    # Only a process that has lasted can have built a heap that is slow to free.
    if base is None or not runtime.is_top_of_tree or now() - base.start <= _LASTING_NS:
        return None
    base.journal.record("leaving", now())
    return base


def note_exit(code: int) -> None:
    """The job has asked to leave. Once the main program has ended, as in an exit handler, that changes nothing."""
    if life.exit is not None:
        return
    life.requested_exits[per_thread.state.ident] = code
    if _outermost_frame().f_code is getattr(sys.excepthook, "__code__", None):
        life.hooks_code = code


def _finish_at_exit() -> None:
    error, base = getattr(sys, "last_value", None), runtime.base
    if isinstance(error, BaseException) and _escaped_main_program(error):
        if base is not None and life.hooks_code != 0:
            base.fail(error)
        finish(life.hooks_code if life.hooks_code is not None else -2 if isinstance(error, KeyboardInterrupt) else 1)
        return
    code = _exit_code()
    # multiprocessing runs a child's exit handlers itself, with the main program still on the stack.
    frame = life.main_frame if exit_frames.CAN_READ_FRAMES else None
    has_left = placement.may_have_raised_system_exit() if frame is None else frame is not _outermost_frame()
    if code is None and has_left and base is not None:
        base.set(names.EXIT_CODE_UNKNOWN, True)
    finish(code)


def _escaped_main_program(error: BaseException) -> bool:
    """Test runners and prompts also leave exceptions in sys.last_value."""
    traceback = error.__traceback__
    if hasattr(sys, "ps1") or (life.requested_exits and traceback is None):
        return False
    return traceback is None or (traceback.tb_frame.f_back is None and not exit_frames.has_returned(traceback.tb_frame))


@guarded
def _exit_code() -> int | None:
    frame, requests = life.main_frame, life.requested_exits
    if frame is not None and exit_frames.has_returned(frame):
        return 0
    if frame is not None and exit_frames.has_raised(frame):
        # Any earlier sys.exit() was caught.
        return exit_frames.literal_code(frame)
    # A future hands another thread's request on to the main one.
    return requests.get(per_thread.state.ident, next(iter(requests.copy().values()), None))


def set_exit_code(span: OpenSpan, code: int) -> None:
    span.set(names.EXIT_CODE, code)
    if code and span.error is None:
        span.error = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
        span.set(names.ERROR_TYPE, str(code))


@guarded
def finish(exit_code: int | None = None, wait_for_shipper: bool = True) -> None:
    """End this process's span and close its journals. Readers mark whatever is still open as unfinished."""
    settings = runtime.settings
    if settings is None or life.pid != os.getpid():
        return
    deadline = monotonic_ns() / 1e9 + settings.flush_timeout
    stop_sampler()
    while runtime.before_finish:
        guarded(runtime.before_finish.pop())(max(0.0, deadline - monotonic_ns() / 1e9))
    sampler_thread.forget()
    base = runtime.base
    if life.exit is not None:
        life.exit.end()
    life.exit = life.main_frame = None
    if base is not None:
        if exit_code is not None:
            set_exit_code(base, exit_code)
        for key, value in totals().items():
            base.set(key, value)
        _end_measured(base)
    runtime.settings = runtime.base = runtime.process = None
    for journal in runtime.journals[:]:
        journal.close(*per_thread.state.counters)
    if wait_for_shipper and settings.owns_shipper:
        from jobtrace.record.journal import outbox

        outbox.flush(settings, deadline - monotonic_ns() / 1e9)
    if base is None or names.ROOT in base.attributes or names.RUN_ID in base.attributes:
        placement.sweep_if_due(settings)


def totals() -> dict[str, object]:
    return {} if runtime.process is None else runtime.process.totals()


@guarded
def _after_fork() -> None:
    global life
    settings = runtime.settings
    for forget in runtime.after_fork:
        forget()
    if settings is None:
        life = Life()
        forget_threads()
        placement.forget_host()
        return
    parent, before = current_span(), life
    # The parent's journal can't be written from here, so use the nearest span that is already in it.
    while parent is not None and not parent.id:
        parent = parent.parent
    for journal in runtime.journals[:]:
        journal.abandon()
    # Only now: this notes the handover in the span's journal, whose mapping the parent is still writing to.
    context = context_of(parent)
    runtime.is_top_of_tree = False
    runtime.journals.clear()
    runtime.base = runtime.process = None
    active_span.set(None)
    forget_threads()
    runtime.before_finish.clear()
    runtime.on_tick.clear()
    placement.forget_host()
    settings.owns_shipper = False
    life = Life()
    life.main_frame = before.main_frame
    if context and not before.child_will_exec:
        settings.service = False
        begin(before.child_name or "fork", before.child_attributes, context, "")


# Even while tracing is off: a forked child may be the first to call install().
os.register_at_fork(after_in_child=_after_fork)
