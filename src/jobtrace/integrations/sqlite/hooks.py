"""sqlite3: connections and cursors become thin subclasses of the classes that the program asked for."""

import sys
from sqlite3 import Connection, Cursor

from jobtrace.instrument import Database, DatabaseSystem, Dialect, current_span, guarded, names, now
from jobtrace.instrument.databases import Call, count_rows
from jobtrace.instrument.internals import os, patching, per_thread, runtime
from jobtrace.instrument.subclasses import combined

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

__jobtrace_frames__ = "call"

DIALECT = Dialect(line_comment=r"--[^\n]*", name=r"\[[^\]]*\]?", dollars=False, backslash=False, nested_comments=False)
_SYSTEM = DatabaseSystem("sqlite", DIALECT, error_codes=["sqlite_errorname"])
_FACTORY_POSITION = 5
# A search with no index goes through the rest of its table in the fetch, even in fetchone().
_NOTABLE_FETCH_NS = 150_000
# Python 3.10 keeps this file's globals past shutdown's last collection, so they must not hold the sqlite3 module.
_CONNECTION: "Any" = Connection
_CURSOR: "Any" = Cursor
_MOST_LOOPS, _LONGEST_LOOP = 64, 200
# A query that has its values pasted in is a new one each time.
_MOST_PLACES, _TRIES_AT_A_PLACE = 1000, 8
_loops: list[str] = []
_tried: dict[tuple[int, int], set[int]] = {}
runtime.after_fork.extend((_loops.clear, _tried.clear))


def attach(module: "ModuleType") -> None:
    patching.wrap(module.dbapi2, "connect", _connect)
    patching.replace(module, "connect", module.dbapi2.connect)


def _connect(original: "Callable[..., Any]", *args: "Any", **kwargs: "Any") -> "Any":
    if runtime.settings is None:
        return original(*args, **kwargs)
    if len(args) > _FACTORY_POSITION:
        wanted = args[_FACTORY_POSITION]
        args = (*args[:_FACTORY_POSITION], _traced(wanted, _Connection) or wanted, *args[_FACTORY_POSITION + 1 :])
    else:
        wanted = kwargs.get("factory", _CONNECTION)
        kwargs["factory"] = _traced(wanted, _Connection) or wanted
    target = _SYSTEM.at(_file_name(args[0] if args else kwargs.get("database")))
    with target.connect():
        connection = original(*args, **kwargs)
    if isinstance(connection, _Connection):
        connection._jobtrace = target
    return connection


def _file_name(path: "Any") -> str:
    try:
        return os.path.basename(os.fsdecode(path).partition("?")[0].removeprefix("file:"))
    except (TypeError, ValueError):
        return ""


@guarded
def _traced(wanted: "Any", ours: "Any") -> "Any":
    """The program's class comes first, so that its own methods keep their signatures."""
    if not isinstance(wanted, type) or not issubclass(wanted, ours.__base__) or issubclass(wanted, ours):
        return None
    return combined(wanted, (ours,) if wanted is ours.__base__ else (wanted, ours), ("_jobtrace",))


def _noted_on(owner: object) -> "Any":
    """Past any __getattr__ of the program's own class."""
    try:
        return object.__getattribute__(owner, "_jobtrace")
    except AttributeError:
        return None


def _database_of(connection: "Any") -> Database:
    return _noted_on(connection) or _SYSTEM.at()


def _running(method: str) -> "Callable[..., Any]":
    is_batch = method == "executemany"

    def run(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        query = self._jobtrace = args[0] if args else None
        try:
            call = getattr(super(_Cursor, self), method)
            return _database_of(self.connection).execute(query, call, args, kwargs, self if is_batch else None)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise

    run.__name__ = method
    return run


def _fetching(method: str) -> "Callable[..., Any]":
    def fetch(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        thread, start = per_thread.state, now()
        counters = thread.counters if start < thread.fresh_until else thread.refresh()
        try:
            rows = getattr(super(_Cursor, self), method)(*args, **kwargs)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise
        if (end := now()) - start >= _NOTABLE_FETCH_NS:
            span = _database_of(self.connection).fetch(_noted_on(self)).begin(start=start)
            span.counters = counters
            count_rows(span, len(rows) if method == "fetchmany" else None)
            span.end(end)
        return rows

    fetch.__name__ = method
    return fetch


@guarded
def _note_loop(cursor: "Any", query: str, frame: "Any") -> None:
    text = _database_of(cursor.connection).fetch(query).attributes.get(names.DB_QUERY_TEXT)
    file = os.path.basename(frame.f_code.co_filename).replace(" ", "_")
    loop = f"{file}:{frame.f_lineno} {text}"[:_LONGEST_LOOP]
    if text and runtime.base is not None and loop not in _loops:
        _loops.append(loop)
        runtime.base.note({names.DB_LOOPS: _loops[:]})


class _Cursor(_CURSOR):  # type: ignore[misc]
    """execute() finds only the first row. `_jobtrace` is the query, for the fetches that find the others."""

    __slots__ = ()
    execute = _running("execute")
    executemany = _running("executemany")
    executescript = _running("executescript")
    fetchone = _fetching("fetchone")
    fetchmany = _fetching("fetchmany")
    fetchall = _fetching("fetchall")

    def __iter__(self) -> "Any":
        """Timing each row would slow the loop. The sampler times its line, and this says whose rows it reads."""
        frame, query = sys._getframe().f_back, _noted_on(self)
        if frame is not None and type(query) is str and len(_loops) < _MOST_LOOPS and len(_tried) < _MOST_PLACES:
            tried = _tried.setdefault((id(frame.f_code), frame.f_lasti), set())
            if len(tried) < _TRIES_AT_A_PLACE and hash(query) not in tried:
                tried.add(hash(query))
                _note_loop(self, query, frame)
        return self


_PlainCursor = _traced(_CURSOR, _Cursor)


def _shortcut(method: str) -> "Callable[..., Any]":
    def run(self: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        # Since Python 3.11 the shortcuts pass over a subclass's cursor().
        cursor = self.cursor() if sys.version_info < (3, 11) else _CONNECTION.cursor(self, _PlainCursor)
        try:
            return getattr(cursor, method)(*args, **kwargs)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise

    run.__name__ = method
    return run


class _Connection(_CONNECTION):  # type: ignore[misc]
    __slots__ = ()
    execute = _shortcut("execute")
    executemany = _shortcut("executemany")
    executescript = _shortcut("executescript")

    def cursor(self, factory: "Any" = _CURSOR) -> "Any":
        try:
            return super().cursor(_PlainCursor if factory is _CURSOR else _traced(factory, _Cursor) or factory)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise

    def commit(self) -> "Any":
        if isinstance(current_span(), Call):
            # In Python 3.10, executescript() commits through this method.
            return super().commit()
        with _database_of(self).statement("COMMIT"):
            return super().commit()

    def rollback(self) -> "Any":
        with _database_of(self).statement("ROLLBACK"):
            return super().rollback()

    def __exit__(self, kind: "Any", error: "Any", traceback: "Any", /) -> "Any":
        with _database_of(self).statement("COMMIT" if kind is None else "ROLLBACK"):
            return super().__exit__(kind, error, traceback)
