"""Follows one thread from tick to tick. Its clocks say how long it was idle, and its stack and the kernel say where."""

import sys

from jobtrace.core import names
from jobtrace.record import system
from jobtrace.record.compat.handled_errors import being_handled
from jobtrace.record.compat.libc import libc, thread_file
from jobtrace.record.compat.real import time
from jobtrace.record.probes import sites, system_calls
from jobtrace.record.probes.call_paths import CallPaths
from jobtrace.record.probes.computing import Computing
from jobtrace.record.probes.kept_waits import KeptWaits
from jobtrace.record.probes.open_stalls import AWAY_TICKS, OpenStalls
from jobtrace.record.probes.second_look import ALONE_SHARE, Locator
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.stalls import Resolution, Stall, has_ended
from jobtrace.record.probes.system_calls import NO_ANSWER, POLL
from jobtrace.record.probes.task_queues import TaskQueues
from jobtrace.record.probes.wait_kinds import WaitKinds, lets_go, takes_a_lock
from jobtrace.record.runtime import known_as, now, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from jobtrace.record.probes.native_threads import NativeThreads
    from jobtrace.record.probes.turns import Turns
    from jobtrace.record.spans import OpenSpan
    from jobtrace.record.thread_state import ThreadState

# Idle in a call that has a span of its own, or between a pool's tasks.
TRACED = "traced"
LONG_KEPT_NS = 200_000_000
_MAX_CARRIED_NS = 500_000_000
_MAX_OTHERS = 8
_TO_FALL_ASLEEP_US = 40
_BRIEF_NS = 100_000_000
_SETTLED_NS = 500_000_000
_CARRIERS = ("pool", "queue", "pipe")
_MOVES_DATA = (names.STALL_DISK, names.STALL_OUTPUT, names.STALL_POOL)
_IS_LINUX = sys.platform == "linux"


def _is_between_tasks(span: "OpenSpan | None") -> bool:
    return span is None or span.attributes.get(names.ROLE) in (names.PROCESS, names.THREAD)


class Tick:
    """What the whole process did since the last tick. Nanoseconds."""

    def __init__(self, moment: int, previous: int, natives: "NativeThreads", turns: "Turns") -> None:
        self.moment, self.previous, self.natives, self.turns = moment, previous, natives, turns
        self.late = self.process_ran = self.python_ran = self.python_active = self.native_ran = self.collecting = 0
        # How often the sampler's thread woke before it had the GIL.
        self.wakings = 0
        self.was_hurried = self.was_gil_free = self.is_starved = False
        # Whether the job let go of the GIL many times before the sampler could take it, and whether it has lately let
        # go so often that looks find it only there.
        self.was_passed_over = self.is_biased = False
        # Whether it waited a little longer than Python code takes to stop, as when the job has let go meanwhile.
        self.was_let_in_late = False
        self.has_a_spare_cpu = False
        # Whether the whole process stood still for part of it, as after SIGSTOP or in a frozen cgroup.
        self.was_stopped = False
        self.has_one_thread = self.is_gil_kept = self.is_mostly_kernel = False
        # A sample has one figure for the GPU, so unlike times are kept apart. None if there is no figure.
        self.is_gpu_full: bool | None = None
        self.collections: list[int] = []
        # The job's line that a thread which Python didn't start was running, if any.
        self.called_back = ""
        self.everyone: list[Watched] = []
        # By thread, a copy of its stack from the moment that the sampler had the GIL.
        self.on_waking: dict[int, Any] = {}
        # Whether its moment is that of the waking, and the stacks that it then takes belong to the next tick.
        self.is_backdated = False


