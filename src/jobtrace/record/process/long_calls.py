"""Notes where long calls that keep the GIL were made, until the sampler is loaded.

Loading lets go of the GIL many times, and each would cost a whole such call. A job of only a few would end unseen.
"""

import sys

from jobtrace.record import system
from jobtrace.record.compat import loading
from jobtrace.record.compat.frame_copies import Copying, copy_of
from jobtrace.record.compat.real import monotonic_ns, os, time
from jobtrace.record.runtime import now, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # A thread's id and its span, from when and until when, its CPU time in between, and a copy of its stack.
    Look = tuple[int, Any, int, int, int, Any]

LONG_NS, PLAINLY_COMPUTING_NS = 20_000_000, 200_000_000
# Between two of these looks.
PAUSE_NS = 2 * LONG_NS
# The short switch interval. See `switching`.
SOON_S = 1e-6 * 101
_MOST_THREADS = 16
# The kernel lets each wait for the GIL last this much longer, and on average uses most of that.
_USUAL_SLACK_NS, _LEAST_OF_THE_SLACK = 50_000, 0.7
_MANY_WAKINGS = 30
# Beside a loop that lets go of the GIL very often, the sampler asks about this often. In one long call that follows
# such a loop, that takes from a sixth to a half of a CPU.
SLACK_WHEN_BIASED_NS = 25_000

# The job's own view of it may be wrapped later.
_get_interval = sys.getswitchinterval


def was_passed_over(late: int, wakings: int, interval_s: float, slack_ns: int = _USUAL_SLACK_NS) -> bool:
    """Whether a waiter woke more often than it would have to ask. Then the GIL was let go of, too briefly to take."""
    return wakings > _MANY_WAKINGS + late / (interval_s * 1e9 + slack_ns * _LEAST_OF_THE_SLACK)


class LongCalls:
    def __init__(self) -> None:
        self.looks: list[Look] = []
        self._main = runtime.process.ident if runtime.process else 0
        # Made beforehand, since the job goes on a tenth of a millisecond after the sampler's thread has woken.
        self._copying = Copying(self._main)
        self._since, self._clocks = now(), {self._main: time.thread_time_ns()}
        self._resource: Any = None
        self._wakings = self._counted = 0
        self.was_passed_over = False

    def count_wakings(self) -> int:
        """Those of this thread since the last count, or 0 where that isn't known."""
        self._resource = self._resource or loading.native_module("resource")
        before = self._wakings
        if hasattr(self._resource, "RUSAGE_THREAD"):
            self._wakings = self._resource.getrusage(self._resource.RUSAGE_THREAD).ru_nvcsw
        self._counted = monotonic_ns()
        return int(self._wakings - before)

    def is_passed_over(self, woke: int = 0) -> bool:
        """Since it woke, by the monotonic clock, or since the last count. Once it has been, that stands."""
        since, wakings = max(woke, self._counted), self.count_wakings()
        self.was_passed_over |= was_passed_over(self._counted - since, wakings, SOON_S)
        return self.was_passed_over

    def kept_it_out(self, waited: int) -> bool:
        """Whether this thread asked for the GIL all the time since the last count, as a short interval has it do.

        Had it waited for a CPU or a disk it would have woken less, and beside a loop that lets go of the GIL, more.
        """
        asks = waited / (_get_interval() * 1e9 + _USUAL_SLACK_NS)
        return waited > LONG_NS and asks > _MANY_WAKINGS and 0.6 * asks < self.count_wakings() < 1.2 * asks

    def look(self, late: int) -> bool:
        """To be called on getting the GIL late. Return whether one of a thread's calls had kept it."""
        due, last_count = monotonic_ns() - late, self._counted
        list(map(list, self._copying.steps))
        wakings = self.count_wakings()
        # It may lose the GIL in the middle of a look, and ask for it all through another long call.
        asked = self._counted - min(due, last_count + PAUSE_NS if last_count else due)
        self.was_passed_over = was_passed_over(asked, wakings, _get_interval())
        if self.was_passed_over:
            self._copying = Copying(self._main)
            return False
        states = getattr(sys.modules.get("jobtrace.record.thread_state"), "thread_states", {}).copy()
        moment, found = now(), len(self.looks)
        for ident in [*{self._main: 0, **states}][:_MOST_THREADS] if sys.platform == "linux" else ():
            thread, span = (states[ident].id, states[ident].span) if ident in states else (os.getpid(), None)
            try:
                clock = time.clock_gettime_ns(system.thread_clock(thread))
            except OSError:
                continue
            ran, self._clocks[ident] = min(clock - self._clocks.get(ident, 0), moment - self._since), clock
            # This thread kept asking for the GIL, and the only other one hardly ran.
            has_waited = len(states) < 2 and ran < late // 10 and late > 5 * LONG_NS and wakings > late // LONG_NS
            # A busy machine makes that thread late too.
            if has_waited or ran > min((moment - self._since) // 2, PLAINLY_COMPUTING_NS):
                frame = self._copying.frame if ident == self._main else copy_of(ident)
                self.looks.append((thread, span, self._since, moment, ran, frame))
        self._copying, self._since = Copying(self._main), moment
        return len(self.looks) > found
