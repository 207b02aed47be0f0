"""What people save of Jobs that were stuck, preempted, suspended or warned about."""

import json

import pytest
import yaml


def at(seconds):
    return f"2025-03-04T02:{seconds // 60:02}:{seconds % 60:02}Z"


def condition(kind, seconds, status="True"):
    return {"type": kind, "status": status, "lastTransitionTime": at(seconds)}


def job(completed=None, *conditions, **spec):
    status = {"active": 1, "conditions": [*conditions]}
    if completed is not None:
        status = {"succeeded": 1, "conditions": [*conditions, condition("Complete", completed)]}
    metadata = {"name": "nightly", "uid": "job", "creationTimestamp": at(0)}
    return {"kind": "Job", "metadata": metadata, "spec": spec, "status": status}


def pod(created, started=None, finished=None, uid="pod"):
    owner = {"kind": "Job", "apiVersion": "batch/v1", "uid": "job", "name": "nightly"}
    state = {"waiting": {"reason": "ImagePullBackOff"}}
    if finished is not None:
        state = {"terminated": {"startedAt": at(started), "finishedAt": at(finished), "exitCode": 0}}
    return {
        "kind": "Pod",
        "metadata": {"name": uid, "uid": uid, "creationTimestamp": at(created), "ownerReferences": [owner]},
        "spec": {"nodeName": "node", "restartPolicy": "Never", "containers": [{"name": "main", "image": "orders:1"}]},
        "status": {
            "phase": "Pending" if finished is None else "Succeeded",
            "conditions": [condition("PodScheduled", created)],
            "containerStatuses": [{"name": "main", "state": state}],
        },
    }


def event(kind, reason, message, first, last):
    return {
        "kind": "Event",
        "metadata": {"uid": reason, "creationTimestamp": at(first)},
        "involvedObject": {"uid": "pod", "fieldPath": "spec.containers{main}"},
        "type": kind,
        "reason": reason,
        "message": message,
        "firstTimestamp": at(first),
        "lastTimestamp": at(last),
    }


def explained(jobs, *objects, write=json.dumps):
    jobs.cli("import", "k8s", jobs.write("saved", write({"kind": "List", "items": objects})))
    result = jobs.json("explain")
    return result, [(finding["cause"], finding["seconds"]) for finding in result["findings"]]


def test_an_unfinished_job_reads_back_from_its_export(jobs):
    result, _ = explained(jobs, job(), pod(0), event("Warning", "Failed", "ErrImagePull", 5, 900))
    again = jobs.json("explain", jobs.write("run.jsonl", jobs.cli("export").stdout))
    assert (again["status"], again["ledger"]) == ("running", result["ledger"])


def test_a_refusal_is_quoted_as_far_as_it_holds_nothing_of_the_pod(jobs):
    message = 'pods "a" is forbidden: env PASSWORD=hunter2: serviceaccount "etl" not found'
    refusal = {**event("Warning", "FailedCreate", message, 0, 700), "involvedObject": {"uid": "job"}}
    result, findings = explained(jobs, job(), refusal)
    assert findings == [("batch_queue", 700)]
    assert 'serviceaccount "etl" not found' in result["findings"][0]["evidence"]
    assert b"hunter2" not in jobs.written_bytes()


def test_a_job_that_was_only_imported_has_no_known_size(jobs):
    explained(jobs, job(60), pod(1, 2, 59))
    size = jobs.json("size")
    assert (size["cpu"], size["wall_by_cpu"]) == (1, []) and "no CPU figures" in size["notes"][0]


def test_a_bare_equals_sign_in_yaml_is_text(jobs):
    assert explained(jobs, job(60), write=lambda document: yaml.safe_dump(document) + "note: =")[0]["wall_s"] == 60


