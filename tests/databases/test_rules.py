"""What the database rules say of traces that are written by hand."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support.sketch import Sketch

UPDATE = "UPDATE stock SET n = ? WHERE id = ?"
INSERT = "INSERT INTO readings VALUES (?, ?)"


def explained(*calls, system="postgresql", address="db", connect_s=0.005):
    """Each call is a text, how often it ran, and how long it took each time."""
    sketch, at = Sketch(), connect_s
    process = sketch.process("job", 0, at + sum(count * each for _, count, each in calls), cpu_s=0)
    place = {"db_system": system, "server_address": address}
    sketch.inside(process, "connect", 0, at, "db_connect", **place)
    for text, count, each in calls:
        folded = {"count": count, "total_s": count * each} if count > 1 else {}
        sketch.inside(process, text.split()[0], at, at + count * each, "db", db_query_text=text, **place, **folded)
        at += count * each
    return explain(sketch.trace())


def finding(*calls, **place):
    return explained(*calls, **place).findings[0]


def remedies(found):
    return [remedy.id for remedy in found.remedies]


def test_quick_nineteen_times_and_slow_once_is_a_lock():
    found = finding((UPDATE, 19, 0.001), (UPDATE, 1, 3))
    assert (found.cause, found.subject, remedies(found)) == ("db_slow_query", UPDATE, ["find_lock_holder"])
    assert "1.0 ms in 19 other calls" in found.evidence
    assert "probably waiting for a lock" in found.advice and "EXPLAIN" not in found.advice


@pytest.mark.parametrize("others", [(UPDATE, 19, 1), (UPDATE, 1, 0.001), (INSERT, 19, 0.001)])
def test_a_statement_that_is_not_usually_quick_is_no_lock(others):
    assert remedies(finding(others, (UPDATE, 1, 3))) == ["quicken_statement"]


BULK = ["COPY sales FROM STDIN", "CREATE INDEX ON sales (day)", "SELECT day, sum(n) FROM sales GROUP BY day"]


def test_several_statements_of_about_a_second_are_a_note_and_no_finding():
    run = explained(*[(text, 1, 0.9) for text in BULK])
    assert not run.findings and any(BULK[1] in note for note in run.notes)
    assert [each.cause for each in run.minor_findings if each.seconds > 2] == ["db_slow_query"]


@pytest.mark.parametrize("lengths", [(0.3, 1.5, 0.3), (20, 30, 20)], ids=["stands out", "long"])
def test_building_an_index_is_not_told_to_add_one(lengths):
    found = finding(*[(text, 1, each) for text, each in zip(BULK, lengths, strict=True)])
    assert found.subject == BULK[1] and "EXPLAIN" not in found.advice


def test_batches_beside_a_quick_trip_are_not_far_away():
    assert remedies(finding((INSERT, 1200, 0.004), ("COMMIT", 1, 0.0001))) == ["bulk_load", "fewer_calls"]


@pytest.mark.parametrize("place", [{}, {"system": "sqlite", "address": ""}])
def test_many_moderately_slow_searches_want_an_index(place):
    found = finding((UPDATE, 300, 0.008), ("COMMIT", 1, 0.0003), **place)
    assert remedies(found) == ["index", "fewer_calls"] and "EXPLAIN" in found.advice


def test_the_same_searches_far_away_do_not():
    found = finding((UPDATE, 300, 0.008), ("COMMIT", 1, 0.008), connect_s=0.03)
    assert remedies(found) == ["fewer_calls", "closer"]


@pytest.mark.parametrize("commit_s", [0.004, 0.08])
def test_a_commit_per_row_is_named(commit_s):
    found = finding((INSERT, 500, 0.0002), ("COMMIT", 500, commit_s))
    assert (found.cause, found.subject) == ("db_round_trips", f"COMMIT after {INSERT}")
    assert "commit per row" in found.evidence and remedies(found) == ["commit_less", "fewer_calls"]
    assert found.remedies[0].saves_s == pytest.approx(500 * commit_s)


def test_writes_that_commit_by_themselves_are_named():
    assert remedies(finding((INSERT, 500, 0.004), system="sqlite", address=""))[0] == "one_transaction"


def test_a_slow_commit_has_no_plan():
    assert remedies(finding((INSERT, 1, 0.001), ("COMMIT", 1, 3))) == ["quicken_commit"]


def test_a_quick_call_that_waited_for_its_pool_is_no_slow_query():
    sketch = Sketch()
    process = sketch.process("job", 0, 2.001, cpu_s=0)
    call = sketch.inside(process, "GET", 0, 2.001, "db", db_system="redis", server_address="cache")
    sketch.inside(call, "wait for Redis's connection pool", 0, 2, "queue", pool="connections", pool_workers=4)
    explained = explain(sketch.trace())
    assert [(found.cause, found.subject) for found in explained.findings] == [("pool_queue", "Redis's connection pool")]
    assert "db_slow_query" not in {found.cause for found in explained.minor_findings}


@pytest.mark.parametrize(("call", "is_pools"), [("psycopg2.Pool._getconn", True), ("psycopg2.Pool.__init__", False)])
def test_a_pool_that_reopens_its_connections_is_told_to_keep_more(call, is_pools):
    sketch = Sketch()
    process = sketch.process("job", 0, 2, cpu_s=0)
    origin = {"code_call": call, "code_callers": ["load (job.py:4)"]}
    sketch.inside(process, "connect", 0, 2, "db_connect", db_system="postgresql", count=100, total_s=2, **origin)
    assert ("raise its least size" in explain(sketch.trace()).findings[0].advice) == is_pools


@pytest.mark.parametrize(("in_use_s", "first"), [(0.1, "hold_less"), (1.9, "more_connections")])
def test_a_pool_whose_connections_stand_idle_is_not_first_told_to_grow(in_use_s, first):
    sketch = Sketch()
    process = sketch.process("job", 0, 2, cpu_s=0)
    sketch.inside(process, "wait for a pool", 0, 2, "queue", pool="connections", pool_workers=1)
    holder = sketch.add("thread holder", 0, 2, process, role="thread", thread_id=99, daemon=True)
    sketch.inside(holder, "SELECT", 0, in_use_s, "db", db_system="postgresql")
    assert remedies(explain(sketch.trace()).findings[0])[0] == first


def test_large_batches_in_the_jobs_own_process_are_no_round_trips():
    def causes(rows):
        sketch = Sketch()
        process = sketch.process("job", 0, 1, cpu_s=0)
        for batch in range(50):
            figures = {"db_system": "sqlite", "db_query_text": INSERT, "db_rows": rows}
            sketch.inside(process, "INSERT", batch / 50, (batch + 1) / 50, "db", **figures)
        return [found.cause for found in explain(sketch.trace()).findings]

    assert (causes(rows=5000), causes(rows=1)) == ([], ["db_round_trips"])


def one_call(text, system, address="db", jobs_own_s=0, **figures):
    sketch = Sketch()
    process = sketch.process("job", 0, 3, cpu_s=figures.get("cpu_s", 0))
    place = {"db_system": system, "server_address": address}
    call = sketch.inside(process, text.split()[0], 0, 3, "db", db_query_text=text, **place, **figures)
    if jobs_own_s:
        sketch.stall(call, "compute", 0, jobs_own_s, during_calls=True, cpu_s=jobs_own_s)
    return next(found for found in explain(sketch.trace()).findings if found.cause == "db_slow_query")


@pytest.mark.parametrize(
    "text, system, advice",
    [
        ("SELECT * FROM t ORDER BY a OFFSET ?", "postgresql", "fewer rows or columns"),
        ("SELECT * FROM t", "mysql", "mysqlclient"),
        ("PIPELINE SET", "redis", "hiredis"),
        ("find t", "mongodb", "projection"),
    ],
)
def test_a_call_that_is_mostly_the_clients_cpu_is_not_blamed_on_the_server(text, system, advice):
    found = one_call(text, system, cpu_s=2.7)
    assert "90% of the statement's time is the client's own CPU time" in found.evidence
    assert remedies(found) == ["move_less_data"] and advice in found.advice


@pytest.mark.parametrize(
    "system, figures",
    [
        ("postgresql", {"cpu_s": 1}),
        ("postgresql", {"cpu_s": 2, "jobs_own_s": 1.8}),
        ("sqlite", {"cpu_s": 3, "address": ""}),
        ("duckdb", {"cpu_s": 3, "address": ""}),
    ],
    ids=["a third", "another task's", "SQLite", "DuckDB"],
)
def test_other_cpu_time_is_not_the_drivers(system, figures):
    assert remedies(one_call("SELECT * FROM t", system, **figures)) == ["quicken_statement"]


@pytest.mark.parametrize(
    "text, system",
    [(INSERT, "postgresql"), (INSERT, "duckdb"), ("insert t", "mongodb"), ("createIndexes t", "mongodb")],
)
def test_a_call_that_looks_for_no_rows_has_no_plan(text, system):
    assert "explain" not in one_call(text, system).advice.lower()


@pytest.mark.parametrize(
    "text, system",
    [
        ("INSERT INTO t VALUES ((SELECT max(a) FROM u))", "postgresql"),
        ("INSERT INTO t SELECT * FROM (VALUES (?)) v JOIN u USING (a)", "duckdb"),
        ("update t {updates: {a: ?}}", "mongodb"),
    ],
)
def test_a_write_that_looks_for_rows_has_one(text, system):
    assert "explain" in one_call(text, system).advice.lower()


@pytest.mark.parametrize(
    "rows, said", [((700, 300), "They returned or changed 1,000 rows"), ((700, None), "The longest returned or")]
)
def test_the_rows_of_several_calls_are_added_up_if_all_are_known(rows, said):
    sketch = Sketch()
    process = sketch.process("job", 0, 3, cpu_s=0)
    for (start, end), number in zip([(0, 2), (2, 3)], rows, strict=True):
        sketch.inside(process, "insert t", start, end, "db", **({"db_rows": number} if number else {}))
    assert said in explain(sketch.trace()).findings[0].evidence


def after_a_statement(system, kind, call, **figures):
    sketch = Sketch()
    process = sketch.process("job", 0, 3, cpu_s=figures.get("cpu_s", 0))
    sketch.inside(process, "SELECT t", 0, 0.01, "db", db_system=system, db_query_text="SELECT a FROM t")
    sample = sketch.stall(process, kind, 0.01, 3, code_call=call, **figures)
    if kind == "compute":
        line = {column: sample.attributes.get(key) for column, key in names.HOT_COLUMNS.items()}
        sample.attributes |= {names.HOT + column: [value] for column, value in line.items() if value}
    return explain(sketch.trace()).findings[0]


@pytest.mark.parametrize(
    "call, is_cursor",
    [("pymysql.Cursor.__next__", True), ("pymysql.SSCursor.fetchone", True), ("pymysql.Connection.ping", False)],
)
def test_a_wait_for_a_mysql_cursors_next_row_is_the_querys(call, is_cursor):
    found = after_a_statement("mysql", "socket", call)
    assert ("unbuffered MySQL cursor" in found.evidence, "EXPLAIN" in found.advice) == (is_cursor, is_cursor)


@pytest.mark.parametrize(
    "system, call, is_named", [("duckdb", "read_all", True), ("duckdb", "sorted", False), ("sqlite", "read_all", False)]
)
def test_reading_arrow_batches_after_a_duckdb_query_names_the_query(system, call, is_named):
    found = after_a_statement(system, "compute", call, cpu_s=2.99)
    assert found.cause == "hot_code"
    assert ("SELECT a FROM t" in found.evidence, "EXPLAIN ANALYZE" in found.advice) == (is_named, is_named)


@pytest.mark.parametrize(("text", "remedy"), [(UPDATE, "shorten_transaction"), (BULK[2], "quicken_statement")])
def test_the_jobs_own_threads_may_queue_for_a_row(text, remedy):
    sketch = Sketch()
    process = sketch.process("job", 0, 4, cpu_s=0)
    for thread, seconds in enumerate([0.001, 1, 2, 3, 4], 100):
        worker = sketch.add("thread work", 0, seconds, process, role="thread", thread_id=thread, cpu_s=0)
        sketch.inside(worker, "statement", 0, seconds, "db", db_query_text=text, db_system="postgresql")
    assert remedies(explain(sketch.trace()).findings[0])[0] == remedy


def test_calls_to_two_databases_are_counted_apart():
    sketch = Sketch()
    process = sketch.process("job", 0, 3, cpu_s=0)
    for text, address, start, end, count in [(UPDATE, "far", 0, 2.5, 300), (INSERT, "near", 2.5, 3, 3000)]:
        place = {"db_system": "postgresql", "server_address": address, "db_query_text": text}
        sketch.inside(process, text.split()[0], start, end, "db", count=count, total_s=end - start, **place)
    evidence = explain(sketch.trace()).findings[0].evidence
    assert "300 calls to far took 8.3 ms each" in evidence and "3,000 calls to other databases" in evidence


def test_a_command_that_is_slow_each_time_is_no_small_call():
    found = finding(("KEYS", 130, 0.028), ("MGET", 130, 0.0005), system="redis")
    assert (found.cause, found.subject) == ("db_slow_query", "KEYS") and "pipeline" not in found.advice


def test_statements_that_differ_only_after_many_columns_are_told_apart():
    columns = ", ".join(f'"customer"."field_{number}"' for number in range(9))
    by_id, by_email = (f"SELECT {columns} FROM customer WHERE {key} = ?" for key in ("id", "lower(email)"))
    found = finding((by_id, 100, 0.001), (by_email, 100, 0.03))
    assert found.subject == 'SELECT "customer"."field_0", … FROM customer WHERE lower(email) = ?'
    assert found.advice.startswith("A function around a column")


@pytest.mark.parametrize(
    ("call", "system", "wanted", "unwanted"),
    [
        (("SCAN", 900, 0.003), "redis", "larger count", "pipeline"),
        (("KEYS", 80, 0.014), "redis", "every key", "closer"),
        (("find orders {filter: {status: ?}, sort: {_id: ?}}", 1, 3), "mongodb", "COLLSCAN", "no index"),
        (("find orders", 1, 3), "mongodb", "projection", "index"),
        (("update orders {updates: {_id: ?}}", 1, 3), "mongodb", "no index would help", "COLLSCAN"),
    ],
)
def test_advice_fits_the_command(call, system, wanted, unwanted):
    advice = finding(call, system=system, connect_s=0.01).advice
    assert wanted in advice and unwanted not in advice


def test_a_search_that_runs_as_it_is_read_is_one_slow_query():
    sketch, place = Sketch(), {"db_system": "duckdb", "db_query_text": "SELECT a FROM t WHERE b = ?"}
    process = sketch.process("job", 0, 1.21, cpu_s=0)
    sketch.inside(process, "SELECT t", 0, 0.01, "db", **place)
    sketch.inside(process, "FETCH SELECT t", 0.01, 1.21, "db", count=30, total_s=1.2, **place)
    [found] = explain(sketch.trace()).findings
    assert (found.cause, found.seconds) == ("db_slow_query", pytest.approx(1.21))
