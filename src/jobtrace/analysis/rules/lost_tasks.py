"""Tasks whose worker died under them. multiprocessing.Pool starts another, and waits for their results for ever."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.core import names
from jobtrace.core.model import Span

_LEFT_WAITING_NS = 500_000_000


def of(run: AnalysedRun) -> list[Span]:
    return [task for task in run.with_role(names.TASK) if task.flag(names.UNFINISHED)]


def outlasted_by(wait: Span, tasks: list[Span]) -> list[Span]:
    """Those that a wait for a pool went on waiting for."""
    if wait.text(names.AWAITED) != "pool":
        return []
    return [task for task in tasks if wait.start < task.end + _LEFT_WAITING_NS < wait.end]


def waits_for(run: AnalysedRun, tasks: list[Span]) -> list[Entry]:
    return run.entries(names.BLOCKED, where=lambda entry: outlasted_by(entry.span, tasks)) if tasks else []
