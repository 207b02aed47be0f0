"""One of several like tasks, ranks or workers holds up the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from jobtrace.analysis.graph.calls import is_wait_for_peers
from jobtrace.analysis.graph.relations import busy_seconds, is_fold, own_category
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.concurrency import call_tails
from jobtrace.analysis.rules.concurrency import tasks as shapes
from jobtrace.analysis.rules.io import remote_calls
from jobtrace.analysis.rules.time_spent import ranked_places, time_spent
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# A straggler takes this many times the median of the others.
_TIMES_THE_MEDIAN = 1.5
_SEVERAL, _MANY = 4, 5000
_LEAST_EXCESS_S = 0.02
_NEGLIGIBLE_SHARE = 0.1


@dataclass
class _Lag:
    """One straggler, among the tasks that ran at the same time."""

    task: Span
    wave: list[Span]
    seconds: float
    median_s: float
    workers: int
    saving: float
    # Whether the others waited for it as they went, as ranks do, rather than ending early.
    in_lockstep: bool
    # In lockstep, `saving` is all that they waited. This is the part that sharing its work out would save.
    shared_saving: float = 0.0
    # How many requests the wave made, if they are all alike.
    requests: float = 0

    @property
    def asks_once(self) -> bool:
        return self.requests == shapes.number_of(self.wave)


def find(run: AnalysedRun) -> Finding | None:
    return _among_spans(run) or call_tails.find(run)


def _among_spans(run: AnalysedRun) -> Finding | None:
    lags = list(_lags(run))
    if not lags:
        return None
    holdings = shapes.Holdings(run)
    found: list[tuple[_Lag, list[Entry]]] = []
    # A straggling task makes a straggler of the process that it runs in, and the two are one delay.
    counted: set[Entry] = set()
    spans_by_route = Counter(map(remote_calls.operation, remote_calls.network_spans(run.trace)))
    for lag in lags:
        lag.requests = _like_requests(run, lag, spans_by_route) if spans_by_route else 0
        on_path = holdings.on_path(lag.wave if lag.in_lockstep else [lag.task])
        if counted.isdisjoint(on_path) and (entries := _take(run, holdings, lag, on_path)):
            counted.update(on_path)
            found.append((lag, entries))
    if not found:
        return None
    lag, own = max(found, key=lambda pair: total(pair[1]))
    entries = [entry for _, taken in found for entry in taken]
    name, others = shapes.label(run, lag.task), shapes.number_of(lag.wave) - 1
    evidence = (
        f"{name} {'worked for' if lag.in_lockstep else 'took'} {fmt.duration(lag.seconds)}, against a median of"
        f" {fmt.duration(lag.median_s)} for the {fmt.count(others, 'other')} like it,"
        f" {'which waited for it' if lag.in_lockstep else 'and left workers idle'}."
    )
    if shapes.cpu_wait_seconds(lag.task) > _NEGLIGIBLE_SHARE * lag.seconds:
        evidence += " Those figures leave out waits for a CPU."
    if spent := ranked_places(time_spent(run, lag.task)):
        evidence += f" It spent the time in: {fmt.ranking(spent)}."
    in_calls = [entry for entry in own if entry.category == names.NETWORK]
    is_one_call = total(in_calls) > total(own) / 2 and lag.asks_once
    evidence += places.made_from(in_calls) if is_one_call else ""
    if len(found) > 1:
        evidence += f" This happened {len(found)} times, and that one cost {fmt.duration(total(own))}."
        unlike = [(shapes.label(run, each.task), total(taken)) for each, taken in found if _is_unlike(each, lag)]
        evidence += f" Of other kinds: {fmt.ranking(sorted(unlike, key=lambda pair: -pair[1]))}." if unlike else ""
    advice = "Give each of them an equal share of the work"
    if lag.task.role == names.TASK:
        advice = (
            f"Even the work out over the {lag.workers} workers, by splitting the largest input or by smaller chunks"
        )
    remedies = [Remedy("even_out", advice, total(entries), is_bound=False)]
    if is_one_call:
        remedies = [Remedy("quicken_call", call_tails.ONE_SLOW_CALL, total(entries))]
    if lag.in_lockstep:
        remedies = [Remedy("mend", f"Mend what slows {name}", total(entries))]
        if lag.shared_saving > 0:
            remedies.append(Remedy("even_out", advice, min(lag.shared_saving, total(entries)), is_bound=False))
    details = {"straggler_s": lag.seconds, "median_s": lag.median_s, "workers": lag.workers}
    finding = run.finding("straggler", entries, name, evidence, remedies, pool=lag.task.text(names.POOL), **details)
    finding.span_ids = list(dict.fromkeys([lag.task.span_id, *finding.span_ids]))
    return finding


def _is_unlike(one: _Lag, other: _Lag) -> bool:
    return shapes.likeness(one.task) != shapes.likeness(other.task)


def _take(run: AnalysedRun, holdings: shapes.Holdings, lag: _Lag, on_path: list[Entry]) -> list[Entry]:
    # The path may run through any of the ranks. Where it is in one that waited, the wait is the straggler's doing.
    waits = holdings.free(on_path, lambda entry: lag.in_lockstep and is_wait_for_peers(entry.span))
    own = holdings.on_path([lag.task])
    if total(waits) > total(own):
        return shapes.take(run, waits, lag.saving)
    plain = [entry for entry in holdings.free(own) if not _waits_its_turn(entry.span)]
    saving = lag.saving
    if lag.in_lockstep:
        # Its calls and its waits for input may be what sets it apart, and those have causes of their own.
        specific = [each for each in own if each.category in names.CALLS or names.INPUT_WORKERS in each.span.attributes]
        return shapes.take(run, plain, saving - total(each for each in specific if not each.span.flag(names.YIELDS)))
    if _only_makes_more_calls(run, lag):
        plain += holdings.free(own, lambda entry: entry.category in names.CALLS)
    elif lag.requests:
        plain += holdings.free(own, lambda entry: entry.category == names.NETWORK)
        # One call's excess may go altogether, and needn't be shared among the workers.
        saving *= lag.workers / (lag.workers - lag.asks_once)
    worked = total(entry for entry in own if entry.category != names.CPU_WAIT)
    if worked - total(plain) > _NEGLIGIBLE_SHARE * worked:
        # If another cause is what sets it apart, there is nothing left to even out.
        saving = min(saving * total(plain) / worked, total(plain) - lag.median_s)
    return shapes.take(run, plain, saving)


def _waits_its_turn(sample: Span) -> bool:
    """A limiter that is polled serves its takers in no order, so one of them is always last."""
    is_polling = sample.text(names.STALL) == names.STALL_SLEEP and sample.flag(names.YIELDS)
    return is_polling and any(sample.text(key).endswith("acquire") for key in (names.CODE_FUNCTION, names.CODE_CALL))


def _only_makes_more_calls(run: AnalysedRun, lag: _Lag) -> bool:
    """Then it was dealt more of the work. Slower calls would be a cause of their own."""

    def each_call_s(tasks: list[Span]) -> float:
        calls = [span for span in run.trace.breadth_first(tasks) if own_category(span) in names.CALLS]
        return sum(map(busy_seconds, calls)) / max(1.0, shapes.number_of(calls))

    usual_s = each_call_s([each for each in lag.wave if each is not lag.task])
    return 0 < each_call_s([lag.task]) < _TIMES_THE_MEDIAN * usual_s


def _like_requests(run: AnalysedRun, lag: _Lag, spans_by_route: Counter[str]) -> float:
    """The tasks' requests, if all go to one route and there are no more. Batch after batch is another habit."""
    inside = [span for span in run.trace.breadth_first(lag.wave) if own_category(span) == names.NETWORK]
    own = list(filter(remote_calls.is_call, inside))
    routes, number = set(map(remote_calls.operation, own)), shapes.number_of(own)
    are_all = len(routes) == 1 and spans_by_route[min(routes)] == len(own) and all(each.error is None for each in own)
    return number if are_all and _SEVERAL <= shapes.number_of(lag.wave) <= number else 0


