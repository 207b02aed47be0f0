"""A job does the same with tracing as without."""

import re
import sys
from pathlib import Path

import pytest

from jobtrace.core import names
from tests.support import needs
from tests.support.comparing import same
from tests.support.envs import jobtrace_alone, python_with
from tests.support.jobs import lines, named, one, tree
from tests.support.namespaces import in_namespaces


@pytest.fixture(scope="module")
def plain_python():
    """An interpreter that has cloudpickle and no jobtrace."""
    return python_with("core-absent", "cloudpickle", install=())


def test_tracebacks_and_warnings_point_at_the_users_line(every):
    every.write("old.py", "import warnings\nwarnings.warn('old module', DeprecationWarning, stacklevel=2)")
    every.write("broken.py", "import missing")
    output = same(
        every,
        """
        import old, os, subprocess, threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        os.waitpid(os.fork() or os._exit(0), 0)
        import broken
        """,
        "sh",
        "-c",
        '"$@" 2>&1 | sed "s/pid=[0-9]*//"',
        "sh",
    )
    assert "job.py:1: DeprecationWarning: old module" in output
    assert output.endswith("No module named 'missing'\n")


@pytest.mark.parametrize(
    "call",
    ["os.waitpid(1, 0)", "os.system()", "os.execv('/missing', ['x'])", "subprocess.run(['\\0'])", "sys.exit(1, 2)"],
)
def test_errors_from_patched_functions_are_the_same_down_to_their_tracebacks(every, call):
    source = f"import os, subprocess, sys\n{call}"
    off, on = (every.run(source, code=1, JOBTRACE=switch, _JOBTRACE_STRICT=None).stderr for switch in "01")
    if "core-3.10" in every.python:
        on = re.sub(r'  File ".*patching.py".*\n.*\n', "", on)
    assert on == off


def test_a_childs_environment_keeps_its_bytes_and_a_null_in_it_is_still_refused(every):
    output = same(
        every,
        r"""
        import os, subprocess

        odd = {b"HALF": b"\xe2\x82", b"REST": b"\xac=\n", b"EMPTY": b""}
        os.environb.update(odd)
        for env in None, odd:
            entries = subprocess.check_output(["/usr/bin/env", "-0"], env=env).split(b"\0")
            print([entry for entry in entries if entry.partition(b"=")[0] in odd])
        try:
            subprocess.run(["/usr/bin/env"], env={"ONE": "1\0TWO=2"})
        except ValueError as error:
            print(error)
        """,
    )
    assert output.count(r"b'HALF=\xe2\x82'") == 2
    assert "null byte" in output


def test_patched_libraries_are_not_kept_alive_into_the_interpreters_shutdown(every):
    libraries = ("concurrent.futures.thread", "http.client", "multiprocessing.pool", "sqlite3", "subprocess")

    def wiped(switch):
        log = every.run("import " + ", ".join(libraries), JOBTRACE=switch, PYTHONVERBOSE=1).stderr
        return set(re.findall(r"^# cleanup\[3\] wiping (\S+)", log, re.MULTILINE))

    off, on = wiped("0"), wiped("1")
    assert "sys" in off
    assert (on - off).isdisjoint(libraries)


def test_patched_functions_look_like_the_originals(every):
    assert "fork" in same(
        every,
        """
        import atexit, copy, inspect, os, sys, threading

        class Holder:
            wait = os.wait

        for function in os.fork, os.system, os.execve, sys.exit, atexit.register, Holder().wait:
            print(repr(function), function.__name__, function.__module__, function.__doc__)
            print(inspect.isbuiltin(function), inspect.isroutine(function), copy.deepcopy(function) is function)
        print(os.execve in os.supports_fd, inspect.signature(os.waitpid), inspect.signature(threading.Thread.start))
        print(threading.active_count(), len(sys.meta_path))
        """,
    )


