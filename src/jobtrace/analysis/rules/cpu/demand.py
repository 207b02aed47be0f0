"""How many of the job's own threads wanted a CPU at once, against how many CPUs it had."""

import heapq
from operator import attrgetter
from typing import NamedTuple

from jobtrace.analysis.graph.pools import usable_cores
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# A process that used less than this share of the busiest one's CPU time only watched the others.
_BUSY_SHARE = 0.5
# Using this much of its cores, the run is itself what keeps them busy.
_SATURATED_SHARE = 0.7
_ALONE_SHARE = 0.85
_ENTRIES_LOOKED_AT = 1000


class Demand(NamedTuple):
    # The process that waited most, and the busy ones beside it, itself among them.
    process: Span
    workers: list[Span]
    threads: int
    cpus: float
    # The CPUs that they kept busy while that process lived.
    used: float

    @property
    def has_native_threads(self) -> bool:
        return any(worker.number(names.NATIVE_THREADS) for worker in self.workers)

    @property
    def extra_runnable_s(self) -> float:
        """For how long the workers' threads wanted a CPU, in all, beyond one thread's worth."""
        wanted = (each.number(names.RUNNABLE_THREADS, _threads(each)) * each.seconds for each in self.workers)
        return sum(wanted) - self.process.seconds

    @property
    def fills_its_cpus(self) -> bool:
        return self.used >= _SATURATED_SHARE * self.process.number(names.CPU_COUNT)

    @property
    def is_own_queue(self) -> bool:
        """Whether it had several CPUs to itself. Then it waits only because it has so much to compute."""
        return self.cpus >= 2 and self.used >= _ALONE_SHARE * self.process.number(names.CPU_COUNT)

    @property
    def supply(self) -> str:
        is_limit = self.cpus == self.process.number(names.CPU_LIMIT)
        return f"a limit of {self.cpus:g} CPU" if is_limit else fmt.count(self.cpus, "CPU")


def cpu_seconds(run: AnalysedRun, process: Span) -> float:
    """A terminated worker's last figure is out of date. Its parent read the final one."""
    spawn = run.trace.parent(process)
    is_cut_short = names.CPU_S not in process.attributes and spawn is not None and spawn.role == names.SPAWN
    reaped = spawn.number(names.CHILD_CPU_S) if spawn is not None and is_cut_short else 0.0
    return max(process.number(names.PROCESS_CPU_S), reaped)


def _threads(process: Span) -> int:
    native = process.number(names.NATIVE_THREADS)
    return round(max(1.0, native, min(native + 1, process.number(names.RUNNABLE_THREADS) + 0.4)))


def _rate_beside(child: Span, parent: Span, rate: float) -> float:
    """What a parent computes before it starts its workers, or after they end, doesn't make it one of them."""
    alone_s = max(0.0, parent.seconds - child.seconds)
    return max(0.0, rate * parent.seconds - alone_s) / (child.seconds or parent.seconds)


def behind(run: AnalysedRun, waits: list[Entry]) -> Demand | None:
    """The demand on the machine where most of these waits for a CPU were."""
    waits = heapq.nlargest(_ENTRIES_LOOKED_AT, waits, key=attrgetter("seconds"))
    process = run.trace.by_id[
        ranked(waits, lambda entry: (run.process_of(entry.within) or run.trace.root).span_id)[0][0]
    ]
    if process.role != names.PROCESS or not process.number(names.CPU_COUNT):
        return None
    machine, middle = (process.text(names.HOST_NAME), process.text(names.POD_NAME)), (process.start + process.end) // 2
    commands = [spawn for spawn in run.with_role(names.SPAWN) if not run.trace.children(spawn)]
    rates = [
        (span, (span.number(names.CHILD_CPU_S) or cpu_seconds(run, span)) / span.seconds)
        for span in (*run.with_role(names.PROCESS), *commands)
        if span.start <= middle < span.end and (span.text(names.HOST_NAME), span.text(names.POD_NAME)) == machine
    ]
    parents = {span.span_id for span in run.trace.ancestors(process)}
    beside = [(span, _rate_beside(process, span, rate) if span.span_id in parents else rate) for span, rate in rates]
    least = _BUSY_SHARE * max((rate for _, rate in beside), default=0.0)
    workers = [span for span, rate in beside if rate >= least]
    return Demand(process, workers, sum(map(_threads, workers)), usable_cores(process), sum(rate for _, rate in rates))
