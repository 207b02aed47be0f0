"""Arithmetic on stretches of time, in nanoseconds."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

Stretch = tuple[int, int]


class Coverage:
    """How much of any interval a set of disjoint stretches covers, each counted with its weight."""

    def __init__(self, stretches: Iterable[Stretch], weights: Iterable[float] | None = None) -> None:
        self.stretches = list(stretches)
        self._starts = [start for start, _ in self.stretches]
        self._weights = [1.0] * len(self.stretches) if weights is None else list(weights)
        lengths = ((end - start) * weight for (start, end), weight in zip(self.stretches, self._weights, strict=True))
        self._before = [0.0, *accumulate(lengths)]

    def _until(self, moment: int) -> float:
        index = bisect_right(self._starts, moment) - 1
        if index < 0:
            return 0.0
        start, end = self.stretches[index]
        return self._before[index] + (min(moment, end) - start) * self._weights[index]

    def between(self, start: int, end: int) -> float:
        return max(0.0, self._until(end) - self._until(start))

    def share(self, start: int, end: int) -> float:
        return self.between(start, end) / (end - start) if end > start else 1.0


def length_of(stretches: Iterable[Stretch]) -> int:
    return sum([end - start for start, end in stretches])


def merged(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The same time, as disjoint stretches in order."""
    found: list[Stretch] = []
    for start, end in sorted(stretches):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        elif start < end:
            found.append((start, end))
    return found


def at_once(groups: Iterable[list[Stretch]]) -> float:
    """How many of the groups are under way, on average, while any is."""
    each = [stretch for group in groups for stretch in merged(group)]
    return max(1.0, length_of(each) / (length_of(merged(each)) or 1))
