"""Finds the calls that an event loop had in flight while its main task awaited something else.

A long poll and the loser of a race both are. Their task is cancelled in the end, and the run never waited for them.
"""

from collections import defaultdict
from dataclasses import replace

from jobtrace.analysis.graph.calls import mean_seconds
from jobtrace.analysis.graph.samples import density, lane_of
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span, Trace

# A task whose calls are quicker may be a worker, whose progress the main task polls.
_LONG_CALL_S = 0.5
_MOSTLY = 0.6
_MOST_PLACES = 20


def set_aside(trace: Trace) -> Trace:
    """The same run, with those calls marked as background work."""
    cancelled = defaultdict(list)
    for span in trace.spans:
        if span.attributes.get(names.ERROR_TYPE) == "CancelledError" and span.category in names.CALLS:
            cancelled[_origin(span)].append(span)
    aside: list[Span] = []
    for origin, (last, *others) in list(cancelled.items())[:_MOST_PLACES]:
        if origin[1] and not others:
            alike = [span for span in trace.spans if span.name == last.name and _origin(span) == origin]
            calls = [span for span in alike if span is last or mean_seconds(span) >= _LONG_CALL_S]
            if any(mean_seconds(call) >= _LONG_CALL_S for call in calls) and _awaited_elsewhere(trace, calls):
                aside += map(_in_background, calls)
    return trace.with_changed(aside) if aside else trace


def _origin(call: Span) -> tuple[object, tuple[str, ...]]:
    return lane_of(call), tuple(fmt.texts(call, names.CODE_CALLERS))


def _in_background(call: Span) -> Span:
    return replace(call, attributes={**call.attributes, names.BACKGROUND: True})


def _awaited_elsewhere(trace: Trace, calls: list[Span]) -> bool:
    start, end, lane = min(call.start for call in calls), max(call.end for call in calls), lane_of(calls[0])
    function = fmt.function_in(fmt.texts(calls[0], names.CODE_CALLERS)[0])
    elsewhere = 0.0
    for sample in trace.spans:
        common = min(end, sample.end) - max(start, sample.start)
        if sample.role == names.SAMPLE and common > 0 and sample.flag(names.YIELDS) and lane_of(sample) == lane:
            if sample.text(names.CODE_FUNCTION) == function:
                return False
            # A wait for a signal or for other tasks may be for this one.
            is_own = sample.text(names.CODE_CALL) in ("asyncio.sleep", "asyncio.to_thread")
            elsewhere += common * density(sample) * (is_own or sample.flag(names.AWAITS_A_CALL))
    return elsewhere > _MOSTLY * (end - start)
