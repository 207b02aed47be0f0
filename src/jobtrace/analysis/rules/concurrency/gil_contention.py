"""Threads that take turns at the interpreter."""

from jobtrace.analysis.graph.pools import usable_cores
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.ledger.hot_lines import lines_of
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.cpu.call_advice import advice_for
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# A process whose threads take turns at the GIL keeps about one CPU busy.
_ONE_CPU = (0.9, 1.25)
_SEEN_SHARE = 0.25
_LARGER_PIECES = "The threads are the library's own. Give it fewer and larger pieces of work, such as larger chunks."


def _at_handovers(run: AnalysedRun, waits: list[Entry]) -> list[Entry]:
    """A thread that wakes to ask for the GIL may first wait for the holder's CPU. A free one wouldn't let it run."""
    samples = run.with_role(names.SAMPLE)
    served = {lane_of(each) for each in samples if _ONE_CPU[0] <= each.number(names.CPUS_USED) <= _ONE_CPU[1]}
    lanes = served & {lane_of(entry.span) for entry in waits if usable_cores(entry.span) >= 2}
    found = run.entries(names.CPU_WAIT, where=lambda entry: lane_of(entry.within) in lanes)
    return found if total(waits) > _SEEN_SHARE * total(found) else []


def _hottest_line(run: AnalysedRun, stall: Span) -> Span | None:
    """The line of most of that process's computing. The threads that hold the GIL are often off the critical path."""
    computing = [
        Entry(line, names.COMPUTE, share * sample.number(names.CPU_S), sample)
        for sample in run.with_role(names.SAMPLE)
        if sample.text(names.STALL) == names.STALL_COMPUTE and sample.resource == stall.resource
        for line, share in lines_of(sample)
        if line.text(names.CODE_FILE)
    ]
    if not computing:
        return None
    line, own = places.worst_line(computing)
    return line if total(own) > total(computing) / 2 else None


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.BLOCKED, where=lambda entry: entry.span.text(names.STALL) == names.STALL_GIL)
    if not entries:
        return None
    stall, own = places.worst_line([entry for entry in entries if entry.span.text(names.CODE_FILE)] or entries)
    entries += _at_handovers(run, entries)
    seconds = fmt.duration(total(entries))
    evidence = (
        f"{stall.text(names.CODE_FUNCTION) or 'The run'} waited {seconds} for the GIL while other threads ran Python"
        " code."
    )
    if others := fmt.texts(stall, names.STALL_OTHERS):
        evidence += f" They were in: {'; '.join(others)}."
    advice = (
        "Only one thread runs Python at a time. Move the computing into processes, each with a CPU:"
        " that saves {saving}."
    )
    remedies = [Remedy("use_processes", advice, total(entries))]
    if others and not any(label.startswith(f"{stall.text(names.CODE_FUNCTION)} (") for label in others):
        remedies.append(Remedy("compute_less", f"Or have {others[0]} compute less, or less often."))
    if (hot := _hottest_line(run, stall)) is not None:
        evidence += f" Most of the computing was at {'or near ' * hot.flag(names.AT_RELEASE)}{places.describe(hot)}."
        if text := advice_for(hot.text(names.CODE_CALL)):
            remedies.append(Remedy("other_call", f"First see if that work is needed. {text}"))
    if (asking := places.waiting_for(run, costliest(own))) is not None:
        evidence += f" The threads work for the call at {places.describe(asking)}."
        remedies.insert(0, Remedy("larger_pieces", _LARGER_PIECES))
    return run.finding("gil_contention", entries, fmt.place(asking or stall), evidence, remedies, other_threads=others)


RULE = Rule(
    "gil_contention",
    find,
    claims=(names.BLOCKED, names.CPU_WAIT),
    after=("cpu_throttled",),
    before=("cpu_contention",),
    costs_cpu=True,
)
