"""A run's wall time after a change, with a range that says how far the trace supports it."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from jobtrace.analysis.graph.samples import Lane, lane_of
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.replay.changes import Change, Latencies, PeerWaits, Removal
from jobtrace.analysis.replay.model import Model
from jobtrace.analysis.replay.simulation import Conditions, Simulation, Stint
from jobtrace.analysis.replay.stints import Adjust
from jobtrace.analysis.results import SCHEMA
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import JobtraceError

# The range is at least this share of the prediction, and this share of the change.
_NOISE, _DOUBT = 0.04, 0.1
_POOR_FIT = 0.2
_NOTABLE = 0.1


@dataclass
class Prediction:
    wall_s: float
    predicted_s: float
    low_s: float
    high_s: float
    notes: list[str]
    is_supported: bool

    def as_json(self) -> dict[str, Any]:
        figures = {key: round(value, 6) if isinstance(value, float) else value for key, value in vars(self).items()}
        return {"schema": SCHEMA, **figures}


class Replay:
    """The run as it was is played first. What that misses is carried into every prediction, and into its range."""

    def __init__(self, run: AnalysedRun) -> None:
        self._run, self._wall_s = run, run.trace.wall_s
        self._on_path = _held_up(run)
        self._peer_waits = PeerWaits(run)
        self._model = self._modelled(lambda need: Stint(need.cpu, need.idle))
        self._conditions = Conditions()
        self._played_s = Simulation(self._conditions).seconds(self._model.top) or 0.0
        missing = self._wall_s - self._played_s
        is_limited = any(machine.limit < machine.cores for machine in self._model.machines.values())
        if (
            not is_limited
            and self._played_s
            and min(missing, run.ledger.totals[names.CPU_WAIT]) > _NOISE * self._wall_s
        ):
            self._find_neighbours_share(self._played_s + min(missing, run.ledger.totals[names.CPU_WAIT]))

    @property
    def cpus(self) -> float | None:
        """What the run had, on its smallest machine."""
        known = [min(machine.cores, machine.limit) for machine in self._model.machines.values()]
        return min(filter(math.isfinite, known), default=None)

    def _modelled(self, adjust: Adjust) -> Model:
        return Model(self._run.graph, self._on_path, lambda need: adjust(self._peer_waits.adjust(need)))

    def _find_neighbours_share(self, wanted_s: float) -> None:
        low, high = 0.01, 1.0
        for _ in range(8):
            self._conditions = Conditions(available=(low + high) / 2)
            self._played_s = Simulation(self._conditions).seconds(self._model.top) or 0.0
            middle = self._conditions.available
            low, high = (middle, high) if self._played_s > wanted_s else (low, middle)

    def predict(self, change: Change, is_checked: bool = True) -> Prediction:
        """With `is_checked`, a pool or a server that the run doesn't have is an error."""
        run, wall_s = self._run, self._wall_s
        latencies, removal = Latencies(run, change.latency_ms), Removal(run, change)
        if is_checked:
            self._check(change, latencies)
        model = self._model
        if latencies.trips or removal.entries or change.spares:
            model = self._modelled(lambda need: latencies.adjust(need, removal.adjust(need)))
        conditions = replace(self._conditions, cpus=change.cpus_of, workers=change.workers_of)
        conditions = replace(conditions, has_gil="gil_contention" not in change.without)
        if "cpu_contention" in change.without:
            conditions = replace(conditions, available=1.0)
        played_s = Simulation(conditions).seconds(model.top)
        predicted = wall_s if played_s is None or not self._played_s else wall_s * played_s / self._played_s
        if played_s is not None and predicted > played_s:
            predicted -= (predicted - played_s) * self._relief(change)
        # Some causes, such as a pool's own work, lie between the actors.
        unplayed = total(removal.entries) - removal.removed_s
        predicted = max(0.0, predicted - unplayed) if unplayed > removal.removed_s else predicted
        if "task_overhead" in change.without:
            # The replay keeps the pace of folded tasks, and this cause is what is left once their work is taken off.
            predicted = min(predicted, max(0.0, wall_s - total(run.taken.get("task_overhead", ()))))
        doubts = self._doubts(change)
        doubt = sum(share for share, _ in doubts)
        spread = _NOISE * predicted + _DOUBT * min(abs(predicted - wall_s), predicted) + doubt * max(predicted, wall_s)
        notes = [text for share, text in doubts if share >= _NOTABLE] + self._assumptions(change, latencies)
        if doubt >= _POOR_FIT:
            notes.insert(0, "This trace can't support a prediction: take the figure as a guess.")
        return Prediction(wall_s, predicted, max(0.0, predicted - spread), predicted + spread, notes, doubt < _POOR_FIT)

    def _relief(self, change: Change) -> float:
        """A limit holds back the bursts that a sample hides, so the replay is too quick. A higher one lifts that."""
        now = self.cpus
        if change.cpus is None or now is None or not now < min(1.0, change.cpus):
            return 0.0
        return 1 - max(0.0, 1 / change.cpus - 1) / (1 / now - 1)

    def _check(self, change: Change, latencies: Latencies) -> None:
        pools = sorted({name for slots in self._model.slots for name in slots.names})
        for name in change.workers.keys() - {"", *pools}:
            raise JobtraceError(f"the run has no pool named {name!r}; it has: {', '.join(pools[:20]) or 'none'}")
        for name in change.latency_ms.keys() - {"", *latencies.matched}:
            known = ", ".join(latencies.servers[:20]) or "none"
            raise JobtraceError(f"the run called no server named {name!r}; it called: {known}")

    def _doubts(self, change: Change) -> list[tuple[float, str]]:
        """Each with the share of the run that it concerns."""
        run, wall_s = self._run, self._wall_s or 1
        unexplained = run.ledger.totals[names.UNEXPLAINED] / wall_s
        misfit = abs(self._played_s - self._wall_s) / wall_s
        found = [
            (misfit, f"Replayed without a change, the run takes {fmt.duration(self._played_s)}."),
            (unexplained, f"{unexplained:.0%} of the run is unexplained, and is taken to stay as it is."),
        ]
        if held := _for_room_s(run) / wall_s:
            found.append((held, "Tasks' waits for room in a queue are taken to stay as long as they were."))
        lacks_only_a_code = run.trace.status == "unknown" and not run.trace.root.text(names.REPLACED_BY)
        if run.trace.status != "ok" and not lacks_only_a_code:
            found.append((_POOR_FIT, f"The run's status is {run.trace.status}, so it may not show all of the work."))
        if change.cpus is not None and not any(names.CPU_S in span.attributes for span in run.trace.spans):
            found.append((_POOR_FIT, "The trace has no CPU figures."))
        if change.workers and not self._model.slots:
            found.append((_POOR_FIT, "The run has no pool, and no steps that ran beside their launcher."))
        if change.workers and (locked := total(run.taken.get("lock_wait", ())) / wall_s):
            found.append((locked, "Waits for a lock are taken to stay as long, though more workers lengthen them."))
        if change.cpus is not None and (spinning := total(run.taken.get("oversubscription", ())) / wall_s):
            found.append((spinning / 2, "Too many threads waste CPU time, which is replayed as if it were work."))
        return found

    def _assumptions(self, change: Change, latencies: Latencies) -> list[str]:
        cores = min(machine.cores for machine in self._model.machines.values())
        notes = [
            f"A round trip to {server} takes {fmt.duration(now)} now, going by its quicker calls."
            for server, (now, _) in list(latencies.trips.items())[:5]
        ]
        if change.latency_ms and not latencies.trips:
            notes.append("The run called no server, so latency changes nothing.")
        if change.cpus is not None and change.cpus > cores:
            notes.append(
                f"The job could use {fmt.count(cores, 'CPU')}. It is taken to start no more workers than it did."
            )
        if change.workers and any(self._run.ledger.totals[each] > _NOTABLE * self._wall_s for each in names.CALLS):
            notes.append("Servers are taken to answer as quickly with any number of workers.")
        if any(slots.number == 1 < change.workers_of(slots) for slots in self._model.slots):
            notes.append(
                "With one worker the tasks never met. They are taken to share no lock, and to need the GIL to compute."
            )
        notes += [f"The run has no {cause}." for cause in change.without if not self._run.taken.get(cause)]
        return notes


