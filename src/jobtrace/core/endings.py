"""How a run and its processes ended: its status, what made it fail, and what a parent saw that a journal lacks."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jobtrace.core import ids, names

if TYPE_CHECKING:
    from jobtrace.core.model import Span, Status, Trace

# SIGTERM, and SIGPIPE, by which a reader says that it has had enough. Windows has no name for that.
_ASKED_TO_GO = (15, 13)


def status(trace: Trace) -> Status:
    if trace.flagged(names.RUNNING):
        return "running"
    if _fatal_span(trace) is not None:
        return "error"
    if any(_witness(trace, span) is None for span in trace.flagged(names.EXIT_CODE_UNKNOWN)):
        return "unknown"
    return "unknown" if last_before_another_program(trace) or _lacks_its_root(trace) else "ok"


def _lacks_its_root(trace: Trace) -> bool:
    """As another tracer's job does until it ends, or for good if it was killed. A process of ours tells its own end."""
    root = trace.root
    is_missing = root.flag(names.PLACEHOLDER) and root.span_id != ids.derived_span_id(trace.trace_id, "common root")
    return is_missing and not any(child.role for child in trace.children(root))


def failure(trace: Trace) -> str | None:
    """What made the status an error."""
    span = None if trace.flagged(names.RUNNING) else _fatal_span(trace)
    if span is None:
        return None
    # Whoever started a process knows only its exit code.
    while span.role in (names.RUN, names.SPAWN) and (failed := [e for e in trace.children(span) if e.error]):
        span = failed[-1]
    step = _failed_step(trace, span) if span.role == names.PROCESS and span.error == _exit_code_of(span) else None
    return f"{span.name}: {_how_it_failed(trace, span)}" + (f", after {step.name} had failed" if step else "")


def _exit_code_of(process: Span) -> str:
    return f"exit code {process.text(names.EXIT_CODE)}"


def _failed_step(trace: Trace, process: Span) -> Span | None:
    """A launcher's exit code says only that something failed. This is the first step whose last try did."""
    steps = sorted((span for span in trace.breadth_first([process]) if span.role == names.STEP), key=lambda s: s.end)
    last_tries = {step.name: step for step in steps}
    return next((step for step in steps if step.error is not None and last_tries[step.name] is step), None)


def _how_it_failed(trace: Trace, span: Span) -> str:
    """A process that was cut short can't say why, but its parent can."""
    error = span.error or "failed"
    spawn = _spawn_of(trace, span) if span.role == names.PROCESS and span.flag(names.UNFINISHED) else None
    code = int((spawn or span).number(names.EXIT_CODE))
    if spawn is None:
        return f"killed by {signal_name(-code)}" if error == f"killed by signal {-code}" else error
    if _is_same_process(spawn, span):
        return f"killed by {signal_name(-code)}" if code < 0 else f"exit code {code}, from native code"
    if 128 < code < 128 + signal.NSIG:
        return f"{error}, and its command exited with {code}, a shell's code for {signal_name(code - 128)}"
    return f"{error}, and its command was killed by {signal_name(-code)}" if code < 0 else error


def last_before_another_program(trace: Trace) -> Span | None:
    """The root or its successor, if that became an untraced program. Only a traced Python knows the exit code."""
    process = trace.root
    while process.text(names.REPLACED_BY):
        pid = process.number(names.PID)
        later = [
            each for each in trace.children(process) if (each.role, each.number(names.PID)) == (names.PROCESS, pid)
        ]
        if not later:
            return process
        process = later[-1]
    return None


def _fatal_span(trace: Trace) -> Span | None:
    """A failure that its parent lived to see may have been handled. Any other fails the run."""
    for span in trace.spans:
        if span.error is None:
            continue
        parent = _witness(trace, span)
        if parent is None:
            if _was_run_again(trace, span):
                continue
            return span
        went_unseen = span.flag(names.UNFINISHED) or span.end > parent.end
        is_lost = span.role in (names.PROCESS, names.JOB) and went_unseen and not _was_stopped(trace, span)
        if is_lost and not (parent.role == names.SPAWN and _was_run_again(trace, parent)):
            return span
    return None


