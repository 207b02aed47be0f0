"""Finds the time in collectives that no one rank is to blame for, and gives advice in PyTorch's terms."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, duration, names, ranked, total
from jobtrace.core.formatting import ranking
from jobtrace.integrations.torch_.names import IS_ITERABLE


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.NETWORK, where=lambda entry: entry.span.text(names.SYSTEM) == "torch")
    if not entries:
        return None
    parts = ranked(entries, lambda entry: entry.span.name)
    evidence = f"Ranks spent {duration(total(entries))} exchanging data and waiting for each other: {ranking(parts)}."
    advice = (
        "Exchange less often: use larger batches, accumulate gradients under no_sync(), or reduce metrics at the end"
    )
    return run.finding("collectives", entries, parts[0][0], evidence, [Remedy("exchange_less", advice, total(entries))])


def _are_a_loaders(run: AnalysedRun, finding: Finding) -> bool:
    starts = run.taken.get(finding.cause, [])
    own = [each for each in starts if run.enclosing(each.within, lambda span: names.INPUT_WORKERS in span.attributes)]
    return total(own) > total(starts) / 2


def advise(run: AnalysedRun, finding: Finding) -> None:
    if "torch" not in run.systems:
        return
    if finding.cause == "input_starved":
        workers = finding.details["workers"]
        finding.evidence += f" Its DataLoader has num_workers={workers:.0f}."
        advice = f"Raise the DataLoader's num_workers from {workers:.0f}"
        if run.trace.by_id[finding.span_ids[0]].flag(IS_ITERABLE):
            advice += ", if __iter__ shares the items out by get_worker_info(), since each worker has its own copy"
        finding.reword("more_workers", advice)
        finding.reword("keep_workers", "Give the DataLoader persistent_workers=True")
    elif finding.cause == "process_startup" and _are_a_loaders(run, finding):
        finding.reword("reuse", "Give the DataLoader persistent_workers=True")
    elif finding.cause == "straggler" and names.RANK in run.trace.by_id[finding.span_ids[0]].attributes:
        advice = "Give each rank batches of the same cost"
        finding.reword("even_out", advice)


RULE = Rule(
    "collectives", find, claims=(names.NETWORK,), after=("straggler",), before=("remote_round_trips",), advise=advise
)
