"""The job's own work where something else would be blamed: beside a cheap call, inside one, or in a pool's thread."""

import pytest

from jobtrace.analysis.explain import explain
from tests.support.remote import findings_of
from tests.support.web import run_web

SCORE = """
import asyncio, concurrent.futures as futures, logging, multiprocessing, sqlite3, sys, time
def score(size=20_000): return sum([number * number for number in range(size)])
def for_a_while(): return iter(lambda: time.process_time() < 2.5, False)
logging.basicConfig(filename="job.log", level="INFO"); fork = multiprocessing.get_context("fork")
database = sqlite3.connect(":memory:"); database.execute("CREATE TABLE scores (score)")
"""


@pytest.fixture(scope="module")
def web():
    with run_web() as url:
        yield url


def findings(jobs):
    """But for what a busy machine adds."""
    return [each for each in explain(jobs.trace()).findings if each.cause not in ("cpu_contention", "slow_imports")]


@pytest.mark.parametrize(
    "program",
    [
        "for _ in for_a_while():\n    score()\n    logging.info('done')",
        "for _ in for_a_while():\n    score()\n    database.execute('INSERT INTO scores VALUES (1)')",
        "database.executemany('INSERT INTO scores VALUES (?)', ((score(),) for _ in for_a_while()))",
        "with fork.Pool(2) as pool: list(pool.imap(abs, (score(300_000) for _ in for_a_while())))",
    ],
    ids=["beside a log line", "beside a query", "inside executemany", "feeding a pool"],
)
def test_computing_is_put_on_its_own_line(jobs, program):
    jobs.run(SCORE + program)
    first = findings(jobs)[0]
    assert (first.cause, first.subject) == ("hot_code", "job.py:2 in score")


def test_a_long_call_that_keeps_the_gil_is_not_put_on_the_line_after_it(jobs):
    program = """
import random, zlib
numbers, text = time.sleep(0.3) or [random.random() for _ in range(300_000)], random.randbytes(200_000)
for _ in iter(lambda: time.process_time() < 4, False):
    sorted(numbers)
    zlib.compress(text)
"""
    jobs.run(SCORE + program)
    first = findings(jobs)[0]
    assert first.subject == "job.py:10" and first.details["line_s"] > 0.6 * first.seconds


def test_a_busy_event_loop_is_not_blamed_on_its_calls(jobs, web):
    program = """
import aiohttp
async def work(session):
    for _ in for_a_while():
        await (await session.get(sys.argv[1])).read()
        score(500_000)
async def main():
    async with aiohttp.ClientSession() as session: await asyncio.gather(*[work(session) for _ in range(6)])
asyncio.run(main())
"""
    jobs.run(SCORE + program, web)
    ledger, first = explain(jobs.trace()).ledger, findings(jobs)[0]
    assert ledger["compute"] > ledger["network"]
    assert first.cause in ("hot_code", "event_loop_blocked")
    assert first.subject.startswith("job.py:2")


@pytest.mark.parametrize(
    "program",
    [
        "database.executemany('INSERT INTO scores VALUES (?)', (nap() for _ in range(15)))",
        "with fork.Pool(2) as pool: pool.map_async(abs, [1], callback=lambda _: nap(1.5)).get()",
    ],
    ids=["inside executemany", "in a pool's callback"],
)
def test_a_sleep_is_put_on_its_own_line(jobs, program):
    jobs.run(f"{SCORE}def nap(seconds=0.1): return (time.sleep(seconds),)\n{program}")
    first = findings(jobs)[0]
    assert (first.cause, first.subject) == ("blocked_call", "job.py:6")


def test_a_generator_that_makes_a_requests_body_is_not_the_networks_time(jobs, web):
    program = """
import urllib.request
body = (bytes(score(300_000) * 0) for _ in for_a_while())
urllib.request.urlopen(urllib.request.Request(sys.argv[1], body, {"Content-Length": "0"})).read()
"""
    jobs.run(SCORE + program, web)
    first = findings(jobs)[0]
    assert (first.cause, first.subject) == ("hot_code", "job.py:2 in score")


def test_a_pools_own_lock_around_a_slow_input_is_no_lock_wait(jobs):
    program = """from joblib import Parallel, delayed
def nap(): time.sleep(0.05)
Parallel(2, prefer="threads")(delayed(bool)(nap()) for _ in range(50))
"""
    jobs.run(SCORE + program)
    first = findings(jobs)[0]
    assert (first.cause, first.subject) == ("blocked_call", "job.py:7")
    assert explain(jobs.trace()).ledger["unexplained"] < 0.5


def test_threads_that_read_files_send_nothing_between_processes(jobs):
    program = """
def work(_): open(sys.executable, "rb").read(50_000), score()
with futures.ThreadPoolExecutor(4) as pool:
    for _ in for_a_while(): list(pool.map(work, range(200)))
"""
    jobs.run(SCORE + program)
    causes = [finding.cause for finding in findings(jobs)]
    assert causes
    assert "serialization" not in causes


