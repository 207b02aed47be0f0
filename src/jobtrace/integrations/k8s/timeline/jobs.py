"""The timeline of one Job: its pods, and the waits for the Job controller before, between and after them."""

from collections import defaultdict
from dataclasses import dataclass, field

from jobtrace.core import ids
from jobtrace.core.fields import SECOND
from jobtrace.core.model import Attributes, Link, Span
from jobtrace.integrations.k8s import names
from jobtrace.integrations.k8s.timeline import pods
from jobtrace.integrations.k8s.timeline.drawing import Drawing, fail
from jobtrace.integrations.k8s.timeline.objects import POD_DELETED, Event, Job, Pod

# A larger Job shows this many each of its first, its last and its failed pods.
_PODS_OF_EACH_SORT = 50


@dataclass(slots=True)
class Record:
    """All that one observer knows of a Job."""

    job: Job
    pods: dict[str, Pod] = field(default_factory=dict)
    events: dict[str, Event] = field(default_factory=dict)
    # When the program that made the Job read that it had ended.
    seen: int = 0
    deleted: bool = False
    # The program that made the Job has left without waiting for it, so its run is over whatever the Job does.
    is_abandoned: bool = False
    # Its pods were saved without it.
    is_missing: bool = False

    @property
    def has_every_pod(self) -> bool:
        return len(self.pods) >= self.job.pods_ended and all(pod.ended for pod in self.pods.values())


def timeline(record: Record, until: int, pods_of_each_sort: int = _PODS_OF_EACH_SORT) -> list[Span]:
    """The Job's span first. Unless the Job has ended, this is a draft that lasts `until` then."""
    job = record.job
    drawing = Drawing(job.placement.trace_id)
    whole = _draw_job(drawing, record, until)
    events: dict[str, list[Event]] = defaultdict(list)
    for event in sorted(record.events.values(), key=lambda event: (event.time, event.uid)):
        events[event.about].append(event)
    if job.is_bare_pod:
        whole.attributes.update({key: value for key, value in pods.describe(record.pods[job.uid]).items() if value})
        pods.draw_phases(drawing, whole, record.pods[job.uid], events[job.uid])
    else:
        _draw_pods(drawing, whole, record, events, pods_of_each_sort)
    if record.seen > whole.end and job.finished and whole.parent_id:
        attributes = {names.CATEGORY: names.ORCHESTRATOR, names.YIELDS: True, names.JOB_NAME: job.name}
        span_id = ids.derived_span_id(whole.trace_id, job.uid, "seen", record.seen)
        drawing.add(span_id, whole.parent_id, "until seen by the client", whole.end, record.seen, attributes)
    return drawing.spans


def _draw_job(drawing: Drawing, record: Record, until: int) -> Span:
    job = record.job
    trace_id, parent_id, run_id, origin = job.placement
    span_id = ids.derived_span_id(trace_id, job.uid) if parent_id else ids.implied_root_id(trace_id)
    name = f"{'pod' if job.is_bare_pod else 'job'} {job.name}"
    attributes: Attributes = {names.ROLE: names.JOB, names.NAMESPACE: job.namespace, names.RUN_ID: run_id}
    if not job.is_bare_pod:
        attributes |= {names.JOB_NAME: job.name, names.JOB_UID: job.uid, names.K8S_PODS: job.pods_ended}
    if not job.finished:
        attributes |= {names.DRAFT_OF: span_id, names.K8S_OUTCOME: "deleted" if record.deleted else "not ended yet"}
        is_running = not (record.deleted or record.is_abandoned)
        if is_running and record.is_missing and record.has_every_pod:
            attributes |= {names.EXIT_CODE_UNKNOWN: True, names.K8S_OUTCOME: "unknown"}
            is_running = False
        if is_running:
            attributes[names.RUNNING] = True
        if not parent_id:
            attributes[names.RUN_NAME] = name
        draft_id = ids.derived_span_id(trace_id, job.uid, "running" if is_running else "left", until)
        span_id, parent_id = draft_id, parent_id or span_id
    elif not parent_id:
        attributes[names.ROOT] = True
    whole = drawing.add(span_id, parent_id, name, job.created, job.finished or until, attributes)
    fail(whole, job.failure)
    if origin:
        whole.links = (Link(*origin, {names.LINK_TYPE: names.ORIGIN}),)
    return whole


