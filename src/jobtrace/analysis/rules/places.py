"""What the rules about a line of the job's code share."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from statistics import fmean

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.ledger.hot_lines import lines_of
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_CALLERS_SHOWN = _MOST_BETWEEN = 3
_STANDARD_FOLDER = re.compile(r"/lib(?:64)?/python3\.\d+t?/")
# Past this, the library's work is on the data, and fewer calls would leave as much of it.
_MOST_AROUND_A_CALL_S = 0.003
_MOST_TIMES_THE_CALLS_CPU = 5
_ENDS_A_TRANSACTION = ("COMMIT", "ROLLBACK")
_MOST_TO_TRACE_A_CALL_S, _TIMES_THE_CALLS, _NOTABLE_S = 0.00001, 2, 0.25


def line_of(entry: Entry) -> str:
    return fmt.place(entry.span)


def stalls(run: AnalysedRun, *kinds: str) -> list[Entry]:
    return run.entries(names.BLOCKED, where=lambda entry: entry.span.attributes.get(names.STALL) in kinds)


def computing(run: AnalysedRun, *kinds: str) -> list[Entry]:
    """The computing whose line is known."""
    return run.entries(
        names.COMPUTE,
        where=lambda entry: entry.span.attributes.get(names.STALL) in kinds and entry.span.text(names.CODE_FILE),
    )


def computing_at(run: AnalysedRun, waits: list[Entry]) -> list[Entry]:
    """A read or a write costs CPU time too, which goes when the call goes. It counts where the waiting is the most."""
    waited = dict(ranked(waits, line_of))
    entries = [entry for entry in computing(run, names.STALL_COMPUTE) if line_of(entry) in waited]
    lines = {line for line, seconds in ranked(entries, line_of) if seconds <= waited[line]}
    return [entry for entry in entries if line_of(entry) in lines]


def queued_behind(run: AnalysedRun, waits: list[Entry]) -> list[Entry]:
    """Threads that make the same call queue for its own lock, such as a log handler's, while one of them waits."""
    calls = {(line_of(entry), called(entry.span)) for entry in waits if called(entry.span)}
    return [entry for entry in stalls(run, names.STALL_LOCK) if (line_of(entry), called(entry.span)) in calls]


def computing_for(run: AnalysedRun, calls: list[Entry]) -> list[Entry]:
    """What a library computes around each of many calls, as an ORM does for a query. It goes when the calls go."""
    # By the job's line, and the function that it called.
    made: dict[tuple[str, str], float] = defaultdict(float)
    with_endings: dict[tuple[str, str], float] = defaultdict(float)
    for span in spans_of(entry for entry in calls if names.CODE_CALL in entry.span.attributes):
        key, number = (calling_line(span), called(span)), span.number(names.COUNT, 1)
        # One call of an ORM's may flush, commit and reset its connection, and that is no more work than its statements.
        made[key] += 0 if span.name in _ENDS_A_TRANSACTION else number
        with_endings[key] += number
    by_line: dict[str, list[Entry]] = defaultdict(list)
    for entry in computing(run, names.STALL_COMPUTE) if made else ():
        by_line[label_of(entry.span)].append(entry)
    found, for_gil = [], stalls(run, names.STALL_GIL) if made else []
    for (line, function), number in made.items():
        # A line that frees what the call returned has no call beneath it.
        own = [entry for entry in by_line[line] if called(entry.span) in (function, "")]
        most_s = _MOST_AROUND_A_CALL_S * (number or with_endings[line, function])
        if is_at_release(own) and _computes_elsewhere(run, calls):
            continue
        found += own if total(own) < most_s else []
        if total(by_line[line]) <= min(most_s, 2 * total(own)):
            # Threads that all make these calls queue for the GIL behind that same computing.
            found += [entry for entry in for_gil if fmt.texts(entry.span, names.STALL_OTHERS) == [line]]
    return list(dict.fromkeys(found + _in_steps_without_code(run, calls) + _unseen_between(run, calls)))


