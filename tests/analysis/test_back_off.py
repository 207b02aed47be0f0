"""Failures that are no request's: a plain socket's, a database's and a command's."""

import pytest

from jobtrace.analysis.explain import explain
from tests.support.findings import causes

OPENING = """
import queue, socket, sqlite3, subprocess, threading, time
unheard = socket.socket(); unheard.bind(("127.0.0.1", 0)); address = unheard.getsockname()
def refused(): socket.create_connection(address)
"""


def first_finding(jobs, program):
    jobs.run(OPENING + program)
    findings = explain(jobs.trace()).findings
    return next(each for each in findings if each.cause not in ("cpu_contention", "slow_imports", "slow_exit"))


def test_a_sleep_in_an_except_block_is_a_back_off(jobs):
    program = """
for attempt in range(3):
    try: refused()
    except OSError: time.sleep(0.4)
"""
    finding = first_finding(jobs, program)
    assert (finding.cause, finding.subject) == ("retries", "job.py:7")
    assert "ConnectionRefusedError" in finding.evidence
    assert finding.seconds == pytest.approx(1.2, abs=0.25)


def test_so_is_a_retrying_librarys_sleep(jobs):
    program = """
import tenacity
tenacity.retry(wait=tenacity.wait_fixed(0.4), stop=tenacity.stop_after_attempt(4), retry_error_callback=id)(refused)()
"""
    assert first_finding(jobs, program).cause == "retries"


@pytest.mark.parametrize(
    "program",
    [
        "for _ in range(3):\n    try: queue.Queue().get_nowait()\n    except queue.Empty: time.sleep(0.4)",
        "def pause(): time.sleep(1.2)\ndef other_way(): pause()\ntry: refused()\nexcept OSError: other_way()",
        "database = sqlite3.connect(':memory:'); database.execute('CREATE TABLE t (x UNIQUE)')\n"
        "for _ in range(4):\n    try: database.execute('INSERT INTO t VALUES (1)')\n"
        "    except sqlite3.IntegrityError: pass\n    time.sleep(0.3)",
    ],
    ids=["a poll", "a fallback", "a duplicate row"],
)
def test_other_sleeps_near_an_exception_are_not(jobs, program):
    assert first_finding(jobs, program).cause == "blocked_call"


def test_a_statement_that_meets_a_lock_is_named(jobs):
    program = """
holder, writer = sqlite3.connect("job.db", isolation_level=None), sqlite3.connect("job.db", timeout=0)
holder.execute("CREATE TABLE t (x)"); holder.execute("BEGIN EXCLUSIVE")
for attempt in range(4):
    if attempt == 3: holder.execute("COMMIT")
    try: writer.execute("INSERT INTO t VALUES (1)"); break
    except sqlite3.OperationalError: pass
    time.sleep(0.4)
"""
    finding = first_finding(jobs, program)
    assert (finding.cause, finding.subject, finding.details["failures"]) == ("retries", "INSERT t", 3)
    assert finding.remedies[0].id == "mend_conflict"


def test_a_command_that_is_run_until_it_works_is_named(jobs):
    program = """
for attempt in range(4):
    if attempt == 3: open("ready", "w").close()
    if subprocess.run(["test", "-e", "ready"]).returncode == 0: break
    time.sleep(0.4)
"""
    finding = first_finding(jobs, program)
    assert finding.cause == "retries"
    assert "3 runs of test failed with exit code 1" in finding.evidence


def test_a_drivers_own_attempts_to_connect_are_no_slow_statement(jobs):
    program = """
import redis, redis.backoff, redis.retry
try: redis.Redis(*address, retry=redis.retry.Retry(redis.backoff.ConstantBackoff(0.4), 3)).get("key")
except redis.ConnectionError: pass
"""
    finding = first_finding(jobs, program)
    assert finding.cause == "retries"
    assert "failed with ConnectionError" in finding.evidence
    assert "job.py:6" in finding.evidence


def test_one_call_that_times_out_is_said_to_have_failed(jobs):
    program = """
import urllib.request
unheard.listen()
try: urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://%s:%d/config" % address, timeout=1.2)
except OSError: pass
"""
    finding = first_finding(jobs, program)
    assert "It failed with TimeoutError" in finding.evidence
    assert "in vain" in finding.advice


def test_a_clients_resting_monitor_does_not_take_the_jobs_own_wait(jobs):
    finding = first_finding(jobs, "import pymongo; client = pymongo.MongoClient(*address)\nthreading.Event().wait(1.5)")
    assert (finding.cause, finding.subject) == ("blocked_call", "job.py:5")


def test_a_coroutines_back_off_is_seen_too(jobs):
    program = """
import asyncio
async def connect():
    for attempt in range(3):
        try: await asyncio.open_connection(*address)
        except OSError: await asyncio.sleep(0.4)
asyncio.run(connect())
"""
    finding = first_finding(jobs, program)
    assert (finding.cause, finding.subject) == ("retries", "job.py:9 in connect")


def test_the_back_off_is_told_from_the_polling_of_each_attempt(jobs):
    jobs.run("""
        import subprocess, time
        for attempt in range(4):
            child = subprocess.Popen(["sh", "-c", "sleep 0.6; false"])
            while child.poll() is None: time.sleep(0.02)
            time.sleep(0.5)
    """)
    assert "at job.py:5" in causes(jobs)["retries"].evidence


def test_a_wait_on_an_event_can_be_the_back_off(jobs):
    program = """
import socket
stop = threading.Event()
for attempt in range(4):
    try: socket.create_connection(address)
    except OSError: stop.wait(0.3)
"""
    finding = first_finding(jobs, program)
    assert finding.cause == "retries" and "ConnectionRefusedError" in finding.evidence
