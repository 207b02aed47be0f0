"""The spans of one journal that are ready to be sent and haven't been."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jobtrace.core import ids, names
from jobtrace.core.model import JobtraceError, Span
from jobtrace.ship.progress import Progress
from jobtrace.ship.self_time import SelfTimes
from jobtrace.store.adoption import Adoptions
from jobtrace.store.folding import FoldingReader
from jobtrace.store.writers import birth_order

_READ_AT_ONCE = 500
_LASTING_NS = 3_000_000_000
# Spans that a process left open have no record of their end. They come after any that has.
_LEFTOVERS_POSITION = 1 << 50
_TEARDOWN_POSITION = 1 << 51


class Parcel(NamedTuple):
    backlog: "Backlog"
    span: Span
    # The positions of the span before, and of this one. A marker has none.
    previous: int = 0
    position: int = 0


class Backlog:
    """Those of one run share `adoptions`, and are asked in the order of `born`."""

    def __init__(
        self, path: Path, adoptions: Adoptions | None = None, *, retry_refused: bool = False, again: bool = False
    ) -> None:
        self.path = path
        self.born = birth_order(path)
        self._adoptions = adoptions or Adoptions(path.parent)
        self._goes_alone: bool | None = None
        # Why the journal can't be read, if so.
        self.problem = ""
        self._retry_refused = retry_refused
        self._again = again
        self._progress = Progress() if again else Progress.load(path)
        self._reader = FoldingReader(path, self._adoptions)
        self._self_times = SelfTimes()
        # Read, and not yet answered for.
        self._held: list[Parcel] = []
        # The position of the last span that was read, and of the last one that is ours to send.
        self._last_read = self._position = 0
        self._read_to_the_end = self._progress.complete
        self._caught_up = self._took_leftovers = False
        self._seen_alive = 0

    @property
    def finished(self) -> bool:
        return self._read_to_the_end and not self._held

    @property
    def awaits_teardown(self) -> bool:
        """Whether all is read but the note that a slow teardown leaves as the process goes."""
        return self._took_leftovers and not self._read_to_the_end

    @property
    def offset(self) -> int:
        return self._reader.offset

    def has_live_writer(self) -> bool:
        """Whether a process that is known to be running may still add to the journal."""
        if not self._reader.offset and not self._read_to_the_end:
            self._read_more()
        if self.awaits_teardown or (self._goes_alone is None and not self._read_to_the_end):
            return True
        return not (self._read_to_the_end or self._reader.has_ended()) and bool(self._reader.writer_is_alive())

    def unsent(self) -> Iterator[Parcel]:
        """What is ready now. A parcel that isn't settled comes again in the next call."""
        if self._held:
            self._learn_from_other_shippers()
        yield from list(self._held)
        while not self._read_to_the_end:
            offset = self._reader.offset
            yield from self._read_more()
            if self._reader.offset == offset or self._caught_up:
                break
        if not (self._progress.marked or self._read_to_the_end or self._took_leftovers):
            yield from (Parcel(self, _marker(span)) for span in self._reader.open_spans if _is_lasting_run(span))

    def settle(self, parcels: Sequence[Parcel], refused: bool) -> None:
        """Record a collector's answer for `parcels`, which are in the order that unsent() gave them."""
        for parcel in parcels:
            if parcel.position:
                self._progress.note(parcel.previous, parcel.position, refused)
            else:
                self._progress.marked = True
        last = max(parcel.position for parcel in parcels)
        self._held = [parcel for parcel in self._held if parcel.position > last]
        self.save()

    def save(self) -> None:
        if not self.problem and not self._progress.complete:
            self._progress.complete = self.finished and not self._progress.refused
            self._progress.save(self.path)

    def _learn_from_other_shippers(self) -> None:
        if not self._again and (saved := Progress.load(self.path)).answered > self._progress.answered:
            self._progress = saved
            self._held = [parcel for parcel in self._held if self._is_due(parcel.position)]

    def _is_due(self, position: int) -> bool:
        return position > self._progress.answered or (self._retry_refused and self._progress.was_refused(position))

    def _read_more(self) -> list[Parcel]:
        # A new shipper reads from the start too: an open span's first record may lie before what has been sent.
        parcels: list[Parcel] = []
        if self._goes_alone is None:
            self._goes_alone = self._adoptions.goes_alone(self.path)
        if not self._goes_alone:
            self._read_to_the_end = self._goes_alone is False
            return parcels
        try:
            ended = self._read_ended_spans()
        except JobtraceError as error:
            self.problem, self._read_to_the_end, ended = str(error), True, []
        if ended:
            self._learn_from_other_shippers()
        for position, span in ended:
            span = self._self_times.add(span)
            if not span.flag(names.EXPORTED):
                if self._is_due(position):
                    parcels.append(Parcel(self, span, self._position, position))
                self._position = position
        self._held += parcels
        return parcels

    def _read_ended_spans(self) -> list[tuple[int, Span]]:
        reader = self._reader
        moment = time.time_ns()
        # Asked before the read, so that the read takes in the writer's last records.
        writer_has_ended = reader.has_ended()
        had_header = bool(reader.trace_id)
        self._caught_up = False
        ended: list[tuple[int, Span]] = []
        for spans in reader.records():
            # A record may give several spans, such as a pool's task and its time in the queue. Each needs a position.
            first = max(self._last_read + 1, reader.offset - (len(spans) > 1))
            ended += enumerate(spans, first)
            self._last_read = ended[-1][0]
            if len(ended) >= _READ_AT_ONCE:
                return ended
        if writer_has_ended or reader.closed:
            return ended + self._read_last_spans()
        reader.expect_children()
        if had_header:
            self._seen_alive = moment if reader.writer_is_alive() else 0
            self._caught_up = True
        return ended

    def _read_last_spans(self) -> list[tuple[int, Span]]:
        reader = self._reader
        last: list[tuple[int, Span]] = []
        if not self._took_leftovers:
            if reader.open_spans:
                reader.declare_dead(self._seen_alive)
            # Innermost first, as if they had ended.
            last += enumerate(reversed(reader.leftovers(ended=True)), _LEFTOVERS_POSITION)
            self._took_leftovers = True
        if not reader.is_tearing_down():
            last += enumerate(reader.teardown(), _TEARDOWN_POSITION)
            self._read_to_the_end = True
        return last


def _is_lasting_run(span: Span) -> bool:
    is_top = span.flag(names.ROOT) or (span.role == names.PROCESS and names.RUN_ID in span.attributes)
    return is_top and time.time_ns() - span.start > _LASTING_NS


def _marker(top: Span) -> Span:
    """Makes a run findable while its root, which is sent when it ends, is still open."""
    attributes = {names.ROLE: names.MARKER, names.RUN_NAME: top.text(names.RUN_NAME) or top.name}
    if names.RUN_ID in top.attributes:
        attributes[names.RUN_ID] = top.text(names.RUN_ID)
    # An open span can still be renamed, so the id follows the content.
    span_id = ids.derived_span_id(top.trace_id, top.span_id, *attributes.values())
    return Span(
        top.trace_id, span_id, top.span_id, names.RUN_STARTED, top.start, top.start, 1, attributes, top.resource
    )
