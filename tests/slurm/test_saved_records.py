"""What people save of Slurm's jobs: snapshots, trimmed records, and the JSON of each release, as its source has it."""

import json

import pytest
import yaml

from jobtrace.integrations.slurm.timeline import scontrol_fields
from tests.support import names
from tests.support.jobs import one

SNAPSHOT = """
    JobId=701 JobName=nightly
       UserId=user(1000) GroupId=group(1000)
       JobState={state} Reason=None RunTime=03:00:00 TimeLimit=08:00:00
       SubmitTime=2025-03-04T01:00:00 EligibleTime=2025-03-04T01:00:00
       StartTime=2025-03-04T02:00:00 EndTime=2025-03-04T10:00:00 {more}
       Partition=short NodeList=node1
"""
HOUR = 3600
SUBMITTED = 1741053600


def explained(jobs, text):
    jobs.cli("import", "slurm", jobs.write("saved", text), "--timezone", "UTC")
    return jobs.json("explain")


@pytest.mark.parametrize(
    ("state", "more", "status", "hours", "queued_hours"),
    [
        ("RUNNING", "SuspendTime=None SecsPreSuspend=0", "running", 4, 1),
        ("RUNNING", "SuspendTime=2025-03-04T05:00:00 SecsPreSuspend=3600", "running", 6, 3),
        ("SUSPENDED", "SuspendTime=2025-03-04T05:00:00 SecsPreSuspend=10800", "running", 4, 1),
        ("COMPLETED", "SuspendTime=2025-03-04T08:00:00 SecsPreSuspend=3600", "ok", 9, 6),
        ("PENDING", "LastSchedEval=2025-03-04T01:30:00", "running", 0.5, 0.5),
    ],
)
def test_a_snapshot_ends_at_its_own_last_stamp(jobs, state, more, status, hours, queued_hours):
    result = explained(jobs, SNAPSHOT.format(state=state, more=more))
    assert (result["status"], result["wall_s"], result["ledger"]["queue"]) == (
        status,
        hours * HOUR,
        queued_hours * HOUR,
    )
    assert result["findings"][0]["cause"] == "batch_queue"


def test_suspension_is_the_schedulers_time_in_a_step_too(jobs):
    times = "2025-03-04T02:00:00|2025-03-04T02:00:00|2025-03-04T05:00:00|00:30:00|02:30:00"
    text = f"JobID|JobName|State|Submit|Start|End|Elapsed|Suspended\n601|a|COMPLETED|{times}\n601.0|b|COMPLETED|{times}"
    [finding] = explained(jobs, text)["findings"]
    assert (finding["cause"], finding["seconds"], finding["details"]["reason"]) == ("batch_queue", 9000, "Suspended")


@pytest.mark.parametrize("gap", [" ", "\n   "])
@pytest.mark.parametrize("following", ["", "SLUID=s5K1KKYAYG5D00", "HetJobIdSet=7-8", "UserId=user(1)"])
def test_what_follows_a_name(jobs, gap, following):
    record = ["JobId=7 JobName=night run", following, "JobState=COMPLETED SubmitTime=2025-03-04T01:00:00"]
    record = gap.join([*filter(None, record), "StartTime=2025-03-04T02:00:00 EndTime=2025-03-04T02:10:00"])
    assert scontrol_fields(record)["JobName"] == "night run"
    if not following:
        explained(jobs, record)
        wait = one(jobs.trace(), "queue wait")
        assert (wait.seconds, jobs.trace().parent(wait).name) == (HOUR, "slurm job night run")


def number(value):
    return {"set": value is not None, "infinite": False, "number": value or 0}


def as_printed_by(release):
    start, end = SUBMITTED + 600, SUBMITTED + 660
    time = {"submission": SUBMITTED, "eligible": SUBMITTED, "start": start, "end": end, "elapsed": 60, "suspended": 0}
    step = {"step": {"id": 0, "name": "load"}, "state": "FAILED", "time": {"start": start, "end": end}}
    job = {
        "job_id": 501,
        "name": "nightly",
        "nodes": "node1",
        "time": time,
        "steps": [step],
        "array": {"job_id": 500, "task_id": 1, "task": None},
        "het": {"job_id": 0, "job_offset": None},
        "state": {"current": "FAILED", "reason": "Priority"},
        "exit_code": {"status": "ERROR", "return_code": 3},
    }
    if release == "21.08":
        time["start"] = SUBMITTED
    if release >= "23.02":
        job["array"]["task_id"], job["het"]["job_offset"] = number(1), number(None)
        step["step"]["id"] = {"job_id": 501, "step_id": "0"}
    if release >= "23.11":
        job["state"]["current"], step["state"], step["step"]["id"] = ["FAILED"], ["FAILED"], "501.0"
        job["exit_code"] = {"status": ["ERROR"], "return_code": number(3), "signal": {"id": number(None), "name": ""}}
        step["time"] = {"start": number(start), "end": number(end)}
    return json.dumps({"jobs": [job], "errors": []})


