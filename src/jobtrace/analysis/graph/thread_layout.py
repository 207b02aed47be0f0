"""Lays out a span, with all that its own thread did inside it, as one piece after another."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from jobtrace.analysis.graph import pacing, served_calls
from jobtrace.analysis.graph.intervals import Coverage, Stretch, length_of, merged
from jobtrace.analysis.graph.relations import Relations, busy_seconds, covered_seconds, is_fold, own_category
from jobtrace.analysis.graph.samples import is_between_processes
from jobtrace.core import names
from jobtrace.core.model import Span

_ALL_THE_TIME = 0.8
_WATCHING_SHARE = 0.1
_WAITING_CALLS = ("sleep", ".wait", ".result", ".join", ".as_completed")
# A thread that was waiting at every look may still have computed for this share of the time.
_BETWEEN_LOOKS = 0.01
_WAITING_FOR_A_COMMAND = ("run", "call", "check_call", "check_output", "getoutput", "getstatusoutput")
RUN_A_COMMAND = ("os.system", *(f"subprocess.{name}" for name in _WAITING_FOR_A_COMMAND))
_IN_THIS_PROCESS = ("event", "thread", "future", "pool")


class Shares(NamedTuple):
    active_of_open: float
    wait_of_active: float
    wait_of_calls: float


@dataclass(slots=True, eq=False)
class Account:
    """The CPU figures of a measured span, shared with its descendants that were too short to measure. Nanoseconds."""

    cpu: float
    wait: float
    # Time in the span's own code, time in unmeasured calls, and the part of the first that was seen stalled.
    open: float = 0.0
    calls: float = 0.0
    stalled: float = 0.0

    @property
    def wait_ratio(self) -> float:
        return max(self.wait, 0.0) / self.active if self.active else 0.0

    @property
    def active(self) -> float:
        return max(self.cpu, 0.0) + max(self.wait, 0.0)

    @property
    def active_in_open(self) -> float:
        """The thread's running and runnable time is placed in its own code first, and what overflows in its calls."""
        return max(0.0, min(self.active, self.open, max(self.open - self.stalled, self.active - self.calls)))

    def shares(self) -> Shares:
        """To be read once the critical path is known."""
        active, in_open, wait_ratio = self.active, self.active_in_open, self.wait_ratio
        in_calls = min(1.0, (active - in_open) * wait_ratio / self.calls) if self.calls > 0 else 0.0
        return Shares(in_open / self.open if self.open > 0 else 0.0, wait_ratio, in_calls)

    @property
    def idle(self) -> float:
        return max(0.0, self.open - self.active_in_open - self.stalled)


@dataclass(slots=True)
class Part:
    """One span's own time within a layout."""

    span: Span
    account: Account
    # The innermost span with a category, from this one upwards, and that category.
    categorised: Span | None
    category: str
    # Whether it has a category but is too short to have CPU figures.
    is_call: bool
    may_yield: bool
    folds: list[Span]
    own: list[Stretch]
    length: int = 0
    folded: float = 0.0
    # The stretches in which one of its folded calls was always in flight.
    always_calling: Coverage | None = None


@dataclass(slots=True)
class Piece:
    start: int
    end: int
    # None where the thread's span had ended, or not begun, while its descendants ran.
    part: Part | None
    # The shares of the piece that the thread was seen waiting for other work, polling, or doing neither.
    waiting: float = 0.0
    polling: float = 0.0
    occupied: float = 0.0
    # The share in which it was seen not to compute.
    stalled: float = 0.0
    awaited_thread: str = ""
    # Whether another process may be what it waited for. An unsampled thread may wait for anything.
    awaits_process: bool = True
    # Whether it waited on a queue, a pipe or a signal that it shares with other processes.
    awaits_peer: bool = False
    # Whether it was in a call that starts a child and waits for that one alone.
    runs_a_command: bool = False

    @property
    def unseen(self) -> float:
        return max(0.0, 1 - self.waiting - self.polling - self.occupied)


