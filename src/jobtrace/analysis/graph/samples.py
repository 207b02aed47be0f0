"""What the stall sampler saw, looked up by thread and time.

A sample's parent is only there for display. One stall can run through many short spans, or through folded ones.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from jobtrace.core import names
from jobtrace.core.model import Span

# A host, a process and a thread.
Lane = tuple[str, str, str]
# The sampler never has more open at once in one thread. A damaged file might.
_MAX_OVERLAPPING = 32
# These say more about time that other samples or spans already stand for.
OVERLAYS = (names.STALL_LOOP, names.STALL_QUEUING, names.STALL_POOL)
_POOLS_CODE = re.compile(r"/(multiprocessing/(connection|queues|synchronize)|selectors)\.py$")
_MAX_USUAL = 8
SOLID = 0.95
_HALF_A_TICK_S, _MOST_WAKINGS_PER_WAIT = 0.2, 1.1
_ROUND_TRIP_S = 0.003


def cpu_wait_share(sample: Span) -> float:
    return min(1.0, max(0.0, sample.number(names.CPU_WAIT_S) / (sample.number(names.TOTAL_S) or 1)))


def collecting_share(sample: Span) -> float:
    """The share of a sample's computing that was the collector's."""
    column = sample.attributes.get(names.HOT + "gc_s")
    seconds = [each for each in column if isinstance(each, float)] if isinstance(column, list | tuple) else []
    return min(1.0, sum(seconds) / (sample.number(names.TOTAL_S) or 1))


def lane_of(span: Span) -> Lane | None:
    thread = span.attributes.get(names.THREAD_ID)
    if thread is None:
        return None
    resource = span.resource
    host = resource.get(names.POD_NAME) or resource.get(names.HOST_NAME)
    return str(host), str(resource.get(names.PID)), str(thread)


def first_in_each_lane(tasks: list[Span]) -> dict[Lane | None, Span]:
    first: dict[Lane | None, Span] = {}
    for task in tasks:
        lane = lane_of(task)
        if task.start < first.setdefault(lane, task).start:
            first[lane] = task
    return first


def density(sample: Span) -> float:
    """The share of its extent that a sample stands for. After a kill its total is out of date, but not its share."""
    seconds = sample.seconds
    share = sample.number(names.STALL_SHARE, sample.number(names.TOTAL_S, seconds) / seconds) if seconds > 0 else 0.0
    return min(1.0, max(0.0, share))


def is_signal(sample: Span) -> bool:
    """Whether this is a wait for a message or a signal, which anybody may send."""
    return sample.text(names.AWAITED) in ("queue", "event", "pipe") and not _is_chatter(sample)


def has_timed_out(sample: Span) -> bool:
    """Whether its waits on an event or a queue mostly lasted as long as their time-out."""
    timeout_s = sample.number(names.STALL_TIMEOUT_S)
    if timeout_s <= 0 or sample.text(names.AWAITED) not in ("event", "queue"):
        return False
    # A thread wakes once more if it has to wait for the GIL.
    waits = max(1.0, sample.number(names.STALL_WAITS) / _MOST_WAKINGS_PER_WAIT)
    shortfall_s = timeout_s - sample.seconds * density(sample) / waits
    return shortfall_s < min(timeout_s / 10, max(_HALF_A_TICK_S, timeout_s / 50))


def is_between_processes(sample: Span) -> bool:
    return is_signal(sample) and sample.text(names.CODE_CALL).startswith("multiprocessing.")


def is_pools_code(sample: Span) -> bool:
    """Whether a worker was between tasks. With any of the job's code on the stack, that would have been the place."""
    return _POOLS_CODE.search(sample.text(names.CODE_FILE)) is not None


def is_wait_for_work(sample: Span) -> bool:
    return names.AWAITED in sample.attributes and is_pools_code(sample)


def calls_a_manager(sample: Span) -> bool:
    return sample.text(names.CODE_CALL).endswith("._callmethod")


def _is_chatter(sample: Span) -> bool:
    """Whether this is many brief calls to a manager's process, as opposed to a wait on a queue that it holds."""
    is_brief = sample.number(names.TOTAL_S) < _ROUND_TRIP_S * sample.number(names.STALL_WAITS)
    return is_brief and calls_a_manager(sample)


