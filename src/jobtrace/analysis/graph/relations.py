"""How a trace's spans relate: which are a thread's own doing, which ran beside it, and what each one's time is."""

from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from jobtrace.analysis.graph import polled_ends
from jobtrace.analysis.graph.glimpses import Glimpses
from jobtrace.analysis.graph.intervals import Stretch, at_once
from jobtrace.analysis.graph.samples import Lane, Samples, first_in_each_lane, is_signal, lane_of
from jobtrace.core import names
from jobtrace.core.model import Span, Trace

# Stamps this close are the same moment.
SLACK_NS = 1_000_000
_ALWAYS_CONCURRENT = (names.PROCESS, names.SPAWN, names.THREAD, names.TASK, names.POOL_QUEUE, names.JOB)
# Their time is their own, whatever they were started from.
_CATEGORY_BARRIERS = (names.RUN, names.PROCESS, names.THREAD, names.TASK, names.STEP, names.JOB)
# How far a linked span can lie inside the task or process that ran it.
_MAX_LINK_DEPTH = 8
_CATEGORIES = frozenset(names.CATEGORIES)


def own_category(span: Span) -> str:
    """A span from other instrumentation is placed by its semantic conventions."""
    attributes = span.attributes
    category = attributes.get(names.CATEGORY)
    if category is not None:
        return category if isinstance(category, str) and category in _CATEGORIES else ""
    if names.DB_SYSTEM in attributes or "db.system" in attributes:
        return names.DB_CONNECT if span.name.lower() == "connect" else names.DB
    if span.kind != names.CLIENT:
        return ""
    if any(key in attributes for key in ("http.request.method", "http.method", "rpc.system")):
        return names.NETWORK
    return names.BLOCKED if names.EXECUTABLE_NAME in attributes and names.ROLE not in attributes else ""


def submitted_at(task: Span) -> int:
    return task.start - int(task.number(names.QUEUED_S) * 1e9)


def is_fold(span: Span) -> bool:
    return names.COUNT in span.attributes and names.TOTAL_S in span.attributes


def busy_seconds(span: Span) -> float:
    """A fold's total, or any other span's length."""
    return max(0.0, span.number(names.TOTAL_S) if is_fold(span) else span.seconds)


def covered_seconds(fold: Span) -> float:
    """The time that a fold's calls took of their parent's. Less than their total, if they overlapped."""
    return max(0.0, busy_seconds(fold) - max(0.0, fold.number(names.OVERLAPPED_S)))


def own_seconds(folds: list[Span]) -> list[float]:
    """What each of one span's folds took of its time. Those whose calls overlapped share that by their totals."""
    together = [fold for fold in folds if names.OVERLAPPED_S in fold.attributes]
    share = sum(map(covered_seconds, together)) / (sum(map(busy_seconds, together)) or 1)
    return [busy_seconds(fold) * (share if names.OVERLAPPED_S in fold.attributes else 1) for fold in folds]


def same_thread(one: Span, other: Span) -> bool:
    thread = one.attributes.get(names.THREAD_ID)
    if thread is None or thread != other.attributes.get(names.THREAD_ID):
        return False
    return one.resource is other.resource or lane_of(one) == lane_of(other)


def _lies_within(child: Span, parent: Span) -> bool:
    fits = child.start >= parent.start - SLACK_NS and child.end <= parent.end + SLACK_NS
    return fits and same_thread(parent, child) and not child.flag(names.BACKGROUND)


class Children(NamedTuple):
    # What the span's thread did, one thing after another.
    inline: list[Span]
    # Other threads, processes and systems, and the thread's own overlapping spans, such as asyncio tasks.
    concurrent: list[Span]
    # Folded calls, which are spread through the span's own time.
    folds: list[Span]


_NO_CHILDREN = Children([], [], [])


