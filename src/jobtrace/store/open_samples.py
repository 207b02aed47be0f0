"""Gives an end to the sampler's spans that a process left open."""

from collections import defaultdict

from jobtrace.core import names
from jobtrace.core.model import Span


def end_them(samples: list[Span], heard: int, seen_until: int, has_closed: bool) -> None:
    """A sample stays open for a while after its thread has moved on. `heard` is the time of the last record."""
    starts: dict[str, list[int]] = defaultdict(list)
    for sample in samples:
        if sample.category or sample.text(names.STALL) in (names.STALL_COMPUTE, names.STALL_NATIVE):
            starts[sample.text(names.THREAD_ID)].append(sample.start)
    for sample in samples:
        sample.end = max(sample.start, seen_until)
        if (share := sample.number(names.STALL_SHARE)) <= 0:
            continue
        noted = int(min(1e9 * sample.number(names.TOTAL_S) / share, 1e18))
        # Had it grown by half, that would have been noted.
        latest = sample.start + noted * 3 // 2
        later = [start for start in starts[sample.text(names.THREAD_ID)] if start > sample.start + noted // 2]
        if has_closed:
            # Its run ended inside a process that went on.
            sample.end = min(sample.end, latest)
        elif later and latest < heard:
            sample.end = max(sample.start + noted, min(latest, *later))
        elif sample.category:
            # Its total is as old as the last note of it.
            sample.attributes[names.TOTAL_S] = max(sample.number(names.TOTAL_S), share * sample.seconds)
