"""Folds many repeats of one call into one span with a count, a total and a maximum."""

from jobtrace.core import names
from jobtrace.record.journal.writer import FULL_BYTES
from jobtrace.record.runtime import now, runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.spans import OpenSpan

_LIFETIME_NS = 60_000_000_000
_A_BURST = 10
# Without a slot, a kill loses the calls of at most this long.
_SNAPSHOT_NS = 1_000_000_000


def rounded(sums: dict[str, float]) -> dict[str, object]:
    return {figure: round(amount, 6) for figure, amount in list(sums.items())}


def long_enough_to_part(age: int) -> int:
    """How long a fold or a sample lasts before another caller starts a new one. They stay few if callers alternate."""
    return max(500_000_000, age // 20)


class Fold:
    """Keeps its figures in a slot that is rewritten in place or, where that is unsafe, in appended snapshots.

    Threads share a fold without a lock: the GIL never changes hands in the middle of an addition, nor does a signal
    handler run there. Without a GIL, each thread has folds of its own.
    """

    # The part of its total in which other folded calls of its parent's were in flight, and the most of its own at once.
    _overlapped = _most_in_flight = 0

    def __init__(self, first: "OpenSpan", parent: "OpenSpan", name: str, attributes: dict[str, object]) -> None:
        journal = self.journal = parent.journal
        self.number = journal.next_id()
        self.id = f"{self.number:016x}"
        self.start = self.last_end = first.start
        self.count = self.total = self.longest = 0
        self.in_flight = self.in_flight_since = 0
        self.closed = False
        self._sums: dict[str, float] = {}
        # A full journal has no room for a new fold every minute.
        self.expires = first.start + _LIFETIME_NS if journal.size <= FULL_BYTES else 1 << 63
        self._next_snapshot = 0
        self.noted = first.start
        self.counters = first.counters
        if self.start > journal.next_expiry:
            # Nothing else would close a fold whose parent ended before it began.
            journal.next_expiry = self.start + _LIFETIME_NS // 10
            for fold in list(journal.folds):
                if fold.expires < self.start and not fold.in_flight:
                    fold.close()
        slot = self.slot = journal.take_slot()
        # After a call has ended, and after a change to in_flight_since alone.
        self.save = self._save_snapshot
        self.save_start = self._ignore
        if slot is not None:
            self._cells = slot.cells
            self.save, self.save_start = self._save_in_slot, self._save_start_in_slot
            self._claim_slot()
        self._callers = attributes.get(names.CODE_CALLERS)
        attributes = {**attributes, names.THREAD_ID: first.thread.id}
        place = None if slot is None else slot.number
        journal.record("fold", self.id, parent.written_id(), self.start, name, first.kind, attributes, place)
        journal.folds[self] = True

    def is_unlike(self, call: "OpenSpan", parent: "OpenSpan") -> bool:
        """Asked once a tick. A fold has its first call's line, and readers spread its calls evenly over its extent."""
        runtime.wants_origin = False
        least = long_enough_to_part(call.start - parent.start)
        if self.in_flight or self.journal.crowded or call.start - self.start < least:
            return False
        is_after_a_pause = call.start - self.last_end > max(least, (self.last_end - self.start) // 2)
        if is_after_a_pause and self.count >= _A_BURST:
            return True
        has_moved = bool(self._callers) and (call.origin() or {}).get(names.CODE_CALLERS) != self._callers
        # Another thread may have joined it while the stack was read.
        return has_moved and not self.in_flight

    def add(self, elapsed: int, end: int) -> None:
        """Count a call that was in flight, and has ended."""
        self.count += 1
        self.total += elapsed
        self.last_end = end
        if elapsed > self.longest:
            self.longest = elapsed
        self.in_flight -= 1
        if not self.in_flight:
            self.in_flight_since = 0
            if end > self.expires:
                self.close()
        self.save()

    def add_call(self, parent: "OpenSpan", start: int, end: int) -> None:
        """As `add`, for a call that may overlap its parent's others, as under asyncio. Totals count that time twice."""
        since, until = parent.folded_since, parent.folded_until
        if start >= until:
            # The fold first, for a thread or a handler that sees the new stretch at once.
            parent.folded_first = self
            parent.folded_since, parent.folded_until = start, end
        elif end > since:
            self._overlapped += min(end, until) - max(start, since)
            parent.folded_since, parent.folded_until = min(start, since), max(end, until)
            self._most_in_flight = max(self._most_in_flight, self.in_flight)
            parent.folded_first._most_in_flight = parent.folded_first._most_in_flight or 1
            if end - self.noted > _SNAPSHOT_NS:
                self.note(self._figures())
        self.add(end - start, end)

    def sum(self, figures: dict[str, float], at: int) -> None:
        sums = self._sums
        for figure, amount in figures.items():
            sums[figure] = sums.get(figure, 0) + amount
        if at - self.noted > _SNAPSHOT_NS:
            self.note(self._figures())

    def _figures(self) -> dict[str, object]:
        figures = rounded(self._sums)
        if self._most_in_flight:
            figures.update({names.OVERLAPPED_S: self._overlapped / 1e9, names.MOST_IN_FLIGHT: self._most_in_flight})
        return figures

    def _claim_slot(self) -> None:
        """The figures first, so that the slot's last user's never appear under this fold's id."""
        self._save_in_slot()
        try:
            self._cells[0] = self.number
        except ValueError:
            self.closed = True

    def _save_in_slot(self) -> None:
        """A word at a time, so that a kill or a reader never meets half a number."""
        cells = self._cells
        try:
            cells[5] = self.in_flight_since
            cells[1] = self.count
            cells[2] = self.total
            cells[3] = self.longest
            cells[4] = self.last_end
        except ValueError:
            # The journal has closed its mapping.
            self.closed = True

    def _save_start_in_slot(self) -> None:
        try:
            self._cells[5] = self.in_flight_since
        except ValueError:
            self.closed = True

    def _save_snapshot(self) -> None:
        if self.last_end >= self._next_snapshot:
            self._next_snapshot = self.last_end + _SNAPSHOT_NS
            self._write_totals()

    def _write_totals(self) -> None:
        self.journal.record("totals", self.id, self.count, self.total, self.longest, self.last_end)

    def note(self, attributes: dict[str, object]) -> None:
        self.noted = now()
        self.journal.record("set", self.id, attributes)

    def close(self) -> None:
        self.closed = True
        # Of several that close it at once, only one finds it here.
        if self.journal.folds.pop(self, False):
            self.save = self.save_start = self._ignore
            self._write_totals()
            self.journal.record("end", self.id, self.last_end, self._figures(), None)
            if self.slot is not None:
                self.slot.give_back()

    def _ignore(self) -> None:
        """There is no slot, or it already serves another fold."""
