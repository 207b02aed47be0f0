"""Time and memory of `jobtrace explain`, reading included, on real runs of 100,000 and 1,000,000 spans.

Usage: scripts/dev python -m benchmarks.explain [SPANS ...]
"""

import os
import sys
import tempfile
import time

from tests.support.jobs import Jobs

SPANS_PER_PROCESS = 20_000
BUDGET_S, BUDGET_MB, BUDGET_SPANS = 5, 500, 100_000
# Ten times the spans may cost this many times as much.
MOST_GROWTH = 13

# Every span is on the critical path, or a candidate for it: the worst case. Spans with children never fold.
PROGRAM = f"""
    import concurrent.futures, multiprocessing, sqlite3, sys, jobtrace

    def nested():
        database = sqlite3.connect(":memory:")
        for item in range({SPANS_PER_PROCESS} // 2):
            with jobtrace.span("item", item=item):
                database.execute("SELECT ?", (item,))

    def task(item):
        with jobtrace.span("work"):
            pass

    def pooled():
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(task, range({SPANS_PER_PROCESS} // 3)))

    for number in range(int(sys.argv[1])):
        process = multiprocessing.get_context("fork").Process(target=(nested, pooled)[number % 2])
        process.start()
        process.join()
"""
COUNT = """
    from jobtrace.store.folder import JournalFolder
    folder = JournalFolder()
    print(len(folder.read(folder.resolve("last"))))
"""


def measure(spans):
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(folder)
        jobs.run(PROGRAM, -(-spans // SPANS_PER_PROCESS))
        argv = [sys.executable, "-m", "jobtrace", "explain", "last", "--json"]
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawn(argv[0], argv, jobs.env(JOBTRACE=None), file_actions=silence), 0)
        seconds, megabytes = time.monotonic() - start, usage.ru_maxrss / 1024
        if status:
            raise SystemExit("explain failed")
        recorded = int(jobs.run(COUNT, JOBTRACE=None).stdout)
    print(f"{recorded:>9,} spans: {seconds:5.1f} s, {megabytes:5.0f} MB", flush=True)
    return recorded, seconds, megabytes


def main():
    results = [measure(int(spans)) for spans in sys.argv[1:] or (BUDGET_SPANS, 10 * BUDGET_SPANS)]
    (few, few_s, few_mb), (many, many_s, _) = results[0], results[-1]
    growth = (many_s / many) / (few_s / few)
    print(f"time per span, largest run against smallest: {growth:.2f}x")
    raise SystemExit(few_s > BUDGET_S or few_mb > BUDGET_MB or growth > MOST_GROWTH / 10)


if __name__ == "__main__":
    main()
