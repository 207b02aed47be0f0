"""Hooks that every traced process gets: imports, the ways to start, replace and reap a process, and to leave this one.

They wake a dormant process. The work is in `children`, which loads when first used.
"""

import _frozen_importlib as bootstrap
import atexit
import os
import sys
from _sitebuiltins import Quitter

from jobtrace.integrations import TRIGGERS
from jobtrace.record import patching
from jobtrace.record.opening import wake
from jobtrace.record.runtime import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jobtrace.record.imports import Import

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
# Set when the process wakes.
import_span: "type[Import] | None" = None


def install() -> None:
    _hook_imports()
    for name, hook in _CHILD_HOOKS.items():
        patching.wrap(os, name, _deferred(hook))
    if os.getpid() == 1:
        patching.wrap(os, "waitid", _deferred("waitid"))
    patching.wrap(os, "_exit", _exit_at_once)
    patching.wrap(sys, "exit", _note_exit_code)
    patching.wrap(Quitter, "__call__", _note_quit_code)
    patching.wrap(atexit, "register", _keep_exit_marker_first)


def _hook_imports() -> None:
    # A finder on sys.meta_path would have to wrap each loader, which programs notice. The interpreter calls this
    # function by name, and only for a module that isn't loaded yet, so cached imports cost nothing extra.
    original = bootstrap._find_and_load_unlocked  # type: ignore[attr-defined]

    def _find_and_load_unlocked(name: str, *args: "Any", **kwargs: "Any") -> "Any":
        if runtime.dormant and _is_worth_waking_for(name):
            wake()
            if name in sys.modules:
                # It is a part of the recorder.
                return sys.modules[name]
        if runtime.settings is None or import_span is None or type(name) is not str:
            return original(name, *args, **kwargs)
        with import_span(name) as span:
            module = original(name, *args, **kwargs)
            span.loaded(module)
        return module

    # Under this file name, tracebacks and the stacklevel of warnings skip the frame as they skip importlib's own.
    code = _find_and_load_unlocked.__code__
    _find_and_load_unlocked.__code__ = code.replace(co_filename=original.__code__.co_filename)
    patching.replace(bootstrap, "_find_and_load_unlocked", _find_and_load_unlocked)


def _is_worth_waking_for(module: str) -> bool:
    """Every import is, but for those that the interpreter makes before the program begins, such as sitecustomize."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    is_starting = frame.f_globals is vars(bootstrap)
    return not is_starting or module in TRIGGERS or str(module).startswith("jobtrace.")


def _process() -> "Any":
    """The recorder's `process` module, or None if nothing is being recorded."""
    wake()
    return None if runtime.dormant or runtime.settings is None else sys.modules.get("jobtrace.record.process")


def _deferred(hook: str) -> "Callable[..., Any]":
    def call(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
        if _process() is None:
            return original(*args, **kwargs)
        try:
            from jobtrace.integrations import children
        except (ImportError, OSError):
            # The job is out of descriptors, or has changed to a user who can't read jobtrace.
            children = None  # type: ignore[assignment]
        if not hasattr(children, hook):
            return original(*args, **kwargs)
        return getattr(children, hook)(original, *args, **kwargs)

    return call


def _exit_at_once(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    code = args[0] if args else kwargs.get("status")
    try:
        if isinstance(code, int) and (process := _process()) is not None:
            process.finish(code & 0xFF)
    finally:
        original(*args, **kwargs)


def _note_exit_code(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    _note(args[0] if args else None)
    return original(*args, **kwargs)


def _note_quit_code(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    """For the built-in exit() and quit()."""
    _note(args[1] if len(args) > 1 else kwargs.get("code"))
    return original(*args, **kwargs)


def _note(status: object) -> None:
    code = int(status) & 0xFF if isinstance(status, int) else int(status is not None)
    if (code or not runtime.dormant) and (process := _process()) is not None:
        process.life.requested_exit = code


def _keep_exit_marker_first(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    """Handlers run last to first. Once threading is loaded, its shutdown marks the start of the exit instead."""
    result = original(*args, **kwargs)
    if "threading" not in sys.modules and (process := _process()) is not None:
        atexit.unregister(process.begin_exit)
        original(process.begin_exit)
    return result
