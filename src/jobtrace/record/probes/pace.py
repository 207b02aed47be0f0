"""Decides from tick to tick how the sampler asks for the GIL. See also `switching`."""

from jobtrace.core import names
from jobtrace.record.compat.frame_copies import Copying, copy_of
from jobtrace.record.compat.libc import libc
from jobtrace.record.compat.real import monotonic_ns, os
from jobtrace.record.probes import system_calls
from jobtrace.record.probes.second_look import ALONE_SHARE, NO_SLACK_NS, is_not_waiting
from jobtrace.record.probes.sites import site_of
from jobtrace.record.probes.thread_watch import Tick, Watched
from jobtrace.record.probes.wait_kinds import lets_go, only_lets_go
from jobtrace.record.probes.waking import sleep_and_copy
from jobtrace.record.process import collecting, long_calls, switching
from jobtrace.record.process.long_calls import SLACK_WHEN_BIASED_NS, SOON_S
from jobtrace.record.process.placement import host
from jobtrace.record.process.sampler_thread import SLACK_AMONG_MANY_NS
from jobtrace.record.thread_state import ThreadState, living_threads, per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Asking every 0.1 ms for a GIL that native code keeps takes 3% of a CPU. So only this share of ticks may do so.
_MOST_KEPT = 0.2
_LONG_CALL_NS = 10_000_000
_BIAS_LASTS_TICKS, _OFTEN_ALIKE = 40, 2
_ALL_THE_TIME = 0.93
# Python code stops sooner than the first of these after the tick is due. Past the second, a native call is likelier.
_SUSPECT_NS = range(400_000, 3_000_000)
# A wait this long beside a loop that often lets go costs more than the rest of the tick.
_DEAR_WAIT_NS = 1_000_000


def _call_of(thread: ThreadState) -> str:
    """The kind of system call that it is in, or "" if it has ended. The kernel is as silent on one that it hides."""
    kind = system_calls.ask(thread.id).kind
    thread.has_ended = kind == system_calls.UNKNOWN and copy_of(thread.ident) is None
    return "" if thread.has_ended else kind


def _usable_cpus() -> float:
    limit = host().cgroup.limits.get(names.CPU_LIMIT)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return min(allowed, limit) if isinstance(limit, float) else allowed


