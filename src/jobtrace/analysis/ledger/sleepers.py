"""Time in which most of an event loop's tasks sleep at one line, as in a rate limiter.

The few that are awake may always have a call in flight, but quicker calls wouldn't end the others' sleep.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from jobtrace.analysis.graph.samples import Lane, density, lane_of
from jobtrace.core import names
from jobtrace.core.model import Span

if TYPE_CHECKING:
    from jobtrace.analysis.ledger.entries import Entry


def _as_sleep(sample: Span) -> Span:
    as_sleep = {names.STALL: names.STALL_SLEEP, names.CODE_CALL: "asyncio.sleep", names.YIELDS: True}
    return replace(sample, attributes={**sample.attributes, **as_sleep})


def between_calls(stalls: list[tuple[Span, float]], samples: list[Span]) -> list[tuple[Span, float]]:
    """An event loop's idle time outside its calls lay at the awaits that have no span, if any was seen.

    A look follows one task, which may always be in a call. Meanwhile the search of all tasks found the others asleep.
    """
    calls = [pair for pair in stalls if names.AWAITS_A_CALL in pair[0].attributes]
    if not calls:
        return stalls
    others = [pair for pair in stalls if names.AWAITS_A_CALL not in pair[0].attributes]
    for sample in samples:
        asleep = sum([weight * _share_during(call, sample) for call, weight in calls])
        if asleep and lane_of(sample) == lane_of(calls[0][0]):
            others.append((_as_sleep(sample), asleep))
    seen, theirs = sum([weight for _, weight in stalls]), sum([weight for _, weight in others])
    return [(sample, weight * seen / theirs) for sample, weight in others] if theirs else stalls


def _share_during(span: Span, sample: Span) -> float:
    """The share of a span's time in which the tasks slept."""
    common = min(span.end, sample.end) - max(span.start, sample.start)
    return density(sample) * common / (span.end - span.start) if common > 0 else 0.0


def take_from_calls(samples: list[Span], entries: "list[Entry]") -> Iterator[tuple[Span, float, Span]]:
    """Each such sleep, the nanoseconds that the calls have given up to it, and the span it is in."""
    calls: dict[Lane | None, list[Entry]] = defaultdict(list)
    for entry in entries if samples else ():
        if entry.category in names.CALLS:
            calls[lane_of(entry.span)].append(entry)
    for sample in samples:
        sleep = _as_sleep(sample)
        for entry in calls[lane_of(sample)]:
            if taken := entry.seconds * _share_during(entry.span, sample):
                entry.seconds -= taken
                yield sleep, taken * 1e9, entry.within
