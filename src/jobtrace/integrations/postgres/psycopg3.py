"""psycopg 3, synchronous and asynchronous."""

from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import asynccontextmanager, contextmanager
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import Error
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from jobtrace.instrument import Database, Hook, OpenSpan, argument, guarded, now, wrap
from jobtrace.instrument.databases import count_rows
from jobtrace.instrument.drivers import Describe, in_span, in_span_async
from jobtrace.instrument.internals import patching
from jobtrace.instrument.outgoing import UNRECORDED
from jobtrace.integrations.postgres import address

__jobtrace_frames__ = "call"

Args = tuple[Any, ...]
Kwargs = dict[str, Any]

# What each server-side cursor was declared for.
_declared: WeakKeyDictionary[Any, object] = WeakKeyDictionary()


def attach(module: ModuleType) -> None:
    for prefix, timed, exchange in (("", in_span, _timed_exchange), ("Async", in_span_async, _timed_exchange_async)):
        wrap(module, f"{prefix}Connection.commit", timed(_command("COMMIT")))
        wrap(module, f"{prefix}Connection.rollback", timed(_command("ROLLBACK")))
        wrap(module, f"{prefix}Cursor.execute", timed(_statement, _count_rows))
        wrap(module, f"{prefix}Cursor.executemany", timed(_statement))
        wrap(module, f"{prefix}Cursor.copy", _copy_async if prefix else _copy)
        wrap(module, f"{prefix}Cursor.stream", _stream_async if prefix else _stream)
        wrap(module, f"{prefix}ServerCursor.execute", timed(_declaration))
        # Every way to fetch, iteration included, goes through these generators.
        wrap(module, f"{prefix}ServerCursor._fetch_gen", exchange(_fetch))
        wrap(module, f"{prefix}ServerCursor._scroll_gen", exchange(_fetch))
        wrap(module, f"{prefix}Transaction._commit_gen", exchange(_block_end("COMMIT", "RELEASE")))
        wrap(module, f"{prefix}Transaction._rollback_gen", exchange(_block_end("ROLLBACK", "ROLLBACK")))
    wrap(module, "AsyncConnection.connect", _connect_async)
    if wrap(module, "Connection.connect", _connect):
        patching.replace(module, "connect", module.Connection.connect)


def _connect(wrapped: Callable[..., Any], cls: Any, args: Args, kwargs: Kwargs) -> Any:
    with (_addressed_by(args, kwargs) or address.SYSTEM.at()).connect():
        connection = wrapped(*args, **kwargs)
    _remember_database(connection)
    return connection


async def _connect_async(wrapped: Callable[..., Any], cls: Any, args: Args, kwargs: Kwargs) -> Any:
    with (_addressed_by(args, kwargs) or address.SYSTEM.at()).connect():
        connection = await wrapped(*args, **kwargs)
    _remember_database(connection)
    return connection


@guarded
def _addressed_by(args: Args, kwargs: Kwargs) -> Database | None:
    try:
        return address.addressed_by({**conninfo_to_dict(argument(args, kwargs, 0, "conninfo", "")), **kwargs})
    except (Error, AttributeError, TypeError, ValueError):
        return None


@guarded
def _remember_database(connection: Any) -> Database | None:
    if connection.closed:
        return None
    found = connection._jobtrace = address.reached_by(connection.info)
    return found


def _database_of(connection: Any) -> Database:
    """A connection can be older than install()."""
    return getattr(connection, "_jobtrace", None) or _remember_database(connection) or address.SYSTEM.at()


def _command(text: str) -> Describe:
    """With no transaction open, nothing is sent, and the call would pass for a quick trip."""

    def describe(connection: Any, args: Args, kwargs: Kwargs) -> OpenSpan:
        is_idle = not connection.closed and connection.pgconn.transaction_status == TransactionStatus.IDLE
        return UNRECORDED if is_idle else _database_of(connection).statement(text)

    return describe


def _statement(cursor: Any, args: Args, kwargs: Kwargs) -> OpenSpan:
    return _database_of(cursor.connection).statement(argument(args, kwargs, 0, "query"))


def _count_rows(span: OpenSpan, result: Any) -> None:
    """execute() returns its cursor, and a fetch its rows."""
    count_rows(span, len(result) if type(result) is list else getattr(result, "rowcount", None))


def _declaration(cursor: Any, args: Args, kwargs: Kwargs) -> OpenSpan:
    _declared[cursor] = argument(args, kwargs, 0, "query")
    return _statement(cursor, args, kwargs)


def _fetch(cursor: Any, args: Args, kwargs: Kwargs) -> OpenSpan:
    return _database_of(cursor.connection).fetch(_declared.get(cursor))


def _block_end(outermost: str, nested: str) -> Describe:
    return lambda block, args, kwargs: _database_of(block.connection).statement(
        outermost if getattr(block, "_outer_transaction", True) else nested
    )


def _timed_exchange(describe: Describe) -> Hook:
    def call(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Generator[Any, Any, Any]:
        with describe(instance, args, kwargs) as span:
            _count_rows(span, result := (yield from wrapped(*args, **kwargs)))
            return result

    return call


def _timed_exchange_async(describe: Describe) -> Hook:
    """The span doesn't become current, because a cancelled task leaves the generator suspended."""

    def call(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Generator[Any, Any, Any]:
        span = describe(instance, args, kwargs).begin()
        try:
            _count_rows(span, result := (yield from wrapped(*args, **kwargs)))
            return result
        except BaseException as error:
            span.fail(error)
            raise
        finally:
            span.end()

    return call


# The server is kept busy for the whole `with cursor.copy(...)` block.
@contextmanager
def _copy(wrapped: Callable[..., Any], cursor: Any, args: Args, kwargs: Kwargs) -> Iterator[Any]:
    span = _database_of(cursor.connection).statement(argument(args, kwargs, 0, "statement"))
    span.holds_a_block = True
    with span:
        with wrapped(*args, **kwargs) as copy:
            yield copy
        count_rows(span, cursor.rowcount)


@asynccontextmanager
async def _copy_async(wrapped: Callable[..., Any], cursor: Any, args: Args, kwargs: Kwargs) -> AsyncIterator[Any]:
    with _database_of(cursor.connection).statement(argument(args, kwargs, 0, "statement")) as span:
        async with wrapped(*args, **kwargs) as copy:
            yield copy
        count_rows(span, cursor.rowcount)


# The time between rows is the program's. So the statement's span ends at the first row, and later waits are fetches.
_END = object()


def _stream(wrapped: Callable[..., Any], cursor: Any, args: Args, kwargs: Kwargs) -> Iterator[Any]:
    target, query = _database_of(cursor.connection), argument(args, kwargs, 0, "query")
    rows = wrapped(*args, **kwargs)
    try:
        with target.statement(query):
            row = next(rows, _END)
        while row is not _END:
            yield row
            start = now()
            row = next(rows, _END)
            target.record_if_slow(query, start, now())
    finally:
        rows.close()


async def _stream_async(wrapped: Callable[..., Any], cursor: Any, args: Args, kwargs: Kwargs) -> AsyncIterator[Any]:
    target, query = _database_of(cursor.connection), argument(args, kwargs, 0, "query")
    rows = wrapped(*args, **kwargs)
    try:
        with target.statement(query):
            row = await anext(rows, _END)
        while row is not _END:
            yield row
            start = now()
            row = await anext(rows, _END)
            target.record_if_slow(query, start, now())
    finally:
        # At the loop's shutdown, asyncio closes both generators at once.
        if not rows.ag_running:
            await rows.aclose()
