"""The few facts that a timeline needs from a Job, a Pod or an Event. A watcher holds thousands of these.

Times are nanoseconds since the Unix epoch, and 0 for what hasn't happened.
"""

import re
from dataclasses import dataclass, field

from jobtrace.core.fields import SECOND, Raw, conditions, integer, items, mapping, quantity, stamp, text
from jobtrace.core.model import JobtraceError
from jobtrace.instrument import clean_text
from jobtrace.integrations.k8s.timeline import JOB_UID_LABEL, SUBMITTED_ANNOTATION, TRACEPARENT_ANNOTATION
from jobtrace.integrations.k8s.timeline.placement import Placement, place

EVENT_REASONS = ("FailedCreate", "FailedScheduling", "TriggeredScaleUp", "NotTriggerScaleUp", "Pulling", "Pulled")
# The Job controller's word that it has deleted a pod, as it does on suspending a Job.
POD_DELETED = "SuccessfulDelete"
# These go on to quote a command and its output.
_QUOTES_THE_JOB = ("Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook")
_MAX_MESSAGE = 500
_REFUSAL = re.compile(
    r'exceeded quota|failed quota|serviceaccount "[\w.-]+" not found|violates PodSecurity "[\w:.-]+"'
    r'|admission webhook "[\w.-]+" denied the request|failed calling webhook "[\w.-]+"'
    r"|(?:maximum|minimum) [\w-]+ usage per \w+|no PriorityClass with name [\w.-]+ was found"
)
_CONTAINER_PATH = re.compile(r"spec\.\w+\{(.+)\}")


@dataclass(frozen=True, slots=True)
class Execution:
    started: int
    finished: int = 0
    exit_code: int = 0
    reason: str = ""


@dataclass(slots=True)
class Container:
    name: str
    image: str
    is_init: bool
    cpu_limit: float
    memory_limit: int
    restarts: int
    waiting_reason: str
    latest: Execution | None
    # The kubelet shows an execution before the latest only for a while.
    earlier: tuple[Execution, ...]
    # The kubelet removed it before reading its stamps, as on an eviction, so it may have run for any time.
    is_lost: bool = False


@dataclass(slots=True)
class Job:
    """A Job, or a Pod that no Job owns."""

    uid: str
    name: str
    namespace: str
    created: int
    placement: Placement
    is_bare_pod: bool = False
    finished: int = 0
    failure: str = ""
    # When its deadline passed, if that is what ended it.
    overdue: int = 0
    parallelism: int = 1
    # 0 for a work queue.
    completions: int = 0
    # Whether it may have had less room for pods at first.
    may_have_grown: bool = False
    # When its failure or its success policy settled the outcome. It then deletes its other pods, and waits for them.
    cut_short: int = 0
    pods_ended: int = 0
    pods_under_way: int = 0
    suspended: bool = False
    suspended_since: int = 0
    resumed: int = 0
    # Whether some pods, such as preempted ones, may have come and gone without being counted.
    ignores_pods: bool = False
    last_stamp: int = 0


@dataclass(slots=True)
class Pod:
    uid: str
    name: str
    created: int
    # What the pod tells of its Job; or the pod itself, as a job.
    job: Job
    node: str = ""
    index: str = ""
    # Whether its Job was deleted and left it behind.
    is_orphan: bool = False
    scheduled: int = 0
    # Since when, and why. The scheduler overwrites this once it succeeds.
    unschedulable: tuple[int, str] | None = None
    containers: list[Container] = field(default_factory=list)
    ended: int = 0
    # False if `ended` is only the latest stamp of any kind, which another observer may see differently.
    end_is_stamped: bool = False
    # When its last container ended. `ended` can still move after the pod is reported done, so its span ends here.
    finished: int = 0
    failure: str = ""
    # Older kubelets erase an evicted pod's stamps.
    end_is_unknown: bool = False
    last_stamp: int = 0


@dataclass(frozen=True, slots=True)
class Event:
    uid: str
    about: str
    reason: str
    time: int
    container: str
    message: str
    is_warning: bool = False
    # When it last happened again. Observers differ on this.
    last_time: int = 0


def _identity(raw: Raw) -> tuple[Raw, str, int]:
    """An object's metadata, UID and time of creation."""
    metadata = mapping(raw, "metadata")
    uid, created = text(metadata, "uid"), stamp(metadata, "creationTimestamp")
    if not uid or not created:
        raise JobtraceError("it has no uid or creationTimestamp, so it didn't come from a cluster")
    return metadata, uid, created


def _submitted(metadata: Raw, created: int) -> int:
    """The stamp is rounded down, often to before the submitter began. The submitter's own can refine it."""
    noted = text(mapping(metadata, "annotations"), SUBMITTED_ANNOTATION)
    exact = int(noted) if noted.isdecimal() and len(noted) < 20 else 0
    return exact if created < exact < created + SECOND else created


def _last_stamp(metadata: Raw, found: dict[tuple[str, str], Raw]) -> int:
    # The stamp of a deletion is when its grace period will end.
    deletion = stamp(metadata, "deletionTimestamp") - integer(metadata, "deletionGracePeriodSeconds") * SECOND
    return max(0, deletion, *(stamp(condition, "lastTransitionTime") for condition in found.values()))


