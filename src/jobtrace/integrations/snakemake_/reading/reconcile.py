"""Adds what no one process knew: Snakemake's waits for its own timers, and the user's own line numbers."""

import os
from collections import defaultdict

from jobtrace.analysis.graph.samples import Samples
from jobtrace.analysis.ledger.hot_lines import lines_of
from jobtrace.core import ids
from jobtrace.core.model import Span
from jobtrace.integrations.snakemake_ import names
from jobtrace.integrations.snakemake_.reading import source_lines


def reconcile(by_id: dict[str, Span], parts: list[Span]) -> None:
    own = [span for span in by_id.values() if span.attributes.get(names.SYSTEM) == names.SNAKEMAKE]
    if not own:
        return
    children: dict[str, list[Span]] = defaultdict(list)
    for span in by_id.values():
        children[span.parent_id].append(span)
    for span in own:
        if span.name == names.SCHEDULING_SPAN:
            # The rate limiter wakes the scheduler by timers, and the process can't leave until the last has run out.
            timers = [child.end for child in children[span.span_id] if child.name == "thread Timer"]
            _add_wait(by_id, span, span.parent_id, "until the last timer", (span.end, max(timers, default=0)), "timer")
    for step in (span for span in own if span.flag(names.IS_REMOTE)):
        _add_notice(by_id, step, children)
    source_lines.restore(list(by_id.values()))
    files = {span.text(names.SOURCE_FILE) for span in by_id.values() if names.SOURCE_FILE in span.attributes}
    for span in own:
        if span.name == names.DAG_SPAN and _share_in(files, span, children) > 1 / 3:
            # The time went on the rules' input functions, which are the user's code.
            span.attributes[names.CATEGORY] = names.NO_CATEGORY


def _share_in(files: set[str], span: Span, children: dict[str, list[Span]]) -> float:
    """How much of a span its thread spent at lines of these files, or beneath them."""
    beside = [each for each in (*children[span.span_id], *children[span.parent_id]) if each.role == names.SAMPLE]
    lane, callers = Samples(beside).of(span), tuple(f"({os.path.basename(file)}:" for file in files)
    return sum(
        share * weight / max(1, span.end - span.start)
        for sample, weight in (lane.weights([(span.start, span.end)]) if lane else ())
        for line, share in lines_of(sample) or [(sample, 1.0)]
        if line.text(names.CODE_FILE) in files or any(each in line.text(names.CODE_CALLERS) for each in callers)
    )


def _add_notice(by_id: dict[str, Span], step: Span, children: dict[str, list[Span]]) -> None:
    below = children.pop(step.span_id, [])
    for span in below:
        below += children.pop(span.span_id, ())
    ran = [span for span in below if span.name == names.SCHEDULING_SPAN]
    # A job that was killed ended at some time after its last record.
    if ran and not any(span.flag(names.UNFINISHED) or span.flag(names.RUNNING) for span in ran):
        ended = max(span.end for span in below)
        _add_wait(by_id, step, step.span_id, "until the next status check", (ended, step.end), names.NOTICE)


def _add_wait(by_id: dict[str, Span], of: Span, parent_id: str, name: str, times: tuple[int, int], stage: str) -> None:
    if times[0] < times[1]:
        span_id = ids.derived_span_id(of.trace_id, of.span_id, stage)
        attributes = {names.SYSTEM: names.SNAKEMAKE, names.CATEGORY: names.ORCHESTRATOR, names.STAGE: stage}
        wait = Span(of.trace_id, span_id, parent_id, name, *times, attributes=attributes, resource=of.resource)
        by_id.setdefault(span_id, wait)
