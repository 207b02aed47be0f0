"""A wait that was still going on when its run was looked at, or stopped. A hang needs other advice than a delay."""

from collections.abc import Iterator
from dataclasses import replace

from jobtrace.analysis.graph.samples import density
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import REPORTED_SHARE, Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import other_sides, places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# A shorter wait is no reason to think of a hang.
_LEAST_S = 2.0
# A process that is stopped by an exception takes a moment to leave, and its last look came before that.
_UNWINDING_NS = 700_000_000
_INTERRUPTED = ("KeyboardInterrupt", "SystemExit")
# Inside an import or an exit handler, a sample has no category of its own.
_WAITS = (names.STALL_WAIT, names.STALL_LOCK, names.STALL_SOCKET, names.STALL_SLEEP, names.STALL_CALL)
_FEW_WAKINGS, _LEAST_MEAN_S, _SOLID = 4, 0.25, 0.9
_FOR_A_SIGNAL = (
    "If it never ends, whoever was to end it has died, has finished without doing so, or is waiting too. Pass workers'"
    " errors on to the waiter, and give the wait a time-out."
)
_FOR_A_DEADLOCK = (
    "If it never ends, this is a deadlock. Take locks in one order everywhere, use an RLock where a thread takes one"
    " twice, and don't fork while another thread holds one."
)
_FOR_A_REPLY = "Give the call a time-out and try it again, since a connection can stay silent for ever."
_FOR_A_STATEMENT = "If it is usually quick, it is waiting for a lock: find the session or the process that holds it."
_FOR_A_POLL = "If it polls for something that never comes, find out why, and give the loop a deadline."
_FOR_A_PROMPT = "It is waiting for input. Give the answer as an option, or feed it to the job's standard input."
_FOR_A_FULL_POOL = (
    "Don't wait in a task for another of the same pool. Run the inner work directly, or in a second pool."
)
_FOR_THE_EXIT = "Tell the thread to end once the work is done, or make it a daemon thread."


def _is_cut_off(run: AnalysedRun, span: Span) -> bool:
    is_a_wait = span.category in (names.BLOCKED, *names.CALLS) or span.text(names.STALL) in _WAITS
    if not is_a_wait or span.seconds < _LEAST_S or names.SILENT_S in span.attributes:
        return False
    if span.role != names.SAMPLE:
        return span.flag(names.RUNNING) or span.flag(names.UNFINISHED) or (span.error or "").startswith(_INTERRUPTED)
    process = run.process_of(span)
    if process is None or density(span) < _SOLID:
        return False
    if process.flag(names.RUNNING) or process.flag(names.UNFINISHED):
        return span.end >= process.end
    is_by_signal = (process.error or "").startswith(_INTERRUPTED[0]) or process.number(names.EXIT_CODE) in (130, 143)
    return is_by_signal and span.end > process.end - _UNWINDING_NS


def _wait_behind(run: AnalysedRun, entry: Entry) -> Span:
    """An import or an exit handler has the seconds of the waits inside it."""
    inside = run.trace.children(entry.span) if entry.category in (names.IMPORTS, names.EXIT) else []
    return next((each for each in inside if each.role == names.SAMPLE and _is_cut_off(run, each)), entry.span)


def _last_wait(run: AnalysedRun, entries: list[Entry]) -> tuple[Span, float] | None:
    """The costliest that hadn't ended, and the seconds at its place. A long wait comes as several samples."""
    long = [entry for entry in entries if entry.seconds > _LEAST_S / 2]
    found = [entry for entry in long if _is_cut_off(run, _wait_behind(run, entry))]
    # The status last, since it goes through every span.
    if not found or run.trace.status == "ok":
        return None
    worst = max(found, key=lambda entry: entry.seconds)
    if (wait := _wait_behind(run, worst)) is not worst.span:
        return wait, min(worst.seconds, wait.seconds)
    is_same = (lambda span: fmt.place(span) == fmt.place(wait)) if wait.role == names.SAMPLE else wait.__eq__
    return wait, total(entry for entry in entries if is_same(entry.span))


def _is_unbroken(wait: Span) -> bool:
    """A sample also holds the earlier waits at its line."""
    return wait.number(names.STALL_WAITS) <= max(_FEW_WAKINGS, wait.seconds / _LEAST_MEAN_S)


def _fellows(run: AnalysedRun, wait: Span) -> list[Span]:
    """The waits of other threads that hadn't ended either."""
    return [each for each in run.with_role(names.SAMPLE) if each is not wait and _is_cut_off(run, each)]


