"""Loads the recorder's own modules past the import system, which would add a tenth to every process's start-up."""

import _frozen_importlib as _bootstrap
import _frozen_importlib_external as _external
import _imp
import _thread
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# Their __init__.py has only a docstring, so it needn't be read.
EMPTY_PACKAGES = ("jobtrace.core", "jobtrace.integrations", "jobtrace.record") + tuple(  # noqa: RUF005
    ["jobtrace.record." + name for name in ("boot", "compat", "journal", "probes", "process", "redaction", "stdlib")]
)
# What a traced process loads before its first line, each after those that it imports.
AT_STARTUP = """
    core.__init__ core.startup_names core.table record.__init__ record.compat.__init__ record.compat.real
    record.runtime record.system record.settings record.journal.__init__ record.journal.writer
    record.redaction.__init__ record.redaction.commands record.patching record.process.__init__
    record.compat.frame_copies record.process.long_calls record.process.placement record.process.sampler_thread
    record.boot.__init__ record.boot.attaching record.boot.dormancy record.boot.interpreter
"""
# What it loads as well once it does something worth recording.
ON_WAKING = """
    core.names core.packages record.folds record.compat.green record.thread_state record.spans record.context
    record.compat.exit_frames record.compat.private_modules record.process.collecting
    record.process.switching record.process.lifecycle record.probes.__init__ record.probes.imports record.boot.exits
"""
FOR_SAMPLING = """
    record.compat.bytecode record.compat.event_loops record.compat.handled_errors
    record.probes.tails record.probes.system_calls record.probes.own_packages record.probes.sites
    record.probes.stacks record.probes.stalls record.probes.call_paths record.probes.wait_kinds record.probes.computing
    record.probes.collector record.probes.native_threads record.probes.debug_aids record.probes.libraries
    record.probes.processor record.probes.surroundings record.probes.gauges record.probes.task_queues
    record.probes.waking record.probes.second_look record.probes.early_looks record.probes.open_stalls
    record.probes.kept_waits record.probes.thread_watch record.probes.gpu_load record.probes.pace record.probes.turns
    record.probes.sampler
"""
# A longer file is cut short, fails to load, and is left to the import system.
LONGEST_BYTECODE = 1 << 16
_FOLDER = sys.modules["jobtrace"].__path__[0]
# Bound now: an integration may load while the job has mocks in their place.
_stat, _open, _read, _close = os.stat, os.open, os.read, os.close
# The sampler's thread, which loads modules at moments that the job doesn't choose.
unasked_thread = 0
_usual_holders = sys.getrefcount(sys.modules)
_WAITS_FOR_A_LOOP, _WAIT_S = 400, 0.002


def preload(modules: str) -> None:
    """Import modules from their cached bytecode, as far as that is fresh. It takes no locks, so not among threads."""
    for module in modules.split():
        if not _load_compiled(f"jobtrace.{module}"):
            return


def load_locked(name: str) -> bool:
    """The same for one module at any time, for a caller that holds the module's import lock."""
    parent = name.rpartition(".")[0]
    if parent not in sys.modules:
        __import__(parent)
    return (name not in EMPTY_PACKAGES and _load_compiled(name)) or _load_compiled(f"{name}.__init__")


def _load_compiled(module_path: str) -> bool:
    name = module_path.removesuffix(".__init__")
    if name in sys.modules:
        return True
    source = f"{_FOLDER}{module_path[len('jobtrace') :].replace('.', '/')}.py"
    if name in EMPTY_PACKAGES:
        return _run(name, None, source)
    code = cached_code(source)
    return code is not None and _run(name, code, source)


def read_stamped(source: str, compiled: str) -> tuple[int, int, bytes]:
    """The source's time and size, and its bytecode. Beside a busy thread, the sampler puts libc's in its place."""
    stat = _stat(source)
    fd = _open(compiled, os.O_RDONLY)
    try:
        return int(stat.st_mtime), stat.st_size, _read(fd, LONGEST_BYTECODE)
    finally:
        _close(fd)


def cached_code(source: str) -> "CodeType | None":
    folder, _, file = source.rpartition("/")
    try:
        changed, size, data = read_stamped(
            source, f"{folder}/__pycache__/{file[:-2]}{sys.implementation.cache_tag}.pyc"
        )
        # PEP 552's header: the magic number, no flags, and the source's time and size.
        if data[:16] != _external.MAGIC_NUMBER + (changed << 32 | size << 64).to_bytes(12, "little"):
            return None
        code: CodeType = marshal.loads(data[16:])
        _imp._fix_co_filename(code, source)  # type: ignore[attr-defined]
    except (OSError, EOFError, ValueError, OverflowError, AttributeError, TypeError):
        return None
    return code


def _run(name: str, code: "CodeType | None", source: str) -> bool:
    try:
        loader = _external.SourceFileLoader(name, source)
        spec = _bootstrap.ModuleSpec(name, loader, origin=source)
    except (AttributeError, TypeError):
        return False
    module = type(sys)(name)
    module.__file__ = source
    module.__loader__, module.__spec__ = loader, spec
    spec.has_location = True
    # Makes another thread's import wait for the lock.
    spec._initializing = True  # type: ignore[attr-defined]
    if source.endswith("/__init__.py"):
        module.__path__ = spec.submodule_search_locations = [source.removesuffix("/__init__.py")]
    if _thread.get_ident() == unasked_thread:
        _wait_for_loops()
    sys.modules[name] = module
    try:
        if code is not None:
            exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    spec._initializing = False  # type: ignore[attr-defined]
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, module)
    return True


def is_looping_over_modules() -> bool:
    """Such a loop of the job's would fail if a module were added. Its iterator is one more holder of the dictionary."""
    global _usual_holders
    holders = sys.getrefcount(sys.modules)
    if holders <= _usual_holders or (gc := native_module("gc")) is None:
        return False
    if any(type(each).__name__.endswith("iterator") for each in gc.get_referrers(sys.modules)):
        return True
    _usual_holders = holders
    return False


def _wait_for_loops() -> None:
    timer = _thread.allocate_lock()
    timer.acquire()
    for _ in range(_WAITS_FOR_A_LOOP):
        if not is_looping_over_modules():
            return
        timer.acquire(True, _WAIT_S)


def native_module(name: str) -> "Any":
    """A private copy of a standard extension, or None. With no search for its file, this keeps the GIL throughout."""
    try:
        if name in sys.builtin_module_names:
            return _ready(_bootstrap.BuiltinImporter, name, None)
        folder = next(entry for entry in sys.path if type(entry) is str and entry.endswith("lib-dynload"))
        path = f"{folder}/{name}{_external.EXTENSION_SUFFIXES[0]}"
        return _ready(_external.ExtensionFileLoader(name, path), name, path)
    except Exception:
        return None


def _ready(loader: "Any", name: str, path: str | None) -> "Any":
    module = loader.create_module(_bootstrap.ModuleSpec(name, loader, origin=path))
    loader.exec_module(module)
    return module


def forget_interrupted_imports() -> None:
    """jobtrace loads its parts on demand. A forked child would wait for ever for one that another thread had begun."""
    locks = getattr(_bootstrap, "_module_locks", {})
    for name, reference in list(locks.items()):
        is_ours = name.startswith("jobtrace.") or name in ("_ctypes", "_blake2", "_contextvars")
        if is_ours and getattr(reference(), "owner", None) != _thread.get_ident():
            del locks[name]
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
                del sys.modules[name]


os.register_at_fork(after_in_child=forget_interrupted_imports)
