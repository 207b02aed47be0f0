"""Writes what the sampler's thread saw before the sampler was loaded: long calls that kept the GIL."""

from jobtrace.core import names
from jobtrace.record.probes.collector import gc
from jobtrace.record.probes.computing import Computing
from jobtrace.record.probes.second_look import is_at_a_bare_call
from jobtrace.record.probes.stacks import Glimpse
from jobtrace.record.probes.stalls import Resolution, Stall
from jobtrace.record.probes.system_calls import NO_ANSWER
from jobtrace.record.process.long_calls import PLAINLY_COMPUTING_NS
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
    waits: dict[object, Stall] = {}
    accounted: dict[int, int] = {}
    for thread, span, since, until, ran, frame in looks:
        glimpse = frame and not _is_importing(frame) and Glimpse(frame)
        if not glimpse or not glimpse.in_job or glimpse.in_traced_call or glimpse.awaited:
            continue
        accounted[thread], home = until, span or runtime.base
        if ran < min((until - since) // 2, PLAINLY_COMPUTING_NS):
            if (wait := waits.get(glimpse.place)) is None:
                wait = waits[glimpse.place] = Stall(thread, home, names.STALL_CALL, since, resolution)
                wait.place(glimpse, NO_ANSWER, home)
            wait.add(until - since - ran, until)
            continue
        if (sample := samples.get(thread)) is None:
            sample = samples[thread] = Computing(thread, home, names.STALL_COMPUTE, since, resolution)
        sample.attributes[names.GC_UNTIMED] = sum([generation["collections"] for generation in gc.get_stats()])
        # Threads that take turns keep the sampler out too, though none of them keeps the GIL.
        is_native = ran > (until - since) // 2 or is_at_a_bare_call(glimpse)
        sample.count(glimpse, ran, is_native, 0, was_kept=True)
        sample.process_cpu, sample.elapsed = sample.process_cpu + ran, sample.elapsed + until - since
        sample.add(ran, until)
    for each in (*samples.values(), *waits.values()):
        each.close()
    return accounted