def parse_job(raw: Raw) -> Job:
    metadata, uid, created = _identity(raw)
    spec, status = mapping(raw, "spec"), mapping(raw, "status")
    placement = place(uid, metadata, mapping(spec, "template"))
    job = Job(uid, text(metadata, "name"), text(metadata, "namespace"), _submitted(metadata, created), placement)
    found = conditions(status)
    if failed := found.get(("Failed", "True")):
        job.failure = text(failed, "reason") or "Failed"
    ending = failed or found.get(("Complete", "True")) or {}
    job.finished = stamp(ending, "lastTransitionTime") or stamp(status, "completionTime")
    if job.failure == "DeadlineExceeded":
        job.overdue = stamp(found.get(("FailureTarget", "True"), ending), "lastTransitionTime")
    job.parallelism = max(integer(spec, "parallelism"), 1)
    job.completions = integer(spec, "completions")
    met = found.get(("SuccessCriteriaMet", "True"), {})
    verdict = met if text(met, "reason") == "SuccessPolicy" else found.get(("FailureTarget", "True"), {})
    job.cut_short = stamp(verdict, "lastTransitionTime")
    job.last_stamp = _last_stamp(metadata, found)
    job.pods_ended = integer(status, "succeeded") + integer(status, "failed")
    job.pods_under_way = integer(status, "active") + integer(status, "terminating")
    job.suspended = spec.get("suspend") is True
    job.resumed = stamp(found.get(("Suspended", "False"), {}), "lastTransitionTime")
    job.suspended_since = stamp(found.get(("Suspended", "True"), {}), "lastTransitionTime")
    job.ignores_pods = any(rule.get("action") == "Ignore" for rule in items(mapping(spec, "podFailurePolicy"), "rules"))
    # Another controller, such as MultiKueue, may run the pods in another cluster.
    job.ignores_pods |= text(spec, "managedBy") not in ("", "kubernetes.io/job-controller")
    # Each change to the spec makes a generation, and suspending and resuming account for two.
    job.may_have_grown = job.parallelism > 1 and integer(metadata, "generation") > (3 if job.resumed else 1)
    return job


def is_batch_pod(raw: Raw) -> bool:
    """Not a server's: it is meant to end, or a traced run made it."""
    ends = text(mapping(raw, "spec"), "restartPolicy") in ("Never", "OnFailure")
    return ends or TRACEPARENT_ANNOTATION in mapping(raw, "metadata", "annotations") or bool(_owning_job(raw))


def _owning_job(raw: Raw) -> Raw:
    owners, labels = items(mapping(raw, "metadata"), "ownerReferences"), mapping(raw, "metadata", "labels")
    # Unless told otherwise, as it is by kubectl, the API server leaves a deleted Job's pods behind with no owner.
    if not owners and (uid := text(labels, JOB_UID_LABEL) or text(labels, "controller-uid")):
        return {"uid": uid, "name": text(labels, "job-name")}
    return next((owner for owner in owners if owner.get("kind") == "Job" and owner.get("apiVersion") == "batch/v1"), {})


def parse_pod(raw: Raw, deleted: bool = False) -> Pod:
    metadata, uid, created = _identity(raw)
    spec, status = mapping(raw, "spec"), mapping(raw, "status")
    name, owner = text(metadata, "name"), _owning_job(raw)
    job_uid = text(owner, "uid") or uid
    created = _submitted(metadata, created)
    placement = place(job_uid, metadata, raw)
    job = Job(job_uid, text(owner, "name") or name, text(metadata, "namespace"), created, placement, not owner)
    pod = Pod(uid, name, created, job, text(spec, "nodeName"))
    pod.is_orphan = bool(owner) and not items(metadata, "ownerReferences")
    pod.index = text(mapping(metadata, "annotations"), "batch.kubernetes.io/job-completion-index")
    found = conditions(status)
    pod.scheduled = stamp(found.get(("PodScheduled", "True"), {}), "lastTransitionTime")
    if pod.node and not pod.scheduled:
        pod.scheduled = created
    if refusal := found.get(("PodScheduled", "False")):
        why = text(refusal, "message") or text(refusal, "reason")
        pod.unschedulable = stamp(refusal, "lastTransitionTime") or created, why[:_MAX_MESSAGE]
    pod.containers = _containers(spec, status, is_init=True) + _containers(spec, status, is_init=False)
    pod.last_stamp = _last_stamp(metadata, found)
    phase = text(status, "phase")
    if deleted or phase in ("Succeeded", "Failed"):
        _note_end(pod, found, is_terminal=phase in ("Succeeded", "Failed"))
        if phase != "Succeeded":
            pod.failure = _failure(pod, status, found) or ("Failed" if phase == "Failed" else "Deleted")
        is_lost = pod.failure == "Evicted" or any(container.is_lost for container in pod.containers)
        has_run = phase == "Succeeded" or (is_lost and pod.ended <= pod.scheduled)
        pod.end_is_unknown = has_run and not pod.end_is_stamped
    if job.is_bare_pod and pod.end_is_stamped:
        job.finished, job.failure, job.pods_ended = pod.finished, pod.failure, 1
    return pod


