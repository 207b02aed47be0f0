"""Real jobs with one slow part beside an innocent helper, which must neither take the blame nor cancel the saving."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jobtrace.analysis.explain import explain
from tests.support.jobs import Jobs
from tests.support.web import run_web

OPENING = """import multiprocessing, os, pty, queue, select, socket, subprocess, sys, threading, time, urllib.request
from concurrent.futures import ThreadPoolExecutor
fork, child = multiprocessing.get_context("fork"), [sys.executable, "child.py"]
"""
CHILD = "import time\nfor _ in range(12): time.sleep(0.2), print(flush=True)"
HEARTBEAT = """def beat(stop):
    while not stop.is_set(): time.sleep(0.1)
heart = fork.Process(target=beat, args=[stop := fork.Event()]); heart.start()
{}
stop.set(); heart.join()"""
WATCHDOG = """watchdog = subprocess.Popen(["sh", "-c", "while [ ! -e stop ]; do sleep 0.2; done"])
{}
open("stop", "w").close(); watchdog.wait()"""
RETRIES = """for _ in range(12):
    try: urllib.request.urlopen(sys.argv[1] + "/busy?fail=99")
    except OSError: time.sleep(0.2)"""
# The program, and the cause and subject of its first finding.
CASES = {
    "heartbeat beside a command": (HEARTBEAT.format("subprocess.run(child)"), "blocked_call", "child.py:2"),
    "heartbeat beside retries": (HEARTBEAT.format(RETRIES), "retries", "/busy"),
    "watchdog beside a command": (WATCHDOG.format("subprocess.run(child)"), "blocked_call", "child.py:2"),
    "watchdog and a consumer beside a pool": (
        WATCHDOG.format(
            """done = queue.Queue()
consumer = threading.Thread(target=lambda: [*iter(done.get, None)]); consumer.start()
def fetch(item): time.sleep(0.2), done.put(item)
with ThreadPoolExecutor(1) as pool: list(pool.map(fetch, range(12)))
done.put(None); consumer.join()"""
        ),
        "pool_queue",
        "fetch",
    ),
    "a pipe into cat": (
        """feeder = subprocess.Popen(child, stdout=subprocess.PIPE)
subprocess.Popen(["cat"], stdin=feeder.stdout).wait(); feeder.wait()""",
        "blocked_call",
        "child.py:2",
    ),
    "a terminal": (
        """ours, theirs = pty.openpty(); process = subprocess.Popen(child, stdout=theirs)
for _ in range(12): select.select([ours], [], []), os.read(ours, 99)
process.wait()""",
        "blocked_call",
        "child.py:2",
    ),
    "a worker behind a socket": (
        """ours, theirs = socket.socketpair(); process = subprocess.Popen(child, stdout=theirs); theirs.close()
while ours.recv(99): pass
process.wait()""",
        "blocked_call",
        "child.py:2",
    ),
    "a worker that is fed through a socket": (
        """ours, theirs = socket.socketpair()
worker = fork.Process(target=lambda: [theirs.recv(1) for _ in range(12)]); worker.start()
for _ in range(12): time.sleep(0.2), ours.send(b".")
worker.join()""",
        "blocked_call",
        "job.py:6",
    ),
    "a child beside a stranger's socket": (
        """ours, theirs = socket.socketpair()
process = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(1.8)"])
ours.settimeout(2.4)
try: ours.recv(1)
except TimeoutError: process.wait()""",
        "blocked_call",
        "job.py:7",
    ),
    "a library's progress thread": ("import bars; bars.run(child)", "blocked_call", "child.py:2"),
}
BARS = """
    import subprocess, threading, time
    def draw(done):
        while not done: time.sleep(0.15)
    def run(command):
        thread = threading.Thread(target=draw, args=[done := []]); thread.start()
        subprocess.Popen(command).wait()
        done.append(1); thread.join()
"""


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    """They only wait, so they can run side by side."""
    every = {name: Jobs(tmp_path_factory.mktemp("bystander")) for name in CASES}

    def run(name):
        jobs = every[name]
        jobs.write("child.py", CHILD)
        jobs.write("site-packages/bars.py", BARS)
        jobs.run(OPENING + CASES[name][0], web, PYTHONPATH=jobs.folder / "site-packages")
        return explain(jobs.trace())

    with run_web() as web, ThreadPoolExecutor(3) as pool:
        return dict(zip(CASES, pool.map(run, CASES), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_slow_part_is_named_and_keeps_its_saving(explained, name):
    first = explained[name].findings[0]
    assert first.cause == CASES[name][1] and first.subject.endswith(CASES[name][2]), first
    # That job goes on to wait for its child.
    assert first.remedies[0].saves_s > (0.3 if "stranger" in name else 1.6), first


def test_commands_with_no_pipe_between_them_are_not_one_fed_by_the_other(jobs):
    jobs.run("""
        import subprocess
        for _ in range(6):
            for child in [subprocess.Popen(argv) for argv in (["timeout", "0.16", "sleep", "9"], ["sleep", "0.18"])]:
                child.wait()
    """)
    assert explain(jobs.trace()).findings[0].subject == "sleep"


def test_a_fork_that_becomes_a_command_goes_by_that_name(jobs):
    jobs.run("import os\nif not os.fork(): os.execlp('sleep', 'sleep', '0.8')\nos.wait()")
    assert explain(jobs.trace()).findings[0].subject == "sleep"
