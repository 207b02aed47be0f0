"""What the two drivers share: MySQL's SQL, and cursors that work alike."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from jobtrace.core import names
from jobtrace.instrument import Arguments, Database, DatabaseSystem, Dialect, Hook, Keywords, argument, wrap
from jobtrace.instrument.databases import count_rows

__jobtrace_frames__ = "call"

# Whether a backslash escapes a quote depends on the server's sql_mode, so that is left open.
_DIALECT = Dialect(
    line_comment=r"(?:--(?!\S)|#)[^\n]*", dollars=False, parameters=False, strings="'\"", nested_comments=False
)


class _MySQL(DatabaseSystem):
    def status_of(self, error: BaseException) -> dict[str, str]:
        return {names.DB_STATUS_CODE: str(error.args[0])} if error.args and type(error.args[0]) is int else {}


SYSTEM = _MySQL("mysql", _DIALECT)


def database_at(name: object, host: object, port: object, socket: object) -> Database:
    def text(value: object) -> str:
        return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""

    if socket:
        return SYSTEM.at(text(name), text(socket))
    return SYSTEM.at(text(name), text(host) or "localhost", port if type(port) is int and port else 3306)


def trace_transactions(connections: ModuleType) -> None:
    for name in ("begin", "commit", "rollback"):
        wrap(connections, f"Connection.{name}", _command(name.upper()))


def trace_cursors(cursors: ModuleType, base: str, unbuffered: str) -> None:
    """Other cursors have read every row by the time that execute() returns."""
    wrap(cursors, f"{base}.execute", _execute)
    wrap(cursors, f"{base}.executemany", _execute_many)
    wrap(cursors, f"{base}.callproc", _call_procedure)
    for name in ("fetchmany", "fetchall"):
        wrap(cursors, f"{unbuffered}.{name}", _fetch)


def _database_of(connection: Any) -> Database:
    """A connection can be older than install() or a mock, and a closed cursor has none."""
    database = getattr(connection, "_jobtrace", None)
    return database if type(database) is Database else SYSTEM.at()


def _command(text: str) -> Hook:
    return lambda wrapped, connection, args, kwargs: _database_of(connection).execute(text, wrapped, args, kwargs)


def _execute(wrapped: Callable[..., Any], cursor: Any, args: Arguments, kwargs: Keywords) -> Any:
    if getattr(cursor, "_jobtrace_trips", None) is not None:
        cursor._jobtrace_trips += 1
        return wrapped(*args, **kwargs)
    query = cursor._jobtrace_query = args[0] if args else kwargs.get("query")
    return _database_of(cursor.connection).execute(query, wrapped, args, kwargs, cursor)


def _execute_many(wrapped: Callable[..., Any], cursor: Any, args: Arguments, kwargs: Keywords) -> Any:
    """The driver joins an INSERT's rows into a few long statements, and runs any other once for each row."""
    with _database_of(cursor.connection).statement(argument(args, kwargs, 0, "query")) as span:
        cursor._jobtrace_trips = 0
        try:
            rows = wrapped(*args, **kwargs)
        finally:
            trips, cursor._jobtrace_trips = cursor._jobtrace_trips, None
        if trips and trips > 1:
            span.add(names.DB_ROUND_TRIPS, trips)
        count_rows(span, rows)
        return rows


def _call_procedure(wrapped: Callable[..., Any], cursor: Any, args: Arguments, kwargs: Keywords) -> Any:
    name = argument(args, kwargs, 0, "procname")
    query = cursor._jobtrace_query = f"CALL {name}" if isinstance(name, str) else "CALL"
    return _database_of(cursor.connection).execute(query, wrapped, args, kwargs)


def _fetch(wrapped: Callable[..., Any], cursor: Any, args: Arguments, kwargs: Keywords) -> Any:
    return _database_of(cursor.connection).read(getattr(cursor, "_jobtrace_query", None), wrapped, args, kwargs)
