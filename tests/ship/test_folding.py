"""Repeated subtrees ship as one, with exact totals. Slow and failed ones stay whole."""

import json
import random
import shutil

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from jobtrace.ship.backlog import Backlog
from jobtrace.store.files import read_file
from tests.support import needs, otlp
from tests.support.jobs import assert_whole, named

POOL = """
    import concurrent.futures, sqlite3, sys, threading, time
    local = threading.local()

    def one(number):
        if not hasattr(local, "database"):
            local.database = sqlite3.connect(":memory:")
        local.database.execute("SELECT ?" if number != 901 else "SELECT nothing, ?", (number,))
        time.sleep(1.5) if number == 900 else None

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for number in range(int(sys.argv[1])):
            pool.submit(one, number)
"""
GATHERED = """
    import asyncio, jobtrace, sqlite3, sys
    database = sqlite3.connect(":memory:")

    async def one(number):
        with jobtrace.span("task one"):
            database.execute("SELECT ?", (number,))
            await asyncio.sleep(0.1)

    async def main():
        await asyncio.gather(*map(one, range(int(sys.argv[1]))))

    asyncio.run(main())
"""
CHAIN = """
    import asyncio, jobtrace, resource, sqlite3, sys
    database = sqlite3.connect(":memory:")

    async def one(left, done):
        with jobtrace.span("task one"):
            database.execute("SELECT ?", (left,))
            asyncio.create_task(one(left - 1, done)) if left > 1 else done.set()

    async def main():
        done = asyncio.Event()
        await one(int(sys.argv[1]), done)
        await done.wait()

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    asyncio.run(main())
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 10_000
"""
CHILDREN = """
    import concurrent.futures, subprocess, sys

    def one(number):
        subprocess.run([sys.executable, "child.py", str(number)])

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list((pool.map if sys.argv[2] == "pool" else map)(one, range(int(sys.argv[1]))))
"""
CHILD = "import sys, jobtrace\nwith jobtrace.span('work'): sys.exit(sys.argv[1] == '250')"


def figures(spans):
    """The count and the total seconds."""
    total = sum(span.number(names.TOTAL_S, span.seconds) for span in spans)
    return sum(span.number(names.COUNT, 1) for span in spans), pytest.approx(total, rel=1e-6)


def shipped(jobs, receiver, source, *args, **options):
    assert jobs.run(source, *args, **options, **receiver.environ).stderr == ""
    trace = receiver.trace()
    assert_whole(trace)
    receiver.assert_one_content_per_id()
    assert len([span for span in receiver.spans if span.role != names.MARKER]) == len(trace)
    return trace


@pytest.mark.parametrize(
    ("source", "tasks"), [(POOL, 200_000), (GATHERED, 100_000), (CHAIN, 100_000)], ids=["pool", "gathered", "chain"]
)
def test_tasks_that_each_make_a_query_ship_as_under_5_mb(jobs, receiver, source, tasks):
    if source is not CHAIN:
        needs.heavy("a run of this many tasks")
    trace, recorded = shipped(jobs, receiver, source, tasks), jobs.trace()
    assert len(receiver.received_bytes()) < 5_000_000
    for name in "task one", "SELECT":
        assert figures(named(trace, name)) == figures(named(recorded, name))
        assert figures(named(trace, name))[0] == tasks
    if source is POOL:
        whole = [span for span in named(trace, "task one") if names.COUNT not in span.attributes]
        [slow], [failed] = [span for span in whole if span.seconds >= 1.5], [span for span in whole if span.error]
        queries = [child for task in (slow, failed) for child in trace.children(task) if child.role != names.SAMPLE]
        assert [query.error is None for query in queries] == [True, False]


@pytest.mark.parametrize(
    ("way", "children"), [("loop", 400), ("pool", 400), pytest.param("pool", 5000, marks=pytest.mark.timeout(900))]
)
def test_python_children_fold_into_their_parents_trace(jobs, receiver, way, children):
    if children > 1000:
        needs.heavy("a run of thousands of processes")
    jobs.write("child.py", CHILD)
    trace = shipped(jobs, receiver, CHILDREN, children, way, timeout=840 if children > 1000 else 240)
    assert len(receiver.received_bytes()) < (5_000_000 if children > 1000 else 600_000)
    assert len(trace) < len(jobs.trace()) * 0.7
    for name, count in ("child.py", 2 * children), ("work", children):
        assert figures(named(trace, name)) == figures(named(jobs.trace(), name))
        assert figures(named(trace, name))[0] == count
    assert [names.COUNT in span.attributes for span in named(trace, "work") if span.error] == [False]
    if way == "loop":
        here, there = (
            next(found for found in explain(each).findings if found.cause == "process_startup")
            for each in (jobs.trace(), trace)
        )
        assert there.details["starts"] == pytest.approx(children, rel=0.1)
        assert there.seconds == pytest.approx(here.seconds, rel=0.2)
    (jobs.folder / "export.json").write_text(jobs.cli("export").stdout)
    otlp.assert_same(read_file(jobs.folder / "export.json"), trace)


