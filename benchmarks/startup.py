"""CPU time of a whole short process with jobtrace off and on, against the same environment without jobtrace.

Usage: scripts/dev python -m benchmarks.startup
"""

import os
import statistics
import subprocess
import sys
import tempfile

from benchmarks.measure import median_ratio, run_once, take_turns
from tests.support import needs
from tests.support.envs import python_with
from tests.support.jobs import REPOSITORY, Jobs

BUDGETS = {"off": 1.03, "on": 1.3}
# The second wakes the whole recorder, and the third attaches two integrations as well.
PROGRAMS = ("pass", "import json", "import subprocess")


def _pip(command, python, *arguments):
    uv = needs.program("uv", os.path.dirname(sys.executable))
    subprocess.run([uv, "pip", command, "--quiet", "--python", python, *arguments], check=True)


def bare_python():
    """With jobtrace's dependencies, since every name in site-packages costs any Python process a little."""
    python = python_with("bare", install=(REPOSITORY,))
    _pip("uninstall", python, "jobtrace")
    return python


def installed_python():
    """With a wheel, as users install it, rebuilt each time."""
    python = python_with("wheel", install=(REPOSITORY,))
    _pip("install", python, "--compile-bytecode", "--reinstall-package=jobtrace", REPOSITORY)
    return python


def measure(bare, installed, program, rounds):
    """The bare interpreter's seconds, and the ratios to that."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(folder)
        off, on = jobs.env(JOBTRACE=None), jobs.env()
        seconds = take_turns(
            {
                "bare": lambda: run_once([bare, "-c", program], off).cpu_s,
                "off": lambda: run_once([installed, "-c", program], off).cpu_s,
                "on": lambda: run_once([installed, "-c", program], on).cpu_s,
            },
            rounds,
        )
    return statistics.median(seconds["bare"]), {name: median_ratio(seconds[name], seconds["bare"]) for name in BUDGETS}


def main():
    bare, installed = bare_python(), installed_python()
    within_budget = True
    for program in PROGRAMS:
        seconds, ratios = measure(bare, installed, program, rounds=300 if program == "pass" else 100)
        print(f"python -c {program!r}: {seconds * 1e3:.1f} ms bare, {ratios['off']:.3f}x off, {ratios['on']:.3f}x on")
        within_budget &= program != "pass" or all(ratios[name] <= budget for name, budget in BUDGETS.items())
    print(f"budgets for 'pass': {BUDGETS['off']}x off, {BUDGETS['on']}x on")
    raise SystemExit(not within_budget)


if __name__ == "__main__":
    main()
