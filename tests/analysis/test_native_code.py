"""What is said of computing among busy threads: its line, and whether it is in Python or in native code."""

import pytest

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