def _note_end(pod: Pod, found: dict[tuple[str, str], Raw], is_terminal: bool) -> None:
    finished = max((container.latest.finished for container in pod.containers if container.latest), default=0)
    # The kubelet mostly reports the end only once it has taken the sandbox down, which is a second or two later.
    sandbox_gone = stamp(found.get(("PodReadyToStartContainers", "False"), {}), "lastTransitionTime")
    pod.end_is_stamped = is_terminal and bool(finished)
    if pod.end_is_stamped:
        pod.finished, pod.ended = finished, max(finished, sandbox_gone)
    else:
        pod.ended = max(pod.created, finished, pod.last_stamp)


def _failure(pod: Pod, status: Raw, found: dict[tuple[str, str], Raw]) -> str:
    """Reasons only: a container's termination message is the job's own text."""
    reason = text(status, "reason") or text(found.get(("DisruptionTarget", "True"), {}), "reason")
    executions = (container.latest for container in pod.containers if container.latest)
    return reason or next(filter(None, map(failure_of, executions)), "")


def failure_of(execution: Execution) -> str:
    if execution.reason == "OOMKilled":
        return execution.reason
    return f"exit code {execution.exit_code}" if execution.exit_code else ""


def _containers(spec: Raw, status: Raw, is_init: bool) -> list[Container]:
    spec_key, status_key = (
        ("initContainers", "initContainerStatuses") if is_init else ("containers", "containerStatuses")
    )
    statuses = {text(item, "name"): item for item in items(status, status_key)}
    containers = []
    for item in items(spec, spec_key):
        # A sidecar runs beside the others, and is killed when they end.
        if item.get("restartPolicy") == "Always":
            continue
        name, limits = text(item, "name"), mapping(item, "resources", "limits")
        report = statuses.get(name, {})
        earlier = _execution(mapping(report, "lastState"))
        container = Container(
            name=name,
            image=text(item, "image"),
            is_init=is_init,
            cpu_limit=quantity(limits, "cpu"),
            memory_limit=int(quantity(limits, "memory")),
            restarts=integer(report, "restartCount"),
            waiting_reason=text(mapping(report, "state", "waiting"), "reason"),
            latest=_execution(mapping(report, "state")),
            earlier=(earlier,) if earlier and earlier.finished else (),
            is_lost=text(mapping(report, "state", "terminated"), "reason") == "ContainerStatusUnknown",
        )
        containers.append(container)
    return containers


def _execution(state: Raw) -> Execution | None:
    details = mapping(state, "terminated") or mapping(state, "running")
    finished = stamp(details, "finishedAt")
    started = stamp(details, "startedAt") or finished
    return Execution(started, finished, integer(details, "exitCode"), text(details, "reason")) if started else None


def remember(pod: Pod, before: Pod) -> None:
    """Keep what an earlier sight of the same pod showed, and this one no longer does."""
    pod.unschedulable = before.unschedulable or pod.unschedulable
    for container, old in zip(pod.containers, before.containers, strict=False):
        ended = [execution for execution in (*old.earlier, old.latest) if execution and execution.finished]
        known = dict.fromkeys([*ended, *container.earlier])
        container.earlier = tuple(execution for execution in known if execution != container.latest)[-20:]


def parse_event(raw: Raw, wants_any: bool = False) -> Event | None:
    """An Event of either API group, if a timeline has a use for it. With `wants_any`, its time is use enough."""
    reason = text(raw, "reason")
    is_warning = text(raw, "type") == "Warning"
    is_quoted = reason in EVENT_REASONS or is_warning
    if not (is_quoted or wants_any or reason == POD_DELETED):
        return None
    _, uid, created = _identity(raw)
    about = mapping(raw, "involvedObject") or mapping(raw, "regarding")
    # Not the Event's own creation, which under load comes minutes late.
    time = stamp(raw, "eventTime") or stamp(raw, "firstTimestamp") or stamp(raw, "deprecatedFirstTimestamp") or created
    path = _CONTAINER_PATH.fullmatch(text(about, "fieldPath"))
    message = (text(raw, "message") or text(raw, "note")) if is_quoted else ""
    if reason == "FailedCreate":
        # An admission webhook's refusal can quote the pod's spec.
        message = why[0] if (why := _REFUSAL.search(message)) else "refused by the API server"
    elif reason in _QUOTES_THE_JOB:
        message = message.partition(":")[0]
    elif reason not in EVENT_REASONS:
        message = clean_text(message)
    repeats = (stamp(raw, key) for key in ("lastTimestamp", "deprecatedLastTimestamp"))
    last = max(time, stamp(mapping(raw, "series"), "lastObservedTime"), *repeats)
    container = path[1] if path else ""
    return Event(uid, text(about, "uid"), reason, time, container, message[:_MAX_MESSAGE], is_warning, last)