def _lags(run: AnalysedRun) -> Iterator[_Lag]:
    for role in (names.TASK, names.STEP, names.THREAD, names.PROCESS):
        spans = run.with_role(role)
        # Among thousands, only one that is a fair part of the run can be worth the search.
        if len(spans) > _MANY and max(span.end - span.start for span in spans) < run.trace.wall_s * 1e9 / 50:
            continue
        units = [span for span in spans if not _is_background(run, span)]
        by_lane = defaultdict(list)
        for unit in units:
            by_lane[_worker(unit)].append(unit)
        for group in shapes.grouped(units, lambda unit: (shapes.likeness(unit), _generation(run, unit))):
            for wave in _waves(group):
                if len(wave) > 1 and (lag := _in_lockstep(run, wave) or _at_the_end(run, wave, by_lane)):
                    yield lag


def _generation(run: AnalysedRun, unit: Span) -> int:
    """A program that starts itself again is no peer of its child."""
    return sum(above.role == unit.role for above in run.trace.ancestors(unit)) if unit.role == names.PROCESS else 0


def _is_background(run: AnalysedRun, span: Span) -> bool:
    spawn = run.trace.parent(span) if span.role == names.PROCESS else None
    return span.flag(names.BACKGROUND) or (spawn is not None and spawn.flag(names.BACKGROUND))


