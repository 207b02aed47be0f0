"""The sampler's thread. It sleeps until the process has lasted long enough to matter, and only then loads the sampler.

It is a bare thread, unknown to the threading module, with every signal blocked. It stands aside for the calls that
refuse a process with two threads, or warn of one.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import sys

from jobtrace.core import startup_names as names
from jobtrace.record import system
from jobtrace.record.compat import loading
from jobtrace.record.compat.real import monotonic_ns, os, time
from jobtrace.record.process.long_calls import LONG_NS, PAUSE_NS, SLACK_WHEN_BIASED_NS, SOON_S, LongCalls
from jobtrace.record.runtime import fault, load, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

LONG_ENOUGH_NS = 100_000_000
_GIL_IS_BUSY_NS, _LONGEST_UNLOADED_NS = 2_500_000, 5_000_000_000
# The interpreter's own switch interval. It rounds any down to whole microseconds. See `switching`.
USUAL_S, ROUNDING_S = 0.005, 1e-7
# Whoever asks for the GIL goes to the back of its queue, and the one at the front gets it. Among busy threads the
# sampler can be the one that asks for seconds on end. With timers that fire this late, the others ask for it.
SLACK_AMONG_MANY_NS = 1_000_000
# A thread's stack and its malloc arena take 72 MiB of address space, which a job under a lower limit could miss.
_ROOM_FOR_A_THREAD = 4 << 30

_start_thread, _new_lock, _get_ident = _thread.start_new_thread, _thread.allocate_lock, _thread.get_ident
if "gevent.monkey" in sys.modules or "eventlet.patcher" in sys.modules:
    from jobtrace.record.compat.green import native

    _start_thread, _new_lock, _get_ident = (
        native(_thread, name) for name in ("start_new_thread", "allocate_lock", "get_ident")
    )
# Gives one step for the thread to take before any Python code. See `onlookers`.
first_steps: "Callable[[], Iterable[object]]" = [None].copy


class _State:
    """It outlasts the thread's pauses, and is made anew in a forked child."""

    def __init__(self) -> None:
        self.sampler: Any = None
        # By the monotonic clock.
        self.due = 0
        # A list, because taking from one is atomic.
        self.running: list[_Thread] = []
        self.starting = _new_lock()
        self.long_calls: Any = None
        # A lock, once the job has started a thread before the sampler was loaded. See `expect_threads`.
        self.made_ready: Any = None


class _Thread:
    def __init__(self, state: _State) -> None:
        self._state, self._pid = state, os.getpid()
        self._id = self._ident = 0
        self._asked_to_stop, self._stopped = _new_lock(), _new_lock()
        self._asked_to_stop.acquire()
        self._stopped.acquire()
        state.long_calls = state.long_calls or LongCalls()
        # A thread inherits the mask, so no signal meant for the job can ever land in this one.
        mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        try:
            self._ident = _start_thread(list, (zip(first_steps(), map(_Thread._run, [self]), strict=False),))
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)

    def _run(self) -> None:
        state, calls, patient_until = self._state, self._state.long_calls, monotonic_ns() + _LONGEST_UNLOADED_NS
        self._id, self._ident = _thread.get_native_id(), _get_ident()
        loading.unasked_thread = self._ident
        try:
            if state.made_ready is not None and state.sampler is None:
                _set_timer_slack(SLACK_AMONG_MANY_NS)
                if state.made_ready.locked():
                    state.made_ready.release()
            while not self._wait(max(0, state.due - monotonic_ns()) / 1e9):
                # Before loading, whose time would pass for a long call of the job's.
                late = monotonic_ns() - state.due
                is_a_bad_time = state.sampler is None and (
                    (late > LONG_NS and calls.look(late)) or loading.is_looping_over_modules()
                )
                if is_a_bad_time and state.due < patient_until:
                    pause = PAUSE_NS
                else:
                    if state.sampler is None:
                        late *= not calls.is_passed_over(state.due)
                        state.sampler = _load_sampler(late, calls)
                    pause = state.sampler.tick(late) if state.sampler else 10 * LONG_ENOUGH_NS
                state.due = monotonic_ns() + pause
            if calls.looks:
                state.sampler = state.sampler or _load_sampler(0, calls)
        except Exception as error:
            fault(error)
        finally:
            loading.unasked_thread = 0
            _if_awake("collecting", "allow")
            _if_awake("switching", "keep_short", False)
            self._stopped.release()

    def _wait(self, seconds: float) -> bool:
        sampler, acquire = self._state.sampler, self._asked_to_stop.acquire
        if sampler:
            return bool(sampler.pace.wait(acquire, seconds))
        _if_awake("collecting", "allow")
        is_acquired = acquire(True, seconds)
        _if_awake("collecting", "postpone")
        return is_acquired

    def stop(self) -> None:
        self._asked_to_stop.release()
        # A finaliser that the collector runs in this very thread may fork or exit, and C code may have forked.
        if self._ident == _get_ident() or self._pid != os.getpid() or not self._stopped.acquire(True, 1):
            return
        # It is the kernel's threads that are counted.
        deadline = monotonic_ns() + 1_000_000_000
        while os.access(f"/proc/self/task/{self._id}", os.F_OK) and monotonic_ns() < deadline:
            # This times out. time.sleep can raise in the job, as it does under some versions of libfaketime.
            self._stopped.acquire(True, 0.00005)


