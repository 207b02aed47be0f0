"""Tells what kind of wait a thread is in, from its stack and from what the kernel says."""

from jobtrace.core import names
from jobtrace.record.compat import bytecode
from jobtrace.record.compat.libc import libc
from jobtrace.record.probes import sites, system_calls
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.system_calls import FUTEX, NO_ANSWER, POLL, RUNNING, UNKNOWN, Answer
from jobtrace.record.process.switching import USUAL_NS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.probes.thread_watch import Tick, Watched

_MAX_SITES = 64
_MANY_WAKINGS, _BRIEF_WAIT_NS = 30, 500_000
_WAITING_CALLS = ("get", "join", "wait", "result")
# For a system whose kernel doesn't say.
_BY_CALLEE = {
    "sleep": names.STALL_SLEEP,
    **dict.fromkeys(("fsync", "fdatasync"), names.STALL_DISK),
    **dict.fromkeys(("acquire", "__enter__", "flock", "lockf"), names.STALL_LOCK),
    **dict.fromkeys(("recv", "recv_into", "recvfrom", "sendall", "_accept", "getaddrinfo"), names.STALL_SOCKET),
}
_QUICK_CALLS = ("print", "write", "flush", "send", "poll", "connect", "settimeout", "close", "stat")


def lets_go(top: sites.Site) -> bool:
    """Whether it is in a call that gives up the GIL however little it has to do."""
    callee = top.instruction.callee.rpartition(".")[2]
    return callee in _BY_CALLEE or callee in _QUICK_CALLS or takes_a_lock(top)


def only_lets_go(top: sites.Site) -> bool:
    """A thread that had been asked for the GIL would have stopped before it came to such a call."""
    return lets_go(top) and not top.instruction.operator_before[0]


def takes_a_lock(top: sites.Site) -> bool:
    instruction = top.instruction
    callee = instruction.callee.rpartition(".")[2]
    return instruction.kind == bytecode.ENTRY or _BY_CALLEE.get(callee) == names.STALL_LOCK


def _is_contended(watched: "Watched", idle: int, elapsed: int, tick: "Tick") -> bool:
    """A thread that waits for the GIL wakes every few milliseconds to ask for it, so its clock moves.

    Threads that spend their time in system calls hold the GIL little, and queue for it only behind the sampler.
    """
    if tick.is_mostly_kernel and not tick.is_gil_kept:
        return False
    return watched.ran > 0 and tick.python_active - watched.ran - watched.waited > min(idle, elapsed) * 0.3


