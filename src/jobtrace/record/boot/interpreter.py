"""Starts tracing in an interpreter, with the hooks that wake it: imports, and the ways to start a process or to leave.

The hooks' work is in `children` and `exits`, which a dormant process hasn't loaded.
"""

import _frozen_importlib as bootstrap
import atexit
import sys
from _sitebuiltins import Quitter

from jobtrace.record import patching
from jobtrace.record.boot import attaching, dormancy
from jobtrace.record.compat.loading import load_locked
from jobtrace.record.compat.real import monotonic_ns, os
from jobtrace.record.process import sampler_thread
from jobtrace.record.redaction.commands import is_jobtrace, is_server
from jobtrace.record.runtime import guarded, load, runtime
from jobtrace.record.settings import Settings, flag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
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
# CPython keeps frames in 16 KiB blocks, and maps and unmaps one for every call that crosses a block's end. The import
# hook's frames make that more common. A frame this large gets a block twice its size, where a chain of imports fits.
_ROOMY_FRAME_SLOTS = 8192
# The recorder's `imports` module, once the process has woken.
_imports: "Any" = None
_active_span: "Callable[[], object]" = type(None)


@guarded
def start_from_environment(at_startup: bool) -> None:
    if runtime.settings is not None or not flag(os.environ, "JOBTRACE") or is_jobtrace(sys.orig_argv):
        if runtime.settings is None and runtime.warned:
            # Nothing else tells the children of an untraced process that the one line has been printed.
            os.putenv("_JOBTRACE_WARNED", "1")
        return
    if not at_startup:
        start_late({})
        return
    settings = prepare({})
    dormancy.start(settings, at_startup=True)
    install_hooks()
    # Another .pth file may have imported a library, and an integration's enter() may have loaded the recorder.
    if not sys.modules.keys().isdisjoint(("jobtrace.record.spans", *attaching.triggers)):
        dormancy.wake()
    if runtime.process is not None:
        runtime.process.record_time_so_far("interpreter start-up")
        _start_sampler()


@guarded
def start_late(overrides: "dict[str, str]") -> None:
    """In a program that is already running."""
    settings = prepare(overrides)
    # First, because attaching an integration may import a library that another one is waiting for.
    install_hooks()
    dormancy.start_awake(settings, at_startup=False)
    if runtime.process is not None:
        _start_sampler()


def _start_sampler() -> None:
    lifecycle = sys.modules.get("jobtrace.record.process.lifecycle")
    (sampler_thread.start if lifecycle is None else lifecycle.start_sampler)()


def prepare(overrides: "dict[str, str]") -> Settings:
    settings = Settings(overrides)
    runtime.is_debugging = bool(flag(settings.environ, "JOBTRACE_DEBUG"))
    attaching.configure(settings)
    settings.service = settings.service or is_server(sys.orig_argv)
    attaching.enter_surroundings(settings)
    runtime.on_waking.append(_attach_integrations)
    return settings


def _attach_integrations() -> None:
    global _imports, _active_span
    # `exits` loads now, since a process may leave from a signal handler, or with no descriptor to spare.
    from jobtrace.record import spans
    from jobtrace.record.boot import exits
    from jobtrace.record.probes import imports
    from jobtrace.record.process import lifecycle

    _imports, _active_span = imports, spans.active_span.get
    lifecycle.before_shutdown.append(exits.let_go_of_libraries)
    attaching.attach_on_import()
    imports.notice_compiling()


def install_hooks() -> None:
    if hasattr(getattr(bootstrap, "_find_and_load_unlocked", None), "__code__"):
        _hook_imports()
    else:
        patching.wrap(sys.modules["builtins"], "__import__", _import_plainly)
    jobs_os = sys.modules["os"]
    for name, hook in _CHILD_HOOKS.items():
        patching.wrap(jobs_os, name, _deferred("stdlib.children", hook))
    for name in ("unshare", "setns") if hasattr(jobs_os, "setns") else ():
        patching.wrap(jobs_os, name, sampler_thread.stand_aside)
    if os.getpid() == 1:
        patching.wrap(jobs_os, "waitid", _deferred("stdlib.children", "waitid"))
    patching.wrap(jobs_os, "_exit", _deferred("boot.exits", "exit_at_once"))
    patching.wrap(sys, "exit", _deferred("boot.exits", "sys_exit"))
    patching.wrap(Quitter, "__call__", _deferred("boot.exits", "builtin_exit"))
    patching.wrap(atexit, "register", _deferred("boot.exits", "register"))


