"""A synchronous call in a coroutine, which keeps the event loop from its other tasks."""

from collections import defaultdict
from collections.abc import Iterable

from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.graph.samples import Lane, density, lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_CLAIMS = (names.BLOCKED, names.COMPUTE, *names.CALLS)
# A call that holds the loop at every other tick holds it in between too.
_SAMPLE_STRETCH = 1.25


def _key(span: Span) -> tuple[Lane | None, str, str]:
    return lane_of(span), span.text(names.CODE_FILE), span.text(names.CODE_FUNCTION)


def _held_s(hold: Span) -> float:
    """A sample that was open when its run ended has its last share, though the loop may long have been free."""
    return min(hold.seconds * density(hold), 2 * hold.number(names.TOTAL_S, hold.seconds))


def _times_by_lane(holds: list[Span], lanes: Iterable[Lane | None]) -> dict[Lane | None, Coverage]:
    return {lane: Coverage(merged((h.start, h.end) for h in holds if lane_of(h) == lane)) for lane in lanes}


def _held_in(run: AnalysedRun, holds: list[Span]) -> list[Entry]:
    """The waits and the computing in the functions that held the loop, and then the calls made at those times."""
    left: dict[Lane | None, float] = defaultdict(float)
    for hold in holds:
        left[lane_of(hold)] += _held_s(hold) * _SAMPLE_STRETCH
    during = _times_by_lane(holds, left)
    functions = set(map(_key, holds))
    found = []
    candidates = run.entries(names.BLOCKED, where=lambda entry: _key(entry.span) in functions)
    candidates = [entry for entry in candidates if entry.span.text(names.AWAITED) != "task"]
    candidates += run.entries(names.COMPUTE, where=lambda entry: _key(entry.span) in functions)
    candidates += run.entries(*names.CALLS, where=lambda entry: entry.span.role != names.SPAWN)
    # A child is waited for by the thread that started it.
    candidates += run.entries(names.BLOCKED, names.COMPUTE, where=lambda entry: entry.span.role == names.SPAWN)
    for entry in candidates:
        span, lane = entry.span, lane_of(entry.span)
        if left.get(lane, 0) > 0 and (share := during[lane].share(span.start, span.end)) > 0:
            found.append(run.split(entry, min(left[lane], entry.seconds * (1 if share > 0.5 else share))))
            left[lane] -= found[-1].seconds
    return found + _in_awaited_tasks(run, holds, left)


def _in_awaited_tasks(run: AnalysedRun, holds: list[Span], left: dict[Lane | None, float]) -> list[Entry]:
    """A coroutine that asks a pool's future for its result holds the loop, while the path runs through the task."""
    asking = [hold for hold in holds if hold.text(names.CODE_CALL).endswith("Future.result")]
    if not asking:
        return []
    during = _times_by_lane(asking, left)
    found = []
    for entry in run.entries(*_CLAIMS):
        task = run.enclosing(entry.within, lambda span: span.role == names.TASK)
        lane = lane_of(run.trace.parent(task) or task) if task else None
        if task and left.get(lane, 0) > 0 and during[lane].share(task.start, task.end) > 0.5:
            found.append(run.split(entry, min(left[lane], entry.seconds)))
            left[lane] -= found[-1].seconds
    return found


def find(run: AnalysedRun) -> Finding | None:
    holds = [sample for sample in run.with_role(names.SAMPLE) if sample.text(names.STALL) == names.STALL_LOOP]
    # A lone task that blocks between two awaits holds nobody up.
    holds = [hold for hold in holds if hold.number(names.LOOP_READY) or hold.number(names.LOOP_LATE_S)]
    for_a_reader = {places.line_of(entry) for entry in run.taken["blocked_output"] if entry.category == names.BLOCKED}
    holds = [hold for hold in holds if fmt.place(hold) not in for_a_reader]
    entries = _held_in(run, holds) if holds else []
    if not entries:
        return None
    seen = [Entry(hold, names.BLOCKED, _held_s(hold), hold) for hold in holds]
    span, own = places.worst_line(seen)
    waiting = max(entry.span.number(names.LOOP_READY) for entry in own)
    late_s = max(entry.span.number(names.LOOP_LATE_S) for entry in own)
    evidence = f"The event loop was held for {fmt.duration(total(entries))}, at {places.describe(span)}."
    if waiting:
        evidence += f" Up to {fmt.count(waiting, 'other task')} waited meanwhile."
    if late_s:
        evidence += f" Its timers ran up to {fmt.duration(late_s)} late."
    evidence += places.callers(span) + places.others(seen, "Other lines")
    if total(entry for entry in entries if entry.category == names.COMPUTE) > total(entries) / 2:
        text = "That line computes. Make it do less, or move it to a pool of processes with run_in_executor"
    elif span.text(names.CODE_CALL).endswith("Future.result"):
        text = "Await asyncio.wrap_future or run_in_executor there, in place of asking for the result"
    elif span.text(names.CODE_CALL).endswith("sleep"):
        text = "Await asyncio.sleep there instead"
    else:
        text = "Await an asynchronous form of that call, or pass it to asyncio.to_thread"
    remedies = [Remedy("free_loop", text, total(entries))]
    details = {"call": span.text(names.CODE_CALL), "late_s": late_s}
    return run.finding("event_loop_blocked", entries, fmt.place(span), evidence, remedies, **details)


RULE = Rule(
    "event_loop_blocked",
    find,
    claims=_CLAIMS,
    after=("gc_pauses", "retries"),
    before=(
        *("remote_round_trips", "db_slow_query", "db_connection_churn", "lock_wait"),
        *("serial_tasks", "slow_filesystem", "slow_child"),
    ),
)
