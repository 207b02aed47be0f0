"""What is known of one position in the code: whose it is, its name, and what it is in the middle of."""

import sys

from jobtrace.core import table
from jobtrace.record.compat import bytecode, event_loops
from jobtrace.record.compat.real import os
from jobtrace.record.probes import own_packages, tails
from jobtrace.record.probes.imports import library_of
from jobtrace.record.runtime import is_own, known_as

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType

# A module sets this global to say what a thread is doing while one of its frames is on the stack: "call" for a call
# that has a span of its own, and "wait" for a wait for a child.
MARKER = "__jobtrace_frames__"
# A hook's frame that passes for the job's own, for a library's sake, has this among its code's names.
DISGUISE = "_jobtrace_call"
OURS, GENERATED, STANDARD, LIBRARY, USER = range(5)

_MAX_CACHED = 4096
_CO_ASYNC, _CO_NESTED = 0x80 | 0x200, 0x10
_DECORATORS = ("wrapper", "inner", "wrapped", "inner_f", "new_func", "new_method", "__enter__", "__exit__")
# Above these are the frames that run a thread, a task or a worker, and in a forked child its parent's.
_BOTTOMS = ("_bootstrap", "_bootstrap_inner", "_process_worker", "_worker", "worker", "_exit_function")
_STANDARD_FOLDER = os.path.dirname(getattr(os, "__file__", "?/os.py")) + "/"
_SCRIPTS_FOLDER = os.path.dirname(sys.executable or "?/python") + "/"
# What a wait beneath one of these modules is for. The outermost decides, since a queue waits on a condition too.
_AWAITED_IN = {
    "concurrent.futures._base": "future",
    "concurrent.futures.process": "pool",
    "concurrent.futures.thread": "pool",
    "multiprocessing.pool": "pool",
    "multiprocessing.queues": "queue",
    "multiprocessing.connection": "pipe",
    "multiprocessing.process": "child",
    "queue": "queue",
    "selectors": "pipe",
    "subprocess": "child",
    "threading": "event",
}

# By the code's id, since its hash is worked out anew each time. A site keeps its code alive.
_sites: "dict[tuple[int, int], Site]" = {}


