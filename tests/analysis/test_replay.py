"""Predictions from sketched runs, whose true answers can be worked out by hand."""

import pytest

from jobtrace.analysis.explain import explain, explain_run
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.replay.changes import Change
from jobtrace.analysis.replay.prediction import Replay
from jobtrace.analysis.sizing import size_of
from jobtrace.core import names
from jobtrace.core.model import JobtraceError
from jobtrace.store.files import read_file
from tests.analysis.test_golden import RUNS
from tests.support.sketch import Sketch


def explained(trace):
    run = AnalysedRun(trace)
    explain_run(run)
    return run


def predict(sketch, **change):
    return Replay(explained(sketch.trace())).predict(Change(**change))


def throttled():
    """2 s of computing at a quarter of a CPU, and then 2 s asleep."""
    sketch, counters = Sketch(), {"cpu_periods": 80, "cpu_throttled_periods": 80}
    process = sketch.process("job", 0, 10, resource={names.CPU_LIMIT: 0.25}, cpu_s=2, cpu_wait_s=6, **counters)
    sketch.stall(process, "sleep", 8, 10)
    return sketch


def pool(kind, cpu_share):
    """Eight tasks of a second on two workers."""
    sketch = Sketch()
    process = sketch.process("job", 0, 4, cpu_s=0)
    sketch.stall(process, "wait", 0, 4)
    for number in range(8):
        resource = {**process.resource, names.PID: 100 + number % 2} if kind == "processes" else None
        figures = {"pool": kind, "pool_workers": 2, "queued_s": number // 2, "cpu_s": cpu_share}
        start = number // 2
        sketch.add(
            "task fetch",
            start,
            start + 1,
            process,
            role="task",
            thread_id=100 + number % 2,
            resource=resource,
            **figures,
        )
    return sketch


@pytest.mark.parametrize(("cpus", "wall_s"), [(0.125, 18), (0.25, 10), (0.5, 6), (1, 4), (8, 4)])
def test_a_limit_stretches_only_the_computing(cpus, wall_s):
    found = predict(throttled(), cpus=cpus)
    assert found.predicted_s == pytest.approx(wall_s, rel=0.01)
    assert found.low_s < found.predicted_s < found.high_s
    assert found.is_supported


@pytest.mark.parametrize(
    ("kind", "cpu_share", "workers", "wall_s"),
    [
        ("threads", 0, 1, 8),
        ("threads", 0, 8, 1),
        ("threads", 0.5, 8, 4),
        ("processes", 1, 4, 2),
        ("processes", 1, 8, 2),
    ],
    ids=["fewer", "more", "the GIL is next", "processes", "the CPUs are next"],
)
def test_more_workers_help_until_the_next_bottleneck(kind, cpu_share, workers, wall_s):
    for name in ("", "fetch", kind):
        assert predict(pool(kind, cpu_share), workers={name: workers}).predicted_s == pytest.approx(wall_s, rel=0.02)


def test_steps_keep_their_dependencies_with_more_slots():
    sketch = Sketch()
    run = sketch.process("run", 0, 7, cpu_s=0)
    first = sketch.add("step a", 0, 3, run, role="step")
    second = sketch.add("step b", 0, 5, run, role="step")
    sketch.add("waiting for a slot", 0, 3, second, "queue")
    sketch.add("step c", 5, 7, run, role="step", after=[first, second])
    assert predict(sketch, workers={"": 2}).predicted_s == pytest.approx(5, rel=0.01)


def test_latency_counts_once_for_each_trip():
    sketch = Sketch()
    process = sketch.process("job", 0, 3, cpu_s=1)
    sketch.inside(process, "SELECT", 1, 3, "db", count=200, total_s=2, server_address="db", server_port=5432)
    for name in ("", "db", "db:5432"):
        assert predict(sketch, latency_ms={name: 1}).predicted_s == pytest.approx(1.2, rel=0.01)
    with pytest.raises(JobtraceError, match="no server named 'cache'; it called: db:5432"):
        predict(sketch, latency_ms={"cache": 1})


def test_without_a_cause_the_work_beside_it_sets_the_pace():
    sketch = Sketch()
    process = sketch.process("job", 0, 10, cpu_s=0)
    sleeper = sketch.add("thread nap", 0, 10, process, role="thread", thread_id=101, cpu_s=0)
    sketch.stall(sleeper, "sleep", 0, 10)
    sketch.add("thread work", 0, 6, process, role="thread", thread_id=102, cpu_s=6)
    assert predict(sketch, without=("blocked_call",)).predicted_s == pytest.approx(6, rel=0.01)


def test_a_trace_that_cannot_support_a_prediction_says_so():
    sketch = Sketch()
    sketch.process("job", 0, 10, cpu_s=1)
    found = predict(sketch, cpus=2)
    assert not found.is_supported
    assert "90% of the run is unexplained" in " ".join(found.notes)


def test_a_higher_limit_is_promised_what_the_replay_gives():
    finding = explain_run(AnalysedRun(throttled().trace())).findings[0]
    assert (finding.remedies[0].change, finding.remedies[0].saves_s) == ({"cpus": 1}, pytest.approx(6, rel=0.01))


def test_size_asks_for_the_fewest_cpus_that_are_nearly_as_quick_and_counts_shared_pages_once():
    sketch = pool("processes", 1)
    parent = sketch.spans[0]
    parent.attributes[names.PEAK_MEMORY] = 500 << 20
    for _ in range(2):
        sketch.process("worker", 0, 4, parent, background=True, peak_memory=600 << 20, shared_memory=500 << 20)
    size = size_of(explained(sketch.trace()))
    assert (size.cpu, size.peak_memory_mib) == (2, 700)
    assert size.wall_by_cpu[1] == pytest.approx(8, rel=0.02)
    assert 700 < size.memory_mib < 1000


@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.name.partition(".")[0])
def test_any_recorded_run_replays_to_its_own_length_and_is_no_quicker_with_less(path):
    run = explained(read_file(str(path)))
    replay = Replay(run)
    assert replay.predict(Change()).predicted_s == pytest.approx(run.trace.wall_s)
    assert replay.predict(Change(cpus=0.01)).predicted_s >= run.trace.wall_s * 0.999


