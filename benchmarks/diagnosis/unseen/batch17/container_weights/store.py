import functools
import os
import threading

import psycopg2

KEEP_OPEN = os.environ.get("DB_KEEP_OPEN") == "1"
local = threading.local()


def transactional(function):
    """Give a function of one statement its cursor."""

    @functools.wraps(function)
    def wrapper(*args):
        db = getattr(local, "db", None)
        if db is None or db.closed:
            db = local.db = psycopg2.connect(os.environ["DATABASE_URL"], options="-c synchronous_commit=off")
            db.autocommit = True
        try:
            with db.cursor() as cursor:
                return function(cursor, *args)
        finally:
            if not KEEP_OPEN:
                db.close()

    return wrapper


@transactional
def record(cursor, crane, lift, kilos):
    cursor.execute("INSERT INTO weights VALUES (%s, %s, %s)", (crane, lift, kilos))


@transactional
def summary(cursor):
    cursor.execute("SELECT count(*), sum(kilos) FROM weights")
    return cursor.fetchone()
