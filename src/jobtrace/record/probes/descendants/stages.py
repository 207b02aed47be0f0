"""A command's descendants as a tree of stages, each written as a spawn span once it has lasted long enough."""

from jobtrace.core import names, stage_names
from jobtrace.record.compat.real import os
from jobtrace.record.probes.descendants import script_lines
from jobtrace.record.probes.descendants.peers import Peers
from jobtrace.record.probes.descendants.pipes import HOLDS_UP, MAX_TURNS, Pipe, Turn
from jobtrace.record.probes.descendants.processes import RUNNING, VAGUE, Process
from jobtrace.record.spans import OpenSpan

_SHORTEST_STAGE_NS = 100_000_000
# After each so many spans, a stage must last twice as long to get one. So a year's work has a few thousand at most.
_SPANS_PER_DOUBLING = 100
_MAX_FOLLOWED = 256
_MAX_DEPTH = 32
_MAX_GLIMPSED = 50
_FORK = "fork of "
# A stage that limited its pipe for this share of its life needs no spans that say when.
_THROUGHOUT = 0.85
_IO = (stage_names.READ_BYTES, stage_names.WRITTEN_BYTES, stage_names.DISK_READ_BYTES, stage_names.DISK_WRITTEN_BYTES)
# DAEMON: a stage may outlive the process that watches it, and that is no failure.
_FIXED = {names.ROLE: names.SPAWN, names.START_METHOD: stage_names.DESCENDANT, names.DAEMON: True}


