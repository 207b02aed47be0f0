"""Finds where a busy thread really is, and not where it next lets go of the GIL.

A loop that logs, reads or queries would otherwise always be found in that call, however cheap.
"""

from jobtrace.core import names
from jobtrace.record.compat import bytecode
from jobtrace.record.compat.frame_copies import Copying, copy_of
from jobtrace.record.compat.libc import libc
from jobtrace.record.compat.real import monotonic_ns, time
from jobtrace.record.probes import sites, system_calls
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.wait_kinds import lets_go, only_lets_go
from jobtrace.record.probes.waking import sleep_and_copy
from jobtrace.record.process import switching
from jobtrace.record.process.switching import USUAL_NS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.probes.thread_watch import Tick, Watched
    from jobtrace.record.thread_state import ThreadState

    # Where a thread computed, and whether in native code.
    Place = tuple[Glimpse, bool]

# Python code stops for the sampler much sooner than this.
_KEPT_NS = 1_000_000
# The interpreter hands the GIL over 5 ms after it is asked to. Much sooner or later means native code.
_GIL_WAS_FREE_NS, _GIL_WAS_KEPT_NS = 2_500_000, 12_000_000
ALONE_SHARE = 0.9
_TRIES = 2
# The kernel usually adds 50 µs to each wait for the GIL, and many a loop lets go of it more often than that.
NO_SLACK_NS, _TIGHT_SLACK_NS = 1, 5000
_LOOKS_REMEMBERED = 8
_MOST_TO_WAKE_NS = 100_000
_NOT_WAITING = (names.STALL_GIL, system_calls.RUNNING, system_calls.UNKNOWN)


class Locator:
    """Says where one thread did the computing of a tick."""

    def __init__(self) -> None:
        self._last: Place | None = None
        self._looks_left = 0

    def forget(self) -> None:
        self._last = None

    def find(self, watched: "Watched", first: Glimpse, tick: "Tick", elapsed: int, in_call: bool) -> "Place | None":
        ran, active = watched.ran, min(watched.ran + watched.waited, elapsed)
        stopped = tick.on_waking.get(watched.thread.ident) if ran >= elapsed * 0.93 or tick.late > _KEPT_NS else None
        if stopped is not None and sites.site_of(stopped) is not first.top:
            first = Glimpse(stopped)
            in_call = first.in_traced_call
        computes_between_sleeps = watched.kind == names.STALL_SLEEP and ran > _MOST_TO_WAKE_NS * watched.new_slices
        if computes_between_sleeps and self._last is not None and self._last[0].top is first.top:
            self.forget()
        # Among several busy threads, a hurried interpreter would switch them where it otherwise never does.
        is_alone = ran >= tick.python_ran * ALONE_SHARE
        # A thread that waits for a CPU keeps the GIL meanwhile, as native code does.
        kept_ns = _KEPT_NS + watched.waited
        # Where other threads or processes take turns too, how long the sampler waited says little.
        is_crowded = not is_alone or watched.waited > ran // 10
        is_in_one_call = is_crowded and self._last is not None and _is_the_same_call(first, self._last[0])
        is_suspect = tick.is_biased or (tick.was_let_in_late and not is_crowded and not is_at_a_bare_call(first))
        is_stopped = tick.was_hurried and active >= elapsed * 0.93 and not is_suspect
        if is_stopped and not in_call and first.place.origin != sites.OURS:
            # The thread was stopped wherever it happened to be.
            is_native = first.top.instruction.may_be_native and (tick.was_gil_free or tick.late > kept_ns)
            self._last = first, is_native or is_in_one_call
            return self._last
        if is_alone and active > elapsed // 5 and (is_suspect or is_needed(tick.late, tick.wakings)):
            found = _look_again(watched.thread, first, tick, kept_ns, may_wait=ran < elapsed * 0.93)
            self._last = found or self._last
            is_waiting = watched.kind and not in_call
            if found or (is_waiting and self._last is not None and not self._last[0].is_during_calls):
                return self._last
            is_calling = (
                first.in_traced_call and first.place.origin == sites.USER and not _is_in_a_long_call(watched, tick)
            )
            if tick.is_biased and is_calling and active >= elapsed * 0.93:
                # Its calls come too fast for it to be stopped between them. That code is near this line.
                return first, False
        # A busy thread is often caught where it writes a span, since that lets go of the GIL.
        if in_call or first.is_loop_idle or first.place.origin == sites.OURS:
            return None
        if watched.kind == names.STALL_WAIT and ran <= active // 2:
            return None
        if computes_between_sleeps:
            return self._last
        if not is_alone and self._looks_left > 0 and lets_go(first.top):
            # That says nothing of where it computed, and an earlier look did.
            self._looks_left -= 1
            return self._last
        self._looks_left = 0 if lets_go(first.top) else _LOOKS_REMEMBERED
        was_free = first.top.instruction.may_be_native and tick.late < _GIL_WAS_FREE_NS
        # Among threads, the GIL also comes soon when another has asked for it first.
        is_native = is_in_one_call or (was_free and (is_alone or _goes_on_without_the_gil(watched.thread.id)))
        self._last = first, is_native or (is_alone and tick.late > _GIL_WAS_KEPT_NS + tick.collecting + watched.waited)
        return self._last


