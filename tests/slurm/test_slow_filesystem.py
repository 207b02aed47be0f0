"""Imports through a FUSE filesystem with added latency, which stands in for NFS."""

import os
import sysconfig

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from jobtrace.record.probes.filesystems import nfs_counters
from tests.support import needs
from tests.support.jobs import REPOSITORY, one
from tests.support.namespaces import in_namespaces
from tests.support.sketch import Sketch

EXAMPLE = REPOSITORY / "examples/shared_environment"
# Runs job.py with the folder `local` also mounted at `shared`.
SERVE = f"""
    import os, pathlib, subprocess, sys
    sys.path.insert(0, {str(EXAMPLE)!r})
    import replay

    with replay.served_slowly(pathlib.Path("local"), pathlib.Path("shared")):
        sys.exit(subprocess.call([sys.executable, "job.py"], env={{**os.environ, "JOBTRACE": "1"}}))
"""
MOUNTSTATS = """\
device /dev/sda1 mounted on / with fstype ext4
device filer:/envs mounted on /mnt/my\\040envs with fstype nfs4 statvers=1.1
\topts:\tro,vers=4.1,rsize=1048576
\tevents:\t1 2 3 4 5 6 7 8 9 10
\txprt:\ttcp 875 1 2 0 0 3000 3000 0 4000 0 2 0 0
\tper-op statistics
\t        NULL: 0 0 0 0 0 0 0 0
\t        READ: 100 102 0 18000 900000 10 700 720 0
\t     GETATTR: 900 900 0 150000 200000 20 1300 1400 0

device filer:/home mounted on /home with fstype nfs statvers=1.1
\tper-op statistics
\t        READ: 5 5 0 1 1 1 9 9
"""


@pytest.fixture
def private_mounts():
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        needs.missing("needs /dev/fuse")
    return in_namespaces("--mount", "--pid", "--kill-child", "--mount-proc")


def write_quick(jobs):
    """A module whose import waits long enough for the meter to start."""
    for part in "abcdef":
        jobs.write(f"local/part_{part}.py", "")
    jobs.write("local/quick.py", "import " + ", ".join(f"part_{part}" for part in "abcdef"))


def run_on_slow_mount(jobs, private_mounts, source):
    jobs.write("job.py", source)
    return jobs.command(*private_mounts, jobs.python, jobs.write("serve.py", SERVE), JOBTRACE=None)


def causes(jobs):
    explanation = explain(jobs.trace())
    return {finding.cause: finding for finding in explanation.findings + explanation.minor_findings}


def test_the_example_names_the_mount_and_diff_gives_the_saving(jobs, private_mounts):
    jobs.command(*private_mounts, jobs.python, EXAMPLE / "replay.py", JOBTRACE=None, TMPDIR=jobs.folder)
    baked, shared = (trace.trace_id for trace in jobs.traces())

    finding = jobs.json("explain", shared)["findings"][0]
    assert finding["cause"] == "slow_filesystem"
    assert finding["subject"].endswith("/shared (fuse.slow)")
    assert finding["details"]["workers"] == 9
    assert finding["details"]["grows_with_workers"]

    diff = jobs.json("diff", shared, baked)
    assert diff["findings"][0]["cause"] == "slow_filesystem"
    # Other tests' load falls on the two runs unevenly.
    saving = diff["wall_s"] - diff["ledger"][names.CPU_WAIT]
    assert diff["findings"][0]["seconds"] == pytest.approx(saving, rel=0.15)
    assert (finding["subject"], "none") in [(change["a"], change["b"]) for change in diff["changes"]]


def test_pages_of_a_mapped_file_have_their_mount(jobs, private_mounts):
    jobs.write("local/table.bin", "x" * (64 << 20))
    source = """
        import mmap, random
        with open("shared/table.bin") as file: table = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        table.madvise(mmap.MADV_RANDOM)
        for at in random.sample(range(len(table)), 1500): table[at]
    """
    run_on_slow_mount(jobs, private_mounts, source)
    assert "reading mapped pages" in causes(jobs)["slow_filesystem"].evidence


def test_a_module_that_sleeps_is_not_the_filesystems_fault(jobs):
    jobs.write("sleepy.py", "import time; time.sleep(1)")
    jobs.run("import sleepy")
    found = causes(jobs)
    assert found["slow_imports"].subject == "sleepy"
    assert "slow_filesystem" not in found or found["slow_filesystem"].seconds < 0.1


def test_nor_is_it_when_the_module_lies_on_the_slow_mount(jobs, private_mounts):
    write_quick(jobs)
    jobs.write("local/sleepy.py", "import time; time.sleep(3)")
    run_on_slow_mount(jobs, private_mounts, "import sys; sys.path.append('shared'); import quick, sleepy")
    found = causes(jobs)
    assert found["slow_imports"].subject == "sleepy"
    assert found["slow_imports"].seconds > 2.5
    assert found["slow_filesystem"].seconds > 0.02