def _hook_imports() -> None:
    # A finder on sys.meta_path would have to wrap each loader, which programs notice. The interpreter calls this
    # function by name, and only for a module that isn't loaded yet, so cached imports cost nothing extra.
    original = bootstrap._find_and_load_unlocked  # type: ignore[attr-defined]

    def _find_and_load_unlocked(name: str, import_: "Any", **kwargs: "Any") -> "Any":
        span = None
        # Most imports are a library's of its own modules, and go straight past this.
        if type(name) is not str or not name.startswith(getattr(_active_span(), "only_timed", ())):
            if (runtime.dormant or runtime.waking) and _is_worth_waking_for(name):
                dormancy.wake()
                if name in sys.modules:
                    # It is a part of the recorder.
                    return sys.modules[name]
            if runtime.settings is None or _imports is None or type(name) is not str:
                return original(name, import_, **kwargs)
            span = _imports.begin(name)
            if span is None and name.startswith("jobtrace.") and load_locked(name):
                return sys.modules[name]
        if span is None:
            start = monotonic_ns()
            module = original(name, import_, **kwargs) if kwargs else original(name, import_)
            end = monotonic_ns()
            # Looked up afterwards, since an integration may ask for the module while it loads.
            if module is not None and (
                name in _imports.callbacks
                or end > _imports.next_check
                or end - start >= _imports.LONG_WITHIN_A_LIBRARY_NS
            ):
                _imports.after_timing(name, module, end - start)
            return module
        try:
            module = (with_room if span.outer is None else original)(name, import_, **kwargs)
            if module is None:
                # Python 3.15 asks in this way whether a lazily imported name is a module.
                span.__exit__(None, None, None)
            else:
                span.loaded(module)
        except BaseException as error:
            span.__exit__(None, error, None)
            raise
        return module

    def with_room(*args: "Any", **kwargs: "Any") -> "Any":
        return original(*args, **kwargs)

    # Under this file name, tracebacks and the stacklevel of warnings skip the frames as they skip importlib's own.
    file = original.__code__.co_filename
    _find_and_load_unlocked.__code__ = _find_and_load_unlocked.__code__.replace(co_filename=file)
    with_room.__code__ = with_room.__code__.replace(co_filename=file, co_stacksize=_ROOMY_FRAME_SLOTS)
    patching.replace(bootstrap, "_find_and_load_unlocked", _find_and_load_unlocked)


def _import_plainly(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
    """For a Python whose import system has no such function: integrations still attach, but imports get no spans."""
    before = len(sys.modules)
    module = original(*args, **kwargs)
    if len(sys.modules) != before:
        dormancy.wake()
        if _imports is not None:
            _imports.call_back_for_loaded()
    return module


def _is_worth_waking_for(module: str) -> bool:
    """Every import is, but for those that the interpreter makes before the program begins, such as sitecustomize."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    is_starting = frame.f_globals is vars(bootstrap)
    return not is_starting or module in attaching.triggers or str(module).startswith("jobtrace.")


def _deferred(module: str, hook: str) -> "Callable[..., Any]":
    wrapper: Any = None

    def call(original: "Callable[..., Any]", /, *args: "Any", **kwargs: "Any") -> "Any":
        nonlocal wrapper
        if runtime.dormant or runtime.waking:
            dormancy.wake()
        if runtime.settings is None or runtime.dormant:
            return original(*args, **kwargs)
        if wrapper is None:
            wrapper = getattr(load(f"jobtrace.record.{module}"), hook, None)
        return original(*args, **kwargs) if wrapper is None else wrapper(original, *args, **kwargs)

    return call
