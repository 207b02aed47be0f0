"""Commands at the end of a pipe that the job built itself, such as `tee`. They only wait for the child before them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from jobtrace.core import names, stage_names
from jobtrace.core.model import Span, Trace
from jobtrace.core.stages import is_stage

if TYPE_CHECKING:
    from jobtrace.analysis.graph.work import Work

_IDLE_SHARE = 0.05
_TOGETHER_NS = 100_000_000


def find(trace: Trace, works: "list[Work]") -> "Iterator[tuple[Work, Work]]":
    """Each such command, and the child that was started just before it and ended with it."""
    children = [work for work in works if work.span.role == names.SPAWN and not is_stage(work.span)]
    for feeder, work in pairwise(sorted(children, key=lambda each: (each.span.start, each.span.span_id))):
        together_ns = min(_TOGETHER_NS, (work.end - work.span.start) // 5)
        is_in_step = work.span.start - feeder.span.start < together_ns and abs(work.end - feeder.end) < together_ns
        if is_in_step and work.after is None and _only_waits(trace, work.span):
            yield work, feeder


def _only_waits(trace: Trace, command: Span) -> bool:
    """One that was too brief to be looked at doesn't say for what."""
    is_idle = command.number(names.CHILD_CPU_S, command.seconds) < _IDLE_SHARE * command.seconds
    may_wait_for_input = command.text(stage_names.WAITS_ON) in ("", stage_names.PIPE) and not trace.children(command)
    return is_idle and may_wait_for_input and command.flag(stage_names.READS_A_PIPE)
