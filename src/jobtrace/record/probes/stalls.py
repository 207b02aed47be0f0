"""Turns a thread's samples into spans: one for each place where it kept waiting.

The output is bounded. A sample stays open for a share of the process's age, and once many have been written they
gather under the process and no longer end with each task, so that their number grows with the logarithm of the time.
"""

from jobtrace.core import names
from jobtrace.record.runtime import load, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.journal.writer import Journal
    from jobtrace.record.probes.call_paths import CallPaths
    from jobtrace.record.probes.sites import Site
    from jobtrace.record.probes.stacks import Glimpse
    from jobtrace.record.probes.system_calls import Answer
    from jobtrace.record.spans import OpenSpan

# A wait is written while it lasts once it has cost this much, and at its end if it cost the second figure. A pool that
# terminates its workers gives them no time to write what is left.
_SHOWN_LIVE_NS = 100_000_000
_WORTH_A_SPAN_NS = 30_000_000
_FINE_SAMPLES = 1000
_LONGEST_FINE_NS = 60_000_000_000
_MAX_TALLIED = 50
# The looks kept of like threads are one part in this many of the process's age apart.
_GLIMPSES_APART = 16
_UNITS_OF_WORK = (names.TASK, names.THREAD)
_VERBS = {
    names.STALL_LOCK: "lock wait",
    names.STALL_GIL: "GIL wait",
    names.STALL_SLEEP: "sleep",
    names.STALL_SOCKET: "socket wait",
    names.STALL_WAIT: "wait",
    names.STALL_CALL: "blocked",
    names.STALL_DISK: "file wait",
    names.STALL_OUTPUT: "output wait",
    names.STALL_STOPPED: "stopped",
    names.STALL_FAULT: "page faults",
    names.STALL_NATIVE: "native threads",
    names.STALL_LOOP: "event loop held",
    names.STALL_QUEUING: "tasks queue",
}
_NOT_BLOCKED = (
    names.STALL_NATIVE,
    names.STALL_LOOP,
    names.STALL_QUEUING,
    names.STALL_POOL,
    names.STALL_COMPUTE,
    names.THREAD,
)


