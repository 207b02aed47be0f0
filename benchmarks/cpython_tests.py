"""Runs CPython's own tests of what jobtrace patches, with tracing off and on, and lists what only fails with it on.

Usage: scripts/dev python -m benchmarks.cpython_tests VERSION [MODULE...]
VERSION is one such as 3.12, from an installation that has the `test` package. It takes several minutes.
"""

import signal
import sys
import tempfile
from xml.etree import ElementTree

from benchmarks.measure import leave_the_network
from tests.support.envs import jobtrace_alone
from tests.support.jobs import Jobs

MODULES = ("test_subprocess", "test_concurrent_futures", "test_threading", "test_importlib")
# docs/transparency.md gives the reasons.
EXPECTED = (".test_close_fds", ".test_pass_fds", ".test_pass_fds_redirected", ".test_3_join_in_forked_from_thread")


def failures(jobs, module, switch):
    """How many tests ran, and the output of each that failed."""
    report = jobs.folder / f"{module}-{switch}.xml"
    command = [jobs.python, "-m", "test", "--use=none", "--timeout=900", f"--junit-xml={report}", module]
    result = jobs.command(*command, code=None, timeout=3600, JOBTRACE=switch, _JOBTRACE_STRICT=None)
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    if not cases:
        raise SystemExit(f"{module} didn't finish:\n{result.stdout}{result.stderr}")
    problems = {case.get("name"): case.findall("failure") + case.findall("error") for case in cases}
    return len(cases), {name: found[0].text for name, found in problems.items() if found}


def main():
    version, *modules = sys.argv[1:]
    python = jobtrace_alone(version)
    leave_the_network()
    # A shell's background job ignores SIGINT, and test_threading would wait for one for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    unexpected = {}
    for module in modules or MODULES:
        with tempfile.TemporaryDirectory() as folder:
            jobs = Jobs(folder, python)
            ran, failed = failures(jobs, module, 1)
            failing_anyway = failures(jobs, module, None)[1] if failed else {}
        new = {name: output for name, output in failed.items() if name not in failing_anyway}
        print(
            f"{module}: {ran} tests, {len(failing_anyway)} fail untraced, {len(new)} only when traced", *new, sep="\n  "
        )
        unexpected.update({name: output for name, output in new.items() if not name.endswith(EXPECTED)})
    for name, output in unexpected.items():
        print(f"\nUnexpected: {name}\n{output}")
    raise SystemExit(bool(unexpected))


if __name__ == "__main__":
    main()
