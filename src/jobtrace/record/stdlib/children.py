"""Wrappers for the os module's functions that start, replace and reap processes."""

import sys

from jobtrace.core import names
from jobtrace.record import system
from jobtrace.record.compat.real import monotonic_ns, os
from jobtrace.record.process import lifecycle
from jobtrace.record.runtime import guarded, is_own, now, runtime
from jobtrace.record.spans import Current, OpenSpan, current_span
from jobtrace.record.stdlib import child_cpu, spawns
from jobtrace.record.stdlib.spawns import Spawn, unreaped
from jobtrace.record.thread_state import per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Original = Callable[..., Any]

__jobtrace_frames__ = "wait"

_CAN_PEEK = sys.platform == "linux"
# waitid's flags for a wait that leaves the child to be reaped.
_PEEK = os.WEXITED | os.WNOWAIT if _CAN_PEEK else 0

_LONG_FORK_NS = 5_000_000
_LONGEST_ARGUMENT = 1 << 17


def is_command(argv: object) -> bool:
    """Anything else is left for the original function to refuse in its own words."""
    return isinstance(argv, list | tuple) and bool(argv) and all(isinstance(w, str | bytes | os.PathLike) for w in argv)


def _is_environment(environ: "Any") -> bool:
    if environ is os.environ or environ is None:
        return True
    return type(environ) is dict and all(isinstance(text, str | bytes) for item in environ.items() for text in item)


