"""A job that waits for any child never meets the shipper."""

import site
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.envs import find_python, python_with
from tests.support.jobs import REPOSITORY, Jobs
from tests.support.otlp import assert_same

WAITS_FOR_CHILDREN = """
    import os, sys
    reader, writer = os.pipe()
    child = os.fork() or os._exit(len(os.read(reader, 1)) - 1)
    assert os.waitpid(-1, os.WNOHANG) == (0, 0)
    os.write(writer, b"x")
    assert os.wait() == (child, 0)
    for wait in os.wait, lambda: os.waitpid(-1, os.WNOHANG), lambda: os.waitid(os.P_ALL, 0, os.WEXITED):
        try:
            print("met", wait())
        except ChildProcessError:
            pass
    print(os.getpid())
"""


def test_a_wait_for_any_child_never_meets_the_shipper(jobs, receiver):
    assert jobs.run(WAITS_FOR_CHILDREN, **receiver.environ).stdout.strip().isdigit()
    assert_same(receiver.trace(), jobs.trace())


def test_a_helper_starts_outside_the_jobs_process_group_on_every_python(every):
    result = every.run("""
        import os
        from jobtrace.record.journal import detaching
        detaching.launch("import os; print(os.getpgrp(), file=open(sys.argv[1], 'w'), flush=True)", "group", os.environ)
        print(os.getpgrp())
    """)
    group = every.folder / "group"
    needs.wait_until(lambda: group.exists() and group.read_text(), "the helper")
    assert group.read_text() != result.stdout


def test_a_frozen_program_is_not_run_again_as_its_own_shipper(jobs, receiver):
    program = jobs.write("python-job", "#!/bin/sh\ntouch ran-again")
    program.chmod(0o755)
    source = f"import sys; sys.frozen, sys.executable = True, {str(program)!r}; import jobtrace; jobtrace.install()"
    result = jobs.run(source, JOBTRACE=None, _JOBTRACE_STRICT=None, **receiver.environ)
    assert "`jobtrace ship`" in result.stderr and not (jobs.folder / "ran-again").exists()
    jobs.cli("ship", **receiver.environ)
    assert_same(receiver.trace(), jobs.trace())


def test_a_job_ships_with_packages_that_only_it_has_on_its_path(tmp_path, receiver):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    jobs, folders = Jobs(tmp_path, tmp_path / "bare/bin/python"), [str(REPOSITORY / "src"), *site.getsitepackages()]
    source = f"import sys; sys.path += {folders}; import jobtrace"
    assert jobs.run(source, **receiver.environ).stderr == ""
    assert_same(receiver.trace(), jobs.trace())


def test_another_build_of_python_ships_and_explains(tmp_path, receiver):
    needs.heavy("another Python")
    jobs = Jobs(tmp_path, python_with("whole-3.14", python=find_python("3.14"), install=("--editable", REPOSITORY)))
    assert jobs.run("import time; time.sleep(1)", **receiver.environ).stderr == ""
    assert_same(receiver.trace(), jobs.trace())
    assert "sleep" in jobs.command(jobs.python, "-m", "jobtrace", "explain").stdout


@pytest.fixture(params=[["--mount-proc"], []], ids=["own /proc", "outer /proc"])
def as_pid_1(request):
    needs.root("to make a pid namespace")
    command = [needs.program("unshare"), "--pid", "--fork", "--kill-child", *request.param]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        needs.missing("can't make a pid namespace")
    return command


def test_as_pid_1_the_job_never_meets_the_shipper_and_its_spans_leave_before_it_does(jobs, receiver, as_pid_1):
    script = jobs.write("job.py", WAITS_FOR_CHILDREN)
    result = jobs.command(*as_pid_1, jobs.python, script, timeout=60, **receiver.environ)
    assert (result.stdout, result.stderr) == ("1\n", "")
    assert_same(receiver.trace(), jobs.trace())


def test_pid_1_never_meets_a_shipper_that_its_child_started(jobs, receiver, as_pid_1):
    source = f"""
        import os, subprocess, sys
        subprocess.run([sys.executable, "-c", "pass"], env={{**os.environ, **{receiver.environ}}})
        try:
            print("met", os.wait())
        except ChildProcessError:
            print("alone")
    """
    assert jobs.command(*as_pid_1, jobs.python, jobs.write("job.py", source), timeout=60).stdout == "alone\n"
    assert receiver.spans


def test_a_service_that_is_pid_1_collects_the_shippers_that_have_left(jobs, receiver, as_pid_1):
    source = """
        import os, posix, time, jobtrace
        from jobtrace.record.journal import detaching
        from jobtrace.record.journal import outbox

        with jobtrace.run("first"):
            [first] = detaching.helper_pids
        os.kill(first, 9)
        posix.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
        time.sleep(1)
        with jobtrace.run("second"):
            pass
        try:
            os.kill(first, 0)
        except ProcessLookupError:
            print("gone")
    """
    script = jobs.write("job.py", source)
    assert jobs.command(*as_pid_1, jobs.python, script, JOBTRACE_SERVICE=1, **receiver.environ).stdout == "gone\n"
