"""The same mistakes on event loops other than asyncio's own, and with clients that have no spans."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support import conformance, needs
from tests.support.envs import python_with
from tests.support.findings import causes
from tests.support.jobs import Jobs, assert_whole, named

# Each gives `sleep`, `Lock`, `together` and `run`.
LOOPS = {
    "uvloop": "from asyncio import sleep, Lock, gather; from uvloop import run as go; run = lambda main: go(main())\n"
    "async def together(task, number): await gather(*(task() for _ in range(number)))",
    "trio": "from trio import sleep, Lock, run, open_nursery\nasync def together(task, number):\n"
    "    async with open_nursery() as nursery: [nursery.start_soon(task) for _ in range(number)]",
}
# The body of a task, how many run at once, and the cause.
MISTAKES = {
    "sleep": ("await sleep(1.2)", 1, "blocked_call"),
    "sleep among tasks": ("await sleep(1.2)", 3, "blocked_call"),
    "blocking call": ("time.sleep(0.1)", 12, "event_loop_blocked"),
    "lock": ("async with lock: await sleep(0.1)", 20, "lock_wait"),
}


@pytest.fixture
def others(tmp_path):
    needs.heavy("uvloop and trio")
    return Jobs(tmp_path, python_with("event-loops", "uvloop", "trio"))


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_mistake_is_placed_in_its_task(others, loop, mistake):
    body, number, cause = MISTAKES[mistake]
    main = f"async def main(): await together(task, {number})\nlock = Lock()\nrun(main)"
    others.run(f"import time\nasync def task():\n    {body}\n{LOOPS[loop]}\n{main}")
    found = causes(others)[cause]
    assert found.subject == "job.py:3" and found.seconds > 0.8, found


def test_uvloops_children_join_the_run(others):
    program = """
        import asyncio, os, sys, uvloop
        async def main():
            print(await (await asyncio.create_subprocess_shell("exit 3")).wait())
            code = "import os; print(os.environ['GIVEN'])"
            child = await asyncio.create_subprocess_exec(sys.executable, "-c", code, env={"GIVEN": "1"}, stdout=-1)
            print(await child.communicate())
            await (await asyncio.create_subprocess_shell("echo $A", preexec_fn=lambda: os.putenv("A", "set"))).wait()
            for environ in None, os.environ:
                try:
                    await asyncio.create_subprocess_exec("no-such-program", env=environ)
                except (OSError, TypeError) as error:
                    print(repr(error))
        uvloop.run(main())
    """
    conformance.check(others, ["uvloop"], program)
    (trace,) = [each for each in others.traces() if each.name == "job.py" and named(each, "python -c")]
    assert_whole(trace)
    spawns = [span for span, _ in trace.walk() if span.role == names.SPAWN]
    assert [span.number(names.EXIT_CODE, -1) for span in spawns] == [3, 0, 0, -1] and spawns[3].error
    assert [span.name for span in trace.spans if span.role == names.PROCESS and span is not trace.root] == ["python -c"]


def test_a_greenlets_sleep_is_placed_at_its_line(jobs):
    jobs.run("""
        from gevent import monkey; monkey.patch_all()
        import gevent, time
        def crawl():
            for _ in range(4): time.sleep(0.3)
        gevent.joinall([gevent.spawn(crawl) for _ in range(3)])
    """)
    found = causes(jobs)["blocked_call"]
    assert found.subject == "job.py:4" and "slept" in found.evidence


def test_a_greenlet_that_keeps_a_beat_is_not_blamed_for_the_main_ones_wait(jobs):
    jobs.run("""
        import gevent, gevent.select
        gevent.spawn(lambda: [gevent.sleep(0.1) for _ in range(99)])
        gevent.select.select([], [], [], 1.2)
    """)
    assert causes(jobs)["blocked_call"].subject == "job.py:3"


def test_idle_consumers_are_no_calls_side_by_side(jobs):
    jobs.run("""
        import asyncio
        async def consume(items): await items.get()
        async def main():
            items, loop = asyncio.Queue(), asyncio.get_running_loop()
            consumers = [asyncio.create_task(consume(items)) for _ in range(8)]
            loop.call_later(1, (reply := loop.create_future()).set_result, None)
            await reply
        asyncio.run(main())
    """)
    assert "side by side" not in causes(jobs)["blocked_call"].evidence


CLIENT = """
    import asyncio
    class Client:
        def __init__(self): self.free = asyncio.Semaphore(1)
        async def _acquire(self): await self.free.acquire()
        async def reply(self):
            loop = asyncio.get_running_loop()
            await loop.run_in_executor(None, int)
            loop.call_later(0.03, (reply := loop.create_future()).set_result, None)
            await reply
        async def query(self):
            await self._acquire()
            await self.reply()
            self.free.release()
        async def fetch(self):
            before, self.last = getattr(self, "last", None), asyncio.current_task()
            before and await asyncio.shield(before)
            await self.reply()
"""


@pytest.mark.parametrize(("call", "advice"), [("query", "pool or limiter at job.py:2"), ("fetch", "raise its limit")])
def test_tasks_that_are_gathered_already_are_told_of_their_clients_limit(jobs, call, advice):
    jobs.write("site-packages/client.py", CLIENT)
    program = f"""
        import asyncio, client
        async def one(session): await session.{call}()
        async def main(session): await asyncio.gather(*(one(session) for _ in range(60)))
        asyncio.run(main(client.Client()))
    """
    jobs.run(program, PYTHONPATH=jobs.folder / "site-packages")
    run = explain(jobs.trace())
    assert advice in run.findings[0].advice and "gather" not in run.findings[0].advice
    assert run.ledger[names.UNEXPLAINED] < 0.2
