"""Each driver against a real server: spans, results, causes and pools. It is one file, so servers start once."""

import json
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.databases import programs
from tests.support import conformance, needs
from tests.support.jobs import assert_whole, lines, one
from tests.support.otlp import Receiver, stop_shippers
from tests.support.postgres import delaying_proxy
from tests.support.remote import SECRET, findings_of, traces_by_name


@dataclass(frozen=True)
class Driver:
    server: str
    # Defines quick() and slow(), which may be coroutine functions.
    calls: str
    quick: str
    slow: str
    advice: str
    is_heavy: bool = False


def mysql_driver(module, is_heavy):
    calls = f"""
import {module}
cursor = {module}.connect(host="127.0.0.1", port=PORT, user="a").cursor()
quick, slow = lambda: cursor.execute("SELECT %s", [1]), lambda: cursor.execute("DO sleep(0.6)")
"""
    return Driver("mysql", calls, "SELECT %s", "DO sleep(?)", "LOAD DATA", is_heavy)


def redis_driver(module):
    calls = f"""
import {module}
db = {module}.Redis(host="127.0.0.1", port=PORT)
quick, slow = lambda: db.get("a"), lambda: db.blpop("absent", 0.6)
"""
    return Driver("redis", calls, "GET", "BLPOP", "pipeline")


def mongodb_driver(client):
    calls = f"""
import pymongo
db = pymongo.{client}("127.0.0.1", PORT)
quick, slow = lambda: db.shop.t.find_one({{"a": 1}}), lambda: db.admin.command("sleep", 1, lock="none", millis=600)
"""
    return Driver("mongodb", calls, "find t {filter: {a: ?}}", "sleep", "bulk_write")


ASYNCPG = """
import asyncpg
db = run(asyncpg.connect(host="127.0.0.1", port=PORT, user="postgres"))
quick, slow = lambda: db.fetchval("SELECT $1::int", 1), lambda: db.execute("SELECT pg_sleep(0.6)")
"""
PG8000 = """
import pg8000.dbapi, jobtrace.instrument
jobtrace.instrument.trace_dbapi(pg8000.dbapi, "postgresql")
cursor = pg8000.dbapi.connect("postgres", host="127.0.0.1", port=PORT).cursor()
quick, slow = lambda: cursor.execute("SELECT 1"), lambda: cursor.execute("SELECT pg_sleep(0.6)")
"""
DRIVERS = {
    "asyncpg": Driver("postgresql", ASYNCPG, "SELECT $1::int", "SELECT pg_sleep(?)", "COPY"),
    "pymysql": mysql_driver("pymysql", False),
    "mysqlclient": mysql_driver("MySQLdb", True),
    "redis": redis_driver("redis"),
    "redis.asyncio": redis_driver("redis.asyncio"),
    "pymongo": mongodb_driver("MongoClient"),
    "pymongo async": mongodb_driver("AsyncMongoClient"),
    "dbapi": Driver("postgresql", PG8000, "SELECT ?", "SELECT pg_sleep(?)", "COPY", True),
}
RUNNER = """
import asyncio, inspect, json, sys, time, jobtrace
PORT, loop, took = int(sys.argv[1]), asyncio.new_event_loop(), {}

def run(result):
    return loop.run_until_complete(result) if inspect.isawaitable(result) else result

def timed(name, call, times=1):
    async def calls():
        for _ in range(times):
            if inspect.isawaitable(result := call()):
                await result
    with jobtrace.run(name):
        start = time.monotonic()
        run(calls())
        took[name] = time.monotonic() - start
"""


def jobs_for(request, is_heavy):
    return request.getfixturevalue("heavy_jobs" if is_heavy else "jobs")


def calls_in(trace):
    return [span for span, _ in trace.walk() if span.category in (names.DB, names.DB_CONNECT)]