def _is_in_a_long_call(watched: "Watched", tick: "Tick") -> bool:
    """A folded call's span is used again, so its start says nothing."""
    span = watched.thread.span
    if span is None or span.fold is not None or span.attributes.get(names.CATEGORY) not in names.CALLS:
        return False
    return span.start < tick.moment - USUAL_NS


def _is_the_same_call(glimpse: Glimpse, earlier: Glimpse) -> bool:
    """A loop of Python code is stopped at each of its calls in turn."""
    return glimpse.top is earlier.top and is_at_a_bare_call(glimpse)


def is_at_a_bare_call(glimpse: Glimpse) -> bool:
    """Whether nothing but native code can have taken time since the thread could last be stopped."""
    instruction = glimpse.top.instruction
    is_cheap = instruction.callee.endswith(bytecode.CHEAP_CALLS)
    return instruction.may_be_native and not (is_cheap or instruction.operator_before[0])


def is_needed(late: int, wakings: int) -> bool:
    """Whether the GIL was handed over unasked, given how long the sampler waited for it and how often it woke.

    It wakes once for the tick, once for each time that it asks, and once whenever the thread lets go, often too late.
    On a crowded machine `late` is a little short, since all of the sampler's wait for a CPU is taken off it.
    """
    is_unasked = late < USUAL_NS or wakings > 2 + (late + late // 8) // USUAL_NS
    return is_unasked and switching.can_shorten()


def _look_again(thread: "ThreadState", first: Glimpse, tick: "Tick", kept_ns: int, may_wait: bool) -> "Place | None":
    """None if the thread was waiting, or in a call that has a span."""
    # Counted from when the tick was due, the moment has nothing to do with where the thread let go.
    pause = USUAL_NS - max(0, tick.late) % USUAL_NS
    may_be_called_back = True
    for _ in range(_TRIES):
        due = monotonic_ns() + pause
        if tick.is_biased or tick.was_let_in_late:
            # It stays so for the rest of the tick, which would otherwise be kept out at each loss of the GIL.
            libc.set_timer_slack(NO_SLACK_NS if tick.has_a_spare_cpu else _TIGHT_SLACK_NS)
        switching.hurried(sleep_and_copy, [copying := Copying(thread.ident)], time.sleep, pause / 1e9)
        was_kept = monotonic_ns() - due > kept_ns
        pause = USUAL_NS // 8 + monotonic_ns() % (USUAL_NS // 2)
        if (frame := copying.frame) is None:
            break
        glimpse = Glimpse(frame)
        if glimpse.in_traced_call or glimpse.is_loop_idle or glimpse.top.origin == sites.OURS:
            # What the job's code computes inside a call is taken from that call, so the call's own share must stay.
            may_be_called_back = may_wait and not _is_running(thread.id)
            continue
        if glimpse.is_called_back and not may_be_called_back:
            break
        in_call = glimpse.top.instruction.kind == bytecode.CALL
        if not in_call or not may_wait or _is_running(thread.id):
            may_be_native = glimpse.top.instruction.may_be_native
            is_under_way = may_be_native and (was_kept or _goes_on_without_the_gil(thread.id))
            if is_under_way and tick.is_biased and not was_kept:
                # It may be running because it has taken the GIL straight back.
                is_under_way = (later := copy_of(thread.ident)) is not None and sites.site_of(later) is glimpse.top
            is_let_in = tick.is_biased and only_lets_go(glimpse.top)
            return glimpse, is_under_way or (_is_the_same_call(glimpse, first) and not is_let_in)
    return None


def _goes_on_without_the_gil(thread_id: int) -> bool:
    return system_calls.ask(thread_id).kind in (system_calls.RUNNING, system_calls.UNKNOWN)


def _is_running(thread_id: int) -> bool:
    return is_not_waiting(system_calls.ask(thread_id).kind)


def is_not_waiting(kind: str) -> bool:
    return kind in _NOT_WAITING or (kind == system_calls.FUTEX and not libc.gil_addresses)
