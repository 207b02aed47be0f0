import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from jobtrace.analysis.results import Change
from jobtrace.core import names
from tests.support.sketch import Sketch


def pipeline(suffix, host, round_trip_s=0.0002, limit=None, python="3.11.7"):
    sketch = Sketch()
    resource = {names.HOST_NAME: host, names.PYTHON_VERSION: python, **({names.CPU_LIMIT: limit} if limit else {})}
    load_s, train_s = 1000 * round_trip_s, 10 / (limit or 1)
    process = sketch.process("job", 0, load_s + train_s, resource=resource, cpu_s=10, cpu_wait_s=train_s - 10)
    load = sketch.inside(process, f"load {suffix}", 0, load_s, role="step", cpu_s=0)
    sketch.inside(load, "SELECT", 0, load_s, "db", count=1000, total_s=load_s, server_address="db")
    sketch.inside(process, f"train on {host}", load_s, load_s + train_s, role="step", cpu_s=10, cpu_wait_s=train_s - 10)
    return sketch.trace()


LAPTOP = pipeline("5f0c9a1e-77aa-4c1b-9d7e-0123456789ab", "laptop")
CLUSTER = pipeline("00c0ffee-1234-4abc-8def-ba9876543210", "node-7", 0.0102, limit=0.25, python="3.12.1")


def test_the_extra_seconds_are_ranked_by_cause_and_by_step():
    comparison = diff(LAPTOP, CLUSTER)
    assert round(comparison.wall_s, 3) == 40
    assert [(found.cause, round(found.seconds, 3)) for found in comparison.findings] == [
        ("cpu_throttled", 30),
        ("db_round_trips", 10),
    ]
    assert [(step.name, round(step.seconds, 3)) for step in comparison.steps] == [("train on *", 30), ("load *", 10)]


def test_what_changed_is_listed_and_host_names_are_not():
    assert diff(LAPTOP, CLUSTER).changes == [
        Change("CPU limit", "none", "0.25"),
        Change("Python", "3.11.7", "3.12.1"),
        Change("database round trip", "0.2 ms", "10 ms"),
    ]


def test_a_saving_is_negative_and_the_largest_comes_first():
    document = diff(CLUSTER, LAPTOP).as_json()
    assert [(found["cause"], round(found["seconds"])) for found in document["findings"]] == [
        ("cpu_throttled", -30),
        ("db_round_trips", -10),
    ]
    assert round(sum(document["ledger"].values()), 3) == round(document["wall_s"], 3) == -40


@pytest.mark.parametrize(
    ("category", "attributes", "cause"),
    [
        ("db", {}, "db_slow_query"),
        ("db", {"db_round_trips": 1000}, "db_round_trips"),
        ("imports", {}, "slow_imports"),
        ("network", {}, "blocked_call"),
        (None, {"role": "spawn", "exit_code": 0}, "slow_child"),
    ],
)
def test_the_subject_is_the_part_that_changed_and_not_the_largest(category, attributes, cause):
    def run(seconds):
        sketch = Sketch()
        process = sketch.process("job", 0, 10 + seconds, cpu_s=0)
        sketch.inside(process, "unchanged", 0, 10, category, **attributes)
        sketch.inside(process, "regressed", 10, 10 + seconds, category, **attributes)
        return sketch.trace()

    for a, b in ((1, 4), (4, 1)):
        (found,) = diff(run(a), run(b)).findings
        assert (found.cause, round(found.seconds, 3), found.subject) == (cause, b - a, "regressed")
        assert "unchanged" not in found.advice


def test_parts_that_all_grew_alike_stay_one_finding():
    def run(first, second):
        sketch = Sketch()
        process = sketch.process("job", 0, first + second, cpu_s=0)
        sketch.inside(process, "INSERT", 0, first, "db", db_round_trips=1000)
        sketch.inside(process, "NOTIFY", first, first + second, "db", db_round_trips=1000)
        return sketch.trace()

    (found,) = diff(run(1, 0.5), run(5, 4.6)).findings
    assert found.subject == "INSERT" and "9.60 s" in found.advice + found.evidence.partition("In B:")[2]


def test_a_note_says_which_run_it_is_about():
    idle = Sketch()
    idle.process("job", 0, 10, cpu_s=0, cpu_wait_s=0)
    computing, waiting = diff(LAPTOP, idle.trace()).notes
    assert computing.startswith("A: The job's own computing took 10.0 s longer")
    assert waiting.startswith("B: 100% of the run is unexplained")


