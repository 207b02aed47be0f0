"""The recorder's span. This is the hot path: measure any change with benchmarks/."""

from _contextvars import ContextVar

from jobtrace.core import names
from jobtrace.record.compat.real import IS_FREE_THREADED, monotonic_ns
from jobtrace.record.folds import Fold, rounded
from jobtrace.record.journal.writer import FULL_BYTES, encode_attributes, quote
from jobtrace.record.runtime import is_own, known_as, now, runtime
from jobtrace.record.thread_state import MEASURED_NS, NOT_SWITCHED, ThreadState, per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextvars import Token
    from types import TracebackType

    from typing_extensions import Self

    from jobtrace.record.journal.writer import Journal

WHOLE_CALLS = 20
SLOW_NS = 100_000_000
_MAX_KEYS_PER_PARENT = 1000
_LONGEST_CHAIN = 60
_NO_ATTRIBUTES: dict[str, object] = {}

active_span: "ContextVar[OpenSpan | None]" = ContextVar("jobtrace.span", default=None)


def current_span() -> "OpenSpan | None":
    """The span that new work belongs to, or None when nothing is being recorded."""
    span = active_span.get()
    # A closed journal is a run that has ended, or the parent's after a fork.
    return span if span is not None and not span.journal.closed else runtime.base


