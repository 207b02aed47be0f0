"""Looks into an event loop's private state from the sampler's thread. Whatever is missing reads as nothing to see."""

import sys

from jobtrace.record.compat.private_modules import private_copy
from jobtrace.record.compat.real import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

_gc: "Any" = private_copy("gc")
_HAVE_LOCKS = ("asyncio.locks", "anyio._backends._asyncio")
_AWAITED_DEPTH = 8
_MAX_GATHERED = 1000
_TRUSTED_S_PER_TASK = 0.0005
_crowded_until = 0.0


class EventLoop:
    """A running loop of asyncio's. An integration adds a subclass to `kinds` for another sort. It keeps no frame."""

    # How the module's name begins in which its thread waits for something to do.
    idles_in = "selectors"
    # Likewise, for a task's innermost frame: it awaits what only another task can bring about, or a socket.
    signals: tuple[str, ...] = ("asyncio.queues", "asyncio.locks")
    sockets: tuple[str, ...] = ("asyncio.streams", "asyncio.selector_events", "asyncio.base_events")

    def __init__(self, frame: "FrameType") -> None:
        """`frame` is the one that runs it. Reading that frame's own variables would keep the last callback alive."""
        self.loop: Any = None if frame.f_back is None else frame.f_back.f_locals.get("self")

    def main_task(self, frame: "FrameType") -> object:
        """The task that it runs for, if this frame, at or above the one that runs it, tells."""
        return frame.f_locals.get("future") if frame.f_code.co_name == "run_until_complete" else None

    def tasks(self) -> "list[Any]":
        """The unfinished ones."""
        try:
            return [] if self.loop is None else list(sys.modules["asyncio.tasks"].all_tasks(self.loop))
        except (AttributeError, KeyError, RuntimeError):
            return []

    def frames_of(self, task: "Any", follow_tasks: bool = True) -> "list[FrameType]":
        """An idle loop's stack says nothing. These are the frames of a task and those it awaits, outermost first."""
        return [frame for frame, _ in _awaiting(task, follow_tasks)]

    def is_signal(self, module: str, function: str) -> bool:
        return module.startswith(self.signals)

    def handled_in(self, task: "Any") -> object:
        """The exception that its innermost coroutine with one is handling. A coroutine refers to that last."""
        # In Python 3.10 the exception's traceback follows it.
        at = -2 if sys.version_info < (3, 11) else -1
        held = [each for _, coroutine in _awaiting(task, True) for each in _gc.get_referents(coroutine)[at:][:1]]
        return next((each for each in reversed(held) if issubclass(type(each), Exception)), None)

    def queuing_for(self, frame: "FrameType") -> str:
        """What a task's innermost frame is waiting for: "lock", "semaphore", "sleep", "room" in a queue, or none."""
        if frame.f_code.co_name == "put" and frame.f_globals.get("__name__") == "asyncio.queues":
            return "room"
        if frame.f_code.co_name == "sleep" and frame.f_globals.get("__name__") == "asyncio.tasks":
            return "sleep"
        if frame.f_code.co_name != "acquire" or frame.f_globals.get("__name__") not in _HAVE_LOCKS:
            return ""
        return "semaphore" if "_value" in frame.f_code.co_names else "lock"

    def held_up(self) -> tuple[int, float, int, int]:
        """The callbacks that are ready, how overdue its first timer is, and its other tasks: on sockets, and in all."""
        timers = getattr(self.loop, "_scheduled", ())[:1]
        late = time.monotonic() - timers[0]._when if timers and not timers[0]._cancelled else 0.0
        # One descriptor is the loop's own.
        watched = len(getattr(getattr(self.loop, "_selector", None), "_fd_to_key", "x")) - 1
        others = self._other_tasks() if watched or late > 0 else 0
        return len(getattr(self.loop, "_ready", ())), max(0.0, late), min(watched, others), others

    def _other_tasks(self) -> int:
        """With none, its sockets are only connections kept for later. Many are dear to count, and stay many."""
        global _crowded_until
        if time.monotonic() < _crowded_until:
            return _MAX_GATHERED
        tasks = len(self.tasks())
        _crowded_until = time.monotonic() + tasks * _TRUSTED_S_PER_TASK
        return tasks - 1 if tasks else _MAX_GATHERED


# By the module and name of the function that runs one.
kinds: dict[tuple[str, str], type[EventLoop]] = {("asyncio.base_events", "_run_once"): EventLoop}


def chain_of(coroutine: object) -> "Iterator[tuple[FrameType, object]]":
    """Its frame and those of the coroutines that it awaits, outermost first, each with its coroutine."""
    while (step := _step_into(coroutine))[0] is not None:
        yield step[0], coroutine
        coroutine = step[1]


def _awaiting(task: "Any", follow_tasks: bool) -> "Iterator[tuple[FrameType, object]]":
    for _ in range(_AWAITED_DEPTH):
        chain = list(chain_of(getattr(task, "_coro", None)))
        yield from chain
        last = chain[-1][0] if chain else None
        task = getattr(task, "_fut_waiter", None) if follow_tasks else None
        if task is None:
            return
        group: Any = getattr(task, "_children", ()) if type(task).__name__ == "_GatheringFuture" else ()
        if last is not None and str(last.f_globals.get("__name__")) in ("asyncio.tasks", "asyncio.taskgroups"):
            # wait(), wait_for() and TaskGroup await a plain future, and have their tasks beside it.
            held = last.f_locals
            group = group or held.get("fs") or getattr(held.get("self"), "_tasks", ()) or [held.get("fut")]
        if type(group) in (list, set) and group and group != [None]:
            pending = (each for each in list(group)[:_MAX_GATHERED] if getattr(each, "_state", "") == "PENDING")
            task = next(pending, None)


def _step_into(awaited: object) -> "tuple[Any, object]":
    """Its frame, and what it awaits in turn."""
    if type(awaited).__name__ == "async_generator_asend":
        # What `async for` awaits has no attribute for its generator.
        generator = _gc.get_referents(awaited)[0]
        return getattr(generator, "ag_frame", None), getattr(generator, "ag_await", None)
    return getattr(awaited, "cr_frame", None), getattr(awaited, "cr_await", None)
