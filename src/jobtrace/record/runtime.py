"""The recorder's process-wide state, and the guard that keeps its faults away from the job."""

import sys

from jobtrace.record.compat.real import create_empty, monotonic_ns, os, time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, ParamSpec, TypeVar

    from jobtrace.record.journal.writer import Journal
    from jobtrace.record.process.placement import OpenProcess
    from jobtrace.record.settings import Settings
    from jobtrace.record.spans import OpenSpan

    P = ParamSpec("P")
    R = TypeVar("R")


class Runtime:
    def __init__(self) -> None:
        # None while tracing is off.
        self.settings: Settings | None = None
        # This process's span as first written, and whether the rest of the recorder is yet to load. See `dormancy`.
        self.process: OpenProcess | None = None
        self.dormant = self.waking = False
        self.wake: Callable[[], object] = bool
        self.on_waking: list[Callable[[], object]] = []
        # The parent of spans that have no other: the process's span. None in a service.
        self.base: OpenSpan | None = None
        self.journals: list[Journal] = []
        # Times are this plus the monotonic clock, so that a step of the wall clock can't bend a span.
        self.epoch = time.time_ns() - monotonic_ns()
        # A process inherits the fact that a warning was printed, so that a whole tree prints one line.
        self.warned = "_JOBTRACE_WARNED" in os.environ
        # Whoever creates this file may print that line: children started earlier can't inherit the fact.
        self.warning_mark = os.environ.get("_JOBTRACE_WARNING_MARK", "")
        self.is_top_of_tree = not self.warning_mark
        self.write_failed = self.is_debugging = False
        # Set at each of the sampler's ticks, so that quick calls which never fold get a line now and then.
        self.wants_origin = False
        # Children that have started and that nobody has waited for, by pid.
        self.unreaped: dict[int, Any] = {}
        # What the job's author knows a file by, where its code was compiled under a temporary name.
        self.file_names: dict[str, str] = {}
        # Last words, run before the process's span ends. They get the seconds that they may take.
        self.before_finish: list[Callable[[float], object]] = []
        # Run by the sampler's thread, for whatever has something to poll.
        self.on_tick: list[Callable[[], object]] = []
        # Run in a forked child, to forget what was the parent's. `lifecycle` alone calls them.
        self.after_fork: list[Callable[[], object]] = []


runtime = Runtime()


def at_finish(callback: "Callable[[float], object]") -> None:
    """Call back once before this process's span ends, with the seconds that the callback may take."""
    if callback not in runtime.before_finish:
        runtime.before_finish.append(callback)


def known_as(file: str) -> str:
    return runtime.file_names.get(file, file)


def now() -> int:
    """Nanoseconds since the Unix epoch, never decreasing."""
    return monotonic_ns() + runtime.epoch


def load(name: str) -> "Any":
    """One of jobtrace's modules that load on first use, or None if it can't be had whole just now.

    A handler may have interrupted that very import, or the job be out of descriptors or unable to read jobtrace.
    """
    try:
        __import__(name)
        module = sys.modules[name]
    except (ImportError, AttributeError, KeyError, NameError):
        return None
    except OSError as error:
        reraise_if_the_jobs(error)
        return None
    return None if getattr(module.__spec__, "_initializing", False) else module


def is_own(frame: "FrameType") -> bool:
    return str(frame.f_globals.get("__name__")).startswith("jobtrace.")


def warn(message: str) -> None:
    """Print the one line that jobtrace allows itself."""
    # In a process that started without stderr, its number may be one of the job's files.
    if runtime.warned or sys.__stderr__ is None:
        return
    runtime.warned = True
    if runtime.warning_mark and not _is_first_to_warn(runtime.warning_mark):
        return
    _say(message)


def debug(message: str) -> None:
    if runtime.is_debugging and sys.__stderr__ is not None:
        _say(f"[{os.getpid()}] {message}")


def _say(message: str) -> None:
    printable = "".join(char if char.isprintable() else " " for char in message)
    try:
        os.write(2, f"jobtrace: {printable}\n".encode())
    except OSError:
        pass


def _is_first_to_warn(mark: str) -> bool:
    """The disk may have no room even for an empty file, or the run's folder may be another user's."""
    spare = f"/dev/shm/jobtrace-{os.path.basename(mark)}"
    if os.path.exists(spare):
        return False
    for path in (mark,) if runtime.is_top_of_tree else (mark, spare):
        try:
            create_empty(path)
        except FileExistsError:
            return False
        except OSError:
            continue
        break
    return True


def reraise_if_the_jobs(error: Exception) -> None:
    """Unless a call has failed or been refused, it is the job's own signal handler that raised, as an alarm's does."""
    if not (isinstance(error, OSError) and error.errno is not None) and not _is_refusal(error):
        raise error


def _is_refusal(error: Exception) -> bool:
    """An audit hook refuses a call by raising. It is known by having been given the event's name."""
    traceback = error.__traceback__
    while traceback is not None and is_own(traceback.tb_frame):
        traceback = traceback.tb_next
    given = () if traceback is None else list(traceback.tb_frame.f_locals.values())
    return any(type(value) is str and value in ("open", "mmap.__new__") for value in given)


def fault(error: Exception) -> None:
    """Report a bug in jobtrace. The project's tests set _JOBTRACE_STRICT so that such a bug fails them."""
    if "_JOBTRACE_STRICT" in os.environ and not isinstance(error, RecursionError | MemoryError):
        raise error
    place = ""
    traceback = error.__traceback__
    while traceback is not None:
        place = f"{traceback.tb_frame.f_code.co_filename}:{traceback.tb_lineno}"
        traceback = traceback.tb_next
    warn(f"internal error ({type(error).__name__} at {place}); the job goes on, but spans may be missing")


def guarded(function: "Callable[P, R]") -> "Callable[P, R | None]":
    """Make `function` return None instead of raising. For jobtrace's own code, never around the job's."""

    def call(*args: "P.args", **kwargs: "P.kwargs") -> "R | None":
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if raised_by_signal_handler(error):
                raise
            fault(error)
            return None

    call.__name__ = getattr(function, "__name__", "guarded")
    call.__doc__ = function.__doc__
    return call


def raised_by_signal_handler(error: BaseException) -> bool:
    """A job's handler, such as an alarm's, can raise in the middle of our code. That error belongs to the job."""
    import _signal  # type: ignore[import-not-found]

    handlers = {getattr(_signal.getsignal(number), "__code__", None) for number in _signal.valid_signals()}
    traceback = error.__traceback__
    while traceback is not None:
        frame, traceback = traceback.tb_frame, traceback.tb_next
        if frame.f_code in handlers:
            return True
        # One that is a partial, or has already put the old handler back, is known by having been given a frame.
        for value in () if is_own(frame) else list(frame.f_locals.values()):
            if type(value[-1] if type(value) is tuple and value else value) is type(frame):
                return True
    return False
