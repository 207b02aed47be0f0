"""For a launcher's advice: says in which of its steps a finding's seconds were spent."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# Their subject is a statement or a line, which many steps may share.
_BY_PLACE = ("blocked_call", "db_slow_query", "db_round_trips", "hot_code", "lock_wait", "remote_round_trips")


def steps_behind(run: AnalysedRun, finding: Finding, system: str, role: str = names.STEP) -> dict[Entry, Span]:
    """The system's step around each of the finding's entries, if those are most of its seconds."""
    if system not in run.systems:
        return {}
    entries = run.taken[finding.cause]
    found = {entry: run.enclosing(entry.within, lambda span: span.role == role) for entry in entries}
    steps = {entry: step for entry, step in found.items() if step is not None and step.text(names.SYSTEM) == system}
    return steps if total(steps) > total(entries) / 2 else {}


def pool_behind(run: AnalysedRun, finding: Finding) -> str:
    """The kind of pool that a finding about its queue, or about the shape of its work, speaks of."""
    if finding.cause == "pool_queue":
        return ranked(run.taken[finding.cause], lambda entry: entry.span.text(names.POOL))[0][0]
    if finding.cause == "serialization":
        pools = {task.text(names.POOL) for task in run.with_role(names.TASK)} - {"threads"}
        return pools.pop() if len(pools) == 1 else ""
    return str(finding.details.get("pool", ""))


def name_steps(finding: Finding, steps: dict[Entry, Span], title: str) -> str:
    """Add the steps to the evidence. Return the name of the one that has most of the seconds, if one has."""
    parts = ranked(steps, lambda entry: steps[entry].name)
    if not parts or (finding.cause not in (*_BY_PLACE, "batch_queue") and finding.subject != names.RETRY_DELAY):
        return ""
    name, seconds = parts[0]
    if finding.cause == "batch_queue":
        finding.subject = name
        return name
    finding.evidence += f" In {title}: {fmt.ranking(parts)}."
    # Otherwise the subject may be a place in another step.
    if seconds < 0.7 * total(steps):
        return ""
    if name not in finding.subject:
        finding.subject = f"{name}: {finding.subject}"
    return name