@pytest.mark.parametrize("pickler", ["pickle", "cloudpickle"])
def test_patched_functions_unpickle_where_jobtrace_is_absent(jobs, plain_python, pickler):
    jobs.run(f"""
        import concurrent.futures, multiprocessing, os, {pickler}, sys, threading
        functions = [os.system, os.waitpid, sys.exit, threading.Thread.start, multiprocessing.Process.start,
                     concurrent.futures.ThreadPoolExecutor.submit]
        assert all(hasattr(function, "__wrapped__") for function in functions)
        open("pickled", "wb").write({pickler}.dumps(functions))
    """)
    load = "import pickle; print(*[function.__name__ for function in pickle.load(open('pickled', 'rb'))])"
    assert jobs.command(plain_python, "-c", load).stdout == "system waitpid exit start start submit\n"


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_joblib(jobs, backend):
    function = "abs" if backend == "multiprocessing" else "lambda n: abs(n)"
    source = f"""
        import jobtrace, joblib, multiprocessing
        multiprocessing.set_start_method("fork")
        with jobtrace.span("parallel"):
            print(joblib.Parallel(2, backend="{backend}")(joblib.delayed({function})(-n) for n in range(4)))
    """
    assert jobs.run(source).stdout == "[0, 1, 2, 3]\n"
    trace = jobs.trace()
    assert {trace.parent(span).name for span in trace.spans if span.role == names.TASK} == {"parallel"}
    assert trace.status == "ok"


def test_gevent_patched_after_start_up(jobs):
    output = same(
        jobs,
        """
        from gevent import monkey
        monkey.patch_all()
        import gevent, jobtrace, subprocess, sys, threading

        def work(name):
            with jobtrace.span(name):
                gevent.sleep(0.01)
                with jobtrace.span("in " + name):
                    pass

        gevent.joinall([gevent.spawn(work, name) for name in "ab"])
        thread = threading.Thread(target=work, args=["c"])
        thread.start()
        thread.join()
        print(subprocess.check_output([sys.executable, "-c", "print(1)"]))
        """,
    )
    assert output == "b'1\\n'\n"
    assert tree(jobs.trace()) == lines("""
        job.py
          a
            in a
          b
            in b
          thread work
            c
              in c
          fork
            fork
              python -c
    """)


def test_the_users_sitecustomize_and_pythonpath_are_left_alone(every):
    every.write("custom/sitecustomize.py", "import threading; print('customised')")
    source = "import os, sys; print(os.environ['PYTHONPATH'], sys.path, flush=True); os.system('echo $PYTHONPATH')"
    assert same(every, source, PYTHONPATH="custom").startswith("customised\ncustom [")
    assert tree(every.trace()) == "job.py\n  echo"


def test_a_jobs_own_modules_may_have_the_names_of_those_that_the_recorder_uses(every):
    for name in "mmap", "dis":
        every.write(f"{name}.py", "print('loaded', __name__)")
    source = """
        import jobtrace
        for number in range(900):
            with jobtrace.span(str(number)):
                pass
        import mmap
        raise SystemExit(3)
    """
    assert every.run(source, code=3).stdout == "loaded mmap\n"
    trace = every.trace()
    assert (len(trace.spans) > 900, trace.root.attributes[names.EXIT_CODE]) == (True, 3)


@pytest.mark.parametrize(
    "trouble",
    [
        "open('resource.py', 'w').write('print(\"loaded\")')",
        "sys.modules['resource'] = None",
        "exec('try:\\n while True: os.dup(0)\\nexcept OSError: pass')",
    ],
)
def test_a_wait_for_a_child_imports_nothing(every, trouble):
    source = f"""
        import os, subprocess, sys
        child = subprocess.Popen([sys.executable, "-S", "-c", "sum(range(5_000_000)); raise SystemExit(3)"])
        {trouble}
        print(child.wait())
    """
    assert every.run(source).stdout == "3\n"
    (spawn,) = [span for span in every.trace().spans if span.role == names.SPAWN]
    assert 0.02 < spawn.number(names.CHILD_CPU_S) <= spawn.seconds


def test_children_that_end_together_keep_their_own_cpu_time(jobs):
    jobs.run("""
        import concurrent.futures, subprocess, sys
        busy = "import time\\nwhile time.process_time() < 0.1: pass"
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            pool.map(subprocess.run, [[sys.executable, "-S", "-c", busy]] * 8)
    """)
    seconds = [span.number(names.CHILD_CPU_S) for span in jobs.trace().spans if span.role == names.SPAWN]
    assert seconds == [pytest.approx(0.11, abs=0.03)] * 8


def test_the_sampler_does_not_load_during_a_loop_over_the_modules(every):
    source = """
        import sys, time
        for _ in sys.modules.items():
            time.sleep(0.4 / len(sys.modules))
        time.sleep(0.5)
    """
    assert every.run(source).stderr == ""
    assert named(every.trace(), "sleep at job.py:4")


