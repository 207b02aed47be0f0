"""Follows the descendants of a child that isn't Python, from /proc alone, and writes a span for each that lasts."""

import _thread

from jobtrace.core import names
from jobtrace.record.compat.green import native
from jobtrace.record.compat.real import os, time
from jobtrace.record.probes.descendants.output import UnreadOutput, note_holder
from jobtrace.record.probes.descendants.peers import CPU_PARTS, Table
from jobtrace.record.probes.descendants.processes import Process, children_of_thread
from jobtrace.record.probes.descendants.stages import Recording, Stage
from jobtrace.record.runtime import now
from jobtrace.record.spans import OpenSpan

_SHORTEST_PAUSE_NS = 80_000_000
# Looks take at most one part in this many of the time of the thread that makes them.
_WALL_PARTS = 3
_new_lock = native(_thread, "allocate_lock")


class Descendants:
    """One thread looks, and another may end it. Neither waits for the other: whoever has the lock does the ending."""

    def __init__(self, command: OpenSpan, pid: int) -> None:
        """Without a pid, the child is the newest of the thread that began `command`."""
        self._command, self._pid = command, pid
        self._top: Stage | None = None
        self._lock = _new_lock()
        self._unread = UnreadOutput(command)
        # When its parent was done with it, and when it was first seen to have gone.
        self._ended = self._gone = 0
        self.is_worth_a_look = True

    def look(self) -> None:
        if self._lock.acquire(False):
            try:
                if not self._ended:
                    self._look()
            finally:
                self._lock.release()
        self._end_if_asked()

    def _look(self) -> None:
        moment = now()
        if self._gone:
            self.is_worth_a_look = False
            if self._is_uncollected():
                note_holder(self._command, self._pid, self._gone)
            return
        top = self._top = self._top or self._find_top()
        if top is not None and top.look(moment):
            self._unread.look(top, moment)
            self.is_worth_a_look = not top.is_python or bool(top.children)
        else:
            # Most commands are collected before the next look.
            self._gone, self.is_worth_a_look = moment, self._is_uncollected()
            self._unread.end(moment)

    def _is_uncollected(self) -> bool:
        process = Process(self._pid)
        return not process.refresh() and process.parent_pid == os.getpid()

    def _find_top(self) -> Stage | None:
        command = self._command
        for pid in [self._pid] if self._pid else children_of_thread("self", command.thread.id)[-1:]:
            process = Process(pid)
            # /proc may be that of another pid namespace, where the number is someone else's.
            if process.refresh() and process.parent_pid == os.getpid():
                return Stage.of_command(Recording(command), process, str(command.attributes.get(names.EXECUTABLE_NAME)))
        return None

    def end(self, moment: int) -> None:
        self._ended = moment
        self._end_if_asked()

    def _end_if_asked(self) -> None:
        # The lock is never given back, so this happens once.
        if self._ended and self._lock.acquire(False) and self._top is not None:
            self._top.end_command(self._ended)
            self._unread.end(self._ended)


class Pace:
    """When the next look at all the children is due."""

    def __init__(self) -> None:
        self.due = 0
        self._last_pause = _SHORTEST_PAUSE_NS

    def look_at(self, everyone: list[Descendants]) -> None:
        began, cpu = now(), time.thread_time_ns() - Table.cost
        for descendants in everyone:
            descendants.look()
        cpu = time.thread_time_ns() - Table.cost - cpu
        pause = max(cpu * CPU_PARTS, (now() - began) * _WALL_PARTS, _SHORTEST_PAUSE_NS)
        # One dear look, such as the first, must not leave the next second unwatched.
        self.due = now() + min(pause, 2 * self._last_pause)
        self._last_pause = pause
