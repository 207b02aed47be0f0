"""What a thread needed in a stretch of its time: a CPU, or a wait that no change of CPUs or workers would shorten."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from jobtrace.analysis.graph.intervals import Coverage
from jobtrace.analysis.graph.relations import (
    Relations,
    busy_seconds,
    covered_seconds,
    is_fold,
    own_category,
    same_thread,
)
from jobtrace.analysis.graph.samples import is_between_processes
from jobtrace.analysis.graph.thread_layout import Account, Part, Piece, ThreadLayout
from jobtrace.analysis.ledger import between_work
from jobtrace.analysis.replay.simulation import Stint
from jobtrace.core import names
from jobtrace.core.model import Span

_ALONE = 0.9


class Need(NamedTuple):
    # As in the ledger: what gave the category, and the innermost span.
    span: Span
    category: str
    within: Span
    cpu: float
    idle: float


# What a need becomes under a change.
Adjust = Callable[[Need], Stint]


def is_teardown(relations: Relations, span: Span) -> bool:
    """A parent records its child's last moments. The span has the parent's thread, but the child's counters."""
    parent = relations.trace.parent(span)
    return span.category == names.EXIT and parent is not None and parent.role == names.SPAWN


def needs_of_fold(relations: Relations, task: Span) -> Iterator[Need]:
    """Of all the tasks that one span stands for. What wasn't measured is taken to be computing."""
    busy = busy_seconds(task)
    calls = relations.children(task).folds
    in_calls = min(busy, sum(map(busy_seconds, calls)))
    cpu = busy * min(1.0, max(0.0, task.number(names.CPU_SHARE, 1 - in_calls / (busy or 1))))
    for_gil = relations.samples.seconds(task, names.STALL_GIL)
    idle = max(0.0, busy - cpu - busy * task.number(names.CPU_WAIT_SHARE) - for_gil)
    for call in calls:
        yield Need(call, own_category(call), task, 0.0, min(idle, in_calls) * busy_seconds(call) / (in_calls or 1))
    yield Need(task, names.COMPUTE, task, cpu, max(0.0, idle - in_calls))