class Relations:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        # For a span, those beside it that it or something inside it depends on.
        self.needs: dict[str, list[str]] = {}
        self._reach: dict[str, Stretch] = {}
        self._categorised: dict[str, Span | None] = {}
        samples = []
        for span in reversed(trace.breadth_first([trace.root])):
            if span.links:
                self._note_needs(span)
            attributes = span.attributes
            parent = trace.parent(span)
            if parent is None:
                continue
            if attributes.get(names.ROLE) == names.SAMPLE:
                samples.append(span)
            elif not span.flag(names.BACKGROUND):
                if attributes.get(names.ROLE) == names.SPAWN and self.is_abandoned(span) and trace.children(span):
                    last = max(self.reach(child)[1] for child in trace.children(span))
                    self._reach[span.span_id] = self.reach(span)[0], max(last, span.start)
                start, end = self.reach(span)
                earliest, latest = self.reach(parent)
                if start < earliest or end > latest:
                    self._reach[parent.span_id] = (min(start, earliest), max(end, latest))
        for stage, end in polled_ends.find(trace):
            self._reach[stage.span_id] = self.reach(stage)[0], end
        self.samples = Samples(samples)
        self.glimpses = Glimpses(trace, samples)

    @cached_property
    def daemon_threads(self) -> dict[Lane | None, Span]:
        threads = [span for span in self.trace.spans if span.role == names.THREAD and span.flag(names.DAEMON)]
        return {lane: span for span in threads if (lane := lane_of(span)) is not None}

    @cached_property
    def first_tasks(self) -> dict[Lane | None, Span]:
        return first_in_each_lane([span for span in self.trace.spans if span.role == names.TASK])

    @cached_property
    def tasks_by_lane(self) -> dict[Lane | None, list[Span]]:
        """In the order in which they ended."""
        found: dict[Lane | None, list[Span]] = {}
        for task in sorted((span for span in self.trace.spans if span.role == names.TASK), key=lambda span: span.end):
            found.setdefault(lane_of(task), []).append(task)
        return found

    def submitters_at_once(self, task: Span) -> float:
        """How many processes of its machine had a pool run this function at a time, as another pool's workers may."""
        lane = lane_of(task)
        return self._submitters.get((lane[0], task.name), 1.0) if lane else 1.0

    @cached_property
    def _submitters(self) -> dict[tuple[str, str], float]:
        busy: dict[tuple[str, str], dict[str, list[Stretch]]] = {}
        for lane, tasks in self.tasks_by_lane.items():
            for task in tasks:
                if (parent := self.trace.parent(task)) and (submitter := lane_of(parent)) and lane:
                    by_process = busy.setdefault((lane[0], task.name), {})
                    by_process.setdefault(submitter[1], []).append((task.start, task.end))
        return {key: at_once(by_process.values()) for key, by_process in busy.items() if len(by_process) > 1}

    def _note_needs(self, span: Span) -> None:
        for link in span.links:
            needed = self.trace.by_id.get(link.span_id)
            if needed is None or link.attributes.get(names.LINK_TYPE, names.DEPENDS_ON) != names.DEPENDS_ON:
                continue
            mine, theirs = ([end, *islice(self.trace.ancestors(end), _MAX_LINK_DEPTH)] for end in (span, needed))
            shared = {above.span_id for above in mine} & {above.span_id for above in theirs}
            for holder in mine:
                if holder.span_id not in shared:
                    wanted = self.needs.setdefault(holder.span_id, [])
                    wanted += [above.span_id for above in theirs if above.span_id not in shared]

    def reach(self, span: Span) -> Stretch:
        """From the first start to the last end among a span and its descendants."""
        return self._reach.get(span.span_id) or (span.start, span.end)

    def is_abandoned(self, span: Span) -> bool:
        """Whether nobody ever waited for a child. Its span then lasts as long as its parent, whenever it ended."""
        if span.role != names.SPAWN or names.EXIT_CODE in span.attributes or not span.flag(names.DAEMON):
            return False
        parent = next((above for above in self.trace.ancestors(span) if above.role == names.PROCESS), None)
        if parent is None or parent.flag(names.RUNNING) or parent.flag(names.UNFINISHED):
            return False
        return span.error is None and span.end >= parent.end - SLACK_NS

    def computes_in_silence(self, span: Span) -> bool:
        """Whether a process whose heartbeat stopped was on a CPU. Of a dead one, only its parent knows the CPU time."""
        if state := span.text(names.SILENT_STATE):
            return state == names.STALL_COMPUTE
        spawn = next((above for above in self.trace.ancestors(span) if above.role == names.SPAWN), span)
        inside = self.trace.breadth_first([spawn])[1:]
        # Its samples and its other spans overlap, so this is the most that it can have used before.
        before_s = sum(
            each.number(names.CPU_S) + each.number(names.NATIVE_S) for each in inside if each.role == names.SAMPLE
        )
        before_s += sum(each.number(names.CPU_S) for each in inside if each.role in (names.THREAD, names.TASK))
        return spawn.number(names.CHILD_CPU_S) - before_s > 0.8 * span.number(names.SILENT_S)

    def ends_unseen(self, span: Span) -> bool:
        """Whether nothing inside such a child tells when it ended either."""
        return self.is_abandoned(span) and abs(self.reach(span)[1] - span.end) <= SLACK_NS

    def signal_shares(self, work: Span, start: int, end: int) -> list[tuple[int, int, float]]:
        """An interval in parts, each with the share in which a thread or a child was waiting for a signal."""
        if work.role == names.SPAWN:
            work = next((child for child in self.trace.children(work) if child.role == names.PROCESS), work)
        lane = self.samples.of(work) if work.role != names.SPAWN else None
        periods = lane.periods(start, end) if lane else [(start, end, [])]
        return [(a, b, sum([share for sample, share in holding if is_signal(sample)])) for a, b, holding in periods]

    def categorised(self, span: Span) -> Span | None:
        """The innermost span with a category, from `span` upwards."""
        passed = []
        found: Span | None = span
        while found is not None and not own_category(found):
            if found.span_id in self._categorised:
                found = self._categorised[found.span_id]
                break
            passed.append(found.span_id)
            is_barrier = found.role in _CATEGORY_BARRIERS or found.attributes.get(names.CATEGORY) == names.NO_CATEGORY
            found = None if is_barrier else self.trace.parent(found)
        self._categorised.update(dict.fromkeys(passed, found))
        return found

    def _calls_in(self, fold: Span) -> list[Span]:
        """A fold of whole subtrees as flat folds of calls, each with only the time that is its own."""
        found, pending = [], [fold]
        while pending:
            span = pending.pop()
            inside = [child for child in self.trace.children(span) if is_fold(child) and child.role != names.SAMPLE]
            pending += inside
            if own_category(span):
                own_s = busy_seconds(span) - sum(map(busy_seconds, inside))
                found.append(replace(span, attributes={**span.attributes, names.TOTAL_S: own_s}) if inside else span)
        return found

    def children(self, span: Span) -> Children:
        children = self.trace.children(span)
        if not children:
            return _NO_CHILDREN
        inline: list[Span] = []
        concurrent: list[Span] = []
        folds: list[Span] = []
        # A spawn span is written by the parent's thread, but stands for the child.
        runs_code = span.role != names.SPAWN
        overlapping_until = span.start
        for child in children:
            role = child.attributes.get(names.ROLE)
            if role == names.SAMPLE:
                continue
            if role not in _ALWAYS_CONCURRENT and is_fold(child):
                folds += self._calls_in(child)
            elif role in _ALWAYS_CONCURRENT or not runs_code or not _lies_within(child, span):
                concurrent.append(child)
            elif inline and child.start < inline[-1].end - SLACK_NS:
                concurrent += [inline.pop(), child]
                overlapping_until = max(overlapping_until, concurrent[-2].end, child.end)
            elif child.start < overlapping_until - SLACK_NS:
                concurrent.append(child)
                overlapping_until = max(overlapping_until, child.end)
            else:
                inline.append(child)
        if span.role == names.PROCESS and is_fold(span) and (spawn := self.trace.parent(span)) is not None:
            # The teardown of folded children lies between them, not after them all.
            folds += [child for child in self.trace.children(spawn) if child.category == names.EXIT and is_fold(child)]
        return Children(inline, concurrent, folds)