def test_a_pools_task_can_copy_its_context_and_fails_with_its_own_frames(jobs):
    source = """
        import concurrent.futures, contextvars, copy, traceback
        def task():
            copy.deepcopy(list(contextvars.copy_context().values()))
            raise KeyError
        with concurrent.futures.ThreadPoolExecutor() as pool:
            error = pool.submit(task).exception()
        print(repr(error), [frame.name for frame in traceback.extract_tb(error.__traceback__)])
    """
    assert jobs.run(source, _JOBTRACE_STRICT=None).stdout == jobs.run(source, JOBTRACE=None).stdout


def test_children_of_other_kinds(jobs, plain_python):
    another_jobtrace = jobtrace_alone("3.10")
    commands = [[jobs.python, "-I"], [jobs.python, "-S"], [str(plain_python)], [str(another_jobtrace)]]
    source = f"""
        import jobtrace, subprocess
        for number, command in enumerate({commands}):
            with jobtrace.span(str(number)):
                subprocess.run([*command, "-c", "print('ran')"])
    """
    assert same(jobs, source) == "ran\n" * 4
    trace = jobs.trace()
    traced = [span.name for span, _ in trace.walk() if span.name.isdigit() and "    python" in tree(trace, span)]
    assert (traced, len(named(trace, "python -c"))) == (["0", "3"], 6)


@pytest.mark.parametrize("spans", [1, 1000], ids=["written", "mapped"])
def test_a_program_that_closes_all_descriptors(every, spans):
    source = f"""
        import jobtrace, os

        def work(prefix, count):
            for number in range(count):
                with jobtrace.span(f"{{prefix}} {{number % 900}}"), jobtrace.span("call"):
                    pass
            for _ in range(count // 10):
                with jobtrace.span("call"):
                    pass

        work("before", {spans})
        os.closerange(3, 1000)
        files = [open(f"own-{{number}}", "w") for number in range(5)]
        work("after", 1000)
        jobtrace.uninstall()
        for file in files:
            file.write("mine")
            file.close()
        print({{open(file.name).read() for file in files}})
    """
    assert same(every, source) == "{'mine'}\n"
    assert sum(span.name.startswith(("before", "after")) for span in every.trace().spans) == spans + 1000


def test_a_closed_standard_stream_stays_closed(jobs):
    assert same(jobs, "import os, sys; print(sys.stdin, os.open('.', 0))", "sh", "-c", '"$@" <&-', "sh") == "None 0\n"


@pytest.mark.parametrize("first", ["pass", "import jobtrace; jobtrace.span"], ids=["dormant", "awake"])
def test_a_program_that_changes_user_and_directory(jobs, first):
    needs.root("to change user")
    source = f"import os; {first}; os.chdir('/'); os.setuid(65534); print(os.system('true'), os.getuid())"
    assert same(jobs, source) == "0 65534\n"
    assert jobs.trace().status == "ok"


def test_wait_meets_only_the_jobs_own_children(every):
    source = """
        import os
        child = os.fork() or os._exit(7)
        assert os.wait() == (child, 7 << 8)
        try:
            os.wait()
        except ChildProcessError as error:
            print(error)
    """
    assert same(every, source) == "[Errno 10] No child processes\n"


def test_fork_while_other_threads_record(every):
    every.run(
        """
        import jobtrace, os, threading
        done = False

        def record():
            while not done:
                with jobtrace.span("busy"), jobtrace.span("inner"):
                    pass

        threads = [threading.Thread(target=record) for _ in range(2)]
        for thread in threads:
            thread.start()
        for _ in range(10):
            if os.fork() == 0:
                with jobtrace.span("in child"):
                    pass
                os._exit(0)
            assert os.wait()[1] == 0
        done = True
        """,
        PYTHONWARNINGS="ignore",
    )
    trace = every.trace()
    assert (len(named(trace, "in child")), trace.status) == (10, "ok")


