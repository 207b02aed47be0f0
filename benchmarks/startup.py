"""CPU time of `python -c pass` with jobtrace off and on, against an environment without jobtrace.

Usage: scripts/dev python -m benchmarks.startup
"""

import statistics
import tempfile

from benchmarks.measure import median_ratio, run_once, take_turns
from tests.support.envs import python_with
from tests.support.jobs import REPOSITORY, Jobs

BUDGETS = {"off": 1.03, "on": 1.3}


def main():
    bare = python_with("bare", install=())
    # A wheel, as users install it, and rebuilt each time.
    wheel = ("--no-deps", "--compile-bytecode", "--reinstall", REPOSITORY)
    with tempfile.TemporaryDirectory() as folder:
        installed = python_with("wheel", install=wheel, fresh=True)
        jobs = Jobs(folder)
        off, on = jobs.env(JOBTRACE=None), jobs.env()
        seconds = take_turns(
            {
                "bare": lambda: run_once([bare, "-c", "pass"], off).cpu_s,
                "off": lambda: run_once([installed, "-c", "pass"], off).cpu_s,
                "on": lambda: run_once([installed, "-c", "pass"], on).cpu_s,
            },
            rounds=300,
        )
    print(f"bare interpreter: {statistics.median(seconds['bare']) * 1e3:.1f} ms")
    ratios = {name: median_ratio(seconds[name], seconds["bare"]) for name in BUDGETS}
    for name, ratio in ratios.items():
        print(f"jobtrace {name}: {ratio:.3f}x (budget {BUDGETS[name]}x)")
    raise SystemExit(any(ratios[name] > budget for name, budget in BUDGETS.items()))


if __name__ == "__main__":
    main()
