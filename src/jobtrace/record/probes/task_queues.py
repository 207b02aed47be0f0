"""Finds the line at which an idle event loop's tasks wait for a lock, a limit or room, or nearly all sleep."""

from jobtrace.record.compat.event_loops import EventLoop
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
        # How many tasks are at each of the job's lines.
        self.awaiting: dict[Site, int] = {}
        self._due = 0
        self._is_fresh = True

    def is_out_of_date(self, moment: int) -> bool:
        """Whether the loop has moved since the search, and another is due."""
        return bool(self.found) and not self._is_fresh and moment >= self._due

    def look(self, loop: EventLoop | None, moment: int) -> None:
        self._is_fresh = moment >= self._due
        if self._is_fresh and loop is not None:
            before = time.thread_time_ns()
            places, seen = _places_of_tasks(loop)
            self.found = _longest_queue(places, seen)
            self.awaiting = {site: number for (site, _), number in sorted(places.items(), key=lambda item: item[1])}
            self._due = moment + (time.thread_time_ns() - before) * _CPU_PARTS


def _places_of_tasks(loop: EventLoop) -> "tuple[dict[tuple[Site, str], int], int]":
    """How many are at each line and queue for each kind of thing, and how many were looked at."""
    places: dict[tuple[Site, str], int] = {}
    tasks = loop.tasks()[:_MAX_SEARCHED]
    seen, deadline = 0, monotonic_ns() + _LONGEST_SEARCH_NS
    while tasks and monotonic_ns() < deadline:
        seen += 1
        if (place := _place_of(loop, tasks.pop())) is not None:
            places[place] = places.get(place, 0) + 1
    return places, seen


def _longest_queue(queuing: "dict[tuple[Site, str], int]", seen: int) -> "list[tuple[Site, str, int, float]]":
    # A semaphore lets in a few, and those may then queue for a lock.
    let_in = seen - sum([number for (_, kind), number in queuing.items() if kind in ("semaphore", "pool")])
    # The main task only waits for the others.
    awake = max(1, let_in - 1)
    needed = {"lock": max(2, let_in // 3), "sleep": max(_MANY_ASLEEP, awake * 0.6), "semaphore": max(2, seen // 3)}
    for wanted, least in {**needed, "room": 1, "pool": needed["semaphore"]}.items():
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


def _place_of(loop: EventLoop, task: object) -> "tuple[Site, str] | None":
    """The job's innermost line, and what the task queues for there, if anything."""
    frames = loop.frames_of(task, follow_tasks=False)
    beneath: list[Site] = []
    for frame in reversed(frames):
        if (site := site_of(frame)).origin == USER:
            # Between the job's line and its own lock there is at most an __aenter__.
            kind = loop.queuing_for(frames[-1]) if len(beneath) < 3 else ""
            acquires = any("acquire" in each.name for each in beneath[1:])
            return site, kind or "pool" * (acquires and loop.is_signal(beneath[0].module, beneath[0].name))
        beneath.append(site)
    return None
