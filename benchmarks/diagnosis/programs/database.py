import os
import subprocess
import time

import psycopg2
from common import crunch, main, planted

URL = os.environ["DATABASE_URL"]


def missing_index():
    column = "unindexed" if planted("db_slow_query") else "id"
    with psycopg2.connect(URL) as connection, connection.cursor() as cursor:
        cursor.execute(
            f"SELECT sum((SELECT max(b.id) FROM orders b WHERE b.{column} = a.id)) FROM orders a WHERE a.id <= %s",
            (250,),
        )
    crunch(4)
    if planted("slow_child"):
        subprocess.run(["sleep", "0.8"])


def slow_procedure():
    import psycopg

    with psycopg.connect(URL, autocommit=True) as connection:
        for _ in range(3):
            connection.execute("CALL settle(%s)", (0.8 if planted("db_slow_query") else 0.0,))
            crunch(1)


def row_by_row():
    with psycopg2.connect(URL) as connection, connection.cursor() as cursor:
        for order in range(200):
            cursor.execute("SELECT unindexed FROM orders WHERE id = %s", (order,))
            crunch(0.02)
            if planted("blocked_call"):
                time.sleep(0.005)


def orm_lookups():
    import sqlalchemy

    with sqlalchemy.create_engine(URL).connect() as connection:
        for order in range(100):
            connection.execute(sqlalchemy.text("SELECT * FROM orders WHERE id = :id"), {"id": order}).all()
            connection.commit()
    crunch(3)


def connection_per_item():
    connection = None
    for _ in range(100):
        if connection is None or planted("db_connection_churn"):
            connection = psycopg2.connect(URL)
            connection.autocommit = True
        crunch(0.04)
    connection.cursor().execute("SELECT 1")


def engine_without_pool():
    import sqlalchemy

    pool = sqlalchemy.NullPool if planted("db_connection_churn") else sqlalchemy.QueuePool
    engine = sqlalchemy.create_engine(URL, poolclass=pool)
    for _ in range(100):
        with engine.connect():
            crunch(0.03)


if __name__ == "__main__":
    main(globals())
