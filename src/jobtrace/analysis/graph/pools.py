"""Decides when a task's time in a pool's queue is the pool's fault.

Where more workers wouldn't help, the critical path runs through the tasks that were ahead in the queue instead, and
so arrives at what really holds them up.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from statistics import fmean, median, pstdev

from jobtrace.analysis.graph.calls import mean_seconds, outlasts_connecting, searches
from jobtrace.analysis.graph.intervals import merged
from jobtrace.analysis.graph.relations import Relations, busy_seconds, is_fold, own_category, submitted_at
from jobtrace.analysis.graph.samples import collecting_share, first_in_each_lane, lane_of
from jobtrace.analysis.graph.shortage import is_short_of_memory
from jobtrace.core import ids, names
from jobtrace.core.model import Span

# The most that handing over one task costs, by the kind of pool. Longer gaps between tasks have another cause, such as
# slow code that makes their inputs.
MOST_TO_HAND_OVER_S = {"threads": 0.0003, "processes": 0.002, "interpreters": 0.002}
# A launcher that isn't listed has a scheduler and a network between.
_MOST_THROUGH_A_SCHEDULER_S = 0.01
# Above this share of their time, tasks are queuing for a CPU, a lock, the GIL, a pipe or a pool, and more would too.
_CONTENDED_SHARE = 0.3
_WORTHWHILE_GAIN = 0.25
_AT_ONCE_NS = 15_000_000
_FEW = 4
_MOST_FUNCTIONS = 20
_MOST_AHEAD = 100
_MANY_CALLS = 8
_SLOW_QUERY_S = 0.25
_EVEN = 0.3


def usable_cores(span: Span) -> float:
    return max(0.01, min(span.number(names.CPU_COUNT, 1), span.number(names.CPU_LIMIT, 1e9)))


def more_workers_help(gain: float, elapsed: float, contended: float, total: float) -> bool:
    """`gain` is what they could save of `elapsed`. `contended` is the part of the work's `total` time spent queuing."""
    return contended <= _CONTENDED_SHARE * total and gain > _WORTHWHILE_GAIN * elapsed


def is_for_an_item(sample: Span) -> bool:
    call = sample.text(names.CODE_CALL)
    return sample.text(names.AWAITED) == "queue" and call.startswith("queue.") and call.endswith(".get")


def was_queued(task: Span) -> bool:
    return task.number(names.QUEUED_S) >= 0.005


def by_pool(tasks: list[Span]) -> Iterator[list[Span]]:
    """One submitter may have several pools of a kind and size. They share neither a worker nor a function."""
    alike: dict[object, list[Span]] = defaultdict(list)
    for task in tasks:
        alike[task.parent_id, task.text(names.POOL), task.number(names.POOL_WORKERS)].append(task)
    for members in alike.values():
        lanes: dict[str, set[object]] = defaultdict(set)
        for task in members:
            lanes[task.name].add(lane_of(task))
        has_extra_workers = 0 < members[0].number(names.POOL_WORKERS) < len(set().union(*lanes.values()))
        if len(lanes) > _MOST_FUNCTIONS or not has_extra_workers:
            yield members
            continue
        pools: list[set[object]] = []
        for own in lanes.values():
            joined = own.union(*[pool for pool in pools if pool & own])
            pools = [*[pool for pool in pools if not pool & own], joined]
        yield from ([task for task in members if lane_of(task) in pool] for pool in pools)


def avoidable_waits(relations: Relations, tasks: list[Span]) -> Iterator[tuple[Span, Span, int, int]]:
    """Each task that waited needlessly, a span for the wait, and the start and end of the needless part."""
    for members in by_pool(tasks):
        sharing = members + _of_other_submitters(relations, members)
        first = first_in_each_lane(sharing)
        gain = int(_gain(relations, sharing, len(first)) * 1e9)
        held_since = held_back_since(members) if gain else {}
        for task in filter(was_queued, members) if gain else ():
            end = task.start
            if is_fold(task):
                # Its figure is that of its last task. One nanosecond past that puts the wait first in line.
                end = task.end + 1
            # Until the worker's first task, the wait was for the worker to start.
            ready = held_since.get(task.span_id, end - int(task.number(names.QUEUED_S) * 1e9))
            start = max(ready, first[lane_of(task)].start, end - gain)
            if start < end:
                yield task, _queue_span(relations, task, start, end), start, end


