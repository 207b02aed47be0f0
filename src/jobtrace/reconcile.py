"""Fits together what a scheduler's timeline and the processes in it each wrote without knowing of the other."""

from collections import defaultdict
from typing import TYPE_CHECKING

from jobtrace import conventions as names

if TYPE_CHECKING:
    from jobtrace.model import Span


def reconcile(by_id: "dict[str, Span]") -> None:
    parts = [span for span in by_id.values() if span.attributes.get(names.ROLE) in (names.JOB, names.PHASE)]
    if parts:
        _drop_superseded_drafts(by_id, parts)
        _put_processes_in_their_pods(by_id, [span for span in parts if span.span_id in by_id])


def _drop_superseded_drafts(by_id: "dict[str, Span]", parts: "list[Span]") -> None:
    drafts: dict[str, list[Span]] = defaultdict(list)
    children: dict[str, list[Span]] = defaultdict(list)
    for span in parts:
        children[span.parent_id].append(span)
        if names.DRAFT_OF in span.attributes:
            drafts[span.text(names.DRAFT_OF)].append(span)
    for final_id, versions in drafts.items():
        versions.sort(key=lambda span: (span.end, span.span_id))
        superseded = versions if final_id in by_id and by_id[final_id] not in versions else versions[:-1]
        while superseded:
            span = superseded.pop()
            by_id.pop(span.span_id, None)
            superseded += children.pop(span.span_id, ())


def _put_processes_in_their_pods(by_id: "dict[str, Span]", parts: "list[Span]") -> None:
    """A pod's process names the submitter as its parent, because the timeline may never be written."""
    pods = {span.text(key): span for span in parts for key in (names.POD_NAME, names.POD_UID) if key in span.attributes}
    if not pods:
        return
    executions: dict[str, list[Span]] = defaultdict(list)
    for span in parts:
        if names.EXIT_CODE in span.attributes:
            executions[span.parent_id].append(span)
    for span in by_id.values():
        pod = pods.get(str(span.resource.get(names.POD_UID) or span.resource.get(names.POD_NAME)))
        if pod is None or span.role in (names.JOB, names.PHASE):
            continue
        job = pod if pod.role == names.JOB else by_id.get(pod.parent_id, pod)
        if span.role == names.PROCESS and span.parent_id and span.parent_id in (job.parent_id, job.span_id):
            span.parent_id = pod.span_id
        if span.flag(names.RUNNING) and pod.flag(names.K8S_ENDED):
            # From outside its pid namespace, no reader can see that a process has died. The kubelet did.
            del span.attributes[names.RUNNING]
            span.attributes[names.UNFINISHED] = True
            span.end = max(span.end, min((each.end for each in executions[pod.span_id]), default=0))
            span.error = "the container ended before this span did"
