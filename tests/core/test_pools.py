"""multiprocessing, concurrent.futures, threads and asyncio tasks."""

import pytest

from jobtrace.core import names
from tests.support.jobs import is_incidental, lines, named, one, tree

METHODS = ("fork", "spawn", "forkserver")


def is_machinery(span):
    return is_incidental(span) or span.name == "pool worker"


@pytest.mark.parametrize("method", METHODS)
def test_multiprocessing(every, method):
    result = every.run(f"""
        import concurrent.futures, jobtrace, multiprocessing, sys

        def work(name):
            with jobtrace.span(name):
                return name

        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            for target, argument in (work, "in process"), (sys.exit, 4):
                child = context.Process(target=target, args=[argument])
                child.start()
                child.join()
            with context.Pool(1) as pool, jobtrace.span("mapping"):
                print(pool.map(work, ["mapped"]), pool.apply(work, ["applied"]), list(pool.imap(work, ["lazy"])))
            with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
                for name in "first", "second":
                    with jobtrace.span("submitting"):
                        executor.submit(work, name).result()
    """)
    assert (result.stdout, result.stderr) == ("['mapped'] applied ['lazy']\n", "")
    trace = every.trace()
    assert tree(trace, hide=is_machinery) == lines("""
        job.py
          process work
            process work
              in process
          process exit !
            process exit !
          mapping
            task work
              mapped
            task work
              applied
            task work
              lazy
          submitting
            task work
              first
          submitting
            task work
              second
    """)
    assert [span.attributes[names.EXIT_CODE] for span in named(trace, "process exit")] == [4, 4]
    # The pool terminated its idle worker.
    assert not [span.error for span in named(trace, "pool worker") if span.error]
    assert trace.status == "ok"


@pytest.mark.parametrize("pool", ["ThreadPoolExecutor", "ProcessPoolExecutor"])
def test_a_task_shows_its_time_in_the_queue(jobs, pool):
    jobs.run(f"""
        import concurrent.futures, multiprocessing, os, time
        multiprocessing.set_start_method("fork")

        def first():
            while not os.path.exists("submitted"):
                time.sleep(0.01)
            time.sleep(0.11)

        def second():
            raise ValueError

        with concurrent.futures.{pool}(1) as pool:
            pool.submit(first)
            future = pool.submit(second)
            os.mkdir("submitted")
            assert isinstance(future.exception(), ValueError)
    """)
    trace = jobs.trace()
    assert tree(trace, hide=is_machinery) == "job.py\n  task first\n  task second !"
    queued, task = one(trace, "queued second"), one(trace, "task second")
    assert (queued.category, queued.end, queued.parent_id) == (names.QUEUE, task.start, trace.root.span_id)
    assert queued.end >= one(trace, "task first").end
    assert queued.seconds > 0.1


def test_many_tasks_fold_with_an_exact_count_though_the_workers_are_terminated(jobs):
    jobs.run("""
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert sum(pool.imap_unordered(abs, range(500))) == 124750
    """)
    tasks = named(jobs.trace(), "task abs")
    assert len(tasks) < 100
    assert sum(task.number(names.COUNT, 1) for task in tasks) == 500


def test_threads_and_asyncio_tasks_continue_the_span_that_started_them(every):
    every.run("""
        import asyncio, jobtrace, multiprocessing.pool, threading, time

        def work(name):
            with jobtrace.span(name):
                pass

        async def task(name):
            async with jobtrace.span(name):
                await asyncio.sleep(0.01)
                work("in " + name)

        async def main():
            with jobtrace.span("gathering"):
                await asyncio.gather(task("a"), task("b"))
                await asyncio.to_thread(work, "to_thread")
                # The thread that shuts this pool down then lasts long enough for a span, and must get none.
                asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.02)

        with jobtrace.span("starting"):
            thread = threading.Thread(target=work, args=["in thread"])
            thread.start()
        thread.join()
        asyncio.run(main())
        with multiprocessing.pool.ThreadPool(1) as pool, jobtrace.span("pooling"):
            pool.map(work, ["pooled"])
    """)
    assert tree(every.trace()) == lines("""
        job.py
          starting
            thread work
              in thread
          gathering
            a
              in a
            b
              in b
            task work
              to_thread
            task sleep
          pooling
            task work
              pooled
    """)


