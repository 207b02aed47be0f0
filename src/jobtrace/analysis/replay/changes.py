"""What can be changed in a replay, and what each change does to the conditions and to the needs of the work."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from jobtrace.analysis.graph.calls import calls_in, is_wait_for_peers, mean_seconds, server, trip_to_server
from jobtrace.analysis.graph.relations import busy_seconds, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.replay.simulation import Machine, Slots, Stint
from jobtrace.analysis.replay.stints import Need
from jobtrace.core import names
from jobtrace.core.model import Span

# The simulation makes these waits anew, so they are taken away by changing its conditions. It lends no connections.
_SIMULATED = ("cpu_throttled", "cpu_contention", "oversubscription", "gil_contention", "pool_queue")
# Trips of a connection that was opened too quickly to count them: TCP, the offer of TLS, and the log-in.
_TRIPS_TO_CONNECT = 3
# Below this, a call's time is the two ends' own work, and says nothing of how many trips it made.
_COUNTABLE_TRIP_S = 0.001


@dataclass(frozen=True)
class Change:
    cpus: float | None = None
    # By a pool's or a server's name, or under "" for all.
    workers: Mapping[str, int] = field(default_factory=dict)
    latency_ms: Mapping[str, float] = field(default_factory=dict)
    without: tuple[str, ...] = ()
    # Whether the time that lies directly in a span would no longer be spent.
    spares: Callable[[Span], bool] | None = None

    def cpus_of(self, machine: Machine) -> float:
        if self.cpus is not None:
            return self.cpus
        if {"cpu_contention", "oversubscription"} & set(self.without):
            return math.inf
        return machine.cores if "cpu_throttled" in self.without else min(machine.cores, machine.limit)

    def workers_of(self, slots: Slots) -> float:
        given = next((self.workers[name] for name in (*slots.names, "") if name in self.workers), None)
        return given or (math.inf if "pool_queue" in self.without else slots.number)


class Latencies:
    """A server's round trip is timed by its quicker calls, which do next to nothing else."""

    def __init__(self, run: AnalysedRun, wanted_ms: Mapping[str, float]) -> None:
        by_server = defaultdict(list)
        for span in run.trace.spans if wanted_ms else ():
            if own_category(span) in names.CALLS and span.text(names.SERVER_ADDRESS):
                by_server[server(span)].append(span)
        self.servers = sorted(by_server)
        self.matched: set[str] = set()
        # By server: its round trip now, and the one wanted.
        self.trips: dict[str, tuple[float, float]] = {}
        for address, spans in by_server.items():
            labels = (address, spans[0].text(names.SERVER_ADDRESS), spans[0].text(names.DB_SYSTEM) or address, "")
            if (name := next((label for label in labels if label in wanted_ms), None)) is not None:
                self.matched.add(name)
                self.trips[address] = trip_to_server(spans), wanted_ms[name] / 1e3

    def added_seconds(self, span: Span, category: str) -> float:
        """How much longer a span's calls take in all. It is negative if the server comes closer."""
        if category not in names.CALLS or server(span) not in self.trips:
            return 0.0
        now, wanted = self.trips[server(span)]
        is_connect = category == names.DB_CONNECT
        trips = _TRIPS_TO_CONNECT if is_connect else 1
        if now >= _COUNTABLE_TRIP_S:
            # A statement makes two if it opens a transaction. The rest is the server's work.
            trips = min(int(mean_seconds(span) / now + 0.25), 10 if is_connect else 2)
        return calls_in(span) * trips * (wanted - now)

    def adjust(self, need: Need, stint: Stint) -> Stint:
        span = need.span
        if need.idle <= 0 or not (added_s := self.added_seconds(span, need.category)):
            return stint
        share = min(1.0, (need.cpu + need.idle) / (busy_seconds(span) or 1))
        if names.CPU_S in span.attributes:
            idle = busy_seconds(span) - span.number(names.CPU_S) - span.number(names.CPU_WAIT_S)
            share = min(1.0, need.idle / idle) if idle > 0 else share
        return Stint(stint.cpu, max(0.0, stint.idle + share * added_s))


class PeerWaits:
    """Ranks in lockstep all end with the slowest. So of their waits for each other, each needs only the least."""

    def __init__(self, run: AnalysedRun) -> None:
        ranks: dict[str, list[Span]] = defaultdict(list)
        for span in filter(is_wait_for_peers, run.trace.spans):
            ranks[(run.process_of(span) or span).span_id].append(span)
        waited = {rank: sum(map(busy_seconds, waits)) for rank, waits in ranks.items()}
        least = min(waited.values(), default=0.0)
        self._needed = {wait.span_id: least / (waited[rank] or 1) for rank, waits in ranks.items() for wait in waits}

    def adjust(self, need: Need) -> Need:
        share = self._needed.get(need.span.span_id)
        return need if share is None else need._replace(cpu=need.cpu * share, idle=need.idle * share)


class Removal:
    """Takes some causes' seconds away: where the critical path met them, and in like places beside it."""

    def __init__(self, run: AnalysedRun, change: Change) -> None:
        self.removed_s, self._spares = 0.0, change.spares
        self.entries = [
            entry
            for cause in change.without
            for entry in run.taken.get(cause, ())
            if cause not in _SIMULATED
            or entry.category == names.NETWORK
            or entry.span.text(names.POOL) == names.CONNECTION_POOL
        ]
        self._taken: dict[tuple[str, str], float] = defaultdict(float)
        self._whole: dict[tuple[str, str], float] = defaultdict(float)
        # What sets one task apart from its like is that task's alone.
        self._is_local = "straggler" in change.without
        # The gap before a process's next task is the time to move it there, whichever lines the ledger gave that to.
        moving = run.taken.get("serialization", []) if "serialization" in change.without else []
        tasks = [entry.within for entry in moving if entry.within.role == names.TASK]
        self._without_gaps = {task.name for task in tasks or (run.with_role(names.TASK) if moving else ())}
        for entry in run.ledger.entries if self.entries else ():
            self._whole[self._key(entry.span, entry.category, entry.within)] += entry.seconds
        for entry in self.entries:
            self._taken[self._key(entry.span, entry.category, entry.within)] += entry.seconds

    def _key(self, span: Span, category: str, within: Span) -> tuple[str, str]:
        return category, within.span_id if self._is_local else within.name if category == names.COMPUTE else span.name

    def adjust(self, need: Need) -> Stint:
        if self._spares is not None and self._spares(need.within):
            return Stint(0.0, 0.0)
        key = self._key(need.span, need.category, need.within)
        gone = min(1.0, self._taken[key] / self._whole[key]) if self._taken.get(key) else 0.0
        is_a_gap = need.category == names.QUEUE and need.within.text(names.POOL) == "processes"
        if is_a_gap and need.within.name in self._without_gaps:
            gone = 1.0
        self.removed_s += gone * (need.cpu + need.idle)
        return Stint(need.cpu * (1 - gone), need.idle * (1 - gone))
