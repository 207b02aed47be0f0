"""Times imports, and tells integrations when their library has loaded."""

import _frozen_importlib_external as external
import sys

from jobtrace.core import names
from jobtrace.core.packages import site_packages_of
from jobtrace.record import patching
from jobtrace.record.compat.real import monotonic_ns
from jobtrace.record.process import lifecycle
from jobtrace.record.runtime import guarded, load, now, runtime
from jobtrace.record.spans import OpenSpan, active_span
from jobtrace.record.thread_state import per_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from jobtrace.record.probes.filesystems import Tally

# A quicker import is part of the time of the import that caused it.
_NESTED_WORTH_A_SPAN_NS = 20_000_000
# The modules that a package imports of its own are only timed if it is an installed library, or past this many.
# So are the standard library's inside any import.
_MODULES_FOLLOWED = 10
LONG_WITHIN_A_LIBRARY_NS = 100_000_000
_ROUTINE_WORTH_A_SPAN_NS = 2_000_000
_ROUTINE_PACKAGES = sys.stdlib_module_names | {"jobtrace"}
# How old the CPU counters may be when a nested import begins. Inside a library, few of those will get a span.
_STALE_NS = 10_000_000
_STALE_WITHIN_A_LIBRARY_NS = 50_000_000
# The least time between checks of whether an import waits. They come ever more seldom, until one finds that it does.
_IDLE_CHECK_NS = 10_000_000
# A virtual machine loses this much to its host now and then, and metering makes every later import dearer.
_LEAST_IDLE_NS = 30_000_000
_WORTH_A_LINE_NS = 200_000_000
_STACKS = "jobtrace.record.probes.stacks"
_dictionary_of: "Callable[[object], dict[str, object]]" = vars(type(sys))["__dict__"].__get__

# The `filesystems` module, once an import has been seen to wait; False while it loads.
_meter: "Any" = None
# When the import under way is next checked for waiting, by the monotonic clock.
next_check = 0
_left_to_follow: dict[str, int] = {}
callbacks: "dict[str, list[Callable[[ModuleType], object]]]" = {}


def when_imported(name: str, callback: "Callable[[ModuleType], object]") -> None:
    """Call back with a module as soon as it has loaded, and again if it is loaded afresh. Never imports it."""
    served = None

    def once(module: "ModuleType") -> None:
        # Importing a.b reports it twice if importing a has already loaded it.
        nonlocal served
        if module is not served:
            served = module
            callback(module)

    callbacks.setdefault(name, []).append(once)
    if (module := _if_loaded(name)) is not None:
        guarded(once)(module)


def _if_loaded(name: str) -> "ModuleType | None":
    module = sys.modules.get(name)
    # LazyLoader's modules load when they are asked for anything.
    if type(module).__name__ == "_LazyModule" or getattr(getattr(module, "__spec__", None), "_initializing", False):
        return None
    return module


def call_back_for_loaded() -> None:
    for name in list(callbacks):
        if (module := _if_loaded(name)) is not None:
            call_back(name, module)


def call_back(name: str, module: "ModuleType") -> None:
    for callback in callbacks.get(name, ())[:]:
        guarded(callback)(module)


def forget_callbacks() -> None:
    global _meter
    _meter = None
    callbacks.clear()


class Unrecorded:
    """A block whose imports are the recorder's own, and get no spans."""

    only_timed = ("",)

    def __enter__(self) -> None:
        # A finaliser that runs meanwhile takes this for a span whose run has ended.
        self.journal, self.closed, self.parent = self, True, None
        self._token = per_thread.state.switch(active_span.set, self)

    def __exit__(self, *exception: object) -> None:
        per_thread.state.switch(active_span.reset, self._token)


def notice_compiling() -> None:
    """Count the modules that have no cached bytecode. The others never come this way."""
    original: Any = external.SourceFileLoader.source_to_code

    def source_to_code(*args: "Any", **kwargs: "Any") -> "Any":
        start = monotonic_ns()
        code = original(*args, **kwargs)
        if isinstance(span := active_span.get(), Import):
            first = span.first or span
            modules, spent = first.compiled = first.compiled[0] + 1, first.compiled[1] + monotonic_ns() - start
            first.set(names.COMPILED_MODULES, modules)
            first.set(names.COMPILED_S, spent / 1e9)
        return code

    # Under this file name, tracebacks and warnings skip the frame as they skip importlib's own.
    source_to_code.__code__ = source_to_code.__code__.replace(co_filename=original.__code__.co_filename)
    vars(source_to_code)["__wrapped__"], source_to_code.__doc__ = original, original.__doc__
    patching.replace(external.SourceFileLoader, "source_to_code", source_to_code)


