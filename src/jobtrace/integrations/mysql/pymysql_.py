"""PyMySQL."""

from types import ModuleType
from typing import Any

from jobtrace.instrument import Arguments, Keywords, OpenSpan, wrap
from jobtrace.instrument.drivers import in_span
from jobtrace.integrations.mysql import calls


def attach(module: ModuleType) -> None:
    wrap(module.connections, "Connection.connect", in_span(_connect))
    calls.trace_transactions(module.connections)
    calls.trace_cursors(module.cursors, "Cursor", "SSCursor")


def _connect(connection: Any, args: Arguments, kwargs: Keywords) -> OpenSpan:
    database = calls.database_at(connection.db, connection.host, connection.port, connection.unix_socket)
    connection._jobtrace = database
    return database.connect()