def test_a_job_that_is_stuck_pulling_is_running_and_says_why(jobs):
    events = event("Normal", "Pulling", "Pulling image", 2, 200), event("Warning", "Failed", "ErrImagePull", 5, 900)
    result, findings = explained(jobs, job(), pod(0), *events)
    assert (result["name"], result["status"], result["wall_s"]) == ("job nightly", "running", 900)
    assert findings == [("image_pull", 898)] and "The pull fails" in result["findings"][0]["evidence"]


def test_a_long_start_quotes_its_warning_without_secrets(jobs):
    warning = event("Warning", "FailedMount", "mount //files failed with password=hunter2", 30, 570)
    result, findings = explained(jobs, job(631), pod(0, 600, 630), warning)
    assert findings == [("pod_warning", 600)]
    assert '"FailedMount: mount //files failed with password=?"' in result["findings"][0]["evidence"]
    assert b"hunter2" not in jobs.written_bytes()


def test_a_gap_that_may_hide_preempted_pods_is_unknown(jobs):
    policy = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    result, findings = explained(jobs, job(2401, podFailurePolicy=policy), pod(1800, 1800, 2400))
    assert (findings, result["ledger"]["controller"], result["ledger"]["unexplained"]) == ([], 1, 2400)


@pytest.mark.parametrize(("earlier", "suspended_s"), [([], 1800), ([pod(0, 0, 600, uid="first")], 1200)])
def test_a_job_that_was_suspended_midway_waited_for_the_scheduler(jobs, earlier, suspended_s):
    resumed = job(1861, condition("Suspended", 1800, "False"))
    resumed["status"]["succeeded"] += len(earlier)
    result, findings = explained(jobs, resumed, *earlier, pod(1801, 1801, 1860))
    assert (findings, result["ledger"]["controller"]) == ([("batch_queue", suspended_s)], 2)


@pytest.mark.parametrize("unquoted", [False, True])
def test_yaml_gives_what_json_does(jobs, unquoted):
    def as_yaml(document):
        text = yaml.safe_dump(json.loads(json.dumps(document)), explicit_start=True)
        return text.replace("'2025", "2025").replace("Z'", "Z") if unquoted else text

    objects = job(60), pod(30, 31, 59)
    assert explained(jobs, *objects, write=as_yaml) == explained(jobs, *objects)
    assert len(jobs.traces()) == 1


@pytest.mark.parametrize("text", ["a: &a [1]\nb: [*a, *a]", "a: " + "[" * 100_000, "a: b: c", "a: !!python/none x"])
def test_yaml_that_kubectl_never_prints_is_refused(jobs, text):
    (line,) = jobs.cli("import", "k8s", jobs.write("saved.yaml", text), code=1).stderr.splitlines()
    assert "saved.yaml" in line and "YAML" in line


def ended(*conditions, succeeded=0, failed=0, generation=1, **spec):
    whole = job(**spec)
    whole["metadata"]["generation"] = generation
    return {**whole, "status": {"succeeded": succeeded, "failed": failed, "conditions": [*conditions]}}