class Watched:
    def __init__(self, thread: "ThreadState", since: int, resolution: Resolution) -> None:
        self.thread = thread
        self.glimpse: Glimpse | None = None
        self._seen_in: OpenSpan | None = None
        # Nanoseconds of the last tick: running, and runnable but not running.
        self.ran = self.waited = 0
        # The kind of stall that it is in, TRACED, or "" if it is running.
        self.kind = ""
        # Whether it ran on between the taking of its stack and the reading of its clock.
        self.has_slipped = False
        # What it has been doing at every look since the second of these.
        self.doing: tuple[object, int] = (None, 0)
        # It began, or last began a span, before the first look at it.
        self._looked = self._since = since
        self._cpu, self._cpu_wait = thread.counters[0], max(0, thread.counters[1])
        # How often it has been given a CPU: in all, and in the last tick.
        self._slices = self.new_slices = 0
        self._clock = system.thread_clock(thread.id)
        self._position: object = None
        # Idle time that no place has been found for yet. Negative when the kernel has reported a wait late.
        self._carried = 0
        self._waits, self._stalls = WaitKinds(thread.id), OpenStalls(thread, resolution)
        self._queues = TaskQueues()
        self._locator, self._kept_waits = Locator(), KeptWaits()
        self._ahead: Glimpse | None = None

    def look(self, frame: "FrameType", tick: Tick) -> bool:
        """Whether there is anything new to account for. Most threads of a large pool are where they were."""
        try:
            ran = time.clock_gettime_ns(self._clock) - self._cpu if _IS_LINUX else self._guess_ran(frame, tick)
        except OSError:
            ran = self._guess_ran(frame, tick)
        self.ran = self.waited = 0
        if ran <= 0 and self.kind and not (self.has_slipped or self._may_have_changed(tick)):
            if tick.moment - self._looked > (self._stalls.last.total // 8 if self._stalls.last else _MAX_CARRIED_NS):
                self._stay_until(tick.moment)
                self._retire(tick)
            return False
        if self.kind and self._looked < tick.previous:
            self._stay_until(tick.previous)
        elapsed = tick.moment - self._looked
        # First, while the call that let go of the GIL may still be under way.
        self._waits.answer = system_calls.ask(self.thread.id) if ran < elapsed * 0.93 else NO_ANSWER
        # What it has run since this tick began is left for the next.
        self.ran = min(max(ran, 0), elapsed)
        self._cpu += self.ran if ran < now() - self._looked + _MAX_CARRIED_NS and self.glimpse else max(ran, 0)
        if len(fields := thread_file(self.thread.id, "schedstat")) == 3:
            waited, slices = int(fields[1]), int(fields[2])
            self.waited, self._cpu_wait = max(0, waited - self._cpu_wait), waited
            self.new_slices, self._slices = slices - self._slices if self._slices else 1, slices
        # Both now: by the time that they are accounted for, the thread may have moved on or ended.
        self.glimpse, self._seen_in = Glimpse(frame), self._span()
        return True

    def _may_have_changed(self, tick: Tick) -> bool:
        """A thread that waits for native ones stays still while they go from computing to reading, or back."""
        if self.glimpse is not None and self.glimpse.is_loop_idle:
            return self._queues.is_out_of_date(tick.moment)
        if self.glimpse is not None and self.glimpse.in_event_loop:
            # Its timers fall due meanwhile.
            return True
        is_new = tick.previous - self.doing[1] < _SETTLED_NS
        # The call may have started the threads that it waits for, and only the next scan finds them.
        is_new |= self.kind == names.STALL_CALL and tick.natives.scanned - self.doing[1] < _SETTLED_NS // 2
        return self.kind in (names.STALL_NATIVE, names.STALL_GIL) or (
            is_new and self.kind in (names.STALL_CALL, names.STALL_FAULT)
        )

    def _guess_ran(self, frame: "FrameType", tick: Tick) -> int:
        """With no clock per thread, the process's time is taken to be that of the threads that moved."""
        position, self._position = self._position, (id(frame), frame.f_lasti)
        return max(1, tick.process_ran) if position != self._position or not self.kind else 0

    def _stay_until(self, moment: int) -> None:
        self._stalls.stay(self._looked, moment)
        self._looked = moment

    def _retire(self, tick: Tick) -> None:
        if self._stalls.retire(tick.moment, tick.moment - tick.previous):
            # It has to be looked at anew, even if it hasn't moved.
            self.kind = ""

    def account(self, tick: Tick) -> None:
        stalls, since, self._looked = self._stalls, self._looked, tick.moment
        elapsed = tick.moment - since
        idle = self._carried + elapsed - self.ran - self.waited
        self._carried = 0
        stalls.last_age += 1
        glimpse, span, self._seen_in = self.glimpse, self._seen_in, None
        assert glimpse is not None
        if glimpse.is_loop_idle:
            self._queues.look(vars(glimpse).pop("loop", None), tick.moment)
        # A service's thread that has left a run may go on to anything.
        stalls.span = span or (stalls.span if runtime.base is not None or not glimpse.in_job else None)
        is_active = self.ran + self.waited > elapsed // 20
        if span is None and glimpse.place.origin == sites.USER and not glimpse.in_traced_call:
            stalls.count_errand(glimpse, self.ran, self.waited, since, tick.moment)
        moves_data = glimpse.is_pools_own or (glimpse.awaited in _CARRIERS and not glimpse.in_job)
        if is_active and moves_data and _is_between_tasks(span):
            # One of a pool's own threads, or a worker between two tasks.
            stalls.count_pools_work(self.ran + self.waited, since, tick.moment)
        if stalls.span is None or (span is not None and span.attributes.get(names.BACKGROUND) and span.parent):
            self.kind = "" if is_active else TRACED
        else:
            # Under asyncio the thread's latest span may be that of a task which is suspended.
            is_suspended = glimpse.in_coroutine and not glimpse.in_traced_call
            category = None if span is None or is_suspended else span.attributes.get(names.CATEGORY)
            # A wait for the server is the call's own.
            glimpse.is_called_back |= self._is_in_block() and self._waits.answer.kind not in (names.STALL_SOCKET, POLL)
            in_call = glimpse.in_traced_call or (category in names.CALLS and not glimpse.is_called_back)
            self.kind = TRACED if in_call else self._waits.classify(self, glimpse, idle, elapsed, tick)
            if in_call and self._waits.is_kept_from_replies(self, idle, elapsed, tick):
                self.kind = names.STALL_GIL
            elif in_call and self._waits.answer.is_on_a_server:
                # A database in the job's own process is no quicker than the mount that its file is on.
                self.kind, glimpse.waits_for_a_mount = names.STALL_DISK, True
            elif tick.was_stopped and self.kind in ("", names.STALL_CALL, names.STALL_GIL):
                self.kind = names.STALL_STOPPED
            elif self.kind == names.STALL_LOCK and glimpse.top.origin == sites.LIBRARY:
                self._follow_errand(glimpse, tick)
            if self.kind == names.STALL_CALL and glimpse.top.origin == sites.OURS and not glimpse.in_job:
                # It is writing a span, on its way from one wait to the next.
                self.kind = ""
            elif kept := self._kept_waits.find(self, glimpse, tick, elapsed):
                glimpse, self._waits.answer = kept
                self.kind = self._waits.answer.kind
            if span is None and self.kind and not glimpse.in_job and (self.kind != names.STALL_GIL or not is_active):
                self.kind = TRACED
            if self.kind == TRACED and in_call and self._waits.only_computes_in(glimpse.place):
                # The tick's idle time lay elsewhere, and its computing is the call's and no line's.
                self.kind = ""
                self._locator.forget()
            self._place_idle(glimpse, idle, since, tick)
            if is_active and (category != names.IMPORTS or glimpse.place.origin == sites.USER):
                self._count_computing(glimpse, tick, since, None if category in names.CALLS else category, in_call)
            for found in self._queues.found if glimpse.is_loop_idle else ():
                stalls.count_queuing(found, since, tick.moment)
            if any(glimpse.held_up):
                # A thread that computes may stand still for a tick, as on a crowded machine. A real call is seen again.
                is_sure = idle >= elapsed // 2 and self.doing[0] == (self.kind, glimpse.place.line)
                kind = "" if self.kind == names.STALL_CALL and not is_sure else self.kind
                stalls.count_holding_loop(glimpse, self._waits.answer, kind, since, tick.moment)
        doing = self.kind, glimpse.place.line if self.kind else glimpse.place.function
        self.doing = self.doing if doing == self.doing[0] else (doing, since)
        self._retire(tick)

    def _span(self) -> "OpenSpan | None":
        """A task may have left the thread in another's span, which has since ended."""
        span = self.thread.span
        return self.thread.open_around(span) if span is not None and has_ended(span) else span

    def _is_in_block(self) -> bool:
        """Whether a call stays open while the job's own code runs."""
        span, sending = self.thread.span, self.thread.sending
        return (span is not None and span.holds_a_block) or (sending is not None and sending.recording)

    def _follow_errand(self, glimpse: Glimpse, tick: Tick) -> None:
        """A pool may hold its own lock while one of its threads runs the job's code. The wait is for that code."""
        for other in tick.everyone[: 8 * _MAX_OTHERS]:
            if other is not self and other.thread.span is None and other._runs_the_job():
                self.kind, glimpse.awaited, glimpse.awaited_thread = names.STALL_WAIT, "thread", other.thread.id

    def _place_idle(self, glimpse: Glimpse, idle: int, since: int, tick: Tick) -> None:
        kind, answer, stalls = self.kind, self._waits.answer, self._stalls
        if kind == names.STALL_STOPPED:
            # Nothing that was seen before or after has any of it.
            stalls.at(kind, Stall, kind, tick.moment - idle, (glimpse, NO_ANSWER)).add(max(0, idle), tick.moment)
            stalls.last, stalls.last_age, self.kind = None, AWAY_TICKS, ""
            return
        if idle <= 0 or not kind:
            if idle > 0 and stalls.last_age <= AWAY_TICKS:
                stalls.credit_last(idle, since)
            else:
                self._carried = max(-_MAX_CARRIED_NS, min(idle, _MAX_CARRIED_NS))
            self.kind = ""
            return
        # A thread loses the GIL wherever it happens to be, so its line means little.
        line = 0 if kind == names.STALL_GIL else glimpse.place.line
        gpu = kind == names.STALL_NATIVE and tick.is_gpu_full
        key = (kind, line and glimpse.place.file, line, glimpse.in_job, glimpse.awaited_thread, answer.mount, gpu)
        stall = stalls.going_on(key, glimpse, tick.moment)
        stayed = stalls.last is stall if kind != TRACED else stalls.last is None
        if stalls.last_age == 1 and (not stayed or (stall is None and kind != TRACED)):
            idle -= stalls.leave_last(idle, since, tick.moment)
        if kind != TRACED:
            if stall is None:
                stall = stalls.at(key, Stall, kind, tick.moment - idle, (glimpse, answer))
            elif self.ran:
                stall.wakings += 1
            stall.awaits_a_call |= glimpse.awaits_a_call
            stall.timeout_s = glimpse.timeout_s
            self._add_figures(stall, tick, idle)
            stall.add(idle, tick.moment)
        stalls.last, stalls.last_age = stall, 0

    def _add_figures(self, stall: Stall, tick: Tick, idle: int) -> None:
        if stall.kind in (names.STALL_LOCK, names.STALL_GIL):
            for other in tick.everyone[: 8 * _MAX_OTHERS]:
                if (
                    other is not self
                    and other.glimpse
                    and other._is_busy()
                    and (other.ran or stall.kind == names.STALL_LOCK)
                ):
                    stall.count_other(other.glimpse.place.label)
        elif stall.kind == names.STALL_NATIVE:
            assert self.glimpse is not None
            stall.paths = stall.paths or CallPaths()
            stall.paths.count(self.glimpse, idle, True)
            stall.sum(names.NATIVE_S, tick.native_ran / 1e9)
            stall.sum(names.CPU_WAIT_S, idle * tick.natives.wait_share / 1e9)
            if tick.called_back:
                stall.count_other(tick.called_back)
                stall.sum(names.CALLED_BACK_S, idle / 1e9)
        else:
            # In the tick that brought it here, it may have slept anywhere.
            stall.sum(names.STALL_WAITS, self.new_slices if stall.total else 1)
        if self.glimpse is not None and (awaiting := self._queues.awaiting.get(self.glimpse.place, 0)) > 1:
            stall.sums[names.LOOP_AWAITING] = max(stall.sums.get(names.LOOP_AWAITING, 0), awaiting)
        # A wait on an event with a time-out is a sleep that can be cut short.
        is_a_pause = stall.timeout_s and self.glimpse is not None and self.glimpse.call == "threading.Event.wait"
        if (stall.kind == names.STALL_SLEEP or is_a_pause) and stall.total < _SETTLED_NS and not stall.after_error:
            self._note_error(stall)
        elif stall.kind == names.STALL_SOCKET and (traffic := self._waits.answer.traffic):
            self._stalls.add_trips(stall, *traffic)
        elif stall.kind in _MOVES_DATA:
            self._stalls.add_io(stall, is_continued=stall is self._stalls.last and self._stalls.last_age <= 3)

    def _note_error(self, sleep: Stall) -> None:
        """Below the function that caught it, a sleep may be part of some other way to do the work."""
        glimpse = self.glimpse
        assert glimpse is not None
        error, file, function = glimpse.tasks_error if glimpse.is_loop_idle else being_handled(self.thread.ident)
        catcher = known_as(file), function
        if error and any((site.file, site.name) == catcher for site in (*glimpse.beneath, glimpse.place)):
            sleep.after_error = error

    def _is_busy(self) -> bool:
        """A thread that is queuing or idle itself holds no other up. If it has run, its kind may be stale."""
        glimpse = self.glimpse
        if glimpse is None or glimpse.awaited or takes_a_lock(glimpse.top) or glimpse.place.origin == sites.OURS:
            return False
        return self._runs_the_job() and (self.ran > 0 or self.kind not in (names.STALL_LOCK, names.STALL_WAIT))

    def _runs_the_job(self) -> bool:
        return self.thread.span is not None or names.THREAD in self._stalls.by_key

    def _count_computing(self, glimpse: Glimpse, tick: Tick, since: int, category: object, in_call: bool) -> None:
        place = self._locator.find(self, glimpse, tick, tick.moment - since, in_call)
        place = (self._ahead, True) if self._ahead else place
        self._ahead = glimpse if tick.is_backdated and glimpse.in_job and not in_call else None
        if place is None and in_call:
            return
        if place and self.thread.span is None and glimpse.place.origin != sites.USER == place[0].place.origin:
            # The first look found it where the pool's own code let go of the GIL.
            self._stalls.count_errand(place[0], self.ran, self.waited, since, tick.moment)
        active = min(self.ran + self.waited, tick.moment - since)
        during_calls = place is not None and (place[0].is_during_calls or self._is_in_block()) and not category
        key = names.STALL_COMPUTE, category, during_calls, tick.is_gpu_full
        stall = self._stalls.at(key, Computing, names.STALL_COMPUTE, tick.moment - active, None)
        assert isinstance(stall, Computing)
        if during_calls:
            stall.attributes[names.DURING_CALLS] = True
        # The collector's stamps are by the wall clock, and any of the threads that ran may have set it off.
        # Before a new thread there may have been others, which have ended unseen.
        unseen = min(tick.process_ran, tick.moment - tick.previous) * (since > tick.previous)
        collecting = min(self.ran, tick.collecting * self.ran // max(1, tick.python_active, unseen))
        was_kept = min(tick.late, self.ran) - tick.collecting > LONG_KEPT_NS
        if place is None and was_kept:
            stall.count_unplaced(self.ran)
        elif place is not None:
            is_native = place[1] or place[0].top.instruction.is_native or (was_kept and tick.has_one_thread)
            if seen := int(self.ran * self._kept_waits.computing_share):
                stall.count(place[0], seen, is_native, min(seen, collecting), was_kept)
            if place[0].top.instruction.is_iteration and self._is_at_work_without_the_gil():
                stall.sum(names.ITERATING_S, self.ran / 1e9)
            if place[0].in_traced_call or (self.ran < tick.python_ran * ALONE_SHARE and lets_go(place[0].top)):
                stall.at_release += self.ran
        if self.ran * 2 > tick.python_ran:
            for generation, count in enumerate(tick.collections[:3]):
                stall.collections[generation] += count
        stall.cpu_wait += min(self.waited, active)
        stall.process_cpu += tick.process_ran
        stall.elapsed += tick.moment - tick.previous
        stall.add(active, tick.moment)

    def _is_at_work_without_the_gil(self) -> bool:
        """One that only let go for a moment is waiting for it after a pause, unless it lacks a CPU."""
        if self.waited > self.ran // 20 or system_calls.ask(self.thread.id).kind != system_calls.RUNNING:
            return False
        libc.linger(_TO_FALL_ASLEEP_US)
        return system_calls.ask(self.thread.id).kind == system_calls.RUNNING

    def close(self, previous_tick: int) -> None:
        """The thread or the process is ending. The counters that it read as its span ended give its last wait."""
        if self.kind and self._looked < previous_tick:
            self._stay_until(previous_tick)
        thread = self.thread
        busy = thread.counters[0] - self._cpu + max(0, thread.counters[1] - self._cpu_wait)
        if self._stalls.last_age <= 1 and thread.read_at > self._looked:
            self._stalls.credit_last(thread.read_at - self._looked - busy, self._looked)
        is_brief = self._looked - self._since < _BRIEF_NS
        self._stalls.close(is_brief and self.glimpse is not None and self.glimpse.place.origin == sites.USER)

    @property
    def is_in_a_call(self) -> bool:
        """Whether it is waiting in a traced call, which one of the job's lines made."""
        glimpse = self.glimpse
        return self.kind == TRACED and glimpse is not None and glimpse.in_traced_call and glimpse.in_job

    def describe(self) -> str:
        """What it is doing, or "" if it has nothing to do."""
        span = self._span()
        if span is None or self.glimpse is None:
            return ""
        category = span.attributes.get(names.CATEGORY)
        if self.is_in_a_call:
            # A request that is waiting for its reply isn't the thread's current span.
            what = span.name if category in names.CALLS else self.glimpse.call or "a call"
            return f"{what} at {self.glimpse.place.short}"
        if self.kind == TRACED or category == names.IMPORTS:
            return span.name
        return self._stalls.last.name if self.kind and self._stalls.last else f"computing in {self.glimpse.place.label}"
