"""A job that fits its memory limit only because the kernel keeps dropping pages that it then needs again."""

from collections import defaultdict

from jobtrace.analysis.graph.shortage import is_short_of_memory
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span


def _waits_for_pages(entry: Entry) -> bool:
    kind = entry.span.text(names.STALL)
    is_read = kind == names.STALL_DISK and entry.span.text(names.STALL_OPERATION) == "read"
    # A thread that waits for a page keeps the GIL, so the wait often can't be seen.
    return entry.category == names.UNEXPLAINED or is_read or kind in (names.STALL_FAULT, names.STALL_CALL)


def _by_process(run: AnalysedRun, entries: list[Entry]) -> dict[str, list[Entry]]:
    found = defaultdict(list)
    for entry in entries:
        found[(run.process_of(entry.within) or entry.within).span_id].append(entry)
    return found


def _in_own_database(run: AnalysedRun, pressed: dict[str, Span]) -> list[Entry]:
    """A database inside the process reads its pages back within its calls. Only the time in user code is its own."""
    found = []
    calls = _by_process(run, run.entries(names.DB, where=lambda entry: not entry.span.text(names.SERVER_ADDRESS)))
    computing = _by_process(run, run.entries(names.COMPUTE) if calls else [])
    for span_id in sorted(pressed.keys() & calls.keys()):
        process, own = pressed[span_id], calls[span_id]
        in_user_code = process.number(names.PROCESS_CPU_S) - process.number(names.KERNEL_S)
        lost = 1 - in_user_code / (total(own + computing[span_id]) or 1)
        found += [run.split(entry, entry.seconds * lost) for entry in own if lost > 0]
    return found


def find(run: AnalysedRun) -> Finding | None:
    pressed = {process.span_id: process for process in run.with_role(names.PROCESS) if is_short_of_memory(process)}
    entries = []
    for entry in run.entries(names.BLOCKED, names.UNEXPLAINED, names.COMPUTE) if pressed else ():
        process = run.process_of(entry.within)
        if process is None or process.span_id not in pressed:
            continue
        if entry.category == names.COMPUTE:
            # The kernel reclaims and refills pages on the job's own CPU time.
            in_kernel = process.number(names.KERNEL_S) / (process.number(names.PROCESS_CPU_S) or 1)
            entries.append(run.split(entry, entry.seconds * in_kernel))
        elif _waits_for_pages(entry):
            entries.append(entry)
    entries += _in_own_database(run, pressed) if pressed else []
    if not entries:
        return None
    process = run.process_of(costliest(entries).within)
    assert process is not None
    limit, peak, again, faults = map(
        process.number, (names.MEMORY_LIMIT, names.PEAK_MEMORY, names.REFAULTED_BYTES, names.MAJOR_FAULTS)
    )
    subject = f"memory limit {fmt.size(limit)}" if limit else "the memory limit"
    evidence = (
        f"The job met its memory limit {fmt.count(process.number(names.MEMORY_LIMIT_HITS), 'time')}, and the kernel"
        f" dropped {fmt.size(again)} of pages that it then read in again, with {fmt.count(faults, 'major fault')}."
        f" Its own peak was {fmt.size(peak)}{f' of {fmt.size(limit)}' if limit else ''}; cached files count too."
    )
    in_calls = [entry for entry in entries if entry.category == names.DB]
    if total(in_calls) > total(entries) / 2:
        evidence += f" Most was lost in {costliest(in_calls).span.name}.{places.made_from(in_calls)}"
    elif placed := [entry for entry in entries if entry.span.text(names.CODE_FILE)]:
        span = places.worst_line(placed)[0]
        subject += f" at {fmt.place(span)}"
        evidence += f" Most was lost at {places.describe(span)}."
    text = "Raise the memory limit until the data fits, or hold less at once and go through each file once, in order"
    remedies = [Remedy("more_memory", text, total(entries))]
    details = {"peak_bytes": peak, "limit_bytes": limit, "refaulted_bytes": again, "major_faults": faults}
    return run.finding("memory_pressure", entries, subject, evidence, remedies, **details)


_CLAIMS = (names.BLOCKED, names.UNEXPLAINED, names.COMPUTE, names.DB)
_LESS_SPECIFIC = ("slow_disk", "slow_filesystem", "db_slow_query", "db_round_trips")
RULE = Rule("memory_pressure", find, claims=_CLAIMS, before=_LESS_SPECIFIC, costs_cpu=True)
