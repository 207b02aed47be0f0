"""Prefect with its real server."""

import subprocess
import urllib.request

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import conformance, needs, steps
from tests.support.envs import python_with
from tests.support.jobs import Jobs, assert_whole, named, one

QUIET = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_LOGGING_LEVEL": "CRITICAL",
}
SHOP = """
import asyncio, sqlite3, time
from prefect import flow, task
from prefect.task_runners import ProcessPoolTaskRunner, ThreadPoolTaskRunner

@task
def extract(password):
    time.sleep(0.2)
    return 2

@task(name="clean up")
async def clean(number):
    await asyncio.sleep(0.01)
    return number + 1

@task
def load(number):
    return sqlite3.connect(":memory:").execute("select ?", (number,)).fetchone()[0]

tries = []

@task(retries=1, retry_delay_seconds=0.3)
def flaky():
    tries.append(1)
    return 1 / (len(tries) - 1)

@task
def broken(password):
    raise ValueError(password)

@task
def pages():
    yield from (1, 2)

@task
def fetch(seconds):
    time.sleep(seconds)

@flow
async def audit():
    return await asyncio.gather(clean(1), clean(2))

@flow
def nightly():
    loaded = load.submit(clean.submit(extract.submit("hunter2"))).result()
    return loaded, flaky(), broken("hunter2", return_state=True).name, list(pages()), asyncio.run(audit())

@flow
def small():
    return load(extract.submit(""))

@flow(retries=1, retry_delay_seconds=1)
def again():
    tries.append(1)
    return 1 / (len(tries) - 1)

@task
def size(rows):
    return len(rows)

@flow
def large():
    return size([{"id": number} for number in range(20_000)])

@flow
def regions(seconds, tags=()):
    fetch.with_options(tags=tags).map([seconds] * 4).result()
"""


def project(folder, **env):
    needs.heavy("Prefect")
    jobs = Jobs(folder, python_with("prefect", "prefect>=3.9,<3.10"))
    jobs.environ.update(QUIET, PREFECT_HOME=str(folder / "home"), **env)
    jobs.write("shop.py", SHOP)
    return jobs


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    jobs = project(tmp_path_factory.mktemp("server"), PREFECT_SERVER_TASKS_TAG_CONCURRENCY_SLOT_WAIT_SECONDS="0.3")
    port = needs.free_port()
    jobs.url = f"http://127.0.0.1:{port}/api"
    argv = ["prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-services"]
    with subprocess.Popen(argv, cwd=jobs.folder, env=jobs.env(), stdout=subprocess.DEVNULL) as process:
        try:
            needs.wait_until(lambda: is_up(jobs.url), "Prefect's server", timeout=280)
            yield jobs
        finally:
            process.terminate()


