"""Real programs under limits, on slow mounts and before slow readers."""

import contextlib
import fcntl
import os
import sqlite3
import subprocess
import time

import pytest

from benchmarks.diagnosis.unseen import surroundings
from jobtrace.analysis.explain import explain
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.integrations.scientific.reading import advice as scientific
from tests.support import cgroups, needs
from tests.support.findings import causes


def test_a_slow_reader_of_stdout_is_blocked_output(jobs):
    job = jobs.write("job.py", "for _ in range(60):\n    print('x' * 10000)")
    with subprocess.Popen([jobs.python, job], env=jobs.env(), stdout=subprocess.PIPE) as child:
        while child.stdout.read(20000):
            time.sleep(0.05)
    assert causes(jobs)["blocked_output"].subject == "stdout at job.py:2"


def test_data_on_a_slow_mount_is_named_by_mount_and_line(jobs):
    needs.root("to mount")
    needs.program("fusermount")
    (jobs.folder / "shared").mkdir()
    with surroundings.mounted(jobs.folder / "shared", jobs.folder / "backing", delay_ms=5):
        jobs.run("for number in range(40):\n    open(f'shared/{number}', 'w').close()")
    found = causes(jobs)["slow_filesystem"]
    assert found.subject.startswith(str(jobs.folder / "shared"))
    assert found.subject.endswith("job.py:2")


def test_a_file_that_does_not_fit_the_memory_limit_is_memory_pressure(jobs):
    with open(jobs.folder / "data", "wb") as file:
        file.write(bytes(200 << 20))
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    source = """
        import time
        began = time.monotonic()
        for number in range(1000):
            with open("data", "rb") as file:
                while file.read(1 << 20): pass
            if number > 2 and time.monotonic() > began + 1.5: break
    """
    with cgroups.memory_limit(80) as limited:
        jobs.command(*limited, jobs.python, jobs.write("job.py", source))
    assert causes(jobs)["memory_pressure"].subject.startswith("memory limit 80 MiB")


@pytest.mark.parametrize(("workers", "cause"), [(2, "cpu_contention"), (6, "oversubscription")])
def test_workers_on_one_cpu_are_the_jobs_own_even_when_terminated(jobs, workers, cause):
    source = f"""
        import multiprocessing, time
        def crunch(seconds):
            while time.process_time() < seconds: pass
        crunch(0.4)
        with multiprocessing.get_context("fork").Pool({workers}) as pool:
            pool.map(crunch, [1.5 / {workers}] * {workers}, chunksize=1)
    """
    jobs.command("taskset", "-c", min(os.sched_getaffinity(0)), jobs.python, jobs.write("job.py", source))
    found = causes(jobs)[cause]
    assert "processes there used 0.0" not in found.evidence
    assert cause == "cpu_contention" or found.subject == "6 workers on 1 CPU"
    assert "The work was mostly at job.py:3 in crunch" in found.evidence


def test_a_librarys_threads_against_the_quota_name_the_setting(jobs):
    if len(os.sched_getaffinity(0)) < 2:
        needs.missing("OpenBLAS starts threads only with two CPUs")
    source = """
        import numpy, time
        matrix = numpy.random.rand(400, 400)
        while time.process_time() < 1.5: matrix @ matrix
    """
    with cgroups.cpu_limit(1) as limited:
        jobs.command(*limited, jobs.python, jobs.write("job.py", source), OPENBLAS_NUM_THREADS=2)
    found = causes(jobs)["oversubscription"]
    assert found.subject == "2 threads on a limit of 1 CPU"
    assert "OPENBLAS_NUM_THREADS=2" in found.evidence


def test_a_library_that_ignores_the_usual_variables_has_its_own_setting_named():
    remedy = Remedy("fewer_threads", "Set OMP_NUM_THREADS to 2", change={"threads": 2})
    finding = Finding("oversubscription", 1, "", "", [remedy], details={"library": "onnxruntime"})
    scientific.advise(None, finding)
    assert finding.advice == "Set intra_op_num_threads to 2 in the session's options."


def test_a_low_priority_is_named(jobs):
    jobs.run("""
        import os, subprocess, time
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        with subprocess.Popen(["timeout", "1.5", "sh", "-c", "while :; do :; done"]) as other:
            os.nice(5)
            while other.poll() is None:
                sum(range(100_000))
    """)
    assert f"a niceness of {min(19, os.nice(0) + 5)}" in causes(jobs)["cpu_contention"].evidence


