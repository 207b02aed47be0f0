"""psycopg2: connections and cursors become thin subclasses of the classes that the program asked for."""

from weakref import WeakKeyDictionary

from psycopg2 import Error, extensions

from jobtrace.core import names
from jobtrace.instrument import Database, OpenSpan, argument, guarded, now, outgoing
from jobtrace.instrument.databases import count_rows
from jobtrace.instrument.internals import patching, runtime
from jobtrace.instrument.subclasses import combined
from jobtrace.integrations.postgres import address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

__jobtrace_frames__ = "call"

# The mixins call methods that only the class they are combined with has.
_Base: "Any" = object
_CONNECTION: "Any" = extensions.connection
_CURSOR: "Any" = extensions.cursor

# What each named cursor was declared for, and the call that each asynchronous connection is waiting for.
_declared: "WeakKeyDictionary[Any, object]" = WeakKeyDictionary()
_awaited: "WeakKeyDictionary[Any, OpenSpan]" = WeakKeyDictionary()


def attach(module: "ModuleType") -> None:
    # connect() looks this up on each call, so even a `connect` that was imported earlier is traced.
    patching.wrap(module, "_connect", _connect)


def _connect(original: "Callable[..., Any]", dsn: "Any", connection_factory: "Any" = None, **options: "Any") -> "Any":
    if runtime.settings is None:
        return original(dsn, connection_factory=connection_factory, **options)
    target = _addressed_by(dsn) or address.SYSTEM.at()
    is_async = any(options.values())
    factory = _CONNECTION if connection_factory is None else connection_factory
    if isinstance(factory, type):
        factory = _connection_class(factory, is_async) or factory
    span = target.connect()
    if is_async:
        connection = _start(span, None, original, dsn, connection_factory=factory, **options)
    else:
        with span:
            connection = original(dsn, connection_factory=factory, **options)
    _adopt(connection, target, is_async)
    if is_async and not isinstance(connection, _AsyncConnection):
        _finish(connection)
    return connection


@guarded
def _addressed_by(dsn: "Any") -> Database | None:
    try:
        return address.addressed_by(extensions.parse_dsn(dsn))
    except (Error, TypeError, ValueError):
        return None


@guarded
def _connection_class(wanted: type, is_async: bool) -> type | None:
    if not issubclass(wanted, _CONNECTION) or issubclass(wanted, _Connection):
        return None
    top = _AsyncConnection if is_async else _Connection
    bases = (top, _PlainCursors) if wanted is _CONNECTION else (top, wanted, _PlainCursors)
    return combined(wanted, bases, ("_jobtrace",))  # type: ignore[no-any-return]


@guarded
def _adopt(connection: "Any", target: Database, is_async: bool) -> None:
    if not isinstance(connection, _Connection) and hasattr(connection, "__dict__"):
        # The factory was a function, so the class is known only now.
        _change_class(connection, _connection_class(type(connection), is_async))
    if isinstance(connection, _Connection):
        connection._jobtrace = target if is_async or connection.closed else address.reached_by(connection.info)


def _change_class(instance: object, traced: type | None) -> None:
    try:
        instance.__class__ = traced or type(instance)
    except TypeError:
        # Instances of a C class can't change. They go untraced.
        pass


def _database_of(connection: "Any") -> Database:
    try:
        return connection._jobtrace  # type: ignore[no-any-return]
    except AttributeError:
        # A subclass is running queries in its constructor.
        return address.SYSTEM.at()


class _PlainCursors(_CONNECTION):  # type: ignore[misc]
    """Comes after the program's class, and so sees the cursor factory that it settled on."""

    __slots__ = ()

    def cursor(self, name: "Any" = None, cursor_factory: "Any" = None, *args: "Any", **kwargs: "Any") -> "Any":
        wanted = self.cursor_factory if cursor_factory is None else cursor_factory
        if wanted is None or wanted is _CURSOR:
            wanted = _Changeable
        return super().cursor(name, wanted, *args, **kwargs)


_Changeable = combined(_CURSOR, (_CURSOR,))


class _Connection(_Base):  # type: ignore[misc]
    __slots__ = ()

    def cursor(self, *args: "Any", **kwargs: "Any") -> "Any":
        cursor = super().cursor(*args, **kwargs)
        if isinstance(cursor, _CURSOR) and not isinstance(cursor, _Cursor):
            _change_class(cursor, _cursor_class(type(cursor), cursor.name is not None, self.async_))
        return cursor

    def commit(self, *args: "Any", **kwargs: "Any") -> "Any":
        with _ending_transaction(self, "COMMIT"):
            return super().commit(*args, **kwargs)

    def rollback(self, *args: "Any", **kwargs: "Any") -> "Any":
        with _ending_transaction(self, "ROLLBACK"):
            return super().rollback(*args, **kwargs)


def _ending_transaction(connection: "Any", statement: str) -> OpenSpan:
    """With no transaction open, nothing is sent. Pools do that at every return, and it would pass for a quick trip."""
    is_idle = connection.status == extensions.STATUS_READY and not connection.closed
    return outgoing.UNRECORDED if is_idle else _database_of(connection).statement(statement)


class _AsyncConnection(_Connection):
    """A call returns at once, and is over when poll() says so."""

    __slots__ = ()

    def poll(self) -> "Any":
        try:
            state = super().poll()
        except BaseException as error:
            _finish(self, error)
            raise
        if state == extensions.POLL_OK:
            _finish(self)
        return state

    def close(self) -> "Any":
        _finish(self)
        return super().close()


