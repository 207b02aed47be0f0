"""A loop that waits for work and then sleeps has two samples, each spread evenly over the whole loop.

The path leaves the thread for that work. So what remains of the thread's time is the sleep's, and not a share of both.
"""

from jobtrace.analysis.graph.intervals import Coverage, Stretch
from jobtrace.analysis.graph.samples import SOLID, density
from jobtrace.core import names
from jobtrace.core.model import Span

_FOR_WORK = ("child", "future", "pool", "thread")
# The lengths of the work are exact, and a sample's may be off by this factor.
_SAMPLING_ERROR = 1.25


Stalls = list[tuple[Span, float]]


def _taking_turns(stalls: Stalls) -> tuple[Stalls, Stalls]:
    """Of the samples that share their time with others: the waits for work, and the rest."""
    # A thread may wait for the GIL anywhere, in its wait for work too.
    spread = [pair for pair in stalls if density(pair[0]) < SOLID and pair[0].text(names.STALL) != names.STALL_GIL]
    waits = [(sample, weight) for sample, weight in spread if sample.text(names.AWAITED) in _FOR_WORK]
    return waits, [(sample, weight) for sample, weight in spread if sample.text(names.AWAITED) not in _FOR_WORK]


def with_no_work_running(stalls: Stalls, work: Coverage) -> Stalls:
    """For a stretch in which none of `work` ran. A wait that has all it needs of that elsewhere had no part in it."""
    waits, others = _taking_turns(stalls)
    gone = {wait.span_id for wait, _ in waits if _SAMPLING_ERROR * work.between(wait.start, wait.end) > _whole(wait)}
    freed, kept = sum(weight for wait, weight in waits if wait.span_id in gone), sum(weight for _, weight in others)
    if not freed or not kept:
        return stalls
    scale = {sample.span_id: 1 + freed / kept for sample, _ in others}
    return [(each, weight * scale.get(each.span_id, 1)) for each, weight in stalls if each.span_id not in gone]


def less_waits_for_it(stalls: Stalls, own: list[Stretch], on_path: list[Stretch]) -> Stalls:
    """`stalls` have their nanoseconds within `on_path`, the part of `own` that the thread kept. Their sum stays."""
    waits, others = _taking_turns(stalls)
    if not waits or not others:
        return stalls
    everywhere, kept = Coverage(own), Coverage(on_path)
    weights = {sample.span_id: weight for sample, weight in stalls}
    for wait, weight in waits:
        left_for_work = everywhere.between(wait.start, wait.end) - kept.between(wait.start, wait.end)
        spare = weight - max(0.0, _whole(wait) - _SAMPLING_ERROR * left_for_work)
        beside = [sample for sample, _ in others if sample.start < wait.end and wait.start < sample.end]
        room = {each.span_id: max(0.0, _SAMPLING_ERROR * _whole(each) - weights[each.span_id]) for each in beside}
        if (moved := min(spare, sum(room.values()))) > 0:
            weights[wait.span_id] -= moved
            for span_id, free in room.items():
                weights[span_id] += moved * free / sum(room.values())
    return [(sample, weights[sample.span_id]) for sample, _ in stalls]


def _whole(sample: Span) -> float:
    return density(sample) * (sample.end - sample.start)
