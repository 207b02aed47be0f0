"""Work in threads and processes that end before the sampler has had a good look, and tasks that submit tasks."""

import sys

import pytest

from jobtrace.analysis.explain import explain

OPENING = """import concurrent.futures as futures, multiprocessing, subprocess, sys, threading, time
def fetch(seconds=0.02): time.sleep(seconds)
def score(): return sum([number * number for number in range(300_000)])
def for_a_while(): return iter(lambda end=time.monotonic() + 2.5: time.monotonic() < end, False)
def one_by_one(kind, target):
    for _ in for_a_while():
        each = kind(target=target); each.start(); each.join()
"""


def explained(jobs, program):
    jobs.run(OPENING + program)
    run = explain(jobs.trace())
    return run, {finding.cause: finding for finding in run.findings}


def test_a_pool_for_each_batch_has_its_tasks_line(jobs):
    program = """
for _ in for_a_while():
    with futures.ThreadPoolExecutor(4) as pool: list(pool.map(fetch, [0.02] * 4))
"""
    run, found = explained(jobs, program)
    assert found["blocked_call"].subject == "job.py:2"
    assert run.ledger["unexplained"] < 0.05 * run.wall_s


def test_a_thread_for_each_item_has_its_line(jobs):
    assert explained(jobs, "one_by_one(threading.Thread, score)")[1]["hot_code"].subject == "job.py:3 in score"


def test_a_process_for_each_item_has_at_least_its_function(jobs):
    found = explained(jobs, "one_by_one(multiprocessing.get_context('fork').Process, score)")[1]
    assert "score" in found["hot_code"].subject


CRAWL = """
done = threading.Semaphore(0)
def crawl(depth):
    fetch(0.1)
    for _ in range(6 * (depth < 2)): pool.submit(crawl, depth + 1)
    done.release()
with futures.ThreadPoolExecutor(2) as pool:
    pool.submit(crawl, 0)
    for _ in range(43): done.acquire()
"""
TWO_POOLS = """
def upload(): fetch(0.2)
with futures.ThreadPoolExecutor(2) as uploads, futures.ThreadPoolExecutor(2) as downloads:
    for _ in range(20): downloads.submit(fetch).add_done_callback(lambda _: uploads.submit(upload))
"""
FEEDERS = """
def upload(): fetch(0.2)
with futures.ThreadPoolExecutor(1) as pool:
    feeders = [threading.Thread(target=lambda: [pool.submit(upload) for _ in range(4)]) for _ in range(3)]
    [feeder.start() for feeder in feeders], [feeder.join() for feeder in feeders]
"""


@pytest.mark.parametrize(
    ("program", "function", "tasks"),
    [(CRAWL, "crawl", 43), (TWO_POOLS, "upload", 20), (FEEDERS, "upload", 12)],
    ids=["a crawl", "two pools", "threads that feed a pool"],
)
def test_a_pool_that_is_too_small_is_found_whoever_submits_to_it(jobs, program, function, tasks):
    finding = explained(jobs, program)[1]["pool_queue"]
    assert (finding.subject, finding.seconds > 1.3) == (function, True)
    assert f"{tasks} tasks" in finding.evidence
    assert finding.remedies[0].saves_s > 1.2


def test_a_server_that_is_killed_and_left_takes_nothing_from_a_saving(jobs):
    program = """
serve = "import time; print(flush=True); time.sleep(60)"
server = subprocess.Popen([sys.executable, "-c", serve], stdout=subprocess.PIPE); server.stdout.readline()
fetch(1.5)
server.kill()
"""
    assert explained(jobs, program)[1]["blocked_call"].remedies[0].saves_s > 1.2


def test_a_straggler_that_waits_for_its_own_pool_has_that_pools_line(jobs):
    program = """
def shard(seconds):
    with futures.ThreadPoolExecutor(2) as inner: list(inner.map(fetch, [seconds, 0.02]))
with futures.ThreadPoolExecutor(4) as pool: list(pool.map(shard, [0.05] * 7 + [2]))
"""
    assert "sleep at job.py:2" in explained(jobs, program)[1]["straggler"].evidence


def test_a_child_that_cannot_leave_before_its_queue_is_read_names_the_join(jobs):
    program = """
fork = multiprocessing.get_context("fork"); results = fork.Queue()
child = fork.Process(target=results.put, args=(bytes(5_000_000),)); child.start()
child.join(1.5)
results.get(), child.join()
"""
    finding = explained(jobs, program)[1]["slow_exit" if sys.version_info >= (3, 13) else "blocked_call"]
    assert "job.py:11" in finding.evidence
    assert "Empty the queue" in finding.advice


@pytest.mark.parametrize("kind", ["threading.Thread", "multiprocessing.get_context('fork').Process"])
def test_joining_each_before_starting_the_next_is_serial(jobs, kind):
    finding = explained(jobs, f"def upload(): fetch(0.25)\none_by_one({kind}, upload)")[1]["serial_tasks"]
    assert (finding.subject, finding.seconds > 1.5) == ("upload", True)
    assert "job.py:7" in finding.evidence


def test_a_heartbeat_for_each_stage_is_not(jobs):
    program = "def renew(): fetch(0.5)\none_by_one(lambda target: threading.Thread(target=target, daemon=True), renew)"
    assert "serial_tasks" not in explained(jobs, program)[1]
