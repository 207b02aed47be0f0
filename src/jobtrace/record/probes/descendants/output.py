"""What can go wrong with the pipes through which this process reads a command's output."""

from jobtrace.core import stage_names
from jobtrace.record.compat.real import os
from jobtrace.record.probes.descendants.processes import Process
from jobtrace.record.probes.descendants.stages import Stage
from jobtrace.record.spans import OpenSpan

_MAX_DESCRIPTORS = 1024
_MAX_CANDIDATES = 128
_MAX_ANCESTORS = 32
# A reader that keeps up may still be a moment late.
_WORTH_A_NOTE_NS = 250_000_000
_MAX_NOTES = 20
_OPEN_FOR_READING = 0o400


class UnreadOutput:
    """Times the stretches in which a whole command stands still behind a full pipe that this process should read."""

    def __init__(self, command: OpenSpan) -> None:
        self._command = command
        self._is_ours: dict[str, bool] = {}
        self._since = self._seen = self._total = self._notes = 0
        self._is_noted = False

    def look(self, top: Stage, moment: int) -> None:
        if not top.holds_up and any(self._is_read_here(stage.process.full_pipe()) for stage in top.leaves()):
            self._since = self._since or (max(self._seen, self._command.start) + moment) // 2
            if not self._is_noted and moment - self._since >= _WORTH_A_NOTE_NS and self._notes < _MAX_NOTES:
                # A deadlock ends with a kill, or with a command that nobody collects.
                self._is_noted, self._notes = True, self._notes + 1
                self._note((self._since - self._command.start) / 1e9)
        else:
            self._end_stretch((self._seen + moment) // 2)
        self._seen = moment

    def end(self, moment: int) -> None:
        self._end_stretch(moment)
        if self._total:
            self._command.set(stage_names.UNREAD_S, self._total / 1e9)

    def _end_stretch(self, moment: int) -> None:
        if self._since:
            self._total, self._since = self._total + max(0, moment - self._since), 0
        if self._is_noted:
            self._is_noted = False
            self._note(0.0)

    def _note(self, since_s: float) -> None:
        self._command.note({stage_names.UNREAD_S: self._total / 1e9, stage_names.UNREAD_SINCE_S: since_s})

    def _is_read_here(self, pipe: str) -> bool:
        if pipe and pipe not in self._is_ours:
            if len(self._is_ours) >= _MAX_DESCRIPTORS:
                self._is_ours.clear()
            self._is_ours[pipe] = pipe in _pipes_read_here()
        return self._is_ours.get(pipe, False)


def note_holder(command: OpenSpan, pid: int, ended_by: int) -> None:
    """For a command that has ended but isn't collected. What it left running is no descendant any more."""
    pipes = _pipes_read_here()
    try:
        later = sorted(
            each for each in map(int, filter(str.isdecimal, os.listdir("/proc") if pipes else ())) if each > pid
        )
    except OSError:
        return
    for process in map(Process, later[:_MAX_CANDIDATES]):
        holds_one = process.link("fd/1") in pipes or process.link("fd/2") in pipes
        if holds_one and process.refresh() and not _is_below_this_process(process) and (argv := process.argv()):
            name, seconds = process.describe(argv)[0], (ended_by - command.start) / 1e9
            command.note({stage_names.HELD_OPEN_BY: name, stage_names.ENDED_BY_S: seconds})
            return


def _is_below_this_process(process: Process) -> bool:
    """Then it belongs to another command, which is still running."""
    for _ in range(_MAX_ANCESTORS):
        if process.parent_pid in (0, os.getpid()):
            break
        process = Process(process.parent_pid)
        process.refresh()
    return process.parent_pid == os.getpid()


def _pipes_read_here() -> set[str]:
    """Not its standard input, which is no command's output."""
    links = Process(os.getpid()).descriptors(_MAX_DESCRIPTORS)
    return {link for fd, link in links.items() if link.startswith("pipe:") and fd != "0" and _is_for_reading(fd)}


def _is_for_reading(fd: str) -> bool:
    try:
        return bool(os.lstat(f"/proc/self/fd/{fd}").st_mode & _OPEN_FOR_READING)
    except OSError:
        return False
