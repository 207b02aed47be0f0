"""Computing in which the sampler was on, and saw no line."""

from collections import defaultdict

from jobtrace.analysis.graph.relations import is_fold
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.core import formatting as fmt
from jobtrace.core import names

_LONG_S = 0.5
_MANY = 5


def _entries(run: AnalysedRun, *roles: str) -> list[Entry]:
    if not any(names.PEAK_MEMORY in process.attributes for process in run.with_role(names.PROCESS)):
        return []
    return run.entries(names.COMPUTE, where=lambda e: e.within.role in roles and not e.span.text(names.CODE_FILE))


def in_long_operations(run: AnalysedRun) -> list[Entry]:
    entries = _entries(run, names.PROCESS, names.THREAD, names.TASK)
    return [entry for entry in entries if entry.seconds > _LONG_S and not is_fold(entry.within)]


def in_brief_work(run: AnalysedRun) -> list[Entry]:
    """A thread or a process for each item may end before it is looked at. The costliest of those that share a name."""
    alike = defaultdict(list)
    for entry in _entries(run, names.PROCESS, names.THREAD, names.TASK):
        if entry.within.role == names.TASK and run.relations.samples.of(entry.within) is not None:
            continue
        if entry.seconds <= _LONG_S * entry.within.number(names.COUNT, 1) and not entry.within.flag(names.BACKGROUND):
            alike[entry.within.name].append(entry)
    return max(
        (same for same in alike.values() if _number(same) >= _MANY and total(same) > _LONG_S), key=total, default=[]
    )


def _number(entries: list[Entry]) -> float:
    return sum({entry.within.span_id: entry.within.number(names.COUNT, 1) for entry in entries}.values())


def of_brief_work(brief: list[Entry]) -> str:
    runs = f"{fmt.count(_number(brief), 'run')} of {fmt.shorten(brief[0].within.name)}"
    return f"{fmt.duration(total(brief))} of it was in {runs}, each too brief for its lines to be seen."


def finding(run: AnalysedRun, brief: list[Entry], long: list[Entry], placed: list[Entry]) -> Finding:
    entries = list(dict.fromkeys(brief + long + placed))
    evidence, is_brief = f"The job computed for {fmt.duration(total(entries))}", total(brief) > total(long)
    where = costliest(brief if is_brief else long).within.name
    if is_brief:
        evidence += f". {of_brief_work(brief)}"
        advice = "Make that work do less. To see its lines, give it to one pool that keeps its workers."
    else:
        evidence += f", mostly in {where}. Its line couldn't be seen, as happens when one long operation keeps the GIL"
        evidence += " until its function or the program ends."
        advice = "Look for one operator or call there that works on very large values."
    remedies = [Remedy("compute_less", advice)]
    return run.finding("hot_code", entries, where, evidence, remedies, line_s=0.0, call="", is_native=not is_brief)
