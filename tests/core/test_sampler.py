"""The sampler on real programs. A busy machine stretches every figure, so these check kinds and places."""

import os
import re
import signal
import sys
import threading
import time
import timeit
from pathlib import Path

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from jobtrace.record.compat.frame_copies import copy_of
from jobtrace.record.probes.sampler import Sampler
from jobtrace.record.probes.stalls import Resolution
from jobtrace.record.process.long_calls import LONG_NS
from tests.support import needs


def stalls(trace):
    samples = [span for span in trace.spans if span.role == names.SAMPLE and span.number(names.TOTAL_S) > 0.2]
    return {(span.text(names.STALL), span.number(names.CODE_LINE)): span for span in samples}


def test_each_kind_of_wait_gets_its_line_and_fork_is_undisturbed(every):
    result = every.run(
        """
        import os, socket, threading, time, warnings
        def later(action):
            threading.Timer(0.5, action).start()
        time.sleep(0.5)
        lock = threading.Lock(); lock.acquire(); later(lock.release)
        with lock: pass
        ours, theirs = socket.socketpair(); later(theirs.close)
        ours.recv(1)
        event = threading.Event(); later(event.set)
        event.wait()
        while len(os.listdir("/proc/self/task")) > 2: time.sleep(0.01)
        warnings.simplefilter("always", DeprecationWarning)
        if os.fork() == 0:
            time.sleep(0.5); os._exit(0)
        os.wait()
        """
    )
    assert result.stderr == ""
    assert stalls(every.trace()).keys() >= {("sleep", 4), ("lock", 6), ("socket", 8), ("wait", 10), ("sleep", 14)}


def test_a_call_through_a_local_variable_is_known_by_its_name(every):
    every.run("""
        import time
        def rest(sleep=time.sleep):
            sleep(0.6)
        rest()
    """)
    assert stalls(every.trace())["sleep", 3].text(names.CODE_CALL) == "sleep"


def test_the_gil_and_the_hottest_function_are_named_and_no_variable_is_kept(jobs):
    jobs.run("""
        import os, pathlib, threading, time
        (journal,) = pathlib.Path(os.environ["JOBTRACE_DIR"]).glob("*/*.jsonl")
        was_seen = False
        def tokenize(secret):
            while time.thread_time() < (0.7 if was_seen else 20):
                for number in range(100_000):
                    pass
        threads = [threading.Thread(target=tokenize, args=("hunter2",)) for _ in range(2)]
        for thread in threads: thread.start()
        # The GIL isn't fair: two busy threads can keep the sampler from loading for a second or more.
        while threads[0].is_alive() and b'"GIL wait at job.py:7"' not in journal.read_bytes(): time.sleep(0.5)
        time.sleep(1)
        was_seen = True
        for thread in threads: thread.join()
    """)
    found = {kind: span for (kind, _), span in stalls(jobs.trace()).items()}
    assert found["gil"].attributes[names.STALL_OTHERS][0].startswith("tokenize (job.py:")
    assert found["compute"].attributes[names.HOT_FUNCTIONS][0].endswith("tokenize (job.py)")
    assert b"hunter2" not in jobs.written_bytes()


def test_only_among_busy_threads_do_the_samplers_timers_fire_late(jobs):
    result = jobs.run("""
        import ctypes, threading, time
        from jobtrace.record.runtime import runtime
        seen, slack = {}, lambda: ctypes.PyDLL(None).prctl(30, 0, 0, 0, 0)
        usual = slack()
        runtime.on_tick.append(lambda: seen.update({"last": slack(), slack(): True}))
        def compute(until):
            while not until() and time.thread_time() < 20:
                sum(range(500))
        threads = [threading.Thread(target=compute, args=(lambda: 1_000_000 in seen,)) for _ in range(2)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        compute(lambda: seen["last"] == usual)
        print(1_000_000 in seen, seen["last"] == slack() == usual)
    """)
    assert result.stdout.split() == ["True", "True"]