@pytest.mark.parametrize(
    "program",
    [
        "list(futures.ThreadPoolExecutor(2).map(shout, range(12)))",
        "async def task(): await asyncio.sleep(0); shout()\n"
        "async def main(): await asyncio.gather(*[task() for _ in range(12)])\nasyncio.run(main())",
    ],
    ids=["a pool", "an event loop"],
)
def test_a_slow_reader_is_no_fault_of_what_writes_to_it(jobs, program):
    source = (
        f"import asyncio, concurrent.futures as futures\ndef shout(_=0): print('x' * 65_000, flush=True)\n{program}"
    )
    argv = [jobs.python, jobs.write("job.py", source)]
    with subprocess.Popen(argv, env=jobs.env(), stdout=subprocess.PIPE) as job:
        while job.stdout.read(8192):
            time.sleep(0.015)
    found = causes(jobs)
    assert found["blocked_output"].subject == "stdout at job.py:2"
    assert not found.keys() & {"pool_queue", "event_loop_blocked"}


def test_a_throttled_query_is_named_and_not_the_little_computing_beside_it(jobs):
    program = jobs.write(
        "job.py",
        """
        import sqlite3, time
        while time.process_time() < 0.25: sum(range(1000))
        COUNT = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < 500000) SELECT sum(x) FROM c"
        while time.process_time() < 1.25: sqlite3.connect(":memory:").execute(COUNT)
        """,
    )
    with cgroups.cpu_limit(0.3) as limited:
        jobs.command(*limited, jobs.python, program)
    assert "job.py:4" in causes(jobs)["cpu_throttled"].evidence


def test_a_copy_from_a_slow_mount_is_not_put_on_the_disk_that_it_goes_to(jobs):
    needs.root("to mount")
    needs.program("fusermount")
    jobs.write("shared/data", "x" * 4_000_000)
    with surroundings.mounted(jobs.folder / "shared", jobs.folder / "backing", delay_ms=50):
        jobs.run("import shutil\nshutil.copyfile('shared/data', 'copy')")
    found = causes(jobs)
    assert "slow_filesystem" in found and "slow_disk" not in found


def test_sqlite_on_a_slow_mount_is_not_told_to_add_an_index(jobs):
    needs.root("to mount")
    needs.program("fusermount")
    (jobs.folder / "shared").mkdir()
    with contextlib.closing(sqlite3.connect(jobs.folder / "shared/prices.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE prices (id INTEGER PRIMARY KEY)")
    program = """import sqlite3, time
database, end = sqlite3.connect("shared/prices.db"), time.monotonic() + 2
while time.monotonic() < end: database.execute("SELECT * FROM prices WHERE id = 1").fetchall()
"""
    with surroundings.mounted(jobs.folder / "shared", jobs.folder / "backing", delay_ms=5):
        jobs.run(program)
    first = explain(jobs.trace()).findings[0]
    assert (first.cause, first.subject.endswith("job.py:3"), first.seconds > 1.2) == ("slow_filesystem", True, True)


@pytest.mark.parametrize(
    ("program", "cause", "words"),
    [
        ("fcntl.flock(open('job.lock'), fcntl.LOCK_EX)", "lock_wait", "job.lock"),
        ("sqlite3.connect('job.db').execute('INSERT INTO t VALUES (1)')", "db_slow_query", "connection's lock"),
        (
            "while True:\n    try: os.mkdir('busy'); break\n    except FileExistsError: time.sleep(0.1)",
            "blocked_call",
            "If that is a lock",
        ),
    ],
    ids=["flock", "SQLite", "a lock folder"],
)
def test_another_programs_lock_is_said_to_be_one(jobs, program, cause, words):
    (jobs.folder / "busy").mkdir()
    with open(jobs.folder / "job.lock", "w") as lock, contextlib.closing(sqlite3.connect(jobs.folder / "job.db")) as db:
        fcntl.flock(lock, fcntl.LOCK_EX)
        db.executescript("CREATE TABLE t (x); BEGIN EXCLUSIVE")
        child = jobs.start(f"import fcntl, os, sqlite3, time\nprint(flush=True)\n{program}")
        child.stdout.readline()
        time.sleep(1.2)
    (jobs.folder / "busy").rmdir()
    child.communicate()
    finding = causes(jobs)[cause]
    assert words in finding.evidence + finding.advice
