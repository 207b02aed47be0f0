"""What is made of Airflow's stamps and spans, for runs that are laid out here and need no Airflow."""

from types import SimpleNamespace

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core.model import Span, Trace
from jobtrace.integrations.airflow_ import names, scheduler, timeline
from jobtrace.integrations.airflow_.places import place_of_run
from tests.airflow_.helpers import below, dependencies, finding, tries_of
from tests.support.jobs import named
from tests.support.sketch import Sketch

PLACE = place_of_run("orders", "monday")
CALL = timeline.describe_wait(names.FOR_API, names.ORCHESTRATOR)


def at(seconds):
    return 1_800_000_000 * 10**9 + round(seconds * 1e9)


class Run:
    """Times are seconds from the run's start."""

    def __init__(self):
        self.tries, self.tasks, self.spans = [], {}, []

    def add(self, parent_id, name, start, end, attributes=None, error=None):
        span_id, attributes = f"{len(self.spans) + 1:016x}", {names.THREAD_ID: 1, **(attributes or {})}
        self.spans.append(Span(PLACE.trace_id, span_id, parent_id, name, at(start), at(end), 1, attributes, {}, error))
        return span_id

    def stamps(self, task, start, end, state="success", index=-1, number=1, scheduled=None, operator=""):
        stamps = at(start if scheduled is None else scheduled), at(start), at(start), at(end)
        self.tries.append(timeline.Try(task, index, number, state, *stamps, operator=operator))

    def worker(self, task, start, end, state="success", index=-1, number=1, exits=None):
        """A try with its supervisor and process. Returns the ids of those two."""
        self.stamps(task, start, end, state, index, number)
        try_id, described = PLACE.try_id(task, index, number), timeline.describe_try(task, index, number)
        attributes = {**timeline.SUPERVISING, **described, names.TRY_SPAN: try_id, names.TASK_STATE: state}
        supervisor, exits = self.add(try_id, "supervisor", start, end, attributes), exits or end
        spawn = self.add(supervisor, "task process", start, exits, {names.ROLE: names.SPAWN, names.CHILD_CPU_S: 0.01})
        name = f"task process {timeline.task_label(task, index)}"
        return supervisor, self.add(spawn, name, start, exits, {names.ROLE: names.PROCESS})

    def trace(self, end, queued=0):
        run = timeline.DagRun("monday", "success", at(queued), at(0), at(end))
        return Trace([*timeline.root(PLACE, run, {}), *timeline.steps(PLACE, run, self.tries, self.tasks), *self.spans])


@pytest.fixture
def run():
    return Run()


def test_a_run_cleared_while_running_begins_again_with_no_retry(run):
    run.stamps("done", 0, 2)
    run.stamps("stopped", 2, 6.5, "failed")
    run.stamps("stopped", 7, 10, number=2)
    run.stamps("beside", 1, 9)
    trace = run.trace(10, queued=6)
    assert (trace.wall_s, dependencies(trace)) == (4, {"stopped#2": [], "beside": []})
    assert not named(trace, "retry delay")


def test_a_task_that_a_branch_skipped_takes_no_time(run):
    run.stamps("choose", 0, 5)
    run.tries.append(timeline.Try("other", -1, 0, "skipped", 0, 0, at(4.9), at(4.9)))
    assert tries_of(run.trace(5))["other"].seconds == 0


def test_a_stopped_task_fails_a_run_whose_end_nobody_wrote(run):
    run.worker("long", 0, 5, "SERVER_TERMINATED")
    explanation = explain(Trace([timeline.queued(PLACE, PLACE.try_id("long", -1, 1), at(-0.1), at(0)), *run.spans]))
    assert explanation.status == "error" and "its status is a guess" in " ".join(explanation.notes)