def test_commands_of_a_millisecond_between_other_work_are_all_on_the_path(jobs):
    jobs.run("""
        import gzip, os, subprocess, time
        time.sleep(0.3)
        body = os.urandom(20_000).hex().encode()
        for _ in range(1000):
            gzip.compress(body)
            subprocess.check_output(["true"])
    """)
    run = explain(jobs.trace())
    found = {each.cause: each for each in run.findings + run.minor_findings}
    assert "1,000 runs of true" in found["slow_child"].evidence


def test_a_long_query_after_a_tight_loop_is_no_hot_line(jobs):
    jobs.run("""
        import sqlite3, time
        database, count = sqlite3.connect(":memory:"), "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
        while time.process_time() < 1.5:
            database.execute("SELECT ?", [sum(abs(each) for each in range(400))])
        database.execute(f"{count} LIMIT 8000000) SELECT sum(i) FROM n")
    """)
    assert "job.py:5" not in next(each for each in findings(jobs) if each.cause == "hot_code").evidence


def test_an_orms_own_work_goes_with_its_queries(jobs):
    jobs.run("""
        import sqlalchemy
        query = sqlalchemy.select(1)
        with sqlalchemy.create_engine("sqlite://").connect() as connection:
            for _ in range(60_000):
                connection.execute(query)
    """)
    found = findings_of(jobs.trace())["db_round_trips"]
    assert "Around the calls, the library computed for" in found.evidence


def test_a_call_that_waits_for_a_pools_results_passes_the_path_to_the_pool(jobs):
    program = """
def work(_): return (score(400_000) % 7,)
with multiprocessing.get_context("fork").Pool(2) as pool:
    database.executemany("INSERT INTO scores VALUES (?)", (row for row in pool.imap(work, range(240))))
"""
    jobs.run(SCORE + program)
    first = findings(jobs)[0]
    assert (first.cause, first.subject) == ("hot_code", "job.py:2 in score")


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("get('?delay=0.15')", "pool_queue"),
        ("[get('?delay=0.015') for _ in range(10)]", "remote_round_trips"),
        ("get(f'?fail=1&task={number}') or (time.sleep(0.15), get(f'?fail=1&task={number}'))", "retries"),
    ],
)
def test_a_pools_queue_does_not_hide_what_its_tasks_waste(jobs, web, task, cause):
    program = f"""import requests
def get(query): return requests.get(sys.argv[1] + "/page" + query).ok
list(futures.ThreadPoolExecutor(2).map(lambda number: {task}, range(16)))
"""
    jobs.run(SCORE + program, web)
    first = findings(jobs)[0]
    assert first.cause == cause and "job.py:" in first.evidence


def test_a_monitor_that_an_exit_handler_joins_holds_up_only_the_exit(jobs, web):
    program = """import atexit, requests, socket, threading
server = socket.create_server(("127.0.0.1", 0))
ours = socket.create_connection(server.getsockname())
def watch():
    while not stop:
        try: ours.recv(1)
        except TimeoutError: pass
stop, _ = [], ours.settimeout(1.8)
monitor = threading.Thread(target=watch, daemon=True)
monitor.start()
atexit.register(lambda: (stop.append(1), monitor.join()))
for _ in range(20): requests.get(sys.argv[1] + "/page?delay=0.05")
"""
    jobs.run(SCORE + program, web)
    assert explain(jobs.trace()).ledger["network"] > 0.85


def test_a_pool_of_busy_children_has_no_cpu_to_spare(jobs):
    program = """import os, subprocess
cpus = len(os.sched_getaffinity(0))
spin = ["sh", "-c", "i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done"]
list(futures.ThreadPoolExecutor(cpus).map(subprocess.run, [spin] * 8 * cpus))
"""
    jobs.run(SCORE + program)
    assert "pool_queue" not in [finding.cause for finding in findings(jobs)]


def test_threads_that_make_brief_system_calls_do_not_contend_for_the_gil(jobs):
    program = """import os
def draw(_):
    for _ in for_a_while(): os.urandom(1 << 14); time.sleep(0.00005)
list(futures.ThreadPoolExecutor(4).map(draw, range(4)))
"""
    jobs.run(SCORE + program)
    assert findings(jobs)[0].cause != "gil_contention"


def test_a_span_is_not_given_the_computing_that_came_before_it(jobs):
    program = """import jobtrace
for number in range(15):
    until = time.thread_time() + 0.003
    while time.thread_time() < until: pass
    with jobtrace.span(f"nap {number}"): time.sleep(0.006)
"""
    jobs.run(SCORE + program)
    naps = sorted(span.number("jobtrace.cpu_s") for span in jobs.trace().spans if span.name.startswith("nap"))
    assert naps[7] < 0.0015
