"""However a process ends, its spans are kept, and the open ones say so."""

import signal

import pytest

from jobtrace.core import names
from tests.support import cgroups, needs
from tests.support.jobs import lines, named, one, tree
from tests.support.sketch import Sketch

WORK = """
    import jobtrace, os, sys
    for _ in range({repeats}):
        with jobtrace.span("done"):
            pass
    with jobtrace.span("open"):
        {ending}
"""


def calls(trace, name):
    return sum(span.number(names.COUNT, 1) for span in named(trace, name))


@pytest.mark.parametrize(
    ("ending", "code", "process_failed"),
    [
        ("os._exit(0)", 0, False),
        ("os._exit(3)", 3, True),
        ("os.execvp('true', ['true'])", 0, False),
        ("os.kill(os.getpid(), 15)", -signal.SIGTERM, True),
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL, True),
    ],
)
def test_spans_survive(every, ending, code, process_failed):
    assert every.run(WORK.format(repeats=100, ending=ending), code=code).stderr == ""
    trace = every.trace()
    assert calls(trace, "done") == 100
    assert one(trace, "open").flag(names.UNFINISHED)
    assert one(trace, "open").error
    assert trace.root.flag(names.UNFINISHED) == (code < 0)
    assert trace.status == ("error" if process_failed else "unknown" if "exec" in ending else "ok")


@pytest.mark.parametrize(
    ("ending", "code", "recorded"),
    [
        ("import json", 0, 0),
        ("import sys; sys.exit(3)", 3, 3),
        ("import sys; sys.exit('why')", 1, 1),
        ("1 / 0", 1, 1),
        ("def broken(:", 1, 1),
        ("raise KeyboardInterrupt", -2, -2),
        ("import sys\ntry: sys.exit(3)\nexcept SystemExit: pass", 0, 0),
        ("import json, sys\ntry: 1 / 0\nexcept Exception as error: sys.last_value = error", 0, 0),
        ("import json; exit(3)", 3, 3),
        ("import json, sys; sys.excepthook = lambda *_: sys.exit(0); 1 / 0", 0, 0),
        ("import json, sys; sys.excepthook = lambda *_: sys.exit(4); 1 / 0", 4, 4),
        ("import json; raise SystemExit", 0, 0),
        ("import json; raise SystemExit(3)", 3, 3),
        ("import json\nwith open(__file__): raise SystemExit('why')", 1, 1),
        ("import sys\ntry: sys.exit(3)\nexcept SystemExit: pass\nraise SystemExit()", 0, 0),
        ("import atexit, sys; atexit.register(sys.exit, 0); sys.exit(3)", 3, 3),
        ("import sys, threading; threading.Timer(0.01, sys.exit, [3]).start(); sys.exit(0)", 0, 0),
        ("import concurrent.futures as f, sys; f.ThreadPoolExecutor().submit(sys.exit, 3).result()", 3, 3),
    ],
)
def test_the_exit_code_is_recorded(every, ending, code, recorded):
    every.run(ending, code=code)
    trace = every.trace()
    assert (trace.root.attributes.get(names.EXIT_CODE), trace.status) == (recorded, "error" if code else "ok")


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("raise SystemExit(3)", 3),
        ("import json; raise SystemExit(len('abc'))", 3),
        ("import json; raise SystemExit(3 if json else 0)", 3),
        ("import sys, threading; threading.Thread(target=sys.exit, args=[3]).start(); exec('raise SystemExit')", 0),
    ],
)
def test_an_exit_code_that_cannot_be_seen_is_said_to_be_unknown(every, ending, code):
    every.run(ending, code=code)
    [trace] = every.traces()
    assert (names.EXIT_CODE in trace.root.attributes, trace.status) == (False, "unknown")
    assert [note.partition(",")[0] for note in trace.notes] == ["the exit code of job.py is unknown"]


