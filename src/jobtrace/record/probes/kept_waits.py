"""Finds waits in native calls that keep the GIL, as many a C extension's reads do.

No look can catch a thread in one, since the sampler gets the GIL only once the call has returned. What shows is idle
time that is never seen, and looks that are kept waiting and then find the thread at a call.
"""

from jobtrace.core import names
from jobtrace.record.probes import processor, sites
from jobtrace.record.probes.second_look import ALONE_SHARE
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.system_calls import Answer
from jobtrace.record.process.switching import USUAL_NS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.probes.thread_watch import Tick, Watched

# Python code hands the GIL over within this time of being asked.
_PROMPT_NS = 400_000
# A look that is kept waiting this much longer than the thread ran has met a wait for certain.
_PLAINLY_IDLE_NS = 20_000_000
# A thread that mixes work with ordinary waits has many runs of looks in which to be unlucky.
_UNLIKELY, _UNLIKELY_AMONG_OTHER_WAITS = 0.01, 1e-5
_TICK_OF_THEFT_NS = 10_000_000


class KeptWaits:
    def __init__(self) -> None:
        self._unlikely = _UNLIKELY
        self._forget()

    def _forget(self) -> None:
        # How likely it is that so many looks would all have missed waits that let go of the GIL.
        self._chance = 1.0
        self._unseen = self._unmatched = 0
        # The part of the latest look that stands for computing. The rest stands for waits.
        self.computing_share = 1.0
        self._stolen = -1

    def find(self, watched: "Watched", glimpse: Glimpse, tick: "Tick", elapsed: int) -> tuple[Glimpse, Answer] | None:
        """For each look. Where the thread has just waited with the GIL and for what, if it has."""
        active, self.computing_share = watched.ran + watched.waited, 1.0
        # Without the scheduler's figures, a wait for a CPU looks just the same.
        if watched.kind or active > elapsed * 1.05 or not watched.new_slices or tick.was_stopped:
            self._unlikely = _UNLIKELY_AMONG_OTHER_WAITS if watched.kind and active > elapsed // 20 else self._unlikely
            self._forget()
            return None
        if active > elapsed * 0.85:
            return None
        self._chance *= active / elapsed
        self._unseen += elapsed - active
        self._unmatched += elapsed - active
        is_unlikely = self._chance < self._unlikely or tick.late > active + _PLAINLY_IDLE_NS
        if self._stolen < 0:
            self._stolen = processor.stolen_ticks()
        stopped = tick.on_waking.get(watched.thread.ident)
        is_late = tick.late > _PROMPT_NS + USUAL_NS * (stopped is None) and not tick.was_passed_over
        if not (is_unlikely and is_late) or watched.ran < tick.python_ran * ALONE_SHARE:
            return None
        glimpse = glimpse if stopped is None else Glimpse(stopped)
        is_in_a_call = glimpse.top.instruction.may_be_native and glimpse.top.origin != sites.OURS
        # What a hypervisor withholds is idle time too, and falls in long calls as it does anywhere.
        is_stolen = (processor.stolen_ticks() - self._stolen) * _TICK_OF_THEFT_NS > self._unseen / 3
        if not is_in_a_call or not glimpse.in_job or glimpse.in_traced_call or is_stolen:
            return None
        # Looks fall evenly in time. Only those at the call that its waits can't account for found it computing.
        matched = min(elapsed, self._unmatched)
        self._unmatched -= matched
        self.computing_share = 1 - matched / elapsed
        is_a_sync = glimpse.top.instruction.callee.rpartition(".")[2] in ("flush", "sync")
        return glimpse, Answer(names.STALL_DISK, "sync") if is_a_sync else Answer(names.STALL_CALL)
