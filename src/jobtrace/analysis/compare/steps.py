"""Names the parts of a run by their place in its structure, so that two runs can be laid side by side."""

from collections import defaultdict
from collections.abc import Mapping

from jobtrace.analysis.graph.relations import own_category
from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span
from jobtrace.core.stages import command_name
from jobtrace.core.summaries import stable_name

_DEPTH = 3


def moved_lines(a: AnalysedRun, b: AnalysedRun) -> dict[str, str]:
    """What B calls each of A's waits, where a function has as many of a kind in both. An edit may have moved them."""
    before, after = _waits_by_function(a), _waits_by_function(b)
    alike = [(own, after[key]) for key, own in before.items() if len(own) == len(after.get(key, ()))]
    return {old: new for pair in alike for old, new in zip(*pair, strict=True)}


def _waits_by_function(run: AnalysedRun) -> dict[tuple[str, ...], list[str]]:
    found: dict[tuple[str, ...], dict[float, str]] = defaultdict(dict)
    for span in run.with_role(names.SAMPLE):
        if names.CODE_LINE in span.attributes:
            file = span.text(names.CODE_FILE).rpartition("/")[2]
            key = file, span.text(names.CODE_FUNCTION), span.text(names.STALL)
            found[key][span.number(names.CODE_LINE)] = _name(span)
    return {key: [lines[line] for line in sorted(lines)] for key, lines in found.items()}


def seconds_by_step(run: AnalysedRun, renamed: Mapping[str, str]) -> dict[str, float]:
    """The critical path's seconds by step. A step is an orchestrator's, or else a process, task, span or call."""
    trace = run.trace
    paths: dict[str, tuple[tuple[str, ...], bool]] = {trace.root.span_id: ((), False)}
    # Under `jobtrace run` the same program sits two levels lower.
    top = trace.root
    while top.role in (names.RUN, names.SPAWN):
        launched = [child for child in trace.children(top) if child.role in (names.SPAWN, names.PROCESS)]
        if len(launched) != 1:
            break
        top = launched[0]
        paths[top.span_id] = ((), False)
    seconds: dict[str, float] = defaultdict(float)
    for entry in run.ledger.entries:
        missing = []
        span: Span | None = entry.within
        while span is not None and span.span_id not in paths:
            missing.append(span)
            span = trace.parent(span)
        path, is_step = ((), False) if span is None else paths[span.span_id]
        for below in reversed(missing):
            path, is_step = paths[below.span_id] = _extended(path, is_step, below)
        if not is_step and entry.category not in (names.COMPUTE, names.CPU_WAIT, names.UNEXPLAINED):
            leaf = entry.category if entry.category in (names.STARTUP, names.IMPORTS, names.EXIT) else _name(entry.span)
            leaf = renamed.get(leaf, leaf)
            path = path if path[-1:] == (leaf,) else (*path, leaf)
        seconds[" > ".join(path) or "(main program)"] += entry.seconds
    return seconds


def _extended(path: tuple[str, ...], is_step: bool, span: Span) -> tuple[tuple[str, ...], bool]:
    if span.role == names.STEP:
        return (_name(span),), True
    if is_step or own_category(span):
        return path, is_step
    name = _name(span)
    return (path if path[-1:] == (name,) else (*path, name)[-_DEPTH:]), False


def _name(span: Span) -> str:
    name = fmt.shorten(command_name(span), 200)
    for key in (names.POD_NAME, names.HOST_NAME):
        if len(varying := span.text(key)) > 3:
            name = name.replace(varying, "*")
    return name if span.role == names.SAMPLE else stable_name(name)