class Pace:
    def __init__(self, was_passed_over: bool) -> None:
        self._kept = 0.0
        self._biased_ticks = self._eager_ticks = self._alike = self._due = 0
        # Asking without a pause takes a whole CPU for as long as a native call keeps the GIL.
        self._has_a_spare_cpu = _usable_cpus() >= 2
        self._last_top: object = None
        self._expect_bias(_BIAS_LASTS_TICKS * was_passed_over)
        self._in_loop = False
        self._is_wanted = True
        # Its timers may have been slackened for the loading.
        self._is_among_many = True
        # Whether the latest wait for the GIL began with the short interval.
        self.has_asked_often = was_passed_over
        # The thread that has run most of late, if any, and its stack as the sampler woke.
        self._busy: list[int] = []
        self._copies: dict[int, Copying] = {}
        self._woke: list[int] = []

    def wait(self, acquire: "Callable[[bool, float], bool]", seconds: float) -> bool:
        """The sampler's pause between ticks."""
        switching.keep_short(self._is_wanted)
        self.has_asked_often = switching.is_short()
        self._copies = {ident: Copying(ident) for ident in self._busy} if self.has_asked_often else {}
        self._woke = []
        if self.has_asked_often:
            if not self._is_among_many or self._biased_ticks:
                libc.set_timer_slack(
                    NO_SLACK_NS if self._eager_ticks else SLACK_WHEN_BIASED_NS * bool(self._biased_ticks)
                )
            self._due = monotonic_ns() + int(seconds * 1e9)
            # After a long call of the job's, each loss of the GIL would cost another.
            late_from = self._due + _LONG_CALL_NS
            copies = [*self._copies.values()]
            # Or the tick would be kept out each time that it lost the GIL.
            then = libc.slack_step(NO_SLACK_NS) if self._biased_ticks and self._has_a_spare_cpu else ()
            return bool(
                sleep_and_copy(copies, acquire, True, seconds, short_until=late_from, woke=self._woke, then=then)
            )
        collecting.allow()
        is_acquired = acquire(True, seconds)
        collecting.postpone()
        return is_acquired

    def since_waking(self) -> int:
        return monotonic_ns() - self._woke[0] if self._woke else 0

    def before_look(self, tick: Tick) -> None:
        """Where every thread is blocked, real frames are safe to hold, and they tell more than copies."""
        tick.on_waking = {ident: copying.frame for ident, copying in self._copies.items()}
        tick.has_a_spare_cpu = self._has_a_spare_cpu
        tick.was_let_in_late = self._has_a_spare_cpu and bool(self._woke) and self._woke[0] - self._due in _SUSPECT_NS
        self._copies, self._woke = {}, []
        if switching.is_short():
            own = per_thread.state
            kinds = [kind for each in living_threads() if each is not own and (kind := _call_of(each))]
            tick.was_hurried = any(map(is_not_waiting, kinds))
            tick.was_gil_free = system_calls.RUNNING in kinds
        if not tick.was_hurried:
            switching.keep_short(False)

    def after_look(self, late: int) -> None:
        """What follows may let go of the GIL. After a long call, the next would come with every interruption."""
        switching.keep_short(self._is_wanted and late < _LONG_CALL_NS)

    def rest(self) -> None:
        self._is_wanted = False

    def was_passed_over(self, late: int, wakings: int) -> bool:
        asking = (switching.AT_ONCE_S, SLACK_WHEN_BIASED_NS) if self._biased_ticks else (SOON_S,)
        return self.has_asked_often and long_calls.was_passed_over(late, wakings, *asking)

    def _expect_bias(self, ticks: int) -> None:
        if bool(ticks) != bool(self._biased_ticks):
            libc.set_timer_slack(SLACK_WHEN_BIASED_NS if ticks else 0)
            switching.keep_shortest(bool(ticks))
        self._biased_ticks = ticks
        self._eager_ticks = min(ticks, max(0, self._eager_ticks - 1))

    def _judge_bias(self, tick: Tick, moved: list[Watched]) -> None:
        elapsed = tick.moment - tick.previous
        busy = next((each for each in moved if each.ran > elapsed // 2), None)
        frame = tick.on_waking.get(busy.thread.ident) if busy else None
        top = None if frame is None else site_of(frame)
        is_late = tick.late > _LONG_CALL_NS and not tick.was_passed_over
        # The wakings can't tell a long call from a loop that lets go about as often as the sampler would ask.
        is_at_a_release = top is not None and only_lets_go(top)
        is_in_doubt = is_late and not self._eager_ticks and is_at_a_release
        is_kept_out = self._biased_ticks and tick.late > _DEAR_WAIT_NS and (tick.was_passed_over or is_at_a_release)
        if not self.has_asked_often or (is_late and not is_in_doubt):
            self._expect_bias(0)
            return
        tick.is_biased = tick.was_passed_over or is_in_doubt or self._biased_ticks > 0
        top = top if busy and busy.ran > elapsed * _ALL_THE_TIME and not tick.was_gil_free else None
        # A call that isn't under way, and at which the thread is found time after time, may be where it lets go.
        self._alike = self._alike + 1 if top and top is self._last_top and top.instruction.may_be_native else 0
        self._last_top = top
        was_let_in = self._alike >= _OFTEN_ALIKE or (top is not None and lets_go(top))
        is_shown = tick.was_passed_over or is_in_doubt or was_let_in
        self._expect_bias(_BIAS_LASTS_TICKS if is_shown else max(0, self._biased_ticks - 1))
        if is_kept_out and self._has_a_spare_cpu:
            self._eager_ticks = _BIAS_LASTS_TICKS

    def judge(self, tick: Tick, moved: list[Watched]) -> None:
        self._judge_bias(tick, moved)
        self._kept += ((tick.late > _LONG_CALL_NS) - self._kept) / 6
        if tick.is_starved or tick.was_passed_over:
            self._kept = 0.0
        is_busy = tick.python_ran * 2 > tick.moment - tick.previous
        is_among_many = is_busy and all(each.ran < tick.python_ran * ALONE_SHARE for each in moved)
        if is_among_many or (self._is_among_many and not self._biased_ticks):
            libc.set_timer_slack(SLACK_AMONG_MANY_NS * is_among_many)
        self._is_among_many = is_among_many
        if moved:
            self._busy = [max(moved, key=lambda each: each.ran).thread.ident]
            # A copied stack has no way to an event loop's tasks.
            self._in_loop = any(
                each.glimpse and (each.glimpse.in_coroutine or each.glimpse.is_loop_idle) for each in moved
            )
        self._is_wanted = self._kept < _MOST_KEPT and not self._in_loop
        if tick.is_biased:
            # However late it was, no long call is to blame, and the rest of the tick would be kept out as long.
            switching.keep_short(self._is_wanted)
