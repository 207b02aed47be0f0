"""grpcio's blocking client, below its interceptors: one span for each call that they make."""

import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from jobtrace.instrument import (
    Arguments,
    Current,
    Keywords,
    OpenSpan,
    argument,
    current_span,
    guarded,
    names,
    now,
    wrap,
)
from jobtrace.instrument.exchange import STREAMING_NS, Exchange
from jobtrace.instrument.internals import patching
from jobtrace.integrations.grpc_ import calls

__jobtrace_frames__ = "call"

_PENDING = "_jobtrace_exchange"
_DRAWING: dict[str, object] = {names.ROLE: names.THREAD, names.DAEMON: True}
_WORTH_A_SPAN_NS = 5_000_000
_per_thread = threading.local()


class _Waits:
    """A clock that runs while one thread waits for replies. Of several futures, it waits for all as it does for one."""

    _total = since = 0

    def read(self) -> int:
        since = self.since
        return self._total + (now() - since if since else 0)

    def stop(self) -> None:
        self._total, self.since = self.read(), 0


def _own_waits() -> _Waits:
    waits: _Waits = vars(_per_thread).get("waits") or vars(_per_thread).setdefault("waits", _Waits())
    return waits


class _Future(Exchange):
    def __init__(self, call: calls.Call) -> None:
        super().__init__(call)
        self._waits = _own_waits()
        self._waited_before = self._waits.read()

    def catch_up(self) -> None:
        """Count the time so far as the call's, if its caller has done little but wait."""
        waited, moment = self._waits.read() - self._waited_before, now()
        if waited and moment - self.span.start - waited < STREAMING_NS:
            self.last_step = moment


def attach(module: ModuleType) -> None:
    for owner, name, wrapper in (
        ("_UnaryUnaryMultiCallable", "_blocking", _call),
        ("_StreamUnaryMultiCallable", "_blocking", _upload),
        ("_UnaryUnaryMultiCallable", "future", _future),
        ("_StreamUnaryMultiCallable", "future", _future),
        ("_UnaryStreamMultiCallable", "__call__", _stream),
        ("_StreamStreamMultiCallable", "__call__", _stream),
        ("_MultiThreadedRendezvous", "_next", _wait),
        ("_MultiThreadedRendezvous", "result", _wait),
        ("_MultiThreadedRendezvous", "exception", _wait),
    ):
        if hasattr(module, owner):
            patching.wrap(getattr(module, owner), name, wrapper)
        else:
            patching.note_missing(f"{module.__name__}.{owner}")
    patching.wrap(module, "_consume_request_iterator", _consume)
    wrap(module, "Channel.__init__", _new_channel)
    wrap(module, "Channel._close", calls.close_channel)


def _new_channel(wrapped: Callable[..., Any], channel: Any, args: Arguments, kwargs: Keywords) -> None:
    wrapped(*args, **kwargs)
    calls.note_channel(channel, argument(args, kwargs, 0, "target"))


def _begin(stub: Any, kind: type[calls.Call] = calls.Call) -> calls.Call | None:
    return calls.begin(getattr(stub, "_target", b""), getattr(stub, "_method", b""), kind)


def _call(original: Callable[..., Any], stub: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = _begin(stub)
    if call is None:
        return original(stub, *args, **kwargs)
    return _finish(call, original, stub, args, kwargs)


def _upload(original: Callable[..., Any], stub: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = _begin(stub, calls.Upload)
    if call is None:
        return original(stub, *args, **kwargs)
    # The thread that draws the requests goes under the call, so that a slow iterator isn't blamed on the server.
    with Current(call):
        return _finish(call, original, stub, args, kwargs)


def _consume(original: Callable[..., Any], requests: Any, /, *args: Any, **kwargs: Any) -> Any:
    parent = current_span()
    return original(requests if parent is None else _draw(requests, parent), *args, **kwargs)


def _draw(requests: Iterator[Any], parent: OpenSpan) -> Iterator[Any]:
    """Of gRPC's threads, only this one runs the program's code, and so has a span."""
    span = OpenSpan("thread gRPC requests", _DRAWING)
    span.written_after_ns = _WORTH_A_SPAN_NS
    with span.begin(parent):
        # Not `yield from`, which would close the program's generator when the call fails.
        while (request := next(requests, span)) is not span:
            yield request


def _finish(call: calls.Call, original: Callable[..., Any], stub: Any, args: Any, kwargs: Any) -> Any:
    try:
        result = original(stub, *args, **kwargs)
        _settle(call, result)
        return result
    except BaseException as error:
        # A status comes back as a result. This is the program's own error, such as a message that can't be sent.
        call.fail(error)
        call.may_pass = False
        raise
    finally:
        call.end()


@guarded
def _settle(call: calls.Call, result: Any) -> None:
    call.settle(result[0].code.value[0])


def _future(original: Callable[..., Any], stub: Any, /, *args: Any, **kwargs: Any) -> Any:
    future = original(stub, *args, **kwargs)
    _follow(stub, future, False)
    return future


def _stream(original: Callable[..., Any], stub: Any, /, *args: Any, **kwargs: Any) -> Any:
    stream = original(stub, *args, **kwargs)
    _follow(stub, stream, True)
    return stream


@guarded
def _follow(stub: Any, rendezvous: Any, is_stream: bool) -> None:
    """The program goes on meanwhile, so the span ends at its last wait."""
    # The callback mustn't hold the rendezvous itself: dropping that is how a program cancels the call.
    state = rendezvous._state
    call = _begin(stub)
    if call is None:
        return
    begun = Exchange(call) if is_stream else _Future(call)
    begun.is_reading = True

    @guarded
    def done() -> None:
        call.settle(state.code.value[0], is_stream)
        if isinstance(begun, _Future):
            begun.catch_up()
        begun.finish()

    vars(rendezvous)[_PENDING] = begun
    if not rendezvous.add_callback(done):
        done()


def _wait(original: Callable[..., Any], rendezvous: Any, /, *args: Any, **kwargs: Any) -> Any:
    begun = rendezvous.__dict__.get(_PENDING)
    if begun is None or rendezvous._state.code is not None:
        return original(rendezvous, *args, **kwargs)
    if isinstance(begun, _Future):
        begun.catch_up()
    span, waits = begun.resume(), _own_waits()
    waits.since = now()
    try:
        return original(rendezvous, *args, **kwargs)
    finally:
        waits.stop()
        begun.pause(span)