def test_a_task_that_outlives_its_run_is_explained(run):
    run.worker("long", 0, 10)
    run.tries[0].ended = at(4)
    explanation = explain(run.trace(4))
    assert explanation.ledger[names.ORCHESTRATOR] == pytest.approx(6)
    assert "Task long went on for 6.00 s more" in " ".join(explanation.notes)


@pytest.mark.parametrize(
    ("operator", "held_for", "subject"),
    [("S3KeySensor", "", "sensor wait"), ("BashOperator", names.FOR_PAST, "depends_on_past of wait")],
)
def test_a_long_wait_before_a_task_is_scheduled_has_its_reason(run, operator, held_for, subject):
    run.stamps("wait", 20, 21, operator=operator)
    run.tasks["wait"] = timeline.Task(attributes={names.HELD_FOR: held_for})
    found = finding(run.trace(21), "blocked_call")
    assert (found.subject, found.seconds) == (subject, pytest.approx(20))


def test_a_task_may_begin_and_end_in_the_triggerer(run):
    run.tries.append(timeline.Try("wait", -1, 1, "success", 0, 0, at(0.1), at(9)))
    run.tasks["wait"] = timeline.Task(attributes={names.HELD_FOR: names.FOR_TRIGGER})
    trace = run.trace(9)
    assert [(span.name, span.seconds) for span in below(trace, tries_of(trace)["wait"])] == [("deferred", 9)]


def test_a_retrys_delay_is_named_among_shorter_waits_that_add_up_to_more(run):
    _, process = run.worker("flaky", 0, 6, "up_for_retry")
    execution = run.add(process, "execute flaky", 0, 6, {names.TASK_ID: "flaky"}, "ValueError")
    for start in 0, 3:
        run.add(execution, f"wait from {start}", start, start + 3, {names.CATEGORY: names.BLOCKED})
    run.worker("flaky", 10, 11, number=2)
    found = finding(run.trace(11), "retries")
    assert found.subject == "task flaky" and "retry_delay" in found.advice
    assert "Its failed tries ran for 6.00 s." in found.evidence


def test_a_supervisor_that_reports_late_is_named(run):
    supervisor, _ = run.worker("skips", 0, 6, "skipped", exits=1)
    run.add(supervisor, "Airflow API PATCH task-instances/state", 5.9, 6, CALL)
    found = finding(run.trace(6), "blocked_call")
    assert (found.subject, found.seconds) == ("[workers] min_heartbeat_interval", pytest.approx(4.9))


def test_a_tasks_own_limit_is_named(run):
    for index in range(3):
        run.stamps("each", 4 * index, 4 * index + 4, index=index, scheduled=0)
    limit = {names.TASK_LIMIT: 1, names.TASK_LIMIT_SETTING: "max_active_tis_per_dag"}
    run.tasks["each"] = timeline.Task(attributes=limit)
    assert finding(run.trace(12), "batch_queue").subject == "max_active_tis_per_dag of each"


def test_a_pass_that_fills_the_executor_holds_the_other_tasks_back():
    obstacles = scheduler._Obstacles()
    obstacles.counted = {"default_pool": {"open": 120, "total": 128}}
    obstacles.note(SimpleNamespace(executors=[SimpleNamespace(slots_available=0, parallelism=8)]))
    waiting = SimpleNamespace(pool="default_pool", pool_slots=1)
    assert obstacles.of(waiting, since=1)[names.WAIT_REASON] == "parallelism"


def test_a_chain_of_small_tasks_waits_for_the_schedulers_passes(run):
    for number in range(5):
        run.stamps(f"t{number}", number + 0.9, number + 1)
        run.tasks[f"t{number}"] = timeline.Task({f"t{number - 1}"})
    assert "5 tasks waited 4.50 s in all for the scheduler's next pass" in " ".join(explain(run.trace(5)).notes)