def test_a_parent_sees_the_exit_code_that_its_child_cannot(jobs):
    jobs.run("import os; os.system('python -c \"import json; raise SystemExit(1 + len([json]))\"')")
    spawn, child = named(jobs.trace(), "python -c")
    assert (spawn.attributes[names.EXIT_CODE], child.flag(names.EXIT_CODE_UNKNOWN)) == (2, True)
    assert jobs.trace().status == "ok"


def test_an_exec_into_python_continues_the_run(every):
    every.write("next.py", "import jobtrace\nwith jobtrace.span('after'): pass")
    every.run("""
        import os, sys
        try:
            os.execv("/", ["folder"])
        except PermissionError:
            os.execv(sys.executable, [sys.executable, "next.py"])
    """)
    trace = every.trace()
    assert tree(trace) == "job.py\n  next.py\n    after"
    assert one(trace, "next.py").start >= trace.root.end


def test_a_killed_childs_open_spans_end_when_its_parent_saw_it_die(jobs):
    jobs.write("child.py", WORK.format(repeats=1, ending="print(flush=True); sys.stdin.read()"))
    jobs.run("""
        import subprocess, sys, time
        child = subprocess.Popen([sys.executable, "child.py"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        child.stdout.readline()
        time.sleep(0.2)
        child.kill()
        child.wait()
    """)
    trace = jobs.trace()
    assert tree(trace) == lines("""
        job.py
          child.py !
            child.py !
              done
              open !
    """)
    assert one(trace, "open").seconds >= 0.2


@pytest.mark.parametrize("meanwhile", ["pass", "child.poll()"])
def test_a_killed_child_does_not_last_until_its_parent_looks(jobs, meanwhile):
    jobs.write("child.py", WORK.format(repeats=1, ending="import time; time.sleep(1); os.kill(os.getpid(), 9)"))
    jobs.run(f"""
        import os, subprocess, sys, time
        child = subprocess.Popen([sys.executable, "child.py"])
        {meanwhile}
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        time.sleep(2)
        child.wait()
    """)
    trace = jobs.trace()
    assert one(trace, "open").seconds > 0.3
    assert all(trace.root.end - span.end > 1.9e9 for span in named(trace, "child.py"))


def test_a_run_can_be_read_while_it_goes(jobs):
    with jobs.start(WORK.format(repeats=300, ending="print(flush=True); sys.stdin.read()")) as job:
        job.stdout.readline()
        trace = jobs.trace()
        assert (trace.status, calls(trace, "done")) == ("running", 300)
        assert one(trace, "open").flag(names.RUNNING)
    assert jobs.trace().status == "ok"


def test_a_real_out_of_memory_kill(jobs):
    jobs.write("child.py", WORK.format(repeats=100, ending="hoard = [b'x' * 2**20 + b'%d' % n for n in range(999)]"))
    job = jobs.write("job.py", "import subprocess, sys; print(subprocess.call([sys.executable, 'child.py']))")
    with cgroups.memory_limit(96) as limited:
        assert jobs.command(*limited, jobs.python, job).stdout == "-9\n"
    trace = jobs.trace()
    spawn, child = named(trace, "child.py")
    assert spawn.flag(names.OOM_KILLED)
    assert child.number(names.MEMORY_LIMIT) == 96 << 20
    assert calls(trace, "done") == 100
    assert one(trace, "open").flag(names.UNFINISHED)


@pytest.mark.parametrize(
    ("stopping", "status"),
    [
        ("child.terminate(); child.wait()", "ok"),
        ("child.kill(); child.wait()", "ok"),
        ("child.send_signal(10); child.wait()", "ok"),
        ("os.killpg(child.pid, 15); child.stdout.read()", "ok"),
        ("subprocess.run(['sh', '-c', f'kill -9 {child.pid}']); child.wait()", "error"),
        ("child.terminate(); sys.exit(child.wait() != 0)", "error"),
    ],
)
def test_a_job_that_stops_its_own_child_has_not_failed(jobs, stopping, status):
    jobs.write("child.py", "import time; print(flush=True); time.sleep(60)")
    source = f"""
        import os, subprocess, sys
        child = subprocess.Popen([sys.executable, "child.py"], stdout=subprocess.PIPE, start_new_session=True)
        child.stdout.readline()
        {stopping}
    """
    jobs.run(source, code=None)
    needs.wait_until(lambda: jobs.trace().status != "running", "the child's end")
    assert jobs.json("explain")["status"] == status


