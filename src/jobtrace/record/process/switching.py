"""Shortens the time that a thread waits for the GIL before it asks for it.

That wait of 5 ms starts again whenever the holder lets go, however briefly. So a loop that logs, reads or queries
more often than that is never asked. The sampler then gets the GIL only in those calls, and only when it wakes in time,
which on an idle machine may be never. It can change nothing until it has the GIL, so the interval must be short before
such a loop begins. It is therefore kept short for as long as no other thread is there to notice.

A job that has set an interval of its own is left to it.
"""

import _thread
import sys

from jobtrace.record import patching
from jobtrace.record.process.long_calls import SOON_S
from jobtrace.record.process.sampler_thread import ROUNDING_S, USUAL_S
from jobtrace.record.runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

USUAL_NS = 5_000_000
# No job chooses these, so they are known as ours even where one has saved the interval and set it again.
# A waiter wakes this often for as long as native code keeps the GIL, so the first is only for when it is needed.
AT_ONCE_S = 1e-6 * 3
_OURS = AT_ONCE_S, SOON_S
# A test for races may choose this one too, so it counts as ours only in the moments when it is in use.
_LEAST_S = 1e-6

get_interval, set_interval = sys.getswitchinterval, sys.setswitchinterval
_has_gil: "Callable[[], bool]" = getattr(sys, "_is_gil_enabled", lambda: True)

# Threads that never run the job's code. A short interval could bring out a race between any others.
_bystanders: set[int] = set()
# Those that the interpreter may not have counted yet.
_starting: set[int] = set()
_is_wanted, _short_s = False, SOON_S
_ours: tuple[float, ...] = _OURS
# The interpreter's count of threads has the sampler's and not the main one. A fork doesn't reset it.
_count_when_alone = 1


def keep_short(is_wanted: bool) -> None:
    """Say whether the sampler's next wait should be short."""
    global _is_wanted
    _is_wanted = is_wanted
    _settle()


def keep_shortest(is_wanted: bool) -> None:
    """Say how short. A loop that lets go of the GIL every 0.1 ms is never asked for it either."""
    global _short_s
    _short_s = AT_ONCE_S if is_wanted else SOON_S
    _settle()


def before_thread(thread: object, is_bystander: bool) -> None:
    if is_bystander:
        _bystanders.add(id(thread))
    _starting.add(id(thread))
    _settle()


def after_start(thread: object) -> None:
    _starting.discard(id(thread))
    _settle()


def at_threads_end(thread: object) -> None:
    _bystanders.discard(id(thread))
    _settle(leaving=1)


def _settle(leaving: int = 0) -> None:
    if _is_wanted and _thread._count() + len(_starting) - leaving <= _count_when_alone + len(_bystanders):
        shorten(_short_s)
    else:
        restore()


def _forget() -> None:
    global _count_when_alone, _short_s, _ours
    _count_when_alone, _short_s = _thread._count() + 1, SOON_S
    _bystanders.clear()
    _starting.clear()
    keep_short(False)
    _ours = _OURS


def can_shorten() -> bool:
    return get_interval() in (USUAL_S, *_ours) and _has_gil() and patching.is_in_use()


def shorten(seconds: float) -> None:
    if can_shorten():
        if sys.getswitchinterval is get_interval:
            patching.wrap(sys, "getswitchinterval", _as_the_job_left_it)
        if sys.setswitchinterval is set_interval:
            patching.wrap(sys, "setswitchinterval", _leave_to_the_job)
        set_interval(seconds + ROUNDING_S)


def is_short() -> bool:
    return get_interval() in _ours


def restore() -> None:
    if get_interval() in _ours:
        set_interval(USUAL_S)


def hurried(function: "Callable[..., object]", *args: object) -> None:
    """Call a function that lets go of the GIL, and have it back at once. Not among several busy threads.

    Afterwards the job may take the GIL just as promptly, so hold none of its frames for the rest of the tick.
    """
    global _ours
    try:
        if can_shorten():
            # Any longer wait goes through a timer, and that takes longer than many a loop keeps the GIL.
            _ours = *_OURS, _LEAST_S
            shorten(_LEAST_S)
        function(*args)
    finally:
        _settle()
        _ours = _OURS


def _as_the_job_left_it(original: "Callable[..., float]", /, *args: object, **kwargs: object) -> float:
    before = _ours
    interval = original(*args, **kwargs)
    return USUAL_S if interval in before or interval in _ours else interval


def _leave_to_the_job(original: "Callable[..., None]", /, *args: object, **kwargs: object) -> None:
    global _ours
    original(*args, **kwargs)
    _ours = _OURS


runtime.after_fork.append(_forget)