def _of_a_lock(run: AnalysedRun, wait: Span) -> tuple[str, str]:
    if wait.text(names.STALL_TARGET) or fmt.texts(wait, names.STALL_OTHERS):
        return "", ""
    locks = {fmt.place(each) for each in _fellows(run, wait) if each.text(names.STALL) == names.STALL_LOCK}
    others = sorted(locks - {fmt.place(wait)})[:3]
    return f" Another thread was waiting for a lock too, at {' and at '.join(others)}." * bool(others), _FOR_A_DEADLOCK


def _of_a_signal(run: AnalysedRun, wait: Span) -> tuple[str, str]:
    fellows = _fellows(run, wait)
    if wait.text(names.CODE_CALL) in ("input", "getpass.getpass", "getpass.unix_getpass"):
        return "", _FOR_A_PROMPT
    if any(each.text(names.CODE_FUNCTION) == "_shutdown" and each.resource is wait.resource for each in fellows):
        return " The main program had returned, and Python waits at exit for every thread.", _FOR_THE_EXIT
    if (workers := _waiting_workers(run, [wait, *fellows])) and wait.text(names.AWAITED) == "future":
        return f" No worker of its pool of {workers} was free: each was waiting for a future.", _FOR_A_FULL_POOL
    workers_died = [each for role in (names.THREAD, names.PROCESS) for each in run.with_role(role) if each.error]
    if died := [each for each in workers_died if each.end < wait.end - _UNWINDING_NS]:
        last = max(died, key=lambda each: each.end)
        return f" Earlier, {fmt.shorten(last.name)} had failed: {fmt.shorten(last.error or '')}.", _FOR_A_SIGNAL
    return "", _FOR_A_SIGNAL


def _waiting_workers(run: AnalysedRun, waits: list[Span]) -> int:
    """The size of the first wait's pool, if each of its workers is waiting for a future. Else 0."""
    tasks = [run.enclosing(each, lambda span: span.role == names.TASK) for each in waits]
    size = int(tasks[0].number(names.POOL_WORKERS)) if tasks[0] is not None else 0
    waiting = [task for task, each in zip(tasks, waits, strict=True) if task and each.text(names.AWAITED) == "future"]
    return size if sum(task.number(names.POOL_WORKERS) == size for task in waiting) >= size else 0


def _reading(run: AnalysedRun, wait: Span, finding: Finding) -> tuple[str, str, bool]:
    """More evidence, advice, and whether that takes the place of the advice for a wait that ends."""
    kind = wait.text(names.STALL)
    if kind == names.STALL_SLEEP:
        is_a_poll = finding.cause == "blocked_call" and wait.number(names.STALL_WAITS) > _FEW_WAKINGS
        return "", _FOR_A_POLL * is_a_poll, False
    if not _is_unbroken(wait):
        return "", "", False
    if kind == names.STALL_LOCK:
        return *_of_a_lock(run, wait), True
    if kind == names.STALL_WAIT and not other_sides.of(run, wait)[1]:
        return *_of_a_signal(run, wait), True
    if kind == names.STALL_SOCKET or wait.category in (names.NETWORK, names.DB_CONNECT):
        return "", _FOR_A_REPLY, False
    return "", _FOR_A_STATEMENT * (wait.category == names.DB), False


def _without_savings(remedies: list[Remedy]) -> list[Remedy]:
    """Nobody knows how long the wait would have gone on. Some texts can't do without their figure."""
    return [replace(remedy, saves_s=None) for remedy in remedies if "{saving}" not in remedy.text]


def _state(wait: Span) -> str:
    return "is still waiting" if wait.flag(names.RUNNING) else "was last seen waiting"


def advise(run: AnalysedRun, finding: Finding) -> None:
    found = _last_wait(run, run.taken[finding.cause])
    if found is None or found[1] <= finding.seconds / 2:
        return
    wait = found[0]
    evidence, advice, replaces = _reading(run, wait, finding)
    where = f"at {fmt.place(wait)}" if wait.role == names.SAMPLE else "in that call"
    finding.evidence += f" The run {_state(wait)} {where}.{evidence}"
    finding.details["is_unfinished"] = True
    usual = [] if advice and replaces else _without_savings(finding.remedies)
    finding.remedies = [Remedy("end_the_wait", advice), *usual] if advice else usual or finding.remedies


def notes(run: AnalysedRun) -> Iterator[str]:
    """A long job that hangs near its end has spent more on other things."""
    for entries in run.taken.values():
        wait, seconds = _last_wait(run, entries) or (None, 0.0)
        if wait is not None and (seconds <= total(entries) / 2 or total(entries) < REPORTED_SHARE * run.trace.wall_s):
            where = f"at {places.describe(wait)}" if wait.role == names.SAMPLE else f"in {fmt.shorten(wait.name)}"
            yield f"The run {_state(wait)} {where}, after {fmt.duration(wait.seconds)} there."


RULE = Rule("standstill", advise=advise, notes=notes)
