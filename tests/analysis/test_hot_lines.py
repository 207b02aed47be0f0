"""The line and the operation that computing and collections are put on, in real programs."""

import os
import sys

import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.results import Change
from jobtrace.analysis.rules.cpu.call_advice import advice_for
from jobtrace.core import names
from tests.support import needs
from tests.support.findings import causes
from tests.support.jobs import Jobs


def test_evenly_spread_work_has_no_hot_line(jobs):
    functions = "".join(f"def case{number}():\n    for _ in range(160_000): pass\n" for number in range(1500))
    jobs.write("cases.py", functions)
    jobs.run("import cases\nfor number in range(1500): getattr(cases, f'case{number}')()")
    found = causes(jobs)["hot_code"]
    assert found.subject == "cases.py" and "None was seen often enough" in found.evidence


def test_a_librarys_method_is_not_taken_for_a_patterns():
    assert "backtrack" in advice_for("pattern.findall") and not advice_for("docutils.Node.findall")


def test_a_search_through_a_list_is_placed_at_its_line_and_promises_no_saving(jobs):
    jobs.run("""
        import time
        def unique(items):
            seen = list(range(-20000, 0))
            for item in items:
                if item in seen:
                    continue
        while time.process_time() < 1: unique(range(300))
    """)
    found = causes(jobs)["hot_code"]
    assert found.subject == "job.py:5 in unique"
    assert "a set or a dict" in found.remedies[0].text
    assert all(remedy.saves_s is None for remedy in found.remedies)


def test_colliding_hashes_are_advised_on(jobs):
    jobs.run("""
        import time
        class Key:
            def __eq__(self, other): return self is other
            def __hash__(self): return 1
        while time.process_time() < 1: set([Key() for _ in range(1500)])
    """)
    assert "__hash__" in causes(jobs)["hot_code"].advice


@pytest.mark.parametrize("use", ["list(fresh(range(300)))", "for item in fresh(range(300)): total += item"])
def test_a_generators_search_is_not_put_on_the_line_that_uses_it(jobs, use):
    jobs.run(f"""
        import time
        def fresh(items, seen=list(range(-20000, 0))):
            for item in items:
                if item not in seen:
                    yield item
        total = 0
        while time.process_time() < 1:
            {use}
    """)
    assert causes(jobs)["hot_code"].subject == "job.py:4 in fresh"


def test_a_generator_that_is_passed_in_is_named_beside_the_loop_that_uses_it(jobs):
    jobs.run("""
        import time
        def fresh(items, seen=list(range(-20000, 0))):
            for item in items:
                if item not in seen:
                    yield item
        def store(items):
            for item in items: repr(item)
        while time.process_time() < 1: store(fresh(range(300)))
    """)
    found = causes(jobs)["hot_code"]
    assert "the test with `in` at job.py:4" in found.evidence and "a set or a dict" in found.advice


HELPERS = """
import logging, time
KNOWN = list(range(-20000, 0))
def is_known(item):
    return item in KNOWN
class Store:
    text, rows = "x" * 3_000_000, list(range(200_000))
    def has(self, item):
        return item in KNOWN
    def write(self, piece):
        self.last = self.text + piece
    def rest(self):
        return self.rows[1:]
    @staticmethod
    def lacks(item):
        return not is_known(item)
    def small(self, item):
        return item in {1, 2} or item * item
def main(store, kept, total=0, text=Store.text):
    while time.process_time() < 0.8:
        for item in range(200):
            %s
main(Store(), [])
"""


@pytest.mark.parametrize(
    ("use", "line"),
    [
        ("is_known(item)", 4),
        ("if not store.has(item): kept.append(item)", 8),
        ("found = store.has(item); logging.debug('%s', found)", 8),
        ("total += 1; store.write('piece'); total += 1", 10),
        ("store.rest()", 12),
        ("kept = [each for each in range(9) if store.lacks(each)]", 4),
        ("kept = list(each for each in range(9) if store.lacks(each))", 4),
        ("store.small(item); longer = text + 'piece'", 21),
    ],
)
def test_the_end_of_a_function_is_not_put_on_its_caller(jobs, use, line):
    jobs.run(HELPERS.lstrip() % use)
    assert causes(jobs)["hot_code"].subject.startswith(f"job.py:{line} in ")


def test_a_native_call_that_keeps_the_gil_is_charged_to_its_line(jobs):
    jobs.run("""
        import re, time
        time.sleep(0.3)
        while time.process_time() < 1:
            re.match("(a+)+$", "a" * 23 + "b")
    """)
    found = causes(jobs)["hot_code"]
    assert (found.subject, found.details["call"], found.details["is_native"]) == ("job.py:4", "re.match", True)


