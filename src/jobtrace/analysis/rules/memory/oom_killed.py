"""Work that was lost because the kernel killed it for its memory."""

from collections.abc import Iterator

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import ALL_OTHERS, Rule
from jobtrace.analysis.rules import lost_tasks
from jobtrace.core import formatting as fmt
from jobtrace.core import names

# The peak is that of the last note, and those are up to a fifth of the process's age apart.
_NEAR_THE_LIMIT = 0.7


def find(run: AnalysedRun) -> Finding | None:
    killed = sorted(run.trace.flagged(names.OOM_KILLED), key=lambda span: (span.start, span.span_id))
    if not killed:
        return None
    lost: set[str] = set()
    outermost = []
    for span in killed:
        if span.span_id in lost:
            continue
        outermost.append(span)
        lost.update(below.span_id for below, _ in run.trace.walk(span))
        parent = run.trace.parent(span)
        # A pod's process lies beside the phase that it ran in.
        for beside in run.trace.children(parent) if parent and span.role == names.PHASE else ():
            if beside.role == names.PROCESS and beside.flag(names.UNFINISHED) and beside.start < span.end + 1e9:
                lost.update(below.span_id for below, _ in run.trace.walk(beside))
    # A pool's task hangs under its submitter, and is lost with its worker only if it was still running.
    tasks = [task for task in lost_tasks.of(run) if (run.process_of(task) or task).span_id in lost]
    lost.update(below.span_id for task in tasks for below, _ in run.trace.walk(task))
    entries = run.entries(*names.CATEGORIES, where=lambda entry: entry.within.span_id in lost)
    entries += (waits := [entry for entry in lost_tasks.waits_for(run, tasks) if entry.within.span_id not in lost])
    first = outermost[0]
    limits = [span.number(names.MEMORY_LIMIT) for span in (*run.trace.children(first), first)]
    limit = next(filter(None, limits), 0)
    evidence = f"The kernel killed {first.name} for its memory after {fmt.duration(first.seconds)}"
    evidence += f", at a limit of {fmt.size(limit)}." if limit else "."
    if len(outermost) > 1:
        evidence += f" It happened {len(outermost)} times."
    if waits:
        evidence += f" The job went on waiting for the lost task for {fmt.duration(total(waits))}."
    advice = f"Raise the memory limit, or hold less at once. The lost work cost the run {fmt.duration(total(entries))}."
    finding = run.finding(
        "oom_killed", entries, first.name, evidence, [Remedy("more_memory", advice)], kills=len(outermost)
    )
    finding.span_ids = [span.span_id for span in outermost[:20]]
    return finding


def notes(run: AnalysedRun) -> Iterator[str]:
    """Only a parent or a scheduler can see the kill, and a run's first process may have neither."""
    root = run.trace.root
    peak, limit = root.number(names.PEAK_MEMORY), root.number(names.MEMORY_LIMIT)
    if root.flag(names.UNFINISHED) and not root.flag(names.OOM_KILLED) and peak > _NEAR_THE_LIMIT * limit > 0:
        yield (
            f"{root.name} ended without a word, after it had reached {fmt.size(peak)} of a limit of {fmt.size(limit)}."
            " The kernel probably killed it for its memory."
        )


RULE = Rule("oom_killed", find, claims=names.CATEGORIES, before=(ALL_OTHERS,), notes=notes)