def test_an_idle_event_loop_is_placed_at_the_line_that_awaits(jobs):
    jobs.run("""
        import asyncio
        async def back_off():
            await asyncio.sleep(0.8)
        async def main():
            await back_off()
        asyncio.run(main())
    """)
    assert ("sleep", 3) in stalls(jobs.trace())


def test_threads_that_have_ended_do_not_hide_an_event_loops_tasks(jobs):
    jobs.run("""
        import asyncio, threading, time
        async def main():
            await asyncio.sleep(0.6)
        threads = [threading.Thread(target=time.sleep, args=[0.05]) for _ in range(8)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        for _ in range(3):
            time.sleep(0.5)
            asyncio.run(main())
    """)
    lines = [span.number(names.CODE_LINE) for span in jobs.trace().spans if span.role == names.SAMPLE]
    assert 3 in lines and 8 not in lines


def test_a_job_killed_while_it_hangs_shows_where(jobs):
    with jobs.start("import threading\nlock = threading.Lock()\nlock.acquire()\nlock.acquire()") as job:
        needs.wait_until(lambda: b'[["lock wait at job.py:4"' in jobs.written_bytes(), "the heartbeat")
        # The heartbeat comes as the wait begins, when there may be too little of it to list.
        needs.wait_until(lambda: jobs.trace().wall_s > 1, "a second of waiting")
        job.kill()
    explanation = explain(jobs.trace())
    assert "job.py:4" in [found.subject for found in explanation.findings + explanation.minor_findings]


def test_the_job_sees_no_thread_and_keeps_its_signals(jobs):
    result = jobs.run("""
        import os, signal, threading, time
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.2)
        print(threading.active_count(), int(signal.sigwait({signal.SIGTERM})), signal.pthread_sigmask(0, ()) == {15})
    """)
    assert result.stdout == f"1 {signal.SIGTERM.value} True\n"


@pytest.mark.parametrize("jobtrace_first", [True, False])
def test_under_gevent(jobs, jobtrace_first):
    result = jobs.run(
        """
        from gevent import monkey; monkey.patch_all()
        import gevent, jobtrace, os, time
        jobtrace.install()
        gevent.joinall([gevent.spawn(time.sleep, 0.5) for _ in range(3)])
        if os.fork() == 0:
            os._exit(0)
        print(os.wait()[1])
        """,
        JOBTRACE="1" if jobtrace_first else None,
    )
    assert (result.stdout, result.stderr) == ("0\n", "")
    assert stalls(jobs.trace())


def test_it_can_be_turned_off(jobs):
    source = "import json, os, time; time.sleep(0.3); print(len(os.listdir('/proc/self/task')))"
    assert jobs.run(source, JOBTRACE_SAMPLE=0).stdout == "1\n"
    assert not stalls(jobs.trace())


def test_it_stays_off_under_a_tight_address_space_and_says_so(jobs):
    job = jobs.write("job.py", "import os, time; time.sleep(0.3); print(len(os.listdir('/proc/self/task')))")
    assert jobs.command("sh", "-c", f"ulimit -v 400000; exec {jobs.python} {job}").stdout == "1\n"
    assert any("The sampler stayed off" in note and "ulimit -v" in note for note in explain(jobs.trace()).notes)


@pytest.mark.parametrize("call", ["ctypes.CDLL(None).unshare(NEW_USER)", "os.unshare(NEW_USER) or 0"])
def test_it_stands_aside_for_a_call_that_refuses_a_second_thread(every, call):
    source = f"""
        import ctypes, os, time
        NEW_USER = 0x10000000
        time.sleep(0.3)
        print({call} if hasattr(os, "unshare") else ctypes.CDLL(None).unshare(NEW_USER))
        time.sleep(0.6)
    """
    assert every.run(source).stdout == every.run(source, JOBTRACE=None).stdout
    assert ("sleep", 5) in stalls(every.trace())