@pytest.mark.parametrize(
    ("opening", "call"), [("import re", "re.match('(a+)+$', 'a' * 25 + 'b')"), ("pass", "sum(range(60_000_000))")]
)
def test_a_job_that_is_only_one_such_call_gets_its_line(jobs, opening, call):
    jobs.run(f"{opening}\ndef work(): return {call}\nwork()")
    found = causes(jobs)["hot_code"]
    assert found.subject == "job.py:2 in work" and found.details["is_native"]


@pytest.mark.parametrize(
    "start",
    [
        "thread = threading.Thread(target=work); thread.start(); thread.join()",
        "with multiprocessing.get_context('fork').Pool(1) as pool: pool.apply(work)",
    ],
)
def test_a_worker_that_is_only_one_such_call_gets_its_time(jobs, start):
    jobs.run(f"import multiprocessing.pool, threading\ndef work(): return sum(range(60_000_000))\n{start}")
    # It has no line if it began just as the sampler was loading.
    assert "work" in causes(jobs)["hot_code"].subject


def test_two_such_calls_each_get_their_own_time(jobs):
    jobs.run("""
        import time
        while time.process_time() < 0.5: pass
        sum(range(50_000_000))
        sum(range(50_000_000))
        time.sleep(0.2)
    """)
    evidence = causes(jobs)["hot_code"].evidence
    assert "job.py:3" in evidence and "job.py:4" in evidence


@pytest.mark.parametrize(("ending", "subject"), [("print('done', flush=True)", "job.py:4"), ("", "job.py")])
def test_a_long_operator_is_not_put_on_a_line_beside_it(jobs, ending, subject):
    jobs.run(f"import time\nbase = 7\ntime.sleep(0.5)\npower = base**3_000_000\n{ending}")
    assert causes(jobs)["hot_code"].subject == subject


def test_a_worker_that_is_terminated_in_such_a_call_keeps_its_cpu_time(jobs):
    jobs.run("""
        import multiprocessing
        worker = multiprocessing.get_context("fork").Process(target=sum, args=[range(10**12)])
        worker.start(); worker.join(1.5); worker.terminate()
    """)
    assert causes(jobs)["hot_code"].seconds > 0.5


def test_a_job_that_is_stuck_in_such_a_call_is_shown_as_silent(jobs):
    with jobs.start("import time\ntime.sleep(0.7)\nprint(flush=True)\nsum(range(10**12))") as job:
        job.stdout.readline()
        needs.wait_until(lambda: "silent for" in jobs.cli("show", "last").stdout, "the silence to be noticed")
        assert all(span.seconds < 1.5 for span in jobs.trace().spans if span.role == names.SAMPLE)
        job.kill()


def test_a_function_that_was_pickled_by_value_keeps_its_file_and_line(jobs):
    jobs.run("""
        import joblib, time
        def work():
            end = time.process_time() + 0.8
            while time.process_time() < end: sum([number for number in range(10000)])
        joblib.Parallel(2)(joblib.delayed(work)() for _ in range(2))
    """)
    assert causes(jobs)["hot_code"].subject == "job.py:4 in work"


def test_explicit_collections_are_named_by_line(jobs):
    # The sleep lets the sampler load. Beside these calls, that can take seconds.
    jobs.run("""
        import gc, json, time
        kept, made = time.sleep(0.3) or [[] for _ in range(300_000)], 0
        while made < 40 or time.process_time() < 1.2:
            gc.collect()
            made += 1
    """)
    found = causes(jobs)["gc_pauses"]
    assert (found.subject, found.remedies[0].id) == ("job.py:4", "collect_less")
    assert found.details["collections"][2] > 2


def test_an_explicit_collection_is_not_put_on_the_lines_that_follow_it(jobs):
    jobs.run("""
        import gc, time
        kept = time.sleep(0.3) or [[] for _ in range(1_500_000)]
        until = time.process_time() + 3
        while time.process_time() < until:
            gc.collect()
            brief = time.process_time() + 0.01
            while time.process_time() < brief: sum(range(100))
    """)
    assert causes(jobs)["gc_pauses"].subject == "job.py:5"


def test_collections_that_allocations_set_off_are_told_from_the_computing(jobs):
    jobs.run("""
        import gc, os, time
        gc.set_threshold(100, 2, 2)
        kept = []
        while time.process_time() < 1.5:
            kept += [[[]] for _ in range(1000)]
    """)
    assert causes(jobs)["gc_pauses"].remedies[0].id == "pause_collector"


