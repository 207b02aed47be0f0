"""The span of one attempt at a call over the network, whatever its protocol."""

import sys

from jobtrace.core import names, network_names
from jobtrace.instrument import outgoing
from jobtrace.record.runtime import now, runtime
from jobtrace.record.spans import OpenSpan, active_span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any

__jobtrace_frames__ = "call"

_MOST_FAILURES = 1000
_LONGEST_BACK_OFF_NS = 300_000_000_000
# For each call whose last attempt failed, the attempts so far and when the last one ended.
_failures: dict[object, tuple[int, int]] = {}


class Description:
    """What the repeats of one call have in common. They fold by its identity, so keep it and use it again."""

    def __init__(self, name: str, host: str, port: int, attributes: dict[str, object]) -> None:
        self.name = name
        self.attributes = {names.CATEGORY: names.NETWORK, **attributes}
        if host:
            self.attributes[names.SERVER_ADDRESS] = host
        if port:
            self.attributes[names.SERVER_PORT] = port


class RemoteCall(outgoing.OutgoingCall):
    kind = names.CLIENT
    # Tells one request from another of the same description. It may hold secrets, and is never written.
    target = ""
    # Whether, if it failed, another attempt may do better.
    may_pass = True
    _resends = 0
    # When the latest phase of connecting began, and the time that all phases have taken.
    _phase_began = _in_phases = 0

    def __init__(self, description: Description) -> None:
        self.description = self.key = description
        self.name = description.name
        self.attributes = description.attributes

    def is_wanted(self) -> bool:
        parent = active_span.get()
        if parent is None or parent.journal.closed:
            parent = runtime.base
        if parent is None:
            return False
        outer = outgoing.accounting_for(parent)
        if outer is not None and not (isinstance(outer, outgoing.StockSpan) and outer.steps_aside()):
            return False
        # OpenTelemetry's exporters ask not to be traced, or each export would give cause for the next.
        context: Any = sys.modules.get("opentelemetry.context")
        if context is not None:
            suppress = getattr(context, "_SUPPRESS_INSTRUMENTATION_KEY", None)
            if suppress is not None and context.get_value(suppress):
                return False
        stock = outgoing.stock_span.get()
        return stock is None or not stock.stands_for(self)

    def attempt(self) -> None:
        """Begin. A retry never folds, because its start is where the back-off ended."""
        if _failures:
            attempts, ended = _failures.pop((self.description, self.target), (0, 0))
            if attempts and now() - ended < _LONGEST_BACK_OFF_NS:
                self._resends = attempts
                self.set(names.RESEND_COUNT, attempts)
                self.begin().written_id()
                return
        self.begin()

    def end(self, at: int = 0) -> None:
        if not self.recording:
            return
        at = at or now()
        if self.error is not None:
            if len(_failures) >= _MOST_FAILURES:
                _failures.clear()
            _failures[self.description, self.target] = self._resends + 1, at
        OpenSpan.end(self, at)

    def begin_phase(self) -> tuple[int, int]:
        self._phase_began = now()
        return self._phase_began, self._in_phases

    def end_phase(self, figure: str, began: tuple[int, int]) -> None:
        """A phase has its time less that of the phases inside it."""
        own = now() - began[0] - (self._in_phases - began[1])
        self._in_phases += own
        self.add(figure, own / 1e9)
        if figure == network_names.CONNECT_S and self._sums is not None:
            self._sums[network_names.CONNECTIONS] = 1

    def looked_up(self) -> None:
        """Connecting starts with the look-up. Timed from there, it includes any resolver that wraps the system's."""
        if self._phase_began:
            self.end_phase(network_names.LOOKUP_S, (self._phase_began, self._in_phases))
            self._phase_began = 0


def current_call() -> RemoteCall | None:
    span = active_span.get()
    return span if isinstance(span, RemoteCall) and span.recording else None


def phase(figure: str) -> "Callable[..., Any]":
    """A wrapper, for `patching.wrap`, that adds a function's time to a figure of the call that it serves."""

    def timed(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
        call = current_call()
        if call is None:
            return original(*args, **kwargs)
        began = call.begin_phase()
        try:
            return original(*args, **kwargs)
        finally:
            call.end_phase(figure, began)

    return timed


def async_phase(figure: str) -> "Callable[..., Awaitable[Any]]":
    async def timed(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
        call = current_call()
        if call is None:
            return await original(*args, **kwargs)
        began = call.begin_phase()
        try:
            return await original(*args, **kwargs)
        finally:
            call.end_phase(figure, began)

    return timed
