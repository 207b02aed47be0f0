"""The journal's copy of an OpenTelemetry span."""

from collections.abc import Iterable, Mapping
from typing import Any

from jobtrace.core import names, network_names, table
from jobtrace.instrument import Current, OpenSpan, clean_text, outgoing
from jobtrace.integrations.otel.cleaning import clean

_MAX_EVENTS = 128


class Mirror(outgoing.StockSpan):
    # The id that the program's provider gave the span, and whether it sends the span where the shipper would.
    given_id = ""
    exported = False
    # The category of the call of ours that this span may stand for, and whether it has met that call.
    _rival = ""
    _matched = False
    _superseded = False
    _outer_stock: outgoing.StockSpan | None = None

    def __init__(self, name: object, kind: Any, attributes: Mapping[str, Any] | None, scope: str) -> None:
        cleaned = clean(attributes)
        cleaned[names.SCOPE] = scope
        # OTLP numbers the kinds from 1, the API from 0.
        super().__init__(_name_of(name, cleaned), cleaned, getattr(kind, "value", 0) + 1)
        self._scope = scope

    def open(self, parent: OpenSpan, start: int | None) -> None:
        if self.kind == names.CLIENT and self.name != "connect":
            self._rival = table.STOCK.get(self._scope.removeprefix("opentelemetry.instrumentation."), "")
        if self._rival:
            # Held back until the call beneath it says what it is.
            self.written_after_ns = 1
            outer = outgoing.stock_span.get()
            if isinstance(outer, Mirror) and outer.recording:
                self._outer_stock = outer
                outer._superseded = outer._rival == self._rival == names.DB and not outer._matched
            outgoing.stock_span.set(self)
        else:
            self.attributes.update(self._category(self.attributes, parent))
            # A provider's span has children that name it by its id, so it folds only when room runs out.
            if parent.journal.crowded or not (self.given_id or self.kind == names.CLIENT):
                self.key = "opentelemetry", self.name
        self.begin(parent, start or 0)

    def _category(self, attributes: Mapping[str, object], parent: OpenSpan | None) -> dict[str, object]:
        if self.kind != names.CLIENT or self._superseded or outgoing.accounting_for(parent):
            return {}
        if names.DB_SYSTEM in attributes:
            # SQLAlchemy's other spans time its pool, and hold the real connects and statements.
            is_statement = names.DB_QUERY_TEXT in attributes or not self._scope.endswith("sqlalchemy")
            return {names.CATEGORY: names.DB} if is_statement else {}
        is_remote = any(key in attributes for key in (names.HTTP_METHOD, "http.method", "rpc.system"))
        return {names.CATEGORY: names.NETWORK} if is_remote else {}

    def stands_for(self, call: OpenSpan) -> bool:
        if not self.recording or call.attributes.get(names.CATEGORY) != self._rival:
            return False
        if self._matched:
            # One HTTP span may cover redirects and retries. A second statement is another call.
            return self._rival == names.NETWORK
        if self._rival == names.NETWORK and call.name.startswith(network_names.CONNECT_PREFIX):
            return True
        self._matched = True
        self.attributes = {**self.attributes, **call.own_attributes()}
        self.rename(call.name)
        if self.id:
            self.note(self.attributes)
        elif self._rival == names.DB:
            self.key, self.written_after_ns = (call.key, self.exported), 0
            # The first fold loads a module, and that import mustn't become a child of the repeat.
            with Current(self.parent):
                self.begin(self.parent, self.start)
        else:
            self.written_id()
        return True

    def origin(self) -> dict[str, object] | None:
        return super().origin() if self._matched else None

    def steps_aside(self) -> bool:
        """An SDK's own span covers all its attempts and the back-off between them, and so hides why it is slow."""
        if self._rival or self.attributes.get(names.CATEGORY) != names.NETWORK:
            return False
        self._superseded, self.attributes = True, {**self.attributes, names.CATEGORY: ""}
        self.note({names.CATEGORY: ""})
        if self.given_id:
            self.hand_over()
        return True

    def shared_attributes(self) -> dict[str, object]:
        shared: dict[str, object] = self.attributes if self._matched else {names.SCOPE: self._scope}
        return {**shared, names.EXPORTED: True} if self.exported else shared

    def written_id(self) -> str:
        span_id = super().written_id()
        return self.id or span_id

    def _write_start(self, parent_id: str) -> None:
        self.id = self.given_id or self.id
        super()._write_start(parent_id)

    def as_parent(self) -> OpenSpan:
        """A repeat that has ended in a fold can't be written any more, so its parent takes its children."""
        span: OpenSpan = self
        while not span.id and not span.recording and span.parent is not None:
            span = span.parent
        return span

    def close(self, original: Any, end: int | None) -> None:
        """`original` is the OpenTelemetry span, with all that the program has added to it."""
        if not self.recording:
            return
        if outgoing.stock_span.get() is self:
            outgoing.stock_span.set(self._outer_stock)
        failed = original.status.status_code.name == "ERROR"
        self._copy_events(original.events, original.links)
        if self.fold is None or failed or not self._matched:
            self._copy_attributes(original)
        if failed:
            # The status's description is usually an exception's message.
            self.error = str((self._late or {}).get(names.ERROR_TYPE) or "error")
        if self.exported:
            # Only now: a span that never ends never reaches the program's exporter.
            self.set(names.EXPORTED, True)
        self.end(max(end, self.start) if end else 0)

    def _copy_attributes(self, original: Any) -> None:
        final = clean(original.attributes)
        if self._matched:
            final = {key: value for key, value in final.items() if key not in self.attributes}
        else:
            final.update(self._category(final, self.parent))
            name = _name_of(original.name, final)
            if name != self.name:
                self.rename(name)
        for key, value in final.items():
            if self.attributes.get(key) != value:
                self.set(key, value)

    def _copy_events(self, events: Iterable[Any], links: Iterable[Any]) -> None:
        for event in list(events)[:_MAX_EVENTS]:
            attributes = clean(event.attributes)
            if "exception.type" in attributes:
                self.set(names.ERROR_TYPE, attributes["exception.type"])
            self.event(clean_text(str(event.name)), attributes, event.timestamp or 0)
        for link in list(links)[:_MAX_EVENTS]:
            if link.context is not None and link.context.is_valid:
                self.link(f"{link.context.trace_id:032x}", f"{link.context.span_id:016x}", clean(link.attributes))


def _name_of(given: object, attributes: Mapping[str, object]) -> str:
    """Some instrumentations name a span by its whole statement."""
    return str(attributes.get(names.DB_QUERY_SUMMARY) or clean_text(str(given)))


def mirror_of(span: object) -> Mirror | None:
    mirror = getattr(span, "_jobtrace", None)
    return mirror if isinstance(mirror, Mirror) else None
