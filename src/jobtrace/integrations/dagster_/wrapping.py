"""Patches Dagster with plain functions, for hooks written as wrapt's are.

Dagster starts a process for each step, and importing wrapt in each would cost an eighth of the overhead budget.
"""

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
    original = getattr(owner, name, None)
    if type(original) is not type(wrap):
        patching.missing_hooks.append(f"{top.__name__}.{path}")
        return
    # A module may have imported a function that was patched already, and a class may have inherited one.
    if getattr(original, "_jobtrace_hook", None) is hook:
        return
    is_method = isinstance(owner, type)

    def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if runtime.settings is None or (is_method and not args):
            return function(*args, **kwargs)
        if is_method:
            return hook(function.__get__(args[0]), args[0], args[1:], kwargs)
        return hook(function, None, args, kwargs)

    patching.wrap(owner, name, call)
    getattr(owner, name)._jobtrace_hook = hook


def argument(args: Arguments, kwargs: Keywords, position: int, name: str) -> Any:
    return args[position] if position < len(args) else kwargs.get(name)
