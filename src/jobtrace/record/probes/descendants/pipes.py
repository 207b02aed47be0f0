"""Finds which stage limits a pipe. It can change: `sort` waits for its input first, and then the others wait for it."""

from jobtrace.core import stage_names
from jobtrace.record.probes.descendants.processes import RUNNING, VAGUE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.probes.descendants.stages import Stage

# How surely a stage that is seen in each state is holding the others up. A vague wait may be for the pipe.
HOLDS_UP = {
    RUNNING: 1.0,
    stage_names.DISK: 1.0,
    stage_names.TIMER: 0.9,
    stage_names.SOCKET: 0.9,
    stage_names.LOCK: 0.9,
    VAGUE: 0.6,
    stage_names.PIPE: 0.0,
}
_LOOKS_PER_VERDICT = 4
# A limit gives way only to a stage that holds the pipe up this much more.
_CLEAR_LEAD = 1.15
MAX_TURNS = 20


class Turn:
    """A period in which one stage was the limit, and the CPU time and the wait for a CPU that it had then."""

    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.cpu = self.cpu_wait = 0


class Pipe:
    def __init__(self, since: int) -> None:
        self.names: list[str] = []
        # For each stage that is left, since the last verdict: how much it held the others up, and its counters before.
        self._scores: dict[Stage, float] = {}
        self._counters: dict[Stage, tuple[int, int]] = {}
        self._since, self._looks = since, 0
        self._limit: Stage | None = None

    def add(self, stage: "Stage") -> None:
        """A shell starts them from left to right."""
        stage.pipe = self
        self.names.append(stage.name)
        self._scores[stage], self._counters[stage] = 0.0, (0, 0)

    def look(self, moment: int) -> None:
        for stage in self._scores:
            self._scores[stage] += stage.holds_up
        self._looks += 1
        if self._looks >= _LOOKS_PER_VERDICT:
            self._judge(moment)

    def remove(self, stage: "Stage", moment: int) -> None:
        self._judge(moment)
        del self._scores[stage], self._counters[stage]

    def _judge(self, moment: int) -> None:
        scores, before, limit = self._scores, self._counters, self._limit
        if self._looks:
            # Of equals, the one furthest upstream starves the rest.
            leader = max(scores, key=lambda stage: (scores[stage], stage.process.cpu - before[stage][0]))
            if limit not in scores or scores[leader] > _CLEAR_LEAD * scores[limit]:
                limit = leader
        if limit not in scores or moment <= self._since:
            return
        if limit is not self._limit and len(limit.turns) <= MAX_TURNS:
            limit.turns.append(Turn(max(self._since, limit.start)))
        turn = limit.turns[-1]
        turn.end = moment
        turn.cpu += limit.process.cpu - before[limit][0]
        turn.cpu_wait += limit.process.cpu_wait - before[limit][1]
        limit.limiting_ns += moment - max(self._since, limit.start)
        self._limit, self._since, self._looks = limit, moment, 0
        self._scores = dict.fromkeys(scores, 0.0)
        self._counters = {stage: (stage.process.cpu, stage.process.cpu_wait) for stage in scores}