def test_a_daemon_thread_cut_off_by_a_clean_exit_is_no_error(jobs):
    jobs.run("""
        import jobtrace, threading
        inside = threading.Event()

        def idle():
            with jobtrace.span("waiting"):
                inside.set()
                threading.Event().wait()

        threading.Thread(target=idle, daemon=True).start()
        inside.wait()
    """)
    assert tree(jobs.trace()) == "job.py\n  thread idle\n    waiting"


def test_a_worker_that_is_terminated_as_it_leaves_is_no_error(jobs):
    jobs.run("""
        import atexit, multiprocessing, os

        def die_at_exit():
            atexit.register(os.kill, os.getpid(), 15)

        if __name__ == "__main__":
            pool = multiprocessing.get_context("spawn").Pool(1, die_at_exit)
            pool.close()
            pool.join()
    """)
    trace = jobs.trace()
    assert (len(named(trace, "exit")), [span.name for span in trace.spans if span.error]) == (2, [])


def test_a_thread_that_raises_fails_its_span(jobs):
    result = jobs.run("""
        import threading

        def broken():
            raise KeyError

        threading.Thread(target=broken).start()
    """)
    assert "KeyError" in result.stderr
    assert tree(jobs.trace()) == "job.py\n  thread broken !"


def test_the_resource_tracker_is_not_traced(jobs):
    result = jobs.run("""
        from multiprocessing import resource_tracker
        resource_tracker.ensure_running()
        path = f"/proc/{resource_tracker._resource_tracker._pid}/environ"
        while not (environ := open(path).read()):
            pass
        print("JOBTRACE=0" in environ.split("\\0"))
    """)
    assert result.stdout == "True\n"
    assert tree(jobs.trace(), hide=is_machinery) == "job.py"


def test_one_pool_serves_two_runs(jobs):
    jobs.run(
        """
        import concurrent.futures, jobtrace, multiprocessing
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            for name, function in ("first", abs), ("second", float):
                with jobtrace.run(name):
                    pool.submit(function, 1).result()
        """,
        JOBTRACE_SERVICE=1,
    )
    trees = sorted(tree(trace, hide=is_machinery) for trace in jobs.traces())
    assert trees == ["first\n  task abs", "second\n  task float"]


def test_a_task_that_submits_the_next_keeps_no_chain_in_memory(jobs):
    result = jobs.run("""
        import concurrent.futures, gc, threading
        from jobtrace.record.spans import OpenSpan

        def tick(left):
            if left:
                pool.submit(tick, left - 1)
            else:
                print(sum(isinstance(item, OpenSpan) for item in gc.get_objects()))
                done.set()

        pool, done = concurrent.futures.ThreadPoolExecutor(1), threading.Event()
        tick(300)
        done.wait()
    """)
    trace = jobs.trace()
    assert int(result.stdout) < 30
    ticks = named(trace, "task tick")
    assert sum(tick.number(names.COUNT, 1) for tick in ticks) == 300
    assert {trace.parent(tick) is trace.root for tick in ticks} == {True}


def test_a_thread_that_starts_the_next_makes_no_chain(jobs):
    result = jobs.run("""
        import jobtrace, threading

        def tick(left):
            if left:
                threading.Thread(target=tick, args=[left - 1]).start()
            else:
                with jobtrace.span("last"):
                    done.set()

        done = threading.Event()
        tick(600)
        done.wait()
    """)
    trace = jobs.trace()
    assert [span.name for span in trace.ancestors(one(trace, "last"))] == ["thread tick", "job.py"]
    assert result.stderr == ""
