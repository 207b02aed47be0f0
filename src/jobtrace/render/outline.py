"""Chooses the rows of a terminal waterfall: repeats share a row, and the least telling spans are only counted."""

import heapq
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, count

from jobtrace.core import names
from jobtrace.core.model import Span, Trace
from jobtrace.render.spans import busy_seconds, is_echo, place_in_line, state_of

MAX_ROWS = 60
# Fewer siblings of one name are easier to read one by one.
_REPEATS = 4
# Every process has dozens of these. Below this share of the run they are noise, even when there is room.
_OVERHEAD = (names.IMPORTS, names.STARTUP, names.EXIT)
_SMALL_SHARE = 0.01
# A sample that explains this much of the run could be a finding.
_LARGE_SHARE = 0.1
# The roles of a parent and a child that are two views of one process.
_SAME_PROCESS = ((names.RUN, names.SPAWN), (names.SPAWN, names.PROCESS))
# A process that outlives its parent by this much has a row of its own, with its own length.
_OUTLIVING_NS = 100_000_000


@dataclass
class Row:
    """One span, or several siblings of one name. The rows under it are for the children of them all."""

    spans: list[Span]
    depth: int
    seconds: float
    shown: bool = False
    # Whether this row stands for all of its parent's children that got no row of their own.
    is_remainder: bool = False
    below: "list[Row]" = field(default_factory=list)
    # Spans that would only repeat this row, such as a process under the span that spawned it.
    absorbed: int = 0


@dataclass
class Outline:
    rows: list[Row]
    left_out: int


def every_span(trace: Trace) -> Outline:
    return Outline([_row([span], depth) for span, depth in trace.walk()], 0)


def most_telling(trace: Trace, max_rows: int = MAX_ROWS) -> Outline:
    """Opens the tree from its root: first the way to whatever failed or is still running, then the longest."""
    small = trace.wall_s * _SMALL_SHARE
    eventful = _ways_to_events(trace)
    top = _row([trace.root], 0)
    order = count()
    candidates = [(False, 0.0, next(order), top)]
    for _ in range(max_rows):
        if not candidates:
            break
        row = heapq.heappop(candidates)[-1]
        row.shown = True
        row.below = _rows_below(trace, row)
        for child in row.below:
            ordinary = not any(span.span_id in eventful for span in child.spans)
            weight = child.seconds * _interest(child.spans[0], row.spans[0])
            if not (ordinary and weight < small and child.spans[0].category in _OVERHEAD):
                heapq.heappush(candidates, (ordinary, -weight, next(order), child))
    rows = _in_tree_order(top, small)
    return Outline(rows, len(trace) - sum(len(row.spans) + row.absorbed for row in rows if not row.is_remainder))


def _row(spans: list[Span], depth: int) -> Row:
    return Row(spans, depth, sum(map(busy_seconds, spans)))


def _interest(span: Span, parent: Span) -> float:
    """An import's own imports, and a thread that nobody waits for, need to be longer than others to get a row."""
    return 0.2 if _is_in_background(span) or parent.category == names.IMPORTS else 1


def _is_in_background(span: Span) -> bool:
    return span.flag(names.BACKGROUND) or (span.role == names.THREAD and span.flag(names.DAEMON))


def _ways_to_events(trace: Trace) -> set[str]:
    found: set[str] = set()
    for span in trace.spans:
        step: Span | None = span if state_of(span) else None
        while step is not None and step.span_id not in found:
            found.add(step.span_id)
            step = trace.parent(step)
    return found


def _rows_below(trace: Trace, parent: Row) -> list[Row]:
    alike: dict[tuple[str, str, str], list[Span]] = {}
    parents = parent.spans[:]
    while parents:
        span = parents.pop()
        for child in _without_echoes(trace, span):
            state = state_of(child)
            is_alike = (span.name, state_of(span)) == (child.name, state) and child.end < span.end + _OUTLIVING_NS
            if is_alike and (span.role, child.role) in _SAME_PROCESS:
                parents.append(child)
                parent.absorbed += 1
            else:
                alike.setdefault((child.name, child.category, state), []).append(child)
    rows = []
    for spans in alike.values():
        together = len(spans) >= _REPEATS or len(parent.spans) > 1
        rows += [_row(group, parent.depth + 1) for group in ([spans] if together else [[span] for span in spans])]
    return sorted(rows, key=lambda row: min(map(place_in_line, row.spans)))


def _without_echoes(trace: Trace, parent: Span) -> Iterator[Span]:
    """A sampled wait stays if it is still going on, or if no traced work was under way in the middle of it."""
    siblings = trace.children(parent)
    traced = [span for span in siblings if span.role != names.SAMPLE and not _is_in_background(span)]
    reach = [0, *accumulate((span.end for span in traced), max)]
    for span in siblings:
        if is_echo(span) and not state_of(span) and not _tells_much(span, traced, trace.wall_s * _LARGE_SHARE):
            middle = (span.start + span.end) // 2
            if not span.category or reach[bisect(traced, middle, key=lambda other: other.start)] > middle:
                continue
        yield span


def _tells_much(sample: Span, traced: list[Span], large: float) -> bool:
    """Whether a large part of the run would be a gap without it. Work elsewhere explains a wait, but not computing."""
    if busy_seconds(sample) < large:
        return False
    left = sample.seconds
    for span in traced:
        is_elsewhere = span.role in (names.SPAWN, names.POOL_QUEUE)
        is_elsewhere |= span.text(names.THREAD_ID) not in ("", sample.text(names.THREAD_ID))
        overlap = min(span.end, sample.end) - max(span.start, sample.start)
        if overlap > 0 and (sample.category or not is_elsewhere):
            left -= busy_seconds(span) * overlap / (span.end - span.start)
    return left >= large


def _in_tree_order(top: Row, small: float) -> list[Row]:
    rows, stack = [], [top]
    while stack:
        row = stack.pop()
        rows.append(row)
        remainder = _row([span for child in row.below if not child.shown for span in child.spans], row.depth + 1)
        if remainder.spans and remainder.seconds >= 3 * small and row.spans[0].category != names.IMPORTS:
            remainder.is_remainder = True
            stack.append(remainder)
        stack += [child for child in reversed(row.below) if child.shown]
    return rows
