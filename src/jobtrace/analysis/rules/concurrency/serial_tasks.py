"""Independent tasks ran one at a time, with room for more."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from jobtrace.analysis.graph.pools import are_wasteful
from jobtrace.analysis.graph.relations import SLACK_NS, busy_seconds, is_fold, own_category, submitted_at
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.concurrency import tasks as shapes
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_LEAST_TASKS, _MOST_COMPARED = 3, 12
# With less of their time on the critical path, whatever hands them out is busy meanwhile, and sets the pace.
_AWAITED_SHARE = 0.7
_WORTHWHILE_SHARE = 0.25
# A worker hands a result over and then winds the task up, so the next may be submitted a little before its end.
_WINDING_UP_SHARE = 0.1
_FEW_CALLS, _LONG_CALL_S = 3, 0.25
_ASKS_FOR_A_RESULT = ("result", "get", "wait", "__iter__")


def find(run: AnalysedRun) -> Finding | None:
    series = list(_series(run))
    if not series:
        return None
    holdings = shapes.Holdings(run)
    found: list[tuple[list[Span], float, list[Entry]]] = []
    counted: set[Entry] = set()
    for tasks in series:
        on_path = holdings.on_path(tasks)
        if total(on_path) < _AWAITED_SHARE * sum(map(busy_seconds, tasks)) or not counted.isdisjoint(on_path):
            continue
        if tasks[0].role != names.STEP and _are_a_librarys(run, tasks):
            continue
        worked, least = _side_by_side(run, tasks)
        plain = holdings.free(on_path)
        if tasks[0].role == names.TASK and not _only_spares_a_loop(run, tasks):
            # Whoever made a pool for these tasks meant their calls to be in flight together.
            plain += holdings.free(on_path, lambda entry: entry.category in names.CALLS)
            # A coroutine has to send a command to a thread, so there the pool says nothing of what the job meant.
            plain += [] if _a_coroutine_waits(run, tasks) else holdings.free(on_path, _is_a_command)
        elif tasks[0].role == names.STEP and _each_waits_for_a_reply(run, tasks):
            plain += holdings.free(on_path, lambda entry: entry.category == names.NETWORK)
        if worked - least > _WORTHWHILE_SHARE * worked:
            saving = min(total(plain), worked) * (1 - least / worked)
            if tasks[0].role == names.STEP:
                # Steps differ, and the longest chain may be where all the plain seconds are.
                saving = min(saving, total(plain) - _longest_chain(run, tasks, partial(_held, holdings, set(plain))))
            if entries := shapes.take(run, plain, saving):
                counted.update(on_path)
                found.append((tasks, worked, entries))
    if not found:
        return None
    tasks, worked, _ = max(found, key=lambda each: total(each[2]))
    entries = [entry for _, _, taken in found for entry in taken]
    name, number = shapes.label(run, max(tasks, key=busy_seconds)), shapes.number_of(tasks)
    if tasks[0].role == names.TASK:
        evidence = (
            f"{fmt.count(number, 'task')} of {name}, of {fmt.duration(worked / number)} on average, ran one at a time"
            f" in a pool of {tasks[0].number(names.POOL_WORKERS):.0f}. Each was submitted only once the last had ended"
        )
        evidence += f", with the wait at {fmt.place(wait)}." if (wait := _submitters_wait(run, tasks)) else "."
        advice = "Unless each needs the last one's result, submit them all before asking for any result, or use map()"
    elif tasks[0].role != names.STEP:
        kind = ("thread", "threads") if tasks[0].role == names.THREAD else ("process", "processes")
        evidence = (
            f"{fmt.count(number, *kind)} for {name}, of {fmt.duration(worked / number)} on average, ran one at a time."
            " Each was started only once the last had ended"
        )
        evidence += f", with the wait at {fmt.place(wait)}." if (wait := _submitters_wait(run, tasks)) else "."
        advice = "Unless each needs the last one's result, start them all before joining any, or use a pool"
    else:
        longest = [(shapes.label(run, step), busy_seconds(step)) for step in sorted(tasks, key=busy_seconds)[::-1]]
        evidence = (
            f"{fmt.count(number, 'step')} ran one at a time, though not all of them depend on each other:"
            f" {fmt.ranking(longest)}."
        )
        advice = "Let the launcher run independent steps side by side"
    remedy = Remedy("run_side_by_side", advice, total(entries))
    return run.finding("serial_tasks", entries, name, evidence, [remedy], tasks=number, pool=tasks[0].text(names.POOL))


def _is_a_command(entry: Entry) -> bool:
    return entry.span.role == names.SPAWN and entry.category in shapes.PLAIN


def _series(run: AnalysedRun) -> Iterator[list[Span]]:
    pooled = [task for task in run.with_role(names.TASK) if task.number(names.POOL_WORKERS) > 1]
    groups = shapes.grouped(pooled, lambda task: (task.parent_id, shapes.likeness(task)))
    started = shapes.grouped(
        _started_by_the_job(run), lambda each: (lane_of(run.trace.parent(each) or each), each.name)
    )
    groups += [group for group in started if _follow_at_once(group) and _do_the_same(run, group)]
    for steps in shapes.grouped(run.with_role(names.STEP), lambda step: (step.parent_id, step.text(names.SYSTEM))):
        # Where a launcher records no dependencies, only steps that are alike can be taken to be independent.
        groups += [steps] if any(step.links for step in steps) else shapes.grouped(steps, shapes.likeness)
    return (tasks for tasks in groups if shapes.number_of(tasks) >= _LEAST_TASKS and _one_at_a_time(tasks))


def _started_by_the_job(run: AnalysedRun) -> list[Span]:
    """Threads and processes that a function is given to, which are made to run side by side."""
    spans = [span for span in run.with_role(names.PROCESS) if span.name.startswith("process ")]
    spans += [span for span in run.with_role(names.THREAD) if not span.flag(names.ERRAND)]
    # A daemon keeps some other work company, as a lease's heartbeat does.
    spans = [span for span in spans if not span.flag(names.DAEMON)]
    return [span for span in spans if not span.flag(names.BACKGROUND) and not is_fold(span)]


def _follow_at_once(group: list[Span]) -> bool:
    """With other work between them, they are stages of the job and not a loop's items."""
    start, end = shapes.extent(group)
    return sum(span.end - span.start for span in group) > _AWAITED_SHARE * (end - start)


