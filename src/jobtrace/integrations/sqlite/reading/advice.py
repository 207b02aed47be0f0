"""A loop over a cursor has no spans, so the searching that SQLite does in it passes for the job's own computing."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, names
from jobtrace.analysis.rules import places
from jobtrace.analysis.rules.db import queries
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span

# The loop may follow the statement, which may take a few lines.
_LINES_ABOVE = 4


def _is_read_at(statement: Span, line: Span) -> bool:
    function, _, number = places.label_of(line).removesuffix(")").rpartition(":")
    near = {f"{function}:{int(number) - above})" for above in range(_LINES_ABOVE + 1)} if number.isdecimal() else set()
    return not near.isdisjoint(places.chain_of_callers(statement)[:1])


def advise(run: AnalysedRun, finding: Finding) -> None:
    placed = [entry for entry in run.taken[finding.cause] if entry.span.text(names.CODE_FILE)]
    if finding.cause != "hot_code" or not placed:
        return
    line = places.worst_line(placed)[0]
    if line.text(names.CODE_CALL) or line.number(names.NATIVE_S) <= line.number(names.TOTAL_S) / 2:
        return
    for statement in queries.statements(run.trace):
        if statement.text(names.DB_SYSTEM) == "sqlite" and queries.searches(statement) and _is_read_at(statement, line):
            text = fmt.shorten(queries.text_of(statement))
            finding.evidence += f" SQLite searches there while the loop reads the rows of {text}."
            finding.remedies.insert(0, Remedy("index", queries.ADD_AN_INDEX))
            return


RULE = Rule("sqlite3", advise=advise)
