"""Turns a run's graph into actors: what each thread needed, what it started, and where it waited for that."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import fmean

from jobtrace.analysis.graph import pacing
from jobtrace.analysis.graph.followers import Follower, is_joined_thread
from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.graph.pools import held_back_since
from jobtrace.analysis.graph.relations import SLACK_NS, busy_seconds, is_fold
from jobtrace.analysis.graph.run_graph import Graph
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.graph.thread_layout import ThreadLayout
from jobtrace.analysis.ledger.hot_lines import lines_of
from jobtrace.analysis.replay.simulation import Actor, Machine, Process, Slots, Start, Stint, Wait
from jobtrace.analysis.replay.stints import Adjust, Need, ThreadNeeds, command_cpu, is_teardown, needs_of_fold
from jobtrace.core import names
from jobtrace.core.model import Span

# A CPU limit is enforced over periods of this length, so what happens within one is as good as mixed.
_PERIOD_S = 0.1
_PARTS_OF_A_FOLD = 32
_WAITED_SHARE = 0.25
_LAST_MOMENTS_NS = 50_000_000
# A scheduler may take this long to notice that a step must wait.
_NOTICE_NS = 1_500_000_000
_ONLY_WAITING = 0.8
_SELDOM = 0.1
_PEERS = (names.THREAD, names.PROCESS, names.SPAWN)
_NOBODY = Coverage([])


@dataclass(eq=False)
class _Child:
    span: Span
    actor: Actor
    # When it could have begun, when it did, and when it ended.
    ready: int
    began: int
    end: int
    is_awaited: bool
    # If it, or what it is a part of, ends when it is told to: how, and an actor with no script that is the signal.
    follower: Follower | None = None
    signal: Actor | None = None

    @property
    def awaited_from(self) -> int:
        return self.ready if self.follower is None else self.follower.told


class Model:
    """`on_path` has the ids of the spans that held the run up, which are waited for whatever else they look like."""

    def __init__(self, graph: Graph, on_path: Container[str], adjust: Adjust) -> None:
        self._graph, self._relations, self._on_path = graph, graph.relations, on_path
        self._adjust = adjust
        trace = self._trace = graph.relations.trace
        self.machines: dict[tuple[str, str], Machine] = {}
        self.slots: list[Slots] = []
        self._processes: dict[object, Process] = {}
        self._cpu: dict[Process, float] = defaultdict(float)
        self._spans = {lane[:2]: span for span in trace.spans if span.role == names.PROCESS and (lane := lane_of(span))}
        self.top = Actor(self._process(trace.root))
        # An explicit stack, because chains can be far deeper than Python's.
        self._pending = [(_Child(trace.root, self.top, trace.start, trace.start, trace.end, True), _NOBODY)]
        while self._pending:
            self._write_script(*self._pending.pop())
        self._weigh_processes()

    def _process(self, span: Span) -> Process:
        place = span.text(names.HOST_NAME), span.text(names.POD_NAME)
        machine = self.machines.get(place) or self.machines.setdefault(place, Machine(math.inf, math.inf))
        machine.cores = min(machine.cores, max(0.0, span.number(names.CPU_COUNT)) or math.inf)
        machine.limit = min(machine.limit, max(0.0, span.number(names.CPU_LIMIT)) or math.inf)
        if span.role == names.SPAWN:
            cpu, own = command_cpu(self._relations, span)
            return Process(machine, weight=max(1.0, cpu / own) if own > _PERIOD_S else 1.0)
        if is_teardown(self._relations, span):
            return Process(machine)
        key = (lane_of(span) or (place, span.span_id))[:2]
        process = self._processes.get(key) or self._processes.setdefault(key, Process(machine, past_the_gil=1.0))
        if span.role == names.TASK and span.text(names.POOL) != "threads":
            # Tasks that one worker ran in turn may each get a worker, and so a GIL, of their own.
            process.past_the_gil = math.inf
        return process

    def _weigh_processes(self) -> None:
        for sample in self._trace.spans:
            if names.CPUS_USED in sample.attributes and (lane := lane_of(sample)) and lane[:2] in self._processes:
                process = self._processes[lane[:2]]
                process.past_the_gil = max(process.past_the_gil, sample.number(names.CPUS_USED))
        for key in _without_the_gil(self._trace.spans) & self._spans.keys() & self._processes.keys():
            # On too few CPUs they can't be seen to use more, but all that were runnable would have.
            process = self._processes[key]
            process.past_the_gil = max(process.past_the_gil, self._spans[key].number(names.RUNNABLE_THREADS))
        for key, span in self._spans.items():
            known, whole = self._processes.get(key), span.number(names.PROCESS_CPU_S)
            # A little more than that is the recorder's own, and the rounding of many small figures.
            if known is not None and whole > self._cpu[known] * 1.05 + _PERIOD_S and self._cpu[known] > _PERIOD_S / 10:
                known.weight = whole / self._cpu[known]
            elif known is not None and names.CPU_S in span.attributes and 0 < whole < self._cpu[known]:
                # Threads that contend for the GIL read their counters late, and so count some time twice.
                known.weight = whole / self._cpu[known]

    def _add(self, actor: Actor, needs: Iterable[Need], share: float = 1.0) -> None:
        cpu = idle = 0.0
        for need in needs:
            if need.cpu > 0 or need.idle > 0:
                self._cpu[actor.process] += need.cpu * share
                changed = self._adjust(need)
                cpu, idle = cpu + changed.cpu * share, idle + changed.idle * share
        last = actor.script[-1] if actor.script else None
        if isinstance(last, Stint) and last.cpu + last.idle < _PERIOD_S and cpu + idle < _PERIOD_S:
            actor.script[-1] = Stint(last.cpu + cpu, last.idle + idle)
        elif cpu + idle > 0:
            actor.script.append(Stint(cpu, idle))

    def _write_script(self, work: _Child, beside: Coverage) -> None:
        layout = self._graph.thread_of(work.span)[0]
        children = list(self._children(work))
        cues = _in_order(list(self._cues(work, layout, children)))
        awaited = Coverage(merged((child.awaited_from, child.end) for child in children if child.is_awaited))
        follower = work.follower
        if follower is not None and work.signal is not None and work.began < follower.told <= work.end:
            insort(cues, (follower.told, Wait(work.signal)), key=lambda cue: cue[0])
        needs = ThreadNeeds(self._relations, layout, awaited, beside)
        cursor, index = work.began, max(0, bisect_right(layout.starts, work.began) - 1)
        for moment, cue in [*cues, (work.end, None)]:
            while cursor < min(moment, work.end):
                piece = layout.pieces[index]
                until = min(moment, work.end, piece.end)
                if until > cursor:
                    self._add(
                        work.actor, _less_standing_by(needs.within(piece, cursor, until), follower, until, layout)
                    )
                    cursor = until
                index += cursor >= piece.end
            if cue is not None:
                work.actor.script.append(cue)
        peers = [child.span for child in children if child.span.role in _PEERS and child.is_awaited]
        others = beside if work.span.role == names.SPAWN else _NOBODY
        if len(peers) > 1:
            parts = [part for span in peers for part in self._relations.signal_shares(span, span.start, span.end)]
            others = Coverage(merged((start, end) for start, end, waiting in parts if waiting < _ONLY_WAITING))
        for child in children:
            if child.follower is None:
                child.follower, child.signal = follower, work.signal
        # A thread may also be fed by a pool's tasks.
        tasks = [(child.began, child.end) for child in children if child.span.role == names.TASK] if peers else []
        by_role = {names.THREAD: Coverage(merged([*others.stretches, *tasks]))} if tasks else {}
        self._pending += [
            (child, by_role.get(child.span.role, others)) for child in children if not _is_folded_task(child.span)
        ]

    def _children(self, work: _Child) -> Iterator[_Child]:
        layout, works = self._graph.thread_of(work.span)
        main = {each.span.span_id for each in works.main} if works else set()
        for span in layout.concurrent:
            if span.flag(names.BACKGROUND) or span.role == names.POOL_QUEUE or span.end <= work.began + SLACK_NS:
                continue
            start, end = self._relations.reach(span)
            # Nobody need wait for a daemon thread, so one that ends in time is no sign that anybody did.
            is_awaited = span.span_id in self._on_path or (span.span_id in main and not _is_daemon_thread(span))
            is_awaited |= is_joined_thread(span) and self._consumes(span)
            is_awaited &= not self._relations.ends_unseen(span) and not (works and span.span_id in works.servers)
            is_awaited &= not (works and span.span_id in works.fed)
            # A child that was stopped, as a server is, may have held the run up only while it started.
            outlives_its_start = span.end > (self._trace.parent(span) or span).end + SLACK_NS
            is_awaited &= not (span.flag(names.STOPPED) and (outlives_its_start or self._relations.is_abandoned(span)))
            if _is_folded_task(span):
                yield from self._parts_of(span)
            elif span.role == names.TASK:
                queued = int(max(0.0, span.number(names.QUEUED_S)) * 1e9)
                yield _Child(span, Actor(self._process(span)), start - queued, start, end, is_awaited)
            elif span.role in (names.STEP, names.JOB):
                began = self._after_queueing(span, start)
                yield _Child(span, Actor(self._process(span)), start, began, span.end, is_awaited)
            else:
                child = _Child(span, Actor(self._process(span)), start, start, end, is_awaited)
                if works and span.span_id in works.followers:
                    child.follower, child.signal = works.followers[span.span_id], Actor(child.actor.process)
                yield child

    def _consumes(self, thread: Span) -> bool:
        """A consumer that only sleeps for each item looks idle, but would hold the run up if they came quicker."""
        samples = self._relations.samples.of(thread)
        return samples is not None and bool(pacing.kept_at_any_pace(samples.samples, []))

    def _after_queueing(self, step: Span, began: int) -> int:
        """When the waits for a slot with which a step opens were over."""
        leeway = _NOTICE_NS
        for child in self._trace.children(step):
            if child.category == names.QUEUE and child.start <= began + (
                leeway if child.role == names.PHASE else SLACK_NS
            ):
                began = min(step.end, max(began, child.end))
            elif child.category != names.ORCHESTRATOR or child.role != names.PHASE:
                leeway = SLACK_NS
        return began

    def _parts_of(self, fold: Span) -> Iterator[_Child]:
        """Even parts, which other numbers of workers can share out."""
        number = int(max(1.0, min(fold.number(names.COUNT), _PARTS_OF_A_FOLD)))
        needs, step = list(needs_of_fold(self._relations, fold)), (fold.end - fold.start) // number
        # Its figure is that of its last task. The others were submitted no later.
        last_submitted = fold.end - int(max(0.0, fold.number(names.QUEUED_S)) * 1e9)
        for index in range(number):
            end = fold.start + (index + 1) * step
            began = max(end - step, end - int(busy_seconds(fold) * 1e9 / number))
            child = _Child(fold, Actor(self._process(fold)), min(began, last_submitted), began, end, True)
            self._add(child.actor, needs, 1 / number)
            yield child

    def _cues(self, work: _Child, layout: ThreadLayout, children: list[_Child]) -> Iterator[tuple[int, Start | Wait]]:
        by_id = {child.span.span_id: child for child in children}
        starts = {child: child.ready for child in children}
        groups: dict[object, list[_Child]] = defaultdict(list)
        for child in children:
            span = child.span
            if span.role in (names.TASK, names.STEP, names.JOB):
                groups[span.role, span.text(names.POOL), span.number(names.POOL_WORKERS)].append(child)
        for group in groups.values():
            first = min(child.ready for child in group)
            held = held_back_since([child.span for child in group]) if group[0].span.role == names.TASK else {}
            for child in group:
                child.ready = starts[child] = max(first, held.get(child.span.span_id, child.ready))
                needed = [by_id[each] for each in self._relations.needs.get(child.span.span_id, ()) if each in by_id]
                needed = [other for other in needed if other.began < child.began]
                if needed:
                    # Its own dependencies hold it back, and not whatever else its launcher had seen end by then.
                    child.actor.needs = [other.actor for other in needed]
                    child.ready, starts[child] = min(child.began, max(other.end for other in needed)), first
            self._share_slots(group)
        for child in children:
            yield starts[child], Start(child.actor)
            if child.follower is not None and child.signal is not None:
                # Just before, since a wait for the child may fall at that very moment.
                yield child.follower.told - 1, Start(child.signal)
            if child.is_awaited:
                was_idle = layout.idle_share(max(child.began, child.end - _LAST_MOMENTS_NS), child.end) >= _WAITED_SHARE
                # A thread that was busy took the result later, at the latest when the span that asked for it ended.
                asker = layout.parts.get(child.span.parent_id)
                latest = max(child.end, work.end if asker is None else asker.span.end)
                yield child.end if was_idle or child.end <= child.began else latest, Wait(child.actor)

    def _share_slots(self, group: list[_Child]) -> None:
        """The time from when a child and a slot were both ready until it began is its launcher's, and stays."""
        first = group[0].span
        changes = sorted([(child.began, 1) for child in group] + [(child.end - SLACK_NS, -1) for child in group])
        number = first.number(names.POOL_WORKERS) or max(accumulate(change for _, change in changes))
        labels = {first.text(names.POOL), first.text(names.SYSTEM)} | {c.span.name.partition(" ")[2] for c in group}
        slots = Slots(tuple(sorted(labels - {""})), max(1, number))
        self.slots.append(slots)
        ends, begins = sorted(child.end for child in group), sorted(child.began for child in group)
        last_in_lane: dict[object, int] = {}
        warm_ups, was_full = [], False
        for child in sorted(group, key=lambda child: child.began):
            child.actor.slots = slots
            lane = lane_of(child.span) if first.role == names.TASK else None
            free = last_in_lane.get(lane, child.ready) if lane else child.ready
            if lane is None and (ahead := bisect_left(begins, child.began) - int(slots.number)) >= 0:
                free = min(ends[ahead], child.began)
            was_full |= free > child.ready + SLACK_NS
            lag = max(0, child.began - max(child.ready, free)) / 1e9
            if (
                lane is not None
                and lane not in last_in_lane
                and lane[:2] in self._spans
                and first.text(names.POOL) != "threads"
            ):
                warm_ups.append(self._warm_up(child, lag))
            elif lag:
                wait = replace(child.span, name="queued", attributes={})
                child.actor.script.insert(0, self._adjust(Need(wait, names.QUEUE, child.span, 0.0, lag)))
            last_in_lane[lane] = max(child.end, last_in_lane.get(lane, 0))
        if warm_ups:
            slots.warm_up = Stint(fmean(each.cpu for each in warm_ups), fmean(each.idle for each in warm_ups))
        if not was_full and not first.number(names.POOL_WORKERS):
            slots.number = math.inf

    def _warm_up(self, task: _Child, lag: float) -> Stint:
        worker = self._spans[(lane_of(task.span) or ("", ""))[:2]]
        parts = [span for span in self._trace.children(worker) if span.category and span.role != names.SAMPLE]
        parts = [span for span in parts if task.ready < span.end <= task.began]
        cpu, waited = (sum(span.number(key) for span in parts) for key in (names.CPU_S, names.CPU_WAIT_S))
        self._cpu[task.actor.process] += cpu
        share = min(1.0, lag / (cpu + waited)) if cpu + waited else 0.0
        return self._adjust(Need(worker, names.STARTUP, worker, cpu * share, max(0.0, lag - cpu - waited)))


