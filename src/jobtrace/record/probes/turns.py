"""Finds threads that run one function and keep a CPU busy between them.

If they do that in Python, whichever has a lock waits for the GIL before it can give the lock back. So the others are
seen queuing at the lock, as at a log handler's, though without it they would be no quicker.
"""

from jobtrace.record.process.switching import USUAL_NS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.probes.stacks import Glimpse
    from jobtrace.record.probes.thread_watch import Tick, Watched

_BUSY_SHARE = 0.65
_LOOKS_REMEMBERED = 6


def _work_of(glimpse: "Glimpse") -> str:
    return (glimpse.callers or (glimpse.place,))[-1].function


class Turns:
    def __init__(self) -> None:
        self._work = ""
        # The share of the latest looks for which the sampler had to wait for the GIL.
        self._held, self._looks = 0.0, 0

    def look(self, moved: "list[Watched]", tick: "Tick") -> None:
        ran: dict[str, int] = {}
        for each in moved if len(moved) > 1 else ():
            if each.glimpse is not None and each.glimpse.in_job:
                work = _work_of(each.glimpse)
                ran[work] = ran.get(work, 0) + each.ran + each.waited
        busiest = max(ran, key=ran.__getitem__, default="")
        self._work = busiest if ran.get(busiest, 0) > (tick.moment - tick.previous) * _BUSY_SHARE else ""
        if self._work:
            self._looks = min(self._looks + 1, _LOOKS_REMEMBERED)
            # Its wakings aren't counted in the first tick, or after a wait with a short switch interval.
            self._held += ((tick.wakings > 1 or tick.late > 2 * USUAL_NS) - self._held) / self._looks

    def are_in_python(self, glimpse: "Glimpse") -> bool:
        """Whether it is one of them, and they compute with the GIL."""
        return self._held > 0.5 and _work_of(glimpse) == self._work

    def are_native(self, glimpse: "Glimpse") -> bool:
        return self._held < 0.3 and _work_of(glimpse) == self._work
