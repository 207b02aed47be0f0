"""Loads an integration once the program has imported its library, or was started by its system."""

import sys

from jobtrace.core import table
from jobtrace.record import patching
from jobtrace.record.runtime import debug, guarded, raised_by_signal_handler, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from jobtrace.record.settings import Settings

STANDARD_LIBRARY = (
    ("_posixsubprocess", "subprocess", "jobtrace.record.stdlib.subprocess_"),
    ("_lsprof", "cProfile", "jobtrace.record.process.onlookers"),
    ("ctypes", "ctypes", "jobtrace.record.stdlib.namespaces"),
    ("_interpreters", "interpreters", "jobtrace.record.stdlib.interpreters"),
    ("_xxsubinterpreters", "interpreters", "jobtrace.record.stdlib.interpreters"),
    ("gc", "gc", "jobtrace.record.process.collecting"),
    ("threading", "threading", "jobtrace.record.stdlib.threads"),
    ("concurrent.futures.thread", "concurrent", "jobtrace.record.stdlib.pools"),
    ("concurrent.futures.interpreter", "concurrent", "jobtrace.record.stdlib.pools"),
    ("concurrent.futures.process", "concurrent", "jobtrace.record.stdlib.pools"),
    ("multiprocessing.pool", "multiprocessing", "jobtrace.record.stdlib.pools"),
    ("multiprocessing.process", "multiprocessing", "jobtrace.record.stdlib.multiprocessing_"),
)
_plugins: list[str] = []
# The modules whose import attaches something.
triggers: set[str] = set()


def configure(settings: "Settings") -> None:
    """Add JOBTRACE_PLUGINS to the table, and take JOBTRACE_DISABLE out of it."""
    if plugins := settings.environ.get("JOBTRACE_PLUGINS"):
        _add_plugins(plugins)
    table.IMPORTS = (*[row for row in STANDARD_LIBRARY if row not in table.IMPORTS], *table.IMPORTS)
    if disabled := settings.environ.get("JOBTRACE_DISABLE", "").replace(",", " ").split():
        for column in ("IMPORTS", "SIGNS", "LAUNCHERS"):
            setattr(table, column, tuple([row for row in getattr(table, column) if _is_wanted(row, disabled)]))
    triggers.update([row[0] for row in table.IMPORTS])


def _add_plugins(given: str) -> None:
    from jobtrace.core.manifest import manifest_in, names_in

    for module in names_in(given):
        if module not in _plugins:
            _plugins.append(module)
            try:
                manifest_in(module).add_to(vars(table))
            except Exception as error:
                warn(f"ignoring the plug-in {module}, which can't be loaded ({type(error).__name__})")


def is_named(row: tuple[str, str, str], given: str) -> bool:
    return given == row[1] or f"{row[0]}.".startswith(f"{given}.")


def _is_wanted(row: tuple[str, str, str], disabled: list[str]) -> bool:
    signal, name, _ = row
    if any(is_named(row, given) for given in disabled):
        debug(f"{name}: not attaching to {signal}, because of JOBTRACE_DISABLE")
        return False
    return True


def enter_surroundings(settings: "Settings") -> None:
    for sign, name, hooks in table.SIGNS:
        if sign in settings.environ or sign in sys.orig_argv:
            guarded(_call)(name, hooks, "enter", settings, sign)


def attach_on_import() -> None:
    from jobtrace.record.probes.imports import when_imported

    for trigger, name, hooks in table.IMPORTS:

        def attach(module: "ModuleType", trigger: str = trigger, name: str = name, hooks: str = hooks) -> None:
            _call(name, hooks, "attach", module, trigger)

        when_imported(trigger, attach)


def _import(hooks: str) -> None:
    """A plug-in that gives up, say for want of a setting, must not take the job with it."""
    try:
        __import__(hooks)
    except SystemExit as error:
        if raised_by_signal_handler(error):
            raise
        raise ImportError(f"{hooks} exits when it is imported") from error


def _call(name: str, hooks: str, function: str, argument: object, signal: str) -> None:
    try:
        _import(hooks)
        getattr(sys.modules[hooks], function)(argument)
    except Exception as error:
        debug(f"{name}: failed to attach to {signal}: {type(error).__name__}: {error}")
        patching.missing_hooks.append(hooks)
        # The job may have changed to a user or a root folder from which jobtrace can't be read.
        if not (isinstance(error, ModuleNotFoundError) and (error.name or "").startswith("jobtrace")):
            raise
    else:
        debug(f"{name}: attached to {signal}")