def test_nor_has_one_that_stops_reading_its_child(jobs):
    jobs.write("child.py", "import signal; signal.signal(signal.SIGPIPE, signal.SIG_DFL)\nwhile True: print('row')")
    jobs.run("""
        import subprocess, sys
        with subprocess.Popen([sys.executable, "child.py"], stdout=subprocess.PIPE) as child:
            child.stdout.readline()
        assert child.returncode == -13
    """)
    assert jobs.trace().status == "ok"


def test_a_command_that_is_killed_and_then_succeeds_is_a_retry(jobs):
    jobs.write("child.py", "import os, time; time.sleep(0.6); os.path.exists('again') or os.kill(os.getpid(), 9)")
    jobs.run("""
        import subprocess, sys, time
        for attempt in range(3):
            if attempt == 2: open("again", "w").close()
            subprocess.run([sys.executable, "child.py"])
    """)
    report = jobs.json("explain")
    assert (report["status"], report["findings"][0]["cause"]) == ("ok", "retries")
    assert "2 runs of child.py failed with signal 9" in report["findings"][0]["evidence"]


def test_a_child_that_outlives_its_parent_is_shown_with_its_own_length(jobs):
    jobs.write("child.py", "import time; time.sleep(1.5)")
    jobs.run("import subprocess, sys; subprocess.Popen([sys.executable, 'child.py'])")
    rows = [line for line in jobs.cli("show").stdout.splitlines() if "child.py" in line and "sleep" not in line]
    assert len(rows) == 2 and "end not seen" in rows[0] and " s " in rows[1]


def test_diff_says_which_run_failed_and_does_not_pass_it(jobs):
    jobs.run("import time; time.sleep(0.3)", JOBTRACE_RUN_ID="good")
    jobs.run("1 / 0", code=1, JOBTRACE_RUN_ID="bad")
    compared = jobs.json("diff", "good", "bad")
    assert (compared["a"]["status"], compared["b"]["status"]) == ("ok", "error")
    assert "B failed" in jobs.cli("diff", "good", "bad").stdout and "A failed" in jobs.cli("diff", "bad", "good").stdout
    assert "B failed, and A didn't" in jobs.cli("diff", "good", "bad", "--fail-over", "1000", code=1).stderr
    jobs.cli("diff", "bad", "bad", "--fail-over", "1000")


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("python helper.py & sleep 0.5; kill $!; wait", "ok"),
        ("timeout 0.5 python helper.py", "ok"),
        ("python helper.py & sleep 0.5; kill -9 $!; wait $!", "error"),
    ],
)
def test_a_shell_may_stop_its_own_python_helper(jobs, script, status):
    jobs.write("helper.py", "import time\ntime.sleep(9)")
    jobs.run(f"import subprocess\nsubprocess.run({script!r}, shell=True)")
    assert jobs.trace().status == status


def test_the_same_command_may_succeed_later_under_one_run_id(jobs):
    for code in 1, 0:
        jobs.run("import os, sys\nsys.exit(int(os.environ['CODE']))", code=code, CODE=code, JOBTRACE_RUN_ID="night")
    assert jobs.trace().status == "ok"


def test_a_launchers_failure_names_the_step_whose_last_try_failed():
    sketch = Sketch()
    process = sketch.process("launcher", 0, 4, exit_code=1)
    process.error = "exit code 1"
    for start, (name, error) in enumerate([("pull", "lost"), ("pull", None), ("check", "bad"), ("report", "skipped")]):
        sketch.inside(process, f"task {name}", start, start + 1, role="step").error = error
    assert sketch.trace().failure == "launcher: exit code 1, after task check had failed"
