"""Hooks that every traced process gets: the ways to start, replace and reap a process, and to leave this one.

The work is in `children`, which loads when the first of them is used.
"""

import atexit
import sys

from jobtrace.record import patching, process
from jobtrace.record.runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_CHILD_HOOKS = {
    "system": "system_",
    "fork": "fork",
    "forkpty": "fork",
    "posix_spawn": "posix_spawn",
    "posix_spawnp": "posix_spawn",
    "execv": "execv",
    "execve": "execve",
    "wait": "wait",
    "wait3": "wait3",
    "wait4": "wait4",
    "waitpid": "waitpid",
}


def attach(module: "ModuleType") -> None:
    for name, hook in _CHILD_HOOKS.items():
        patching.wrap(module, name, _deferred(hook))
    patching.wrap(module, "_exit", _exit_at_once)
    patching.wrap(sys, "exit", _note_exit_code)
    patching.wrap(atexit, "register", _keep_exit_marker_first)


def _deferred(hook: str) -> "Callable[..., Any]":
    def call(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
        if runtime.settings is None:
            return original(*args, **kwargs)
        try:
            from jobtrace.integrations import children
        except ImportError:
            # The job has changed to a user or a root folder from which jobtrace can't be read.
            return original(*args, **kwargs)
        return getattr(children, hook)(original, *args, **kwargs)

    return call


def _exit_at_once(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    code = args[0] if args else kwargs.get("status")
    try:
        if isinstance(code, int):
            process.finish(code & 0xFF)
    finally:
        original(*args, **kwargs)


def _note_exit_code(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    code = args[0] if args else None
    process.life.requested_exit = int(code) & 0xFF if isinstance(code, int) else int(code is not None)
    return original(*args, **kwargs)


def _keep_exit_marker_first(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    """Handlers run last to first. Once threading is loaded, its shutdown marks the start of the exit instead."""
    result = original(*args, **kwargs)
    if "threading" not in sys.modules:
        atexit.unregister(process.begin_exit)
        original(process.begin_exit)
    return result
