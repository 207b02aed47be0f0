"""One thread's samples that are still growing. They are few, and those that lie over the others are counted here."""

from jobtrace.core import names
from jobtrace.record.compat.libc import thread_file
from jobtrace.record.folds import long_enough_to_part
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.stalls import Errand, Resolution, Stall
from jobtrace.record.probes.system_calls import Answer
from jobtrace.record.runtime import now, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.probes.sites import Site
    from jobtrace.record.thread_state import ThreadState

# A stall ends when its thread has been away for this many ticks.
AWAY_TICKS = 10
_MAX_OPEN = 16
_LOOP_LATE_S = 0.1
_LARGEST_TRIP_BYTES = 1 << 18
# Their brief system calls let go of the GIL, so the sampler often finds a busy loop in them.
_NEVER_HOLD = ("asyncio.", "jobtrace.record.system")
_LIE_OVER = (names.STALL_LOOP, names.STALL_QUEUING, names.THREAD)


class OpenStalls:
    def __init__(self, thread: "ThreadState", resolution: Resolution) -> None:
        self.by_key: dict[object, Stall] = {}
        # The span that new ones go under.
        self.span = thread.span
        # Where the thread was last seen idle (None: in a call with a span of its own), and how many looks ago.
        self.last: Stall | None = None
        self.last_age = AWAY_TICKS
        self._thread_id, self._resolution = thread.id, resolution
        self._io: list[int] = []
        self._traffic: dict[str, tuple[int, int, int]] = {}
        self._held_at: object = None

    def at(self, key: object, made: type[Stall], kind: str, start: int, seen: tuple[Glimpse, Answer] | None) -> Stall:
        """The one with this key, which is opened if need be."""
        stalls, is_coarse = self.by_key, self._resolution.is_coarse
        if key not in stalls and len(stalls) >= _MAX_OPEN:
            if not is_coarse:
                self._close(min(stalls, key=lambda key: stalls[key].end))
            elif made is Stall:
                # The rarer places share one sample of each kind.
                key, seen = kind, None
        if key in stalls:
            return stalls[key]
        span = self.span or runtime.base
        if kind == names.STALL_QUEUING or (seen is not None and (seen[0].in_coroutine or seen[0].is_loop_idle)):
            while span is not None and span.attributes.get(names.CATEGORY) in names.CALLS:
                span = span.parent
        stall = stalls[key] = made(self._thread_id, span, kind, start, self._resolution)
        if seen is not None:
            stall.place(*seen, span)
        return stall

    def going_on(self, key: object, glimpse: Glimpse, moment: int) -> Stall | None:
        """The open one with this key. It names one caller, so it ends when a helper is called from somewhere else."""
        stall = self.by_key.get(key)
        if stall is None or stall.caller is None or not glimpse.callers or stall.kind == names.STALL_GIL:
            return stall
        has_moved = stall.caller.function != glimpse.callers[0].function and not self._resolution.is_coarse
        if has_moved and stall.total > long_enough_to_part(moment - self._resolution.began):
            self._close(key)
        return self.by_key.get(key)

    def stay(self, since: int, until: int) -> None:
        """The thread hasn't moved."""
        if self.last is not None and self.last_age == 0:
            self.last.add(until - since, until)
        for stall in self.by_key.values():
            if stall.kind in _LIE_OVER and stall.end == since:
                stall.add(int((until - since) * stall.share), until)

    def credit_last(self, idle: int, since: int) -> None:
        if self.last is not None and idle > 0:
            self.last.add(idle, since + idle)

    def leave_last(self, idle: int, since: int, until: int) -> int:
        """The thread went from one wait to another at some time in this tick. Return the first one's part of it."""
        part, last = idle // 2, self.last
        # A long wait lasted until the next span began. In a loop of quick ones, that says nothing of their shares.
        if last is not None and self.span is not None and last.total > max(3 * idle, (last.end - last.start) * 0.9):
            part = max(part, idle - max(0, until - self.span.start))
        self.credit_last(part, since)
        return part

    def add_io(self, stall: Stall, is_continued: bool) -> None:
        before, self._io = self._io, list(map(int, thread_file(self._thread_id, "io")[1:8:2]))
        if is_continued and len(before) == len(self._io) == 4:
            read, written, reads, writes = (new - old for new, old in zip(self._io, before, strict=True))
            stall.sum(names.IO_READ_BYTES, read)
            stall.sum(names.IO_WRITTEN_BYTES, written)
            stall.sum(names.IO_OPERATIONS, reads + writes)

    def add_trips(self, stall: Stall, socket: str, size: int, received: int, sent: int) -> None:
        """Data that goes both ways is requests and replies. A download or an upload goes one way."""
        if len(self._traffic) >= _MAX_OPEN and socket not in self._traffic:
            del self._traffic[next(iter(self._traffic))]
        if (before := self._traffic.get(socket)) is not None and size <= before[0]:
            # Nothing has moved, or this is a remembered answer.
            return
        self._traffic[socket] = size, received, sent
        if before is None:
            stall.sum(names.STALL_CONNECTIONS, 1)
        elif (trips := min(received - before[1], sent - before[2])) * _LARGEST_TRIP_BYTES > size - before[0]:
            stall.sum(names.STALL_TRIPS, trips)

    def count_errand(self, glimpse: Glimpse, ran: int, waited: int, since: int, until: int) -> None:
        # Under asyncio a thread loses its span whenever tasks end theirs out of order.
        if runtime.base is None or glimpse.is_loop_idle or glimpse.in_event_loop:
            return
        self.span = runtime.base
        errand = self.at(names.THREAD, Errand, names.THREAD, since, None)
        assert isinstance(errand, Errand)
        errand.name_after(glimpse)
        errand.sum(names.CPU_S, ran / 1e9)
        errand.sum(names.CPU_WAIT_S, waited / 1e9)
        errand.add(until - since, until)

    def count_pools_work(self, active: int, since: int, until: int) -> None:
        self._io = self._io or [0, 0, 0, 0]
        stall = self.at(names.STALL_POOL, Stall, names.STALL_POOL, since, None)
        self.add_io(stall, is_continued=True)
        stall.add(min(active, until - since), until)

    def count_holding_loop(self, glimpse: Glimpse, answer: Answer, kind: str, since: int, until: int) -> None:
        """Any wait in a coroutine's own code holds the loop. Computing does only if it goes on while others are due."""
        ready, late_s, sockets, tasks = glimpse.held_up
        before, self._held_at = self._held_at, (glimpse.place.function, ready)
        # One task with a timer is a heartbeat, and the job would end no sooner if that were on time.
        is_long = before == self._held_at and ((late_s > _LOOP_LATE_S and tasks > 1) or sockets)
        if kind != names.STALL_GIL and (kind or is_long) and not glimpse.top.module.startswith(_NEVER_HOLD):
            key = names.STALL_LOOP, glimpse.place.file, glimpse.place.line if kind else glimpse.place.function
            # One look may have met a write of a millisecond, in a tick that the loop spent idle.
            is_in_doubt = key not in self.by_key and not is_long and late_s <= _LOOP_LATE_S
            stall = self.at(key, Stall, names.STALL_LOOP, since, (glimpse, answer))
            stall.is_in_doubt = is_in_doubt
            stall.sums[names.LOOP_READY] = max(stall.sums.get(names.LOOP_READY, 0), ready + sockets)
            stall.sums[names.LOOP_LATE_S] = max(stall.sums.get(names.LOOP_LATE_S, 0), round(late_s, 3))
            stall.add(until - since, until)

    def count_queuing(self, found: "tuple[Site, str, int, float]", since: int, until: int) -> None:
        site, kind, number, share = found
        stall = self.at((names.STALL_QUEUING, site.file, site.line), Stall, names.STALL_QUEUING, since, None)
        if names.QUEUING_FOR not in stall.attributes:
            stall.place_at(site)
            stall.attributes[names.QUEUING_FOR] = kind
        stall.sums[names.QUEUING_TASKS] = max(stall.sums.get(names.QUEUING_TASKS, 0), number)
        stall.share = share
        stall.add(int((until - since) * share), until)

    def retire(self, moment: int, tick_ns: int) -> bool:
        """Close those that can't go on. Return whether the thread's last place was among them."""
        last, away = self.last, AWAY_TICKS * max(tick_ns, 50_000_000)
        for key, stall in list(self.by_key.items()):
            if not stall.can_go_on(moment, away):
                self._close(key)
        return self.last is not last

    def close(self, is_brief: bool) -> None:
        is_wanted = is_brief and bool(self.by_key) and self._resolution.wants_glimpse_of(self.span, now())
        for key, stall in list(self.by_key.items()):
            self._close(key, is_wanted and stall.kind not in (*_LIE_OVER, names.STALL_POOL))

    def _close(self, key: object, however_brief: bool = False) -> None:
        stall = self.by_key.pop(key)
        if stall is self.last:
            self.last, self.last_age = None, AWAY_TICKS
        stall.close(however_brief)
