"""Statements in real programs: their lines, and what else keeps them waiting."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support.findings import causes
from tests.support.sketch import Sketch


def test_quick_calls_beside_a_spinning_thread_wait_for_the_gil_and_not_for_the_database(jobs):
    jobs.run("""
        import sqlite3, threading
        def spin():
            while True: pass
        threading.Thread(target=spin, daemon=True).start()
        database = sqlite3.connect(":memory:")
        numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000000)"
        database.execute(f"{numbers} SELECT i FROM n WHERE i % 3000 = 0").fetchall()
    """)
    assert "spin (job.py:" in causes(jobs)["gil_contention"].evidence


def test_repeated_and_slow_statements_name_the_lines_that_made_them(jobs):
    jobs.run("""
        import sqlite3, time
        database = sqlite3.connect(":memory:")
        database.create_function("pause", 1, time.sleep)
        def look_up(seconds):
            return database.execute("SELECT pause(?)", (seconds,))
        def main():
            for _ in range(400):
                look_up(0.002)
            database.execute("SELECT pause(1) AS long")
        main()
    """)
    found = causes(jobs)
    assert "called in look_up (job.py:5), from main (job.py:8)" in found["db_round_trips"].evidence
    assert "called in main (job.py:9)" in found["db_slow_query"].evidence


def test_a_scan_in_sqlite_is_a_slow_query_with_the_rest_that_fetchone_makes(jobs):
    jobs.run("""
        import sqlite3
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE owners (serial)")
        database.executemany("INSERT INTO owners VALUES (?)", ([f"S{number}"] for number in range(200_000)))
        for _ in range(40):
            database.execute("SELECT * FROM owners WHERE lower(serial) = ?", ["s0"]).fetchone()
    """)
    found = causes(jobs)["db_slow_query"]
    assert "lower(serial)" in found.subject and found.evidence.startswith("40 calls")


def test_a_bulk_load_that_is_as_quick_as_any_is_ordinary_work():
    def causes_with(rows):
        sketch = Sketch()
        insert = {"db_system": "sqlite", "db_query_text": "INSERT INTO t VALUES (?)", "db_rows": rows}
        sketch.inside(sketch.process("job.py", 0, 3), "INSERT t", 0, 3, names.DB, **insert)
        return [finding.cause for finding in explain(sketch.trace()).findings]

    assert (causes_with(3_000_000), causes_with(30_000)) == ([], ["db_slow_query"])


def test_calls_under_a_lock_are_named_and_not_ruled_out(jobs):
    jobs.run("""
        import concurrent.futures, sqlite3, threading, time
        database, lock = sqlite3.connect(":memory:", check_same_thread=False), threading.Lock()
        database.create_function("pause", 1, time.sleep)
        def look_up(_):
            with lock:
                database.execute("SELECT pause(0.05)")
        with concurrent.futures.ThreadPoolExecutor(8) as pool: list(pool.map(look_up, range(40)))
    """)
    assert "was calling SELECT" in causes(jobs)["lock_wait"].evidence
    assert not any(line.startswith("database") for line in explain(jobs.trace()).ruled_out)


def test_attributes_that_the_orm_loads_one_by_one_get_its_own_advice(jobs):
    jobs.run("""
        from sqlalchemy import Column, Integer, create_engine, orm
        class Loan(orm.declarative_base()):
            __tablename__ = "loans"
            id = Column(Integer, primary_key=True)
        engine = create_engine("sqlite://")
        Loan.metadata.create_all(engine)
        with orm.Session(engine) as session:
            session.add_all(loans := [Loan(id=number) for number in range(3000)])
            session.commit()
            sum(loan.id for loan in loans)
    """)
    run = explain(jobs.trace())
    found = next(each for each in run.findings + run.minor_findings if each.cause == "db_round_trips")
    assert "job.py:10" in found.evidence and "expire_on_commit" in found.advice


@pytest.mark.parametrize("reading", ["{}.fetchall()", "{}.fetchone()", "for row in {}: pass"])
def test_brief_scans_in_sqlite_ask_for_an_index_however_their_rows_are_read(jobs, reading):
    jobs.run(f"""
        import sqlite3
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE orders (id, total)")
        database.executemany("INSERT INTO orders VALUES (?, 0)", zip(range(30_000)))
        for number in range(1500):
            {reading.format('database.execute("SELECT total FROM orders WHERE id = ?", (number,))')}
    """)
    first = explain(jobs.trace()).findings[0]
    assert "SELECT total FROM orders WHERE id = ?" in first.subject + first.evidence
    assert "job.py:6" in first.evidence and "add an index" in first.remedies[0].text


def test_reading_sqlite_in_large_batches_is_ordinary_work(jobs):
    jobs.run("""
        import sqlite3
        numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000000)"
        cursor = sqlite3.connect(":memory:").execute(f"{numbers} SELECT i FROM n")
        while cursor.fetchmany(1000): pass
    """)
    assert not [finding for finding in explain(jobs.trace()).findings if finding.cause.startswith("db_")]


def test_the_time_between_very_quick_statements_counts_with_them(jobs):
    jobs.run("""
        import sqlite3
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, name)")
        database.executemany("INSERT INTO customers VALUES (?, 'x')", zip(range(1000)))
        for number in range(300_000):
            database.execute("SELECT sum(id) FROM customers WHERE id BETWEEN ? AND 50", (0,)).fetchone()
    """)
    run = explain(jobs.trace())
    assert run.findings[0].cause == "db_round_trips" and "couldn't be seen" not in str(run.findings)


def test_closing_counts_as_part_of_connecting_again_and_again():
    sketch = Sketch()
    root = sketch.process("job.py", 0, 2, cpu_s=2)
    sketch.inside(root, "connect", 0, 2, "db_connect", count=10_000, total_s=1.0, code_callers=["look_up (job.py:3)"])
    line = sketch.stall(root, "compute", 0, 2, total_s=1.0)
    hot = {"files": "/app/job.py", "lines": 5, "functions": "look_up", "calls": "close", "seconds": 1.0}
    line.attributes.update({f"jobtrace.hot.{column}": [value] for column, value in hot.items()})
    assert [(each.cause, round(each.seconds)) for each in explain(sketch.trace()).findings] == [
        ("db_connection_churn", 2)
    ]


@pytest.mark.parametrize(("rows", "causes"), [(7_000_000, []), (100_000, ["db_slow_query"])])
def test_a_copy_is_slow_by_its_time_for_each_row(rows, causes):
    sketch = Sketch()
    process = sketch.process("job", 0, 3, cpu_s=0)
    sketch.inside(process, "COPY t", 0, 3, "db", db_query_text="COPY t FROM STDIN", db_rows=rows, server_address="db")
    assert [found.cause for found in explain(sketch.trace()).findings] == causes


LOOP_OVER_A_CURSOR = """
    import sqlite3
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t (n)").executemany("INSERT INTO t VALUES (?)", zip(range({rows})))
    for row in db.execute({query!r}):
        {body}