def test_phases_that_touch_are_played_one_after_another():
    sketch = Sketch()
    job = sketch.add("job", 0, 10, role="job")
    for start, end, category in ((0, 3, "queue"), (3, 4, "scheduling"), (4, 10, "image_pull")):
        sketch.add(category, start, end, job, role="phase", category=category)
    assert predict(sketch, without=("batch_queue",)).predicted_s == pytest.approx(7)


def test_a_saving_stops_where_other_work_would_hold_the_run_up():
    sketch = Sketch()
    run = sketch.add("nightly", 0, 10, role="run")
    sketch.add("SELECT orders", 0, 10, run, category="db", thread_id=2)
    sketch.add("upload", 0, 7, run, category="network", thread_id=3)
    (finding,) = explain_run(AnalysedRun(sketch.trace())).findings
    assert (finding.cause, finding.seconds) == ("db_slow_query", pytest.approx(10))
    assert finding.remedies[0].saves_s == pytest.approx(3) and "about 3.00 s" in finding.advice


def test_a_wait_for_a_slot_counts_though_the_scheduler_noticed_it_late():
    sketch = Sketch()
    run = sketch.add("run", 0, 8, role="run")
    sketch.add("task a", 0, 4, run, role="step")
    late = sketch.add("task b", 0, 8, run, role="step")
    sketch.add("scheduled", 0.02, 4, late, "queue", role="phase")
    assert predict(sketch, workers={"": 2}).predicted_s == pytest.approx(4, abs=0.05)