@pytest.mark.parametrize("release", ["21.08", "22.05", "23.02", "23.11", "25.05"])
def test_sacct_json(jobs, release):
    result, trace = explained(jobs, as_printed_by(release)), jobs.trace()
    assert (result["wall_s"], result["ledger"]["queue"], result["status"]) == (660, 600, "error")
    job = one(trace, "slurm job nightly")
    assert (job.text(names.SLURM_JOB_ID), job.error) == ("500_1", "FAILED: exit code 3")
    assert one(trace, "step 0 load").seconds == 60


@pytest.mark.parametrize("as_saved", [str, lambda text: yaml.safe_dump(json.loads(text))], ids=["JSON", "YAML"])
def test_a_warning_and_a_prompt_may_be_saved_with_it(jobs, as_saved):
    result = explained(jobs, f"$ sacct -j 500\nsacct: warning: slow\n{as_saved(as_printed_by('25.05'))}\n$ \n")
    assert (result["wall_s"], result["ledger"]["queue"]) == (660, 600)


def test_appended_tables_may_have_other_columns(jobs):
    first = table("JobID Submit Start End State", "1 +0 +10 +60 COMPLETED")
    second = table("State End Start Submit JobID", "COMPLETED +200 +100 +60 2")
    assert explained(jobs, f"{first}\n{second}\n$")["wall_s"] == 200


@pytest.mark.parametrize("text", ['{"jobs": [{"job_id": 1, "submit_time": 5}]}', '{"jobs": []}', "[1]", '{"jobs": '])
def test_other_json_is_refused(jobs, text):
    (line,) = jobs.cli("import", "slurm", jobs.write("saved.json", text), code=1).stderr.splitlines()
    assert "saved.json" in line


def table(header, *rows):
    """In a row, +N is a time N seconds after the submit."""
    lines = ([str(SUBMITTED + int(cell)) if cell[0] == "+" else cell for cell in row.split()] for row in rows)
    return "\n".join("|".join(cells) for cells in (header.split(), *lines))


def wrapped(seconds):
    return {"set": True, "infinite": False, "number": SUBMITTED + seconds}


def accounted(state, submitted, started, ended):
    times = {"submission": SUBMITTED + submitted, "start": SUBMITTED + started, "end": SUBMITTED + ended}
    return {"job_id": 7, "state": {"current": state}, "time": times}


TRIMMED = f"JobId=7 JobName=a SubmitTime={SUBMITTED} StartTime={SUBMITTED + 100}"
LIVE = {"job_id": 7, "submit_time": wrapped(0), "start_time": wrapped(100), "end_time": wrapped(400)}
RECORDS = {
    "a step that outlives its time limit": (
        table("JobID State Submit Start End", "7 TIMEOUT +0 +100 +400", "7.0 CANCELLED +100 +100 +430"),
        ("error", 400, 100),
    ),
    "Elapsed in place of End": (
        table("JobID State Submit Start Elapsed", "7 COMPLETED +0 +100 00:05:00"),
        ("ok", 400, 100),
    ),
    "suspension that only Elapsed shows": (
        table("JobID State Submit Start End Elapsed", "7 COMPLETED +0 +100 +4000 00:15:00"),
        ("ok", 4000, 3100),
    ),
    "no state": (table("JobID Submit Start End", "7 +0 +100 +400"), ("unknown", 400, 100)),
    "no end": (f"{TRIMMED} JobState=FAILED RunTime=00:05:00", ("error", 400, 100)),
    "no state, and the time limit as its end": (
        f"{TRIMMED} RunTime=00:05:00 TimeLimit=01:00:00 EndTime={SUBMITTED + 3700}",
        ("running", 400, 100),
    ),
    "two snapshots": (
        f"{TRIMMED} JobState=RUNNING RunTime=00:01:00\n{TRIMMED} JobState=COMPLETED EndTime={SUBMITTED + 400}",
        ("ok", 400, 100),
    ),
    "a requeue as a flag": (
        json.dumps(
            {"jobs": [accounted(["PENDING", "REQUEUED"], 0, 100, 400), accounted(["COMPLETED"], 400, 600, 900)]}
        ),
        ("ok", 900, 300),
    ),
    "the controller's JSON": (json.dumps({"jobs": [{**LIVE, "job_state": ["FAILED"]}]}), ("error", 400, 100)),
    "the controller's JSON while it runs": (
        json.dumps({"jobs": [{**LIVE, "job_state": ["RUNNING"]}]}),
        ("running", 100, 100),
    ),
}


@pytest.mark.parametrize("record", RECORDS)
def test_status_length_and_time_queued(jobs, record):
    text, expected = RECORDS[record]
    result = explained(jobs, text)
    assert (result["status"], result["wall_s"], result["ledger"]["queue"]) == expected


def test_a_heterogeneous_job_goes_by_its_own_id(jobs):
    explained(jobs, table("JobID State Submit Start End", "7+0 COMPLETED +0 +1 +9", "7+1 COMPLETED +0 +1 +9"))
    assert jobs.json("explain", "slurm-7")["wall_s"] == 9


def test_any_field_ends_the_name_in_a_trimmed_record():
    assert scontrol_fields("JobId=7 JobName=fit lr=3 Account=lab JobState=PENDING")["JobName"] == "fit lr=3"