def account_of(trace):
    """The calls in `work`, a line for each. A quick read that a busy machine made slow isn't a part of it."""
    told = []
    for span, _ in trace.walk(one(trace, "work")):
        if span.category in (names.DB, names.DB_CONNECT):
            verb = span.name.split()[0]
            text = (f"{verb} " if verb in ("FETCH", "PREPARE") else "") + span.text(names.DB_QUERY_TEXT)
            if verb == "FETCH" and span.text(names.DB_SYSTEM) in ("duckdb", "other_sql"):
                continue
            line = " ".join((text or span.name).split())
            if span.error is not None:
                line += f" ! {span.text(names.DB_STATUS_CODE) or span.text(names.ERROR_TYPE)}"
            figures = {"rows": names.DB_ROWS, "trips": names.DB_ROUND_TRIPS, "batch": names.DB_BATCH_SIZE}
            notes = "".join(
                f" {label}={span.number(key):.0f}" for label, key in figures.items() if key in span.attributes
            )
            if told and told[-1][0] == line:
                told[-1][1] += span.number(names.COUNT, 1)
            else:
                told.append([line, span.number(names.COUNT, 1), notes])
    return "\n".join(line + (f" x{count:.0f}" if count > 1 else notes) for line, count, notes in told)


def assert_takes(trace, cause, subject, seconds):
    """Within 15%. On a busy machine, some of the time is rightly put down to waiting for a CPU."""
    finding = findings_of(trace)[cause]
    assert subject in finding.subject, finding
    assert 0.85 * seconds - explain(trace).ledger[names.CPU_WAIT] <= finding.seconds <= 1.15 * seconds, finding
    return finding


@pytest.mark.parametrize(
    "server, program, argument, is_heavy",
    [
        ("postgresql", "ASYNCPG", "", False),
        ("mysql", "MYSQL", "pymysql", False),
        ("mysql", "MYSQL", "MySQLdb", True),
        ("redis", "REDIS", "", False),
        ("mongodb", "MONGODB", "", False),
        ("", "DUCKDB", "", False),
        ("", "DUCKDB", "version 1", True),
        ("", "DBAPI", "", False),
    ],
)
def test_spans_and_results(request, server, program, argument, is_heavy):
    jobs, port = jobs_for(request, is_heavy), request.getfixturevalue(server) if server else 0
    source = programs.PRELUDE + getattr(programs, program)
    with Receiver() as receiver:
        traced = jobs.run(source, port, argument, JOBTRACE_DISABLE="sqlite3", **receiver.environ)
        trace = jobs.trace()
        needs.wait_until(lambda: trace.by_id.keys() <= {span.span_id for span in receiver.spans}, "the run's spans")
        stop_shippers(jobs)
    untraced = jobs.run(source, port, argument, JOBTRACE="0")
    assert (traced.stdout, traced.stderr) == (untraced.stdout, untraced.stderr)
    assert SECRET in traced.stdout and SECRET.encode() not in jobs.written_bytes() + receiver.received_bytes()
    expected = re.escape(lines(getattr(programs, f"{program}_SPANS"))).replace("<any>", ".*")
    assert re.fullmatch(expected, account_of(trace)), account_of(trace)
    assert {span.number(names.SERVER_PORT) for span in calls_in(trace)} <= {port, 0}
    assert any(names.COUNT in span.attributes for span in calls_in(trace))


@pytest.mark.parametrize("name", DRIVERS)
def test_a_slow_call_and_many_quick_ones_are_named(request, name):
    driver = DRIVERS[name]
    jobs = jobs_for(request, driver.is_heavy)
    measuring = "run(quick()); timed('quick', quick, 30); timed('slow', slow); print(json.dumps(took))"
    with delaying_proxy(request.getfixturevalue(driver.server), 0.02) as port:
        took = json.loads(jobs.run(RUNNER + driver.calls + measuring, port).stdout)
    traces = traces_by_name(jobs)
    assert_takes(traces["slow"], "db_slow_query", driver.slow, took["slow"])
    found = assert_takes(traces["quick"], "db_round_trips", driver.quick, took["quick"])
    assert f"30 calls to 127.0.0.1:{port}" in found.evidence and driver.advice in found.advice


