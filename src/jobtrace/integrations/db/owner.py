"""Lets a framework's integration tell the framework's own database work from the user's.

The spans of what it marks get `jobtrace.db.owner`.
"""

from _contextvars import ContextVar

block_owner: "ContextVar[str]" = ContextVar("jobtrace.db.owner", default="")


class owned_by:
    """Marks the queries and connects made inside a `with` block. owned_by("") lifts the mark of an outer block."""

    def __init__(self, owner: str) -> None:
        self._owner = owner

    def __enter__(self) -> None:
        self._outer = block_owner.get()
        block_owner.set(self._owner)

    def __exit__(self, *exception: object) -> None:
        block_owner.set(self._outer)


def claim(connection: object, owner: str) -> None:
    """Mark every later query on a driver's connection (not SQLAlchemy's wrapper of it)."""
    database = getattr(connection, "_jobtrace", None)
    if database is not None:
        connection._jobtrace = database.owned_by(owner)  # type: ignore[attr-defined]