def _worker(task: Span) -> object:
    """A step is often written by its launcher's thread, whatever runs it."""
    return (task.role == names.TASK and lane_of(task)) or task.span_id


def _waves(tasks: list[Span]) -> Iterator[list[Span]]:
    """Cuts like tasks apart wherever none was running or waiting to."""
    tasks = sorted(tasks, key=_submitted)
    first, end = 0, tasks[0].end
    for index, task in enumerate(tasks):
        if _submitted(task) > end:
            yield tasks[first:index]
            first = index
        end = max(end, task.end)
    yield tasks[first:]


def _submitted(task: Span) -> int:
    return task.start - (0 if is_fold(task) else int(max(0.0, task.number(names.QUEUED_S)) * 1e9))


def _waited(run: AnalysedRun, task: Span) -> tuple[float, float]:
    """Its seconds in a launcher's queue, and in waits for its peers that were no waits for a CPU."""
    inside = run.trace.breadth_first([task]) if task.role == names.STEP or names.RANK in task.attributes else []
    queued = sum(busy_seconds(span) for span in inside if span.category == names.QUEUE)
    peers = [span for span in inside if is_wait_for_peers(span)]
    return queued, sum(shapes.work(span) for span in peers)


def _work(run: AnalysedRun, task: Span) -> float:
    """The seconds of one task that were its own doing."""
    seconds = shapes.work(task) - sum(_waited(run, task))
    return max(0.0, seconds) / shapes.number_of([task])


def _median(run: AnalysedRun, tasks: list[Span]) -> float:
    """A fold counts as many times as it has tasks."""
    if not any(map(is_fold, tasks)):
        return median(_work(run, task) for task in tasks)
    left = shapes.number_of(tasks) / 2
    for seconds, number in sorted((_work(run, task), shapes.number_of([task])) for task in tasks):
        left -= number
        if left <= 0:
            return seconds
    return 0.0


