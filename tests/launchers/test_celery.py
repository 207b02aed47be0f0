"""Celery with real workers, and a real Redis as their broker and result backend."""

import contextlib
import json
import socket
import subprocess

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import conformance, needs, steps
from tests.support.clusters import WithWorkers
from tests.support.envs import python_with
from tests.support.jobs import assert_whole, named, one

SHOP = """
import os, sqlite3, time
from celery import Celery

app = Celery("shop", broker=os.environ["BROKER"], backend=os.environ["BROKER"])
app.conf.worker_prefetch_multiplier = 1

@app.task
def add(a, b):
    return a + b

@app.task
def total(numbers):
    return sqlite3.connect(":memory:").execute("select ?", (sum(numbers),)).fetchone()[0]

@app.task
def fetch(seconds):
    time.sleep(seconds)

@app.task(bind=True)
def flaky(self, delay):
    if not self.request.retries:
        raise self.retry(exc=KeyError("hunter2"), countdown=delay)
    return "second time"

@app.task(rate_limit="4/s")
def notify():
    pass

@app.task
def size(text):
    return len(text)

@app.task
def broken(password):
    raise ValueError(password)

@app.task(bind=True)
def headers(self):
    return self.request.headers

@app.task
def delegate():
    return add.delay(1, 1).id

def execute_workload():
    return "ran"

execute_workload.__module__ = "airflow.providers.celery.executors.celery_executor_utils"
execute_workload = app.task(name="execute_workload")(execute_workload)
"""
CANVAS = """
from celery import chord
from shop import *

print((add.s(1, 2) | add.s(3)).delay().get(60))
print(chord([add.s(1, 1), add.s(2, 2)], total.s()).delay().get(60))
print(flaky.delay(0.3).get(60))
print(repr(broken.delay("hunter2").get(60, propagate=False)))
print(headers.apply_async(headers={"mine": 1}).get(60), headers.delay().get(60))
print(app.AsyncResult(delegate.delay().get(60)).get(60))
print(add.apply((4, 5)).get())
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    port = needs.free_port()
    argv = [needs.program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(argv, cwd=tmp_path_factory.mktemp("redis")):
        needs.wait_until(lambda: is_listening(port), "Redis")
        yield f"redis://127.0.0.1:{port}"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(argv, **options):
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def shop(tmp_path_factory, broker):
    needs.heavy("Celery")
    jobs = WithWorkers(tmp_path_factory.mktemp("shop"), python_with("celery", "celery[redis]>=5.7,<5.8"))
    jobs.environ.update(BROKER=broker, C_FORCE_ROOT="1")
    jobs.write("shop.py", SHOP)
    worker = ["celery", "-A", "shop", "worker", "--without-mingle", "--without-gossip", "--loglevel", "CRITICAL"]
    with (
        jobs.serving(*worker, "-n", "forks@test", "-Q", "celery", "-c", "1"),
        jobs.serving(*worker, "-n", "threads@test", "-Q", "wide", "-c", "4", "-P", "threads"),
    ):
        # Both are up once they have answered.
        jobs.new_runs("from shop import *\nfor q in 'celery', 'wide': add.apply_async((1, 1), queue=q).get(200)")
        yield jobs


@pytest.fixture(scope="module")
def canvas(shop):
    (trace,) = shop.new_runs(CANVAS)
    assert_whole(trace)
    return trace, shop.output


def test_idle_workers_record_nothing(shop):
    assert [trace.name for trace in shop.traces() if not steps.steps(trace)] == []


def test_tasks_join_the_publishers_run_with_links(canvas):
    trace, _ = canvas
    found = [(step.name, steps.needs(trace, step)) for step in steps.steps(trace) if step.links]
    assert found == [
        ("task shop.add", ["task shop.add"]),
        ("task shop.total", ["task shop.add"]),
        ("task shop.flaky", ["task shop.flaky"]),
    ]
    parents = [trace.parent(step).name for step in steps.steps(trace)]
    assert sorted(parents) == ["job.py"] * 12 + ["task shop.delegate"]
    assert one(trace, "task shop.total").number(names.PID) != trace.root.number(names.PID)


def test_retries_and_failures_keep_no_message(shop, canvas):
    trace, _ = canvas
    first, second = named(trace, "task shop.flaky")
    assert (first.text(names.ERROR_TYPE), first.text("jobtrace.celery.state")) == ("KeyError", "RETRY")
    assert second.error is None and second.number(names.JOB_ATTEMPT) == 2
    assert 0 < one(trace, "retry delay").seconds <= 0.35
    assert one(trace, "task shop.broken").text(names.ERROR_TYPE) == "ValueError"
    assert b"hunter2" not in shop.written_bytes()


def test_the_brokers_traffic_is_apart_from_the_tasks_queries(canvas):
    trace, _ = canvas
    calls = [span for span in trace.spans if span.category in names.CALLS and names.DB_OWNER not in span.attributes]
    assert {span.text(names.DB_SYSTEM) for span in calls} == {"sqlite"}
    assert one(trace, "publish shop.broken").text(names.DB_OWNER) == "celery"


def test_an_untraced_publisher_gets_the_same_results_and_a_run_for_each_task(shop, canvas):
    runs = shop.new_runs(CANVAS, JOBTRACE="0")
    assert shop.output == canvas[1]
    for run in runs:
        assert_whole(run)
    retried = next(run for run in runs if run.name == "shop.flaky")
    first, second = steps.steps(retried)
    assert shop.json("explain", first.text("messaging.message.id"))["trace_id"] == second.trace_id


def test_airflows_task_starts_no_run_and_a_bad_header_does_no_harm(shop):
    source = """
        from shop import *
        print(execute_workload.delay().get(60))
        parent = "00-" + "ab" * 16 + "-" + "cd" * 8 + "-01"
        for header in ("text", {"traceparent": 7, "sent": "1"}, {"traceparent": parent, "sent": "-1", "after": "x"}):
            print(add.apply_async((1, 1), headers={"jobtrace": header}).get(60))
    """
    runs = shop.new_runs(source, JOBTRACE="0")
    assert shop.output.split() == ["ran", "2", "2", "2"]
    assert [[step.name for step in steps.steps(run)] for run in runs] == [["task shop.add"]] * 3
    assert all(run.wall_s < 60 for run in runs)


def test_diff_finds_planted_causes(shop):
    source = """
        from celery import group
        from shop import *

        group(fetch.s({}) for _ in range(4)).apply_async(queue={!r}).get(100, interval=0.01)
    """
    variants = (0, "wide"), (2, "wide"), (1, "wide"), (1, "celery")
    quick, slow, wide, narrow = (run for each in variants for run in shop.new_runs(source.format(*each)))
    # What a worker does after its last task is no part of the run.
    assert all(run.end - run.root.end < 0.5e9 for run in (quick, slow, wide, narrow))
    found = steps.first_cause(quick, slow)
    assert found.cause == "blocked_call" and found.subject.startswith("task shop.fetch: shop.py:")
    assert found.seconds == pytest.approx(2, rel=0.2)
    found = steps.first_cause(wide, narrow)
    assert found.cause in steps.QUEUEING and "shop.fetch" in found.subject
    assert found.seconds == pytest.approx(3, rel=0.2)
    assert "--concurrency of the workers on queue celery" in found.advice
    assert max(steps.waits(narrow, step) for step in steps.steps(narrow)) > 2.5


def test_a_retrys_delay_has_celerys_advice(canvas):
    found = steps.finding(canvas[0], "retries")
    assert found.subject == "task shop.flaky: retry delay" and "retry_backoff" in found.advice
    assert "after 1 failure with KeyError" in found.evidence


def test_a_rate_limit_is_no_want_of_workers(shop):
    program = "from shop import *\nfor sent in [notify.apply_async(queue='wide') for _ in range(10)]: sent.get(60)"
    found = steps.finding(shop.new_runs(program)[0], "batch_queue")
    assert "rate_limit of 4 a second" in found.evidence and "--concurrency" not in found.advice


def test_a_replay_shortens_the_wait_for_results_along_with_the_tasks(shop):
    (trace,) = shop.new_runs("from shop import *\nfor _ in range(4): fetch.apply_async([0.6], queue='wide').get(60)")
    found = steps.finding(trace, "serial_tasks")
    assert "send them as a group" in found.advice and found.remedies[0].saves_s > 0.7 * found.seconds


def test_large_messages_are_no_want_of_workers(shop):
    (trace,) = shop.new_runs("from shop import *\nsize.apply_async(['x' * 20_000_000], queue='wide').get(60)")
    found = steps.finding(trace, "serialization")
    assert found.subject == "shop.size" and "out of the broker" in found.advice
    assert found.details["bytes_per_task"] == pytest.approx(20e6, rel=0.01)


def test_a_wait_for_work_that_is_not_traced_is_not_celerys_overhead(shop):
    source = """
        from shop import *
        try:
            add.apply_async((1, 1), queue="nobody").get(1)
        except Exception:
            pass
    """
    (trace,) = shop.new_runs(source)
    explained = explain(trace)
    (found,) = [each for each in explained.findings + explained.minor_findings if each.cause == "blocked_call"]
    assert found.subject == "wait for result" and found.seconds > 0.5


def test_many_tasks_share_a_journal_that_an_idle_worker_closes(shop):
    source = "from shop import *\nprint(sum(each.get(100) for each in [add.delay(1, 1) for _ in range(60)]))"
    (trace,) = shop.new_runs(source)
    assert json.loads(shop.output) == 120 and len(steps.steps(trace)) == 60
    assert len(named(trace, "publish shop.add")) < 60
    assert len(list((shop.journals.path / trace.trace_id).glob("*.jsonl"))) < 30


def test_conformance(shop):
    program = "from shop import *\nprint(add.delay(1, 2).get(60), add.apply((1, 2)).get())"
    conformance.check(shop, conformance.manifest("celery").tested[0].modules, program)
