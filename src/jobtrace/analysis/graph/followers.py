"""Finds the work that lasts as long as its starter's own does, and ends when it is told to.

A client's monitor thread, a helper process and a child that is fed through a pipe all do. Such work holds the run up
only from then on, and would end sooner if its starter did.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.graph.relations import Relations, busy_seconds, covered_seconds, own_category
from jobtrace.analysis.graph.samples import density, is_signal
from jobtrace.analysis.graph.thread_layout import Piece, ThreadLayout, share_idle, was_run
from jobtrace.core import names, stage_names
from jobtrace.core.model import Span

_LEAST_NS = 250_000_000
_MOST_LOOKED_AT = 200
# The starter spends at least this share of the time on other things than waiting for it.
_OTHERWISE_ENGAGED = 0.7
_NOTABLE = 0.2
# Work that ends this soon after its starter has turned to wait for it may well have been told to.
_PROMPT_NS, _PROMPT_SHARE = 1_000_000_000, 0.25
_TOGETHER_NS = 150_000_000


class Follower(NamedTuple):
    # When its starter had done its own work.
    told: int
    # Whether it ended soon after that. If so, waits that might have been for anything count as being for the starter.
    is_prompt: bool
    # Whether it did next to nothing until then.
    is_idle: bool = False
    # Whether it is a shell that sleeps again and again, as a watchdog's loop does.
    naps: bool = False

    def stands_by_in(self, wait: Span) -> bool:
        """Whether the idle time of this sample or command would end if the starter came sooner."""
        if wait.role == names.SPAWN:
            awaited = wait.text(stage_names.WAITS_ON)
            is_open_ended = awaited in ("", stage_names.SOCKET) or (self.naps and awaited == stage_names.TIMER)
            return awaited == stage_names.PIPE or (self.is_prompt and is_open_ended)
        is_open_ended = wait.flag(names.YIELDS) or wait.text(names.STALL) == names.STALL_SOCKET
        return wait.role == names.SAMPLE and (is_signal(wait) or (self.is_prompt and is_open_ended))


def find(relations: Relations, layout: ThreadLayout, working: list[Span]) -> dict[str, Follower]:
    """By span id. `working` is the work that the layout's thread may have been waiting for."""
    spans = [span for span in layout.concurrent if span.role in (names.THREAD, names.SPAWN)]
    spans = [span for span in spans if span.end - span.start > _LEAST_NS and not span.flag(names.BACKGROUND)]
    if not spans or layout.top.role == names.SPAWN:
        return {}
    others = [span for span in working if span.role == names.TASK or is_joined_thread(span)]
    in_process = Coverage(merged(stretch for span in others for stretch in _at_work(relations, span)))
    children = [(span.start, span.end) for span in working if span.role == names.SPAWN]
    anywhere = Coverage(merged([*in_process.stretches, *children]))
    found = {}
    for span in sorted(spans, key=lambda span: span.start - span.end)[:_MOST_LOOKED_AT]:
        # Threads that must be joined are each other's equals, and what runs beside one may be fed by it.
        beside = Coverage([]) if is_joined_thread(span) else in_process if span.role == names.SPAWN else anywhere
        if (follower := _as_follower(relations, layout, span, beside)) is not None:
            found[span.span_id] = follower
    return found


def is_joined_thread(span: Span) -> bool:
    return span.role == names.THREAD and not span.flag(names.DAEMON)


def _at_work(relations: Relations, span: Span) -> Iterator[tuple[int, int]]:
    """A thread that reads a child's output, or watches for its end, only stands in for the starter."""
    lane = relations.samples.of(span)
    for start, end, holding in lane.periods(*relations.reach(span)) if lane else [(*relations.reach(span), [])]:
        if sum([share for each, share in holding if is_signal(each) or each.text(names.AWAITED) == "child"]) < 0.5:
            yield start, end