@pytest.mark.parametrize("switch", [0, 1])
def test_fork_while_another_thread_loads_a_part_of_jobtrace(every, switch):
    source = """
        import jobtrace, os, signal, sys, threading
        loading, forked, parent = threading.Event(), threading.Event(), os.getpid()

        def pause(event, arguments):
            if event == "exec" and arguments[0].co_filename.endswith("record/api.py") and os.getpid() == parent:
                loading.set()
                forked.wait()

        sys.addaudithook(pause)
        threading.Thread(target=lambda: jobtrace.span).start()
        loading.wait()
        if os.fork() == 0:
            signal.alarm(20)
            with jobtrace.span("in child"):
                os._exit(0)
        forked.set()
        print(os.wait()[1])
    """
    assert every.run(source, JOBTRACE=switch).stdout == "0\n"


def test_a_fork_made_in_c_by_a_dormant_process(jobs):
    jobs.run("import posix; posix.fork() and posix.wait()")
    assert tree(jobs.trace()) == "job.py\n  fork"


def test_an_exception_from_a_signal_handler_always_reaches_the_job(jobs):
    source = """
        import jobtrace, signal
        # The import system itself swallows an OSError, so everything is loaded first.
        from jobtrace.record import api
        from jobtrace.record.journal import mapping

        def alarm(*_):
            raise TimeoutError("alarm")

        signal.signal(signal.SIGALRM, alarm)
        for attempt in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0001)
                for number in range(10**6):
                    with jobtrace.span(f"call {attempt} {number % 3}"):
                        pass
                print("swallowed")
            except TimeoutError:
                pass
    """
    assert same(jobs, source, _JOBTRACE_STRICT=None) == ""
    assert one(jobs.traces()[0], "job.py").attributes[names.EXIT_CODE] == 0


def test_a_program_out_of_descriptors_or_stack(jobs):
    source = """
        import jobtrace, os, resource, sys

        @jobtrace.span("deep")
        def deep():
            deep()

        try:
            deep()
        except RecursionError:
            print("too deep")
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        for number in range(500):
            with jobtrace.span(str(number % 20)):
                pass
        sys.exit(5)
    """
    assert same(jobs, source) == "too deep\n"
    assert jobs.traces()[0].root.attributes[names.EXIT_CODE] == 5


def test_pid_1_in_a_container(jobs):
    source = """
        import os, signal
        os.kill(1, signal.SIGTERM)
        os.system("sleep 0.1 &")
        print(os.getpid(), os.wait()[1])
    """
    assert same(jobs, source, *in_namespaces("--pid", "--mount-proc")) == "1 0\n"
    trace = jobs.trace()
    assert (tree(trace), trace.root.attributes[names.PID], trace.status) == ("job.py\n  sleep", 1, "ok")


def test_without_proc_and_cgroups(every):
    hide = 'mount -t tmpfs none /proc && mount -t tmpfs none /sys/fs/cgroup && exec "$@"'
    source = """
        import jobtrace, multiprocessing, os, subprocess, sys
        subprocess.run([sys.executable, "-c", "pass"])
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(abs, [-1]), os.listdir("/proc"))
        for _ in range(500):
            with jobtrace.span("call"):
                pass
    """
    assert same(every, source, *in_namespaces("--mount"), "sh", "-c", hide, "sh") == "1 []\n"
    trace = every.trace()
    assert sum(span.number(names.COUNT, 1) for span in named(trace, "call")) == 500
    assert (len(named(trace, "python -c")), one(trace, "task abs").error, trace.status) == (2, None, "ok")
    assert names.CPU_S in trace.root.attributes
    assert names.CPU_WAIT_S not in trace.root.attributes


def test_coverage_alongside(jobs):
    jobs.write("work.py", "import subprocess\nif subprocess.call('true'):\n    print('never')")
    jobs.command("coverage", "run", "--include=work.py", "work.py")
    assert tree(jobs.trace(), hide=lambda span: span.category or span.role == names.SAMPLE) == "coverage\n  true"
    assert jobs.command("coverage", "report", "--format=total", JOBTRACE=None).stdout == "67\n"


def test_opentelemetry_instrument_alongside(jobs):
    source = """
        import subprocess
        from opentelemetry import trace
        with trace.get_tracer("job").start_as_current_span("theirs"):
            subprocess.run("true")
    """
    exporters = {f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")}
    assert same(jobs, source, Path(sys.executable).with_name("opentelemetry-instrument"), **exporters) == ""
    assert tree(jobs.trace()) == "opentelemetry-instrument\n  job.py\n    theirs\n      true"