class WaitKinds:
    def __init__(self, thread_id: int) -> None:
        # What the kernel said at the latest look.
        self.answer = NO_ANSWER
        self._thread_id = thread_id
        # What it last said at each position: a brief call is often over by the time that it is asked.
        self._by_site: dict[sites.Site, Answer] = {}
        self._seen_waiting: set[sites.Site] = set()
        self._owed_to_gil = 0
        self._faults, self._faults_read, self._switches = -1, 0, [0, 0]

    def classify(self, watched: "Watched", glimpse: Glimpse, idle: int, elapsed: int, tick: "Tick") -> str:
        """A kind of stall, or "" if the thread was running."""
        if idle < elapsed // 14:
            return ""
        top, answer = glimpse.top, self.answer
        if glimpse.is_loop_idle:
            is_stream = glimpse.awaits_a_socket
            is_untraced = is_stream and not glimpse.awaits_a_call
            self.answer = (system_calls.polled_peer(self._thread_id) if is_untraced else None) or NO_ANSWER
            return names.STALL_SLEEP if top.name == "sleep" else names.STALL_SOCKET if is_stream else names.STALL_WAIT
        instruction = top.instruction
        is_contended = _is_contended(watched, idle, elapsed, tick)
        # It may have been on its way to sleep, or have just woken and found that the sampler has the GIL.
        wants_gil = answer.kind in (names.STALL_GIL, RUNNING) or instruction.kind == bytecode.PLAIN
        wants_gil |= (
            answer.kind == FUTEX and not libc.gil_addresses and is_contended and instruction.kind != bytecode.ENTRY
        )
        if not glimpse.awaited and (answer.kind == names.STALL_FAULT or (wants_gil and self._has_faulted(tick))):
            self.answer = system_calls.mapped_from_a_server() or answer
            return names.STALL_FAULT
        if answer.kind in (RUNNING, names.STALL_GIL) and tick.turns.are_native(glimpse):
            # Only the sampler has the GIL.
            return self._too_brief_to_catch(watched, glimpse, idle, elapsed)
        if wants_gil and is_contended and answer.kind in (names.STALL_GIL, RUNNING, FUTEX, UNKNOWN):
            return names.STALL_GIL
        if wants_gil and answer.kind in (names.STALL_GIL, RUNNING, FUTEX, UNKNOWN):
            answer = self.answer = self._by_site.get(top) or self._ask_again(instruction)
            if answer.kind in (names.STALL_GIL, RUNNING):
                kind = self._too_brief_to_catch(watched, glimpse, idle, elapsed)
                self.answer = Answer(kind, "sync") if kind == names.STALL_DISK else answer
                return kind
        if len(self._by_site) < _MAX_SITES:
            self._by_site[top] = answer
        kind = self._interpret(answer.kind, glimpse, tick, idle, watched.ran)
        is_behind_the_gil = kind == names.STALL_LOCK and answer.kind == FUTEX and tick.turns.are_in_python(glimpse)
        return names.STALL_GIL if is_behind_the_gil else kind

    def _too_brief_to_catch(self, watched: "Watched", glimpse: Glimpse, idle: int, elapsed: int) -> str:
        """A wait of a tenth of a millisecond is over before the kernel can be asked. Many show in the wakings."""
        top, often = glimpse.top, max(_MANY_WAKINGS, idle // _BRIEF_WAIT_NS)
        is_in_a_call = top.instruction.kind == bytecode.CALL and top.origin != sites.OURS and not takes_a_lock(top)
        if not is_in_a_call or watched.new_slices <= often or idle <= elapsed // 4:
            return ""
        if watched.new_slices * self._share_of_sleeps() <= often:
            return ""
        by_name = _BY_CALLEE.get(top.instruction.callee.rpartition(".")[2], names.STALL_CALL)
        return names.STALL_WAIT if glimpse.awaited else by_name

    def _share_of_sleeps(self) -> float:
        """Of the times that it lately left its CPU. A sampler on the same one puts it off each time that it asks."""
        status = libc.read(f"/proc/self/task/{self._thread_id}/status")
        counts = [int(part.split()[0]) for part in status.split(b"voluntary_ctxt_switches:")[1:] if part.strip()]
        if len(counts) != 2:
            return 1.0
        slept, put_off = (new - old for new, old in zip(counts, self._switches, strict=True))
        self._switches = counts
        return slept / max(1, slept + put_off)

    def only_computes_in(self, place: sites.Site) -> bool:
        """Whether the traced call that is made there is at work, and was never seen to wait, as SQLite's mostly are."""
        if self.answer.kind in (RUNNING, names.STALL_GIL):
            return place not in self._seen_waiting and len(self._seen_waiting) < _MAX_SITES
        if self.answer.kind != UNKNOWN and len(self._seen_waiting) < _MAX_SITES:
            self._seen_waiting.add(place)
        return False

    def is_kept_from_replies(self, watched: "Watched", idle: int, elapsed: int, tick: "Tick") -> bool:
        """Whether to put a tick in calls down to the GIL. Over many ticks, that comes to its share of them.

        The sampler often gets the GIL just as this thread lets go of it, so its looks find too few such waits. Beside
        a thread that keeps the GIL, this one wakes three times for each: for its reply, to ask, and to take it.
        """
        if not _is_contended(watched, idle, elapsed, tick):
            return False
        if not tick.is_gil_kept:
            return self.answer.kind == names.STALL_GIL
        self._owed_to_gil += min(idle, watched.new_slices * USUAL_NS // 3)
        is_due = self.answer.kind == names.STALL_GIL or self._owed_to_gil > idle // 2
        self._owed_to_gil = max(-idle, self._owed_to_gil - idle * is_due)
        return is_due

    def _ask_again(self, instruction: bytecode.Instruction) -> Answer:
        return Answer(RUNNING) if instruction.kind == bytecode.PLAIN else system_calls.ask(self._thread_id)

    def _interpret(self, kind: str, glimpse: Glimpse, tick: "Tick", idle: int, ran: int) -> str:
        """What a system call means, given who made it."""
        instruction = glimpse.top.instruction
        callee = instruction.callee.rpartition(".")[2]
        if glimpse.is_limiter:
            return names.STALL_LOCK
        if kind == names.STALL_SLEEP and glimpse.awaited == "pool" and not glimpse.in_job:
            # The task is time.sleep itself, so the pool's frame is the innermost.
            return kind
        if glimpse.awaited and kind not in (names.STALL_DISK, names.STALL_LOCK):
            is_peer = kind == names.STALL_SOCKET and glimpse.awaited == "pipe" and self.answer.target
            return kind if is_peer else names.STALL_WAIT
        if kind == POLL:
            return names.STALL_SOCKET
        if kind not in (FUTEX, UNKNOWN):
            return kind
        if instruction.kind == bytecode.ENTRY or callee in _BY_CALLEE:
            return _BY_CALLEE.get(callee, names.STALL_LOCK) if glimpse.top.origin != sites.OURS else ""
        runnable = tick.native_ran / max(0.05, 1 - tick.natives.wait_share)
        # Threads that read for their caller compute a little too.
        may_read = kind == FUTEX and runnable < idle // 2
        # With one thread, nobody is there to feed a queue, and a library's `get` is a client's.
        may_be_a_queue = callee in _WAITING_CALLS and not (tick.has_one_thread and glimpse.top.origin == sites.LIBRARY)
        if may_read and (reading := tick.natives.waiting_on(not may_be_a_queue)) is not None:
            self.answer = reading
            return reading.kind
        if tick.native_ran + tick.native_ran * tick.natives.wait_share * 4 > idle // 5:
            return names.STALL_NATIVE
        if may_be_a_queue:
            glimpse.awaited = "queue"
            return names.STALL_WAIT
        return "" if kind == UNKNOWN and ran > idle else names.STALL_CALL

    def _has_faulted(self, tick: "Tick") -> bool:
        """A thread that waits for a page keeps the GIL, so it is never seen waiting."""
        stat = libc.read(f"/proc/self/task/{self._thread_id}/stat").rpartition(b") ")[2].split()
        before, self._faults = self._faults, int(stat[9]) if len(stat) > 9 else 0
        # The last reading may be from long ago, before an import from a cold disk.
        ticks = (tick.moment - self._faults_read) / max(1, tick.moment - tick.previous)
        self._faults_read = tick.moment
        return self._faults - before > max(3, ticks) and before >= 0