def _as_follower(relations: Relations, layout: ThreadLayout, span: Span, beside: Coverage) -> Follower | None:
    if span.flag(names.COLLECTED_LATE) or relations.is_abandoned(span) or span.end > layout.top.end:
        return None
    pieces = layout.pieces[bisect_right(layout.starts, span.start) - 1 : bisect_left(layout.starts, span.end)]
    if _waits_for_input(relations, span):
        # Polling for its end would get nowhere, so repeated sleeps set the pace at which it is fed.
        pieces = [replace(piece, polling=0.0, occupied=piece.occupied + piece.polling) for piece in pieces]
    if span.role == names.SPAWN and not was_run(span) and any(map(was_run, layout.concurrent)):
        pieces = [replace(piece, waiting=0.0, occupied=1.0) if piece.runs_a_command else piece for piece in pieces]
    # It was told where the starter went over from mostly doing other things to mostly waiting.
    told, last_wait, waited, waited_since, lead = span.end, pieces[-1], 0.0, 0.0, 0.0
    for piece in reversed(pieces):
        start, end = max(piece.start, span.start), min(piece.end, span.end)
        waited += (end - start) * _share_waiting(piece, span, beside)
        if waited - (span.end - start) / 2 > lead:
            told, last_wait, waited_since, lead = start, piece, waited, waited - (span.end - start) / 2
    length = told - span.start
    if length < _LEAST_NS or waited - waited_since > (1 - _OTHERWISE_ENGAGED) * length:
        return None
    sleeps = [each for each in relations.trace.children(span) if each.text(stage_names.WAITS_ON) == stage_names.TIMER]
    naps = bool(sleeps) and max(each.seconds for each in sleeps) < span.seconds / 2
    follower = Follower(told, _is_prompt(layout, span, told, last_wait), naps=naps)
    stood_by, worked = _spent(relations, span, follower)
    return follower._replace(is_idle=worked < _NOTABLE * length) if stood_by > _NOTABLE * length else None


def _waits_for_input(relations: Relations, span: Span) -> bool:
    """Whether it is a child of one program that mostly waits on a pipe, or on a socket with no peer elsewhere."""
    inside = relations.trace.breadth_first([span])[1:] if span.role == names.SPAWN else []
    if any(each.role == names.SPAWN for each in inside):
        return False
    on_pipes = sum([each.seconds * density(each) for each in inside if _is_for_local_input(each)])
    return span.text(stage_names.WAITS_ON) == stage_names.PIPE or on_pipes > span.seconds / 2


def _is_for_local_input(sample: Span) -> bool:
    is_local_socket = sample.text(names.STALL) == names.STALL_SOCKET and not sample.text(names.STALL_TARGET)
    return is_local_socket or sample.text(names.AWAITED) == "pipe"


def _share_waiting(piece: Piece, span: Span, beside: Coverage) -> float:
    """How much of a piece the starter may have spent waiting for `span`."""
    if piece.part is None:
        return 1.0
    folds = [fold for fold in piece.part.folds if fold.start < piece.end and piece.start < fold.end]
    common = [(min(piece.end, fold.end) - max(piece.start, fold.start), fold) for fold in folds]
    in_calls = sum([ns * covered_seconds(fold) / fold.seconds for ns, fold in common if ns]) / (piece.end - piece.start)
    share = min(share_idle(piece), max(piece.waiting + piece.polling, 1 - in_calls))
    if span.role == names.SPAWN and (piece.awaits_process or piece.polling):
        return share
    if span.role == names.THREAD and piece.awaited_thread == span.text(names.THREAD_ID):
        return share
    return share * (1 - beside.share(max(piece.start, span.start), min(piece.end, span.end)))


def _is_prompt(layout: ThreadLayout, span: Span, told: int, last_wait: Piece) -> bool:
    if last_wait.polling > _NOTABLE / 2:
        # A starter that polls ends with the work, and not the other way round.
        return False
    if told == span.end and span.role == names.THREAD:
        return layout.top.end - span.end < _TOGETHER_NS
    is_leaving = last_wait.part is not None and last_wait.part.category == names.EXIT and span.flag(names.DAEMON)
    return is_leaving or span.end - told < min(_PROMPT_NS, _PROMPT_SHARE * (span.end - span.start))


def _spent(relations: Relations, span: Span, follower: Follower) -> tuple[float, float]:
    """Until it was told: the nanoseconds in which it stood by, and those that went on business of its own."""
    stood_by, worked = 0.0, span.number(names.CHILD_CPU_S if span.role == names.SPAWN else names.CPU_S) * 1e9
    for each in relations.trace.breadth_first([span]):
        length = max(0, min(each.end, follower.told) - max(each.start, span.start))
        is_command = each.role == names.SPAWN and not relations.trace.children(each)
        if is_command or (each.role == names.SAMPLE and each.text(names.STALL) != names.STALL_COMPUTE):
            idle = length * (1.0 if is_command else density(each))
            stood_by, worked = (stood_by + idle, worked) if follower.stands_by_in(each) else (stood_by, worked + idle)
        elif length and (own_category(each) in names.CALLS or each.role in (names.TASK, names.STEP, names.JOB)):
            worked += length * busy_seconds(each) / each.seconds
    return stood_by, worked
