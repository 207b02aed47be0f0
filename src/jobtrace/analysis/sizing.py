"""The CPU and memory that a run should ask for."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from jobtrace.analysis import memory
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.replay.changes import Change
from jobtrace.analysis.replay.prediction import Replay
from jobtrace.analysis.results import SCHEMA
from jobtrace.analysis.rules.cpu.demand import cpu_seconds
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span
from jobtrace.core.summaries import stable_name

_CPU_COUNTS = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
# The request is the least that is within this share of the quickest.
_NEARLY_AS_QUICK = 0.04
# Room for a larger input, for the kernel's own pages, and for processes too brief to be measured.
_MEMORY_FACTOR, _MEMORY_EXTRA_MIB, _MEMORY_STEP_MIB = 1.2, 32, 16
_MOST_STEPS = 200


@dataclass
class StepSize:
    name: str
    cpu: float
    peak_memory_mib: float

    @property
    def memory_mib(self) -> int | None:
        return _with_room(self.peak_memory_mib)


@dataclass
class Size:
    name: str
    cpu: float
    peak_memory_mib: float
    # The predicted wall time for each number of CPUs.
    wall_by_cpu: dict[float, float] = field(default_factory=dict)
    steps: list[StepSize] = field(default_factory=list)
    # The limits that the run had, if any.
    cpu_limit: float | None = None
    memory_limit_mib: float | None = None
    runs: int = 1
    notes: list[str] = field(default_factory=list)

    @property
    def memory_mib(self) -> int | None:
        return _with_room(self.peak_memory_mib)

    @property
    def wasted_cpu(self) -> float | None:
        return None if self.cpu_limit is None else round(max(0.0, self.cpu_limit - self.cpu), 3)

    @property
    def wasted_memory_mib(self) -> float | None:
        if self.memory_limit_mib is None or self.memory_mib is None:
            return None
        return max(0.0, self.memory_limit_mib - self.memory_mib)

    def as_json(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            **vars(self),
            "memory_mib": self.memory_mib,
            "wasted_cpu": self.wasted_cpu,
            "wasted_memory_mib": self.wasted_memory_mib,
            "wall_by_cpu": [{"cpu": cpu, "wall_s": round(wall, 3)} for cpu, wall in self.wall_by_cpu.items()],
            "steps": [{**vars(step), "memory_mib": step.memory_mib} for step in self.steps],
        }


def _with_room(peak_mib: float) -> int | None:
    """None if no peak was measured: a limit that was guessed could kill the job."""
    if not peak_mib:
        return None
    return math.ceil((peak_mib * _MEMORY_FACTOR + _MEMORY_EXTRA_MIB) / _MEMORY_STEP_MIB) * _MEMORY_STEP_MIB


def at_least(cpus: float) -> float:
    return next((count for count in _CPU_COUNTS if count >= cpus * (1 - _NEARLY_AS_QUICK)), math.ceil(cpus))


def size_of(run: AnalysedRun) -> Size:
    """For a run that has been explained. Where it had several machines, the figures are those of the neediest."""
    replay, trace = Replay(run), run.trace
    best = replay.predict(Change(cpus=_CPU_COUNTS[-1]))
    walls: dict[float, float] = {}
    enough = 0.0
    for count in _CPU_COUNTS:
        walls[count] = replay.predict(Change(cpus=count)).predicted_s
        if enough:
            break
        enough = count if walls[count] <= best.predicted_s * (1 + _NEARLY_AS_QUICK) else 0.0
    processes = run.with_role(names.PROCESS) or [trace.root]
    limits = [max(span.number(key) for span in processes) or None for key in (names.CPU_LIMIT, names.MEMORY_LIMIT)]
    peak = memory.peak_bytes(trace.spans)
    size = Size(trace.name, enough or _CPU_COUNTS[-1], round(peak / 2**20, 1), walls, _steps(run))
    size.cpu_limit, size.memory_limit_mib = limits[0], limits[1] and round(limits[1] / 2**20)
    size.notes = [] if best.is_supported else best.notes[:-1]
    if not any(key in span.attributes for span in trace.spans for key in (names.CPU_S, names.CHILD_CPU_S)):
        # The replay would find that a tenth of a CPU is enough.
        size.cpu, size.wall_by_cpu = size.cpu_limit or 1, {}
        size.notes = ["The trace has no CPU figures, so the request is only its limit, or else one CPU."]
        for step in size.steps:
            step.cpu = size.cpu
    if run.taken.get("oom_killed") or run.taken.get("memory_pressure"):
        size.peak_memory_mib = max(size.peak_memory_mib, 2.0 * (size.memory_limit_mib or 0))
        size.notes.append("The run met its memory limit, so its need is unknown. Twice the limit is a first guess.")
    if peak and (unmeasured := memory.unmeasured_children(trace)):
        longest = max(unmeasured, key=lambda span: span.seconds)
        others = f" and {fmt.count(len(unmeasured) - 1, 'other command')}" * (len(unmeasured) > 1)
        size.notes.append(f"The memory of {longest.name}{others} wasn't measured, so the peak may be higher.")
    if (cores := min(span.number(names.CPU_COUNT, math.inf) for span in processes)) <= size.cpu:
        size.notes.append(f"The job could use {fmt.count(cores, 'CPU')}. With more workers, it might use more.")
    return size


def _steps(run: AnalysedRun) -> list[StepSize]:
    alike: dict[str, list[Span]] = defaultdict(list)
    for step in run.with_role(names.STEP):
        alike[stable_name(step.name)].append(step)
    return [
        StepSize(name, max(_step_cpus(run, step) for step in steps), max(_step_memory(run, step) for step in steps))
        for name, steps in list(alike.items())[:_MOST_STEPS]
    ]


def _step_cpus(run: AnalysedRun, step: Span) -> float:
    """The CPUs that it kept busy while it ran, and wasn't waiting for one."""
    workers = [span for span in run.trace.breadth_first([step]) if span.role == names.PROCESS]
    cpu = sum(cpu_seconds(run, worker) for worker in workers) or step.number(names.CPU_S)
    longest = max(workers or [step], key=lambda span: span.seconds)
    return at_least(cpu / max(0.1, longest.seconds - longest.number(names.CPU_WAIT_S)))


def _step_memory(run: AnalysedRun, step: Span) -> float:
    """A step that has no process of its own needs what the process that runs it does."""
    peak = memory.peak_bytes(run.trace.breadth_first([step])) or memory.peak_bytes([run.process_of(step) or step])
    return round(peak / 2**20, 1)


def largest(sizes: list[Size]) -> Size:
    """What would have done for all of these runs. The first is the latest."""
    found = sizes[0]
    steps: dict[str, StepSize] = {}
    for step in (step for size in sizes for step in size.steps):
        known = steps.setdefault(step.name, step)
        known.cpu, known.peak_memory_mib = max(known.cpu, step.cpu), max(known.peak_memory_mib, step.peak_memory_mib)
    found.cpu, found.steps = max(size.cpu for size in sizes), list(steps.values())
    found.peak_memory_mib = max(size.peak_memory_mib for size in sizes)
    return found