def test_a_killed_job_has_its_true_length_and_last_place(jobs):
    source = """
        import os, subprocess, time
        subprocess.Popen(["sh", "-c", f"sleep 1.5; kill -9 {os.getpid()}"])
        time.sleep(60)
    """
    jobs.run(source, code=-signal.SIGKILL)
    assert jobs.trace().wall_s > 1
    assert "sleep at job.py:3, for" in jobs.command("jobtrace", "show").stdout.partition("Last seen")[2]


def test_what_a_killed_job_had_finished_is_not_stretched_to_its_end(jobs):
    source = """
        import os, subprocess, time
        while time.process_time() < 0.7: pass
        subprocess.Popen(["sh", "-c", f"sleep 1.4; kill -9 {os.getpid()}"])
        time.sleep(60)
    """
    jobs.run(source, code=-signal.SIGKILL)
    ledger = explain(jobs.trace()).ledger
    assert ledger[names.COMPUTE] < 1 and ledger[names.BLOCKED] > 0.8


def is_between_looks(pid):
    """Within a look the sampler's thread never sleeps this long."""
    [status] = [task / "status" for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    before = re.findall(r"State:.*|ctxt_switches:.*", status.read_text())
    time.sleep(0.02)
    return "sleeping" in before[0] and before == re.findall(r"State:.*|ctxt_switches:.*", status.read_text())


def test_a_process_that_was_stopped_is_said_to_have_been(jobs):
    source = """
        import os, time
        while time.process_time() < 1: pass
        print("ready", flush=True)
        while not os.path.exists("continued"): sum(range(100_000))
        while time.process_time() < 2: pass
    """
    with jobs.start(source) as job:
        assert job.stdout.readline() == "ready\n"
        needs.wait_until(lambda: is_between_looks(job.pid), "the sampler's pause")
        job.send_signal(signal.SIGSTOP)
        time.sleep(2)
        job.send_signal(signal.SIGCONT)
        jobs.write("continued", "")
        assert job.wait() == 0
    (stopped,) = [span for (kind, _), span in stalls(jobs.trace()).items() if kind == "stopped"]
    assert stopped.number(names.TOTAL_S) > 1.8


def test_show_says_what_each_process_is_doing_now(jobs):
    source = """
        import multiprocessing, time
        def spin():
            while True: pass
        multiprocessing.get_context("fork").Process(target=spin, daemon=True).start()
        input()
    """
    with jobs.start(source) as job:
        needs.wait_until(lambda: b"computing in spin" in jobs.written_bytes(), "the child's heartbeat")
        needs.wait_until(lambda: b'[["wait at job.py:5"' in jobs.written_bytes(), "the parent's heartbeat")
        now = jobs.command("jobtrace", "show").stdout.partition("Now")[2]
        job.communicate("\n")
    assert "computing in spin (job.py:3), for" in now
    assert "wait at job.py:5, for" in now


def test_samples_get_coarser_and_keep_their_totals(jobs):
    jobs.run("""
        import concurrent.futures, time
        from jobtrace.record.probes import stalls
        stalls._FINE_SAMPLES = 16
        def task(number):
            time.sleep(0.15)
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            list(pool.map(task, range(320)))
    """)
    sleeps = [span for span in jobs.trace().spans if span.text(names.STALL) == names.STALL_SLEEP]
    assert len(sleeps) < 100
    assert sum(span.number(names.TOTAL_S) for span in sleeps) == pytest.approx(320 * 0.15, rel=0.25)


def test_a_week_of_coarse_samples_is_a_few_dozen_for_each_place():
    resolution, moment, samples = Resolution(0), 0, 0
    while moment < 7 * 86400e9:
        moment, samples = moment + resolution.longest(moment), samples + 1
    assert samples < 30


def test_an_idle_event_loop_is_placed_in_the_task_that_it_waits_for(every):
    source = """
        import asyncio
        async def fetch():
            await asyncio.sleep(0.5)
        async def stage():
            await asyncio.create_task(fetch())
        async def main():
            await asyncio.gather(asyncio.sleep(0), stage())
        asyncio.run(main())
    """
    every.run(source)
    assert ("sleep", 3) in stalls(every.trace())


def test_a_task_with_no_line_of_the_jobs_is_named_in_its_place(jobs):
    jobs.run("import concurrent.futures as f, time\nf.ThreadPoolExecutor().submit(time.sleep, 0.5).result()")
    assert stalls(jobs.trace())["sleep", 0].name == "sleep in task sleep"


def test_one_dear_tick_does_not_blind_the_sampler_but_many_slow_it_down():
    sampler = Sampler.__new__(Sampler)
    vars(sampler).update(_began=0, _previous=30_000_000_000, _tick_cost=0, _last_cost=0, _served=1)
    pauses = list(map(sampler.pause_after, [200_000, 20_000_000, 200_000, 20_000_000, 20_000_000]))
    assert max(pauses[:4]) <= 300_000_000
    assert pauses[4] > 1_000_000_000


@pytest.mark.parametrize(
    ("age_s", "served", "cost_us", "pause_ms"),
    [
        (4, 1, 400, 80),
        (4, 0.5, 400, 160),
        (16, 1, 400, 160),
        (3600, 0.25, 400, 300),
        (16, 1, 50, 50),
        (60, 1, 5000, 1000),
        (4, 1, 5000, 400),
    ],
)
def test_an_older_process_and_one_short_of_cpu_get_fewer_ticks(age_s, served, cost_us, pause_ms):
    sampler, cost = Sampler.__new__(Sampler), cost_us * 1000
    vars(sampler).update(_began=0, _previous=age_s * 10**9, _tick_cost=cost, _last_cost=cost, _served=served)
    assert sampler.pause_after(cost) == pause_ms * 10**6


@pytest.mark.parametrize(("cpus", "most_calls"), [(1, 25), (2, 50)])
def test_it_loads_within_a_few_calls_that_keep_the_gil(jobs, cpus, most_calls):
    """Each call outlasts a switch interval. Among calls of LONG_NS the sampler waits to load, by design.

    With a CPU of its own, the job takes the GIL at each of the sampler's first system calls, and each costs a call.
    """
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cpus]))
    size = int(100_000 * LONG_NS / 2e9 / min(timeit.repeat("sum(range(100_000))", number=1, repeat=20)))
    source = f"""
        import json
        from jobtrace.record.process import sampler_thread
        calls = 0
        while sampler_thread._state.sampler is None and calls < 200:
            sum(range({size}))
            calls += 1
        print(calls)
    """
    # The first run leaves the bytecode.
    argv = needs.program("taskset"), "-c", chosen, jobs.python, jobs.write("job.py", source)
    assert min(int(jobs.command(*argv).stdout) for _ in range(3)) < most_calls


