"""Says how a cause came to differ between two runs: by more calls or slower ones, fewer workers, or which function."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from jobtrace.analysis.compare.cells import Cell, left_of, locate
from jobtrace.analysis.graph.relations import busy_seconds, is_fold, own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.results import Finding
from jobtrace.analysis.rules.db.queries import calls as number_of
from jobtrace.analysis.rules.io.remote_calls import PHASES, Group, summed
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

# A cell's family, and the name by which both runs know its part.
_Part = tuple[str, str]

_MOST_PARTS = 3
# A part is worth naming beside the largest if it has this share of that one's change.
_NOTABLE_SHARE = 0.25
# Times within this factor of each other are given as one. The calls in flight are less steady.
_ALIKE, _ALIKE_IN_FLIGHT = 1.15, 1.5
_CLEARLY = 1.5


def _part(family: str, part: str, likeness: str) -> _Part:
    """A line may move within its function, and a server may have a new address in each run."""
    return family, likeness if family in (names.COMPUTE, names.NETWORK) else part


class Workload:
    """All of a run's calls and tasks, since how many of them lie on the critical path is partly chance."""

    def __init__(self, run: AnalysedRun) -> None:
        self._run = run

    @cached_property
    def calls(self) -> dict[_Part, list[Span]]:
        return _calls_among(self._run.trace.spans)

    def tasks(self, function: str) -> list[Span]:
        return [task for task in self._run.with_role(names.TASK) if task.name == f"task {function}"]

    def calls_of(self, tasks: list[Span]) -> dict[_Part, list[Span]]:
        return _calls_among(self._run.trace.breadth_first(tasks))

    @cached_property
    def on_path(self) -> dict[_Part, float]:
        seconds: dict[_Part, float] = defaultdict(float)
        for entry in self._run.ledger.entries:
            if entry.category in (names.COMPUTE, names.BLOCKED):
                seconds[_part(*locate(entry.span, entry.category))] += entry.seconds
        return seconds


def _calls_among(spans: Iterable[Span]) -> dict[_Part, list[Span]]:
    found = defaultdict(list)
    for span in spans:
        if (category := own_category(span)) in names.CALLS and span.role != names.SAMPLE:
            found[_part(*locate(span, category))].append(span)
    return found


def how_it_changed(finding: Finding, cells: list[Cell], a: Workload, b: Workload) -> str:
    """A sentence or two for each of the parts among `cells` that changed most, or nothing."""
    if finding.cause in ("task_overhead", "serialization"):
        return " ".join(_of_pool(finding.subject, a, b))
    by_part: dict[_Part, list[Cell]] = defaultdict(list)
    # What another cause computes is mostly a library's doing, such as pickling.
    for cell in [cell for cell in cells if cell.family != names.COMPUTE or cell.cause == "hot_code"]:
        by_part[_part(cell.family, cell.part, cell.likeness)].append(cell)
    largest = sorted(by_part, key=lambda part: -left_of(by_part[part]))[:_MOST_PARTS]
    notable = [part for part in largest if left_of(by_part[part]) > _NOTABLE_SHARE * left_of(by_part[largest[0]])]
    return " ".join(sentence for part in notable for sentence in _of_part(part, a, b))


def _of_part(part: _Part, a: Workload, b: Workload) -> Iterator[str]:
    family, name = part
    if family == names.QUEUE:
        yield from _of_pool(name.removeprefix("queued "), a, b)
    elif family == names.SPAWN:
        yield _of_seconds(name, "held the run up", a.on_path[part], b.on_path[part])
    elif family == names.COMPUTE:
        # Computing that has no line may have been in this function.
        unplaced_s = max(a.on_path[family, ""], b.on_path[family, ""])
        if name and unplaced_s < _NOTABLE_SHARE * abs(a.on_path[part] - b.on_path[part]):
            yield _of_seconds(name, "computed", a.on_path[part], b.on_path[part])
    elif a.calls[part] or b.calls[part]:
        yield from _of_calls(a.calls[part], b.calls[part])


def _of_seconds(name: str, did: str, a_s: float, b_s: float) -> str:
    if not a_s or not b_s:
        seen, other = ("A", "B") if a_s else ("B", "A")
        return f"{name} {did} for {fmt.duration(a_s or b_s)} in {seen}, and was not seen in {other}."
    return f"{name} {did} for {fmt.duration(a_s)} in A and {fmt.duration(b_s)} in B."


