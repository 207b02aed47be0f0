"""One span for each request on a connection, from its first byte to the last of the reply. Connecting isn't seen."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from jobtrace.core.network_names import CONNECTIONS
from jobtrace.instrument import Arguments, Keywords, argument, exchange, guarded, now, wrap
from jobtrace.instrument.exchange import Exchange

_PENDING, _WAS_USED = "_jobtrace_exchange", "_jobtrace_was_used"
_COMPLETE = ("DEFERRED_CLOSE", "FINISHED")


def attach(module: ModuleType) -> None:
    wrap(module, "HTTP11ClientProtocol.request", _request)
    wrap(module, "Response._bodyDataFinished", _end_body)


def _request(wrapped: Callable[..., Any], connection: Any, args: Arguments, kwargs: Keywords) -> Any:
    begun = _begin(connection, argument(args, kwargs, 0, "request"))
    reply = wrapped(*args, **kwargs)
    if begun is not None:
        reply.addBoth(_pass_on, begun)
    return reply


@guarded
def _begin(connection: Any, request: Any) -> Exchange | None:
    url = request._parsedURI
    if url is None:
        return None
    method, scheme, host, target = (
        part.decode("ascii", "replace") for part in (request.method, url.scheme, url.host, url.originForm)
    )
    begun = exchange.begin(method, scheme, host, url.port, target)
    if begun is not None:
        if isinstance(size := getattr(request.bodyProducer, "length", None), int):
            begun.sent(size)
        if not vars(connection).get(_WAS_USED):
            vars(connection)[_WAS_USED] = True
            begun.span.add(CONNECTIONS, 1)
    return begun


def _pass_on(outcome: Any, begun: Exchange) -> Any:
    _follow(outcome, begun)
    return outcome


@guarded
def _follow(outcome: Any, begun: Exchange) -> None:
    """`outcome` is a response whose headers have come, or a Failure."""
    if not hasattr(outcome, "code"):
        # A time-out cancels the request, and comes wrapped as the reason why no reply arrived.
        reasons = getattr(outcome.value, "reasons", None) or [outcome]
        begun.fail(begun.span, reasons[0].value)
        return
    begun.pause(begun.span)
    begun.replied(outcome.code, outcome.length if isinstance(outcome.length, int) else 0)
    if outcome._state in _COMPLETE:
        _end(begun, getattr(outcome, "_reason", None))
    else:
        vars(outcome)[_PENDING] = begun


def _end_body(wrapped: Callable[..., Any], response: Any, args: Arguments, kwargs: Keywords) -> Any:
    if (begun := vars(response).pop(_PENDING, None)) is not None:
        _end(begun, argument(args, kwargs, 0, "reason"))
    return wrapped(*args, **kwargs)


@guarded
def _end(begun: Exchange, reason: Any) -> None:
    """A reply that has no length ends with its connection, which Twisted calls a potential loss of data."""
    if reason is None or type(reason.value).__name__ in ("ResponseDone", "PotentialDataLoss"):
        begun.last_step = now()
        begun.close()
    else:
        begun.span.may_pass = True
        begun.fail(begun.span, reason.value)
