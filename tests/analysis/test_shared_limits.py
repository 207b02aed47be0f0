"""Real programs whose threads or tasks are held up by something that they share, and not where they are seen."""

import os
import threading
import time

import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support.jobs import Jobs
from tests.support.sketch import Sketch

OPENING = """
    import asyncio, concurrent.futures, hashlib, logging, os, queue, threading, time
    def in_pool(task, number, workers=4):
        with concurrent.futures.ThreadPoolExecutor(workers) as pool:
            list(pool.map(task, range(number)))
    def compute(seconds):
        until = time.thread_time() + seconds
        while time.thread_time() < until: sum(range(500))
"""


def findings(jobs, program):
    jobs.run(OPENING + program)
    run = explain(jobs.trace())
    return {finding.cause: finding for finding in run.findings + run.minor_findings}


def seconds(found, cause):
    return found[cause].seconds if cause in found else 0


def test_threads_that_compute_and_log_queue_for_the_gil_and_not_for_the_handlers_lock(jobs):
    found = findings(
        jobs,
        """
    logging.basicConfig(filename="log", level=logging.INFO)
    def score(number):
        logging.info("scoring %d", number)
        compute(0.002)
    in_pool(score, 2000, workers=6)
    """,
    )
    assert seconds(found, "gil_contention") > seconds(found, "lock_wait")
    assert "only where they let go" in found["hot_code"].evidence
    assert "Log less" not in found["hot_code"].advice


def test_native_code_under_a_lock_still_queues_for_that_lock(jobs):
    found = findings(
        jobs,
        """
    lock, data, until = threading.Lock(), bytes(3_000_000), time.monotonic() + 3
    def digest(_):
        while time.monotonic() < until:
            with lock: hashlib.md5(data)
    in_pool(digest, 4)
    """,
    )
    assert seconds(found, "lock_wait") > seconds(found, "gil_contention")


@pytest.mark.parametrize(
    ("pause", "cause"),
    [
        ("max(0, start + number * 0.05 - time.monotonic())", "blocked_call"),
        ("0.2", "pool_queue"),
        ("number * 37 % 11 / 25", "pool_queue"),
    ],
    ids=["rate limit", "equal", "unequal"],
)
def test_more_workers_are_advised_only_for_sleeps_that_they_could_share(jobs, pause, cause):
    found = findings(
        jobs,
        f"""
    start = time.monotonic()
    in_pool(lambda number: time.sleep({pause}), 48)
    """,
    )
    assert seconds(found, cause) > 1.5


@pytest.mark.parametrize(("timers", "cause"), [(1, "hot_code"), (4, "event_loop_blocked")])
def test_computing_holds_up_a_loops_tasks_but_not_a_lone_heartbeat(jobs, timers, cause):
    found = findings(
        jobs,
        f"""
    async def tick(pause):
        while True: await asyncio.sleep(pause)
    async def main():
        others = [asyncio.create_task(tick(0.1 + n / 30)) for n in range({timers})]
        for _ in range(2):
            await asyncio.sleep(0.05)
            compute(1)
    asyncio.run(main())
    """,
    )
    assert seconds(found, cause) > 1
    assert ("event_loop_blocked" in found) == (timers > 1)


def test_tasks_that_borrow_from_a_queue_want_more_in_it_and_no_more_workers(jobs):
    found = findings(
        jobs,
        """
    clients = queue.Queue()
    clients.put("the only one")
    def call(_):
        client = clients.get()
        time.sleep(0.01)
        clients.put(client)
    in_pool(call, 250, workers=16)
    """,
    )
    assert found["pool_queue"].remedies[0].id == "more_items"


def test_a_semaphore_is_named_as_one(jobs):
    found = findings(
        jobs,
        """
    turns = threading.Semaphore(1)
    def call(_):
        with turns: time.sleep(0.05)
    in_pool(call, 30)
    """,
    )
    assert "Raise its count" in found["lock_wait"].advice