def _was_stopped(trace: Trace, process: Span) -> bool:
    """Whether the process that started it, or one further up, told it to stop or saw it go by such a signal."""
    spawns = [span for span in trace.ancestors(process) if span.role == names.SPAWN]
    reaped = next((span for span in spawns if names.EXIT_CODE in span.attributes), process)
    # A program in between, such as a shell or `timeout`, outlived it and passed on no signal.
    is_between = reaped.number(names.PID) != process.number(names.PID) and process.end <= reaped.end
    if is_between and 0 <= reaped.number(names.EXIT_CODE) < 128:
        return True
    return any(span.flag(names.STOPPED) or -span.number(names.EXIT_CODE) in _ASKED_TO_GO for span in spawns)


def _was_run_again(trace: Trace, attempt: Span) -> bool:
    """Whether the same command later succeeded. Where arguments were masked, each run may have had others."""
    command, above = attempt.attributes.get(names.COMMAND_ARGS), trace.parent(attempt)
    if above is None or not isinstance(command, list | tuple) or "?" in command:
        return False
    beside = trace.children(above)
    later = (span for span in beside if span.start >= attempt.end and span.attributes.get(names.EXIT_CODE) == 0)
    return any(span.attributes.get(names.COMMAND_ARGS) == command for span in later)


def _witness(trace: Trace, span: Span) -> Span | None:
    """The span's parent, if a real process recorded one."""
    parent = trace.parent(span)
    is_drawn = parent is None or parent.flag(names.PLACEHOLDER) or (parent is trace.root and trace.root_is_implied)
    return None if is_drawn else parent


def _spawn_of(trace: Trace, process: Span) -> Span | None:
    """The span in which the process's parent saw it end, or saw the end of a command around it."""
    for above in trace.ancestors(process):
        if above.role == names.SPAWN and names.EXIT_CODE in above.attributes:
            return above
        if above.role == names.PROCESS and not _is_same_process(above, process):
            break
    return None


def end_as_parents_saw(trace: Trace) -> None:
    for process in [span for span in trace.flagged(names.UNFINISHED) if span.role == names.PROCESS]:
        _end_as_its_parent_saw(trace, process)


def unrecorded(trace: Trace) -> list[Span]:
    """The processes whose journals stop before they did."""
    return [span for span in trace.spans if span.attributes.get(names.SILENT_STATE) == names.UNRECORDED]


def _end_as_its_parent_saw(trace: Trace, process: Span) -> None:
    """A process that exited by itself wasn't cut short. Its journal was, and says nothing of the time after."""
    spawn = _spawn_of(trace, process)
    if spawn is None or not _is_same_process(spawn, process):
        return
    code = int(spawn.number(names.EXIT_CODE))
    closed = next((child.start for child in trace.children(spawn) if child.name == names.TEARDOWN), None)
    # Native code that gives up exits at once, and the open spans then say where.
    if code < 0 or (code and closed is None):
        return
    heard = max(process.start, process.end - int(process.number(names.UNHEARD_S, process.number(names.SILENT_S)) * 1e9))
    for span in reversed(trace.breadth_first([process])):
        if span.resource is process.resource:
            span.attributes.pop(names.SILENT_S, None)
            if span.attributes.pop(names.UNFINISHED, None):
                span.error = None
            if span.end > heard:
                span.end = min(span.end, max(heard, span.start, *(child.end for child in trace.children(span))))
                if span.role == names.SAMPLE:
                    span.attributes[names.TOTAL_S] = min(span.number(names.TOTAL_S), span.seconds)
    process.end = max(heard, closed or spawn.end)
    process.error = f"exit code {code}" if code else None
    silence = {names.SILENT_S: (process.end - heard) / 1e9, names.SILENT_STATE: names.UNRECORDED}
    process.attributes.update({names.EXIT_CODE: code, **silence})


def notes(trace: Trace) -> Iterator[str]:
    parents = ((span, trace.parent(span)) for span in trace.flagged(names.EXIT_CODE_UNKNOWN))
    if unknown := [span for span, parent in parents if parent is None or names.EXIT_CODE not in parent.attributes]:
        yield (
            f"the exit code of {unknown[0].name} is unknown, so it may have failed: it left by `raise SystemExit`; "
            "sys.exit() and `jobtrace run` show the code"
        )
    if cut := unrecorded(trace):
        process = max(cut, key=lambda span: (span.number(names.SILENT_S), span.span_id))
        yield (
            f"The last {process.number(names.SILENT_S):,.2f} s of {process.name} went unrecorded, though its"
            " parent saw it exit. Its journal was cut short or couldn't be written, or native code ended it."
        )


def signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


def _is_same_process(one: Span, other: Span) -> bool:
    return names.PID in one.attributes and one.number(names.PID) == other.number(names.PID)
