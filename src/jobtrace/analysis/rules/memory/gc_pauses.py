"""Time in the cyclic collector, whether the job calls it or its allocations set it off."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.cpu.call_advice import librarys_advice
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# For each second of computing. The count is the whole process's, which may have had some before those calls.
_MANY_UNTIMED = 1000


def _collections(samples: list[Span]) -> list[int]:
    counts = [0, 0, 0]
    for sample in samples:
        for generation, count in enumerate(fmt.texts(sample, names.GC_COLLECTIONS)[:3]):
            counts[generation] += int(count) if count.isdecimal() and len(count) < 19 else 0
    return counts


def _is_explicit(span: Span) -> bool:
    return span.text(names.CODE_CALL) in ("gc.collect", "collect")


def _held_up_by(run: AnalysedRun, collecting: Span) -> list[Entry]:
    """A collection keeps the GIL throughout."""
    label = places.label_of(collecting)
    waits = places.stalls(run, names.STALL_GIL)
    return [each for each in waits if _is_explicit(each.span) or fmt.texts(each.span, names.STALL_OTHERS) == [label]]


def _untimed(run: AnalysedRun, entry: Entry) -> float:
    """How many collections went untimed around an entry's computing, if they were many."""
    sample = run.trace.by_id.get(entry.span.span_id, entry.span)
    number = sample.number(names.GC_UNTIMED)
    return number if number >= _MANY_UNTIMED * max(1.0, sample.number(names.CPU_S)) else 0


def _before_timing(run: AnalysedRun, timed: list[Entry]) -> list[Entry]:
    """Long calls at a job's start keep the sampler from timing the collector. Their line's later share stands in."""
    computing = places.computing(run, names.STALL_COMPUTE)
    early = [entry for entry in computing if _untimed(run, entry)]
    collecting = dict(ranked(timed, places.line_of))
    later = dict(ranked([entry for entry in computing if not _untimed(run, entry)] + timed, places.line_of))
    lines = [(entry, places.line_of(entry)) for entry in early]
    return [run.split(each, each.seconds * collecting[at] / later[at]) for each, at in lines if collecting.get(at)]


def advise(run: AnalysedRun, finding: Finding) -> None:
    is_estimated = any(_untimed(run, entry) for entry in run.taken["gc_pauses"])
    own = run.taken["hot_code"] if finding.cause == "hot_code" and not is_estimated else []
    if total(early := [entry for entry in own if _untimed(run, entry)]) > finding.seconds / 2:
        finding.evidence += (
            f" Its process had had {_untimed(run, early[0]):,.0f} collections before they could be timed."
        )
        text = "Try gc.disable() around that call: the collector may be much of its time."
        finding.remedies.insert(0, Remedy("pause_collector", text))


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.COMPUTE, where=lambda entry: entry.span.attributes.get(names.STALL) == names.STALL_GC)
    entries += [entry for entry in places.computing(run, names.STALL_COMPUTE) if _is_explicit(entry.span)]
    entries += _before_timing(run, entries) if entries else []
    placed = [entry for entry in entries if entry.span.text(names.CODE_FILE)]
    if not placed:
        return None
    span, own = places.worst_line(placed)
    young, middle, full = _collections([run.trace.by_id[each] for each in {entry.span.span_id for entry in entries}])
    evidence = f"The garbage collector ran for {fmt.duration(total(entries))}"
    # They are counted from the sampler's first look, which may also have been its last.
    evidence += (
        f". The sampler counted {young:,} young, {middle:,} middle and {full:,} full collections."
        if young + middle + full
        else "."
    )
    if _is_explicit(span):
        evidence += f" The job asked for {fmt.duration(total(own))} of that, at {places.describe(span)}."
        text = "Each gc.collect() goes through every live object. Remove the call, or make it far less often"
        if behind := _held_up_by(run, span):
            evidence += f" Other threads waited {fmt.duration(total(behind))} for the GIL meanwhile."
        remedy = Remedy("collect_less", text, total(own + behind))
        entries = entries + behind
    else:
        evidence += f" Allocations set it off, most of all at {places.describe(span)}."
        text = (
            "It goes through the same live objects again and again. Call gc.disable() while building them, or"
            " gc.freeze() once they are loaded, or raise gc.set_threshold()"
        )
        remedy = Remedy("pause_collector", text, total(entries))
    evidence += places.callers(span) + places.others(placed, "Other lines")
    # Where a library makes the objects, the job may not need them at all.
    fewer_objects = librarys_advice(span.text(names.CODE_CALL))
    remedies = [Remedy("other_call", fewer_objects), remedy] if fewer_objects else [remedy]
    return run.finding("gc_pauses", entries, fmt.place(span), evidence, remedies, collections=[young, middle, full])


RULE = Rule(
    "gc_pauses",
    find,
    claims=(names.COMPUTE, names.BLOCKED),
    after=("memory_pressure",),
    before=("gil_contention",),
    part_of=places.line_of,
    costs_cpu=True,
    advise=advise,
)
