"""A strand is a span with all that its own thread did inside it, laid out as one piece after another."""

from dataclasses import dataclass, field
from functools import cached_property

from jobtrace import conventions as names
from jobtrace.analysis.intervals import Coverage, Stretch
from jobtrace.analysis.shape import CALLS, Shape, busy_seconds, is_fold, own_category
from jobtrace.model import Span


@dataclass(slots=True)
class Account:
    """The CPU figures of a measured span, shared with its descendants that were too short to measure. Nanoseconds."""

    cpu: float
    wait: float
    # Time in the span's own code, time in unmeasured calls, and the part of the first that was seen stalled.
    open: float = 0.0
    calls: float = 0.0
    stalled: float = 0.0
    # Idle time of unknown place that the critical path has already given to other work.
    yielded: float = 0.0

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

    @property
    def wait_share_of_calls(self) -> float:
        return min(1.0, (self.active - self.active_in_open) * self.wait_ratio / self.calls) if self.calls > 0 else 0.0

    @property
    def idle(self) -> float:
        return max(0.0, self.open - self.active_in_open - self.stalled)


@dataclass(slots=True)
class Part:
    """One span's own time within a strand."""

    span: Span
    account: Account
    is_call: bool
    folds: list[Span]
    own: list[Stretch] = field(default_factory=list)
    # Where the critical path lies in it, latest first.
    on_path: list[Stretch] = field(default_factory=list)
    may_yield: bool = True


@dataclass(slots=True)
class Piece:
    start: int
    end: int
    # None where the strand's span had ended, or not begun, while its descendants ran.
    part: Part | None
    # The shares of the piece that the thread was seen waiting for other work, polling, or doing neither.
    waiting: float = 0.0
    polling: float = 0.0
    occupied: float = 0.0
    awaited_thread: str = ""

    @property
    def unseen(self) -> float:
        return max(0.0, 1 - self.waiting - self.polling - self.occupied)


class Strand:
    def __init__(self, shape: Shape, top: Span) -> None:
        self.top = top
        self.samples = None if top.role == names.SPAWN else shape.samples.of(top)
        self.parts: dict[str, Part] = {}
        self.pieces: list[Piece] = []
        self.concurrent: list[Span] = []
        # Where the critical path passed through this strand or the work that it waited for, latest first.
        self.visits: list[Stretch] = []
        # What lay on the path while the top span wasn't open.
        self.outside: list[Stretch] = []
        pending: list[tuple[Span, int, int, Account | None]] = [(top, top.start, max(top.start, top.end), None)]
        while pending:
            span, cursor, end, outer = pending.pop()
            inline, concurrent, folds = shape.children(span)
            part = self._add_part(shape, span, outer, folds, bool(concurrent))
            self.concurrent += concurrent
            for child in inline:
                start, stop = min(max(child.start, cursor), end), min(child.end, end)
                if start > cursor:
                    part.own.append((cursor, start))
                cursor = max(start, stop)
                pending.append((child, start, cursor, part.account))
            if end > cursor:
                part.own.append((cursor, end))
            self._lay_out(part)
        self.pieces.append(Piece(-(1 << 70), top.start, None, waiting=1.0))
        self.pieces.append(Piece(max(top.start, top.end), 1 << 70, None, waiting=1.0))
        self.pieces.sort(key=lambda piece: piece.start)
        self.starts = [piece.start for piece in self.pieces]

    def _add_part(self, shape: Shape, span: Span, outer: Account | None, folds: list[Span], has_work: bool) -> Part:
        account = outer
        if outer is None or names.CPU_S in span.attributes:
            account = self._measure(span)
            if outer is not None:
                outer.cpu -= account.cpu
                outer.wait -= account.wait
        assert account is not None
        category = shape.category(span)
        part = self.parts[span.span_id] = Part(span, account, account is outer and bool(own_category(span)), folds)
        part.may_yield = has_work or span.flag(names.YIELDS) or not (category in CALLS or part.is_call)
        return part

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
        length = sum([end - start for start, end in part.own])
        folded = min(length, sum([busy_seconds(fold) for fold in part.folds]) * 1e9) if part.folds else 0
        account.calls += length if part.is_call else folded
        account.open += 0 if part.is_call else length - folded
        if part.span.flag(names.YIELDS) or (part.may_yield and part.is_call):
            self.pieces += [Piece(start, end, part, waiting=1.0) for start, end in part.own]
        elif self.samples is None or not part.may_yield:
            self.pieces += [Piece(start, end, part) for start, end in part.own]
        else:
            for stretch in part.own:
                for start, end, holding in self.samples.periods(*stretch):
                    self.pieces.append(_sampled_piece(start, end, part, holding))

    @cached_property
    def idleness(self) -> Coverage:
        """How much of any interval the thread may have spent waiting for other work."""
        return Coverage([(piece.start, piece.end) for piece in self.pieces[1:-1]], map(_idle_share, self.pieces[1:-1]))

    def idle_share(self, start: int, end: int) -> float:
        inside = max(0, min(end, self.top.end) - max(start, self.top.start))
        return (self.idleness.between(start, end) + (end - start - inside)) / (end - start) if end > start else 0.0


def _sampled_piece(start: int, end: int, part: Part, holding: list[tuple[Span, float]]) -> Piece:
    piece = Piece(start, end, part)
    for sample, share in holding:
        kind = sample.text(names.STALL)
        if kind == names.STALL_WAIT:
            piece.waiting += share
            piece.awaited_thread = sample.text(names.AWAITED_THREAD) or piece.awaited_thread
        elif sample.flag(names.YIELDS):
            piece.polling += share
        else:
            piece.occupied += share
        if kind != names.STALL_COMPUTE:
            part.account.stalled += share * (end - start)
    return piece


def _idle_share(piece: Piece) -> float:
    part = piece.part
    if part is None or not part.may_yield:
        return 0.0
    unseen = part.account.open - part.account.stalled
    unplaced = piece.unseen * part.account.idle / unseen if unseen > 0 else 0.0
    return min(1.0, piece.waiting + piece.polling + unplaced)