def _unseen_between(run: AnalysedRun, calls: list[Entry]) -> list[Entry]:
    """Calls that follow each other within microseconds leave no line to be seen. That time is mostly their tracing."""
    most_s: dict[str, float] = defaultdict(float)
    for span in spans_of(calls):
        tracing_s = _MOST_TO_TRACE_A_CALL_S * span.number(names.COUNT)
        most_s[span.parent_id] += min(tracing_s, _TIMES_THE_CALLS * span.number(names.TOTAL_S))
    by_span: dict[str, list[Entry]] = defaultdict(list)
    for entry in run.entries(names.COMPUTE, where=_is_unseen):
        by_span[entry.within.span_id].append(entry)
    return [entry for key, own in by_span.items() if _NOTABLE_S < total(own) < most_s[key] for entry in own]


def _is_unseen(entry: Entry) -> bool:
    return not entry.span.text(names.CODE_FILE) or entry.span.flag(names.AT_RELEASE)


def _in_steps_without_code(run: AnalysedRun, calls: list[Entry]) -> list[Entry]:
    """A step may be a template or a query, with no Python of the job's. All that it computes is then a library's."""
    made: dict[str, float] = defaultdict(float)
    for span in spans_of(calls):
        is_plain = names.CODE_CALLERS not in span.attributes and names.DB_OWNER not in span.attributes
        if is_plain and names.COUNT in span.attributes and run.enclosing(span, lambda above: above.role == names.STEP):
            made[span.parent_id] += span.number(names.COUNT)
    by_span: dict[str, list[Entry]] = defaultdict(list)
    for entry in computing(run, names.STALL_COMPUTE) if made else ():
        if is_a_librarys(entry.span):
            by_span[entry.within.span_id].append(entry)
    return [
        entry
        for span_id, number in made.items()
        if total(by_span[span_id]) < _MOST_AROUND_A_CALL_S * number
        for entry in by_span[span_id]
    ]


def _computes_elsewhere(run: AnalysedRun, calls: list[Entry]) -> bool:
    """Whether the calls' threads computed far more than a library would around what the calls themselves did."""
    spans = spans_of(calls)
    measured = [span.number(names.CPU_S) for span in spans if names.CPU_S in span.attributes]
    around = {span.parent_id for span in spans}
    computed = total(run.entries(names.COMPUTE, where=lambda entry: entry.within.span_id in around))
    number = sum(span.number(names.COUNT, 1) for span in spans)
    return bool(measured) and computed > _MOST_TIMES_THE_CALLS_CPU * fmean(measured) * number


def is_at_release(computed: list[Entry]) -> bool:
    """Whether the threads were mostly seen where they let go of the GIL, and not where they computed."""
    return total(entry for entry in computed if entry.span.flag(names.AT_RELEASE)) > total(computed) / 2


def called(span: Span) -> str:
    return span.text(names.CODE_CALL).rpartition(".")[2]


def around_calls(entries: list[Entry]) -> str:
    """A sentence on what `computing_for` found, or nothing."""
    did = "computed or waited for the GIL" if any(entry.category == names.BLOCKED for entry in entries) else "computed"
    unseen = [entry for entry in entries if entry.category == names.COMPUTE and _is_unseen(entry)]
    if total(unseen) > total(entries) / 2:
        return f" Between the calls the job computed for {fmt.duration(total(entries))}, some of it to trace them."
    return f" Around the calls, the library {did} for {fmt.duration(total(entries))}." if entries else ""


def seen_in(run: AnalysedRun, span: Span) -> list[tuple[Span, float]]:
    """The waits and the lines of computing of a span's thread while it lasted, on the path or not, costliest first."""
    lane = run.relations.samples.of(span)
    found = []
    for sample, weight in lane.weights([(span.start, span.end)]) if lane else ():
        lines = lines_of(sample) or [(sample, 1.0)]
        found += [(line, share * weight / 1e9) for line, share in lines if line.text(names.CODE_FILE)]
    return sorted(found, key=lambda pair: -pair[1])


