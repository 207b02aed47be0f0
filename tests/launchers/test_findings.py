"""What is said of launchers' runs, on sketches, where the seconds are exact."""

import pytest

from jobtrace.analysis.explain import explain
from tests.support import steps
from tests.support.sketch import Sketch


def causes(trace):
    return [each.cause for each in explain(trace).findings]


def queued_steps(number, work_s, every_s, size=0):
    """All are sent at once, and begin one after another."""
    sketch = Sketch()
    root = sketch.process("job.py", 0, number * every_s + work_s, cpu_s=0)
    for index in range(1, number + 1):
        began, own = index * every_s, {"system": "celery", "thread_id": 100 + index}
        step = sketch.add("task price", 0, began + work_s, root, role="step", cpu_s=0, **own)
        step.attributes.update({"jobtrace.task.argument_bytes": size} if size else {})
        sketch.add("queued task price", 0, began, step, "queue", cpu_s=0, **own)
    return sketch.trace()


def test_tiny_steps_that_queue_while_workers_idle_wait_for_their_launcher():
    found = steps.finding(queued_steps(100, 0.002, 0.02), "task_overhead")
    assert (found.subject, found.seconds) == ("price", pytest.approx(1.8)) and "chunks()" in found.advice


@pytest.mark.parametrize(("work_s", "every_s"), [(0.019, 0.02), (0.002, 1)], ids=["busy worker", "slow queue"])
def test_other_queues_are_no_overhead(work_s, every_s):
    assert "task_overhead" not in causes(queued_steps(100, work_s, every_s))


def test_large_arguments_take_only_the_queue_that_their_size_accounts_for():
    assert steps.finding(queued_steps(4, 0, 1, 20 << 20), "serialization").seconds == pytest.approx(4)
    assert steps.finding(queued_steps(4, 0, 1, 1 << 20), "serialization").seconds == pytest.approx(1)
    assert "serialization" not in causes(queued_steps(4, 1, 1, 20 << 20))


@pytest.mark.parametrize("system", ["dask", "ray"])
def test_time_in_tries_that_failed_is_said_to_be(system):
    sketch, tries = Sketch(), []
    root = sketch.process("job.py", 0, 3, cpu_s=0)
    for index in range(3):
        own = {"role": "task", "system": system, "pool": system, "thread_id": 100, "job_attempt": index + 1}
        failure = {"error_type": "KeyError"} if index < 2 else {}
        task = sketch.add("task pull", index, index + 1, root, after=tries[-1:], cpu_s=0, **own, **failure)
        task.error = failure.get("error_type")
        sketch.stall(task, "sleep", index, index + 1)
        tries.append(task)
    found = steps.finding(sketch.trace(), "blocked_call")
    assert "2.00 s of it was in 2 attempts at pull that failed with KeyError" in found.evidence
    assert found.advice.startswith("Mend what makes pull fail")


def test_a_python_model_is_named_and_not_its_temporary_copy():
    sketch = Sketch()
    model = sketch.inside(sketch.process("dbt", 0, 3), "model scored", 0, 3, role="step", system="dbt", cpu_s=0)
    sketch.stall(model, "sleep", 0, 3, line=3, code_file="/tmp/tmpnm3sn7ip.py")
    assert steps.finding(sketch.trace(), "blocked_call").subject == "model scored: scored.py:3"


def wait_for_input(sketch, loop, stage, start, end, workers):
    own = {"system": "torch", "stage": stage, "input_source": "Scans", "input_workers": workers}
    return sketch.inside(loop, stage, start, end, "blocked", cpu_s=0, **own)


