"""Find out why a batch job is slow: one OpenTelemetry trace per run, explained in seconds per cause."""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec, _module_locks  # type: ignore[attr-defined]
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader
from _imp import _fix_co_filename  # type: ignore[attr-defined]
from _thread import get_ident

# Every traced process imports this file at start-up, so the API loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.activation import install, uninstall
    from jobtrace.record.api import carrier, flush, run, span

__version__ = "0.1.0"
__all__ = ["carrier", "flush", "install", "run", "span", "uninstall"]

# What a traced process loads before its first line, each after those that it imports.
_STARTUP_MODULES = (
    "startup_names",
    "record.__init__",
    "record.runtime",
    "record.system",
    "record.settings",
    "record.journal",
    "record.commands",
    "record.patching",
    "record.opening",
    "integrations.__init__",
    "integrations.interpreter",
)


def _start() -> None:
    """Run by the .pth file unless JOBTRACE is unset or off. Python may read that file twice."""
    starter = "jobtrace.integrations.interpreter"
    if starter not in sys.modules:
        _preload(_STARTUP_MODULES)
    __import__(starter, fromlist=["start_from_environment"]).start_from_environment()


def _preload(modules: "tuple[str, ...]") -> None:
    """Import modules from their cached bytecode, as far as that is fresh. It takes no locks, so not among threads.

    The import system's search and bookkeeping for these few modules would add a tenth to the interpreter's start-up.
    """
    for module in modules:
        if not _load_compiled(f"jobtrace.{module}"):
            return


def _load_locked(name: str) -> bool:
    """The same for one module at any time, for a caller that holds the module's import lock."""
    parent = name.rpartition(".")[0]
    if parent not in sys.modules:
        __import__(parent)
    return _load_compiled(name) or _load_compiled(f"{name}.__init__")


def _load_compiled(module_path: str) -> bool:
    name = module_path.removesuffix(".__init__")
    if name in sys.modules:
        return True
    folder, _, stem = (__path__[0] + module_path[len(__name__) :].replace(".", "/")).rpartition("/")
    source = f"{folder}/{stem}.py"
    try:
        stat = os.stat(source)
        fd = os.open(f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc", os.O_RDONLY)
        try:
            # A longer file is cut short, fails to load, and is left to the import system.
            data = os.read(fd, 1 << 15)
        finally:
            os.close(fd)
        # PEP 552's header: the magic number, no flags, and the source's time and size.
        if data[:16] != MAGIC_NUMBER + (int(stat.st_mtime) << 32 | stat.st_size << 64).to_bytes(12, "little"):
            return False
        code = marshal.loads(data[16:])
    except (OSError, EOFError, ValueError, OverflowError):
        return False
    _fix_co_filename(code, source)
    module = type(sys)(name)
    module.__file__ = source
    module.__loader__ = loader = SourceFileLoader(name, source)
    module.__spec__ = spec = ModuleSpec(name, loader, origin=source)
    spec.has_location = True
    # Makes another thread's import wait for the lock.
    spec._initializing = True  # type: ignore[attr-defined]
    if stem == "__init__":
        module.__path__ = spec.submodule_search_locations = [folder]
    sys.modules[name] = module
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    spec._initializing = False  # type: ignore[attr-defined]
    parent, _, child = name.rpartition(".")
    setattr(sys.modules[parent], child, module)
    return True


def _forget_interrupted_imports() -> None:
    """jobtrace loads its parts on demand. A forked child would wait for ever for one that another thread had begun."""
    for name, reference in list(_module_locks.items()):
        is_ours = name.startswith("jobtrace.") or name in ("_ctypes", "_blake2", "_contextvars")
        if is_ours and getattr(reference(), "owner", None) != get_ident():
            del _module_locks[name]
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
                del sys.modules[name]


os.register_at_fork(after_in_child=_forget_interrupted_imports)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'jobtrace' has no attribute {name!r}")
        home = "jobtrace.activation" if name.endswith("install") else "jobtrace.record.api"
        value = globals()[name] = getattr(__import__(home, fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
