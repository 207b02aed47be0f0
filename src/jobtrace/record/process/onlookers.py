"""Keeps the sampler's thread from the job's own tools: a profiler, and a dump of its threads."""

import sys

from jobtrace.record import patching
from jobtrace.record.compat.trace_functions import steps_to_go_unwatched
from jobtrace.record.process import lifecycle, sampler_thread
from jobtrace.record.runtime import is_own

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Thread
    from types import FrameType, ModuleType


def attach(module: "ModuleType") -> None:
    """From Python 3.12, cProfile is told of every thread's calls, and keeps one stack for them all."""
    if sys.version_info >= (3, 12) and (unwatched := steps_to_go_unwatched()) is not None:
        sampler_thread.first_steps = unwatched
        if lifecycle.stop_sampler():
            lifecycle.start_sampler()


def hide_from_dumps(threading: "ModuleType") -> None:
    """A dump often looks each of these threads up in `threading`, which doesn't know the sampler's."""
    patching.wrap(sys, "_current_frames", _frames_of_the_job)
    # An audit hook or a finaliser of the job's may run in that thread and log, and `threading` then lists it.
    patching.wrap(threading, "enumerate", _threads_of_the_job)
    patching.wrap(threading, "active_count", _count_of_the_job)


def _threads_of_the_job(original: "Callable[..., list[Thread]]", /, *args: object, **kwargs: object) -> object:
    ours = sampler_thread.idents()
    return [thread for thread in original(*args, **kwargs) if thread.ident not in ours]


def _count_of_the_job(original: "Callable[..., int]", /, *args: object, **kwargs: object) -> int:
    known = getattr(sys.modules.get("threading"), "_active", ())
    return original(*args, **kwargs) - sum([ident in known for ident in sampler_thread.idents()])


def _frames_of_the_job(original: "Callable[..., dict[int, FrameType]]", /, *args: object, **kwargs: object) -> object:
    frames = original(*args, **kwargs)
    for ident in frames.keys() & sampler_thread.idents():
        del frames[ident]
    for ident, frame in frames.items():
        if frame is sys._getframe():
            while is_own(frame) and frame.f_back is not None:
                frames[ident] = frame = frame.f_back
    return frames
