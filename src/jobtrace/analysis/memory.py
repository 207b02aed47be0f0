"""The most memory that a run's processes held at once on one machine."""

from collections import defaultdict
from collections.abc import Iterable

from jobtrace.core import names, stage_names
from jobtrace.core.model import Span, Trace

# A child with less CPU time than this can't have filled much memory.
_MAY_HOLD_MUCH_S = 0.1


def peak_bytes(spans: Iterable[Span]) -> float:
    """A process counts with its own peak for all its life, so this errs upwards. Shared pages count once."""
    machines: dict[tuple[str, str], list[tuple[int, int, float]]] = defaultdict(list)
    measured = list(filter(_is_measured, spans))
    pythons = {span.parent_id for span in measured if span.role == names.PROCESS}
    for span in measured:
        if span.role == names.PROCESS or span.span_id not in pythons:
            peak = max(span.number(names.PEAK_MEMORY), span.number(stage_names.PEAK_MEMORY), 0.0)
            own = peak - min(peak, max(0.0, span.number(names.SHARED_MEMORY)))
            changes = machines[span.text(names.HOST_NAME), span.text(names.POD_NAME)]
            changes += [(span.start, 1, own), (span.end, -1, own)]
            # Whatever it shares is held by somebody, and at least this much is resident while it lives.
            changes.append((span.start, 2, peak))
    most = 0.0
    for changes in machines.values():
        held = 0.0
        for _, change, size in sorted(changes):
            held += 0 if change == 2 else change * size
            most = max(most, held, size if change == 2 else 0.0)
    return most


def unmeasured_children(trace: Trace) -> list[Span]:
    """Those that computed, with no figure of their own or beneath them, such as a Python without jobtrace."""
    return [
        span
        for span in trace.spans
        if span.role == names.SPAWN
        and span.number(names.CHILD_CPU_S) > _MAY_HOLD_MUCH_S
        and names.COUNT not in span.attributes
        and not any(_is_measured(each) or each.role == names.PROCESS for each in trace.breadth_first([span]))
    ]


def _is_measured(span: Span) -> bool:
    return names.PEAK_MEMORY in span.attributes or stage_names.PEAK_MEMORY in span.attributes
