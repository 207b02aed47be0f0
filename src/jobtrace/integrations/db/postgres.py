"""Tells which PostgreSQL database a connection leads to."""

import os

from jobtrace.integrations.db.database import Database, database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SYSTEM = "postgresql"


def addressed_by(parameters: "Mapping[str, object]") -> Database:
    """Where libpq will connect, given these connection parameters."""

    def setting(name: str, variable: str) -> str:
        return str(parameters.get(name) or os.environ.get(variable, ""))

    host = setting("host", "PGHOST") or setting("hostaddr", "PGHOSTADDR")
    name = setting("dbname", "PGDATABASE") or setting("user", "PGUSER")
    port = setting("port", "PGPORT").partition(",")[0] or "5432"
    # libpq takes the pieces of a URL's unescaped password for the host, the port and the database.
    if any(char in host + port + name for char in "@=") or not port.isascii() or not port.isdigit():
        return database(SYSTEM)
    return database(SYSTEM, name, host.partition(",")[0], int(port))


def reached_by(info: object) -> Database:
    """`info` is an open connection's ConnectionInfo, of either driver."""
    return addressed_by({name: getattr(info, name) for name in ("dbname", "host", "port")})
