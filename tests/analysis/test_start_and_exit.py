"""Imports, forks and exits in real programs."""

import pytest

from jobtrace.analysis.explain import explain
from tests.support.findings import causes
from tests.support.sketch import Sketch


def test_bytecode_is_said_to_be_missing_only_when_modules_were_compiled(jobs):
    jobs.write("large.py", "".join(f"def f{number}(x):\n    return [x + y for y in x]\n" for number in range(12000)))
    jobs.run("import large")
    assert "had no cached bytecode" in causes(jobs)["slow_imports"].evidence
    jobs.run("import large")
    again = explain(jobs.journals.read(jobs.journals.resolve("last")))
    assert not any(".pyc" in finding.advice for finding in again.findings + again.minor_findings)


def starts_of(modules):
    sketch = Sketch()
    job = sketch.process("job", 0, len(modules), cpu_s=0)
    for number, module in enumerate(modules):
        spawn = sketch.inside(job, f"tool{number}", number, number + 1, role="spawn")
        process = sketch.process(f"tool{number}", number, number + 1, spawn, cpu_s=1, command_args=["?"])
        sketch.inside(process, f"import {module}", number, number + 1, "imports", module=module, cpu_s=1)
    return explain(sketch.trace()).findings[0]


def test_different_programs_are_repeated_starts_only_if_they_import_the_same():
    assert starts_of(["pandas"] * 4).cause == "process_startup"
    assert starts_of(["pylint", "mypy", "pytest", "sphinx"]).cause == "slow_imports"


def test_what_an_installed_tool_imports_is_not_for_the_job_to_put_off():
    assert "can't run without" in starts_of(["pylint"]).advice


def test_threads_that_read_a_childs_output_do_not_cancel_the_saving(jobs):
    jobs.write("slow_to_load.py", "import time\nwhile time.process_time() < 0.4: pass")
    jobs.run("""
        import subprocess, sys, threading
        for _ in range(4):
            child = subprocess.Popen([sys.executable, "-c", "import slow_to_load"], stdout=subprocess.PIPE)
            reader = threading.Thread(target=lambda: child.stdout.read())
            reader.start(), reader.join(), child.wait()
    """)
    found = causes(jobs)["process_startup"]
    assert found.remedies[0].saves_s > found.seconds / 2


def test_a_timer_that_holds_up_the_exit_is_a_slow_exit(jobs):
    jobs.run("import threading; threading.Timer(1, print).start()")
    assert causes(jobs)["slow_exit"].subject == "thread Timer"


def test_a_slow_teardown_is_seen_without_a_parent(every):
    result = every.run("""
        import time
        class Heap:
            def __del__(self, sleep=time.sleep): sleep(1.5)
        heap = Heap()
        time.sleep(0.6)
    """)
    trace = every.trace()
    first = explain(trace).findings[0]
    assert (result.stderr, trace.status, first.cause) == ("", "ok", "slow_exit")
    assert trace.wall_s > 2.1 and first.seconds > 1.5 and "gc.freeze()" in first.advice


def test_an_exit_handler_that_waits_out_a_threads_sleep_is_a_slow_exit(jobs):
    jobs.run("""
        import atexit, threading, time
        def report():
            time.sleep(1.5)
        thread = threading.Thread(target=report, daemon=True)
        thread.start()
        atexit.register(thread.join)
    """)
    found = causes(jobs)["slow_exit"]
    assert "job.py:3" in found.evidence and "Event" in found.advice


def test_an_import_that_fails_each_time_is_told_apart(jobs):
    jobs.run("""
        import time
        while time.process_time() < 1:
            try: import not_installed
            except ImportError: pass
    """)
    found = causes(jobs)["slow_imports"]
    assert "The import of not_installed fails" in found.evidence
    assert found.advice.startswith("Try the import once")


def test_forking_a_large_parent_is_start_up(jobs):
    jobs.run("""
        import concurrent.futures as futures, multiprocessing
        held = [bytes(range(250)) for _ in range(100_000)] + [b"x" * (1 << 16) + bytes([n % 9]) for n in range(6000)]
        for _ in range(15):
            with futures.ProcessPoolExecutor(4, multiprocessing.get_context("fork")) as pool:
                pool.submit(abs, 1)
    """)
    run = explain(jobs.trace())
    forks = [span for span in jobs.trace().spans if span.name == "forking"]
    assert sum(span.number("jobtrace.count", 1) for span in forks) >= 40
    starts = next(finding for finding in run.findings + run.minor_findings if finding.cause == "process_startup")
    assert "They are started in <module> (job.py:5)" in starts.evidence


def test_work_left_in_a_pool_at_exit_is_said_to_be_so(jobs):
    jobs.run("""
        import concurrent.futures as futures, time
        pool = futures.ThreadPoolExecutor(2)
        [pool.submit(time.sleep, 0.1) for _ in range(24)][0].result()
        pool.shutdown(wait=False)
    """)
    found = causes(jobs)["pool_queue"]
    assert "The main program had returned" in found.evidence
    assert found.remedies[0].id == "cancel_leftovers"


def test_a_heartbeat_that_sleeps_past_the_end_is_a_slow_exit(jobs):
    jobs.run("""
        import threading, time
        threading.Thread(target=lambda: time.sleep(1.8)).start()
        time.sleep(0.6)
    """)
    found = causes(jobs)["slow_exit"]
    assert "job.py:2" in found.evidence and found.seconds == pytest.approx(1.2, abs=0.4)


@pytest.mark.parametrize(("work_s", "is_needed"), [(0, False), (0.8, True)])
def test_a_library_that_the_job_works_in_is_not_one_to_import_later(jobs, work_s, is_needed):
    spin = "import time\ndef spin(seconds):\n    end = time.time() + seconds\n    while time.time() < end: pass"
    jobs.write("site-packages/engine/__init__.py", f"{spin}\ndef start():\n    import engine.parts")
    jobs.write("site-packages/engine/parts.py", "import engine\nengine.spin(0.7)")
    source = f"import engine, time\ntime.sleep(0.3)\nengine.start()\nengine.spin({work_s})"
    jobs.run(source, PYTHONPATH=jobs.folder / "site-packages")
    finding = causes(jobs)["slow_imports"]
    assert "The job's call of engine.start imports engine.parts in <module> (job.py:3)" in finding.evidence
    assert ("can't run without" in finding.advice) == is_needed


def test_a_slow_import_is_named_as_the_job_asked_for_it(jobs):
    jobs.write("helpers.py", "import json\nimport heavy")
    jobs.write("heavy.py", "import time\ntime.sleep(0.6)")
    jobs.run("import helpers")
    assert "The job imports heavy in <module> (helpers.py:2)" in causes(jobs)["slow_imports"].evidence


@pytest.mark.parametrize(
    ("work", "advice"),
    [
        ("with Pool(2, maxtasksperchild=1) as pool: pool.map(fit, range(12), 1)", "The pool replaces its workers."),
        ("for _ in range(6):\n        with Pool(2) as pool: pool.map(fit, range(2), 1)", "Make one pool and keep"),
    ],
    ids=["replaced", "a pool for each batch"],
)
def test_workers_that_start_again_and_again_are_told_why(jobs, work, advice):
    head = "import multiprocessing, time\ndef fit(plate): time.sleep(0.02)\nif __name__ == '__main__':\n"
    jobs.run(f"{head}    Pool = multiprocessing.get_context('spawn').Pool\n    {work}\n")
    found = causes(jobs)["process_startup"]
    assert "They ran 12 tasks in all, mostly of fit." in found.evidence and found.advice.startswith(advice)
