"""Time between a program's last line and its process being gone."""

from itertools import islice

from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import other_sides, places
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_DOZED_NS = 250_000_000
# The count of a thread's wakings may be one too many.
_ONE_NAP = 2


def _launcher(run: AnalysedRun, process: Span) -> str:
    """The framework that runs the job's code inside this process, if there is one."""
    inside = (span for span, depth in run.trace.walk(process) if depth <= 2 and span.role in (names.RUN, names.STEP))
    # A step's worker is started by the step itself, and a command of the job's own from deeper inside it.
    starter = [span for span in islice(run.trace.ancestors(process), 2) if span.role == names.STEP]
    return next(filter(None, (span.text(names.SYSTEM) for span in (*starter, *inside))), "")


def _idle_threads(run: AnalysedRun) -> list[Entry]:
    """Python's exit waits for every thread that isn't a daemon, and a handler may wait for one that is."""
    exits = [
        span
        for span in run.with_role(names.SAMPLE)
        if span.text(names.CODE_FUNCTION) == "_shutdown"
        or (names.AWAITED_THREAD in span.attributes and (run.trace.parent(span) or span).category == names.EXIT)
    ]
    during = Coverage(merged((span.start, span.end) for span in exits))
    idle = run.entries(names.BLOCKED, where=_is_timer) if exits else []
    found = [entry for entry in idle if during.between(entry.span.start, entry.span.end) > entry.seconds * 1e9 / 2]
    return found + _slept_past_the_end(run)


def _slept_past_the_end(run: AnalysedRun) -> list[Entry]:
    """A thread that dozed through the program's work, as a heartbeat does, and kept the process until it woke."""
    root = run.trace.root
    if names.MAIN_RETURNED_S not in root.attributes:
        return []
    returned, found = root.start + int(root.number(names.MAIN_RETURNED_S) * 1e9), []
    for entry in places.stalls(run, names.STALL_SLEEP):
        sleep, thread = entry.span, entry.within
        is_left_over = (
            thread.role == names.THREAD and sleep.start + _DOZED_NS < returned < sleep.end and not _is_timer(entry)
        )
        late_s, naps = (sleep.end - returned) / 1e9, max(1.0, sleep.number(names.STALL_WAITS))
        if is_left_over and late_s < _ONE_NAP * sleep.number(names.TOTAL_S) / naps:
            found.append(run.split(entry, late_s))
    return found


def _is_timer(entry: Entry) -> bool:
    """A thread that sleeps and is no daemon may be the job's work itself."""
    span = entry.span
    return span.text(names.AWAITED) == "event" or (
        span.text(names.STALL) == names.STALL_SLEEP and entry.within.flag(names.DAEMON)
    )


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.EXIT, where=lambda entry: entry.span.role != names.PHASE)
    timers = _idle_threads(run)
    if total(timers) > total(entries):
        thread, place = costliest(timers).within, fmt.place(costliest(timers).span)
        evidence = f"After the program's last line, Python waited for {thread.name}"
        evidence += f", which was idle for {fmt.duration(total(timers))} at {place}."
        text = "Cancel or signal it at the end, or make it a daemon thread"
        if costliest(timers).span.text(names.STALL) == names.STALL_SLEEP:
            text = (
                "If it has nothing left to do, have it wait on an Event in place of sleeping, and set that at the end"
            )
        if thread.flag(names.DAEMON):
            text = "Have it wait on an Event that the exit handler sets, or don't wait for it"
        remedy = Remedy("cancel_timer", text, total(timers))
        return run.finding("slow_exit", entries + timers, thread.name, evidence, [remedy])
    if not entries:
        return None
    worst = costliest(entries).span
    process = run.process_of(worst) or worst
    teardown = total(entry for entry in entries if entry.span.name == names.TEARDOWN)
    handlers = total(entries) - teardown
    evidence = (
        f"After the program's last line, exit handlers took {fmt.duration(handlers)} and freeing the interpreter"
        f" {fmt.duration(teardown)}."
    )
    samples = [child for child in run.trace.children(worst) if child.role == names.SAMPLE]
    longest = max(samples, key=lambda sample: sample.number(names.TOTAL_S), default=None)
    if longest is not None and other_sides.is_flushing_a_queue(longest):
        # Since Python 3.13 a child does that in an exit handler.
        sentence, text = other_sides.of(run, longest)
        evidence = f"{process.name} took {fmt.duration(handlers)} to leave.{sentence}"
        return run.finding("slow_exit", entries, process.name, evidence, [Remedy("shorten_handlers", text, handlers)])
    if longest is not None:
        evidence += f" Mostly at {fmt.place(longest)}."
    elif (seen := places.seen_in(run, worst)) and seen[0][1] > worst.seconds / 2:
        evidence += f" Mostly at {fmt.place(seen[0][0])}."
    if teardown > handlers and _launcher(run, process):
        text = "Python frees every object at exit, and the framework owns this process. Have it load and hold less."
        remedies = [Remedy("skip_teardown", text, teardown)]
    elif teardown > handlers:
        text = "Python frees every object at exit. Call gc.freeze() at the end, or os._exit() once files are flushed"
        remedies = [Remedy("skip_teardown", text, teardown)]
    else:
        remedies = [
            Remedy("shorten_handlers", "Shorten the atexit handlers, such as a client's flush timeout", handlers)
        ]
    return run.finding("slow_exit", entries, process.name, evidence, remedies)


def _say_if_in_a_handler(run: AnalysedRun, finding: Finding) -> None:
    span = run.trace.by_id.get(finding.span_ids[0]) if finding.span_ids else None
    parent = run.trace.parent(span) if span is not None and span.category in names.CALLS else None
    if parent is not None and parent.category == names.EXIT and not parent.text(names.SYSTEM):
        finding.evidence += " That was in an exit handler, after the program's last line."


def advise(run: AnalysedRun, finding: Finding) -> None:
    """Work that outlasts the main program may be the job itself, or something that nobody wants any more."""
    root = run.trace.root
    if finding.cause == "slow_exit":
        return
    _say_if_in_a_handler(run, finding)
    if names.MAIN_RETURNED_S not in root.attributes:
        return
    returned = root.start + int(root.number(names.MAIN_RETURNED_S) * 1e9)
    after = Coverage([(returned, max(returned, root.end))])
    late = sum(entry.seconds * after.share(entry.span.start, entry.span.end) for entry in run.taken[finding.cause])
    if late > finding.seconds / 2:
        finding.evidence += (
            f" The main program had returned {fmt.duration((root.end - returned) / 1e9)} before the end."
        )
        text = (
            "Python waits at exit for threads and for a pool's queued tasks. If nobody needs that work, stop it, as"
            " shutdown(cancel_futures=True) does."
        )
        finding.remedies.insert(0, Remedy("cancel_leftovers", text))


RULE = Rule("slow_exit", find, claims=(names.EXIT, names.BLOCKED), after=("process_startup",), advise=advise)