def waiting_for(run: AnalysedRun, work: Entry) -> Span | None:
    """Where a worker has only a library's code on its stack, the job's line that called that library meanwhile."""
    file = work.span.text(names.CODE_FILE)
    package = fmt.installed_package(work.span)
    if chain_of_callers(work.span) or not (package or _STANDARD_FOLDER.search(file)):
        return None
    task, sampled = work.within, work.span
    # A task that ended before the first look has its line from a later one.
    during = (max(task.start, sampled.start), task.end) if sampled.start < task.end else (sampled.start, sampled.end)
    for above in run.trace.ancestors(task):
        lane = run.relations.samples.of(above)
        seen = lane.weights([during]) if lane else ()
        for sample, _ in sorted(seen, key=lambda pair: -pair[1]):
            # The standard library's own frames, such as an event loop's, may be working for any library.
            if (library := library_called(sample)) and package in ("", library):
                return sample
    return None


def asking_for(run: AnalysedRun, work: Span) -> Span | None:
    """The job's line that was most often seen above some work while that lasted, if it had called a library.

    A library's own thread, or an event loop's task, does such work with none of the job's code on its stack.
    """
    for above in islice(run.trace.ancestors(work), _MOST_BETWEEN):
        wait = usual_wait(run, above, work.start, work.end)
        if wait is not None and not fmt.installed_package(wait):
            return wait if library_called(wait) else None
    return None


def usual_wait(run: AnalysedRun, span: Span, start: int, end: int) -> Span | None:
    """Of the samples with a line, the one in which a span's thread spent most of an interval."""
    lane = run.relations.samples.of(span)
    seen = [pair for pair in (lane.weights([(start, end)]) if lane else ()) if pair[0].text(names.CODE_FILE)]
    return max(seen, key=lambda pair: pair[1])[0] if seen else None


def made_or_asked_for(run: AnalysedRun, calls: list[Entry]) -> str:
    """As `made_from`, also for calls that have no line of their own."""
    if (sentence := made_from(calls)) or not calls:
        return sentence
    longest = sorted(spans_of(calls), key=lambda span: -span.seconds)[:_CALLERS_SHOWN]
    asking = next(filter(None, (asking_for(run, span) for span in longest)), None)
    return f" It is made for {describe(asking)}." if asking else ""


def is_a_librarys(sample: Span) -> bool:
    """Whether none of the job's code was on its stack."""
    return bool(fmt.installed_package(sample)) and not chain_of_callers(sample)


def library_called(span: Span) -> str:
    """The package that a line outside it has called, unless that is the standard library."""
    library, dot, _ = span.text(names.CODE_CALL).partition(".")
    package = fmt.installed_package(span)
    is_outside = package != library and (package or not _STANDARD_FOLDER.search(span.text(names.CODE_FILE)))
    return library if dot and is_outside and library not in sys.stdlib_module_names else ""


def outermost_function(span: Span) -> str:
    """The first of the job's own functions on the way to a line."""
    return fmt.function_in("".join(chain_of_callers(span)[-1:])) or span.text(names.CODE_FUNCTION)


def label_of(span: Span) -> str:
    """A sample's own line, in the form of its callers."""
    return f"{span.text(names.CODE_FUNCTION)} ({fmt.place(span)})"


def chain_of_callers(span: Span) -> list[str]:
    """Innermost first, each such as "main (job.py:20)"."""
    return [caller for text in fmt.texts(span, names.CODE_CALLERS) for caller in text.split(" < ")]


def worst_line(entries: list[Entry]) -> tuple[Span, list[Entry]]:
    """A span for the costliest line, and that line's entries."""
    line = ranked(entries, line_of)[0][0]
    own = [entry for entry in entries if line_of(entry) == line]
    return costliest(own).span, own


