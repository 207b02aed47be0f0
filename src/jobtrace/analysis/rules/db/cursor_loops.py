"""A loop over a cursor has no spans, so the searching that the database does in it passes for computing."""

import re

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db import queries
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_FILTERS = re.compile(r"\b(?:WHERE|JOIN)\b", re.IGNORECASE)
# Where a loop's body takes much of its time, it has many rows, and its first line is only handing them over.
_LINES_OF_A_BODY, _MOST_IN_THE_BODY = 10, 0.3


def searching(run: AnalysedRun) -> list[tuple[Span, list[Entry]]]:
    """Each such statement, with the computing at the line that read its rows."""
    noted = {each for process in run.with_role(names.PROCESS) for each in fmt.texts(process, names.DB_LOOPS)}
    computing = places.computing(run, names.STALL_COMPUTE) if noted else []
    found = {}
    for place, _, text in sorted(each.partition(" ") for each in noted):
        own = [entry for entry in computing if _place(entry.span) == place and _is_native(entry.span)]
        if not own or place in found or total(_in_the_body(own[0].span, computing)) > _MOST_IN_THE_BODY * total(own):
            continue
        made = [span for span in queries.statements(run.trace) if queries.text_of(span).startswith(text)]
        if made and _FILTERS.search(queries.text_of(made[0])):
            found[place] = made[0], own
    return list(found.values())


def _place(line: Span) -> str:
    return f"{line.text(names.CODE_FILE).rpartition('/')[2].replace(' ', '_')}:{line.text(names.CODE_LINE)}"


def _is_native(line: Span) -> bool:
    is_reading = line.text(names.CODE_CALL) in ("", "list", "dict", "set", "tuple")
    return is_reading and line.number(names.NATIVE_S) > line.number(names.TOTAL_S) / 2


def _in_the_body(line: Span, computing: list[Entry]) -> list[Entry]:
    same = [entry for entry in computing if entry.span.text(names.CODE_FILE) == line.text(names.CODE_FILE)]
    first = line.number(names.CODE_LINE)
    return [entry for entry in same if first < entry.span.number(names.CODE_LINE) <= first + _LINES_OF_A_BODY]