class OpenSpan:
    """Use as a context manager, or call begin() and end() for a span that doesn't become current.

    Every method does nothing while tracing is off. A span with a `key` folds with others of that key under one parent.
    `attributes` may be shared between spans and is never changed. It must hold no secrets: it is written as given.
    """

    id = ""
    start = 0
    recording = False
    error: str | None = None
    # When set, the span is written only if it lasts this long, or something needs its id.
    written_after_ns = 0
    journal: "Journal"
    parent: "OpenSpan | None" = None
    thread: ThreadState
    counters: tuple[int, int]
    fold: "Fold | None" = None
    # The latest stretch in which folded calls of its own were in flight without a break, and its first one's fold.
    folded_since = folded_until = 0
    folded_first: Fold
    _repeats: "dict[object, int | Fold] | None" = None
    _late: dict[str, object] | None = None
    _sums: dict[str, float] | None = None
    _token: "Token[OpenSpan | None] | None" = None
    _outer: "OpenSpan | None" = None
    # How many times the span was entered while it was already current.
    _reentries = 0
    # Whether the journal says that another process may have spans under this one.
    is_handed_over = False
    # Whether it is a call that stays current while the program's own block runs.
    holds_a_block = False

    def __init__(
        self, name: str, attributes: dict[str, object] = _NO_ATTRIBUTES, kind: int = names.INTERNAL, key: object = None
    ) -> None:
        self.name = name
        self.attributes = attributes
        self.kind = kind
        self.key = key

    def begin(self, parent: "OpenSpan | None" = None, start: int = 0) -> "Self":
        if parent is None:
            parent = active_span.get()
        if parent is None or parent.journal.closed:
            parent = runtime.base
            if parent is None:
                return self
        journal = self.journal = parent.journal
        thread = self.thread = per_thread.state
        moment = monotonic_ns() + runtime.epoch
        self.counters = thread.counters if moment < thread.exact_until else thread.catch_up(moment)
        self.start = start or moment
        self.recording = True
        key = self.key
        repeats = parent._repeats
        if (repeats is None or not parent.recording) and parent.parent is not None:
            parent = self._out_of_chain(parent)
            repeats = parent._repeats
        self.parent = parent
        if key is not None:
            if IS_FREE_THREADED:
                key = key, thread.id
            if repeats is None:
                repeats = parent._repeats = {}
            seen = repeats.get(key, 0)
            if type(seen) is not int or seen >= WHOLE_CALLS or journal.crowded:
                fold = self.fold = seen if type(seen) is Fold and not seen.closed else self._fold_under(parent)
                if runtime.wants_origin and self.kind == names.CLIENT and fold.is_unlike(self, parent):
                    fold.close()
                    fold = self.fold = self._fold_under(parent)
                fold.in_flight += 1
                if not fold.in_flight_since:
                    fold.in_flight_since = self.start
                    fold.save_start()
                return self
            if seen or len(repeats) < _MAX_KEYS_PER_PARENT:
                repeats[key] = seen + 1
        if not self.written_after_ns:
            self._write_whole()
        return self

    def _out_of_chain(self, parent: "OpenSpan") -> "OpenSpan":
        """Work that starts its own successor, as a timer or a task may, would nest without end, and keep every link.

        So a span goes beside an ended ancestor of its own name, where the two can fold, or beside the first of many.
        """
        ended, steps = 0, _LONGEST_CHAIN
        span, above = parent, parent.parent
        while above is not None and steps:
            if not span.recording:
                ended += 1
                if span.name == self.name or ended > _LONGEST_CHAIN // 3:
                    return above
            span, above, steps = above, above.parent, steps - 1
        return parent

    def _fold_under(self, parent: "OpenSpan") -> "Fold":
        if self.journal.crowded:
            # Out of room: stop giving a span to each repeat that has children, and fold the children further up.
            while not parent.id and parent.parent is not None:
                parent = self.parent = parent.parent
        repeats = parent._repeats
        if repeats is None:
            repeats = parent._repeats = {}
        name, attributes = self.name, self.shared_attributes()
        key = (self.key, self.thread.id) if IS_FREE_THREADED else self.key
        if key not in repeats and len(repeats) >= _MAX_KEYS_PER_PARENT:
            category = attributes.get(names.CATEGORY)
            key = "other", category, IS_FREE_THREADED and self.thread.id
            name, attributes = "other calls", {names.CATEGORY: category} if category else {}
        fold = repeats.get(key)
        if not isinstance(fold, Fold) or fold.closed:
            fold = repeats[key] = Fold(self, parent, name, {**attributes, **(self.origin() or {})})
        return fold

    def _leave_fold(self, fold: "Fold") -> None:
        self.fold = None
        fold.in_flight -= 1
        if not fold.in_flight:
            fold.in_flight_since = 0
            fold.save_start()

    def shared_attributes(self) -> dict[str, object]:
        """What holds for every repeat of this call."""
        return self.attributes

    def origin(self) -> dict[str, object] | None:
        """Where in the job it comes from. That is dear, so only folds, spans that lasted and a few calls are asked."""
        return None

    def own_attributes(self) -> dict[str, object]:
        return self.attributes

    def encoded_attributes(self) -> str:
        return encode_attributes(self.own_attributes())

    def written_id(self) -> str:
        """The span's id. A span that was being held back or folded is written whole from here on."""
        if self.id:
            return self.id
        if not self.recording and self.parent is not None:
            # It ended unwritten, and left a thread or a task running. That goes under its parent.
            return self.parent.written_id()
        return self._write_whole()

    def _write_whole(self) -> str:
        parent, journal = self.parent, self.journal
        parent_id = "" if parent is None else parent.id or parent.written_id()
        if journal.crowded and journal.size > FULL_BYTES and parent_id:
            return parent_id
        span_id = hex(journal.next_id())[2:]
        # The sampler's thread may have got here first.
        if self.id:
            return self.id
        self.id = span_id
        self._write_start(parent_id)
        if self.fold is not None:
            self._leave_fold(self.fold)
        return span_id

    def _write_start(self, parent_id: str) -> None:
        attributes = self.encoded_attributes() if self.attributes else "{}"
        record = (
            f'["start","{self.id}","{parent_id}",{self.start},{quote(self.name)},{self.kind},{attributes},'
            f"{self.thread.written_id}]\n"
        ).encode()
        journal = self.journal
        try:
            (journal.enqueue if journal.waiting else journal.append)(record)
        except ValueError:
            journal.enqueue(record)

    def begin_as(self, journal: "Journal", span_id: str, parent_id: str, start: int = 0) -> "Self":
        """Begin with given ids: for roots, and for spans whose id others work out on their own."""
        self.journal = journal
        self.id = span_id
        self.thread = per_thread.state
        self.counters = self.thread.refresh()
        self.start = start or now()
        self.recording = True
        self._write_start(parent_id)
        return self

    def end(self, at: int = 0) -> None:
        if not self.recording:
            return
        self.recording = False
        end = at or monotonic_ns() + runtime.epoch
        elapsed = end - self.start
        if self._repeats is not None:
            self.close_folds()
        fold = self.fold
        if fold is not None and not fold.closed and ((elapsed < SLOW_NS and self.error is None) or self._no_room()):
            if self._sums is not None:
                fold.sum(self._sums, end)
            if self.kind == names.CLIENT and self.parent is not None:
                fold.add_call(self.parent, self.start, end)
            else:
                fold.add(elapsed, end)
        elif self.id or fold is not None or elapsed >= self.written_after_ns or self.error is not None:
            if self._sums is not None:
                self._late = {**(self._late or {}), **rounded(self._sums)}
            # One that ends after the fact may do so beneath another line than its own.
            if runtime.wants_origin and self.kind == names.CLIENT and not at and elapsed < MEASURED_NS:
                self._note_origin()
            if self.id and self._late is None and self.error is None and elapsed < MEASURED_NS:
                record = f'["end","{self.id}",{end},{{}},null]\n'.encode()
                journal = self.journal
                try:
                    (journal.enqueue if journal.waiting else journal.append)(record)
                except ValueError:
                    journal.enqueue(record)
            else:
                self._write_end(end, elapsed)

    def _note_origin(self) -> None:
        runtime.wants_origin = False
        if self.thread is per_thread.state and (origin := self.origin()):
            self._late = {**origin, **(self._late or {})}

    def _no_room(self) -> bool:
        return self.journal.size > FULL_BYTES

    def _write_end(self, end: int, elapsed: int) -> None:
        if not self.id:
            self._write_whole()
            if not self.id:
                self.journal.dropped += 1
                return
        late = self._late
        if elapsed >= MEASURED_NS and self.thread is per_thread.state and names.CPU_S not in (late or ()):
            late = {**self.thread.used_since(self.counters, elapsed), **(self.origin() or {}), **(late or {})}
        error = "null" if self.error is None else quote(self.error)
        self.journal.write(f'["end","{self.id}",{end},{encode_attributes(late) if late else "{}"},{error}]')

    def close_folds(self) -> None:
        repeats, self._repeats = self._repeats, None
        for seen in list(repeats.values()) if repeats else ():
            if not isinstance(seen, int):
                seen.close()

    def set(self, key: str, value: object) -> None:
        """Add an attribute, to be written with the span's end. A folded repeat loses it."""
        if self._late is None:
            self._late = {}
        self._late[key] = value

    def add(self, figure: str, amount: float) -> None:
        """Unlike an attribute, this is kept by a repeat that folds, as part of a sum."""
        if self._sums is None:
            self._sums = {figure: amount}
        else:
            self._sums[figure] = self._sums.get(figure, 0) + amount

    def note(self, attributes: dict[str, object]) -> None:
        """Add attributes at once, so that they survive a kill."""
        if self.recording:
            self._record("set", attributes)

    def hand_over(self) -> str:
        """The id for another process to take as its parent."""
        span_id = self.written_id()
        if self.recording and not self.is_handed_over:
            self.is_handed_over = True
            self.journal.record("keep", span_id)
        return span_id

    def rename(self, name: str) -> None:
        self.name = name
        if self.recording and self.id:
            self._record("name", name)

    def link(self, trace_id: str, span_id: str, attributes: dict[str, object] = _NO_ATTRIBUTES) -> None:
        if self.recording:
            self._record("link", trace_id, span_id, attributes)

    def event(self, name: str, attributes: dict[str, object] = _NO_ATTRIBUTES, at: int = 0) -> None:
        if self.recording:
            self._record("event", at or now(), name, attributes)

    def _record(self, kind: str, *fields: object) -> None:
        if self.written_id() == self.id and not self._no_room():
            self.journal.record(kind, self.id, *fields)

    def fail(self, error: BaseException) -> None:
        """Mark the span failed. A message can hold anything, so only the type and the place are kept."""
        if isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code):
            return
        self.error = type(error).__qualname__
        self.set(names.ERROR_TYPE, self.error)
        traceback = error.__traceback__
        while traceback is not None and traceback.tb_next is not None:
            traceback = traceback.tb_next
        if traceback is not None and not is_own(traceback.tb_frame):
            self.error += f" at {known_as(traceback.tb_frame.f_code.co_filename)}:{traceback.tb_lineno}"

    def _begin_again(self) -> None:
        """A program may keep one span object and use it many times, even in a task that an earlier use started."""
        self.id, self.error, self.fold, self._late, self.is_handed_over = "", None, None, None, False
        self._sums = None
        ancestor = active_span.get()
        while ancestor is not None and ancestor is not self:
            ancestor = ancestor.parent
        self.begin(ancestor and self.parent)

    def __reduce__(self) -> "tuple[type[None], tuple[()]]":
        """A job may copy or pickle the values of its context variables, and one of them is a span."""
        return type(None), ()

    def __enter__(self) -> "Self":
        if not self.recording:
            if self.start:
                self._begin_again()
            else:
                self.begin()
            if not self.recording:
                return self
        elif self._token is not None:
            self._reentries += 1
            return self
        thread = self.thread
        if thread.is_switching:
            self._token = NOT_SWITCHED
        else:
            try:
                thread.is_switching = True
                self._token = active_span.set(self)
            finally:
                thread.is_switching = False
        self._outer = thread.span
        thread.span = self
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: "TracebackType | None"
    ) -> None:
        token = self._token
        if token is None:
            return
        if self._reentries:
            self._reentries -= 1
            return
        self._token = None
        thread = self.thread
        if token is not NOT_SWITCHED and not thread.is_switching:
            try:
                thread.is_switching = True
                active_span.reset(token)
            except (ValueError, RuntimeError):
                pass
            finally:
                thread.is_switching = False
        outer, self._outer = self._outer, None
        thread.span = outer if outer is None or outer.recording else thread.open_around(outer)
        if error is not None:
            self.fail(error)
        self.end()


class Current:
    """Makes a span current for a block without ending it: for hooks that resume, and for contexts from elsewhere."""

    def __init__(self, span: OpenSpan | None) -> None:
        self._span = span if span is not None and hasattr(span, "journal") else None

    def __enter__(self) -> None:
        if self._span is not None:
            self._thread = per_thread.state
            self._token = self._thread.switch(active_span.set, self._span)
            self._outer = self._thread.span
            self._thread.span = self._span

    def __exit__(self, *exception: object) -> None:
        if self._span is not None:
            self._thread.span = self._outer
            self._thread.switch(active_span.reset, self._token)


def elsewhere(journal: "Journal", span_id: str) -> OpenSpan:
    """A handle on a span that another process writes, to be the parent of spans in `journal`."""
    span = OpenSpan("")
    span.journal = journal
    span.id = span_id
    return span
