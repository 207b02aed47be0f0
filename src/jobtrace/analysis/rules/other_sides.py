"""What kept the other side of a wait from ending it, where that side did no work that the path could follow."""

from jobtrace.analysis.graph.samples import has_timed_out
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.rules import lost_tasks, places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_HELD_ELSEWHERE = "If that is a lock, find who holds it or left it behind, and run the two apart or give each its own"


def is_flushing_a_queue(wait: Span) -> bool:
    """A queue joins its own thread only to finish writing."""
    return wait.text(names.AWAITED) == "queue" and names.AWAITED_THREAD in wait.attributes


def of(run: AnalysedRun, wait: Span) -> tuple[str, str]:
    """A sentence and advice, either of which may be empty."""
    awaited = wait.text(names.AWAITED)
    if lost := lost_tasks.outlasted_by(wait, lost_tasks.of(run)):
        advice = "Find out why the worker died, and use ProcessPoolExecutor, which raises an error in place of waiting"
        return f" The worker that ran {fmt.shorten(lost[0].name)} died, so its result never came.", advice
    if is_flushing_a_queue(wait):
        sentence = " A process can't end until all that it has put on a queue has been read."
        return sentence + _waiting_for_it(run, wait), "Empty the queue before joining the process"
    if error := fmt.shorten(wait.text(names.AFTER_ERROR), 40):
        return f" It tries again after each {error}.", _HELD_ELSEWHERE * (
            error in ("FileExistsError", "BlockingIOError")
        )
    if has_timed_out(wait):
        sentence = (
            f" That wait lasts about as long as its time-out of {fmt.duration(wait.number(names.STALL_TIMEOUT_S))}."
        )
        return sentence, "If nobody ends it, signal the end, as with a sentinel or Event.set, or shorten the time-out"
    return _meanwhile(run, wait) if awaited in ("future", "event") else "", ""


def _waiting_for_it(run: AnalysedRun, wait: Span) -> str:
    spawn = run.enclosing(wait, lambda span: span.role == names.SPAWN)
    lane = run.relations.samples.of(spawn) if spawn else None
    seen = lane.weights([(wait.start, wait.end)]) if lane else []
    longest = max(seen, key=lambda pair: pair[1])[0] if seen else None
    return f" Meanwhile its parent was at {places.describe(longest)}." if longest else ""


def _meanwhile(run: AnalysedRun, wait: Span) -> str:
    """The thread that was to give the signal may itself have been waiting, as for a batch to fill."""
    beside = [
        Entry(sample, names.BLOCKED, sample.number(names.TOTAL_S), sample)
        for sample in run.with_role(names.SAMPLE)
        if sample.resource is wait.resource and sample.start < wait.end and sample.end > wait.start
        if sample.category == names.BLOCKED and sample.text(names.CODE_FILE) and fmt.place(sample) != fmt.place(wait)
    ]
    lines = [line for line, seconds in ranked(beside, places.line_of)[:3] if seconds > wait.number(names.TOTAL_S) / 2]
    return f" Meanwhile other threads waited at {', '.join(lines)}." if lines else ""
