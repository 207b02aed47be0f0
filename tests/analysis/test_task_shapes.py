"""straggler, serial_tasks and task_overhead: on sketches, where the seconds are exact, and on real pools."""

import pytest

from jobtrace.analysis.explain import explain
from tests.support import names
from tests.support.findings import causes
from tests.support.sketch import Sketch

SHAPES = {"straggler", "serial_tasks", "task_overhead"}


def shapes(trace, minor=False):
    explanation = explain(trace)
    findings = explanation.findings + (explanation.minor_findings if minor else [])
    assert sum(finding.seconds for finding in findings) <= explanation.wall_s + 1e-6
    return {finding.cause: finding for finding in findings if finding.cause in SHAPES}


class Pool(Sketch):
    def __init__(self, seconds, workers=4, kind="processes", cpus=4, cpu_s=0):
        super().__init__()
        self.root = self.process("job.py", 0, seconds, resource={names.CPU_COUNT: cpus}, cpu_s=cpu_s)
        self.workers, self.kind = workers, kind

    def task(self, worker, start, end, on_cpu=1.0, name="task crunch", **attributes):
        if "count" not in attributes:
            attributes.setdefault("cpu_s", (end - start) * on_cpu)
        pool = {"role": "task", "pool": self.kind, "pool_workers": self.workers, "thread_id": 100 + worker}
        return self.add(name, start, end, self.root, **pool, **attributes)


def skewed(on_cpu=1.0, **options):
    pool = Pool(9, **options)
    for worker in range(3):
        pool.task(worker, 0, 1, on_cpu)
    return pool, pool.task(3, 0, 9, on_cpu)


def test_a_straggler_costs_what_evening_out_would_save():
    pool, slow = skewed()
    pool.stall(slow, "compute", 0, 9, line=7)
    found = shapes(pool.trace())
    assert list(found) == ["straggler"]
    assert (found["straggler"].subject, found["straggler"].seconds) == ("crunch", pytest.approx(9 - 12 / 4))
    assert "took 9.00 s, against a median of 1.00 s for the 3 others" in found["straggler"].evidence
    assert "computing at job.py:7" in found["straggler"].evidence


def test_a_straggler_saves_no_more_than_the_cpus_allow():
    pool = Pool(6, cpus=2)
    for worker in range(3):
        pool.task(worker, 0, 2, cpu_s=1, cpu_wait_s=1)
    pool.task(3, 0, 6, cpu_s=5, cpu_wait_s=1)
    assert shapes(pool.trace())["straggler"].seconds == pytest.approx(6 - 8 / 2)


def test_threads_that_share_the_gil_gain_nothing_from_evening_out():
    pool = Pool(12, kind="threads")
    for worker in range(3):
        pool.task(worker, 0, 4, cpu_s=1)
    pool.task(3, 0, 12, cpu_s=9)
    assert not shapes(pool.trace())


def test_a_straggler_leaves_a_more_specific_cause_alone():
    pool, slow = skewed(on_cpu=1 / 9)
    pool.inside(slow, "SELECT orders", 1, 9, "db")
    assert not shapes(pool.trace(), minor=True)
    assert explain(pool.trace()).findings[0].seconds == pytest.approx(8)


def test_workers_that_have_other_tasks_are_not_idle():
    pool, _ = skewed()
    for worker in range(3):
        pool.task(worker, 1, 8.9, name="task upload")
    assert not shapes(pool.trace())