"""


def test_a_search_that_a_loop_reads_row_by_row_is_a_slow_query(jobs):
    query = "SELECT a.n FROM t a, t b WHERE a.n + b.n = 17 OR b.n = 'hunter2'"
    jobs.run(LOOP_OVER_A_CURSOR.format(rows=7000, query=query, body="pass"))
    assert jobs.trace().root.attributes[names.DB_LOOPS] == [
        "job.py:4 SELECT a.n FROM t a, t b WHERE a.n + b.n = ? OR b.n = ?"
    ]
    assert b"hunter2" not in jobs.written_bytes()
    # On a crowded machine, a search can't be told from a loop's letting go of the GIL, and stays computing.
    first = explain(jobs.trace()).findings[0]
    is_crowded = jobs.trace().root.number(names.CPU_WAIT_S) > jobs.trace().wall_s / 50
    assert first.cause in ("db_slow_query", *["hot_code", "cpu_contention"] * is_crowded)


SEARCH = "SELECT a FROM t WHERE b LIKE ?"


@pytest.mark.parametrize(
    ("texts", "iterating_s", "other_s", "subject", "seconds"),
    [
        ([SEARCH], 3, 1, SEARCH, 5),
        ([SEARCH], 3, 10, "SELECT sum(a) FROM u", 10),
        ([SEARCH], 0.5, 1, "SELECT sum(a) FROM u", 1),
        ([SEARCH, "SELECT a FROM config WHERE id = ?"], 3, 1, "SELECT sum(a) FROM u", 1),
    ],
    ids=["the loop", "a slower statement", "quick rows", "a helper's line"],
)
def test_what_a_loop_over_a_cursor_is_blamed_for(texts, iterating_s, other_s, subject, seconds):
    sketch = Sketch()
    process = sketch.process("job", 0, other_s + 4, cpu_s=other_s + 4, db_loops=[f"job.py:4 {text}" for text in texts])
    for text, start in [("SELECT sum(a) FROM u", 0), *((text, other_s) for text in texts)]:
        sketch.inside(
            process, "SELECT", start, other_s, "db", db_system="sqlite", db_query_text=text, cpu_s=other_s - start
        )
    sample = sketch.stall(process, "compute", other_s, other_s + 4, iterating_s=iterating_s)
    columns = {"files": ["/app/job.py"], "lines": [4], "seconds": [4.0], "native_s": [4.0]}
    sample.attributes.update({names.HOT + column: values for column, values in columns.items()})
    found = next(each for each in explain(sketch.trace()).findings if each.cause == "db_slow_query")
    assert (found.subject, found.seconds) == (subject, pytest.approx(seconds))


def test_the_work_in_such_a_loop_is_not(jobs):
    jobs.run(LOOP_OVER_A_CURSOR.format(rows=20_000, query="SELECT n FROM t WHERE n > 0", body="sum(range(5000))"))
    assert "db_slow_query" not in causes(jobs)
