"""A run's seconds by part, such as a line, a statement or a server, and by the cause that took them."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.rules.db import queries
from jobtrace.analysis.rules.io import remote_calls
from jobtrace.analysis.rules.places import calling_line, costliest_origin
from jobtrace.core import formatting as fmt
from jobtrace.core import names, network_names, stage_names
from jobtrace.core.model import Span
from jobtrace.core.stages import command_name

_FAMILIES = {
    **dict.fromkeys((names.DB, names.DB_CONNECT), names.DB),
    **dict.fromkeys((names.STARTUP, names.IMPORTS, names.EXIT), names.STARTUP),
    **dict.fromkeys((names.STALL_SOCKET, names.NETWORK), names.NETWORK),
    **dict.fromkeys((names.STALL_GC, names.STALL_NATIVE), names.COMPUTE),
    names.STALL_GIL: names.CPU_WAIT,
}


@dataclass(eq=False)
class Cell:
    """The seconds that one cause took at one part of one run. The cause is "" if no rule took them."""

    family: str
    part: str
    # What stays the same if the part moves: a line's function, or a call's route.
    likeness: str
    cause: str
    seconds: float = 0.0
    # The seconds that nothing in the other run has been matched with.
    left: float = 0.0
    is_shared: bool = False
    # Whether both runs compute in its function. A brief run's few looks may well miss one of the lines.
    is_in_shared_function: bool = False
    is_side_effect: bool = False
    # What was taken off `left` for work of another kind in the other run.
    offset: float = 0.0
    entries: list[Entry] = field(default_factory=list)

    @property
    def is_collecting(self) -> bool:
        return any(entry.span.text(names.STALL) == names.STALL_GC for entry in self.entries[:1])

    @property
    def caller(self) -> str:
        """For calls, the job's function that made them, if that is known."""
        call = costliest_origin(self.entries) if self.entries and self.entries[0].category in names.CALLS else None
        return fmt.function_in(calling_line(call)) if call else ""


def locate(span: Span, category: str) -> tuple[str, str, str]:
    kind = span.text(names.STALL) if category in (names.BLOCKED, names.COMPUTE) else ""
    family = _FAMILIES.get(kind or category, kind or category)
    if span.role == names.SAMPLE and family != names.CPU_WAIT:
        function = span.text(names.CODE_FUNCTION)
        return family, f"{fmt.place(span)} {function} {kind == names.STALL_GC}", function
    if span.role == names.SPAWN and family in (names.COMPUTE, names.BLOCKED):
        # Which of a pipe's busy stages seems to be its limit may differ from run to run.
        pipe = " | ".join(fmt.texts(span, stage_names.PIPELINE))
        return names.SPAWN, command_name(span), pipe
    if span.role == names.POOL_QUEUE:
        return family, span.name, names.POOL_QUEUE
    if category == names.NETWORK:
        return family, remote_calls.operation(span), span.text(network_names.ROUTE) or span.name
    if category == names.IMPORTS:
        return family, (span.text(names.MODULE) or span.name).partition(".")[0], ""
    return family, queries.text_of(span) if category == names.DB else category, ""


def cells_of(run: AnalysedRun) -> list[Cell]:
    causes = {entry: cause for cause, entries in run.taken.items() for entry in entries}
    cells: dict[tuple[str, str, str, str], Cell] = {}
    for entry in run.ledger.entries:
        if entry.seconds > 0:
            key = *locate(entry.span, entry.category), causes.get(entry, "")
            cell = cells.get(key) or cells.setdefault(key, Cell(*key))
            cell.seconds = cell.left = cell.seconds + entry.seconds
            cell.entries.append(entry)
    return list(cells.values())


def left_of(cells: list[Cell]) -> float:
    return sum([cell.left for cell in cells])


def seconds_of(cells: list[Cell]) -> float:
    return sum([cell.seconds for cell in cells])


def pairs(ours: list[Cell], theirs: list[Cell], key: Callable[[Cell], Hashable]) -> list[tuple[list[Cell], list[Cell]]]:
    groups: dict[Hashable, tuple[list[Cell], list[Cell]]] = defaultdict(lambda: ([], []))
    for side, cells in enumerate((ours, theirs)):
        for cell in cells:
            groups[key(cell)][side].append(cell)
    return list(groups.values())