_state = _State()


def _if_awake(module: str, function: str, *args: object) -> None:
    """A dormant process hasn't loaded these modules."""
    getattr(sys.modules.get(f"jobtrace.record.process.{module}"), function, bool)(*args)


def _load_sampler(late: int, calls: LongCalls) -> "Any":
    calls.count_wakings()
    began, cpu_before = monotonic_ns(), time.process_time_ns()
    _wake()
    imports = sys.modules.get("jobtrace.record.probes.imports")
    if runtime.dormant or runtime.settings is None or imports is None:
        return None
    _if_awake("collecting", "postpone")
    if calls.was_passed_over:
        _hurry()
    with imports.Unrecorded():
        loading.preload("record.compat.libc")
        plainly = loading.read_stamped
        # Each release of the GIL may cost one of the job's calls. But keeping it on a slow mount would stop the job.
        took = monotonic_ns() - began
        is_worth_keeping = late > _GIL_IS_BUSY_NS or took < LONG_NS or calls.was_passed_over
        # Among threads the GIL may have come at once by luck.
        is_worth_keeping |= _state.made_ready is not None and time.process_time_ns() - cpu_before > took * 0.8
        if is_worth_keeping and (module := load("jobtrace.record.compat.libc")):
            loading.read_stamped = module.libc.read_stamped
            loading.preload("record.probes.waking")
            waking = load("jobtrace.record.probes.waking")
            # On a CPU of its own, the job asks for the GIL back too soon for a turn, and keeps it for a whole call.
            is_kept_out = late > LONG_NS or calls.kept_it_out(monotonic_ns() - began)
            if is_among_long_calls := waking is None or (is_kept_out and not calls.was_passed_over):
                _if_awake("switching", "restore")
            take_a_turn = bool if is_among_long_calls else waking.take_a_turn
            loading.read_stamped = _looking_between(module.libc.read_stamped, calls, take_a_turn)
        try:
            loading.preload(loading.FOR_SAMPLING)
        except ImportError:
            # One of the job's threads is halfway through loading the part that finds a call's line. The import waits.
            pass
        finally:
            loading.read_stamped = plainly
        module = load("jobtrace.record.probes.sampler")
        return module and module.Sampler(calls.looks, calls.was_passed_over)


def _hurry() -> None:
    _if_awake("switching", "keep_shortest", True)
    _set_timer_slack(SLACK_WHEN_BIASED_NS)