def test_an_even_pool_has_no_shape_even_with_one_task_left_over():
    pool = Pool(3)
    for number in range(9):
        pool.task(number % 4, number // 4, number // 4 + 1, queued_s=number // 4)
    assert not shapes(pool.trace(), minor=True)


@pytest.mark.parametrize("last", [0, 1])
def test_the_rank_that_others_wait_for_is_named_whichever_ends_last(last):
    sketch = Sketch()
    root = sketch.process("launch", 0, 10.02, cpu_s=0)
    for number, waited in enumerate((6, 0.0001)):
        end = 10 + 0.01 * (number == last)
        process = sketch.process("train.py", 0, end, root, cpu_s=end - waited)
        rank = sketch.inside(process, f"rank {number}", 0, end, role="step", cpu_s=end - waited)
        sketch.inside(rank, "all_reduce", 0, 10, "network", count=100, total_s=waited, yields=True)
    finding = shapes(sketch.trace())["straggler"]
    assert (finding.subject, finding.seconds) == ("rank 1", pytest.approx(6, abs=0.02))
    assert [remedy.id for remedy in finding.remedies] == ["mend", "even_out"]
    assert finding.remedies[1].saves_s == pytest.approx(3, abs=0.02)


def one_by_one(on_cpu, **options):
    pool = Pool(8, **options)
    for number in range(8):
        pool.task(0, number, number + 1, on_cpu)
    return pool.trace()


def test_tasks_are_serial_though_each_winds_up_after_giving_its_result():
    pool = Pool(8.02)
    for number in range(8):
        pool.task(number % 2, number, number + 1.02, 0)
    assert shapes(pool.trace())["serial_tasks"].seconds == pytest.approx(6, rel=0.05)


def test_serial_tasks_cost_what_the_workers_and_cpus_could_overlap():
    assert shapes(one_by_one(0))["serial_tasks"].seconds == pytest.approx(8 - 8 / 4)
    assert shapes(one_by_one(1, cpus=2))["serial_tasks"].seconds == pytest.approx(8 - 8 / 2)
    assert not shapes(one_by_one(1, kind="threads"), minor=True)
    assert not shapes(one_by_one(0, workers=1), minor=True)


def test_tasks_that_a_busy_submitter_paces_are_not_serial():
    pool = Pool(8.5, cpu_s=8)
    for number in range(1, 9):
        pool.task(0, number, number + 0.5, 0)
    assert not shapes(pool.trace(), minor=True)


@pytest.mark.parametrize(("chained", "seconds"), [(False, 4), (True, None)])
def test_steps_are_serial_only_where_their_links_leave_them_independent(chained, seconds):
    sketch = Sketch()
    root = sketch.process("job.py", 0, 7, cpu_s=0)
    steps = []
    for number, name in enumerate(("orders", "users", "prices")):
        after = steps[-1:] if chained else ()
        steps.append(sketch.inside(root, name, 2 * number, 2 * number + 2, role="step", cpu_s=0, after=after))
    sketch.inside(root, "join", 6, 7, role="step", cpu_s=0, after=steps)
    found = shapes(sketch.trace())
    assert (found["serial_tasks"].seconds if found else None) == pytest.approx(seconds)


@pytest.mark.parametrize(("count", "total_s", "seconds"), [(25_000, 0.1, 9.9), (25_000, 9, None), (500, 0.1, None)])
def test_overhead_is_the_gaps_between_tiny_tasks_as_far_as_a_pool_could_cause_them(count, total_s, seconds):
    pool = Pool(10, workers=2)
    for worker in range(2):
        pool.task(worker, 0, 10, count=count, total_s=total_s, cpu_share=1.0)
    found = shapes(pool.trace())
    assert (found["task_overhead"].seconds if found else None) == pytest.approx(seconds)


@pytest.mark.parametrize(("count", "handing_over_s"), [(50_000, 9.0), (1000, 0.3)])
def test_the_gaps_between_folded_tasks_are_the_pools_as_far_as_their_number_explains_them(count, handing_over_s):
    pool = Pool(10, workers=1, kind="threads")
    pool.task(0, 0, 10, count=count, total_s=0.5, cpu_share=1.0)
    ledger = explain(pool.trace()).ledger
    assert ledger["orchestrator"] == pytest.approx(handing_over_s)
    assert ledger["unexplained"] == pytest.approx(9.5 - ledger["orchestrator"])


def test_a_launchers_own_work_on_tiny_steps_is_overhead():
    sketch = Sketch()
    root = sketch.process("job.py", 0, 3, cpu_s=3)
    for number in range(30):
        step = sketch.inside(root, f"step part[{number}]", number / 10, (number + 1) / 10, role="step")
        sketch.inside(step, "write events", number / 10, number / 10 + 0.09, "orchestrator")
    assert shapes(sketch.trace())["task_overhead"].seconds == pytest.approx(2.7)


PRELUDE = """
import concurrent.futures as futures, multiprocessing, threading, time

def fetch(seconds):
    time.sleep(seconds)

def square(number):
    return number * number

"""
POOLS = {
    "threads": "futures.ThreadPoolExecutor(4)",
    "processes": "futures.ProcessPoolExecutor(4, multiprocessing.get_context('fork'))",
}


def real(jobs, source, minor=True):
    jobs.run(PRELUDE + source, JOBTRACE_SAMPLE="1")
    return shapes(jobs.trace(), minor)


@pytest.mark.parametrize(
    "source",
    [
        f"with {POOLS['threads']} as pool: list(pool.map(fetch, [0.2, 0.2, 0.2, 2.2]))",
        "with multiprocessing.get_context('fork').Pool(4) as pool: pool.map(fetch, [0.1] * 6 + [1.1] * 2, chunksize=2)",
        "for each in [0.2, 0.2, 0.2, 2.2]: threading.Thread(target=fetch, args=[each]).start()",
    ],
    ids=["skewed", "chunks", "threads of its own"],
)
def test_a_real_straggler(jobs, source):
    finding = real(jobs, source)["straggler"]
    assert (finding.subject, finding.seconds) == ("fetch", pytest.approx(1.5, rel=0.3))
    assert "sleep at job.py:4" in finding.evidence


@pytest.mark.parametrize(("kind", "number"), [("threads", 100), ("processes", 8)])
def test_real_results_awaited_one_by_one(jobs, kind, number):
    source = f"with {POOLS[kind]} as pool:\n    for _ in range({number}): pool.submit(fetch, {1.6 / number}).result()"
    found = real(jobs, source)
    assert list(found) == ["serial_tasks"]
    assert (found["serial_tasks"].subject, found["serial_tasks"].seconds) == ("fetch", pytest.approx(1.2, rel=0.4))


def test_real_tiny_tasks(jobs):
    found = real(jobs, f"with {POOLS['processes']} as pool: list(pool.map(square, range(5000)))")
    assert (found["task_overhead"].subject, found["task_overhead"].details["tasks"]) == ("square", 5000)
    assert found["task_overhead"].remedies[0].saves_s > 0.9 * found["task_overhead"].seconds


@pytest.mark.parametrize("kind", POOLS)
def test_a_healthy_real_pool_has_none(jobs, kind):
    source = (
        f"with {POOLS[kind]} as pool:\n    list(pool.map(fetch, [0.2] * 8))\n    list(pool.map(fetch, [0.01] * 300))"
    )
    assert not real(jobs, source, minor=False)


def test_joblibs_straggler_has_the_users_name(jobs):
    source = "import joblib\njoblib.Parallel(4, prefer='threads')(map(joblib.delayed(fetch), [0.2, 0.2, 0.2, 1.2]))"
    assert real(jobs, source)["straggler"].subject == "fetch"


def test_a_pool_that_is_made_for_each_small_call(jobs):
    source = """
import functools, joblib
class Configured:
    def __call__(self, number): return number
task = functools.update_wrapper(Configured(), square)
for _ in range(120):
    joblib.Parallel(2, prefer="threads")(map(joblib.delayed(task), range(10)))
"""
    found = real(jobs, source)["task_overhead"]
    assert found.subject == "square" and "pools, each made anew" in found.evidence
    assert "calling joblib.Parallel.__call__" in found.evidence


def requests(*times, in_threads=False):
    sketch = Sketch()
    process = sketch.process("job", 0, max(end for _, end in times), cpu_s=0)
    for number, (start, end) in enumerate(times):
        caller = process
        if in_threads:
            caller = sketch.add("thread fetch", start, end, process, role="thread", thread_id=100 + number, cpu_s=0)
        sketch.inside(caller, "GET api", start, end, "network", server_address="api", cpu_s=0)
    return sketch.trace()


@pytest.mark.parametrize("in_threads", [False, True])
def test_one_slow_request_among_its_like_is_a_straggler(in_threads):
    found = shapes(requests(*[(0, 0.3)] * 7, (0, 3), in_threads=in_threads))["straggler"]
    assert found.seconds == pytest.approx(2.7, abs=0.02) and "time-out" in found.advice


def test_so_is_a_coroutine_that_has_far_more_pages_to_fetch():
    pages = [(number / 4, (number + 1) / 4) for number in range(16)]
    found = shapes(requests(*pages[:2] * 9, *pages))["straggler"]
    assert found.seconds == pytest.approx(4 - 8.5 / 10) and "with 14 more calls" in found.evidence


def test_a_later_stage_through_the_same_helper_is_no_straggler():
    pages = [(number / 4, (number + 1) / 4) for number in range(16)]
    trace = requests(*pages[:1] * 4, *pages[1:])
    for call in trace.children(trace.root):
        call.attributes[names.CODE_CALLERS] = ["fetch (job.py:3)", *["main (job.py:9)"] * (call.start > trace.start)]
    assert not shapes(trace)
    assert not shapes(requests(*[(0, 1)] * 4, (6, 7)))


@pytest.mark.parametrize("in_threads", [False, True])
def test_batches_that_each_wait_for_their_slowest_are_not(in_threads):
    batches = [(start, start + length) for start in (0, 2.1, 4.2) for length in (0.2, 0.2, 0.2, 0.2, 2)]
    assert not shapes(requests(*batches, in_threads=in_threads))


def test_a_small_pool_is_not_to_blame_for_tasks_that_mostly_collect_garbage(jobs):
    jobs.run("""
        import multiprocessing
        def build(number): return len([[[], [], [], [each]] for each in range(number)])
        with multiprocessing.get_context("fork").Pool(1) as pool: pool.map(build, [700_000] * 3, 1)
    """)
    found = causes(jobs)
    assert found["gc_pauses"].seconds > 0.5 and "pool_queue" not in found


def test_commands_that_ran_in_turn_are_to_run_side_by_side(jobs):
    jobs.run("import subprocess\nfor _ in range(4): subprocess.Popen(['sleep', '0.3']).wait()")
    assert "run them side by side" in causes(jobs)["slow_child"].advice


def test_commands_that_a_pool_runs_one_at_a_time_are_serial_tasks(jobs):
    jobs.run("""
        import concurrent.futures, subprocess
        def convert(): subprocess.run(["sleep", "0.25"])
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            for _ in range(6): pool.submit(convert).result()
    """)
    assert explain(jobs.trace()).findings[0].cause == "serial_tasks"


def test_commands_that_a_coroutine_sends_to_a_thread_are_slow_commands(jobs):
    jobs.run("""
        import asyncio, subprocess
        async def main():
            for _ in range(6): await asyncio.to_thread(subprocess.run, ["sleep", "0.25"])
        asyncio.run(main())
    """)
    assert causes(jobs)["slow_child"].seconds > 1.4


def test_a_coroutine_that_asks_for_a_tasks_result_holds_the_loop(jobs):
    jobs.run("""
        import asyncio, concurrent.futures, time
        pool = concurrent.futures.ThreadPoolExecutor(8)
        def fetch(): time.sleep(0.25)
        async def handle(): pool.submit(fetch).result()
        async def main(): await asyncio.gather(*[handle() for _ in range(8)])
        asyncio.run(main())
    """)
    first = explain(jobs.trace()).findings[0]
    assert (first.cause, first.subject) == ("event_loop_blocked", "job.py:4") and "wrap_future" in first.advice


def test_a_chunk_that_has_all_the_slow_requests_is_a_straggler():
    sketch = Sketch()
    process = sketch.process("job", 0, 4, cpu_s=0)
    for number, each_s in enumerate([1, 0.1, 0.1, 0.1]):
        pool = {"pool": "threads", "pool_workers": 4, "thread_id": 100 + number, "cpu_s": 0}
        task = sketch.add("task export", 0, 4 * each_s, process, role="task", **pool)
        for call in range(4):
            sketch.inside(task, "GET api", call * each_s, (call + 1) * each_s, "network", server_address="api")
    found = shapes(sketch.trace())["straggler"]
    assert found.seconds == pytest.approx(4 - 5.2 / 4) and "smaller chunks" in found.advice
