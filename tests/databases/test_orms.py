"""What `explain` says of real ORMs' mistakes, and of work that is already done in large batches."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support.findings import causes
from tests.support.jobs import named

DJANGO = """
import sys, time, urllib.parse, django
from django.conf import settings
url = urllib.parse.urlsplit(sys.argv[1])
place = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password, "NAME": url.path[1:]}
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **place}})
django.setup()
from django.db import connection, models
class Item(models.Model):
    parent = models.ForeignKey("self", models.CASCADE)
    class Meta: app_label = "shop"
connection.cursor().execute("CREATE TEMP TABLE shop_item AS SELECT n id, 1 parent_id FROM generate_series(1, 5000) n")
connection.cursor().execute("CREATE INDEX ON shop_item (id)")
until = time.monotonic() + 2
while time.monotonic() < until:
"""
SQLALCHEMY = """
import sys, time, sqlalchemy as sa
from sqlalchemy import orm
class Item(orm.declarative_base()):
    __tablename__, __table_args__ = "item", {"prefixes": ["TEMP"]}
    id = sa.Column(sa.Integer, primary_key=True)
session = orm.Session(sa.create_engine(sys.argv[1].replace("://", "+psycopg://")).connect())
Item.metadata.create_all(session.connection())
kept = [Item() for _ in range(3000)]
session.add_all(kept); session.commit()
until = time.monotonic() + 2
while time.monotonic() < until:
"""


@pytest.mark.parametrize(
    ("opening", "work", "cause", "advice"),
    [
        (DJANGO, "[item.parent for item in Item.objects.all()[:500]]", "db_round_trips", "select_related"),
        (DJANGO, "len(Item.objects.all())", "hot_code", "count()"),
        (SQLALCHEMY, "session.add(Item()); session.get(Item, -1)", "db_round_trips", "no_autoflush"),
        (SQLALCHEMY, "session.begin(); session.commit()", "hot_code", "expire_on_commit"),
    ],
    ids=["Django's lazy loads", "Django's len", "SQLAlchemy's flushes", "SQLAlchemy's commits"],
)
def test_advice_is_in_the_orms_terms(jobs, postgres, opening, work, cause, advice):
    jobs.run(f"{opening}    {work}", postgres.url)
    assert advice in causes(jobs)[cause].advice


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
@pytest.mark.parametrize(("rows", "is_routine"), [(5000, True), (5, False)])
def test_large_fetches_are_counted_and_are_no_small_calls(jobs, postgres, driver, rows, is_routine):
    source = f"""
        import sys, {driver}
        cursor = {driver}.connect(sys.argv[1]).cursor("reading")
        cursor.execute("SELECT n FROM generate_series(1, 500000) n")
        for _ in range(100): cursor.fetchmany({rows})
    """
    jobs.run(source, postgres.url)
    trace = jobs.trace()
    assert named(trace, "FETCH SELECT generate_series")[0].number(names.DB_ROWS) == rows
    run = explain(trace)
    (found,) = [each for each in run.findings + run.minor_findings if each.cause == "db_round_trips"]
    assert found.is_routine == is_routine


def test_computing_between_awaited_queries_is_no_wait(jobs, postgres):
    source = """
        import asyncio, sys, time, asyncpg
        async def main():
            pool = await asyncpg.create_pool(sys.argv[1], min_size=1)
            for _ in range(500):
                await pool.fetchrow("SELECT pg_sleep(0.003)")
                until = time.thread_time() + 0.002
                while time.thread_time() < until: pass
        asyncio.run(main())
    """
    jobs.run(source, postgres.url)
    assert explain(jobs.trace()).ledger[names.COMPUTE] > 0.6


def test_what_a_commit_expires_is_not_put_down_to_the_statements_that_it_sends(jobs, postgres):
    work = "session.add_all(more := [Item() for _ in range(3000)]); session.commit()\n"
    work += "    for item in kept[:150]:\n        session.add(Item()); session.commit()"
    jobs.run(f"{SQLALCHEMY}    {work}\n    break", postgres.url)
    assert "expire_on_commit" in causes(jobs)["hot_code"].advice


@pytest.mark.parametrize(
    "copying",
    [
        "psycopg2.connect(url).cursor()); cursor.execute(create); cursor.copy_expert(load, io.StringIO(rows))",
        "psycopg.connect(url).cursor()); cursor.execute(create)\nwith cursor.copy(load) as copy: copy.write(rows)",
    ],
    ids=["psycopg2", "psycopg"],
)
def test_a_copy_has_its_rows_counted(jobs, postgres, copying):
    setup = "import io, sys, psycopg, psycopg2\nurl, rows = sys.argv[1], '1\\n' * 5000\n"
    setup += "create, load = 'CREATE TEMP TABLE t (n int)', 'COPY t FROM STDIN'\ncursor = ("
    jobs.run(setup + copying, postgres.url)
    assert named(jobs.trace(), "COPY t")[0].number(names.DB_ROWS) == 5000
