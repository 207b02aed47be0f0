"""Jobs that take turns at several kinds of work, or meet one cause in several places."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.core import names
from tests.support.jobs import Jobs
from tests.support.remote import findings_of
from tests.support.sketch import Sketch
from tests.support.web import run_web

PRELUDE = """import http.client, sqlite3, subprocess, sys, threading, time; from concurrent import futures
connection = http.client.HTTPConnection(sys.argv[1].removeprefix("http://"))
def get(delay): connection.request("GET", f"/page?delay={delay}"), connection.getresponse().read()
"""
BETWEEN_SLEEPS = {
    "a child": "subprocess.run(['sleep', '0.05'])",
    "a pool": "list(futures.ThreadPoolExecutor(2).map(time.sleep, [0.05] * 2))",
    "a query that computes": "database.execute('SELECT count(*) FROM rows WHERE n % 7 = 3').fetchall()",
    "computing": "sum(n * n for n in range(300_000))",
}
LOOP = """database = sqlite3.connect(":memory:")
database.executescript('''CREATE TABLE rows AS
    WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 500000) SELECT n FROM c''')
for _ in range(70):
    {}
    time.sleep(0.08)"""
HEARTBEAT = """def beat():
    while True: get(0.15), time.sleep(0.3)
threading.Thread(target=beat, daemon=True).start()
"""
# Each begins at line 4.
PROGRAMS = {
    **{name: LOOP.format(work) for name, work in BETWEEN_SLEEPS.items()},
    "two callers": """def users(): [get(0.02) for _ in range(45)]
def orders(): [get(0.02) for _ in range(140)]
users(), orders()""",
    "two bursts": "for _ in range(2): [get(0.005) for _ in range(50)], time.sleep(2)",
    "a helper": """def pause(seconds): time.sleep(seconds)
def warm_up(): pause(1.2)
def wait_for_index(): pause(2.5)
warm_up(), wait_for_index()""",
    "two waits": "def report(): get(2.3)\ntime.sleep(3), report()",
    "two pools": """def extract(_): time.sleep(0.2)
def notify(_): time.sleep(0.1)
pools = [futures.ThreadPoolExecutor(1) for _ in range(2)]
list(pools[0].map(extract, range(8))), list(pools[1].map(notify, range(9)))""",
    "one time-out": HEARTBEAT + "threading.Event().wait(3)",
    "many time-outs": HEARTBEAT + "[threading.Event().wait(0.5) for _ in range(6)]",
    "just in time": """done = threading.Event()
def work(): time.sleep(1.9), done.set()
threading.Thread(target=work, daemon=True).start()
done.wait(2), time.sleep(0.1)""",
}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """They mostly wait, so they run side by side."""
    every = {name: Jobs(tmp_path_factory.mktemp("phases")) for name in PROGRAMS}
    with run_web() as url, ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: every[name].run(PRELUDE + PROGRAMS[name], url), PROGRAMS))
    return {name: jobs.trace() for name, jobs in every.items()}


@pytest.mark.parametrize("work", BETWEEN_SLEEPS)
def test_a_sleep_between_other_work_has_its_own_seconds_and_no_computing(traces, work):
    at_the_sleep = [each for each in AnalysedRun(traces[work]).ledger.entries if each.span.number(names.CODE_LINE) == 9]
    assert sum(each.seconds for each in at_the_sleep) == pytest.approx(5.6, rel=0.2)
    assert sum(each.seconds for each in at_the_sleep if each.category == names.COMPUTE) < 0.25


def test_like_calls_are_put_on_the_caller_that_made_most(traces):
    finding = findings_of(traces["two callers"])["remote_round_trips"]
    assert "from orders (job.py:5)" in finding.evidence and finding.details["calls"] >= 170


def test_a_fold_does_not_reach_across_a_long_pause(traces):
    folds = [span for span in traces["two bursts"].spans if names.COUNT in span.attributes]
    assert sum(span.number(names.COUNT) for span in folds) > 60 and max(span.seconds for span in folds) < 2


def test_a_helper_that_sleeps_names_each_of_its_callers(traces):
    evidence = findings_of(traces["a helper"])["blocked_call"].evidence
    assert "reached from wait_for_index" in evidence and "Its other callers: warm_up" in evidence


def test_each_large_wait_gets_its_function_and_advice(traces):
    finding = findings_of(traces["two waits"])["blocked_call"]
    assert finding.subject == "job.py:5" and "from report (job.py:4)" in finding.evidence
    assert [remedy.id for remedy in finding.remedies] == ["sleep", "other_wait"]


def test_two_pools_are_told_apart(traces):
    finding = findings_of(traces["two pools"])["pool_queue"]
    assert finding.subject == "extract" and "Other pools: notify" in finding.evidence
    assert finding.remedies[0].saves_s == pytest.approx(1.4, rel=0.15)


@pytest.mark.parametrize("name", ["one time-out", "many time-outs"])
def test_a_wait_that_its_time_out_ends_is_not_for_a_heartbeat(traces, name):
    finding = explain(traces[name]).findings[0]
    assert finding.subject == "job.py:7" and "as long as its time-out of" in finding.evidence and finding.seconds > 2.5


def test_a_wait_that_is_signalled_just_in_time_is_its_workers(traces):
    assert explain(traces["just in time"]).findings[0].subject == "job.py:5"


def test_a_pools_back_off_is_known_from_its_calls_if_the_sampler_missed_it():
    sketch = Sketch()
    process = sketch.process("job", 0, 2, cpu_s=0)
    for start in (0.2 * number for number in range(10)):
        pool = {"pool": "threads", "pool_workers": 1, "queued_s": start}
        task = sketch.add("task fetch", start, start + 0.2, process, role="task", thread_id=9, cpu_s=0.001, **pool)
        sketch.inside(task, "GET", start, start + 0.005, "network").error = "HTTP 503"
        sketch.inside(task, "GET", start + 0.195, start + 0.2, "network", resend_count=1)
    assert explain(sketch.trace()).ledger[names.QUEUE] == 0
