"""Seconds that grew only because something else did. They count with that cause."""

from jobtrace.analysis.compare.cells import Cell, left_of, pairs, seconds_of
from jobtrace.analysis.graph.relations import busy_seconds
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.rule import every_rule
from jobtrace.analysis.rules.cpu import demand
from jobtrace.analysis.rules.db import queries
from jobtrace.core import names

_MOSTLY = 0.75
_SURELY_RAN_S = 0.2
_MORE_COMPUTING = 2.5


def blame(slower: AnalysedRun, quicker: AnalysedRun, ours: list[Cell]) -> None:
    """`ours` are the slower run's cells, once they have been matched."""
    _blame_more_computing(slower, quicker, ours)
    _blame_allocating(ours)
    _blame_stragglers(ours)
    _blame_slower_lines(ours)
    _blame_own_queue(slower, ours)
    _blame_cold_sessions(slower, quicker, ours)


def _blame_more_computing(slower: AnalysedRun, quicker: AnalysedRun, ours: list[Cell]) -> None:
    """Threads wait for the GIL in step with how much they compute. Other processes would have computed as much."""
    waits = [cell for cell in ours if cell.cause == "gil_contention" and cell.left > 0]
    hot = {cell.likeness for cell in ours if cell.cause == "hot_code" and cell.left > cell.seconds / 2}
    for_their_own = [entry for cell in waits for entry in cell.entries if entry.span.text(names.CODE_FUNCTION) in hot]
    here, there = (
        sum(demand.cpu_seconds(run, process) for process in run.with_role(names.PROCESS)) for run in (slower, quicker)
    )
    if here > _MORE_COMPUTING * there > 0 and total(for_their_own) > seconds_of(waits) / 3:
        for cell in waits:
            cell.cause, cell.is_side_effect = "hot_code", True


def _blame_allocating(ours: list[Cell]) -> None:
    """A function that only one run spends time in sets the collector off there too. Both go when it is mended."""
    for own, _ in pairs([cell for cell in ours if cell.family == names.COMPUTE], [], lambda cell: cell.likeness):
        hot = [cell for cell in own if cell.cause == "hot_code"]
        collecting = [cell for cell in own if cell.cause == "gc_pauses"]
        if left_of(hot) > max(left_of(collecting) / _MOSTLY, _MOSTLY * seconds_of(hot)):
            for cell in collecting:
                cell.cause, cell.is_side_effect = "hot_code", True


def _blame_stragglers(ours: list[Cell]) -> None:
    """A straggler's finding leaves its line what an even split would. The other run may lack that too."""
    for own, _ in pairs(ours, [], lambda cell: (cell.family, cell.part)):
        rest = [cell for cell in own if cell.cause in ("blocked_call", "hot_code") and cell.left > 0]
        if left_of([cell for cell in own if cell.cause == "straggler"]) > left_of(rest):
            for cell in rest:
                cell.cause = "straggler"


def _blame_slower_lines(ours: list[Cell]) -> None:
    """Some causes empty the caches or wake threads without end. The same lines then take longer, or wait for a CPU."""
    effects = [cell for cell in ours if cell.cause == "cpu_contention" or _is_same_computing(cell)]
    grown = {name: left_of([cell for cell in ours if cell.cause == name]) for name in {cell.cause for cell in ours}}
    cause = max(
        sorted(grown.keys() & every_rule().keys() - {cell.cause for cell in effects}), key=grown.__getitem__, default=""
    )
    if cause and every_rule()[cause].costs_cpu and grown[cause] > _MOSTLY * left_of(effects):
        # What came with that computing goes with it.
        lines = [cell for cell in ours if cell.cause == "hot_code" and not cell.is_side_effect]
        if left_of([cell for cell in lines if _is_same_computing(cell)]) > _MOSTLY * left_of(lines):
            effects += [cell for cell in ours if cell.cause == "hot_code" and cell.is_side_effect]
        for cell in effects:
            cell.cause, cell.is_side_effect = cause, True


def _blame_own_queue(run: AnalysedRun, ours: list[Cell]) -> None:
    """A job that keeps its own CPUs busy waits for them in step with how much it computes."""
    waits = [cell for cell in ours if cell.cause == "cpu_contention" and cell.left > 0]
    hot = [cell for cell in ours if cell.cause == "hot_code" and not cell.is_side_effect]
    own = demand.behind(run, run.taken["cpu_contention"]) if waits and hot else None
    for cell in waits if own is not None and own.is_own_queue else ():
        moved = min(cell.left, cell.seconds * left_of(hot) / seconds_of(hot))
        ours.append(Cell(cell.family, cell.part, "", "hot_code", moved, moved, is_side_effect=True))
        cell.seconds, cell.left = cell.seconds - moved, cell.left - moved


def _blame_cold_sessions(slower: AnalysedRun, quicker: AnalysedRun, ours: list[Cell]) -> None:
    """A new connection's first statements fill its caches, so the same ones take longer at the same distance."""
    churn = [cell for cell in ours if cell.cause == "db_connection_churn" and not cell.is_side_effect]
    same = [cell for cell in ours if cell.cause == "db_round_trips" and cell.left < cell.seconds]
    if not same or left_of(churn) <= max(left_of(same), _MOSTLY * seconds_of(churn)):
        return
    here, there = queries.statements(slower.trace), queries.statements(quicker.trace)
    is_further = queries.is_further(queries.round_trip_seconds(here), queries.round_trip_seconds(there))
    # More of them may also be on the critical path without any being slower.
    are_slower = sum(map(busy_seconds, here)) > 2 * sum(map(busy_seconds, there))
    for cell in same if are_slower and not is_further and queries.calls(here) < 1.2 * queries.calls(there) else ():
        cell.cause, cell.is_side_effect = "db_connection_churn", True


def _is_same_computing(cell: Cell) -> bool:
    in_both = cell.seconds - cell.left > min(0.02 * cell.seconds, _SURELY_RAN_S)
    return cell.family == names.COMPUTE and cell.cause in ("", "hot_code") and in_both
