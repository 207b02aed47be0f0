"""Real jobs that never end, read while they hang and after they have been killed."""

import contextlib
import json
import os
import signal

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import needs
from tests.support.jobs import Jobs
from tests.support.otlp import Receiver

PRELUDE = "import asyncio, multiprocessing, queue, socket, sqlite3, threading, time; from concurrent import futures\n"
SILENT_SERVER = "server = socket.create_server(('127.0.0.1', 0))\n"
# The program, and then the cause, the place and a part of the rest that its first finding must have.
HANGS = {
    "deadlock": (
        """a, b = threading.Lock(), threading.Lock()
def take(first, second):
    with first: time.sleep(0.2), second.acquire()
threading.Thread(target=take, args=[a, b]).start()
take(b, a)""",
        ("lock_wait", "job.py:4", "this is a deadlock"),
    ),
    "dead worker": (
        """work = queue.Queue()
threading.Thread(target=lambda: int(work.get())).start()
work.put("n/a"), work.join()""",
        ("blocked_call", "job.py:4", "had failed: ValueError"),
    ),
    "one busy worker among idle ones": (
        SILENT_SERVER
        + """work = queue.Queue()
def serve():
    while (item := work.get()) < 39: time.sleep(0.05), work.task_done()
    socket.create_connection(server.getsockname()).recv(1)
for _ in range(6): threading.Thread(target=serve, daemon=True).start()
[work.put(item) for item in range(40)], work.join()""",
        ("blocked_call", "job.py:6", "Give the call a time-out"),
    ),
    "request": (
        SILENT_SERVER + "import urllib.request\nurllib.request.urlopen('http://%s:%d/rows' % server.getsockname())",
        ("blocked_call", "job.py:4", "Give the call a time-out"),
    ),
    "statement": (
        """holder, waiter = (sqlite3.connect("app.db", timeout=600) for _ in range(2))
holder.execute("BEGIN EXCLUSIVE")
waiter.execute("CREATE TABLE rows (id)")""",
        ("db_slow_query", "job.py:4", "it is waiting for a lock"),
    ),
    "full pool": (
        """pool = futures.ThreadPoolExecutor(2)
def outer(_): time.sleep(0.1), pool.submit(int).result()
list(pool.map(outer, range(2)))""",
        ("blocked_call", "job.py:3", "No worker of its pool of 2 was free"),
    ),
    "thread at exit": (
        "threading.Thread(target=lambda: queue.Queue().get()).start()",
        ("blocked_call", "job.py:2", "make it a daemon thread"),
    ),
    "event in a loop": (
        "async def main(): await asyncio.Event().wait()\nasyncio.run(main())",
        ("blocked_call", "job.py:2", "give the wait a time-out"),
    ),
    "first of two children": (
        """def stuck(): threading.Event().wait()
children = [multiprocessing.get_context("fork").Process(target=each) for each in (stuck, int)]
[child.start() for child in children], [child.join() for child in children]""",
        ("blocked_call", "job.py:2", "give the wait a time-out"),
    ),
    "exit handler": (
        "import atexit; atexit.register(lambda: threading.Event().wait())",
        ("slow_exit", "job.py:2", "give the wait a time-out"),
    ),
    "import": (
        "open('settings.py', 'w').write('import queue; queue.Queue().get()')\nimport settings",
        ("slow_imports", "settings.py:1", "give the wait a time-out"),
    ),
    "prompt": ("input()", ("blocked_call", "job.py:2", "It is waiting for input")),
}


@contextlib.contextmanager
def hanging(jobs, program):
    """It is killed at the end, with its children."""
    with jobs.start("import os; os.setsid(); " + PRELUDE + program) as job:
        try:
            needs.wait_until(lambda: b'["alive"' in jobs.written_bytes(), "a heartbeat")
            yield job
        finally:
            os.killpg(job.pid, signal.SIGKILL)


def after(jobs, seconds):
    needs.wait_until(lambda: jobs.trace().wall_s > seconds, f"{seconds} s of the run")
    return explain(jobs.trace())


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    """They hang side by side. For each, what was said while it ran and once it was dead."""
    every = {name: Jobs(tmp_path_factory.mktemp("hang")) for name in HANGS}
    with contextlib.ExitStack() as stack:
        for name, jobs in every.items():
            stack.enter_context(hanging(jobs, HANGS[name][0]))
        live = {name: after(jobs, 4) for name, jobs in every.items()}
    for jobs in every.values():
        needs.wait_until(lambda jobs=jobs: jobs.trace().status != "running", "the children's end")
    return {name: {"is still": live[name], "was last seen": explain(jobs.trace())} for name, jobs in every.items()}


