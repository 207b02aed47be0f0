"""The delays that a launcher leaves between the tries of a task. They are a part of `retries`."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.core import formatting as fmt
from jobtrace.core import names


def waits(run: AnalysedRun) -> list[Entry]:
    return run.entries(names.BLOCKED, where=lambda entry: entry.span.name == names.RETRY_DELAY)


def finding(run: AnalysedRun, delays: list[Entry], others: list[Entry]) -> Finding:
    # A try that failed lies beside the delay, or beside the try that holds it.
    parents = {span.parent_id for entry in delays for span in (entry.span, run.trace.parent(entry.span) or entry.span)}
    errors = sorted({span.text(names.ERROR_TYPE) for span in run.trace.spans if span.parent_id in parents} - {""})
    seconds, failures = total(delays), len(spans_of(delays))
    evidence = f"The run waited {fmt.duration(seconds)} for a next try, after {fmt.count(failures, 'failure')}"
    evidence += f" with {', '.join(errors[:3])}." if errors else "."
    evidence += f" Retries inside the tasks took {fmt.duration(total(others))}." if others else ""
    remedy = Remedy("mend_task", "Mend what makes the task fail, or shorten the delay between its tries", seconds)
    details = {"failures": failures, "reasons": {}, "back_off_s": seconds}
    return run.finding("retries", delays + others, names.RETRY_DELAY, evidence, [remedy], **details)
