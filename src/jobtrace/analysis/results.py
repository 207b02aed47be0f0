"""What `explain` and `diff` return. The JSON made here is a public contract: add keys, never change one."""

from dataclasses import dataclass, field, replace
from typing import Any

from jobtrace.core.formatting import duration

SCHEMA = 1
# A finding is reported when it costs this share of the run, and this many seconds.
REPORTED_SHARE = 0.1
REPORTED_SECONDS = 0.5
# A smaller one is listed from this share on.
LISTED_SHARE = 0.02
_NO_SAVING_S = 0.001
_ENDINGS = {
    "error": "failed, so it may not have done the same work",
    "unknown": "may have failed: its exit code is unknown",
    "running": "is still running",
}


@dataclass
class Remedy:
    """One thing to do. Its saving stands where the text has "{saving}", or else follows a text with no full stop."""

    id: str
    text: str
    saves_s: float | None = None
    # Whether `saves_s` is the most that it can save, rather than an estimate.
    is_bound: bool = True
    # What it stands for, such as {"cpus": 2}.
    change: dict[str, Any] = field(default_factory=dict)
    # Whether it shortens the work that was waited for, such as a lock's holder, which a replay leaves as it was.
    mends_other_work: bool = False

    @property
    def sentence(self) -> str:
        if self.saves_s is None:
            return self.text.removesuffix(".") + "."
        if self.saves_s < _NO_SAVING_S and not self.text.endswith("."):
            return f"{self.text}, though a replay of this run finds no saving from that alone."
        text = self.text if self.text.endswith(".") else self.text + ": that saves {saving}."
        return text.replace("{saving}", f"{'up to' if self.is_bound else 'about'} {duration(self.saves_s)}")

    def as_json(self) -> dict[str, Any]:
        saves_s = None if self.saves_s is None else round(self.saves_s, 6)
        return {"id": self.id, "text": self.sentence, "change": self.change, "saves_s": saves_s}


@dataclass
class Finding:
    cause: str
    seconds: float
    subject: str
    evidence: str
    remedies: list[Remedy]
    # The spans that hold most of the seconds, costliest first. In a diff, they are run B's.
    span_ids: list[str] = field(default_factory=list)
    # Figures behind the words, such as what each piece of advice would save.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_routine(self) -> bool:
        """Whether this is just what the job's work takes. `explain` only notes it, and `diff` still compares it."""
        return bool(self.details.get("is_routine"))

    @property
    def how(self) -> str:
        """In a diff, what differs about its calls, tasks or functions."""
        return str(self.details.get("how", ""))

    @property
    def advice(self) -> str:
        return " ".join(remedy.sentence for remedy in self.remedies)

    def reword(self, remedy_id: str, text: str) -> None:
        """Say one remedy in a system's own terms, if the finding has it."""
        self.remedies = [replace(each, text=text) if each.id == remedy_id else each for each in self.remedies]

    def as_json(self) -> dict[str, Any]:
        remedies = [remedy.as_json() for remedy in self.remedies]
        return {**vars(self), "seconds": round(self.seconds, 6), "advice": self.advice, "remedies": remedies}


@dataclass
class Explanation:
    trace_id: str
    name: str
    status: str
    wall_s: float
    # Seconds for every category, summing to wall_s.
    ledger: dict[str, float]
    # Those that cost enough to report, costliest first.
    findings: list[Finding]
    # Those that cost less, or are routine.
    minor_findings: list[Finding]
    # The usual suspects that are innocent here, such as "database: 2% of the run".
    ruled_out: list[str]
    # What could not be measured, and how to measure it.
    notes: list[str]
    # For each span on the critical path, the stretches (start and end) in which it was the innermost one there.
    critical_path: dict[str, list[tuple[int, int]]]
    # If the status is an error, the span that made it so and what it says.
    failure: str | None = None

    def as_json(self) -> dict[str, Any]:
        return _shared_json(self.trace_id, self.name, self.wall_s, self.ledger, self.findings) | {
            "status": self.status,
            "failure": self.failure,
            "ruled_out": self.ruled_out,
            "notes": self.notes,
        }


@dataclass
class Step:
    """The critical-path seconds of one part of two runs."""

    name: str
    a_s: float
    b_s: float

    @property
    def seconds(self) -> float:
        return self.b_s - self.a_s


@dataclass
class Change:
    """A difference between two runs' environments."""

    what: str
    a: str
    b: str


@dataclass
class Comparison:
    """Seconds are B's minus A's, so a saving is negative."""

    a: Explanation
    b: Explanation
    # Ranked by how much of the difference they explain.
    findings: list[Finding]
    steps: list[Step]
    changes: list[Change]

    @property
    def wall_s(self) -> float:
        return self.b.wall_s - self.a.wall_s

    @property
    def ledger(self) -> dict[str, float]:
        return {category: seconds - self.a.ledger[category] for category, seconds in self.b.ledger.items()}

    @property
    def notes(self) -> list[str]:
        """A note that holds for one run only says which."""
        a, b = self.a.notes, self.b.notes
        own = [note if note in a and note in b else f"{'AB'[note in b]}: {note}" for note in dict.fromkeys(a + b)]
        return [*self.warnings, *own]

    @property
    def warnings(self) -> list[str]:
        """A run that didn't do all its work is no quicker for that."""
        runs = (("A", self.a), ("B", self.b))
        return [f"{label} {_ENDINGS[run.status]}." for label, run in runs if run.status in _ENDINGS]

    def as_json(self) -> dict[str, Any]:
        return _shared_json(self.b.trace_id, self.b.name, self.wall_s, self.ledger, self.findings) | {
            "a": {"trace_id": self.a.trace_id, "wall_s": self.a.wall_s, "status": self.a.status},
            "b": {"trace_id": self.b.trace_id, "wall_s": self.b.wall_s, "status": self.b.status},
            "steps": [{**vars(step), "seconds": step.seconds} for step in self.steps],
            "changes": [vars(change) for change in self.changes],
            "ruled_out": [],
            "notes": self.notes,
        }


def _shared_json(
    trace_id: str, name: str, wall_s: float, ledger: dict[str, float], findings: list[Finding]
) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "trace_id": trace_id,
        "name": name,
        "wall_s": wall_s,
        "ledger": {category: round(seconds, 9) for category, seconds in ledger.items()},
        "findings": [finding.as_json() for finding in findings],
    }
