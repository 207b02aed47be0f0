"""Patches Dagster with plain functions, for hooks written as wrapt's are.

Dagster starts a process for each step, and importing wrapt in each would cost an eighth of the overhead budget.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from jobtrace.record import patching
from jobtrace.record.runtime import runtime

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
# hook(wrapped, instance, args, kwargs)
Hook = Callable[[Callable[..., Any], Any, Arguments, Keywords], Any]


def wrap(top: Any, path: str, hook: Hook) -> None:
    """Route a function or an ordinary method, such as "Class.method", through `hook` while tracing is on."""
    owner_name, _, name = path.rpartition(".")
    owner = getattr(top, owner_name, None) if owner_name else top
    original: Any = getattr(owner, name, None)
    if type(original) is not type(wrap):
        patching.missing_hooks.append(f"{top.__name__}.{path}")
        return
    # A module may have imported a function that was patched already, and a class may have inherited one.
    if getattr(original, "_jobtrace_hook", None) is hook:
        return
    is_method, is_finalizing = isinstance(owner, type), sys.is_finalizing

    # One frame, where patching.wrap would make two: the executor calls some of these at every poll.
    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if is_finalizing() or runtime.settings is None or (is_method and not args):
            return original(*args, **kwargs)
        try:
            if is_method:
                return hook(original.__get__(args[0]), args[0], args[1:], kwargs)
            return hook(original, None, args, kwargs)
        except BaseException as error:
            patching.hide_own_frames(error)
            raise

    call._jobtrace_hook = hook  # type: ignore[attr-defined]
    patching.replace(owner, name, call)


def argument(args: Arguments, kwargs: Keywords, position: int, name: str) -> Any:
    return args[position] if position < len(args) else kwargs.get(name)
