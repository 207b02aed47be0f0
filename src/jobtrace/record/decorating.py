"""Spans around functions, coroutines and generators."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

from jobtrace.record.spans import Current, OpenSpan

Function = TypeVar("Function", bound=Callable[..., Any])


def decorate(function: Function, new_span: Callable[[], OpenSpan]) -> Function:
    """Give each call a span. The result is the same kind of function, since frameworks check."""
    if isinstance(function, staticmethod | classmethod):
        return cast(Function, type(function)(decorate(function.__func__, new_span)))
    if isinstance(function, property) and function.fget is not None:
        return cast(Function, function.getter(decorate(function.fget, new_span)))
    if isinstance(function, functools.cached_property):
        return cast(Function, type(function)(decorate(function.func, new_span)))

    def call(*args: Any, **kwargs: Any) -> Any:
        with new_span():
            return function(*args, **kwargs)

    async def call_coroutine(*args: Any, **kwargs: Any) -> Any:
        with new_span():
            return await function(*args, **kwargs)

    def call_generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from iterate_in(new_span(), function(*args, **kwargs)))

    async def call_async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        span = new_span().begin()
        resume, value = generator.asend, None
        try:
            while True:
                with Current(span):
                    item = await resume(value)
                try:
                    resume, value = generator.asend, (yield item)
                except GeneratorExit:
                    await generator.aclose()
                    raise
                except BaseException as error:
                    resume, value = generator.athrow, error
        except StopAsyncIteration:
            return
        except BaseException as error:
            span.fail(error)
            raise
        finally:
            span.end()

    wrapper: Callable[..., Any] = call
    if inspect.iscoroutinefunction(function):
        wrapper = call_coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = call_generator
    elif inspect.isasyncgenfunction(function):
        wrapper = call_async_generator
    return cast(Function, functools.wraps(function)(wrapper))


def iterate_in(span: OpenSpan, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Run a generator to its end inside `span`, which is current only while the generator's own code runs."""
    if not span.recording:
        span.begin()
    resume: Callable[[Any], Any] = generator.send
    value: Any = None
    try:
        while True:
            with Current(span):
                item = resume(value)
            try:
                resume, value = generator.send, (yield item)
            except GeneratorExit:
                with Current(span):
                    generator.close()
                raise
            except BaseException as error:
                resume, value = generator.throw, error
    except StopIteration as stop:
        return stop.value
    except BaseException as error:
        span.fail(error)
        raise
    finally:
        span.end()