def with_function(span: Span) -> str:
    """Such as "job.py:12 in load"."""
    function = span.text(names.CODE_FUNCTION)
    return fmt.place(span) + (f" in {function}" if function not in ("", "<module>") else "")


def describe(span: Span) -> str:
    """Such as "job.py:12 in load, calling pandas.read_csv"."""
    text, call = with_function(span), span.text(names.CODE_CALL)
    return f"{text}, calling {call}" if call and call not in (*names.OPERATORS, names.SPINNING) else text


def callers(span: Span) -> str:
    """A sentence, or nothing."""
    found = chain_of_callers(span)
    return f" It is reached from {', from '.join(found[:_CALLERS_SHOWN])}." if found else ""


def work_behind(run: AnalysedRun, waits: list[Entry]) -> str:
    """A sentence on the line whose computing had these waits for a CPU, or nothing."""
    in_calls = [replace(entry, span=entry.within) for entry in waits if entry.within.category in names.CALLS]
    if total(in_calls) > total(waits) / 2:
        call = costliest_origin(in_calls)
        return f" The work was mostly in {fmt.shorten(call.name)}.{made_from(in_calls)}" if call else ""
    span = line_behind(run, waits)
    return f" The work was mostly at {describe(span)}.{callers(span)}" if span else ""


def line_behind(run: AnalysedRun, waits: list[Entry]) -> Span | None:
    spans = {entry.within.span_id for entry in waits}
    work = [entry for entry in run.ledger.entries if entry.within.span_id in spans and entry.category == names.COMPUTE]
    placed = [entry for entry in work if entry.span.text(names.CODE_FILE)]
    return worst_line(placed)[0] if total(placed) > total(work) / 2 else None


def others(entries: list[Entry], title: str) -> str:
    """A sentence on the lines after the costliest, or nothing."""
    lines = ranked(entries, line_of)
    notable = [line for line in lines[1:] if line[1] >= lines[0][1] / 20]
    return f" {title}: {fmt.ranking(notable)}." if notable else ""


def summed(entries: Iterable[Entry], figure: str) -> float:
    return sum(max(0.0, span.number(figure)) for span in spans_of(entries))


def costliest_origin(entries: Iterable[Entry]) -> Span | None:
    """The costliest call from the job's line whose calls cost most, if any has its line."""
    placed = [entry for entry in entries if names.CODE_CALLERS in entry.span.attributes]
    if not placed:
        return None
    innermost = ranked(placed, lambda entry: calling_line(entry.span))[0][0]
    return by_costliest_caller([entry for entry in placed if innermost == calling_line(entry.span)], depth=2)


def by_costliest_caller(entries: list[Entry], depth: int) -> Span:
    """Of spans at one line, the costliest of those that were reached in the costliest way."""

    def way(entry: Entry) -> str:
        return " ".join(chain_of_callers(entry.span)[:depth])

    usual = ranked(entries, way)[0][0]
    return costliest(entry for entry in entries if way(entry) == usual).span


def other_callers(entries: list[Entry], span: Span) -> str:
    """A sentence on the callers of a sample's line other than its own, or nothing."""
    found = ranked(entries, lambda entry: calling_line(entry.span))
    notable = [each for each in found if each[0] not in ("", calling_line(span)) and each[1] > total(entries) / 10]
    return f" Its other callers: {fmt.ranking(notable)}." if notable else ""


def calling_line(call: Span) -> str:
    return "".join(chain_of_callers(call)[:1])


def made_from(entries: Iterable[Entry], opening: str = "It is called") -> str:
    """A sentence on the job's lines that made the costliest of these calls, or nothing."""
    if (span := costliest_origin(entries)) is None:
        return ""
    call = span.text(names.CODE_CALL)
    # A call's line may have been read as its reply was closed.
    through = f", through {call}" if call and not call.endswith((".__aenter__", "Response.close")) else ""
    return f" {opening} in {', from '.join(chain_of_callers(span)[:2])}{through}."