def _wake() -> None:
    """A dormant process has no other thread. Its own would keep the GIL for the usual interval at each file."""
    if runtime.dormant and sys.getswitchinterval() == USUAL_S:
        sys.setswitchinterval(SOON_S + ROUNDING_S)
    runtime.wake()
    if runtime.dormant and sys.getswitchinterval() == SOON_S:
        sys.setswitchinterval(USUAL_S)


def _looking_between(read: "Callable[[str, str], Any]", calls: LongCalls, take_a_turn: "Callable[[], object]") -> "Any":
    last, turn_ends, own = monotonic_ns(), 0, _get_ident()

    def look_and_read(source: str, compiled: str) -> "Any":
        nonlocal last, turn_ends
        if _get_ident() == own:
            if not calls.was_passed_over:
                if calls.is_passed_over():
                    _hurry()
                elif (late := monotonic_ns() - last) > 5 * LONG_NS:
                    calls.look(late)
            if monotonic_ns() > turn_ends:
                take_a_turn()
                turn_ends = monotonic_ns() + _GIL_IS_BUSY_NS
            last = monotonic_ns()
        return read(source, compiled)

    return look_and_read


def start() -> None:
    state = _state
    if runtime.settings is None or not runtime.settings.sample or state.running or not state.starting.acquire(False):
        return
    try:
        if not state.due and system.address_space_limit() < _ROOM_FOR_A_THREAD:
            _stay_off("its address space is limited (ulimit -v or -d)")
        elif not state.running:
            state.due = state.due or monotonic_ns() + LONG_ENOUGH_NS
            state.running.append(_Thread(state))
    except RuntimeError:
        _stay_off("it may start no more threads")
    finally:
        state.starting.release()


def expect_threads() -> None:
    """Busy threads could keep the sampler from loading for seconds. Only its own thread may slacken its timers."""
    state = _state
    if state.made_ready is None and state.sampler is None and state.running and monotonic_ns() < state.due:
        ready = state.made_ready = _new_lock()
        ready.acquire()
        stand_aside(bool)
        ready.acquire(True, USUAL_S)


def _set_timer_slack(nanoseconds: int) -> None:
    """For the calling thread, before the C library's functions are loaded."""
    try:
        descriptor = os.open(f"/proc/{_thread.get_native_id()}/timerslack_ns", os.O_WRONLY)
        try:
            os.write(descriptor, b"%d" % nanoseconds)
        finally:
            os.close(descriptor)
    except OSError:
        pass


def forbid(reason: str) -> None:
    """Once stopped, it doesn't start again."""
    if runtime.settings is not None and runtime.settings.sample:
        runtime.settings.sample = False
        _stay_off(reason)


def retire() -> None:
    """For a sampler that has stopped for good, in a process that goes on."""
    if (sampler := _state.sampler) is not None:
        _state.sampler = None
        sampler.retire()


def _stay_off(reason: str) -> None:
    if runtime.process is not None:
        runtime.process.journal.record("set", runtime.process.id, {names.SAMPLER_OFF: reason})


def is_running() -> bool:
    return bool(_state.running)


def idents() -> list[int]:
    return [thread._ident for thread in _state.running[:]]


def stop() -> bool:
    """Return whether it was running."""
    try:
        thread = _state.running.pop()
    except IndexError:
        return False
    thread.stop()
    return True


def stop_unless_asleep() -> None:
    """A process that leaves long before the thread would wake needn't wait for it."""
    if _state.sampler is not None or _state.due - monotonic_ns() < LONG_ENOUGH_NS // 2:
        stop()


def write_early_looks() -> None:
    """For a process that may be terminated at any moment, as a pool's worker is once it has given its result."""
    if _state.long_calls is not None and _state.long_calls.looks:
        stand_aside(bool)


def stand_aside(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    was_running = stop()
    try:
        return original(*args, **kwargs)
    finally:
        if was_running:
            start()


def forget() -> None:
    """After tracing has ended, and in a forked child, where the thread and all that it knew are the parent's."""
    global _state
    if _state.sampler is not None:
        _state.sampler.abandon()
    _state = _State()


runtime.after_fork.append(forget)
