"""Ray, in a network namespace that has only loopback."""

import re
import tempfile

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import conformance, needs, steps
from tests.support.clusters import Isolated
from tests.support.envs import python_with
from tests.support.jobs import named, one

SHOP = """
import os, sqlite3, time
import ray

def start():
    ray.init(num_cpus=4, object_store_memory=100 << 20, include_dashboard=False, log_to_driver=False)

@ray.remote
def fetch(seconds):
    time.sleep(seconds)

@ray.remote
def extract(password):
    return b"x" * 2_000_000

@ray.remote
def load(*parts):
    return sqlite3.connect(":memory:").execute("select ?", (sum(map(len, parts)),)).fetchone()[0]

@ray.remote(max_retries=1, retry_exceptions=True)
def flaky(path):
    if not os.path.exists(path):
        open(path, "w").close()
        raise KeyError("hunter2")
    os.remove(path)
    return "second time"

@ray.remote
def broken(password):
    raise ValueError(password)

@ray.remote
def square(number):
    return number * number

@ray.remote
def keywords(**given):
    return [(type(name).__name__, name, value) for name, value in given.items()]

@ray.remote
def delegate():
    return ray.get(keywords.remote(inner=1))

@ray.remote
def pages(number):
    for page in range(number):
        yield page

@ray.remote
class Counter:
    def __init__(self, first):
        self.number = first

    def add(self):
        self.number += 1
        return self.number

@ray.remote
class Waiter:
    async def echo(self, word):
        return word

    async def refuse(self, word):
        raise KeyError(word)
"""
NIGHTLY = """
from shop import *

start()
print(ray.get(load.remote(extract.remote("hunter2"), extract.remote("hunter2"), ray.put(b"abc"))))
print(ray.get(flaky.remote(os.path.abspath("tried"))))
try:
    ray.get(broken.remote("hunter2"))
except ValueError as error:
    print(error)
print(sum(ray.get([square.remote(number) for number in range(300)])))
print(ray.get(keywords.remote(b=1, a=2)), ray.get(delegate.remote()), ray.get(list(pages.remote(2))))
counter, waiter = Counter.remote(1), Waiter.remote()
print(ray.get(counter.add.remote()), ray.get(waiter.echo.remote("word")))
try:
    ray.get(waiter.refuse.remote("word"))
except KeyError as error:
    print(str(error).count("File"), str(error).splitlines()[-1])
print(ray.get(load.remote(list(range(100_000)))))
plain = {"env_vars": {"JOBTRACE": "0"}}
print(ray.get([keywords.options(runtime_env=plain).remote(b=1, a=2), load.options(runtime_env=plain).remote("ab")]))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, network):
    needs.heavy("Ray")
    python = python_with("ray", "ray>=2.61,<2.62")
    # Its sockets' paths must be short.
    with tempfile.TemporaryDirectory() as short:

        def make(name):
            jobs = Isolated(tmp_path_factory.mktemp(name), python, network)
            # With this file, Ray doesn't ask which cloud it is in.
            jobs.write("ray_bootstrap_config.yaml", "provider: {type: local}")
            jobs.environ.update(HOME=str(jobs.folder), RAY_TMPDIR=short, RAY_USAGE_STATS_ENABLED="0")
            jobs.write("shop.py", SHOP)
            return jobs

        yield make


@pytest.fixture(scope="module")
def nightly(project):
    jobs = project("nightly")
    # Being strict would leave jobtrace's frames in the task's traceback.
    return jobs, jobs.run(NIGHTLY, _JOBTRACE_STRICT=None), jobs.trace()


@pytest.fixture(scope="module")
def runs(project):
    source = """
        import jobtrace
        from shop import *

        start()
        ray.get([fetch.remote(1) for _ in range(4)])
        with jobtrace.run("skewed"):
            ray.get([fetch.remote(each) for each in (0.2, 0.2, 0.2, 3)])
        with jobtrace.run("serial"):
            for _ in range(4):
                ray.get(fetch.remote(0.5))
    """
    jobs = project("runs")
    runs = jobs.runs_by_name(source, JOBTRACE_SERVICE="1")
    planted = "from shop import *\nstart()\nray.get([fetch.options(num_cpus={}).remote({}) for _ in range(4)])"
    # Ray's own start varies by a second from run to run.
    for name, cpus, seconds in ("quick", 1, 0), ("slow", 1, 6), ("narrow", 4, 6):
        (runs[name],) = jobs.new_runs(planted.format(cpus, seconds))
    return runs


def test_tasks_fold_by_function_and_link_to_their_inputs(nightly):
    _, _, trace = nightly
    load, _ = named(trace, "task load")
    assert trace.parent(load) is trace.root and load.number(names.PID) != trace.root.number(names.PID)
    assert steps.needs(trace, load) == ["task extract"] * 2 and len(load.links) == 2
    assert names.DB in {span.category for span in trace.children(load)}
    squares = steps.tasks(trace, "square")
    assert steps.number_of(squares) == 300 and len(squares) < 150
    assert [trace.parent(span).name for span in steps.tasks(trace, "keywords")] == ["job.py", "task delegate"]
    assert named(trace, "task Counter.__init__") and named(trace, "task Counter.add") and named(trace, "put object")


def test_generators_and_async_methods_are_tasks(nightly):
    _, _, trace = nightly
    assert named(trace, "task pages") and names.QUEUED_S in one(trace, "task Waiter.echo").attributes


def test_a_task_has_the_size_of_its_arguments(nightly):
    _, _, trace = nightly
    assert 300_000 < named(trace, "task load")[1].number("jobtrace.task.argument_bytes") < 600_000


def test_retries_and_failures_keep_no_message(nightly):
    jobs, _, trace = nightly
    first, second = named(trace, "task flaky")
    assert first.text(names.ERROR_TYPE) == "KeyError" and second.error is None
    assert second.number(names.JOB_ATTEMPT) == 2 and steps.needs(trace, second) == ["task flaky"]
    assert [span.name for span, _ in trace.walk() if span.error] == ["task flaky", "task broken", "task Waiter.refuse"]
    assert b"hunter2" not in jobs.written_bytes()


def test_rays_servers_are_left_out(nightly):
    _, _, trace = nightly
    assert [span.name for span in trace.spans if span.role == names.PROCESS] == ["job.py"]
    assert one(trace, "start Ray").category == names.STARTUP
    explained = explain(trace)
    assert not any("dashboard" in each.evidence for each in explained.findings + explained.minor_findings)


def test_the_output_is_the_same_untraced(nightly):
    def steady(result):
        """Less process ids, and Ray's own log, which has times and comes in any order."""
        return re.sub(r"(?s)pid=\d+|\S+\(raylet\).*?'hunter2'\n", "", result.stdout)

    jobs, traced, _ = nightly
    assert "jobtrace" not in traced.stderr
    assert steady(traced) == steady(jobs.command(jobs.python, "job.py", JOBTRACE="0"))


