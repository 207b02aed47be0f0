"""Patches a library's functions. A hook that the installed version lacks costs its spans and nothing else."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import MethodType, ModuleType
from typing import Any

from jobtrace.record import patching
from jobtrace.record.probes.imports import when_imported
from jobtrace.record.runtime import guarded, runtime

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
# hook(wrapped, instance, args, kwargs). `wrapped` is bound already, and `instance` is None for a plain function.
Hook = Callable[[Callable[..., Any], Any, Arguments, Keywords], Any]
# Gets a call's instance, arguments and keyword arguments. None leaves the call alone.
Describer = Callable[[Any, Arguments, Keywords], "AbstractContextManager[object] | None"]
_CO_COROUTINE = 0x80


def wrap(top: Any, path: str, hook: Hook) -> bool:
    """Route calls of a module's or class's `path`, such as "Class.method", through `hook` while tracing is on.

    False, and a line in `jobtrace doctor`, if this version of the library has no such thing.
    """
    owner, (*between, name) = top, path.split(".")
    for step in between:
        owner = getattr(owner, step, None)
    is_class = isinstance(owner, type)
    found = next((vars(base)[name] for base in owner.__mro__ if name in vars(base)), None) if is_class else None
    kind = type(found) if isinstance(found, classmethod | staticmethod) else None
    function: Any = getattr(owner, name, None) if kind is None else found.__func__  # type: ignore[union-attr]
    if not callable(function):
        patching.note_missing(f"{top.__name__}.{path}")
        return False
    # A module may have imported a function that was patched already, and a class may have inherited one.
    if getattr(function, "_jobtrace_hook", None) is hook:
        return True
    is_bound = is_class and kind is not staticmethod and hasattr(type(found), "__get__")

    def call_hook(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if runtime.settings is None or (is_bound and not args):
            return original(*args, **kwargs)
        if is_bound:
            return hook(MethodType(original, args[0]), args[0], args[1:], kwargs)
        return hook(original, None, args, kwargs)

    replacement = patching.stand_in(function, call_hook, f"{top.__name__}:{path}")
    replacement._jobtrace_hook = hook
    if type(replacement) is type(wrap):
        # pickle finds a function by these, and the original may be a base class's or another module's.
        replacement.__module__ = owner.__module__ if is_class else top.__name__
        replacement.__qualname__ = f"{owner.__qualname__}.{name}" if is_class else path
    patching.replace(owner, name, replacement if kind is None else kind(replacement))
    return True


def argument(args: Arguments, kwargs: Keywords, position: int, name: str, default: Any = None) -> Any:
    """A call's argument, however it was passed."""
    return args[position] if position < len(args) else kwargs.get(name, default)


def inside(describe: Describer) -> Hook:
    """A hook that runs each call inside what `describe` makes of it. A fault there costs only the span."""

    @guarded
    def described(instance: Any, args: Arguments, kwargs: Keywords) -> "AbstractContextManager[object] | None":
        found = describe(instance, args, kwargs)
        if found and not hasattr(found, "__exit__"):
            raise TypeError(f"a hook must describe a call with a span, not with a {type(found).__name__}")
        return found

    def hook(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
        if getattr(getattr(wrapped, "__code__", None), "co_flags", 0) & _CO_COROUTINE:
            return awaiting(wrapped, instance, args, kwargs)
        with described(instance, args, kwargs) or nullcontext():
            return wrapped(*args, **kwargs)

    async def awaiting(wrapped: Callable[..., Any], instance: Any, args: Arguments, kwargs: Keywords) -> Any:
        with described(instance, args, kwargs) or nullcontext():
            return await wrapped(*args, **kwargs)

    return hook


def wrap_when_imported(module_name: str, hooks: dict[str, Hook]) -> None:
    def attach(module: ModuleType) -> None:
        for path, hook in hooks.items():
            wrap(module, path, hook)

    when_imported(module_name, attach)