def test_calls_side_by_side_are_all_counted_and_have_the_line_that_gathers_them(jobs, redis):
    program = """
import redis.asyncio
db = redis.asyncio.Redis(host="127.0.0.1", port=PORT)
async def several(): await asyncio.gather(*[db.get("a") for _ in range(4)])
run(several())
timed("gathered", several, 40)
"""
    with delaying_proxy(redis, 0.02) as port:
        jobs.run(RUNNER + program, port)
    evidence = findings_of(traces_by_name(jobs)["gathered"])["db_round_trips"].evidence
    each_ms = float(re.match(r"160 calls to \S+ took (\d+) ms each, about [34] at a time", evidence)[1])
    assert each_ms >= 20 and "It is called in several (job.py:" in evidence


def test_a_mongodb_client_for_each_call_is_churn(jobs, mongodb):
    program = """
import pymongo
def look_up():
    with pymongo.MongoClient("127.0.0.1", PORT) as client: client.shop.t.find_one({"a": 1})
timed("churn", look_up, 20)
"""
    with delaying_proxy(mongodb, 0.02) as port:
        jobs.run(RUNNER + program, port)
    first = explain(traces_by_name(jobs)["churn"]).findings[0]
    assert first.cause == "db_connection_churn" and "Opening 20 connections" in first.evidence


def test_a_wrapped_executemany_is_round_trips_only_if_it_makes_them(jobs, postgresql):
    program = """
import psycopg2, psycopg2.extras, types
from jobtrace.instrument import trace_dbapi
driver = types.ModuleType("driver")
# Calling the class keeps psycopg2's own integration out of it.
driver.connect = lambda **place: psycopg2.extensions.connection(psycopg2.extensions.make_dsn(**place))
trace_dbapi(driver, "postgresql")
class Batching(psycopg2.extensions.cursor):
    def executemany(self, query, rows):
        psycopg2.extras.execute_batch(self, query, rows)
db = driver.connect(host="127.0.0.1", port=PORT, user="postgres")
db.cursor().execute("CREATE TEMP TABLE t (a int)")
rows = [(n,) for n in range(30)]
timed("list", lambda: db.cursor().executemany("INSERT INTO t VALUES (%s)", rows))
timed("iterator", lambda: db.cursor().executemany("INSERT INTO t VALUES (%s)", iter(rows)))
timed("batch", lambda: db.cursor(cursor_factory=Batching).executemany("SELECT %s, pg_sleep(0.02)", rows))
"""
    with delaying_proxy(postgresql, 0.02) as port:
        jobs.run(RUNNER + program, port)
    traces = traces_by_name(jobs)
    for name in ("list", "iterator"):
        found = findings_of(traces[name])["db_round_trips"]
        assert "30 calls" in found.evidence and "executemany makes a call for each row" in found.evidence
        assert "COPY" in found.advice and "psycopg2" not in found.advice
    assert "db_round_trips" not in findings_of(traces["batch"])


@pytest.mark.parametrize("kind", ["Cursor", "SSCursor"])
def test_parsing_many_rows_is_the_clients_time(jobs, mysql, kind):
    program = f"""
import pymysql
cursor = pymysql.connect(host="127.0.0.1", port=PORT, user="a").cursor(pymysql.cursors.{kind})
cursor.execute("CREATE DATABASE IF NOT EXISTS numbers")
timed("rows", lambda: (cursor.execute("SELECT seq, seq / 2, now() FROM numbers.seq_1_to_100000"), cursor.fetchall()))
"""
    jobs.run(RUNNER + program, mysql)
    found = findings_of(traces_by_name(jobs)["rows"])["db_slow_query"]
    assert "client's own CPU time" in found.evidence and "EXPLAIN" not in found.advice


