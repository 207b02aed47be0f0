"""The sampler: a low-rate look at every thread, so that time inside the job's own code has a place."""

import _thread

from jobtrace.core import names
from jobtrace.record.compat.frame_copies import copy_of
from jobtrace.record.compat.green import native
from jobtrace.record.compat.libc import libc, thread_file
from jobtrace.record.compat.real import current_frames, time
from jobtrace.record.probes import early_looks, second_look, sites
from jobtrace.record.probes.collector import Collector
from jobtrace.record.probes.gauges import Gauges
from jobtrace.record.probes.gpu_load import GpuLoad
from jobtrace.record.probes.imports import Unrecorded
from jobtrace.record.probes.native_threads import NativeThreads
from jobtrace.record.probes.pace import Pace
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.stalls import Resolution
from jobtrace.record.probes.thread_watch import LONG_KEPT_NS, Tick, Watched
from jobtrace.record.probes.turns import Turns
from jobtrace.record.process import switching
from jobtrace.record.runtime import at_finish, guarded, now, runtime
from jobtrace.record.thread_state import living_threads, per_thread, thread_states

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from jobtrace.record.process.long_calls import Look

_SHORTEST_TICK_NS = 50_000_000
_LONGEST_TICK_NS = 10_000_000_000
_BETWEEN_RUNS_NS = 200_000_000
# Ticks are spaced so that they take one part in this many of a CPU.
_CPU_PARTS = 200
# A process that is short of CPU, or past this age, needs fewer ticks for the same picture, down to this pause.
_GROWN_UP_NS, _LONGEST_STRETCHED_NS = 8_000_000_000, 300_000_000
# Tells readers how long a killed process had lived, to within a fiftieth or these bounds.
_HEARTBEAT_NS = (200_000_000, 20_000_000_000)
_MAX_DOING = 3
_STARVED_NS, _HAD_A_CPU_NS = 10_000_000, 300_000
_STOPPED_NS = 300_000_000

_get_ident = native(_thread, "get_ident")


def _others_frames() -> "dict[int, FrameType]":
    """With this thread's own frame they would make a cycle, and keep the job's objects alive until a collection."""
    frames = current_frames()
    frames.pop(_get_ident(), None)
    return frames


def _map_journals(tick: Tick, threads: int) -> None:
    """A write by system call gives up the GIL.

    That is slow to get back from several busy threads, or from one that lets go of it so often and so briefly that it
    is never asked. Later on, it may cost a whole long call.
    """
    for journal in runtime.journals[:]:
        if threads > 1:
            journal.map()
        elif journal.may_map and (tick.is_starved or tick.late < _STARVED_NS):
            switching.hurried(journal.map)


