"""Scores `explain` and `diff` on programs that were written without sight of the rules. Needs root and a quiet machine.

Usage: scripts/dev python -m benchmarks.diagnosis.unseen [--keep FOLDER] [--verbose] [WORD ...]

Words choose the programs whose "batch/name" has one of them. With --keep, the runs are left in that folder, and those
that are already there are scored again without being run. Whether the advice leads to the fix is for a reader to
judge: --verbose prints both. The batches "gpu1" and "gpu2" run only when a word asks for them, and need a large NVIDIA
card with PyTorch, torchvision, Transformers, CuPy and JAX, and their bytecode.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

from benchmarks.diagnosis.unseen import surroundings
from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from tests.support.jobs import OFFLINE, Jobs

SECONDS_WITHIN = 0.2
MOST_UNEXPLAINED = 0.05
HEALTHY_CAUSES = ("hot_code", "gpu_bound", "slow_imports")


def trace_of(servers, program, variant, kept):
    jobs = Jobs(kept / program.parent.name / program.name / variant)
    if not jobs.journals.path.exists():
        surroundings.run(
            servers, program, variant, {**OFFLINE, "JOBTRACE": "1", "JOBTRACE_DIR": str(jobs.journals.path)}
        )
    return jobs.trace()


def faults_of_slow(case, run, comparison):
    if not run.findings:
        return ["no finding"]
    first, faults = run.findings[0], []
    if first.cause != case["cause"]:
        faults.append(f"cause {first.cause}")
    said = f"{first.subject} {first.evidence}"
    if not any(re.search(re.escape(name) + r"(?!\d)" * name[-1].isdigit(), said) for name in case["names"]):
        faults.append("not named")
    seconds = next((finding.seconds for finding in comparison.findings if finding.cause == case["cause"]), 0)
    if abs(seconds / comparison.wall_s - 1) > SECONDS_WITHIN:
        faults.append(f"diff {seconds:.2f} s of {comparison.wall_s:.2f} s")
    return faults


def score(servers, program, kept, verbose):
    """Whether the program is a slow one, whether jobtrace was right, and the share that it left unexplained."""
    case = json.loads((program / "case.json").read_text())
    trace = trace_of(servers, program, "slow" if case["cause"] else "fixed", kept)
    run = explain(trace)
    if case["cause"]:
        faults = faults_of_slow(case, run, diff(trace_of(servers, program, "fixed", kept), trace))
    else:
        faults = [f"cause {finding.cause}" for finding in run.findings if finding.cause not in HEALTHY_CAUSES]
    unexplained = run.ledger["unexplained"] / run.wall_s
    name = f"{program.parent.name}/{program.name}"
    verdict = f"WRONG: {', '.join(faults)}" if faults else "right"
    print(f"{name:46} {case['cause'] or 'healthy':20} unexplained {unexplained:5.1%}  {verdict}", flush=True)
    for finding in run.findings[:1] if verbose and case["cause"] else ():
        print(f"    {finding.subject}: {finding.evidence}\n    advice: {finding.advice}\n    fix: {case['fix']}")
    return bool(case["cause"]), not faults, unexplained


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    programs = [case.parent for case in sorted(surroundings.HERE.glob("*/*/case.json"))]
    programs = [p for p in programs if any(word in f"{p.parent.name}/{p.name}" for word in options.words or ["batch"])]
    with_database = any("db_delay_ms" in (program / "case.json").read_text() for program in programs)
    with surroundings.servers(with_database) as servers, tempfile.TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)).resolve()
        scores = [score(servers, program, kept, options.verbose) for program in programs]
    for kind, is_slow in (("slow", True), ("healthy", False)):
        right = [is_right for slow, is_right, _ in scores if slow == is_slow]
        print(f"{kind} programs: right on {sum(right)} of {len(right)}")
    unexplained = [share for _, _, share in scores]
    print(f"unexplained: at most {max(unexplained):.1%}; over 5% in {sum(s >= MOST_UNEXPLAINED for s in unexplained)}")


if __name__ == "__main__":
    main()
