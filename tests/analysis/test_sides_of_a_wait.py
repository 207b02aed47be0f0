"""Waits between a job's own threads and processes, where either side might be named."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names

OPENING = "import asyncio, os, queue, subprocess, sys, threading, time\n"


def explained(jobs, program, **env):
    jobs.run(OPENING + program, **env)
    run = explain(jobs.trace())
    return run, {finding.cause: finding for finding in run.findings}


def test_a_loop_in_a_daemon_thread_can_be_held_too(jobs):
    program = """loop = asyncio.new_event_loop(); threading.Thread(target=loop.run_forever, daemon=True).start()
async def handle(): await asyncio.sleep(0.01); time.sleep(0.1)
for future in [asyncio.run_coroutine_threadsafe(handle(), loop) for _ in range(15)]: future.result()
"""
    assert explained(jobs, program)[1]["event_loop_blocked"].subject == "job.py:3"


def test_a_wait_for_a_loop_in_a_daemon_thread_goes_to_what_its_coroutine_awaits(jobs):
    program = """loop = asyncio.new_event_loop(); threading.Thread(target=loop.run_forever, daemon=True).start()
async def fetch(): await asyncio.sleep(0.2)
for _ in range(10): asyncio.run_coroutine_threadsafe(fetch(), loop).result()
"""
    finding = explained(jobs, program)[1]["blocked_call"]
    assert (finding.subject, finding.seconds > 1.6) == ("job.py:3", True)


@pytest.mark.parametrize(
    "program",
    [
        "idle = threading.Thread(target=lambda: queue.Queue().get(), daemon=True); idle.start()\n\nidle.join(1.5)",
        "done = threading.Event()\n"
        "def step(left): threading.Timer(0.1, step, [left - 1]).start() if left else done.set()\n"
        "step(15); done.wait()",
    ],
    ids=["a join that times out", "a chain of timers"],
)
def test_a_wait_for_threads_that_do_nothing_stays_at_its_own_line(jobs, program):
    finding = explained(jobs, program)[1]["blocked_call"]
    assert (finding.subject, finding.seconds > 1.2) == ("job.py:4", True)


def test_a_full_pipe_says_what_its_reader_did(jobs):
    jobs.write("load.py", "import sys, time\nfor line in sys.stdin: time.sleep(0.005)")
    program = """child = subprocess.Popen([sys.executable, "load.py"], stdin=subprocess.PIPE)
for _ in range(300): child.stdin.write(bytes(2000) + b"\\n")
child.stdin.close(), child.wait()
"""
    assert (
        "load.py spent most of its time in sleep at load.py:2" in explained(jobs, program)[1]["blocked_output"].evidence
    )


def test_a_child_that_is_run_until_it_works_wasted_its_failed_runs(jobs):
    jobs.write("step.py", "import os, time\ntime.sleep(0.4); os.mkdir(str(time.time())); exit(len(os.listdir()) < 4)")
    program = """os.mkdir("tries")
while subprocess.run([sys.executable, "../step.py"], cwd="tries").returncode: pass
"""
    finding = explained(jobs, program)[1]["retries"]
    assert (finding.subject, finding.details["failures"], finding.seconds > 1.1) == ("step.py", 3, True)


def test_threads_too_brief_for_a_span_are_not_slow_to_start(jobs):
    program = """known, end = list(range(300_000)), time.monotonic() + 2.5
while time.monotonic() < end:
    each = threading.Thread(target=lambda: -1 in known); each.start(); each.join()
"""
    _, found = explained(jobs, program)
    assert found["hot_code"].seconds > 0.6 * jobs.trace().root.number(names.PROCESS_CPU_S)


EXEC = "os.execvp('true', ['true'])"


@pytest.mark.parametrize("program", [EXEC, f"os.execl(*[sys.executable] * 2, '-c', {'import os; ' + EXEC!r})"])
def test_a_run_that_ends_by_exec_says_what_it_lacks(jobs, program):
    run, _ = explained(jobs, "import sys; " + program)
    assert any("replaced itself with true" in note for note in run.notes)
    assert run.status == "unknown"


def test_a_run_that_ends_by_exec_of_python_has_that_ones_status(jobs):
    run, _ = explained(jobs, "import sys; os.execvp('env', ['env', sys.executable, '-c', 'pass'])")
    assert run.status == "ok"


def test_a_sleep_in_a_librarys_lock_is_a_wait_for_that_lock(jobs):
    program = """import filelock
import fcntl; fcntl.flock(held := open("lock", "w"), fcntl.LOCK_EX); threading.Timer(1.5, held.close).start()
with filelock.FileLock("lock"): pass
"""
    assert explained(jobs, program)[1]["lock_wait"].subject == "job.py:4"


def test_a_server_that_notices_its_shutdown_late_is_named_at_the_line_that_waits(jobs):
    program = """import socketserver
for _ in range(2):
    server = socketserver.TCPServer(("127.0.0.1", 0), None)
    threading.Thread(target=server.serve_forever, daemon=True).start(), time.sleep(0.02)
    server.shutdown()"""
    found = explained(jobs, program)[1]["blocked_call"]
    assert found.subject == "job.py:6" and "poll_interval" in found.advice
