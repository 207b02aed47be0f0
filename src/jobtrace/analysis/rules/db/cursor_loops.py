"""A loop over a cursor has no spans, so the searching that the database does in it passes for computing."""

import re
from collections import Counter

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db import queries
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_FILTERS = re.compile(r"\b(?:WHERE|JOIN)\b", re.IGNORECASE)
# A loop over many quick rows is found at its first line too, since that lets go of the GIL for each.
_LEAST_SEEN_AT_WORK = 0.3


def searching(run: AnalysedRun) -> list[tuple[Span, list[Entry]]]:
    """Each such statement, with the computing at the line that read its rows."""
    noted = {each for process in run.with_role(names.PROCESS) for each in fmt.texts(process, names.DB_LOOPS)}
    computing = places.computing(run, names.STALL_COMPUTE) if noted else []
    loops = sorted(each.partition(" ") for each in noted)
    # A helper's one line may read the rows of any number of statements.
    texts_at = Counter(place for place, _, _ in loops)
    found = []
    for place, _, text in [loop for loop in loops if texts_at[loop[0]] == 1]:
        own = [entry for entry in computing if _place(entry.span) == place and not places.called(entry.span)]
        samples = {entry.span.span_id for entry in own} & run.trace.by_id.keys()
        iterating_s = sum(run.trace.by_id[each].number(names.ITERATING_S) for each in samples)
        if not own or iterating_s < _LEAST_SEEN_AT_WORK * total(own):
            continue
        made = [span for span in queries.statements(run.trace) if queries.text_of(span).startswith(text)]
        if made and _FILTERS.search(queries.text_of(made[0])):
            found.append((made[0], own))
    return found


def _place(line: Span) -> str:
    return f"{line.text(names.CODE_FILE).rpartition('/')[2].replace(' ', '_')}:{line.text(names.CODE_LINE)}"
