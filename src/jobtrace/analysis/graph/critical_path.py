"""Walks a trace backwards from its end, and gives every instant to the one span that held the run up.

A thread keeps the path while it is busy. Where it was idle, the path goes to the work that it was waiting for.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from jobtrace.analysis.graph.intervals import Stretch
from jobtrace.analysis.graph.relations import SLACK_NS, same_thread
from jobtrace.analysis.graph.run_graph import Graph
from jobtrace.analysis.graph.thread_layout import Account, Piece, ThreadLayout, was_run
from jobtrace.analysis.graph.work import IDLE, MAIN, SPARE, Work, Works
from jobtrace.core import names

# A thread that was idle for this share of some work, and of its last moments, was waiting for all of it.
_WAITED_SHARE = 0.25
_LAST_MOMENTS_NS = 200_000_000
# A shorter gap is the cost of going from one thing to the next.
_WORTH_FILLING_NS = 2_000_000

# Some work, and the interval of the path that lies in it.
_Descent = tuple[Work, int, int]


class Course:
    """Where the critical path ran in one thread's layout. Stretches are latest first."""

    def __init__(self, layout: ThreadLayout) -> None:
        self.layout = layout
        # Where it passed through this thread or the work that the thread waited for.
        self.visits: list[Stretch] = []
        # What lay on it while the top span wasn't open, and in each span's own time.
        self.outside: list[Stretch] = []
        self.on_path: dict[str, list[Stretch]] = defaultdict(list)
        # The accounts from which the path has moved CPU time to overlapping spans.
        self.discounted: dict[Account, Account] = {}


def critical_path(graph: Graph) -> list[Course]:
    walkers: dict[int, _Walker] = {}
    # The work that the path is inside now, so that two threads that wait for each other don't loop.
    entered: set[Work] = set()
    # An explicit stack, because chains can be far deeper than Python's.
    stack: list[tuple[Work, _Walker, Iterator[_Descent]]] = []
    descent: _Descent | None = (graph.whole_run, graph.whole_run.start, graph.whole_run.end)
    while descent is not None or stack:
        if descent is None:
            entered.discard(stack.pop()[0])
        else:
            work, start, end = descent
            walker = walkers.get(id(work.span))
            if walker is None:
                walker = walkers[id(work.span)] = _Walker(graph, work, stack[-1][1] if stack else None, entered)
            entered.add(work)
            stack.append((work, walker, walker.walk(start, end)))
        descent = next(stack[-1][2], None) if stack else None
    return [walker.course for walker in walkers.values()]