class Site:
    _holds: bool | None = None
    _is_for_debug: bool | None = None
    _tails: list[tails.Tail | None] | None = None

    def __init__(self, frame: "FrameType") -> None:
        code = self._code = frame.f_code
        self._offset = frame.f_lasti
        self._instruction: bytecode.Instruction | None = None
        self.file, self.name = known_as(code.co_filename), code.co_name
        self.line: int = frame.f_lineno or bytecode.line_before(code, self._offset)
        if self.file == "<dynamic-code>":
            # A function that was pickled by value has lost its file's name, but not its lines or its globals.
            self.file = str(frame.f_globals.get("__file__") or self.file)
        # A template's globals have no name. Those of a workflow's file may have the name None.
        self.module = str(frame.f_globals.get("__name__", ""))
        self.marker = frame.f_globals.get(MARKER)
        if own_packages.may_be_packed() and (entry := _file_called_by_a_packer(frame)):
            own_packages.note_unpacked(entry)
            _sites.clear()
        self.origin = GENERATED if DISGUISE in code.co_names else _origin(self.file, self.module, self.marker)
        if is_plumbing := self.module.startswith(table.PLUMBING) or f"{self.module}.{self.name}" in table.PLUMBING:
            self.origin = STANDARD
        if is_a_packer := _is_a_packer(frame):
            self.origin = STANDARD
        is_installed = self.origin == USER and own_packages.installed_in(self.file)
        if is_installed and _is_called_from_outside(frame) and own_packages.note_runner(self.file):
            self.origin = LIBRARY
            _sites.clear()
        self._package = library_of(self.module) if self.origin == LIBRARY else self.module.partition(".")[0]
        self.is_bottom = self.origin == STANDARD and (self.name in _BOTTOMS or is_a_packer)
        self.is_async = bool(code.co_flags & _CO_ASYNC)
        self.runs_loop = event_loops.kinds.get((self.module, self.name))
        self.is_top_level = (self.module, self.name) == ("__main__", "<module>") and not self.is_async
        self.function = function_of(code, self.module)
        # Whether its name says less than that of the function which it calls, as a closure's usually does.
        # A method of a class that a function makes is nested too.
        is_closure = bool(code.co_flags & _CO_NESTED and self.name[0] != "<") and "." not in self.function
        self.only_wraps = is_closure or self.name in _DECORATORS or self.name.endswith("_call_impl")
        self.awaited = "child" if self.marker == "wait" else "pool" if is_plumbing else _AWAITED_IN.get(self.module, "")
        if self.module == "threading" and self.name == "run":
            self.awaited = ""
        elif self.module == "multiprocessing.synchronize" and self.name == "wait":
            # Its locks are locks, but its events and barriers are signals from another process.
            self.awaited = "queue"

    @property
    def instruction(self) -> bytecode.Instruction:
        if self._instruction is None:
            self._instruction = bytecode.decode(self._code, self._offset)
        return self._instruction

    @property
    def holds_what_it_acquires(self) -> bool:
        if self._holds is None:
            self._holds = self.instruction.kind == bytecode.ENTRY or bytecode.releases_too(self._code, self._offset)
        return self._holds

    @property
    def is_for_debug(self) -> bool:
        if self._is_for_debug is None:
            self._is_for_debug = bytecode.is_in_call_of("debug", self._code, self._offset)
        return self._is_for_debug

    def tail(self, callers: "tuple[Site, ...]") -> tails.Tail | None:
        """The end of one of the job's functions, whose time is seen only here."""
        if self._tails is None:
            near = self._code.co_names + (callers[0]._code.co_names if callers else ())
            self._tails = [tails.before(self._code, self._offset, self.module, near, _is_the_jobs)]
        return self._tails[0]

    @property
    def as_call(self) -> str:
        return f"{self._package}.{self.function}"

    @property
    def label(self) -> str:
        return f"{self.function} ({self.short})"

    @property
    def short(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"


def site_of(frame: "FrameType") -> Site:
    key = id(frame.f_code), frame.f_lasti
    site = _sites.get(key)
    if site is None:
        if len(_sites) >= _MAX_CACHED:
            _sites.clear()
        site = _sites[key] = Site(frame)
    return site


def function_of(code: "CodeType", module: str) -> str:
    """A comprehension or a lambda goes by the function that it is written in."""
    path: list[str] = (getattr(code, "co_qualname", "") or tails.qualified_name(code, module)).split(".<locals>.")
    named = [part.partition(".<")[0] for part in path if not part.startswith("<")]
    return named[-1] if named else "<module>"


def _is_a_packer(frame: "FrameType") -> bool:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}" in table.PACKERS


def _file_called_by_a_packer(frame: "FrameType | None") -> str:
    """The outermost that is installed, since the packer imports the entry point before it calls it."""
    file = ""
    while frame is not None and not _is_a_packer(frame):
        if own_packages.installed_in(frame.f_code.co_filename) and not is_own(frame):
            file = frame.f_code.co_filename
        frame = frame.f_back
    return file if frame is not None else ""


def _is_called_from_outside(frame: "FrameType | None") -> bool:
    """Whether code of the job's that isn't installed is above it, other than the script that was started."""
    while frame is not None and not _is_a_packer(frame):
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__", ""))
        if not own_packages.installed_in(file) and not module.endswith("main__") and _is_the_jobs(file, module):
            return True
        frame = frame.f_back
    return False


def _is_the_jobs(file: str, module: str) -> bool:
    return _origin(file, module, None) == USER


def _origin(file: str, module: str, marker: object) -> int:
    if file.startswith("<frozen") or module.startswith(table.PLUMBING):
        return STANDARD
    if marker or module == "jobtrace" or module.startswith("jobtrace."):
        return OURS
    if file.startswith("<") or (not module and not file.endswith(".py")):
        is_typed_in = file in ("<string>", "<stdin>") and sys.argv[:1] in (["-c"], ["-"], [""])
        return (
            USER if module == "__main__" and (is_typed_in or file.startswith(("<ipython", "<python-"))) else GENERATED
        )
    installed_in = own_packages.installed_in(file)
    # An image may keep the job's script beside the interpreter, in /usr/local/bin.
    is_a_console_script = file.startswith(_SCRIPTS_FOLDER) and not file.endswith(".py")
    if (installed_in and "/jobtrace/" not in file[len(installed_in) :]) or is_a_console_script:
        return USER if own_packages.is_own(file) else LIBRARY
    return STANDARD if file.startswith(_STANDARD_FOLDER) and not installed_in else USER