class ThreadLayout:
    def __init__(self, relations: Relations, top: Span) -> None:
        self.top = top
        self.samples = None if top.role == names.SPAWN else relations.samples.of(top)
        self.parts: dict[str, Part] = {}
        self.pieces: list[Piece] = []
        self.concurrent: list[Span] = []
        pending: list[tuple[Span, int, int, Part | None]] = [(top, top.start, max(top.start, top.end), None)]
        while pending:
            span, cursor, end, outer = pending.pop()
            inline, concurrent, folds = relations.children(span)
            part = self.parts[span.span_id] = self._new_part(relations, span, outer, folds, bool(concurrent))
            self.concurrent += concurrent
            if inline and not part.category:
                sharing = inline if folds else [child for child in inline if names.CPU_S not in child.attributes]
                part.account.stalled += self._spread_over(sharing)
            for child in inline:
                start = cursor if child.start < cursor else min(child.start, end)
                if start > cursor:
                    part.own.append((cursor, start))
                    part.length += start - cursor
                cursor = end if child.end > end else max(start, child.end)
                pending.append((child, start, cursor, part))
            if end > cursor:
                part.own.append((cursor, end))
                part.length += end - cursor
        # The ids of the sleeps and timed waits that quicker work wouldn't shorten.
        self.no_polls: set[str] = set()
        if self.samples:
            self.no_polls = pacing.sleeps(self.samples.samples, self.concurrent)
            self.no_polls |= pacing.back_offs(self.samples.samples, [part.span for part in self.parts.values()])
            self.no_polls |= pacing.waits_for_strangers(self.samples.samples, self.concurrent)
            self.no_polls |= pacing.waits_that_ran_out(self.samples.samples, self.concurrent)
        folds = [fold for part in self.parts.values() for fold in part.folds]
        served = [fold for fold in folds if served_calls.server_of(relations, fold, top) is not None]
        whole = [call for call in self.concurrent if served_calls.server_of(relations, call, top) is not None]
        self._being_served = Coverage(merged((call.start, call.end) for call in served + whole))
        for part in self.parts.values():
            self._lay_out(part)
        if served:
            self.pieces = [each for piece in self.pieces for each in served_calls.less_folds(piece, served)]
        self.pieces.append(Piece(-(1 << 70), top.start, None, waiting=1.0))
        self.pieces.append(Piece(max(top.start, top.end), 1 << 70, None, waiting=1.0))
        self.pieces.sort(key=attrgetter("start"))
        self.starts = [piece.start for piece in self.pieces]

    def _new_part(
        self, relations: Relations, span: Span, outer: Part | None, folds: list[Span], has_work: bool
    ) -> Part:
        categorised: Span | None = span
        category = own_category(span)
        is_call = False
        if outer is not None and names.CPU_S not in span.attributes:
            account, is_call = outer.account, bool(category)
        else:
            account = self._measure(span)
            if outer is not None:
                outer.account.cpu -= account.cpu
                outer.account.wait -= account.wait
        if not category:
            categorised = None if outer is not None and not outer.category else relations.categorised(span)
            category = "" if categorised is None else own_category(categorised)
        may_yield = has_work or not (is_call or category in names.CALLS) or span.flag(names.YIELDS)
        may_yield = may_yield or (not is_call and self._waits_in_the_jobs_code(span))
        return Part(span, account, categorised, category, is_call, may_yield, folds, [])

    def _spread_over(self, inline: list[Span]) -> float:
        """A loop's sleeps are one sample, spread over its calls too. Left out, that part would pass for computing."""
        if self.samples is None:
            return 0.0
        seen = self.samples.weights((each.start, each.end) for each in inline if own_category(each) in names.CALLS)
        return sum([weight for sample, weight in seen if sample.text(names.STALL) == names.STALL_SLEEP])

    def _waits_in_the_jobs_code(self, call: Span) -> bool:
        """As executemany does on a generator of a pool's results."""
        if self.samples is None or not self.samples.has_time_in_calls:
            return False
        seen = self.samples.weights([(call.start, call.end)])
        return any(sample.flag(names.DURING_CALLS) and sample.flag(names.YIELDS) for sample, _ in seen)

    def _measure(self, span: Span) -> Account:
        if span.role == names.SPAWN:
            return Account(0.0, 0.0)
        if names.CPU_S in span.attributes:
            return Account(max(0.0, span.number(names.CPU_S)) * 1e9, max(0.0, span.number(names.CPU_WAIT_S)) * 1e9)
        # Folded tasks, and spans that never ended, have only what was noted on the way.
        total = busy_seconds(span) * 1e9 if is_fold(span) else 0.0
        cpu = wait = 0.0
        for sample, weight in self.samples.weights([(span.start, span.end)]) if self.samples else ():
            if sample.text(names.STALL) == names.STALL_COMPUTE and sample.number(names.TOTAL_S) > 0:
                wait_share = min(1.0, max(0.0, sample.number(names.CPU_WAIT_S) / sample.number(names.TOTAL_S)))
                cpu, wait = cpu + weight * (1 - wait_share), wait + weight * wait_share
        cpu_share, wait_share = span.number(names.CPU_SHARE), span.number(names.CPU_WAIT_SHARE)
        return Account(max(cpu, total * cpu_share), max(wait, total * wait_share))

    def _lay_out(self, part: Part) -> None:
        account = part.account
        if part.folds:
            # Calls that overlap, as under asyncio, add up to more than the time in which any was made.
            extent = length_of(merged((fold.start, fold.end) for fold in part.folds))
            part.folded = min(part.length, extent, sum(map(covered_seconds, part.folds)) * 1e9)
            dense = [fold for fold in part.folds if busy_seconds(fold) > fold.seconds]
            part.always_calling = Coverage(merged((fold.start, fold.end) for fold in dense))
        in_calls = part.length if part.is_call else part.folded
        account.calls += in_calls
        account.open += part.length - in_calls
        is_waiting = part.may_yield and (part.is_call or part.span.flag(names.YIELDS))
        for start, end in part.own:
            if self.samples is None or is_waiting or not part.may_yield:
                self.pieces.append(Piece(start, end, part, float(is_waiting)))
            else:
                for since, until, holding in self.samples.periods(start, end):
                    is_served = bool(self._being_served.stretches) and self._being_served.share(since, until) > 0.5
                    self.pieces.append(_sampled_piece(part, since, until, holding, self.no_polls, is_served))

    @cached_property
    def own_sleeps(self) -> set[str]:
        """The ids of the repeated sleeps that would stay if the work beside them were quicker."""
        return self.no_polls | pacing.kept_at_any_pace(self.samples.samples if self.samples else [], self.concurrent)

    @cached_property
    def idleness(self) -> Coverage:
        """How much of any interval the thread may have spent waiting for other work."""
        return Coverage([(piece.start, piece.end) for piece in self.pieces[1:-1]], map(share_idle, self.pieces[1:-1]))

    def shares_of_computing(self, visits: Coverage) -> dict[str, float]:
        """By span, the share of its computing that lay in `visits`. It lay where the thread wasn't seen waiting."""
        inside: dict[str, float] = defaultdict(float)
        whole: dict[str, float] = defaultdict(float)
        for piece in self.pieces:
            if piece.part is not None:
                weight = max(_BETWEEN_LOOKS, 1 - piece.stalled)
                inside[piece.part.span.span_id] += weight * visits.between(piece.start, piece.end)
                whole[piece.part.span.span_id] += weight * (piece.end - piece.start)
        return {span_id: inside[span_id] / (length or 1) for span_id, length in whole.items()}

    def share_in_calls(self, start: int, end: int) -> float:
        """How much of an interval lay in the thread's folded calls."""
        folds = [fold for part in self.parts.values() for fold in part.folds if fold.end > start and fold.start < end]
        common = [(min(end, fold.end) - max(start, fold.start), fold) for fold in folds]
        return sum([length * covered_seconds(fold) / fold.seconds for length, fold in common]) / max(1, end - start)

    def idle_share(self, start: int, end: int) -> float:
        inside = max(0, min(end, self.top.end) - max(start, self.top.start))
        return (self.idleness.between(start, end) + (end - start - inside)) / (end - start) if end > start else 0.0