def _in_lockstep(run: AnalysedRun, wave: list[Span]) -> _Lag | None:
    """Peers that meet at every step all end together. The straggler is the one that the others waited for."""
    waits = {task.span_id: _waited(run, task)[1] for task in wave}
    if not any(waits.values()):
        return None
    task = min(wave, key=lambda each: waits[each.span_id])
    others = [each for each in wave if each is not task]
    seconds, usual = _work(run, task), _median(run, others)
    # They share the cost of starting up, so it is their waits that tell them apart.
    excess = min(median(waits[each.span_id] for each in others) - waits[task.span_id], seconds - usual)
    if excess < max(_LEAST_EXCESS_S, _NEGLIGIBLE_SHARE * seconds):
        return None
    even = max(sum(_work(run, each) for each in wave) / len(wave), seconds - excess * len(others) / len(wave))
    on_cpus = sum(shapes.cpu_seconds(run, each) for each in wave) / shapes.cores_for(run, wave)
    return _Lag(task, wave, seconds, usual, len(wave), excess, True, min(seconds - even, task.seconds - on_cpus))


def _at_the_end(run: AnalysedRun, wave: list[Span], by_lane: dict[object, list[Span]]) -> _Lag | None:
    last = max(wave, key=lambda task: task.end)
    lanes = {_worker(task) for task in wave}
    # A worker that is dealt its tasks in advance may have small ones left behind the large one.
    dry = min(max(task.end for task in group) for group in shapes.grouped(wave, _worker))
    late = [task for task in wave if _worker(task) == _worker(last) and task.end >= dry and not is_fold(task)]
    if not late:
        return None
    task = max(late, key=lambda each: _work(run, each))
    seconds, usual = _work(run, task), _median(run, [each for each in wave if each is not task])
    if seconds < max(_TIMES_THE_MEDIAN * usual, usual + _LEAST_EXCESS_S):
        return None
    at_once = max((number for _, number in _running(run, wave, *shapes.extent(wave))), default=0)
    workers = round(max(at_once, last.number(names.POOL_WORKERS)))
    if workers < 2:
        return None
    running = _running(run, [each for lane in lanes for each in by_lane[lane]], task.start, last.end)
    on_cpu = min(1.0, shapes.cpu_seconds(run, task) / seconds)
    cores = shapes.cores_for(run, wave)
    room = min(workers, cores / on_cpu) if on_cpu > 0 else workers
    saving = sum(length * max(0.0, 1 - max(1.0, number) / room) for length, number in running)
    # What it waited for a CPU, beyond what its peers account for, stretched the tail and is another cause's.
    crowded = sum(length * max(0.0, 1 - room / number) for length, number in running if number > 0)
    saving *= seconds / (seconds + max(0.0, shapes.cpu_wait_seconds(task) - crowded))
    start, end = shapes.extent(wave)
    worked = sum(_work(run, each) * shapes.number_of([each]) for each in wave)
    on_cpus = sum(shapes.cpu_seconds(run, each) for each in wave) / cores
    saving = min(saving, (end - start) / 1e9 - max(worked / workers, on_cpus))
    return _Lag(task, wave, seconds, usual, workers, saving, in_lockstep=False)


def _running(run: AnalysedRun, tasks: list[Span], start: int, end: int) -> list[tuple[float, float]]:
    """Cuts an interval into lengths in seconds, each with the number of tasks that were running in it."""
    changes = []
    for task in tasks:
        if task.end > start and task.start < end and task.end > task.start:
            began = min(task.end, task.start + int(_waited(run, task)[0] * 1e9))
            weight = min(1.0, busy_seconds(task) / task.seconds)
            changes += [(min(end, max(start, began)), weight), (min(end, task.end), -weight)]
    found, number = [], 0.0
    for (moment, change), (following, _) in pairwise(sorted(changes)):
        number += change
        if following > moment:
            found.append(((following - moment) / 1e9, round(number, 6)))
    return found


RULE = Rule(
    "straggler",
    find,
    claims=(*shapes.PLAIN, *names.CALLS),
    after=(*shapes.MORE_SPECIFIC, "serialization", "task_overhead", "db_slow_query"),
    before=("hot_code", "remote_round_trips", "db_round_trips"),
)