@pytest.mark.parametrize("is_heavy", [False, True])
def test_duckdb_on_a_pool_thread_and_through_a_relation_is_blamed_on_the_query(request, is_heavy):
    program = """
import duckdb
from multiprocessing.pool import ThreadPool
db = duckdb.connect(config={"threads": 2})
join = "FROM range(1000) a(x) JOIN range(30000) b(y) ON hash(x + y) % 7 > x % 7"
with ThreadPool(2) as pool:
    timed("model", lambda: pool.apply(lambda: db.cursor().execute(f"CREATE TABLE f AS SELECT count(*) {join}")))
relation = db.sql(f"SELECT x {join}").aggregate("sum(x)")
timed("relation", relation.fetchall)
timed("rows", lambda: db.execute("SELECT hash(range) h FROM range(40000000) WHERE h % 100 = 0").fetchnumpy())
timed("inserts", lambda: db.execute("INSERT INTO f VALUES (?)", [1]), 2000)
print(json.dumps(took))
"""
    jobs = jobs_for(request, is_heavy)
    took, traces = json.loads(jobs.run(RUNNER + program, 0).stdout), traces_by_name(jobs)
    for name, subject in ("model", "CREATE TABLE f"), ("relation", "SELECT"), ("rows", "SELECT hash"):
        assert "EXPLAIN ANALYZE" in assert_takes(traces[name], "db_slow_query", subject, took[name]).advice
        assert "gil_contention" not in {finding.cause for finding in explain(traces[name]).findings}
    assert "data frame" in findings_of(traces["inserts"])["db_round_trips"].advice


def test_the_rows_that_duckdb_1_holds_are_not_put_into_text(heavy_jobs):
    heavy_jobs.run("import duckdb\nduckdb.sql('FROM range(9) WHERE range > ?', params=[0]).sum('range').fetchall()")
    texts = [span.text(names.DB_QUERY_TEXT) for span in heavy_jobs.trace().spans if span.category == names.DB]
    assert " ".join(texts[-1].split()).replace(" )", ")") == "FROM (FROM range(?) WHERE range > ?) ..."


@pytest.mark.parametrize("is_heavy", [False, True])
def test_no_value_of_a_duckdb_relation_is_written(request, is_heavy):
    program = """
import duckdb, pandas
from duckdb import ConstantExpression
db = duckdb.connect()
db.execute("CREATE TABLE u AS SELECT ? AS word, 1 AS id", [SECRET])
bound = db.sql("SELECT * FROM u WHERE word >= ?", params=[SECRET])
frame = pandas.DataFrame({"word": [SECRET]})
relations = [
    bound,
    bound.filter("id = 1").project("word"),
    db.table("u").set_alias("a").join(bound.set_alias("b"), "id"),
    bound.union(db.sql("SELECT ?, 2", params=[f"\\n AS b(word) {SECRET}"], alias="b")),
    db.sql("SELECT word FROM bound"),
    db.sql("UPDATE u SET id = 1 RETURNING word"),
    db.sql("EXPLAIN SELECT ?", params=[SECRET]),
    db.sql(f"SET temp_directory = {SECRET}; CALL range(1)").limit(1),
    db.from_df(frame).limit(1),
    db.values([SECRET]),
    db.values(ConstantExpression(SECRET), ConstantExpression(86753098675309)),
    db.values([duckdb.Value(SECRET, db.type("VARIANT"))]).select("1"),
    db.sql(f"SELECT '{SECRET}', 86753098675309").describe(),
]
for relation in relations:
    print(relation.fetchall())
bound.create("copied")
"""
    jobs = jobs_for(request, is_heavy)
    assert SECRET in jobs.run(f"SECRET = {SECRET!r}{program}").stdout
    assert SECRET.encode() not in jobs.written_bytes() and b"86753098675309" not in jobs.written_bytes()
    texts = [span.text(names.DB_QUERY_TEXT) for span in calls_in(jobs.trace()) if not span.name.startswith("FETCH")]
    given = "SELECT * FROM u WHERE word >= ?"
    assert texts.count(given) == 1 and given in texts[-1] and texts[-1].startswith("CREATE TABLE copied")