def system_(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    command = args[0] if len(args) == 1 and not kwargs else None
    prepared = spawns.prepare(["/bin/sh", "-c", command], os.environ, "os.system") if is_command([command]) else None
    if prepared is None or command is None:
        return original(*args, **kwargs)
    span, environ = prepared
    # system() takes no environment, and changing this process's own would race with its other threads.
    prefix = "".join(f"unset {name}; " for name in os.environ if name not in environ)
    for name, value in environ.items():
        if os.environ.get(name) != value:
            prefix += "export {}='{}'; ".format(name, value.replace("'", "'\\''"))
    if len(os.fsencode(prefix)) + len(os.fsencode(command)) >= _LONGEST_ARGUMENT:
        prefix = ""
    span.follow_descendants()
    before = os.times()
    try:
        status = original(prefix + os.fsdecode(command))
    except BaseException as error:
        span.refused(error)
        raise
    after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    span.finished(os.waitstatus_to_exitcode(status) if status >= 0 else 127, cpu_s)
    return status


def posix_spawn(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    usable = len(args) == 3 and is_command(args[1]) and _is_environment(args[2])
    usable = usable and (args[2] is not None or sys.version_info >= (3, 13))
    prepared = spawns.prepare(args[1], args[2], "posix_spawn") if usable else None
    if prepared is None:
        return original(*args, **kwargs)
    span, environ = prepared
    try:
        pid = original(args[0], args[1], environ, **kwargs)
    except BaseException as error:
        span.refused(error)
        raise
    span.started(pid)
    return pid


def fork(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    """The child's own span begins in the recorder's fork handler, under the span made current here."""
    span = spawns.claimed_spawn() or Spawn("fork", "fork").begin()
    parent = os.getpid()
    # Python warns about a fork while other threads run, and the job didn't start this one.
    was_sampling = lifecycle.stop_sampler()
    # The kernel copies the parent's page tables, which takes long if it is large.
    copying = OpenSpan(names.FORKING, {names.CATEGORY: names.STARTUP}, key=names.FORKING)
    copying.written_after_ns = _LONG_FORK_NS
    try:
        if span.recording:
            copying.begin(span.parent)
        with Current(span):
            result = _call_as_caller(original, args, kwargs)
    except BaseException as error:
        span.refused(error)
        raise
    finally:
        if os.getpid() == parent:
            copying.end()
            if was_sampling:
                lifecycle.start_sampler()
    if os.getpid() == parent:
        span.started(result if isinstance(result, int) else result[0])
    return result


def _call(function: "Original", args: "Any", kwargs: "Any") -> "Any":
    return function(*args, **kwargs)


def _call_as_caller(function: "Original", args: "Any", kwargs: "Any") -> "Any":
    """Call from a frame that has the file, line and module of the job's own call, where a warning should point."""
    frame = sys._getframe()
    while frame.f_back is not None and is_own(frame):
        frame = frame.f_back
    # The call is on the line after the `def`.
    code = _call.__code__.replace(co_filename=frame.f_code.co_filename, co_firstlineno=max(frame.f_lineno - 1, 0))
    return type(_call)(code, frame.f_globals)(function, args, kwargs)  # type: ignore[misc]


def execv(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    if len(args) == 2 and not kwargs and _can_exec(*args):
        return _exec(args[0], args[1], None)
    return original(*args, **kwargs)


def execve(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    if len(args) == 3 and not kwargs and _can_exec(*args[:2]) and args[2] is not None and _is_environment(args[2]):
        return _exec(*args)
    return original(*args, **kwargs)


def _can_exec(path: object, argv: "Any") -> bool:
    """os.execvp tries every folder of the PATH in turn."""
    return is_command([path]) and is_command(argv) and bool(argv[0]) and os.access(path, os.X_OK)  # type: ignore[arg-type]


def _exec(path: "Any", argv: "Any", asked: "Any") -> "Any":
    was_sampling = lifecycle.stop_sampler()
    environ = _hand_over(path, asked)
    try:
        return os.execve(path, argv, environ or (os.environ if asked is None else asked))
    except OSError as error:
        if asked is None:
            # execv's errors name no file.
            del error.filename
        raise
    finally:
        for journal in runtime.journals:
            journal.record("resume", now())
        if runtime.base is not None:
            runtime.base.note({names.REPLACED_BY: ""})
        if was_sampling:
            lifecycle.start_sampler()


@guarded
def _hand_over(path: "Any", asked: "Any") -> dict[str, str]:
    environ = spawns.environment(asked)
    spawns.add_context(environ, runtime.base or current_span())
    cpu, wait = per_thread.state.refresh()
    moment = now()
    environ["_JOBTRACE_EXEC"] = f"{os.getpid()}:{moment}:{cpu}:{max(wait, 0)}"
    if runtime.settings is not None and runtime.settings.owns_shipper:
        # The next program takes over the duty to wait for the last flush.
        environ["_JOBTRACE_SHIPPER_OWNER"] = str(os.getpid())
    if runtime.base is not None:
        used = runtime.base.thread.used_since(runtime.base.counters, moment)
        runtime.base.note({**used, **lifecycle.totals(), names.REPLACED_BY: os.path.basename(os.fsdecode(path))})
    for journal in runtime.journals:
        journal.record("exec", moment, runtime.base.id if runtime.base else "")
        journal.write_waiting_now()
    return environ


def wait(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    return original(*args, **kwargs) if args or kwargs else _reap(os.waitpid, -1, 0)


def waitpid(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    """An executor may poll its workers many times a second, so that case calls no helpers."""
    if kwargs or len(args) != 2 or not type(args[0]) is type(args[1]) is int:
        return original(*args, **kwargs)
    pid, options = args
    if pid > 0:
        span = unreaped.get(pid)
        if span is None:
            return original(pid, options)
        if options == os.WNOHANG and _CAN_PEEK and os.waitid(os.P_PID, pid, _PEEK | options) is None:
            span.polled = monotonic_ns() + runtime.epoch
            return 0, 0
    return _reap(os.waitpid, pid, options)


def wait3(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    return _reap(os.wait4, -1, *args) if len(args) == 1 and not kwargs else original(*args, **kwargs)


def wait4(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    is_usual = len(args) == 2 and type(args[0]) is type(args[1]) is int and not kwargs
    return _reap(os.wait4, *args) if is_usual else original(*args, **kwargs)


def waitid(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    if os.getpid() == 1 and len(args) == 3 and args[0] == os.P_ALL and isinstance(args[2], int):
        from jobtrace.record.process.reaping import next_child

        if (pid := next_child(args[2])) > 0:
            args = (os.P_PID, pid, args[2])
    return original(*args, **kwargs)


def _reap(wait: "Original", target: int, options: int) -> "Any":
    if target == -1 and os.getpid() == 1:
        from jobtrace.record.process.reaping import next_child

        target = next_child(options | os.WEXITED)
    times, late = _peek(target, options)
    result, cpu_s, peak_bytes = child_cpu.while_reaping(wait, target, options, has_ended=times is not None)
    pid, status = result[:2]
    if not pid:
        spawns.note_running(target)
    span = unreaped.get(pid)
    if span is not None and (os.WIFEXITED(status) or os.WIFSIGNALED(status)):
        span.finished(os.waitstatus_to_exitcode(status), cpu_s, times, late, peak_bytes)
    return result


def _peek(pid: int, options: int) -> tuple[tuple[int, int] | None, bool]:
    """Wait without reaping, because a child's scheduler times go with it. Also say if it had already gone."""
    if pid not in unreaped or options not in (0, os.WNOHANG) or not _CAN_PEEK:
        return None, False
    try:
        late = os.waitid(os.P_PID, pid, _PEEK | os.WNOHANG) is not None
        if not late and (options or os.waitid(os.P_PID, pid, _PEEK) is None):
            return None, False
    except ChildProcessError:
        return None, False
    return system.scheduler_times(str(pid)), late
