"""How well the sampler divides a loop's time among its lines, and what its thread costs meanwhile.

The truth comes from an untraced run that times each statement. Most of the loops let go of the GIL often, which makes
them hard to look at.

Usage: scripts/dev python -m benchmarks.lines [LOOP...]
"""

import json
import statistics
import sys
import tempfile

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.core import names
from tests.support.jobs import Jobs

SECONDS = 15
SET_UP = """import copy, json, logging, sqlite3, time, numpy, pandas
logging.basicConfig(stream=(out := open("out", "w")), level=logging.INFO)
small, large = ({key: [1, 2] for key in range(size)} for size in (20, 200))
array, words = numpy.random.random(3000), list(map(str, range(1500)))
table, database = pandas.DataFrame(numpy.random.random((50, 8))), sqlite3.connect(":memory:")
spent, process, thread = [0] * 9, time.process_time(), time.thread_time()
"""
LOOPS = {
    "python": ["copy.deepcopy(small)", "json.dumps(small)", "sorted(words[:200])"],
    "pandas": ["table.iloc[5:9]", "repr(table)", "numpy.tanh(table.to_numpy()).sum()"],
    "numpy": ["numpy.sqrt(array)", "json.dumps(words)", "array.sum()"],
    "numpy, tight": ["numpy.sqrt(array)", "json.dumps(words[:300])", "array.sum()"],
    "logging": ["copy.deepcopy(large)", "logging.info('row')"],
    "logging, tight": ["copy.deepcopy(small)", "logging.info('row')"],
    "printing, tight": ["copy.deepcopy(small)", "print('row', file=out, flush=True)"],
    "sqlite, tight": ["copy.deepcopy(small)", "database.execute('SELECT 1').fetchall()"],
}
OTHER_THREADS = "print((time.process_time() - process) / (time.thread_time() - thread) - 1)"


def loop(statements, rounds):
    body = "".join(f"        {statement}\n" for statement in statements)
    return f"{SET_UP}def main():\n    for _ in range({rounds}):\n{body}main()\n"


def true_seconds(jobs, statements, rounds=1000):
    timed = [
        f"began = time.perf_counter(); {statement}; spent[{number}] += time.perf_counter() - began"
        for number, statement in enumerate(statements)
    ]
    spent = json.loads(jobs.run(f"{loop(timed, rounds)}print(spent)", JOBTRACE=None).stdout)
    return [seconds / rounds for seconds in spent[: len(statements)]]


def measure(statements):
    """The seconds of one round, the share of the time that is on a wrong line, and the sampler's share of CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(folder)
        truth = true_seconds(jobs, statements)
        cost = jobs.run(loop(statements, int(SECONDS / sum(truth))) + OTHER_THREADS, OPENBLAS_NUM_THREADS=1).stdout
        run = AnalysedRun(jobs.trace())
    computing, first = run.ledger_entries(names.COMPUTE), SET_UP.count("\n") + 3
    seen = [total(e for e in computing if e.span.number(names.CODE_LINE) == first + n) for n in range(len(truth))]
    seen[-1] += total(run.ledger_entries(names.DB))
    wrong = sum(abs(found / sum(seen) - true / sum(truth)) for found, true in zip(seen, truth, strict=True)) / 2
    return sum(truth), wrong, float(cost)


def main():
    errors = []
    for name in sys.argv[1:] or LOOPS:
        seconds, wrong, cost = measure(LOOPS[name])
        errors.append(wrong)
        print(
            f"{name:16} {seconds * 1e6:5.0f} µs a round, {wrong:4.0%} on a wrong line, sampler {cost:.1%}", flush=True
        )
    print(f"on a wrong line: {statistics.median(errors):.0%} at the median")


if __name__ == "__main__":
    main()