def _of_calls(a: list[Span], b: list[Span]) -> Iterator[str]:
    call = (b or a)[0]
    category = own_category(call)
    label = fmt.shorten(call.name if category == names.DB_CONNECT else locate(call, category)[1], 80)
    if not a or not b:
        yield f"{label} is only in {'A' if a else 'B'}."
        return
    yield _of_numbers(label, "call", a, b)
    if _fail_unequally(a, b):
        yield f"Of those, {_failed(a):,.0f} failed in A and {_failed(b):,.0f} in B."
    rows = [sum(span.number(names.DB_ROWS) for span in own) for own in (a, b)]
    if min(rows) and not any(map(is_fold, a + b)) and not _are_alike(rows[0] / len(a), rows[1] / len(b)):
        yield f"They returned or changed {fmt.count(rows[0], 'row')} in A and {rows[1]:,.0f} in B."
    before, after = Group(a), Group(b)
    if before.bytes and after.bytes and (before.are_large or after.are_large):
        yield f"They moved {before.transfer} in A, and {after.transfer} in B."
    if phase := slower_phase(a, b):
        each = [fmt.duration(summed(own, phase) / number_of(own)) for own in (a, b)]
        yield f"Of each call, {PHASES[phase]} took {each[0]} in A and {each[1]} in B."
    there, here = before.in_flight, after.in_flight
    if max(there, here) > _ALIKE_IN_FLIGHT * min(there, here):
        yield f"They went about {there:.0f} at a time in A and {here:.0f} in B."


def slower_phase(a: list[Span], b: list[Span]) -> str:
    """The figure, such as that of the name's look-up, which accounts for most of how the calls' times differ."""
    extra_s = _each_s(b) - _each_s(a)
    grown = {phase: summed(b, phase) / number_of(b) - summed(a, phase) / number_of(a) for phase in PHASES}
    is_notable = not _are_alike(_each_s(a), _each_s(b))
    return next((phase for phase, seconds in grown.items() if is_notable and seconds / extra_s > 0.5), "")


def slower_calls(function: str, a: Workload, b: Workload) -> tuple[list[Span], list[Span]] | None:
    """Both runs' calls of one kind, if those are why the function's tasks take another time in B."""
    before, after = a.tasks(function), b.tasks(function)
    if not before or not after or _are_alike(_each_s(before), _each_s(after)):
        return None
    there, here = a.calls_of(before), b.calls_of(after)
    for part in sorted({*here, *there}):
        growth_s = _busy_s(here[part]) / number_of(after) - _busy_s(there[part]) / number_of(before)
        if growth_s / (_each_s(after) - _each_s(before)) > 0.5 or _fail_unequally(there[part], here[part]):
            return there[part], here[part]
    return None


def only_tasks_are_slower(function: str, a: Workload, b: Workload) -> bool:
    """Whether B gave as many tasks to as large a pool."""
    before, after = a.tasks(function), b.tasks(function)
    is_same = before and after and _workers(before) == _workers(after) and _are_alike(*map(number_of, (before, after)))
    return bool(is_same) and _each_s(after) > _CLEARLY * _each_s(before)


def _workers(tasks: list[Span]) -> float:
    return max(task.number(names.POOL_WORKERS) for task in tasks)


def _of_pool(function: str, a: Workload, b: Workload) -> Iterator[str]:
    before, after = a.tasks(function), b.tasks(function)
    if not before or not after:
        return
    yield _of_numbers(function, "task", before, after)
    if _workers(before) != _workers(after):
        yield f"Its pool had {fmt.count(_workers(before), 'worker')} in A and {_workers(after):,.0f} in B."
    if calls := slower_calls(function, a, b):
        yield from _of_calls(*calls)


def _failed(spans: list[Span]) -> float:
    return number_of([span for span in spans if span.error is not None])


def _fail_unequally(a: list[Span], b: list[Span]) -> bool:
    fewer, more = sorted((_failed(a), _failed(b)))
    return more > 2 * fewer + 1


def _of_numbers(label: str, thing: str, a: list[Span], b: list[Span]) -> str:
    numbers = "in both runs" if number_of(a) == number_of(b) else f"in A and {number_of(b):,.0f} in B"
    times = f"{fmt.time_each(_each_s(a))} each in A and {fmt.time_each(_each_s(b))} in B"
    if _are_alike(_each_s(a), _each_s(b)):
        times = f"about {fmt.time_each(_each_s(a + b))} each"
    return f"{label} has {fmt.count(number_of(a), thing)} {numbers}, of {times}."


def _busy_s(spans: list[Span]) -> float:
    return sum(map(busy_seconds, spans))


def _each_s(spans: list[Span]) -> float:
    return _busy_s(spans) / number_of(spans)


def _are_alike(one: float, other: float) -> bool:
    return max(one, other) <= _ALIKE * min(one, other)
