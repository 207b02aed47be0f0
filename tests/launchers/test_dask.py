"""Dask distributed: a LocalCluster, and a scheduler and workers that were started from the command line."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import conformance, needs, steps
from tests.support.clusters import Isolated
from tests.support.envs import python_with
from tests.support.jobs import named, one

SHOP = """
import os, sqlite3, time
import dask
from distributed import Client

def fetch(seconds, number=0):
    time.sleep(seconds)

def extract(password):
    return b"x" * 2_000_000

def load(*parts):
    return sqlite3.connect(":memory:").execute("select ?", (sum(map(len, parts)),)).fetchone()[0]

def flaky(path):
    if not os.path.exists(path):
        open(path, "w").close()
        raise KeyError("hunter2")
    os.remove(path)
    return "second time"

def square(number):
    return number * number
"""
SCHEDULER = "tcp://127.0.0.1:8786"
PLANTED = f"""
from shop import *

with Client("{SCHEDULER}") as client:
    client.gather(client.map(fetch, [{{}}] * 4, pure=False, workers=[{{!r}}]))
"""
LOCAL = """
from shop import *

if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50) as client:
        parts = [client.submit(extract, "hunter2", workers=[name], pure=False) for name in (0, 1)]
        print(client.submit(load, *parts, client.scatter(b"abc")).result())
        print(client.submit(flaky, "tried", retries=1).result())
        print(repr(client.submit(int, "hunter2").exception()))
        print(dask.delayed(sum)([dask.delayed(square)(number) for number in range(200)]).compute())
