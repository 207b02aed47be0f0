"""Times imports, and tells integrations when their library has loaded."""

import _frozen_importlib as bootstrap
import sys

from jobtrace import conventions as names
from jobtrace.record import patching, process
from jobtrace.record.runtime import active_span, guarded, runtime
from jobtrace.record.spans import Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

# A quicker import is part of the time of the import that caused it.
_NESTED_WORTH_A_SPAN_NS = 10_000_000
_STANDARD_WORTH_A_SPAN_NS = 2_000_000

_callbacks: "dict[str, list[Callable[[ModuleType], object]]]" = {}


def when_imported(name: str, callback: "Callable[[ModuleType], object]") -> None:
    """Call back with a module as soon as it has loaded, and again if it is loaded afresh. Never imports it."""
    _callbacks.setdefault(name, []).append(callback)
    module = sys.modules.get(name)
    if module is not None and not getattr(getattr(module, "__spec__", None), "_initializing", False):
        guarded(callback)(module)


def forget_callbacks() -> None:
    _callbacks.clear()


class _Import(Span):
    def __init__(self, module: str) -> None:
        self.name = "import " + module
        self.attributes = {names.CATEGORY: names.IMPORTS, names.MODULE: module}
        self.kind = names.INTERNAL
        self.key = None
        outer = active_span.get()
        if type(outer) is _Import and outer.recording:
            self.written_after_ns = _NESTED_WORTH_A_SPAN_NS
        elif module.partition(".")[0] in sys.stdlib_module_names or module.startswith("jobtrace"):
            self.written_after_ns = _STANDARD_WORTH_A_SPAN_NS
        else:
            # Written at once, so that an import that hangs is seen. A loop may retry a missing module for ever.
            self.key = self.name

    def fail(self, error: BaseException) -> None:
        """Trying for an optional module is no failure."""
        if not isinstance(error, ImportError):
            super().fail(error)

    def locate(self, module: object) -> None:
        # Read from the module's dictionary: lazy modules run code when asked for an attribute.
        try:
            path = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            return
        if isinstance(path, str):
            self.set(names.CODE_FILE, path)


def _note_main_frame() -> None:
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    if frame.f_globals.get("__name__") in ("__main__", "runpy"):
        process.life.main_frame = frame


def install() -> None:
    # A finder on sys.meta_path would have to wrap each loader, which programs notice. The interpreter calls this
    # function by name, and only for a module that isn't loaded yet, so cached imports cost nothing extra.
    original = bootstrap._find_and_load_unlocked  # type: ignore[attr-defined]

    def _find_and_load_unlocked(name: str, *args: "Any", **kwargs: "Any") -> "Any":
        if runtime.settings is None or type(name) is not str:
            return original(name, *args, **kwargs)
        if process.life.main_frame is None:
            _note_main_frame()
        with _Import(name) as span:
            module = original(name, *args, **kwargs)
            span.locate(module)
            for callback in _callbacks.get(name, ())[:]:
                guarded(callback)(module)
        return module

    # Under this file name, tracebacks and the stacklevel of warnings skip the frame as they skip importlib's own.
    code = _find_and_load_unlocked.__code__
    _find_and_load_unlocked.__code__ = code.replace(co_filename=original.__code__.co_filename)
    patching.replace(bootstrap, "_find_and_load_unlocked", _find_and_load_unlocked)
