"""Tells the daemon threads that serve others from those that only keep a beat. Both may do little but sleep."""

from jobtrace.analysis.graph.relations import SLACK_NS, Relations
from jobtrace.analysis.graph.samples import has_timed_out, is_signal
from jobtrace.analysis.graph.thread_layout import ThreadLayout
from jobtrace.core import names
from jobtrace.core.model import Span

# A wait that a time-out ends wakes once, and a poll as often as it likes. One that is fed wakes with its workers,
# though either side counts double if it has to wait for the GIL each time.
_LEAST_WAKINGS = 4
_IN_STEP = (0.45, 2.2)
_AS_LIVELY, _NEARLY_ALL = 0.25, 0.9


def find(relations: Relations, layout: ThreadLayout) -> set[str]:
    """The ids of the threads that the layout's own waited for, through a queue or a future."""
    daemons = [span for span in layout.concurrent if span.role == names.THREAD and span.flag(names.DAEMON)]
    waits = list(filter(_is_for_a_result, layout.samples.samples)) if daemons and layout.samples else []
    if not waits:
        return set()
    wakings = {thread.span_id: _wakings(relations, thread) for thread in daemons}
    liveliest = max(wakings.values())
    workers = {thread for thread, count in wakings.items() if count > _AS_LIVELY * liveliest}
    if any(wait.text(names.CODE_CALL).endswith("Queue.join") for wait in waits):
        # Only a worker can end that.
        return workers
    woken, fed = sum(wait.number(names.STALL_WAITS) for wait in waits), sum(wakings[thread] for thread in workers)
    return workers if woken >= _LEAST_WAKINGS and _IN_STEP[0] * woken <= fed <= _IN_STEP[1] * woken else set()


def keeping_a_beat(relations: Relations, layout: ThreadLayout) -> set[str]:
    """The ids of daemon threads that mostly rest, beside a thread whose waits for a signal end by their time-outs."""
    daemons = [span for span in layout.concurrent if span.role == names.THREAD and span.flag(names.DAEMON)]
    waits = list(filter(is_signal, layout.samples.samples)) if daemons and layout.samples else []
    repeated = [wait for wait in waits if has_timed_out(wait) and wait.number(names.STALL_WAITS) >= 2]
    single = [wait for wait in waits if wait.span_id in layout.no_polls]
    timed_out = sum(wait.seconds for wait in repeated + single)
    if timed_out <= _NEARLY_ALL * sum(wait.seconds for wait in waits):
        return set()
    return {daemon.span_id for daemon in daemons if _mostly_rests(relations, daemon)}


def _mostly_rests(relations: Relations, daemon: Span) -> bool:
    lane = relations.samples.of(daemon)
    seen = lane.weights([(daemon.start, daemon.end)]) if lane else []
    resting = sum(ns for each, ns in seen if each.text(names.STALL) == names.STALL_SLEEP or has_timed_out(each))
    return resting > (daemon.end - daemon.start) / 2


def idle_from(relations: Relations, worker: Span, end: int) -> int:
    """When a worker that never ended began its last wait for work. From then on it held nothing up."""
    lane = relations.samples.of(worker)
    for wait in reversed(lane.samples if lane else ()):
        is_for_work = (
            wait.text(names.CODE_CALL).endswith("Queue.get") and wait.number(names.STALL_WAITS) <= _LEAST_WAKINGS
        )
        if is_for_work and wait.start < end <= wait.end + SLACK_NS:
            end = wait.start
    return end


def _is_for_a_result(sample: Span) -> bool:
    return sample.attributes.get(names.AWAITED) in ("queue", "future")


def _wakings(relations: Relations, thread: Span) -> float:
    lane = relations.samples.of(thread)
    return sum(each.number(names.STALL_WAITS) for each in lane.samples if not is_signal(each)) if lane else 0.0
