"""Time in which an event loop's producers keep finding their queue full.

Their calls are in flight as much as the consumers' are, but quicker ones would only fill the queue sooner.
"""

from typing import TYPE_CHECKING

from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

if TYPE_CHECKING:
    from jobtrace.analysis.ledger.entries import Entry


def give_to_consumers(full_queues: list[Span], entries: "list[Entry]") -> None:
    for lane, function in {(lane_of(sample), sample.text(names.CODE_FUNCTION)) for sample in full_queues}:
        own = [each for each in full_queues if lane_of(each) == lane and each.text(names.CODE_FUNCTION) == function]
        during = Coverage(merged((sample.start, sample.end) for sample in own))
        producing: list[tuple[Entry, float]] = []
        consuming: list[tuple[Entry, float]] = []
        for entry in entries:
            if entry.category in (names.BLOCKED, *names.CALLS) and lane_of(entry.span) == lane:
                seconds = entry.seconds * during.share(entry.span.start, entry.span.end)
                functions = _functions_of(entry.span)
                if functions and seconds > 0:
                    (producing if function in functions else consuming).append((entry, seconds))
        if consumed := sum(seconds for _, seconds in consuming):
            produced = sum(seconds for _, seconds in producing)
            for entry, seconds in producing:
                entry.seconds -= seconds
            for entry, seconds in consuming:
                entry.seconds += produced * seconds / consumed


def _functions_of(span: Span) -> set[str]:
    callers = [fmt.function_in(caller) for caller in fmt.texts(span, names.CODE_CALLERS)]
    return {span.text(names.CODE_FUNCTION), *callers} - {""}