def _do_the_same(run: AnalysedRun, group: list[Span]) -> bool:
    """One wrapper, such as for a time-out, may run each of a job's stages in a thread."""
    seen = [found[0][0] for span in group[:_MOST_COMPARED] if (found := places.seen_in(run, span))]
    return len({fmt.place(line) for line in seen}) <= max(1, len(seen) // 3)


def _one_at_a_time(tasks: list[Span]) -> bool:
    """Folds hide when their tasks ran, but can't add up to more than the time that passed."""
    start, end = shapes.extent(tasks)
    whole = [task for task in tasks if not is_fold(task)]
    return sum(map(busy_seconds, tasks)) * 1e9 * (1 - _WINDING_UP_SHARE) <= end - start + SLACK_NS and all(
        submitted_at(later) >= earlier.end - max(SLACK_NS, _WINDING_UP_SHARE * (earlier.end - earlier.start))
        for earlier, later in pairwise(whole)
    )


def _side_by_side(run: AnalysedRun, tasks: list[Span]) -> tuple[float, float]:
    """The seconds that the tasks worked, and the fewest that the workers and CPUs could have done that in."""
    worked = sum(map(shapes.work, tasks))
    workers = tasks[0].number(names.POOL_WORKERS) or shapes.number_of(tasks)
    on_cpus = sum(shapes.cpu_seconds(run, task) for task in tasks) / shapes.cores_for(run, tasks)
    return worked, max(worked / max(1.0, workers), on_cpus, _longest_chain(run, tasks))


def _longest_chain(run: AnalysedRun, tasks: list[Span], seconds_of: Callable[[Span], float] = shapes.work) -> float:
    """Through their dependencies."""
    ends: dict[str, float] = {}
    for task in tasks:
        needed = run.relations.needs.get(task.span_id, ())
        ready = max((ends.get(span_id, 0.0) for span_id in needed), default=0.0)
        ends[task.span_id] = ready + seconds_of(task) / shapes.number_of([task])
    return max(ends.values())


def _held(holdings: shapes.Holdings, among: set[Entry], task: Span) -> float:
    return total(entry for entry in holdings.on_path([task]) if entry in among)


def _each_waits_for_a_reply(run: AnalysedRun, steps: list[Span]) -> bool:
    """Steps that make many calls, or quick ones, have more to gain from making fewer."""
    calls = [span for span in run.trace.breadth_first(steps) if own_category(span) == names.NETWORK]
    number = shapes.number_of(calls)
    return number <= _FEW_CALLS * len(steps) and sum(map(busy_seconds, calls)) > _LONG_CALL_S * number


def _only_spares_a_loop(run: AnalysedRun, tasks: list[Span]) -> bool:
    """A coroutine hands work to a thread so as not to block. If that work is wasteful, the pool is beside the point."""
    return _a_coroutine_waits(run, tasks) and are_wasteful(run.relations, tasks)


def _a_coroutine_waits(run: AnalysedRun, tasks: list[Span]) -> bool:
    wait = _submitters_wait(run, tasks)
    return wait is not None and wait.text(names.AWAITED) == "task"


def _are_a_librarys(run: AnalysedRun, tasks: list[Span]) -> bool:
    """Whether a library's call submitted them and waited for them, so that the job never had a future to hold on to."""
    wait = _submitters_wait(run, tasks)
    if wait is None or wait.text(names.AWAITED) not in ("event", "future", "thread", "child"):
        return False
    package, *rest = wait.text(names.CODE_CALL).split(".")
    return bool(rest) and package not in sys.stdlib_module_names and rest[-1] not in _ASKS_FOR_A_RESULT


def _submitters_wait(run: AnalysedRun, tasks: list[Span]) -> Span | None:
    submitter = run.trace.parent(tasks[0])
    samples = run.relations.samples.of(submitter) if submitter else None
    seen = samples.weights([shapes.extent(tasks)]) if samples else []
    waits = [(each, weight) for each, weight in seen if each.flag(names.YIELDS) and each.text(names.CODE_FILE)]
    return max(waits, key=lambda pair: pair[1])[0] if waits else None


RULE = Rule(
    "serial_tasks",
    find,
    claims=(*shapes.PLAIN, *names.CALLS),
    after=(*shapes.MORE_SPECIFIC, "serialization", "task_overhead", "straggler"),
    before=("hot_code", "remote_round_trips", "db_round_trips", "slow_child"),
)
