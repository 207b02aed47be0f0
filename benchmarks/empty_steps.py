"""CPU time of a Kedro node and of a Dagster op that do nothing, with jobtrace on, against the same ones untraced.

Usage: scripts/dev python -m benchmarks.empty_steps
"""

import statistics
import sys
import tempfile
from functools import partial

from benchmarks.measure import median_ratio, run_once, take_turns
from tests.support.jobs import Jobs

# Each prints the seconds of CPU per step, with one load and one save. Logging would dwarf the rest.
KEDRO = """
import logging, time
from kedro.io import DataCatalog, MemoryDataset
from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner

logging.disable()
for count in 5, 500:
    pipeline = Pipeline([Node(abs, f"d{n}", f"d{n + 1}", name=f"n{n}") for n in range(count)])
    start = time.process_time()
    SequentialRunner().run(pipeline, DataCatalog({"d0": MemoryDataset(1)}))
print((time.process_time() - start) / count)
"""
DAGSTER = """
import time
import dagster as dg

@dg.op
def same(number: int = 1) -> int:
    return number

for count in 5, 100:
    @dg.job
    def chain():
        number = same()
        for _ in range(count - 1):
            number = same(number)

    start = time.process_time()
    chain.execute_in_process({"loggers": {"console": {"config": {"log_level": "ERROR"}}}})
print((time.process_time() - start) / count)
"""


def seconds_per_step(program, environ):
    return float(run_once([sys.executable, "-c", program], environ).output.split()[-1])


def main(rounds=11):
    for step, program in {"Kedro node": KEDRO, "Dagster op, in process": DAGSTER}.items():
        with tempfile.TemporaryDirectory() as folder:
            switches = {"untraced": None, "traced": "1"}
            environs = {name: Jobs(folder).env(JOBTRACE=switch) for name, switch in switches.items()}
            seconds = take_turns(
                {name: partial(seconds_per_step, program, environs[name]) for name in switches}, rounds
            )
        untraced, traced = (statistics.median(seconds[name]) * 1e3 for name in switches)
        ratio = median_ratio(seconds["traced"], seconds["untraced"])
        print(f"{step}: {untraced:.1f} ms untraced, {traced:.1f} ms traced, {ratio:.2f}x")


if __name__ == "__main__":
    main()
