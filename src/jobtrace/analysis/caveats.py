"""What a reader should know about the figures: what wasn't measured, and how exact the rest is."""

from collections import Counter
from collections.abc import Iterator

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.results import REPORTED_SECONDS, REPORTED_SHARE
from jobtrace.core import endings, ids, names
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Trace

_SKEW_WORTH_A_NOTE_S = 0.05
_AT_ONCE_NS = 1_000_000


def of(run: AnalysedRun) -> Iterator[str]:
    yield from inner_runs(run.trace)
    yield from _silence(run)
    yield from _large_categories(run)
    yield from _incomplete_spans(run)
    yield from _clocks(run)
    for process in [span for span in run.with_role(names.PROCESS) if names.SAMPLER_OFF in span.attributes][:1]:
        yield f"The sampler stayed off in {process.name}, because {process.text(names.SAMPLER_OFF)}."
    processes = [span for span in run.with_role(names.PROCESS) if names.CPU_S in span.attributes]
    if processes and not any(names.CPU_WAIT_S in span.attributes for span in processes):
        yield "This system doesn't report time spent waiting for a CPU, so CPU limits and contention can't be seen."


def inner_runs(trace: Trace) -> Iterator[str]:
    if inner := trace.inner_run:
        yield f"Runs that began inside this one have traces of their own. The latest: `jobtrace explain {inner}`."


def _silence(run: AnalysedRun) -> Iterator[str]:
    silent = [span for span in run.with_role(names.PROCESS) if names.SILENT_S in span.attributes]
    for process in [span for span in silent if span.text(names.SILENT_STATE) != names.UNRECORDED][:1]:
        why = "one native call kept the GIL, or it was stopped"
        if run.relations.computes_in_silence(process):
            why = "it computed in one native call that kept the GIL, as a regular expression does when it backtracks"
        elif process.text(names.SILENT_STATE) == names.STALL_STOPPED:
            why = "a signal or a debugger has stopped it"
        note = f"{process.name} was silent for the last {fmt.duration(process.number(names.SILENT_S))}: {why}."
        note += f" That came after: {'; '.join(fmt.texts(process, names.DOING))}."
        yield note + f" `py-spy dump --pid {process.text(names.PID)}` shows its line." * process.flag(names.RUNNING)


def _large_categories(run: AnalysedRun) -> Iterator[str]:
    wall_s, totals = run.trace.wall_s, run.ledger.totals
    notable = max(REPORTED_SECONDS, REPORTED_SHARE * wall_s)
    if totals[names.UNEXPLAINED] >= notable:
        entries = run.ledger_entries(names.UNEXPLAINED)
        where = ranked(entries, lambda entry: entry.span.name)[0][0]
        note = f"{fmt.percent(totals[names.UNEXPLAINED], wall_s)} of the run is unexplained, mostly in {where}."
        if run.trace.is_open_in_a_backend:
            note += " The spans that were open then haven't been sent."
        elif run.trace.is_damaged:
            note += " Some of the run's records are missing."
        elif any(names.INNER_RUN in entry.span.attributes for entry in entries if entry.span.name == where):
            note += " The runs that began inside it may hold that time."
        elif not any(names.THREAD_ID in entry.span.attributes for entry in entries if entry.span.name == where):
            note += " That time was spent outside any traced Python process."
        elif not run.relations.samples and not any(names.SAMPLER_OFF in span.attributes for span in run.trace.spans):
            note += " The sampler, which sees the lines where a job waits, left nothing. Is JOBTRACE_SAMPLE=0 set?"
        yield note
    for name, seconds in run.ledger.inferred_s.items():
        if seconds >= notable:
            yield f"The lines for {fmt.duration(seconds)} in {name} come from looks at a few of its many brief runs."
    for category in (names.STARTUP, names.ORCHESTRATOR, names.EXIT):
        # No cause covers these when they are paid once.
        left = run.entries(category)
        if total(left) >= notable:
            where = fmt.ranking(ranked(left, lambda entry: entry.span.name))
            yield f"{fmt.percent(total(left), wall_s)} of the run is {category} time that no finding covers: {where}."


def _incomplete_spans(run: AnalysedRun) -> Iterator[str]:
    flags = (names.RUNNING, names.UNFINISHED, names.PLACEHOLDER)
    found = Counter({flag: len(run.trace.flagged(flag)) for flag in flags})
    root = run.trace.root
    # Several roots are joined under one that nothing names.
    found[names.PLACEHOLDER] -= root.span_id == ids.derived_span_id(root.trace_id, "common root")
    if run.trace.is_open_in_a_backend:
        yield (
            "The run is still going, or its end hasn't been seen. A backend has only the spans that have ended, so the"
            " run is longer than this, and what it is in now is missing. Its journal has that."
        )
    elif found[names.RUNNING]:
        yield "The run is still going, or its end hasn't been seen: the figures are those so far."
    elif found[names.PLACEHOLDER] > 0:
        yield f"The trace lacks {fmt.count(found[names.PLACEHOLDER], 'span')} that others name as their parent."
    if root.flag(names.UNFINISHED) and names.DOING in root.attributes and names.SILENT_S not in root.attributes:
        yield "If it was killed in a native call that kept the GIL, the run lasted longer than its last heartbeat says."
    elif root.flag(names.UNFINISHED) and root.role == names.PROCESS and names.DOING not in root.attributes:
        yield "No heartbeat shows its end, so the run stops at its last record here, and may have lasted far longer."
    if (last := endings.last_before_another_program(run.trace)) and run.trace.end - last.end < _AT_ONCE_NS:
        program = last.text(names.REPLACED_BY)
        yield f"{root.name} replaced itself with {program}, whose time and exit code only `jobtrace run` would see."
    if found[names.UNFINISHED]:
        yield f"A process ended with {fmt.count(found[names.UNFINISHED], 'span')} open; those have no CPU figures."


def _clocks(run: AnalysedRun) -> Iterator[str]:
    trace = run.trace
    coarse = [entry.span for entry in run.ledger.entries if names.RESOLUTION_S in entry.span.attributes]
    resolution = max((span.number(names.RESOLUTION_S) for span in coarse), default=0)
    if resolution >= 1:
        yield f"The scheduler's stamps have {resolution:g} s resolution, so each of its phases may be off by that much."
    skew, hosts = 0.0, ""
    for span in trace.spans:
        parent = trace.by_id.get(span.parent_id)
        # A scheduler's stamps come from its own clock, and a job may well have been queued before it was seen.
        if parent is None or span.start >= parent.start or span.role not in ("", names.PROCESS):
            continue
        if (host := span.text(names.HOST_NAME)) and host != parent.text(names.HOST_NAME):
            early = (parent.start - span.start) / 1e9 - parent.number(names.RESOLUTION_S)
            skew, hosts = max((skew, hosts), (early, host))
    if skew > _SKEW_WORTH_A_NOTE_S:
        yield f"The clock on {hosts} is at least {fmt.duration(skew)} behind: a span there starts before its parent."
