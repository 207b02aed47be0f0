"""The span of this process, from its creation to its exit. The one owner of fork and exit handling."""

import atexit
import os
import sys
from time import monotonic_ns, process_time_ns, time_ns

from jobtrace import conventions as names
from jobtrace.record import runs, system
from jobtrace.record.commands import describe_python
from jobtrace.record.runtime import active_span, guarded, now, runtime
from jobtrace.record.spans import Current, Span, ThreadState, current_span, per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from types import FrameType

    from jobtrace.record.settings import Settings


class Life:
    """What is known of this process between start() and finish()."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.startup: Span | None = None
        self.exit: Span | None = None
        self.throttling = (0, 0, 0)
        # The outermost frame of the main program, and the last code given to sys.exit().
        self.main_frame: FrameType | None = None
        self.requested_exit: int | None = None
        # What a child created by the coming fork should call itself, and whether it will exec at once.
        self.child_name = ""
        self.child_attributes: dict[str, object] = {}
        self.child_will_exec = False


life = Life()
# Integrations' last words, run before the process's span ends. They get the seconds that they may take.
before_finish: "list[Callable[[float], object]]" = []
_hooks_registered = False


def start(settings: "Settings", at_startup: bool) -> None:
    global _hooks_registered
    runtime.settings = settings
    if not _hooks_registered:
        atexit.register(_at_exit)
        os.register_at_fork(after_in_child=_after_fork)
    runs.connect_shipper(settings)
    if not settings.service:
        name, arguments = describe_python(sys.orig_argv)
        attributes: dict[str, object] = {
            names.COMMAND_ARGS: arguments,
            names.EXECUTABLE_NAME: os.path.basename(sys.executable or "python"),
        }
        span = begin(name, attributes, settings.context, settings.run_id, since_creation=not _hooks_registered)
        if at_startup:
            life.startup = Span("interpreter start-up", {names.CATEGORY: names.STARTUP}).begin(span, span.start)
            life.startup.counters = span.counters
        elif not _hooks_registered:
            _record_time_before_install(span)
    _hooks_registered = True


def _record_time_before_install(process_span: Span) -> None:
    """Before a prompt install() a program only starts and imports. Before a late one it may have done anything."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    life.main_frame = frame
    category: dict[str, object] = {names.CATEGORY: names.STARTUP} if now() - process_span.start < 5e8 else {}
    span = Span("before jobtrace.install()", category).begin(process_span, process_span.start)
    span.counters = process_span.counters
    span.end()


def begin(
    name: str, attributes: dict[str, object], context: "Mapping[str, str]", run_id: str, since_creation: bool = True
) -> Span:
    """Begin this process's span."""
    cpu, wait = counters = per_thread.state.refresh()
    moment = now()
    if since_creation:
        moment -= system.age_ns(runs.host().start_ticks, cpu + max(wait, 0))
        counters = (0, min(wait, 0))
        # The process is older than this program if it came by exec from a traced one.
        handover = os.environ.get("_JOBTRACE_EXEC", "").split(":")
        if len(handover) == 4 and handover[0] == str(os.getpid()) and all(map(str.isdigit, handover)):
            moment, counters = int(handover[1]), (int(handover[2]), int(handover[3]))
    life.throttling = runs.host().cgroup.throttling()
    span = Span(name, {names.ROLE: names.PROCESS, names.PID: os.getpid(), **attributes})
    runtime.base = runs.begin_in_context(span, context, run_id, moment)
    span.counters = counters
    span.thread.span = span
    return span


def ready() -> None:
    """Everything is patched, and the job's first line is next."""
    if runtime.base is not None:
        start_sampler()
    if life.startup is not None:
        _end_measured(life.startup)
        life.startup = None


def before_new_run() -> None:
    if not runtime.journals:
        # A service may live through clock corrections and suspends. Between runs is the time to catch up.
        runtime.epoch = time_ns() - monotonic_ns()
    start_sampler()


def start_sampler() -> None:
    if runtime.settings is not None and runtime.settings.sample:
        from jobtrace.record import sampler

        sampler.start()


