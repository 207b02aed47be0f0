"""What is said of computing among busy threads: its line, and whether it is in Python or in native code."""

import sys

import pytest

from jobtrace.analysis.explain import explain
from tests.support.findings import causes

JOB = """
    import json, math, random, threading, time
    numbers = [random.random() for _ in range(100_000)]
    text = json.dumps(numbers[:5000])
    def sort(): sorted(numbers)
    def parse(): json.loads(text)
    def add_up():
        for x in numbers: math.sqrt(x * x + x / 3 - 2 * x + x * x * x + 5)
    def work():
        while time.process_time() < 2: {step}()
    time.sleep(0.3)
    threads = [threading.Thread(target=work) for _ in range({threads})]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
"""


@pytest.mark.parametrize(("step", "is_native"), [("sort", True), ("parse", True), ("add_up", False)])
def test_threads_that_take_turns_at_the_gil_are_still_told_apart(jobs, step, is_native):
    jobs.run(JOB.format(step=step, threads=3))
    assert causes(jobs)["hot_code"].details["is_native"] == is_native


def test_an_operator_of_arrays_is_native_code(jobs):
    jobs.run("""
        import numpy, time
        table = numpy.ones((500, 500), int)
        while time.process_time() < 2: table @ table
    """)
    assert causes(jobs)["hot_code"].details["is_native"]


def test_the_line_that_keeps_the_gil_is_named_though_it_is_off_the_critical_path(jobs):
    jobs.run("""
        import random, threading, time
        numbers = [random.random() for _ in range(50_000)]
        def rank():
            while True: sorted(numbers)
        time.sleep(0.3)
        threading.Thread(target=rank, daemon=True).start()
        for _ in range(200): time.sleep(0.0001)
    """)
    assert "Most of the computing was at job.py:4 in rank" in causes(jobs)["gil_contention"].evidence


def test_threads_that_compute_from_the_start_do_not_keep_the_sampler_from_loading(jobs):
    jobs.run(JOB.format(step="add_up", threads=3).replace("time.sleep(0.3)", "pass").replace("< 2", "< 3"))
    assert "job.py:7 in add_up" in causes(jobs)["gil_contention"].evidence


@pytest.mark.parametrize(("wait_ms", "work_ms"), [(15, 1), (15, 15), (200, 100)])
def test_a_wait_in_a_call_that_keeps_the_gil_has_its_line(jobs, wait_ms, work_ms):
    jobs.run(f"""
        import ctypes, time
        keeps_the_gil = ctypes.PyDLL(None)
        def compute(until):
            while time.perf_counter() < until: sum(number * number for number in range(300))
        for _ in range({4000 // (wait_ms + work_ms)}):
            compute(time.perf_counter() + {work_ms / 1000})
            keeps_the_gil.usleep({wait_ms * 1000})
    """)
    found = causes(jobs)["blocked_call"]
    assert found.subject == "job.py:7" and found.seconds > 0.6 * 4 * wait_ms / (wait_ms + work_ms)


def test_a_job_that_is_one_such_call_has_it_too(jobs):
    jobs.run("import ctypes\nctypes.PyDLL(None).sleep(2)")
    assert causes(jobs)["blocked_call"].subject == "job.py:2"


def test_a_native_call_that_computes_gets_none_of_the_sleeps_beside_it(jobs):
    jobs.run("""
        import random, time
        numbers = [random.random() for _ in range(100_000)]
        for _ in range(100):
            sorted(numbers)
            time.sleep(0.015)
    """)
    found = causes(jobs)
    assert found["blocked_call"].subject == "job.py:5" and "job.py:4" not in found["blocked_call"].evidence


def test_collections_that_the_job_asks_for_are_not_counted_again_at_other_lines(jobs):
    result = jobs.run("""
        import gc, time
        catalog, spent = [[number] for number in range(600_000)], 0
        gc.disable()
        for _ in range(120):
            began = time.thread_time()
            gc.collect()
            spent += (ended := time.thread_time()) - began
            while time.thread_time() < 2 * ended - began: sum(range(2000))
        print(spent)
    """)
    assert causes(jobs)["gc_pauses"].seconds < 1.4 * float(result.stdout)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="from 3.12 on, no collection runs inside a native call")
@pytest.mark.parametrize("calls", [1, 6])
def test_collections_in_long_calls_at_the_very_start_are_not_lost(jobs, calls):
    source = f"""
        import json, sys
        text = "[" + "[[], [1]]," * {2_500_000 if calls == 1 else 1_500_000} + "0]"
        for _ in range({calls}): json.loads(text)
    """
    jobs.run(source)
    assert "gc.disable()" in explain(jobs.trace()).findings[0].advice