def _draw_pods(drawing: Drawing, whole: Span, record: Record, events: dict[str, list[Event]], most: int) -> None:
    job = record.job
    by_start = sorted(record.pods.values(), key=lambda pod: (pod.created, pod.ended or whole.end, pod.uid))
    by_end = sorted((pod for pod in by_start if pod.ended), key=lambda pod: (pod.ended, pod.uid))
    failed = [pod for pod in by_end if pod.failure]
    shown = {pod.uid for pod in by_start[:most] + by_end[-most:] + failed[:most]}
    is_whole = record.has_every_pod if job.finished else len(by_start) >= job.pods_ended + job.pods_under_way
    _draw_suspension(drawing, whole, job, by_end, events[job.uid])
    admitted = job.resumed or job.created
    refusals = [event for event in events[job.uid] if event.reason == "FailedCreate"]
    if not by_start and not job.suspended and is_whole and (refusals or not (job.finished or job.ignores_pods)):
        _draw_wait_for_pod(drawing, whole, None, admitted, whole.end, refusals)
    elif not by_start and not job.suspended and refusals and job.parallelism == 1:
        # Its pods are gone or weren't saved, but it had none while it was being refused.
        _draw_wait_for_pod(drawing, whole, None, refusals[0].time, min(refusals[0].last_time, whole.end), refusals)
    for position, pod in enumerate(by_start):
        if pod.uid not in shown or (job.finished and not pod.ended):
            continue
        # Without every pod there is no telling which one's place this took.
        if is_whole and position - job.parallelism < len(by_end) and pod.created >= job.resumed:
            before = _awaited(job, pod, position, by_end, failed)
            # A wait may hide an uncounted pod or a lower limit, unless it follows a failure or a refusal that was seen.
            is_doubtful = job.ignores_pods or (job.may_have_grown and position > 0)
            is_explained = refusals or (before is not None and before.failure)
            if (is_explained or not is_doubtful) and not (before is not None and before.end_is_unknown):
                _draw_wait_for_pod(drawing, whole, before, before.ended if before else admitted, pod.created, refusals)
        key = (pod.uid,) if pod.end_is_stamped else (pod.uid, pod.ended, pod.failure)
        span_id = ids.derived_span_id(whole.trace_id, whole.span_id, *key)
        start, end = max(pod.created, whole.start), pod.finished or pod.ended or whole.end
        span = drawing.add(span_id, whole.span_id, f"pod {pod.name}", start, end, pods.describe(pod))
        fail(span, pod.failure)
        pods.draw_phases(drawing, span, pod, events[pod.uid])
    if by_end and is_whole and record.has_every_pod and not job.suspended and whole.end > by_end[-1].ended:
        _draw_last_wait(drawing, whole, record, by_end[-1])


def _awaited(job: Job, pod: Pod, position: int, by_end: list[Pod], failed: list[Pod]) -> Pod | None:
    """The pod whose end let the controller create `pod`, which came after `position` others."""
    needed = [by_end[position - job.parallelism]] if position >= job.parallelism else []
    if job.completions and position >= job.completions:
        # Once there has been a pod for each completion, only a failure calls for another.
        needed += failed[position - job.completions :][:1]
    # Any pod's failure makes the whole Job back off.
    needed += [each for each in failed if each.ended < pod.created and each is not pod][-1:]
    before = max(needed, key=lambda each: (each.ended, bool(each.failure)), default=None)
    return before if before is not None and before.ended > job.resumed else None


def _draw_suspension(drawing: Drawing, whole: Span, job: Job, ended_pods: list[Pod], events: list[Event]) -> None:
    """Suspending a Job deletes its pods, and it keeps only its latest change. All since the last known pod counts."""
    if job.resumed or job.suspended:
        end = job.resumed or whole.end
        pod_ends = [pod.ended for pod in ended_pods if pod.created < end]
        pod_ends += [event.time for event in events if event.reason == POD_DELETED and event.time <= end]
        start = job.suspended_since or max([job.created, *pod_ends])
        key = () if start == job.created else (start,)
        drawing.phase(whole, "suspended", min(start, end), end, {names.CATEGORY: names.QUEUE}, key)


def _draw_wait_for_pod(
    drawing: Drawing, whole: Span, before: Pod | None, start: int, end: int, refusals: list[Event]
) -> None:
    """`before` is the pod whose end made room for the one awaited."""
    span_count = len(drawing.spans)
    if before is not None and before.failure:
        # The controller waits on purpose: 10 s, doubling with each failure.
        name, attributes = "retry back-off", {names.CATEGORY: names.QUEUE, names.WAIT_REASON: before.failure}
    else:
        name, attributes = "waiting for Pod", {names.CATEGORY: names.CONTROLLER, names.K8S_LAG: names.POD_CREATION}
    wait = drawing.phase(whole, name, min(start, end), end, attributes, (start, end))
    if any(span.span_id == wait.span_id for span in drawing.spans[:span_count]):
        # Parallel pods that came in the same second share one wait.
        drawing.spans.pop()
        return
    refusal = next((event for event in refusals if wait.start - SECOND < event.time < wait.end), None)
    if refusal:
        attributes = {names.CATEGORY: names.QUEUE, names.WAIT_REASON: refusal.message}
        drawing.phase(wait, "Pod refused", refusal.time, wait.end, attributes, (refusal.uid,))


def _draw_last_wait(drawing: Drawing, whole: Span, record: Record, last: Pod) -> None:
    job = record.job
    # Pods that the Job deleted at its deadline aren't always counted.
    may_hide_pods = (job.ignores_pods and not job.finished) or job.overdue > last.ended
    if record.is_missing or last.end_is_unknown or (may_hide_pods and not last.failure):
        return
    end = whole.end
    if last.failure and (not job.finished or job.overdue > last.ended):
        name, attributes = "retry back-off", {names.CATEGORY: names.QUEUE, names.WAIT_REASON: last.failure}
    else:
        name, attributes = "waiting for completion", {names.CATEGORY: names.CONTROLLER, names.K8S_LAG: names.COMPLETION}
        if job.cut_short and job.parallelism > 1 and len(record.pods) < (job.completions or job.parallelism):
            # The rest went on pods that are gone.
            end = job.cut_short
    start = max(last.ended, job.resumed)
    drawing.phase(whole, name, start, end, attributes, (start,))


def latest_stamp(record: Record) -> int:
    """For a draft made from a file, which has no present."""
    stamps = [record.job.created, record.job.last_stamp]
    stamps += [event.last_time for event in record.events.values()]
    for pod in record.pods.values():
        executions = [container.latest for container in pod.containers if container.latest]
        executions += [execution for container in pod.containers for execution in container.earlier]
        stamps += [pod.created, pod.last_stamp, pod.ended, *(max(run.started, run.finished) for run in executions)]
    return max(stamps)