def stop_sampler() -> bool:
    """Return whether it was running."""
    sampler = sys.modules.get("jobtrace.record.sampler")
    return sampler is not None and bool(sampler.stop())


def _end_measured(span: Span, at: int = 0) -> None:
    """End a span with its CPU figures, however short it was."""
    if span.thread is per_thread.state:
        for key, value in span.thread.used_since(span.counters, now() - span.start).items():
            span.set(key, value)
    span.end(at)


@guarded
def begin_exit() -> None:
    """The main program has returned and its threads have ended. What follows is the cost of leaving."""
    if runtime.base is not None and life.exit is None:
        life.exit = Span("exit", {names.CATEGORY: names.EXIT}).begin(runtime.base)
        Current(life.exit).__enter__()


@guarded
def _at_exit() -> None:
    if runtime.settings is not None:
        error = getattr(sys, "last_value", None)
        if isinstance(error, BaseException) and _escaped_main_program(error):
            if runtime.base is not None:
                runtime.base.fail(error)
            finish(-2 if isinstance(error, KeyboardInterrupt) else 1)
        else:
            finish(_exit_code())


def _escaped_main_program(error: BaseException) -> bool:
    """Test runners and prompts also leave exceptions in sys.last_value."""
    traceback = error.__traceback__
    if hasattr(sys, "ps1") or (life.requested_exit is not None and traceback is None):
        return False
    return traceback is None or (traceback.tb_frame.f_back is None and not _returned(traceback.tb_frame))


def _returned(frame: "FrameType") -> bool:
    # RETURN_VALUE, and RETURN_CONST where it exists.
    returns = {(3, 10): (83,), (3, 11): (83,), (3, 12): (83, 121), (3, 13): (36, 103)}.get(sys.version_info[:2], (35,))
    return frame.f_code.co_code[frame.f_lasti] in returns


def _exit_code() -> int | None:
    """Python keeps the code from exit handlers, so it is unknown after a bare `raise SystemExit`."""
    if life.main_frame is not None and _returned(life.main_frame):
        return 0
    return life.requested_exit


def set_exit_code(span: Span, code: int) -> None:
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
    while before_finish:
        guarded(before_finish.pop())(max(0.0, deadline - monotonic_ns() / 1e9))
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
    runtime.settings = runtime.base = None
    for journal in runtime.journals[:]:
        journal.close(*per_thread.state.counters)
    if wait_for_shipper and settings.owns_shipper:
        from jobtrace.record import shipping

        shipping.flush(settings, deadline - monotonic_ns() / 1e9)
    if base is None or names.ROOT in base.attributes or names.RUN_ID in base.attributes:
        _sweep_if_due(settings)


def totals() -> dict[str, object]:
    return {names.PROCESS_CPU_S: process_time_ns() / 1e9, **runs.host().cgroup.throttling_since(life.throttling)}


def _sweep_if_due(settings: "Settings") -> None:
    stamp = os.path.join(settings.folder, "swept")
    try:
        try:
            if abs(time_ns() - os.lstat(stamp).st_mtime_ns) < 3600e9:
                return
            os.utime(stamp, follow_symlinks=False)
        except FileNotFoundError:
            os.close(os.open(stamp, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            return
    except OSError:
        return
    from jobtrace.record import retention

    retention.sweep(settings.folder, settings.environ, seconds=0.25)


@guarded
def _after_fork() -> None:
    global life
    settings = runtime.settings
    if settings is None:
        return
    parent, before = current_span(), life
    # The parent's journal can't be written from here, so use the nearest span that is already in it.
    while parent is not None and not parent.id:
        parent = parent.parent
    context = runs.context_of(parent)
    for journal in runtime.journals:
        journal.abandon()
    runtime.journals.clear()
    runtime.base = None
    active_span.set(None)
    per_thread.state = ThreadState()
    before_finish.clear()
    runs.forget_host()
    settings.owns_shipper = False
    life = Life()
    life.main_frame = before.main_frame
    sampler = sys.modules.get("jobtrace.record.sampler")
    if sampler is not None:
        sampler.forget()
    if context and not before.child_will_exec:
        settings.service = False
        begin(before.child_name or "fork", before.child_attributes, context, "")
        ready()
