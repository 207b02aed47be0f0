"""Programs whose stages run at the same time. The one that sets the pace gets the time."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.analysis.graph import pacing
from tests.support.sketch import Sketch
from tests.support.sketch import seconds as ledger

OPENING = """
    import concurrent.futures, multiprocessing, queue, threading, time
    processes = multiprocessing.get_context("fork")
    def compute(seconds):
        until = time.thread_time() + seconds
        while time.thread_time() < until: sum(range(500))
    def rest(seconds):
        time.sleep(seconds)
"""


def seconds_by_cause(jobs, program):
    jobs.run(OPENING + program)
    run = explain(jobs.trace())
    return {finding.cause: finding.seconds for finding in run.findings + run.minor_findings}


@pytest.mark.parametrize(
    ("worker", "link"), [("processes.Process", "processes.Queue"), ("threading.Thread", "queue.Queue")]
)
def test_the_first_of_three_stages_holds_up_the_last(jobs, worker, link):
    found = seconds_by_cause(
        jobs,
        f"""
    def stage(work, source, sink):
        for _ in range(20):
            source and source.get()
            work()
            sink and sink.put(1)
    first, second = {link}(), {link}()
    quick = lambda: rest(0.02)
    stages = [(lambda: compute(0.08), None, first), (quick, first, second), (quick, second, None)]
    workers = [{worker}(target=stage, args=each) for each in stages]
    for each in workers: each.start()
    for each in workers: each.join()
    """,
    )
    assert found["hot_code"] > 1.3 and found.get("blocked_call", 0) < 0.4


def test_items_are_not_queued_before_their_generator_has_made_them(jobs):
    found = seconds_by_cause(
        jobs,
        """
    with processes.Pool(2) as pool:
        list(pool.imap(rest, (compute(0.05) or 0.04 for _ in range(30))))
    """,
    )
    assert found["hot_code"] > 1 and found.get("pool_queue", 0) < 0.3


def test_a_loop_that_spaces_out_its_tasks_is_not_waiting_for_them(jobs):
    found = seconds_by_cause(
        jobs,
        """
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for _ in range(15):
            pool.submit(rest, 0.07)
            time.sleep(0.1)
    """,
    )
    assert found["blocked_call"] > 1.2 and "serial_tasks" not in found


def test_a_poll_is_one_even_if_it_wakes_about_once_for_each_task(jobs):
    found = seconds_by_cause(
        jobs,
        """
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for task, seconds in (compute, 0.05), (rest, 0):
            for future in [pool.submit(task, seconds) for _ in range(30 if seconds else 100)]:
                while not future.done(): time.sleep(0.01)
    """,
    )
    assert found["hot_code"] > 1.2 and found.get("blocked_call", 0) < 0.1


def test_a_librarys_own_event_loop_works_for_the_line_that_called_it(jobs):
    library = """
        import asyncio, threading
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        async def spread():
            for _ in range(40):
                loop.call_soon(sum, range(3_000_000))
                await asyncio.sleep(0)
        def store():
            asyncio.run_coroutine_threadsafe(spread(), loop).result()
    """
    jobs.write("site-packages/arrays/__init__.py", library)
    jobs.run("import arrays\narrays.store()", PYTHONPATH=jobs.folder / "site-packages")
    first = explain(jobs.trace()).findings[0]
    assert (first.cause, first.subject) == ("hot_code", "job.py:2")


def test_tasks_of_many_submitters_queue_at_the_pool_that_they_share(jobs):
    found = seconds_by_cause(
        jobs,
        """
    with concurrent.futures.ThreadPoolExecutor(2) as inner, concurrent.futures.ThreadPoolExecutor(8) as outer:
        list(outer.map(lambda _: list(inner.map(rest, [0.1] * 4)), range(8)))
    """,
    )
    assert found["pool_queue"] > 1.1


def two_stages(first_s, second_s, waits):
    """`waits` gives each of two threads' share of time at their queue. The one that waits is joined first."""
    run = Sketch()
    process = run.process("job", 0, second_s, cpu_s=0)
    run.stall(process, "wait", 0, first_s, awaited="thread", awaited_thread=100 if waits["GET"] else 101)
    for thread, (name, end) in enumerate({"GET": first_s, "POST": second_s}.items(), 100):
        stage = run.add(f"thread {name}", 0, end, process, role="thread", thread_id=thread, cpu_s=0)
        run.inside(stage, name, 0, end, "network", count=100, total_s=end * (1 - waits[name]), server_address="api")
        if waits[name]:
            run.stall(stage, "wait", 0, end, awaited="queue", total_s=end * waits[name])
    return explain(run.trace())


