"""A bad journal folder or clock costs spans and one line, never the job."""

import glob
import os
import shutil
import subprocess

import pytest

from jobtrace.core import names
from jobtrace.record import system
from tests.support import needs
from tests.support.jobs import named, tree
from tests.support.namespaces import in_namespaces

NOBODY = 65534
TRACE_ID = "ab" * 16
CONTEXT = {"TRACEPARENT": f"00-{TRACE_ID}-{'cd' * 8}-01"}
BUSY = """
    import jobtrace, os, shutil, subprocess, sys
    for number in range(6000):
        with jobtrace.span(f"call {number % 500}"):
            if number == 1000:
                exec(sys.argv[1])
    subprocess.run([sys.executable, "-c", "print('child')"])
    sys.exit(7)
"""


def run_busy(jobs, *wrapper, meanwhile="", **env):
    """Returns what jobtrace said, having checked that the job was unharmed."""
    result = jobs.command(*wrapper, jobs.python, jobs.write("job.py", BUSY), meanwhile, code=7, **env)
    assert result.stdout == "child\n"
    assert len(result.stderr.splitlines()) <= 1
    return result.stderr


def on_own_filesystem(options):
    """The job gets a small filesystem as its journal folder, and what it wrote there is copied out afterwards."""
    script = f'mkdir -p small && mount -t tmpfs -o {options} none small && JOBTRACE_DIR=small "$@"; code=$?; '
    return [*in_namespaces("--mount"), "sh", "-c", script + "cp -a small journals; exit $code", "sh"]


@pytest.mark.parametrize("size", ["4k", "64k", "300k"])
def test_a_disk_that_fills(jobs, size):
    assert "No space left on device" in run_busy(jobs, *on_own_filesystem(f"size={size}"))
    [trace] = jobs.traces()
    assert not trace.notes
    assert named(trace, "call 0")


def test_a_read_only_disk(jobs):
    assert "Read-only file system" in run_busy(jobs, *on_own_filesystem("ro"))


def test_a_file_size_limit(jobs):
    assert "File too large" in run_busy(jobs, "sh", "-c", 'ulimit -f 20 && exec "$@"', "sh")


@pytest.mark.parametrize("error", ["PermissionError", "RuntimeError"])
def test_an_audit_hook_that_refuses_proc_and_mappings(jobs, error):
    result = jobs.run(f"""
        import jobtrace, sys, threading, time
        def refuse(event, arguments):
            if event == "mmap.__new__" or (event == "open" and str(arguments[0]).startswith("/proc/thread-self")):
                raise {error}("not allowed")
        def work():
            for number in range(500):
                with jobtrace.span(f"call {{number}}"):
                    pass
        sys.addaudithook(refuse)
        (thread := threading.Thread(target=work)).start()
        thread.join()
    """)
    assert not result.stderr and named(jobs.trace(), "call 499")


def test_a_mapping_never_takes_the_number_of_a_closed_stdout(jobs):
    jobs.run("""
        import jobtrace, os
        os.close(1)
        for number in range(500):
            with jobtrace.span(f"call {number}"):
                pass
        os.open("log", os.O_WRONLY | os.O_CREAT)
        print("result")
    """)
    assert (jobs.folder / "log").read_text() == "result\n" and named(jobs.trace(), "call 499")


def test_a_folder_that_is_a_file(jobs):
    said = run_busy(jobs, JOBTRACE_DIR=jobs.write("file", ""))
    assert said.startswith(f"jobtrace: can't record in {jobs.folder}/file (Not a directory)")


def test_a_folder_deleted_under_the_job(jobs):
    assert "was deleted while the job ran" in run_busy(jobs, meanwhile="shutil.rmtree(os.environ['JOBTRACE_DIR'])")
    assert "python -c" in tree(jobs.traces()[0])


def test_the_one_line_never_goes_into_a_file_that_has_the_number_of_a_closed_stderr(jobs):
    source = """
        import jobtrace, os, shutil
        with open("data", "w") as file, jobtrace.run("doomed"):
            print(file.fileno())
            shutil.rmtree(os.environ["JOBTRACE_DIR"])
    """
    assert jobs.command("sh", "-c", '"$@" 2>&-', "sh", jobs.python, jobs.write("job.py", source)).stdout == "2\n"
    assert (jobs.folder / "data").read_text() == ""


