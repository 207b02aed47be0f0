"""Plays actors out in time. They share CPUs and the GIL as fluids do, and take slots in the order that they asked."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

_NEWTON_STEPS = 40


class Stint(NamedTuple):
    """Seconds on a CPU and seconds of waiting, mixed too finely to be told apart."""

    cpu: float
    idle: float


class Start(NamedTuple):
    actor: "Actor"


class Wait(NamedTuple):
    actor: "Actor"


@dataclass(eq=False)
class Machine:
    cores: float
    limit: float


@dataclass(eq=False)
class Process:
    machine: Machine
    # The CPUs that its Python threads can keep busy together.
    past_the_gil: float = math.inf
    # Its CPU time for each second of its actors': native threads and a pool's own make up the rest.
    weight: float = 1.0


@dataclass(eq=False)
class Slots:
    """A pool's workers, or an executor's room for steps."""

    names: tuple[str, ...]
    number: float
    # What a worker does before its first task.
    warm_up: Stint = Stint(0, 0)  # noqa: RUF009


@dataclass(eq=False)
class Actor:
    """A thread, a task, a step or a command."""

    process: Process
    script: list[Stint | Start | Wait] = field(default_factory=list)
    needs: "list[Actor]" = field(default_factory=list)
    slots: Slots | None = None


@dataclass(frozen=True)
class Conditions:
    cpus: Callable[[Machine], float] = lambda machine: min(machine.cores, machine.limit)
    workers: Callable[[Slots], float] = lambda slots: slots.number
    # The share of each CPU that other people's work leaves.
    available: float = 1.0
    has_gil: bool = True


@dataclass(eq=False)
class _Computing:
    process: Process
    density: float
    left: float
    resume: Iterator[None]
    rate: float = 1.0


def _stretch(demands: list[tuple[float, float]], supply: float) -> float:
    """How many times longer computing must take for these densities, with their weights, to fit the supply."""
    stretch = 1.0
    for _ in range(_NEWTON_STEPS):
        used = [(weight, density / (density * stretch + 1 - density)) for density, weight in demands]
        excess = sum([weight * share for weight, share in used]) - supply
        if excess <= supply * 1e-4:
            break
        stretch += excess / sum([weight * share * share for weight, share in used])
    return stretch


class Simulation:
    def __init__(self, conditions: Conditions) -> None:
        self._conditions = conditions
        self._now = 0.0
        self._order = count()
        self._ready: deque[Iterator[None]] = deque()
        self._current: Iterator[None] = iter(())
        self._sleeping: list[tuple[float, int, Iterator[None]]] = []
        self._computing: list[_Computing] = []
        self._ended: set[Actor] = set()
        self._waiting: dict[Actor, list[Iterator[None]]] = defaultdict(list)
        self._queued: dict[Slots, deque[Iterator[None]]] = defaultdict(deque)
        self._busy: dict[Slots, int] = defaultdict(int)
        self._warm: dict[Slots, int] = defaultdict(int)

    def seconds(self, top: Actor) -> float | None:
        """None if actors wait for each other for ever, as those of a damaged trace may."""
        self._ready.append(self._play(top))
        while True:
            while self._ready:
                self._current = self._ready.popleft()
                next(self._current, None)
            if top in self._ended:
                return self._now
            if not self._sleeping and not self._computing:
                return None
            self._advance()

    def _play(self, actor: Actor) -> Iterator[None]:
        """Each `yield` is a pause, from which whatever was waited for resumes it."""
        for needed in actor.needs:
            yield from self._wait(needed)
        slots = actor.slots
        if slots is not None:
            if self._busy[slots] >= max(1.0, self._conditions.workers(slots)):
                self._queued[slots].append(self._current)
                yield
            else:
                self._busy[slots] += 1
                if self._busy[slots] > self._warm[slots]:
                    self._warm[slots] += 1
                    yield from self._spend(slots.warm_up, Process(actor.process.machine))
        for step in actor.script:
            if isinstance(step, Stint):
                yield from self._spend(step, actor.process)
            elif isinstance(step, Start):
                self._ready.append(self._play(step.actor))
            else:
                yield from self._wait(step.actor)
        if slots is not None and self._queued[slots]:
            self._ready.append(self._queued[slots].popleft())
        elif slots is not None:
            self._busy[slots] -= 1
        self._ended.add(actor)
        self._ready += self._waiting.pop(actor, ())

    def _wait(self, actor: Actor) -> Iterator[None]:
        if actor not in self._ended:
            self._waiting[actor].append(self._current)
            yield

    def _spend(self, stint: Stint, process: Process) -> Iterator[None]:
        length = stint.cpu + stint.idle
        if stint.cpu > length / 1000:
            self._computing.append(_Computing(process, stint.cpu / length, length, self._current))
            yield
        elif length > 0:
            heapq.heappush(self._sleeping, (self._now + length, next(self._order), self._current))
            yield

    def _advance(self) -> None:
        self._set_rates()
        step = min([each.left / each.rate for each in self._computing], default=math.inf)
        step = min(step, self._sleeping[0][0] - self._now) if self._sleeping else step
        self._now += step
        for each in self._computing:
            each.left -= step * each.rate
        self._ready += [each.resume for each in self._computing if each.left <= 1e-9]
        self._computing = [each for each in self._computing if each.left > 1e-9]
        while self._sleeping and self._sleeping[0][0] <= self._now + 1e-9:
            self._ready.append(heapq.heappop(self._sleeping)[2])

    def _set_rates(self) -> None:
        conditions = self._conditions
        machines: dict[Machine, dict[Process, list[_Computing]]] = defaultdict(lambda: defaultdict(list))
        for each in self._computing:
            machines[each.process.machine][each.process].append(each)
        for machine, processes in machines.items():
            # A thread that waits for the GIL asks for no CPU meanwhile.
            turns = {
                process: _stretch([(each.density, 1) for each in own], process.past_the_gil)
                if conditions.has_gil and len(own) > 1
                else 1.0
                for process, own in processes.items()
            }
            demands = []
            for process, own in processes.items():
                turn = turns[process]
                demands += [(e.density * turn / (e.density * turn + 1 - e.density), process.weight / turn) for e in own]
            crowding = _stretch(demands, cpus := conditions.cpus(machine))
            if conditions.available < 1:
                # Threads that other people's work slows down use less of the limit.
                crowding = max(crowding, _stretch(demands, max(cpus, machine.cores)) / conditions.available)
            for process, own in processes.items():
                for each in own:
                    each.rate = 1 / (each.density * turns[process] * crowding + 1 - each.density)