@pytest.mark.parametrize(("first_s", "other_s", "remedy"), [(1, 0.01, "keep_workers"), (0.2, 0.2, "more_workers")])
def test_a_slow_start_of_workers_shows_in_each_first_batch(first_s, other_s, remedy):
    sketch, pass_s = Sketch(), 0.01 + first_s + 9 * other_s
    loop = sketch.process("train.py", 0, 4 * pass_s, cpu_s=0)
    for began in (number * pass_s for number in range(4)):
        start = wait_for_input(sketch, loop, "start", began, began + 0.01, 1)
        sketch.process("worker", began, began + 0.01, start, background=True)
        edges = [began + 0.01, *(began + 0.01 + first_s + number * other_s for number in range(10))]
        for number in range(10):
            wait_for_input(sketch, loop, "batch", edges[number], edges[number + 1], 1)
    found = steps.finding(sketch.trace(), "input_starved")
    assert [each.id for each in found.remedies] == [remedy, "load_less"]


@pytest.mark.parametrize(("others_s", "is_named"), [(0.1, True), (4, False)])
def test_a_loader_that_is_slow_in_one_rank_names_it(others_s, is_named):
    sketch = Sketch()
    root = sketch.process("torchrun", 0, 5, cpu_s=0)
    for number, seconds in enumerate((others_s, 5)):
        rank = sketch.process(f"rank {number}", 0, seconds, root, rank=number, cpu_s=0)
        wait_for_input(sketch, rank, "batch", 0, seconds, 0)
    assert ("in rank 1" in steps.finding(sketch.trace(), "input_starved").evidence) == is_named


@pytest.mark.parametrize(("calls", "cause"), [(1, "serial_tasks"), (20, "remote_round_trips")])
def test_steps_in_a_row_that_each_wait_for_one_reply_could_run_side_by_side(calls, cause):
    sketch = Sketch()
    root = sketch.process("job.py", 0, 6, cpu_s=0)
    for index in range(6):
        step = sketch.inside(root, "task export", index, index + 1, role="step", system="prefect", cpu_s=0)
        for call in range(calls):
            sketch.inside(step, "GET api", index + call / calls, index + (call + 1) / calls, "network")
    first = explain(sketch.trace()).findings[0]
    assert (first.cause, first.seconds) == (cause, pytest.approx(5 if calls == 1 else 6))


def test_what_a_launcher_computes_around_a_templates_many_queries_counts_with_them():
    sketch = Sketch()
    model = sketch.inside(sketch.process("dbt", 0, 3, cpu_s=2), "model wide", 0, 3, role="step", system="dbt", cpu_s=2)
    sketch.inside(model, "SELECT orders", 0, 3, "db", count=1000, total_s=1.0, max_s=0.002)
    line = sketch.stall(model, "compute", 0, 3, total_s=2.0)
    hot = {"files": ["/lib/site-packages/jinja2/runtime.py"], "lines": [9], "seconds": [2.0]}
    line.attributes.update({f"jobtrace.hot.{column}": values for column, values in hot.items()})
    assert steps.finding(sketch.trace(), "db_round_trips").seconds == pytest.approx(3)


@pytest.mark.parametrize(("module", "first"), [("prefect", "blocked_call"), ("pandas", "slow_imports")])
def test_a_launchers_own_imports_come_after_what_the_job_can_mend(module, first):
    sketch = Sketch()
    root = sketch.process("job.py", 0, 2.5, cpu_s=1.5)
    sketch.inside(root, f"import {module}", 0, 1.5, "imports", module=module, cpu_s=1.5)
    step = sketch.inside(root, "task pull", 1.5, 2.5, role="step", system="prefect", cpu_s=0)
    sketch.stall(step, "sleep", 1.5, 2.5)
    assert causes(sketch.trace())[0] == first


def test_a_resource_that_every_step_sets_up_is_named():
    sketch = Sketch()
    root = sketch.process("job.py", 0, 2, cpu_s=0)
    for index, name in enumerate(("extract", "load")):
        step = sketch.inside(root, f"step {name}", index, index + 1, role="step", system="dagster", cpu_s=0)
        sketch.stall(sketch.inside(step, "resource warehouse", index, index + 1, cpu_s=0), "sleep", index, index + 1)
    found = steps.finding(sketch.trace(), "blocked_call")
    assert "resource warehouse, which was done 2 times" in found.evidence and "only where it is used" in found.advice