def test_a_mapped_straggler_goes_by_its_task(run):
    for index in range(6):
        end = 10 if index == 4 else 1
        _, process = run.worker("work", 0, end, index=index)
        run.add(process, f"execute work[{index}]", 0, end, {names.TASK_ID: "work"})
    found = finding(run.trace(10), "straggler")
    assert found.subject == "work[4]" and "Expand the task over inputs" in found.advice
    assert found.span_ids[0] == PLACE.try_id("work", 4, 1)


def test_dags_test_is_what_runs_tasks_one_at_a_time(run):
    root = run.add("", "dag run orders", 0, 9, timeline.describe_run("orders"))
    for index in range(3):
        attributes = {names.ROLE: names.STEP, names.CATEGORY: names.ORCHESTRATOR}
        attributes |= timeline.describe_try("work", index, 1)
        step = run.add(root, f"task work[{index}]", 3 * index, 3 * index + 3, {**attributes, names.CPU_S: 0.01})
        run.add(step, "execute work", 3 * index, 3 * index + 3, {names.CATEGORY: names.NO_CATEGORY})
    assert "--use-executor" in finding(Trace(run.spans), "serial_tasks").advice


@pytest.mark.parametrize(("slow_call", "subject"), [("SetXCom", "large XComs"), ("StartupDetails", "StartupDetails")])
def test_xcoms_are_blamed_only_when_their_calls_are_the_slow_ones(run, slow_call, subject):
    _, process = run.worker("big", 0, 5)
    for number in range(3):
        run.add(process, "Airflow GetVariable", number / 50, (number + 1) / 50, CALL)
    phase = run.add(process, "push XCom", 1, 5, {names.CATEGORY: names.ORCHESTRATOR})
    run.add(phase, f"Airflow {slow_call}", 2, 5, CALL)
    found, is_xcom = finding(run.trace(5), "airflow_api_slow"), slow_call == "SetXCom"
    assert (found.subject, found.seconds) == (subject, pytest.approx(3.06 + is_xcom))
    assert ("XCom" in found.advice) == is_xcom


@pytest.mark.parametrize(("command", "subject"), [("pip install", "the virtualenv of fit"), ("script.py", "script.py")])
def test_building_a_virtualenv_is_told_from_the_task_in_it(run, command, subject):
    _, process = run.worker("fit", 0, 5)
    attributes = {names.TASK_ID: "fit", names.AIRFLOW_OPERATOR: "PythonVirtualenvOperator"}
    execution = run.add(process, "execute fit", 0, 5, attributes)
    run.add(execution, command, 0, 5, {names.ROLE: names.SPAWN, names.EXIT_CODE: 0})
    assert finding(run.trace(5), "slow_child").subject == subject


def test_a_top_level_import_has_its_line(run):
    _, process = run.worker("first", 0, 3)
    top = run.add(process, "top level of etl.py", 0, 2, {names.DAG_FILE: "/dags/etl.py"})
    attributes = {names.CATEGORY: names.IMPORTS, names.MODULE: "pandas", names.CODE_CALLERS: "<module> (etl.py:4)"}
    run.add(top, "import pandas", 0, 2, attributes)
    assert finding(run.trace(3), "top_level_code").subject == "import pandas at etl.py:4"


@pytest.mark.parametrize(("first_call_s", "startup_s"), [(3, 3.5), (0.1, 0.5)])
def test_an_in_process_server_that_builds_itself_when_first_asked_is_still_starting(first_call_s, startup_s):
    sketch, own = Sketch(), {names.SYSTEM: names.AIRFLOW}
    process = sketch.process("airflow dags test", 0, 0.5 + first_call_s, cpu_s=0)
    step = sketch.inside(process, "task pull", 0, 0.5 + first_call_s, role="step")
    sketch.inside(step, names.START_SERVER, 0, 0.5, "startup").attributes.update(own)
    sketch.inside(step, "Airflow API PATCH", 0.5, 0.5 + first_call_s).attributes.update({**own, **CALL})
    found = explain(sketch.trace())
    assert found.ledger["startup"] == pytest.approx(startup_s) and not found.findings
