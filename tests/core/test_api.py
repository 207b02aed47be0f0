"""The public functions."""

import json
import subprocess

import jobtrace
from jobtrace.core import ids, names
from tests.support.jobs import assert_whole, lines, one, tree

EVERY_FORM = """
    import asyncio, inspect, jobtrace

    @jobtrace.span("function", rows=3)
    def function(number: int):
        "Doubles."
        return 2 * number

    @jobtrace.span("coroutine")
    async def coroutine():
        return function(1)

    @jobtrace.span("generator")
    def generator():
        return (yield function(2))

    @jobtrace.span("async generator")
    async def async_generator():
        yield function(3)

    async def main():
        async with jobtrace.span("block") as block:
            block.set("rows", 1)
            print(await coroutine(), [item async for item in async_generator()])

    asyncio.run(main())
    for item in generator():
        with jobtrace.span("consumer"):
            print(item, function.__doc__, inspect.signature(function), inspect.iscoroutinefunction(coroutine))
"""
EVERY_FORM_PRINTS = "2 [6]\n4 Doubles. (number: int) True\n"


def test_span_as_a_block_and_a_decorator(jobs):
    assert jobs.run(EVERY_FORM).stdout == EVERY_FORM_PRINTS
    assert tree(jobs.trace()) == lines("""
        job.py
          block
            coroutine
              function
            async generator
              function
          generator
            function
          consumer
    """)


def test_span_above_staticmethod_and_classmethod(jobs):
    result = jobs.run("""
        import jobtrace

        class Loader:
            static = jobtrace.span("static")(staticmethod(lambda number: number))
            of_class = jobtrace.span("of class")(classmethod(lambda cls: cls.__name__))

        print(Loader().static(1), Loader().of_class())
    """)
    assert (result.stdout, tree(jobs.trace())) == ("1 Loader\n", "job.py\n  static\n  of class")


def test_span_above_a_property(jobs):
    result = jobs.run("""
        import functools, jobtrace

        class Table:
            rows = jobtrace.span("rows")(property(lambda self: 1))
            index = jobtrace.span("index")(functools.cached_property(lambda self: 2))

        table = Table()
        print(table.rows, table.index, table.index)
    """)
    assert result.stdout == "1 2 2\n"
    assert [span.name for span in jobs.trace().spans if span.name in ("rows", "index")] == ["rows", "index"]


def test_everything_does_nothing_when_tracing_is_off(jobs):
    source = (
        EVERY_FORM
        + """
    with jobtrace.run("x"):
        print(jobtrace.carrier(), jobtrace.flush(), jobtrace.uninstall())
    """
    )
    assert jobs.run(source, JOBTRACE=None).stdout == EVERY_FORM_PRINTS + "{} True None\n"
    assert not jobs.journals.path.exists()


def test_the_public_names():
    assert [name for name in dir(jobtrace) if name[0] != "_"] == jobtrace.__all__


def test_attributes_of_any_kind(jobs):
    jobs.run(r"""
        import enum, jobtrace

        class Unprintable:
            def __repr__(self):
                raise RuntimeError

        name = 'naïve "name"\n\ud800'
        level = enum.IntEnum("Level", "LOW").LOW
        with jobtrace.span(name, name="a", ok=True, nan=float("nan"), huge=10**5000, level=level, none=None) as span:
            span.set("object", Unprintable())
            span.set("list", [1, 2])
            span.set(7, "x" * 10_000)
    """)
    attributes = one(jobs.trace(), 'naïve "name"\n?').attributes
    assert {key: value for key, value in attributes.items() if "." not in key} == {
        "name": "a",
        "ok": True,
        "nan": "nan",
        "huge": "<large int>",
        "level": 1,
        "object": "<Unprintable>",
        "list": [1, 2],
        "7": "x" * 1999 + "…",
    }


def test_a_failure_keeps_its_type_and_place(jobs):
    jobs.run("import jobtrace\nwith jobtrace.span('load'):\n    raise KeyError('k')", code=1)
    span = one(jobs.trace(), "load")
    assert (span.error, span.text(names.ERROR_TYPE)) == (f"KeyError at {jobs.folder}/job.py:3", "KeyError")


def test_one_span_object_can_be_used_again_and_inside_itself(jobs):
    jobs.run("""
        import jobtrace
        step = jobtrace.span("step")
        try:
            with step:
                raise ValueError
        except ValueError:
            with step, step, jobtrace.span("inner"):
                pass
        with jobtrace.span("after"):
            pass
    """)
    assert tree(jobs.trace()) == "job.py\n  step !\n  step\n    inner\n  after"


def test_one_span_object_can_be_used_in_a_task_that_it_started(jobs):
    jobs.run("""
        import asyncio, jobtrace
        step = jobtrace.span("step")

        async def later():
            with step:
                pass

        async def main():
            with jobtrace.span("main"), step:
                task = asyncio.create_task(later())
            await task

        asyncio.run(main())
    """)
    assert tree(jobs.trace()) == "job.py\n  main\n    step\n    step"


def test_one_run_object_can_be_used_again(jobs):
    source = "import jobtrace\nrun = jobtrace.run('try', run_id=1)\nfor _ in range(3):\n    with run: pass"
    jobs.run(source, JOBTRACE_SERVICE=1)
    assert tree(jobs.trace()) == "try\n  try\n  try"


