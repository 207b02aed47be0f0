"""The facts about where a run ran that can make it slower than another."""

from collections import defaultdict
from collections.abc import Callable

from jobtrace import conventions as names
from jobtrace.analysis import queries, rules, words
from jobtrace.analysis.case import Case
from jobtrace.analysis.results import Change
from jobtrace.model import Span

_FACTS: dict[str, Callable[[Span], str]] = {
    "CPU limit": lambda span: f"{limit:g}" if (limit := span.number(names.CPU_LIMIT)) else "none",
    "CPUs": lambda span: span.text(names.CPU_COUNT),
    "memory limit": lambda span: words.size(limit) if (limit := span.number(names.MEMORY_LIMIT)) else "none",
    "Python": lambda span: span.text(names.PYTHON_VERSION),
    "operating system": lambda span: span.text("os.type"),
}


def changes(a: Case, b: Case) -> list[Change]:
    before, after = _facts(a), _facts(b)
    found = [
        Change(what, before.get(what) or "none", after.get(what) or "none")
        for what in {**before, **after}
        if before.get(what) != after.get(what)
    ]
    trips_a, trips_b = _round_trips(a), _round_trips(b)
    for what in sorted(trips_a.keys() & trips_b.keys()):
        quicker, slower = sorted((trips_a[what], trips_b[what]))
        if slower > 2 * quicker + 0.0005:
            found.append(Change(what, words.duration(trips_a[what]), words.duration(trips_b[what])))
    return found


def _facts(case: Case) -> dict[str, str]:
    processes = case.with_role(names.PROCESS) or [span for span in [case.trace.root] if span.text(names.CPU_COUNT)]
    facts = {
        what: ", ".join(sorted({fact(process) for process in processes} - {""})[:5]) or "unknown"
        for what, fact in _FACTS.items()
    }
    for environment in rules.hooks("environment"):
        facts.update(environment(case))
    return facts


def _round_trips(case: Case) -> dict[str, float]:
    by_owner = defaultdict(list)
    for span in queries.statements(case.trace):
        if span.text(names.SERVER_ADDRESS):
            by_owner[span.text(names.DB_OWNER)].append(span)
    return {
        "database round trip" + (f" ({owner})" if owner else ""): queries.round_trip_seconds(spans)
        for owner, spans in by_owner.items()
        # A few statements say more about themselves than about the trip.
        if queries.calls(spans) >= 5
    }