class Resolution:
    """What one process's samples share: how finely they are still written, and how busy its GPU is."""

    def __init__(self, began: int) -> None:
        self.began = began
        self.written = 0
        self.is_coarse = False
        self.gpu_share: float | None = None
        self._next_glimpse: dict[str, int] = {}

    def wants_glimpse_of(self, span: "OpenSpan | None", moment: int) -> bool:
        """A thread for each item is looked at once, if at all. A few such looks stand for all that share its name."""
        while span is not None and span.attributes.get(names.ROLE) not in _UNITS_OF_WORK:
            span = span.parent
        if span is None or self.is_coarse or moment < self._next_glimpse.get(span.name, 0):
            return False
        if len(self._next_glimpse) >= _MAX_TALLIED:
            self._next_glimpse.clear()
        self._next_glimpse[span.name] = moment + (moment - self.began) // _GLIMPSES_APART
        return True

    def longest(self, moment: int) -> int:
        """A sample ends at this length, since only one that has ended is shipped."""
        return max(_LONGEST_FINE_NS, (moment - self.began) // 2)


def has_ended(span: "OpenSpan") -> bool:
    """A handle on another process's span has no start, and never ends."""
    return bool(span.start) and not span.recording


def _home_for(span: "OpenSpan | None", outermost: bool = False) -> "OpenSpan | None":
    """The nearest span that can be a parent. A folded call can't, nor can one that has ended."""
    while span is not None and (
        has_ended(span) or (not span.id and span.fold is not None) or (outermost and span.parent is not None)
    ):
        span = span.parent
    return span


class Stall:
    """The time that one thread lost at one place, from when it was first seen there until it stays away."""

    least_ns = _WORTH_A_SPAN_NS
    # For one that lies over the others, how much of their time it stands for while the thread stays still.
    share = 1.0
    after_error = ""
    caller: "Site | None" = None
    timeout_s = 0.0
    # Whether any look found its line in a call that has a span. One may have met a pool's tidying up instead.
    awaits_a_call = False
    # One that is in doubt goes on counting, but isn't written.
    is_in_doubt = False
    # For a wait for native threads, where inside the library it is.
    paths: "CallPaths | None" = None

    def __init__(self, thread_id: int, span: "OpenSpan | None", kind: str, start: int, resolution: Resolution) -> None:
        self.kind = kind
        self.name = _VERBS.get(kind, "moving tasks and results")
        self.attributes: dict[str, object] = {names.ROLE: names.SAMPLE, names.STALL: kind}
        # Figures that add up, such as bytes.
        self.sums: dict[str, float] = {}
        self.home = _home_for(span, resolution.is_coarse)
        self.start = self.end = start
        self.total = 0
        # How often the thread woke and came back: a sleep that does so is a poll.
        self.wakings = 0
        self._others: dict[str, int] = {}
        self._thread_id, self._resolution = thread_id, resolution
        self._journal: Journal | None = None
        self._id = ""
        self._noted = 0
        self._gpu_busy: float | None = None

    def place_at(self, site: "Site") -> None:
        self.name += f" at {site.short}"
        self.attributes.update({names.CODE_FILE: site.file, names.CODE_LINE: site.line})
        self.attributes[names.CODE_FUNCTION] = site.function

    def place(self, glimpse: "Glimpse", answer: "Answer", span: "OpenSpan | None") -> None:
        attributes = self.attributes
        call, self.caller = glimpse.call, next(iter(glimpse.callers), None)
        if span is not None and not glimpse.in_job and span.attributes.get(names.ROLE) in _UNITS_OF_WORK:
            # A task or thread that runs none of the job's code, such as submit(time.sleep, 1), has no line to name.
            self.name, call = f"{self.name} in {span.name}", ""
        else:
            self.place_at(glimpse.place)
        details = {
            names.CODE_CALL: call,
            names.CODE_CALLERS: [caller.label for caller in glimpse.callers],
            names.STALL_OPERATION: answer.operation,
            names.STALL_TARGET: _cleaned(answer.target) if answer.mount[0] else answer.target,
            names.FS_MOUNT: answer.mount[0],
            names.FS_TYPE: answer.mount[1],
        }
        # An event loop's other waits are found by what they hold up.
        is_in_calls = glimpse.is_called_back or (glimpse.is_during_calls and self.kind == names.STALL_OUTPUT)
        if glimpse.waits_for_a_mount or (is_in_calls and not glimpse.in_traced_call and self.kind != names.STALL_GIL):
            attributes[names.DURING_CALLS] = True
        if glimpse.is_loop_idle:
            # This is what one task awaits. Others may be waiting for threads or children.
            attributes[names.YIELDS] = True
        elif self.kind == names.STALL_SOCKET and not answer.target and runtime.unreaped:
            attributes[names.YIELDS] = attributes[names.MAY_BE_A_CHILDS] = True
        if self.kind == names.STALL_WAIT:
            details[names.AWAITED] = glimpse.awaited or ("child" if answer.operation == "child" else "pipe")
            if glimpse.awaited_thread:
                attributes[names.AWAITED_THREAD] = glimpse.awaited_thread
        attributes.update({key: value for key, value in details.items() if value})

    def add(self, nanoseconds: int, until: int) -> None:
        self.total += nanoseconds
        self.end = max(self.end, until)
        if (share := self._resolution.gpu_share) is not None:
            self._gpu_busy = (self._gpu_busy or 0.0) + nanoseconds * share
        # Noted as it grows, so that a kill leaves a fair figure and a long wait few records.
        growth = 3 if self._resolution.is_coarse else 1.5
        if self.total >= max(_SHOWN_LIVE_NS, self._noted * growth, (until - self._resolution.began) // 500):
            self._noted = self.total
            if (journal := self._written()) is not None:
                journal.record("set", self._id, self.figures())

    def sum(self, key: str, amount: float) -> None:
        self.sums[key] = self.sums.get(key, 0) + amount

    def count_other(self, label: str) -> None:
        if label in self._others or len(self._others) < _MAX_TALLIED:
            self._others[label] = self._others.get(label, 0) + 1

    def can_go_on(self, moment: int, away: int) -> bool:
        """One that has cost little moves up when its span ends, to gather what short spans would scatter."""
        resolution = self._resolution
        if moment - self.start > resolution.longest(moment):
            return False
        if moment - self.end > away and not resolution.is_coarse:
            return False
        if self.home is not None and has_ended(self.home):
            self.home = None if self._id else _home_for(self.home)
        return self.home is not None and not self.home.journal.closed

    def close(self, however_brief: bool = False) -> None:
        journal = self._journal or (self._written() if however_brief or self.total >= self.least_ns else None)
        if journal is not None:
            journal.record("end", self._id, max(self.end, self.start), self.figures(), None)

    def _written(self) -> "Journal | None":
        """Past the journal's own limits too, which would lose the time and not only its detail."""
        home = self.home if self.home is not None and self.home.id else _home_for(self.home)
        if self._journal is None and home is not None and not (home.journal.closed or self.is_in_doubt):
            home = self.home = self._wide_enough(home)
            journal, resolution = home.journal, self._resolution
            if names.CATEGORY not in home.attributes and self.kind not in _NOT_BLOCKED:
                self.attributes[names.CATEGORY] = names.BLOCKED
            parent_id, self._id = home.written_id(), f"{journal.next_id():x}"
            self.start = max(self.start, home.start)
            fields = (self.start, self.name, names.INTERNAL, self.attributes, self._thread_id)
            journal.record("start", self._id, parent_id, *fields)
            self._journal = journal
            resolution.written += 1
            resolution.is_coarse = resolution.written > _FINE_SAMPLES or journal.crowded
        return self._journal

    def _wide_enough(self, home: "OpenSpan") -> "OpenSpan":
        """A tick finds a loop of quick spans in one of them, but stands for the time of many."""
        while names.ROLE not in home.attributes and self._is_longer_than(home):
            if (above := _home_for(home.parent)) is None or above.journal is not home.journal:
                break
            home = above
        return home

    def _is_longer_than(self, span: "OpenSpan") -> bool:
        return (has_ended(span) and span.start > self.start) or span.start - self.start > self.total // 2

    def figures(self) -> dict[str, object]:
        figures: dict[str, object] = {names.TOTAL_S: self.total / 1e9, names.CPU_S: 0.0, **self.sums}
        figures[names.STALL_SHARE] = round(min(1.0, self.total / max(1, self.end - self.start)), 4)
        if self._gpu_busy is not None and self.total:
            figures[names.GPU_UTILISATION] = round(self._gpu_busy / self.total, 3)
        if self.paths is not None and (inside := self.paths.usual()):
            figures[names.CODE_INSIDE] = inside
        if self.awaits_a_call:
            figures[names.AWAITS_A_CALL] = True
        if self.after_error:
            figures[names.AFTER_ERROR] = self.after_error
        if self.timeout_s:
            figures[names.STALL_TIMEOUT_S] = self.timeout_s
        if self._others:
            figures[names.STALL_OTHERS] = sorted(self._others, key=lambda label: -self._others[label])[:3]
        if self.kind == names.STALL_WAIT or (self.kind == names.STALL_SLEEP and self.wakings):
            figures[names.YIELDS] = True
        return figures


class Errand(Stall):
    """Stands for a thread with no span while it runs the job's code, as a pool's own does a callback or an input."""

    least_ns = 3 * _SHOWN_LIVE_NS

    def name_after(self, glimpse: "Glimpse") -> None:
        self.name = f"thread {(glimpse.callers or [glimpse.place])[-1].function}"
        self.attributes = {names.ROLE: names.THREAD, names.DAEMON: False, names.ERRAND: True}

    def add(self, nanoseconds: int, until: int) -> None:
        self.total, self.end = self.total + nanoseconds, until

    def can_go_on(self, moment: int, away: int) -> bool:
        return super().can_go_on(moment, away // 4)

    def figures(self) -> dict[str, object]:
        return dict(self.sums)


def _cleaned(path: str) -> str:
    redaction = load("jobtrace.record.redaction.text")
    return "" if redaction is None else str(redaction.clean_text(path))
