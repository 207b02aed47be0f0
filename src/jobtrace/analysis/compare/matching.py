"""Matches the parts of two runs, such as a line, a statement or a server, and leaves the seconds that differ.

A part is matched whichever cause took it: the same loop may be a straggler's in one run, and plain computing in the
other. Only then is anything summed, so that a wait which grew isn't hidden by an unrelated one which shrank.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from jobtrace.analysis.compare import side_effects
from jobtrace.analysis.compare.cells import Cell, cells_of, left_of, locate, pairs, seconds_of
from jobtrace.analysis.compare.workloads import Workload
from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest
from jobtrace.analysis.results import REPORTED_SECONDS
from jobtrace.analysis.rules.places import chain_of_callers, costliest_origin
from jobtrace.core import formatting as fmt
from jobtrace.core import names

# What replaced a part is taken off its cost if it is this much cheaper. Otherwise the two are unrelated.
_REPLACEMENT_SHARE = 0.75
# A part that is this small in one run is, for that run, absent.
_ABSENT_SHARE = 0.1
# Each of the sampler's looks stands for about this long, and a function's share is off by the root of their number.
_LOOK_S, _SURELY = 0.1, 3
_MOST_MOVED = 20
_UNCHANGED_SHARE = 0.15
_PLAIN_WORK = ("hot_code", "remote_round_trips", "db_round_trips", "slow_child", "")
# What any other way of doing a thing may cost.
_WORK = (names.COMPUTE, names.CPU_WAIT, names.STARTUP, names.UNEXPLAINED)


def _cancel(ours: list[Cell], theirs: list[Cell]) -> None:
    matched = min(left_of(ours), left_of(theirs))
    for cells in (ours, theirs) if matched > 0 else ():
        share = 1 - matched / left_of(cells)
        for cell in cells:
            cell.left *= share


def _offset(ours: list[Cell], theirs: list[Cell]) -> None:
    """Cancel against work of another kind, which is no part of what our cause took in the other run."""
    before = [cell.left for cell in ours]
    _cancel(ours, theirs)
    for cell, left in zip(ours, before, strict=True):
        cell.offset += left - cell.left


def match(slower: AnalysedRun, quicker: AnalysedRun) -> tuple[list[Cell], list[Cell]]:
    """The cells of each run, with what is left of them."""
    ours, theirs = cells_of(slower), cells_of(quicker)
    for cell in _in_both(pairs(ours, theirs, lambda cell: (cell.family, cell.part))):
        cell.is_shared = True
    for cell in _in_both(_by_function(ours, theirs)):
        cell.is_in_shared_function = True
    keys: list[Callable[[Cell], Hashable]] = [
        lambda cell: (cell.family, cell.part, cell.cause),
        lambda cell: (cell.family, cell.part),
        # An edit moves lines, and the sampler is less sure of a line's share of the computing than of a function's.
        lambda cell: (cell.family, cell.likeness, cell.cause) if _may_have_moved(cell) else cell,
        lambda cell: (cell.family, cell.likeness) if _may_have_moved(cell) else cell,
        # An edit may change a statement or a route.
        lambda cell: (cell.family, cell.caller) if not cell.is_shared and cell.caller else cell,
    ]
    for key in keys:
        for pair in pairs(ours, theirs, key):
            _cancel(*pair)
    _cancel_unseen_waits(slower, ours, theirs)
    _cancel_renamed_functions(ours, theirs)
    unchanged = _unchanged_parts(slower, quicker)
    # Stages that run side by side may each have the path in one run and not in the other.
    _cancel(*([cell for cell in cells if _is_among(unchanged, cell)] for cells in (ours, theirs)))
    _cancel_queues(slower, ours, quicker, theirs, unchanged)
    quickened = _surely_quickened(ours, theirs)
    rest = [cell for cell in theirs if cell not in quickened]
    # A brief run's computing has no line, and so no cause.
    for pair in pairs(ours, rest, lambda c: (c.family, c.cause.replace("hot_code", "")) if c.family in _WORK else c):
        _cancel(*pair)
    _cancel_like_replacements(ours, rest)
    _cancel_other_work(ours, theirs)
    _cancel_uncovered(slower, ours, theirs)
    _cancel_covered_queues(slower, ours, quicker, theirs)
    side_effects.blame(slower, quicker, ours)
    return ours, theirs


def _in_both(groups: list[tuple[list[Cell], list[Cell]]]) -> Iterator[Cell]:
    for ours, theirs in groups:
        least, most = sorted((seconds_of(ours), seconds_of(theirs)))
        if least > _ABSENT_SHARE * most:
            yield from (*ours, *theirs)


def _family(cell: Cell) -> str:
    return cell.family


def _may_have_moved(cell: Cell) -> bool:
    return bool(cell.likeness) and (cell.family in (names.COMPUTE, names.SPAWN) or not cell.is_shared)


def _by_function(ours: list[Cell], theirs: list[Cell]) -> list[tuple[list[Cell], list[Cell]]]:
    here, there = ([cell for cell in own if cell.family == names.COMPUTE and cell.likeness] for own in (ours, theirs))
    return pairs(here, there, lambda cell: cell.likeness)


def _cancel_unseen_waits(slower: AnalysedRun, ours: list[Cell], theirs: list[Cell]) -> None:
    """Without the sampler a run's waits are unexplained. It may still have those that the quicker run has lines for."""
    unseen = [cell for cell in ours if cell.family == names.UNEXPLAINED]
    seen = [cell for cell in theirs if cell.entries[0].category == names.BLOCKED and cell.family != names.SPAWN]
    if not slower.relations.samples and min(left_of(unseen), left_of(seen)) >= REPORTED_SECONDS:
        _cancel(unseen, seen)