class _Walker:
    def __init__(self, graph: Graph, work: Work, outer: "_Walker | None", entered: set[Work]) -> None:
        self.layout, self.works = graph.thread_of(work.span)
        self.course = Course(self.layout)
        self._entered = entered
        # Idle time of unknown place that the path has already given to other work.
        self._yielded: dict[Account, float] = defaultdict(float)
        # It may also wait for other work that its own starter started, as a consumer does for a producer.
        self._siblings: Works | None = None
        self._is_process = work.span.role in (names.SPAWN, names.PROCESS)
        if outer is not None and (self._is_process or work.span.role in (names.THREAD, names.TASK)):
            is_outers = work.span.parent_id in outer.layout.parts and outer.layout.top.role != names.SPAWN
            self._siblings = outer.works if is_outers else outer._siblings

    def walk(self, floor: int, cursor: int) -> Iterator[_Descent]:
        self.course.visits.append((floor, cursor))
        works = self.works
        index = len(works.main) if works else 0
        needed: Work | None = None
        while cursor > floor:
            work = needed
            if work is None and works is not None:
                index = min(index, bisect_right(works.ends, cursor + SLACK_NS)) - 1
                work = works.main[index] if index >= 0 else None
            if work is not None and (work.start >= cursor or work in self._entered):
                needed = None
                continue
            ended = floor if work is None else max(floor, min(work.end, cursor))
            yield from self._fill(ended, cursor, may_yield=needed is None)
            cursor = ended
            if work is None or cursor == floor:
                return
            if needed is None and not self._waited_for(work):
                continue
            start = max(work.start, floor)
            self._discount(work, cursor - start)
            yield work, start, cursor
            cursor, needed = start, work.after

    def _waited_for(self, work: Work) -> bool:
        layout, span = self.layout, work.span
        if (
            span.role not in (names.SPAWN, names.PROCESS)
            and same_thread(span, layout.top)
            and span.parent_id in layout.parts
        ):
            parent = layout.parts[span.parent_id].span
            if span.end <= parent.end + SLACK_NS:
                return True
        if was_run(span) and work.end <= span.end and same_thread(span, layout.top):
            # Such a call does nothing but wait. Samples can't show that of a child that lasts a millisecond.
            return True
        last_moments = max(work.start, work.end - max(_LAST_MOMENTS_NS, (work.end - work.start) // 10))
        if span.role == names.THREAD and self._joined_another(work, last_moments):
            return False
        return min(layout.idle_share(work.start, work.end), layout.idle_share(last_moments, work.end)) >= _WAITED_SHARE

    def _joined_another(self, work: Work, last_moments: int) -> bool:
        """Whether it was waiting for a thread that ended at about the same time, and that this one didn't hold up."""
        layout, works = self.layout, self.works
        assert works is not None
        awaited = layout.pieces[bisect_left(layout.starts, (last_moments + work.end) // 2) - 1].awaited_thread
        if not awaited or awaited == work.span.text(names.THREAD_ID):
            return False
        later = works.main[bisect_left(works.ends, last_moments) :][:100]
        joined = next((other for other in later if other.span.text(names.THREAD_ID) == awaited), None)
        return joined is not None and not works.is_ahead_of_a_busier_stage(joined, work)

    def _discount(self, work: Work, taken: int) -> None:
        """The thread's own overlapping spans used CPU time that is also in their parent's figures."""
        span = work.span
        parent = self.layout.parts.get(span.parent_id)
        # After an exec, the next program has the same thread and figures of its own.
        is_elsewhere = span.role in (names.SPAWN, names.PROCESS)
        if parent is not None and not is_elsewhere and span.end > span.start and same_thread(span, parent.span):
            share = min(1.0, taken / (span.end - span.start))
            account = self.course.discounted.setdefault(parent.account, replace(parent.account))
            account.cpu -= max(0.0, span.number(names.CPU_S)) * 1e9 * share
            account.wait -= max(0.0, span.number(names.CPU_WAIT_S)) * 1e9 * share

    def _fill(self, floor: int, cursor: int, may_yield: bool) -> Iterator[_Descent]:
        """Give an interval to the thread's own pieces, less the waits in them that running work accounts for."""
        layout = self.layout
        may_yield = may_yield and (self.works or self._siblings) is not None and cursor - floor >= _WORTH_FILLING_NS
        index = bisect_left(layout.starts, cursor)
        while cursor > floor:
            index -= 1
            piece = layout.pieces[index]
            start = max(piece.start, floor)
            own = self.course.outside if piece.part is None else self.course.on_path[piece.part.span.span_id]
            if may_yield and (piece.part is None or piece.part.may_yield):
                for work, begin, end in self._waits(piece, start, cursor):
                    if end < cursor:
                        own.append((end, cursor))
                    yield work, begin, end
                    cursor = begin
            if start < cursor:
                own.append((start, cursor))
            cursor = start

    def _waits(self, piece: Piece, floor: int, cursor: int) -> Iterator[_Descent]:
        """Where in a piece its idle time lay is unknown. Programs mostly wait last, so it is taken from the end."""
        account = piece.part.account if piece.part else None
        seen = min(1.0, piece.waiting) * (cursor - floor)
        idle = self.course.discounted.get(account, account).idle - self._yielded[account] if account else 0.0
        unplaced = min(idle, piece.unseen * (cursor - floor))
        budget = int(seen + max(0.0, unplaced))
        while cursor > floor and budget >= min(_WORTH_FILLING_NS, cursor - floor):
            work = self._running(floor, cursor, piece)
            if work is None:
                return
            end = min(cursor, work.end)
            cursor = max(floor, work.start, end - budget)
            budget -= end - cursor
            if account is not None:
                self._yielded[account] += max(0.0, end - cursor - seen)
            seen = max(0.0, seen - (end - cursor))
            yield work, cursor, end

    def _running(self, start: int, end: int, piece: Piece) -> Work | None:
        works, entered = self.works, self._entered
        found = works and (works.running(start, end, MAIN, entered) or works.running(start, end, SPARE, entered))
        may_borrow = piece.awaits_peer if self._is_process else piece.waiting > 0 and piece.part is not None
        if not found and may_borrow and self._siblings is not None:
            found = self._siblings.busiest(start, end, self.layout.top.end, entered)
        if not found and works is not None and piece.awaits_process:
            found = works.running(start, end, IDLE, entered)
        return found or None
