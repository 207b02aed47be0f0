"""DAG runs through a real scheduler with LocalExecutor, and the same runs imported from the REST API."""

import contextlib
import json
import os
from pathlib import Path

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from jobtrace.core.model import Trace
from jobtrace.integrations.airflow_.names import TASK_LIMIT, TASK_LIMIT_SETTING
from tests.airflow_.helpers import ORDERS, below, dependencies, finding, first_difference, names_below, tries_of
from tests.support.airflow_home import run_path
from tests.support.jobs import Jobs, assert_whole, named, one, tree

# The first test also waits for Airflow to be installed, and for every run.
pytestmark = pytest.mark.timeout(900)


# A task triggers the last but one, and the last runs until it is marked as failed.
SECOND_BATCH = ["holds/one", "parent/one", "unlike/one", "grouped/one", "limited/child", "marked/by-hand"]


def holds_a_journal(pid, airflow):
    """Whether a process or one below it has a journal open or mapped."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        process = Path(f"/proc/{pid}")
        held = (process / "maps").read_text() + " ".join(map(os.readlink, (process / "fd").iterdir()))
        children = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
        return str(airflow.journals.path) in held or any(holds_a_journal(child, airflow) for child in children)
    return True


@pytest.fixture(scope="module")
def runs(airflow):
    """Traces by DAG and run id. The runs of each batch go at once, and the first batch warms the API server."""
    before, traces = set(airflow.journals.trace_ids()), {}

    def run(*ids):
        for each in ids:
            airflow.trigger(*each.split("/"))
        for each in ids:
            airflow.finish(*each.split("/"))

    batches = ["orders/one", "orders/two", "waits/one", "failing/one"]
    # A supervisor that just misses its task's exit sleeps until the next heartbeat.
    prompt = {"AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": 2}
    with airflow.serving("scheduler", **prompt) as scheduler, airflow.serving("triggerer"):
        run(*batches)
        airflow.trigger("marked", "by-hand")
        run(*SECOND_BATCH[:-2])
        airflow.call("PATCH", run_path("marked", "by-hand"), {"state": "failed"})
        run("three/quick")
        (airflow.folder / "slow").touch()
        run("three/slow", "pooled/full", "capped/one")
        (airflow.folder / "slow").unlink()
        airflow.call("PATCH", "pools/warehouse", {"pool": "warehouse", "slots": 3, "include_deferred": False})
        run("pooled/roomy")
        for each in [*batches, *SECOND_BATCH, "three/quick", "three/slow", "pooled/full", "capped/one", "pooled/roomy"]:
            traces[each] = airflow.read(each)
        airflow.wait_until(lambda: not holds_a_journal(scheduler.pid, airflow), "the servers to let go of the runs")
    assert set(airflow.journals.trace_ids()) - before == {trace.trace_id for trace in traces.values()}
    return traces


def test_each_run_is_one_trace_with_airflows_own_id(airflow, runs):
    for full_id, trace in runs.items():
        dag_id, run_id = full_id.split("/")
        assert_whole(trace)
        assert (trace.name, trace.root.name, trace.root.text(names.RUN_ID)) == (dag_id, f"dag run {dag_id}", run_id)
        assert trace.status == ("error" if dag_id in ("failing", "marked") else "ok")
        where = f"dag_id = '{dag_id}' AND run_id = '{run_id}'"
        assert trace.trace_id in airflow.database.sql(f"SELECT context_carrier FROM dag_run WHERE {where}")
    assert airflow.journals.resolve("two") == runs["orders/two"].trace_id


def test_runs_at_once_keep_their_own_tasks_and_links(runs):
    first, second = runs["orders/one"], runs["orders/two"]
    assert first.start < second.end and second.start < first.end
    for trace in first, second:
        assert dependencies(trace) == ORDERS
        assert len(named(trace, "supervisor")) == 6


def test_a_try_has_its_phases(runs):
    trace = runs["orders/one"]
    step = tries_of(trace)["extract"]
    assert [span.name for span in trace.children(step)] == ["scheduled", "queued", "supervisor"]
    phases = {"task process", "task runner", "parse DAG file", "execute extract", "push XCom", "Airflow SetXCom"}
    assert phases <= names_below(trace, step), tree(trace)
    assert trace.children(tries_of(trace)["join"]) == []


def test_a_retry_follows_the_failed_try_after_its_delay(runs):
    trace = runs["orders/one"]
    failed, retry = tries_of(trace)["load"], tries_of(trace)["load#2"]
    assert (failed.error, retry.error) == ("the task failed", None)
    assert below(trace, failed, "execute load")[0].error.startswith("ValueError at ")
    assert below(trace, retry, "retry delay")[0].seconds > 1.9


def test_a_command_nests_in_its_task(runs):
    trace = runs["orders/one"]
    assert names.PROCESS in {span.role for span in below(trace, one(trace, "execute report"))}, tree(trace)


def test_airflows_calls_are_apart_from_the_users_and_no_secret_is_kept(airflow, runs):
    trace = runs["orders/one"]
    calls = [span for span in trace.spans if span.category in (names.DB, names.NETWORK)]
    assert [span.text(names.DB_QUERY_TEXT) for span in calls] == ["SELECT ?"]
    assert {span.category for span in named(trace, "Airflow API PATCH task-instances/run")} == {names.ORCHESTRATOR}
    assert b"hunter2" not in airflow.written_bytes()


def test_sensors_and_deferral(runs):
    trace = runs["waits/one"]
    tries = tries_of(trace)
    assert dependencies(trace) == {"again": [], "defers": [], "pokes": ["again", "defers"]}
    assert not [span.name for span in trace.spans if span.error]
    for task, pause in ("again", "until the next poke"), ("defers", "deferred"):
        assert len(below(trace, tries[task], "supervisor")) == 2
        assert below(trace, tries[task], pause)[0].seconds > 1, tree(trace)
    assert len(below(trace, tries["pokes"], "poke")) == 2
    assert one(trace, "execute pokes").category == names.BLOCKED


def test_a_deferral_needs_no_worker_before_or_after_it(runs):
    trace = runs["holds/one"]
    for step in tries_of(trace).values():
        assert len(below(trace, step, "supervisor")) == 1
        assert below(trace, step, "deferred")[0].seconds > 2, tree(trace)


def test_a_wait_for_another_dag_says_which_run_to_look_at(runs):
    found = finding(runs["parent/one"], "blocked_call")
    assert found.subject == "DAG limited" and "`jobtrace explain limited/child`" in found.advice


def test_a_tasks_own_limit_is_recorded(runs):
    for step in tries_of(runs["limited/child"]).values():
        assert (step.number(TASK_LIMIT), step.text(TASK_LIMIT_SETTING)) == (1, "max_active_tis_per_dag")


def test_a_run_marked_by_hand_ends_then(runs):
    trace = runs["marked/by-hand"]
    assert not trace.root_is_implied and trace.root.error == "the DAG run failed"
    assert one(trace, "after the run").end == one(trace, "supervisor").end


def test_unlike_tasks_have_no_straggler(runs):
    trace = runs["unlike/one"]
    assert {"task process slow", "task process quick"} <= names_below(trace, trace.root)
    explanation = explain(trace)
    assert "straggler" not in [found.cause for found in explanation.findings + explanation.minor_findings]


def test_a_mapped_group_links_by_index(runs):
    trace = runs["grouped/one"]
    needs = {task: needed for task, needed in dependencies(trace).items() if needed}
    assert needs == {"per.load[0]": ["per.work[0]"], "per.load[1]": ["per.work[1]"]}


def test_a_killed_task_fails_its_run(runs):
    trace = runs["failing/one"]
    assert trace.root.error == "the DAG run failed"
    assert tries_of(trace)["dies"].error == "the task failed"
    assert "killed by signal 9" in {span.error for span in named(trace, "task process")}


def test_top_level_code_is_named_by_its_line(runs):
    found = finding(runs["three/slow"], "top_level_code")
    assert (found.subject, found.seconds) == ("three.py:6", pytest.approx(6, rel=0.2))
    assert "Move three.py:6 into the task" in found.advice
    first = first_difference(runs["three/quick"], runs["three/slow"])
    assert (first.subject, first.seconds) == ("three.py:6", pytest.approx(6, rel=0.2))


def test_a_full_pool_is_named(airflow, runs):
    trace = runs["pooled/full"]
    found = finding(trace, "batch_queue")
    assert found.subject == "pool warehouse" and "which has 1" in found.evidence
    assert "airflow pools set warehouse" in found.advice
    longest = "SELECT max(extract(epoch FROM queued_dttm - scheduled_dttm)) FROM task_instance WHERE run_id = 'full'"
    waited = float(airflow.database.sql(longest))
    first = first_difference(runs["pooled/roomy"], trace)
    assert waited > 8 and (first.subject, first.seconds) == ("pool warehouse", pytest.approx(waited, rel=0.2))
    assert not any(span.text(names.WAIT_REASON) for span in runs["pooled/roomy"].spans)


def test_max_active_tasks_is_named(runs):
    assert "max_active_tasks" in [found.subject for found in explain(runs["capped/one"]).findings]


def test_little_is_unexplained(runs):
    for full_id, trace in runs.items():
        assert explain(trace).ledger[names.UNEXPLAINED] < 0.05 * trace.wall_s, full_id


def test_a_run_that_the_scheduler_has_yet_to_end_has_its_tasks(airflow, runs):
    trace = runs["three/quick"]
    so_far = [span for span in trace.spans if span.role not in (names.RUN, names.STEP) and span.name != "run queued"]
    partial = Trace(so_far)
    assert_whole(partial)
    assert [span.name for span in partial.children(partial.root)] == ["task a", "task b", "task c"]


def test_the_dag_processor_records_nothing(airflow):
    before = airflow.written_bytes()
    airflow.command("airflow", "dag-processor", "--num-runs", "1", AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES=1)
    assert airflow.written_bytes() == before


def test_an_import_agrees_with_the_traced_run(airflow, runs, tmp_path):
    jobs = Jobs(tmp_path)
    command = ("import", "airflow", "--url", airflow.url, "orders", "one")
    assert "AIRFLOW_CLI_TOKEN" in jobs.cli(*command, code=1, AIRFLOW_CLI_TOKEN="stale").stderr
    assert "404" in jobs.cli(*command[:-1], "none", code=1, AIRFLOW_CLI_TOKEN=airflow.token).stderr
    printed = [jobs.cli(*command, AIRFLOW_CLI_TOKEN=airflow.token).stdout for _ in range(2)]
    imported, traced = jobs.trace(), runs["orders/one"]
    assert printed == [f"{imported.trace_id}\n"] * 2
    assert dependencies(imported) == ORDERS
    for label, step in tries_of(imported).items():
        assert (step.start, step.end) == (tries_of(traced)[label].start, tries_of(traced)[label].end)
    phases = [span.name for span in imported.children(tries_of(imported)["load#2"])]
    assert phases == ["retry delay", "scheduled", "queued", "running"]


def test_saved_replies_import_in_any_order(airflow, runs, jobs):
    path = run_path("pooled", "full")
    replies = [airflow.call("GET", each) for each in (f"{path}/taskInstances", "dags/pooled/tasks", path)]
    jobs.cli("import", "airflow", *(jobs.write(f"{n}.json", json.dumps(reply)) for n, reply in enumerate(replies)))
    assert dependencies(jobs.trace()) == {"a": [], "b": [], "c": []}
    assert jobs.json("explain", "full")["ledger"]["queue"] > 7


def test_one_page_of_a_longer_reply_is_refused(airflow, runs, jobs):
    path = f"{run_path('pooled', 'full')}/taskInstances?order_by=id&limit=2&offset="
    pages = [jobs.write(f"{n}.json", json.dumps(airflow.call("GET", f"{path}{n}"))) for n in (0, 2)]
    assert "one page of 3 task instances" in jobs.cli("import", "airflow", pages[0], code=1).stderr
    jobs.cli("import", "airflow", *pages)
    assert sorted(tries_of(jobs.trace())) == ["a", "b", "c"]
