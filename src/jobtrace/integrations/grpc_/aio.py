"""grpc.aio, below its interceptors: one span for each call that they make."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from jobtrace.instrument import Arguments, Keywords, argument, guarded, wrap
from jobtrace.instrument.exchange import Exchange
from jobtrace.instrument.internals import patching
from jobtrace.integrations.grpc_ import calls

__jobtrace_frames__ = "call"

_PENDING = "_jobtrace_exchange"
_MOST_CHANNELS = 10_000
# By the id of a channel's C object, which is all that a call is given, and which doesn't tell its target.
_targets: dict[int, bytes] = {}


def attach(module: ModuleType) -> None:
    wrap(module, "_channel.Channel.__init__", _new_channel)
    wrap(module, "_channel.Channel._close", calls.close_channel)
    patching.wrap(module._call.UnaryUnaryCall, "__init__", _new_call)
    for kind in ("UnaryStreamCall", "StreamUnaryCall", "StreamStreamCall"):
        wrap(module, f"_call.{kind}.__init__", _new_stream)
    wrap(module, "_call._StreamResponseMixin._read", _step)
    wrap(module, "_call.StreamUnaryCall._write", _step)
    wrap(module, "_call.StreamUnaryCall._done_writing", _await_reply)


def _new_channel(wrapped: Callable[..., Any], channel: Any, args: Arguments, kwargs: Keywords) -> None:
    wrapped(*args, **kwargs)
    if len(_targets) >= _MOST_CHANNELS:
        del _targets[next(iter(_targets))]
    _targets[id(getattr(channel, "_channel", None))] = (
        calls.note_channel(channel, argument(args, kwargs, 0, "target")) or b""
    )


def _begin(args: Arguments, kwargs: Keywords) -> calls.Call | None:
    return calls.begin(_targets.get(id(argument(args, kwargs, 5, "channel")), b""), argument(args, kwargs, 6, "method"))


def _code(core: Any) -> int:
    return 0 if core.is_ok() else int(core._status.code())


def _new_call(original: Callable[..., Any], rpc: Any, /, *args: Any, **kwargs: Any) -> None:
    original(rpc, *args, **kwargs)
    _follow_call(rpc, args, kwargs)


@guarded
def _follow_call(rpc: Any, args: Arguments, kwargs: Keywords) -> None:
    core = rpc._cython_call
    call = _begin(args, kwargs)
    if call is not None:
        waiting = [core]
        # Emptied, so that the call and its callback don't keep each other for the collector.
        core.add_done_callback(lambda: _end_call(call, waiting.pop()))


@guarded
def _end_call(call: calls.Call, core: Any) -> None:
    call.settle(_code(core))
    call.end()


def _new_stream(wrapped: Callable[..., Any], rpc: Any, args: Arguments, kwargs: Keywords) -> None:
    wrapped(*args, **kwargs)
    _follow_stream(rpc, args, kwargs)


@guarded
def _follow_stream(rpc: Any, args: Arguments, kwargs: Keywords) -> None:
    """The program goes on between its reads or writes, so the span ends at the last of them."""
    waiting = [rpc._cython_call]
    call = _begin(args, kwargs)
    if call is None:
        return
    begun = vars(rpc)[_PENDING] = Exchange(call)
    begun.is_reading = True

    @guarded
    def done() -> None:
        call.settle(_code(waiting.pop()), is_stream=True)
        begun.finish()

    waiting[0].add_done_callback(done)


async def _step(wrapped: Callable[..., Any], rpc: Any, args: Arguments, kwargs: Keywords) -> Any:
    begun = vars(rpc).get(_PENDING)
    if begun is None or rpc.done():
        return await wrapped(*args, **kwargs)
    span = begun.resume()
    try:
        return await wrapped(*args, **kwargs)
    finally:
        begun.pause(span)


def _await_reply(wrapped: Callable[..., Any], rpc: Any, args: Arguments, kwargs: Keywords) -> Any:
    begun = vars(rpc).pop(_PENDING, None)
    if begun is not None and not rpc.done():
        span = begun.resume()
        rpc._cython_call.add_done_callback(lambda: begun.pause(span))
    return wrapped(*args, **kwargs)