def test_a_shell_that_becomes_python_keeps_its_own_time(jobs):
    jobs.run("import subprocess; subprocess.run(['bash', '-c', 'sleep 1.5 && exec python -c pass'])")
    trace = jobs.trace()
    python = one(trace, "python -c")
    assert python.start - trace.parent(python).start > 1.3e9
    assert causes(jobs)["slow_child"].seconds > 1.2


def test_an_interpreter_on_the_slow_mount_keeps_its_start_up_after_a_shell(jobs, private_mounts):
    jobs.command(jobs.python, "-m", "venv", "--without-pip", "--copies", "local", JOBTRACE=None)
    (packages,) = jobs.folder.glob("local/lib/*/site-packages")
    for number in range(30):
        (packages / f"{number}.pth").touch()
    (packages / "last.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    source = """
        import subprocess
        subprocess.run(["bash", "-c", "sleep 0.01; exec shared/bin/python -c pass"])
    """
    run_on_slow_mount(jobs, private_mounts, source)
    trace = jobs.trace()
    python = one(trace, "python -c")
    shell = trace.parent(python)
    assert python.seconds > 0.5
    assert python.seconds > 0.8 * shell.seconds


def test_metering_changes_nothing_that_a_job_sees(jobs, private_mounts):
    write_quick(jobs)
    jobs.write("local/broken.py", "1 / 0")
    jobs.write("resource.py", "OWN = True")
    source = """
        import sys, traceback
        sys.path.append("shared")
        import quick, resource
        assert "jobtrace.record.probes.filesystems" in sys.modules and resource.OWN
        try:
            import broken
        except ZeroDivisionError as error:
            print([frame.filename.rpartition("/")[2] for frame in traceback.extract_tb(error.__traceback__)])
    """
    assert run_on_slow_mount(jobs, private_mounts, source).stdout == "['job.py', 'broken.py']\n"


def test_nfs_counters_are_those_of_one_mount():
    assert nfs_counters(MOUNTSTATS, "/mnt/my envs") == (1000, 1002, 2000)
    assert nfs_counters(MOUNTSTATS, "/home") == (5, 5, 9)
    assert nfs_counters(MOUNTSTATS, "/") == (0, 0, 0)


def test_an_import_from_nfs_gets_the_growth_of_those_counters(jobs):
    jobs.write("mountstats", MOUNTSTATS)
    jobs.write("first.py", "import time; time.sleep(0.5)")
    later = MOUNTSTATS.replace("900 900 0 150000 200000 20 1300", "1000 1005 0 150000 200000 20 1600")
    jobs.write("second.py", f"import time; time.sleep(0.2); open('mountstats', 'w').write({later!r})")
    source = """
        from jobtrace.record import system
        read = system.read
        system.read = lambda path, **options: read("mountstats" if path == "/proc/self/mountstats" else path)
        system.mount_of = lambda path: ("/mnt/my envs", "nfs4")
        import first, second
    """
    jobs.run(source)
    span = one(jobs.trace(), "import second")
    figures = [span.number(key) for key in (names.NFS_REQUESTS, names.NFS_RETRANSMISSIONS, names.NFS_ROUND_TRIP_S)]
    assert figures == [100, 5, pytest.approx(0.003)]


def test_stragglers_nfs_figures_and_the_interpreters_own_start_are_reported():
    sketch = Sketch()
    root = sketch.add("run", 0, 31, role="run")
    on_nfs = {"fs_mount": "/envs", "fs_type": "nfs4"}
    for number, wait in enumerate([4, 5, 5, 6, 28]):
        host = {names.HOST_NAME: f"node{number}"}
        worker = sketch.process("train.py", 0, wait + 3, root, host, cpu_s=1.5, **on_nfs)
        sketch.inside(worker, "interpreter start-up", 0, 2, names.STARTUP, cpu_s=0.5)
        figures = {"fs_wait_s": wait, "fs_operations": 1000, "nfs_requests": 2000, "nfs_round_trip_s": 0.004}
        sketch.inside(worker, "import torch", 2, wait + 3, names.IMPORTS, module="torch", cpu_s=1, **on_nfs, **figures)

    finding = explain(sketch.trace()).findings[0]
    assert (finding.cause, finding.subject) == ("slow_filesystem", "/envs (nfs4)")
    assert finding.seconds == pytest.approx(29.5)
    assert finding.details["straggler_hosts"] == ["node4"]
    assert "against 1.50 s of work" in finding.evidence
    assert "round trips of 4.0 ms" in finding.evidence
