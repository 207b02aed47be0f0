"""Times imports, and tells integrations when their library has loaded."""

import sys

from jobtrace import conventions as names
from jobtrace.record import process
from jobtrace.record.runtime import guarded, now
from jobtrace.record.spans import Span, active_span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from jobtrace.record.filesystems import Tally

# A quicker import is part of the time of the import that caused it.
_NESTED_WORTH_A_SPAN_NS = 10_000_000
_STANDARD_WORTH_A_SPAN_NS = 2_000_000
# How often a long import is checked for waiting, until one is found that does.
_IDLE_CHECK_NS = 10_000_000

# The `filesystems` module, once an import has been seen to wait; False while it loads.
_meter: "Any" = None
_callbacks: "dict[str, list[Callable[[ModuleType], object]]]" = {}


def when_imported(name: str, callback: "Callable[[ModuleType], object]") -> None:
    """Call back with a module as soon as it has loaded, and again if it is loaded afresh. Never imports it."""
    served = None

    def once(module: "ModuleType") -> None:
        # Importing a.b reports it twice if importing a has already loaded it.
        nonlocal served
        if module is not served:
            served = module
            callback(module)

    _callbacks.setdefault(name, []).append(once)
    module = sys.modules.get(name)
    if module is not None and not getattr(getattr(module, "__spec__", None), "_initializing", False):
        guarded(once)(module)


def forget_callbacks() -> None:
    global _meter
    _meter = None
    _callbacks.clear()


class Import(Span):
    """Lasts while one module loads. The hook that makes these is in integrations.interpreter."""

    # The import that caused this one, and the one that began the chain.
    outer: "Import | None" = None
    first: "Import | None" = None
    file = ""
    tally: "Tally | None" = None
    checked = 0

    def __init__(self, module: str) -> None:
        if process.life.main_frame is None:
            process.note_main_frame()
        self.module = module
        self.name = "import " + module
        self.attributes = {names.CATEGORY: names.IMPORTS, names.MODULE: module}
        self.kind = names.INTERNAL
        self.key = None
        if _meter:
            self.tally = _meter.begin()
        outer = active_span.get()
        if module == "jobtrace.record.filesystems":
            # It loads in the middle of one of the job's imports, and is no part of it.
            self.written_after_ns = 1 << 62
        elif type(outer) is Import and outer.recording:
            self.outer, self.first = outer, outer.first or outer
            self.written_after_ns = _NESTED_WORTH_A_SPAN_NS
        elif module.partition(".")[0] in sys.stdlib_module_names or module.startswith("jobtrace"):
            self.written_after_ns = _STANDARD_WORTH_A_SPAN_NS
        else:
            # Written at once, so that an import that hangs is seen. A loop may retry a missing module for ever.
            self.key = self.name

    def end(self, at: int = 0) -> None:
        if self.recording:
            moment, first = now(), self.first or self
            if _meter is None and moment - (first.checked or first.start) > _IDLE_CHECK_NS:
                first.checked = moment
                _meter_if_waiting(self, first, moment - first.start)
            if self.tally is not None and _meter:
                if self.outer is not None:
                    # On a slow filesystem every one of thousands of modules would get a span.
                    self.written_after_ns = max(self.written_after_ns, (moment - first.start) // 50)
                _meter.finish(self, self.tally, moment - self.start)
        super().end(at)

    def fail(self, error: BaseException) -> None:
        """Trying for an optional module is no failure."""
        if not isinstance(error, ImportError):
            super().fail(error)

    def loaded(self, module: "ModuleType") -> None:
        # Read from the module's dictionary: lazy modules run code when asked for an attribute.
        try:
            path = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            path = None
        if isinstance(path, str):
            self.file = path
            self.set(names.CODE_FILE, path)
        for callback in _callbacks.get(self.module, ())[:]:
            guarded(callback)(module)


@guarded
def _meter_if_waiting(span: Import, first: Import, elapsed: int) -> None:
    global _meter
    (cpu, wait), (cpu_before, wait_before) = first.thread.refresh(), first.counters
    if wait >= 0 and (cpu - cpu_before) + (wait - wait_before) < elapsed * 3 // 4:
        _meter = False
        try:
            from jobtrace.record import filesystems
        except (ImportError, OSError):
            return
        filesystems.start(span)
        _meter = filesystems
