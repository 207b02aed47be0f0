"""An event loop's tasks that queue for a lock or a limit. Their thread is idle, in whatever the holders await."""

from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.graph.samples import density, lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.io.blocked_call import part_of
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_CLAIMS = (names.BLOCKED, *names.CALLS)
_LIMITS = {"semaphore": "the semaphore", "pool": "the library's pool or limiter"}
_SEVERAL = 4
_ALREADY_SIDE_BY_SIDE = (
    "If the client lets only a few calls through at once, raise its limit or its pool's size. Otherwise look at the"
    " server"
)


def _queues(run: AnalysedRun, kind: str) -> list[Span]:
    return [sample for sample in run.with_role(names.SAMPLE) if sample.text(names.QUEUING_FOR) == kind]


def _shares(queues: list[Span], entries: list[Entry]) -> list[tuple[Entry, float]]:
    """The share of each entry in which tasks of its thread queued."""
    lanes = {lane_of(queue) for queue in queues}
    during = {lane: Coverage(merged((q.start, q.end) for q in queues if lane_of(q) == lane)) for lane in lanes}
    own = [entry for entry in entries if lane_of(entry.span) in lanes] if lanes else []
    shares = [(entry, during[lane_of(entry.span)].share(entry.span.start, entry.span.end)) for entry in own]
    return [(entry, share) for entry, share in shares if share > 0]


def _longest(queues: list[Span]) -> Span:
    return max(queues, key=lambda queue: queue.seconds * density(queue))


def behind_a_lock(run: AnalysedRun, least_s: float) -> tuple[list[Entry], Span] | None:
    """What a lock's holders awaited while others queued, if that is over `least_s`, and that queue's sample."""
    queues = _queues(run, "lock")
    awaited = (
        run.entries(*_CLAIMS, where=lambda entry: entry.span.text(names.STALL) != names.STALL_LOCK) if queues else []
    )
    shares = _shares(queues, awaited)
    if sum(entry.seconds * share for entry, share in shares) <= least_s:
        return None
    return [run.split(entry, entry.seconds * share) for entry, share in shares], _longest(queues)


def evidence_of(entries: list[Entry], queue: Span) -> str:
    return (
        f"At least {fmt.count(queue.number(names.QUEUING_TASKS), 'task')} queued for {fmt.duration(total(entries))} for"
        f" a lock at {places.describe(queue)}. Its holders awaited: {fmt.ranking(ranked(entries, part_of))}."
    )


def advise(run: AnalysedRun, finding: Finding) -> None:
    """A semaphore or a pool is a limit that the job chose, so the calls behind it keep their own cause."""
    if finding.cause != "event_loop_blocked" and not any(_name_limit(run, finding, kind) for kind in _LIMITS):
        _say_if_side_by_side(run, finding)


def _name_limit(run: AnalysedRun, finding: Finding, kind: str) -> bool:
    queues = _queues(run, kind)
    shares = _shares(
        queues, [entry for entry in run.taken[finding.cause] if entry.category in _CLAIMS] if queues else []
    )
    if sum(entry.seconds * share for entry, share in shares) <= finding.seconds / 2:
        return False
    limit = f"{_LIMITS[kind]} at {fmt.place(_longest(queues))}"
    finding.evidence += f" Meanwhile other tasks queued for {limit}."
    text = f"Raise the limit of {limit}, if the other end can take the load"
    if any(remedy.id == "side_by_side" for remedy in finding.remedies):
        finding.reword("side_by_side", text)
        finding.remedies.sort(key=lambda remedy: remedy.id != "side_by_side")
    elif finding.cause != "remote_round_trips":
        finding.remedies.insert(0, Remedy("raise_semaphore", f"{text}."))
    _drop_advice_to_gather(run, finding)
    return True


def _idle_in_tasks(run: AnalysedRun, finding: Finding) -> list[Entry]:
    return [entry for entry in run.taken[finding.cause] if entry.span.number(names.LOOP_AWAITING) >= _SEVERAL]


def _drop_advice_to_gather(run: AnalysedRun, finding: Finding) -> None:
    if finding.cause == "blocked_call" and total(_idle_in_tasks(run, finding)) > finding.seconds / 2:
        finding.remedies = [remedy for remedy in finding.remedies if remedy.id != names.STALL_WAIT]


def _say_if_side_by_side(run: AnalysedRun, finding: Finding) -> None:
    """With a client that has no spans, nobody can count the calls in flight. The tasks that make them can be."""
    if finding.cause not in ("blocked_call", "remote_round_trips"):
        return
    waits = [entry for entry in _idle_in_tasks(run, finding) if entry.span.text(names.STALL) != names.STALL_SLEEP]
    if total(waits) > finding.seconds / 2:
        most = max(entry.span.number(names.LOOP_AWAITING) for entry in waits)
        finding.evidence += f" At least {fmt.count(most, 'task')} were awaiting side by side."
        for remedy_id in ("side_by_side", names.STALL_WAIT):
            finding.reword(remedy_id, _ALREADY_SIDE_BY_SIDE)


RULE = Rule("queuing_tasks", advise=advise)
