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
        self._is_shared = False
        # The share of the latest looks for which the sampler had to wait for the GIL.
        self._held, self._looks = 0.0, 0

    def look(self, moved: "list[Watched]", tick: "Tick") -> None:
        ran: dict[str, list[int]] = {}
        for each in moved if len(moved) > 1 else ():
            if each.glimpse is not None and each.glimpse.in_job:
                ran.setdefault(_work_of(each.glimpse), []).append(each.ran + each.waited)
        busy = (tick.moment - tick.previous) * _BUSY_SHARE
        busiest = max(ran, key=lambda work: sum(ran[work]), default="")
        self._work = busiest if busiest and sum(ran[busiest]) > busy else ""
        self._is_shared = bool(self._work) and sum([each > busy for each in ran[busiest]]) > 1
        if self._work:
            self._looks = min(self._looks + 1, _LOOKS_REMEMBERED)
            # Its wakings aren't counted in the first tick, or after a wait with a short switch interval.
            self._held += ((tick.wakings > 1 or tick.late > 2 * USUAL_NS) - self._held) / self._looks

    def are_in_python(self, glimpse: "Glimpse") -> bool:
        """Whether it is one of them, and they compute with the GIL."""
        return self._held > 0.5 and _work_of(glimpse) == self._work

    def are_native(self, glimpse: "Glimpse") -> bool:
        """Whether it is one of them, or runs beside several that are busy at once, and they leave the GIL free."""
        return self._held < 0.3 and (self._is_shared or _work_of(glimpse) == self._work)
