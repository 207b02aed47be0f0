"""Where trio keeps its tasks. Nothing is patched."""

from types import FrameType, ModuleType
from typing import Any

from jobtrace.instrument.internals import event_loops

_MOST_COMPARED = 256
_BENEATH_A_SLEEP = ("sleep_until", "sleep_forever")


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _only_suspends(frame: FrameType) -> bool:
    return _module(frame).startswith("trio._core.") or frame.f_code.co_name in _BENEATH_A_SLEEP


class _Trio(event_loops.EventLoop):
    idles_in = "trio._core._io_"
    # The first has the end of a nursery.
    signals = ("trio._core._run", "trio._sync", "trio._channel")
    sockets = ("trio._socket",)

    def __init__(self, frame: FrameType) -> None:
        self.loop = frame.f_locals.get("runner")

    def main_task(self, frame: FrameType) -> object:
        return getattr(self.loop, "main_task", None)

    def tasks(self) -> list[Any]:
        return list(getattr(self.loop, "tasks", ()))

    def frames_of(self, task: Any, follow_tasks: bool = True) -> list[FrameType]:
        frames = [frame for frame, _ in event_loops.chain_of(getattr(task, "coro", None))]
        while len(frames) > 1 and _module(frames[-2]).startswith("trio.") and _only_suspends(frames[-1]):
            frames.pop()
        return frames

    def queuing_for(self, frame: FrameType) -> str:
        if _module(frame) == "trio._sync" and frame.f_code.co_name.startswith("acquire"):
            return "lock" if "Lock" in type(frame.f_locals.get("self")).__name__ else "semaphore"
        return {("trio._timeouts", "sleep"): "sleep", ("trio._channel", "send"): "room"}.get(
            (_module(frame), frame.f_code.co_name), ""
        )

    def held_up(self) -> tuple[int, float, int, int]:
        """A task that is due in this turn of the loop has been given the value that it will go on with."""
        tasks = self.tasks()[:_MOST_COMPARED]
        ready = sum([getattr(task, "_next_send_fn", None) is not None for task in tasks])
        return ready, 0.0, 0, ready


def attach(module: ModuleType) -> None:
    event_loops.kinds["trio._core._run", "run"] = _Trio
