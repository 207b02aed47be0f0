"""Folds many repeats of one call into one span with a count, a total and a maximum."""

from jobtrace import conventions as names
from jobtrace.record.runtime import now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.spans import Span

_LIFETIME_NS = 60_000_000_000
# Without a slot, a kill loses the calls of at most this long.
_SNAPSHOT_NS = 1_000_000_000


class Fold:
    """Keeps its figures in a slot that is rewritten in place or, where that is unsafe, in appended snapshots.

    Span.begin and Span.end do the counting, to keep calls off the hot path. Threads share a fold without a lock: the
    GIL never changes hands in the middle of an addition.
    """

    def __init__(self, first: "Span", parent: "Span", name: str, attributes: dict[str, object]) -> None:
        journal = self.journal = parent.journal
        self.number = journal.next_id()
        self.id = f"{self.number:016x}"
        self.start = self.last_end = first.start
        self.count = self.total = self.longest = 0
        self.in_flight = self.in_flight_since = 0
        self.closed = False
        self.expires = first.start + _LIFETIME_NS
        self._next_snapshot = 0
        self.noted = first.start
        self.counters = first.counters
        with journal.lock:
            self._tail = journal.mapped_tail()
            self._slot = self._tail.take_slot() if self._tail is not None else None
        self.save = self._save_snapshot
        if self._tail is not None and self._slot is not None:
            from jobtrace.record.mapped import SLOT

            self._pack = SLOT.pack_into
            self._slots = self._tail.slots
            self._offset = self._slot * SLOT.size
            self.save = self._save_in_slot
        attributes = {**attributes, names.THREAD_ID: first.thread.id}
        journal.record("fold", self.id, parent.written_id(), self.start, name, first.kind, attributes, self._slot)

    def _save_in_slot(self) -> None:
        try:
            self._pack(
                self._slots,  # type: ignore[arg-type]
                self._offset,
                self.number,
                self.count,
                self.total,
                self.longest,
                self.last_end,
                self.in_flight_since,
            )
        except (TypeError, ValueError):
            # The journal has closed its mapping.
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
        if self.closed:
            return
        self.closed = True
        self.save = self._ignore
        self._write_totals()
        self.journal.record("end", self.id, self.last_end, {}, None)
        if self._tail is not None and self._slot is not None:
            self._tail.return_slot(self._slot)

    def _ignore(self) -> None:
        """A closed fold's slot may already serve another."""
