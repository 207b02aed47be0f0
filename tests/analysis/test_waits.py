"""Waits in real programs, which are followed to the work that they were for."""

import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.core import names
from tests.support.findings import causes
from tests.support.jobs import Jobs


@pytest.mark.parametrize(
    ("worker", "shared", "send", "receive"),
    [
        ("processes.Process", "processes.Queue()", "[link.put(1) for _ in 'abc']", "link.get()"),
        ("processes.Process", "processes.Manager().Queue()", "[link.put(1) for _ in 'abc']", "link.get()"),
        ("processes.Process", "processes.Barrier(4)", "link.wait()", "link.wait()"),
        ("threading.Thread", "threading.Barrier(4)", "link.wait()", "link.wait()"),
    ],
)
def test_a_wait_for_a_fellow_worker_goes_to_the_one_that_holds_the_rest_up(jobs, worker, shared, send, receive):
    jobs.run(f"""
        import multiprocessing, threading, time
        def produce():
            for _ in range(4):
                time.sleep(0.5)
                {send}
        def consume():
            for _ in range(4):
                {receive}
            time.sleep(0.01)
        processes = multiprocessing.get_context("fork")
        link = {shared}
        workers = [{worker}(target=each) for each in (consume, consume, produce, consume)]
        for each in workers: each.start()
        for each in workers: each.join()
    """)
    found = causes(jobs)["blocked_call"]
    assert found.subject == "job.py:4"
    assert found.remedies[0].saves_s > 1.2


@pytest.mark.parametrize(
    ("wait", "line"), [("todo.join()", 6), ("for _ in range(30): done.get()", 6), ("done.get(timeout=1.5)", 16)]
)
def test_daemon_threads_take_the_path_only_if_they_serve_the_queue(jobs, wait, line):
    jobs.run(f"""
        import contextlib, queue, threading, time
        todo, done = queue.Queue(), queue.Queue()
        def work():
            while True:
                item = todo.get()
                time.sleep(0.1)
                done.put(item), todo.task_done()
        def beat():
            while True: time.sleep(0.7)
        for each in beat, work, work:
            threading.Thread(target=each, daemon=True).start()
        for item in range({30 * (line == 6)}):
            todo.put(item)
        with contextlib.suppress(queue.Empty):
            # Only a time-out ends the last of these waits.
            {wait}
    """)
    assert causes(jobs)["blocked_call"].subject == f"job.py:{line}"


@pytest.mark.parametrize(("given_back", "is_lock"), [("turns", True), ("other", False)])
def test_a_semaphore_is_a_lock_if_its_taker_gives_it_back(jobs, given_back, is_lock):
    jobs.run(f"""
        import concurrent.futures, threading, time
        turns = other = threading.Semaphore(1)
        def call(item):
            turns.acquire()
            time.sleep(0.1)
            {given_back}.release()
        list(concurrent.futures.ThreadPoolExecutor(8).map(call, range(20)))
    """)
    found = causes(jobs)
    assert ("lock_wait" in found) == is_lock
    assert not is_lock or (found["lock_wait"].subject == "job.py:4" and "pool_queue" not in found)


def test_a_worker_that_stood_idle_before_its_first_task_was_not_starting(jobs):
    jobs.run("""
        import multiprocessing, time
        def rest(): time.sleep(0.7)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            for _ in range(4): pool.apply(rest)
            pool.map(time.sleep, [0.05] * 12, 1)
    """)
    assert causes(jobs)["blocked_call"].subject == "job.py:2"


def test_brief_tasks_are_not_charged_with_their_workers_wait_for_work(jobs):
    jobs.run("""
        import multiprocessing, time
        def rest(): time.sleep(0.06)
        with multiprocessing.get_context("fork").Pool(4) as pool:
            for _ in range(50): pool.apply(rest)
    """)
    found = causes(jobs)
    assert found["serial_tasks"].subject == "rest" and found["serial_tasks"].seconds > 1.2
    assert "blocked_call" not in found or found["blocked_call"].subject == "job.py:2"


def test_a_tasks_computing_is_not_put_where_its_worker_waits_for_the_next(jobs):
    jobs.run("""
        import concurrent.futures, multiprocessing, time
        def work():
            end = time.process_time() + 0.11
            while time.process_time() < end: sum([number for number in range(10000)])
        with concurrent.futures.ProcessPoolExecutor(3, multiprocessing.get_context("fork")) as pool:
            for _ in range(24): pool.submit(work).result()
    """)
    found = causes(jobs)["hot_code"]
    assert found.subject == "job.py:4 in work" and "synchronize.py" not in found.evidence