@pytest.mark.parametrize(
    ("waits", "limit"), [({"GET": 0.5, "POST": 0}, "POST"), ({"GET": 0, "POST": 0.12}, "GET")], ids=["full", "empty"]
)
def test_the_stage_that_never_waits_has_the_path_whichever_is_joined_first(waits, limit):
    run = two_stages(5, 5.05, waits)
    assert run.findings[0].subject.startswith(limit) and ledger(run)["network"] > 4.9
    assert "took 50 ms each" in run.findings[0].evidence and " s." not in run.findings[0].evidence.partition("Other")[2]


def test_computing_after_many_overlapping_calls_is_not_lost_in_them():
    run = Sketch()
    process = run.process("job", 0, 4, cpu_s=3)
    for name in ("SELECT", "RESET"):
        run.inside(process, name, 0, 1, "db", count=1000, total_s=2.5)
    run.stall(process, "wait", 0, 1, awaited="task", total_s=0.6)
    assert ledger(explain(run.trace())) == {"db": 1, "compute": 3}


@pytest.mark.parametrize(
    "loop",
    [
        "for _ in pool.map(rest, [0.2] * 40): time.sleep(0.07)",
        "for _ in range(40): time.sleep(0.07), pool.submit(rest, 0.25)",
    ],
    ids=["consumer", "producer"],
)
def test_more_workers_leave_a_sleep_for_each_item(jobs, loop):
    jobs.run(f"{OPENING}\n    with concurrent.futures.ThreadPoolExecutor(2) as pool:\n        {loop}")
    assert jobs.json("predict", "--workers", 20)["predicted_s"] > 2.2


@pytest.mark.parametrize(("waited_in", "is_kept"), [("_result_or_cancel", True), ("Future.result", False)])
def test_a_loop_over_results_keeps_its_sleeps_though_the_looks_missed_its_later_waits(waited_in, is_kept):
    sketch = Sketch()
    process = sketch.process("job", 0, 2, cpu_s=0)
    for number in range(10):
        pool = {"pool": "threads", "pool_workers": 1, "queued_s": number / 5}
        task = sketch.add("task rest", number / 5, (number + 1) / 5, process, role="task", thread_id=7, cpu_s=0, **pool)
        sketch.stall(task, "sleep", number / 5, (number + 1) / 5, line=9)
    sketch.stall(process, "wait", 0, 0.2, awaited="future", code_call=f"concurrent.{waited_in}")
    sleep = sketch.stall(process, "sleep", 0.2, 2, line=2, stall_waits=30)
    samples = [span for span in sketch.spans if span.parent_id == process.span_id and span.role == "sample"]
    tasks = [span for span in sketch.spans if span.role == "task"]
    assert (sleep.span_id in pacing.kept_at_any_pace(samples, tasks)) == is_kept


def test_the_last_to_get_through_a_librarys_limiter_is_no_straggler(jobs):
    library = """
        import concurrent.futures, time
        def acquire(number):
            for _ in range(30 if number == 0 else 4): time.sleep(0.05)
        def batch():
            with concurrent.futures.ThreadPoolExecutor(4) as pool: list(pool.map(acquire, range(4)))
    """
    jobs.write("site-packages/chains/__init__.py", library)
    jobs.run("import chains\nchains.batch()", PYTHONPATH=jobs.folder / "site-packages")
    (found,) = explain(jobs.trace()).findings
    assert found.cause == "blocked_call" and "work for job.py:2, calling chains.batch" in found.evidence


def test_threads_that_take_turns_to_call_are_not_told_to_use_threads():
    sketch = Sketch()
    process = sketch.process("job", 0, 4, cpu_s=0)
    sketch.stall(process, "wait", 0, 4)
    threads = [sketch.add("thread send", 0, 4, process, role="thread", thread_id=7 + each, cpu_s=0) for each in (0, 1)]
    for number in range(40):
        times, thread = (number / 10, number / 10 + 0.099), threads[number % 2]
        sketch.add("GET api/items", *times, thread, category="network", thread_id=7 + number % 2)
    (found,) = [finding for finding in explain(sketch.trace()).findings if finding.cause == "remote_round_trips"]
    assert "though 2 threads made them" in found.evidence and "pool of threads" not in found.advice


def test_threads_that_wait_behind_a_collection_count_with_it(jobs):
    found = seconds_by_cause(
        jobs,
        """
    import gc
    kept = [[number] for number in range(500_000)]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: gc.collect(), range(100)))
    """,
    )
    assert "gc_pauses" in found and found.get("gil_contention", 0) < found["gc_pauses"] / 2