def _less_standing_by(
    needs: Iterable[Need], follower: Follower | None, until: int, layout: ThreadLayout
) -> Iterable[Need]:
    """The simulation makes a follower's wait for its starter anew."""
    if follower is None or until > follower.told:
        return needs
    own = layout.own_sleeps
    return (
        need._replace(idle=0.0) if follower.stands_by_in(need.span) and need.span.span_id not in own else need
        for need in needs
    )


def _in_order(cues: list[tuple[int, Start | Wait]]) -> list[tuple[int, Start | Wait]]:
    """What begins just as something else ends came after it, as a scheduler's phases do."""
    started = {cue.actor: moment for moment, cue in cues if isinstance(cue, Start)}
    return sorted(
        cues, key=lambda cue: (cue[0], 0 if isinstance(cue[1], Start) else -1 if started[cue[1].actor] < cue[0] else 1)
    )


def _without_the_gil(spans: Iterable[Span]) -> set[tuple[str, str]]:
    """The processes whose threads seldom waited for the GIL. Threads that do are runnable whenever they ask for it."""
    leads: dict[tuple[str, str], float] = defaultdict(float)
    native_leads: dict[tuple[str, str], float] = defaultdict(float)
    threads: dict[tuple[str, str], set[str]] = defaultdict(set)
    for span in spans:
        kind = span.attributes.get(names.STALL)
        if kind in (names.STALL_COMPUTE, names.STALL_GIL) and (lane := lane_of(span)):
            leads[lane[:2]] += span.number(names.TOTAL_S) * (-1 if kind == names.STALL_GIL else _SELDOM)
            for line, _ in lines_of(span):
                native_leads[lane[:2]] += line.number(names.NATIVE_S) - line.number(names.TOTAL_S) / 2
            if span.number(names.TOTAL_S) > _PERIOD_S:
                threads[lane[:2]].add(lane[2])
    # One that computes alone has nobody to wait for. Those that run Python seldom met only by luck.
    return {key for key, lead in leads.items() if lead > 0 and len(threads[key]) > 1 and native_leads[key] >= 0}


def _is_folded_task(span: Span) -> bool:
    return span.role == names.TASK and is_fold(span)


def _is_daemon_thread(span: Span) -> bool:
    return span.role == names.THREAD and span.flag(names.DAEMON)