@guarded
def calling_lines() -> dict[str, object]:
    """The job's lines that led here, if the sampler has loaded what that takes. A brief process doesn't pay for it."""
    stacks = load(_STACKS) if _STACKS in sys.modules else None
    return dict(stacks.origin_of(sys._getframe())) if stacks else {}


def namespace_of(module: object) -> "dict[str, object]":
    """Lazy modules run code when they are asked for any attribute, some even for `__dict__`."""
    return _dictionary_of(module) if issubclass(type(module), type(sys)) else {}


def file_of(module: object) -> str:
    path = namespace_of(module).get("__file__")
    return path if type(path) is str else ""


def library_of(module: str) -> str:
    """A package in a namespace, such as google.protobuf, is a library by itself."""
    top, *beneath = module.split(".", 2)
    is_namespace = beneath and namespace_of(sys.modules.get(top)).get("__file__", "") is None
    return f"{top}.{beneath[0]}" if is_namespace else top


def _is_installed(package: str) -> bool:
    """Whether a package has begun to load, and from site-packages or the like."""
    return bool(site_packages_of(file_of(sys.modules.get(package))))


class Import(OpenSpan):
    """Lasts while one module loads. The hook that makes these is in boot.interpreter."""

    # The import that caused this one, and the one that began the chain.
    outer: "Import | None" = None
    first: "Import | None" = None
    file = ""
    # How many modules were compiled, and in how many nanoseconds.
    compiled = (0, 0)
    tally: "Tally | None" = None
    # When the last span of an import inside this one ended.
    covered_until = 0
    # How the names begin of the modules that get no span inside this import.
    only_timed: tuple[str, ...] = ()

    def __init__(self, module: str) -> None:
        if lifecycle.life.main_frame is None:
            lifecycle.note_main_frame()
        self.module = module
        self.package = module.partition(".")[0]
        self.name = "import " + module
        self.attributes = {names.CATEGORY: names.IMPORTS, names.MODULE: module}
        self.kind = names.INTERNAL
        self.key = None
        if _meter:
            self.tally = _meter.begin()
        outer = active_span.get()
        if module == "jobtrace.record.probes.filesystems":
            # It loads in the middle of one of the job's imports, and is no part of it.
            self.written_after_ns = 1 << 62
        elif isinstance(outer, Import) and outer.recording:
            self.outer, self.first = outer, outer.first or outer
            self.written_after_ns = _NESTED_WORTH_A_SPAN_NS
        elif self.package in _ROUTINE_PACKAGES or _is_installed(self.package):
            self.written_after_ns = _ROUTINE_WORTH_A_SPAN_NS
        else:
            # Written at once, so that an import that hangs is seen. A loop may retry a missing module for ever.
            self.key = self.name

    def end(self, at: int = 0) -> None:
        self.only_timed = ()
        if self.recording:
            moment, first = now(), self.first or self
            _meter_if_waiting(self)
            if self.tally is not None and _meter:
                if self.outer is not None:
                    # On a slow filesystem every one of thousands of modules would get a span.
                    self.written_after_ns = max(self.written_after_ns, (moment - first.start) // 50)
                _meter.finish(self, self.tally, moment - self.start)
        super().end(at)

    def origin(self) -> dict[str, object] | None:
        is_entry = self.outer is None or self.outer.package != self.package
        lines = calling_lines() if is_entry and now() - self.start > _WORTH_A_LINE_NS else None
        if lines and "importlib." in str(lines.get(names.CODE_CALL)):
            del lines[names.CODE_CALL]
        return lines or None

    def fail(self, error: BaseException) -> None:
        """Trying for an optional module is no failure."""
        if not isinstance(error, ImportError):
            super().fail(error)

    def loaded(self, module: "ModuleType") -> None:
        if path := file_of(module):
            self.file = path
            self.set(names.CODE_FILE, path)
        call_back(self.module, module)
        self.__exit__(None, None, None)


class _Nested(Import):
    """A large library makes thousands of these, and few are written. So they do no more than they must."""

    outer: Import
    first: Import
    # When its counters were read. Never, if it was begun after the fact.
    counted_from = 0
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
        clock, first = monotonic_ns(), self.first
        moment = clock + runtime.epoch
        is_written = moment - self.start >= _NESTED_WORTH_A_SPAN_NS
        if is_written:
            # As a share of the whole, so that a starved process doesn't write more spans than another.
            self.written_after_ns = max(_NESTED_WORTH_A_SPAN_NS, (moment - first.start) // 50)
        if is_written or clock > next_check or self.id or self._repeats or _meter or self.module in callbacks:
            super().loaded(module)
        else:
            self.recording, self.only_timed = False, ()
            self.thread.switch(active_span.reset, self._token)
            self.thread.span = self._outer

    def _write_end(self, end: int, elapsed: int) -> None:
        self.outer.covered_until = end
        counted = end - self.counted_from
        # The wait for a filesystem is bounded by these figures, so there rough ones are better than none.
        is_telling = self.tally is not None or counted - elapsed <= max(elapsed // 4, _STALE_NS)
        if is_telling and self.counted_from and self.thread is per_thread.state:
            used: Any = self.thread.used_since(self.counters, counted)
            for key, seconds in used.items():
                self.set(key, round(seconds * elapsed / max(counted, elapsed, 1), 9))
        self._late = {**(self._late or {}), **(self.origin() or {})} or None
        super()._write_end(end, 0)


def begin(module: str) -> Import | None:
    """The span of an import, made current. It ends with `loaded`, or with `__exit__` if the import fails.

    None for a module that is only timed. Each import empties the CPU's caches, so every line here costs microseconds.
    """
    global next_check
    outer = active_span.get()
    if not isinstance(outer, Import) or not outer.recording:
        next_check = monotonic_ns() + _LEAST_IDLE_NS
        return Import(module).__enter__()
    if _meter is not None:
        return Import(module).__enter__()
    package = module.partition(".")[0]
    if package == outer.package and package != module:
        left = _left_to_follow.get(package)
        if left is None:
            left = _left_to_follow[package] = 0 if _is_installed(package) else _MODULES_FOLLOWED
        if not left:
            outer.only_timed = (package + ".",)
            return None
        _left_to_follow[package] = left - 1
    elif package in _ROUTINE_PACKAGES:
        return None
    return _begin_nested(module, package, outer)


def _begin_nested(module: str, package: str, outer: Import, start: int = 0) -> Import:
    span = _Nested.__new__(_Nested)
    span.module = module
    span.package = package
    span.parent = span.outer = outer
    span.first = outer.first or outer
    span.journal = outer.journal
    span.thread = thread = per_thread.state
    span.start = start or monotonic_ns() + runtime.epoch
    if not start:
        allowed = _STALE_WITHIN_A_LIBRARY_NS if _left_to_follow.get(outer.package) == 0 else _STALE_NS
        if span.start > max(thread.fresh_until, thread.read_at + allowed):
            thread.refresh()
        span.counted_from = thread.read_at
    span.counters = thread.counters
    span.recording = True
    span._token = thread.switch(active_span.set, span)
    span._outer, thread.span = thread.span, span
    return span


def after_timing(name: str, module: "ModuleType", elapsed: int) -> None:
    """For an import that had no span, if it was long, is awaited, or has ended after `next_check`."""
    call_back(name, module)
    outer = active_span.get()
    if _meter is None and isinstance(outer, Import) and outer.recording:
        if elapsed >= LONG_WITHIN_A_LIBRARY_NS:
            _record_afterwards(name, module, elapsed, outer)
        _meter_if_waiting(outer)


@guarded
def _record_afterwards(name: str, module: "ModuleType", elapsed: int, outer: Import) -> None:
    """Spans written meanwhile went under the import around this one, so this span covers only what came after them."""
    moment = now()
    start = max(moment - elapsed, outer.covered_until)
    least = max(LONG_WITHIN_A_LIBRARY_NS, (moment - (outer.first or outer).start) // 20)
    # Nobody has noted when calls, such as queries, were made inside, and a span over them would hide them.
    if moment - start >= least and not outer._repeats:
        _begin_nested(name, name.partition(".")[0], outer, start).loaded(module)


@guarded
def _meter_if_waiting(span: Import) -> None:
    global _meter, next_check
    clock, first = monotonic_ns(), span.first or span
    if _meter is not None or clock <= next_check:
        return
    elapsed = clock + runtime.epoch - first.start
    (cpu, wait), (cpu_before, wait_before) = first.thread.refresh(), first.counters
    # Without schedstat, as on gVisor, both waits read -1, and a wait for a CPU counts as idle.
    idle = elapsed - (cpu - cpu_before) - (wait - wait_before)
    next_check = clock + max(_IDLE_CHECK_NS, elapsed // 4, _LEAST_IDLE_NS - idle)
    if idle > max((elapsed - (wait - wait_before)) // 4, _LEAST_IDLE_NS):
        _meter = False
        if (filesystems := load("jobtrace.record.probes.filesystems")) is not None:
            filesystems.start(span)
            _meter = filesystems