class Recording:
    """What the stages of one command share."""

    def __init__(self, command: OpenSpan) -> None:
        self.command = command
        self.followed: set[int] = set()
        self._written = 0

    @property
    def shortest(self) -> int:
        return _SHORTEST_STAGE_NS << (self._written // _SPANS_PER_DOUBLING + 10 * self.command.journal.crowded)

    def begin(self, name: str, parent_id: str, start: int, attributes: dict[str, object]) -> str:
        """Not as an OpenSpan, which would take on the CPU figures of the thread that looks."""
        journal, thread = self.command.journal, self.command.thread.id
        span_id = f"{journal.next_id():x}"
        self._written += 1
        journal.record("start", span_id, parent_id, start, name, names.CLIENT, {**_FIXED, **attributes}, thread)
        return span_id

    def end(self, span_id: str, end: int, attributes: dict[str, object]) -> None:
        self.command.journal.record("end", span_id, end, attributes, None)


class _Lull:
    """A stretch in which a stage had no child that got a span. It may have been running brief ones all along."""

    def __init__(self, start: int, cpu: int) -> None:
        self.start, self.cpu = start, cpu
        self.brief_ns = 0
        self.glimpsed: dict[str, int] = {}
        self.places: dict[str, int] = {}


def _tally(counts: dict[str, int], seen: list[str]) -> None:
    for name in seen:
        if name in counts or len(counts) < _MAX_GLIMPSED:
            counts[name] = counts.get(name, 0) + 1


def _commonest(counts: dict[str, int]) -> list[str]:
    return sorted(counts, key=lambda name: -counts[name])


class Stage:
    def __init__(self, recording: Recording, process: Process, parent: "Stage | None", start: int) -> None:
        self._recording, self.process, self._parent = recording, process, parent
        self._depth: int = 0 if parent is None else parent._depth + 1
        self.start = self._seen = start
        self.id = self.name = ""
        self.is_python = False
        # By pid. After an exec, the new program is the child that has this stage's own.
        self.children: dict[int, Stage] = {}
        self.holds_up = 0.0
        self.pipe: Pipe | None = None
        self.turns: list[Turn] = []
        self.limiting_ns = 0
        self._image = process.image
        self._input = self._output = self._started_at = ""
        self._states: dict[str, int] = {}
        self._peers = Peers(process)
        self._is_background = self._had_company = self._has_spans_inside = False
        # The counters of the program that this one replaced.
        self._before: tuple[int, ...] = (0,) * 6
        self._children_faults = 0
        # The CPU time of its children that have ended with a span, and the most that was seen beyond that.
        self._cpu_in_spans = self._other_cpu = 0
        self._lull: _Lull | None = _Lull(start, 0)

    @classmethod
    def of_command(cls, recording: Recording, process: Process, executable: str) -> "Stage":
        """The child itself, whose span is its parent's to write. It may have become another program already."""
        command, argv = recording.command, process.argv()
        top = cls(recording, process, None, command.start)
        top.id, top.name, top.is_python = command.written_id(), command.name, process.is_python()
        is_unchanged = not argv or executable in map(os.path.basename, argv[:3])
        if not (is_unchanged or top.is_python or process.describe(argv)[0] == top.name):
            top.children[process.pid], top._lull = cls(recording, process, top, top.start), None
        return top

    def look(self, moment: int) -> bool:
        """Whether it is still there. If not, its parent ends it."""
        process = self.process
        gone = [child for child in self.children.values() if not child.look(moment)]
        successor = self.children.get(process.pid)
        if successor in gone or (successor is None and not process.refresh()):
            return False
        born = [] if successor is not None or not self.id else self._find_children(moment)
        # A shell starts a command as soon as the one before has ended.
        ended = min([child.start for child in born if child.start > self._seen] or [(self._seen + moment) // 2])
        ran_brief = self._let_go(gone, ended, moment)
        if successor is None and process.image != self._image:
            self._after_exec(ended if gone else (self._seen + moment) // 2)
        for child in list(self.children.values()):
            if not child.id and moment - child.start >= self._recording.shortest:
                child._begin(self, moment)
        self._take_stock(moment, ran_brief, ended)
        self._seen = moment
        return True

    def _find_children(self, moment: int) -> "list[Stage]":
        """A Python process watches its own."""
        followed, born = self._recording.followed, []
        for pid in () if self.is_python or self._depth >= _MAX_DEPTH else self.process.children:
            if pid not in followed and len(followed) < _MAX_FOLLOWED and (process := Process(pid)).refresh():
                followed.add(pid)
                child = self.children[pid] = Stage(self._recording, process, self, self.start)
                child.start = child._seen = min(max(process.birth(), self.start), moment)
                child._lull, child.holds_up = _Lull(child.start, 0), HOLDS_UP[process.state]
                born.append(child)
        return born

    def _let_go(self, gone: "list[Stage]", ended: int, moment: int) -> bool:
        """End the children that have gone. Says whether any without a span has ended since the last look."""
        faults, self._children_faults = self._children_faults, self.process.children_faults
        for child in gone:
            del self.children[child.process.pid]
            self._cpu_in_spans += int(child._cpu() * child._unseen_factor(ended)) if child.id else 0
            child._end(ended)
        # Until it has waited for a child that has gone, the difference is too small.
        self._other_cpu = max(self._other_cpu, self.process.cpu - self._before[0] - self._cpu_in_spans)
        brief = [child for child in gone if not child.id]
        if not brief and (gone or self._children_faults == faults or self.is_python):
            return False
        if (lull := self._lull) is not None:
            lull.brief_ns += max([moment - self._seen, *(ended - child.start for child in brief)])
            _tally(lull.glimpsed, [each.process.program for each in brief if each.process.image != self.process.image])
            _tally(lull.places, [self._place()])
        return True

    def _place(self) -> str:
        """Where the nearest script above its children is. A subshell has closed the script, and its parent waits."""
        is_shell = self._parent is None or not self.name.startswith(_FORK)
        return (script_lines.place_of(self.process) if is_shell else "") or self._started_at

    def _after_exec(self, moment: int) -> None:
        process = self.process
        if not self.id or not process.argv():
            return
        self._image, self.is_python = process.image, process.is_python()
        self._end_lull(moment)
        if not self.is_python and self._depth < _MAX_DEPTH:
            successor = self.children[process.pid] = Stage(self._recording, process, self, moment)
            successor._before, successor._children_faults = self._counters(), process.children_faults

    def _begin(self, parent: "Stage", moment: int) -> None:
        process = self.process
        if not (argv := process.argv()):
            return
        is_successor = process is parent.process
        self.name, words = process.describe(argv)
        if process.image == parent.process.image and not is_successor and argv == parent.process.argv():
            self.name = _FORK + parent.name.removeprefix(_FORK)
        self._image, self.is_python = process.image, process.is_python()
        if not is_successor:
            self._input, self._output = process.link("fd/0"), process.link("fd/1")
            # What a script's `&` does to a command.
            is_marked = not parent.process.ignores_interrupts or self._input == "/dev/null" != parent.process.link(
                "fd/0"
            )
            self._is_background = process.ignores_interrupts and is_marked
            self._join_pipe(parent)
        # A script goes on while its background commands run.
        self._started_at = parent._started_at if is_successor else "" if self._is_background else parent._place()
        attributes: dict[str, object] = {stage_names.SCRIPT_LINE: self._started_at} if self._started_at else {}
        attributes.update({names.PID: process.pid, names.EXECUTABLE_NAME: os.path.basename(words[0])})
        self.id = self._recording.begin(self.name, parent.id, self.start, {**attributes, names.COMMAND_ARGS: words})
        parent._has_spans_inside = True
        self.look(moment)

    def _join_pipe(self, parent: "Stage") -> None:
        for sibling in parent.children.values() if self._input.startswith("pipe:") else ():
            if sibling._output == self._input and sibling is not self:
                pipe = sibling.pipe or Pipe(sibling.start)
                if sibling.pipe is None:
                    pipe.add(sibling)
                pipe.add(self)
                return

    def _take_stock(self, moment: int, ran_brief: bool, last_ended: int) -> None:
        children = self.children.values()
        state = VAGUE if children else self.process.state
        # It may be polling its input too, so for the limit of a pipe the wait stays vague.
        is_client = state == VAGUE and not children and self._may_be_a_client() and self._peers.is_connected()
        seen_in = stage_names.SOCKET if is_client else state
        self._states[seen_in] = self._states.get(seen_in, 0) + 1
        is_running = self.process.state == RUNNING
        inside = [float(is_running), *(child.holds_up for child in children)] if children else [HOLDS_UP[state]]
        self.holds_up = max(*inside, HOLDS_UP[stage_names.TIMER] * ran_brief)
        if children and not self.holds_up:
            self._states[stage_names.PIPE] = self._states.get(stage_names.PIPE, 0) + 2
        for pipe in {child.pipe for child in children if child.pipe is not None}:
            pipe.look(moment)
        in_front = [child for child in children if not child._is_background and not child._only_listens()]
        for child in children:
            child._had_company = ran_brief or is_running or bool(in_front)
        if starts := [child.start for child in in_front if child.id]:
            self._end_lull(min(starts))
        elif self._lull is None and self.process.pid not in self.children:
            self._lull = _Lull(last_ended, self._other_cpu)

    def _may_be_a_client(self) -> bool:
        return bool(self.id) and not self.is_python and self.process.is_polling

    def leaves(self) -> "list[Stage]":
        return [leaf for child in self.children.values() for leaf in child.leaves()] or [self]

    def _only_listens(self) -> bool:
        """As the `tee` of `exec > >(tee log)` does. Python may be reading from a child of its own."""
        return self.pipe is None and not self.is_python and self._usual_state() == stage_names.PIPE

    def _usual_state(self) -> str:
        return max(self._states, key=lambda state: (self._states[state], state != VAGUE), default=VAGUE)

    def _end_lull(self, end: int) -> None:
        lull, self._lull, recording = self._lull, None, self._recording
        if lull is not None and self.id and 2 * recording.shortest <= end - lull.start <= 2 * lull.brief_ns:
            self._has_spans_inside = True
            attributes: dict[str, object] = {stage_names.BRIEF: _commonest(lull.glimpsed)[:5]}
            if place := "".join(_commonest(lull.places)[:1]):
                attributes[stage_names.SCRIPT_LINE] = place
            span_id = recording.begin(f"brief commands in {self.name}", self.id, lull.start, attributes)
            recording.end(span_id, end, {names.CHILD_CPU_S: (self._other_cpu - lull.cpu) / 1e9})

    def _counters(self) -> tuple[int, ...]:
        return self.process.cpu, self.process.cpu_wait, *self.process.io

    def _cpu(self) -> int:
        """With that of the children which it had yet to wait for when it was last seen."""
        below = [child._cpu() for child in self.children.values() if child.process is not self.process]
        return self.process.cpu - self._before[0] + sum(below)

    def _unseen_factor(self, end: int) -> float:
        """Its figures are those of the last look. One that was computing went on doing so until its end."""
        is_computing = self._usual_state() == RUNNING and self.process.state == RUNNING
        return min(2.0, max(1.0, (end - self.start) / max(1, self._seen - self.start))) if is_computing else 1.0

    def _figures(self) -> dict[str, object]:
        used = [after - before for after, before in zip(self._counters(), self._before, strict=True)]
        figures: dict[str, object] = {key: value for key, value in zip(_IO, used[2:], strict=True) if value > 0}
        figures[stage_names.PEAK_MEMORY] = self.process.peak_memory
        if (state := self._usual_state()) not in (RUNNING, VAGUE) and (
            state == stage_names.LOCK or not self._has_spans_inside
        ):
            figures[stage_names.WAITS_ON] = state
            if state == stage_names.SOCKET and self._peers.last:
                figures[stage_names.PEER] = self._peers.last
        return figures

    def _end_inside(self, end: int) -> None:
        self._end_lull(end)
        while self.children:
            child = self.children.popitem()[1]
            child._end(end, is_left_running=child.process is not self.process and child.process.refresh())

    def end_command(self, end: int) -> None:
        self._end_inside(end)
        if not self.is_python:
            for key, value in self._figures().items():
                self._recording.command.set(key, value)

    def _end(self, end: int, is_left_running: bool = False) -> None:
        end, cpu, factor = max(end, self._seen), self._cpu(), self._unseen_factor(end)
        self._recording.followed.discard(self.process.pid)
        self._end_inside(end)
        if not self.id:
            return
        figures = self._figures()
        figures[names.CHILD_CPU_S] = cpu * factor / 1e9
        figures[names.CHILD_CPU_WAIT_S] = (self.process.cpu_wait - self._before[1]) * factor / 1e9
        is_aside = is_left_running or (self._is_background and self._had_company) or self._only_listens()
        if self.pipe is not None:
            self.pipe.remove(self, end)
            figures.update({stage_names.PIPELINE: self.pipe.names, stage_names.LIMITING_S: self.limiting_ns / 1e9})
            is_aside = is_aside or not self._limits_as_a_whole(self.pipe, end)
        self._recording.end(self.id, end, {**figures, names.YIELDS: True} if is_aside else figures)

    def _limits_as_a_whole(self, pipe: Pipe, end: int) -> bool:
        """If not, spans beside it stand for its turns. Those would hide what is inside it from the critical path."""
        share = self.limiting_ns / max(1, end - self.start)
        if share >= _THROUGHOUT or self.is_python or self._has_spans_inside or len(self.turns) > MAX_TURNS:
            return share >= 0.5
        for turn in self.turns:
            self._write_turn(turn, pipe)
        return False

    def _write_turn(self, turn: Turn, pipe: Pipe) -> None:
        recording = self._recording
        if self._parent is not None and turn.end - turn.start >= recording.shortest:
            attributes: dict[str, object] = {stage_names.TURN_OF: self.name, stage_names.PIPELINE: pipe.names}
            span_id = recording.begin(f"{self.name} limits the pipe", self._parent.id, turn.start, attributes)
            used: dict[str, object] = {names.CHILD_CPU_S: turn.cpu / 1e9, names.CHILD_CPU_WAIT_S: turn.cpu_wait / 1e9}
            recording.end(span_id, turn.end, used)