def test_only_the_interpreters_own_state_is_taken_for_the_gil(jobs):
    """The kernel often maps a process-shared semaphore just past it."""
    result = jobs.run("""
        import multiprocessing
        from jobtrace.record.compat.libc import libc
        kept = [multiprocessing.get_context("fork").Lock() for _ in range(50)]
        mapped = [int(line.partition("-")[0], 16) for line in open("/proc/self/maps") if "/sem." in line]
        print(bool(libc.gil_addresses), len(mapped), sum(address in libc.gil_addresses for address in mapped))
    """)
    assert result.stdout.split() == ["True", "50", "0"]


def test_the_job_never_meets_the_samplers_switch_interval(every):
    source = """
        import os, sys, threading, time
        from jobtrace.record.process import switching
        def busy(seconds, look):
            seen, until = set(), time.monotonic() + seconds
            while time.monotonic() < until:
                sum([n for n in range(5000)]), os.stat("."), seen.add(look())
            return seen
        def short_beside_a_thread(**options):
            ended = []
            thread = threading.Thread(target=lambda: ended.append(busy(0.8, int)), **options)
            thread.start()
            # The other thread may keep this one out until it has ended.
            seen = busy(0.3, lambda: (switching.get_interval(), len(ended)))
            thread.join()
            return (switching.SOON_S, 0) in seen
        print(busy(0.6, sys.getswitchinterval), short_beside_a_thread(), short_beside_a_thread(daemon=True))
        for interval in 0.25, 1e-6:
            sys.setswitchinterval(interval)
            print(busy(0.7, switching.get_interval))
    """
    assert every.run(source).stdout == "{0.005} False False\n{0.25}\n{1e-06}\n"