def _for_room_s(run: AnalysedRun) -> float:
    """The most that a pool's worker or an event loop waited to put things in a queue. The replay has no queues."""
    by_lane: dict[Lane | None, float] = defaultdict(float)
    for sample in run.with_role(names.SAMPLE):
        is_put = sample.text(names.CODE_CALL) == "queue.Queue.put" and lane_of(sample) in run.relations.tasks_by_lane
        if (is_put and sample.text(names.AWAITED)) or sample.text(names.QUEUING_FOR) == "room":
            by_lane[lane_of(sample)] += sample.number(names.TOTAL_S)
    return max(by_lane.values(), default=0.0)


def _held_up(run: AnalysedRun) -> set[str]:
    found: set[str] = set()
    for entry in run.ledger.entries:
        if entry.seconds > entry.within.seconds / 20:
            for span in (entry.within, *run.trace.ancestors(entry.within)):
                if span.span_id in found:
                    break
                found.add(span.span_id)
    return found - _ended_by_the_way(run)


def _ended_by_the_way(run: AnalysedRun) -> set[str]:
    """Daemon threads that the path only touched, because they ended while their starter waited for something else."""
    joined = {sample.text(names.AWAITED_THREAD) for sample in run.with_role(names.SAMPLE)}
    found = set()
    for thread in run.with_role(names.THREAD):
        if thread.flag(names.DAEMON) and thread.text(names.THREAD_ID) not in joined:
            inside = run.trace.breadth_first([thread])
            held = sum(end - start for span in inside for start, end in run.ledger.path.get(span.span_id, ()))
            if held < (thread.end - thread.start) / 50:
                found.add(thread.span_id)
    return found
