"""The job waits for a GPU that is busy. Whether it needs all that work is for its author to say."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_KINDS = (names.STALL_COMPUTE, names.STALL_NATIVE, names.STALL_CALL)
_COPYING_CALLS = ("cpu", "cuda", "to", "get", "asnumpy", "copy_to_host", "device_get", "device_put")
# These need a result from the device, or its queue empty.
_WAITING_CALLS = (
    *_COPYING_CALLS,
    "item",
    "tolist",
    "numpy",
    "synchronize",
    "block_until_ready",
    "float",
    "int",
    "bool",
)
_COPY_LESS = (
    "The GPU waits for this copy. Pick out what is needed before copying, keep data on the GPU, and copy large blocks"
    " through pinned memory."
)
_FEED_IT = (
    "The GPU waits for this code. If that gives it many small operations, give it whole batches, and fetch results"
    " once, outside the loop."
)
_LESS_WORK = (
    "Give the GPU less to do: compute in a narrower type, such as bfloat16 or TF32, keep or skip what is computed again"
    " or never used, and copy less to and from it."
)
# The driver's figure is of a period that has ended, so the first moments of a wait still have the one from before.
_LAG_S = 0.5
_FIND_THE_LINE = f"To see which lines give it that work, run once with {names.BLOCKING_LAUNCHES}."


def busy_share(entries: list[Entry]) -> float | None:
    """How busy the GPU was during these entries, if that was seen for most of them."""
    seen = [entry for entry in entries if names.GPU_UTILISATION in entry.span.attributes]
    return _busy_seconds(seen) / total(seen) if total(seen) > total(entries) / 2 else None


def feeding(span: Span) -> Remedy:
    """For a line that keeps the GPU waiting."""
    return Remedy("feed_gpu", _COPY_LESS if places.called(span) in _COPYING_CALLS else _FEED_IT)


def _busy_seconds(entries: list[Entry]) -> float:
    return sum([entry.seconds * min(1.0, max(0.0, entry.span.number(names.GPU_UTILISATION))) for entry in entries])


def _process(run: AnalysedRun, entry: Entry) -> Span:
    return run.process_of(entry.within) or entry.within


def _is_held_up(run: AnalysedRun, entry: Entry) -> bool:
    """While its own work keeps the device busy, a quicker host would gain nothing, whichever line it is at."""
    process = _process(run, entry)
    is_own = process.number(names.GPU_PROCESSES) <= 1 and len(fmt.texts(process, names.GPU_IN_USE)) == 1
    return is_own and entry.span.number(names.GPU_UTILISATION) >= names.GPU_SATURATED


def _waits(run: AnalysedRun) -> list[Entry]:
    seen = run.entries(
        names.COMPUTE,
        names.BLOCKED,
        where=lambda entry: names.GPU_UTILISATION in entry.span.attributes and entry.span.text(names.STALL) in _KINDS,
    )
    held_up = [entry for entry in seen if _is_held_up(run, entry)]
    rest = [entry for entry in seen if not _is_held_up(run, entry)]
    waited, unsure = dict(ranked(held_up, places.line_of)), dict(ranked(rest, places.line_of))
    lagging = {line: min(1.0, _LAG_S / own) for line, own in unsure.items() if 0 < own < waited.get(line, 0) / 3}
    held_up += [run.split(each, each.seconds * part) for each in rest if (part := lagging.get(places.line_of(each)))]
    rest = [entry for entry in rest if places.line_of(entry) not in lagging]
    # Where the host and the device take turns, the device's share of the time is spent in the calls that wait for it.
    asking = [entry for entry in rest if places.called(entry.span) in _WAITING_CALLS]
    share = min(1.0, _busy_seconds(rest) / (total(asking) or 1))
    return held_up + [run.split(entry, entry.seconds * share) for entry in asking if share]


def find(run: AnalysedRun) -> Finding | None:
    entries = [entry for entry in _waits(run) if entry.span.text(names.CODE_FILE)]
    if not total(entries):
        return None
    span, own = places.worst_line(entries)
    process, busy = _process(run, own[0]), busy_share(entries) or 0.0
    model = ", ".join(sorted(set(fmt.texts(process, names.GPU_IN_USE)))) or "GPU"
    evidence = (
        f"The job waited {fmt.duration(total(entries))} for its {model}, which was {fmt.percent(busy, 1)} busy."
        f" {fmt.duration(total(own))} of that was at {places.describe(span)}.{places.callers(span)}"
        f"{places.others(entries, 'All lines')}"
    )
    remedies = [Remedy("less_on_gpu", _LESS_WORK)]
    if names.BLOCKING_LAUNCHES in fmt.texts(process, names.DEBUG_AIDS):
        evidence += f" With {names.BLOCKING_LAUNCHES}, each line waited for its own work."
    else:
        evidence += " A GPU runs behind the program, so the work may come from earlier lines."
        remedies.append(Remedy("find_gpu_line", _FIND_THE_LINE))
    if (count := process.number(names.GPU_PROCESSES)) > 1:
        evidence += f" {count:.0f} processes computed on that GPU."
        remedies.insert(0, Remedy("own_gpu", "Give each process a GPU of its own."))
    elif busy < names.GPU_SATURATED:
        advice = "The host and the GPU take turns: prepare the next batch meanwhile, and fetch results less often."
        remedies.insert(1, Remedy("overlap_gpu", advice))
    return run.finding("gpu_bound", entries, places.with_function(span), evidence, remedies, utilization=busy)


RULE = Rule(
    "gpu_bound",
    find,
    claims=(names.COMPUTE, names.BLOCKED),
    before=("gpu_idle", "oversubscription"),
    part_of=places.line_of,
)
