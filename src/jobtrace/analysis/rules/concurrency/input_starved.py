"""A training loop waits for its data loader."""

import re
from itertools import pairwise
from statistics import median

from jobtrace.analysis.graph.pools import usable_cores
from jobtrace.analysis.graph.relations import busy_seconds, is_fold
from jobtrace.analysis.graph.samples import lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.ledger.hot_lines import lines_of
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules.concurrency import tasks as shapes
from jobtrace.analysis.rules.time_spent import ranked_places, time_spent
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# Workers that keep this share of the CPUs busy leave none for more of them.
_BUSY_SHARE = 0.7
_WORTH_ADVICE_SHARE = 0.25
_NEARLY_ALL = 0.75
_DATASET_METHODS = re.compile("__getitems?__|__iter__|__next__|collate")


def _source(entry: Entry) -> str:
    return entry.span.text(names.INPUT_SOURCE)


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.BLOCKED, where=lambda entry: names.INPUT_WORKERS in entry.span.attributes)
    if not entries:
        return None
    source, seconds = ranked(entries, _source)[0]
    own = [entry for entry in entries if _source(entry) == source]
    worst = costliest(own).span
    workers = worst.number(names.INPUT_WORKERS)
    everyones = [span for span in run.trace.spans if span.text(names.INPUT_SOURCE) == source]
    waits = [span for span in everyones if lane_of(span) == lane_of(worst)] or [worst]
    starts = list(filter(_is_start, waits))
    # Each pass ends with a call that finds no batch left.
    steps = max(1.0, shapes.number_of(waits) - 2 * shapes.number_of(starts))
    waited, (start, end) = sum(map(busy_seconds, waits)), shapes.extent(waits)
    elapsed = max(waited, (end - start) / 1e9, 1e-9)
    evidence = (
        f"The loop waited {fmt.duration(waited / steps)} in each of {fmt.count(steps, 'step')} for {source},"
        f" {fmt.percent(waited, elapsed)} of a step."
    )
    evidence += _against_other_ranks(run, worst, everyones)
    processes = [span for span in run.trace.breadth_first(starts) if span.role == names.PROCESS]
    seen = [entry for process in processes for entry in time_spent(run, process)] if workers else _seen_here(run, waits)
    if places := ranked_places(seen):
        loader = "The loader's workers" if workers else "The loop's own thread loads it, and"
        evidence += f" {loader} spent the time in: {fmt.ranking(places)}."
    remedies = []
    computed = total(entry for entry in seen if entry.span.text(names.STALL) == names.STALL_COMPUTE)
    starting = _starting(own, waits, steps, workers) if len(processes) > workers else 0.0
    if starting > _WORTH_ADVICE_SHARE * seconds:
        # The first pass starts them either way.
        saving = starting * (1 - workers / len(processes))
        remedies.append(Remedy("keep_workers", "Keep the workers from one pass to the next", saving))
    if computed < _BUSY_SHARE * usable_cores(worst) * elapsed and starting < _NEARLY_ALL * seconds:
        remedies.append(Remedy("more_workers", "Load with more workers, beside the loop", seconds - starting))
    remedies.append(Remedy("load_less", "Make an item cheaper to load, as by preparing the data once beforehand."))
    details = {"workers": workers, "steps": steps, "share_of_step": waited / elapsed}
    return run.finding("input_starved", entries, source, evidence, remedies, **details)


def _starting(own: list[Entry], waits: list[Span], steps: float, workers: float) -> float:
    """The seconds that went on starting workers. The loop meets most of them in its wait for a pass's first batch."""
    whole = sorted((span for span in waits if not is_fold(span)), key=lambda span: span.start)
    firsts = {later.span_id: later for earlier, later in pairwise(whole) if _is_start(earlier) and not _is_start(later)}
    start, end = shapes.extent(waits)
    running = (end - start) / 1e9 - sum(span.seconds for span in [*filter(_is_start, whole), *firsts.values()])
    # Once they run, the workers between them make a batch for each step. So no batch takes one of them longer.
    batch_s = workers * max(0.0, running) / max(1.0, steps - len(firsts))
    if steps < 2 * len(firsts):
        firsts = {}
    late = [max(0.0, entry.seconds - batch_s) for entry in own if entry.span.span_id in firsts]
    return total(entry for entry in own if _is_start(entry.span)) + sum(late)


def _is_start(wait: Span) -> bool:
    return wait.text(names.STAGE) == names.INPUT_START


def _against_other_ranks(run: AnalysedRun, worst: Span, waits: list[Span]) -> str:
    """Ranks run the same code, so a loader that is slow in only one of them has that rank's data or host to blame."""
    waited: dict[str, float] = {}
    for wait in waits:
        if (process := run.process_of(wait)) is not None and names.RANK in process.attributes:
            waited[process.span_id] = waited.get(process.span_id, 0.0) + busy_seconds(wait)
    rank = run.process_of(worst)
    own = waited.pop(rank.span_id, 0.0) if rank else 0.0
    if rank is None or not waited or (usual := median(waited.values())) >= own / 2:
        return ""
    return (
        f" That is in rank {rank.number(names.RANK):.0f}, which waited {fmt.duration(own)} in all, against a median of"
        f" {fmt.duration(usual)} for the {fmt.count(len(waited), 'other')}."
    )


def _seen_here(run: AnalysedRun, waits: list[Span]) -> list[Entry]:
    """The loop's thread is sampled as a whole. The loader's part is what lies beneath one of the dataset's methods."""
    inside = [span for span in run.trace.breadth_first(waits) if names.INPUT_WORKERS not in span.attributes]
    seen = [Entry(span, "", busy_seconds(span), span) for span in inside if span.category in names.CALLS]
    samples = run.relations.samples.of(waits[0])
    for sample, weight in samples.weights([shapes.extent(waits)]) if samples else ():
        lines = lines_of(sample) or [(sample, 1.0)]
        seen += [Entry(line, "", share * weight / 1e9, sample) for line, share in lines if _is_loading(line)]
    return seen


def _is_loading(line: Span) -> bool:
    return bool(
        _DATASET_METHODS.search(" ".join([line.text(names.CODE_FUNCTION), *fmt.texts(line, names.CODE_CALLERS)]))
    )


RULE = Rule("input_starved", find, claims=(names.BLOCKED,), before=("hot_code", "gpu_idle"), part_of=_source)
