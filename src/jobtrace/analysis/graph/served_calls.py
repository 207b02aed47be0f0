"""Calls that another thread makes for the one that waits, as fsspec's event loop does for a plain `open`.

They are recorded under the waiting thread's span, but with the thread that made them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from jobtrace.analysis.graph.intervals import length_of, merged
from jobtrace.analysis.graph.relations import Relations, covered_seconds, is_fold, own_category
from jobtrace.analysis.graph.samples import Lane, cpu_wait_share, lane_of
from jobtrace.core import names
from jobtrace.core.model import Span

if TYPE_CHECKING:
    from jobtrace.analysis.graph.thread_layout import Piece, ThreadLayout


def server_of(relations: Relations, call: Span, caller: Span) -> Span | None:
    """The thread that made a call, if that isn't the caller's own."""
    if call.attributes.get(names.THREAD_ID) == caller.attributes.get(names.THREAD_ID) or call.role:
        return None
    thread = relations.daemon_threads.get(lane_of(call)) if own_category(call) in names.CALLS else None
    return thread if thread is not None and thread.start <= call.start <= thread.end else None


def less_folds(piece: "Piece", served: list[Span]) -> "Iterator[Piece]":
    """Folded calls have their seconds already, so only the rest of a wait for them is left for other work."""
    folds = [fold for fold in served if fold.start < piece.end and piece.start < fold.end] if piece.waiting else []
    edges = {edge for fold in folds for edge in (fold.start, fold.end) if piece.start < edge < piece.end}
    for start, end in pairwise([piece.start, *sorted(edges), piece.end]):
        in_calls = sum([covered_seconds(fold) / fold.seconds for fold in folds if fold.start <= start < fold.end])
        share = min(in_calls, piece.waiting)
        yield replace(piece, start=start, end=end, waiting=piece.waiting - share, occupied=piece.occupied + share)


def computing(relations: Relations, layout: "ThreadLayout") -> Iterator[Span]:
    """For each thread whose computing is what the caller waited for between the calls, a span of only that.

    The rest of such a thread's time is spent in the calls or in waiting for the caller, so the path mustn't meet it.
    """
    by_lane: dict[Lane | None, list[Span]] = defaultdict(list)
    for call in [*layout.concurrent, *(fold for part in layout.parts.values() for fold in part.folds)]:
        if server_of(relations, call, layout.top) is not None:
            by_lane[lane_of(call)].append(call)
    for lane, calls in by_lane.items():
        thread, samples = relations.daemon_threads[lane], relations.samples.of(calls[0])
        start, end = max(thread.start, layout.top.start), max(call.end for call in calls)
        waits = [piece for piece in layout.pieces if piece.start < end and start < piece.end]
        waited = sum([piece.waiting * (min(end, piece.end) - max(start, piece.start)) for piece in waits])
        waited -= length_of(merged((call.start, call.end) for call in calls if not is_fold(call)))
        seen = samples.weights([(start, end)]) if samples else []
        busy = [(sample, ns) for sample, ns in seen if sample.text(names.STALL) == names.STALL_COMPUTE]
        if (computed := sum([ns for _, ns in busy])) > max(0.0, waited / 2):
            share, seconds = sum([ns * cpu_wait_share(sample) for sample, ns in busy]) / computed, (end - start) / 1e9
            figures = {names.CPU_S: seconds * (1 - share), names.CPU_WAIT_S: seconds * share}
            yield replace(thread, start=start, end=end, attributes={**thread.attributes, **figures})