def _of_other_submitters(relations: Relations, tasks: list[Span]) -> list[Span]:
    """The tasks that kept the same workers busy while these waited, as when pools are nested."""
    found = []
    own = {task.span_id for task in tasks}
    last_start = {lane_of(task): task.start for task in sorted(tasks, key=attrgetter("start"))}
    for lane, first in first_in_each_lane(tasks).items():
        if was_queued(first) and not is_fold(first):
            same, submitted = relations.tasks_by_lane[lane], submitted_at(first)
            ahead = same[bisect_right(same, submitted, key=attrgetter("end")) :][:_MOST_AHEAD]
            found += [task for task in ahead if task.start < last_start[lane] and task.span_id not in own]
    return found


def held_back_since(tasks: list[Span]) -> dict[str, int]:
    """A submitter may keep the queue short, and add a task as each one ends. That was ready when the queue formed."""
    waits = [(submitted_at(task), task) for task in tasks if was_queued(task)]
    ends = sorted(task.end for task in tasks)
    late = [(submitted, task) for submitted, task in waits if submitted > ends[0] and not is_fold(task)]
    soon = min(_AT_ONCE_NS, (ends[-1] - ends[0]) // len(ends) // 5)
    prompt = [pair for pair in late if pair[0] - ends[bisect_right(ends, pair[0]) - 1] <= soon]
    if len(prompt) < max(_FEW, 0.75 * len(late)):
        return {}
    formed = [start for start, _ in merged((submitted - soon, task.start + soon) for submitted, task in waits)]
    return {task.span_id: formed[bisect_right(formed, submitted) - 1] for submitted, task in late}


def _gain(relations: Relations, tasks: list[Span], workers: int) -> float:
    """The seconds that any number of workers could save."""
    total = cpu = of_children = contended = cpu_wait = 0.0
    for task in tasks:
        seconds = busy_seconds(task)
        total += seconds
        cpu += task.number(names.CPU_S, seconds * task.number(names.CPU_SHARE))
        cpu_wait += task.number(names.CPU_WAIT_S, seconds * task.number(names.CPU_WAIT_SHARE))
        for spawn in relations.trace.children(task):
            of_children += spawn.number(names.CHILD_CPU_S)
            cpu_wait += _cpu_wait_of_command(relations, spawn)
        contended += relations.samples.seconds(task, names.STALL_LOCK, names.STALL_GIL, names.STALL_OUTPUT)
        contended += _seconds_for_items(relations, task)
        contended += sum(busy_seconds(each) for each in relations.trace.children(task) if each.category == names.QUEUE)
        if seconds < 0.005 or (is_fold(task) and names.CPU_SHARE not in task.attributes):
            # Too short to measure, so taken to be busy.
            cpu += 0 if names.CPU_S in task.attributes else seconds
    first = tasks[0]
    cores = min(usable_cores(first), 1) if first.text(names.POOL) == "threads" else usable_cores(first)
    # A process with other CPUs than the run's may have them to itself.
    copies = relations.submitters_at_once(first) if usable_cores(first) == usable_cores(relations.trace.root) else 1
    gain = total / workers - max(cpu / cores, (cpu + of_children) * copies / usable_cores(first))
    # More workers would wait for a CPU no less.
    if not more_workers_help(gain - cpu_wait / workers, total / workers, contended + cpu_wait, total):
        return 0.0
    is_futile = are_wasteful(relations, tasks) or _are_paced(relations, tasks, workers)
    return 0.0 if is_futile or _lack_memory(relations, first) else gain


def _lack_memory(relations: Relations, task: Span) -> bool:
    """More workers would only drop more of each other's pages."""
    above = relations.trace.ancestors(task)
    return any(is_short_of_memory(span) for span in above if span.role == names.PROCESS)


def _seconds_collecting(relations: Relations, task: Span) -> float:
    lane = relations.samples.of(task)
    weights = lane.weights([(task.start, task.end)]) if lane else []
    return sum(weight * collecting_share(sample) for sample, weight in weights) / 1e9


def _cpu_wait_of_command(relations: Relations, spawn: Span) -> float:
    """A shell's CPU time includes that of its stages, but its wait for a CPU doesn't include theirs."""
    if names.CHILD_CPU_WAIT_S not in spawn.attributes:
        return 0.0
    waits = (stage.number(names.CHILD_CPU_WAIT_S) for stage in relations.trace.breadth_first([spawn]))
    return min(busy_seconds(spawn), sum(waits))


def _seconds_for_items(relations: Relations, task: Span) -> float:
    lane = relations.samples.of(task)
    weights = lane.weights([(task.start, task.end)]) if lane else []
    return sum(weight for sample, weight in weights if is_for_an_item(sample)) / 1e9


def _are_paced(relations: Relations, tasks: list[Span], workers: int) -> bool:
    """Whether they sleep in a rate limiter that they share. It lets the first through at once, and the rest evenly."""
    whole = sorted((task for task in tasks if not is_fold(task)), key=attrgetter("end"))
    later = whole[len(whole) // 2 :]
    if workers < 2 or len(later) < max(_MANY_CALLS, workers):
        return False
    slept = sum(relations.samples.seconds(task, names.STALL_SLEEP) for task in later)
    usual_s = median(task.seconds for task in later)
    if slept < sum(task.seconds for task in later) / 2 or whole[0].seconds > usual_s * 0.7:
        return False
    # Sleeps of their own would end together if they were alike, and at random if they weren't.
    gaps = [second.end - first.end for first, second in pairwise(later)]
    return pstdev(gaps) < _EVEN * fmean(gaps)


def are_wasteful(relations: Relations, tasks: list[Span]) -> bool:
    """Whether most of their time goes on habits that have a cause of their own. More workers would only hide those."""
    calls = [span for span in relations.trace.breadth_first(tasks) if own_category(span) in names.CALLS]
    number = sum(max(1.0, task.number(names.COUNT, 1)) for task in tasks)
    failed = [call for call in calls if call.error is not None]
    if sum(call.number(names.COUNT, 1) for call in calls) < _MANY_CALLS * number:
        connect_s = min([mean_seconds(call) for call in calls if own_category(call) == names.DB_CONNECT], default=0.0)
        calls = [call for call in calls if _is_a_fault_by_itself(call, connect_s)]
    # After a failure, a sleep is a back-off.
    retrying = {above.span_id for call in failed for above in relations.trace.ancestors(call)}
    waits = [
        relations.samples.seconds(task, names.STALL_DISK, *[names.STALL_SLEEP] * (task.span_id in retrying))
        for task in tasks
    ]
    # Brief tasks may fall between the sampler's looks, but their calls say how long they backed off.
    backing_off = sum(_before_resends(relations, task) for task in tasks if task.span_id in retrying)
    wasted = sum(map(busy_seconds, calls)) + max(sum(waits), backing_off)
    return wasted + sum(_seconds_collecting(relations, task) for task in tasks) > sum(map(busy_seconds, tasks)) / 2


def _before_resends(relations: Relations, task: Span) -> float:
    calls = [span for span in relations.trace.children(task) if own_category(span) in names.CALLS]
    gaps = [call.start - before.end for before, call in pairwise(calls) if names.RESEND_COUNT in call.attributes]
    return max(0.0, sum(gaps) / 1e9 - task.number(names.CPU_S))


def _is_a_fault_by_itself(call: Span, connect_s: float) -> bool:
    category, seconds = own_category(call), mean_seconds(call)
    is_slow_query = category == names.DB and searches(call)
    is_slow_query = is_slow_query and (seconds >= _SLOW_QUERY_S or outlasts_connecting(seconds, connect_s))
    return call.error is not None or category == names.DB_CONNECT or is_slow_query


def _queue_span(relations: Relations, task: Span, start: int, end: int) -> Span:
    recorded = relations.trace.by_id.get(ids.derived_span_id(task.trace_id, task.span_id, "queued"))
    if recorded is not None and recorded.role == names.POOL_QUEUE:
        return recorded if recorded.start <= start else replace(recorded, start=start)
    attributes = {key: task.attributes[key] for key in (names.POOL, names.POOL_WORKERS) if key in task.attributes}
    attributes.update({names.CATEGORY: names.QUEUE, names.ROLE: names.POOL_QUEUE})
    return replace(task, name="queued " + task.name.removeprefix("task "), start=start, end=end, attributes=attributes)


def most_to_hand_over(task: Span) -> float:
    return MOST_TO_HAND_OVER_S.get(task.text(names.POOL), _MOST_THROUGH_A_SCHEDULER_S)


def handing_over(task: Span, on_path_ns: int, idle_ns: float) -> float:
    """The part of a worker's idle time that lay between folded tasks, as far as handing them over can explain it."""
    if task.role != names.TASK or not is_fold(task) or not task.seconds:
        return 0.0
    inside_s, most_s = busy_seconds(task), task.number(names.COUNT) * most_to_hand_over(task)
    ns_per_second = on_path_ns / task.seconds
    return max(0.0, min(idle_ns - inside_s * ns_per_second, most_s * ns_per_second))
