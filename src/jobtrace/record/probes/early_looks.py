"""Writes what the sampler's thread saw before the sampler was loaded: long calls that kept the GIL."""

from jobtrace.core import names
from jobtrace.record.probes.computing import Computing
from jobtrace.record.probes.second_look import is_at_a_bare_call
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.stalls import Resolution
from jobtrace.record.runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jobtrace.record.process.long_calls import Look


def _is_importing(frame: "Any") -> bool:
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def write(looks: "list[Look]", resolution: Resolution) -> dict[int, int]:
    """Return for each thread's id the time up to which they account for it."""
    samples: dict[int, Computing] = {}
    for thread, span, since, until, ran, frame in looks:
        glimpse = frame and not _is_importing(frame) and Glimpse(frame)
        if glimpse and glimpse.in_job and not glimpse.in_traced_call and not glimpse.awaited:
            if thread not in samples:
                samples[thread] = Computing(thread, span or runtime.base, names.STALL_COMPUTE, since, resolution)
            sample = samples[thread]
            # Threads that take turns keep the sampler out too, though none of them keeps the GIL.
            is_native = ran > (until - since) // 2 or is_at_a_bare_call(glimpse)
            sample.count(glimpse, ran, is_native, 0, was_kept=True)
            sample.process_cpu, sample.elapsed = sample.process_cpu + ran, sample.elapsed + until - since
            sample.add(ran, until)
    for sample in samples.values():
        sample.close()
    return {thread: sample.end for thread, sample in samples.items()}
