"""Wrappers for the functions by which a process leaves, or prepares to."""

import sys

from jobtrace.record import patching
from jobtrace.record.compat import exit_frames
from jobtrace.record.probes import imports
from jobtrace.record.process import lifecycle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Original = Callable[..., Any]


def exit_at_once(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    code = args[0] if args else kwargs.get("status")
    try:
        if isinstance(code, int):
            lifecycle.finish(code & 0xFF)
    finally:
        original(*args, **kwargs)


def sys_exit(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    lifecycle.note_exit(exit_frames.code_of(args[0] if args else None))
    return original(*args, **kwargs)


def builtin_exit(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    lifecycle.note_exit(exit_frames.code_of(args[1] if len(args) > 1 else kwargs.get("code")))
    return original(*args, **kwargs)


def register(original: "Original", /, *args: "Any", **kwargs: "Any") -> "Any":
    """Handlers run last to first. Once threading is loaded, its shutdown marks the start of the exit instead."""
    result = original(*args, **kwargs)
    if "threading" not in sys.modules:
        # Only its first call counts. Unregistering the earlier ones would take time by the square of their number.
        original(lifecycle.begin_exit)
    return result


def let_go_of_libraries() -> None:
    """The recorder outlives the interpreter's last ordinary collection, and so would every module that it leads to.

    Those would have their globals wiped before their objects' __del__ runs, and cost further collections.
    """
    imports.forget_callbacks()
    patching.make_permanent()
    for name, module in sys.modules.copy().items():
        parent, _, child = name.rpartition(".")
        is_hook = parent in ("jobtrace.integrations", "jobtrace.record.stdlib") or name == "jobtrace.instrument"
        if is_hook and vars(sys.modules.get(parent, sys)).get(child) is module:
            delattr(sys.modules[parent], child)