def test_an_interrupt_just_after_a_write_damages_no_record(jobs):
    jobs.run("""
        import jobtrace
        from jobtrace.record.compat.real import os
        span, write = jobtrace.span, os.write

        def interrupted(fd, data):
            os.write = write
            write(fd, data)
            raise KeyboardInterrupt

        try:
            with span("interrupted"):
                os.write = interrupted
        except KeyboardInterrupt:
            for number in range(300):
                with span(f"call {number}"):
                    pass
    """)
    assert sum(span.name.startswith("call") for span in jobs.trace().spans) == 300


def test_a_runs_folder_that_another_user_owns(jobs):
    needs.root("to give a folder away")
    planted = jobs.journals.path / TRACE_ID
    planted.mkdir(parents=True)
    shutil.chown(planted, NOBODY)
    assert "belongs to another user" in run_busy(jobs, **CONTEXT)
    assert not list(planted.iterdir())


def test_a_temporary_folder_that_another_user_owns(jobs):
    needs.root("to give a folder away")
    planted = jobs.folder / "jobtrace-0"
    planted.mkdir()
    shutil.chown(planted, NOBODY)
    said = run_busy(jobs, JOBTRACE_DIR=None, HOME=None, XDG_STATE_HOME=None, TMPDIR=jobs.folder)
    assert "belongs to another user" in said
    assert not list(planted.iterdir())


def test_a_link_in_place_of_a_runs_folder(jobs):
    target = jobs.write("target/precious", "mine").parent
    jobs.journals.path.mkdir()
    (jobs.journals.path / TRACE_ID).symlink_to(target)
    assert "is a link" in run_busy(jobs, **CONTEXT)
    assert [path.name for path in target.iterdir()] == ["precious"]


def test_links_in_place_of_every_file(jobs):
    precious = jobs.write("precious", "mine")
    os.utime(precious, (0, 0))
    (jobs.journals.path / TRACE_ID).mkdir(parents=True)
    plant = f"""
        ln -s {precious} journals/swept
        for suffix in jsonl slots dead; do ln -s {precious} journals/{TRACE_ID}/{"cd" * 8}-$$.$suffix; done
        exec "$@"
    """
    assert run_busy(jobs, "sh", "-c", plant, "sh", **CONTEXT) == ""
    assert (precious.read_text(), precious.stat().st_mtime) == ("mine", 0)
    assert len(named(jobs.traces()[0], "call 0")) == 12


def test_a_clock_that_steps_back(jobs):
    """libfaketime gives the job's tree a wall clock that it can set."""
    [library, *_] = glob.glob("/usr/lib/*/faketime/libfaketime.so.1") or needs.missing("libfaketime is not installed")
    clock = jobs.write("clock", "+0")
    jobs.run(
        f"""
        import jobtrace, os, subprocess, sys, time
        with jobtrace.span("across"):
            before = time.time()
            with open("{clock}", "w") as file:
                file.write("-1h")
            assert time.time() < before - 3000
            subprocess.run([sys.executable, "-c", "pass"])
            os.waitpid(os.fork() or os._exit(0), 0)
        """,
        LD_PRELOAD=library,
        FAKETIME_TIMESTAMP_FILE=clock,
        FAKETIME_NO_CACHE=1,
        FAKETIME_DONT_FAKE_MONOTONIC=1,
    )
    trace = jobs.trace()
    assert 0 < trace.wall_s < 100
    assert trace.root.start == trace.start
    assert [span.role for span in named(trace, "python -c")] == [names.SPAWN, names.PROCESS]


@pytest.mark.parametrize("children", ["subprocess", "fork"])
def test_children_that_all_fail_to_write_say_so_once(jobs, children):
    result = jobs.run(f"""
        import os, resource, subprocess, sys
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY)) if {children == "fork"} else None
        for _ in range(10):
            if {children == "subprocess"}:
                full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
                subprocess.run([sys.executable, "-c", "pass"], preexec_fn=full)
            else:
                os.wait() if os.fork() else os._exit(0)
    """)
    assert result.stderr.count("jobtrace:") == 1


def test_a_table_in_proc_is_read_past_a_short_read(tmp_path):
    os.mkfifo(table := tmp_path / "mounts")
    with subprocess.Popen(["sh", "-c", f"(echo first; sleep 0.2; echo second) > {table}"]):
        assert system.read(str(table)) == "first\nsecond\n"
