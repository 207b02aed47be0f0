import os
from contextlib import closing

import psycopg2
from tenacity import retry, retry_if_exception_type, stop_after_attempt

LAST_READ = """
    SELECT serial, district, (SELECT max(units) FROM readings r WHERE upper(r.serial) = m.serial)
    FROM meters m WHERE expiring
"""


@retry(retry=retry_if_exception_type(psycopg2.OperationalError), stop=stop_after_attempt(3))
def rows(statement):
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as db, db.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall()


def district_sizes():
    return dict(rows("SELECT district, count(*) FROM meters GROUP BY 1"))


def last_reads():
    return rows(LAST_READ)