def test_a_childs_teardown_is_computing_though_its_parent_recorded_it():
    sketch, limited = Sketch(), {names.CPU_LIMIT: 0.25}
    parent = sketch.process("job", 0, 8, resource=limited, cpu_s=0)
    sketch.stall(parent, "wait", 0, 8)
    spawn = sketch.inside(parent, "child.py", 0, 8, role="spawn", child_cpu_s=1)
    sketch.process("child.py", 0, 4, spawn, resource=limited, cpu_s=1, cpu_wait_s=3)
    sketch.inside(spawn, "interpreter teardown", 4, 8, "exit", cpu_s=1, cpu_wait_s=3)
    assert predict(sketch, cpus=1).predicted_s == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(("cpus", "wall_s"), [(1, 4), (0.25, 8)])
def test_a_limit_that_a_crowded_job_never_reached_costs_it_nothing(cpus, wall_s):
    sketch = Sketch()
    sketch.process("job", 0, 4, resource={names.CPU_COUNT: 2}, cpu_s=2, cpu_wait_s=2)
    assert predict(sketch, cpus=cpus).predicted_s == pytest.approx(wall_s, rel=0.03)


@pytest.mark.parametrize(("native_s", "is_parallel"), [(0, False), (1, True)])
def test_threads_that_never_met_need_the_gil_if_they_ran_python(native_s, is_parallel):
    sketch = Sketch()
    process = sketch.process("job", 0, 4, resource={names.CPU_COUNT: 4}, cpu_s=0, runnable_threads=3.0)
    sketch.stall(process, "wait", 0, 4)
    for start in range(4):
        figures = {"pool": "threads", "pool_workers": 2, "queued_s": start, "cpu_s": 1, "thread_id": 7 + start % 2}
        task = sketch.add("task crunch", start, start + 1, process, role="task", **figures)
        line = zip(names.HOT_COLUMNS, ("job.py", 3, "crunch", "", "", 0, 1, native_s, 0), strict=False)
        sample = sketch.stall(task, "compute", start, start + 1)
        sample.attributes |= {names.HOT + column: [value] for column, value in line}
    assert (predict(sketch, workers={"": 4}).predicted_s < 3.5) == is_parallel


def test_a_lone_worker_is_not_taken_to_compute_without_the_gil():
    sketch = Sketch()
    process = sketch.process("job", 0, 4, resource={names.CPU_COUNT: 4}, cpu_s=0, runnable_threads=2.0)
    sketch.stall(process, "wait", 0, 4)
    for start in range(4):
        figures = {"pool": "threads", "pool_workers": 1, "queued_s": start, "cpu_s": 1, "thread_id": 7}
        sketch.stall(
            sketch.add("task crunch", start, start + 1, process, role="task", **figures), "compute", start, start + 1
        )
    prediction = predict(sketch, workers={"": 4})
    assert prediction.predicted_s == pytest.approx(4, rel=0.03)
    assert any("never met" in note for note in prediction.notes)


def test_an_idle_worker_that_waits_for_the_end_does_not_cancel_the_saving():
    sketch = Sketch()
    job = sketch.process("job", 0, 4, cpu_s=0)
    sketch.stall(job, "wait", 0, 4, awaited="queue")
    busy, idle = (
        sketch.process("worker", 0, end, sketch.inside(job, "worker", 0, end, role="spawn", exit_code=0), cpu_s=0)
        for end in (4, 3.99)
    )
    sketch.stall(busy, "sleep", 0, 4)
    sketch.stall(idle, "wait", 0, 3.99, line=2, awaited="event")
    assert explain(sketch.trace()).findings[0].remedies[0].saves_s > 3


def test_a_server_that_the_job_stops_as_it_leaves_does_not_keep_the_run_as_long():
    sketch = Sketch()
    process = sketch.process("job", 0, 7, cpu_s=0)
    starting = sketch.inside(process, "start the server", 0, 2, "startup", cpu_s=0)
    sketch.inside(starting, "server", 0, 7, role="spawn", stopped=True, exit_code=-15, daemon=True)
    sketch.stall(process, "sleep", 2, 6.5)
    sketch.stall(process, "wait", 6.5, 7, line=2, awaited="child")
    assert predict(sketch, without=("blocked_call",)).predicted_s < 3
