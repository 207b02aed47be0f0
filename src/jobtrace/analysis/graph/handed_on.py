"""Tasks that another task or a thread submitted and didn't wait for, as the pages of a crawl are.

They are recorded under their submitter. But they share their pool with all the others, and whoever is still there waits
for them, so they are analysed as that one's.
"""

from dataclasses import replace

from jobtrace.analysis.graph.relations import SLACK_NS
from jobtrace.core import ids, names
from jobtrace.core.model import Span, Trace

_LOCAL_POOLS = ("threads", "processes")
_SUBMITTERS = (names.TASK, names.THREAD)


def to_those_who_wait(trace: Trace) -> Trace:
    if not any(span.attributes.get(names.POOL) in _LOCAL_POOLS for span in trace.spans):
        return trace
    parents: dict[str, str] = {}
    for task in trace.breadth_first([trace.root]):
        is_local = task.role == names.TASK and task.text(names.POOL) in _LOCAL_POOLS
        if is_local and (owner := _owner(trace, task, parents)) is not None:
            queued = ids.derived_span_id(task.trace_id, task.span_id, "queued")
            parents.update({each: owner.span_id for each in (task.span_id, queued) if each in trace.by_id})
    moved = [replace(trace.by_id[span_id], parent_id=parent_id) for span_id, parent_id in parents.items()]
    return trace.with_changed(moved) if moved else trace


def _owner(trace: Trace, task: Span, parents: dict[str, str]) -> Span | None:
    """None if it is where it belongs."""
    above, owner = trace.parent(task), None
    while above is not None and above.end < task.end - SLACK_NS and above.role in ("", *_SUBMITTERS):
        has_left, above = above.role in _SUBMITTERS, trace.by_id.get(parents.get(above.span_id, above.parent_id))
        owner = above if has_left else owner
    return owner