def test_a_thread_that_only_polls_busy_ones_holds_nothing_up(jobs):
    found = findings(
        jobs,
        """
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        tasks = [pool.submit(compute, 0.02) for _ in range(100)]
        while not all(task.done() for task in tasks): time.sleep(0.01)
    """,
    )
    assert seconds(found, "blocked_call") < 0.3 < seconds(found, "hot_code")


def test_a_wait_for_a_future_says_where_the_other_threads_waited(jobs):
    found = findings(
        jobs,
        """
    asked = queue.Queue()
    def answer():
        while future := asked.get():
            threading.Event().wait(0.3)
            future.set_result(1)
    threading.Thread(target=answer, daemon=True).start()
    for _ in range(4):
        asked.put(future := concurrent.futures.Future())
        future.result()
    """,
    )
    assert "job.py:12" in found["blocked_call"].evidence


def test_threads_that_queue_for_a_log_handler_wait_for_the_reader_of_its_stream(jobs, tmp_path):
    def read_slowly():
        with open(pipe, "rb", buffering=0) as stream:
            while stream.read(4096):
                time.sleep(0.02)

    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=read_slowly, daemon=True).start()
    found = findings(
        jobs,
        f"""
    logging.basicConfig(filename={str(pipe)!r}, level=logging.INFO)
    in_pool(lambda _: logging.info("x" * 4000), 120, workers=8)
    """,
    )
    assert seconds(found, "blocked_output") > 1.2 and seconds(found, "lock_wait") < 0.4


def test_a_sleep_in_an_asynchronous_generator_has_its_own_line(jobs):
    found = findings(
        jobs,
        """
    async def pages():
        for page in range(10):
            await asyncio.sleep(0.1)
            yield page
    async def main():
        async for _ in pages(): pass
    asyncio.run(main())
    """,
    )
    assert found["blocked_call"].subject == "job.py:11"


def test_waits_for_the_gil_that_came_with_more_computing_count_as_that_in_a_diff(tmp_path):
    runs = []
    for each_s in (0.005, 0.08):
        (folder := tmp_path / str(each_s)).mkdir()
        runs.append(Jobs(folder))
        runs[-1].run(OPENING + f"    in_pool(lambda _: compute({each_s}), 32)")
    comparison = diff(*[run.trace() for run in runs])
    assert comparison.findings[0].cause == "hot_code"


@pytest.mark.parametrize(
    ("workers", "call_s", "is_reported"),
    [(4, 0.1, True), (16, 0.1, False), (16, 5, True), (20, 0.1, True), (40, 5, False), (32, 0.1, True)],
    ids=[
        "few",
        "a chosen number",
        "the same at a high cost",
        "the default for 16 CPUs",
        "dozens",
        "the host's default",
    ],
)
def test_a_pool_of_calls_is_a_note_if_its_size_was_chosen_and_is_enough(workers, call_s, is_reported):
    sketch, rounds = Sketch(), 20
    process = sketch.process("job", 0, rounds * call_s, resource={names.CPU_COUNT: 16}, cpu_s=0, host_cpus=64)
    sketch.stall(process, "wait", 0, rounds * call_s)
    for number in range(rounds * workers):
        start, lane = number // workers * call_s, 100 + number % workers
        pool = {"pool": "threads", "pool_workers": workers, "queued_s": start, "cpu_s": 0}
        task = sketch.add("task fetch", start, start + call_s, process, role="task", thread_id=lane, **pool)
        sketch.inside(task, "GET api", start, start + call_s, "network", server_address="api", cpu_s=0)
    sketch.add("queued fetch", 0, start, process, "queue", role="pool_queue", pool="threads", pool_workers=workers)
    found = explain(sketch.trace())
    assert [each.cause for each in found.findings] == ["pool_queue"] * is_reported
    assert is_reported or f"shared a pool of {workers}" in " ".join(found.notes)
