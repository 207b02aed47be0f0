"""From a trace to its ledger and ranked findings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from jobtrace.analysis import caveats
from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.results import LISTED_SHARE, REPORTED_SECONDS, REPORTED_SHARE, Explanation, Finding
from jobtrace.analysis.rule import Rule, every_rule
from jobtrace.analysis.savings import predict_savings
from jobtrace.core import formatting as fmt
from jobtrace.core import names, registry
from jobtrace.core.model import Trace

_COMPUTING_WEIGHT = 0.6
_FUTILE_SHARE, _FUTILE_WEIGHT = 0.2, 0.4
_SLOW_TO_FREE_BYTES = 128 << 20
# What holds the lock or the workers is off the critical path, and may be calls.
_STAND_FOR_OTHER_WORK = ("lock_wait", "pool_queue")
_USUAL_SUSPECTS = {
    "waiting for a CPU": (names.CPU_WAIT,),
    "database": (names.DB, names.DB_CONNECT),
    "start-up, imports and exit": (names.STARTUP, names.IMPORTS, names.EXIT),
    "network": (names.NETWORK, names.K8S_API),
    "queues and schedulers": (names.QUEUE, names.CONTROLLER, names.SCHEDULING, names.IMAGE_PULL),
}


def explain(trace: Trace) -> Explanation:
    return explain_run(AnalysedRun(trace))


@contextmanager
def failure_noted(rule: Rule, notes: list[str]) -> Iterator[None]:
    """The project's tests set _JOBTRACE_STRICT, so that such a bug fails them."""
    try:
        yield
    except Exception as error:
        if "_JOBTRACE_STRICT" in os.environ:
            raise
        notes.append(f"The rule {rule.name} failed ({type(error).__name__}), so what it would say is missing.")


def advise(run: AnalysedRun, finding: Finding, notes: list[str]) -> None:
    for rule in every_rule().values():
        with failure_noted(rule, notes):
            if rule.advise is not None:
                rule.advise(run, finding)


def explain_run(run: AnalysedRun) -> Explanation:
    trace, rules = run.trace, every_rule().values()
    findings: list[Finding] = []
    notes = list(registry.problems)
    for rule in rules:
        with failure_noted(rule, notes):
            if rule.find is not None and (found := rule.find(run)) is not None:
                if not isinstance(found, Finding):
                    raise TypeError(f"the rule {rule.name} must return a Finding")
                findings.append(found)
    for finding in findings:
        advise(run, finding, notes)
    for rule in rules:
        with failure_noted(rule, notes):
            notes += rule.notes(run) if rule.notes else ()
    findings = _ranked(findings)
    least = max(REPORTED_SECONDS, REPORTED_SHARE * trace.wall_s)
    # However little time it cost, it is what the reader needs to know.
    kills = [finding.evidence for finding in findings if finding.cause == "oom_killed" and finding.seconds < least]
    reported = [finding for finding in findings if finding.seconds >= least and not finding.is_routine]
    notes += [_routine(finding) for finding in findings if finding.seconds >= least and finding.is_routine]
    with failure_noted(Rule("replay"), notes):
        predict_savings(run, reported)
    return Explanation(
        trace_id=trace.trace_id,
        name=trace.name,
        status=trace.status,
        failure=trace.failure,
        wall_s=trace.wall_s,
        ledger=run.ledger.totals,
        findings=_ranked(reported),
        minor_findings=[finding for finding in findings if finding.seconds < least or finding.is_routine],
        ruled_out=_ruled_out(
            run, [each for each in findings if each.seconds >= min(least, LISTED_SHARE * trace.wall_s)]
        ),
        notes=list(dict.fromkeys([*trace.notes, *kills, *caveats.of(run), *notes])),
        critical_path=run.ledger.path,
    )


def _routine(finding: Finding) -> str:
    return f"{fmt.duration(finding.seconds)} went on what looks like ordinary work. {finding.evidence}"


def _ranked(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (-_weight(finding), finding.cause))


def _weight(finding: Finding) -> float:
    """Some computing is needed. At half a CPU it takes as long as the waits do, and the limit is still the news."""
    if finding.cause in ("hot_code", "gpu_bound"):
        return finding.seconds * _COMPUTING_WEIGHT
    return finding.seconds * (_FUTILE_WEIGHT if finding.details.get("is_fixed_cost") or _is_futile(finding) else 1)


def _is_futile(finding: Finding) -> bool:
    """Whether the replay found that something else would take nearly all of its place."""
    savings = [remedy for remedy in finding.remedies if remedy.saves_s is not None]
    return bool(savings) and all(
        not remedy.is_bound and (remedy.saves_s or 0) < _FUTILE_SHARE * finding.seconds for remedy in savings
    )


def _may_tear_down_unseen(run: AnalysedRun) -> bool:
    """A first process frees its memory after its last record, which a backend or an earlier release never sees."""
    root = run.trace.root
    return root.role == names.PROCESS and root.number(names.PEAK_MEMORY) > _SLOW_TO_FREE_BYTES


def _ruled_out(run: AnalysedRun, costs: list[Finding]) -> list[str]:
    wall_s = run.trace.wall_s
    blamed = {entry.category for finding in costs for entry in run.taken[finding.cause]}
    if any(finding.cause in _STAND_FOR_OTHER_WORK for finding in costs):
        in_calls = dict.fromkeys(names.CALLS, 0.0)
        for span in run.trace.spans:
            if (category := own_category(span)) in in_calls:
                in_calls[category] += busy_seconds(span)
        blamed |= {category for category, seconds in in_calls.items() if seconds >= REPORTED_SHARE * wall_s}
    lines = []
    for suspect, categories in _USUAL_SUSPECTS.items():
        seconds = sum(run.ledger.totals[category] for category in categories)
        # A suspect that was never seen may simply not have been measured.
        if 0 < seconds < REPORTED_SHARE * wall_s and blamed.isdisjoint(categories):
            if names.EXIT in categories and _may_tear_down_unseen(run):
                suspect = "start-up and imports"
            lines.append(f"{suspect}: {fmt.percent(seconds, wall_s)} of the run")
    return lines
