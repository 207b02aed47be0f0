"""CPU time of a Kedro node that does nothing, with jobtrace on, against the same pipeline untraced.

Usage: scripts/dev python -m benchmarks.kedro_nodes
"""

import statistics
import sys
import tempfile

from benchmarks.measure import median_ratio, run_once, take_turns
from tests.support.jobs import Jobs

# Prints the seconds of CPU per node, each with one load and one save. Kedro's logging would dwarf the rest.
PROGRAM = """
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


def main(rounds=11):
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(folder)
        variants = {
            name: lambda switch=switch: float(
                run_once([sys.executable, "-c", PROGRAM], jobs.env(JOBTRACE=switch)).output.split()[-1]
            )
            for name, switch in (("untraced", None), ("traced", "1"))
        }
        seconds = take_turns(variants, rounds)
    untraced, traced = (statistics.median(seconds[name]) * 1e6 for name in variants)
    ratio = median_ratio(seconds["traced"], seconds["untraced"])
    print(f"per node: {untraced:.0f} µs untraced, {traced:.0f} µs traced, {ratio:.2f}x")


if __name__ == "__main__":
    main()
