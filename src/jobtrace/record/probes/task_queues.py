"""Finds the line at which an idle event loop's tasks wait for a lock, a semaphore or room, or nearly all sleep."""

from jobtrace.record.compat import event_loops
from jobtrace.record.compat.real import monotonic_ns, time
from jobtrace.record.probes.sites import USER, Site, site_of

_MAX_SEARCHED = 256
# Well within the 5 ms after which the loop could take the GIL back, and end a task whose frames are in hand.
_LONGEST_SEARCH_NS = 2_000_000
_CPU_PARTS = 400
_MANY_ASLEEP = 4


class TaskQueues:
    """Going through a loop's tasks is dear, so what was found stands for a while."""

    def __init__(self) -> None:
        # The line, what they queue for, how many tasks, and the share of the loop's time that is due to it.
        self.found: list[tuple[Site, str, int, float]] = []
        self._due = 0
        self._is_fresh = True

    def is_out_of_date(self, moment: int) -> bool:
        """Whether the loop has moved since the search, and another is due."""
        return bool(self.found) and not self._is_fresh and moment >= self._due

    def look(self, main_task: object, moment: int) -> None:
        self._is_fresh = moment >= self._due
        if self._is_fresh:
            before = time.thread_time_ns()
            self.found = _longest_queue(main_task)
            self._due = moment + (time.thread_time_ns() - before) * _CPU_PARTS


def _longest_queue(main_task: object) -> "list[tuple[Site, str, int, float]]":
    queuing: dict[tuple[Site, str], int] = {}
    tasks = event_loops.tasks_of(event_loops.loop_of(main_task))[:_MAX_SEARCHED]
    seen, deadline = 0, monotonic_ns() + _LONGEST_SEARCH_NS
    while tasks and monotonic_ns() < deadline:
        seen += 1
        if (place := _place_in_queue(tasks.pop())) is not None:
            queuing[place] = queuing.get(place, 0) + 1
    # A semaphore lets in a few, and those may then queue for a lock.
    let_in = seen - sum([number for (_, kind), number in queuing.items() if kind == "semaphore"])
    # The main task only waits for the others.
    awake = max(1, let_in - 1)
    needed = {"lock": max(2, let_in // 3), "sleep": max(_MANY_ASLEEP, awake * 0.6), "semaphore": max(2, seen // 3)}
    for wanted, least in {**needed, "room": 1}.items():
        most = max([key for key in queuing if key[1] == wanted], key=queuing.__getitem__, default=None)
        if most is not None and queuing[most] >= least:
            share = min(1.0, queuing[most] / awake) if wanted == "sleep" else 1.0
            holders = [key for key in queuing if wanted == "lock" and queuing[key] == 1 and _sleeps_under(most[0], key)]
            return [(*most, queuing[most], share), *[(*key, 1, 1.0) for key in holders[:1]]]
    return []


def _sleeps_under(lock: Site, place: "tuple[Site, str]") -> bool:
    """As a rate limiter does. The calls of the tasks that it has let through then hold nobody up."""
    site, kind = place
    return kind == "sleep" and (site.file, site.function) == (lock.file, lock.function) and site.line > lock.line


def _place_in_queue(task: object) -> "tuple[Site, str] | None":
    frames = list(event_loops.awaiting_frames(task, follow_tasks=False))
    if not frames or not (kind := event_loops.queuing_for(frames[-1])):
        return None
    # Between that and the job's line there is at most an __aenter__.
    lines = [site for site in map(site_of, frames[-3:]) if site.origin == USER]
    return (lines[-1], kind) if lines else None
