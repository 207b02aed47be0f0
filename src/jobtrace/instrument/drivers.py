"""Hooks that database drivers share."""

from collections.abc import Callable
from typing import Any

from jobtrace.instrument.hooks import Arguments, Hook, Keywords, wrap
from jobtrace.instrument.outgoing import UNRECORDED
from jobtrace.record import patching
from jobtrace.record.runtime import guarded
from jobtrace.record.spans import OpenSpan

__jobtrace_frames__ = "call"

# Makes the span of a method's call, given the instance and the arguments.
Describe = Callable[[Any, Arguments, Keywords], OpenSpan]


def in_span(describe: Describe, after: Callable[[OpenSpan, Any], None] | None = None) -> Hook:
    """`after` adds to the span what the call's result says."""
    safely = guarded(describe)

    def call(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
        with safely(instance, args, kwargs) or UNRECORDED as span:
            result = wrapped(*args, **kwargs)
            if after is not None:
                after(span, result)
            return result

    return call


def in_span_async(describe: Describe, after: Callable[[OpenSpan, Any], None] | None = None) -> Hook:
    safely = guarded(describe)

    async def call(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
        with safely(instance, args, kwargs) or UNRECORDED as span:
            result = await wrapped(*args, **kwargs)
            if after is not None:
                after(span, result)
            return result

    return call


def wrap_beneath(top: Any, path: str, hook: Hook) -> bool:
    """Like `wrap`, but under a stock instrumentation that came first: only from there can its span be seen."""
    *between, name = path.split(".")
    owner = getattr(top, between[0], None) if between else top
    stock: Any = getattr(owner, "__dict__", {}).get(name)
    if not hasattr(stock, "_self_wrapper"):
        return wrap(top, path, hook)
    # wrapt's wrappers can't be pointed at another function, so a new one is made.
    patching.replace(owner, name, stock.__wrapped__)
    is_wrapped = wrap_beneath(top, path, hook)
    patching.replace(owner, name, type(stock)(vars(owner)[name], stock._self_wrapper))
    return is_wrapped
