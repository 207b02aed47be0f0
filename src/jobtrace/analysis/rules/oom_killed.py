"""Work that was lost because the kernel killed it for its memory."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, total
from jobtrace.analysis.results import Finding

ORDER = 10


def find(case: Case) -> Finding | None:
    killed = sorted(
        (span for span in case.trace.spans if span.flag(names.OOM_KILLED)), key=lambda span: (span.start, span.span_id)
    )
    if not killed:
        return None
    lost: set[str] = set()
    outermost = []
    for span in killed:
        if span.span_id in lost:
            continue
        outermost.append(span)
        lost.update(below.span_id for below, _ in case.trace.walk(span))
        parent = case.trace.parent(span)
        # A pod's process lies beside the phase that it ran in.
        for beside in case.trace.children(parent) if parent and span.role == names.PHASE else ():
            if beside.role == names.PROCESS and beside.flag(names.UNFINISHED) and beside.start < span.end + 1e9:
                lost.update(below.span_id for below, _ in case.trace.walk(beside))
    # A pool's task hangs under its submitter, and is lost with its worker only if it was still running.
    for task in case.with_role(names.TASK):
        if task.flag(names.UNFINISHED) and (case.process_of(task) or task).span_id in lost:
            lost.update(below.span_id for below, _ in case.trace.walk(task))
    entries = case.entries(*names.CATEGORIES, where=lambda entry: entry.within.span_id in lost)
    first = outermost[0]
    limits = [span.number(names.MEMORY_LIMIT) for span in (*case.trace.children(first), first)]
    limit = next(filter(None, limits), 0)
    evidence = f"The kernel killed {first.name} for its memory after {words.duration(first.seconds)}"
    evidence += f", at a limit of {words.size(limit)}." if limit else "."
    if len(outermost) > 1:
        evidence += f" It happened {len(outermost)} times."
    advice = (
        f"Raise the memory limit, or hold less at once. The lost work cost the run {words.duration(total(entries))}."
    )
    finding = case.finding("oom_killed", entries, first.name, evidence, advice, kills=len(outermost))
    finding.span_ids = [span.span_id for span in outermost[:20]]
    return finding
