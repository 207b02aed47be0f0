"""The files in data/ were printed by Slurm 22.05 with slurmdbd, sacct.txt in the zone America/Denver."""

from datetime import datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from jobtrace.core import names
from jobtrace.core.model import JobtraceError
from jobtrace.integrations.slurm.reading.records import Reader
from tests.support.jobs import lines, named, one, tree

DATA = Path(__file__).parent / "data"
HEADER = "JobID|State|ExitCode|Submit|Eligible|Start|End"
ROW = "5|COMPLETED|0:0|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T10:05:00|2025-03-01T10:06:00"


def read(text, zone="UTC"):
    return Reader("saved.txt", ZoneInfo(zone)).read(text)


def test_saved_sacct_output_gives_every_ending(jobs):
    for _ in range(2):
        jobs.cli("import", "slurm", DATA / "sacct.txt", "--timezone", "America/Denver", TZ="Asia/Tokyo")
    trace = jobs.trace()
    assert trace.start / 1e9 == datetime(2026, 12, 25, 14, 9, 27, tzinfo=timezone.utc).timestamp()
    assert {span.name: span.error for span in trace.children(trace.root) if span.error} == {
        "slurm job timeout": "TIMEOUT: reached its time limit",
        "slurm job held": "CANCELLED: was cancelled",
        "slurm job cut": "CANCELLED: was cancelled",
        "slurm job fails|badly": "FAILED: exit code 3",
    }
    assert len(named(trace, "slurm job arr")) == 4
    assert one(trace, "dependency wait").seconds == 7
    assert [tree(trace, attempt) for attempt in named(trace, "slurm job requeue")] == [
        lines("slurm job requeue\n  running !"),
        lines("slurm job requeue\n  held\n  running"),
    ]
    assert one(trace, "step 0 sleep").seconds == 2
    assert jobs.journals.resolve("slurm-11") == trace.trace_id


def test_saved_scontrol_output_shows_node_boot_and_says_which_zone_was_assumed(jobs):
    result = jobs.cli("import", "slurm", "-", input=(DATA / "scontrol-node-boot.txt").read_text())
    assert "--timezone" in result.stderr
    assert one(jobs.trace(), "node boot").seconds == 21
    assert jobs.json("explain", "slurm-3")["ledger"][names.QUEUE] == 21


def test_out_of_memory_is_a_finding(jobs):
    row = ROW.replace("COMPLETED|0:0", "OUT_OF_MEMORY|0:125")
    jobs.cli("import", "slurm", jobs.write("saved.txt", f"{HEADER}\n{row}\n"))
    findings = jobs.json("explain", "last")["findings"]
    assert [(each["cause"], each["seconds"]) for each in findings] == [("batch_queue", 300), ("oom_killed", 60)]


def test_a_command_line_gives_its_dependency_and_nothing_else(jobs):
    text = f"{HEADER}|SubmitLine\n{ROW}|sbatch -d afterok:4 --wrap a | b\nlogin --password hunter2\n"
    assert read(text)[0].depends_on == ["4"]
    jobs.cli("import", "slurm", jobs.write("saved.txt", text))
    assert b"hunter2" not in jobs.written_bytes()


def test_the_hour_that_comes_twice_is_read_in_order():
    times = "|".join(f"2025-11-02T{time}:00" for time in ("01:50", "01:50", "01:10", "02:00"))
    (job,) = read(f"{HEADER}\n5|COMPLETED|0:0|{times}", "America/Denver")
    assert ((job.start - job.submit) / 60e9, (job.end - job.start) / 60e9) == (20, 50)


def test_the_elapsed_time_says_which_of_the_two_hours_is_meant():
    times = "|".join(f"2026-10-25T{time}:00" for time in ("01:00", "01:00", "02:30"))
    (job,) = read(f"JobID|State|Submit|Start|End|Elapsed\n5|COMPLETED|{times}|02:30:00", "Europe/Oslo")
    assert (job.end - job.start) / 60e9 == 150


def test_a_job_whose_nodes_are_being_made_ready_has_waited_until_it_got_them():
    (job,) = read("JobId=5 JobState=CONFIGURING SubmitTime=1740823200 StartTime=1740823300 EndTime=1740909700")
    assert (job.has_ended, (job.last_stamp - job.submit) / 1e9) == (False, 100)


def test_without_an_eligible_column_the_wait_is_in_the_queue():
    (job,) = read("JobID|Submit|Start|End\n5|1740823200|1740823500|1740823560")
    assert [(name, (end - start) / 1e9) for name, start, end, _ in job.waits(job.start)] == [("queue wait", 300)]


def test_scontrol_output_without_a_node_list_keeps_its_start():
    (job,) = read("JobId=5 JobState=COMPLETED SubmitTime=1740823200 StartTime=1740823500 EndTime=1740823560")
    assert job.start == 1740823500e9


def test_attempts_that_share_a_submit_time_are_all_kept_once():
    second = ROW.replace("10:05:00", "10:15:00").replace("10:06:00", "10:26:00")
    first, again = read("\n".join([HEADER, ROW.replace("COMPLETED", "REQUEUED"), second] * 2))
    assert (again.restarts, again.submit, again.state) == (1, first.end, "COMPLETED")


def test_steps_whose_ids_sacct_cut_short_stay_with_their_job():
    rows = [f"{job_id}{ROW[1:]}|{name}" for job_id, name in [("12345678_10", "train"), ("12345678_10+", "batch")]]
    rows += [f"12345678_10+{ROW[1:]}|python"] * 2
    (job,) = read(aligned(f"{HEADER}|JobName", *rows))
    assert [step.raw_id for step in job.steps] == ["batch", "0", "1"]
    with pytest.raises(JobtraceError, match="JobID%30"):
        read(aligned(f"{HEADER}|JobName", rows[1]))


def aligned(*rows):
    widths = [12, 10, 8, 19, 19, 19, 19, 10][: rows[0].count("|") + 1]
    rows = [rows[0].split("|"), ["-" * width for width in widths], *(row.split("|") for row in rows[1:])]
    return "\n".join(" ".join(map(str.rjust, row, widths)) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}|\r\n{ROW}|\r\n",
        f"$ sacct -P -o jobid,submit,start,end\n\n{HEADER}\n\n{ROW}\n{HEADER}\n{ROW}",
        f"{HEADER}\n{ROW}".replace("|", ","),
        aligned(HEADER, ROW),
        f"{HEADER}\n5|COMPLETED|0:0|1740823200|1740823200|2025-03-01 11:05:00+0100|2025-03-01T10:06:00Z",
    ],
)
def test_other_layouts_read_alike(text):
    assert [vars(job) for job in read(text)] == [vars(job) for job in read(f"{HEADER}\n{ROW}")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("JobID|State\n5|COMPLETED", "Save it with: sacct"),
        (HEADER, "lists no jobs"),
        (f"{HEADER}\n{ROW.replace('2025-03-01T10:05:00', 'Ystday 10:05')}", "line 2: 'Ystday 10:05' isn't a time"),
        (f"{HEADER}\n5|COMPLETED", "line 2: 2 columns"),
        (f"{HEADER}\n{ROW.replace('10:06', '10:01')}", "ends before it starts"),
    ],
)
def test_bad_input_is_named(text, message):
    with pytest.raises(JobtraceError, match=message):
        read(text)