def test_a_search_before_a_call_is_not_put_on_the_function_that_is_called(jobs):
    jobs.run("""
        import time
        def handle(item):
            pass
        def main(seen):
            for item in range(300):
                if item not in seen:
                    handle(item)
        while time.process_time() < 1: main(list(range(-20000, 0)))
    """)
    assert causes(jobs)["hot_code"].subject == "job.py:6 in main"


def test_time_in_the_kernel_has_its_own_advice(jobs):
    jobs.run("""
        import time
        with open("/dev/urandom", "rb", buffering=0) as noise:
            while time.process_time() < 1: noise.read(1 << 20)
    """)
    found = causes(jobs)["hot_code"]
    assert "in the kernel" in found.evidence and "fewer_system_calls" in [remedy.id for remedy in found.remedies]


REPEATED = """
import dataclasses, logging, pprint, re, time
def repeat(work):
    while time.process_time() < 1.5: work()
def ways(n): return 1 if n < 2 else ways(n - 1) + ways(n - 2)
Row = dataclasses.make_dataclass("Row", ["values"])
row = Row([{n} for n in range(300)])
"""


@pytest.mark.parametrize(
    ("work", "evidence", "advice"),
    [
        ("[re.match(f'(a|b)+{n}$', 'a') for n in range(900)]", "most of the time is in re.", "compile each once"),
        ("dataclasses.asdict(row)", "copy.deepcopy", "deep copy"),
        ("ways(22)", "calls itself", "functools.cache"),
        ("logging.debug(f'row {pprint.pformat(row.values)}')", "for a debug message", "isEnabledFor"),
    ],
)
def test_advice_follows_what_a_line_does_beneath_its_call(jobs, work, evidence, advice):
    jobs.run(f"{REPEATED}repeat(lambda: {work})")
    finding = causes(jobs)["hot_code"]
    assert evidence in finding.evidence and advice in finding.remedies[0].text


def test_a_line_with_two_costly_calls_names_both(jobs):
    until = "\n    while time.process_time() < {}: sum(range(10_000))\n".format
    jobs.write("site-packages/steps.py", f"import time\ndef clean():{until(1.3)}def score(_):{until(2.5)}")
    jobs.run("import steps\nsteps.score(steps.clean())", PYTHONPATH=jobs.folder / "site-packages")
    evidence = causes(jobs)["hot_code"].evidence
    assert "steps.clean" in evidence and "steps.score" in evidence


def test_work_before_a_debug_message_is_not_said_to_be_for_it(jobs):
    jobs.run(f"{REPEATED}def work():\n    logging.debug('next'); pprint.pformat(row.values)\nrepeat(work)")
    assert "debug" not in causes(jobs)["hot_code"].evidence


def test_a_loop_that_spins_on_a_variable_is_told_to_block(every):
    every.run("""
        import threading
        done = []
        threading.Timer(1.5, done.append, [1]).start()
        while not done: pass
    """)
    finding = causes(every)["hot_code"]
    # Without a GIL, a thread isn't stopped at its loop's end.
    has_gil = "free-threading" not in every.command(every.python, "-VV").stdout
    assert finding.subject == "job.py:4" and (finding.advice.startswith("Block on an event") or not has_gil)


@pytest.mark.parametrize(
    ("start", "aid"),
    [
        ("import tracemalloc; tracemalloc.start()", "tracemalloc"),
        ("import sys; sys.settrace(lambda *_: None)", "a trace function"),
    ],
)
def test_an_aid_to_debugging_that_was_left_on_is_named(tmp_path, start, aid):
    plain, aided = Jobs(tmp_path / "plain"), Jobs(tmp_path / "aided")
    plain.run(f"{REPEATED}repeat(list)")
    aided.run(f"{REPEATED}{start}\nrepeat(list)")
    assert causes(aided)["hot_code"].advice.startswith(f"Run without {aid}")
    assert "Run without" not in causes(plain)["hot_code"].advice
    assert Change("debugging aids", "none", aid) in diff(plain.trace(), aided.trace()).changes


@pytest.mark.parametrize("after", ["json.loads('1')", "logging.info('done')"])
def test_a_copy_is_not_put_on_the_call_in_the_next_line(jobs, after):
    jobs.run(f"""
        import json, logging, time
        rows = [0] * 30_000
        for _ in iter(lambda: time.process_time() < 1.5, False):
            rows = rows + [0]
            {after}
    """)
    found = causes(jobs)["hot_code"]
    assert found.subject == "job.py:4" and "update in place" in found.advice


def test_a_sum_of_numbers_is_not_taken_for_a_copy(jobs):
    jobs.run("""
        import time
        def add(total=0):
            for number in range(100_000):
                total += number
        while time.process_time() < 1: add()
    """)
    assert sys.version_info < (3, 11) or "update in place" not in causes(jobs)["hot_code"].advice


