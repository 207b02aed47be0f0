"""Jobs that take turns at several kinds of work, or meet one cause in several places."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.core import names
from tests.support.remote import findings_of
from tests.support.sketch import Sketch
from tests.support.web import run_web

PRELUDE = "import http.client, queue, sqlite3, subprocess, sys, threading, time; from concurrent import futures\n"
GET = """connection = http.client.HTTPConnection(sys.argv[1].removeprefix("http://"))
def get(delay): connection.request("GET", f"/page?delay={delay}"), connection.getresponse().read()
"""


@pytest.fixture(scope="module")
def web():
    with run_web() as url:
        yield url


def seconds_at(jobs, line):
    entries = AnalysedRun(jobs.trace()).ledger.entries
    return sum(each.seconds for each in entries if each.span.number(names.CODE_LINE) == line)


def computed_at(jobs, line):
    entries = AnalysedRun(jobs.trace()).entries(names.COMPUTE)
    return sum(each.seconds for each in entries if each.span.number(names.CODE_LINE) == line)


@pytest.mark.parametrize(
    "work",
    [
        "subprocess.run(['sleep', '0.05'])",
        "list(futures.ThreadPoolExecutor(2).map(time.sleep, [0.05] * 2))",
        "database.execute('SELECT count(*) FROM rows WHERE n % 7 = 3').fetchall()",
        "sum(n * n for n in range(300_000))",
    ],
    ids=["a child", "a pool", "a query that computes", "computing"],
)
def test_a_sleep_between_other_work_has_its_own_seconds_and_no_computing(jobs, work):
    jobs.run(f"""{PRELUDE}database = sqlite3.connect(":memory:")
database.executescript('''CREATE TABLE rows AS
    WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 500000) SELECT n FROM c''')
for _ in range(40):
    {work}
    time.sleep(0.08)
""")
    assert seconds_at(jobs, 7) == pytest.approx(3.2, rel=0.22)
    assert computed_at(jobs, 7) < 0.15


def test_like_calls_are_put_on_the_caller_that_made_most(jobs, web):
    program = """def users(): [get(0.02) for _ in range(45)]
def orders(): [get(0.02) for _ in range(140)]
users(), orders()
"""
    jobs.run(PRELUDE + GET + program, web)
    finding = findings_of(jobs.trace())["remote_round_trips"]
    assert "from orders (job.py:5)" in finding.evidence and finding.details["calls"] >= 180


def test_a_fold_does_not_reach_across_a_long_pause(jobs, web):
    jobs.run(PRELUDE + GET + "for _ in range(2): [get(0.005) for _ in range(50)], time.sleep(1.5)", web)
    folds = [span for span in jobs.trace().spans if names.COUNT in span.attributes and span.category == names.NETWORK]
    assert sum(span.number(names.COUNT) for span in folds) > 60 and max(span.seconds for span in folds) < 1.5


def test_a_helper_that_sleeps_names_each_of_its_callers(jobs):
    jobs.run(f"""{PRELUDE}def pause(seconds): time.sleep(seconds)
def warm_up(): pause(1)
def wait_for_index(): pause(2)
warm_up(), wait_for_index()
""")
    evidence = explain(jobs.trace()).findings[0].evidence
    assert "reached from wait_for_index" in evidence and "Its other callers: warm_up" in evidence


def test_each_large_wait_gets_its_function_and_advice(jobs, web):
    jobs.run(PRELUDE + GET + "def report(): get(2.2)\ntime.sleep(2.6), report()", web)
    finding = explain(jobs.trace()).findings[0]
    assert finding.subject == "job.py:5" and "from report (job.py:4)" in finding.evidence
    assert [remedy.id for remedy in finding.remedies] == ["sleep", "other_wait"]


def test_two_pools_are_told_apart(jobs):
    jobs.run(f"""{PRELUDE}def extract(_): time.sleep(0.2)
def notify(_): time.sleep(0.1)
pools = [futures.ThreadPoolExecutor(1) for _ in range(2)]
list(pools[0].map(extract, range(8))), list(pools[1].map(notify, range(9)))
""")
    finding = explain(jobs.trace()).findings[0]
    assert (finding.cause, finding.subject) == ("pool_queue", "extract") and "Other pools: notify" in finding.evidence
    assert finding.remedies[0].saves_s == pytest.approx(1.4, rel=0.15)


@pytest.mark.parametrize(
    "wait",
    ["threading.Event().wait(3)", "[threading.Event().wait(0.5) for _ in range(6)]"],
    ids=["once", "again and again"],
)
def test_a_wait_that_its_time_out_ends_is_not_for_a_heartbeat(jobs, web, wait):
    program = f"""def beat():
    while True: get(0.15), time.sleep(0.3)
threading.Thread(target=beat, daemon=True).start()
{wait}
"""
    jobs.run(PRELUDE + GET + program, web)
    finding = explain(jobs.trace()).findings[0]
    assert finding.subject == "job.py:7" and "as long as its time-out of" in finding.evidence and finding.seconds > 2.5


def test_a_pools_back_off_is_known_from_its_calls_if_the_sampler_missed_it():
    sketch = Sketch()
    process = sketch.process("job", 0, 2, cpu_s=0)
    for start in (0.2 * number for number in range(10)):
        pool = {"pool": "threads", "pool_workers": 1, "queued_s": start}
        task = sketch.add("task fetch", start, start + 0.2, process, role="task", thread_id=9, cpu_s=0.001, **pool)
        sketch.inside(task, "GET", start, start + 0.005, "network").error = "HTTP 503"
        sketch.inside(task, "GET", start + 0.195, start + 0.2, "network", resend_count=1)
    assert explain(sketch.trace()).ledger[names.QUEUE] == 0


def test_a_wait_that_is_signalled_just_in_time_is_its_workers(jobs):
    jobs.run(f"""{PRELUDE}done = threading.Event()
def work(): time.sleep(1.9), done.set()
threading.Thread(target=work, daemon=True).start()
done.wait(2), time.sleep(0.1)
""")
    assert explain(jobs.trace()).findings[0].subject == "job.py:3"
