from jobtrace.core import names
from tests.support.jobs import lines, named, one, tree


def test_every_use_returns_what_it_does_untraced_and_has_its_span(jobs):
    program = """
        import pathlib, pickle, sqlite3, time

        class Own(sqlite3.Connection):
            def cursor(self):
                return super().cursor(OwnCursor)

        class OwnCursor(sqlite3.Cursor):
            def execute(self, statement, *, tag):
                return tag, super().execute(statement).fetchone()

        pathlib.Path("data.db").unlink(missing_ok=True)
        connection = sqlite3.connect(pathlib.Path("data.db").absolute())
        connection.row_factory = sqlite3.Row
        connection.create_function("slowly", 1, lambda value: time.sleep(0.02) or value)
        connection.executescript("CREATE TABLE t (a); CREATE INDEX i ON t (a)")
        with connection:
            print(connection.executemany("INSERT INTO t VALUES (?)", [(n,) for n in range(4)]).rowcount)
        print([row["a"] for row in connection.execute("SELECT slowly(a) AS a FROM t").fetchall()])
        try:
            with connection:
                connection.cursor().execute("DELETE FROM missing")
        except sqlite3.Error as error:
            print(repr(error))
        connection.commit()
        own = sqlite3.connect("file:data.db?mode=ro", uri=True, factory=Own)
        print(own.cursor().execute("SELECT count(*) FROM t", tag="rows"), type(own), type(connection))
        print(hasattr(connection, "__dict__"), pickle.loads(pickle.dumps(sqlite3.connect))(":memory:").in_transaction)
    """
    assert jobs.run(program).stdout == jobs.run(program, JOBTRACE=None).stdout
    trace = jobs.trace()
    assert tree(trace).startswith(
        lines("""
        job.py
          connect data.db
          CREATE TABLE t; CREATE INDEX i
          INSERT t
          COMMIT
          SELECT t
          FETCH SELECT t
          DELETE missing !
          ROLLBACK
          COMMIT
          connect data.db
          SELECT t
        """)
    )
    assert one(trace, "FETCH SELECT t").seconds >= 0.04
    assert one(trace, "INSERT t").text(names.DB_SYSTEM) == "sqlite"


def test_folding_keeps_exact_counts_and_leaves_slow_and_failed_calls_whole(jobs):
    jobs.run("""
        import contextlib, sqlite3, threading, time, jobtrace

        def work():
            connection = sqlite3.connect(":memory:")
            connection.create_function("wait", 1, lambda seconds: seconds and time.sleep(seconds))
            for seconds in [0] * 500 + [0.15] + [0] * 500 + ["fails"] + [0] * 498:
                with contextlib.suppress(sqlite3.Error):
                    connection.execute("SELECT wait(?)", [seconds])

        threads = [threading.Thread(target=work) for _ in range(2)]
        for thread in threads:
            thread.start()
        for name in "first", "second":
            with jobtrace.span(name):
                work()
    """)
    trace = jobs.trace()
    for parent in one(trace, "first"), one(trace, "second"), *named(trace, "thread work"):
        calls = [span for span in trace.children(parent) if span.name == "SELECT"]
        whole = [span for span in calls if names.COUNT not in span.attributes]
        assert sum(span.number(names.COUNT, 1) for span in calls) == 1500
        assert len(whole) < 50
        assert [span.error for span in whole if span.error] == ["OperationalError"]
        assert max(span.seconds for span in whole) >= 0.15
    assert len(named(trace, "thread work")) == 2


def test_a_kill_keeps_the_count_and_the_query_that_hung(jobs):
    program = """
        import os, sqlite3
        connection = sqlite3.connect(":memory:")
        connection.create_function("die", 1, lambda now: now and os.kill(os.getpid(), 9))
        for n in range(301):
            connection.execute("SELECT die(?)", [n == 300])
    """
    jobs.run(program, code=-9)
    calls = named(jobs.trace(), "SELECT")
    (hung,) = [span for span in calls if span.flag(names.UNFINISHED) and names.COUNT not in span.attributes]
    assert hung.text(names.DB_QUERY_TEXT) == "SELECT die(?)"
    assert sum(span.number(names.COUNT, 1) for span in calls) == 301


def test_some_quick_calls_that_never_fold_have_their_line(jobs):
    jobs.run("""
        import sqlite3, time, jobtrace
        connection = sqlite3.connect(":memory:")
        for number in range(15):
            with jobtrace.span(f"item {number}"):
                time.sleep(0.1)
                for _ in range(10):
                    connection.execute("PRAGMA user_version = 1")
    """)
    calls = [span for span in jobs.trace().spans if span.category == names.DB and span.seconds < 0.005]
    placed = [span.attributes[names.CODE_CALLERS] for span in calls if names.CODE_CALLERS in span.attributes]
    assert 3 <= len(placed) < len(calls) / 2
    assert {tuple(callers) for callers in placed} == {("<module> (job.py:7)",)}


def test_a_connections_own_fallback_for_attributes_is_never_asked(jobs):
    result = jobs.run(
        """
        import sqlite3, traceback
        class Tables(sqlite3.Connection):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
                self.execute("CREATE TABLE users (name)")
            def __getattr__(self, table):
                return lambda: self.execute(f"SELECT * FROM {table}").fetchall()
        db = sqlite3.connect(":memory:", factory=Tables)
        print(db.users())
        cursor = db.cursor()
        db.close()
        for call in cursor.fetchall, db.cursor:
            try: call()
            except sqlite3.Error as error: print(len(traceback.extract_tb(error.__traceback__)))
    """,
        _JOBTRACE_STRICT=None,
    )
    assert (result.stdout, result.stderr) == ("[]\n1\n1\n", "")


def test_a_long_fetch_has_its_cpu_time(jobs):
    jobs.run("""
        import sqlite3
        rows = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 1000000) SELECT i FROM n"
        sqlite3.connect(":memory:").execute(rows).fetchall()
    """)
    (fetch,) = [span for span in jobs.trace().spans if span.name.startswith("FETCH")]
    assert fetch.number(names.CPU_S) + fetch.number(names.CPU_WAIT_S) > fetch.seconds / 2