def _cancel_renamed_functions(ours: list[Cell], theirs: list[Cell]) -> None:
    """Computing that leaves one function while as much turns up in a new one has only been moved."""
    functions = _by_function(ours, theirs)
    new = [own for own, other in functions if seconds_of(other) < _ABSENT_SHARE * seconds_of(own)]
    gone = [other for own, other in functions if seconds_of(own) < _ABSENT_SHARE * seconds_of(other)]
    for before in heapq.nlargest(_MOST_MOVED, gone, key=left_of):
        after = min(new, key=lambda own: abs(left_of(own) - left_of(before)), default=[])
        if min(left_of(after), left_of(before)) > _REPLACEMENT_SHARE * max(left_of(after), left_of(before)):
            _cancel(after, before)


def _surely_quickened(ours: list[Cell], theirs: list[Cell]) -> set[Cell]:
    """The functions that both runs compute in, and the slower run for far less long than chance can account for."""
    found: set[Cell] = set()
    waited = seconds_of([cell for cell in ours + theirs if cell.family == names.CPU_WAIT])
    computed = seconds_of([cell for cell in ours + theirs if cell.family == names.COMPUTE])
    # A job that is short of CPU is looked at seldom, and mostly where it lets go of the GIL.
    for own, other in _by_function(ours, theirs) if waited < computed / 4 else ():
        here, there = seconds_of(own), seconds_of(other)
        if _ABSENT_SHARE * there < here < there / 2 and left_of(other) > _SURELY * math.sqrt((here + there) * _LOOK_S):
            found.update(other)
    return found


def _unchanged_parts(slower: AnalysedRun, quicker: AnalysedRun) -> set[tuple[str, str]]:
    """The calls and waits that took as long in both runs, when all threads are counted."""
    here, there = _in_all_threads(slower), _in_all_threads(quicker)
    return {part for part, seconds in here.items() if abs(seconds - there.get(part, 0)) < _UNCHANGED_SHARE * seconds}


def _is_among(unchanged: set[tuple[str, str]], cell: Cell) -> bool:
    """Not what a finding about the work's shape took of such a part."""
    return (cell.family, cell.part) in unchanged and cell.cause in (*_PLAIN_WORK, "blocked_call")


def _in_all_threads(run: AnalysedRun) -> dict[tuple[str, str], float]:
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    for span in run.trace.spans:
        category = own_category(span)
        if category in names.CALLS or span.text(names.STALL) == names.STALL_SLEEP:
            seconds[locate(span, category)[:2]] += busy_seconds(span)
    return seconds


