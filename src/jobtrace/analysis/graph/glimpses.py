"""What was seen in brief threads, tasks and processes. It stands for the many like them that were never looked at."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from jobtrace.analysis.graph.samples import OVERLAYS, is_pools_code
from jobtrace.core import names
from jobtrace.core.model import Span, Trace

_BRIEF_S = 0.3
_ENOUGH, _NEAREST = 3, 4
# Work that is this many times as long, or as short, probably did something else.
_UNLIKE = 3
_DEEPEST = 20


def _seconds_each(work: Span) -> float:
    return work.number(names.TOTAL_S, work.seconds) / max(1.0, work.number(names.COUNT, 1))


def _is_brief(span: Span) -> bool:
    is_work = span.role in (names.THREAD, names.TASK, names.PROCESS) and not span.flag(names.BACKGROUND)
    return is_work and _seconds_each(span) < _BRIEF_S


class Glimpses:
    def __init__(self, trace: Trace, samples: Iterable[Span]) -> None:
        # By the work's name and whether it computed: samples in order of their start, and how long their work took.
        self._seen: dict[tuple[str, bool], list[tuple[Span, float]]] = defaultdict(list)
        for sample in sorted(samples, key=lambda sample: (sample.start, sample.span_id)):
            work = next((above for above in islice(trace.ancestors(sample), _DEEPEST) if above.role), None)
            is_computing = sample.text(names.STALL) == names.STALL_COMPUTE
            has_a_line = (names.HOT_FUNCTIONS if is_computing else names.CODE_FILE) in sample.attributes
            is_own = has_a_line and sample.text(names.STALL) not in OVERLAYS and not is_pools_code(sample)
            if work is not None and _is_brief(work) and is_own:
                self._seen[work.name, is_computing].append((sample, _seconds_each(work)))

    def of_the_like(self, work: Span, is_computing: bool) -> list[Span]:
        """The few from work of its name and about its length that are nearest to it in time."""
        seen = self._seen.get((work.name, is_computing), [])
        if len(seen) < _ENOUGH or not _is_brief(work):
            return []
        at, seconds = bisect_left(seen, work.start, key=lambda pair: pair[0].start), _seconds_each(work)
        near = seen[max(0, at - _NEAREST) : at + _NEAREST]
        alike = [sample for sample, length in near if length / _UNLIKE < seconds < length * _UNLIKE]
        return sorted(alike, key=lambda sample: abs(sample.start - work.start))[:_NEAREST]