def test_a_span_that_another_process_names_as_its_parent_stays_whole(jobs, receiver):
    source = """
        import concurrent.futures, jobtrace, multiprocessing
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            for number in range(400):
                with jobtrace.span("batch"), jobtrace.span("inner"):
                    pool.submit(int).result() if number % 50 == 49 else None
    """
    trace = shipped(jobs, receiver, source)
    assert {names.COUNT in trace.parent(task).attributes for task in named(trace, "task int")} == {False}
    assert len(named(trace, "batch")) < 200 and figures(named(trace, "batch"))[0] == 400


def test_work_that_outlives_a_folded_span_hangs_under_its_fold(jobs, receiver):
    source = """
        import asyncio, jobtrace
        async def later():
            with jobtrace.span("later"):
                await asyncio.sleep(0)
        async def main():
            tasks = []
            for _ in range(500):
                with jobtrace.span("starting"), jobtrace.span("inner"):
                    with jobtrace.span("innermost"):
                        pass
                    tasks.append(asyncio.create_task(later()))
            await asyncio.gather(*tasks)
        asyncio.run(main())
    """
    trace = shipped(jobs, receiver, source)
    assert {trace.parent(span).name for span in named(trace, "later")} == {"inner"}
    assert figures(named(trace, "later"))[0] == 500 and len(trace) < 500


def test_the_database_time_inside_folded_spans_is_still_explained(jobs):
    jobs.run("""
        import jobtrace, sqlite3, time
        database = sqlite3.connect(":memory:")
        database.create_function("pause", 1, time.sleep)
        for _ in range(600):
            with jobtrace.span("item"):
                database.execute("SELECT pause(0.002)")
    """)
    (jobs.folder / "export.json").write_text(jobs.cli("export").stdout)
    here, there = jobs.json("explain"), jobs.json("explain", "export.json")
    assert there["ledger"]["db"] == pytest.approx(here["ledger"]["db"], rel=0.1)
    assert [found["details"]["calls"] for found in there["findings"] if found["cause"] == "db_round_trips"] == [600]


def test_folds_are_the_same_whenever_the_shipper_looks_or_is_replaced(jobs):
    jobs.run(POOL, 800)
    (source,) = jobs.journals.journals(jobs.trace().trace_id)
    expected = {parcel.span.span_id: parcel.span for parcel in Backlog(source).unsent()}
    assert len(expected) < len(jobs.trace()) / 2
    data = source.read_bytes().replace(b'"pid_space":"', b'"pid_space":"elsewhere', 1)
    for seed in range(10):
        chance = random.Random(seed)
        path = shutil.copytree(source.parent, jobs.folder / str(seed)) / source.name
        accepted = []
        for length in [*sorted(chance.sample(range(len(data)), 6)), len(data)]:
            path.write_bytes(data[:length])
            parcels = [parcel for parcel in Backlog(path).unsent() if parcel.position]
            if answered := parcels if length == len(data) else parcels[: chance.randint(0, len(parcels))]:
                answered[0].backlog.settle(answered, False)
                accepted += [parcel.span for parcel in answered]
        assert (len(accepted), {span.span_id: span for span in accepted}) == (len(expected), expected)


def test_a_journal_of_the_first_release_is_sent_whole(jobs):
    jobs.run(POOL, 800)
    (path,) = jobs.journals.journals(jobs.trace().trace_id)
    header, _, records = path.read_text().partition("\n")
    older = {key: value for key, value in json.loads(header).items() if key != "keeps"}
    path.write_text(f"{json.dumps(older)}\n{records}")
    assert len(list(Backlog(path).unsent())) == len(jobs.trace())


def test_an_adopted_childs_queue_is_drawn_once(jobs):
    child = "import concurrent.futures as f, time; list(f.ThreadPoolExecutor(1).map(time.sleep, [0.006] * 2))"
    jobs.write("child.py", child)
    jobs.run("""
        import jobtrace, subprocess, sys
        for number in range(220):
            with jobtrace.span(f"part {number}"): pass
        for _ in range(22): subprocess.run([sys.executable, "child.py"])
    """)
    (root,) = jobs.journals.path.glob("*/root-*.jsonl")
    queues = [parcel.span.span_id for parcel in Backlog(root).unsent() if parcel.span.name == "queued sleep"]
    assert queues and len(queues) == len(set(queues))