def was_run(span: Span) -> bool:
    """Whether it is a child that one call started and waited for."""
    return span.role == names.SPAWN and span.text(names.CODE_CALL) in RUN_A_COMMAND


def _lies_in_calls(sample: Span) -> bool:
    """As an idle loop's wait for a call does, and SQLite's for the mount that its file is on."""
    is_for_a_file = names.DURING_CALLS in sample.attributes and sample.text(names.STALL) == names.STALL_DISK
    return is_for_a_file or names.AWAITS_A_CALL in sample.attributes


def _sampled_piece(
    part: Part, start: int, end: int, holding: list[tuple[Span, float]], no_polls: set[str], is_served: bool
) -> Piece:
    """While another thread makes calls for this one, a wait in native code is for those, as pyarrow's is for s3fs."""
    piece = Piece(start, end, part, awaits_process=not holding)
    for_gil, has_just_woken = 0.0, False
    for sample, share in holding:
        kind = sample.text(names.STALL)
        if kind == names.STALL_WAIT and sample.span_id in no_polls:
            piece.occupied += share
        elif kind == names.STALL_WAIT or (is_served and kind == names.STALL_CALL):
            piece.waiting += share
            piece.awaited_thread = sample.text(names.AWAITED_THREAD) or piece.awaited_thread
            piece.awaits_process |= sample.text(names.AWAITED) not in _IN_THIS_PROCESS
            piece.awaits_peer |= is_between_processes(sample)
            piece.runs_a_command |= sample.text(names.CODE_CALL) in RUN_A_COMMAND
        elif kind == names.STALL_GIL:
            for_gil += share
            has_just_woken |= sample.text(names.CODE_CALL).endswith(_WAITING_CALLS)
        elif sample.flag(names.YIELDS) and sample.span_id not in no_polls:
            piece.polling += share
        else:
            piece.occupied += share
        if kind != names.STALL_COMPUTE:
            piece.stalled += share
    # An event loop that awaits a call is idle within that call's span, and not in the code between the calls.
    is_calling = part.always_calling is not None and part.always_calling.share(start, end) > _ALL_THE_TIME
    in_calls = sum(
        [
            share
            for sample, share in holding
            if _lies_in_calls(sample) or (is_calling and sample.text(names.AWAITED) == "task")
        ]
    )
    part.account.stalled += (piece.stalled - in_calls) * (end - start)
    # A consumer that mostly waits for its producer loses nothing by waiting for the GIL too.
    # Nor does a thread that only watches others, however long each of its looks takes to get the GIL.
    only_watches = piece.waiting + piece.polling > max(_WATCHING_SHARE, 2 * piece.occupied)
    only_watches |= has_just_woken and piece.occupied < _WATCHING_SHARE
    if piece.waiting > for_gil or (only_watches and piece.waiting > piece.polling):
        piece.waiting += for_gil
    elif only_watches:
        piece.polling += for_gil
    else:
        piece.occupied += for_gil
    return piece


def share_idle(piece: Piece) -> float:
    part = piece.part
    if part is None or not part.may_yield:
        return 0.0
    unseen = part.account.open - part.account.stalled
    unplaced = piece.unseen * part.account.idle / unseen if unseen > 0 else 0.0
    return min(1.0, piece.waiting + piece.polling + unplaced)