def test_diff_names_a_slow_task(runs):
    found = steps.first_cause(runs["quick"], runs["slow"])
    assert (found.cause, found.subject) == ("blocked_call", "task fetch: shop.py:9")
    assert found.details["b_s"] - found.details["a_s"] == pytest.approx(6, rel=0.2)
    # Ray's own start may have been seconds quicker in the slow run.
    assert found.seconds == pytest.approx(min(6, runs["slow"].wall_s - runs["quick"].wall_s), rel=0.2)


def test_diff_names_tasks_that_ask_for_too_many_cpus(runs):
    found = steps.first_cause(runs["slow"], runs["narrow"])
    assert (found.cause, found.subject) == ("pool_queue", "fetch") and "num_cpus" in found.advice
    assert found.details["b_s"] - found.details["a_s"] == pytest.approx(18, rel=0.2)
    assert found.seconds == pytest.approx(min(18, runs["narrow"].wall_s - runs["slow"].wall_s), rel=0.2)


def test_the_general_rules_speak_of_rays_tasks(runs):
    found = steps.finding(runs["skewed"], "straggler")
    assert (found.subject, found.seconds) == ("fetch", pytest.approx(3 - 3.6 / 4, rel=0.2))
    found = steps.finding(runs["serial"], "serial_tasks")
    assert (found.subject, found.seconds) == ("fetch", pytest.approx(1.5, rel=0.2)) and "ray.get()" in found.advice


def test_conformance(project):
    program = "from shop import *\nstart()\nprint(ray.get(square.remote(3)))"
    conformance.check(project("conformance"), conformance.manifest("ray").tested[0].modules, program)
