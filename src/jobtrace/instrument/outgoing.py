"""What database and HTTP calls share: not repeating another instrumentation's span, and spans that outlive a call."""

import sys
from _contextvars import ContextVar

from jobtrace.core import names
from jobtrace.record.runtime import at_finish, guarded, load
from jobtrace.record.spans import OpenSpan


class OutgoingCall(OpenSpan):
    @guarded
    def origin(self) -> dict[str, object] | None:
        # A framework's own queries come from no line of the job's.
        stacks = None if names.DB_OWNER in self.attributes else load("jobtrace.record.probes.stacks")
        return dict(stacks.origin_of(sys._getframe())) if stacks else {}


class StockSpan(OutgoingCall):
    """The journal's copy of a span that a stock OpenTelemetry instrumentation made for a call."""

    def stands_for(self, call: OpenSpan) -> bool:
        """Whether `call`, which hasn't begun, would repeat this span. If so, this span takes its description."""
        raise NotImplementedError

    def steps_aside(self) -> bool:
        """Whether it leaves the network's time to the calls beneath it, which it does from now on."""
        raise NotImplementedError


# Not the current span: SQLAlchemy's instrumentation starts its span before the call, and doesn't keep it current.
stock_span: "ContextVar[StockSpan | None]" = ContextVar("jobtrace.stock_span", default=None)


class Unrecorded(OpenSpan):
    """Takes the place of a span that mustn't be written."""

    def begin(self, parent: OpenSpan | None = None, start: int = 0) -> "Unrecorded":
        return self

    def __enter__(self) -> "Unrecorded":
        return self

    def set(self, key: str, value: object) -> None:
        pass

    def fail(self, error: BaseException) -> None:
        pass


class RunsTheProgram(OpenSpan):
    """A call that runs the program's own code, such as a generator of requests. The calls of that code get spans."""


UNRECORDED = Unrecorded("")
databases_without_http: set[object] = set()


def accounting_for(span: OpenSpan | None) -> OpenSpan | None:
    """The call with a better name, such as a query, of which traffic under `span` is a part."""
    while span is not None and not isinstance(span, RunsTheProgram):
        category = span.attributes.get(names.CATEGORY)
        # Under a driver that doesn't speak HTTP, a request is the program's: COPY can read from a download.
        is_web_database = category == names.DB and span.attributes.get(names.DB_SYSTEM) not in databases_without_http
        if category == names.K8S_API or ((category == names.NETWORK or is_web_database) and span.recording):
            return span
        span = span.parent
    return None


def pool_wait(library: str, size: int, setting: str) -> OpenSpan:
    """The span for asking a pool whose connections are all in use. `setting` is what makes it larger."""
    attributes: dict[str, object] = {
        names.CATEGORY: names.QUEUE,
        names.POOL: names.CONNECTION_POOL,
        names.POOL_WORKERS: size,
        names.POOL_SETTING: setting,
    }
    return OutgoingCall(f"wait for {library}'s connection pool", attributes, key=(library, size))


# Spans that end only if the program follows up on a call, each with the last time at which it did.
left_open: dict[OpenSpan, int] = {}


def leave_open(span: OpenSpan, since: int) -> None:
    if span.recording:
        left_open[span] = since
        if span.journal.before_close is None:
            span.journal.before_close = _end_abandoned_in
            at_finish(_end_abandoned)


def _end_abandoned(seconds: float) -> None:
    """A reply that was never read is no failure, and nobody waited for it."""
    while left_open:
        span, last_used = left_open.popitem()
        span.end(last_used)


def _end_abandoned_in(journal: object) -> None:
    """A run may end long before its process does."""
    for span, last_used in left_open.copy().items():
        if span.journal is journal:
            left_open.pop(span, None)
            span.end(last_used)