@pytest.mark.parametrize("state", ["is still", "was last seen"])
@pytest.mark.parametrize("name", HANGS)
def test_a_wait_that_has_not_ended_gets_its_line_and_advice_for_a_hang(explained, name, state):
    cause, place, words = HANGS[name][1]
    first = explained[name][state].findings[0]
    assert first.cause == cause and place in first.evidence and words in f"{first.evidence} {first.advice}"
    assert f"The run {state} waiting" in first.evidence and first.details["is_unfinished"]
    assert "saves" not in first.advice


def test_a_wait_that_ended_gets_no_such_advice(jobs):
    jobs.run(PRELUDE + "threading.Event().wait(1.5)\nraise ValueError", code=1)
    first = explain(jobs.trace()).findings[0]
    assert "is_unfinished" not in first.details and "saves" in first.advice


def test_a_hang_after_longer_work_is_noted_with_its_length_so_far(jobs):
    with hanging(jobs, "time.sleep(3)\nthreading.Event().wait()"):
        notes = after(jobs, 5.7).notes
        now = jobs.cli("explain", "last").stdout.partition("Now")[2]
        [wait] = [span for span in jobs.trace().spans if span.name == "wait at job.py:3"]
    assert any(note.startswith("The run is still waiting at job.py:3") for note in notes)
    assert "wait at job.py:3, for" in now
    assert wait.number(names.TOTAL_S) == pytest.approx(wait.seconds, rel=0.05)


@pytest.mark.parametrize(("sent", "why"), [(0, "it computed in one native call"), (signal.SIGSTOP, "has stopped it")])
def test_the_time_since_the_last_heartbeat_is_not_the_line_befores(jobs, sent, why):
    with hanging(jobs, "time.sleep(1)\nprint(flush=True)\nsum(range(10**12))") as job:
        job.stdout.readline()
        os.kill(job.pid, sent)
        explanation = after(jobs, 4.5)
    assert why in " ".join(explanation.notes) and explanation.ledger[names.BLOCKED] < 1.3
    assert explanation.ledger[names.UNEXPLAINED if sent else names.COMPUTE] > 2


def moved_out_of_sight(jobs, seconds_ago):
    """As if the run had been recorded that long ago, in a container that has gone."""

    def earlier(field):
        return field - seconds_ago * 10**9 if isinstance(field, int) and field > 10**18 else field

    for journal in jobs.journals.journals(jobs.journals.resolve("last")):
        header, *records = map(json.loads, journal.read_bytes().rpartition(b"\n")[0].splitlines())
        header["writer"]["pid_space"] = "another"
        lines = [header, *([*map(earlier, record)] for record in records)]
        journal.write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_a_run_that_has_long_been_silent_out_of_sight_can_be_declared_dead(jobs):
    jobs.write("wait.py", "import threading; threading.Event().wait()")
    wrapper = (
        "import sys; os.environ.pop('JOBTRACE'); os.execlp('jobtrace', 'jobtrace', 'run', '--', 'python', 'wait.py')"
    )
    jobs.environ["JOBTRACE"] = ""
    with hanging(jobs, wrapper):
        after(jobs, 2)
    moved_out_of_sight(jobs, 10)
    with Receiver() as receiver:
        assert "may be alive" in jobs.cli("ship", "last", "--dead", code=1, **receiver.environ).stderr
        assert jobs.trace().status == "running"
        moved_out_of_sight(jobs, 90)
        assert "Nothing has been heard" in " ".join(jobs.traces()[0].notes)
        jobs.cli("ship", "last", "--dead", **receiver.environ)
    assert jobs.trace().status == receiver.trace().status == "error"
    assert "wait at wait.py:1" in [span.name for span in receiver.spans]


def test_a_child_that_has_ended_uncollected_is_not_yet_a_span_to_send(jobs):
    with hanging(jobs, "import subprocess; child = subprocess.Popen(['true']); threading.Event().wait()"):
        after(jobs, 1)
        [spawn] = [span for span in jobs.trace().spans if span.role == names.SPAWN]
    assert spawn.flag(names.RUNNING) and spawn.flag(names.COLLECTED_LATE)
