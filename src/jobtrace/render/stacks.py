"""The call stacks that a span adds to the flame graphs."""

from collections.abc import Iterator

from jobtrace.analysis.graph.samples import OVERLAYS
from jobtrace.analysis.ledger.hot_lines import lines_of
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span
from jobtrace.render.spans import busy_seconds

COMPUTING, WAITING = range(2)


def _frames(line: Span) -> list[str]:
    """Outermost first. Callers go by their function, so that all calls from one are gathered."""
    if not line.text(names.CODE_FILE):
        return ["elsewhere" if line.text(names.STALL) in (names.STALL_COMPUTE, names.STALL_GC) else line.name]
    callers = [fmt.function_in(caller) for caller in reversed(places.chain_of_callers(line))]
    beneath = "garbage collection" if line.text(names.STALL) == names.STALL_GC else line.text(names.CODE_CALL)
    return list(filter(None, [*callers, line.text(names.CODE_FUNCTION), fmt.place(line), beneath]))


def stacks_of(span: Span) -> Iterator[tuple[int, float, list[str]]]:
    """Which graph, how many seconds, and the frames."""
    kind = span.text(names.STALL) if span.role == names.SAMPLE else ""
    if kind == names.STALL_COMPUTE:
        seconds = span.number(names.CPU_S) or busy_seconds(span)
        yield from [(COMPUTING, seconds * share, _frames(line)) for line, share in lines_of(span) or [(span, 1.0)]]
    elif kind and kind not in OVERLAYS:
        yield COMPUTING if kind == names.STALL_NATIVE else WAITING, busy_seconds(span), _frames(span)
    elif not kind and span.category in names.CALLS:
        yield WAITING, busy_seconds(span), [span.category, span.name]


def places_in(span: Span) -> list[str]:
    """A sample's lines as findings print them, so that a search for one finds it."""
    lines = [line for line, _ in lines_of(span)] or [span] if span.role == names.SAMPLE else []
    return list(dict.fromkeys(places.describe(line) for line in lines if line.text(names.CODE_FILE)))
