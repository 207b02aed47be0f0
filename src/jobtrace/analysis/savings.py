"""Takes each remedy's saving from a replay, which finds what holds the run up next."""

from dataclasses import replace

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.replay.changes import Change
from jobtrace.analysis.replay.prediction import Replay
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.core import names
from jobtrace.core.model import Span

# A replay takes about as long as the rest of `explain`, which for a larger trace is too long to spend unasked.
_MOST_SPANS = 20_000
_AS_GOOD_AS_ALL = 0.9
_COMPUTING_SHARE, _NOTABLE_SHARE = 0.02, 0.1


def saved_by(run: AnalysedRun, change: Change) -> float | None:
    """None if the trace can't support a prediction."""
    if len(run.trace) > _MOST_SPANS:
        return None
    replay = run.replay = run.replay or Replay(run)
    prediction = replay.predict(change, is_checked=False)
    return max(0.0, prediction.wall_s - prediction.predicted_s) if prediction.is_supported else None


def predict_savings(run: AnalysedRun, findings: list[Finding]) -> None:
    """Without a prediction, a remedy keeps the ledger's seconds, as the most that it can save."""
    for finding in findings:
        mends_cause = any(remedy.saves_s is not None and not _is_replayed(remedy) for remedy in finding.remedies)
        most_s = (
            saved_by(run, Change(without=(finding.cause,))) if mends_cause and _can_be_replayed(run, finding) else None
        )
        finding.remedies = [_predicted(run, remedy, most_s) for remedy in finding.remedies]


def _can_be_replayed(run: AnalysedRun, finding: Finding) -> bool:
    entries = run.taken[finding.cause]
    if finding.cause == "gil_contention" and run.ledger.totals[names.COMPUTE] < _COMPUTING_SHARE * total(entries):
        # The waits lay inside calls, which the replay leaves as long as they were.
        return False
    # It starts an event loop's calls when they were recorded, so shorter waits wouldn't bring them forward.
    return total(entry for entry in entries if _is_in_a_loop(run, entry.within)) <= total(entries) / 2


def _is_in_a_loop(run: AnalysedRun, span: Span) -> bool:
    """A call's wait for a connection lies one span further down."""
    return run.graph.is_interleaved(span) or run.graph.is_interleaved(run.trace.parent(span) or span)


def _is_replayed(remedy: Remedy) -> bool:
    """Whether it stands for a change of its own, and not for taking some of its cause away."""
    return not remedy.change.keys().isdisjoint(("cpus", "latency_ms", "start_method", "executor"))


def _predicted(run: AnalysedRun, remedy: Remedy, most_s: float | None) -> Remedy:
    if remedy.saves_s is None:
        return remedy
    if "cpus" in remedy.change:
        saves_s = saved_by(run, Change(cpus=remedy.change["cpus"]))
        return replace(remedy, saves_s=saves_s or remedy.saves_s, is_bound=not saves_s)
    if _is_replayed(remedy):
        return remedy
    if most_s is None or (remedy.mends_other_work and most_s <= _AS_GOOD_AS_ALL * remedy.saves_s):
        return replace(remedy, is_bound=True)
    # Where something else takes the cause's place, the figure is an estimate of that, and no longer a bound.
    is_bound = remedy.is_bound and most_s > _AS_GOOD_AS_ALL * remedy.saves_s
    # The replay keeps waits for a lock as they were, but threads that come to it sooner wait longer.
    is_bound |= total(run.taken.get("lock_wait", ())) > _NOTABLE_SHARE * run.trace.wall_s
    return replace(remedy, saves_s=min(remedy.saves_s, most_s), is_bound=is_bound)