def test_the_least_interval_is_the_jobs_if_it_sets_that_while_the_sampler_hurries(jobs):
    source = """
        import sys
        from jobtrace.record.process import switching
        def meanwhile():
            print(sys.getswitchinterval(), switching.get_interval())
            sys.setswitchinterval(1e-6)
        switching.hurried(meanwhile)
        print(sys.getswitchinterval(), switching.get_interval())
    """
    assert jobs.run(source, JOBTRACE_SAMPLE=0).stdout == "0.005 1e-06\n1e-06 1e-06\n"


def test_an_interval_that_the_job_sets_outlasts_a_late_waking_of_the_sampler(jobs):
    source = """
        import sys, time
        time.sleep(0.6)
        sys.setswitchinterval(0.25)
        sum(range(50_000_000))
        time.sleep(0.1)
        print(sys.getswitchinterval())
    """
    assert jobs.run(source).stdout == "0.25\n"


@pytest.mark.parametrize("refused", ["sys._current_frames", "object.__getattr__"])
def test_an_audit_hook_that_refuses_the_sampler_leaves_the_job_its_collector_and_variables(jobs, refused):
    source = f"""
        import gc, sys, time, weakref
        class Held: pass
        def compute():
            until = time.monotonic() + 0.7
            while time.monotonic() < until: sum(range(100))
        def refuse(event, args):
            if event == "{refused}": raise RuntimeError(event)
        def work():
            held = Held()
            compute()
            sys.addaudithook(refuse)
            compute()
            return weakref.ref(held)
        print(work()(), gc.isenabled(), sys.getswitchinterval())
    """
    assert jobs.run(source, _JOBTRACE_STRICT=None).stdout == "None True 0.005\n"


def test_uninstalling_gives_the_usual_switch_interval_back(jobs):
    assert jobs.run("import jobtrace, sys; jobtrace.uninstall(); print(sys.getswitchinterval())").stdout == "0.005\n"


@pytest.mark.parametrize(
    "before",
    [
        "",
        "time.sleep(0.5)",
        "import tqdm; bar = tqdm.tqdm(file=open(os.devnull, 'w'))",
        "thread = threading.Thread(target=time.sleep, args=[0.5]); thread.start(); thread.join()",
        "threading.Timer(1, int).start(); os.fork() and os._exit(os.wait()[1])",
    ],
    ids=["at once", "after a wait", "beside a progress bar", "after a thread", "in a forked child"],
)
def test_a_loop_that_often_lets_go_of_the_gil_is_watched(jobs, before):
    """On an idle machine the sampler never wakes in time for so brief a release."""
    jobs.run(f"""
        import os, threading, time
        def first(): return sum([n for n in range(20_000)]), os.stat(".")
        def second(): return sum([n for n in range(20_000)])
        {before}
        for work in (first, second):
            until = time.thread_time() + 1.2
            while time.thread_time() < until: work()
    """)
    lines = {line for span in jobs.trace().spans for line in span.attributes.get(names.HOT + "lines", ())}
    assert {2, 3} <= lines


def test_a_copied_stack_keeps_none_of_its_variables_alive(every):
    source = """
        import threading, weakref
        from jobtrace.record.compat.frame_copies import copy_of
        class Held: pass
        arrived, go = threading.Event(), threading.Lock()
        def inner(held=None):
            global reference
            reference = weakref.ref(held := Held())
            arrived.set(); go.acquire()
        go.acquire()
        thread = threading.Thread(target=inner)
        thread.start(); arrived.wait()
        frame = copy = copy_of(thread.ident)
        while frame.f_code.co_name != "inner":
            frame = frame.f_back
        go.release(); thread.join()
        print(frame.f_lineno, frame.f_back.f_code.co_name, reference(), copy_of(1))
    """
    assert every.run(source).stdout == "8 run None None\n"