def _cancel_queues(
    slower: AnalysedRun, ours: list[Cell], quicker: AnalysedRun, theirs: list[Cell], unchanged: set[tuple[str, str]]
) -> None:
    """A wait in a pool's queue stands for the work of the tasks ahead, which the other run may have on its path."""
    for own, other, run in ((ours, theirs, quicker), (theirs, ours, slower)):
        for queue in [cell for cell in own if cell.likeness == names.POOL_QUEUE and cell.left >= REPORTED_SECONDS]:
            function = queue.part.removeprefix("queued ")
            work = [cell for cell in other if cell.left > 0 and _is_work_of(function, run, cell)]
            # Any other cause is what the tasks did wrong, and no part of the work that both runs have.
            same = [cell for cell in work if _is_among(unchanged, cell)]
            for cells in (same, [cell for cell in work if cell.cause in _PLAIN_WORK], work):
                if queue.left >= REPORTED_SECONDS:
                    _offset(*(([queue], cells) if own is ours else (cells, [queue])))


def _is_work_of(function: str, run: AnalysedRun, cell: Cell) -> bool:
    if cell.family == names.QUEUE:
        return False
    entry = costliest(cell.entries)
    in_task = run.enclosing(entry.within, lambda span: span.name == f"task {function}")
    callers = map(fmt.function_in, chain_of_callers(costliest_origin(cell.entries) or entry.span))
    return in_task is not None or function in (entry.span.text(names.CODE_FUNCTION), *callers)


def _cancel_like_replacements(ours: list[Cell], theirs: list[Cell]) -> None:
    """One batch in place of many calls, or a pool in place of a loop, costs something too."""
    new = [cell for cell in theirs if not cell.is_shared or cell.family in _WORK]
    for gone, instead in pairs(ours, new, _family):
        if left_of(instead) < _REPLACEMENT_SHARE * left_of(gone):
            _cancel(gone, instead)


def _cancel_other_work(ours: list[Cell], theirs: list[Cell]) -> None:
    # Work that took turns at a CPU or the GIL is, in the quicker run, all on the path.
    _offset([cell for cell in ours if cell.family == names.CPU_WAIT], [c for c in theirs if c.family == names.COMPUTE])
    # What both runs do, such as an import that met a cold cache, replaced nothing.
    instead = [cell for cell in theirs if cell.family in _WORK and not cell.is_shared]
    if left_of(instead) < _REPLACEMENT_SHARE * left_of(ours):
        _offset(ours, instead)


def _cancel_uncovered(slower: AnalysedRun, ours: list[Cell], theirs: list[Cell]) -> None:
    """Both runs may make the same calls, and the slower one beside its cause. It saved nothing on those."""
    calls = [cell for cell in theirs if cell.left > 0 and cell.entries[0].category in names.CALLS]
    made: dict[tuple[str, str], float] = defaultdict(float)
    for span in slower.trace.spans if calls else ():
        if (category := own_category(span)) in names.CALLS and span.span_id not in slower.ledger.path:
            made[locate(span, category)[:2]] += busy_seconds(span)
    hidden = [cell for cell in calls if made[cell.family, cell.part] > _REPLACEMENT_SHARE * cell.seconds]
    if left_of(hidden) < left_of(ours):
        # Of several like calls, each run's path may have gone through another.
        for pair in pairs([cell for cell in ours if cell.entries[0].category in names.CALLS], hidden, _family):
            if _REPLACEMENT_SHARE * left_of(pair[0]) < left_of(pair[1]):
                _cancel(*pair)
        _offset(ours, hidden)


def _cancel_covered_queues(slower: AnalysedRun, ours: list[Cell], quicker: AnalysedRun, theirs: list[Cell]) -> None:
    """A pool may have had as much to do in the slower run, beside its cause. That saved nothing on its queue."""

    def turns_s(run: AnalysedRun, queue: Cell) -> float:
        tasks = Workload(run).tasks(queue.part.removeprefix("queued "))
        return sum([busy_seconds(task) / max(1.0, task.number(names.POOL_WORKERS)) for task in tasks])

    queues = [cell for cell in theirs if cell.likeness == names.POOL_QUEUE and cell.left >= REPORTED_SECONDS]
    hidden = [cell for cell in queues if turns_s(slower, cell) > (1 - _UNCHANGED_SHARE) * turns_s(quicker, cell) > 0]
    if left_of(hidden) < left_of(ours):
        _offset(ours, hidden)
