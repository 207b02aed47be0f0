"""What a DAG file does outside its tasks, which every task does again when it parses the file."""

import os
from collections import defaultdict

from jobtrace.analysis.kit import AnalysedRun, Entry, Finding, Remedy, Rule, duration, ranked, total
from jobtrace.analysis.rules.places import chain_of_callers
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.airflow_ import names

# Waiting for a CPU is no fault of the code.
_CLAIMS = tuple(category for category in names.CATEGORIES if category != names.CPU_WAIT)
# Whatever the code does there, the cure is to move it.
_LESS_SPECIFIC = (
    *("db_connection_churn", "db_round_trips", "db_slow_query", "remote_round_trips", "retries"),
    *("hot_code", "lock_wait", "slow_child", "slow_disk", "process_startup", "slow_imports"),
    *("serial_tasks", "straggler", "task_overhead", "upstream_wait"),
)


def _top_level_of(run: AnalysedRun, entry: Entry) -> Span | None:
    """None for Airflow's own modules too, which no DAG file can do without."""
    outermost_import = ""
    for span in (entry.within, *run.trace.ancestors(entry.within)):
        if names.DAG_FILE in span.attributes:
            return None if outermost_import.partition(".")[0] in ("airflow", "jobtrace") else span
        outermost_import = span.text(names.MODULE) or outermost_import
    return None


def _places(run: AnalysedRun, top_levels: dict[Entry, Span]) -> list[tuple[str, float]]:
    seconds: dict[str, float] = defaultdict(float)
    for entry, top in top_levels.items():
        steps = [span for span in (entry.within, *run.trace.ancestors(entry.within)) if span.parent_id == top.span_id]
        samples = [span for span in run.trace.children(top) if span.role == names.SAMPLE and span.text(names.CODE_LINE)]
        busy = [span for span in samples if span.text(names.STALL) == names.STALL_COMPUTE]
        if entry.span.role == names.SAMPLE and entry.span.text(names.CODE_LINE):
            place = fmt.place(entry.span)
        elif steps or entry.span is not top:
            call = steps[0] if steps else entry.span
            line = _line_of(call, top)
            place = f"{call.name} at {line}" if line else f"{call.name} in {_file(top)}"
        elif busy and entry.category == names.COMPUTE:
            place = fmt.place(max(busy, key=lambda span: span.number(names.TOTAL_S, span.seconds)))
        else:
            place = _file(top)
        seconds[place] += entry.seconds
    return sorted(seconds.items(), key=lambda item: (-item[1], item[0]))


def _line_of(call: Span, top: Span) -> str:
    """Only a call that lasted or was repeated has its callers, each such as "main (job.py:20)"."""
    lines = [caller.rpartition("(")[2].removesuffix(")") for caller in chain_of_callers(call)]
    return next((line for line in reversed(lines) if line.rpartition(":")[0] == _file(top)), "")


def _file(top: Span) -> str:
    return os.path.basename(top.text(names.DAG_FILE))


def find(run: AnalysedRun) -> Finding | None:
    if names.AIRFLOW not in run.systems:
        return None
    top_levels = {entry: top for entry in run.entries(*_CLAIMS) if (top := _top_level_of(run, entry)) is not None}
    if not top_levels:
        return None
    entries, places = list(top_levels), _places(run, top_levels)
    file, seconds = ranked(entries, lambda entry: _file(top_levels[entry]))[0]
    parses = len({top.span_id for top in top_levels.values() if _file(top) == file})
    times = "once" if parses == 1 else f"{parses} times"
    evidence = (
        f"The top level of {file} ran {times} on the critical path, at {duration(seconds / parses)} a time:"
        f" {fmt.ranking(places)}."
    )
    text = (
        f"Every task parses its DAG file again. Move {places[0][0]} into the task that needs it, or into a template"
        if places[0][0] != file
        else f"Every task parses its DAG file again. Do less at the top level of {file}"
    )
    remedies = [Remedy("move_into_task", text, min(places[0][1], total(entries)))]
    return run.finding("top_level_code", entries, places[0][0], evidence, remedies, parses=parses, file=file)


RULE = Rule("top_level_code", find, claims=_CLAIMS, before=_LESS_SPECIFIC)