# Each defines use(), which holds the only connection of a pool for 0.15 s.
POOLS = {
    "SQLAlchemy": (
        "postgresql",
        """
import sqlalchemy
engine = sqlalchemy.create_engine(f"postgresql://postgres@127.0.0.1:{PORT}", pool_size=1, max_overflow=0)
def use():
    with engine.connect() as connection:
        connection.exec_driver_sql("SELECT pg_sleep(0.15)")
""",
    ),
    "asyncpg": (
        "postgresql",
        """
import asyncpg
pool = run(asyncpg.create_pool(host="127.0.0.1", port=PORT, user="postgres", min_size=1, max_size=1, loop=loop))
async def use():
    async with pool.acquire(timeout=60) as connection:
        await connection.execute("SELECT pg_sleep(0.15)")
""",
    ),
    "Redis": (
        "redis",
        """
import redis
db = redis.Redis(connection_pool=redis.BlockingConnectionPool(1, host="127.0.0.1", port=PORT))
use = lambda: db.blpop("absent", 0.15)
""",
    ),
    "PyMongo": (
        "mongodb",
        """
import pymongo
db = pymongo.MongoClient("127.0.0.1", PORT, maxPoolSize=1).admin
use = lambda: db.command("sleep", 1, lock="none", millis=150)
""",
    ),
    "Redis async": (
        "redis",
        """
import redis.asyncio
db = redis.asyncio.Redis(connection_pool=redis.asyncio.BlockingConnectionPool(1, host="127.0.0.1", port=PORT))
async def use():
    await db.blpop("absent", 0.15)
""",
    ),
    "SQLAlchemy async": (
        "postgresql",
        """
from sqlalchemy.ext.asyncio import create_async_engine
engine = create_async_engine(f"postgresql+asyncpg://postgres@127.0.0.1:{PORT}", pool_size=1, max_overflow=0)
async def use():
    async with engine.connect() as connection:
        await connection.exec_driver_sql("SELECT pg_sleep(0.15)")
""",
    ),
    "psycopg": (
        "postgresql",
        """
import psycopg_pool
pool = psycopg_pool.ConnectionPool(f"postgresql://postgres@127.0.0.1:{PORT}", min_size=1, open=True)
def use():
    with pool.connection() as connection:
        connection.execute("SELECT pg_sleep(0.15)")
""",
    ),
    "psycopg async": (
        "postgresql",
        """
import psycopg_pool
pool = psycopg_pool.AsyncConnectionPool(f"postgresql://postgres@127.0.0.1:{PORT}", min_size=1, open=False)
run(pool.open(wait=True))
async def use():
    async with pool.connection() as connection:
        await connection.execute("SELECT pg_sleep(0.15)")
""",
    ),
}
CROWD = """
from concurrent.futures import ThreadPoolExecutor
def crowd():
    if inspect.iscoroutinefunction(use):
        return asyncio.gather(*[use() for _ in range(5)])
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(lambda _: use(), range(5)))
run(use())
timed("alone", use)
timed("crowd", crowd)
print(json.dumps(took))
if "psycopg_pool" in sys.modules:
    run(pool.close())
"""


@pytest.mark.parametrize("name", POOLS)
def test_waiting_for_a_connection_is_a_pool_queue(request, name):
    server, program = POOLS[name]
    jobs = jobs_for(request, "async" in name.split() or name == "psycopg")
    took = json.loads(jobs.run(RUNNER + program + CROWD, request.getfixturevalue(server)).stdout)
    traces = traces_by_name(jobs)
    assert not [span for span in traces["alone"].spans if span.category == names.QUEUE]
    found = assert_takes(traces["crowd"], "pool_queue", f"{name.split()[0]}'s connection pool", took["crowd"] * 4 / 5)
    assert "The pool holds 1, and 4 requests found none free" in found.evidence and "Raise" in found.advice


