"""How the sampler wakes while the switch interval is short, and the job may take the GIL back at any moment."""

from jobtrace.record.compat.frame_copies import Copying
from jobtrace.record.compat.libc import libc
from jobtrace.record.compat.real import monotonic_ns, time
from jobtrace.record.process import collecting, switching
from jobtrace.record.process.long_calls import SOON_S
from jobtrace.record.process.sampler_thread import ROUNDING_S, USUAL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

_TO_BEGIN_WAITING_US, _TO_BE_SURE_US = 40, 300
_USUAL_FOR_OURS = dict.fromkeys((switching.AT_ONCE_S, SOON_S), USUAL_S)


def take_a_turn() -> None:
    """Have the GIL for the usual interval. With that interval left on, a loop that often lets go would keep it."""
    if switching.is_short():
        sleep_and_copy([], time.sleep, 0, linger_us=_TO_BE_SURE_US)


def sleep_and_copy(
    copies: list[Copying],
    sleep: "Callable[..., Any]",
    *args: object,
    short_until: int = 1 << 63,
    woke: "Any" = None,
    linger_us: int = _TO_BEGIN_WAITING_US,
    then: "Iterable[object]" = (),
) -> "Any":
    """Sleep in a C function. On waking, copy stacks, and have the job wait the usual interval for the GIL.

    A thread reads the interval as it begins to wait. These steps are C iterators, which nothing can interrupt, so the
    interval is the usual one for just that moment, and never while this thread has to wait itself. If this one wakes
    after `short_until`, it stays the usual one. The job's thread often begins too soon for that, and then runs on
    before this one has looked. So only these copies are sure to show where it was stopped. `woke` is an
    empty list that gets their moment, and `then` one more step.
    """
    result: list[Any] = []
    # The interval to go back to if it woke in time, and if it didn't. The job may have set its own meanwhile.
    intervals: list[Any] = []
    woke = [] if woke is None else woke
    is_late = map(short_until.__le__, woke)
    copying = [step for each in copies for step in each.steps]
    on_waking: list[Any] = [
        map(woke.append, map(next, [iter(monotonic_ns, -1)])),
        map(intervals.append, map(next, [iter(switching.get_interval, None)])),
        map(intervals.append, map(_USUAL_FOR_OURS.get, *[map(intervals.__getitem__, [0]) for _ in range(2)])),
        map(switching.set_interval, [USUAL_S]),
        *collecting.held_off([*copying, then, map(libc.linger, [linger_us])]),
        map(switching.set_interval, map(float.__add__, map(intervals.__getitem__, is_late), [ROUNDING_S])),
    ]
    every_step = map(result.extend, [map(sleep, *[[each] for each in args]), *on_waking])
    collecting.allow()
    while True:
        try:
            any(every_step)
        except Exception:
            # A job's audit hook may refuse a copy. The later steps still drop its frames and turn its collector on.
            if not result:
                raise
        else:
            collecting.postpone()
            return result[0]
