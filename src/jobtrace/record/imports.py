"""Times imports, and tells integrations when their library has loaded."""

import sys
from time import monotonic_ns

from jobtrace import conventions as names
from jobtrace.record import process
from jobtrace.record.runtime import guarded, now, runtime
from jobtrace.record.spans import Span, active_span, per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from jobtrace.record.filesystems import Tally

# A quicker import is part of the time of the import that caused it.
_NESTED_WORTH_A_SPAN_NS = 20_000_000
# Past this many modules a package is a large library. Those that it imports of its own are then only timed,
# as are the standard library's inside any import.
_MODULES_FOLLOWED = 10
LONG_WITHIN_A_LIBRARY_NS = 100_000_000
_STANDARD_WORTH_A_SPAN_NS = 2_000_000
# How soon a long import is checked for waiting. Later checks come ever more seldom, until one finds that it does.
_IDLE_CHECK_NS = 10_000_000
# A virtual machine loses this much to its host now and then, and metering makes every later import dearer.
_LEAST_IDLE_NS = 30_000_000

# The `filesystems` module, once an import has been seen to wait; False while it loads.
_meter: "Any" = None
_modules_by_package: dict[str, int] = {}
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


def call_back(name: str, module: "ModuleType") -> None:
    for callback in _callbacks.get(name, ())[:]:
        guarded(callback)(module)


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
    next_check = 0
    # When the last span of an import inside this one ended.
    covered_until = 0

    def __init__(self, module: str) -> None:
        if process.life.main_frame is None:
            process.note_main_frame()
        self.module = module
        self.package = module.partition(".")[0]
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
        elif isinstance(outer, Import) and outer.recording:
            self.outer, self.first = outer, outer.first or outer
            self.written_after_ns = _NESTED_WORTH_A_SPAN_NS
        elif self.package in sys.stdlib_module_names or module.startswith("jobtrace"):
            self.written_after_ns = _STANDARD_WORTH_A_SPAN_NS
        else:
            # Written at once, so that an import that hangs is seen. A loop may retry a missing module for ever.
            self.key = self.name

    def end(self, at: int = 0) -> None:
        if self.recording:
            moment, first = now(), self.first or self
            if _meter is None and moment > (first.next_check or first.start + _IDLE_CHECK_NS):
                first.next_check = moment + max(_IDLE_CHECK_NS, (moment - first.start) // 4)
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
        call_back(self.module, module)
        self.__exit__(None, None, None)


class _Nested(Import):
    """A large library makes thousands of these, and few are written. So they do no more than they must."""

    outer: Import
    first: Import
    # Not if it was begun after the fact.
    is_measured: bool
    kind = names.INTERNAL
    key = None
    written_after_ns = _NESTED_WORTH_A_SPAN_NS

    @property
    def name(self) -> str:  # type: ignore[override]
        return "import " + self.module

    @property
    def attributes(self) -> dict[str, object]:  # type: ignore[override]
        return {names.CATEGORY: names.IMPORTS, names.MODULE: self.module}

    def loaded(self, module: "ModuleType") -> None:
        moment, first = monotonic_ns() + runtime.epoch, self.first
        is_written = moment - self.start >= _NESTED_WORTH_A_SPAN_NS
        if is_written:
            # As a share of the whole, so that a starved process doesn't write more spans than another.
            self.written_after_ns = max(_NESTED_WORTH_A_SPAN_NS, (moment - first.start) // 50)
        if is_written or moment > first.next_check or self.id or self._repeats or _meter or self.module in _callbacks:
            super().loaded(module)
        else:
            self.recording = False
            active_span.reset(self._token)  # type: ignore[arg-type]
            self.thread.span = self._outer

    def _write_end(self, end: int, elapsed: int) -> None:
        self.outer.covered_until = end
        super()._write_end(end, elapsed if self.is_measured else 0)


def begin(module: str, start: int = 0) -> Import | None:
    """The span of an import, made current. It ends with `loaded`, or with `__exit__` if the import fails.

    None for a module that is only timed. If that turns out long, `took_long` gives it a span after all.
    """
    outer = active_span.get()
    if _meter is not None or not isinstance(outer, Import) or not outer.recording:
        return Import(module).__enter__()
    package = module.partition(".")[0]
    count = _modules_by_package.get(package, 0)
    is_routine = count >= _MODULES_FOLLOWED if package == outer.package else package in sys.stdlib_module_names
    first, moment = outer.first or outer, monotonic_ns() + runtime.epoch
    if is_routine and moment < first.next_check and module not in _callbacks and not start:
        return None
    _modules_by_package[package] = count + 1
    span = _Nested.__new__(_Nested)
    span.module = module
    span.package = package
    span.parent = span.outer = outer
    span.first = first
    span.journal = outer.journal
    span.thread = thread = per_thread.state
    span.start = start or moment
    span.is_measured = not start
    is_fresh = span.start < thread.fresh_until + _NESTED_WORTH_A_SPAN_NS // 4
    span.counters = thread.counters if is_fresh else thread.refresh()
    span.recording = True
    span._token = active_span.set(span)
    span._outer, thread.span = thread.span, span
    return span


@guarded
def took_long(name: str, module: "ModuleType", elapsed: int) -> None:
    """Spans written meanwhile went under the import around this one, so this span covers only what came after them."""
    outer, moment = active_span.get(), now()
    # Nobody has noted when calls, such as queries, were made inside, and a span over them would hide them.
    if _meter is None and isinstance(outer, Import) and outer.recording and not outer._repeats:
        start = max(moment - elapsed, outer.covered_until)
        if moment - start >= LONG_WITHIN_A_LIBRARY_NS and (span := begin(name, start)) is not None:
            span.loaded(module)


@guarded
def _meter_if_waiting(span: Import, first: Import, elapsed: int) -> None:
    global _meter
    (cpu, wait), (cpu_before, wait_before) = first.thread.refresh(), first.counters
    if wait >= 0 and elapsed - (cpu - cpu_before) - (wait - wait_before) > max(elapsed // 4, _LEAST_IDLE_NS):
        _meter = False
        try:
            from jobtrace.record import filesystems
        except (ImportError, OSError):
            return
        filesystems.start(span)
        _meter = filesystems