STOCK = {
    "asyncpg": "asyncpg.AsyncPGInstrumentor",
    "pymysql": "pymysql.PyMySQLInstrumentor",
    "mysqlclient": "mysqlclient.MySQLClientInstrumentor",
    "redis": "redis.RedisInstrumentor",
    "redis.asyncio": "redis.RedisInstrumentor",
    "pymongo": "pymongo.PymongoInstrumentor",
    "dbapi": "",
}


@pytest.mark.parametrize("is_installed_late", [False, True])
@pytest.mark.parametrize("name", STOCK)
def test_a_stock_instrumentation_doubles_no_span(request, heavy_jobs, name, is_installed_late):
    driver, module = DRIVERS[name], STOCK[name].partition(".")[0] or "dbapi"
    turn_on = f"{STOCK[name]}().instrument(skip_dep_check=True)"
    if name == "dbapi":
        turn_on = "import pg8000.dbapi; dbapi.trace_integration(pg8000.dbapi, 'connect', 'postgresql')"
    program = f"""
from opentelemetry import trace
from opentelemetry.instrumentation import {module}
from opentelemetry.sdk.trace import TracerProvider
trace.set_tracer_provider(TracerProvider())
{turn_on}
jobtrace.install()
{driver.calls}
run(quick())
timed("quick", quick, 30)
"""
    heavy_jobs.run(RUNNER + program, request.getfixturevalue(driver.server), JOBTRACE=None if is_installed_late else 1)
    trace = traces_by_name(heavy_jobs)["quick"]
    assert_whole(trace)
    counts = Counter()
    for span in trace.spans:
        if span.kind == names.CLIENT:
            counts[span.text(names.DB_QUERY_TEXT), span.category] += span.number(names.COUNT, 1)
    assert counts == {(driver.quick, names.DB): 30}
    assert any("job.py:" in span.text(names.CODE_CALLERS) for span in calls_in(trace))
    assert all(names.SCOPE in span.attributes for span in calls_in(trace) if names.COUNT not in span.attributes)


@pytest.mark.parametrize("is_heavy", [False, True])
def test_conformance(request, is_heavy):
    modules = ["asyncpg", "duckdb", "pymongo", "pymysql", "redis", "sqlalchemy"]
    if is_heavy:
        modules = ["duckdb", "MySQLdb.connections", "psycopg_pool"]
    program = f"import {', '.join(modules)}; print(duckdb.sql('SELECT 1').fetchall())"
    conformance.check(jobs_for(request, is_heavy), modules, program)


def test_statements_that_overlap_count_once(jobs, postgresql):
    source = """
        import asyncio, asyncpg, sys
        async def main():
            async with asyncpg.create_pool(sys.argv[1], min_size=8, max_size=8) as pool:
                for _ in range(12):
                    await asyncio.gather(*[pool.fetch("SELECT pg_sleep(0.02)") for _ in range(8)])
                    await asyncio.sleep(0.15)
        asyncio.run(main())
    """
    jobs.run(source, f"postgresql://postgres@127.0.0.1:{postgresql}")
    ledger = explain(jobs.trace()).ledger
    assert ledger["blocked"] > 1.5 and ledger["db"] < ledger["blocked"]


def test_a_wrapped_drivers_objects_have_its_special_methods_and_no_others(jobs):
    program = f"""
import collections.abc, types
from jobtrace.instrument import trace_dbapi

class Cursor:
    execute = lambda self, query: self
    __len__, __getitem__, __str__ = lambda self: 0, lambda self, n: [7][n], lambda self: "a cursor"

class Connection:
    cursor = lambda self: Cursor()

driver = types.ModuleType("driver")
driver.connect = Connection
trace_dbapi(driver, "snowflake")
db = driver.connect()
cursor = db.cursor().execute("SELECT a FROM t // {SECRET}")
print(len(cursor), bool(cursor), cursor[0], list(cursor), cursor)
print(isinstance(db, collections.abc.Iterable), hasattr(db, "__enter__"))
"""
    assert jobs.run(program).stdout == "0 False 7 [7] a cursor\nFalse False\n"
    assert one(jobs.trace(), "SELECT t") and SECRET.encode() not in jobs.written_bytes()
