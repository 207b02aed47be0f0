"""What the recorder keeps for each thread. This is on the hot path: measure any change with benchmarks/."""

import _thread

from jobtrace.record.compat.green import native
from jobtrace.record.compat.real import monotonic_ns, time
from jobtrace.record.runtime import runtime
from jobtrace.record.system import cpu_figures, own_task, thread_wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jobtrace.record.spans import OpenSpan

# A thread's wait for a CPU is read at most this often, and a shorter span gets no figures.
MEASURED_NS = 5_000_000
_EXACT_NS = 500_000
_UNNOTICED_WAIT_NS = 300_000
NOT_SWITCHED: "Any" = object()
# For the sampler, by thread identifier. The system reuses those, so entries of dead threads don't pile up.
thread_states: "dict[int, ThreadState]" = {}
_prepared: "dict[int, ThreadState]" = {}
_get_ident = native(_thread, "get_ident")


class ThreadState:
    """One thread's latest CPU counters, and the span that it last made current."""

    def __init__(self) -> None:
        self.id = _thread.get_native_id()
        self.written_id = str(self.id)
        self.ident: int = _get_ident()
        self.span: OpenSpan | None = None
        # A request that isn't current, but whose body the job's own code may be making.
        self.sending: OpenSpan | None = None
        self.is_switching = self.has_ended = False
        self.read_at = self.fresh_until = self.exact_until = 0
        self.counters = (0, 0)
        self._task = own_task()
        # The clock less the thread's CPU time, when the wait was last read.
        self._off_cpu = 0

    def refresh(self) -> tuple[int, int]:
        before, cpu = monotonic_ns(), time.thread_time_ns()
        if before - cpu - self._off_cpu < _UNNOTICED_WAIT_NS and self.fresh_until:
            # The thread has run all along, so it hasn't waited.
            self.counters = cpu, self.counters[1]
        else:
            self.counters, self._off_cpu = (cpu, thread_wait(self._task)), before - cpu
        after = monotonic_ns()
        self.read_at = after + runtime.epoch
        # The read gives up the GIL, which takes milliseconds to get back from a busy thread. Then read less often.
        self.fresh_until = self.read_at + min(max(MEASURED_NS, 20 * (after - before)), 50 * MEASURED_NS)
        self.exact_until = self.read_at + _EXACT_NS
        return self.counters

    def catch_up(self, moment: int) -> tuple[int, int]:
        """CPU time is cheap to read. An old figure would give a span the computing that came before it."""
        if moment >= self.fresh_until:
            return self.refresh()
        self.counters = time.thread_time_ns(), self.counters[1]
        self.read_at, self.exact_until = moment, moment + _EXACT_NS
        return self.counters

    def switch(self, change: "Callable[[Any], Any]", argument: object) -> "Any":
        """Set or reset a context variable, unless this interrupts the same. OpenSpan's hot path has a copy.

        Before 3.12 the collector can run in the middle of that, and a finaliser that did it too would crash CPython.
        """
        if self.is_switching or argument is NOT_SWITCHED:
            return NOT_SWITCHED
        try:
            self.is_switching = True
            return change(argument)
        except (ValueError, RuntimeError):
            # A generator was closed from another context than the one it ran in, or threads share a span.
            return None
        finally:
            self.is_switching = False

    def open_around(self, ended: "OpenSpan") -> "OpenSpan | None":
        """Asyncio's tasks end their spans out of order. The thread is then back in the one around them."""
        span = ended.parent
        while span is not None and not span.recording:
            span = span.parent
        return span if getattr(span, "thread", None) is self else None

    def used_since(self, before: tuple[int, int], elapsed: int) -> dict[str, object]:
        return cpu_figures(before, self.refresh(), elapsed)


class _MadeOnFirstUse:
    """Unlike an __init__, this can be interrupted by a handler that asks for the state too."""

    def __get__(self, local: object, owner: type) -> ThreadState:
        state: ThreadState = vars(local).setdefault("state", _prepared.pop(_get_ident(), None) or ThreadState())
        thread_states[state.ident] = state
        return state


class _PerThread(native(_thread, "_local")):  # type: ignore[misc]
    state = _MadeOnFirstUse()


per_thread = _PerThread()


def living_threads() -> list[ThreadState]:
    """As far as the sampler has noticed."""
    return [state for state in list(thread_states.values()) if not state.has_ended]


def state_of(thread_id: int, ident: int) -> ThreadState:
    """The state of this thread or, when the sampler's wakes a process, of the main one, which has none yet."""
    if thread_id == _thread.get_native_id() or ident == _thread.get_ident():
        return per_thread.state
    state = thread_states[ident] = _prepared.setdefault(ident, ThreadState())
    state.id, state.written_id, state.ident, state._task = thread_id, str(thread_id), ident, "self"
    return state


def forget_threads() -> None:
    """In a forked child, whose only thread has a new id."""
    thread_states.clear()
    _prepared.clear()
    per_thread.__dict__.pop("state", None)