def test_a_pool_whose_tasks_queue_for_another_is_not_told_to_grow(jobs):
    jobs.run("""
        import concurrent.futures, time
        def save(): time.sleep(0.15)
        def handle(item): inner.submit(save).result()
        inner = concurrent.futures.ThreadPoolExecutor(1)
        list(concurrent.futures.ThreadPoolExecutor(3).map(handle, range(12)))
    """)
    found = causes(jobs)
    assert found and ("pool_queue" not in found or found["pool_queue"].subject == "save")


def test_an_awaited_queue_is_followed_to_the_task_that_fills_it(jobs):
    jobs.run("""
        import asyncio
        async def produce(items):
            for item in range(15, -1, -1):
                await asyncio.sleep(0.1)
                await items.put(item)
        async def main():
            items = asyncio.Queue()
            producer = asyncio.create_task(produce(items))
            while await items.get(): pass
        asyncio.run(main())
    """)
    assert causes(jobs)["blocked_call"].subject == "job.py:4"


def test_a_time_out_that_all_workers_sit_out_stays_at_its_line(jobs):
    jobs.run("""
        import contextlib, multiprocessing, queue
        def consume():
            with contextlib.suppress(queue.Empty):
                link.get(timeout=1.5)
        processes = multiprocessing.get_context("fork")
        link = processes.Queue()
        workers = [processes.Process(target=consume) for _ in range(3)]
        for each in workers: each.start()
        for each in workers: each.join()
    """)
    found = causes(jobs)["blocked_call"]
    assert found.subject == "job.py:4" and found.remedies[0].saves_s > 1


def test_many_uses_of_a_managers_object_are_one_cause(jobs):
    jobs.run("""
        import multiprocessing, time
        counts, end = multiprocessing.get_context("fork").Manager().dict(), time.monotonic() + 2
        while time.monotonic() < end: counts[1] = counts.get(1, 0) + 1
    """)
    found = causes(jobs)
    assert found["serialization"].subject == "job.py:3" and "not through a Manager" in found["serialization"].advice
    assert "blocked_call" not in found or "job.py:3" not in found["blocked_call"].subject


def test_a_large_argument_for_every_task_is_serialization(jobs):
    jobs.run("""
        import functools, multiprocessing
        def look_up(table, key):
            return table[key]
        table = {key: str(key) for key in range(200_000)}
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(functools.partial(look_up, table), range(24), chunksize=1)
    """)
    found = causes(jobs)["serialization"]
    assert found.subject == "look_up" and "job.py:3" not in found.evidence
    # The table is 2.6 MB as a pickle.
    assert 1.5e6 < found.details["bytes_per_task"] < 5e6
    assert found.remedies[0].saves_s > 0.6 * found.seconds


def test_a_sleep_in_a_coroutine_blocks_the_loop_only_if_other_tasks_wait(jobs, tmp_path):
    source = """
        import asyncio, sys, time
        async def fetch(seconds):
            time.sleep(seconds)
        async def main(tasks):
            await asyncio.gather(*(fetch(1 / tasks) for _ in range(tasks)))
        asyncio.run(main(int(sys.argv[1])))
    """
    jobs.run(source, 10)
    assert causes(jobs)["event_loop_blocked"].subject == "job.py:3"
    alone = Jobs(tmp_path / "alone")
    alone.run(source, 1)
    assert "event_loop_blocked" not in causes(alone)
    assert causes(alone)["blocked_call"].subject == "job.py:3"


def test_a_wait_is_followed_to_the_producer_and_never_to_an_idle_child(jobs):
    jobs.run("""
        import multiprocessing, queue, subprocess, sys, threading, time
        server = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        items = queue.Queue()
        def produce():
            time.sleep(0.8); items.put(1)
        threading.Thread(target=produce).start()
        items.get()
        threading.Event().wait(0.6)
        server.terminate(); server.wait()
    """)
    found = causes(jobs)
    assert found["blocked_call"].subject == "job.py:5"
    assert "Other waits: job.py:8" in found["blocked_call"].evidence
    assert not found.keys() & {"lock_wait", "gil_contention"}