class ThreadNeeds:
    """`awaited` is when work that the thread may wait for was under way. Such waits are left to the simulation."""

    def __init__(self, relations: Relations, layout: ThreadLayout, awaited: Coverage, beside: Coverage) -> None:
        self._layout, self._awaited, self._beside = layout, awaited, beside
        top, parent = layout.top, relations.trace.parent(layout.top)
        # The counters of an asyncio task are its thread's, and the span around it has them too.
        is_own = top.role == names.SPAWN or is_teardown(relations, top)
        self._is_interleaved = parent is not None and not is_own and same_thread(top, parent)
        self._own = {span_id: Coverage(part.own) for span_id, part in layout.parts.items() if part.folds}
        self._command = _command_shares(relations, top) if top.role == names.SPAWN else None

    def within(self, piece: Piece, start: int, end: int) -> Iterator[Need]:
        part, top, length = piece.part, self._layout.top, (end - start) / 1e9
        alone = 1 - self._awaited.share(start, end)
        if part is None:
            yield Need(top, names.UNEXPLAINED, top, 0.0, length * alone)
        elif self._command is not None and part.span is top:
            cpu, idle = self._command
            yield Need(top, names.COMPUTE, top, length * alone * cpu, 0.0)
            yield Need(top, names.BLOCKED, top, 0.0, length * alone * idle)
        else:
            account = Account(0.0, 0.0) if self._is_interleaved else part.account
            for fold, seconds in self._folded(part, start, end):
                length -= seconds
                yield _call(account, fold, own_category(fold), part.span, seconds)
            if part.is_call:
                length *= alone if part.may_yield else 1
                yield _call(account, part.span, part.category, part.span, length)
            else:
                yield from self._in_own_code(account, part, (start, end), length, alone)

    def _folded(self, part: Part, start: int, end: int) -> list[tuple[Span, float]]:
        found = []
        for fold in filter(is_fold, part.folds):
            overlap = min(end, fold.end) - max(start, fold.start)
            if overlap > 0 and (whole := self._own[part.span.span_id].between(fold.start, fold.end)):
                found.append((fold, covered_seconds(fold) * overlap / whole))
        scale = min(1.0, (end - start) / 1e9 / (sum(seconds for _, seconds in found) or 1))
        return [(fold, seconds * scale) for fold, seconds in found]

    def _in_own_code(
        self, account: Account, part: Part, stretch: tuple[int, int], length: float, alone: float
    ) -> Iterator[Need]:
        span, samples = part.span, self._layout.samples
        seen = samples.weights([stretch]) if samples is not None and part.may_yield else []
        stalls = [(sample, ns / 1e9) for sample, ns in seen if sample.text(names.STALL) != names.STALL_COMPUTE]
        stalls = between_work.with_no_work_running(stalls, self._awaited) if alone > _ALONE else stalls
        stalled, unstalled = sum(seconds for _, seconds in stalls), account.open - account.stalled
        # The CPU time is known for the whole span. It lies where the thread wasn't seen waiting, as far as it fits.
        fits = min(account.active_in_open, max(0.0, unstalled))
        active = max(0.0, length - stalled) * fits / unstalled if unstalled > 0 else 0.0
        active += min(length, stalled) * (account.active_in_open - fits) / account.stalled if account.stalled else 0.0
        active = min(length, active)
        idle, cpu = length - active, active * (1 - account.wait_ratio)
        named = part.categorised
        yield Need(named or span, part.category or names.COMPUTE, span, cpu, 0.0)
        scale = min(1.5, idle / stalled) if stalled else 0.0
        for sample, seconds in stalls:
            kind, seconds = sample.text(names.STALL), seconds * scale
            if kind == names.STALL_NATIVE:
                ran = 1 - min(1.0, sample.number(names.CPU_WAIT_S) / (sample.number(names.TOTAL_S) or 1))
                yield Need(span, names.COMPUTE, span, seconds * ran, 0.0)
            elif kind != names.STALL_GIL:
                seconds *= alone if sample.flag(names.YIELDS) and sample.span_id not in self._layout.own_sleeps else 1
                if self._may_be_for_a_peer(sample):
                    # A consumer ends when its producer does, and whoever started them waits for both.
                    seconds *= 1 - self._beside.share(*stretch)
                yield Need(named or sample, part.category or names.BLOCKED, span, 0.0, seconds)
        unseen = max(0.0, idle - stalled * scale) * (alone if part.may_yield else 1)
        yield Need(named or span, part.category or names.UNEXPLAINED, span, 0.0, unseen)

    def _may_be_for_a_peer(self, sample: Span) -> bool:
        awaited = sample.text(names.AWAITED)
        # Only others can end such a wait, if perhaps through a thread that reads their messages.
        if awaited == "event" and names.STALL_TIMEOUT_S not in sample.attributes:
            return True
        if self._layout.top.role != names.THREAD:
            return is_between_processes(sample)
        return awaited in ("queue", "future", "pipe") or ".Barrier." in sample.text(names.CODE_CALL)


def _call(account: Account, call: Span, category: str, within: Span, seconds: float) -> Need:
    share = min(1.0, (account.active - account.active_in_open) / account.calls) if account.calls > 0 else 0.0
    return Need(call, category, within, seconds * share * (1 - account.wait_ratio), seconds * (1 - share))


def command_cpu(relations: Relations, spawn: Span) -> tuple[float, float]:
    """A child's seconds on a CPU, and its seconds in all, outside the spans of what ran in it."""
    inside = [child for child in relations.trace.children(spawn) if child.role in (names.PROCESS, names.SPAWN)]
    theirs = sum(child.number(names.PROCESS_CPU_S) + child.number(names.CHILD_CPU_S) for child in inside)
    return max(0.0, spawn.number(names.CHILD_CPU_S) - theirs), spawn.seconds - sum(child.seconds for child in inside)


def _command_shares(relations: Relations, spawn: Span) -> tuple[float, float]:
    cpu, own = command_cpu(relations, spawn)
    if own <= 0:
        return 0.0, 1.0
    waited = spawn.number(names.CHILD_CPU_WAIT_S)
    if relations.trace.children(spawn):
        waited *= cpu / (spawn.number(names.CHILD_CPU_S) or 1)
    elif 0 < (limit := spawn.number(names.CPU_LIMIT)) < 1:
        # A throttled cgroup stops as a whole, which the figure for a shell's own thread misses.
        waited = max(waited, cpu * (1 / limit - 1))
    on_cpu = min(1.0, cpu / own)
    return on_cpu, max(0.0, 1 - on_cpu - waited / own)
