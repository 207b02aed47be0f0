"""Fits together what a scheduler's timeline and the processes in it each wrote without knowing of the other."""

from collections import defaultdict
from importlib import import_module
from typing import TYPE_CHECKING

from jobtrace.core import names, registry, stages

if TYPE_CHECKING:
    from jobtrace.core.model import Span


def reconcile(by_id: "dict[str, Span]") -> None:
    stages.nest_processes(by_id)
    roles = (names.JOB, names.STEP, names.PHASE, names.PROCESS)
    found = [span for span in by_id.values() if span.attributes.get(names.ROLE) in roles]
    _end_spawns_with_their_processes(by_id, [span for span in found if span.role == names.PROCESS])
    if parts := [span for span in found if span.role != names.PROCESS]:
        _drop_superseded_drafts(by_id, parts)
        parts = [span for span in parts if span.span_id in by_id and span.role != names.STEP]
        for manifest in registry.manifests():
            if manifest.reconcile:
                import_module(manifest.module(manifest.reconcile)).reconcile(by_id, parts)


def _end_spawns_with_their_processes(by_id: "dict[str, Span]", processes: "list[Span]") -> None:
    """A parent that looked long after its child was killed, or has yet to look, can't say when it ended."""
    for process in processes:
        spawn = by_id.get(process.parent_id)
        if spawn is None or not spawn.flag(names.COLLECTED_LATE) or spawn.text(names.PID) != process.text(names.PID):
            continue
        if process.flag(names.UNFINISHED) or names.EXIT_CODE not in spawn.attributes:
            spawn.end = max(spawn.start, min(spawn.end, process.end))


def _drop_superseded_drafts(by_id: "dict[str, Span]", parts: "list[Span]") -> None:
    drafts: dict[str, list[Span]] = defaultdict(list)
    children: dict[str, list[Span]] = defaultdict(list)
    for span in parts:
        children[span.parent_id].append(span)
        if names.DRAFT_OF in span.attributes:
            drafts[span.text(names.DRAFT_OF)].append(span)
    for final_id, versions in drafts.items():
        versions.sort(key=lambda span: (span.end, span.span_id))
        final = by_id.get(final_id)
        # An export gives a draft a root, under the id that the finished job's span would have.
        is_finished = final is not None and final not in versions and final.role != names.RUN
        superseded = versions if is_finished else versions[:-1]
        while superseded:
            span = superseded.pop()
            by_id.pop(span.span_id, None)
            superseded += children.pop(span.span_id, ())


def end_with_container(span: "Span", end: int) -> None:
    """From outside its pid namespace, no reader can see that a process has died. The scheduler did."""
    del span.attributes[names.RUNNING]
    span.attributes[names.UNFINISHED] = True
    span.end = max(span.end, end)
    span.error = "the container ended before this span did"
