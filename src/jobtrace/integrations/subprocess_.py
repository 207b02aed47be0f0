"""subprocess, and everything else that starts programs through _posixsubprocess: asyncio, multiprocessing, joblib."""

import os

from jobtrace.integrations import children, spawns
from jobtrace.record import patching, process
from jobtrace.record.imports import when_imported
from jobtrace.record.runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

# The place of the environment among fork_exec's arguments, the same in every supported Python.
_ENVIRONMENT = 5


def attach(module: "ModuleType") -> None:
    patching.wrap(module, "fork_exec", _fork_exec)
    when_imported("subprocess", _attach_popen)


def _attach_popen(subprocess: "ModuleType") -> None:
    # A subprocess module loaded before jobtrace holds the unpatched function under its own name.
    if type(getattr(subprocess, "_fork_exec", None)) is type(len):
        patching.wrap(subprocess, "_fork_exec", _fork_exec)
    patching.wrap(subprocess.Popen, "_handle_exitstatus", _handle_exitstatus)


def _fork_exec(original: "Callable[..., int]", /, *args: "Any") -> int:
    prepared = None
    if runtime.settings is not None and len(args) > _ENVIRONMENT and children.is_command(args[0]):
        entries = args[_ENVIRONMENT]
        if entries is None or (isinstance(entries, list) and all(isinstance(entry, bytes) for entry in entries)):
            prepared = spawns.prepare(args[0], None if entries is None else spawns.parse_entries(entries), "subprocess")
    if prepared is None:
        return original(*args)
    span, environ = prepared
    entries = [os.fsencode(f"{name}={value}") for name, value in environ.items()]
    life = process.life
    # With a preexec_fn, Python runs the fork handlers in the child.
    life.child_will_exec = True
    try:
        pid = original(*args[:_ENVIRONMENT], entries, *args[_ENVIRONMENT + 1 :])
    except BaseException as error:
        span.refused(error)
        raise
    finally:
        life.child_will_exec = False
    span.started(pid)
    return pid


def _handle_exitstatus(original: "Callable[..., None]", popen: "Any", /, *args: "Any", **kwargs: "Any") -> None:
    """Popen.poll() keeps its own reference to os.waitpid, which is unpatched if it was taken before install()."""
    original(popen, *args, **kwargs)
    span = spawns.unreaped.get(popen.pid)
    if span is not None and isinstance(popen.returncode, int):
        span.finished(popen.returncode, late=True)
