import asyncio
import concurrent.futures
import os
import sqlite3
import subprocess
import threading

from common import crunch, main


def batch_with_database():
    import psycopg2

    with psycopg2.connect(os.environ["DATABASE_URL"]) as connection, connection.cursor() as cursor:
        for batch in range(20):
            cursor.execute("SELECT id FROM orders WHERE id BETWEEN %s AND %s", (batch * 1000, batch * 1000 + 999))
            crunch(len(cursor.fetchall()) / 500)


def busy_process_pool():
    with concurrent.futures.ProcessPoolExecutor(max(1, len(os.sched_getaffinity(0)))) as pool:
        list(pool.map(crunch, [2] * 15 * len(os.sched_getaffinity(0))))


def work_with_a_heartbeat_and_a_server():
    done = threading.Event()

    def beat():
        while not done.wait(0.2):
            pass

    heartbeat = threading.Thread(target=beat)
    heartbeat.start()
    with subprocess.Popen(["sleep", "600"]) as server:
        crunch(35)
        server.terminate()
    done.set()
    heartbeat.join()


def report_with_tools():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE totals (value)")
    for _ in range(10):
        database.executemany("INSERT INTO totals VALUES (?)", [(crunch(3),)] * 100)
        subprocess.run(["date"], capture_output=True, check=True)


def asynchronous_stages():
    async def stage():
        for _ in range(10):
            crunch(1)
            await asyncio.sleep(0.002)

    async def stages():
        await asyncio.gather(stage(), stage(), stage())

    asyncio.run(stages())


if __name__ == "__main__":
    main(globals())