def test_a_copied_stack_keeps_no_namespace_of_exec_alive(every):
    source = """
        import threading, weakref
        from jobtrace.record.compat.frame_copies import copy_of
        class Held: pass
        def copy(held): kept.extend([weakref.ref(held), copy_of(threading.get_ident())])
        kept = []
        exec("copy(held)", {"copy": copy, "held": Held()})
        print(kept[0](), kept[1].f_back.f_globals["__name__"])
    """
    assert every.run(source).stdout == "None __main__\n"


@pytest.mark.parametrize("threads", [0, 2])
def test_a_sampled_functions_variables_are_freed_without_a_collection(every, threads):
    """A socket that stayed open would hang a job whose server takes one connection at a time."""
    source = """
        import gc, sys, threading, time, weakref
        gc.disable()
        class Held: pass
        alive = weakref.WeakSet()
        def use(held, number):
            alive.add(held)
            sum(range(200_000)) if number % 3 else time.sleep(0.02)
        def work():
            for number in range(120): use(Held(), number)
        threads = [threading.Thread(target=work) for _ in range(int(sys.argv[1]))]
        for thread in threads: thread.start()
        work()
        for thread in threads: thread.join()
        time.sleep(0.3)
        print(len(alive))
    """
    assert every.run(source, threads).stdout == "0\n"


def test_finalisers_run_in_the_jobs_own_thread(every):
    source = """
        import gc, threading, time
        threads, threshold = set(), gc.get_threshold()
        class Cycle:
            def __init__(self): self.itself = self
            def __del__(self): threads.add(threading.get_ident())
        for _ in range(2500):
            Cycle(), Cycle(), time.sleep(0.001)
        print(threads == {threading.get_ident()}, {gc.get_threshold() for _ in range(500_000)} == {threshold})
    """
    assert every.run(source).stdout == "True True\n"


def test_timing_collections_leaves_nothing_on_the_jobs_heap(every):
    source = """
        import gc, sys
        from jobtrace.record.probes.collector import Collector
        def left_behind():
            held, before = [], sys.getallocatedblocks()
            for number in range(2000):
                gc.collect(0); held.append(f"{number:05}")
            collector.since_last(10**9, 0)
            del held
            return sys.getallocatedblocks() - before
        collector = Collector()
        print(left_behind() < 200)
    """
    assert every.run(source, JOBTRACE_SAMPLE=0).stdout == "True\n"


def test_taking_stacks_sets_off_no_collection(every):
    """Before 3.11.9, freeing a threading.local at that moment hangs the process. tenacity leaves one for each call."""
    source = """
        import gc, sys, threading
        from jobtrace.record.process import collecting
        def in_a_new_frame(threshold):
            gc.collect(0)
            cycle = [threading.local()]; cycle.append(cycle); del cycle
            gc.set_threshold(threshold := gc.get_count()[0] + threshold)
            collecting.postpone()
            sys._current_frames()
            seen = gc.get_threshold()[0]
            collecting.allow()
            return seen == threshold == collecting.gc.get_threshold()[0]
        print(all(map(in_a_new_frame, range(1, 80))))
    """
    assert every.run(source, JOBTRACE_SAMPLE=0).stdout == "True\n"


def test_no_python_code_runs_while_a_stack_is_copied():
    """The interpreter can hand the GIL over only between bytecodes, which is also where a trace function is called."""
    references = []

    def watch(frame, event, argument):
        frame.f_trace_opcodes = True
        references.append(sys.getrefcount(own))
        return watch

    own, previous = sys._getframe(), sys.gettrace()
    sys.settrace(watch)
    try:
        copy = copy_of(threading.get_ident())
    finally:
        sys.settrace(previous)
    assert copy.f_back.f_code is own.f_code
    assert len(references) > 10
    assert len(set(references)) == 1
