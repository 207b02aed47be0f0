"""Client CPU time of a psycopg2 `SELECT 1` with jobtrace on, against the same loop untraced.

Usage: scripts/dev python -m benchmarks.query
"""

import statistics
import sys
import tempfile

from benchmarks.measure import median_ratio, run_once, take_turns
from tests.support.jobs import Jobs
from tests.support.postgres import run_postgres

BUDGET = 1.7
# Prints the seconds of CPU per query. The first loop gets past everything that is paid once.
PROGRAM = """
import sys, time, psycopg2

def main(queries):
    connection = psycopg2.connect(sys.argv[1])
    connection.autocommit = True
    cursor = connection.cursor()
    for count in 200, queries:
        start = time.process_time()
        for _ in range(count):
            cursor.execute("SELECT 1")
            cursor.fetchone()
    print((time.process_time() - start) / queries)

main(int(sys.argv[2]))
"""


def seconds_per_query(database_url, environ, command=(sys.executable,), queries=3000):
    """`command` is an interpreter, with whatever launcher another tracer needs in front of it."""
    return float(run_once([*command, "-c", PROGRAM, database_url, str(queries)], environ).output)


def measure(rounds=21):
    """The untraced seconds per query, and each traced variant's ratio to that."""
    with tempfile.TemporaryDirectory() as folder, run_postgres() as postgres:
        jobs = Jobs(folder)
        seconds = take_turns(
            {
                "untraced": lambda: seconds_per_query(postgres.url, jobs.env(JOBTRACE=None)),
                "jobtrace": lambda: seconds_per_query(postgres.url, jobs.env()),
                "JOBTRACE_DB=otel": lambda: seconds_per_query(postgres.url, jobs.env(JOBTRACE_DB="otel"), queries=1000),
            },
            rounds,
        )
    untraced = seconds.pop("untraced")
    return statistics.median(untraced), {name: median_ratio(values, untraced) for name, values in seconds.items()}


def main():
    untraced, ratios = measure()
    print(f"untraced: {untraced * 1e6:.1f} µs")
    for name, ratio in ratios.items():
        print(f"{name}: {ratio:.2f}x")
    print(f"budget for jobtrace: {BUDGET}x")
    raise SystemExit(ratios["jobtrace"] > BUDGET)


if __name__ == "__main__":
    main()