def failed_pod(created, finished, uid):
    failed = pod(created, created, finished, uid)
    failed["status"]["phase"] = "Failed"
    failed["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = 1
    return failed


def because(reason, kind, seconds):
    return {**condition(kind, seconds), "reason": reason}


def evicted(**status):
    return {**pod(0, uid="a"), "status": {"phase": "Failed", "reason": "Evicted", **status}}


LOST = [{"name": "main", "state": {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}}]
GAPS = {
    "the retry of a parallel Job's last pod": (
        ended(condition("Complete", 700), succeeded=2, failed=1, parallelism=2, completions=2),
        [pod(0, 0, 50, "a"), failed_pod(0, 500, "b"), pod(510, 510, 700, "c")],
        {"queue": 10, "unexplained": 690},
    ),
    "more parallelism than completions": (
        ended(condition("Complete", 200), succeeded=1, failed=1, parallelism=5, completions=1),
        [failed_pod(0, 100, "a"), pod(110, 110, 200, "b")],
        {"queue": 10, "unexplained": 190},
    ),
    "a back-off that holds up another pod's successor": (
        ended(condition("Complete", 300), succeeded=3, failed=1, parallelism=2, completions=3),
        [pod(0, 0, 100, "a"), failed_pod(0, 101, "b"), pod(111, 111, 300, "c"), pod(111, 111, 200, "d")],
        {"queue": 10, "unexplained": 290},
    ),
    "a pod that succeeded, saved without its containers' stamps": (
        ended(condition("Complete", 600), succeeded=1),
        [{**pod(0, 0, 590, "a"), "status": {"phase": "Succeeded"}}],
        {"unexplained": 600},
    ),
    "parallelism that was raised": (
        ended(condition("Complete", 600), succeeded=2, generation=2, parallelism=2, completions=2),
        [pod(0, 0, 400, "a"), pod(400, 400, 600, "b")],
        {"unexplained": 600},
    ),
    "a pod that was deleted at the deadline": (
        ended(because("DeadlineExceeded", "Failed", 600), succeeded=1, parallelism=2, completions=2),
        [pod(0, 0, 50)],
        {"unexplained": 600},
    ),
    "pods that a success policy stopped": (
        ended(
            because("SuccessPolicy", "SuccessCriteriaMet", 100),
            condition("Complete", 130),
            succeeded=1,
            parallelism=3,
            completions=3,
        ),
        [pod(0, 0, 100)],
        {"unexplained": 130},
    ),
    "pods in another cluster": (
        ended(condition("Other", 300), managedBy="kueue.x-k8s.io/multikueue"),
        [],
        {"unexplained": 300},
    ),
    "an eviction that lost the container's stamps": (
        ended(condition("Complete", 700), succeeded=1, failed=1),
        [evicted(conditions=[condition("Ready", 600, "False")], containerStatuses=LOST), pod(610, 610, 700)],
        {"queue": 10, "unexplained": 690},
    ),
    "a container that was lost for no given reason": (
        ended(condition("Complete", 700), succeeded=1, failed=1),
        [evicted(reason="", containerStatuses=LOST), pod(610, 610, 700)],
        {"unexplained": 700},
    ),
    "an eviction that lost all stamps": (
        ended(condition("Complete", 700), succeeded=1, failed=1),
        [evicted(), pod(610, 610, 700)],
        {"unexplained": 700},
    ),
    "work before a suspension": (
        ended(condition("Suspended", 900, "False"), condition("Complete", 1000), succeeded=1),
        [pod(900, 900, 1000), {**event("Normal", "SuccessfulDelete", "", 800, 800), "involvedObject": {"uid": "job"}}],
        {"queue": 100, "unexplained": 900},
    ),
}


@pytest.mark.parametrize("gap", GAPS)
def test_a_gap_is_blamed_only_on_what_the_objects_show(jobs, gap):
    whole, others, ledger = GAPS[gap]
    result, _ = explained(jobs, whole, *others)
    assert {category: seconds for category, seconds in result["ledger"].items() if seconds} == ledger


@pytest.mark.parametrize(
    "objects",
    [
        (job(), pod(0), event("Normal", "BackOff", "Back-off pulling image", 5, 900)),
        (job(None, because("DeadlineExceeded", "FailureTarget", 900)), pod(0)),
    ],
)
def test_any_stamp_shows_how_long_an_unfinished_job_has_lasted(jobs, objects):
    result, _ = explained(jobs, *objects)
    assert (result["status"], result["wall_s"]) == ("running", 900)


def test_ended_pods_without_their_job_leave_its_status_unknown(jobs):
    result, _ = explained(jobs, pod(0, 1, 100))
    assert (result["status"], result["wall_s"]) == ("unknown", 100)


def test_yaml_outputs_that_were_appended_to_one_file(jobs):
    def appended(whole):
        return "".join(yaml.safe_dump({"kind": "List", "items": [each]}) for each in whole["items"])

    result, _ = explained(jobs, job(20), pod(0, 5, 20), write=appended)
    assert (result["status"], result["wall_s"], result["ledger"]["startup"]) == ("ok", 20, 5)
