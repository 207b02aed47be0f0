"""Puts Python processes in their place among a command's stages.

A shell hands every program the same context, so each names the whole command as its parent.
"""

from collections import defaultdict
from typing import TYPE_CHECKING

from jobtrace.core import names, stage_names

if TYPE_CHECKING:
    from jobtrace.core.model import Span

# How far a stage's ends, which were polled, may lie inside those of the work that it ran.
_SLACK_NS = 150_000_000
# A stage that outlasts what ran in it by more than this has been doing something else.
_LINGERING_NS = 1_000_000_000
_FIGURES = "jobtrace.child."


def is_stage(span: "Span") -> bool:
    return span.attributes.get(names.START_METHOD) == stage_names.DESCENDANT


def command_name(span: "Span") -> str:
    """A period in which a stage limited its pipe goes by that stage's name."""
    return span.text(stage_names.TURN_OF) or span.name


def nest_processes(by_id: "dict[str, Span]") -> None:
    stages = [span for span in by_id.values() if is_stage(span)]
    if not stages:
        return
    children: dict[str, list[Span]] = defaultdict(list)
    for span in sorted(by_id.values(), key=lambda span: (span.start, span.span_id)):
        children[span.parent_id].append(span)
    for stage in stages:
        # The journal gives every span a thread. With one, a child that has no exit code counts as having been stopped.
        stage.attributes.pop(names.THREAD_ID, None)
    for command_id in sorted({stage.parent_id for stage in stages} - {stage.span_id for stage in stages}):
        if command_id in by_id:
            _nest_under(by_id[command_id], by_id, children)


def _nest_under(command: "Span", by_id: "dict[str, Span]", children: "dict[str, list[Span]]") -> None:
    stages = [span for span in children[command.span_id] if is_stage(span)]
    for stage in stages:
        stages += filter(is_stage, children[stage.span_id])
    by_pid: dict[str, list[Span]] = defaultdict(list)
    for stage in stages:
        by_pid[str(stage.attributes.get(names.PID))].append(stage)
    strays = []
    for span in children[command.span_id]:
        if span.role not in (names.PROCESS, names.JOB):
            continue
        is_local = span.role == names.PROCESS and span.text(names.HOST_NAME) == command.text(names.HOST_NAME)
        same = [each for each in by_pid[span.text(names.PID)] if each.start < span.end and span.start < each.end]
        if is_local and same and same[-1].span_id in by_id and is_stage(same[-1]):
            _take_place(span, same[-1], by_id, bool(children[same[-1].span_id]))
        elif not is_local or span.number(names.PID) != command.number(names.PID):
            strays.append(span)
    kept = [stage for stage in stages if stage.span_id in by_id and _may_have_run_others(stage)]
    for span in strays:
        span.parent_id = (_stage_around(span, kept) or command).span_id


def _may_have_run_others(span: "Span") -> bool:
    is_a_turn = stage_names.TURN_OF in span.attributes
    return is_stage(span) and not is_a_turn and span.text(stage_names.WAITS_ON) != stage_names.PIPE


def _take_place(process: "Span", stage: "Span", by_id: "dict[str, Span]", has_stages: bool) -> None:
    was_cut_short = process.flag(names.UNFINISHED) and stage.end - process.end > _LINGERING_NS
    if has_stages or was_cut_short or process.start - stage.start > _LINGERING_NS:
        process.parent_id = stage.span_id
        return
    process.parent_id = stage.parent_id
    for key, value in stage.attributes.items():
        if key == names.YIELDS or (key.startswith(_FIGURES) and key not in (names.CHILD_CPU_S, names.CHILD_CPU_WAIT_S)):
            process.attributes[key] = value
    if stage.end - process.end > _SLACK_NS and not process.flag(names.UNFINISHED):
        # All that the stage adds is the time after Python's last exit handler.
        stage.name, stage.parent_id, stage.start = names.TEARDOWN, process.span_id, process.end
        stage.kind, stage.attributes = names.INTERNAL, {names.CATEGORY: names.EXIT}
    else:
        del by_id[stage.span_id]


def _stage_around(span: "Span", stages: "list[Span]") -> "Span | None":
    """For work that was too brief to be seen, or ran elsewhere, as under `srun`. Only the times can place it."""
    slack = _SLACK_NS + int(span.number(names.RESOLUTION_S) * 1e9)
    around = [stage for stage in stages if stage.start - slack <= span.start and span.end <= stage.end + slack]
    middle = (span.start + span.end) // 2
    outer = {stage.parent_id for stage in around if stage.start <= middle <= stage.end}
    innermost = [stage for stage in around if stage.start <= middle <= stage.end and stage.span_id not in outer]
    if len(innermost) > 1:
        innermost = [
            stage
            for stage in innermost
            if stage_names.BRIEF in stage.attributes or stage.end - span.end < _LINGERING_NS
        ]
    return min(innermost, key=lambda stage: (stage.end - stage.start, stage.span_id), default=None)
