from jobtrace import conventions as names
from tests.support.jobs import lines, one, tree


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