"""


def project(folder, network):
    needs.heavy("Dask")
    jobs = Isolated(folder, python_with("dask", "distributed>=2026.11,<2026.12"), network)
    jobs.environ.update(DASK_TEMPORARY_DIRECTORY=str(folder), DASK_LOGGING__DISTRIBUTED="critical", PYTHONPATH=".")
    jobs.write("shop.py", SHOP)
    return jobs


@pytest.fixture(scope="module")
def local(tmp_path_factory, network):
    jobs = project(tmp_path_factory.mktemp("local"), network)
    return jobs, jobs.run(LOCAL), jobs.trace()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, network):
    jobs = project(tmp_path_factory.mktemp("cluster"), network)
    options = ["--host", "127.0.0.1", "--no-dashboard"]
    worker = ["dask", "worker", SCHEDULER, *options, "--no-nanny"]
    with (
        jobs.serving("dask", "scheduler", *options),
        jobs.serving(*worker, "--name", "wide", "--nthreads", "4"),
        jobs.serving(*worker, "--name", "narrow", "--nthreads", "1"),
    ):
        source = f"""
            import jobtrace
            from shop import *

            def fetch_all(seconds, **options):
                client.gather(client.map(fetch, seconds, pure=False, **options))

            with Client("{SCHEDULER}", timeout=200) as client:
                client.wait_for_workers(2)
                fetch_all([0.1] * 5)
                with jobtrace.run("skewed"):
                    fetch_all([0.2, 0.2, 0.2, 3], workers=["wide"])
                with jobtrace.run("serial"):
                    for number in range(5):
                        client.submit(fetch, 0.5, number).result()
                with jobtrace.run("large"):
                    part = client.submit(len, list(range(300_000)))
                    client.gather(client.map(lambda data: 0, [letter * 300_000 for letter in "abc"]))
                    part.result()
                with jobtrace.run("tiny"):
                    client.gather(client.map(square, range(2000)))
        """
        runs = jobs.runs_by_name(source, JOBTRACE_SERVICE="1")
        for name, seconds, worker in ("quick", 0, "wide"), ("slow", 2, "wide"), ("narrow", 2, "narrow"):
            (runs[name],) = jobs.new_runs(PLANTED.format(seconds, worker))
        yield jobs, runs


def test_tasks_fold_by_function_and_link_to_their_inputs(local):
    _, _, trace = local
    load = one(trace, "task load")
    assert trace.parent(load) is trace.root and load.number(names.PID) != trace.root.number(names.PID)
    assert steps.needs(trace, load) == ["task extract"] * 2
    assert names.DB in {span.category for span in trace.children(load)}
    squares = steps.tasks(trace, "square")
    assert steps.number_of(squares) == 200 and len(squares) < 100


def test_moving_data_has_spans(local):
    _, _, trace = local
    moved = named(trace, "fetch inputs of load")
    assert sum(span.number("jobtrace.dask.bytes") for span in moved) >= 2_000_000
    assert named(trace, "scatter") and named(trace, "fetch results")


def test_retries_and_failures_keep_no_message(local):
    jobs, _, trace = local
    first, second = named(trace, "task flaky")
    assert first.text(names.ERROR_TYPE) == "KeyError" and second.error is None
    assert second.number(names.JOB_ATTEMPT) == 2 and steps.needs(trace, second) == ["task flaky"]
    assert one(trace, "task int").text(names.ERROR_TYPE) == "ValueError"
    assert b"hunter2" not in jobs.written_bytes()


def test_the_output_is_the_same_untraced(local):
    jobs, traced, _ = local
    untraced = jobs.command(jobs.python, "job.py", JOBTRACE="0")
    assert (traced.stdout, traced.stderr) == (untraced.stdout, untraced.stderr)


def test_idle_servers_record_nothing(cluster):
    jobs, runs = cluster
    assert len(jobs.traces()) == len(runs) == 7


def test_diff_names_a_slow_task(cluster):
    _, runs = cluster
    found = steps.first_cause(runs["quick"], runs["slow"])
    assert (found.cause, found.subject) == ("blocked_call", "task fetch: shop.py:6")
    assert found.seconds == pytest.approx(2, rel=0.2)


def test_diff_names_too_few_threads(cluster):
    _, runs = cluster
    found = steps.first_cause(runs["slow"], runs["narrow"])
    assert (found.cause, found.subject) == ("pool_queue", "fetch") and "threads_per_worker" in found.advice
    assert found.seconds == pytest.approx(6, rel=0.2)


def test_the_general_rules_speak_of_dasks_tasks(cluster):
    _, runs = cluster
    found = steps.finding(runs["skewed"], "straggler")
    assert (found.subject, found.seconds) == ("fetch", pytest.approx(3 - 3.6 / 4, rel=0.2))
    found = steps.finding(runs["serial"], "serial_tasks")
    assert (found.subject, found.seconds) == ("fetch", pytest.approx(2, rel=0.2)) and "client.map()" in found.advice
    found = steps.finding(runs["tiny"], "task_overhead")
    assert (found.subject, found.details["tasks"]) == ("square", 2000) and "partitions" in found.advice


def test_a_graphs_size_counts_once_and_large_arguments_are_named(cluster):
    trace = cluster[1]["large"]
    sizes = [span.number("jobtrace.task.argument_bytes") for span in steps.tasks(trace, "lambda")]
    assert sum(sizes) == pytest.approx(900_000, rel=0.01)
    explained = explain(trace)
    (found,) = [each for each in explained.findings + explained.minor_findings if "their arguments" in each.evidence]
    assert found.subject == "len" and "scatter()" in found.advice


def test_a_local_clusters_start_is_not_called_a_pools(tmp_path, network):
    # Of workers that start together, the run may wait for only one. It takes three starts to make this finding.
    jobs = project(tmp_path, network)
    jobs.run("""
        from shop import *

        for number in range(3) if __name__ == "__main__" else ():
            with Client(n_workers=1, host="127.0.0.1", dashboard_address=None, silence_logs=50) as client:
                client.submit(square, number).result()
    """)
    assert "cluster that is already running" in steps.finding(jobs.trace(), "process_startup").advice


def test_an_untraced_worker_and_a_bad_annotation_do_no_harm(cluster):
    jobs, _ = cluster
    source = f"""
        from shop import *

        with Client("{SCHEDULER}") as client:
            # Dask takes a name that it doesn't know yet for a host's, and then any worker on that host will do.
            client.wait_for_workers(3)
            print(client.submit(square, 3, workers=["plain"]).result())
            with dask.annotate(jobtrace={{"traceparent": 7}}):
                print(client.submit(square, 4, workers=["wide"]).result())
    """
    worker = ["dask", "worker", SCHEDULER, "--host", "127.0.0.1", "--no-dashboard", "--no-nanny", "--name", "plain"]
    with jobs.serving(*worker, JOBTRACE="0"):
        (trace,) = jobs.new_runs(source)
        assert jobs.output.split() == ["9", "16"] and len(steps.tasks(trace, "square")) == 1
        assert jobs.new_runs(source, JOBTRACE="0") == [] and jobs.output.split() == ["9", "16"]


def test_conformance(cluster):
    program = f"from shop import *\nwith Client('{SCHEDULER}') as client: print(client.submit(square, 3).result())"
    conformance.check(cluster[0], conformance.manifest("dask").tested[0].modules, program)