def test_in_a_diff_unrelated_waits_do_not_cancel_and_a_moved_line_does(tmp_path):
    a, b = Jobs(tmp_path / "a"), Jobs(tmp_path / "b")
    a.run("import threading, time\ndef load(): time.sleep(0.8)\nload()\nthreading.Event().wait(1)")
    b.run("import threading, time\n\ndef load(): time.sleep(0.8)\nload()\ntime.sleep(1)")
    found = {finding.subject: finding.seconds for finding in diff(a.trace(), b.trace()).findings}
    assert found["job.py:5"] == pytest.approx(1, abs=0.3)
    assert found["job.py:4"] == pytest.approx(-1, abs=0.3)
    assert not found.keys() & {"job.py:2", "job.py:3"}


def test_joblibs_tasks_go_by_their_function_and_its_short_queue_hides_no_wait(jobs):
    jobs.run("""
        import time
        from joblib import Parallel, delayed
        def fetch(number):
            time.sleep(0.2)
        Parallel(n_jobs=2, prefer="threads")(delayed(fetch)(number) for number in range(24))
    """)
    found = causes(jobs)["pool_queue"]
    assert found.subject == "fetch"
    assert found.seconds > 1.8 and found.remedies[0].saves_s > 1.8


def test_a_lock_between_processes_is_given_with_the_wait_under_it(jobs):
    jobs.run("""
        import multiprocessing, time
        def work(lock):
            with lock:
                time.sleep(0.5)
        processes = multiprocessing.get_context("fork")
        lock = processes.Lock()
        workers = [processes.Process(target=work, args=[lock]) for _ in range(3)]
        [worker.start() for worker in workers]
    """)
    assert "it mostly waited at job.py:4" in causes(jobs)["lock_wait"].evidence


@pytest.mark.parametrize(("seconds", "cause"), [(0.01, "blocked_call"), (0.7, "slow_child")])
def test_a_polled_child_takes_only_the_time_in_which_it_was_known_to_run(jobs, seconds, cause):
    jobs.run(f"""
        import subprocess, time
        started = time.monotonic()
        while time.monotonic() < started + 1.2:
            child = subprocess.Popen(["sleep", "{seconds}"])
            while child.poll() is None:
                time.sleep(0.2)
    """)
    found = causes(jobs)
    assert max(found.keys() & {"blocked_call", "slow_child"}, key=lambda name: found[name].seconds) == cause
    assert cause == "blocked_call" or "It is run in <module> (job.py:" in found[cause].evidence


def test_a_locks_holder_is_named_and_not_those_that_queue_with_it(jobs):
    jobs.run("""
        import concurrent.futures as futures, threading, time
        lock = threading.Lock()
        def work(_):
            with lock:
                time.sleep(0.03)
        list(futures.ThreadPoolExecutor(6).map(work, range(40)))
    """)
    assert causes(jobs)["lock_wait"].details["other_threads"] == ["work (job.py:5)"]


@pytest.mark.parametrize("child", ['["true"]', '[sys.executable, "-c", "pass"]', '["sleep", "3"]'])
def test_a_child_that_nobody_waits_for_takes_none_of_its_parents_time(jobs, child):
    jobs.run(f"""
        import subprocess, sys, time
        subprocess.Popen({child}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(40): time.sleep(0.05)
    """)
    found = causes(jobs)
    assert "slow_child" not in found and found["blocked_call"].remedies[0].saves_s > 1.2


def test_a_child_whose_output_is_read_takes_that_wait_even_if_nobody_collects_it(jobs):
    jobs.run("""
        import subprocess, time
        subprocess.Popen(["sleep", "1.5"], stdout=subprocess.PIPE).stdout.read()
        time.sleep(1)
    """)
    found = causes(jobs)
    assert 1.2 < found["slow_child"].seconds < 1.9 and found["blocked_call"].remedies[0].saves_s > 0.7


def test_computing_before_an_exec_is_explained_and_counted_once(jobs):
    jobs.run("""
        import os, sys, time
        until = time.process_time() + 0.8
        while time.process_time() < until: sum(range(1000))
        if len(sys.argv) < 2: os.execv(sys.executable, [sys.executable, *sys.argv, "again"])
    """)
    assert causes(jobs)["hot_code"].seconds > 1.3
    used = [span.number(names.PROCESS_CPU_S) for span in jobs.trace().spans if span.role == names.PROCESS]
    assert len(used) == 2 and all(0.8 < seconds < 1.3 for seconds in used)


def test_one_long_sleep_blocks_a_loop_whose_timers_fall_due_meanwhile(jobs):
    jobs.run("""
        import asyncio, time
        async def blocks(): time.sleep(2)
        async def main(): await asyncio.gather(asyncio.sleep(0.8), blocks())
        asyncio.run(main())
    """)
    assert causes(jobs)["event_loop_blocked"].seconds > 0.9
