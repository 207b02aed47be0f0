"""What the terminal and the report both need to know about a span in order to draw it."""

from jobtrace.core import names
from jobtrace.core.model import Span, Trace


def state_of(span: Span) -> str:
    """What is unusual about how a span ended, or "" if nothing is."""
    if span.flag(names.RUNNING):
        return "" if span.flag(names.COLLECTED_LATE) else "running"
    if span.flag(names.PLACEHOLDER):
        return "placeholder"
    if span.flag(names.UNFINISHED):
        return "unfinished"
    return "" if span.error is None else "failed"


def is_fold(span: Span) -> bool:
    return names.COUNT in span.attributes and names.TOTAL_S in span.attributes


def busy_seconds(span: Span) -> float:
    """A fold stretches from its first call to its last, and a sample over all its looks. Less of it took time."""
    return max(0.0, span.number(names.TOTAL_S) if names.TOTAL_S in span.attributes else span.seconds)


def is_echo(span: Span) -> bool:
    """Whether this may be the sampler's view of time that other spans show better, such as a wait for a child."""
    return span.role == names.SAMPLE and (not span.category or span.text(names.STALL) == names.STALL_WAIT)


def place_in_line(span: Span) -> tuple[int, int]:
    """Siblings are listed by their start, but a task's time in the queue goes just above the task."""
    if span.role in (names.STEP, names.PHASE):
        # Phases of one second, and steps that wait for one another, come in the order in which they ran.
        return span.start, span.end
    return (span.end, 0) if span.role == names.POOL_QUEUE else (span.start, 1)


def is_container(trace: Trace, span: Span) -> bool:
    """Whether its children fill most of a span, so that its own category says little. An import's are imports too."""
    children = () if span.category == names.IMPORTS else trace.children(span)
    return bool(children) and sum(busy_seconds(child) for child in children if not is_echo(child)) > span.seconds / 2


def cpu_shares(trace: Trace, span: Span) -> tuple[float, float] | None:
    """The shares of a span spent running and waiting for a CPU. None if unknown, or if its children tell more."""
    spawned = span.role == names.SPAWN
    running, waiting = (names.CHILD_CPU_S, names.CHILD_CPU_WAIT_S) if spawned else (names.CPU_S, names.CPU_WAIT_S)
    if running not in span.attributes or span.seconds <= 0 or span.role == names.SAMPLE:
        return None
    if not span.category and is_container(trace, span):
        return None
    wait = min(max(span.number(waiting) / span.seconds, 0), 1)
    return min(max(span.number(running) / span.seconds, 0), 1 - wait), wait


def main_category(trace: Trace, span: Span) -> str:
    """A span's own category, or else the use of the CPU that fills most of it."""
    shares = None if span.category else cpu_shares(trace, span)
    if shares is None or sum(shares) < 0.5:
        return span.category
    return names.COMPUTE if shares[0] >= shares[1] else names.CPU_WAIT