def test_a_saving_without_a_cause_lessens_a_finding_but_not_its_seconds_in_each_run():
    def run(start_s, load_s):
        sketch = Sketch()
        process = sketch.process("job", 0, start_s + load_s, cpu_s=0)
        sketch.inside(process, "bookkeeping", 0, start_s, "orchestrator", cpu_s=0)
        sketch.inside(process, "SELECT", start_s, start_s + load_s, "db", count=1000, total_s=load_s)
        return sketch.trace()

    (found,) = diff(run(5, 1), run(3, 7)).findings
    assert (found.seconds, found.details["a_s"], found.details["b_s"]) == pytest.approx((4, 1, 7))
    assert found.evidence.startswith("1.00 s in A, 7.00 s in B.")
    assert found.evidence.endswith("Savings elsewhere in B make up for 2.00 s of this.")


def test_statements_that_new_connections_slow_down_count_with_them_unless_the_server_is_further():
    def run(connections, each_s, trip_s=0.0001):
        sketch, length = Sketch(), connections * 0.005 + 1000 * (each_s + trip_s)
        process = sketch.process("job", 0, length, cpu_s=0)
        for name, category, count, seconds in (
            ("connect", "db_connect", connections, 0.005),
            ("INSERT", "db", 1000, each_s),
            ("COMMIT", "db", 1000, trip_s),
        ):
            sketch.inside(process, name, 0, length, category, count=count, total_s=count * seconds, server_address="db")
        return sketch.trace()

    def causes(slow):
        return {found.cause: round(found.seconds) for found in diff(run(1, 0.0002), slow).findings}

    assert causes(run(1000, 0.0022)) == {"db_connection_churn": 7}
    assert causes(run(1000, 0.0012, trip_s=0.0011)) == {"db_connection_churn": 5, "db_round_trips": 2}


def test_threads_that_wait_for_each_other_are_told_of_their_computing_unless_they_have_fewer_cpus():
    def run(cpu_s, wait_s, cpus=2):
        sketch, length = Sketch(), cpu_s + wait_s
        figures = {"cpu_s": cpu_s, "cpu_wait_s": wait_s}
        process = sketch.process("job", 0, length, resource={names.CPU_COUNT: cpus}, process_cpu_s=4 * cpu_s, **figures)
        line = zip(names.HOT_COLUMNS, ("job.py", 3, "work", "", "", 0, cpu_s, 0, 0), strict=False)
        sample = sketch.stall(process, "compute", 0, length, **figures)
        sample.attributes |= {names.HOT + column: [value] for column, value in line}
        return sketch.trace()

    def causes(quick, slow):
        return {found.cause: round(found.seconds) for found in diff(quick, slow).findings}

    assert [found.cause for found in explain(run(5, 5)).findings] == ["hot_code"]
    assert [found.cause for found in explain(run(5, 15, cpus=1)).findings] == ["cpu_contention", "hot_code"]
    assert causes(run(1, 1), run(5, 5)) == {"hot_code": 8}
    assert causes(run(5, 0, cpus=4), run(5, 5)) == {"cpu_contention": 5}


def test_calls_that_the_slower_run_made_beside_its_cause_are_no_saving():
    def fetch_and_store(store_s):
        sketch = Sketch()
        process = sketch.process("job", 0, max(3, store_s), cpu_s=0)
        fetcher = sketch.add("thread fetch", 0, 3, process, role="thread", thread_id=-1, cpu_s=0)
        sketch.inside(fetcher, "GET", 0, 3, "network", count=100, total_s=3, server_address="api")
        writer = sketch.add("thread store", 0, store_s, process, role="thread", thread_id=-2, cpu_s=0)
        sketch.inside(writer, "DELETE", 0, store_s, "db", server_address="db")
        return sketch.trace()

    comparison = diff(fetch_and_store(0.1), fetch_and_store(8))
    assert [(found.cause, round(found.seconds)) for found in comparison.findings] == [("db_slow_query", 5)]


def test_a_saving_of_another_kind_is_not_given_as_the_causes_own_seconds():
    quick, slow = Sketch(), Sketch()
    quick.process("job", 0, 3, cpu_s=3)
    slow.stall(slow.process("job", 0, 10, cpu_s=0), "sleep", 0, 10)
    [found] = diff(quick.trace(), slow.trace()).findings
    assert (found.details["a_s"], round(found.details["b_s"]), round(found.seconds)) == (0, 10, 7)


def test_like_statements_cancel_whichever_of_them_each_runs_path_went_through():
    def one_after_a_sleep(sleep_s, last):
        sketch = Sketch()
        process = sketch.process("job", 0, sleep_s + 2, cpu_s=0)
        if sleep_s:
            sketch.stall(process, "sleep", 0, sleep_s)
            beside = sketch.add("thread north", 0, 2, process, role="thread", thread_id=-1, cpu_s=0)
            sketch.inside(beside, "CREATE north", 0, 2, "db", server_address="db")
        sketch.inside(process, f"CREATE {last}", sleep_s, sleep_s + 2, "db", server_address="db")
        return sketch.trace()

    comparison = diff(one_after_a_sleep(0, "north"), one_after_a_sleep(6, "west"))
    assert [(found.cause, round(found.seconds)) for found in comparison.findings] == [("blocked_call", 6)]