def _start(span: OpenSpan, connection: "Any", call: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    span.begin()
    try:
        result = call(*args, **kwargs)
    except BaseException as error:
        span.fail(error)
        span.end()
        raise
    outgoing.leave_open(span, now())
    _awaited[result if connection is None else connection] = span
    return result


def _finish(connection: "Any", error: BaseException | None = None) -> None:
    span = _awaited.pop(connection, None)
    if span is not None:
        outgoing.left_open.pop(span, None)
        if error is not None:
            span.fail(error)
        span.end()


@guarded
def _cursor_class(wanted: type, is_named: bool, is_async: bool) -> "Any":
    top: type = _AsyncCursor if is_async else _NamedCursor if is_named else _Cursor
    if wanted.__module__.startswith("opentelemetry.instrumentation.") and wanted.__base__ is not None:
        # Ours goes beneath, where it can tell whether the program's instrumentation has made a span.
        return combined(wanted, (wanted, combined(wanted.__base__, (top, wanted.__base__))))
    if not is_async and runtime.settings is not None and runtime.settings.db == "otel":
        from jobtrace.integrations.postgres.psycopg2_otel import StockStatements

        return combined(wanted, (StockStatements, top, wanted))
    return combined(wanted, (top, wanted))


def _copy(cursor: "Any", query: object, call: "Callable[..., Any]", args: "Any", kwargs: "Any") -> "Any":
    with _database_of(cursor.connection).statement(query) as span:
        result = call(*args, **kwargs)
        count_rows(span, cursor.rowcount)
        return result


def _copy_of(args: "tuple[Any, ...]", kwargs: "dict[str, Any]", direction: str) -> str:
    table = argument(args, kwargs, 1, "table")
    name = table if isinstance(table, str) else ""
    return (
        f"COPY {name} {direction}" if name.isidentifier() else 'COPY "{}" {}'.format(name.replace('"', ""), direction)
    )


class _Cursor(_Base):  # type: ignore[misc]
    __slots__ = ()

    def execute(self, *args: "Any", **kwargs: "Any") -> "Any":
        try:
            target = self.connection._jobtrace
        except AttributeError:
            target = _database_of(self.connection)
        try:
            return target.execute(args[0] if args else kwargs.get("query"), super().execute, args, kwargs, self)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise

    def executemany(self, *args: "Any", **kwargs: "Any") -> "Any":
        rows = argument(args, kwargs, 1, "vars_list")
        with _database_of(self.connection).statement(argument(args, kwargs, 0, "query")) as span:
            result = super().executemany(*args, **kwargs)
            # psycopg2 sends each row by itself. An iterator has no length, so the rows it affected stand in.
            trips = len(rows) if type(rows) in (list, tuple) else self.rowcount
            if trips > 1 and span.recording:
                span.add(names.DB_ROUND_TRIPS, trips)
            return result

    def callproc(self, *args: "Any", **kwargs: "Any") -> "Any":
        with _database_of(self.connection).statement(address.call_of(args, kwargs)):
            return super().callproc(*args, **kwargs)

    def copy_expert(self, *args: "Any", **kwargs: "Any") -> "Any":
        return _copy(self, argument(args, kwargs, 0, "sql"), super().copy_expert, args, kwargs)

    def copy_from(self, *args: "Any", **kwargs: "Any") -> "Any":
        return _copy(self, _copy_of(args, kwargs, "FROM STDIN"), super().copy_from, args, kwargs)

    def copy_to(self, *args: "Any", **kwargs: "Any") -> "Any":
        return _copy(self, _copy_of(args, kwargs, "TO STDOUT"), super().copy_to, args, kwargs)


def _fetching(method: str) -> "Callable[..., Any]":
    def fetch(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        with _database_of(self.connection).fetch(_declared.get(self)) as span:
            rows = getattr(super(_NamedCursor, self), method)(*args, **kwargs)
            count_rows(span, len(rows) if type(rows) is list else None)
            return rows

    fetch.__name__ = method
    return fetch


class _NamedCursor(_Cursor):
    """The query runs on the server as its rows are fetched."""

    __slots__ = ()

    def execute(self, *args: "Any", **kwargs: "Any") -> "Any":
        _declared[self] = argument(args, kwargs, 0, "query")
        return super().execute(*args, **kwargs)

    fetchone = _fetching("fetchone")
    fetchmany = _fetching("fetchmany")
    fetchall = _fetching("fetchall")
    scroll = _fetching("scroll")

    def __next__(self) -> "Any":
        if self.rownumber < self.rowcount:
            return super().__next__()
        with _database_of(self.connection).fetch(_declared.get(self)) as span:
            row = super().__next__()
            count_rows(span, self.rowcount)
            return row


class _AsyncCursor(_Cursor):
    __slots__ = ()

    def execute(self, *args: "Any", **kwargs: "Any") -> "Any":
        span = _database_of(self.connection).statement(argument(args, kwargs, 0, "query"))
        return _start(span, self.connection, super(_Cursor, self).execute, *args, **kwargs)

    def callproc(self, *args: "Any", **kwargs: "Any") -> "Any":
        span = _database_of(self.connection).statement(address.call_of(args, kwargs))
        return _start(span, self.connection, super(_Cursor, self).callproc, *args, **kwargs)
