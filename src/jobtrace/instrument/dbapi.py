"""Traces any DB-API driver. Its classes may be C types that take no patches, so its objects get proxies."""

from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

from jobtrace.core import names, table
from jobtrace.instrument.databases import Database, DatabaseSystem, count_rows, declared
from jobtrace.instrument.drivers import wrap_beneath
from jobtrace.instrument.hooks import Arguments, Keywords
from jobtrace.record.compat.private_modules import private_copy
from jobtrace.record.patching import hide_own_frames
from jobtrace.record.redaction.sql_dialect import Dialect
from jobtrace.record.runtime import guarded

__jobtrace_frames__ = "call"

_STATEMENTS = ("execute", "executemany", "executescript")
_QUERY_KEYWORDS = ("operation", "query", "command", "sql", "statement")
_FETCHES = ("fetchmany", "fetchall", "nextset", "fetch_pandas_all", "fetch_arrow_all")
_FAILURE_CODES = ("sqlstate", "errno")
_SPECIAL = [
    f"__{name}__" for name in ["iter", "next", "enter", "exit", "len", "bool", "getitem", "contains", "call", "str"]
]
# Snowflake, Cassandra and H2 also begin a comment with two slashes.
_ANY_DIALECT = Dialect(line_comment=r"(?:--|#|//)[^\n]*")
# A single call can wait a few times, and now and then a reply is there before the thread has to wait for it.
_FEWEST_TRIPS, _SWITCHES_PER_TRIP = 10, 0.8

_resource: Any = guarded(private_copy)("resource")


def trace_dbapi(module: ModuleType, system: str | DatabaseSystem) -> None:
    """Trace the connections that `module.connect` makes from now on. `system` names the kind of database.

    It does nothing for a driver that has an integration, and nothing while tracing is off.
    """
    has_integration = any(row[0] == module.__name__ for row in table.IMPORTS)
    if has_integration or getattr(getattr(module, "connect", None), "_jobtrace_hook", None):
        return
    if isinstance(system, str):
        # It may speak HTTP, as Snowflake's does.
        system = declared.get(system) or DatabaseSystem(
            system, _ANY_DIALECT, speaks_http=True, error_codes=_FAILURE_CODES
        )

    def connect(wrapped: Callable[..., Any], _: None, args: Arguments, kwargs: Keywords) -> Any:
        database = _named_by(system, kwargs) or system.at()
        with database.connect():
            return _traced(wrapped(*args, **kwargs), database)

    wrap_beneath(module, "connect", connect)


@guarded
def _named_by(system: DatabaseSystem, kwargs: Keywords) -> Database:
    """A connection string is never read: each driver has its own way to put a password in one."""

    def given(*keys: str) -> str:
        value = next((kwargs[key] for key in keys if key in kwargs), "")
        return value if isinstance(value, str) and not set(value) & set("=@;?") else ""

    port = str(kwargs.get("port"))
    host = given("host", "server", "server_hostname", "account")
    return system.at(given("database", "dbname", "db"), host, int(port) if port.isdecimal() else 0)


class _Traced:
    """A connection or a cursor. Drivers differ in which of the two has which method, so one class serves both."""

    __slots__ = ("__weakref__", "_jobtrace", "_jobtrace_connection", "_jobtrace_query", "_jobtrace_real")
    _jobtrace: Database
    _jobtrace_query: object

    def __init__(self, real: Any, database: Database, connection: "_Traced | None" = None) -> None:
        self._jobtrace_real, self._jobtrace, self._jobtrace_connection = real, database, connection
        self._jobtrace_query = None

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._jobtrace_real)

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_jobtrace_real"), name)
        hook = _HOOKS.get(name)
        if hook is None or not callable(found):
            return _proxy_for(self, found) if name == "connection" else found

        def method(*args: Any, **kwargs: Any) -> Any:
            try:
                return hook(self, found, name, args, kwargs)
            except BaseException as error:
                hide_own_frames(error)
                raise

        return method

    def __setattr__(self, name: str, value: object) -> None:
        if name in _Traced.__slots__:
            object.__setattr__(self, name, value)
        else:
            setattr(self._jobtrace_real, name, value)

    def __dir__(self) -> list[str]:
        return dir(self._jobtrace_real)

    def __repr__(self) -> str:
        return repr(self._jobtrace_real)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._jobtrace_real.__reduce_ex__(protocol)