def test_a_straggler_that_the_other_run_lacks_has_all_of_the_difference():
    def four_tasks(longest_s):
        sketch = Sketch()
        process = sketch.process("job", 0, longest_s, cpu_s=0)
        for thread, seconds in enumerate([1, 1, 1, longest_s], 100):
            options = {"role": "task", "thread_id": thread, "pool": "threads", "pool_workers": 4, "cpu_s": 0}
            sketch.stall(sketch.add("task pull", 0, seconds, process, **options), "sleep", 0, seconds)
        return sketch.trace()

    [found] = diff(four_tasks(1), four_tasks(9)).findings
    assert (found.cause, round(found.seconds)) == ("straggler", 8)


def with_native_threads(cpu_s, wait_s, runnable, gil_s=0.0, threads=8):
    sketch, length = Sketch(), cpu_s + wait_s + gil_s
    figures = {"cpu_s": cpu_s, "cpu_wait_s": wait_s}
    process = sketch.process("job", 0, length, resource={names.CPU_COUNT: 2}, process_cpu_s=length, **figures)
    process.attributes |= {names.NATIVE_THREADS: threads, names.RUNNABLE_THREADS: runnable}
    line = zip(names.HOT_COLUMNS, ("job.py", 3, "work", "", "", 0, cpu_s, 0, 0), strict=False)
    sample = sketch.stall(process, "compute", 0, cpu_s + wait_s, **figures)
    sample.attributes |= {names.HOT + column: [value] for column, value in line}
    if gil_s:
        waits = sketch.stall(process, "gil", cpu_s + wait_s, length)
        waits.attributes |= {names.CODE_FILE: "job.py", names.CODE_LINE: 3, names.CODE_FUNCTION: "work"}
    return sketch.trace()


def test_what_came_with_slower_computing_goes_with_it_to_its_cause():
    found = diff(with_native_threads(0.5, 0, 1.2), with_native_threads(3, 19, 7.5, gil_s=2.5)).findings
    assert [(each.cause, each.seconds) for each in found] == [("oversubscription", pytest.approx(24))]


def test_two_libraries_with_a_thread_for_each_cpu_are_to_have_half_each():
    found = explain(with_native_threads(3, 2, 3.6, threads=2)).findings[1]
    assert (found.subject, found.remedies[0].change) == ("3 threads on 2 CPUs", {"threads": 1})


def test_threads_that_were_many_for_a_moment_are_not_blamed_for_a_crowded_machine():
    assert explain(with_native_threads(3, 9, 1.1)).findings[0].cause == "cpu_contention"


def test_growth_that_is_spread_over_many_lines_is_not_put_on_a_large_line_that_hardly_grew():
    def computing(lines):
        sketch, seconds = Sketch(), sum(lines.values())
        process = sketch.process("job", 0, seconds, cpu_s=seconds)
        sample = sketch.inside(process, "computing", 0, seconds, role="sample", stall="compute", total_s=seconds)
        rows = [("job.py", number, name, "", "", 0, each) for number, (name, each) in enumerate(lines.items(), 1)]
        columns = zip(names.HOT_COLUMNS, zip(*rows, strict=True), strict=False)
        sample.attributes |= {names.HOT + column: list(values) for column, values in columns}
        return sketch.trace()

    parsing = {f"parse{number}": 0.4 for number in range(6)}
    assert "in parse" in diff(computing({"check": 2}), computing({"check": 2.3, **parsing})).findings[0].subject


@pytest.mark.parametrize(("address", "first"), [({}, "index"), ({"server_address": "db"}, "fewer_calls")])
def test_a_search_that_takes_more_microseconds_lacks_an_index_unless_that_may_be_the_trip(address, first):
    def run(each_s):
        sketch, seconds = Sketch(), 100_000 * each_s
        process = sketch.process("job", 0, seconds, cpu_s=0)
        query = {"db_system": "sqlite", "db_query_text": "SELECT a FROM t WHERE b = ?", **address}
        sketch.inside(process, "SELECT t", 0, seconds, "db", count=100_000, total_s=seconds, **query)
        return sketch.trace()

    [found] = diff(run(2e-6), run(30e-6)).findings
    assert found.remedies[0].id == first
    assert "0.002 ms each in A and 0.030 ms in B" in found.how
