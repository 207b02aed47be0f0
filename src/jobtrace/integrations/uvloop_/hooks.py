"""Gives the running loop a frame for the sampler to find, and traces the children that libuv starts."""

from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from jobtrace.instrument import Arguments, Keywords, argument, guarded, wrap
from jobtrace.instrument.internals import Spawn, event_loops, is_command, lifecycle, spawns

_MOST_COMPARED = 256


class _Uvloop(event_loops.EventLoop):
    idles_in = __name__

    def __init__(self, frame: FrameType) -> None:
        self.loop = frame.f_locals.get("loop")

    def main_task(self, frame: FrameType) -> object:
        return frame.f_locals.get("task") if frame.f_globals.get("__name__") == "asyncio.runners" else None

    def held_up(self) -> tuple[int, float, int, int]:
        """Its timers and sockets are out of sight, so only the tasks that have been woken count. One is running."""
        tasks = self.tasks()
        waiters = [task._fut_waiter for task in tasks[:_MOST_COMPARED]]
        woken = max(0, sum([waiter is None or waiter._state != "PENDING" for waiter in waiters]) - 1)
        return woken, 0.0, 0, (len(tasks) - 1) * bool(woken)


def attach(module: ModuleType) -> None:
    event_loops.kinds[__name__, _run.__name__] = _Uvloop
    wrap(module, "Loop.run_forever", _run)
    wrap(module, "Loop.subprocess_exec", _execute)
    wrap(module, "Loop.subprocess_shell", _in_a_shell)


def _run(wrapped: Callable[..., Any], loop: Any, args: Arguments, kwargs: Keywords) -> Any:
    return wrapped(*args, **kwargs)


def _execute(wrapped: Callable[..., Any], loop: Any, args: Arguments, kwargs: Keywords) -> Any:
    return _spawn(args[1:], wrapped, loop, args, kwargs)


def _in_a_shell(wrapped: Callable[..., Any], loop: Any, args: Arguments, kwargs: Keywords) -> Any:
    return _spawn(("/bin/sh", "-c", argument(args, kwargs, 1, "cmd")), wrapped, loop, args, kwargs)


async def _spawn(argv: Arguments, wrapped: Callable[..., Any], loop: Any, args: Arguments, kwargs: Keywords) -> Any:
    given, preexec = kwargs.get("env"), kwargs.get("preexec_fn")
    # Anything else is left for uvloop to refuse.
    is_plain = given is None or (isinstance(given, dict) and all(isinstance(w, str | bytes) for w in given.values()))
    prepared = spawns.prepare(argv, given, "subprocess") if is_plain and is_command(argv) else None
    if prepared is None:
        return await wrapped(*args, **kwargs)
    span, environ = prepared
    ours: dict[str, object] = {"env": environ}
    if given is None and callable(preexec):
        ours = {"preexec_fn": spawns.after_changing_environment(environ, preexec)}
    # uvloop runs Python's fork handlers in the child. It forks before it first gives way to the loop.
    life = lifecycle.life
    life.child_will_exec = True
    loop.call_soon(setattr, life, "child_will_exec", False)
    try:
        transport, protocol = await wrapped(*args, **{**kwargs, **ours})
    except BaseException as error:
        span.refused(error)
        raise
    finally:
        life.child_will_exec = False
    _follow(span, transport)
    return transport, protocol


@guarded
def _follow(span: Spawn, transport: Any) -> None:
    span.started(transport.get_pid())
    span.is_watched = True
    transport._wait().add_done_callback(lambda ended: ended.cancelled() or span.finished(ended.result(), late=True))
