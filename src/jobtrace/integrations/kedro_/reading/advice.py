"""Names the Kedro dataset or hook that a finding's seconds, or the unexplained ones, were spent in."""

from collections import defaultdict

from jobtrace.analysis.graph.intervals import Coverage
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import REPORTED_SECONDS, REPORTED_SHARE, Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.kedro_ import names

# Their subject is a line of code, which one dataset class shares between many datasets.
_BY_LINE = ("blocked_call", "hot_code", "lock_wait")
_OTHER_DATASET = Remedy(
    "other_dataset", "Store it in a binary format such as Parquet, or as a MemoryDataset if only later nodes need it."
)


def _label(span: Span) -> str:
    if names.KEDRO_HOOK in span.attributes:
        return f"hook {span.text(names.KEDRO_HOOK)}"
    return f"dataset {span.text(names.KEDRO_DATASET)} ({span.text(names.STAGE)})"


def _is_part(span: Span) -> bool:
    return names.KEDRO_HOOK in span.attributes or names.KEDRO_DATASET in span.attributes


def _by_part(run: AnalysedRun, entries: list[Entry]) -> list[tuple[str, float]]:
    parts = {entry: part for entry in entries if (part := run.enclosing(entry.within, _is_part)) is not None}
    return ranked(parts, lambda entry: _label(parts[entry]))


def advise(run: AnalysedRun, finding: Finding) -> None:
    if "kedro" not in run.systems:
        return
    if finding.cause == "gil_contention" and _uses(run, "ThreadRunner"):
        finding.remedies.append(
            Remedy("runner", "In Kedro, use --runner ParallelRunner: ThreadRunner only helps nodes that wait.")
        )
    elif (
        finding.cause == "pool_queue"
        and "workers" in finding.details
        and (_uses(run, "ThreadRunner") or _uses(run, "ParallelRunner"))
    ):
        finding.remedies.append(Remedy("runner", "In Kedro, that is the runner's max_workers."))
    elif finding.cause == "serial_tasks" and _uses(run, "SequentialRunner"):
        text = "Use --runner ThreadRunner for nodes that wait, or ParallelRunner for nodes that compute"
        finding.reword("run_side_by_side", text)
    entries = run.taken[finding.cause]
    parts = _by_part(run, entries)
    if not parts or parts[0][1] < finding.seconds / 4:
        return
    finding.evidence += f" In Kedro: {fmt.ranking(parts)}."
    if finding.cause == "hot_code" and parts[0][0].startswith("dataset") and parts[0][1] >= finding.seconds / 2:
        finding.remedies = [_OTHER_DATASET, *(each for each in finding.remedies if each.id != "compute_less")]
    if finding.cause in _BY_LINE:
        there = [entry for entry in entries if finding.subject.startswith(fmt.place(entry.span))]
        label, seconds = next(iter(_by_part(run, there)), ("", 0.0))
        if label and seconds >= total(there) / 2:
            finding.subject = f"{label} at {finding.subject}"


def _uses(run: AnalysedRun, runner: str) -> bool:
    return any(span.attributes.get(names.KEDRO_RUNNER) == runner for span in run.trace.spans)


def notes(run: AnalysedRun) -> list[str]:
    """What no finding has: a dataset or hook that computes, and any wait in a run without the sampler."""
    if "kedro" not in run.systems:
        return []
    notable = max(REPORTED_SECONDS, REPORTED_SHARE * run.trace.wall_s)
    left = run.entries(names.COMPUTE, names.UNEXPLAINED, names.STARTUP, names.ORCHESTRATOR)
    # Hooks that fold leave their time to the node, so it is taken from their own totals.
    seconds: dict[str, float] = defaultdict(float, _by_part(run, left))
    on_path = {entry.within.span_id for entry in left}
    for span in run.trace.spans:
        if names.COUNT in span.attributes and _is_part(span) and span.parent_id in on_path:
            seconds[_label(span)] += span.number(names.TOTAL_S)
    slow = sorted(((label, cost) for label, cost in seconds.items() if cost >= notable), key=lambda item: -item[1])
    found = [f"Slow parts of the Kedro run: {fmt.ranking(slow)}."] if slow else []
    if not run.relations.samples and _uses(run, "ThreadRunner") and (lost := _behind_other_nodes(run)) >= notable:
        found.append(
            f"Nodes stood still for {fmt.duration(lost)} while other threads' nodes kept the process busy. They"
            " probably waited for the GIL: try --runner ParallelRunner."
        )
    return found


def _behind_other_nodes(run: AnalysedRun) -> float:
    """Unexplained time in nodes that computed a good part of the time, beside others that did so too."""
    nodes = [span for span in run.with_role(names.STEP) if span.text(names.SYSTEM) == "kedro" and span.seconds > 0]
    computing = [node for node in nodes if node.number(names.CPU_S) >= 0.1 * node.seconds / max(1, len(nodes) / 4)]
    idle: dict[str, float] = defaultdict(float)
    for entry in run.entries(names.UNEXPLAINED):
        if (node := run.enclosing(entry.within, lambda span: span.role == names.STEP)) is not None:
            idle[node.span_id] += entry.seconds
    lost = 0.0
    for node in sorted(computing, key=lambda node: -idle[node.span_id])[:20]:
        others = sum(
            Coverage([(other.start, other.end)]).between(node.start, node.end)
            * (other.number(names.CPU_S) + other.number(names.CPU_WAIT_S))
            / (other.end - other.start)
            for other in computing
            if other is not node
        )
        lost += min(idle[node.span_id], others)
    return lost


RULE = Rule("kedro", advise=advise, notes=notes)
