"""An event loop's calls that set out together, of which one task's went on alone. Its tasks have no spans."""

from jobtrace.analysis.graph.relations import busy_seconds, is_fold
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.concurrency import tasks as shapes
from jobtrace.analysis.rules.io import remote_calls
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_LEAST_TOGETHER = 4
_LEAST_TAIL_SHARE, _UNBROKEN_SHARE = 0.6, 0.8
_ONE_AT_A_TIME = 1.05
ONE_SLOW_CALL = (
    "If that call asks for more than the others, split it among them. If its server is only slow now and then, give it"
    " a time-out and ask again"
)


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.NETWORK)
    made = [span for span in remote_calls.network_spans(run.trace) if remote_calls.is_call(span)] if entries else []
    alike = shapes.grouped(made, lambda span: (lane_of(span), span.parent_id, remote_calls.operation(span)))
    tails = [(calls, tail) for calls in alike if (tail := _tail(sorted(calls, key=lambda span: span.start)))]
    if not tails:
        return None
    calls, tail = max(tails, key=lambda pair: sum(map(busy_seconds, pair[1])))
    ids = {span.span_id for span in tail}
    on_path = [entry for entry in entries if entry.span.span_id in ids]
    return _finding(run, calls, tail, on_path) if on_path else None


def _tail(calls: list[Span]) -> list[Span]:
    """Those that were made or still under way once the rest had ended, if that is most of the time."""
    if _together(calls) < _LEAST_TOGETHER or any(call.error is not None for call in calls):
        return []
    # Calls that are reached in another way are a later stage of the job, even through the same helper.
    if len({tuple(places.chain_of_callers(call)) for call in calls} - {()}) > 1:
        return []
    tail: list[Span] = []
    for call in sorted(calls, key=lambda span: -span.end):
        if (tail and call.end > tail[-1].start) or busy_seconds(call) > _ONE_AT_A_TIME * call.seconds:
            start, end = shapes.extent(calls)
            is_unbroken = sum(map(busy_seconds, tail)) * 1e9 > _UNBROKEN_SHARE * (end - call.end)
            return tail if is_unbroken and end - call.end > _LEAST_TAIL_SHARE * (end - start) else []
        tail.append(call)
    return []


def _together(calls: list[Span]) -> int:
    """How many were in flight at first. A fold's own count of them is that of any moment."""
    first_end = min(call.end for call in calls)
    return sum(call.start < first_end and not is_fold(call) for call in calls)


def _finding(run: AnalysedRun, calls: list[Span], tail: list[Span], on_path: list[Entry]) -> Finding | None:
    start, end = shapes.extent(calls)
    ids = {span.span_id for span in tail}
    others = [call for call in calls if call.span_id not in ids]
    together, seconds = _together(calls), (end - start) / 1e9
    others_end = shapes.extent(others)[1]
    usual_s, number = (others_end - start) / 1e9, remote_calls.count(call for call in tail if call.start >= others_end)
    # More calls have to be shared out, but one call's excess may go altogether.
    even_s = sum(map(busy_seconds, calls)) / together if number else 0.0
    entries = shapes.take(run, on_path, seconds - max(usual_s, even_s))
    if not entries:
        return None
    subject = remote_calls.operation(tail[0])
    evidence = f"{together} calls set out together, and all but one task's were over after {fmt.duration(usual_s)}."
    if number:
        evidence += f" That task went on alone until {fmt.duration(seconds)}, with {fmt.count(number, 'more call')}."
        advice = "Deal the calls out evenly among the tasks, as from one queue, or split the largest input"
    else:
        evidence += f" Its one call took {fmt.duration(tail[0].seconds)}."
        advice = ONE_SLOW_CALL
    remedy = Remedy("even_out", advice, total(entries))
    details = {"straggler_s": seconds, "median_s": usual_s, "workers": together, "pool": ""}
    return run.finding("straggler", entries, subject, evidence + places.made_from(entries), [remedy], **details)