def test_a_librarys_workers_are_named_by_the_jobs_call(jobs):
    jobs.write(
        "site-packages/forest/__init__.py",
        """
        import concurrent.futures, hashlib
        def grow(_): return hashlib.pbkdf2_hmac("sha256", b"", b"", 400_000)
        def fit():
            with concurrent.futures.ThreadPoolExecutor(2) as pool: list(pool.map(grow, range(24)))
        """,
    )
    jobs.run("import sys; sys.path.append('site-packages')\nimport forest\nforest.fit()")
    found = causes(jobs)["hot_code"]
    assert found.subject == "job.py:3"
    assert "forest/__init__.py:2 in grow" in found.evidence and "calling forest.fit" in found.evidence


def test_a_function_that_a_librarys_own_threads_call_is_named(jobs):
    jobs.run("""
        import ctypes, time
        def each(_):
            while time.process_time() < 2: pass
        libc, thread, callback = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.CFUNCTYPE(None, ctypes.c_void_p)(each)
        libc.pthread_create(ctypes.byref(thread), None, callback, None)
        libc.pthread_join(thread, None)
    """)
    found = causes(jobs)["hot_code"]
    assert found.subject == "job.py:6" and "Python code, in each (job.py:3)" in found.evidence
    assert "whole columns" in found.advice


def test_threads_that_queue_behind_a_search_of_a_list_are_told_of_the_search(jobs):
    jobs.run("""
        import concurrent.futures, time
        known = list(range(100_000))
        def check(_):
            for number in range(1000):
                missing = -number not in known
        time.sleep(0.3)
        with concurrent.futures.ThreadPoolExecutor(3) as pool: list(pool.map(check, range(3)))
    """)
    assert "keep a set or a dict" in causes(jobs)["gil_contention"].advice


@pytest.mark.parametrize(
    "brief",
    ["logging.info('row')", "print('row', file=log, flush=True)", "source.readline()"],
    ids=lambda text: text[:5],
)
def test_a_job_that_goes_straight_into_a_loop_with_brief_io_is_seen_at_its_computing(jobs, brief):
    jobs.run(f"""
        import copy, logging, time
        logging.basicConfig(stream=(log := open("log", "w")), level=logging.INFO)
        source, defaults = open("/dev/urandom", "rb"), {{key: [1, 2] for key in range(80)}}
        for _ in range(80_000):
            copy.deepcopy(defaults)
            {brief}
    """)
    finding = causes(jobs)["hot_code"]
    assert finding.subject == "job.py:5" and finding.seconds > 0.8 * jobs.trace().root.number(names.CPU_S)


def test_a_loop_that_writes_every_few_dozen_microseconds_is_still_seen_at_its_computing(jobs):
    if len(os.sched_getaffinity(0)) < 2:
        needs.missing("needs two CPUs")
    jobs.run("""
        import copy, time
        log, defaults = open("log", "w"), {key: [1, 2] for key in range(40)}
        while time.process_time() < 4:
            for _ in range(1000):
                copy.deepcopy(defaults)
                print("row", file=log, flush=True)
    """)
    assert causes(jobs)["hot_code"].subject == "job.py:5"


def test_a_librarys_search_is_not_put_on_the_function_that_it_calls_next(jobs):
    archive = "names = list(range(300_000))\ndef unpack(): pass\ndef member(name):\n    name in names\n    unpack()"
    jobs.write("site-packages/archive.py", archive)
    job = "import archive, time\nwhile time.process_time() < 1.5: archive.member(-1)"
    jobs.run(job, PYTHONPATH=jobs.folder / "site-packages")
    evidence = causes(jobs)["hot_code"].evidence
    assert "calling archive.member" in evidence and "unpack" not in evidence


def test_an_object_that_a_library_makes_in_each_call_is_pointed_out():
    assert "same object in pyproj.Transformer.from_proj" in advice_for(
        "pyproj.transform", ["pyproj.Transformer.from_proj"]
    )


def test_a_method_of_a_class_that_a_library_makes_is_the_call(jobs):
    library = """
        def properties(): sum(range(100_000))
        def create():
            class Validator:
                def check(self): properties()
            return Validator
    """
    jobs.write("site-packages/schemas.py", library)
    job = "import schemas, time\nvalidator = schemas.create()()\nwhile time.process_time() < 1: validator.check()"
    jobs.run(job, PYTHONPATH=jobs.folder / "site-packages")
    assert "calling schemas.Validator.check" in causes(jobs)["hot_code"].evidence
