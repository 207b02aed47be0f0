"""mysqlclient, which is imported as MySQLdb."""

from types import ModuleType
from typing import Any

from jobtrace.instrument import Arguments, Keywords, OpenSpan, argument, when_imported, wrap
from jobtrace.instrument.drivers import in_span
from jobtrace.integrations.mysql import calls


def attach(module: ModuleType) -> None:
    # pymysql.install_as_MySQLdb() puts another driver under this name. The real one loads these at its first connect.
    if module.__name__ == "MySQLdb":
        when_imported("MySQLdb.cursors", lambda found: calls.trace_cursors(found, "BaseCursor", "CursorUseResultMixIn"))
        when_imported("MySQLdb.connections", _attach_to_connections)


def _attach_to_connections(connections: ModuleType) -> None:
    wrap(connections, "Connection.__init__", in_span(_connect))
    calls.trace_transactions(connections)


def _connect(connection: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    name = argument(args, kwargs, 3, "database") or kwargs.get("db")
    server = (argument(args, kwargs, *place) for place in ((0, "host"), (4, "port"), (5, "unix_socket")))
    database = connection._jobtrace = calls.database_at(name, *server)
    return database.connect()