class LaneSamples:
    """One thread's samples, cut into periods in which the same ones hold."""

    def __init__(self, samples: list[Span]) -> None:
        self.samples = sorted(samples, key=lambda sample: (sample.start, sample.span_id))
        self.has_gil_waits = any(sample.attributes.get(names.STALL) == names.STALL_GIL for sample in samples)
        self.has_time_in_calls = any(names.DURING_CALLS in sample.attributes for sample in samples)
        self._edges = sorted({edge for sample in samples for edge in (sample.start, sample.end)})
        self._holding: list[list[tuple[Span, float]]] = [[] for _ in self._edges]
        self._free = [1.0] * len(self._edges)
        places = {edge: index for index, edge in enumerate(self._edges)}
        budget = _MAX_OVERLAPPING * len(self._edges)
        for sample in sorted(self.samples, key=lambda sample: (density(sample) < SOLID, sample.end - sample.start)):
            periods = range(places[sample.start], places[sample.end])
            if len(periods) <= budget:
                budget -= len(periods)
                self._spread(sample, periods)

    def _spread(self, sample: Span, periods: range) -> None:
        """A thread does one thing at a time, so a sample's seconds lie in what solid or briefer ones have left free.

        A worker's one sample of waiting may reach from before a burst of work until after it.
        """
        edges, free, share = self._edges, self._free, density(sample)
        room = sum([free[index] * (edges[index + 1] - edges[index]) for index in periods])
        extent = max(1, sample.end - sample.start)
        filled = min(1.0, share * extent / room) if room > 0 else 0.0
        left_over = max(0.0, share - room / extent)
        for index in periods:
            self._holding[index].append((sample, min(1.0, free[index] * filled + left_over)))
            free[index] *= 1 - filled

    @cached_property
    def usual_stalls(self) -> list[tuple[Span, float]]:
        """A worker's longest waits within its tasks, each with its share of them."""
        stalls = [each for each in self.samples if each.text(names.STALL) != names.STALL_COMPUTE]
        seconds = [(each, each.seconds * density(each)) for each in stalls if not is_wait_for_work(each)]
        longest = sorted(seconds, key=lambda pair: -pair[1])[:_MAX_USUAL]
        total = sum(length for _, length in longest)
        return [(each, length / total) for each, length in longest if length]

    def periods(self, start: int, end: int) -> Iterator[tuple[int, int, list[tuple[Span, float]]]]:
        """Cut an interval where samples start or end. Each part comes with its samples and their densities."""
        index = bisect_right(self._edges, start)
        while start < end:
            stop = min(end, self._edges[index]) if index < len(self._edges) else end
            yield start, stop, self._holding[index - 1] if index else []
            start = stop
            index += 1

    def weights(self, stretches: Iterable[tuple[int, int]]) -> list[tuple[Span, float]]:
        """The nanoseconds that each sample stands for within `stretches`."""
        found: dict[str, tuple[Span, float]] = {}
        for stretch in stretches:
            for start, end, holding in self.periods(*stretch):
                for sample, share in holding:
                    found[sample.span_id] = sample, found.get(sample.span_id, (sample, 0.0))[1] + (end - start) * share
        return list(found.values())


class Samples:
    def __init__(self, samples: Iterable[Span]) -> None:
        by_lane: dict[Lane | None, list[Span]] = defaultdict(list)
        # Where most of an event loop's tasks slept at one line.
        self.full_queues: list[Span] = []
        self.sleepers: list[Span] = []
        for sample in samples:
            if sample.attributes.get(names.STALL) not in OVERLAYS:
                by_lane[lane_of(sample)].append(sample)
            elif sample.attributes.get(names.QUEUING_FOR) == "room":
                self.full_queues.append(sample)
            elif sample.attributes.get(names.QUEUING_FOR) == names.STALL_SLEEP:
                self.sleepers.append(sample)
        self._lanes = {lane: LaneSamples(found) for lane, found in by_lane.items() if lane is not None}

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def of(self, span: Span) -> LaneSamples | None:
        """The samples of the thread that ran `span`."""
        lane = lane_of(span) if self._lanes else None
        return None if lane is None else self._lanes.get(lane)

    def seconds(self, span: Span, *kinds: str) -> float:
        """How long `span`'s thread was seen in stalls of these kinds while the span lasted."""
        lane = self.of(span)
        weights = lane.weights([(span.start, span.end)]) if lane else []
        return sum(weight for sample, weight in weights if sample.text(names.STALL) in kinds) / 1e9