def test_a_run_of_any_name_can_start_children(jobs):
    source = r"""
        import jobtrace, os, subprocess
        jobtrace.install(run_id="caf\xe9", service=True)
        for name in "caf\xe9", "a\0b", "\ud800", "x" * 200_000:
            with jobtrace.run(name):
                subprocess.run("true", env=jobtrace.carrier(), check=True)
                assert os.system("true") == 0
    """
    jobs.run(source, JOBTRACE=None, LC_ALL="C", PYTHONCOERCECLOCALE=0, PYTHONUTF8=0)
    assert [tree(trace).splitlines()[1:] for trace in jobs.traces()] == [["  true"] * 2] * 4


def test_install_as_the_initializer_of_a_forked_worker(every):
    source = """
        import jobtrace, multiprocessing
        pool = multiprocessing.get_context("fork").Pool(1, jobtrace.install)
        pool.apply(abs, [1])
        pool.close()
        pool.join()
    """
    every.run(source, JOBTRACE=None)
    assert every.trace().status == "ok"


def test_install_patches_what_is_loaded_and_reaches_children(every):
    every.run(
        """
        import concurrent.futures, jobtrace, subprocess, sys
        jobtrace.install(dir=sys.argv[1], run_id="nightly", service_name="etl")
        jobtrace.install(dir="ignored")
        subprocess.run([sys.executable, "-c", "pass"])
        concurrent.futures.ThreadPoolExecutor().submit(abs, 1).result()
        """,
        every.journals.path,
        JOBTRACE=None,
        JOBTRACE_DIR=None,
    )
    trace = every.trace()
    assert tree(trace, hide=lambda span: span.category or span.name.startswith("before")) == lines("""
        nightly
          job.py
            python -c
              python -c
            task abs
    """)
    assert one(trace, "job.py").text(names.SERVICE_NAME) == "etl"
    assert one(trace, "before jobtrace.install()").start == trace.start


def test_the_kill_switch_beats_install(jobs):
    jobs.run("import jobtrace\njobtrace.install()\nwith jobtrace.span('x'): pass", JOBTRACE="Off")
    assert not jobs.journals.path.exists()


def test_uninstall_restores_everything_and_install_starts_anew(jobs):
    jobs.run(
        """
        import _frozen_importlib as importer, atexit, jobtrace, os, subprocess, sys, threading

        def patchable():
            return [id(value) for owner in (importer, atexit, os, subprocess, subprocess.Popen, threading.Thread)
                    for value in vars(owner).values()] + [id(sys.exit)]

        before = patchable()
        for program in "true", "echo":
            jobtrace.install()
            subprocess.run(program)
            jobtrace.uninstall()
            assert patchable() == before
            subprocess.run("false")
        """,
        JOBTRACE=None,
    )
    trees = [tree(trace, hide=lambda span: span.category or "before" in span.name) for trace in jobs.traces()]
    assert sorted(trees) == ["job.py\n  echo", "job.py\n  true"]


def test_a_service_records_only_inside_runs(jobs):
    result = jobs.run(
        """
        import jobtrace, subprocess, sys

        def launch():
            with jobtrace.span("launch"):
                subprocess.run([sys.executable, "-c", "import os; print('TRACEPARENT' in os.environ)"])

        for run_id in 1, 2:
            launch()
            with jobtrace.run("nightly", run_id=run_id):
                launch()
        """,
        JOBTRACE_SERVICE="yes",
        TRACEPARENT=f"00-{'ab' * 16}-{'cd' * 8}-01",
    )
    assert result.stdout.split() == ["False", "True", "False", "True"]
    assert {trace.trace_id for trace in jobs.traces()} == {ids.trace_id_of_run(run_id) for run_id in "12"}
    for trace in jobs.traces():
        assert_whole(trace)
        assert tree(trace) == "nightly\n  launch\n    python -c\n      python -c"


def test_a_known_server_is_a_service(jobs):
    jobs.command(jobs.python, jobs.write("gunicorn", "import json"))
    assert jobs.traces() == []


def test_a_run_inside_a_run_links_back_and_a_repeated_id_goes_under_the_first(jobs):
    jobs.run("""
        import jobtrace
        for attempt in "first", "second":
            with jobtrace.run(attempt, run_id="same"):
                pass
    """)
    inner = jobs.journals.read(jobs.journals.resolve("same"))
    [outer] = [trace for trace in jobs.traces() if trace.trace_id != inner.trace_id]
    assert tree(inner) == "first\n  second"
    assert [(link.trace_id, link.span_id) for link in inner.root.links] == [(outer.trace_id, outer.root.span_id)]


def test_carrier_lets_an_unrelated_process_join(jobs):
    source = """
        import jobtrace, json, sys
        with jobtrace.span("submit"):
            print(json.dumps(jobtrace.carrier()), flush=True)
            sys.stdin.read()
    """
    with jobs.start(source) as job:
        carrier = json.loads(job.stdout.readline())
        subprocess.run([jobs.python, "-c", "pass"], env=carrier, check=True)
    assert tree(jobs.trace()) == "job.py\n  submit\n    python -c"


def test_processes_with_one_run_id_share_a_trace(jobs):
    for name in "extract.py", "load.py":
        jobs.command(jobs.python, jobs.write(name, "pass"), JOBTRACE_RUN_ID="night 7/ü")
    assert tree(jobs.trace()) == "night 7/ü\n  extract.py\n  load.py"
    assert jobs.journals.resolve("night 7/ü") == jobs.trace().trace_id


def test_another_tracers_context_wins_over_the_run_id_which_becomes_an_alias(jobs):
    jobs.run("pass", JOBTRACE_RUN_ID="nightly", TRACEPARENT=f"00-{'ab' * 16}-{'cd' * 8}-01")
    assert jobs.journals.resolve("nightly") == "ab" * 16
    assert [span.parent_id for span in jobs.traces()[0].spans if span.role == names.PROCESS] == ["cd" * 8]
