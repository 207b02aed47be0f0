"""Where a task or a worker spent its time, whether or not it held the run up."""

from jobtrace.analysis.graph.calls import is_wait_for_peers
from jobtrace.analysis.graph.relations import busy_seconds, is_fold, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span


def time_spent(run: AnalysedRun, task: Span) -> list[Entry]:
    """From its own samples and calls, since the path may not have run through it."""
    inside = run.trace.breadth_first([task])
    calls = [span for span in inside[1:] if own_category(span) and span.role not in (names.SAMPLE, names.SPAWN)]
    calls = [span for span in calls if run.relations.categorised(run.trace.parent(span) or task) is None]
    seen = [Entry(span, "", busy_seconds(span), task) for span in calls if not is_wait_for_peers(span)]
    commands = [span for span in run.trace.children(task) if span.role == names.SPAWN]
    commands = [span for span in commands if not any(each.role == names.PROCESS for each in run.trace.children(span))]
    seen += [Entry(span, "", busy_seconds(span), task) for span in commands]
    # It may only have waited for threads or a pool of its own, and then the longest of those says more.
    helpers = [span for span in inside[1:] if span.role in (names.TASK, names.THREAD) and not is_fold(span)]
    helpers = [span for span in helpers if span.seconds > task.seconds / 2 and not span.flag(names.DAEMON)]
    for span in [task, *sorted(helpers, key=lambda span: span.seconds)[-1:]]:
        for sample, seconds in places.seen_in(run, span):
            is_in_call = run.relations.categorised(run.trace.parent(sample) or task) is not None
            if sample.text(names.STALL) != names.STALL_WAIT and not is_in_call:
                seen.append(Entry(sample, "", seconds, task))
    return seen


def ranked_places(seen: list[Entry]) -> list[tuple[str, float]]:
    return ranked(seen, lambda entry: _place(entry.span))


def _place(span: Span) -> str:
    place, kind = fmt.place(span), span.text(names.STALL)
    return (
        f"{'computing' if kind == names.STALL_COMPUTE else kind} at {place}" if kind and place != span.name else place
    )