def is_up(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health").close()
    except OSError:
        return False
    return True


@pytest.fixture
def shop(server, tmp_path):
    return project(tmp_path, PREFECT_API_URL=server.url)


@pytest.fixture(scope="module")
def nightly(server, tmp_path_factory):
    jobs = project(tmp_path_factory.mktemp("nightly"), PREFECT_API_URL=server.url)
    return jobs, jobs.run("import shop; print(shop.nightly())"), jobs.trace()


@pytest.fixture(scope="module")
def many(server, tmp_path_factory):
    """Each flow but the first of a process is a run of its own. They are here by name."""
    jobs = project(tmp_path_factory.mktemp("many"), PREFECT_API_URL=server.url)
    jobs.run("""
        from shop import *

        if __name__ == "__main__":
            from opentelemetry import trace
            from opentelemetry.sdk.trace import TracerProvider
            from prefect.client.orchestration import get_client
            from prefect.settings import temporary_settings

            small(), again(), large()
            for name, seconds, workers in ("quick", 0, 4), ("slow", 5, 4), ("wide", 1.5, 4), ("narrow", 1.5, 1):
                regions.with_options(name=name, task_runner=ThreadPoolTaskRunner(workers))(seconds)
            with get_client(sync_client=True) as client:
                client.create_concurrency_limit("warehouse", 1)
            regions.with_options(name="limited")(0.5, ["warehouse"])
            small.with_options(name="processes", task_runner=ProcessPoolTaskRunner(1))()
            trace.set_tracer_provider(TracerProvider())
            small.with_options(name="on")()
            with temporary_settings({"cloud.enable_orchestration_telemetry": False}):
                small.with_options(name="off")()
    """)
    for trace in jobs.traces():
        assert_whole(trace)
    return {trace.name.removeprefix("flow "): trace for trace in jobs.traces()}


def test_tasks_are_steps_of_their_flow_with_links(nightly):
    _, _, trace = nightly
    assert [(trace.parent(step).name, step.name, steps.needs(trace, step)) for step in steps.steps(trace)] == [
        ("run nightly", "task extract", []),
        ("run nightly", "task clean up", ["task extract"]),
        ("run nightly", "task load", ["task clean up"]),
        ("run nightly", "task flaky", []),
        ("run nightly", "task broken", []),
        ("run nightly", "task pages", []),
        ("run audit", "task clean up", []),
        ("run audit", "task clean up", []),
    ]
    assert trace.parent(one(trace, "flow audit")).name == "run nightly"
    assert not [span.name for span in trace.spans if span.role == names.TASK or names.SCOPE in span.attributes]
    explained = explain(trace)
    # That thread may well be one of those that held the GIL.
    waits = [each for each in explained.findings + explained.minor_findings if each.cause != "gil_contention"]
    assert not any("heartbeat" in each.evidence for each in waits)
    assert named(trace, "wait for upstream") and steps.waits(trace, one(trace, "task load")) == 0


def test_retries_and_failures_keep_no_message(nightly):
    jobs, _, trace = nightly
    assert [bool(span.error) for span in named(trace, "run flaky")] == [True, False]
    assert one(trace, "task flaky").number(names.ATTEMPTS) == 2 and named(trace, "retry delay")
    assert [(step.name, step.text(names.ERROR_TYPE)) for step in steps.steps(trace) if step.error] == [
        ("task broken", "ValueError")
    ]
    assert b"hunter2" not in jobs.written_bytes()


def test_prefects_api_calls_are_apart_from_the_users(nightly):
    _, _, trace = nightly
    assert {span.text(names.DB_SYSTEM) for span in trace.spans if span.category in names.CALLS} == {"sqlite"}
    assert named(trace, "Prefect API") and not any(span.error for span in named(trace, "Prefect API"))


def test_the_output_is_the_same_untraced_and_the_flow_runs_id_finds_the_trace(nightly):
    jobs, traced, trace = nightly
    untraced = jobs.command(jobs.python, "job.py", JOBTRACE="0")
    assert (traced.stdout, traced.stderr) == (untraced.stdout, untraced.stderr)
    run_id = one(trace, "flow nightly").text("jobtrace.prefect.run_id")
    assert jobs.json("explain", run_id)["trace_id"] == trace.trace_id


def test_the_server_records_nothing(server, nightly):
    assert server.traces() == []


def test_diff_names_a_slow_task(many):
    found = steps.first_cause(many["quick"], many["slow"])
    assert found.cause == "blocked_call" and found.subject.startswith("task fetch: shop.py:")
    assert found.seconds == pytest.approx(5, rel=0.2)


def test_diff_names_too_few_workers(many):
    found = steps.first_cause(many["wide"], many["narrow"])
    assert found.cause in steps.QUEUEING and "fetch" in found.subject
    assert "max_workers of the flow's task runner from 1." in found.advice
    # The wait also holds what Prefect did around the three tasks ahead, which depends on the machine.
    waited = max(steps.waits(many["narrow"], step) for step in steps.steps(many["narrow"]))
    assert waited > 4 and 0.8 * 4.5 < found.seconds < 1.2 * waited


def test_a_flows_retry_delay_is_named(many):
    found = steps.finding(many["again"], "retries")
    assert found.subject == "flow again: retry delay" and "retry_delay_seconds" in found.advice


def test_going_through_large_arguments_is_named(many):
    found = steps.finding(many["large"], "serialization")
    assert found.subject == "size" and "quote()" in found.advice


def test_a_full_concurrency_limit_is_named(many):
    explained = explain(many["limited"])
    advice = [each.advice for each in explained.findings + explained.minor_findings if each.cause in steps.QUEUEING]
    assert advice and all("concurrency limit on the task's tags (warehouse)" in each for each in advice)


def test_a_task_in_another_process_joins(many):
    trace = many["processes"]
    extract, load = steps.steps(trace)
    assert extract.number(names.PID) != load.number(names.PID) and steps.needs(trace, load) == ["task extract"]
    assert trace.parent(extract).name == "task extract"


def test_prefects_own_spans_nest_in_the_steps_and_are_not_needed(many):
    on, off = many["on"], many["off"]
    own = [on.parent(span).name for span, _ in on.walk() if span.text(names.SCOPE) == "prefect"]
    assert own == ["flow on", "task extract", "task load"]
    assert not [span for span in off.spans if names.SCOPE in span.attributes]
    for trace in on, off:
        assert [steps.needs(trace, step) for step in steps.steps(trace)] == [[], ["task extract"]]


def test_a_temporary_server_is_a_finding(server, tmp_path):
    jobs = project(tmp_path, PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="200")
    # Its database is ready, which spares the migrations.
    jobs.run("import shop; shop.small()", PREFECT_HOME=server.environ["PREFECT_HOME"])
    explained = explain(jobs.trace())
    (found,) = [each for each in explained.findings if each.cause == "temporary_server"]
    assert "PREFECT_API_URL" in found.advice


def test_conformance(shop):
    conformance.check(shop, conformance.manifest("prefect").tested[0].modules, "import shop; print(shop.small())")