def _traced(real: Any, database: Database, connection: _Traced | None = None) -> _Traced:
    return _class_for(type(real))(real, database, connection)  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _class_for(real: type) -> type[_Traced]:
    """Python looks special methods up on the class, so a proxy's class has just those that the driver's has."""
    own = [name for name in _SPECIAL if any(vars(base).get(name) for base in real.__mro__)]
    return type(real.__name__, (_Traced,), {"__slots__": (), **{name: _forwarding(name) for name in own}})


def _forwarding(name: str) -> Callable[..., Any]:
    def method(traced: _Traced, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = getattr(traced._jobtrace_real, name)(*args, **kwargs)
        except BaseException as error:
            hide_own_frames(error)
            raise
        # A loop over the rows runs at the driver's own speed.
        return _proxy_for(traced, result) if name == "__enter__" else result

    return method


def _proxy_for(traced: _Traced, found: object) -> object:
    """Methods return their own object, so that calls can be chained, and a cursor knows its connection."""
    known = (each for each in (traced, traced._jobtrace_connection) if each is not None)
    return next((each for each in known if each._jobtrace_real is found), found)


def _cursor(traced: _Traced, method: Callable[..., Any], name: str, args: Arguments, kwargs: Keywords) -> Any:
    return _traced(method(*args, **kwargs), traced._jobtrace, traced)


def _statement(traced: _Traced, method: Callable[..., Any], name: str, args: Arguments, kwargs: Keywords) -> Any:
    query = args[0] if args else next((kwargs[key] for key in _QUERY_KEYWORDS if key in kwargs), None)
    if name == "callproc":
        query = f"CALL {query}" if isinstance(query, str) else "CALL"
    traced._jobtrace_query = query
    if name == "executemany":
        result = _execute_many(traced, query, method, args, kwargs)
    else:
        result = traced._jobtrace.execute(query, method, args, kwargs, traced._jobtrace_real)
    if result is traced._jobtrace_real:
        return traced
    if traced._jobtrace_connection is None and hasattr(result, "fetchall"):
        # A connection's shortcut has made a cursor.
        result = _traced(result, traced._jobtrace, traced)
        result._jobtrace_query = query
    return result


def _execute_many(traced: _Traced, query: object, method: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Some drivers send the rows together, and others wait for a reply to each. Only the thread's waits tell which."""
    with traced._jobtrace.statement(query) as span:
        before = _switches()
        result = method(*args, **kwargs)
        switches = (_switches() or 0) - (before or 0)
        changed = getattr(traced._jobtrace_real, "rowcount", None)
        count_rows(span, changed)
        # An iterator has no length, so the rows that it changed stand in.
        rows = next((len(each) for each in (*args[1:], *kwargs.values()) if type(each) in (list, tuple)), changed)
        if span.recording and type(rows) is int and _FEWEST_TRIPS <= rows <= switches / _SWITCHES_PER_TRIP:
            span.add(names.DB_ROUND_TRIPS, rows)
            span.add(names.DB_BATCH_SIZE, rows)
        return result


@guarded
def _switches() -> int:
    """How often this thread has left its CPU. A server on the same one may take it before the thread asks to wait."""
    if not hasattr(_resource, "RUSAGE_THREAD"):
        return 0
    usage = _resource.getrusage(_resource.RUSAGE_THREAD)
    return int(usage.ru_nvcsw + usage.ru_nivcsw)


def _fetch(traced: _Traced, method: Callable[..., Any], name: str, args: Arguments, kwargs: Keywords) -> Any:
    rows = traced._jobtrace.read(traced._jobtrace_query, method, args, kwargs)
    return traced if rows is traced._jobtrace_real else rows


def _ending(traced: _Traced, method: Callable[..., Any], name: str, args: Arguments, kwargs: Keywords) -> Any:
    return traced._jobtrace.execute(name.upper(), method, args, kwargs)


_HOOKS = {
    "cursor": _cursor,
    **dict.fromkeys((*_STATEMENTS, "callproc"), _statement),
    **dict.fromkeys(_FETCHES, _fetch),
    **dict.fromkeys(("commit", "rollback"), _ending),
}
