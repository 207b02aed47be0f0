"""Writes that waited because whoever reads the other end was behind."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.time_spent import ranked_places, time_spent
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span


def _beside_the_path(run: AnalysedRun) -> list[Entry]:
    samples = [span for span in run.with_role(names.SAMPLE) if span.text(names.STALL) == names.STALL_OUTPUT]
    return [Entry(span, names.BLOCKED, span.number(names.TOTAL_S), span) for span in samples]


def _of_the_reader(run: AnalysedRun, wait: Span) -> str:
    """A sentence on a traced child that was at work all the while, or nothing."""
    for child in run.with_role(names.PROCESS):
        common_s = (min(child.end, wait.end) - max(child.start, wait.start)) / 1e9
        if child.resource is not wait.resource and names.ROOT not in child.attributes and common_s > wait.seconds / 2:
            seen = time_spent(run, child)
            place, seconds = next(iter(ranked_places(seen)), ("", 0.0))
            if seconds > common_s / 2:
                calls = [entry for entry in seen if entry.span.name == place]
                return f" Meanwhile {child.name} spent most of its time in {place}.{places.made_from(calls)}"
    return ""


def find(run: AnalysedRun) -> Finding | None:
    waits = places.stalls(run, names.STALL_OUTPUT)
    # The path may go only through the threads that queued behind the one that wrote.
    seen = waits or _beside_the_path(run)
    queued = places.queued_behind(run, seen)
    if not waits and not 0 < total(queued) < 2 * total(seen):
        return None
    span, own = places.worst_line(seen)
    stream, written = span.text(names.STALL_TARGET) or "a pipe", places.summed(own, names.IO_WRITTEN_BYTES)
    evidence = f"Writes to {stream} waited {fmt.duration(total(own))} for their reader, at {places.describe(span)}."
    if written:
        evidence += f" At least {fmt.size(written)} went through it."
    evidence += places.callers(span) + places.others(seen, "Other lines")
    evidence += f" Other threads queued behind those writes for {fmt.duration(total(queued))}." if queued else ""
    entries = waits + queued + places.computing_at(run, waits)
    text = "Print or log less, as with a higher log level, or write to a file"
    if stream == "a pipe":
        text = "Write less to the pipe, or make the program that reads it quicker"
        evidence += _of_the_reader(run, span)
    remedies = [Remedy("write_less", text, total(entries), mends_other_work=True)]
    subject = f"{stream} at {fmt.place(span)}"
    return run.finding("blocked_output", entries, subject, evidence, remedies, stream=stream, bytes=written)


# A slow reader would hold the job up from any thread, so it is no fault of an event loop's.
RULE = Rule(
    "blocked_output",
    find,
    claims=(names.BLOCKED, names.COMPUTE),
    before=("event_loop_blocked", "lock_wait"),
    part_of=places.line_of,
)