class Sampler:
    """What is known of the threads. It outlasts the pauses of its own thread."""

    def __init__(self, early: "list[Look]", was_passed_over: bool) -> None:
        moment = self._previous = now()
        self._watched: dict[int, Watched] = {}
        self._began = runtime.process.start if runtime.process is not None else moment
        self._resolution = Resolution(self._began)
        self._accounted_until = early_looks.write(early, self._resolution)
        early.clear()
        self._collector, self._natives, self._gauges = Collector(), NativeThreads(), Gauges(moment)
        self._gpu, self._turns = GpuLoad(), Turns()
        self._tick_cost = self._last_cost = self._own_cpu = self._own_wait = self._own_id = self._heartbeat = 0
        self._process_cpu = time.process_time_ns()
        self._own_wakings, self._is_beside_work = 0, False
        # The share of the latest ticks that had to wait for the GIL.
        self._kept_waiting = 0.0
        self.pace = Pace(was_passed_over)
        self._said: list[object] = []
        # The share of the time in which it isn't held up for want of a CPU.
        self._served = 1.0
        at_finish(self.close)

    def tick(self, late: int) -> int:
        """Return the pause until the next. A probe that raises costs only its part of this tick."""
        if self._own_id != _thread.get_native_id():
            self._own_id, self._own_cpu, self._own_wait = _thread.get_native_id(), time.thread_time_ns(), 0
            # Its wakings while it loaded would pass for starvation, and hurrying beside long calls takes seconds.
            self._own_wakings = libc.own_wakings()
            # The spans that this thread writes are about others, so its own CPU counters are never worth reading.
            per_thread.state.fresh_until = 1 << 63
        if not runtime.journals:
            self._rest()
            return _BETWEEN_RUNS_NS
        # After one long call, the job may take the GIL straight back for the next. Each then gets a look of its own.
        lost = self.pace.since_waking()
        self._sample(late, lost * (lost > LONG_KEPT_NS))
        if late > LONG_KEPT_NS and (lost := now() - self._previous) > LONG_KEPT_NS:
            self._sample(lost, 0)
        runtime.wants_origin = True
        for callback in runtime.on_tick[:]:
            guarded(callback)()
        if self._is_beside_work and len(fields := thread_file(self._own_id, "schedstat")) == 3:
            self._own_wait, self._own_wakings, self._is_beside_work = int(fields[1]), libc.own_wakings(), False
        before, self._own_cpu = self._own_cpu, time.thread_time_ns()
        self._process_cpu += self._own_cpu - before
        # An uneven pause keeps the ticks from falling in step with a loop of the job's.
        return self.pause_after(self._own_cpu - before) * (50 + self._own_cpu // 1000 % 101) // 100

    def pause_after(self, cost: int) -> int:
        """One dear tick, such as the first to write a span, must not leave the next second unwatched."""
        usual = max(self._last_cost, _SHORTEST_TICK_NS // _CPU_PARTS)
        self._tick_cost += (min(cost, 2 * usual) - self._tick_cost) // 2
        self._last_cost = cost
        age, pause = self._previous - self._began, self._tick_cost * _CPU_PARTS
        stretched = int(pause * max(1, age / _GROWN_UP_NS) / max(0.1, self._served))
        # A cause has to last half a second to be reported, so a young process can't be left alone for long.
        longest = min(_LONGEST_TICK_NS, max(2 * _SHORTEST_TICK_NS, min(age // 2, 4 * _SHORTEST_TICK_NS), age // 10))
        return max(_SHORTEST_TICK_NS, min(max(pause, min(stretched, _LONGEST_STRETCHED_NS)), longest))

    def _rest(self) -> None:
        """A service is between runs."""
        self.pace.rest()
        if self._watched:
            self._watched.clear()
            self._collector.close()
        self._began = self._previous = now()
        self._resolution = Resolution(self._began)

    @guarded
    def _sample(self, late: int, ago: int) -> None:
        tick = Tick(now() - ago, self._previous, self._natives, self._turns)
        tick.is_backdated = ago > 0
        self.pace.before_look(tick)
        self._previous, elapsed = tick.moment, tick.moment - tick.previous
        before, self._process_cpu = self._process_cpu, time.process_time_ns() - ago
        tick.process_ran = max(0, self._process_cpu - before)
        moved = self._look(tick)
        self.pace.after_look(late)
        if moved or tick.process_ran > elapsed // 10:
            self._measure(tick, moved, late)
        self.pace.judge(tick, moved)
        if tick.python_ran > elapsed // 2:
            with Unrecorded():
                _map_journals(tick, len(moved))
        self._turns.look(moved, tick)
        share = self._resolution.gpu_share = self._gpu.busy_share
        tick.is_gpu_full = None if share is None else share >= names.GPU_SATURATED
        for watched in moved:
            watched.account(tick)
        held_up = max(0, min(tick.python_active, elapsed) - tick.process_ran)
        self._served += (1 - held_up / max(1, elapsed) - self._served) / 2
        self._gauges.note_if_due(tick.moment)
        if tick.moment >= self._heartbeat:
            self._beat(tick.moment)
        # Last, since the driver may take so long that a fork gives up waiting for this thread and starts another.
        self._gpu.look_if_due(tick.moment, _thread._count() + 1)

    def _look(self, tick: Tick) -> list[Watched]:
        """Frames keep the job's objects alive, so none leaves here."""
        if tick.was_hurried:
            frames = {each.ident: copy for each in living_threads() if (copy := copy_of(each.ident)) is not None}
            frames.pop(_get_ident(), None)
        else:
            frames = _others_frames()
        tick.has_one_thread = len(frames) == 1
        moved, everyone = [], self._watched
        for ident, frame in frames.items():
            watched, thread = everyone.get(ident), thread_states.get(ident)
            if thread is None:
                if self._natives.busy and not tick.called_back:
                    place = Glimpse(frame).place
                    tick.called_back = place.label if place.origin == sites.USER else ""
                continue
            if watched is None or watched.thread is not thread:
                if watched is not None:
                    watched.close(tick.previous)
                since = max(thread.read_at or self._began, self._accounted_until.pop(thread.id, 0))
                watched = everyone[ident] = Watched(thread, since, self._resolution)
            if watched.look(frame, tick):
                moved.append(watched)
        latest = _others_frames() if moved and not tick.was_hurried else {}
        for watched in moved:
            watched.has_slipped = latest.get(watched.thread.ident) is not frames.get(watched.thread.ident)
        for ident in everyone.keys() - frames.keys():
            everyone.pop(ident).close(tick.previous)
        return moved

    def _measure(self, tick: Tick, moved: list[Watched], late: int) -> None:
        elapsed, natives, gauges = tick.moment - tick.previous, self._natives, self._gauges
        tick.everyone = list(self._watched.values())
        for watched in moved:
            tick.python_ran += watched.ran
            tick.python_active += watched.ran + watched.waited
        is_measured = tick.python_ran > elapsed // 20 or late > _STOPPED_NS
        if is_measured and len(fields := thread_file(self._own_id, "schedstat")) == 3:
            # What this thread waited for a CPU says nothing of the GIL.
            waited = int(fields[1]) - self._own_wait
            late, tick.wakings = late - waited, libc.own_wakings() - self._own_wakings
            tick.was_let_in_late &= waited < _HAD_A_CPU_NS
            self._is_beside_work = True
            # Had it waited that long for the GIL, it would have woken once in each usual interval at least, to ask.
            has_slept = tick.wakings < late // (2 * switching.USUAL_NS)
            tick.was_stopped = late > _STOPPED_NS and has_slept and tick.process_ran < elapsed - late // 2
        tick.was_passed_over = self.pace.was_passed_over(late, tick.wakings)
        if self.pace.has_asked_often and late > _STARVED_NS and not tick.was_passed_over:
            # It woke so often because it asked so often.
            tick.wakings = 0
        tick.late = late
        if len(moved) > 1:
            tick.is_mostly_kernel = self._gauges.is_mostly_kernel()
        self._kept_waiting += ((late > switching.USUAL_NS // 2) - self._kept_waiting) / 3
        tick.is_gil_kept = self._kept_waiting > 0.3 and any(watched.ran > elapsed * 0.6 for watched in moved)
        tick.collecting, tick.collections = self._collector.since_last(elapsed, late)
        tick.native_ran = max(0, tick.process_ran - tick.python_ran)
        is_native = tick.native_ran > max(elapsed // 20, tick.python_ran // 10)
        if is_native or any(watched.kind == names.STALL_CALL for watched in moved):
            natives.scan_if_due(tick.moment, {self._own_id, *(watched.thread.id for watched in tick.everyone)})
        runnable = min(tick.python_active, len(moved) * elapsed)
        if is_native:
            gauges.native_threads = max(gauges.native_threads, natives.busy)
            runnable += min(int(tick.native_ran / max(0.01, 1 - natives.wait_share)), max(1, natives.busy) * elapsed)
        if runnable > elapsed // 2:
            gauges.busy_ns, gauges.runnable_ns = gauges.busy_ns + elapsed, gauges.runnable_ns + runnable
        tick.is_starved = late > _STARVED_NS and second_look.is_needed(late, tick.wakings)

    def _beat(self, moment: int) -> None:
        self._heartbeat = moment + min(max((moment - self._began) // 50, _HEARTBEAT_NS[0]), _HEARTBEAT_NS[1])
        base = runtime.base
        for journal in runtime.journals[:]:
            doing = self._doing() if base is not None and journal is base.journal else self._said
            journal.record("alive", moment, *(doing if doing != self._said else []))
            self._said = doing

    def _doing(self) -> list[object]:
        """For a few threads, what each is doing and since when, and where its call was made. Waits say least."""
        busiest = sorted(self._watched.values(), key=lambda each: (each.kind == names.STALL_WAIT, each.thread.id))
        doing: list[object] = []
        origins: dict[str, object] = {}
        for watched in busiest:
            if len(doing) < _MAX_DOING and (what := watched.describe()):
                doing.append([what, watched.doing[1]])
                if watched.is_in_a_call and watched.glimpse is not None:
                    origins[watched.thread.written_id] = watched.glimpse.origin
        return [doing, origins] if origins else [doing]

    def close(self, timeout: float) -> None:
        per_thread.state.refresh()
        while self._watched:
            self._watched.popitem()[1].close(self._previous)
        self._gauges.note(is_last=True)
        self._collector.close()

    @guarded
    def retire(self) -> None:
        """What it saw last must get none of the time to come, and readers mustn't wait for another heartbeat."""
        self.close(0)
        for journal in runtime.journals[:]:
            journal.record("alive", now(), [])

    def abandon(self) -> None:
        self._collector.close()
